"""data.fixes. tests/unit/test_fixes.c has how the table itself is read and written."""

import csv
import hashlib
import json
import os
import shutil
import struct

import pytest

from harness import TINY, Run, sets, write_json, write_people, write_photos, write_png
from layouts import labels_of, lay_out
from studying import Study

USE = sets("data.fixes=fixes.csv")
ROWS = "dark/3.png,relabel,light", "light/0.png,drop,", "light/1.png,keep,"


def decide(stoker, *rows, file="fixes.csv"):
    (stoker.folder / file).write_text("\n".join(["file,action,label", *rows, ""]))


def describe(stoker, **data):
    """Points tiny.json at this data."""
    changes = {"data": {"size": 8} | data, "train": {"epochs": 2, "batch_size": 4}}
    write_json(stoker.folder / "tiny.json", TINY | changes)


def check(stoker, *words):
    return stoker.json("check", "tiny.json", *words)


def counts(stoker, *words):
    fixes = check(stoker, *words)["fixes"]
    return fixes["relabelled"], fixes["dropped"]


def refusal(stoker, *words):
    return stoker("check", "tiny.json", *words, status=2).stderr


def contents_of(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {p: (hashlib.sha1(p.read_bytes()).digest(), p.stat().st_mtime_ns) for p in files}


def write_idx(folder, images):
    """`images` has each one's level and label."""
    folder.mkdir()
    (folder / "train-images-idx3-ubyte").write_bytes(
        struct.pack(">IIII", 0x803, len(images), 8, 8)
        + b"".join(bytes(range(level, level + 64)) for level, _ in images)
    )
    (folder / "train-labels-idx1-ubyte").write_bytes(
        struct.pack(">II", 0x801, len(images)) + bytes(label for _, label in images)
    )


@pytest.fixture
def photos(stoker):
    write_photos(stoker.folder / "photos", 12)
    decide(stoker, *ROWS)
    describe(stoker, path="photos", fixes="fixes.csv")
    return stoker.folder / "photos"


@pytest.fixture
def splits(stoker):
    """The same names in each split."""
    write_photos(stoker.folder / "photos/train", 6)
    write_photos(stoker.folder / "photos/val", 3, shift=1)
    write_photos(stoker.folder / "photos/test", 3, shift=31)
    decide(stoker, "train/dark/0.png,drop", "val/dark/1.png,relabel,light", "test/dark/2.png,drop")


def test_check_and_the_log_give_the_counts(stoker, photos):
    before = contents_of(photos)
    said = "1 relabelled and 1 dropped, by fixes.csv"
    assert f"\nfixes       {said}\n" in stoker("check", "tiny.json").stdout
    by_split = check(stoker)["class_counts"]
    assert [a + b for a, b in zip(by_split["train"], by_split["val"], strict=True)] == [11, 12]
    assert said in (stoker.train().path / "log.txt").read_text()
    assert contents_of(photos) == before


def test_dropping_trains_as_deleting_does(stoker, photos):
    dropped = ["dark/0.png", "dark/7.png", "light/11.png", "grey/0.png"]
    write_png(photos / "grey/0.png", 99)
    decide(stoker, *(f"{name},drop" for name in dropped))
    fixed = stoker.train(out="fixed")
    for name in dropped:
        (photos / name).unlink()
    assert stoker.train(*sets("data.fixes=null")).result() == fixed.result()


def test_relabelling_trains_as_editing_the_table_does(stoker, photos):
    def write_labels(labels):
        rows = (f"{name},{label}\n" for name, label in labels.items())
        (photos / "labels.csv").write_text("file,label\n" + "".join(rows))

    labels = {f"{c}/{i}.png": c for c in ("dark", "light") for i in range(12)}
    labels |= {"dark/5.png": "dim", "dark/6.png": "dim"}
    write_labels(labels)
    decide(stoker, *ROWS, "dark/5.png,relabel,dark", "dark/6.png,relabel,DARK")
    describe(stoker, path="photos/labels.csv")
    fixed = stoker.train(*USE, out="fixed")
    labels |= {"dark/3.png": "light", "dark/5.png": "dark", "dark/6.png": "dark"}
    del labels["light/0.png"]
    write_labels(labels)
    assert stoker.train().result() == fixed.result()


def test_numbered_images_train_as_a_mended_file_does(stoker):
    images = [(7 * index, index % 2) for index in range(20)]
    write_idx(stoker.folder / "set", images)
    write_idx(stoker.folder / "mended", [*images[1:4], (28, 1), *images[5:9], *images[10:]])
    decide(stoker, "train/0,drop", "train/4,relabel,1", "train/9,drop")
    describe(stoker, path="set", val_fraction=0)
    fixed = stoker.train(*USE, out="fixed")
    assert fixed.hash == stoker.train("--data", "mended").hash
    numbers = [int(row["file"]) for row in csv.DictReader((fixed.path / "split.csv").open())]
    assert numbers == [number for number in range(20) if number not in (0, 9)]


def test_a_generated_image_keeps_its_pixels_and_its_number(stoker, untouched):
    def predict(out, *words):
        stoker("eval", untouched.path, *sets("data.limit=null"), "--predictions", out, *words)
        return {
            r["file"]: r for r in csv.DictReader((stoker.folder / out / "rank-00000.csv").open())
        }

    decide(stoker, "test/6000,drop", "test/6002,relabel,ring")
    plain, fixed = predict("plain"), predict("fixed", *USE)
    assert plain.keys() - fixed.keys() == {"6000"}
    assert (plain["6002"]["truth"], fixed["6002"]["truth"]) == ("frame", "ring")
    assert all(row | {"truth": ""} == plain[name] | {"truth": ""} for name, row in fixed.items())


def test_each_of_several_labels_is_replaced(stoker):
    table = "file,labels\na.png,cat;dog\nb.png,dog\nc.png,cat\nd.png,owl\ne.png,owl;cat\n"
    lay_out(stoker.folder / "set", {"": "a.png b.png c.png d.png e.png", "labels.csv": table})
    decide(stoker, "a.png,relabel,owl", "b.png,relabel,cat; Dog;cat", "c.png,drop")
    assert labels_of(stoker, "data.fixes=fixes.csv", "train.batch_size=2") == {
        "train": "a.png=owl b.png=cat;dog d.png=owl e.png=cat;owl"
    }


@pytest.mark.parametrize("frames", [0, 2])
def test_sightings_are_dropped_as_by_deleting(stoker, frames):
    people = stoker.folder / "people"
    write_people(people, frames)
    names = [f"bounding_box_train/0002_c{camera}s1" for camera in (1, 2, 3)]
    names += ["bounding_box_train/0004_c2s1", "query/0007_c1s1", "bounding_box_test/0008_c2s1"]
    names = [f"{name}/0.png" if frames and "0004" in name else name for name in names]
    names = [name if frames else f"{name}.png" for name in names]
    describe(stoker, path="people")
    decide(stoker, f"{names[0]},relabel,3")
    assert "line 2: identities cannot be relabelled" in refusal(stoker, *USE)
    decide(stoker, *(f"{name},drop" for name in names))
    fixed = stoker.train(*USE, out="fixed")
    for name in names:
        (shutil.rmtree if (people / name).is_dir() else os.remove)(people / name)
    assert stoker.train().result() == fixed.result()


@pytest.mark.parametrize(
    ("data", "wanted"),
    [
        ({"path": "photos"}, (1, 2)),
        ({"train": "photos/train", "val": "photos/val"}, (1, 1)),
        ({"train": "photos/train"}, (0, 1)),
        ({"path": "photos/train"}, (0, 1)),
    ],
)
def test_one_table_serves_however_the_splits_are_named(stoker, splits, data, wanted):
    describe(stoker, **data, fixes="fixes.csv")
    assert counts(stoker) == wanted
    assert "no image" not in stoker("check", "tiny.json").stderr


def test_a_table_of_the_training_split_fits_that_alone(stoker, splits):
    decide(stoker, "dark/0.png,drop")
    describe(stoker, train="photos/train", val="photos/val", fixes="fixes.csv")
    assert check(stoker)["samples"] == {"train": 11, "val": 6, "test": 0}


def test_a_lone_split_may_be_renamed(stoker, splits):
    describe(stoker, train="photos/train", fixes="fixes.csv")
    (stoker.folder / "photos/train").rename(stoker.folder / "moved")
    decide(stoker, "train/dark/0.png,drop")
    assert counts(stoker, "--data", "moved") == (0, 1)
    decide(stoker, "val/dark/0.png,drop")
    assert "another data set's" in refusal(stoker, "--data", "moved")


def test_images_beside_their_table_s_folder_move_with_it(stoker):
    names = [f"images/{index}.png" for index in range(10)]
    table = "file,label\n" + "".join(f"../{n},{'ab'[i % 2]}\n" for i, n in enumerate(names))
    lay_out(stoker.folder / "set", {"": " ".join(names), "meta/labels.csv": table})
    decide(stoker, "../images/3.png,drop")
    describe(stoker, path="set/meta/labels.csv", fixes="fixes.csv")
    assert counts(stoker) == (0, 1)


def test_other_spellings_of_a_name_fit(stoker, photos):
    write_png(photos / "dark/cafe\u0301.png", 77)
    write_png(photos / os.fsdecode(b"dark/\xff,\n.png"), 79)
    rows = ["dark/caf\u00e9.png", f"{photos}/dark/1.png", r".\dark\2.png", r'"dark/\xff,\x0a.png"']
    decide(stoker, *(f"{name},drop" for name in rows))
    assert counts(stoker) == (0, 4)
    decide(stoker, f"{photos}/dark/1.png,drop", "dark/1.png,keep")
    assert "line 2: it disagrees with line 3" in refusal(stoker)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (
            ["train/dark/1.png,relabel,ligth"],
            'line 2: there is no class "ligth"; the nearest is "light"',
        ),
        (["cat/1.jpg,drop"], "line 2 has cat/1.jpg, and the images have such names as train/dark/"),
        (["train/dark,drop"], "another data set's table"),
        (["train/dark/1.png,delete"], 'fixes.csv: line 2: the action is "delete"'),
        (
            [f"train/dark/{i}.png,drop" for i in range(6)],
            '"dark" no training images, though the val',
        ),
        (
            [f"train/{c}/{i}.png,drop" for c in ("dark", "light") for i in range(6)],
            "it drops every image of the train split",
        ),
    ],
)
def test_what_cannot_be_meant_is_refused(stoker, splits, rows, words):
    describe(stoker, path="photos", fixes="fixes.csv")
    decide(stoker, *rows)
    assert words in refusal(stoker)


