"""`runs`, `compare`, `plot` and `note`: scores stand together only if they can be compared."""

import csv
import json
import random
import shlex
import shutil
import struct

import pytest

import guessing
from harness import (
    RECURRENT,
    ROOT,
    TINY,
    Run,
    sets,
    wait_until,
    write_json,
    write_people,
    write_picture,
    write_png,
    write_prose,
)

BRIEF = sets("train.epochs=2", "data.val_fraction=0.3")


def write_classes(folder, names, count=20, first=0):
    """Pictures that are hard to tell apart, so that models make mistakes."""
    for name in names:
        for index in range(first, first + count):
            write_picture(folder / name / f"{index}.png", f"{name}{index}", lift=ord(name[0]) % 16)


def train_on(stoker, data, out, *words):
    write_json(stoker.folder / "photos.json", TINY | {"data": {"path": data, "size": 8}})
    stoker("train", "photos.json", "--out", out, *BRIEF, *words)
    return Run(stoker.folder / out)


def groups(stoker, *runs, split="val"):
    found = stoker.json("compare", *runs)["comparable"]
    return [group["runs"] for group in found if group["split"] == split]


def prose(text):
    return " ".join(text.split())


def run_advice(stoker, *runs):
    """The one command that `compare` prints."""
    lines = stoker("compare", *runs).stdout.splitlines()
    (line,) = [line for line in lines if line.startswith("  stoker ")]
    return stoker.json(*shlex.split(line)[1:])


def edit_summary(run, change):
    summary = run.summary
    change(summary)
    write_json(run.path / "summary.json", summary)


def as_in_the_first_release(summary):
    del summary["seconds"]
    for result in filter(None, (summary["best"], summary["test"])):
        del result["interval"], result["samples_hash"]


@pytest.mark.parametrize("metric", ["top1", "macro_f1", "map", "loss"])
def test_intervals_are_those_of_eval(stoker, metric):
    stoker.train("--device", "ref", *sets(f"eval.metric={metric}", "train.epochs=1"))
    (row,) = stoker.json("runs")["runs"]
    for key, split in {"best": "val", "test": "test"}.items():
        result = stoker.json("eval", "run", "--device", "ref", "--split", split)
        assert row[f"{key}_interval"] == pytest.approx(result["interval"], abs=1e-5)
        assert row[f"{key}_samples"] == result["samples"]


def test_an_older_run_has_wilsons_interval_and_the_time_of_its_steps(stoker):
    run = stoker.train()
    edit_summary(run, as_in_the_first_release)
    edit_summary(run, lambda summary: summary["best"].update(value=0.81, samples=100))
    (row,) = stoker.json("runs")["runs"]
    assert row["best_interval"] == pytest.approx([0.7222, 0.8749], abs=1e-4)  # as SciPy has it
    steps = sum(record["step_seconds"] for record in run.records("step"))
    assert row["seconds"] == pytest.approx(steps, abs=1e-3)

    other = stoker.train(*sets("eval.metric=macro_f1"), out="other")
    edit_summary(other, as_in_the_first_release)
    assert stoker.json("compare", "other")["runs"][0]["best_interval"] is None


def test_a_run_that_the_first_release_stored(stoker):
    for name in ("a", "b"):
        stored = ROOT / "tests/stored/format-1/1.0.0-plain/run"
        shutil.copytree(stored, stoker.folder / name, symlinks=True)
    row = stoker.json("compare", "a", "b")["runs"][0]
    assert row["seconds"] > 0
    assert row["best_interval"][0] <= row["best"] <= row["best_interval"][1]
    assert (row["parent"], row["note"], row["best_samples_hash"]) == (None, None, None)
    assert groups(stoker, "a", "b") == [[0, 1]]


def test_time_adds_up_over_sessions_and_a_fork_has_only_its_own(stoker):
    run = stoker.train("--stop-at", 20)
    edit_summary(run, lambda summary: summary.update(seconds=5000))
    stoker("fork", "run", "--out", "child")
    stoker("resume", "run")
    parent, child = stoker.json("compare", "run", "child")["runs"]
    assert 0 < child["seconds"] < 5000 < parent["seconds"]
    assert (parent["parent"], child["parent"], child["parent_step"]) == (None, str(run.path), 20)
    assert "run 1, step 20" in stoker("compare", "run", "child").stdout
    assert parent["best_interval"] == child["best_interval"] is not None

    forked = Run(stoker.folder / "child")
    edit_summary(forked, as_in_the_first_release)
    own = sum(record["step_seconds"] for record in forked.records("step")[20:])
    assert stoker.json("compare", "child")["runs"][0]["seconds"] == pytest.approx(own, abs=1e-3)


