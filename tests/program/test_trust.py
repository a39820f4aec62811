"""What `stoker eval` says of how far its scores hold, and `stoker predict --explain`."""

import json
import math
import re
import struct
import zlib

import pytest

from harness import (
    CONVNEXT,
    HUBS,
    PROBING,
    RECURRENT,
    ROOT,
    TINY,
    VIT,
    sets,
    write_json,
    write_people,
    write_photos,
    write_picture,
    write_png,
    write_prose,
    write_rows,
)

CLASSES = ("ant", "bee", "cat")
MAPS = json.loads((ROOT / "tests/fixtures/grad-cam.json").read_text())


def width(result):
    low, high = result["interval"]
    assert low <= result[result["metric"]] <= high
    return high - low


def test_the_headline_has_an_interval(stoker, untouched):
    result = stoker.json("eval", untouched.path)
    share = result["top1"]
    assert result["metric"] == "top1"
    assert width(result) == pytest.approx(3.92 * math.sqrt(share * (1 - share) / 160), rel=0.15)
    assert stoker.json("eval", untouched.path, "--batch-size", 7)["interval"] == result["interval"]
    low, high, ece = (f"{100 * value:.3f}%" for value in (*result["interval"], result["ece"]))
    said = stoker("eval", untouched.path).stdout
    assert re.search(rf"^top1 +\S+\n  95% interval +{low} to {high}$", said, re.M)
    assert re.search(rf"^ece +{ece}$", said, re.M)
    assert stoker.json("eval", untouched.path, "--limit", 1)["interval"] is None


@pytest.mark.parametrize(
    ("picks", "headline"),
    [("loss,top1", "top1"), ("ece,top3,loss", "top3"), ("map", "map"), ("ece,confusion", None)],
)
def test_the_headline_is_among_the_picks(stoker, untouched, picks, headline):
    result = stoker.json("eval", untouched.path, "--metrics", picks)
    assert (result.get("metric"), "ece" in result) == (headline, "ece" in picks)
    assert width(result) > 0 if headline else "interval" not in result


def test_a_run_records_ece_but_cannot_go_by_it(stoker):
    run = stoker.train(*sets("eval.metric=macro_f1", "train.epochs=1"))
    result = stoker.json("eval", "run", "--split", "test")
    assert result["metric"] == "macro_f1"
    assert run.summary["test"]["ece"] == pytest.approx(result["ece"], abs=0.02)
    assert all(0 < record["ece"] < 1 for record in run.records("eval"))
    stoker("plot", "run", "-o", "p.png", "--charts", "ece")
    assert "ece" in stoker("check", "tiny.json", *sets("eval.metric=ece"), status=2).stderr


def test_groups_are_drawn_whole(stoker):
    for index in range(200):
        write_picture(
            stoker.folder / f"photos/{index // 100}/{index // 20}_{index}.png", index // 20, noise=3
        )
    stoker.train("--data", "photos", *sets("data.group=^[0-9]+"), "--stop-at", 0)
    words = ("eval", "run", "--split", "train", "--metrics", "loss")
    apart = stoker.json(*words, *sets("data.group=_[0-9]+"))
    assert width(stoker.json(*words)) > 3 * width(apart)


def test_text_is_drawn_in_stretches(stoker):
    """Its two halves differ, which single tokens would not show."""
    write_json(stoker.folder / "tiny.json", RECURRENT)
    prose = write_prose(stoker.folder / "prose.txt", 2000)
    stoker.train()
    (stoker.folder / "new.txt").write_text(prose + prose[::-1])
    result = stoker.json("eval", "run", "--data", "new.txt", "--metrics", "top1,ece")
    share = result["top1"]
    assert width(result) > 1.5 * 3.92 * math.sqrt(share * (1 - share) / result["samples"])
    assert 0 < result["ece"] < 1
    assert "text" in stoker("predict", "run", "x.png", "--explain", "y.png", status=2).stderr


