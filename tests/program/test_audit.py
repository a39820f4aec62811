"""The audit as a command: what it takes, what it says of labels, and what it writes."""

import base64
import csv
import html.parser
import json
import re
import shutil
import struct

import pytest

from auditing import LOOKS, WEIGHTS, audit, picture, pictures
from harness import (
    RECURRENT,
    TINY,
    contents_of,
    read_tensors,
    sets,
    write_json,
    write_people,
    write_png,
    write_prose,
    write_rows,
)


@pytest.fixture
def data(stoker):
    """In each split, one image is in the wrong folder."""
    folder = stoker.folder / "data"
    pictures(folder / "train")
    pictures(folder / "val", 5, first=100)
    picture(folder / "train/rungs/wrong.png", "bars", 200)
    picture(folder / "val/bars/wrong.png", "checks", 201)
    return folder


def of_kind(result, kind):
    return [finding for finding in result["findings"] if finding["kind"] == kind]


def doubts(result):
    return {f["file"]: (f["label"], f["suggested"], f["sure"]) for f in of_kind(result, "label")}


def rows_of(path):
    return list(csv.reader(path.read_text().splitlines()))[1:]


def test_it_names_the_wrong_labels_and_is_sure_only_of_training_ones(data):
    result = audit(data)
    assert doubts(result) == {
        "train/rungs/wrong.png": ("rungs", "bars", True),
        "val/bars/wrong.png": ("bars", "checks", False),
    }
    scores = [finding["score"] for finding in of_kind(result, "label")]
    assert scores == sorted(scores, reverse=True)
    assert 0.9 < scores[-1] <= scores[0] <= 1
    assert result["images"] == result["embedded"] == result["labels_judged"] == 77
    assert result["counts"]["label"] == 2
    assert 0.9 < result["agreement"] < 1


def test_a_second_audit_embeds_only_new_images_and_threads_change_nothing(data):
    first, second = audit(data), audit(data, *sets("runtime.threads=1"))
    assert second == first | {"embedded": 0}
    picture(data / "train/bars/new.png", "bars", 300)
    assert audit(data)["embedded"] == 1


def test_it_shares_its_features_with_the_probe_that_init_writes(stoker):
    pictures(stoker.folder / "photos", 3)
    stoker.provide_for("probe")
    for path in (stoker.folder / "photos").glob("*/*"):  # small grey images would get no probe
        path.write_bytes(colour_bitmap(path.read_bytes()[-400:-160]))
    assert stoker.json("audit", "photos", *sets("data.size=140"))["embedded"] == 9
    stoker("init", "photos", "--budget", "2 days", *sets("data.size=140"))
    written = stoker.folder / "experiment.json"  # these stand-in weights have a mean of their own
    written.write_text(re.sub(r'"mean": .*', "", written.read_text()))
    assert stoker.json("audit", "experiment.json")["embedded"] == 0
    done = stoker("train", "--out", "run", *sets("data.augment=[]", "train.epochs=5"))
    assert stoker.run.experiment["model"]["tune"] == "head"
    assert "features: 0 computed in all" in done.stdout + done.stderr
    assert len(list(stoker.folder.glob(".cache/stoker/features/*"))) == 1


def colour_bitmap(pixels):
    header = struct.pack("<IHHIIiiHHIIiiII", 294, 0, 0, 54, 40, 8, 10, 1, 24, 0, 240, 0, 0, 0, 0)
    return b"BM" + header + pixels


def test_an_experiment_is_audited_whole_whatever_it_trains_on(stoker, data):
    keys = {"train": "data/train", "val": "data/val", "train_limit": 6, "size": 8, "channels": 1}
    model = {"layers": [{"type": "linear"}]}
    write_json(
        stoker.folder / "e.json", {"data": keys | {"augment": [{"type": "flip"}]}, "model": model}
    )
    assert stoker.json("audit", "e.json", *WEIGHTS) == audit(data) | {"embedded": 77}


