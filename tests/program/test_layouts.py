"""Data in each form that it comes in."""

import gzip
import json
import re
import shutil
from pathlib import Path

import pytest

from fashion import FASHION
from harness import sets, wait_until, write_photos, write_png
from web import Answer, Server

NAMES = [f"pics/{index} é.png" for index in range(6)]
LABELS = ["cat", "dog", "big cat", "cat", "dog", "cat"]
WANTED = {"big cat": 1, "cat": 3, "dog": 2}


def rows(form, names=NAMES, labels=LABELS):
    return "".join(form.format(name, label) + "\n" for name, label in zip(names, labels))


CLEAN = "file,label\n" + rows("{},{}")
STEMS = [Path(name).stem for name in NAMES]
TABLES = {
    "clean": CLEAN,
    "no header": rows("{},{}"),
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";"),
    "sep": "sep=|\n" + CLEAN.replace(",", "|"),
    "quotes": '"File Name","Class"\n' + rows('"{}", "{}"'),
    "blank rows": "\n,\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "title": "Birds, and others\nexported,2024\n\n" + CLEAN + "Total,6\n",
    "backslashes": CLEAN.replace("/", "\\"),
    "pandas": ",label,notes,path\n" + rows('7,{1},"a\n""b"", c",{0}'),
    "own headings": "Bild;Art\n" + rows("{};{}"),
    "margin": ",file,label,\n" + rows(",{},{},"),
    "no extension": "id,breed\n" + rows("{},{}", STEMS),
    "joined": CLEAN.replace("dog\n", "dog\nfile,label\n"),
    "litter": CLEAN + "pics/._0.png,cat\n__MACOSX/pics/0.png,cat\n",
    "masks": "mask,image,label\n" + rows(NAMES[0] + ",{},{}"),
    "an index like a name": ",picture,label\n" + rows(STEMS[0] + ",{},{}", STEMS),
    "codes": "code,id,label\n" + rows("#A1,{},{}", STEMS),
    "one-hot": "image,big cat,cat,dog\n"
    + rows("{},{}", labels=[",".join(str(int(c == x)) for c in WANTED) for x in LABELS]),
}


@pytest.fixture
def pictures(stoker):
    for index, name in enumerate(NAMES):
        write_png(stoker.folder / "set" / name, index)
    return stoker.folder / "set"


def put(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())


def check(stoker, data, *settings, **options):
    words = sets("data.val_fraction=0", "data.limit=null", 'loss={"type": "bce"}', *settings)
    return stoker("check", "tiny.json", "--data", data, "--json", *words, **options)


def counts(stoker, data, *settings, split="train"):
    report = json.loads(check(stoker, data, *settings).stdout)
    return dict(zip(report["classes"], report["class_counts"][split]))


@pytest.mark.parametrize("form", TABLES)
def test_a_table_as_it_is_saved(stoker, pictures, form):
    put(pictures / "labels.csv", TABLES[form])
    assert counts(stoker, "set") == WANTED
    assert "again" not in check(stoker, "set").stderr


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("list.txt", rows("{} {}", labels="ababab")),
        ("list.txt", "\ufeff" + rows('"{}" {}', labels="ababab")),
        ("list.txt", rows("{}\t{}", labels="ababab")),
        ("list.txt", rows("{} {}\t", labels="ababab")),
        ("unicode.txt", "file\tlabel\n" + rows("{}\t{}", labels="ababab")),
        ("meta/train.lst", rows("{} {}", labels="ababab")),
    ],
)
def test_a_list(stoker, pictures, name, contents):
    put(pictures / name, contents)
    assert counts(stoker, f"set/{name}") == {"a": 3, "b": 3}