def test_a_missing_table_is_an_error_and_a_missing_image_a_warning(stoker, photos):
    assert "data.fixes: " in refusal(stoker, *sets("data.fixes=nothing.csv"))
    (photos / "light/0.png").unlink()
    warning = "1 row names no image that is there, such as line 3: light/0.png"
    assert warning in stoker("check", "tiny.json").stderr


def test_a_few_fixes_move_few_images_of_the_hold_out(stoker):
    def held(out, *words):
        rows = csv.DictReader(
            (stoker.train("--stop-at", 0, *words, out=out).path / "split.csv").open()
        )
        return {row["file"] for row in rows if row["split"] == "val"}

    before = held("before")
    first = min(before)
    decide(stoker, f"train/{first},drop", "train/0,drop", "train/1,relabel,ring")
    after = held("after", *USE)
    assert len(before) == 600
    assert first not in after
    assert len(before ^ after) <= 6


def test_the_fingerprint_follows_what_is_changed(stoker):
    def fingerprint(*rows):
        decide(stoker, *rows)
        run = stoker.train("--stop-at", 0, *(USE if rows else ()), out=f"run{len(seen)}")
        assert (
            ("fixes" in run.experiment["data"]) == (run.path / "fixes.csv").exists() == bool(rows)
        )
        seen.append(run.summary["data_fingerprint"])
        return seen[-1]

    seen = []
    assert fingerprint() == fingerprint("train/0,keep", "train/1,relabel,disc")
    for row in ("train/0,drop", "train/6,drop", "train/0,relabel,disc"):
        assert fingerprint(row) not in seen[:-1]


