"""With every technique on at once, looking still changes nothing."""

import json
import re

import pytest

from harness import EVERYTHING, Stoker, command, sets, write_json

PER_EPOCH = 3


@pytest.fixture
def stoker(stoker):
    write_json(stoker.folder / "tiny.json", EVERYTHING)
    return stoker


@pytest.fixture(scope="module")
def untouched(tmp_path_factory):
    program = Stoker(tmp_path_factory.mktemp("everything"))
    write_json(program.folder / "tiny.json", EVERYTHING)
    return program.train()


def assert_same(run, other):
    assert run.result() == other.result()
    assert run.summary["aux"] == other.summary["aux"]
    assert run.tensors(run.summary["step"]) == other.tensors(other.summary["step"])


def test_it_is_all_at_work(untouched):
    steps = untouched.records("step")
    assert steps[-1]["lr"] < max(step["lr"] for step in steps), "no plateau was met"
    assert untouched.summary["stopped_early"]
    assert steps[0]["mutual_loss"] > 0
    assert untouched.summary["aux"][0]["test"]["samples"] > 0


def test_resuming_at_every_step_of_the_phases_and_then_by_twos(stoker, untouched):
    run = stoker.train("--stop-at", 0)
    for step in [*range(1, 4 * PER_EPOCH), *range(4 * PER_EPOCH, untouched.summary["step"], 2)]:
        stoker("resume", "run", "--stop-at", step)
        assert run.summary["step"] == step
    stoker("resume", "run")
    assert_same(run, untouched)
    assert "done already" in stoker("resume", "run").stdout


def test_so_with_a_probe_for_a_peer_that_thaws_late(stoker):
    """The main model's base thaws after the second epoch, and the peer's head after the third."""
    peer = json.dumps(EVERYTHING["model"] | {"tune": "head"})
    words = sets(f"aux_models.0.model={peer}", 'mutual.freeze_aux={"first": 1, "last": 3}')
    run = stoker.train(*words, "--stop-at", 0)
    for step in range(1, 5 * PER_EPOCH):
        stoker("resume", "run", "--stop-at", step)
        has_slots = any(name.startswith("optimizer.aux1.") for name in run.tensors(step))
        assert has_slots == (step > 3 * PER_EPOCH)
    stoker("resume", "run")
    assert_same(run, stoker.train(*words, out="straight"))


@pytest.mark.parametrize("mode", ["range", "grid", "tpe"])
def test_searches_change_nothing(stoker, untouched, mode):
    """In a frozen phase, at an epoch's end, and one that is cancelled."""
    search = command(f"lr-find {mode}")
    script = "".join(f"wait step {step}\n{search}wait event lr-find\n" for step in (2, PER_EPOCH))
    script += f"wait step 13\n{search}wait state searching\n{command('cancel')}wait state done"
    run = stoker.train(script=script)
    assert [(r["mode"], r["cancelled"]) for r in run.records("lr-find")] == [
        (mode, cancelled) for cancelled in (False, False, True)
    ]
    assert_same(run, untouched)


def test_steering_the_mixing_replays(stoker, untouched):
    run = stoker.train(script=f"wait step 4\n{command('set mix.prob 0')}wait step 12")
    assert run.hash != stoker.train("--stop-at", 12, out="other").hash
    assert stoker.json("replay", "run")["result"] == "identical"


def test_a_peer_that_diverges_halts_every_model(stoker):
    words = sets('aux_models.0.optimizer={"lr": 1e30}', 'mutual={"off": true}')
    message = stoker("train", "tiny.json", "--out", "run", *words, status=1).stderr
    assert re.search(r"aux_models\.0.*e\+30", message)
    sound = stoker.train(*words, "--stop-at", stoker.run.summary["step"], out="sound")
    assert stoker.run.hash == sound.hash
