"""PyTorch's side of the benchmark: `peer.py JOB EXPERIMENT.json WAY`, printing JSON.

The experiment is one that a run recorded, so every key is filled in, and the way is one of
compare.ways(). The optimizer is fused and a model of images channels-last, on the experiment's
device, in its precision and threads. On a GPU, cuDNN may time its engines and need not be
deterministic; and beside Stoker's f32 its convolutions take TF32, as they do by default. The way
named "defaults" is PyTorch as it comes: none of that tuning, and always in f32.
"""

import gzip
import importlib
import itertools
import json
import os
import resource
import sys
import time
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from bench.compare import TIMM_ARCHITECTURES
from judges import models, optimizers, texts

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
WARM_UP_STEPS, SECONDS = 3, 5


def build(experiment, shape):
    spec = experiment["model"]
    if spec.get("arch") not in TIMM_ARCHITECTURES:
        return models.build(spec, shape, spec["classes"])
    size = {"img_size": shape[1:]} if spec["arch"].startswith("vit") else {}
    timm = importlib.import_module("timm")  # whose memory the other models should not pay for
    return timm.create_model(spec["arch"], num_classes=spec["classes"], **size)


class Peer:
    unit = "images"

    def __init__(self, experiment, way):
        torch.manual_seed(experiment["seed"])
        torch.set_num_threads(experiment["runtime"]["threads"])
        self.experiment = experiment
        self.device = torch.device(experiment["runtime"]["device"])
        self.is_tuned = way != "defaults"
        self.precision = experiment["runtime"]["precision"] if self.is_tuned else "f32"
        self.layout = torch.channels_last if self.is_tuned else torch.contiguous_format
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=self.precision == "f16")
        torch.backends.cudnn.benchmark = self.is_tuned
        torch.backends.cuda.matmul.allow_tf32 = self.precision == "tf32"
        self.prepare(way)
        self.forward = self.model
        if "compiled" in way:  # with CUDA graphs, and in evaluation with the weights packed once
            os.environ["TORCHINDUCTOR_FREEZING"] = "1"
            self.forward = torch.compile(self.model, mode="reduce-overhead")

    def prepare(self, _way):
        experiment = self.experiment
        self.shape = (experiment["data"]["channels"], *experiment["data"]["size"])
        model = build(experiment, self.shape)
        self.model = model.to(self.device, memory_format=self.layout)
        self.optimizer = self.make_optimizer()

    def make_optimizer(self):
        tuning = {"fused": True} if self.is_tuned else {}
        return optimizers.plain(self.experiment["optimizer"], self.model.parameters(), **tuning)

    def batch(self):
        size, classes = self.experiment["train"]["batch_size"], self.experiment["model"]["classes"]
        images = torch.randn(size, *self.shape).to(self.device, memory_format=self.layout)
        return images, torch.randint(classes, (size,), device=self.device)

    def autocast(self):
        half = torch.float16 if self.precision == "f16" else torch.bfloat16
        return torch.autocast(self.device.type, half, enabled=self.precision in ("bf16", "f16"))

    def logits(self, images):
        with self.autocast():
            return self.forward(images.to(self.device, memory_format=self.layout)).float()

    def clock(self):
        """The time, once all that was queued is done."""
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        return time.perf_counter()

    def peak_bytes(self):
        if self.device.type == "cuda":
            return torch.cuda.max_memory_reserved(self.device)
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024

    def step(self, images, labels):
        smoothing = self.experiment["loss"]["label_smoothing"]
        self.optimizer.zero_grad()
        logits, labels = self.logits(images), labels.to(self.device)
        loss = functional.cross_entropy(logits, labels, label_smoothing=smoothing)
        self.scaler.scale(loss).backward()
        self.scaler.step(self.optimizer)
        self.scaler.update()


class TextPeer(Peer):
    """It carries its state from step to step, and clips the gradient, as Stoker does."""

    unit = "tokens"

    def prepare(self, way):
        torch.set_flush_denormal(True)
        experiment, spec = self.experiment, self.experiment["model"]
        self.shape = (experiment["train"]["batch_size"], experiment["data"]["sequence_length"])
        self.model = texts.build(without_nulls(spec), spec["classes"], self.shape[1])
        self.model.to(self.device)
        if "time first" in way:
            self.shape = self.shape[::-1]
            for layer in self.model.modules():
                layer.batch_first = False
        self.optimizer = self.make_optimizer()

    def batch(self):
        classes = self.experiment["model"]["classes"]
        return torch.randint(classes, (2, *self.shape), device=self.device)

    def logits(self, tokens):
        with self.autocast():
            return self.forward(tokens).float()

    def step(self, tokens, targets):
        self.optimizer.zero_grad()
        loss = functional.cross_entropy(self.logits(tokens).flatten(0, 1), targets.flatten())
        self.scaler.scale(loss).backward()
        if limit := self.experiment["optimizer"]["clip_norm"]:
            self.scaler.unscale_(self.optimizer)
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), limit, foreach=True)
        self.scaler.step(self.optimizer)
        self.scaler.update()


