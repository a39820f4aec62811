"""Optuna, as the reader of an exported study and as the rival of the TPE."""

import math
import statistics
import time
from pathlib import Path

import optuna
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState

from bench.functions import FUNCTIONS
from bench.tpe import Search
from harness import PROGRAM, Run

SAMPLER = str(Path(PROGRAM).parent / "tests/stoker-sampler")
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize("jobs", [1, 4])
def test_the_tpe_has_less_regret_than_optunas(jobs):
    """tests/bench/tpe.py is the whole comparison."""
    trials, logs = 30, []
    for name in ("Branin 2", "choices and integers 6", "diverging bowl 4", "Hartmann 6"):
        for seed in range(6):
            ours = Search(FUNCTIONS[name], seed).by_stoker(SAMPLER, trials, jobs)
            theirs = Search(FUNCTIONS[name], seed).by_optuna({}, trials, jobs)
            logs.append(math.log(ours.regret(trials) / theirs.regret(trials)))
    assert statistics.mean(logs) < 0


def load(stoker):
    stoker("export", "wide", "-o", "wide.log")
    storage = JournalStorage(JournalFileBackend(str(stoker.folder / "wide.log")))
    study = optuna.load_study(study_name="wide", storage=storage)
    optuna.create_study(direction=study.direction).add_trials(study.trials)  # which validates them
    return study


def test_a_pruned_study_opens_whole(stoker):
    augments = ["[]", '[{"type":"flip"}]']
    space = {
        "optimizer.lr=log:1e-3..0.1": FloatDistribution(1e-3, 0.1, log=True),
        "loss.label_smoothing=0..0.2": FloatDistribution(0, 0.2),
        "train.batch_size=8..20": IntDistribution(8, 20),
        "optimizer.nesterov=true,false": CategoricalDistribution([True, False]),
        "data.resize=crop,pad": CategoricalDistribution(["crop", "pad"]),
        "data.augment=" + ",".join(augments): CategoricalDistribution(augments),
    }
    began = time.time()
    varied = [f"--vary={words}" for words in space]
    stoker("study", "tiny.json", *varied, "--trials=6", "--prune=asha", "--out=wide")
    study, document = load(stoker), stoker.json("compare", "wide")

    assert study.direction == optuna.study.StudyDirection.MAXIMIZE
    assert study.metric_names == ["top1"]
    assert study.best_trial.user_attrs["run"] == document["best"]
    assert len(study.trials) == 6
    assert {trial.state for trial in study.trials} == {TrialState.COMPLETE, TrialState.PRUNED}
    for setting in document["settings"]:
        (own,) = setting["trials"]
        trial, values = study.trials[own["trial"] - 1], setting["values"]
        assert trial.params == values | {"data.augment": augments[len(values["data.augment"])]}
        assert trial.distributions == {words.split("=")[0]: space[words] for words in space}
        assert (trial.state == TrialState.COMPLETE) == (own["state"] == "done")
        assert trial.value == own["score"]
        times = [moment.timestamp() for moment in (trial.datetime_start, trial.datetime_complete)]
        assert began < times[0] < times[1] < time.time()
        scores = Run(stoker.folder / trial.user_attrs["run"]).records("eval")
        curve = {record["step"]: record["top1"] for record in scores if record["split"] == "val"}
        assert trial.intermediate_values == pytest.approx(curve, abs=1e-4)


def test_trials_that_failed_or_wait_and_values_that_were_queued(stoker):
    varied = ["--vary=optimizer.lr=0.01,1e30", "--vary=optimizer.weight_decay=log:1e-5..1e-3"]
    words = ["--set=eval.metric=loss", "--search=random", "--trials=2", "--out=wide"]
    stoker("study", "tiny.json", *varied, *words)
    stoker("ctl", "wide", "queue", "optimizer.lr=0.5", "optimizer.weight_decay=0.01")
    stoker("ctl", "wide", "queue", "optimizer.weight_decay=0")
    stoker("ctl", "wide", "stop", "4")
    study = load(stoker)

    assert study.direction == optuna.study.StudyDirection.MINIMIZE
    done, diverged = sorted(study.trials[:2], key=lambda trial: trial.params["optimizer.lr"])
    waiting, stopped = study.trials[2:]
    assert done == study.best_trial
    assert (diverged.state, diverged.user_attrs["state"]) == (TrialState.FAIL, "diverged")
    assert (stopped.state, stopped.user_attrs["state"]) == (TrialState.FAIL, "stopped")
    assert waiting.state == TrialState.WAITING
    assert waiting.params == {"optimizer.lr": 0.5, "optimizer.weight_decay": 0.01}
    assert waiting.distributions == done.distributions
    assert stopped.params == {"optimizer.lr": 0.01}  # no log range can hold 0
    assert "optimizer.weight_decay=0" in stopped.user_attrs["setting"]

    study.set_user_attr("note", "keep this")
    assert "not an earlier output" in stoker("export", "wide", "-o", "wide.log", status=2).stderr
    assert "keep this" in (stoker.folder / "wide.log").read_text()
