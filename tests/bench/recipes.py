"""`./dev recipes`: trains shipped recipes on real data, and prints the table of docs/recipes.md."""

import argparse
import gzip
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
ON_IDENTITIES = ("omniglot", "market1501")
ON_PHOTOS = ("finetune", "transfer", "mobilenet", *ON_IDENTITIES)
ON_TEXT = ("shakespeare", "shakespeare-gpt")
TECHNIQUES = (
    "baseline restarts plateau adamw radam rmsprop muon sam mixup cutmix fmix balanced am-softmax "
    "mutual distil lr-search multi-label multi-label,loss.type=bce am-binary"
)


def write_pairs(folder):
    """Fashion-MNIST's images two abreast, with both their labels."""
    if folder.exists():
        return
    for split, name in (("train", "train"), ("test", "t10k")):
        pixels, labels = (
            np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8)
            for file in sorted(FASHION_MNIST.glob(f"{name}-*"))
        )
        (folder / split).mkdir(parents=True)
        with (folder / f"{split}.txt").open("w") as listing:
            pairs = zip(pixels[16:].reshape(-1, 2, 28, 28), labels[8:].reshape(-1, 2), strict=True)
            for index, (pair, both) in enumerate(pairs):
                Image.fromarray(np.hstack(pair)).save(folder / split / f"{index}.png")
                print(f"{split}/{index}.png", ",".join(map(str, both)), file=listing)


def main():
    parser = argparse.ArgumentParser(prog="./dev recipes", description=__doc__)
    parser.add_argument("--stoker", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--photos", type=Path, help=f"the data of {ON_PHOTOS}")
    parser.add_argument("--text", type=Path, help=f"the data of {ON_TEXT}")
    parser.add_argument("names", nargs="*", default=TECHNIQUES.split(), help="NAME[,KEY=VALUE]...")
    options = parser.parse_args()
    given = dict.fromkeys(ON_PHOTOS, "photos") | dict.fromkeys(ON_TEXT, "text")
    for name in given.keys() & (row.split(",")[0] for row in options.names):
        if not getattr(options, given[name]):
            parser.error(f"{name} needs --{given[name]}")

    with tempfile.TemporaryDirectory() as folder:

        def stoker(*words):
            command = [options.stoker.resolve(), *words, "--json"]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
            assert done.returncode == 0, done.stderr
            return json.loads(done.stdout)

        for row in options.names:
            name, *settings = row.split(",")
            words = [word for setting in settings for word in ("--set", setting)]
            if name == "distil":
                stoker("demo")
            elif name in ("multi-label", "am-binary"):
                write_pairs(Path(folder, "pairs"))
                words += ["--data", "pairs"]
            elif name in given:
                words += ["--data", getattr(options, given[name]).resolve()]
            start = time.monotonic()
            if name == "lr-search":
                rate = stoker("lr-find", name, "--mode", "tpe")["suggestion"]
                words += ["--set", f"optimizer.lr={rate}"]
            run = stoker("train", name, *words)
            value, seconds = (run["test"] or run["best"])["value"], time.monotonic() - start
            score = f"{value:.3f}" if name in ON_TEXT else f"{value:.2%}"
            if name in ON_IDENTITIES:
                both = (run["test"], stoker("eval", run["run"], "--rerank"))
                score = " | ".join(f"{one[key]:.2%}" for one in both for key in ("rank1", "map"))
            print(f"| `{row}` | {score} | {run['epoch']} | {seconds:.0f} s |", flush=True)


if __name__ == "__main__":
    main()