def test_reid_draws_queries_and_has_no_ece(stoker):
    write_people(stoker.folder / "people")
    for seed, path in enumerate(sorted(stoker.folder.glob("people/*/*"))):
        write_picture(path, seed)
    stoker.train("--data", "people", "--stop-at", 0)
    result = stoker.json("eval", "run")
    assert (result["metric"], "ece" in result) == ("map", False)
    assert width(result) > 0


def explained(stoker, model, image, *words):
    return stoker.json("predict", model, image, "--explain", "-", *words)["explanation"]


def flat(rows):
    return [value for row in rows for value in row]


@pytest.mark.parametrize("device", ["ref", "cpu"])
@pytest.mark.parametrize("name", MAPS)
def test_the_maps_are_autograds(stoker, name, device):
    assert any(max(flat(wanted)) == 1 for wanted in MAPS[name])
    for label, wanted in zip(CLASSES, MAPS[name], strict=True):
        got = explained(stoker, HUBS / name, HUBS / "0.png", "--class", label, "--device", device)
        assert (got["label"], len(got["map"])) == (label, len(wanted))
        assert flat(got["map"]) == pytest.approx(flat(wanted), abs=2e-3)


TOKENS = [
    {"type": "patch_embed", "out": 8, "patch": 4, "name": "embed"},
    {"type": "attention", "heads": 2},
]
READ_OUT = [{"type": "global_avg_pool"}, {"type": "linear"}]


@pytest.mark.parametrize(
    ("change", "layer", "side"),
    [
        (PROBING, "6", 6),
        ({"model": {"arch": "resnet20", "neck": True}}, "layer3.2.relu", 3),
        ({"model": VIT | {"tune": "lora"}}, "blocks.1.norm1", 3),
        ({"model": CONVNEXT, "loss": {"type": "am_softmax"}}, "stages.1.blocks.1", 3),
        ({"model": {"arch": "resnet18"}}, "layer2.1.relu", 2),
        ({"model": {"layers": [*TOKENS, {"type": "gru", "out": 4}, *READ_OUT]}}, "embed", 3),
        ({"compression": [{"type": "quantization", "calibration": 8}]}, "6", 6),
    ],
)
def test_each_kind_of_model_has_a_layer(stoker, change, layer, side):
    write_json(stoker.folder / "tiny.json", TINY | change)
    stoker.train("--stop-at", 2)
    ours, refs = (explained(stoker, "run", HUBS / "0.png", "--device", d) for d in ("cpu", "ref"))
    assert (ours["layer"], len(ours["map"]), max(flat(ours["map"]))) == (layer, side, 1)
    assert flat(ours["map"]) == pytest.approx(flat(refs["map"]), abs=0.02)