def test_only_pixels_and_labels_make_scores_unlike(stoker):
    """The splits are given, so that nothing but the change bears on what is validated."""
    data = stoker.folder / "data"
    write_classes(data / "train", "ab")
    write_classes(data / "val", "ab", 6, first=100)

    def changed(name, change):
        shutil.copytree(data, stoker.folder / f"{name}-data")
        change(stoker.folder / f"{name}-data")
        train_on(stoker, f"{name}-data", name, "--set", "data.val_fraction=null")
        return name

    def shuffle(folder):
        draw = random.Random(1)
        for path in sorted(folder.glob("val/*/*.png")):
            path.rename(path.with_name(f"{draw.random()}.png"))

    runs = [
        changed("same", lambda folder: None),
        changed("renamed", shuffle),
        changed("grown", lambda folder: write_classes(folder / "train", "ab", 4, first=50)),
        changed("moved", lambda f: (f / "val/a/100.png").rename(f / "val/b/moved.png")),
        changed("redrawn", lambda folder: write_picture(folder / "val/a/100.png", 7)),
        changed("fewer", lambda folder: (folder / "val/a/100.png").unlink()),
    ]
    assert groups(stoker, *runs) == [[0, 1, 2], [3], [4], [5]]
    text = stoker("compare", *runs).stdout
    assert "different images, 12 against 11" in prose(text)
    assert "the pictures or their labels differ" in prose(text)
    assert (
        max(len(line) for line in text.splitlines() if "stoker" not in line and "/" not in line)
        <= 80
    )
    listing = stoker("runs").stdout
    letters = {line.split()[0]: line.split()[4] for line in listing.splitlines()[1:7]}
    assert letters["same"] == letters["renamed"] == letters["grown"]
    assert len(set(letters.values())) == 4
    assert "top1 on 12 other validation images" in listing

    rescored = run_advice(stoker, "same", "moved")["rescored"]
    assert (rescored["samples"], rescored["relabelled"]) == (11, 1)

    for name in ("same", "renamed"):
        edit_summary(Run(stoker.folder / name), as_in_the_first_release)
    assert groups(stoker, "same", "renamed") == [[0], [1]]
    assert "may have been validated on different" in prose(stoker("compare", *runs[:2]).stdout)
    assert run_advice(stoker, "same", "renamed")["rescored"]["samples"] == 12


def test_a_run_that_resumes_on_changed_data_says_what_its_best_is_of(stoker):
    write_classes(stoker.folder / "data", "ab")
    train_on(stoker, "data", "before")
    run = train_on(stoker, "data", "run", "--stop-at", 2, *sets("train.epochs=4"))
    assert groups(stoker, "before", "run") == [[0, 1]]
    held = next(row for row in csv.reader((run.path / "split.csv").open()) if row[1] == "val")
    (stoker.folder / "data" / held[0]).unlink()
    stoker("resume", "run")
    assert groups(stoker, "before", "run") == [[0], [1]]
    assert len({record["samples_hash"] for record in run.records("eval")}) == 2


def guesses(stoker, run):
    """For each of its validation images, its class and what the run takes it for."""
    stoker("eval", run, "--split", "val", "--predictions", f"{run}-guesses")
    with (stoker.folder / f"{run}-guesses/rank-00000.csv").open() as file:
        rows = list(csv.DictReader(file))
    return {tuple(row["file"].split("/")[-2:]): (row["truth"], row["label_1"]) for row in rows}


def macro_f1(pairs):
    def f1(name):
        hits = sum(truth == guess == name for truth, guess in pairs)
        return 2 * hits / sum((truth == name) + (guess == name) for truth, guess in pairs)

    names = {truth for truth, _ in pairs}
    return sum(map(f1, names)) / len(names)


