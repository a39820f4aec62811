"""A study's trials are ordinary runs, and what it says of them is true."""

import itertools
import json
import os
import shutil
import signal
import statistics

import pytest

from harness import (
    RECURRENT,
    TINY,
    Run,
    Stoker,
    sets,
    write_json,
    write_photos,
    write_png,
    write_prose,
)
from studying import BRIEF, LONG, RATES, Study

WIDE = ("--vary", "optimizer.lr=log:1e-4..1", "--vary", "train.batch_size=8,16")
PRUNED = (*WIDE, "--trials", 9, "--prune", "asha", "--jobs", 1, *sets("train.epochs=9"))
needs_two_cores = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is one core")


@pytest.fixture
def study(stoker):
    return Study(stoker)


def shared(tmp_path_factory, *words):
    stoker = Stoker(tmp_path_factory.mktemp("study"))
    write_json(stoker.folder / "tiny.json", TINY)
    return Study(stoker).run(*words)


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    rates, smoothing = "optimizer.lr=0.00001,0.03", "loss.label_smoothing=0,0.2"
    return shared(tmp_path_factory, "--vary", rates, "--vary", smoothing, "--seeds", 3)


@pytest.fixture(scope="module")
def pruned(tmp_path_factory):
    return shared(tmp_path_factory, *PRUNED)


def alone(stoker, values, *words, out):
    settings = [f"{key}={json.dumps(value)}" for key, value in values.items()]
    return stoker.train(*BRIEF, *sets(*settings), *words, out=out)


def test_each_trial_of_a_grid_is_the_run_that_train_gives(grid, stoker):
    settings = grid.results()["settings"]
    assert sorted(tuple(s["values"].values()) for s in settings) == list(
        itertools.product([0.00001, 0.03], [0, 0.2])
    )
    for setting in settings:
        for seed, folder in zip((3, 4, 5), setting["runs"], strict=True):
            own = alone(stoker, setting["values"] | {"seed": seed}, out=folder)
            assert Run(grid.stoker.folder / folder).result() == own.result()


def test_the_table_has_the_seeds_mean_and_spread_best_first(grid):
    results = grid.results()
    for setting in results["settings"]:
        runs = [Run(grid.stoker.folder / folder) for folder in setting["runs"]]
        scores = [run.summary["best"]["value"] for run in runs]
        assert setting["state"] == "done"
        assert setting["mean"] == pytest.approx(statistics.mean(scores), abs=1e-4)
        assert setting["std"] == pytest.approx(statistics.stdev(scores), abs=1e-4)
        assert f"{100 * setting['mean']:.2f}%" in grid.said.stdout
    means = [setting["mean"] for setting in results["settings"]]
    assert means == sorted(means, reverse=True)
    assert results["best"] in results["settings"][0]["runs"]
    assert results["importance"]["optimizer.lr"] > results["importance"]["loss.label_smoothing"]


def test_seeds_share_their_validation_images(grid):
    assert len({(grid.trial(n).path / "split.csv").read_text() for n in (1, 2, 3)}) == 1


def test_a_difference_is_called_real_only_where_there_is_one(study):
    words = ("--vary", "optimizer.lr=0,0.02,0.0201", "--seeds", 3)
    study.run(*words, *sets("eval.metric=loss", "data.limit=160"))
    best, near, idle = study.results()["settings"]
    assert idle["values"] == {"optimizer.lr": 0}
    assert [best["is_real"], near["is_real"], idle["is_real"]] == [None, False, True]
    assert near["interval"][0] < 0 < near["interval"][1]
    assert 0 < idle["interval"][0] < idle["mean"] - best["mean"] < idle["interval"][1]
    assert "The seeds cannot tell it apart from" in study.said.stdout


def test_a_study_stands_for_its_best_run(grid, stoker):
    best = grid.stoker.folder / grid.results()["best"]
    assert stoker.json("eval", grid.path)["loss"] == stoker.json("eval", best)["loss"]
    starts = [
        stoker.train(*BRIEF, *sets(f"model.weights={name}"), "--stop-at", 0, out=name.name).hash
        for name in (grid.path, best)
    ]
    assert starts[0] == starts[1]


