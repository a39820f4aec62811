"""Fashion-MNIST, which only a machine with Debian's package has."""

import gzip
import random
import struct
from pathlib import Path

import pytest

FASHION = Path("/usr/share/datasets/fashion-mnist")
needs_fashion = pytest.mark.skipif(not FASHION.exists(), reason="Fashion-MNIST is not installed")


def write_fashion(stoker):
    """A small stand-in, where the real set is looked for first."""
    folder = stoker.folder / ".cache/stoker/datasets/fashion-mnist"
    folder.mkdir(parents=True)
    for split, count in {"train": 300, "t10k": 20}.items():
        labels = bytes(index % 10 for index in range(count))
        noise = random.Random(split).randrange  # or a class's images would all be copies
        pixels = bytes(25 * label + noise(29) for label in labels for _ in range(28 * 28))
        for name, contents in {
            "labels-idx1": struct.pack(">II", 0x801, count) + labels,
            "images-idx3": struct.pack(">IIII", 0x803, count, 28, 28) + pixels,
        }.items():
            (folder / f"{split}-{name}-ubyte.gz").write_bytes(gzip.compress(contents))
