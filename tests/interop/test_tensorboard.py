"""TensorBoard's own reader, on a run's event file."""

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from harness import EVERYTHING, Run, sets, write_json

OF_STEPS = ("loss", "accuracy", "lr", "gradient_norm", "step_seconds", "data_seconds")


def assert_agrees(reader, run):
    reader.Reload()
    steps = run.records("step")
    wanted = {f"train/{key}": [(r["step"], r[key]) for r in steps] for key in OF_STEPS}
    for record in run.records("eval"):
        group = record["split"] + (f"_aux{record['aux']}" if "aux" in record else "")
        for key in ("loss", "top1", "top5", "map", "macro_f1", "ece"):
            wanted.setdefault(f"{group}/{key}", []).append((record["step"], record[key]))
        if "raw" in record and "ema" in record:
            wanted.setdefault(f"{group}_ema/loss", []).append(
                (record["step"], record["ema"]["loss"])
            )
    if "aux" in steps[0]:
        losses = ((r["step"], r["aux"][0]["loss"]) for r in steps)
        wanted["train_aux1/loss"] = [pair for pair in losses if pair[1] is not None]
    for record in run.records("compression"):
        record |= {"sparsity_level": record["sparsity"]["level"]}
        for key in ("zero_weights", "flops_removed", "quantizers", "sparsity_level"):
            wanted.setdefault(f"compression/{key}", []).append((record["step"], record[key]))
    for tag, points in wanted.items():
        got = [(point.step, point.value) for point in reader.Scalars(tag)]
        assert got == [(step, float(np.float32(value))) for step, value in points], tag


def reader_of(run):
    return EventAccumulator(str(run.path), {"scalars": 0})


def test_with_peers_and_in_a_fork(stoker):
    write_json(stoker.folder / "tiny.json", EVERYTHING)
    run = stoker.train(*sets("checkpoint.keep=99"))
    assert_agrees(reader_of(run), run)
    stoker("fork", "run", "--step", 6, "--out", "child", *sets("optimizer.lr=0.001"))
    child = Run(stoker.folder / "child")
    assert_agrees(reader_of(child), child)


def test_across_a_kill_for_a_reader_that_was_running_and_a_new_one(stoker):
    process = stoker.start(
        "train", "tiny.json", "--out", "run", "--script", "-", *sets("checkpoint.keep=9")
    )
    process.communicate("wait step 27")
    run, running = stoker.run, reader_of(stoker.run)
    assert_agrees(running, run)
    run.checkpoint(27).unlink()  # as if it had been killed before that save
    stoker("resume", "run", *sets("optimizer.lr=0.001"))
    assert_agrees(running, run)
    assert_agrees(reader_of(run), run)
