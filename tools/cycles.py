"""Names the source files that call each other in a circle: `cycles.py BUILD_FOLDER`.

A file leans on another if its object needs a symbol that the other's defines. Where no files lean
in a circle, each can be read, tested and changed knowing only the files below it.
"""

import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

PRODUCT = {"kernels", "src", "ui"}

# For each source, the sources that it leans on, and by which symbols.
Graph = dict[str, dict[str, set[str]]]


def objects_of(root: Path, build: Path) -> Iterator[tuple[str, Path]]:
    """Each built object of the product, with its source. A kernel has one for each processor."""
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        made = Path(entry["directory"], entry["command"].split(" -o ")[1].split()[0])
        if any(source.is_relative_to(root / folder) for folder in PRODUCT) and made.is_file():
            yield str(source.relative_to(root)), made


def graph_of(root: Path, build: Path) -> Graph:
    sources = {str(made): source for source, made in objects_of(root, build)}
    if not sources:
        raise FileNotFoundError(f"{build} holds no object of the sources in {root}")
    command = ["nm", "--extern-only", "--portability", "--print-file-name", *sources]
    needs, definers = defaultdict(set), defaultdict(set)
    for line in subprocess.check_output(command, text=True).splitlines():
        made, rest = line.rsplit(": ", 1)
        symbol, kind = rest.split()[:2]
        if kind == "U":
            needs[sources[made]].add(symbol)
        else:
            definers[symbol].add(sources[made])
    graph: Graph = {source: defaultdict(set) for source in sources.values()}
    for source, symbols in needs.items():
        for symbol in symbols:
            for definer in definers[symbol] - {source}:
                graph[source][definer].add(symbol)
    return graph


def reach(graph: Graph, source: str) -> set[str]:
    reached: set[str] = set()
    pending = [source]
    while pending:
        found = graph[pending.pop()].keys() - reached
        reached |= found
        pending += found
    return reached


def faults(root: Path, build: Path) -> Iterator[str]:
    graph = graph_of(root, build)
    below = {source: reach(graph, source) for source in graph}
    circles = {frozenset(b for b in below[a] if a in below[b]) for a in graph if a in below[a]}
    for circle in sorted(map(sorted, circles)):
        lines = [
            f"  {user} needs {', '.join(sorted(graph[user][used]))} from {used}"
            for user in circle
            for used in circle
            if used in graph[user]
        ]
        yield "\n".join([f"{len(circle)} files call each other in a circle:", *lines])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit("\n".join(faults(Path(__file__).resolve().parents[1], Path(sys.argv[1]))) or 0)
