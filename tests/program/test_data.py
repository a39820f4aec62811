"""init, the doctor, splits, corrupt images and the cache."""

import csv
import json
import os
import shutil
import struct
from collections import Counter

import pytest

from harness import EVERYTHING, SAVED, sets, write_photos, write_picture, write_png

IMAGES = SAVED.parent / "images"
PHOTOS = ("--data", "photos", *sets("data.limit=null"))


@pytest.fixture
def photos(stoker):
    write_photos(stoker.folder / "photos")
    return stoker.folder / "photos"


def held_out(run):
    with (run.path / "split.csv").open() as file:
        return {row["file"] for row in csv.DictReader(file) if row["split"] == "val"}


@pytest.mark.long
def test_init_and_then_train(stoker, photos):
    shutil.copy(photos / "light/0.png", photos / "light/1.png")
    for index in range(4, 24):
        (photos / f"dark/{index}.png").unlink()
    done = stoker("init", "photos/", *sets(r"data.group=^\d+"))
    assert "1 duplicate image is within one split" in done.stderr
    text = (stoker.folder / "experiment.json").read_text()
    assert '"path": "photos"' in text
    assert "//" in text
    assert len(text.splitlines()) < 30
    stoker("train", "--out", "run")
    assert stoker.run.experiment["data"]["sampler"] == "balanced"
    assert stoker.run.summary["val"]["top1"] == 1
    assert "exists already" in stoker("init", "photos", status=2).stderr
    assert (stoker.folder / "experiment.json").read_text() == text


@pytest.mark.long
def test_init_takes_weights_for_photographs_if_it_can(stoker):
    for index in range(6):
        write_png(stoker.folder / f"photos/{index}.png", index, side=100)
    lines = "".join(f"{index}.png,{'a;b' if index % 2 else 'a'}\n" for index in range(6))
    (stoker.folder / "photos/tags.csv").write_text(lines)
    assert "from scratch" in stoker("init", "photos", "-o", "photos/a.json").stderr
    stoker.provide_for("finetune")
    stoker("init", "photos", "-o", "b.json")
    for file, weights in (("photos/a.json", None), ("b.json", "hf://timm/resnet18.a1_in1k")):
        shutil.rmtree(stoker.run.path, ignore_errors=True)
        stoker("train", file, "--out", "run", "--stop-at", 1)
        chosen = stoker.run.experiment
        assert (chosen["model"].get("weights"), chosen["loss"]["type"]) == (weights, "bce")
        assert chosen["data"]["size"] == [96, 96]


def test_the_doctor(stoker):
    photos = stoker.folder / "photos"
    write_photos(photos / "train")
    write_png(photos / "train/Dark/a.png", 1, side=30)
    write_png(photos / "val/light/copy.png", 180)
    (photos / "val/light/page.jpg").write_text("<html>")
    check = ("check", "tiny.json", *PHOTOS, *sets("data.spellings=keep"))
    done = stoker(*check)
    for words in (
        "val/light/page.jpg: not a PNG, JPEG, WebP, BMP, TIFF or GIF image, but an HTML",
        'imbalanced: "dark" has 24 training images and "Dark" has 1',
        "2 classes are missing from the val split: Dark, dark",
        "differ only in letter case",
        f"copy.png (val) is {photos}/train/light/0.png (train)",
    ):
        assert words in done.stderr
    assert "from 8x8 to 30x30" in done.stdout
    assert ["24", "1", "-", "light"] in map(str.split, done.stdout.splitlines())
    report = stoker.json(*check, *sets("data.on_corrupt=error"), status=2)
    assert [each["file"] for each in report["unreadable"]] == [f"{photos}/val/light/page.jpg"]
    assert [each["split"] for each in report["duplicates"]] == ["val"]


def test_the_preview_shows_the_batch(stoker, photos):
    words = sets("data.size=8", "data.augment=[]", "train.batch_size=8")
    said = stoker("check", "tiny.json", *PHOTOS, *words, "--preview", "batch.png").stderr
    picture = (stoker.folder / "batch.png").read_bytes()
    assert struct.unpack(">II", picture[16:24]) == (804, 104)
    labels = said.splitlines()[-1].split()[::2]
    assert set(labels) == {"dark", "light"}
    mixed = sets('mix={"type": "mixup"}')
    stoker("check", "tiny.json", *PHOTOS, *words, *mixed, "--preview", "mixed.png")
    assert (stoker.folder / "mixed.png").read_bytes() != picture
    assert ".png" in stoker("check", "--preview", "tiny.json", "tiny.json", status=2).stderr


