"""Stoker's TPE beside Optuna's, on test functions: a table of the median regret over seeds.

    PYTHONPATH=tests python -m bench.tpe build/strict/tests/stoker-sampler

A search's regret is that of the point at which it saw its lowest loss. A figure of Optuna's is
marked + where Stoker's is lower and - where it is higher, if Mann and Whitney's p is below 0.05.
"""

import argparse
import random
import statistics
import subprocess
from collections import deque
from collections.abc import Callable, Iterator, Sequence

import optuna
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from scipy.stats import mannwhitneyu

from bench.functions import FUNCTIONS, Function, Point

PEERS = {"Optuna": {}, "Optuna, independent": {"multivariate": False}}

optuna.logging.set_verbosity(optuna.logging.ERROR)


class Search:
    """What one search has seen of a function."""

    def __init__(self, function: Function, seed: int) -> None:
        self.function, self.seed = function, seed
        self.regret_at, self.noise = function.of_seed(seed), random.Random(f"noise {seed}")
        self.seen: list[tuple[float, float]] = []

    def loss(self, point: Point) -> float:
        regret = self.regret_at(point)
        self.seen.append((regret + self.noise.gauss(0, self.function.noise), regret))
        return self.seen[-1][0]

    def regret(self, trials: int) -> float:
        return min(self.seen[:trials])[1]

    def by_stoker(self, sampler: str, trials: int, jobs: int) -> "Search":
        words = [sampler, *map(str, (self.seed, trials, jobs, *self.function.axes))]
        pipe = subprocess.PIPE
        with subprocess.Popen(words, stdin=pipe, stdout=pipe, text=True) as program:
            for line in program.stdout:
                loss = self.loss([float(word) for word in line.split()])
                if len(self.seen) <= trials - jobs:
                    print(loss, file=program.stdin, flush=True)
        assert len(self.seen) == trials
        return self

    def by_optuna(self, options: dict[str, bool], trials: int, jobs: int) -> "Search":
        axes = self.function.axes
        space = {str(i): distribution(axis) for i, axis in enumerate(axes)}
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=self.seed, **options))
        pending = deque()
        for _ in range(trials):
            if len(pending) == jobs:
                study.tell(*pending.popleft())
            trial = study.ask(space)
            values = (trial.params[name] for name in space)
            point = [(v + 0.5) / -axis if axis < 0 else v for v, axis in zip(values, axes)]
            pending.append((trial, self.loss(point)))
        return self


def distribution(axis: int) -> optuna.distributions.BaseDistribution:
    if axis > 0:
        return CategoricalDistribution(range(axis))
    return IntDistribution(0, -axis - 1) if axis else FloatDistribution(0, 1)


def verdict(ours: Sequence[float], theirs: Sequence[float]) -> str:
    """Of figures for which lower is better."""
    test = mannwhitneyu(ours, theirs)
    return "" if test.pvalue >= 0.05 else " +" if test.statistic < len(ours) ** 2 / 2 else " -"


def cells(search: Callable[[int], Search], options: argparse.Namespace) -> Iterator[str]:
    seeds, jobs = range(options.seeds), options.jobs
    # Optuna is not told how many trials there will be, so its longest search holds the others.
    peers = [
        [search(seed).by_optuna(peer, max(options.trials), jobs) for seed in seeds]
        for peer in PEERS.values()
    ]
    for trials in options.trials:
        ours = [search(s).by_stoker(options.sampler, trials, jobs).regret(trials) for s in seeds]
        yield f"{statistics.median(ours):.3g}"
        for searches in peers:
            theirs = [each.regret(trials) for each in searches]
            yield f"{statistics.median(theirs):.3g}{verdict(ours, theirs)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sampler")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--trials", type=int, nargs="+", default=[30, 100])
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    heads = [head for trials in options.trials for head in (f"Stoker, {trials} trials", *PEERS)]
    print("| function, axes |", " | ".join(heads), "|\n|" + " --- |" * (1 + len(heads)))
    for name, function in FUNCTIONS.items():
        row = cells(lambda seed, function=function: Search(function, seed), options)
        print(f"| {name} |", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