def test_a_trial_replays_and_forks(grid, stoker):
    assert "identical" in stoker("replay", grid.trial(5).path).stdout
    stoker("fork", grid.trial(5).path, "--out", "run", *sets("train.epochs=5"))
    assert stoker.run.summary["state"] == "done"


def test_with_one_job_a_study_follows_from_its_file(pruned, stoker):
    stoker("study", pruned.path / "study.json", "--out", "study", "--jobs", 1)
    assert Study(stoker).outcome() == pruned.outcome()
    other = Study(stoker, "other").run(*WIDE, "--trials", 1, *sets("seed=4"))
    assert other.records("setting")[0]["values"] != pruned.records("setting")[0]["values"]


def test_pruning_keeps_the_best_half_and_changes_no_weights(pruned, stoker):
    settings = pruned.results()["settings"]
    assert [s["state"] for s in settings] == ["done"] + 8 * ["pruned"]
    summaries = [Run(pruned.stoker.folder / s["runs"][0]).summary for s in settings]
    shares = [summary["step"] / summary["total_steps"] for summary in summaries]
    assert shares == pytest.approx([1, 0.5] + 2 * [0.25] + 5 * [0.12], abs=0.03)
    whole = alone(stoker, settings[0]["values"], *sets("train.epochs=9"), out="run")
    assert whole.hash == summaries[0]["weights_hash"]


def test_a_promoted_trial_repeats_no_step(study, stoker):
    study.run(*RATES, "--prune", "asha", *sets("train.epochs=9"))
    setting = study.results()["settings"][-1]
    trial = study.trial(number := setting["trials"][0]["trial"])
    before = trial.records("step")
    assert "no worker is there" in study.tell("promote", number).stdout
    stoker("resume", "study")
    assert trial.records("step")[: len(before)] == before, "with their times"
    assert (
        trial.result()
        == alone(stoker, setting["values"], *sets("train.epochs=9"), out="a").result()
    )


@pytest.mark.parametrize("search", ["tpe", "random"])
def test_no_setting_is_tried_twice(study, search):
    study.run("--vary", "train.epochs=1..3", "--vary", "ema=true,false", "--search", search)
    values = [tuple(setting["values"].values()) for setting in study.results()["settings"]]
    assert sorted(values) == list(itertools.product([1, 2, 3], [False, True]))


def test_more_trials_can_be_asked_for_but_not_another_study(study, stoker):
    study.run(*WIDE, "--trials", 2)
    first = study.trial(1).records("step")
    stoker("resume", "study", "--trials", 3)
    assert "are for a study" in stoker("resume", "study/trial-1", "--trials", 3, status=2).stderr
    assert study.states() == 3 * ["done"]
    assert study.trial(1).records("step") == first
    assert "it holds another study" in study.run(*RATES, status=2).said.stderr


def test_the_file_can_hold_the_study_and_text_is_ranked_by_its_loss(stoker):
    write_prose(stoker.folder / "prose.txt")
    layers = [RECURRENT["model"]["layers"], [{"type": "embedding", "out": 2}, {"type": "linear"}]]
    write_json(
        stoker.folder / "text.json", RECURRENT | {"study": {"vary": {"model.layers": layers}}}
    )
    results = stoker.json("study", "text.json")
    assert (results["study"], results["metric"]) == ("studies/text-1", "loss")
    assert (
        sorted((s["values"]["model.layers"] for s in results["settings"]), key=len) == layers[::-1]
    )
    assert results["settings"][0]["mean"] < results["settings"][1]["mean"]


def test_a_trial_that_diverges_costs_the_others_nothing(study, stoker):
    study.run("--vary", "optimizer.lr=0.03,1e30")
    good, bad = study.results()["settings"]
    assert (good["state"], bad["state"], bad["mean"]) == ("done", "diverged", None)
    assert study.trial(1).hash == alone(stoker, good["values"], out="run").hash
    Study(stoker, "vain").run("--vary", "optimizer.lr=1e29,1e30", status=1)