@pytest.mark.parametrize("tune", ["all", "head"])
def test_rescoring_takes_the_images_that_every_run_held_out(stoker, tune):
    write_classes(stoker.folder / "one", "bc", 30)
    shutil.copytree(stoker.folder / "one", stoker.folder / "two")
    write_classes(stoker.folder / "two", "a", 30)
    write_classes(stoker.folder / "two", "bc", 5, first=30)
    half = sets("data.val_fraction=0.6", f"model.tune={tune}")
    train_on(stoker, "one", "first run", *half)
    train_on(stoker, "two", "second", *half)
    own = [guesses(stoker, run) for run in ("first run", "second")]
    shared = own[0].keys() & own[1].keys()
    assert 0 < len(shared) < len(own[0])

    rescored = run_advice(stoker, "first run", "second")["rescored"]
    by_f1 = stoker.json("compare", "first run", "second", "--rescore", "--metrics", "macro_f1")
    assert rescored["samples"] == len(shared)
    for index, answers in enumerate(own):
        pairs = [answers[image] for image in shared]
        right = sum(truth == guess for truth, guess in pairs)
        assert rescored["scores"][index]["value"] == pytest.approx(right / len(shared))
        assert by_f1["rescored"]["scores"][index]["value"] == pytest.approx(macro_f1(pairs))
    text = stoker("compare", "first run", "second", "--rescore").stdout
    assert "Run 2 chooses among 3 classes, and run 1 among only 2." in text

    shutil.rmtree(stoker.folder / "one")
    again = run_advice(stoker, "first run", "second")["rescored"]
    assert again["scores"] == rescored["scores"]


def test_a_fork_on_more_data_is_rescored_on_its_parents_hold_out(stoker):
    write_classes(stoker.folder / "data", "bc")
    parent = train_on(stoker, "data", "parent")
    write_classes(stoker.folder / "data", "a")
    stoker("fork", "parent", "--data", "data", "--out", "child", "--note", "a third class")
    assert groups(stoker, "parent", "child") == [[0], [1]]
    result = run_advice(stoker, "parent", "child")
    assert result["rescored"]["samples"] == parent.summary["best"]["samples"]
    assert result["rescored"]["scores"][0]["value"] == stoker.json("eval", "parent")["top1"]
    child = result["runs"][1]
    assert (child["parent"], child["note"]) == (str(parent.path), "a third class")
    text = stoker("compare", "parent", "child").stdout
    assert ("an ancestor's" in text, "start-" in text) == (True, False)
    assert "checkpoints/start-" in result["differences"]["model.weights"][1]


def test_rescoring_makes_little_of_a_few_images(stoker):
    """The second run has learnt two classes the wrong way round, and loses four or five images."""
    guessing.prepare(stoker)
    shutil.copytree(stoker.folder / "photos", stoker.folder / "swapped")
    for old, new in [("dark", "was"), ("light", "dark"), ("was", "light")]:
        (stoker.folder / "swapped" / old).rename(stoker.folder / "swapped" / new)
    for name, levels in {"dark": [1, 3], "grey": range(115, 127, 2), "light": [231, 233]}.items():
        for level in levels:
            write_png(stoker.folder / f"val/{name}/{level}.png", level)
    for name in ("photos", "swapped"):
        experiment = {
            "data": {"train": name, "val": "val", "size": 2},
            "model": {"layers": [{"type": "flatten"}, {"type": "linear"}]},
            "optimizer": {"type": "adamw", "lr": 0.1},
            "train": {"epochs": 30, "batch_size": 6},
        }
        write_json(stoker.folder / "greys.json", experiment)
        stoker("train", "greys.json", "--out", f"{name}-run")
    words = ("compare", "photos-run", "swapped-run", "--rescore", "--metrics")
    best, other = stoker.json(*words, "top1")["rescored"]["scores"]
    assert best["value"] == 1 > other["value"] >= 0.5
    assert best["interval"] == pytest.approx([0.7225, 1], abs=1e-4)  # as SciPy has Wilson's
    rescored = stoker.json(*words, "macro_f1")["rescored"]
    assert rescored["scores"][0]["interval"] is None
    assert rescored["scores"][1]["gap_interval"][1] < 0
    assert rescored["verdict"] == "within noise"


def test_runs_that_share_no_image_are_sent_to_eval(stoker):
    for name, first in {"one": 0, "two": 100}.items():
        write_classes(stoker.folder / f"{name}-data", "ab", first=first)
        train_on(stoker, f"{name}-data", name)
    assert "  stoker eval one two --data PATH\n" in stoker("compare", "one", "two").stdout
    assert "shares no val image" in stoker("compare", "one", "two", "--rescore", status=2).stderr


