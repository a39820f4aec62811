"""What a study says of its settings' differences, against SciPy."""

import math

import numpy as np
import pytest
from scipy import stats

from harness import sets
from studying import Study


@pytest.mark.parametrize("seeds", [2, 5])
def test_the_intervals_are_welchs_and_hold_together(stoker, seeds):
    words = ("--vary", "optimizer.lr=0.001,0.01,0.05", "--vary", "ema.decay=0.5,0.9")
    results = Study(stoker).run(*words, "--seeds", seeds, *sets("eval.metric=loss")).results()
    best, *others = settings = results["settings"]
    scores = [[trial["score"] for trial in setting["trials"]] for setting in settings]
    risk = 0.05 / math.comb(len(settings), 2)
    for setting, own in zip(others, scores[1:], strict=True):
        test = stats.ttest_ind(own, scores[0], equal_var=False)
        wanted = test.confidence_interval(1 - risk)
        assert setting["interval"] == pytest.approx(wanted, rel=1e-6)
        assert setting["is_real"] == (test.pvalue < risk)
        assert setting["difference"] == pytest.approx(setting["mean"] - best["mean"])

    ranks = stats.rankdata(scores).reshape(len(settings), seeds)
    for key, share in results["importance"].items():
        values = np.array([setting["values"][key] for setting in settings])
        groups = [ranks[values == value].ravel() for value in set(values)]
        excess = (len(groups) - 1) * (stats.f_oneway(*groups).statistic - 1)
        assert share == pytest.approx(max(excess / (excess + ranks.size), 0), abs=1e-6)
