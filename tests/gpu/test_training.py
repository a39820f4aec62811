"""A tiny model, end to end on the simulated GPU."""

import array
import json

import pytest

from harness import EVERYTHING, OVERFLOWING, PER_EPOCH, PROBING, SAVED, STEPS, sets, write_json
from simulated import ON_TRUST, assert_agrees_with_ref, assert_same_gradients, traced


def test_it_trains_and_sweeps_as_ref_does(stoker):
    runs = assert_agrees_with_ref(stoker, *sets('steering=[{"step": 13, "do": "lr-find"}]'))
    got, want = ([p["loss"] for p in run.records("lr-find")[0]["points"][:25]] for run in runs)
    assert got == pytest.approx(want, rel=1e-3)


def test_it_trains_as_ref_does_in_bf16(stoker):
    assert_agrees_with_ref(stoker, "--set", "optimizer.lr=0.002", precision="bf16", tolerance=0.03)


def test_tf32_is_near_f32_and_not_the_same(stoker):
    words = ("--stop-at", 5, *sets("optimizer.lr=0.002"))
    exact, rounded = (
        stoker.train(*words, *sets(f"runtime.precision={name}"), out=name)
        for name in ("f32", "tf32")
    )
    assert_same_gradients(rounded, exact, 0.01)
    with pytest.raises(AssertionError):
        assert_same_gradients(rounded, exact, 1e-5)


def test_a_step_that_overflows_in_f16_is_made_again_under_a_smaller_scale(stoker):
    words = (*OVERFLOWING, *sets("optimizer.lr=1e-5", "train.epochs=2"))
    straight, ref = assert_agrees_with_ref(stoker, *words, precision="f16", tolerance=0.01)
    assert_same_gradients(
        straight, stoker.train(*words, *sets("runtime.precision=f32"), out="f32"), 0.1
    )
    assert len(straight.records("step")) == 2 * PER_EPOCH
    for run in (straight, ref):
        assert b"loss_scale_halvings" in run.checkpoint(2 * PER_EPOCH).read_bytes()


def test_without_a_graph_the_kernels_give_the_same_bits(stoker, untouched):
    stoker.environment["SIM_CAPTURES"] = "0"
    lines = traced(stoker, "train", "tiny.json", "--out", "run")
    assert "graph" not in lines
    assert stoker.run.result() == untouched.result()
    assert (stoker.run.path / "log.txt").read_text().count("launched one by one") == 1


def test_weights_and_gradients_are_converted_together(stoker):
    """So another convolution adds no kernel of Stoker's own to a step."""

    def kernels(depth):
        layers = [{"type": "conv", "out": 8}] * depth + [{"type": "flatten"}, {"type": "linear"}]
        words = sets(f"model.layers={json.dumps(layers)}")
        return traced(stoker, "bench", "tiny.json", "--steps", 1, *ON_TRUST, *words).count("kernel")

    assert kernels(2) == kernels(5) > 0


def test_a_model_with_biases_and_no_batch_norm(stoker):
    layers = '[{"type": "conv", "out": 5, "bias": true}, {"type": "flatten"}, {"type": "linear"}]'
    assert_agrees_with_ref(stoker, *sets(f"model.layers={layers}", 'optimizer={"type": "adamw"}'))


# One activation that rounds to another level moves a loss by far more than a float's own error.
@pytest.mark.parametrize(("first", "tolerance"), [(1, 1e-3), (0, 2e-2)], ids=["exact", "quantized"])
def test_every_technique_at_once(stoker, first, tolerance):
    algorithms = EVERYTHING["compression"][first:]
    write_json(stoker.folder / "tiny.json", EVERYTHING | {"compression": algorithms})
    words = sets("train.epochs=5", 'optimizer={"lr": 0.02, "sam": true}', "train.early_stop=false")
    straight, _ = assert_agrees_with_ref(stoker, *words, tolerance=tolerance)
    search = 'steering=[{"step": 2, "do": "lr-find"}]'
    run = stoker.train(*words, *sets("runtime.precision=f32", search), "--stop-at", 6, out="again")
    stoker("resume", "again")
    assert run.tensors(15) == straight.tensors(15)