@pytest.mark.parametrize(
    ("header", "labels", "wanted"),
    [
        ("label", ["10", "9", "9.0", "10", "NaN", ""], {"9": 2, "10": 2}),
        ("label", ['"a, b"', '"c, d"'] * 3, {"a, b": 3, "c, d": 3}),
        ("label", ['"a, b"', '"a, c"'] * 3, {"a, b": 3, "a, c": 3}),
        ("labels", ['"a, b"', '"a, c"'] * 3, {"a": 6, "b": 3, "c": 3}),
        ("label", ['"a,b"', "a", ""] * 2, {"a": 4, "b": 2}),
        ("label", ["a;b", "c|a", "c"] * 2, {"a": 4, "b": 2, "c": 4}),
        ("label", ["\"['a', 'b c']\"", "['a']", "[]"] * 2, {"a": 4, "b c": 2}),
        ("label", ["\"['a, b', 'c']\"", "\"['a, b']\""] * 3, {"a, b": 6, "c": 3}),
        ("labels", ['"a, b;c"', '"a, b"', '"c|a, b"'] * 2, {"a, b": 6, "c": 4}),
        ("label", ["1 20", "3", "3 1"] * 2, {"1": 4, "3": 4, "20": 2}),
        ("tags", ["a b", "a"] * 3, {"a": 6, "b": 3}),
        ("label_1,label_2", ["a,b", "b,"] * 3, {"a": 3, "b": 6}),
        ("y,x", ["1,-1", "TRUE,1", "0,0"] * 2, {"y": 4, "x": 2}),
        ("Edema,Fracture", ["1.0,-1.0", "1,1", "NaN,0.0"] * 2, {"Edema": 4, "Fracture": 2}),
        ("y,x", ["1.000e+00,-1.00", "+1,1", "-0.0,"] * 2, {"y": 4, "x": 2}),
        ("label", ["10", '"10,000"', '"2,500"'] * 2, {"2,500": 2, "10": 2, "10,000": 2}),
        ("label", ["10", "10 000", "500"] * 2, {"10": 2, "10 000": 2, "500": 2}),
        ("label", ['"1,000"', '"2,000"'] * 3, {"1,000": 3, "2,000": 3}),
        ("label", ["0.000", "1.000"] * 3, {"0": 3, "1": 3}),
        ("label", ['"0,000"', '"1,000"'] * 3, {"0": 3, "1": 3}),
        ("label", ['"1,0"', '"2,0"'] * 3, {"1": 3, "2": 3}),
        ("labels", ['"1,0"', '"2,1"', "2"] * 2, {"0": 2, "1": 4, "2": 4}),
        ("label", ["None", "a", "#N/A"] * 2, {"None": 2, "a": 2}),
        (
            "label",
            ["A", "A-", "-1", "1", "1.5", "15"],
            dict.fromkeys(["-1", "1", "1.5", "15", "A", "A-"], 1),
        ),
        ("label,class_id", ["a,0", "b,1"] * 3, {"a": 3, "b": 3}),
        ("label", [r'"[""\u00e9"", ""a""]"', '"[""a""]"'] * 3, {"a": 6, "é": 3}),
    ],
)
def test_labels(stoker, pictures, header, labels, wanted):
    put(pictures / "labels.csv", f"file,{header}\n" + rows("{},{}", labels=labels))
    assert list(counts(stoker, "set").items()) == list(wanted.items())


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (
            CLEAN.replace("2 é", "lost").replace("4 é", "gone"),
            "line 4: .*lost.png: No such.*1 more",
        ),
        (CLEAN.replace("pics/", "C:\\pics\\"), "line 2: .*Windows drive"),
        (CLEAN.replace("big", '"big'), "line 4: a quote is never closed"),
        (CLEAN.replace("dog", '"dog'), "line 3: a quote is not closed until .* line 6"),
        (CLEAN.replace("dog", "[0 1 0]"), "one-hot"),
        (CLEAN.replace("big cat", "big,cat"), "line 4: it has more cells"),
        ("file,age,kind\n" + rows("{},3,{}"), "name it as data.label; its columns are file, age"),
        ("file,label,split\n" + rows("{},a,{}", labels=["train", "dev"]), 'line 3: .*"dev"'),
        ("file,label\n" + rows("{},{}", labels=["[0 1]", "[1 0]"] * 3), "one-hot"),
        ("file,label\n" + rows('{},"[{{""x"": 1}}]"'), "line 2: .* is not a label"),
        ("Image,Id\n" + rows("{},{}"), "name it as data.label; its columns are Image, Id"),
        ("file,a,b\n" + rows("{},1,{}", labels="01?010"), r'make "\?" on line 4 0 or 1'),
        ("file,label,age\n" + rows("{},{},3").replace("big ", "big,"), "line 4: it has more cells"),
        ("a,b\n1,2\n", "no column names image files"),
        ("", "no column names image files"),
        (b"PK\x03\x04\0", "save it as CSV"),
    ],
)
def test_a_table_that_is_unclear_is_refused(stoker, pictures, contents, words):
    put(pictures / "labels.csv", contents)
    assert re.search(f"labels.csv: .*{words}", check(stoker, "set/labels.csv", status=2).stderr)


