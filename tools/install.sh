# shellcheck shell=bash disable=SC2034 # the scripts that source this use its variables
# What Stoker's build and checks depend on, and how to get it.

# Debian has several builds of libcurl, and installing one removes another. Any will do.
curl_package=$(dpkg-query --search '/usr/include/*/curl/curl.h' 2>/dev/null | cut -d: -f1) || true
: "${curl_package:=libcurl4-openssl-dev}"
library_packages=(
    "$curl_package" libdeflate-dev libdnnl-dev libfreetype-dev libgif-dev libjpeg-dev
    libncurses-dev libpng-dev libssl-dev libtiff-dev libutf8proc-dev libwebp-dev libxxhash-dev
    libzip-dev zlib1g-dev
)
build_packages=(gcc g++ libc6-dev ca-certificates cmake ninja-build "${library_packages[@]}")
test_packages=(
    dataset-fashion-mnist fonts-dejavu-core groff-base libcmocka-dev libopenmpi-dev openmpi-bin
    openssl patch python3-pyte python3-pytest python3-pytest-xdist zsh
)
clang_packages=(clang libomp-dev)
fuzz_packages=("${clang_packages[@]}" libclang-rt-dev libcmocka-dev llvm) # llvm names a report's lines
packing_packages=(dpkg-dev lintian patchelf)
chroot_packages=(debootstrap git)
slurm_packages=(iproute2 munge slurm-wlm)
pngsuite_packages=(libjxl-testdata libsixel-examples) # see tests/judges/images.py
lint_packages=(clang-format clang-tidy libomp-dev shellcheck)
lint_wheels=(mypy==2.5.0 ruff==0.17.8)
judge_wheels=(torch==2.10.0 torchvision==0.25.0 cleanlab==2.9.0 jsonschema onnx onnxruntime
    opencv-python-headless openvino optuna==5.1.0 peft==0.22.0 pillow pypng pytest pytest-xdist
    safetensors scikit-learn tensorboard tifffile timm transformers==5.27.1)

cache=${XDG_CACHE_HOME:-$HOME/.cache}/stoker-dev
system_python=/usr/bin/python3 # the one that Debian's packages serve

# shellcheck source=tools/conda.sh
source tools/conda.sh

# The compiler's and the libraries' packages may each go by another's name.
installed_packages() {
    dpkg-query --show --showformat='${db:Status-Status} ${Package} ${Provides}\n' |
        grep '^installed ' | tr -d , | tr '\n' ' '
}

# Asking sudo itself would leave a complaint in the log of a machine where it is not allowed.
may_use_apt() {
    command -v apt-get >/dev/null || return 1
    ((EUID == 0)) && return
    command -v sudo >/dev/null &&
        { [[ " $(id -nG) " =~ \ (sudo|admin|wheel)\  ]] || sudo --non-interactive --list &>/dev/null; }
}

# Those for building and testing have their like on conda-forge. The demo can download its data.
need_without_apt() {
    local package lacking=()
    for package in "$@"; do
        [[ " ${build_packages[*]} ${test_packages[*]} " == *" $package "* ]] || lacking+=("$package")
    done
    if ((${#lacking[@]})); then
        echo "dev: ask whoever runs this machine for what Debian calls: ${lacking[*]}" >&2
        return 1
    fi
    [[ $* == dataset-fashion-mnist || -v is_on_conda ]] || use_conda
}

# $STOKER_PACKAGES may be `conda`, to take all from there; or `mine`, to install nothing.
need_packages() {
    local package installed='' missing=() as_root=()
    [[ ${STOKER_PACKAGES:-} != mine ]] || return 0
    if [[ ${STOKER_PACKAGES:-} != conda ]] && command -v dpkg-query >/dev/null; then
        installed=$(installed_packages)
    fi
    for package in "$@"; do
        [[ $installed == *" $package "* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if [[ ${STOKER_PACKAGES:-} == conda ]] || ! may_use_apt; then
        need_without_apt "${missing[@]}"
        return
    fi
    ((EUID == 0)) || as_root=(sudo)
    echo "dev: installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}" >&2
    "${as_root[@]}" apt-get update --quiet=2 || true # one stale source need not stop the others
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install --yes --quiet=2 --no-install-recommends "${missing[@]}" >/dev/null
}

# need_python NAME WHEEL...: sets $python to that of an environment which has the wheels.
need_python() {
    local folder=$cache/$1 wheels=("${@:2}")
    python=$folder/bin/python
    [[ -f $folder/wheels && $(<"$folder/wheels") == "${wheels[*]}" ]] && return
    need_packages python3-venv
    echo "dev: installing with pip, into $folder: ${wheels[*]}" >&2
    "$system_python" -m venv "$folder"
    "$python" -m pip install --quiet --no-compile "${wheels[@]}"
    echo "${wheels[*]}" >"$folder/wheels"
}

# Debian 12 has oneDNN 2 and newer systems have 3, whose API differs. One's own $ONEDNN_ROOT will do.
need_onednn3() {
    [[ -v ONEDNN_ROOT ]] && return
    export ONEDNN_ROOT=$cache/onednn3
    need_environment onednn3 'onednn=3.13.4=omp*'
}
