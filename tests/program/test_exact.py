"""Looking changes nothing, and what does change the result is written down."""

import re
import shutil

import pytest

from harness import OVERFLOWING, PER_EPOCH, STEPS, Run, command, sets

CACHED = sets("model.tune=head", 'data.augment=[{"type": "flip"}]')

LOOKING = """
wait step 7
key p
wait state paused
key c
wait event checkpoint
key f
wait event lr-find
key Esc
key e
wait event eval
key p
wait step 20
key f
key Esc
type ":step 3"
key Enter
wait state paused
key p
wait state done
"""


def test_a_run_repeats(stoker, untouched):
    assert stoker.train().result() == untouched.result()
    assert [record["step"] for record in untouched.records("step")] == [*range(1, STEPS + 1)]


@pytest.mark.parametrize("setting", ["seed=4", "optimizer.lr=0.021", "ema.decay=0.5"])
def test_the_hash_tells_runs_apart(stoker, untouched, setting):
    assert stoker.train("--set", setting).hash != untouched.hash


def test_looking_changes_nothing(stoker, untouched):
    run = stoker.train(script=LOOKING)
    assert run.result() == untouched.result()
    assert [sweep["cancelled"] for sweep in run.records("lr-find")] == [False, True]
    assert 7 in run.saved_steps()
    assert run.experiment["steering"] == []


@pytest.mark.parametrize("step", [0, 1, PER_EPOCH - 1, PER_EPOCH, PER_EPOCH + 1, STEPS - 1])
def test_stopping_and_resuming(stoker, untouched, step):
    run = stoker.train("--stop-at", step)
    assert (run.summary["state"], run.summary["step"]) == ("stopped", step)
    stoker("resume", "run")
    assert run.result() == untouched.result()


@pytest.mark.parametrize(
    "words",
    [
        sets('optimizer={"type": "adamw", "lr": 0.01}'),
        sets("ema=false", "eval.every_epochs=3", "runtime.threads=1"),
        ["--device", "ref", *sets("runtime.precision=bf16")],
        ["--device", "ref", *sets("runtime.precision=f16"), *OVERFLOWING],
        CACHED,
    ],
    ids=["adamw", "no ema", "ref in bf16", "ref in f16, with a scaled loss", "cached features"],
)
def test_resuming_again_and_again(stoker, words):
    run = stoker.train("--stop-at", 3, *words)
    for step in (4, 17, 30):
        stoker("resume", "run", "--stop-at", step)
    stoker("resume", "run")
    straight = stoker.train(*words, out="straight")
    assert run.result() == straight.result()
    scales = (
        re.findall(rb"loss_scale[^,]*", it.checkpoint(STEPS).read_bytes()) for it in (run, straight)
    )
    assert next(scales) == next(scales)


def test_stopping_during_a_sweep(stoker, untouched):
    run = stoker.train(script="wait step 13\nkey f\nwait state searching")
    assert run.summary["step"] == 13
    stoker("resume", "run")
    assert run.result() == untouched.result()


def test_commands_that_wait_for_a_sweep_outlast_a_stop(stoker):
    script = f"wait step 5\nkey f\nwait state searching\n{command('set optimizer.lr 0.001')}"
    run = stoker.train(script=script)
    assert run.experiment["steering"] == [{"step": 5, "do": "set optimizer.lr 0.001"}]


def test_a_script_holds_at_the_last_step_too(stoker):
    lengthen = command("set schedule []") + command("set train.epochs 5")
    run = stoker.train(script=f"wait step {STEPS}\n{lengthen}wait state done")
    assert stoker.json("replay", "run")["replay_step"] == run.summary["step"] == 5 * PER_EPOCH


def test_a_moved_folder_resumes(stoker, untouched):
    moved = Run(stoker.folder / "some where" / "else")
    shutil.copytree(stoker.train("--stop-at", 15).path, moved.path, symlinks=True)
    shutil.rmtree(stoker.run.path)
    stoker("resume", moved.path)
    assert moved.result() == untouched.result()


