"""For the tests of `predict`: a model that tells three levels of grey apart, and new images."""

import csv

from harness import write_json, write_png

LEVELS = {"dark": 20, "grey": 120, "light": 220}

# The last two lie halfway between classes.
NEW = {"d.png": 15, "g.png": 121, "l.png": 225, "dg.png": 72, "gl.png": 168}
SORTED = {
    "d.png": "dark",
    "g.png": "grey",
    "l.png": "light",
    "dg.png": "unsure",
    "gl.png": "unsure",
}


def train(stoker, data="photos", **keys):
    experiment = {
        "data": {"path": data, "size": 2, "val_fraction": 0},
        "model": {"layers": [{"type": "flatten"}, {"type": "linear"}]},
        "optimizer": {"type": "adamw", "lr": 0.1, "weight_decay": 0},
        "ema": False,
        "train": {"epochs": 30, "batch_size": 6},
    }
    write_json(stoker.folder / "greys.json", experiment | keys)
    stoker("train", "greys.json", "--out", "run")


def prepare(stoker):
    """Makes photos/, new/ and run/."""
    for name, level in LEVELS.items():
        for index in range(6):
            write_png(stoker.folder / "photos" / name / f"{index}.png", level - 6 + 2 * index)
    for name, level in NEW.items():
        write_png(stoker.folder / "new" / name, level)


def train_on_table(stoker, labels, **keys):
    """The same images, with these labels in place of those of LEVELS."""
    with (stoker.folder / "labels.csv").open("w") as file:
        rows = [
            (f"photos/{name}/{i}.png", label)
            for name, label in zip(LEVELS, labels, strict=True)
            for i in range(6)
        ]
        csv.writer(file).writerows([("file", "label"), *rows])
    train(stoker, "labels.csv", **keys)


def links(folder):
    """Each link's name, and the folder that it is in."""
    found = [path for path in folder.glob("*/*") if path.is_symlink()]
    assert len(found) == len({path.name for path in found})
    return {path.name: path.parent.name for path in found}
