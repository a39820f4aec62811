"""Whatever befalls a study's processes, it comes to the same end."""

import contextlib
import os
import random
import signal
import subprocess
import time

import pytest

from harness import TINY, Stoker, children_of, sets, state_of, wait_until, write_json
from studying import LONG, RATES, Study

KILLS = 50
SEARCH = ("--vary", "optimizer.lr=log:1e-3..0.3", "--trials", 6, "--seeds", 2, "--prune", "asha")
SEARCH += ("--jobs", 1, *sets("train.epochs=18", "checkpoint.every_steps=5"))
GRID = (*RATES, "--seeds", 2, *sets("train.epochs=12", "checkpoint.every_steps=5"))
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    stoker = Stoker(tmp_path_factory.mktemp("undisturbed"))
    write_json(stoker.folder / "tiny.json", TINY)
    return Study(stoker).run(*GRID).outcome()


def kill(worker, whom):
    """Whether there was anybody to kill."""
    with contextlib.suppress(OSError, IndexError):
        if whom == "all":
            os.killpg(worker.pid, signal.SIGKILL)
        else:
            os.kill(worker.pid if whom == "worker" else children_of(worker.pid)[0], signal.SIGKILL)
        return True
    return False


@pytest.mark.long
def test_kills_at_random_moments_lose_no_trial_and_run_none_twice(stoker):
    began = time.monotonic()
    expected = Study(stoker, "calm").run(*SEARCH).outcome()
    longest_life = (time.monotonic() - began) / 12  # so that they fall all through a study
    draw, kills, studies = random.Random(1), 0, 0
    while kills < KILLS:
        study = Study(stoker, f"study-{(studies := studies + 1)}")
        worker = study.start(*SEARCH, **QUIET)
        while kills < KILLS and worker.poll() != 0:
            time.sleep(draw.uniform(0, longest_life))
            whom = draw.choice(["all", "worker", "trial"])
            kills += worker.poll() is None and kill(worker, whom)
            if whom != "trial" or worker.poll() is not None:
                worker = worker if worker.wait() == 0 else study.start(*SEARCH, **QUIET)
        assert worker.wait() == 0
        assert study.outcome() == expected
        done = [end["trial"] for end in study.records("end") if end["state"] == "done"]
        assert len(done) == len(set(done))


def test_several_workers_share_a_study(stoker, undisturbed):
    study = Study(stoker)
    workers = [study.start(*GRID, "--jobs", 1, **QUIET) for _ in range(3)]
    assert [worker.wait() for worker in workers] == [0, 0, 0]
    assert study.outcome() == undisturbed
    assert sorted(start["trial"] for start in study.records("start")) == [1, 2, 3, 4, 5, 6]


def test_a_dead_workers_trial_is_taken_over_and_a_live_ones_is_not(stoker):
    study, words = Study(stoker), ("--vary", "seed=1", "--jobs", 1, *LONG)
    first = study.start(*words, *sets("checkpoint.every_steps=5"), **QUIET)
    owner = study.wait_for_owner(1)
    os.killpg(first.pid, signal.SIGSTOP)
    stoker.start("resume", "study", **QUIET)
    wait_until(lambda: study.results()["workers"] == 2, "the second worker")
    time.sleep(0.6)  # for it to look twice
    assert len(study.records("start")) == 1
    os.killpg(first.pid, signal.SIGKILL)
    study.wait_for_owner(1, [owner])
    assert [start["worker"] for start in study.records("start")] == [1, 2]


def test_a_trial_saves_and_ends_when_its_worker_is_killed(stoker):
    study = Study(stoker)
    worker = study.start("--vary", "seed=1", *LONG, **QUIET)
    owner = study.wait_for_owner(1)
    worker.kill()
    wait_until(lambda: state_of(owner) == "Z", "the trial's end")
    assert study.trial(1).saved_steps()[-1] == len(study.trial(1).records("step"))
    assert study.results()["state"] == "stopped"


def test_a_hang_up_and_a_closed_output_cost_nothing(stoker, undisturbed):
    study = Study(stoker)
    worker = study.start(*GRID, "--jobs", 1, start_new_session=True)
    study.wait_for_owner(1)
    worker.stdout.close()
    os.killpg(worker.pid, signal.SIGHUP)
    worker.wait()
    assert study.outcome() == undisturbed


def test_a_detached_study_can_be_followed_to_its_end(stoker, undisturbed):
    study = Study(stoker).run(*GRID, "--detach")
    assert "stoker attach study" in study.said.stdout
    assert "6 done" in stoker("attach", "study").stdout
    assert study.outcome() == undisturbed


def test_a_journal_that_is_cut_anywhere_loses_no_work(stoker, undisturbed):
    study = Study(stoker).run(*GRID)
    journal = (study.path / "journal.jsonl").read_bytes()
    steps = [study.trial(number).records("step") for number in range(1, 7)]
    for cut in random.Random(2).sample(range(journal.index(b"\n") + 1, len(journal)), 4):
        (study.path / "journal.jsonl").write_bytes(journal[:cut])
        stoker("resume", "study")
        assert study.outcome() == undisturbed
    assert steps == [study.trial(number).records("step") for number in range(1, 7)]
