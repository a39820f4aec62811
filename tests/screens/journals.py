"""Studies that were never trained: a journal with made-up scores, the same on every machine.

`journals.py FOLDER SETTINGS [SEEDS]` writes a large one, for timing the workbench."""

import contextlib
import fcntl
import json
import math
import random
import sys
from pathlib import Path

EXPERIMENT = {
    "seed": 1,
    "data": {"dataset": "shapes", "size": 8, "limit": 16},
    "model": {"layers": [{"type": "flatten"}, {"type": "linear"}]},
    "train": {"epochs": 1, "batch_size": 8},
}


class Journal:
    def __init__(self, folder, metric="top1", host="node-7", **study):
        self.folder, self.seeds, self.trials = folder, study.get("seeds", 1), 0
        self.random = random.Random(1)
        folder.mkdir(parents=True)
        (folder / "study.json").write_text(json.dumps(EXPERIMENT | {"study": study}))
        self.add("study", format=1, metric=metric)
        self.add("worker", host=host, process=1)

    def add(self, kind, **members):
        with (self.folder / "journal.jsonl").open("a") as file:
            print(json.dumps({"type": kind, "time": 1e9, **members}), file=file)

    def setting(self, values, **members):
        """Returns the numbers of its trials."""
        self.add("setting", values=values, **members)
        self.trials += self.seeds
        return range(self.trials - self.seeds + 1, self.trials + 1)

    def train(self, trial, top, state="done", share=1.0, steps=1200, **members):
        """Its score climbs towards `top`, and it ends after `share` of its steps."""
        top += (self.random.random() - 0.5) / 200
        step = round(share * steps)
        curve = [
            [at, top * (1 - math.exp(-5 * at / steps) / 5) + (self.random.random() - 0.5) / 300]
            for at in [*range(steps // 24, step, steps // 24), step]
        ]
        score = max(score for _, score in curve)
        self.add("start", trial=trial, worker=1)
        report = {"step": step, "total_steps": steps, "score": score, "curve": curve}
        self.add("end", trial=trial, state=state, **report, **members)

    @contextlib.contextmanager
    def worker(self):
        """Meanwhile the worker is alive, as far as a viewer can tell."""
        (self.folder / ".workers").mkdir()
        with (self.folder / ".workers/1").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield


def write_grid(folder):
    """Six settings with three seeds, of which one has diverged and one is under way."""
    rates, decays = [0.01, 0.1, 1], [0, 0.005]
    vary = {"optimizer.lr": rates, "optimizer.weight_decay": decays}
    journal = Journal(folder, vary=vary, seeds=3)
    tops = iter([0.84, 0.83, 0.905, 0.903, None, 0.87])
    for values in ([rate, decay] for rate in rates for decay in decays):
        top = next(tops)
        for trial in journal.setting(dict(zip(vary, values, strict=True))):
            if top is None:
                journal.train(trial, 0.2, "diverged", 0.05, error="the loss is NaN at step 61")
            elif trial == 17:
                journal.train(trial, top, "waiting", 0.5)
                journal.add("start", trial=trial, worker=1)
            elif trial < 17:
                journal.train(trial, top)
    return journal


def write_search(folder, count, seeds=1):
    """Ranges and a list, pruned at 12%, 25% and 50%, or from 81 settings not at all."""
    vary = {
        "optimizer.lr": "log:1e-4..1",
        "optimizer.momentum": "0.5..0.99",
        "optimizer.type": ["sgd", "rmsprop"],
        "train.batch_size": [32, 64],
    }
    prune = "asha" if count < 81 else "none"
    journal = Journal(folder, vary=vary, trials=count, seeds=seeds, search="tpe", prune=prune)
    draw, settings = journal.random.random, []
    for _ in range(count):
        rate, momentum = float(f"{10 ** (-4 * draw()):.3g}"), round(0.5 + 0.49 * draw(), 3)
        kind, size = ("sgd" if draw() < 0.5 else "rmsprop"), (32 if draw() < 0.5 else 64)
        top = 0.9 - (math.log10(rate) + 1.5) ** 2 / 40 - 0.03 * (kind != "sgd")
        trials = journal.setting(dict(zip(vary, [rate, momentum, kind, size], strict=True)))
        settings.append((top, len(settings) + 1, trials, 76800 // size))
    for place, (top, number, trials, steps) in enumerate(sorted(settings, reverse=True)):
        level = 3 if prune == "none" else sum(place < count // share for share in (2, 4, 8))
        journal.add("promote", setting=number, level=level)
        for trial in trials:
            state = "done" if level == 3 else "pruned"
            journal.train(trial, top, state, [0.12, 0.25, 0.5, 1][level], steps)
    return journal


if __name__ == "__main__":
    write_search(Path(sys.argv[1]), *map(int, sys.argv[2:]))
