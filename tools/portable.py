"""portable.py TREE ENVIRONMENT VERSION FOLDER: makes the tarball and the wheel, in FOLDER.

TREE is Stoker as CMake has installed it from a build in that conda ENVIRONMENT. The libraries that
it took from there are copied into it, with their licences, so that it needs only glibc.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

GLIBC = (2, 28)
OF_GLIBC = re.compile(r"ld-linux|lib(c|dl|m|pthread|resolv|rt|util)\.so")
LOADED_BY_NAME = ["libcurl.so.4"]
USERS_OWN = ["libmpi.so.40"]  # it must be the launcher's
TERMINALS = re.compile(
    "alacritty|ansi$|contour|dumb|eterm|foot|ghostty|gnome|iterm|kitty|konsole|linux|mintty|mlterm|"
    "ms-terminal|nsterm|putty|rio|rxvt|screen|st$|st-|tmux|vt[12]|vte|wezterm|xterm",
    re.IGNORECASE,
)
LICENCES_HEADING = """\
Stoker comes with these packages, as conda-forge built them. Each one's recipe, at
https://github.com/conda-forge, names its source. Stoker is based in part on the work of the
FreeType Team (https://freetype.org), and of the Independent JPEG Group.

"""
SUMMARY = "A terminal workbench for training image models"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def needs_of(binary: Path) -> list[str]:
    names = output_of("patchelf", "--print-needed", binary).split()
    return [name for name in names if not OF_GLIBC.match(name) and name not in USERS_OWN]


def copy_libraries(tree: Path, environment: Path) -> list[Path]:
    """Gives the files that were copied. A wheel can hold no links, so each gets its soname."""
    folder = tree / "lib/stoker"
    binaries = [tree / "bin/stoker", *folder.iterdir()]
    wanted = LOADED_BY_NAME + [name for binary in binaries for name in needs_of(binary)]
    copied = []
    for name in wanted:  # which grows
        if not (folder / name).exists():
            copied.append((environment / "lib" / name).resolve(strict=True))
            shutil.copy(copied[-1], folder / name)
            subprocess.run(["strip", "--strip-unneeded", folder / name], check=True)
            wanted += needs_of(folder / name)
    return copied


def copy_terminal_descriptions(tree: Path, environment: Path) -> None:
    """Those of today's terminals, some of which set TERM to a name that ncurses lacks."""
    found = {file.name: file for file in (environment / "share/terminfo").glob("*/*")}
    found |= {f"xterm-{name}": found[name] for name in ["ghostty", "kitty"]}
    found |= {f"rxvt-unicode{end}": found[f"rxvt{end}"] for end in ["", "-256color"]}
    for name, file in found.items():
        if TERMINALS.match(name) and "+" not in name:
            folder = tree / f"share/stoker/terminfo/{ord(name[0]):02x}"
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / name)


def forget_environment(binary: Path, environment: Path) -> None:
    """Libraries look there for settings and plug-ins, and on another machine anyone might own that
    path. Nobody can own one under /dev/null."""
    for path in bytes(environment), bytes(environment.resolve()):
        binary.write_bytes(binary.read_bytes().replace(path, b"/dev/null/".ljust(len(path), b"_")))


def make_relocatable(binary: Path, search_path: str) -> None:
    """An RPATH, unlike a RUNPATH, comes before whatever the user has on LD_LIBRARY_PATH."""
    subprocess.run(["patchelf", "--force-rpath", "--set-rpath", search_path, binary], check=True)
    needs = output_of("readelf", "--version-info", "--wide", binary)
    for major, minor in re.findall(r"Name: GLIBC_(\d+)\.(\d+)", needs):
        if (int(major), int(minor)) > GLIBC:
            sys.exit(f"{binary.name} needs glibc {major}.{minor}")


def copy_licences(tree: Path, environment: Path, used: list[Path]) -> None:
    """A package whose text is not found is an error."""
    records = (environment / "conda-meta").glob("*.json")
    packages = {it["name"]: it for it in (json.loads(record.read_text()) for record in records)}

    def texts_of(name: str) -> Path:
        return Path(packages[name]["extracted_package_dir"]) / "info/licenses"

    folder = tree / "share/doc/stoker/licences"
    files, lines = {str(file.resolve().relative_to(environment.resolve())) for file in used}, []
    for name, package in sorted(packages.items()):
        if not files.intersection(package["files"]):
            continue
        lines.append(f"{name} {package['version']}: {package['license']}\n")
        if "GCC-exception" in package["license"]:  # their packages have only the exception's text
            shutil.copytree(environment / "share/licenses/gcc", folder / name)
            shutil.copy(texts_of("binutils_impl_linux-64") / "COPYING3", folder / name)
        else:
            shutil.copytree(texts_of(re.sub("libfreetype6?", "freetype", name)), folder / name)
    (folder / "README.txt").write_text(LICENCES_HEADING + "".join(lines))


def make_wheel(tree: Path, version: str, folder: Path) -> None:
    """pip puts the program in the environment's bin, and all the rest beside that."""
    root = tree.with_name("wheel")
    data, about = root / f"stoker-{version}.data", root / f"stoker-{version}.dist-info"
    shutil.copytree(tree, data / "data")
    (data / "data/bin").rename(data / "scripts")
    about.mkdir()
    (about / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: stoker\nVersion: {version}\n"
        f"Summary: {SUMMARY}\nLicense: MIT, with the libraries of share/doc/stoker/licences\n"
    )
    tag = f"py3-none-manylinux_{GLIBC[0]}_{GLIBC[1]}_x86_64"
    (about / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: stoker\nRoot-Is-Purelib: false\nTag: {tag}\n"
    )
    output_of(sys.executable, "-m", "wheel", "pack", "--dest-dir", folder, root)


def main(tree: Path, environment: Path, version: str, folder: Path) -> None:
    font = environment / "fonts/DejaVuSansMono.ttf"
    shutil.copy(font, tree / "share/stoker")
    copy_terminal_descriptions(tree, environment)
    runtime = (environment / "targets/x86_64-linux/lib/libcudart_static.a").resolve(strict=True)
    copy_licences(tree, environment, [*copy_libraries(tree, environment), font, runtime])
    for binary in [tree / "bin/stoker", *(tree / "lib/stoker").iterdir()]:
        make_relocatable(binary, "$ORIGIN/../lib/stoker" if binary.name == "stoker" else "$ORIGIN")
        forget_environment(binary, environment)
    output_of("chmod", "--recursive", "go-w,g-s", tree)
    tarball = folder / f"{tree.name}-linux-x86_64.tar.gz"
    output_of("tar", "-czf", tarball, "--owner=0", "--group=0", "-C", tree.parent, tree.name)
    make_wheel(tree, version, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], Path(sys.argv[4]))
