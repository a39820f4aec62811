"""`stoker eval` on classes."""

import array
import csv
import json
import math
import re
import shutil

import pytest

from harness import PATIENCE, PER_EPOCH, STEPS, sets, write_photos, write_png

FINAL = r"final, batches 1-10: loss = \d\.\d{8} \* 160; top1 = [\d.]+% \* 160; perplexity = [\d.]+"


@pytest.fixture
def photos(stoker):
    """A run that has learnt the folder `photos`."""
    write_photos(stoker.folder / "photos", 6)
    return stoker.train("--data", "photos", *sets("train.batch_size=4", "data.val_fraction=0.3"))


def lines_of(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_it_gives_what_the_run_recorded(stoker):
    run = stoker.train("--set", "runtime.precision=f32")
    result = stoker.json("eval", "run")
    for key, value in run.summary["test"].items():
        if key not in ("step", "epoch", "value", "per_class", "samples_hash"):
            assert result[key] == (pytest.approx(value, 1e-5) if type(value) is float else value)
    assert result["perplexity"] == pytest.approx(math.exp(result["loss"]))
    assert sum(map(sum, result["confusion"])) == result["samples"] == 160
    assert stoker.json("eval", "run", "--limit", 7)["samples"] == 7


def test_each_line_covers_the_batches_since_the_last(stoker, untouched):
    words = ("--batch-size", 16, "--log-first", 2, "--log-every", 4, "--sub-batches", 3)
    said = stoker("eval", untouched.path, *words).stdout
    lines = re.findall(r"^batches (\S+): loss = (\S+) \* (\d+); top1", said, re.MULTILINE)
    assert [line[0] for line in lines] == ["1-1", "2-2", "3-4", "5-8", "9-10"]
    whole = float(re.search(FINAL, said)[0].split()[5])
    assert sum(float(loss) * int(count) for _, loss, count in lines) / 160 == pytest.approx(whole)


def test_metrics_are_picked(stoker, untouched):
    result = stoker.json("eval", untouched.path, "--metrics", "top3,loss,top3")
    assert {"top3", "loss"} == result.keys() & {"top1", "top3", "top5", "loss", "map", "confusion"}
    assert "top99" not in stoker("eval", untouched.path, "--topk", "2,99").stdout


def test_many_checkpoints(stoker):
    run = stoker.train(*sets("checkpoint.keep=9"))

    def steps(*words, **options):
        return [row["step"] for row in lines_of(stoker("eval", *words, "--json", **options))]

    assert steps("run", "--all") == run.saved_steps()
    assert steps("run", "--all", "--from-step", 2 * PER_EPOCH, "--stride", 2) == [20, 40]
    (stoker.folder / "run/list.txt").write_bytes(b"# x\r\ncheckpoints/latest.safetensors\r\n")
    assert steps(run.checkpoint(10), "--list", "run/list.txt") == [10, STEPS]
    assert steps("nothing", run.checkpoint(20), status=2) == [20]
    table = stoker("eval", "run", "--all").stdout.splitlines()
    assert [row.split()[0] for row in table] == ["step", *map(str, run.saved_steps())]


def test_watch_scores_each_checkpoint_once(stoker):
    watcher = stoker.start("eval", "run", "--watch", "--json")
    assert "waiting for a run" in watcher.stderr.readline()
    run = stoker.train(*sets("checkpoint.keep=99", "train.epochs=12"))
    rows = [json.loads(line) for line in watcher.communicate(timeout=PATIENCE)[0].splitlines()]
    assert watcher.returncode == 0
    assert [row["step"] for row in rows] == run.saved_steps()


def test_watch_survives_pruning_and_ends_with_a_killed_run(stoker):
    trainer = stoker.start_endless(*sets("checkpoint.keep=1", "data.limit=16"))
    stoker.run.wait_for_step(2)
    assert "--timeout has passed" in stoker("eval", "run", "--watch", "--timeout", "1s").stderr
    watcher = stoker.start("eval", "run", "--watch", "--json")
    steps = [json.loads(watcher.stdout.readline())["step"] for _ in range(5)]
    trainer.kill()
    steps += [json.loads(line)["step"] for line in watcher.stdout]
    assert watcher.wait(PATIENCE) == 0
    assert f"--from-step {steps[-1] + 1}" in watcher.stderr.read()
    assert steps == sorted(set(steps))
    assert steps[-1] == stoker.run.saved_steps()[-1]


def test_nothing_to_score_is_an_error(stoker):
    assert "names no model" in stoker("eval", "--list", "/dev/null", status=2).stderr
    assert "no run began" in stoker("eval", "x", "--watch", "--timeout", "0.1s", status=2).stderr


def test_predictions_and_features(stoker, photos):
    shutil.copytree(stoker.folder / "photos", stoker.folder / "=new")
    write_png(stoker.folder / "=new/loose.png", 3)
    words = ("--predictions", "out", "--features", "classifier,classifier", "-o", "f.raw")
    result = stoker.json("eval", "run", "--data", "=new", *words)
    assert (result["samples"], result["unlabelled"]) == (12, 1)
    rows = list(csv.DictReader((stoker.folder / "out/rank-00000.csv").open()))
    assert [row["truth"] for row in rows] == ["dark"] * 6 + ["light"] * 6 + [""]
    assert sum(row["truth"] == row["label_1"] for row in rows) == round(12 * result["top1"])
    assert not any(row["file"].startswith("=") for row in rows)
    features = array.array("f", (stoker.folder / "f.raw").read_bytes())
    assert len(features) == 4 * len((stoker.folder / "f.files.txt").read_text().splitlines()) == 52
    chance = 1 / (1 + math.exp(-abs(features[0] - features[1])))
    assert float(rows[0]["probability_1"]) == pytest.approx(chance, 1e-5)


@pytest.mark.parametrize("data", ["photos/dark", "list.txt", "table.csv"])
def test_unlabelled_data_is_predicted_and_not_scored(stoker, photos, data):
    names = "".join(f"photos/dark/{index}.png\n" for index in range(6))
    (stoker.folder / "list.txt").write_text(names)
    (stoker.folder / "table.csv").write_text("file\n" + names)
    assert "no labels" in stoker("eval", "run", "--data", data, status=2).stderr
    assert stoker.json("eval", "run", "--data", data, "--predictions", "out")["unlabelled"] == 6
    assert len((stoker.folder / "out/rank-00000.csv").read_text().splitlines()) == 7


def test_classes_go_by_name(stoker, photos):
    assert stoker.json("eval", "run")["samples"] == photos.summary["val"]["samples"]
    shutil.rmtree(stoker.folder / "photos/dark")
    assert [sum(row) for row in stoker.json("eval", "run", "--data", "photos")["confusion"]] == [
        0,
        6,
    ]
    write_png(stoker.folder / "photos/drak/0.png", 0)
    said = stoker("eval", "run", "--data", "photos").stderr
    assert 'does not know the class "drak"' in said
    assert 'if that is "dark"' in said


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ("--metrics top", '"top" is unknown; there are loss, perplexity, topK'),
        ("--metrics rank1", "is for re-identification"),
        ("--metrics recall", "not for this kind of data"),
        ("--features stme -o f.npy", "stem"),
        ("--split dev", "not train, val or test"),
        ("--rerank", "is for re-identification"),
        ("--visrank out", "is for re-identification"),
        ("--thresholds val", "only for multi-label"),
        ("--all --predictions out", "one model at a time"),
        ("--stride 2", "--all"),
        ("--all --metrics confusion", "needs --json"),
    ],
)
def test_what_cannot_be_done_is_refused(stoker, untouched, words, problem):
    assert problem in stoker("eval", untouched.path, *words.split(), status=2).stderr