@pytest.mark.parametrize(
    "line",
    [
        "set optimizer.lr 0.0123456789012345",
        "set optimizer.momentum 0.5",
        "set optimizer.weight_decay 0.1",
        "set loss.label_smoothing 0.3",
        "set ema.decay 0.2",
        "set train.epochs 3",
        "set schedule []",
    ],
)
def test_a_steered_run_replays_and_resumes(stoker, untouched, line):
    run = stoker.train(script=f"wait step 12\n{command(line)}wait state done")
    assert run.experiment["steering"] == [{"step": 12, "do": line}]
    assert run.hash != untouched.hash
    assert stoker("replay", "run").stdout.splitlines()[-3] == "identical"

    stoker("train", "run/experiment.json", "--out", "again", "--stop-at", 5)
    for step in (12, 14, STEPS):
        stoker("resume", "again", "--stop-at", step)
    assert Run(stoker.folder / "again").result() == run.result()


def test_a_steered_probe_replays_with_its_features_and_without(stoker):
    script = f"wait step 3\n{command('set optimizer.lr 0.01')}wait state done"
    stoker.train(*CACHED, script=script)
    assert stoker.json("replay", "run")["result"] == "identical"
    shutil.rmtree(stoker.folder / ".cache/stoker/features")
    assert stoker.json("replay", "run")["result"] == "identical"


def test_a_set_rate_is_the_next_updates(stoker, untouched):
    run = stoker.train(script=f"wait step 12\n{command('set optimizer.lr 0.01')}wait step 13")
    rates, before = ([r["lr"] for r in each.records("step")] for each in (run, untouched))
    assert rates == pytest.approx([*before[:12], before[12] / 2], rel=1e-12)
    assert f"was {before[12]:.3g} and is {rates[12]:.3g}" in run.records("command")[0]["answer"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("set train.batch_size 4", "train.batch_size"),
        ("set optimizer.rl 1", "lr"),
        ("set optimizer.lr -1", "optimizer.lr"),
        ("set optimizer.lr 0", "zero to the end"),
        ("set train.epochs 1", "passed"),
        ("resume 3", "diverged"),
        ("cancel", "nothing to cancel"),
    ],
)
def test_a_refused_command_changes_nothing(stoker, untouched, line, words):
    run = stoker.train(script=f"wait step 12\n{command(line)}wait state done")
    (answer,) = run.records("command")
    assert not answer["accepted"]
    assert words in answer["answer"]
    assert run.result() == untouched.result()


def test_settings_given_to_resume_are_steering(stoker):
    run = stoker.train("--stop-at", 15)
    assert "model.weights" in stoker("resume", "run", "--set", "seed=1", status=2).stderr
    stoker("resume", "run", "--set", "optimizer.lr=0.005")
    stoker("resume", "run", *sets("schedule=[]", "train.epochs=5"))
    assert [entry["step"] for entry in run.experiment["steering"]] == [15, STEPS, STEPS]
    assert run.experiment["optimizer"]["lr"] == 0.02
    assert stoker.json("replay", "run")["result"] == "identical"
    assert run.summary["step"] == 5 * PER_EPOCH


def test_replay_says_when_it_differs(stoker):
    run = stoker.train("--stop-at", 15)
    assert stoker.json("replay", "run")["replay_step"] == 15
    other = stoker.json("replay", "run", "--device", "ref", status=3)
    assert other["result"] == "not comparable"
    assert "and is ref" in other["environment_differences"]

    file = run.path / "experiment.json"
    file.write_text(file.read_text().replace('"seed": 3', '"seed": 4'))
    assert stoker.json("replay", "run", status=1)["result"] == "different"


def test_a_change_of_environment_is_remembered(stoker):
    run = stoker.train("--stop-at", 15)
    assert "bit for bit" in stoker("resume", "run", "--device", "ref", "--stop-at", 16).stderr
    stoker("resume", "run")
    assert run.summary["device"] == "ref"
    assert "after step 15" in stoker("replay", "run", status=3).stdout


def test_a_requeued_job_repeats_one_command(stoker, untouched):
    job = ("train", "tiny.json", "--out", "run", "--resume")
    for session in (1, 2):
        stoker(*job, "--time-limit", "0.000001s", status=75)
        assert stoker.run.summary["step"] == session
    assert "optimizer.lr" in stoker(*job, "--set", "optimizer.lr=1", status=2).stderr
    stoker(*job)
    assert "done already" in stoker(*job).stdout
    assert stoker.run.result() == untouched.result()