def test_a_lead_is_called_noise_only_where_that_is_proved(stoker):
    stoker.train(out="a")
    shutil.copytree(stoker.folder / "a", stoker.folder / "b", symlinks=True)
    for value, interval, verdict in [
        (0.5, [0.4, 0.6], "within noise"),
        (0.55, [0.45, 0.65], "within noise"),  # five images
        (0.56, [0.46, 0.66], "unsettled"),
        (0.8, [0.7, 0.9], "beyond noise"),
    ]:
        for name, score in {"a": (0.5, [0.4, 0.6]), "b": (value, interval)}.items():
            best = {"value": score[0], "top1": score[0], "interval": score[1], "samples": 100}
            edit_summary(Run(stoker.folder / name), lambda s, best=best: s["best"].update(best))
        assert stoker.json("compare", "a", "b")["comparable"][0]["verdict"] == verdict
        assert ("--rescore" in stoker("compare", "a", "b").stdout) == (verdict == "unsettled")

    twins = stoker.json("compare", "a", "b", "--rescore")["rescored"]
    assert twins["scores"][1]["gap_interval"] == [0, 0] != twins["scores"][1]["interval"]


def test_a_lead_on_a_large_split_is_counted_to_the_image(stoker):
    stoker.train(out="a")
    shutil.copytree(stoker.folder / "a", stoker.folder / "b", symlinks=True)
    for name, top1 in {"a": 0.99996, "b": 1}.items():
        best = {"value": round(top1, 4), "top1": top1, "samples": 200_000}
        edit_summary(Run(stoker.folder / name), lambda s, best=best: s["best"].update(best))
    assert (
        "Run 2 leads run 1 by 0.00 points (8 of the images)" in stoker("compare", "a", "b").stdout
    )


def test_unlike_metrics_are_kept_apart(stoker):
    stoker.train(out="a")
    stoker.train(*sets("eval.metric=loss"), out="b")
    assert groups(stoker, "a", "b") == groups(stoker, "a", "b", split="test") == [[0], [1]]
    assert "Run 1 is scored by top1, and run 2 by loss." in stoker("compare", "a", "b").stdout
    rescored = stoker.json("compare", "a", "b", "--rescore", "--split", "test")["rescored"]
    assert (rescored["metric"], rescored["split"]) == ("top1", "test")
    for words, complaint in [
        (["--rescore", "--metrics", "top9"], "takes one of loss, perplexity, top1"),
        (["--rescore", "--metrics", "rank1"], "has no rank1"),
        (["--rescore", "--split", "train"], "val or test"),
        (["--split", "val"], "go with --rescore"),
    ]:
        assert complaint in stoker("compare", "a", "b", *words, status=2).stderr


@pytest.mark.parametrize("task", ["text", "people"])
def test_a_text_or_a_ranking_is_rescored_whole_or_not_at_all(stoker, task):
    if task == "text":
        write_prose(stoker.folder / "prose.txt")
        write_json(stoker.folder / "tiny.json", RECURRENT)
    else:
        write_people(stoker.folder / "people")
        write_json(stoker.folder / "tiny.json", TINY | {"data": {"path": "people", "size": 8}})
    for seed in (1, 2):
        stoker.train("--device", "ref", *sets(f"seed={seed}", "train.epochs=1"), out=f"run{seed}")
    result = stoker.json("compare", "run1", "run2", "--rescore", "--device", "ref")
    assert [group["runs"] for group in result["comparable"]] == [[0, 1]]
    for row, score in zip(result["runs"], result["rescored"]["scores"], strict=True):
        assert score["value"] == stoker.json("eval", row["run"], "--device", "ref")[row["metric"]]

    if task == "text":
        write_prose(stoker.folder / "other.txt", seed=1)
    else:
        shutil.copytree(stoker.folder / "people", stoker.folder / "others")
        next(stoker.folder.glob("others/bounding_box_test/*")).unlink()
    setting = "data.text=other.txt" if task == "text" else "data.path=others"
    stoker.train(*sets(setting, "train.epochs=1"), out="run3")
    assert "stoker eval run1 run3 --data PATH" in stoker("compare", "run1", "run3").stdout
    assert "scored in part" in stoker("compare", "run1", "run3", "--rescore", status=2).stderr


