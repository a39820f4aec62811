"""A task is one file and one row: this is the program with tests/tasks/parity.c for its task."""

from pathlib import Path

import pytest

import harness
from harness import sets, write_png

DATA = ("--data", "photos")


@pytest.fixture
def stoker(stoker, monkeypatch):
    monkeypatch.setattr(harness, "PROGRAM", Path(harness.PROGRAM).parent / "tests/stoker-parity")
    for label in range(4):
        for index in range(16):
            write_png(
                stoker.folder / f"photos/{label}/{index}.png",
                160 * (label % 2) + 32 * (label // 2) + 2 * index,
            )
    return stoker


def test_it_is_described_and_given_a_recipe(stoker):
    assert "4 classes, odd and even: 48 train, 16 val" in stoker("check", "tiny.json", *DATA).stdout
    stoker("init", "photos", "-o", "own.json")
    assert "// odd or even" in (stoker.folder / "own.json").read_text()
    refusal = stoker("check", "tiny.json", *DATA, *sets("eval.metric=map"), status=2).stderr
    assert "which has loss, perplexity, topK, ece\n" in refusal


def test_it_is_trained_resumed_scored_and_shown(stoker):
    words = (*DATA, *sets("train.epochs=10", "runtime.precision=f32"))
    whole, run = stoker.train(*words, out="whole"), stoker.train(*words, "--stop-at", 7)
    stoker("resume", "run")
    assert run.result() == whole.result()
    best = run.summary["best"]
    assert (best["metric"], best["top1"], "map" in best) == ("perplexity", 1, False)
    assert stoker.json("eval", "run")["perplexity"] == pytest.approx(best["perplexity"])
    assert "perplexity" in stoker("eval", "run", "--all").stdout.splitlines()[0]
    assert stoker.json("predict", "run", "photos/3/0.png")["label"] == "1"
    stoker(
        "attach",
        "run",
        script=f'key 2\nkey v\nexpect "perplexity {run.summary["val"]["perplexity"]:.3f}"\n',
    )
