"""The real cuDNN plans every convolution of every shipped model, in all three passes."""

import pytest

from harness import sets
from judges.cases import ARCHITECTURES
from simulated import ON_TRUST, traced

H100 = [(90, "bf16"), (90, "f32")]
OTHERS = [(120, "bf16"), (100, "bf16"), (89, "bf16"), (86, "bf16"), (80, "tf32"), (75, "f16")]

# The recipes that are not named here have the model of one that is.
RECIPES = ["baseline", "fashion", "fashion-best", "mobilenet", "resnet18", "resnet20", "shapes"]
CASES = [(recipe, None, *gpu) for recipe in RECIPES for gpu in H100 + OTHERS] + [
    ("resnet18" if case["data"]["size"][0] > 32 else "resnet20", arch, *gpu)
    for arch, case in ARCHITECTURES.items()
    for gpu in H100
]


@pytest.fixture(scope="module")
def layers_of():
    """Each model's layers, by its recipe and architecture. They are the same on every GPU."""
    return {}


@pytest.mark.parametrize(("recipe", "arch", "capability", "precision"), CASES)
def test_every_convolution_gets_the_engine_that_it_should(
    stoker, layers_of, recipe, arch, capability, precision
):
    stoker.environment["SIM_CAPABILITY"] = str(capability)
    words = sets(
        f"runtime.precision={precision}", "data.mean=0.5", "data.std=0.5", "data.limit=128"
    )
    words += ON_TRUST + (sets(f"model.arch={arch}") if arch else [])
    if (recipe, arch) not in layers_of:
        layers_of[recipe, arch] = stoker.json("check", recipe, "--device", "ref", *words)["layers"]
    layers = layers_of[recipe, arch]
    convolutions = sum(layer["type"] == "conv" for layer in layers)
    plans = [line.split()[2:] for line in traced(stoker, "check", recipe, *words) if "plan" in line]
    # Three passes in training, but none back to the pixels; and one in evaluation.
    assert len(plans) >= 4 * convolutions - 1 > 0
    assert all(notes in ([], ["tensor-cores"]) for notes in plans)
    depthwise = sum(layer["parameters"] / layer["output"][0] in (9, 25) for layer in layers[1:])
    assert plans.count([]) <= 4 * depthwise if precision != "f32" else not any(plans)


def test_the_batch_that_is_timed_on_hardware(stoker):
    words = ("check", "resnet18", "--set", "train.batch_size=256", *ON_TRUST)
    assert 2e9 < stoker.json(*words)["memory_bytes"] < 8e9
    plans = [line for line in traced(stoker, *words) if "plan" in line]
    assert {line.split(maxsplit=2)[2] for line in plans} == {"tensor-cores"}


@pytest.mark.parametrize(("capability", "precision"), H100 + OTHERS)
def test_a_convnexts_patches_and_windows_get_engines(stoker, capability, precision):
    stoker.environment["SIM_CAPABILITY"] = str(capability)
    words = sets("model.arch=convnextv2_atto", f"runtime.precision={precision}", "data.limit=128")
    lines = traced(
        stoker, "check", "resnet18", *words, *ON_TRUST, *sets("data.mean=0.5", "data.std=0.5")
    )
    plans = [line.split()[2:] for line in lines if "plan" in line]
    assert len(plans) >= 4 * 16 - 1  # the stem, three that halve, and twelve blocks
    assert all(notes in ([], ["tensor-cores"] * (precision != "f32")) for notes in plans)
