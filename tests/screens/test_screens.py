"""Each script here drives the workbench, and each screen that it saves must equal the one in
expected/. `./dev fixtures` writes those again."""

import os
import shutil
import struct
from pathlib import Path

import pytest

from harness import EVERYTHING, RECURRENT, TINY, write_json, write_prose

HERE = Path(__file__).parent
SCRIPTS = sorted(HERE.glob("*.script"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_screens(stoker, script):
    if script.stem == "ascii":
        stoker.environment["LC_ALL"] = "C"
    if script.stem == "peers":
        write_json(stoker.folder / "tiny.json", EVERYTHING)
    if script.stem == "text":
        write_prose(stoker.folder / "prose.txt", 3000)
        write_json(stoker.folder / "tiny.json", RECURRENT)
    if script.stem == "trials":
        write_json(stoker.folder / "tiny.json", TINY | {"lr_search": {"steps": 9, "trials": 10}})
    stoker.train("--device", "ref", "--script", script)
    screens = sorted(stoker.folder.glob("*.txt"))
    assert screens
    for screen in screens:
        expected = HERE / "expected" / screen.name
        if os.environ.get("STOKER_WRITE_SCREENS"):
            shutil.copy(screen, expected)
        assert screen.read_text() == expected.read_text(), screen.name


def test_a_picture_has_the_screens_proportions(stoker):
    stoker.train(script="size 80x24\nwait step 9\nscreen a.png\nsize 160x24\nscreen b.png")
    (width, height), (wider, same_height) = (
        struct.unpack(">II", (stoker.folder / name).read_bytes()[16:24])
        for name in ("a.png", "b.png")
    )
    assert 1.9 < wider / width <= 2
    assert same_height == height


def test_control_characters_in_names_are_escaped(stoker):
    name = "a\x1b[2Jb"
    done = stoker("train", "tiny.json", "--out", name, script=r'expect "a\\x1b[2Jb"')
    assert "\x1b" not in done.stdout + (stoker.folder / name / "log.txt").read_text()


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ('expect "Unicorn"', "line 1"),
        ('wait step 3\nexpect not "Loss"', "line 2"),
        ("wait step 41", "no longer come true"),
        ("wait step 5\nwait step 4", "no longer come true"),
        ("key p\nwait step 1", "no longer come true"),
        ("wait event lr-find", "no longer come true"),
    ],
)
def test_a_script_that_fails_prints_the_line_and_the_screen(stoker, script, words):
    message = stoker("train", "tiny.json", script=script, status=1).stderr
    assert words in message
    assert "Accuracy" in message


def test_a_wait_times_out(stoker):
    script = "wait step 1\ntimeout 0.2\nwait state done"
    words = ("train", "tiny.json", "--set", "train.epochs=1000000")
    assert "more than 0.2 s" in stoker(*words, script=script, status=1).stderr


def test_a_wrong_script_is_refused_before_anything_runs(stoker):
    message = stoker("train", "tiny.json", script="key p\nwiat step 3", status=2).stderr
    assert "line 2" in message
    assert not (stoker.folder / "runs").exists()