def test_the_two_protocols_of_a_ranking_are_kept_apart(stoker):
    write_people(stoker.folder / "people")
    write_json(stoker.folder / "tiny.json", TINY | {"data": {"path": "people", "size": 8}})
    for name in ("cuhk03", "market1501"):
        words = sets(f"reid.protocol={name}", "eval.metric=rank1", "train.epochs=1")
        stoker.train(*words, out=name)
    runs = ("cuhk03", "market1501")
    assert groups(stoker, *runs, split="test") == [[0], [1]]
    assert "by rank1 (cuhk03), and run 2 by rank1." in stoker("compare", *runs).stdout
    first, second = run_advice(stoker, *runs)["rescored"]["scores"]
    assert first == second  # they are one model

    # Its draws can give every query a little, which is no matter of a few lucky ones.
    shutil.copytree(stoker.folder / "cuhk03", stoker.folder / "other", symlinks=True)
    for name, value in {"cuhk03": 0.5, "other": 0.54}.items():
        interval = [value - 0.01, value + 0.01]
        test = {"value": value, "rank1": value, "interval": interval, "samples": 100}
        edit_summary(Run(stoker.folder / name), lambda s, test=test: s["test"].update(test))
    assert stoker.json("compare", "cuhk03", "other")["comparable"][0]["verdict"] == "beyond noise"


def test_notes(stoker):
    run = stoker.train("--stop-at", 10, "--note", "a first try")
    experiment = run.experiment
    assert stoker("note", "run").stdout == "a first try\n"
    stoker("fork", "run", "--out", "plain")
    stoker("fork", "run", "--out", "noted", "--note", "a fork")
    stoker("resume", "run")
    rows = stoker.json("compare", "run", "plain", "noted")["runs"]
    assert [row["note"] for row in rows] == ["a first try", None, "a fork"]
    stoker("resume", "run", "--note", "done already")
    assert (run.path / "note.txt").read_text() == "done already\n"

    stoker("note", "run", "red \x1b[31m\nand 猫")
    for words in (["note", "run"], ["runs"], ["compare", "run", "plain"]):
        text = stoker(*words).stdout
        assert "red \\x1b[31m" in text
        assert "猫" in text
        assert "\x1b" not in text
    (stoker.folder / "mine").mkdir()
    (stoker.folder / "mine/note.txt").write_text("of something else")
    for words, complaint in [
        (["train", "tiny.json", "--out", "mine", "--note", "new"], "holds note.txt already"),
        (["note", "run", "x" * 1001], "limit is 1,000"),
        (["train", "tiny.json", "--note", "x" * 1001], "limit is 1,000"),
        (["note", "run", "two", "words"], "in quotes"),
        (["note", "run", "plain"], "is a run"),
        (["note", "nowhere", "words"], "nowhere"),
    ]:
        assert complaint in stoker(*words, status=2).stderr
    assert "猫" in stoker("note", "run").stdout
    assert run.experiment == experiment
    for _ in range(2):
        stoker("note", "run", "")
    assert stoker("note", "run").stdout == ""
    assert not (run.path / "note.txt").exists()


def test_a_live_run_takes_a_note(stoker):
    stoker.start_endless()
    wait_until((stoker.run.path / "summary.json").exists, "the run")
    stoker("note", "run", "still going")
    (row,) = stoker.json("runs")["runs"]
    assert (row["live"], row["note"]) == (True, "still going")


def test_any_recorded_score_is_charted(stoker):
    stoker.train()

    def picture(charts):
        stoker("plot", "run", "-o", "p.png", "--charts", charts)
        return (stoker.folder / "p.png").read_bytes()

    refusal = stoker("plot", "run", "-o", "p.png", "--charts", "rank1", status=2).stderr
    names = refusal.strip().split("they have ")[1].split(", ")
    assert {"lr", "val_loss", "perplexity", "top1", "top5", "macro_f1", "map"} <= set(names)
    assert picture("val_macro_f1") == picture("macro_f1")
    assert struct.unpack(">I", picture("loss,val_loss,map")[20:24])[0] > 3 * 520

    before = picture("macro_f1"), picture("map")
    records = stoker.run.path / "metrics.jsonl"
    lines = [json.loads(line) for line in records.read_text().splitlines()]
    first = next(line for line in lines if line["type"] == "eval")
    first[first["variant"]]["macro_f1"] = 0.99
    records.write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert (picture("macro_f1") == before[0], picture("map") == before[1]) == (False, True)
