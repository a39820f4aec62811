"""Real studies of a small net: Stoker's TPE beside Optuna's, and with ASHA beside without.

    PYTHONPATH=tests python -m bench.studies build/release/stoker

For each seed, each search looks for the best of four keys. Optuna runs `stoker train`. Each winner
is then trained again with other seeds, which takes the luck of its own seed out of its score.
"""

import argparse
import gzip
import json
import math
import statistics
import struct
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from scipy.stats import t

FASHION = Path("/usr/share/datasets/fashion-mnist")
IMAGES, EPOCHS, OTHER_SEEDS = 3000, 9, 3
BATCHES = [32, 64, 128, 256]
RANGES = {  # low, high, and whether by logarithms
    "optimizer.lr": (1e-4, 3, True),
    "optimizer.momentum": (0, 0.99, False),
    "optimizer.weight_decay": (1e-5, 0.3, True),
}
LAYERS = [{"type": "flatten"}, {"type": "linear", "out": 64}, {"type": "relu"}, {"type": "linear"}]
EXPERIMENT = {
    "data": {"train": "data/train-images-idx3-ubyte", "val_fraction": 0.4},
    "model": {"layers": LAYERS},
    "schedule": [{"type": "cosine"}],
    "train": {"epochs": EPOCHS},
    "eval": {"every_epochs": 0},
    "runtime": {"threads": 1},
}

optuna.logging.set_verbosity(optuna.logging.ERROR)


@dataclass
class Outcome:
    values: dict[str, Any]
    score: float
    work: float  # in whole trials; NaN if it is not counted
    again: list[float]  # its scores with the other seeds


def write_data(folder: Path) -> None:
    """The first images of Fashion-MNIST, at half their size."""

    def read(name: str, head: int, count: int) -> np.ndarray:
        whole = gzip.decompress((FASHION / f"train-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(whole, np.uint8, count, head)

    images = read("images-idx3", 16, IMAGES * 28 * 28).reshape(-1, 14, 2, 14, 2).mean((2, 4))
    folder.mkdir()
    for name, array in (("images-idx3", images), ("labels-idx1", read("labels-idx1", 8, IMAGES))):
        head = struct.pack(f">I{array.ndim}I", 0x800 + array.ndim, *array.shape)
        (folder / f"train-{name}-ubyte").write_bytes(head + array.astype(np.uint8).tobytes())


@dataclass
class Bench:
    stoker: Path
    folder: Path
    trials: int

    def run(self, command: str, out: str, values: dict[str, Any], *words: str) -> None:
        sets = [f"--set={key}={value}" for key, value in values.items()]
        line = [self.stoker, command, self.folder / "small.json", "--out", out, "--headless"]
        done = subprocess.run([*line, *sets, *words], capture_output=True, text=True, check=False)
        assert done.returncode == 0 or "diverged" in done.stdout + done.stderr, done.stderr

    def train(self, values: dict[str, Any], seed: int) -> float:
        with tempfile.TemporaryDirectory(dir=self.folder) as out:
            self.run("train", out, values | {"seed": seed})
            summary = json.loads(Path(out, "summary.json").read_text())
        return 100 * summary["best"]["top1"] if summary["state"] == "done" else 0

    def outcome(self, values: dict[str, Any], score: float, work: float, seed: int) -> Outcome:
        again = [self.train(values, seed + 1000 * (1 + i)) for i in range(OTHER_SEEDS)]
        return Outcome(values, score, work, again)

    def by_stoker(self, seed: int, *words: str) -> Outcome:
        vary = [f"{k}={'log:' * is_log}{low}..{high}" for k, (low, high, is_log) in RANGES.items()]
        vary.append("train.batch_size=" + ",".join(map(str, BATCHES)))
        words += (*(f"--vary={each}" for each in vary), f"--trials={self.trials}", "--jobs=1")
        with tempfile.TemporaryDirectory(dir=self.folder) as out:
            self.run("study", out, {"seed": seed}, *words)
            document = subprocess.check_output([self.stoker, "compare", out, "--json"])
        settings = json.loads(document)["settings"]
        per_epoch = {size: round(IMAGES * 0.6) // size for size in BATCHES}
        epochs = (
            s["trials"][0]["step"] / per_epoch[s["values"]["train.batch_size"]] for s in settings
        )
        best = settings[0]
        return self.outcome(best["values"], 100 * best["mean"], sum(epochs) / EPOCHS, seed)

    def by_optuna(self, seed: int) -> Outcome:
        def objective(trial: optuna.Trial) -> float:
            values = {k: trial.suggest_float(k, a, b, log=log) for k, (a, b, log) in RANGES.items()}
            values["train.batch_size"] = BATCHES[trial.suggest_int("batch", 0, len(BATCHES) - 1)]
            trial.set_user_attr("values", values)
            return self.train(values, seed)

        sampler = optuna.samplers.TPESampler(seed=seed)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.optimize(objective, self.trials)
        return self.outcome(study.best_trial.user_attrs["values"], study.best_value, math.nan, seed)


SEARCHES = {
    "tpe": lambda bench, seed: bench.by_stoker(seed),
    "optuna": lambda bench, seed: bench.by_optuna(seed),
    "asha": lambda bench, seed: bench.by_stoker(seed, "--prune=asha"),
    "random": lambda bench, seed: bench.by_stoker(seed, "--search=random"),
}


def against(scores: list[float], others: list[float]) -> str:
    """The mean, and its difference from the others' with a paired 95% interval."""
    gaps = [score - other for score, other in zip(scores, others)]
    margin = t.ppf(0.975, len(gaps) - 1) * statistics.stdev(gaps) / math.sqrt(len(gaps))
    return f"{statistics.mean(scores):.2f}% ({statistics.mean(gaps):+.2f} ± {margin:.2f})"


def report(name: str, own: list[Outcome], first: list[Outcome]) -> None:
    spread = math.sqrt(statistics.mean(statistics.variance(each.again) for each in first))
    best = against(*([each.score for each in side] for side in (own, first)))
    again = against(*([statistics.mean(each.again) for each in side] for side in (own, first)))
    within = sum(each.score >= other.score - spread for each, other in zip(own, first))
    share = sum(each.work for each in own) / sum(each.work for each in first)
    print(
        f"{name}: best {best}, again {again}; within the seeds' spread of {spread:.2f} "
        f"in {within} of {len(own)}"
        + ("" if math.isnan(share) else f"; {share:.0%} of the epochs"),
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stoker", type=Path)
    parser.add_argument("--searches", nargs="+", choices=SEARCHES, default=list(SEARCHES))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--jobs", type=int, default=1, help="searches at once")
    parser.add_argument("--no-ema", action="store_true")
    options = parser.parse_args()
    seeds = range(options.seeds)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(options.jobs) as pool:
        bench = Bench(options.stoker.resolve(), Path(folder), options.trials)
        write_data(bench.folder / "data")
        (bench.folder / "small.json").write_text(
            json.dumps(EXPERIMENT | {"ema": not options.no_ema})
        )
        first = None  # which the others are held against
        for name in options.searches:
            outcomes = list(pool.map(SEARCHES[name], [bench] * len(seeds), seeds))
            first = first or outcomes
            report(name, outcomes, first)


if __name__ == "__main__":
    main()
