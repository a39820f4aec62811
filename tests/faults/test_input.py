"""Bad input is named, gets its exit status, and costs nothing that was saved."""

import json
import re
import resource

import pytest

from harness import STEPS, TINY, sets, write_json, write_photos

ABSURD = "optimizer.lr=1e30"


@pytest.mark.parametrize("command", ["train", "check", "bench"])
@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"optimiser": {}}, ["bad.json", "optimiser", '"optimizer"']),
        ({"train": {"epochs": "four"}}, ["bad.json", "train.epochs"]),
        ({"data": {"path": "nowhere"}}, ["bad.json", "nowhere", "No such file"]),
        ({"model": {"arch": "resnet20", "weights": "tiny.json"}}, ["model.weights", "tiny.json"]),
    ],
    ids=["key", "type", "folder", "weights"],
)
def test_a_wrong_experiment(stoker, command, change, words):
    write_json(stoker.folder / "bad.json", {**TINY, **change})
    message = stoker(command, "bad.json", status=2).stderr
    assert [word for word in words if word not in message] == [], message
    assert not (stoker.folder / "runs").exists()


def test_a_syntax_error(stoker):
    (stoker.folder / "bad.json").write_text('{\n  "seed": 1\n  "data": {}\n}')
    assert "bad.json: line 3, column 3" in stoker("train", "bad.json", status=2).stderr


def test_a_file_as_windows_saves_it(stoker, untouched):
    text = "\ufeff// mine\n" + json.dumps(TINY, indent=2)[:-2] + ",\n}"
    (stoker.folder / "tiny.json").write_text(text, newline="\r\n")
    assert stoker.train().hash == untouched.hash


def test_a_model_too_large_for_the_machine(stoker):
    words = sets("data.size=1024", "data.mean=0.5", "data.std=0.5", "train.batch_size=4096")
    message = stoker("train", "resnet20", *words, status=2).stderr
    fits = re.search(r"needs .* TB.* train.batch_size (\d+) would fit", message)[1]
    stoker("check", "resnet20", *words, "--set", f"train.batch_size={fits}")


@pytest.mark.parametrize("damage", [lambda image: image[:50], lambda image: b"<html>"])
def test_an_unreadable_image(stoker, damage):
    write_photos(stoker.folder / "photos")
    words = ("--data", "photos", *sets("data.val_fraction=0", "data.on_corrupt=error"))
    straight = stoker.train(*words, out="straight")
    run = stoker.train(*words, "--stop-at", 1)

    image = stoker.folder / "photos/light/5.png"
    whole = image.read_bytes()
    image.write_bytes(damage(whole).ljust(len(whole)))
    assert "light/5.png" in stoker("check", "tiny.json", *words, status=2).stderr
    assert "light/5.png" in stoker("resume", "run", status=2).stderr
    assert run.summary["state"] == "failed"
    assert run.summary["step"] in run.saved_steps()

    image.write_bytes(whole)
    stoker("resume", "run")
    assert run.result() == straight.result()


def test_deleting_images_keeps_the_hold_out_and_the_last_validation(stoker):
    write_photos(stoker.folder / "photos", count=90)
    words = ("--data", "photos", *sets("data.limit=null", "data.val_fraction=0.2"))
    run = stoker.train(*words, "--stop-at", 35)
    (stoker.folder / "photos/dark/0.png").unlink()
    assert "an epoch was 9 steps and is 8" in stoker("resume", "run").stderr
    assert (run.summary["state"], run.summary["val"]["step"]) == ("done", 35)


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ('schedule=[{"type": "cosine", "end": 1}]', "zero before the run is over"),
        ('schedule=[{"type": "cosine", "begin": 4}]', "schedule.0 begins only"),
        ('steering=[{"step": 400, "do": "eval"}]', "steering.0 comes after"),
    ],
)
def test_a_plan_that_cannot_be_meant_draws_a_warning(stoker, setting, words):
    assert stoker("check", "tiny.json").stderr == ""
    for command in ("check", "train"):
        assert words in stoker(command, "tiny.json", "--set", setting).stderr


def test_folders_that_are_not_used_are_named(stoker):
    write_photos(stoker.folder / "photos/train")
    write_photos(stoker.folder / "photos/eval")
    (stoker.folder / "photos/train/empty").mkdir()
    warnings = stoker(
        "check", "tiny.json", "--data", "photos", *sets("data.split_by=folder")
    ).stderr
    assert "photos/eval: left out" in warnings
    assert "train/empty: left out, since it has no images" in warnings


def contents_of(run):
    files = (path for path in run.path.rglob("*") if path.name not in ("log.txt", ".lock"))
    return {path: path.is_file() and path.read_bytes() for path in files}


