"""The self-check, with faults planted in the engines of the simulated GPU."""

import json
import os
import re
import signal

import pytest

from harness import Run, children_of, sets, wait_until
from simulated import ON_TRUST, engines_of, forget, traced

WRONG, UNSTEADY, ILLEGAL_ADDRESS, CRASHES, HANGS, OVERRUNS, ADDS, SKIPS, WORKS_ONCE = range(1, 10)
FAULTS = {
    WRONG: "where it should give",
    UNSTEADY: "other bits when it is run again",
    ILLEGAL_ADDRESS: "illegal memory access",
    CRASHES: r"it crashed \(Segmentation fault\)",
    HANGS: "did not finish in time",
    OVERRUNS: "past the end",
    ADDS: "it gives -?nan",
    SKIPS: "it gives -?nan",
    WORKS_ONCE: "it gives (-?nan|other bits)",
}
LAYERS = [{"type": "conv", "out": 8, "name": "stem"}, {"type": "flatten"}, {"type": "linear"}]
SMALL = (*sets(f"model.layers={json.dumps(LAYERS)}", "train.epochs=1", "data.limit=64"),)


@pytest.fixture(autouse=True)
def new_machine(stoker):
    forget(stoker)


def plant(stoker, engine, fault):
    stoker.environment |= {"SIM_BAD_ENGINE": str(engine), "SIM_ENGINE_FAULT": str(fault)}


def stem_engine(run):
    return next(engine for op, engine in engines_of(run).items() if op.startswith("conv "))


def is_checked(stoker, *words, out):
    return "self-check:" in (stoker.train(*SMALL, *words, out=out).path / "log.txt").read_text()


def test_it_is_done_once_for_a_card_a_driver_and_a_batch(stoker):
    assert is_checked(stoker, out="first")
    assert not is_checked(stoker, *sets("seed=9", "optimizer.lr=0.1"), out="same")
    assert is_checked(stoker, *sets("train.batch_size=8"), out="batch")
    stoker.environment["SIM_DRIVER_NAME"] = "590.1"
    assert is_checked(stoker, out="driver")
    stoker.environment |= {"SIM_SERIAL": "1", "SIM_SPEEDS": "1"}
    assert is_checked(stoker, out="card")
    assert Run(stoker.folder / "card").hash == Run(stoker.folder / "driver").hash
    stoker("clean", "--yes")
    assert is_checked(stoker, out="cleaned")


def test_it_takes_the_fastest_and_runs_no_other(stoker):
    lines = traced(stoker, "train", "tiny.json", "--out", "run", *SMALL)
    tried = (stoker.folder / "trace.examiner").read_text().splitlines()
    times = [(float(line.split()[3]), int(line.split()[1])) for line in tried if "takes" in line]
    of_the_stem = times[: [engine > 100 for _, engine in times].index(True)]  # then come cuBLAS's
    assert len(set(of_the_stem)) > 2
    assert stem_engine(stoker.run) == min(of_the_stem)[1]
    used = {int(line.split()[1]) for line in lines if "takes" in line}
    assert used == set(engines_of(stoker.run).values())


def test_a_run_keeps_its_engines_where_others_would_be_chosen(stoker):
    words = (*SMALL, *sets("runtime.precision=f32"))
    whole = stoker.train(*words, out="whole")
    stoker.train(*words, "--stop-at", 2)
    stoker.environment["SIM_SPEEDS"] = "1"
    forget(stoker)
    other = stoker.train(*words, out="other")
    assert engines_of(other) != engines_of(whole)
    assert other.hash != whole.hash
    for words in ((), ON_TRUST):
        assert stoker.json("replay", "whole", *words)["result"] == "identical"
    stoker("fork", "run", "--out", "forked")
    stoker("resume", "run")
    stoker("train", "whole/experiment.json", "--out", "again")
    assert {Run(stoker.folder / name).hash for name in ("run", "forked", "again")} == {whole.hash}

    (whole.path / "engines.json").write_text("{")
    assert "engines.json" in stoker("replay", "whole", status=2).stderr
    (whole.path / "engines.json").unlink()
    assert re.search("not comparable: engines was ", stoker("replay", "whole", status=3).stdout)


@pytest.fixture(scope="module")
def favourite():
    """The stem's engine and the run's losses, on a sound machine."""
    return {}


def find_favourite(stoker, favourite):
    if not favourite:
        run = stoker.train(*SMALL, out="sound")
        favourite |= {
            "engine": stem_engine(run),
            "losses": [r["loss"] for r in run.records("step")],
        }
        forget(stoker)
    return favourite["engine"]