@pytest.mark.parametrize("name", ["fixes.csv", "train-labels.csv"])
@pytest.mark.parametrize(
    "files",
    [
        {"": "a/1.png a/2.png b/1.png b/2.png"},
        {"": "train/a/1.png train/a/2.png train/b/1.png train/b/2.png"},
        {"": "inner/train/a/1.png inner/train/a/2.png inner/train/b/1.png inner/train/b/2.png"},
        {"": "1.png 2.png 3.png 4.png", "set.csv": "file,y\n1.png,a\n2.png,a\n3.png,b\n4.png,b\n"},
    ],
)
def test_a_table_among_the_data_is_none_of_labels(stoker, files, name):
    lay_out(stoker.folder / "set", files)
    describe(stoker, path="set")
    before = stoker("check", "tiny.json")
    first, second, *_ = files[""].split()
    decide(stoker, f"{first},relabel,b", f"{second},relabel,a", file=f"set/{name}")
    after = stoker("check", "tiny.json")
    assert (after.stdout, after.stderr) == (before.stdout, before.stderr)
    assert counts(stoker, *sets(f"data.fixes=set/{name}")) == (1, 0)


def test_labels_that_are_actions_stay_labels(stoker):
    table = "file,action\n1.png,keep\n2.png,drop\n3.png,keep\n4.png,drop\n"
    lay_out(stoker.folder / "set", {"": "1.png 2.png 3.png 4.png", "labels.csv": table})
    describe(stoker, path="set")
    assert check(stoker)["classes"] == ["drop", "keep"]


