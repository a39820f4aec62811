"""`stoker eval --mistakes`, as a list and as JSON."""

import collections
import json
import os
import shutil
from pathlib import Path

import pytest

from harness import (
    RECURRENT,
    TINY,
    sets,
    wait_until,
    write_json,
    write_people,
    write_photos,
    write_picture,
    write_png,
    write_prose,
)
from terminal import Terminal

CLASSES = ("ant", "bee", "cow")


@pytest.fixture
def noise(stoker):
    """Labels that cannot be learned, so that many are wrong and the best is not the last."""
    for index in range(90):
        write_picture(stoker.folder / f"data/{CLASSES[index % 3]}/{index}.png", index)
    write_json(stoker.folder / "tiny.json", TINY | {"data": {"path": "data", "val_fraction": 0.5}})


def predictions(stoker, model, *words):
    lines = stoker("predict", model, *words, "--json").stdout.splitlines()
    return {row["file"]: row for row in map(json.loads, lines)}


def held_out(run):
    rows = [line.split(",") for line in (run.path / "split.csv").read_text().splitlines()]
    return [row[0] for row in rows if "val" in row]


def test_they_are_exactly_those_of_the_exported_file(stoker, noise):
    run = stoker.train(*sets("train.epochs=12", "eval.metric=loss"))
    assert run.summary["best"]["step"] < run.summary["step"]
    stoker("export", "run", "-o", "model.safetensors")
    said = predictions(stoker, "model.safetensors", stoker.folder / "data")
    held = {Path(name).name for name in held_out(run)}
    wrong = {
        file: (Path(file).parent.name, row["label"], pytest.approx(row["probability"], abs=1e-4))
        for file, row in said.items()
        if Path(file).name in held and row["label"] != Path(file).parent.name
    }
    result = stoker.json("eval", "run", "--mistakes")
    listed = result.pop("mistakes")
    assert len(listed) == len(wrong) > 24
    assert {m["file"]: (m["label"], m["predicted"], m["probability"]) for m in listed} == wrong
    assert listed == sorted(listed, key=lambda mistake: -mistake["probability"])
    assert result == stoker.json("eval", "run")

    pairs = collections.Counter((m["label"], m["predicted"]) for m in listed)
    for truth, row in zip(CLASSES, result["confusion"]):
        for predicted, count in zip(CLASSES, row):
            assert truth == predicted or pairs[truth, predicted] == count

    plain, whole = stoker("eval", "run"), stoker("eval", "run", "--mistakes").stdout
    assert "--mistakes" not in plain.stdout + plain.stderr
    assert whole.startswith(plain.stdout)
    assert [line.split()[1:] for line in whole.splitlines()[-len(listed) :]] == [
        [m["label"], m["predicted"], os.path.relpath(m["file"], stoker.folder)] for m in listed
    ]


def test_every_wrong_label_of_multi_label_data_is_listed(stoker, noise):
    truths = {
        str(path): {path.parent.name, CLASSES[int(path.stem) // 3 % 3]}
        for path in stoker.folder.glob("data/*/*.png")
    }
    rows = "".join(f"{file},{';'.join(sorted(labels))}\n" for file, labels in truths.items())
    (stoker.folder / "labels.csv").write_text("file,labels\n" + rows)
    run = stoker.train(*sets('loss={"type": "bce"}', "data.path=labels.csv"))
    held, wrong = {Path(name).name for name in held_out(run)}, set()
    for file, row in predictions(stoker, "run", stoker.folder / "data").items():
        if Path(file).name in held:
            wrong |= {(file, label, None) for label in truths[file] - set(row["labels"])}
            wrong |= {(file, None, label) for label in set(row["labels"]) - truths[file]}
    listed = stoker.json("eval", "run", "--mistakes")["mistakes"]
    assert {(m["file"], m["label"], m["predicted"]) for m in listed} == wrong
    assert len(listed) == len(wrong) > len({m["file"] for m in listed})


def test_every_query_whose_nearest_is_another_person_is_listed(stoker):
    write_people(stoker.folder / "people")
    for index, path in enumerate(sorted(stoker.folder.glob("people/*/*.png"))):
        write_picture(path, index)
    stoker.train("--data", "people", *sets("train.epochs=1"))
    result = stoker.json("eval", "run", "--mistakes")
    ranks = [mistake["first_match"] for mistake in result["mistakes"]]
    assert len(ranks) == round(result["samples"] * (1 - result["rank1"])) > 0
    assert ranks == sorted(ranks, reverse=True)
    assert all(m["label"] != m["predicted"] and m["first_match"] > 1 for m in result["mistakes"])


def test_names_are_listed_as_text_and_a_perfect_model_says_so(stoker):
    write_photos(stoker.folder / "photos")
    stoker.train("--data", "photos", *sets("train.epochs=12", "ema=false"))
    assert "There are no mistakes." in stoker("eval", "run", "--mistakes").stdout
    write_png(stoker.folder / "other/dark" / os.fsdecode(b"a\x1b[2J\xff.png"), 221)
    words = ("eval", "run", "--data", "other", "--mistakes")
    assert stoker(*words).stdout.endswith("other/dark/a\\x1b[2J\\xff.png\n")
    assert len(stoker.json(*words)["mistakes"]) == 1
    stoker(*words, script='expect not "is gone"\nkey g\nexpect "regions support"')


def test_what_cannot_be_done_is_refused(stoker, untouched):
    write_png(stoker.folder / "loose/1.png", 1)
    for words, cause in [
        (("--mistakes", "--all"), "one model at a time"),
        (("--headless",), "goes with --mistakes"),
        (("--script", "-"), "goes with --mistakes"),
        (("--mistakes", "--script", "-", "--json"), "--json"),
        (("--mistakes", "--data", "loose"), "no mistakes to find"),
    ]:
        assert cause in stoker("eval", untouched.path, *words, status=2).stderr
    write_prose(stoker.folder / "prose.txt")
    write_json(stoker.folder / "tiny.json", RECURRENT)
    stoker.train()
    assert "shows images" in stoker("eval", "run", "--mistakes", status=2).stderr


def test_on_a_terminal_it_hints_browses_or_lists(stoker, untouched):
    shutil.copytree(untouched.path, stoker.run.path, symlinks=True)
    terminal = Terminal(stoker)
    terminal.start("eval", "run")
    terminal.expect("add --mistakes")
    terminal.start("eval", "run", "--mistakes")
    terminal.expect("Worst mistakes")
    terminal.send("q")
    wait_until(lambda: terminal.text() and terminal.output.count(b"status=0") == 2, "the exit")
    terminal.start("eval", "run", "--mistakes", "--headless", "| grep first")
    terminal.expect("the most confident first")
    terminal.hang_up()
