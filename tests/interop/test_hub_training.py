"""Fine-tuning the hub's models, beside the libraries that they are for.

The images are one batch, so that their order cannot matter. Weights come back by an exported
folder, and so under each library's own names.
"""

import shutil

import numpy as np
import peft
import pytest
import timm
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file

from harness import sets, write_json
from judges import hubs, images

STEPS, MOMENTUM = 10, 0.1
# Each with the side to train at, and a rate at which the loss falls well but does not vanish. Where
# there are ReLUs, one unit that rounds to the other side of a kink moves a gradient by as much as
# 1e-2, and PyTorch's own f32 gradients of this ResNet-50 are up to 7e-2 from its f64 ones. So those
# have a tolerance too. test_judges.py holds the same architectures tightly, away from their kinks.
MODELS = {
    "facebook/dinov2-small": (56, 5e-6),
    "google/vit-base-patch16-224": (64, 3e-4),
    "microsoft/resnet-50": (96, 1e-5, 0.15),
    "timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k": (224, 1e-4),
    "timm/convnext_atto.d2_in1k": (96, 3e-4),
    "timm/efficientnet_b0.ra_in1k": (96, 1e-5),
    "timm/mobilenetv3_small_100.lamb_in1k": (128, 3e-6, 0.03),
    "timm/resnet18.a1_in1k": (96, 3e-5, 0.03),
}


class Contest:
    def __init__(self, stoker, name, side, rate, tolerance=1e-3, **model):
        self.stoker, self.name, self.rate, self.tolerance = stoker, name, rate, tolerance
        random = np.random.default_rng(0)
        self.files = [stoker.folder / f"photos/{index}/0.png" for index in range(2)]
        for file in self.files:
            file.parent.mkdir(parents=True)
            # Without grain, a max pool would have ties for rounding to break.
            pixels = 0.8 * np.array(images.photo(random, side, side).convert("RGB"))
            Image.fromarray(np.uint8(pixels + random.uniform(0, 50, pixels.shape))).save(file)
        experiment = {
            "data": {"train": "photos", "size": side, "crop_fraction": 1, "val_fraction": 0},
            "model": {"weights": f"hf://{name}", **model},
            "optimizer": {"type": "sgd", "lr": rate, "momentum": MOMENTUM},
            "ema": False,
            "train": {"epochs": STEPS, "batch_size": 2},
            "checkpoint": {"keep": 1},
            "runtime": {"device": "cpu", "precision": "f32"},
        }
        write_json(stoker.folder / "tiny.json", experiment)
        stoker.train("--stop-at", 0)

    def exported(self, run):
        folder = self.stoker.folder / f"{run}-export"
        self.stoker("export", run, "-o", f"{folder}/")
        if self.name.startswith("timm/"):
            return timm.create_model(f"local-dir:{folder}", pretrained=True).train()
        return transformers.AutoModelForImageClassification.from_pretrained(folder).train()

    def loss(self, model):
        data = self.stoker.run.experiment["data"]
        pixels = np.stack([Image.open(file) for file in self.files])
        batch = torch.tensor((pixels / 255 - data["mean"]) / data["std"]).permute(0, 3, 1, 2)
        output = model(batch.float())
        logits = getattr(output, "logits", output)
        return torch.nn.functional.cross_entropy(logits, torch.arange(len(batch)))

    def assert_same_losses(self, model):
        optimizer, theirs = torch.optim.SGD(model.parameters(), self.rate, MOMENTUM), []
        for _ in range(STEPS):
            optimizer.zero_grad()
            loss = self.loss(model)
            loss.backward()
            optimizer.step()
            theirs.append(loss.item())
        self.stoker("resume", "run")
        ours = [record["loss"] for record in self.stoker.run.records("step")]
        print(f"the loss goes from {theirs[0]:.4f} to {theirs[-1]:.4f}, and is at most")
        print(f"{np.abs(np.subtract(ours, theirs)).max():.1e} apart")
        assert theirs[-1] < 0.98 * theirs[0]
        assert ours == pytest.approx(theirs, abs=max(1e-3, self.tolerance / 20))
        return optimizer


@pytest.fixture
def stoker(stoker):
    hubs.go_online(stoker)
    yield stoker
    shutil.rmtree(stoker.folder)  # it may hold gigabytes


@pytest.mark.parametrize("name", MODELS)
def test_gradients_and_ten_steps_of_loss(stoker, name):
    contest = Contest(stoker, name, *MODELS[name])
    model = contest.exported("run")

    # At so high a rate, a step loses no digit of the gradient to the weights' rounding.
    stoker.train(*sets("optimizer.lr=1024"), "--stop-at", 1, out="leap")
    after = dict(contest.exported("leap").named_parameters())
    contest.loss(model).backward()
    wanted = {key: p.grad for key, p in model.named_parameters() if p.grad is not None}
    if name.startswith("google/"):  # its export has the positions resized, and so another table
        del wanted["vit.embeddings.position_embeddings"]
    errors = {
        key: ((p - after[key]) / 1024 - wanted[key]).norm().item()
        for key, p in model.named_parameters()
        if key in wanted
    }
    whole = np.linalg.norm([gradient.norm() for gradient in wanted.values()])
    print(f"the gradients are {np.linalg.norm([*errors.values()]) / whole:.1e} of their norm apart")
    for key, error in errors.items():
        assert error <= contest.tolerance * wanted[key].norm() + 1e-5 * whole, key
    contest.assert_same_losses(model)


@pytest.mark.parametrize(
    ("name", "side", "rate", "layers"),
    [
        ("timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k", 224, 3e-4, r"blocks.*(qkv|proj|fc.)"),
        ("timm/resnet18.a1_in1k", 64, 1e-3, r"layer.*(conv.|downsample.0)"),
    ],
)
def test_lora_learns_as_pefts_does(stoker, name, side, rate, layers):
    contest = Contest(stoker, name, side, rate, tune="lora", lora={"rank": 4, "alpha": 12})
    model = contest.exported("run").eval()
    peft.inject_adapter_in_model(peft.LoraConfig(r=4, lora_alpha=12, target_modules=layers), model)
    model.get_classifier().requires_grad_()
    start = load_file(stoker.run.checkpoint(0))
    learning = {
        f"model.{key.replace('.default', '')}": p
        for key, p in model.named_parameters()
        if p.requires_grad
    }
    assert learning.keys() == {key for key in start if key.startswith("model.")}
    for key, parameter in learning.items():
        parameter.data.copy_(start[key])
    optimizer = contest.assert_same_losses(model)

    # A hardly moves in so few steps, but its momentum is its last few gradients.
    end = load_file(stoker.run.checkpoint(STEPS))
    for key, parameter in learning.items():
        wanted = optimizer.state[parameter]["momentum_buffer"]
        got = end[key.replace("model.", "optimizer.momentum_buffer.", 1)]
        assert (got - wanted).norm() < 2e-2 * wanted.norm(), key
    merged = contest.loss(contest.exported("run").eval())
    assert merged.item() == pytest.approx(contest.loss(model).item(), abs=1e-3)