def test_a_run_reads_only_its_copy(stoker, photos):
    whole = stoker.train(out="whole")
    table = (stoker.folder / "fixes.csv").read_bytes()
    for name in ("one", "two"):
        stoker.train("--stop-at", 3, out=name)
    score, batch = stoker.json("eval", "whole"), stoker("batch", "whole", 1).stdout

    decide(stoker, "dark/4.png,drop", "light/5.png,relabel,dark")
    for _ in range(2):
        said = stoker("train", "tiny.json", "--out", "one", "--resume")
        assert (
            "fixes.csv has changed, and this run still uses its own copy"
            in said.stdout + said.stderr
        )
    (stoker.folder / "fixes.csv").unlink()
    (stoker.folder / "two").rename(stoker.folder / "moved")
    stoker("fork", "moved", "--out", "forked")
    stoker("resume", "moved")
    stoker("train", "whole/experiment.json", "--out", "again")
    assert stoker.json("replay", "whole", "--out", "replayed")["result"] == "identical"
    for name in ("one", "moved", "forked", "again", "replayed"):
        run = Run(stoker.folder / name)
        assert run.hash == whole.hash
        assert (run.path / "fixes.csv").read_bytes() == table
        assert run.experiment["data"]["fixes"] == str(stoker.folder / "fixes.csv")
    assert stoker.json("eval", "whole")["loss"] == score["loss"]
    assert stoker("batch", "whole", 1).stdout == batch

    photos.rename(stoker.folder / "elsewhere")
    replayed = stoker.json("replay", "whole", "--data", "elsewhere", "--out", "there")
    assert replayed["result"] == "identical"


