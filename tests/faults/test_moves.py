"""A live run whose folder is moved or deleted."""

import shutil

from harness import PATIENCE, STEPS, Run, contents_of, wait_until


def start_paused(stoker):
    process = stoker.start_endless("--set", "checkpoint.keep=1")
    stoker.run.wait_for_step(STEPS)
    stoker("ctl", "run", "pause")
    return process


def test_it_follows_its_folder_and_leaves_the_next_run_alone(stoker):
    process = start_paused(stoker)
    watcher = stoker.start("attach", "run")
    assert "attached to run" in watcher.stdout.readline()
    kept = Run(stoker.run.path.rename(stoker.folder / "kept"))
    second = contents_of(stoker.train().path)
    stoker("ctl", "kept", "step", 25)
    stoker("ctl", "kept", "stop")
    assert process.wait(PATIENCE) == 0
    assert contents_of(stoker.run.path) == second
    assert kept.summary["step"] == kept.saved_steps()[-1] == len(kept.records("step"))
    assert f"has moved to {kept.path}" in watcher.communicate(timeout=PATIENCE)[0]


def test_it_ends_when_its_folder_is_deleted(stoker):
    process = start_paused(stoker)
    with stoker.run.connect() as client:
        shutil.rmtree(stoker.run.path)
        second = contents_of(stoker.train().path)
        client.sendall(b"resume\n")
        assert "has been deleted" in process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 1
    assert contents_of(stoker.run.path) == second


def test_deleted_checkpoints_are_saved_again(stoker):
    process = start_paused(stoker)
    shutil.rmtree(stoker.run.checkpoints)
    (stoker.run.path / "metrics.jsonl").unlink()
    stoker("ctl", "run", "resume")
    wait_until((stoker.run.checkpoints / "best.safetensors").exists, "a new best")
    stoker("ctl", "run", "stop")
    assert process.wait(PATIENCE) == 0
    assert stoker.run.checkpoint(stoker.run.summary["best"]["step"]).exists()
    assert len(stoker.run.records("step")) == stoker.run.summary["step"]