def test_a_column_can_be_named_and_can_give_the_splits(stoker, pictures):
    splits = ["x,train", "y,Train", "y,train", "y,valid", "x,test", "x,test"]
    put(pictures / "all.csv", "file,label,kind,split\n" + rows("{},0,{}", labels=splits))
    found = [counts(stoker, "set", "data.label=Kind", split=s) for s in ("train", "val", "test")]
    assert found == [{"x": 1, "y": 2}, {"x": 0, "y": 1}, {"x": 2, "y": 0}]
    assert "no column" in check(stoker, "set", "data.label=sort", status=2).stderr
    write_photos(stoker.folder / "photos")
    assert "not a table" in check(stoker, "photos", "data.label=kind", status=2).stderr


@pytest.mark.parametrize(("heading", "cells"), [("type", ["train", "test"]), ("is_test", "01")])
def test_splits_under_other_headings(stoker, pictures, heading, cells):
    labels = [f"{label},{cells[index // 4]}" for index, label in enumerate("ababbb")]
    put(pictures / "all.csv", f"file,label,{heading}\n" + rows("{},{}", labels=labels))
    assert counts(stoker, "set", split="test") == {"a": 0, "b": 2}
    assert f'files from "file", splits from "{heading}"' in check(stoker, "set").stderr
    data = {"train": "set/all.csv", "val_fraction": 0}
    report = stoker.json("check", "tiny.json", *sets(f"data={json.dumps(data)}"))
    assert report["samples"] == {"train": 4, "val": 0, "test": 2}


def test_the_column_of_files_can_be_named(stoker, pictures):
    put(pictures / "labels.csv", "image,other,label\n" + rows(NAMES[0] + ",{},{}"))
    assert "has other labels here" in check(stoker, "set", status=2).stderr
    assert counts(stoker, "set", "data.file=other") == WANTED
    assert "data.file: there is no" in check(stoker, "set", "data.file=x", status=2).stderr


@pytest.mark.parametrize("form", ["{}ing_set", "seg_{0}/seg_{0}", "{}2017", "{}Labels.csv"])
def test_splits_with_longer_names(stoker, form):
    for split, count in (("train", 3), ("test", 2)):
        path = stoker.folder / "set" / form.format(split)
        write_photos(path.parent / f"images{count}" if path.suffix else path, count, shift=count)
        if path.suffix:
            put(path, "".join(f"images{count}/{c}/0.png,{c}\n" * count for c in ("dark", "light")))
    assert counts(stoker, "set", split="test") == {"dark": 2, "light": 2}


def test_tiny_imagenets_layout(stoker):
    top = stoker.folder / "set"
    for index, name in enumerate(["train/n01", "train/n02", "val", "val", "val", "test"]):
        write_png(top / name / f"images/{index}.JPEG", index)
    put(top / "val/val_annotations.txt", rows("{}.JPEG\tn0{}\t0\t1\t7\t7", "234", "212"))
    assert counts(stoker, "set", split="val") == {"n01": 1, "n02": 2}
    assert "set/test: left out, since it has no labels" in check(stoker, "set").stderr


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        ("training_log.csv", "taking the folders as the classes"),
        ("train.txt", "taking the folders as the classes"),
        ("labels.csv", "such as labels.csv"),
        ("dark/test/note", "dark/test: it counts as training data"),
        ("train_station/day/note", "train_station: left out, since it has no images"),
    ],
)
def test_what_lies_about_among_class_folders(stoker, extra, words):
    write_photos(stoker.folder / "set", 2)
    put(stoker.folder / "set" / extra, "epoch,loss\n")
    assert counts(stoker, "set") == {"dark": 2, "light": 2}
    assert words in check(stoker, "set").stderr


