"""DINOv2-S's pooled features, by `stoker predict`. Each is worked out once, and kept."""

import subprocess
import tempfile

import numpy as np
from sets import files_of
from trials import DINOV2

CHUNK = 200  # images, after which the work so far is saved

FRAMINGS = {
    "stretch": ["data.resize=stretch", "data.crop_fraction=1"],
    "bilinear": ["data.resize=stretch", "data.crop_fraction=1", "data.interpolation=bilinear"],
    "crop": ["data.crop_fraction=1"],
    "centre": [],  # as the weights say
}


def pooled(stoker, files, side, framing):
    settings = [f"data.size={side}", "runtime.threads=1", *FRAMINGS[framing]]
    words = [word for setting in settings for word in ("--set", setting)]
    with tempfile.TemporaryDirectory() as scratch:
        words += ["--features", "pooled", "--batch-size", "8", "-o", f"{scratch}/rows.npy"]
        subprocess.run([stoker, "predict", DINOV2, *files, *words], capture_output=True, check=True)
        return np.load(f"{scratch}/rows.npy")


def features(stoker, folder, side, framing, count):
    """Those of the first `count` images, and their labels."""
    files, kept = files_of(folder)[:count], folder.with_name(f"{folder.name}-{side}-{framing}.npy")
    rows = np.load(kept) if kept.exists() else np.zeros((0, 768), np.float32)
    while rest := files[len(rows) : len(rows) + CHUNK]:
        rows = np.concatenate([rows, pooled(stoker, rest, side, framing)])
        np.save(kept, rows)
    return rows[:count], np.unique([file.parent.name for file in files], return_inverse=True)[1]
