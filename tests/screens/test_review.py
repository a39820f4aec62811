"""The review of an audit, from the command to the table. tests/unit/test_review.c has its rules."""

import os
import re
import shutil
from pathlib import Path

import pytest

from auditing import WEIGHTS, pictures
from harness import PROGRAM, TINY, write_json
from terminal import Terminal

EXPECTED = Path(__file__).parent / "expected"


@pytest.fixture
def data(stoker):
    """With one exact copy, which is found whatever the backbone."""
    folder = stoker.folder / "data"
    pictures(folder)
    shutil.copy(folder / "checks/3.png", folder / "checks/twin.png")
    return folder


def review(stoker, script, *words, subject="data", **options):
    return stoker("audit", subject, *WEIGHTS, *words, script=script, **options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("size", ["80x24", "120x36"])
def test_its_screens(stoker, data, size):
    views = {
        "pair": "2",
        "prompt": "r",
        "relabelled": "\n2",
        "other": "o2",
        "help": "?",
        "none": "q3",
    }
    script = f"clock fixed\nsize {size}\n"
    for name, keys in views.items():
        script += "".join(f"key {'Enter' if key.isspace() else key}\n" for key in keys)
        script += f"screen {name}.txt\n"
    review(stoker, script)
    whole = ""
    for name in views:
        header, tabs, rest = (stoker.folder / f"{name}.txt").read_text().split("\n", 2)
        assert re.fullmatch(r" stoker  data → fixes.csv .* decided", header)
        assert "  2 Duplicates 1  3 Leaks 0  " in tabs
        whole += f"--- {name}\n" + re.sub("; all are decided", "", rest)
    expected = EXPECTED / f"review-{size}.txt"
    if os.environ.get("STOKER_WRITE_SCREENS"):
        expected.write_text(whole)
    assert whole == expected.read_text()


@pytest.mark.parametrize(
    ("environment", "has_blocks"),
    [
        ({}, True),
        ({"TERM": "screen"}, False),
        ({"TERM": "vt100"}, False),
        ({"NO_COLOR": "1"}, False),
        ({"LC_ALL": "C"}, False),
    ],
)
def test_any_terminal_shows_the_picture_and_the_decision(stoker, data, environment, has_blocks):
    terminal = Terminal(stoker, 80, 24, (PROGRAM, "audit", "data", *WEIGHTS), **environment)
    terminal.expect("q quit")
    terminal.send("2r")
    terminal.expect("class:")
    assert "exact copy of checks/3.png" in terminal.text()
    inside = "".join(row[4:36] for row in terminal.screen.display[3:19])
    assert set(inside) == {"▀"} if has_blocks else len(set(inside) & set(".:-=+*#%@")) > 1
    terminal.send("ru\r")
    terminal.expect("checks/twin.png relabelled rungs")
    assert terminal.text().isascii() == ("LC_ALL" in environment)
    terminal.hang_up()


def test_decisions_reach_the_next_run_and_the_data_stays_as_it_was(stoker, data):
    before = contents(data)
    write_json(stoker.folder / "my plan.json", TINY | {"data": {"path": "data"}})
    said = review(stoker, 'type "2o2rru"\nkey Enter', subject="my plan.json").stdout
    assert "fixes.csv relabels 1 image, drops 1 and keeps 0" in said
    assert "To use it: stoker train 'my plan.json' --set data.fixes=fixes.csv\n" in said
    stoker("train", "my plan.json", "--set", "data.fixes=fixes.csv", "--out", "run", "--stop-at", 1)
    assert len((stoker.run.path / "split.csv").read_text().splitlines()) == 1 + 60
    assert contents(data) == before


def test_decisions_go_to_the_table_that_the_experiment_names(stoker, data):
    (stoker.folder / "mine.csv").write_text("file,action,label\nbars/0.png,keep,\n")
    write_json(stoker.folder / "a.json", TINY | {"data": {"path": "data", "fixes": "mine.csv"}})
    said = review(stoker, 'expect "→ mine.csv"\ntype "2a"', subject="a.json").stdout
    assert "a.json names that table" in said
    assert (stoker.folder / "mine.csv").read_text().endswith("keep,\nchecks/twin.png,drop,\n")
    assert not (stoker.folder / "fixes.csv").exists()


def test_a_table_of_something_else_is_left_alone(stoker, data):
    (stoker.folder / "fixes.csv").write_text("bug,owner\n17,me\n")
    said = review(stoker, 'key a\nexpect "not saved"\nexpect "0 of"', status=2).stderr
    assert "fixes.csv" in said
    assert (stoker.folder / "fixes.csv").read_text() == "bug,owner\n17,me\n"


def test_a_wrong_script_is_refused_before_any_work(stoker):
    assert "line 1" in review(stoker, "kye a", subject="nowhere", status=2).stderr
    assert "--script controls" in review(stoker, "key a", "--json", status=2).stderr
