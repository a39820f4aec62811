"""Stoker's own runs of the recipes that compete with a probe."""

import json
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

from sets import files_of

DINOV2, RESNET = "hf://facebook/dinov2-small", "hf://timm/resnet18.a1_in1k"
QUICK_HEAD = {"match": "head", "lr_mult": 10}
WHOLE = {"resize": "stretch", "crop_fraction": 1}


def adamw(rate, **more):
    return {"type": "adamw", "lr": rate, "weight_decay": 0.05, **more}


# Each one's model and optimizer.
RECIPES = {
    "scratch": (
        {"arch": "resnet20"},
        {"type": "sgd", "lr": 0.05, "momentum": 0.9, "nesterov": True, "weight_decay": 5e-4},
    ),
    "resnet": ({"arch": "resnet18", "weights": RESNET}, adamw(1e-3)),
    "dinov2": (
        {"weights": DINOV2},
        adamw(1.4e-4, layer_decay=0.75, no_decay_1d=True, clip_norm=1, groups=[QUICK_HEAD]),
    ),
    "tiny": (
        {
            "arch": "vit_tiny_patch16_224",
            "weights": "hf://timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k",
        },
        adamw(5e-4, layer_decay=0.85, no_decay_1d=True, clip_norm=1),
    ),
}


def experiment(data, recipe, side, epochs):
    model, optimizer = RECIPES[recipe]
    shifts = [{"type": "pad_crop", "padding": side // 14}]
    warm_up = epochs / 10
    return {
        "data": {"path": str(data), "size": side, "augment": shifts, **WHOLE},
        "model": model,
        "loss": {"label_smoothing": 0.1},
        "optimizer": optimizer,
        "schedule": [
            {"type": "linear_warmup", "end": warm_up},
            {"type": "cosine", "begin": warm_up},
        ],
        "ema": False,
        "train": {"epochs": epochs, "batch_size": 32},
        "eval": {"every_epochs": 0},
        "runtime": {"threads": 1},
    }


def processor_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def train(stoker, folder, images, chosen, settings):
    """The last weights' score on all of val/, and the seconds that one core took."""
    with tempfile.TemporaryDirectory() as scratch:
        held = len(list(folder.glob("val/*/*")))
        for file in files_of(folder)[: held + images]:
            copy = Path(scratch, "set", file.relative_to(folder))
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
        Path(scratch, "experiment.json").write_text(json.dumps(experiment("set", *chosen)))
        words = [word for setting in settings for word in ("--set", setting)]
        start = processor_seconds()
        done = subprocess.run(
            [stoker, "train", "--json", *words],
            cwd=scratch,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["best"]["value"], processor_seconds() - start