def test_a_probe_on_cached_features(stoker):
    write_json(stoker.folder / "tiny.json", PROBING)
    cold, _ = assert_agrees_with_ref(stoker)
    assert stoker.train(*sets("runtime.precision=f32"), out="warm").result() == cold.result()
    assert "all are in the cache" in (stoker.folder / "warm/log.txt").read_text()


def test_auto_takes_the_gpu_in_bf16(untouched):
    assert (untouched.summary["device"], untouched.summary["precision"]) == ("cuda", "bf16")


def test_the_order_of_threads_changes_no_bit(stoker, untouched):
    stoker.environment["SIM_DESCENDING"] = "1"
    assert stoker.train().result() == untouched.result()


@pytest.mark.parametrize(("first", "second"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_checkpoint_moves_between_the_two(stoker, first, second):
    words = ("--device", first, "--set", "runtime.precision=f32")
    run, stayed = stoker.train(*words, "--stop-at", 15), stoker.train(*words, out="stayed")
    before = run.hash
    stoker("resume", "run", "--device", second, "--stop-at", 15)
    assert (run.summary["device"], run.hash) == (second, before)
    stoker("resume", "run")
    got, want = ([record["loss"] for record in each.records("step")] for each in (run, stayed))
    assert got == pytest.approx(want, rel=1e-3)


def test_it_predicts_and_gives_features_as_the_cpu_does(stoker):
    stoker.start_from(SAVED / "plain.pth")
    words = ("predict", "run", SAVED.parent / "images", "--batch-size", 3, "--features", "norm,fc")
    features = []
    for device in ("cuda", "cpu"):
        stoker(*words, "-o", device, "--device", device)
        features.append(list(array.array("f", (stoker.folder / device).read_bytes())))
    assert features[0] == pytest.approx(features[1], abs=1e-4)
    assert any(features[0])


def test_a_step_is_one_graph_queued_behind_the_last(stoker):
    """It launches no kernel of its own, allocates nothing, and copies only pinned memory."""
    lines = traced(stoker, "train", "tiny.json", "--stop-at", PER_EPOCH - 1)
    first = lines.index("graph")
    assert lines[first : first + PER_EPOCH - 1] == ["graph"] + ["graph, behind another"] * 8


def test_evaluation_works_ahead_too(stoker):
    lines = traced(stoker, "train", "tiny.json", script="key e\nwait event eval")
    assert lines.count("graph") == 2  # the raw weights, and the average
    assert lines.count("graph, behind another") == 2 * 9


def test_the_update_behind_a_divergence_is_skipped(stoker):
    steering = 'steering=[{"step": 12, "do": "set optimizer.lr 1e30"}]'
    words = ("train", "tiny.json", "--set", steering, "--out", "run")
    lines = traced(stoker, *words, status=1)
    assert [line for line in lines if line.startswith("graph")][-3:] == [
        "graph",  # step 13, which ruins the weights,
        "graph, behind another",  # 14, which finds that out,
        "graph, behind another",  # and 15
    ]
    assert stoker.run.summary["step"] == 13
    assert stoker.json("replay", "run")["result"] == "identical"


def test_a_gpu_that_is_lost_costs_only_the_steps_since_the_checkpoint(stoker, untouched):
    run = stoker.train("--stop-at", 12)
    failing = {**stoker.environment, "SIM_FAIL_AT": "4"}
    assert "CUDA failed while computing" in stoker("resume", "run", env=failing, status=1).stderr
    assert run.summary["state"] == "failed"
    assert run.saved_steps()[-1] == 12
    stoker("resume", "run")
    assert run.summary["step"] == STEPS
    assert run.result() == untouched.result()


def test_bench_times_every_step_that_it_begins(stoker):
    lines = traced(stoker, "bench", "tiny.json", "--steps", 5, "--synthetic")
    assert lines[-8:] == ["graph"] * 4 + ["graph, behind another"] * 4
