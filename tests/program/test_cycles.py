"""No files of the product call each other in a circle, and a planted circle is caught."""

import json
import subprocess
from pathlib import Path

import pytest

import cycles
from harness import PROGRAM, ROOT

CIRCLE = {"src/a.c": "b", "src/b.c": "c", "ui/c.c": "a", "src/above.c": "a"}


def build(root, calls):
    """Each source defines a function of its own name, which calls the one that it is given."""
    entries = []
    for name, called in calls.items():
        source = root / name
        source.parent.mkdir(exist_ok=True)
        source.write_text(f"void {called}(void);\nvoid {source.stem}(void) {{ {called}(); }}\n")
        command = f"cc -o {source.stem}.o -c {name}"
        subprocess.run(command.split(), cwd=root, check=True)
        entries.append({"directory": str(root), "command": command, "file": str(source)})
    (root / "compile_commands.json").write_text(json.dumps(entries))


def test_the_tree_has_none():
    folder = Path(PROGRAM).parent
    if not (folder / "compile_commands.json").exists():
        pytest.skip("the program is not in its build folder")
    assert "\n".join(cycles.faults(ROOT, folder)) == ""


def test_a_planted_circle_is_named_with_its_symbols(tmp_path):
    build(tmp_path, CIRCLE)
    (fault,) = cycles.faults(tmp_path, tmp_path)
    assert fault.splitlines() == [
        "3 files call each other in a circle:",
        "  src/a.c needs b from src/b.c",
        "  src/b.c needs c from ui/c.c",
        "  ui/c.c needs a from src/a.c",
    ]


def test_a_stale_object_does_not_count(tmp_path):
    build(tmp_path, CIRCLE)
    build(tmp_path, {"src/a.c": "b", "src/b.c": "c"})
    assert (tmp_path / "c.o").exists()
    assert list(cycles.faults(tmp_path, tmp_path)) == []


def test_a_folder_with_nothing_built_is_refused(tmp_path):
    build(tmp_path, {"src/a.c": "b"})
    (tmp_path / "a.o").unlink()
    with pytest.raises(FileNotFoundError, match="holds no object"):
        list(cycles.faults(tmp_path, tmp_path))
