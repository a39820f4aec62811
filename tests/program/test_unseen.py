"""A score is of images that the model has never been trained on, whatever becomes of the files."""

import csv
import itertools
import json
import os
import shutil
import time
from collections import Counter

import pytest

from fashion import FASHION, needs_fashion
from harness import Run, sets, write_picture

PHOTOS = ("--data", "photos")
COUNT = 30  # pictures a class


def write_classes(folder, first=0, count=COUNT, **form):
    for index in range(first, first + count):
        write_picture(folder / f"dark/{index}.png", f"dark {index}", **form)
        write_picture(folder / f"light/{index}.png", f"light {index}", lift=80, **form)


@pytest.fixture
def photos(stoker):
    write_classes(stoker.folder / "photos")
    return stoker.folder / "photos"


def files_in(run, split):
    with (run.path / "split.csv").open() as rows:
        return {row["file"] for row in csv.DictReader(rows) if row["split"] == split}


def scored_by(stoker, model, *words):
    stoker("eval", model, "--predictions", "scored", *words)
    with (stoker.folder / "scored/rank-00000.csv").open() as rows:
        return {"/".join(row["file"].split("/")[-2:]) for row in csv.DictReader(rows)}


@pytest.mark.parametrize("settings", [(), ("data.group=^([0-9]+)-",)])
@pytest.mark.parametrize(
    "forms", [[{}, {}, {}], [{}, {"scale": 5}, {"noise": 3}], [{}, {"lift": 9}, {"lift": 20}]]
)
def test_copies_stay_on_one_side(stoker, forms, settings):
    for picture in range(100):
        for copy, form in enumerate(forms):
            name = f"photos/{picture % 2}/{3 * picture + copy}-of-{picture}.png"
            write_picture(stoker.folder / name, picture, **form)
    run = stoker.train(*PHOTOS, "--stop-at", 0, *sets(*settings))
    held = Counter(name.split("-")[-1] for name in files_in(run, "val"))
    assert list(held.values()) == [3] * 10


def test_a_class_that_looks_all_alike_is_still_held_out_from(stoker):
    for index in range(80):
        write_picture(stoker.folder / f"photos/{index % 2}/{index}.png", index % 2, noise=3)
    assert len(files_in(stoker.train(*PHOTOS, "--stop-at", 0), "val")) == 8


def test_own_splits_lose_what_is_trained_on(stoker):
    write_classes(stoker.folder / "photos/train")
    write_classes(stoker.folder / "photos/val", first=COUNT - 2, count=5)
    write_classes(stoker.folder / "photos/test", first=COUNT - 1, count=9)
    said = stoker("train", "tiny.json", "--out", "run", *PHOTOS).stderr
    assert "4 of the 10 val images are also trained on" in said
    summary = stoker.run.summary
    assert (summary["val"]["samples"], summary["test"]["samples"]) == (6, 16)
    assert stoker.json("eval", "run")["samples"] == 16
    assert stoker.json("eval", "run", "--split", "val")["samples"] == 6
    assert stoker.json("eval", "run", "--split", "train")["samples"] == 2 * COUNT
    whole = stoker("eval", "run", "--data", "photos/val", "--json")
    assert json.loads(whole.stdout)["samples"] == 10
    assert "trained on 4 of these 10" in whole.stderr


def test_a_checkpoint_alone_knows_its_hold_out(stoker, photos):
    run = stoker.train(*PHOTOS)
    held = files_in(run, "val")
    shutil.copy(run.checkpoints / "best.safetensors", stoker.folder / "alone.safetensors")
    write_classes(photos, first=COUNT, count=40)
    (photos / held.pop()).unlink()
    (photos / min(held)).rename(photos / "dark/renamed.png")
    expected = held - {min(held)} | {"dark/renamed.png"}
    assert scored_by(stoker, "alone.safetensors") == expected


def test_a_training_image_under_a_held_out_name_is_not_scored(stoker, photos):
    run = stoker.train(*PHOTOS, "--stop-at", 4)
    (photos / min(files_in(run, "train"))).replace(photos / min(files_in(run, "val")))
    assert len(scored_by(stoker, "run")) == 5
    stoker("resume", "run")
    assert run.summary["val"]["samples"] == 5


