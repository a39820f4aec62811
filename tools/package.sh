# shellcheck shell=bash disable=SC2154 # ./dev sources this after tools/install.sh
# ./dev package and install-check. See docs/install.md.

# An address that is reserved for examples stands in for the packager's.
maintainer="${DEBFULLNAME:-The Stoker authors} <${DEBEMAIL:-stoker@example.org}>"

# The packages that hold the libraries which a file links to, as a control file lists them.
linked_packages() {
    local scratch
    scratch=$(mktemp -d)
    install -D /dev/null "$scratch/debian/control" # dpkg-shlibdeps wants to be in a source package
    (cd "$scratch" && dpkg-shlibdeps -O "$1") | sed 's/^shlibs:Depends=//'
    rm -r "$scratch"
}

# MPI and libcurl are loaded only when they are needed, so the program does not depend on them.
write_control() {
    local tree=$1 version=$2 depends suggests=(man-db) module
    depends=$(linked_packages "$tree/usr/bin/stoker")
    module=$(find "$tree" -name libstoker-mpi.so)
    [[ -z $module ]] || suggests+=("$(linked_packages "$module" | tr , '\n' | grep mpi | xargs)")
    cat <<END
Package: stoker
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: $maintainer
Installed-Size: $(du --summarize --block-size=1K "$tree/usr" | cut -f1)
Depends: $depends
Recommends: ca-certificates, dataset-fashion-mnist, fonts-dejavu-core, libcurl4
Suggests: $(printf '%s\n' "${suggests[@]}" | paste -sd, | sed 's/,/, /g')
Section: science
Priority: optional
Description: terminal workbench for training image models
 Stoker trains image classifiers and re-identification models, and shows a run
 batch by batch in a terminal. A run can be paused, steered, left, resumed and
 replayed bit for bit.
END
}

version_of() {
    sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "build/$1/CMakeCache.txt"
}

# CUDA 12 runs on older drivers and cards than 13 does, and beside the libraries of either. Of cuDNN
# and cuBLAS the module needs only the headers.
package_portable() (
    need_environment portable "${conda_compilers[@]}" "${conda_libraries[@]}" "${conda_fonts[@]}" \
        'openmpi=4' patchelf 'python=3.12' wheel 'cuda-nvcc-impl=12.9' 'cuda-cudart-static=12.9'
    need_environment cuda-headers --no-deps 'libcublas-dev=12.9' 'libcudnn-dev=9.10'
    enter_environment portable
    local headers=$cache/cuda-headers tree
    CUDA_HOME=$cache/portable CUDA_PATH='' compile portable "-DCUDNN_INCLUDE_DIR=$headers/include" \
        "-DCUBLAS_INCLUDE_DIR=$headers/targets/x86_64-linux/include"
    tree=$root/build/portable/package/stoker-$(version_of portable)
    umask 022
    rm -rf build/portable/package build/stoker-*.{whl,tar.gz}
    cmake --install build/portable --prefix "$tree" --strip >/dev/null
    ls "$tree"/lib/stoker/libstoker-{cuda,mpi}.so >/dev/null
    python tools/portable.py "$tree" "$cache/portable" "$(version_of portable)" build
    rm -r build/portable/package
    echo "dev: made" build/stoker-*.{whl,tar.gz}
)

# Debian wants one of its own form.
write_changelog() {
    local docs=$1 version=$2 date
    date=$(git log -1 --format=%cD 2>/dev/null || date --rfc-email)
    printf 'stoker (%s) unstable; urgency=medium\n\n  * See CHANGELOG.md.\n\n -- %s  %s\n' \
        "$version" "$maintainer" "$date" | gzip -9 --no-name >"$docs/changelog.gz"
}

