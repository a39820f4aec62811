"""What an audit finds in the pixels: duplicates, leaks, and faults of quality."""

import math
import random
import struct

import pytest

from auditing import audit
from harness import write_rows


def picture(seed, side=32, box=(0, 0, 1, 1), softness=0):
    """Rows of waves that follow the seed: the part of them in the box, at any size."""
    draw = random.Random(seed)
    rows = [[128.0] * side for _ in range(side)]
    xs, ys = (
        [low + (high - low) * (i + 0.5) / side for i in range(side)]
        for low, high in (box[::2], box[1::2])
    )
    for reach in range(4, 52, 4):
        angle, phase = draw.uniform(0, math.tau), draw.uniform(0, math.tau)
        across, down = reach * math.cos(angle), reach * math.sin(angle)
        height = 50 / math.sqrt(reach) * math.exp(-softness * reach**2)
        for row, y in zip(rows, ys):
            row[:] = [v + height * math.sin(across * x + down * y + phase) for v, x in zip(row, xs)]
    return rows


def changed(rows, change):
    return [[change(level) for level in row] for row in rows]


def noisy(rows, seed, spread=3):
    draw = random.Random(seed)
    return changed(rows, lambda level: draw.gauss(level, spread))


def mirrored(rows):
    return [row[::-1] for row in rows]


def halved(rows):
    pairs = zip(rows[::2], rows[1::2])
    return [[sum(a[x : x + 2] + b[x : x + 2]) / 4 for x in range(0, len(a), 2)] for a, b in pairs]


def levels(rows):
    return [bytes(min(max(round(level), 0), 255) for level in row) for row in rows]


def write(folder, images):
    for name, rows in images.items():
        write_rows(folder / f"{name}.png", levels(rows))


def crowd(prefix="", first=100, make=picture):
    return {f"{prefix}{'ab'[n % 2]}/{n}": make(n) for n in range(first, first + 20)}


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


def found(data, *kinds):
    """{file: (kind, detail, of)}, with no extensions."""
    findings = [f for f in audit(data)["findings"] if f["kind"] in kinds]
    return {
        f["file"].removesuffix(".png"): (
            f["kind"],
            f["detail"],
            (f.get("of") or "").removesuffix(".png"),
        )
        for f in findings
    }


def copies(data):
    return found(data, "duplicate", "leak")


def faults(data):
    return {file: detail for file, (_, detail, _) in found(data, "quality").items()}


def dropped(data):
    audit(data, "--fix", data.parent / "fixes.csv")
    rows = (line.split(",") for line in (data.parent / "fixes.csv").read_text().splitlines())
    return {row[0].removesuffix(".png") for row in rows if row[1] == "drop"}


@pytest.mark.parametrize("side", [32, 128])
def test_each_kind_of_copy_is_named_and_the_better_image_stays(data, side):
    made = {
        "exact": picture(0, side),
        "resized": halved(picture(1, side)),
        "cropped": picture(2, side, (0.1, 0, 0.97, 0.91)),
        "mirrored": mirrored(halved(picture(3, side, (0.05, 0.05, 0.95, 0.95)))),
    }
    originals = {f"a/{n}": picture(n, side) for n in range(4)}
    write(data, crowd() | originals | {f"a/{name}": rows for name, rows in made.items()})
    assert copies(data) == {
        f"a/{name}": ("duplicate", name, f"a/{n}") for n, name in enumerate(made)
    }


def test_noise_and_exposure_do_not_hide_a_copy(data):
    write(
        data,
        crowd() | {"a/0": noisy(picture(100), 0), "a/1": changed(picture(102), lambda v: v + 15)},
    )
    pairs = {frozenset((file, of)): detail for file, (_, detail, of) in copies(data).items()}
    assert pairs == {
        frozenset(("a/0", "a/100")): "recompressed",
        frozenset(("a/1", "a/102")): "retouched",
    }


def write_tinted(path, rows, tint):
    """A BMP. `tint` is added to its red, and taken from its blue."""
    planes = [levels(changed(rows, lambda level, by=by: level + by)) for by in (-tint, 0, tint)]
    pixels = b"".join(bytes(pixel) for row in zip(*planes) for pixel in zip(*row))
    header = struct.pack("<I4xIIiiHH24x", 54 + len(pixels), 54, 40, len(rows[0]), -len(rows), 1, 24)
    path.write_bytes(b"BM" + header + pixels)


def test_one_shape_in_another_colour_is_no_copy(data):
    write(data, crowd())
    write_tinted(data / "a/red.bmp", picture(0), 20)
    write_tinted(data / "a/small.bmp", halved(picture(0)), 20)
    write_tinted(data / "a/blue.bmp", picture(0), -20)
    assert copies(data) == {"a/small.bmp": ("duplicate", "resized", "a/red.bmp")}


def test_no_finding_depends_on_the_threads(data):
    write(data, crowd() | crowd("noisy-", make=lambda seed: noisy(picture(seed), seed)))
    one, many = (
        [f for f in audit(data, "--set", f"runtime.threads={count}")["findings"] if f.get("of")]
        for count in (1, 5)
    )
    assert len(one) == 20
    assert one == many


