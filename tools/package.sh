# shellcheck shell=bash disable=SC2154 # ./dev sources this after tools/install.sh
# ./dev package and install-check. See docs/install.md.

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
Maintainer: ${DEBFULLNAME:-The Stoker authors}${DEBEMAIL:+ <$DEBEMAIL>}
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

dev_package() {
    need_packages "${build_packages[@]}" "${packing_packages[@]}"
    compile release
    local tree=$root/build/package version
    version=$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' build/release/CMakeCache.txt)
    umask 022
    rm -rf "$tree" build/stoker_*.deb build/release/install_manifest.txt # which sudo may have left
    DESTDIR=$tree cmake --install build/release --prefix /usr --strip >/dev/null
    mv "$tree"/usr/share/zsh/{site-functions,vendor-completions}
    mv "$tree"/usr/share/doc/stoker/{LICENSE,copyright}
    ln -s copyright "$tree/usr/share/doc/stoker/LICENSE" # which the README links to
    gzip -9 --no-name "$tree/usr/share/man/man1/stoker.1"
    mkdir "$tree/DEBIAN"
    write_control "$tree" "$version" >"$tree/DEBIAN/control"
    (cd "$tree" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
    dpkg-deb --root-owner-group --build "$tree" build >/dev/null
    rm -r "$tree"
    echo "dev: made" build/stoker_*.deb
}

# Each check is a script that runs in a new minimal system, as a user who has sudo.
dev_install_check() {
    local way=${1:-package} system status=0
    local check=tests/install/$way.sh isolated=(unshare --mount --pid --fork --kill-child)
    if [[ ! -f $check ]]; then
        echo "dev: install-check takes package or source" >&2
        return 2
    elif ((EUID != 0)) || ! "${isolated[@]}" true; then
        echo "dev: SKIPPED the check of installing, which needs root and namespaces"
        return
    fi
    need_packages "${chroot_packages[@]}"
    [[ $way != package ]] || dev_package
    system=$(mktemp -d -p /var/tmp)
    chmod 755 "$system"
    # shellcheck source=/dev/null
    debootstrap --variant=minbase --include=sudo "$(. /etc/os-release && echo "$VERSION_CODENAME")" \
        "$system" "${DEBIAN_MIRROR:-}" >/dev/null || status=$?
    ((status)) || "${isolated[@]}" ./dev install-within "$system" "$check" || status=$?
    rm -rf --one-file-system "$system"
    return "$status"
}

dev_install_within() {
    local system=$1 check=$2 folder
    cp /etc/hosts "$system/etc"
    cp "$check" "$system/srv/check.sh"
    [[ $check != */package.sh ]] || cp build/stoker_*.deb "$system/srv"
    git clone --quiet --bare --no-hardlinks . "$system/srv/stoker.git"
    mount -t proc none "$system/proc"
    for folder in /dev /sys; do
        mount --rbind "$folder" "$system$folder"
    done
    chroot "$system" useradd --create-home user
    chroot "$system" chown -R user /srv
    echo 'user ALL=(ALL) NOPASSWD: ALL' >"$system/etc/sudoers.d/user"
    chroot "$system" runuser -u user -- env -i -C /home/user HOME=/home/user LANG=C.UTF-8 \
        PATH=/usr/local/bin:/usr/bin:/bin bash /srv/check.sh </dev/null
}
