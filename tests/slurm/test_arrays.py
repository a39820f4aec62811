"""`stoker study --slurm`: a job array of workers."""

import json
import os

import pytest

from harness import ENDLESS, Run, sets

SHORT = sets("train.epochs=1", "train.batch_size=80")  # two steps
RATES = ("--vary", "optimizer.lr=0.01,0.03")
ONE_THREAD = sets("runtime.threads=1")


def submit(slurm, *words, out="study"):
    return slurm.stoker.json("study", "tiny.json", "--out", out, "--slurm", *words)["job"]


def trial(slurm, number, out="study"):
    return Run(slurm.stoker.folder / out / f"trial-{number}")


def alone(slurm, run, *words):
    """The weights that `stoker train` gives with that trial's rate."""
    rate = sets(f"optimizer.lr={run.experiment['optimizer']['lr']}")
    return slurm.stoker.json("train", "tiny.json", *rate, *ONE_THREAD, *words)["weights_hash"]


def journal(slurm, kind):
    lines = (slurm.stoker.folder / "study/journal.jsonl").read_text().split("\n")[:-1]
    return [record for record in map(json.loads, lines) if record["type"] == kind]


def states(slurm, out="study"):
    return [setting["state"] for setting in slurm.stoker.json("compare", out)["settings"]]


def hold(slurm, run, step=3):
    """It keeps its worker, and takes no processor time."""
    run.wait_for_step(step)
    slurm.stoker("ctl", run.path, "pause")
    return len(run.records("step"))


def assert_goes_on_exactly(slurm, job, run):
    """From the step at which it was stopped."""
    saved = run.saved_steps()[-1]
    run.wait_for_step(saved + 3)
    slurm("scancel", job)
    slurm.wait(job)
    assert run.summary["step"] > saved
    assert run.hash == alone(slurm, run, *ENDLESS, "--stop-at", run.summary["step"])
    assert states(slurm) == ["waiting"] * len(states(slurm))


def test_an_array_finishes_a_study_through_its_time_limit(slurm):
    """Each start makes one step, so every trial is stopped once."""
    words = ("--vary", "optimizer.lr=0.01,0.02,0.03", "--jobs", 3, "--time-limit", "0.001s")
    job = submit(slurm, *words, *SHORT, *ONE_THREAD)
    assert slurm.wait(job) == ["COMPLETED"] * 3
    assert slurm.requeues(job) > 0
    assert states(slurm) == ["done"] * 3
    assert sorted(record["trial"] for record in journal(slurm, "start")) == [1, 1, 2, 2, 3, 3]
    for number in (1, 2, 3):
        assert trial(slurm, number).hash == alone(slurm, trial(slurm, number), *SHORT)


def test_a_task_requeues_itself_before_slurms_own_time_limit(slurm):
    """With two minutes, the warning is due at once. Slurm looks every 30 seconds."""
    job = submit(slurm, *RATES, *ENDLESS, *ONE_THREAD, "--jobs", 1, "--sbatch", "--time=2")
    run = trial(slurm, 1)
    step = hold(slurm, run)
    slurm.wait_until(lambda: slurm.requeues(job) == 1, "the requeue")
    assert step in run.saved_steps()
    hold(slurm, run, step + 1)
    slurm.wait_until(lambda: slurm.requeues(job) == 2, "the warning to come again")
    assert_goes_on_exactly(slurm, job, run)


def test_a_preempted_task_saves_and_goes_on(slurm):
    job = submit(slurm, *RATES, *ENDLESS, *ONE_THREAD, "--jobs", 1)
    run = trial(slurm, 1)
    step = hold(slurm, run)
    slurm.preempt()
    slurm.wait_until(lambda: slurm.fact(job, "State") == ["PENDING"], "the requeue")
    assert run.saved_steps()[-1] == step
    assert_goes_on_exactly(slurm, job, run)


