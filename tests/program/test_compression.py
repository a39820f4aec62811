"""Schedules, stages and refusals. What the algorithms compute is judged in tests/interop."""

import json
from array import array

import pytest

from harness import COMPRESSIBLE, PER_EPOCH, STEPS, TINY, command, sets, write_json

SPARSITY = {"type": "sparsity", "target": 0.7, "initial": 0.1, "begin": 0.5, "end": 3, "every": 4}
PRUNING = {"type": "pruning", "target": 0.3, "begin": 1, "end": 2, "every": 3}
ALL = [SPARSITY, PRUNING, {"type": "quantization", "begin": 2.5, "calibration": 40}]


@pytest.fixture
def stoker(stoker):
    write_json(stoker.folder / "tiny.json", TINY | {"model": COMPRESSIBLE})
    return stoker


def using(*algorithms):
    return sets(f"compression={json.dumps(algorithms)}", "checkpoint.keep=9")


def zeros(run, step, prefix):
    """The names and places of the weights that are zero, and how many weights there are."""
    tensors = run.tensors(step)
    weights = {n: array("f", tensors[f"{prefix}{n}.weight"]) for n in ("stem", "4.0", "classifier")}
    found = {
        (n, i) for n, values in weights.items() for i, value in enumerate(values) if value == 0
    }
    return found, sum(map(len, weights.values()))


def test_sparsity_follows_its_curve_and_then_freezes(stoker):
    run = stoker.train(*using(SPARSITY))
    records = run.records("compression")
    assert [r["step"] for r in records] == [1, 5, 9, 10, 13, 17, 20, 21, 25, 29, 30, 40]
    assert [r["stage"] for r in records] == ["uncompressed", *["partial"] * 9, "full", "full"]
    for record in records[1:]:
        level = 0.7 - 0.6 * max(1 - (record["step"] - 5) / 25, 0) ** 3
        assert record["sparsity"]["level"] == pytest.approx(level)
        assert record["zero_weights"] == pytest.approx(level, abs=1e-3)
    found, count = zeros(run, 30, "model.")
    assert len(found) / count == pytest.approx(0.7, abs=1e-3)
    assert zeros(run, 20, "model.")[0] < found
    assert all(zeros(run, 40, prefix)[0] == found for prefix in ("model.", "ema.", "mask."))


def test_what_is_excluded_is_left_alone(stoker):
    run = stoker.train(*using(SPARSITY | {"exclude": ["stem"]}))
    assert {name for name, _ in zeros(run, STEPS, "model.")[0]} == {"4.0", "classifier"}


def test_best_and_stopping_early_wait_for_the_full_stage(stoker):
    still = sets(
        "optimizer.lr=1e-9", "schedule=[]", "train.epochs=9", "train.early_stop.patience=1"
    )
    assert stoker.train(*still, out="plain").summary["epoch"] < 6
    run = stoker.train(*still, *using(PRUNING, SPARSITY | {"end": 6}), "--stop-at", 59)
    assert run.summary["best"] is None
    assert not (run.checkpoints / "best.safetensors").exists()
    assert "before their compression was complete" in stoker("export", "run", "-o", "a.onnx").stderr
    stoker("resume", "run")
    assert [r["best"] for r in run.records("eval")[:6]] == [False] * 5 + [True]
    assert run.summary["epoch"] > 6
    assert stoker("export", "run", "-o", "a.onnx").stderr == ""


@pytest.mark.parametrize("device", [pytest.param("ref", marks=pytest.mark.long), "cpu"])
def test_resuming_anywhere_and_sweeping_change_nothing(stoker, device):
    words = (*using(*ALL), "--device", device)
    untouched = stoker.train(*words, out="untouched")
    run = stoker.train(*words, script=f"wait step 4\n{command('lr-find')}wait event lr-find")
    for step in (5, 6, 13, 14, 20, 24, 25, 26, 31, STEPS):
        stoker("resume", "run", "--stop-at", step)
    assert run.result() == untouched.result()
    assert run.tensors(STEPS) == untouched.tensors(STEPS)
    assert stoker.json("replay", "run")["result"] == "identical"


