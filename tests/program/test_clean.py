"""`stoker clean` frees only what can be made again, and only if the user agrees."""

import fcntl
import os
import shutil
import subprocess

import pytest

from auditing import audit, pictures
from harness import TINY, Run, contents_of, sets, write_json, write_photos, write_png

SIX_EPOCHS = sets("train.epochs=6", "checkpoint.keep=9")


def steps_of(run):
    return sorted(int(path.stem[5:]) for path in run.path.glob("checkpoints/step-*"))


def needed(run):
    return sorted({run.summary["best"]["step"], run.summary["step"]})


def checkpoint(run, step):
    return run.path / f"checkpoints/step-{step:09}.safetensors"


def a_spare_step(run):
    return min(set(steps_of(run)) - set(needed(run)))


def answer(stoker, text, *words):
    process = stoker.start("clean", *words, stdin=subprocess.PIPE)
    return "".join(process.communicate(text))


def size_of(folder):
    return sum(p.lstat().st_size for p in folder.rglob("*") if p.is_file() and not p.is_symlink())


@pytest.fixture
def run(stoker):
    return stoker.train(*SIX_EPOCHS, out="runs/a")


@pytest.mark.parametrize("text", ["", "\n", "n\n", "yesterday\n"])
def test_without_a_yes_nothing_goes(stoker, run, text):
    before = contents_of(run.path)
    said = answer(stoker, text)
    assert "runs/a: older checkpoints" in said
    assert "Nothing was deleted" in said
    assert stoker.json("clean")["freed"] == 0
    assert contents_of(run.path) == before


def test_the_figures_are_true_and_the_run_goes_on_as_it_would_have(stoker, run):
    longer = sets("train.epochs=8")
    wanted = stoker.json("fork", "runs/a", "--out", "elsewhere/b", *longer)["weights_hash"]
    before, shown = size_of(run.path), stoker.json("clean", "runs/a")
    assert shown["bytes"] == before
    assert "Freed " in answer(stoker, "Y\n")
    assert steps_of(run) == needed(run)
    assert size_of(run.path) == pytest.approx(before - shown["freeable"], abs=4)  # the lock's line
    assert "There is nothing to free" in answer(stoker, "")
    stoker("export", "runs/a", "-o", "a.safetensors")
    assert stoker.json("resume", "runs/a", *longer)["weights_hash"] == wanted


def test_a_checkpoint_that_went_can_be_made_again(stoker, run):
    step = a_spare_step(run)
    stoker("export", checkpoint(run, step), "-o", "before.onnx")
    stoker("clean", "--yes")
    stoker("fork", "runs/a", "--step", 0, "--stop-at", step, "--out", "again")
    stoker("export", f"again/checkpoints/{checkpoint(run, step).name}", "-o", "after.onnx")
    assert (stoker.folder / "before.onnx").read_bytes() == (
        stoker.folder / "after.onnx"
    ).read_bytes()


def test_what_the_user_chose_to_keep_stays(stoker):
    by_hand = stoker.train(*SIX_EPOCHS, out="runs/a", script="wait step 3\nkey c\nwait state done")
    kept = stoker.train(*sets("train.epochs=4", "checkpoint.keep=all"), out="runs/b")
    (by_hand.path / "checkpoints/mine.safetensors").write_text("mine")
    stoker("clean", "--yes")
    assert steps_of(by_hand) == [3, *needed(by_hand)]
    assert (by_hand.path / "checkpoints/mine.safetensors").exists()
    assert len(steps_of(kept)) == 4


def test_a_checkpoint_that_another_run_started_from_stays(stoker, run):
    step = a_spare_step(run)
    stoker.train(*sets(f"model.weights={checkpoint(run, step)}"), "--stop-at", 2, out="runs/b")
    stoker("clean", "runs/a", "--yes")
    assert steps_of(run) == sorted([step, *needed(run)])
    assert "identical" in stoker("replay", "runs/b").stdout


def test_the_older_ones_stay_if_the_latest_is_damaged(stoker, run):
    before = steps_of(run)
    with checkpoint(run, before[-1]).open("r+b") as file:
        file.seek(-40, os.SEEK_END)
        file.write(b"damage")
    assert "runs/a keeps its older checkpoints" in stoker("clean", "--yes", status=1).stderr
    assert steps_of(run) == before


