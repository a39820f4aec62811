"""A small ViT and a small ConvNeXt V2 on the simulated GPU, and who computes attention there."""

import pytest

from harness import sets
from simulated import (
    FUSED,
    ON_TRUST,
    PRECISIONS,
    assert_agrees_with_ref,
    assert_same_gradients,
    choices,
    forget,
    traced,
    use,
)


@pytest.mark.parametrize(("precision", "tolerance"), PRECISIONS)
@pytest.mark.parametrize("model", ["vit", "convnext"])
def test_it_trains_as_ref_does_and_resumes_exactly(stoker, model, precision, tolerance):
    use(stoker, model)
    straight, ref = assert_agrees_with_ref(stoker, precision=precision, tolerance=tolerance)
    assert_same_gradients(straight, ref, 3 * tolerance)
    run = stoker.train(*sets(f"runtime.precision={precision}"), "--stop-at", 6, out="again")
    stoker.environment["SIM_DESCENDING"] = "1"
    stoker("resume", "again")
    assert run.result() == straight.result()


@pytest.mark.parametrize(
    ("tune", "epilogues", "product"),
    [("lora", "1", "product bias residual"), ("all", "0", "product residual")],
)
def test_a_linear_layer_adds_what_follows_it(stoker, tune, epilogues, product):
    """With LoRA both terms of a sum are products. Without epilogues the bias comes afterwards."""
    use(stoker, "vit")
    forget(stoker)
    stoker.environment["SIM_EPILOGUES"] = epilogues
    words = sets(f"model.tune={tune}", "train.epochs=1")
    assert_same_gradients(*assert_agrees_with_ref(stoker, *words, tolerance=1e-4), 3e-4)
    assert product in traced(stoker, "train", "tiny.json", *words, *sets("runtime.precision=f32"))


@pytest.mark.parametrize("capability", [80, 90, 89])
def test_cudnn_compiles_both_passes_of_a_real_vit(stoker, capability):
    stoker.environment["SIM_CAPABILITY"] = str(capability)
    words = sets("model.arch=vit_tiny_patch16_224", "train.batch_size=2", "data.limit=2")
    assert choices(stoker, "resnet18", *words, *ON_TRUST) == [FUSED, FUSED]


@pytest.mark.parametrize(
    ("machine", "setting", "reasons"),
    [
        ({}, "runtime.precision=f32", ["only for bf16 and f16"] * 2),
        ({}, "model.config.heads=4", ["does not take this shape"] * 2),
        ({"SIM_CAPABILITY": "75"}, "seed=1", ["needs compute capability 8.0"] * 2),
        ({"SIM_CAPABILITY": "120"}, "seed=1", [FUSED, "not deterministic"]),
        ({"SIM_LOADS_KERNELS": "0"}, "seed=1", ["cuDNN answered"] * 2),
        ({"SIM_FUSION_FAULT": "1"}, "seed=1", ["where it should give"] * 2),
        ({"SIM_FUSION_FAULT": "2"}, "seed=1", ["other bits"] * 2),
    ],
    ids=["f32", "narrow heads", "T4", "blackwell", "no plan", "wrong", "unsteady"],
)
def test_stokers_kernel_takes_over(stoker, machine, setting, reasons):
    use(stoker, "vit")
    forget(stoker)
    stoker.environment |= machine
    said = choices(stoker, "tiny.json", "--set", setting)
    assert all(reason in choice for reason, choice in zip(reasons, said)), said


def test_a_kernel_that_failed_its_check_does_not_train(stoker):
    use(stoker, "vit")
    forget(stoker)
    stoker.environment["SIM_FUSION_FAULT"] = "1"
    words = ("--stop-at", 3, *sets("runtime.precision=bf16"))
    lines = traced(stoker, "train", "tiny.json", "--out", "run", *words)
    assert not any(line.startswith("fusion") for line in lines)
    assert_same_gradients(stoker.run, stoker.train(*words, "--device", "ref", out="ref"), 0.09)


def test_a_change_of_kernel_is_told_on_resuming(stoker):
    use(stoker, "vit")
    run = stoker.train("--stop-at", 1, *sets("runtime.precision=bf16"))
    forget(stoker)
    stoker.environment["SIM_LOADS_KERNELS"] = "0"
    said = stoker("resume", "run", "--stop-at", 2)
    assert "attention_backward fused" in said.stdout + said.stderr
    assert run.summary["step"] == 2


def test_a_large_batch_goes_in_pieces(stoker):
    """On a GPU this small, 65 samples make two pieces that share a sample."""
    use(stoker, "vit")
    words = (
        *sets("data.limit=65", "train.batch_size=65", "model.config.depth=1"),
        "--stop-at",
        1,
        *ON_TRUST,
    )
    whole = stoker.train(*words, out="whole")
    stoker.environment["SIM_PROCESSORS"] = "1"
    lines = traced(stoker, "train", "tiny.json", "--out", "run", *words)
    assert lines.count("fusion of 17") == 2 * 2  # the warm-up and the capture
    assert stoker.run.hash == whole.hash
