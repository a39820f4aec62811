"""What `compare` says of runs' scores and of the gap between them, against SciPy."""

import csv
import json

import numpy as np
import pytest
from scipy import stats

from harness import sets, write_json


def hits_of(stoker, run):
    stoker("eval", run, "--split", "val", "--predictions", f"{run}-guesses")
    with (stoker.folder / f"{run}-guesses/rank-00000.csv").open() as file:
        return np.array([row["truth"] == row["label_1"] for row in csv.DictReader(file)], float)


def test_the_gap_is_a_paired_bootstraps(stoker):
    for run, rate in {"a": 0.02, "b": 0.012}.items():
        stoker.train(*sets("data.limit=800", "train.epochs=2", f"optimizer.lr={rate}"), out=run)
    rescored = stoker.json("compare", "a", "b", "--rescore")["rescored"]
    hits = [hits_of(stoker, run) for run in "ab"]
    leader = rescored["leader"]
    gaps = hits[1 - leader] - hits[leader]
    paired = stats.bootstrap([gaps], np.mean, method="percentile", random_state=0)
    low, high = paired.confidence_interval
    assert rescored["lead"] == pytest.approx(-gaps.mean())
    found = rescored["scores"][1 - leader]["gap_interval"]
    assert found == pytest.approx([low, high], abs=0.1 * (high - low))

    apart = 2 * 1.96 * np.sqrt(sum(own.var() for own in hits) / len(gaps))
    assert found[1] - found[0] < 0.85 * apart


@pytest.mark.parametrize(("right", "count"), [(0, 20), (55, 72), (72, 72), (8940, 10000)])
def test_a_run_that_stored_no_interval_gets_wilsons(stoker, right, count):
    path = stoker.train("--stop-at", 10).path / "summary.json"
    summary = json.loads(path.read_text())
    del summary["best"]["interval"]
    summary["best"] |= {"value": right / count, "samples": count}
    write_json(path, summary)
    wanted = stats.binomtest(right, count).proportion_ci(method="wilson")
    assert stoker.json("runs")["runs"][0]["best_interval"] == pytest.approx(wanted, abs=1e-6)
