"""The state that recurrent layers carry is training state, and nothing else's."""

import pytest

from harness import (
    EVERYTHING_OF_TEXT,
    RECURRENT,
    Run,
    Stoker,
    command,
    sets,
    write_json,
    write_prose,
)

PER_EPOCH = 5


def furnish(stoker, experiment=EVERYTHING_OF_TEXT):
    write_prose(stoker.folder / "prose.txt")
    write_json(stoker.folder / "tiny.json", experiment)
    return stoker


@pytest.fixture
def stoker(stoker):
    return furnish(stoker)


@pytest.fixture(scope="module")
def untouched(tmp_path_factory):
    return furnish(Stoker(tmp_path_factory.mktemp("carried"))).train()


def carried(run, step):
    return {name: data for name, data in run.tensors(step).items() if name.startswith("carried.")}


def test_a_checkpoint_has_each_models_state_which_an_epoch_ends_with_zeros(stoker):
    run = stoker.train("--stop-at", 2)
    states = carried(run, 2)
    assert {name: len(data) // 4 for name, data in states.items()} == {
        "carried.model.rnn.state_l0": 6 * 2 * 12,
        "carried.model.rnn.state_l1": 6 * 2 * 12,
        "carried.aux1.2.state_l0": 6 * 5,
    }
    assert all(any(data) for data in states.values())
    stoker("resume", "run", "--stop-at", PER_EPOCH)
    assert not any(any(data) for data in carried(run, PER_EPOCH).values())


def test_without_carrying_only_an_epochs_first_step_is_the_same(stoker):
    frozen = sets("optimizer.lr=0", "aux_models=[]", "mutual={}", "compression=[]")
    with_, without = (
        stoker.train(*frozen, *sets(f"train.carry_state={flag}"), "--stop-at", 7, out=flag)
        for flag in ("null", "false")
    )
    assert with_.experiment["train"]["carry_state"] is True
    pairs = zip(with_.records("step"), without.records("step"), strict=True)
    assert [a["step"] for a, b in pairs if a["loss"] == b["loss"]] == [1, PER_EPOCH + 1]
    assert not carried(without, 7)


def test_resuming_at_every_step(stoker, untouched):
    run = stoker.train("--stop-at", 0)
    for step in range(1, 4 * PER_EPOCH):
        stoker("resume", "run", "--stop-at", step)
    stoker("train", "tiny.json", "--out", "run", "--resume")
    assert run.result() == untouched.result()
    assert run.tensors(4 * PER_EPOCH) == untouched.tensors(4 * PER_EPOCH)


@pytest.mark.parametrize(
    ("look", "event"), [("eval", "eval"), ("lr-find range", "lr-find"), ("lr-find grid", "lr-find")]
)
def test_looking_in_the_middle_of_an_epoch_changes_nothing(stoker, untouched, look, event):
    looks = (f"wait step {step}\n{command(look)}wait event {event}\n" for step in (2, 8))
    run = stoker.train(script="".join(looks) + "wait state done")
    assert len([r for r in run.records(event) if r.get("by_hand", True)]) == 2
    assert run.result() == untouched.result()


def test_an_evaluation_does_not_see_the_training_state(stoker):
    script = f"wait step 3\n{command('eval')}wait event eval"
    run = stoker.train(*sets("runtime.precision=f32"), script=script)  # as eval computes
    apart = stoker.json("eval", run.checkpoint(3), "--variant", "raw", "--batch-size", 3)
    assert run.records("eval")[0]["raw"]["loss"] == pytest.approx(apart["loss"], rel=1e-6)


def test_a_fork_and_a_replay_in_the_middle_of_an_epoch(stoker, untouched):
    stoker.train("--stop-at", 7)
    assert stoker.json("replay", "run")["result"] == "identical"
    stoker("fork", "run", "--out", "fork")
    assert Run(stoker.folder / "fork").hash == untouched.hash


def test_a_rewind_to_the_start_clears_the_state(stoker):
    furnish(stoker, RECURRENT | {"steering": [{"step": 1, "do": "set optimizer.lr 1e38"}]})
    stoker("train", "tiny.json", "--out", "run", status=1)
    stoker("resume", "run", *sets("optimizer.lr=0.03"))
    assert stoker.run.hash == furnish(stoker, RECURRENT).train(out="sound").hash