def test_a_new_copy_of_a_held_out_image_is_not_trained_on(stoker, photos):
    run = stoker.train(*PHOTOS, "--stop-at", 4)
    shutil.copy(photos / min(files_in(run, "val")), photos / "dark/copy.png")
    stoker("resume", "run")
    assert run.summary["samples"] == {"train": 54, "val": 7, "test": 0}


@pytest.mark.parametrize("weights", ["run", "bare.safetensors"])
def test_what_the_starting_weights_saw_is_not_held_out(stoker, photos, weights):
    trained = files_in(stoker.train(*PHOTOS), "train")
    stoker("export", "run", "-o", "bare.safetensors")
    write_classes(photos, first=COUNT, count=20)
    words = (*PHOTOS, *sets("data.split_seed=1", "data.limit=8"))
    child = stoker.train(*words, *sets(f"model.weights={weights}"), out="child")
    assert len(files_in(child, "val")) == 10
    assert not files_in(child, "val") & trained
    words = sets("model.weights=child", "data.split_seed=2")
    assert not files_in(stoker.train(*PHOTOS, *words, out="grandchild"), "val") & trained
    assert stoker.json("replay", "child")["result"] == "identical"


@pytest.mark.usefixtures("photos")
def test_weights_that_have_seen_everything_get_no_validation(stoker):
    stoker.train(*PHOTOS, *sets("data.val_fraction=0"))
    said = stoker("train", "tiny.json", "--out", "child", *PHOTOS, *sets("model.weights=run"))
    assert "the weights were trained on 60 of these 60 images" in said.stderr
    assert Run(stoker.folder / "child").summary["val"] is None


def test_after_new_photos_the_best_is_chosen_afresh(stoker, photos):
    run = stoker.train(*PHOTOS, *sets("schedule=[]", "checkpoint.keep=1"))
    old = run.summary["best"]["step"]
    kept = run.checkpoint(old).read_bytes()
    write_classes(photos, first=COUNT)
    # Training goes badly from here, so that only the rule can displace the old best.
    stoker("resume", "run", *sets("train.epochs=3", "loss.label_smoothing=1"))
    assert run.summary["best"]["step"] > 12 >= old
    assert (run.path / "set-aside/1" / run.checkpoint(old).name).read_bytes() == kept