@pytest.mark.parametrize("how", [(), ("--full", "--signal=KILL")], ids=["saved", "killed"])
def test_a_cancelled_tasks_trial_is_taken_over(slurm, how):
    job = submit(slurm, *RATES, *ENDLESS, *ONE_THREAD, "--jobs", 2, "--sbatch", "--array=1-2%1")
    run = trial(slurm, 1)
    run.wait_for_step(13)
    slurm("scancel", *how, f"{job}_1")
    slurm.wait_until(lambda: len(journal(slurm, "start")) == 2, "the second task")
    assert [(r["trial"], r["worker"]) for r in journal(slurm, "start")] == [(1, 1), (1, 2)]
    run.wait_for_step(len(run.records("step")) + 13)
    assert_goes_on_exactly(slurm, job, run)
    assert slurm.requeues(job) == 0


def test_an_idle_worker_leaves_and_the_others_keep_to_their_cores(slurm):
    job = submit(slurm, *RATES, *ENDLESS, "--jobs", 3, "--sbatch", "--cpus-per-task=1")
    runs = [trial(slurm, number) for number in (1, 2)]
    for run in runs:
        hold(slurm, run)
    wanted = ["COMPLETED", "RUNNING", "RUNNING"]
    slurm.wait_until(lambda: sorted(slurm.fact(job, "State")) == wanted, "one worker to leave")
    assert [run.experiment["runtime"]["threads"] for run in runs] == [1, 1]

    slurm.stoker("ctl", "study", "pause")
    assert slurm.wait(job) == ["COMPLETED"] * 3


def test_a_task_with_more_cores_uses_them(slurm):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("it needs two cores")
    job = submit(slurm, *RATES, *SHORT, "--sbatch", "-c 2")
    assert slurm.wait(job) == ["COMPLETED"] * 2
    assert [trial(slurm, n).experiment["runtime"]["threads"] for n in (1, 2)] == [2, 2]


def test_a_refused_study_is_kept_and_resuming_submits_it(slurm):
    stoker = slurm.stoker
    words = ("study", "tiny.json", *RATES, *SHORT, "--out", "study", "--slurm")
    said = stoker(*words, "--sbatch", "--partition=none", status=2).stderr
    assert "invalid partition specified: none" in said
    again = said.split("to submit it: stoker ")[1].split()

    said = stoker(*again, "--sbatch", "-p urgent --comment 'two  words'", "--jobs", 1).stdout
    job = said.split("submitted as job ")[1].split(",")[0]
    assert "stoker attach study" in said
    assert (slurm.wait(job), states(slurm)) == (["COMPLETED"], ["done"] * 2)
    assert "submitted" not in stoker(*again).stdout  # since nothing is left to do

    stoker("ctl", "study", "queue", "optimizer.lr=0.02")
    stoker("ctl", "study", "pause")
    more = stoker.json(*again, "--device", "ref")
    assert (more["study"], more["workers"]) == ("study", 1)
    assert (slurm.wait(more["job"]), states(slurm)) == (["COMPLETED"], ["done"] * 3)
    assert trial(slurm, 3).experiment["runtime"]["device"] == "ref"
    assert "Comment=two  words" in slurm("scontrol", "show", "job", more["job"])
    assert slurm.fact(more["job"], "Partition") == ["urgent"]


@pytest.mark.parametrize("out", ["a b'c\"d $(touch x) `y` %j%% é", "a\\b\r\n#SBATCH --hold\n%j"])
def test_users_text_stays_text(slurm, out):
    job = submit(slurm, *RATES, *SHORT, "--jobs", 1, "--sbatch", "--comment=$HOME;*\n-c1", out=out)
    assert (slurm.wait(job), states(slurm, out)) == (["COMPLETED"], ["done"] * 2)
    assert slurm.fact(job, "Comment") == ["$HOME;*"]
    folder = slurm.stoker.folder
    assert {path.name for path in folder.iterdir() if path.is_dir()} - {".cache"} == {out}
    log = "slurm-all.out" if "\\" in out else f"slurm-{job}_1.out"
    assert "trial" in (folder / out / log).read_text()
    assert not list(folder.rglob("x"))
