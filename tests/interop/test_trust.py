"""`ece`, the interval and Grad-CAM, against scikit-learn, SciPy and autograd."""

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file
from scipy import special, stats

from harness import TINY, sets, write_json
from judges import hubs, images, models, trust


@pytest.mark.parametrize("loss", ["softmax", "bce"])
def test_ece_and_the_interval_of_a_run(stoker, loss):
    stoker.train(*sets(f'loss={{"type": "{loss}"}}'))
    words = ("--limit", 1000, "--features", "classifier", "-o", "f.npy", "--predictions", "out")
    result = stoker.json("eval", "run", *words)
    logits = np.load(stoker.folder / "f.npy").astype(np.float64)
    truths = np.loadtxt(stoker.folder / "out/rank-00000.csv", str, delimiter=",", skiprows=1)[:, 1]
    labels = np.array([result["classes"].index(truth) for truth in truths])
    assert result["ece"] == pytest.approx(trust.ece(logits, labels, loss == "bce"), abs=1e-9)
    losses = -special.log_softmax(logits, 1)[np.arange(len(labels)), labels]
    for metric, values in {"top1": logits.argmax(1) == labels, "loss": losses}.items():
        low, high = stats.bootstrap(
            [values], np.mean, method="percentile", rng=0
        ).confidence_interval
        got = stoker.json("eval", "run", "--limit", 1000, "--metrics", metric)["interval"]
        assert got == pytest.approx([low, high], abs=0.1 * (high - low))


def assert_explains(stoker, model, file, wanted, *words):
    got = stoker.json("predict", model, file, "--explain", "why.png", *words)["explanation"]
    print(f"the worst is {(torch.tensor(got['map']) - wanted).abs().max():.1e} apart")
    assert wanted.max() == 1
    torch.testing.assert_close(torch.tensor(got["map"]).float(), wanted, atol=2e-3, rtol=0)
    assert max(Image.open(stoker.folder / "why.png").size) == 448


@pytest.mark.parametrize(
    "name",
    [
        "google/vit-base-patch16-224",
        "timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k",
        "timm/convnext_atto.d2_in1k",
        "timm/efficientnet_b0.ra_in1k",
        "timm/mobilenetv3_small_100.lamb_in1k",
        "timm/resnet18.a1_in1k",
    ],
)
def test_a_hubs_model(stoker, name):
    hubs.go_online(stoker)
    (file,) = hubs.write_pictures(stoker.folder, [(95, 120)])
    is_timms = name.startswith("timm/")
    wanted = (
        trust.of_timm(f"hf-hub:{name}", file) if is_timms else trust.of_transformers(name, file)
    )
    assert_explains(stoker, f"hf://{name}", file, wanted)


@pytest.mark.parametrize(
    ("spec", "layer"),
    [
        ({"arch": "wrn16_4"}, "relu"),
        ({"arch": "osnet_x0_25"}, "conv5"),
        ({"arch": "resnet18", "last_stride": 1, "neck": True}, "layer4"),
        (
            {
                "layers": [
                    *TINY["model"]["layers"][:6],
                    {"type": "flatten"},
                    {"type": "linear", "out": 9},
                    {"type": "batch_norm"},
                    {"type": "gelu"},
                    {"type": "linear"},
                ]
            },
            "5",
        ),
    ],
)
def test_a_checkpoint(stoker, spec, layer):
    """In the last three, a batch norm lies between the layer and the logits."""
    torch.manual_seed(0)
    model = hubs.unsettle(models.build(spec, (3, 48, 48), 10))
    save_file(model.state_dict(), stoker.folder / "start.safetensors")
    data = {
        "dataset": "shapes",
        "size": 48,
        "channels": 3,
        "limit": 20,
        "mean": [0.5],
        "std": [0.25],
    }
    write_json(
        stoker.folder / "small.json",
        {"data": data, "model": spec | {"classes": 10}, "train": {"batch_size": 4}},
    )
    stoker.start_from("start.safetensors")
    picture = images.photo(np.random.default_rng(0), 48, 48).convert("RGB")
    picture.save(stoker.folder / "one.png")
    inputs = (torch.tensor(np.array(picture)).permute(2, 0, 1)[None] / 255 - 0.5) / 0.25
    assert_explains(
        stoker, "run", "one.png", trust.grad_cam(model, model.get_submodule(layer), inputs)
    )
