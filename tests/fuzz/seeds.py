"""Writes the seeds that cannot be typed into inputs/. Run it again after changing a format."""

import io
import json
import struct
import tarfile
import zlib
from pathlib import Path

INPUTS = Path(__file__).parent / "inputs"
# TIFF's tags
BITS, COMPRESSION, PHOTOMETRIC, ORIENTATION, SAMPLES, PLANAR = 258, 259, 262, 274, 277, 284
EXTRA_SAMPLES, SAMPLE_FORMAT = 338, 339
# A little-endian EXIF segment that has only an orientation.
EXIF = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 1, ORIENTATION, 3, 1, 6, 0)
EXPERIMENT = json.dumps(
    {"data": {"dataset": "shapes", "size": [8, 8], "channels": 3}, "model": {"arch": "resnet20"}}
)
XMP = b'<x tiff:Orientation="6"/>'


def tar(name="set/a.bin"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        folder, file = tarfile.TarInfo("set"), tarfile.TarInfo(name)
        folder.type, file.size = tarfile.DIRTYPE, 5
        archive.addfile(folder)
        archive.addfile(file, io.BytesIO(b"hello"))
    return packed.getvalue()[: 4 * tarfile.BLOCKSIZE]


def tiff(tags, is_tiled=False):
    """Of 4x4 pixels, whose every strip or tile is the same bytes."""
    block = bytes(range(256)) if is_tiled else bytes(range(0, 256, 2))
    if tags.get(COMPRESSION) == 8:
        block = zlib.compress(block)
    count = tags[SAMPLES] if tags.get(PLANAR) == 2 else 1
    if is_tiled:
        places = {322: [16], 323: [16], 324: [8] * count, 325: [len(block)] * count}
    else:
        places = {273: [8] * count, 278: [4], 279: [len(block)] * count}
    entries = {256: [4], 257: [4]} | places | {tag: [value] for tag, value in tags.items()}
    directory = struct.pack("<H", len(entries))
    for tag, values in sorted(entries.items()):
        directory += struct.pack("<HHIHH", tag, 3, len(values), *[*values, 0][:2])
    return b"II*\0" + struct.pack("<I", 8 + len(block)) + block + directory + bytes(4)


def gif(extension, flags):
    """Of 2x2 pixels and two colours."""
    screen = b"GIF89a" + struct.pack("<HHBBB", 2, 2, 0x80, 0, 0) + b"\xff\0\0\0\0\xff"
    frame = b"," + struct.pack("<HHHHB", 0, 0, 2, 2, flags)
    return screen + extension + frame + b"\x02\x03\x44\x02\x05\0;"


def png(kind, text):
    chunks = [
        (b"IHDR", struct.pack(">IIBBBBB", 2, 1, 8, 0, 0, 0, 0)),
        (kind, text),
        (b"IDAT", zlib.compress(b"\0\1\2")),
        (b"IEND", b""),
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))
        for name, body in chunks
    )


def cases(kind, answers, queries=b"", **more):
    rows = [{"samples": 2, "precision": 0.5, "recall": 0.5, "f1": 0.5}] * 2
    head = {"form": 1, "split": "val", "step": 4, "variant": "raw", "kind": kind, "loss": 0.7}
    head |= {"top1": 0.5, "samples": 4, "classes": ["a", "b"], "per_class": rows, "left_out": 0}
    head |= {"cases": len(answers), "images": 2, "home": "", "experiment": EXPERIMENT} | more
    packed = b"".join(struct.pack("<iiif", *answer) for answer in answers)
    return json.dumps(head).encode() + b"\n" + packed + queries + b"a.png\0\0b.png\0c.png\0"


def inventory():
    items = [
        struct.pack("<4Q2I", use + 1, use % 3, 3, 4, use % 3, use) + bytes(64) for use in range(5)
    ]
    return b"stoker images 1\n" + b"".join(items) + bytes(8)


def engines():
    op = "convert of F32 [1]"
    lines = [
        {"gpu": "gpu", "engines": {op: "plain", "other": "fast"}},
        {"op": op, "engine": "fast", "card": "other", "passed": True, "remark": "a"},
        {"op": op, "engine": "plain", "card": "card", "fault": "it did not finish in time"},
        {"op": op, "engine": None, "card": "other"},
    ]
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


def seeds():
    profile = b"\nexif\n%d\n%s\n" % (len(EXIF), EXIF.hex().encode())
    query = struct.pack("<12iI", 2, 2, 1, *[0] * 9, 2)
    return {
        "caches/census": b"c" + b"".join(bytes([key]) + bytes(119) for key in (3, 1, 2)) + bytes(8),
        "caches/engines": b"e" + engines(),
        "caches/features": b"f" + b"".join(struct.pack("<QQ4f", 0, n, 1, 2, 3, 0) for n in (2, 3)),
        "cases/classes": cases("classes", [(0, 0, 1, 0.9), (1, 1, 1, 0.6)]),
        "cases/labels": cases("labels", [(0, -1, 1, 0.9), (1, 0, -1, 0.2)]),
        "cases/queries": cases("queries", [(0, 0, 1, 0.9)], query, identities=["1", "2"]),
        "cases/scores": cases("none", [], confusion=[[1, 1], [2, 0]], prompt="a", sample="b\nc"),
        "downloads/cifar-10": b"c\0\1\2\nairplane\nautomobile\nbird\n",
        "downloads/cifar-100": b"C\0\1\1\0\napple\nfish\n",
        "downloads/gzipped-tar": b"t" + zlib.compress(tar(), wbits=31),
        "downloads/member-named-dots": b"t" + tar("set/.."),
        "downloads/member-named-as-folder": b"t" + tar("set/a/"),
        "downloads/tar": b"t" + tar(),
        "image/bilevel.tif": tiff({BITS: 1, PHOTOMETRIC: 0}),
        "image/clear.gif": gif(b"!\xf9\x04\x01\0\0\x01\0", 0),
        "image/cmyk.tif": tiff({BITS: 8, PHOTOMETRIC: 5, SAMPLES: 4, COMPRESSION: 8}),
        "image/deep.tif": tiff({BITS: 12, PHOTOMETRIC: 1, SAMPLE_FORMAT: 2, ORIENTATION: 6}),
        "image/deflated-to-spare.tif": tiff({BITS: 8, PHOTOMETRIC: 1, COMPRESSION: 8}),
        "image/exif.png": png(b"tEXt", b"exif\0" + EXIF),
        "image/interlaced.gif": gif(b"!\xfe\x01a\0", 0x40),
        "image/planar.tif": tiff(
            {BITS: 8, PHOTOMETRIC: 1, SAMPLES: 2, PLANAR: 2, EXTRA_SAMPLES: 2}
        ),
        "image/profile.png": png(b"zTXt", b"Raw profile type exif\0\0" + zlib.compress(profile)),
        "image/rgba.tif": tiff({BITS: 16, PHOTOMETRIC: 2, SAMPLES: 4, EXTRA_SAMPLES: 1}),
        "image/tiled.tif": tiff({BITS: 8, PHOTOMETRIC: 1}, is_tiled=True),
        "image/xmp.png": png(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + XMP),
        "stored/inventory": b"i" + inventory(),
        "stored/long-escaped-path": b"gstoker's guesses, version 1\nimage\ta\t/"
        + b"%09" * 1400
        + b"\t0\tsure\tplaced\tcat\t1\n",
    }


if __name__ == "__main__":
    for name, contents in seeds().items():
        (INPUTS / name).parent.mkdir(exist_ok=True)
        (INPUTS / name).write_bytes(contents)