@pytest.mark.parametrize("group", ["patient", r"^p(\d+)_"])
def test_a_group_stays_on_one_side(stoker, group):
    names = [f"p{index % 20}_{index}.png" for index in range(120)]
    for index, name in enumerate(names):
        write_png(stoker.folder / "photos" / name, index)
    lines = [f"{name},{index % 3},{index % 20}\n" for index, name in enumerate(names)]
    (stoker.folder / "photos/all.csv").write_text("file,label,patient\n" + "".join(lines))
    words = (*PHOTOS, "--stop-at", 0, *sets("data.val_fraction=0.25"))
    patients = Counter(
        name.split("_")[0] for name in held_out(stoker.train(*words, *sets(f"data.group={group}")))
    )
    assert list(patients.values()) == [6] * 5
    assert len({name.split("_")[0] for name in held_out(stoker.train(*words, out="loose"))}) > 5
    for wrong in ("nurse", "p("):
        done = stoker("check", "tiny.json", *PHOTOS, *sets(f"data.group={wrong}"), status=2)
        assert "data.group" in done.stderr


def test_the_saved_split_holds_when_images_come_and_go(stoker, photos):
    run = stoker.train(*PHOTOS, *sets("data.val_fraction=0.25"), "--stop-at", 1)
    held = held_out(run)
    assert len(held) == 12
    (photos / held.pop()).unlink()
    for index in range(40):
        write_picture(photos / f"dark/new {index}.png", index)
    stoker("resume", "run")
    assert run.summary["val"]["samples"] == 11


def test_corrupt_images_are_named_once_and_the_run_replays(stoker):
    for shift, split in enumerate(("train", "val")):
        write_photos(stoker.folder / "photos" / split, shift=shift)
        (stoker.folder / "photos" / split / "dark/3.png").write_bytes(b"\x89PNG")
    run = stoker.train(*PHOTOS)
    log = (run.path / "log.txt").read_text()
    assert log.count("train/dark/3.png") == log.count("val/dark/3.png") == 1
    assert (run.summary["step"], run.summary["val"]["top1"]) == (12, 1)
    assert (run.summary["val"]["samples"], run.summary["val"]["unreadable"]) == (47, 1)
    assert stoker.json("replay", "run")["result"] == "identical"


def test_a_file_that_cannot_be_read_fails_the_run_resumably(stoker, photos):
    words = (*PHOTOS, *sets("runtime.cache_mb=0", "data.val_fraction=0", "train.epochs=9"))
    straight = stoker.train(*words, out="straight")
    os.mkfifo(stoker.folder / "gate.txt")  # the script waits there until it is read
    script = "wait step 2\nscreen gate.txt\nwait state failed\n"
    (stoker.folder / "script").write_text(script)
    process = stoker.start("train", "tiny.json", "--out", "run", *words, "--script", "script")
    stoker.run.wait_for_step(2)
    photos.rename(stoker.folder / "away")
    (stoker.folder / "gate.txt").read_text()
    assert "No such file" in process.communicate()[1]
    assert (process.returncode, stoker.run.summary["state"]) == (1, "failed")
    (stoker.folder / "away").rename(photos)
    stoker("resume", "run")
    assert stoker.run.result() == straight.result()


def test_the_cache_changes_no_pixel(stoker):
    for index, file in enumerate(sorted(IMAGES.iterdir())):
        (stoker.folder / f"photos/{index % 2}").mkdir(parents=True, exist_ok=True)
        shutil.copy(file, stoker.folder / f"photos/{index % 2}")
    for number, augment in enumerate(([], EVERYTHING["data"]["augment"])):
        words = (*PHOTOS, *sets(f"data.augment={json.dumps(augment)}"))
        results = [
            stoker.train(*words, *sets(f"runtime.cache_mb={mb}"), out=f"{number}-{mb}").result()
            for mb in (0, 0.01, 100)
        ]
        assert results[0] == results[1] == results[2]


def test_a_set_smaller_than_a_batch_trains(stoker):
    write_photos(stoker.folder / "photos", count=1)
    assert stoker.train(*PHOTOS).summary["step"] == 4
