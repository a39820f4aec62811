"""The job script of docs/ranks.md, with a rank on each of two nodes."""

import pytest

from harness import ROOT, TINY, Run, write_json
from manual import examples

[SCRIPT] = [text for _, text in examples(ROOT / "docs/ranks.md") if "#SBATCH" in text]
ENDLESS = TINY | {"train": {"epochs": 1000000, "batch_size": 16}}


def submit(slurm, experiment, time_limit="3h50m"):
    """Only the sizes differ from the manual's."""
    folder = slurm.stoker.folder
    write_json(folder / "big.json", experiment)
    script = SCRIPT.replace(" --gpus-per-node=4", "").replace("3h50m", time_limit)
    (folder / "job.sh").write_text(script)
    job = slurm.submit("--ntasks-per-node=1", "--cpus-per-task=1", "job.sh")
    return job, Run(folder / "runs/big")


def uninterrupted(slurm, *words):
    launcher = ("srun", "--mpi=pmix", "--nodes=2", "--ntasks=2")
    slurm(*launcher, "stoker", "train", "big.json", "--out", "whole", *words)
    return Run(slurm.stoker.folder / "whole")


def test_a_job_requeues_itself_at_its_time_limit_until_it_is_done(slurm):
    three_steps = TINY | {"train": {"epochs": 1, "batch_size": 48}}
    job, run = submit(slurm, three_steps, time_limit="0.001s")  # so each start makes one
    assert slurm.wait(job) == ["COMPLETED"]
    assert (slurm.requeues(job), run.summary["state"]) == (2, "done")
    assert run.result() == uninterrupted(slurm).result()
    assert run.hash != slurm.stoker.json("train", "big.json")["weights_hash"]  # of one process


INTERRUPTIONS = {
    "requeue": lambda slurm, job: slurm("scontrol", "requeue", job),
    "pre-emption": lambda slurm, job: slurm.preempt(),
    "pre-emption with a grace time": lambda slurm, job: slurm.preempt(grace=600),
}


@pytest.mark.parametrize("interruption", INTERRUPTIONS)
def test_an_interrupted_job_saves_and_goes_on(slurm, interruption):
    job, run = submit(slurm, ENDLESS)
    run.wait_for_step(13)
    INTERRUPTIONS[interruption](slurm, job)
    slurm.wait_until(lambda: slurm.fact(job, "State") == ["PENDING"], "the requeue")
    saved = run.saved_steps()[-1]
    assert (run.summary["state"], run.summary["step"]) == ("stopped", saved)

    run.wait_for_step(saved + 3)
    slurm.stoker("ctl", run.path, "stop")
    assert (slurm.wait(job), slurm.requeues(job)) == (["COMPLETED"], 1)
    assert run.hash == uninterrupted(slurm, "--stop-at", run.summary["step"]).hash


def test_a_cancelled_job_saves_and_stays_cancelled(slurm):
    job, run = submit(slurm, ENDLESS)
    run.wait_for_step(13)
    slurm("scancel", job)
    assert (slurm.wait(job), slurm.requeues(job)) == (["CANCELLED"], 0)
    assert (run.summary["state"], run.summary["step"]) == ("stopped", run.saved_steps()[-1])


def test_a_job_that_fails_is_not_requeued(slurm):
    job, _ = submit(slurm, TINY | {"data": {"path": "missing"}})
    assert (slurm.wait(job), slurm.requeues(job)) == (["FAILED"], 0)
