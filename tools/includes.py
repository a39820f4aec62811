"""Holds every #include to the `stoker_part` lines of CMakeLists.txt: `includes.py [ROOT]`.

A part may include its own headers, and those of the parts that it uses, directly or not. The
headers of curses, of vendors' compute libraries and for child processes belong to a few folders.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PART = re.compile(r"^\s*stoker_part\((\w+)\s+([\w/]+)(?:\s+USES((?:\s+[a-z_]+\b)+))?", re.M)
INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])([^>"]+)[>"]')
SOURCES = {".c", ".h", ".cu", ".cuh"}

# A system header's pattern, and the folders that may include it.
CONFINED = {
    r"(ncursesw?/)?(n?curses|term)\.h": ["ui"],
    r"oneapi/.*|dnnl.*|omp\.h|cuda.*|cudnn.*|cublas.*|nvml\.h": ["src/backends", "kernels"],
    r"mpi\.h": ["src/mpi"],
    r"spawn\.h|(sys/)?wait\.h": [
        "src/proof",
        "src/remote",
        "src/study",
        "src/cli/session",
        "src/cli/study",
    ],
    r"\w*intrin\.h": ["src/backends", "kernels", "src/data/image"],
}


@dataclass
class Part:
    name: str
    folder: Path
    uses: list[str]


def read_parts(root: Path) -> dict[str, Part]:
    lines = PART.findall((root / "CMakeLists.txt").read_text())
    return {name: Part(name, root / folder, uses.split()) for name, folder, uses in lines}


def reach(parts: dict[str, Part], name: str) -> set[str]:
    return {name}.union(*(reach(parts, used) for used in parts[name].uses))


def owner(parts: dict[str, Part], path: Path) -> Part | None:
    """One part's folder may lie inside another's, so the nearest wins."""
    by_folder = {part.folder: part for part in parts.values()}
    return next((by_folder[folder] for folder in path.parents if folder in by_folder), None)


def fault_of(root: Path, parts: dict[str, Part], source: Path, line: str) -> str | None:
    found, ours = INCLUDE.match(line), owner(parts, source)
    if not found or not ours:
        return None
    bracket, header = found.groups()
    for pattern, folders in CONFINED.items():
        at_home = any(source.is_relative_to(root / folder) for folder in folders)
        if re.fullmatch(pattern, header) and not at_home:
            return f"{header} belongs in {' or '.join(folders)}"
    places = [(base / header).resolve() for base in (root / "src", root)]
    theirs = next((owner(parts, place) for place in places if place.is_file()), None)
    if not theirs:
        return f"{header} is no part's header, by its full name" if bracket == '"' else None
    if theirs.name not in reach(parts, ours.name):
        return f"{ours.name} does not use {theirs.name}, so it may not include {header}"
    return None


def faults(root: Path) -> Iterator[str]:
    parts = read_parts(root)
    for folder in ("kernels", "src", "ui"):
        for source in sorted(path for path in (root / folder).rglob("*") if path.suffix in SOURCES):
            if not owner(parts, source):
                yield f"{source.relative_to(root)}: it belongs to no part"
            for number, line in enumerate(source.read_text().splitlines(), 1):
                if fault := fault_of(root, parts, source, line):
                    yield f"{source.relative_to(root)}:{number}: {fault}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1] if sys.argv[1:] else ".").resolve())) or 0)
