# shellcheck shell=bash disable=SC2034,SC2154 # tools/install.sh sources this
# Dependencies from conda-forge, for those who have no root, and for packages that must run anywhere.

# Whatever is built with this sysroot needs no glibc later than 2.28.
conda_compilers=('gcc=13' 'gxx=13' 'sysroot_linux-64=2.28' binutils cmake ninja)
conda_libraries=(
    freetype 'giflib=5' libcurl libdeflate libjpeg-turbo libpng libtiff libutf8proc libwebp-base libzip
    ncurses 'onednn=3.*=omp*' 'openssl=3' xxhash zlib
)
conda_fonts=(font-ttf-dejavu)
conda_for_tests=(cmocka groff 'openmpi=4' patch pyte pytest pytest-xdist 'python=3.12' zsh)

# Without one of conda's own programs, its installer comes as a library from pip.
conda_create() {
    local tool folder=$1
    for tool in micromamba mamba conda; do
        command -v "$tool" >/dev/null || continue
        "$tool" create --yes --quiet --override-channels --channel conda-forge --prefix "$@" >/dev/null
        return
    done
    if ! python3 -c 'import rattler' 2>/dev/null && [[ ! -d $cache/rattler ]] &&
        ! python3 -m pip install --quiet --target "$cache/rattler" py-rattler; then
        echo "dev: without root, this needs micromamba, mamba or conda, or Python 3.10 with pip" >&2
        return 1
    fi
    PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}$cache/rattler python3 tools/environment.py "$folder" "${@:2}"
}

# need_environment NAME [--no-deps] PACKAGE...: it is then in $cache/NAME.
need_environment() {
    local folder=$cache/$1 packages=("${@:2}")
    [[ -f $folder/packages && $(<"$folder/packages") == "${packages[*]}" ]] && return
    echo "dev: installing from conda-forge, into $folder: ${packages[*]}" >&2
    rm -rf "$folder"
    mkdir -p "$cache"
    conda_create "$folder" "${packages[@]}" || return
    echo "${packages[*]}" >"$folder/packages"
}

# What follows is built with that environment's compilers and libraries.
enter_environment() {
    local folder=$cache/$1
    export PATH=$folder/bin:$PATH CMAKE_PREFIX_PATH=$folder CC=$folder/bin/gcc CXX=$folder/bin/g++
}

# In place of Debian's packages for building and testing. One environment has them all.
use_conda() {
    need_environment tools "${conda_compilers[@]}" "${conda_libraries[@]}" "${conda_fonts[@]}" \
        "${conda_for_tests[@]}" || return
    enter_environment tools
    system_python=$cache/tools/bin/python
    export STOKER_FONT=${STOKER_FONT:-$cache/tools/fonts/DejaVuSansMono.ttf}
    is_on_conda=yes
}
