"""A run that cannot give a model worth having stops, and weights are used as they were meant."""

import json

import pytest

from harness import Run, read_tensors, sets, write_photos, write_png

LINEAR = 'model={"layers": [{"type": "flatten"}, {"type": "linear", "name": "fc"}]}'


@pytest.mark.parametrize(("rate", "words"), [(1e30, "has reached"), (300, "last epoch's loss")])
def test_a_finite_loss_that_explodes_is_divergence(stoker, rate, words):
    steering = json.dumps([{"step": 25, "do": f"set optimizer.lr {rate}"}])
    settings = sets(LINEAR, f"steering={steering}", "schedule=[]", "optimizer.weight_decay=0")
    assert words in stoker("train", "tiny.json", "--out", "run", *settings, status=1).stderr
    assert stoker.run.summary["state"] == "diverged"
    assert stoker.json("replay", "run")["result"] == "identical"
    stoker("resume", "run", *sets("optimizer.lr=0.01"))
    assert stoker.run.summary["state"] == "done"
    assert stoker.run.records("step")[-1]["loss"] < 10


def test_another_architectures_weights_are_refused(stoker):
    words = ("train", "resnet20", "--stop-at", 0, *sets("data.dataset=shapes", "data.limit=16"))
    stoker(*words, "--out", "small")
    stoker("export", "small", "-o", "small.safetensors")
    larger = (*words, "--out", "run", *sets("model.arch=resnet56"))
    said = stoker(*larger, *sets("model.weights=small.safetensors"), status=2).stderr
    assert "only 107 of the model's 287 tensors" in said
    assert not stoker.run.path.exists()
    stoker(*larger, *sets("model.weights=small.safetensors?partial=true"))


def test_a_classifiers_rows_go_by_name(stoker):
    photos = stoker.folder / "photos"
    write_photos(photos)
    words = ("--data", "photos", *sets(LINEAR, "data.channels=1", "ema=false"))
    stoker.train(*words)
    stoker("export", "run", "-o", "bare.safetensors")
    theirs = read_tensors(stoker.folder / "bare.safetensors")

    def rows(tensors, name, count):
        size = len(tensors[name]) // count
        return [tensors[name][size * row :][:size] for row in range(count)]

    def start(out, classes):
        run = stoker.train(*words, *sets("model.weights=bare.safetensors"), "--stop-at", 0, out=out)
        return [rows(run.tensors(0), f"model.fc.{part}", classes) for part in ("weight", "bias")]

    old = [rows(theirs, f"fc.{part}", 2) for part in ("weight", "bias")]
    (photos / "dark").rename(photos / "night")
    for ours, (dark, light) in zip(start("renamed", 2), old, strict=True):
        assert ours[0] == light
        assert ours[1] not in (dark, light)
    assert (
        "these start fresh: night" in (Run(stoker.folder / "renamed").path / "log.txt").read_text()
    )
    (photos / "night").rename(photos / "dark")
    write_png(photos / "grey/0.png", 101)
    for ours, (dark, light) in zip(start("added", 3), old, strict=True):
        assert (ours[0], ours[2]) == (dark, light)


def test_am_binarys_scale_keeps_clear_of_the_floor(stoker):
    said = stoker("train", "tiny.json", "--out", "run", *sets('loss={"type": "am_binary"}')).stderr
    assert stoker.run.experiment["loss"]["scale"] == "auto"
    assert "gets no gradient" not in said


@pytest.mark.parametrize("seed", range(4))
def test_the_rate_finder_sees_through_small_batches(stoker, seed):
    words = sets(f"seed={seed}", "train.batch_size=4", "lr_search={}", "data.limit=2000")
    assert 1e-4 < stoker.json("lr-find", "tiny.json", *words)["suggestion"] < 0.1


def test_the_log_marks_the_variant_that_won(stoker):
    run = stoker.train(*sets("ema.warmup=false", "ema.decay=0.99"))
    lines = [line for line in (run.path / "log.txt").read_text().splitlines() if "val at" in line]
    marked = [part for line in lines for part in line.split(";") if "(best so far)" in part]
    winners = [record["variant"] for record in run.records("eval") if record["best"]]
    assert ["ema" if "EMA" in part else "raw" for part in marked] == winners
    assert "raw" in winners