def read_lightness(path):
    """The sum of each pixel's levels, in rows."""
    contents, packed, at = path.read_bytes(), b"", 8
    while at < len(contents):
        length, kind = struct.unpack_from(">I4s", contents, at)
        packed += contents[at + 8 : at + 8 + length] * (kind == b"IDAT")
        at += length + 12
    size, raw = 3 * struct.unpack_from(">I", contents, 16)[0], zlib.decompress(packed)
    rows = [[0] * (size + 3)]
    for start in range(0, len(raw), size + 1):
        above, row = rows[-1], [0, 0, 0]
        for x, level in enumerate(raw[start + 1 : start + 1 + size]):
            left, up, corner = row[x], above[x + 3], above[x]
            paeth = min((left, up, corner), key=lambda near: abs(left + up - corner - near))
            row.append((level + (0, left, up, (left + up) // 2, paeth)[raw[start]]) % 256)
        rows.append(row)
    return [[sum(row[x : x + 3]) for x in range(3, size + 3, 3)] for row in rows[1:]]


def test_the_picture_has_the_images_aspect_and_is_lightest_at_the_peak(stoker):
    write_rows(stoker.folder / "wide.png", [bytes([90]) * 40] * 10)
    words = ("predict", HUBS / "vit", "wide.png")
    label = next(
        c for c in CLASSES if any(flat(explained(stoker, *words[1:], "--class", c)["map"]))
    )
    plain, result = (
        stoker.json(*words),
        stoker.json(*words, "--explain", "why.png", "--class", label),
    )
    heat, rows = result.pop("explanation")["map"], read_lightness(stoker.folder / "why.png")
    assert (result, len(rows), len(rows[0])) == (plain, 112, 448)
    shown = [rows[112 * y // 6][448 * x // 6] for y in (1, 3, 5) for x in (1, 3, 5)]
    in_order = [lightness for _, lightness in sorted(zip(flat(heat), shown, strict=True))]
    assert (in_order[-1], min(in_order)) == (max(shown), pytest.approx(in_order[0], abs=5))
    assert in_order[-1] > in_order[0] + 200


def test_a_blank_map_is_warned_of(stoker):
    name, label = next(
        (name, label)
        for name in MAPS
        for label, rows in zip(CLASSES, MAPS[name], strict=True)
        if not any(flat(rows))
    )
    done = stoker("predict", HUBS / name, HUBS / "0.png", "--explain", "why.png", "--class", label)
    assert f"no part of the image supports {label}" in done.stderr


def test_an_image_of_the_runs_own_data(stoker, untouched):
    write_photos(stoker.folder / "photos", 6)
    stoker.train("--data", "photos", "--stop-at", 2)
    stoker("eval", "run", "--predictions", "out")
    file = (stoker.folder / "out/rank-00000.csv").read_text().splitlines()[-1].split(",")[0]
    assert explained(stoker, "run", file, "--from-split", "val") == explained(stoker, "run", file)
    stoker("eval", untouched.path, "--predictions", "out")
    rows = (stoker.folder / "out/rank-00000.csv").read_text().splitlines()
    for row in (rows[1], rows[-1]):  # of images that are no files
        number, _, label, probability, *_ = row.split(",")
        got = stoker.json(
            "predict", untouched.path, number, "--from-split", "test", "--explain", "-"
        )
        assert (got["file"], got["label"]) == (number, label)
        assert got["probability"] == pytest.approx(float(probability), abs=1e-4)


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ("MODEL a.png b.png --explain new.png", "one image at a time, and there are 2"),
        ("MODEL a.png --explain b.png", "b.png: it exists, and is not an earlier output"),
        ("MODEL why.png --explain why.png", "is the image itself"),
        ("MODEL a.png --explain -", "needs --json"),
        ("MODEL a.png --explain new.png --class cap", 'the nearest is "cat"'),
        ("MODEL tiny.json --explain new.png", "tiny.json"),
        ("MODEL 0 --explain new.png --from-split val", "only a checkpoint"),
        ("HEADLESS a.png --explain new.png", "classifier"),
        ("run a.png --explain new.png", "no convolution or patch_embed"),
        ("run x --explain new.png --from-split val", 'the val split has no image "x"'),
    ],
)
def test_what_cannot_be_explained_is_refused(stoker, words, problem):
    for name in ("a.png", "b.png"):
        write_png(stoker.folder / name, 9)
    stoker("predict", HUBS / "vit", "a.png", "--explain", "why.png")
    if words.startswith("run"):
        stoker.train(
            *sets('model.layers=[{"type": "flatten"}, {"type": "linear"}]'), "--stop-at", 0
        )
    before = {path: path.read_bytes() for path in stoker.folder.glob("*.png")}
    models = {"MODEL": HUBS / "vit", "HEADLESS": HUBS / "dinov2"}
    done = stoker("predict", *(models.get(word, word) for word in words.split()), status=2)
    assert problem in done.stderr
    assert {path: path.read_bytes() for path in stoker.folder.glob("*.png")} == before
