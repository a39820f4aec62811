# shellcheck shell=bash disable=SC2154 # ./dev sources this after tools/install.sh
# ./dev gpu-bundle, gpu-check and gpu-rehearse. See docs/gpu-internals.md.

bundle=build/gpu-bundle.tar.gz
bundled_packages=("${library_packages[@]}" libcmocka-dev)
bundled_libraries=(
    cmocka crypto deflate dnnl freetype gif jpeg ncursesw png16 tiff tinfo
    utf8proc webp webpdemux z zip
)

# Debian's libjpeg-dev and the like only depend on the package that has the files.
package_files() {
    local holders
    holders=$(dpkg-query --search '/usr/include/jpeglib.h' | cut -d: -f1)
    dpkg-query --listfiles "$@" "$holders" 2>/dev/null | grep '^/usr/'
}

# Headers, and libraries with all that they need but the compiler's own and the C library.
dev_gpu_bundle() {
    need_packages "${build_packages[@]}" libcmocka-dev
    local folder=build/gpu-bundle system file name
    system=$(gcc -print-multiarch)
    rm -rf "$folder" && mkdir -p "$folder/lib"
    package_files "${bundled_packages[@]}" | grep '^/usr/include/.*\.h$' | while read -r file; do
        install -D -m 644 "$file" "$folder/$(sed "s|/usr/||; s|$system/||" <<<"$file")"
    done
    for name in "${bundled_libraries[@]}"; do
        file=$(/sbin/ldconfig -p | sed -n "s|^\slib$name\.so\.[0-9]* .* => \(.*/$system/.*\)|\1|p" | head -1)
        ln -s "$(basename "$file")" "$folder/lib/lib$name.so"
        { echo "$file" && ldd "$file" | grep -o '/[^ ]*'; } |
            grep -Ev '/(ld-linux|lib(c|m|dl|pthread|gcc_s|gomp|stdc\+\+)\.so)' |
            xargs cp --dereference --target-directory "$folder/lib"
    done
    tar --create --gzip --file "$bundle" --directory build gpu-bundle
    rm -r "$folder"
    echo "dev: $bundle is $(($(stat --format %s "$bundle") / 1000000)) MB; take it along with the tree"
}

# build_for_gpu OPTION...: what tests/gpu/check runs, and no more. With a bundle, nothing is installed.
build_for_gpu() {
    local options=("$@") targets=(cli cuda test_ops test_pytorch)
    [[ $* != *STOKER_SIMULATE=ON* ]] || targets+=(sim_sound sim_cuda sim_nvidia-ml)
    if [[ -f $bundle ]]; then
        tar --extract --file "$bundle" --directory build
        options+=("-DCMAKE_PREFIX_PATH=$PWD/build/gpu-bundle")
    else
        need_packages "${build_packages[@]}" libcmocka-dev
    fi
    mkdir -p build/gpu-check
    if ! { configure gpu-check "${options[@]}" && cmake --build build/gpu-check --target "${targets[@]}"; } \
        >build/gpu-check/build.txt 2>&1; then
        grep -v '^\[' build/gpu-check/build.txt | tail -60 >&2
        echo "dev: the CUDA module was not built; see build/gpu-check/build.txt" >&2
        return 1
    fi
}

dev_gpu_check() {
    local report capability
    report=$(cd "$caller" && realpath --canonicalize-missing "${1:-$root/build/gpu-check/report}")
    if ! capability=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader | head -1); then
        echo "dev: nvidia-smi finds no GPU. ./dev test runs the simulated one." >&2
        exit 2
    fi
    build_for_gpu -DSTOKER_SIMULATE=OFF "-DCMAKE_CUDA_ARCHITECTURES=${capability/./}"
    tests/gpu/check "$report" "$SECONDS"
}

# Lays a scratch layer over /usr, and deletes from it what a bare CUDA machine would lack. cuDNN
# reappears as pip installs it.
hide_packages() {
    local scratch=$1 cudnn
    cudnn=$(dirname "$(sed -n 's/^CUDNN_LIBRARY:FILEPATH=//p' build/strict/CMakeCache.txt)")
    mount -t tmpfs none "$scratch"
    mkdir -p "$scratch"/{changes,work,nvidia/cudnn/{include,lib}}
    cp "$(sed -n 's/^CUDNN_INCLUDE_DIR:PATH=//p' build/strict/CMakeCache.txt)"/cudnn*.h \
        "$scratch/nvidia/cudnn/include"
    cp --dereference "$cudnn"/libcudnn*.so.9 "$scratch/nvidia/cudnn/lib"
    mount -t overlay none -o "lowerdir=/usr,upperdir=$scratch/changes,workdir=$scratch/work" /usr
    package_files "${bundled_packages[@]}" | grep -E '\.(h|a|so|pc|cmake)$' | xargs rm -f
    rm -f /usr/lib/*/lib{cmocka,deflate,dnnl,freetype,gif,jpeg,OpenCL,png16,tiff,utf8proc,webp,webpdemux,zip}.so* /usr/bin/pkg-config
    find /usr/local /usr/include /usr/lib -name '*cudnn*' -not -type d -not -path '*/python*' -delete
    export PYTHONPATH=$scratch
}

dev_rehearsal_within() {
    hide_packages "$1"
    rm -rf build/gpu-check
    build_for_gpu -DSTOKER_SIMULATE=ON -DSTOKER_STRICT=ON -DCMAKE_CUDA_ARCHITECTURES=90
    grep "^CUDNN_LIBRARY:FILEPATH=$1/" build/gpu-check/CMakeCache.txt
    local simulators=$PWD/build/gpu-check/tests/gpu
    export STOKER_PATIENCE=5 # it shares the cores with other checks
    CUDA_VISIBLE_DEVICES=0 LD_LIBRARY_PATH=$simulators/sound:$simulators/driver tests/gpu/check build/gpu-check/report "$SECONDS"
}

dev_gpu_rehearse() {
    local isolated=(unshare --map-root-user --mount --net) scratch status=0
    build_tests strict
    if [[ ! -f build/strict/libstoker-cuda.so ]] || ((EUID != 0)) || ! "${isolated[@]}" true; then
        echo "dev: SKIPPED the rehearsal, which needs the CUDA toolkit, cuDNN, root and namespaces"
        return
    fi
    dev_gpu_bundle
    scratch=$(mktemp -d)
    "${isolated[@]}" ./dev rehearsal-within "$scratch" || status=$?
    rm -rf "$scratch" build/gpu-check build/gpu-bundle
    return "$status"
}