def test_a_group_has_one_original_which_is_in_its_earliest_split(data):
    group = {
        "train/a/small": halved(picture(0, 64, (0.05, 0.05, 1, 1))),
        "train/a/whole": picture(0),
        "val/a/large": picture(0, 64),
        "val/a/twin": picture(0, 64),
        "test/a/same": picture(0),
        "val/b/unseen": picture(1),
        "test/b/unseen": picture(1),
    }
    write(data, crowd("train/") | group)
    assert copies(data) == {
        "train/a/small": ("duplicate", "cropped", "train/a/whole"),
        "val/a/large": ("leak", "resized", "train/a/whole"),
        "val/a/twin": ("leak", "resized", "train/a/whole"),
        "test/a/same": ("leak", "exact", "train/a/whole"),
        "test/b/unseen": ("leak", "exact", "val/b/unseen"),
    }


def test_of_equal_files_the_one_with_the_shortest_name_stays(data):
    names = ("a/cat (1)", "a/cat - Copy", "a/Copy of cat")
    write(data, crowd() | dict.fromkeys(("a/cat", *names), picture(0)))
    assert copies(data) == dict.fromkeys(names, ("duplicate", "exact", "a/cat"))


def test_only_a_copy_with_the_same_label_and_a_blank_are_dropped_unseen(data):
    others = {
        "a/twin": picture(100),
        "a/half": halved(picture(102, 32)),
        "b/disputed": picture(104),
        "b/blank": changed(picture(0), lambda _: 9),
        "b/dark": changed(picture(1), lambda level: level / 10),
    }
    write(data, crowd() | others)
    assert "b/disputed" in copies(data)
    assert dropped(data) & {*others, "a/100", "a/102", "a/104"} == {"a/twin", "a/half", "b/blank"}


def test_frames_of_one_camera_are_no_copies(data):
    scene = picture(0)
    write(data, {f"{'ab'[n % 2]}/{n}": noisy(scene, n) for n in range(100)})
    assert copies(data) == {}


def test_a_slow_pan_does_not_chain_into_one_group(data):
    boxes = ((n / 50, 0, 1 + n / 50, 1) for n in range(60))
    write(data, {f"{'ab'[n % 2]}/{n}": picture(0, box=box) for n, box in enumerate(boxes)})
    assert copies(data) == {}


def test_large_pictures_that_differ_in_one_small_place_are_no_copies(data):
    marked = picture(0, 128)
    for row in marked[60:63]:
        row[40:43] = [255] * 3
    write(data, crowd() | {"a/plain": picture(0, 128), "a/marked": marked})
    assert copies(data) == {}


def test_many_equal_images_are_one_group_and_blanks_are_none(data):
    same, blank = picture(0), changed(picture(0), lambda _: 0)
    write(data, crowd() | {f"a/same{n:03}": same for n in range(200)})
    write(data, {f"a/blank{n}": blank for n in range(200)})
    assert copies(data) == {
        f"a/same{n:03}": ("duplicate", "exact", "a/same000") for n in range(1, 200)
    }
    assert faults(data) == {f"a/blank{n}": "blank" for n in range(200)}


def test_the_frames_of_a_tracklet_are_no_duplicates(data):
    parts = ["bounding_box_train"] * 4 + ["query", "bounding_box_test"]
    for n, part in enumerate(parts * 2):
        write(
            data / part / f"{n % 6 - (n % 6 == 5) + 1:04}_c{n + 1}",
            {"0": picture(n), "1": picture(n)},
        )
    write(data, {"bounding_box_train/0001_c20/0": picture(0)})
    assert copies(data) == {
        "bounding_box_train/0001_c20/0": ("duplicate", "exact", "bounding_box_train/0001_c1/0")
    }


def test_images_that_are_no_files_are_compared_too(data):
    data.mkdir()
    images = [*crowd().values(), mirrored(picture(100))]
    pixels = b"".join(row for rows in images for row in levels(rows))
    (data / "train-images-idx3-ubyte").write_bytes(struct.pack(">4I", 2051, 21, 32, 32) + pixels)
    (data / "train-labels-idx1-ubyte").write_bytes(
        struct.pack(">2I", 2049, 21) + bytes(n % 2 for n in range(21))
    )
    assert copies(data) == {"train/20": ("duplicate", "mirrored", "train/0")}


POOR = {
    "dark": lambda seed: changed(picture(seed), lambda level: level / 10),
    "blurred": lambda seed: picture(seed, softness=0.01),
    "tiny": lambda seed: picture(seed, 8),
}


def test_each_fault_of_quality_is_named(data):
    write(data, crowd() | {f"a/{name}": make(n) for n, (name, make) in enumerate(POOR.items())})
    write(data, {"a/blank": changed(picture(0, 8), lambda _: 3)})
    (data / "a/unreadable.png").write_bytes((data / "a/100.png").read_bytes()[:200])
    assert faults(data) == {f"a/{name}": name for name in [*POOR, "blank", "unreadable"]}


@pytest.mark.parametrize("fault", POOR)
def test_what_a_whole_set_shares_is_no_fault(data, fault):
    write(data, crowd(make=POOR[fault]))
    assert faults(data) == {}