def test_a_trial_that_keeps_crashing_fails_alone(study, stoker):
    worker = study.start("--vary", "train.epochs=1000000", "--jobs", 1, "--seeds", 2)
    crashed = set()
    for _ in range(2):
        owner = study.wait_for_owner(1, crashed)
        os.kill(owner, signal.SIGILL)
        crashed.add(owner)
    study.wait_for("failed", "running")
    assert "signal 4" in study.trials()[1]["error"]
    study.tell("stop")
    assert "trial 1 failed" in worker.communicate()[0]


def test_a_worker_that_can_begin_no_trial_leaves_the_rest_alone(study, stoker):
    write_photos(stoker.folder / "photos")
    write_json(stoker.folder / "tiny.json", TINY | {"data": {"path": "photos"}})
    study.run("--vary", "seed=1..6", "--jobs", 1, "--time-limit", "0.001s", status=75)
    (stoker.folder / "photos").rename(stoker.folder / "away")
    said = stoker("resume", "study", status=1).stderr
    assert "no trial can begin on this machine" in said
    assert "photos" in said
    assert study.states() == 3 * ["failed"]
    stoker("resume", "study", "--data", "away")
    assert study.states() == 6 * ["done"]


def test_no_trial_trains_on_data_that_has_changed(study, stoker):
    write_photos(stoker.folder / "photos")
    write_json(stoker.folder / "tiny.json", TINY | {"data": {"path": "photos"}})
    study.run(*WIDE, "--trials", 1)
    write_png(stoker.folder / "photos/dark/new.png", 1)
    assert "the data has changed" in stoker("resume", "study", "--trials", 2).stdout
    assert study.states() == ["done", "failed"]
    (stoker.folder / "photos/dark/new.png").unlink()
    stoker("resume", "study")
    assert study.states() == ["done", "done"]


def test_other_validation_images_are_warned_of(study):
    words = ("--vary", "data.limit=32,64", "--vary", "data.size=8,12")
    assert "different validation samples" in study.run(*words).said.stderr
    assert study.states() == 4 * ["done"]


def test_seeds_that_tie_do_not_make_one_image_a_real_difference(study):
    study.run("--vary", "optimizer.lr=0.01,0.02", "--seeds", 2)
    journal = study.path / "journal.jsonl"
    records = list(map(json.loads, journal.read_text().splitlines()))
    for end in (record for record in records if record["type"] == "end"):
        end["score"] = (30 + (end["trial"] > 2)) / 64
    journal.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    second = study.results()["settings"][1]
    assert (second["std"], second["difference"], second["is_real"]) == (0, -1 / 64, False)


def test_a_run_that_stops_early_does_not_outrank_better_ones(study):
    words = ("--vary", "optimizer.lr=0,0.01,0.02,0.03", "--prune", "asha", "--jobs", 1)
    study.run(*words, *sets("train.epochs=60", "train.early_stop.patience=2", "data.limit=160"))
    assert study.trial(1).summary["step"] < 66, "before the first rung"
    results = study.results()
    assert results["settings"][-1]["values"] == {"optimizer.lr": 0}
    assert results["state"] == results["settings"][0]["state"] == "done"


def test_trials_that_are_resumed_by_hand_count_and_steered_ones_are_not_compared(study, stoker):
    study.run("--vary", "optimizer.lr=0.00001,0.0001", *sets("eval.metric=loss"))
    assert study.results()["best"] == "study/trial-2"
    stoker("resume", "study/trial-1/", *sets("train.epochs=20", "optimizer.lr=0.05"))
    assert (study.path / "best").resolve() == study.trial(1).path
    first, second = study.results()["settings"]
    assert (first["is_steered"], second["is_steered"], second["difference"]) == (True, False, None)
    shutil.rmtree(study.trial(1).path)
    assert "trial-1, is missing" in stoker("eval", "study", status=2).stderr