def test_what_cannot_be_trained_on_is_found_by_check(stoker):
    for split in ("val", "test"):
        write_photos(stoker.folder / "set" / split, 1)
    assert "its folders are splits" in check(stoker, "set", status=2).stderr
    (stoker.folder / "set/test").rename(stoker.folder / "set/train")
    put(stoker.folder / "set/train/dark/0.png", "x")
    assert 'of the class "dark" can be read' in check(stoker, "set", status=2).stderr
    write_png(stoker.folder / "set/train/dark/1.png", 1)
    check(stoker, "set")
    for name in ("dark", "light"):
        put(stoker.folder / f"set/val/{name}/0.png", "x")
    check(stoker, "set", status=2)


def test_a_competitions_folder(stoker):
    for index in range(4):
        write_png(stoker.folder / f"set/train_images/{index}.png", index)
        write_png(stoker.folder / f"set/test_images/{index}.png", 100 + index)
    put(stoker.folder / "set/train.csv", "id,target\n0,0\n1,1\n2,1\n3,1\n")
    put(stoker.folder / "set/test.csv", "id\n0\n1\n")
    put(stoker.folder / "set/sample_submission.csv", "id,target\n0,0\n1,0\n")
    assert counts(stoker, "set") == {"0": 1, "1": 3}
    assert "test.csv: left out, since it has no labels" in check(stoker, "set").stderr


def test_folders_as_an_archive_leaves_them(stoker):
    top = stoker.folder / "photos/photos"
    write_photos(top / "TRAIN/train", 3)
    write_png(top / "Validation/light/extension-less", 7)
    for litter in ("__MACOSX/dark/0.png", ".ipynb_checkpoints/0.png", "dark/._0.png"):
        write_png(top / "TRAIN/train" / litter, 0)
    put(top / "TRAIN/train/dark/Thumbs.db", "x")
    (top / "TRAIN/train/dark/broken.png").symlink_to("nowhere")
    (top / "TRAIN/train/again").symlink_to(".")
    assert counts(stoker, "photos") == {"dark": 3, "light": 3}
    assert counts(stoker, "photos", split="val") == {"dark": 0, "light": 1}


def record(*labels):
    return bytes(labels) + bytes([51] * 1024 + [102] * 1024 + [204] * 1024)


def test_cifar(stoker):
    for name, contents in {
        "10/cifar-10-batches-bin/data_batch_1.bin": record(0) + record(1),
        "10/cifar-10-batches-bin/data_batch_2.bin": record(1),
        "10/cifar-10-batches-bin/test_batch.bin": record(1)[:-1] + b"\0",
        "10/cifar-10-batches-bin/batches.meta.txt": "plane\ncar\n\n",
        "100/train.bin": record(0, 2) + record(1, 0) + record(1, 2),
        "100/fine_label_names.txt": "apple\nbear\ncan\n",
    }.items():
        put(stoker.folder / name, contents)
    assert counts(stoker, "10") == {"plane": 1, "car": 2}
    assert counts(stoker, "10", split="test") == {"plane": 0, "car": 1}
    assert counts(stoker, "100") == {"apple": 1, "bear": 0, "can": 2}
    assert counts(stoker, "100", "data.label=coarse") == {"0": 1, "1": 2}
    assert stoker.train("--data", "10", "--stop-at", 0).experiment["data"]["mean"] == [
        0.2,
        0.4,
        0.8,
    ]
    put(stoker.folder / "100/train.bin", record(0, 0)[:-1])
    assert "train.bin: truncated" in check(stoker, "100", status=2).stderr


NAMED = ("schedule", "tiny.json", *sets("data.dataset=fashion-mnist"))