def assert_trained_soundly(run, favourite):
    assert favourite["engine"] != stem_engine(run)
    assert [r["loss"] for r in run.records("step")] == pytest.approx(favourite["losses"], rel=1e-2)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_engine_is_passed_over(stoker, favourite, fault):
    engine = find_favourite(stoker, favourite)
    plant(stoker, engine, fault)
    assert_trained_soundly(stoker.train(*SMALL), favourite)
    said = stoker("check", "tiny.json", *SMALL).stderr
    assert re.search(
        f"since cuDNN engine {engine} .* failed the self-check: .*{FAULTS[fault]}", said
    ), said


def test_an_engine_that_has_hung_is_not_waited_for_again(stoker, favourite):
    plant(stoker, find_favourite(stoker, favourite), HANGS)
    said = "".join(
        stoker("check", "tiny.json", *SMALL, *sets(f"train.batch_size={size}")).stderr
        for size in (16, 8)
    )
    assert said.count("did not finish") == 1


def test_a_recorded_engine_must_pass_too(stoker, favourite):
    engine = find_favourite(stoker, favourite)
    run = stoker.train(*SMALL, "--stop-at", 1)
    stoker.environment["SIM_SERIAL"] = "1"
    plant(stoker, engine, WRONG)
    said = stoker("resume", "run")
    assert "may not match an uninterrupted one bit for bit: engines was" in said.stderr
    assert re.search(f"since cuDNN engine {engine} .*failed", said.stdout)
    assert_trained_soundly(run, favourite)


def test_if_no_engine_passes_the_run_stops_and_names_the_op(stoker, favourite):
    fastest = find_favourite(stoker, favourite)
    plant(stoker, -1, WRONG)
    for _ in range(2):
        said = stoker("train", "tiny.json", *SMALL, status=2).stderr
        assert re.search(r"fails its self-check at layer stem \(conv 3x3 .*\[16, 12, 12, 3\]", said)
        assert re.search("engines fail, such as cuDNN engine .*should give.*--device cpu", said)
    assert not (stoker.folder / "runs").exists()
    assert stoker.train(*SMALL, *ON_TRUST, out="trusting").summary["state"] == "done"
    assert (
        "self-check"
        in stoker(
            "eval",
            "trusting/checkpoints/best.safetensors",
            "--set",
            "runtime.self_check=true",
            status=2,
        ).stderr
    )
    plant(stoker, -1, 0)
    assert stem_engine(stoker.train(*SMALL)) == fastest
    assert "failed" not in stoker("check", "tiny.json", *SMALL).stderr


def test_a_faulty_algorithm_of_cublas_is_passed_over(stoker):
    for algorithm in (101, 102):
        forget(stoker)
        plant(stoker, algorithm, WRONG)
        engines = set(engines_of(stoker.train(*SMALL, out=str(algorithm))).values())
        assert engines & {101, 102} == {101, 102} - {algorithm}


def test_a_gpu_that_allows_one_process_is_checked_in_that(stoker, favourite):
    engine = find_favourite(stoker, favourite)
    stoker.environment["SIM_EXCLUSIVE"] = "1"
    plant(stoker, engine, WRONG)
    assert_trained_soundly(stoker.train(*SMALL), favourite)
    assert "runs in this process, since" in (stoker.run.path / "log.txt").read_text()
    forget(stoker)
    plant(stoker, engine, ILLEGAL_ADDRESS)
    assert "start again" in stoker("train", "tiny.json", *SMALL, status=2).stderr


def test_verdicts_that_cannot_be_kept_or_read_cost_only_time(stoker):
    cache = stoker.folder / ".cache/stoker/gpus"
    cache.touch()
    run = stoker.train(*SMALL)
    assert "nothing can be written" in (run.path / "log.txt").read_text()
    cache.unlink()
    assert is_checked(stoker, out="kept")
    (file,) = cache.iterdir()
    file.write_bytes(b"\0[]\n" + file.read_bytes()[:-30])
    assert is_checked(stoker, out="cut")
    assert not is_checked(stoker, out="mended")
    assert Run(stoker.folder / "mended").hash == run.hash


def test_a_child_that_is_killed_condemns_no_engine(stoker):
    process = stoker.start("check", "tiny.json")
    wait_until(lambda: any((stoker.folder / ".cache/stoker/gpus").glob("*")), "a verdict")
    os.kill(children_of(process.pid)[0], signal.SIGKILL)
    assert "ended by SIGKILL" in process.communicate()[1]
    assert process.returncode == 1
    assert "failed" not in stoker("check", "tiny.json").stderr
