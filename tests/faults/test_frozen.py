"""A terminal or a pipe that nobody reads."""

import os
import re
import signal
import subprocess

import pytest

from harness import ENDLESS, IS_SANITIZED, PATIENCE, own_memory, sets, state_of, wait_until
from terminal import Terminal

# Steps that take next to no time, so that events come by the megabyte.
QUICK = sets(
    'model={"layers": [{"type": "flatten"}, {"type": "linear"}]}',
    'data={"dataset": "shapes", "size": 4, "limit": 1000}',
    "train.batch_size=1",
    "optimizer.lr=0.0001",
    "runtime.threads=1",
)


def wait_for_step(run, step):
    wait_until(lambda: (run.path / "summary.json").exists() and run.summary["step"] >= step, step)


def start_behind_a_full_pipe(stoker, *words):
    reader, writer = os.pipe2(os.O_NONBLOCK)
    os.write(writer, b"\n" * (1 << 20))
    for end in (reader, writer):
        os.set_blocking(end, True)
    process = stoker.start(
        "train",
        "tiny.json",
        "--out",
        "run",
        *QUICK,
        *words,
        stdout=writer,
        stderr=subprocess.STDOUT,
    )
    os.close(writer)
    return process, os.fdopen(reader)


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer keeps freed memory")
def test_memory_stays_level(stoker):
    process, output = start_behind_a_full_pipe(stoker, *ENDLESS)
    with output:
        wait_for_step(stoker.run, 10_000)
        before, start = own_memory(process.pid), stoker.run.summary["step"]
        wait_for_step(stoker.run, start + 30_000)
        assert own_memory(process.pid) - before < 1_000_000


def test_a_reader_that_wakes_misses_no_validation(stoker):
    process, output = start_behind_a_full_pipe(stoker, *sets("train.epochs=8"))
    wait_for_step(stoker.run, 8000)
    with output:
        said = output.read()
    assert process.wait(PATIENCE) == 0
    assert re.findall(r"val at step (\d+)", said) == [str(1000 * epoch) for epoch in range(1, 9)]
    assert "run: done at step 8,000" in said


def test_sigterm_saves_and_ends_it_behind_a_pipe(stoker):
    process, output = start_behind_a_full_pipe(stoker, *ENDLESS)
    with output:
        wait_for_step(stoker.run, 1)
        process.terminate()
        assert process.wait(PATIENCE) == 128 + signal.SIGTERM
    assert stoker.run.summary["state"] == "stopped"
    assert stoker.run.saved_steps()[-1] == stoker.run.summary["step"]


def test_sigterm_saves_and_ends_it_behind_the_workbench(stoker):
    terminal = Terminal(stoker)
    terminal.start("train tiny.json --out run", *ENDLESS)
    terminal.expect("TRAINING")
    terminal.send("\x13")
    wait_for_step(stoker.run, len(stoker.run.records("step")) + 20)
    supervisor = os.getpgid(stoker.run.owner())
    os.kill(supervisor, signal.SIGTERM)
    wait_until(lambda: state_of(supervisor) == "Z", "the end")
    assert stoker.run.summary["state"] == "stopped"
    terminal.hang_up()