@pytest.fixture
def mirror(stoker):
    if not FASHION.exists():
        pytest.skip("it serves the files of Debian's dataset-fashion-mnist")
    server = Server()
    for file in FASHION.glob("*.gz"):
        server.answers[f"/fashion-mnist/{file.name}"] = [Answer(file.read_bytes())]
    stoker.environment["STOKER_DATA_MIRROR"] = server.url
    yield server
    server.close()


def test_a_named_set_is_downloaded_once_however_many_ask(stoker, mirror):
    both = [stoker.start(*NAMED) for _ in range(2)]
    said = "".join(process.communicate()[1] for process in both)
    assert [process.returncode for process in both] == [0, 0]
    stoker(*NAMED)
    assert said.count("downloading http") == len(mirror.requests) == 4


def test_a_named_set_that_is_wrong_or_interrupted_is_not_kept(stoker, mirror):
    path = "/fashion-mnist/t10k-labels-idx1-ubyte.gz"
    (right,) = mirror.answers[path]
    wrong = Answer(gzip.compress(gzip.decompress(right.body)[:-1] + b"\7"))
    mirror.answers[path] = [wrong, Answer(right.body, cut_at=9, stalls=True), right]
    assert f"{path}: a wrong checksum" in stoker(*NAMED, status=2).stderr
    process = stoker.start(*NAMED)
    wait_until(lambda: mirror.paths.count(path) == 2, "the request")
    process.kill()
    process.wait()
    assert not (stoker.folder / ".cache/stoker/datasets/fashion-mnist").exists()
    stoker(*NAMED)

    mirror.answers["/cifar10/cifar-10-binary.tar.gz"] = [wrong]
    assert "wrong checksum" in stoker("init", "cifar10", status=2).stderr
    shutil.rmtree(stoker.folder / ".cache")
    mirror.answers.clear()
    assert "built-in shapes" in stoker("demo", "--stop-at", 0).stderr


@pytest.mark.parametrize(("outer", "words"), [(["", "dev"], "dev"), (["fold1", "fold2"], "fold2")])
def test_a_folder_of_class_folders_is_not_taken_for_a_class(stoker, outer, words):
    for shift, folder in enumerate(outer):
        write_photos(stoker.folder / "photos" / folder, 5, shift)
    said = stoker("check", "tiny.json", "--data", "photos", status=2).stderr
    assert f"its folder {words} holds folders that are named as classes are" in said
    assert (
        words
        in stoker.json("check", "tiny.json", "--data", "photos", *sets("data.split_by=none"))[
            "classes"
        ]
    )


def test_a_row_that_is_not_present_gives_no_label(stoker):
    write_photos(stoker.folder / "set", 3)
    rows = [
        f"{folder}/{index}.png,{label},{int(label == folder)}\n"
        for folder in ("dark", "light")
        for index in range(3)
        for label in ("dark", "light")
    ]
    put(stoker.folder / "set/all.csv", "file,label,present\n" + "".join(rows))
    assert counts(stoker, "set/all.csv") == {"dark": 3, "light": 3}


def test_an_id_beside_a_photo_is_asked_about(stoker):
    for index in range(6):
        write_png(stoker.folder / f"set/{index}.png", index)
    rows = "".join(f"{index},{5 - index},{'ab'[index % 2]}\n" for index in range(6))
    put(stoker.folder / "set/labels.csv", "image_id,photo,label\n" + rows)
    assert "--set data.file=photo" in check(stoker, "set", status=2).stderr


def test_a_label_twice_is_a_vector_only_if_all_are_flags(stoker):
    write_photos(stoker.folder / "set", 2)
    files = ("dark/0.png", "dark/1.png", "light/0.png")
    for labels in (("0,0,1", "0,1,0", "1,0,0"), ("0,0", "1,2", "2,0")):
        rows = "".join(f"{file} {label}\n" for file, label in zip(files, labels, strict=True))
        put(stoker.folder / f"set/{len(labels[0])}.txt", rows)
    assert "one-hot" in check(stoker, "set/5.txt", status=2).stderr
    assert counts(stoker, "set/3.txt", "loss.type=bce") == {"0": 2, "1": 1, "2": 2}
