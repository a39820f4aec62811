"""An LSTM, a GRU and a small GPT on the simulated GPU, which works a step ahead of the host."""

import json

import pytest

from harness import sets
from simulated import (
    FUSED,
    PRECISIONS,
    assert_agrees_with_ref,
    assert_same_gradients,
    choices,
    forget,
    traced,
    use,
)

MODELS = ["lstm", "gru", "gpt"]
PER_EPOCH = 4
F32 = sets("runtime.precision=f32")


@pytest.mark.parametrize(("precision", "tolerance"), PRECISIONS)
@pytest.mark.parametrize("model", MODELS)
def test_it_trains_as_ref_does_and_resumes_exactly(stoker, model, precision, tolerance):
    """A sweep, an evaluation and a stop all come while a state is being carried."""
    use(stoker, model)
    straight, ref = assert_agrees_with_ref(stoker, precision=precision, tolerance=tolerance)
    assert straight.summary["step"] == 3 * PER_EPOCH
    assert_same_gradients(straight, ref, 3 * tolerance)
    looks = json.dumps([{"step": 2, "do": "lr-find"}, {"step": 3, "do": "eval"}])
    words = sets(f"runtime.precision={precision}", f"steering={looks}", "lr_search.steps=8")
    run = stoker.train(*words, "--stop-at", PER_EPOCH + 2, out="again")
    stoker.environment["SIM_DESCENDING"] = "1"
    stoker("resume", "again")
    assert run.result() == straight.result()


@pytest.mark.parametrize("model", MODELS)
def test_it_scores_and_continues_a_text_as_the_cpu_does(stoker, model):
    use(stoker, model)
    stoker.train(*F32)
    for words in (("eval", "--batch-size", 1), ("eval", "--batch-size", 5)):
        got, want = (
            stoker.json(*words, "run", "--data", "text.txt", "--device", device)
            for device in ("cuda", "cpu")
        )
        assert got["samples"] == want["samples"]
        assert got["loss"] == pytest.approx(want["loss"], rel=1e-5)
    words = ("generate", "run", "--prompt", "mind the", "--length", 30, "--seed", 1)
    got, want = (stoker.json(*words, "--device", device) for device in ("cuda", "cpu"))
    assert got == want
    assert len(set(got["tokens"])) > 5


def test_the_state_moves_to_the_cpu_in_the_middle_of_an_epoch(stoker):
    use(stoker, "lstm")
    run, stayed = stoker.train(*F32, "--stop-at", PER_EPOCH + 2), stoker.train(*F32, out="stayed")
    stoker("resume", "run", "--device", "cpu")
    assert_same_gradients(run, stayed, 1e-4)


def test_a_step_of_a_recurrence_is_one_graph_queued_behind_the_last(stoker):
    use(stoker, "lstm")
    lines = traced(stoker, "train", "tiny.json", "--stop-at", PER_EPOCH - 1)
    first = lines.index("graph")
    assert lines[first : first + PER_EPOCH - 1] == ["graph"] + ["graph, behind another"] * 2


def test_a_fused_kernel_must_heed_the_mask(stoker):
    use(stoker, "gpt")
    assert choices(stoker, "tiny.json") == [FUSED, FUSED]
    forget(stoker)
    stoker.environment["SIM_FUSION_FAULT"] = "3"
    assert all("failed the self-check" in choice for choice in choices(stoker, "tiny.json"))
