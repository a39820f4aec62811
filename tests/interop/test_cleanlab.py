"""The audit's list of wrong labels beside cleanlab's, on Fashion-MNIST and the same features."""

from pathlib import Path

import numpy as np
from PIL import Image

from bench import labels
from bench.audit_scale import read
from harness import sets
from judges import hubs

NAMES = [
    "tshirt",
    "trouser",
    "pullover",
    "dress",
    "coat",
    "sandal",
    "shirt",
    "sneaker",
    "bag",
    "boot",
]
COUNT = 1500


def test_its_list_has_a_better_f1_than_any_of_cleanlabs(stoker):
    hubs.go_online(stoker)
    weights = "hf://timm/resnet18.a1_in1k"
    images = read("t10k-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)[:COUNT]
    truth = read("t10k-labels-idx1-ubyte.gz", 8)[:COUNT].astype(int)
    files = [stoker.folder / f"{number}.png" for number in range(COUNT)]
    for image, file in zip(images, files):
        Image.fromarray(image).save(file)
    size = sets("data.size=64")
    words = ("--features", "pooled", "-o", "f.npy", *size, *sets(*labels.WHOLE_IMAGE))
    stoker("predict", weights, *files, *words)
    features = np.load(stoker.folder / "f.npy")
    for how in ("random", "similar"):
        changed = labels.change(truth, NAMES, how, seed=1)
        labels.lay_out(stoker.folder / "data", files, NAMES, changed)
        findings = stoker.json("audit", "data", "--weights", weights, *size)["findings"]
        numbers = [int(Path(f["file"]).stem) for f in findings if f["kind"] == "label"]
        lists = labels.cleanlab_lists(features, changed).values()
        theirs = max(labels.f1(listed, changed != truth) for listed in lists)
        assert labels.f1(np.isin(np.arange(COUNT), numbers), changed != truth) > theirs > 0.4