@pytest.mark.parametrize(
    ("steering", "status", "setting"),
    [
        ("[]", 0, "train.epochs=3"),
        ('[{"step": 15, "do": "set optimizer.lr 1e30"}]', 1, "optimizer.lr=LOWER"),
    ],
    ids=["done", "diverged"],
)
def test_a_refused_resume_changes_nothing(stoker, steering, status, setting):
    run = stoker.train("--set", f"steering={steering}", status=status)
    before = contents_of(run)
    assert "--set" in stoker("resume", "run", "--set", setting, status=2).stderr
    assert contents_of(run) == before


@pytest.mark.parametrize(
    ("edit", "refusal"),
    [
        ({"train": {"epochs": 6, "batch_size": 16}}, "train.epochs is 6 and was 4"),
        ({"steering": [{"step": 15, "do": "set ema.decay 0.5"}]}, "steering is"),
        ({"steering": [{"step": 25, "do": "set ema.decay 0.5"}], "checkpoint": {"keep": 1}}, None),
    ],
)
def test_a_runs_past_cannot_be_edited_but_its_future_can(stoker, edit, refusal):
    run = stoker.train("--stop-at", 25)
    write_json(run.path / "experiment.json", {**run.experiment, **edit})
    if refusal:
        assert refusal in stoker("resume", "run", status=2).stderr
    else:
        stoker("resume", "run")
        assert stoker.json("replay", "run")["result"] == "identical"


def truncate(contents):
    return contents[: len(contents) // 2]


def flip_a_bit(contents):
    return contents[:-9] + bytes([contents[-9] ^ 1]) + contents[-8:]


@pytest.mark.parametrize("damage", [truncate, flip_a_bit, lambda contents: b""])
@pytest.mark.parametrize("step", [5, 25], ids=["the only one", "the latest"])
def test_a_damaged_checkpoint(stoker, untouched, damage, step):
    run = stoker.train("--stop-at", step)
    file = run.checkpoint(step)
    damaged = damage(file.read_bytes())
    file.write_bytes(damaged)
    start = ("train", "tiny.json", "--set", f"model.weights={file}")
    assert file.name in stoker(*start, status=2).stderr

    assert f"passed over run/checkpoints/{file.name}" in stoker("resume", "run").stderr
    assert (run.path / "set-aside/1" / file.name).read_bytes() == damaged
    assert run.result() == untouched.result()


def test_an_absurd_rate_from_the_start(stoker):
    message = stoker("train", "tiny.json", "--out", "run", "--set", ABSURD, status=1).stderr
    assert "diverged at step 2" in message
    assert "learning rate" in message
    assert stoker.run.summary["state"] == "diverged"


def test_a_diverged_run_keeps_its_checkpoints_and_can_be_corrected(stoker, untouched):
    run = stoker.train("--stop-at", 25)
    saved = {step: run.checkpoint(step).read_bytes() for step in run.saved_steps()}
    stoker("resume", "run", "--set", ABSURD, status=1)
    assert {step: run.checkpoint(step).read_bytes() for step in run.saved_steps()} == saved

    stoker("resume", "run", "--set", "optimizer.lr=0.02")
    assert run.result() == untouched.result()
    assert stoker.json("replay", "run")["result"] == "identical"


def test_a_rewind_passes_over_ruined_weights_and_the_job_goes_on(stoker):
    steps = {18: "set optimizer.lr 10", 21: "set optimizer.lr 1e30", 38: "eval"}
    steering = json.dumps([{"step": step, "do": line} for step, line in steps.items()])
    job = ("--resume", *sets("schedule=[]", f"steering={steering}"))
    run = stoker.train(*job, status=1)
    assert run.saved_steps() == [10, 20]
    stoker("resume", "run", "--set", "optimizer.lr=0.01", "--stop-at", 15)
    assert run.experiment["steering"] == [{"step": 10, "do": "set optimizer.lr 0.01"}]
    assert stoker.train(*job).summary["val"]["loss"] < 2


def test_the_workbench_rewinds_a_divergence(stoker, untouched):
    script = """
        wait step 25
        type ":set optimizer.lr 1e30"
        key Enter
        wait state diverged
        expect "DIVERGED"
        key c
        expect "refused"
        key p
        wait state done
    """
    run = stoker.train(script=script)
    assert run.result() == untouched.result()
    assert run.experiment["steering"] == []
    assert "1e30" in (run.path / "set-aside/1/experiment.json").read_text()


def test_a_disk_that_refuses_checkpoints(stoker, untouched):
    run = stoker.train("--stop-at", 5)
    saved = run.checkpoint(5).read_bytes()

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(saved) // 2,) * 2)

    message = stoker("resume", "run", status=1, preexec_fn=limit_files).stderr
    assert "step 10 was not saved, and training continues" in message
    assert run.summary["step"] == STEPS
    assert sorted(path.name for path in run.checkpoints.iterdir()) == [
        "latest.safetensors",
        run.checkpoint(5).name,
    ]
    assert run.checkpoint(5).read_bytes() == saved
    stoker("resume", "run")
    assert run.result() == untouched.result()
