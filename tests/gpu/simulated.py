"""What the tests of the simulated GPU share. CTest sets up their environment."""

import json
import re
import shutil
from pathlib import Path

import pytest

from harness import PROGRAM, ROOT, sets

BUILD = Path(PROGRAM).parent
SIMULATORS = BUILD / "tests/gpu"
FUSED = "cuDNN's fused kernel"
PRECISIONS = [("f32", 1e-4), ("bf16", 0.03), ("f16", 0.005)]
ON_TRUST = sets("runtime.self_check=false")


def use_module(stoker, folder):
    stoker.environment["LD_LIBRARY_PATH"] = f"{folder}:{SIMULATORS / 'driver'}"


def forget(stoker):
    """The machine has checked nothing yet, and keeps what it finds from the other tests."""
    cache = stoker.folder / ".cache/stoker/gpus"
    if cache.is_symlink():
        cache.unlink()
    shutil.rmtree(cache, ignore_errors=True)


def engines_of(run):
    """The number of each op's engine, from the run's record."""
    named = json.loads((run.path / "engines.json").read_text())["engines"]
    return {op: int(re.search(r"\d+", engine)[0]) for op, engine in named.items()}


def traced(stoker, *words, **options):
    """The lines that the simulated GPU writes while the program runs."""
    file = stoker.folder / "trace"
    stoker(*words, env={**stoker.environment, "SIM_TRACE": str(file)}, **options)
    return file.read_text().splitlines()


def assert_agrees_with_ref(stoker, *words, precision="f32", tolerance=1e-3):
    words = (*words, *sets(f"runtime.precision={precision}"))
    ours, theirs = stoker.train(*words), stoker.train(*words, "--device", "ref", out="ref")
    assert ours.summary["processor"].startswith("simulated")
    assert ours.summary["state"] == "done"
    for kind, key in (("step", "loss"), ("step", "ema_distance"), ("eval", "loss")):
        got, want = ([record[key] for record in run.records(kind)] for run in (ours, theirs))
        assert got == pytest.approx(want, rel=tolerance), f"{kind} {key}"
    return ours, theirs


def use(stoker, model):
    shutil.copy(ROOT / f"tests/gpu/models/{model}.json", stoker.folder / "tiny.json")
    shutil.copy(ROOT / "tests/gpu/models/text.txt", stoker.folder)


def choices(stoker, *words):
    """What `check` says of attention, forwards and backwards."""
    said = stoker("check", *words).stderr.splitlines()
    found = {
        line.split()[0]: line.split(": ", 1)[1] for line in said if line.startswith("attention")
    }
    return [found["attention"], found["attention_backward"]]


def assert_same_gradients(ours, theirs, tolerance):
    got, want = ([r["gradient_norm"] for r in run.records("step")] for run in (ours, theirs))
    assert got == pytest.approx(want, rel=tolerance)
