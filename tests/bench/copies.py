"""Plants copies and faults of quality among sound images, and measures what an audit finds of them.

tests/bench/copies.py IMAGES FOLDER [--count N] [--seed N] [-- OPTIONS OF STOKER AUDIT]

IMAGES is a folder of classes, or an IDX file of images. FOLDER is made, and kept for a look.
"""

import argparse
import collections
import gzip
import io
import json
import random
import shutil
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter, ImageOps

FILTERS = [Image.Resampling[name] for name in ("BOX", "BILINEAR", "BICUBIC", "LANCZOS")]


def scaled(image, scale, draw):
    return image.resize([max(round(side * scale), 1) for side in image.size], draw.choice(FILTERS))


def resized(image, draw):
    other = scaled(image, draw.choice([0.5, 0.5, 0.625, 0.75, 0.875, 1.5, 2]), draw)
    return other.resize(image.size, draw.choice(FILTERS[1:])) if draw.random() < 0.3 else other


def recompressed(image, draw):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=draw.choice([40, 50, 60, 70, 85]))
    return Image.open(file)


def cropped(image, draw):
    """By up to a tenth from each side; and half of the time, back to the size that it had."""
    shares = [draw.uniform(0, 0.1) for _ in range(4)]
    shares = [draw.uniform(0.03, 0.1)] * 4 if draw.random() < 0.3 else shares
    left, top, right, bottom = (round(s * side) for s, side in zip(shares, image.size * 2))
    other = image.crop((left, top, image.width - right, image.height - bottom))
    return other.resize(image.size, draw.choice(FILTERS[1:])) if draw.random() < 0.5 else other


def mirrored(image, _):
    return ImageOps.mirror(image)


def combined(image, draw):
    changes = [mirrored, cropped, resized, recompressed]
    for place in sorted(draw.sample(range(4), draw.choice([2, 2, 3]))):
        image = changes[place](image, draw)
    return image


def blank(image, draw):
    level = draw.choice([0, 255, draw.randrange(256)])
    return image.point(lambda _: level)


def dark(image, draw):
    gain = draw.uniform(0.04, 0.15)
    return image.point(lambda level: round(level * gain))


def blurred(image, draw):
    return image.filter(
        ImageFilter.GaussianBlur(draw.uniform(1, 3) * (min(image.size) / 32) ** 0.5)
    )


def tiny(image, draw):
    return scaled(image, draw.uniform(4, 10) / min(image.size), draw)


COPIES = [resized, recompressed, cropped, mirrored, combined]
FAULTS = [blank, dark, blurred, tiny]


def lay_out(source, folder, count, draw):
    """Returns the files, in a random order."""
    if source.is_dir():
        every = sorted(source.glob("*/*"))
        chosen = draw.sample(every, min(count, len(every)))
        files = [folder / file.relative_to(source) for file in chosen]
        for original, file in zip(chosen, files):
            file.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(original, file)
        return files
    images = np.frombuffer(gzip.decompress(source.read_bytes()), np.uint8, offset=16)
    labels = source.with_name(source.name.replace("images-idx3", "labels-idx1")).read_bytes()
    labels = gzip.decompress(labels)[8:]
    files = []
    for index in draw.sample(range(len(labels)), min(count, len(labels))):
        files.append(folder / str(labels[index]) / f"{index:05}.png")
        files[-1].parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(images.reshape(-1, 28, 28)[index]).save(files[-1])
    return files


def plant(options):
    """Returns {copy: (its original, how it differs)} and {file: its fault}, by relative names."""
    draw, folder = random.Random(options.seed), options.folder
    files = lay_out(options.images, folder, options.count, draw)
    copies, faults = {}, {}
    for change in COPIES * options.copies + FAULTS * options.faults:
        file = files.pop()
        image = change(Image.open(file), draw)
        made = file.with_stem(f"{file.stem}-{change.__name__}")
        image.save(made, quality=90)
        name = str(made.relative_to(folder))
        if change in COPIES:
            copies[name] = str(file.relative_to(folder)), change.__name__
        else:
            faults[name] = change.__name__
            file.unlink()
    return copies, faults


def report(findings, copies, faults):
    pairs = [f for f in findings if f["kind"] in ("duplicate", "leak")]
    stays = {f["file"]: f["of"] for f in pairs}
    found = collections.defaultdict(list)
    for copy, (original, change) in copies.items():
        found[change].append(stays.get(copy, copy) == stays.get(original, original))
    found["all copies"] = [hit for hits in found.values() for hit in hits]
    poor = {f["file"]: f["detail"] for f in findings if f["kind"] == "quality"}
    for file, fault in faults.items():
        found[fault].append(poor.get(file) == fault)
    for name, hits in found.items():
        print(f"{name}: found {sum(hits)} of {len(hits)} ({np.mean(hits):.1%})")

    def origin(file):
        return copies.get(file, [file])[0]

    others = [f for f in pairs if origin(f["file"]) != origin(f["of"])]
    print(f"{len(others)} of the {len(pairs)} pairs named were not planted")
    for finding in others:
        print(f"  {finding['file']} {finding['of']} {finding['detail']} {finding['score']:.2f}")
    others = {file: fault for file, fault in poor.items() if file not in faults | copies}
    print(f"{len(others)} untouched images are said to be poor")
    for file, fault in others.items():
        print(f"  {file} {fault}")


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--count", type=int, default=2500, help="of the images to take")
    parser.add_argument("--copies", type=int, default=50, help="of each kind")
    parser.add_argument("--faults", type=int, default=10, help="of each kind")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--stoker", default="stoker")
    options = parser.parse_intermixed_args()
    options.folder.mkdir()
    copies, faults = plant(options)
    command = [options.stoker, "audit", options.folder, "--json", *options.words]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=True)
    report(json.loads(done.stdout)["findings"], copies, faults)


if __name__ == "__main__":
    main()