def test_fix_writes_the_surest_and_leaves_the_data_and_earlier_decisions(stoker, data):
    shutil.copy(data / "train/bars/0.png", data / "train/bars/copy.png")
    shutil.copy(data / "train/bars/1.png", data / "train/bars/kept.png")
    shutil.copy(data / "train/bars/2.png", data / "train/bars/spare.png")
    table, before = stoker.folder / "fixes.csv", contents_of(data)
    table.write_text("file,action,label\ntrain/bars/kept.png,keep,\ntrain/bars/2.png,drop,\n")
    done = stoker("audit", data, *WEIGHTS, "--fix", "fixes.csv")
    assert rows_of(table) == [
        ["train/bars/kept.png", "keep", ""],
        ["train/bars/2.png", "drop", ""],
        ["train/bars/copy.png", "drop", ""],
        ["train/rungs/wrong.png", "relabel", "bars"],
    ]
    assert "relabels 1 more image, and drops 1 more" in done.stdout
    assert "To use it: stoker init " in done.stdout
    assert contents_of(data) == before

    again = audit(data, *sets("data.fixes=fixes.csv"), "--fix", "more.csv")
    assert list(doubts(again)) == ["val/bars/wrong.png"]
    assert not of_kind(again, "duplicate")
    assert rows_of(stoker.folder / "more.csv") == rows_of(table)


def test_fix_drops_a_wrong_label_if_two_classes_are_as_likely_right(stoker, data):
    for number in range(30, 50):
        picture(data / f"train/stripes/{number}.png", "bars", number)
    result = audit(data, "--fix", stoker.folder / "f.csv")
    wrong = next(f for f in result["findings"] if f["file"] == "train/rungs/wrong.png")
    assert wrong["probability"] < 0.7 < wrong["score"]
    assert ["train/rungs/wrong.png", "drop", ""] in rows_of(stoker.folder / "f.csv")


@pytest.mark.parametrize(("right", "wrong"), [("rungs", "bars"), ("bars", "rungs")])
def test_of_twins_with_two_labels_the_rightly_labelled_one_stays(stoker, data, right, wrong):
    shutil.copy(data / f"train/{right}/3.png", data / f"train/{wrong}/x.png")
    (pair,) = of_kind(audit(data, "--fix", stoker.folder / "f.csv"), "duplicate")
    assert (pair["file"], pair["of"]) == (f"train/{wrong}/x.png", f"train/{right}/3.png")
    assert [pair["file"], "drop", ""] in rows_of(stoker.folder / "f.csv")
    assert "3.png, with another label" in stoker("audit", data, *WEIGHTS).stdout


def test_a_run_is_audited_by_the_users_table_and_its_copy_is_left_alone(stoker, data):
    table = stoker.folder / "mine.csv"
    table.write_text("file,action,label\ntrain/bars/0.png,keep,\n")
    write_json(stoker.folder / "a.json", TINY | {"data": {"path": "data", "fixes": "mine.csv"}})
    stoker("train", "a.json", "--out", "run", "--stop-at", 1)
    copy = table.read_text()
    said = stoker("audit", "run", *WEIGHTS, script="key a").stdout
    assert "To use it: stoker train run/experiment.json --set data.fixes=mine.csv" in said
    assert len(doubts(audit(stoker.folder / "run"))) == 1
    refusal = stoker("audit", data, *WEIGHTS, "--fix", "run/fixes.csv", status=2).stderr
    assert "a run's own copy, which its replay needs" in refusal
    assert (stoker.folder / "run/fixes.csv").read_text() == copy


@pytest.mark.parametrize(
    ("key", "rows"), [("s", []), ("o", [["train/rungs/wrong.png", "drop", ""]])]
)
def test_keeping_a_copy_approves_of_no_label_unseen(stoker, data, key, rows):
    (data / "val/bars/wrong.png").unlink()
    shutil.copy(data / "train/rungs/wrong.png", data / "train/rungs/wrong-2.png")
    script = f'key 2\nkey {key}\nexpect "looks like bars"\nkey a'
    stoker("audit", data, *WEIGHTS, script=script)
    assert rows_of(stoker.folder / "fixes.csv") == [
        *rows,
        ["train/rungs/wrong-2.png", "relabel", "bars"],
    ]


def test_fix_does_not_drop_a_file_that_two_rows_name(stoker, data):
    rows = [
        f"{path.relative_to(data)},{path.parent.name}"
        for path in sorted(data.glob("train/*/?.png"))
    ]
    (data / "labels.csv").write_text("\n".join(["file,label", *rows, rows[0]]))
    result = audit(
        data / "labels.csv", *sets("data.repeats=keep"), "--fix", stoker.folder / "f.csv"
    )
    assert [f["file"] for f in of_kind(result, "duplicate")] == ["train/bars/0.png"]
    assert not rows_of(stoker.folder / "f.csv")