package_deb() {
    need_packages "${build_packages[@]}" "${packing_packages[@]}"
    compile release
    local tree=$root/build/package version
    version=$(version_of release)
    umask 022
    rm -rf "$tree" build/stoker_*.deb build/release/install_manifest.txt # which sudo may have left
    DESTDIR=$tree cmake --install build/release --prefix /usr --strip >/dev/null
    find "$tree" -name libstoker-mpi.so -exec patchelf --remove-rpath {} + # Debian's MPI needs none
    mv "$tree"/usr/share/zsh/{site-functions,vendor-completions}
    mv "$tree"/usr/share/doc/stoker/{LICENSE,copyright}
    ln -s copyright "$tree/usr/share/doc/stoker/LICENSE" # which the README links to
    gzip -9 --no-name "$tree/usr/share/man/man1/stoker.1"
    write_changelog "$tree/usr/share/doc/stoker" "$version"
    mkdir "$tree/DEBIAN"
    write_control "$tree" "$version" >"$tree/DEBIAN/control"
    (cd "$tree" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
    dpkg-deb --root-owner-group --build "$tree" build >/dev/null
    rm -r "$tree"
    lintian --fail-on error build/stoker_*.deb
    echo "dev: made" build/stoker_*.deb
}

dev_package() {
    if [[ ! ${1:-deb} =~ ^(deb|portable)$ ]]; then
        echo "dev: package takes portable or deb" >&2
        return 2
    fi
    [[ ${1:-} == deb ]] || package_portable
    if [[ ${1:-} == deb ]] || { [[ -z ${1:-} ]] && may_use_apt; }; then
        package_deb
    fi
}

# Each check is a script that runs in a new minimal system, as an ordinary user. Only the first two
# have sudo. The tarball and the wheel get an older system, and glibc 2.28 itself too.
dev_install_check() {
    local way=${1:-package} release system status=0
    local -A has=([package]=sudo [source]=sudo [portable]=python3-venv [rootless]='git,python3-venv,python3-pip')
    local isolated=(unshare --mount --pid --fork --kill-child)
    if [[ ! -v has[$way] ]]; then
        echo "dev: install-check takes package, portable, source or rootless" >&2
        return 2
    elif ((EUID != 0)) || ! "${isolated[@]}" true; then
        echo "dev: SKIPPED the check of installing, which needs root and namespaces"
        return
    fi
    need_packages "${chroot_packages[@]}"
    # shellcheck source=/dev/null
    release=$(. /etc/os-release && echo "$VERSION_CODENAME")
    [[ $way != package ]] || package_deb
    [[ $way != portable ]] || { package_portable; release=bullseye; }
    system=$(mktemp -d -p /var/tmp)
    chmod 755 "$system"
    debootstrap --variant=minbase "--include=${has[$way]}" "$release" "$system" "${DEBIAN_MIRROR:-}" >/dev/null ||
        status=$?
    ((status)) || "${isolated[@]}" ./dev install-within "$system" "$way" || status=$?
    rm -rf --one-file-system "$system"
    return "$status"
}

dev_install_within() {
    local system=$1 way=$2 folder certificates=/etc/ssl/certs/ca-certificates.crt
    cp /etc/hosts "$system/etc"
    cp "tests/install/$way.sh" "$system/srv/check.sh"
    case $way in
    package) cp build/stoker_*.deb "$system/srv" ;;
    portable)
        cp build/stoker-*.{whl,tar.gz} "$system/srv"
        cp -r "$cache"/portable/*/sysroot/lib64 "$system/srv/glibc-2.28"
        ;;
    *) git clone --quiet --bare --no-hardlinks . "$system/srv/stoker.git" ;;
    esac
    mount -t proc none "$system/proc"
    for folder in /dev /sys; do
        mount --rbind "$folder" "$system$folder"
    done
    chroot "$system" useradd --create-home user
    chroot "$system" chown -R user /srv
    [[ ! -d $system/etc/sudoers.d ]] || echo 'user ALL=(ALL) NOPASSWD: ALL' >"$system/etc/sudoers.d/user"
    [[ $way != rootless ]] || install -D -m 644 "$certificates" "$system$certificates" # as a proxy may need
    chroot "$system" runuser -u user -- env -i -C /home/user HOME=/home/user LANG=C.UTF-8 \
        PATH=/usr/local/bin:/usr/bin:/bin bash /srv/check.sh </dev/null
}