def test_a_run_cannot_take_up_a_table_midway(stoker, photos):
    stoker.train("--stop-at", 1, *sets("data.fixes=null"))
    said = stoker("train", "tiny.json", "--out", "run", "--resume", status=2).stderr
    assert "data.fixes is given and was null" in said


def test_a_run_replaces_no_table(stoker, photos):
    (stoker.folder / "mine").mkdir()
    decide(stoker, "dark/0.png,drop", file="mine/fixes.csv")
    before = (stoker.folder / "mine/fixes.csv").read_text()
    stoker.train("--stop-at", 1)
    for words in (
        ("train", "tiny.json"),
        ("train", "tiny.json", *sets("data.fixes=mine/fixes.csv")),
        ("fork", "run"),
    ):
        assert "holds fixes.csv already" in stoker(*words, "--out", "mine", status=2).stderr
    assert (stoker.folder / "mine/fixes.csv").read_text() == before


def test_eval_fixes_the_run_s_own_data_alone(stoker, splits):
    def samples(model, *words):
        return stoker.json("eval", model, *words)["samples"]

    describe(stoker, path="photos", fixes="fixes.csv")
    run = stoker.train()
    shutil.copytree(stoker.folder / "photos", stoker.folder / "copy")
    shutil.copy(run.checkpoints / "latest.safetensors", stoker.folder / "lone.safetensors")
    decide(stoker, "test/dark/2.png,drop", "test/light/2.png,drop")
    assert samples("run") == samples("run/checkpoints/latest.safetensors") == 5
    assert samples("run", *USE) == samples("lone.safetensors") == 4
    assert samples("run", *sets("data.fixes=null")) == samples("run", "--data", "copy") == 6
    assert samples("run", "--data", "copy", "--split", "test") == 5
    assert samples("run", "--data", "photos/test") == 5
    shutil.rmtree(stoker.folder / "photos")
    assert samples("run", "--data", "copy") == 5
    (stoker.folder / "fixes.csv").unlink()
    assert "--set data.fixes=FILE" in stoker("eval", "lone.safetensors", status=2).stderr


def test_all_trials_of_a_study_see_one_table(stoker, photos):
    table = (stoker.folder / "fixes.csv").read_bytes()
    rates = ("--vary", "optimizer.lr=log:0.001..0.1")
    study = Study(stoker).run(*rates, "--trials", 1)
    decide(stoker, "dark/4.png,drop")
    study.run(*rates, "--trials", 2)
    assert "this study still uses its own copy" in study.said.stderr
    (stoker.folder / "fixes.csv").unlink()
    stoker("resume", "study", "--trials", 3)
    assert study.states() == ["done"] * 3
    assert {(study.trial(n).path / "fixes.csv").read_bytes() for n in (1, 2, 3)} == {table}


@pytest.mark.long
def test_init_writes_the_key_where_the_table_fits(stoker, photos):
    def written(*words):
        (stoker.folder / "experiment.json").unlink(missing_ok=True)
        said = stoker("init", "photos", "--from-scratch", "--budget", "1s", *words)
        lines = (stoker.folder / "experiment.json").read_text().splitlines()
        found = [json.loads(f"{{{line.rstrip(',')}}}") for line in lines if '"fixes"' in line]
        return found, said.stdout + said.stderr

    found, said = written()
    assert found == [{"fixes": "fixes.csv"}]
    assert "1 relabelled and 1 dropped, by fixes.csv" in said
    decide(stoker, *ROWS, file="photos/mine.csv")
    assert written(*sets("data.fixes=photos/mine.csv"))[0] == [{"fixes": "photos/mine.csv"}]
    for rows in (["cat/1.jpg,drop"], ["cat/1.jpg,drop", "cat/2.jpg,drop", "dark/1.png,drop"]):
        decide(stoker, *rows)
        found, said = written()
        assert found == []
        assert "fixes.csv is not used" in said