def test_the_fingerprint_sees_other_pixels_of_the_same_size(stoker, photos):
    """With enough files to be cached, and old enough."""
    write_classes(photos, count=600)
    files = sorted(photos.glob("dark/*"), key=lambda path: path.stat().st_size)
    first, second = next(
        pair for pair in itertools.pairwise(files) if len({len(p.read_bytes()) for p in pair}) == 1
    )
    time.sleep(3.1)

    def fingerprint(out):
        words = sets("data.limit=null")
        return stoker.train(*PHOTOS, *words, "--stop-at", 0, out=out).summary["data_fingerprint"]

    before = fingerprint("a")
    (cache,) = (stoker.folder / ".cache/stoker/census").iterdir()
    assert fingerprint("cached") == before
    contents = cache.read_bytes()
    cache.write_bytes(contents[:8] + bytes(8) + contents[16:])
    assert fingerprint("damaged") == before
    times = first.stat()
    first.write_bytes(second.read_bytes()[:-1] + b"x")
    os.utime(first, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert fingerprint("changed") != before


@pytest.mark.usefixtures("photos")
@needs_fashion
def test_other_data_is_not_recorded_as_a_named_set(stoker):
    words = ("train", "fashion", "--resume", "--stop-at", 0, "--out")
    for _ in range(2):
        stoker(*words, "run", *PHOTOS)
    data = stoker.run.experiment["data"]
    assert (data.get("dataset"), data["path"]) == (None, str(stoker.folder / "photos"))
    stoker(*words, "moved", "--data", FASHION)
    assert Run(stoker.folder / "moved").experiment["data"]["dataset"] == "fashion-mnist"


@pytest.mark.parametrize("split", ["train", "val"])
def test_a_class_that_cannot_be_read_stops_the_run(stoker, split):
    write_classes(stoker.folder / "photos/train")
    write_classes(stoker.folder / "photos/val", first=COUNT)
    for file in (stoker.folder / "photos" / split).glob("dark/*"):
        file.write_text("<html>")
    said = stoker("train", "tiny.json", "--out", "run", *PHOTOS, status=2).stderr
    assert f'no {split} image of the class "dark" can be read' in said
    assert f"repair or remove its {COUNT} images" in said
    assert "HTML" in said
    assert not stoker.run.path.exists()


def test_a_group_that_is_trained_on_is_not_scored(stoker):
    write_classes(stoker.folder / "photos/train", first=10, count=25)
    write_classes(stoker.folder / "photos/val", first=35, count=10)
    run = stoker.train(*PHOTOS, *sets("data.group=^[0-9]"))
    assert run.summary["val"]["samples"] == stoker.json("eval", "run")["samples"] == 10


def test_a_pictures_hash_stays_as_checkpoints_have_recorded_it(stoker):
    for name in ("a", "b"):
        write_picture(stoker.folder / f"photos/{name}/0.png", name)
    run = stoker.train(*PHOTOS, "--stop-at", 0)
    assert (run.path / "seen.txt").read_text() == "1 a0532fc25b83f9c69a8c2160 "


def test_a_refused_resume_leaves_the_hold_out_as_it_was(stoker, photos):
    run = stoker.train(*PHOTOS, "--stop-at", 4)
    seen = (run.path / "seen.txt").read_text()
    write_classes(photos, first=COUNT)
    (photos / "dark").rename(photos / "darker")
    assert "classes have changed" in stoker("resume", "run", status=2).stderr
    assert (run.path / "seen.txt").read_text() == seen


def test_a_renamed_hold_out_stays_held_out(stoker, photos):
    run = stoker.train(*PHOTOS, "--stop-at", 4)
    for file in list(photos.glob("dark/*")):
        file.rename(file.with_name(f"new {file.name}"))
    assert len(scored_by(stoker, "run")) == 6
    stoker("resume", "run")
    assert run.summary["samples"] == {"train": 54, "val": 6, "test": 0}


def test_a_new_class_alone_is_no_validation(stoker, photos):
    stoker.train(*PHOTOS, *sets("data.val_fraction=0"))
    for index in range(COUNT):
        write_picture(photos / f"new/{index}.png", index, lift=40)
    said = stoker("train", "tiny.json", "--out", "child", *PHOTOS, *sets("model.weights=run"))
    assert "a score on only the remaining classes would mislead" in said.stderr
    assert Run(stoker.folder / "child").summary["samples"] == {"train": 90, "val": 0, "test": 0}


@pytest.mark.usefixtures("photos")
def test_a_start_that_was_cut_short_begins_again(stoker):
    run = stoker.train(*PHOTOS)
    (stoker.folder / "cut").mkdir()
    for name in ("seen.txt", "split.csv"):
        shutil.copy(run.path / name, stoker.folder / "cut")
    assert stoker.train(*PHOTOS, "--resume", out="cut").hash == run.hash


def test_own_splits_lose_copies_that_were_saved_anew(stoker):
    write_classes(stoker.folder / "photos/train")
    write_classes(stoker.folder / "photos/val", first=COUNT - 3, count=8, noise=2)
    run = stoker.train(*PHOTOS)
    assert run.summary["val"]["samples"] == stoker.json("eval", "run")["samples"] == 10


def test_two_shots_of_one_scene_are_not_copies(stoker):
    for split in ("train", "val"):
        for index in range(20):
            file = stoker.folder / f"photos/{split}/{index % 2}/{split} {index}.png"
            write_picture(file, index, scale=8, noise=12)
    assert stoker.train(*PHOTOS, "--stop-at", 0).summary["samples"]["val"] == 20


def test_a_checkpoint_alone_does_not_draw_from_files_that_were_saved_anew(stoker, photos):
    shutil.copy(stoker.train(*PHOTOS).checkpoint(12), stoker.folder / "alone.safetensors")
    write_classes(photos, noise=1)
    assert "known to have been held out" in stoker("eval", "alone.safetensors", status=2).stderr


@pytest.mark.parametrize("ending", ["png", "heic"])
def test_a_class_that_is_all_but_lost_stops_the_run(stoker, photos, ending):
    for file in sorted(photos.glob("dark/*"))[ending == "png" :]:
        file.unlink()
        file.with_suffix(f".{ending}").write_bytes(b"\0\0\0\x18ftypheic" + file.name.encode() * 9)
    assert "dark" in stoker("train", "tiny.json", *PHOTOS, status=2).stderr
