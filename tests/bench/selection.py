"""How good the model that a run chooses is on fresh photos, for two builds of Stoker.

    selection.py PHOTOS OLD_STOKER NEW_STOKER

PHOTOS has class folders under `train` and `val`. Each run trains on a few of the former, chooses by
its own hold-out, and is scored on all of the latter. Both builds get the same images and seeds.
"""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

COSINE = [{"type": "quadratic_warmup", "end": 1}, {"type": "cosine", "begin": 1}]
PLATEAU = [{"type": "plateau", "patience": 2}]
AUGMENT = [{"type": "pad_crop"}, {"type": "flip"}]


@dataclass
class Case:
    classes: int
    each: int  # images a class
    experiment: dict[str, Any] = field(default_factory=dict)
    rarest: int | None = None  # the images of one class
    wrong: float = 0  # the share of labels that are drawn at random


CASES = {
    "4 classes of 50": Case(4, 50),
    "10 classes of 50": Case(10, 50),
    "10 classes of 200": Case(10, 200),
    "one rare class": Case(4, 100, {"eval": {"metric": "mean_class_top1"}}, rarest=12),
    "40% random labels": Case(10, 100, {"schedule": [], "data": {}}, wrong=0.4),
    "plateau and patience": Case(
        4,
        100,
        {
            "schedule": PLATEAU,
            "train": {"epochs": 60, "batch_size": 32, "early_stop": {"patience": 5}},
        },
    ),
}


def write_case(case: Case, seed: int, photos: Path, folder: Path) -> None:
    draw = random.Random(seed)
    classes = draw.sample(sorted(path.name for path in (photos / "train").iterdir()), case.classes)
    train, test = [], []
    for name in classes:
        count = case.rarest if case.rarest and name == classes[0] else case.each
        for file in draw.sample(sorted((photos / "train" / name).iterdir()), count):
            train.append(f"{file} {draw.choice(classes) if draw.random() < case.wrong else name}\n")
        test += [f"{file} {name}\n" for file in (photos / "val" / name).iterdir()]
    (folder / "train.txt").write_text("".join(train))
    (folder / "test.txt").write_text("".join(test))
    after = [{"type": "batch_norm"}, {"type": "relu"}, {"type": "max_pool"}]
    blocks = [layer for out in (16, 32, 64) for layer in ({"type": "conv", "out": out}, *after)]
    experiment: dict[str, Any] = {
        "seed": seed,
        "data": {"augment": AUGMENT},
        "model": {"layers": [*blocks, {"type": "flatten"}, {"type": "linear"}]},
        "optimizer": {"type": "adamw", "lr": 0.003},
        "schedule": COSINE,
        "train": {"epochs": 24, "batch_size": 32},
        "runtime": {"device": "cpu", "precision": "f32", "threads": 1},
    } | case.experiment
    experiment["data"] = experiment["data"] | {"train": "train.txt", "test": "test.txt"}
    (folder / "experiment.json").write_text(json.dumps(experiment))


def score(stoker: Path, folder: Path) -> float:
    words = [stoker.resolve(), "train", "experiment.json", "--json"]
    done = subprocess.run(words, cwd=folder, capture_output=True, check=True)
    return 100 * float(json.loads(done.stdout)["test"]["top1"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("photos", "old", "new"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    print("| data | old | new | gain, with its standard error | better : worse |")
    for name, case in CASES.items():
        pairs = []
        for seed in range(options.seeds):
            with tempfile.TemporaryDirectory() as folder:
                write_case(case, seed, options.photos.resolve(), Path(folder))
                pairs.append([score(each, Path(folder)) for each in (options.old, options.new)])
        old, new = (statistics.mean(side) for side in zip(*pairs, strict=True))
        gains = [after - before for before, after in pairs]
        error = statistics.stdev(gains) / len(gains) ** 0.5
        wins = f"{sum(gain > 0 for gain in gains)} : {sum(gain < 0 for gain in gains)}"
        print(f"| {name} | {old:.1f}% | {new:.1f}% | {new - old:+.1f} ± {error:.1f} | {wins} |")


if __name__ == "__main__":
    main()