def without_nulls(spec):
    if isinstance(spec, dict):
        return {key: without_nulls(value) for key, value in spec.items() if value is not None}
    return [*map(without_nulls, spec)] if isinstance(spec, list) else spec


def repeat(peer, work):
    """One batch over and over, so that no time goes to loading."""
    inputs, labels = peer.batch()
    for _ in range(WARM_UP_STEPS):
        work(inputs, labels)
    count, start = 0, peer.clock()
    while count < WARM_UP_STEPS or time.perf_counter() - start < SECONDS:
        work(inputs, labels)
        count += 1
    return {
        f"{peer.unit}_per_second": count * labels.numel() / (peer.clock() - start),
        "peak_memory_bytes": peer.peak_bytes(),
    }


def train(peer):
    return repeat(peer, peer.step)


def fold_norms(model):
    """Each batch norm that is declared just after a convolution goes into that one's weights."""
    for parent in model.modules():
        for (name, layer), (norm_name, norm) in itertools.pairwise(list(parent.named_children())):
            if isinstance(layer, torch.nn.Conv2d) and isinstance(norm, torch.nn.BatchNorm2d):
                setattr(parent, name, fuse_conv_bn_eval(layer, norm))
                setattr(parent, norm_name, torch.nn.Identity())
    model.to(memory_format=torch.channels_last)


def evaluate(peer):
    fold_norms(peer.model.eval())
    with torch.no_grad():
        return repeat(peer, lambda inputs, _: peer.logits(inputs))


def export(peer):
    """Leaves the model beside the experiment, for runtimes.py."""
    path = Path(sys.argv[2]).with_name("model.onnx")
    torch.onnx.export(
        peer.model.to(memory_format=torch.contiguous_format).eval(),
        torch.zeros(1, *peer.shape),
        path,
        input_names=["images"],
        dynamic_axes={"images": {0: "batch"}},
        dynamo=False,
    )
    return str(path)


def read_split(name, data):
    def read(kind, offset):
        contents = gzip.decompress((FASHION_MNIST / f"{name}-{kind}-ubyte.gz").read_bytes())
        return torch.from_numpy(np.frombuffer(contents, np.uint8, offset=offset).copy())

    images = read("images-idx3", 16).reshape(-1, 1, 28, 28) / 255
    return (images - data["mean"][0]) / data["std"][0], read("labels-idx1", 8).long()


def demo(peer):
    """The demo's recipe on as many images, but with no validation, EMA or checkpoints."""
    experiment = peer.experiment
    data, train = experiment["data"], experiment["train"]
    images, labels = read_split("train", data)
    count = round(len(labels) * (1 - data["val_fraction"]))
    per_epoch = count // train["batch_size"]
    (cycle,) = experiment["schedule"]
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        peer.optimizer,
        experiment["optimizer"]["lr"],
        per_epoch * train["epochs"],
        pct_start=cycle["pct_start"],
        anneal_strategy=cycle["anneal"],
        cycle_momentum=cycle["cycle_momentum"],
        div_factor=cycle["div"],
        final_div_factor=cycle["final_div"],
    )
    for _ in range(train["epochs"]):
        for batch in torch.randperm(count).split(train["batch_size"])[:per_epoch]:
            peer.step(images[batch], labels[batch])
            schedule.step()

    images, labels = read_split("t10k", data)
    peer.model.eval()
    with torch.no_grad():
        logits = torch.cat([peer.logits(batch) for batch in images.split(train["batch_size"])])
    return {"top1": (logits.argmax(1).cpu() == labels).float().mean().item()}


if __name__ == "__main__":
    job = {"train": train, "eval": evaluate, "export": export, "demo": demo}[sys.argv[1]]
    recorded = json.loads(Path(sys.argv[2]).read_text())
    kind = TextPeer if "text" in recorded["data"] else Peer
    print(json.dumps(job(kind(recorded, sys.argv[3]))))