def test_a_live_run_is_left_alone(stoker, run):
    before = steps_of(run)
    with (run.path / ".lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "runs/a: it is live" in stoker("clean", "--yes").stdout
    assert steps_of(run) == before


def test_a_study_is_one_row_and_its_best_still_opens(stoker):
    stoker(
        "study", "tiny.json", "--out", "studies/s", "--vary", "optimizer.lr=0.01,0.1", *SIX_EPOCHS
    )
    (item,) = stoker.json("clean", "studies", "--yes")["items"]
    assert (item["kind"], item["path"]) == ("study", "studies/s")
    trials = [Run(path) for path in stoker.folder.glob("studies/s/trial-*")]
    assert all(steps_of(trial) == needed(trial) for trial in trials)
    assert len(trials) == 2
    stoker("eval", "studies/s/best")


def test_caches_go_but_downloads_only_on_request_and_no_link_is_followed(stoker):
    pictures(stoker.folder / "data")
    audit(stoker.folder / "data")
    cache, before = stoker.folder / ".cache/stoker", contents_of(stoker.folder / "data")
    (cache / "downloads").mkdir(exist_ok=True)
    download = cache / f"downloads/{0:016}-model.safetensors"
    download.write_text("weights")
    (cache / f"downloads/{1:016}-link").symlink_to(stoker.folder / "data")
    assert stoker.json("clean", ".", "--yes")["freed"] == 0
    (features,) = cache.glob("features/*")
    with features.open() as in_use:
        fcntl.lockf(in_use, fcntl.LOCK_SH, 1)
        assert "in use" in stoker("clean", "--yes", status=1).stderr
    assert features.stat().st_size == stoker.json("clean", "--yes")["freed"]
    assert not features.exists()
    assert download.exists()
    assert stoker.json("clean", "--yes", "--downloads")["freed"] == len("weights")
    assert not list((cache / "downloads").iterdir())
    assert contents_of(stoker.folder / "data") == before


@pytest.mark.parametrize("name", ["census", "downloads", "datasets"])
def test_a_cache_that_leads_to_a_folder_of_the_users_loses_only_its_own(stoker, name):
    disk, cache = stoker.folder / "disk", stoker.folder / ".cache/stoker"
    write_photos(disk / "photos", 2)
    (disk / "notes.txt").write_text("mine")
    before = contents_of(disk)
    own = disk / ("mnist/labels" if name == "datasets" else f"{0:016}")
    own.parent.mkdir(exist_ok=True)
    own.write_text("cached")
    cache.mkdir(parents=True, exist_ok=True)
    (cache / name).symlink_to(disk)
    report = stoker.json("clean", "--yes", "--downloads")
    assert contents_of(disk) == before
    assert report["bytes"] == report["freed"] == len("cached")


@pytest.mark.parametrize("tune", ["all", "head"])
def test_a_line_of_forks_on_changed_data_still_replays(stoker, tune):
    write_photos(stoker.folder / "photos", 12)
    write_json(stoker.folder / "tiny.json", TINY | {"data": {"path": "photos", "size": 8}})
    parent = stoker.train(*SIX_EPOCHS, *sets(f"model.tune={tune}"), out="runs/a")
    for index in range(6):
        write_png(stoker.folder / f"photos/grey/{index}.png", 90 + index)
    step = steps_of(parent)[0]
    stoker("fork", "runs/a", "--data", "photos", "--step", step, "--out", "runs/b", *SIX_EPOCHS)
    stoker("fork", "runs/b", "--step", 0, "--out", "runs/c")
    stoker("clean", "--yes")
    for name in "abc":
        run = Run(stoker.folder / "runs" / name)
        assert steps_of(run) == needed(run)
        assert stoker.json("replay", run.path)["result"] == "identical"
        shutil.rmtree(run.path)


def test_a_folder_that_is_not_there_is_an_error(stoker):
    assert "nowhere: " in stoker("clean", "nowhere", status=2).stderr