def test_it_says_what_the_score_is_without_the_leaks(stoker, data):
    for number in range(4):
        shutil.copy(data / f"train/bars/{number}.png", data / f"val/bars/leak{number}.png")
    cost = audit(data)["leaks"]
    assert cost == {
        "val": {"images": 20, "leaked": 4, "top1": 19 / 20, "top1_without_leaks": 15 / 16}
    }
    printed = stoker("audit", data, *WEIGHTS).stdout
    assert "95.0% on val, and 93.8% without its 4 leaks" in printed
    assert "val/bars/leak0.png: exact copy of train/bars/0.png" in printed


def test_an_image_of_no_class_is_an_outlier(stoker, data):
    squares = [bytes(255 * ((x // 8 + y // 8) % 2) for x in range(32)) for y in range(32)]
    write_rows(data / "train/bars/stray.png", squares)
    stray = [f for f in audit(data)["findings"] if f["file"] == "train/bars/stray.png"]
    assert "outlier" in [f["kind"] for f in stray]
    assert not any(f["sure"] for f in stray)


def test_a_class_of_blank_images_is_no_fault(stoker, data):
    for number in range(8):
        write_png(data / f"train/empty/{number}.png", 20 * number + 40, side=32)
    write_png(data / "train/bars/blank.png", 210, side=32)
    assert [f["file"] for f in of_kind(audit(data), "quality")] == ["train/bars/blank.png"]


@pytest.mark.parametrize("spelling", ["train/rungs/e\u0301.png", "{data}/train/rungs/\u00e9.png"])
def test_a_decision_stands_however_its_file_is_spelled(stoker, data, spelling):
    (data / "train/rungs/wrong.png").rename(data / "train/rungs/\u00e9.png")
    table, row = stoker.folder / "fixes.csv", [spelling.format(data=data), "keep", ""]
    table.write_text(f"file,action,label\n{','.join(row)}\n")
    audit(data, "--fix", table)
    assert rows_of(table) == [row]
    assert list(doubts(audit(data, *sets("data.fixes=fixes.csv")))) == ["val/bars/wrong.png"]


def test_new_rows_are_named_from_the_folder_that_the_old_ones_are(stoker, data):
    table = stoker.folder / "fixes.csv"
    table.write_text("file,action,label\ndata/train/bars/0.png,keep,\n")
    audit(data, "--fix", table)
    assert rows_of(table)[1:] == [["data/train/rungs/wrong.png", "relabel", "bars"]]


def test_a_leak_that_is_kept_is_still_listed(stoker, data):
    shutil.copy(data / "train/bars/0.png", data / "val/bars/leak.png")
    rows = "val/bars/leak.png,keep,\nval/bars/wrong.png,keep,\n"
    (stoker.folder / "fixes.csv").write_text("file,action,label\n" + rows)
    printed = stoker("audit", data, *WEIGHTS, *sets("data.fixes=fixes.csv")).stdout
    assert "val/bars/leak.png: exact copy" in printed
    assert "val/bars/wrong.png" not in printed
    assert "1 more are left out" in printed


def test_features_that_overflow_are_refused(stoker, data):
    weights = shutil.copytree(WEIGHTS[1], stoker.folder / "weights")
    file = weights / "model.safetensors"
    contents = file.read_bytes()
    for name, values in read_tensors(file).items():
        if name.endswith("convolution.weight"):  # these bytes are a large number in any type
            contents = contents.replace(values, b"\x7b" * len(values))
    file.write_bytes(contents)
    refusal = stoker("audit", data, "--weights", weights, status=2).stderr
    assert re.search(r"its features of .*\.png are not finite", refusal)


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.words = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.words += data


def test_the_report_has_its_pictures_inside_and_names_stay_text(stoker, data):
    name, label = "\"'><img src=x onerror=f()>&amp;.png", "<script>\x1b[2J"
    (data / "train/rungs/wrong.png").rename(data / "train/rungs" / name)
    for split in ("train", "val"):
        (data / split / "bars").rename(data / split / label)
    done = stoker("audit", data, *WEIGHTS, "-o", "report.html")
    page = Page((stoker.folder / "report.html").read_text())
    assert f"train/rungs/{name}" in page.words
    assert "looks like <script>\\x1b[2J" in page.words
    assert "script" not in [tag for tag, _ in page.tags]
    sources = [attributes for tag, attributes in page.tags if tag == "img"]
    assert len(sources) >= 8
    assert all(set(source) == {"alt", "src"} for source in sources)
    for source in sources:
        png = base64.b64decode(source["src"].removeprefix("data:image/png;base64,"), validate=True)
        assert png[1:4] == b"PNG"
        assert struct.unpack(">II", png[16:24]) == (32, 32)
    assert "\x1b" not in done.stdout + stoker("audit", data, *WEIGHTS).stdout
    stoker("audit", data, *WEIGHTS, "-o", "report.html")


def write_flat(folder):
    for number in range(6):
        picture(folder / f"{number}.png", "bars", number)


def write_one_class(folder):
    write_flat(folder / "bars")


def write_several_labels(folder):
    write_flat(folder)
    rows = [f"{number}.png,a;{'bc'[number % 2]}" for number in range(6)]
    (folder / "labels.csv").write_text("\n".join(["file,labels", *rows, "6.png,a;b"]))


@pytest.mark.parametrize("write", [write_flat, write_one_class, write_several_labels])
def test_without_one_label_each_it_still_finds_copies(stoker, write):
    write(stoker.folder / "data")
    original = next((stoker.folder / "data").rglob("0.png"))
    shutil.copy(original, original.with_name("6.png"))
    result = audit(stoker.folder / "data")
    assert [(f["kind"], f["file"][-5:], f["of"][-5:]) for f in result["findings"]] == [
        ("duplicate", "6.png", "0.png")
    ]
    assert result["labels_judged"] == 0
    assert result["agreement"] is None
    assert "Labels were not checked" in stoker("audit", "data", *WEIGHTS).stdout


def test_images_that_are_no_files_go_by_their_numbers(stoker):
    result = stoker.json("audit", "shapes", *WEIGHTS, *sets("data.limit=300"))
    assert result["images"] == 600
    assert all(f["file"].split("/")[1].isdigit() for f in result["findings"])


def test_a_table_of_labels_with_actions_for_classes_is_no_table_of_fixes(stoker):
    write_flat(stoker.folder / "data")
    rows = [f"{number}.png,{['run', 'sit'][number % 2]}" for number in range(6)]
    (stoker.folder / "data/labels_fixed.csv").write_text("\n".join(["file,action", *rows]))
    assert "2 classes" in stoker("init", "data", "--budget", "1s").stdout


@pytest.mark.parametrize("count", [1, 2])
def test_a_set_of_next_to_nothing(stoker, count):
    for look in list(LOOKS)[:count]:
        picture(stoker.folder / "data" / look / "0.png", look, 0)
    assert audit(stoker.folder / "data")["findings"] == []


def test_people_are_audited_but_for_their_labels(stoker):
    write_people(stoker.folder / "people")
    result = audit(stoker.folder / "people")
    assert result["images"] > 0
    assert result["labels_judged"] == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nowhere"], "nowhere: No such file"),
        (["data", "-o", "report.txt"], "must end in .html"),
        (["data", "-o", "mine.html"], "mine.html: "),
        (["data", "-o", "no/report.html"], "no/report.html: its folder cannot be written to"),
        (["data", "--fix", "labels.csv"], "labels.csv: "),
        (["data", "--fix", "theirs.csv"], "theirs.csv: most of its rows name no image"),
        (["data", "--fix", "slip.csv"], 'slip.csv: line 2: there is no class "brs"'),
        (["data", "--set", "optimizer.lr=1"], "--set optimizer.lr: audit takes only"),
        (["data", "--weights", "mine.html"], "--weights: "),
        (["broken.json"], "broken.json: .*line 1"),
        (["text.json"], "an audit is of images"),
    ],
)
def test_slips_are_refused_before_any_work(stoker, data, words, message):
    mine = {
        "mine.html": "<p>mine",
        "labels.csv": "file,label\na.png,cat\n",
        "theirs.csv": "file,action,label\ncat/1.jpg,drop,\n",
        "slip.csv": "file,action,label\ntrain/rungs/wrong.png,relabel,brs\n",
        "broken.json": '{"data" {',
    }
    for name, text in mine.items():
        (stoker.folder / name).write_text(text)
    write_prose(stoker.folder / "prose.txt")
    (stoker.folder / "text.json").write_text(json.dumps(RECURRENT))
    assert re.search(message, stoker("audit", *WEIGHTS, *words, status=2).stderr)
    assert all((stoker.folder / name).read_text() == text for name, text in mine.items())
    assert not list(stoker.folder.glob(".cache/stoker/features/*"))