def test_the_loss_is_against_the_starting_weights_and_others_see_the_same_model(stoker):
    start = stoker.train(out="start").summary["best"]["value"]
    said = stoker("train", "tiny.json", "--out", "run", *using(*ALL), *sets("model.weights=start"))
    assert "missing" not in said.stdout
    summary, last = stoker.run.summary, stoker.run.records("compression")[-1]
    assert last["accuracy_lost"] == pytest.approx(start - summary["val"]["value"])
    assert summary["compression"].items() <= last.items()
    assert last["quantizers"] == 8
    same = sets(f"runtime.precision={stoker.run.experiment['runtime']['precision']}")
    assert stoker.json("eval", "run", *same)["loss"] == pytest.approx(summary["test"]["loss"], 1e-2)

    assert stoker.json("export", "run", "-o", "small.onnx")["quantized"]
    stoker("export", "start", "-o", "whole.onnx")
    small, whole = ((stoker.folder / f"{name}.onnx").stat().st_size for name in ("small", "whole"))
    assert small < 0.4 * whole
    assert "not quantised" in stoker("export", "run", "-o", "bare.safetensors").stderr
    assert not stoker.json("export", "bare.safetensors", "-o", "again.onnx")["quantized"]


def test_a_plateau_waits_too(stoker):
    still = sets("optimizer.lr=1e-9", 'schedule=[{"type": "plateau", "patience": 0}]')
    still += sets("train.epochs=12", "ema=false")
    run = stoker.train(*still, *using(SPARSITY | {"power": 1, "end": 11}))
    assert {step["lr"] for step in run.records("step")} == {1e-9}
    assert stoker.train(*still, out="plain").records("step")[-1]["lr"] < 1e-9


def test_sparsity_is_of_what_pruning_leaves_and_both_can_be_kept(stoker):
    run = stoker.train(*using(SPARSITY | {"end": 1}, PRUNING))
    found, count = zeros(run, STEPS, "model.")
    left = 8 * 27 + 8 * 8 * 9 + 6 * 8 * 36
    assert (count - len(found)) / left <= 0.3

    start = sets("model.weights=run")
    assert "fill in the zeros" in stoker("check", "tiny.json", *start, *using(ALL[2])).stderr
    again = using(*(spec | {"begin": 0, "end": 0} for spec in (SPARSITY, PRUNING)), ALL[2])
    assert "fill in" not in stoker("check", "tiny.json", *start, *again).stderr
    kept, _ = zeros(stoker.train(*start, *again, out="again"), STEPS, "model.")
    assert kept <= found
    assert (count - len(kept)) / left <= 0.3


def test_what_pruning_will_do_is_said_first(stoker):
    said = stoker("check", "tiny.json", *using(PRUNING)).stderr
    assert "pruning will remove 42.1% of the filters" in said
    assert "pruning leaves out classifier: it gives the logits" in said


@pytest.mark.parametrize(
    ("algorithms", "problem"),
    [
        ([PRUNING | {"target": 0.5}], "compression.0.target: 0.5 cannot be reached"),
        ([PRUNING | {"exclude": ["4.0"]}], "cannot prune stem, 4.0: it is excluded, or shares"),
        ([SPARSITY | {"exclude": ["*"]}], "no convolution or linear layer is left"),
        ([SPARSITY | {"exclude": ["stam"]}], 'the nearest layer is "stem"'),
        ([PRUNING, SPARSITY | {"end": 5}], "compression.1.end: that is after 5 epochs"),
        ([{"type": "sparsity", "begin": 5}], "compression.0.begin: that is after 5 epochs"),
        ([PRUNING | {"exclude": ["2"]}], "it is excluded"),
        ([{"type": "quantization", "begin": 4.5}], "train.epochs is 4"),
        ([SPARSITY | {"end": 0.2}], "before its begin"),
        ([SPARSITY | {"initial": 0.8}], "above its target"),
        ([SPARSITY | {"target": 1}], "compression.0.target"),
        ([SPARSITY, SPARSITY], "of that type already"),
    ],
)
def test_what_cannot_be_reached_is_refused(stoker, algorithms, problem):
    said = stoker("train", "tiny.json", "--out", "run", *using(*algorithms), status=2)
    assert problem in said.stderr
    assert not stoker.run.path.exists()


def test_a_run_cannot_be_cut_short_of_its_target(stoker):
    stoker.train(*using(SPARSITY), "--stop-at", PER_EPOCH)
    said = stoker("resume", "run", *sets("train.epochs=2"), status=2).stderr
    assert "compression.0.end" in said


def test_the_panel(stoker):
    script = 'wait step 20\nexpect "Compression  partial"\nexpect "int8 not yet"\n'
    script += 'expect "pruning 30/30%"\nexpect "filters 42.1%"\nwait state done\n'
    stoker.train(*using(*ALL), script=script + 'expect "int8 8 quantisers"')
    stoker("attach", "run", script='expect "Compression  full"\nexpect "sparsity 70/70%"')
