"""Training gives the very weights and records that it gave when they were pinned.

A change that is meant to move them writes them again, and says why in its commit:
STOKER_WRITE_HASHES=1 python3 -m pytest tests/program/test_hashes.py
"""

import hashlib
import json
import os
import platform
from pathlib import Path

import pytest

from harness import EVERYTHING, ROOT, TINY, sets, write_json, write_people, write_picture

PINNED = ROOT / "tests/fixtures/hashes.json"
BRIEF = {"epochs": 2, "batch_size": 8}
SMALL = {"dataset": "shapes", "size": 16, "limit": 16}
REID = TINY | {
    "data": {"path": "people", "val_fraction": 0.3, "augment": TINY["data"]["augment"]},
    "loss": {"triplet": True},
    "reid": {"instances": 2, "rerank": True},
    "train": {"epochs": 3, "batch_size": 6},
}


def named(arch, **keys):
    return {"data": SMALL, "model": {"arch": arch}, "train": BRIEF | {"epochs": 1}} | keys


def frozen(epochs):
    train = TINY["train"] | {"fixbase_epochs": epochs, "open_layers": ["classifier"]}
    return TINY | {"optimizer": {"type": "adamw", "lr": 0.01}, "train": train}


RECIPES = {
    "plain": TINY,
    "everything": EVERYTHING,
    "thawed": frozen(2),
    "frozen": frozen(4),
    "muon": TINY | {"optimizer": {"type": "muon", "lr": 0.01, "no_decay_1d": True}},
    "rmsprop-cutmix": TINY | {"optimizer": {"type": "rmsprop"}, "mix": {"type": "cutmix"}},
    "radam-macro-f1": TINY
    | {"optimizer": {"type": "radam"}, "eval": {"metric": "macro_f1", "topk": [2, 3]}},
    "pruned": {key: EVERYTHING[key] for key in ("model", "compression")}
    | {"data": TINY["data"] | {"limit": 32}, "train": {"epochs": 5, "batch_size": 8}},
    "multi-label": TINY
    | {"data": {"path": "tags.txt", "val_fraction": 0.3}, "loss": {"type": "asl"}, "train": BRIEF},
    "reid": REID,
    "reid-tracklets": REID
    | {"data": REID["data"] | {"path": "tracks"}, "eval": {"metric": "rank1"}},
    "resnet20": named("resnet20", ema={"decay": 0.9}),
    "mobilenet": named("mobilenet_v3_small", optimizer={"type": "adam", "lr": 0.001}),
    "osnet": named("osnet_x0_25", loss={"type": "am_softmax"}, data=SMALL | {"size": 32}),
}


def write_data(folder):
    write_people(folder / "people")
    write_people(folder / "tracks", frames=3)
    for index in range(30):
        write_picture(folder / f"{index}.png", index)
    tags = (",".join(f"t{tag}" for tag in (1, 2, 3, 5) if index % tag == 0) for index in range(30))
    (folder / "tags.txt").write_text("".join(f"{i}.png {own}\n" for i, own in enumerate(tags)))


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


@pytest.mark.long
@pytest.mark.parametrize("device", ["cpu", "ref"])
@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_gives_its_pinned_bits(stoker, recipe, device):
    pinned, is_writing = json.loads(PINNED.read_text()), "STOKER_WRITE_HASHES" in os.environ
    library = " ".join(platform.libc_ver())
    if "avx2" not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip("the bits are pinned for AVX2")
    if library != pinned["library"] and not is_writing:
        pytest.skip(f"the bits are pinned for the exp() and log() of {pinned['library']}")
    write_data(stoker.folder)
    write_json(stoker.folder / "tiny.json", RECIPES[recipe])
    stoker.environment["ONEDNN_MAX_CPU_ISA"] = "AVX2"
    run = stoker.train("--device", device, *sets("runtime.threads=2", "runtime.precision=f32"))

    found = {"weights": run.hash, "records": digest(run.result())}
    if is_writing:
        pinned |= {"library": library, f"{recipe} on {device}": found}
        PINNED.write_text(json.dumps(pinned, indent=2) + "\n")
    assert found == pinned[f"{recipe} on {device}"]
