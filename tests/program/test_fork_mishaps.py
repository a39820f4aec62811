"""Forks on changed data, of a run that went wrong or of a folder that raises a doubt."""

import re

import pytest

from guessing import prepare, train
from harness import Run, sets, write_png


def test_the_rate_that_a_parent_diverged_at_is_left_behind(stoker):
    prepare(stoker)
    train(stoker, optimizer={"type": "sgd", "lr": 0.1})
    stoker("train", "greys.json", "--out", "parent", "--stop-at", 6)
    stoker("resume", "parent", "--stop-at", 12, *sets("optimizer.lr=0.05"))
    stoker("fork", "parent", "--out", "doomed", "--stop-at", 15)
    stoker("resume", "doomed", *sets("optimizer.lr=1e30"), status=1)
    write_png(stoker.folder / "photos/dark/more.png", 3)
    for parent in ("parent", "doomed"):
        stoker("fork", parent, "--data", "photos", "--out", f"of-{parent}")
    sound, saved = (Run(stoker.folder / f"of-{name}").experiment for name in ("parent", "doomed"))
    assert saved["optimizer"] == sound["optimizer"]


@pytest.mark.parametrize("count", [1, 9])
def test_a_class_in_two_spellings_is_only_asked_about(stoker, count):
    prepare(stoker)
    train(stoker)
    for level in range(count):
        write_png(stoker.folder / f"photos/Dark/{level}.png", level)
    words = ("fork", "run", "--data", "photos")
    done = stoker(*words, status=2)
    assert "has begun" not in done.stdout + done.stderr
    keep, merge = re.findall(r"--set ([\w.=]+)", done.stderr)
    for out, answer, classes in [("two", keep, 4), ("one", merge, 3)]:
        said = stoker(*words, "--out", out, *sets(answer)).stdout
        assert Run(stoker.folder / out).experiment["model"]["classes"] == classes
        assert ("new class" in said) == (classes == 4), said
    assert stoker.json("replay", "one")["result"] == "identical"
    for level in range(30, 40):
        write_png(stoker.folder / f"photos/dark/{level}.png", level)
    assert "class" not in stoker("fork", "one", "--data", "photos").stdout.splitlines()[0]