def test_steering(study):
    worker = study.start("--vary", "optimizer.lr=0.001,0.002", "--jobs", 1, *LONG)
    study.wait_for("running")
    study.tell("pause")
    study.wait_for("waiting")
    assert study.results()["state"] == "paused"
    study.tell("queue", "optimizer.lr=0.5")
    study.tell("resume")
    study.wait_for("waiting", "running")
    study.trial(2).wait_for_step(1)
    assert study.trial(2).experiment["optimizer"]["lr"] == 0.5
    study.tell("stop", 2)
    study.wait_for("running", "stopped")
    for words, cause in [
        (("stop", 9), "not a trial's number"),
        (("queue", "seed=1"), "a key that the study varies"),
        (("queue", "optimizer.lr=-1"), "optimizer.lr"),
        (("queue", "optimizer.lr=0.5"), "trial 2 has"),
        (("set", "seed", 1), "unknown command"),
    ]:
        assert cause in study.tell(*words, status=2).stderr
    assert "stopped" in study.tell("stop").stdout
    assert "To continue: stoker resume study" in worker.communicate()[0]


def test_a_trial_that_is_stopped_in_its_own_workbench_stays_stopped(study, stoker):
    study.start("--seeds", 2, "--jobs", 1, *LONG)
    study.trial(1).wait_for_step(1)
    stoker("ctl", study.trial(1).path, "stop")
    study.wait_for("stopped", "running")


def test_the_time_limit(study, stoker):
    study.run("--seeds", 2, "--time-limit", "0.01s", "--jobs", 1, *LONG, status=75)
    assert study.states() == ["waiting", "waiting"]
    step = study.trial(1).summary["step"]
    stoker("resume", "study", "--time-limit", "0.01s", status=75)
    assert study.trial(1).summary["step"] > step > 0


@needs_two_cores
def test_the_cores_are_shared_out(stoker):
    stoker.wrapper = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))]
    for jobs, threads in {1: 2, 2: 1, 9: 1}.items():
        words = ("--seeds", 2, "--jobs", jobs, *sets("train.epochs=1"))
        said = stoker("study", "tiny.json", "--out", jobs, *words)
        assert Study(stoker, str(jobs)).trial(2).experiment["runtime"]["threads"] == threads
        assert ("are enough for 2 jobs" in said.stderr) == (jobs == 9)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((), "needs something to vary"),
        (("--vary", "optimizer.lr"), "KEY=VALUES"),
        (("--vary", "optimiser.lr=1,2"), "optimizer"),
        (("--vary", "optimizer.lr=0.1,fast"), "fast"),
        (("--vary", "optimizer.lr=0.1,,0.2"), "empty"),
        (("--vary", "optimizer.lr=0.1,0.10"), "twice"),
        (("--vary", "optimizer.lr=1..0.1"), "must be the lower"),
        (("--vary", "optimizer.lr=log:0..1"), "above 0"),
        (("--vary", "optimizer.lr=0.1...1"), "LOW..HIGH"),
        (("--vary", "optimizer.lr=-1..1"), "optimizer.lr"),
        (("--vary", "optimizer.momentum=0..2"), "optimizer.momentum"),
        (("--vary", "train.epochs=1.5..3"), "whole numbers"),
        (("--vary", "train.batch_size=8,100000"), "train.batch_size"),
        (("--vary", "data.size=8,1"), "data.size=1"),
        (("--vary", "mix.prob=0,0.5"), "set the type beside it to one of: mixup"),
        ((*RATES, "--vary", "optimizer={},null"), "part of the other"),
        (("--vary", "seed=1,2", "--seeds", 2), "not both"),
        (("--vary", "model.weights=null,absent.pth"), "absent.pth"),
        (("--vary", "name=a,b"), "does not affect a trial"),
        (("--vary", "eval.metric=loss,top1"), "one metric"),
        (("--vary", "model.weights=null,https://a:b@127.0.0.1/w.pth"), "password"),
        (("--vary", "optimizer.lr=0.1..1", "--search", "grid"), "a grid needs a list"),
        ((*RATES, *RATES), "given twice"),
        ((*RATES, "--prune", "median"), "asha"),
        ((*RATES, "--seeds", 0), "seeds: 0 is not"),
        ((*RATES, *sets("data.val_fraction=0")), "validation"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(study, words, cause):
    assert cause in study.run(*words, status=2).said.stderr
    assert not study.path.exists()


def test_a_folder_that_holds_a_run_is_not_taken(study, stoker):
    stoker.train("--stop-at", 1, out="study")
    assert "holds experiment.json already" in study.run(*RATES, status=2).said.stderr
    assert "there is no study" in stoker("study", "--resume", "--out", "none", status=2).stderr
