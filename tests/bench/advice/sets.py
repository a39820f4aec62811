"""The real sets on which init's rules are measured, each as a folder with train/ and val/.

Nothing here reads a set's own validation or test images: val/ is cut from its training images.
"""

import gzip
import random
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
STAMP_KINDS = (
    "animals/birds animals/fish animals/insects animals/mammals clothes food/fruit food/vegetables "
    "hobbies household plants/flowers space sports town vehicles"
)


def photos(folder):
    return [
        (file.parent.name, Image.open(file).copy()) for file in sorted(folder.glob("train/*/*"))
    ]


def fashion(_):
    pixels, labels = (
        np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8)
        for file in sorted(FASHION_MNIST.glob("train-*"))
    )
    pairs = zip(labels[8:10008], pixels[16:].reshape(-1, 28, 28), strict=False)
    return [(str(label), Image.fromarray(image)) for label, image in pairs]


def characters(folder):
    files = sorted(folder.glob("bounding_box_train/*"))[: 40 * 20]
    return [(file.name[:4], Image.open(file).convert("L")) for file in files]


def faces(folder):
    return [(file.parent.name, Image.open(file).copy()) for file in sorted(folder.glob("*/*.pgm"))]


def stamps(folder):
    def on_white(file):
        image = Image.open(file).convert("RGBA")
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")

    return [
        (Path(kind).name, on_white(file))
        for kind in STAMP_KINDS.split()
        for file in sorted((folder / kind).rglob("*.png"))
        if "cartoon" not in file.parts and "mirror" not in file.name
    ]


# Each one's reader, and how many of its images are for validation.
SETS = {
    "photos": (photos, 1000),
    "fashion": (fashion, 500),
    "characters": (characters, 400),
    "faces": (faces, 200),
    "stamps": (stamps, 130),
}


def write(name, source, folder):
    """Numbers the files so that any first few have the classes in proportion."""
    read, held = SETS[name]
    classes, shuffle = defaultdict(list), random.Random(0).shuffle
    for label, image in read(source):
        classes[label].append(image)
    ranked = []
    for label, images in classes.items():
        shuffle(images)
        ranked += [(rank / len(images), label, image) for rank, image in enumerate(images)]
    for index, (_, label, image) in enumerate(sorted(ranked, key=lambda row: row[:2])):
        file = folder / ("val" if index < held else "train") / label / f"{index:05}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        image.save(file, compress_level=1)


def files_of(folder):
    """val/ first."""
    return sorted(folder.glob("*/*/*.png"), key=lambda file: file.name)
