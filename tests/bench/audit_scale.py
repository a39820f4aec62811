"""Times an audit beyond its embedding pass, on more and more images.

tests/bench/audit_scale.py FOLDER [--counts 100000 1000000] [--files]

Each image is a blend of two of Fashion-MNIST's, of one class, and a tenth of the labels are random.
The backbone is one untrained convolution, with as many features as DINOv2-S. A first audit fills
the cache, and the second is timed.
"""

import argparse
import gzip
import json
import os
import struct
import subprocess
import time
from pathlib import Path

import numpy as np
from PIL import Image

FASHION = Path("/usr/share/datasets/fashion-mnist")
LAYERS = [
    {"type": "conv", "out": 48, "kernel": 7, "stride": 7, "padding": 0},
    {"type": "relu"},
    {"type": "flatten"},
    {"type": "linear"},
]


def read(name, offset):
    return np.frombuffer(gzip.decompress((FASHION / name).read_bytes()), np.uint8, offset=offset)


def blend(count):
    images = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
    by_class = np.argsort(read("train-labels-idx1-ubyte.gz", 8), kind="stable").reshape(10, -1)
    draw = np.random.default_rng(0)
    labels = draw.integers(10, size=count)
    first, second = (images[by_class[labels, draw.integers(6000, size=count)]] for _ in range(2))
    noisy = np.where(draw.random(count) < 0.1, draw.integers(10, size=count), labels)
    return first // 2 + second // 2, noisy.astype(np.uint8)


def write(folder, count, as_files):
    images, labels = blend(count)
    folder.mkdir()
    if not as_files:
        header = struct.pack(">4I", 0x803, *images.shape)
        (folder / "train-images-idx3-ubyte").write_bytes(header + images.tobytes())
        header = struct.pack(">2I", 0x801, count)
        (folder / "train-labels-idx1-ubyte").write_bytes(header + labels.tobytes())
        return
    for number, (image, label) in enumerate(zip(images, labels)):
        (folder / str(label)).mkdir(exist_ok=True)
        Image.fromarray(image).save(folder / f"{label}/{number}.png")


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("--counts", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--files", action="store_true", help="PNG files, and not one IDX file")
    parser.add_argument(
        "--stoker", type=lambda path: Path(path).resolve(), default="build/release/stoker"
    )
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    environment = os.environ | {"XDG_CACHE_HOME": str(options.folder / "cache")}

    def stoker(*words):
        """Its JSON, its seconds, and its peak memory in MB."""
        start, command = time.monotonic(), [options.stoker, *map(str, words), "--json"]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, cwd=options.folder, env=environment
        ) as process:
            output = process.stdout.read()
            usage = os.wait4(process.pid, 0)[2]
        return json.loads(output), time.monotonic() - start, usage.ru_maxrss / 1000

    if not (options.folder / "backbone.safetensors").exists():
        experiment = {
            "data": {"dataset": "fashion-mnist", "limit": 100},
            "model": {"layers": LAYERS},
        }
        (options.folder / "backbone.json").write_text(json.dumps(experiment))
        stoker("train", "backbone.json", "--out", "run", "--set", "train.epochs=1")
        stoker("export", "run", "-o", "backbone.safetensors")
    for count in options.counts:
        data = options.folder / f"{'files' if options.files else 'idx'}-{count}"
        if not data.exists():
            write(data, count, options.files)
        while (timed := stoker("audit", data, "--weights", "backbone.safetensors"))[0]["embedded"]:
            print(f"{count:,} images: {timed[1]:.1f} s with the embedding pass", flush=True)
        print(
            f"{count:,} images: {timed[1]:.1f} s, {timed[2]:,.0f} MB, {timed[0]['counts']}",
            flush=True,
        )


if __name__ == "__main__":
    main()
