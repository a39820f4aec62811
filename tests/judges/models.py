"""Stoker's models stated again in PyTorch, with the same tensor names."""

from collections import OrderedDict

import torch
import torchvision
from torch import nn
from torch.nn import functional
from torchvision.models.resnet import BasicBlock
from torchvision.ops import SqueezeExcitation, StochasticDepth

from judges import osnet, tokens

PLAIN = {
    "relu": nn.ReLU,
    "relu6": nn.ReLU6,
    "silu": nn.SiLU,
    "gelu": nn.GELU,
    "hardswish": nn.Hardswish,
    "sigmoid": nn.Sigmoid,
    "hardsigmoid": nn.Hardsigmoid,
    "flatten": nn.Flatten,
    "global_avg_pool": lambda: nn.AdaptiveAvgPool2d(1),
}


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


class Linear(nn.Linear):
    """Also takes the 1x1 images that a global pool gives."""

    def forward(self, x):
        return super().forward(x.flatten(1))


class Cosine(nn.Linear):
    def __init__(self, features, classes, scale):
        super().__init__(features, classes, bias=False)
        self.scale = scale

    def forward(self, x):
        with torch.autocast("cpu", enabled=False):
            x = functional.normalize(x.flatten(1).to(self.weight.dtype))
            return self.scale * x @ functional.normalize(self.weight).T


class WideBlock(nn.Module):
    def __init__(self, before, width, stride):
        super().__init__()
        self.bn1, self.relu = nn.BatchNorm2d(before), nn.ReLU()
        self.conv1 = nn.Conv2d(before, width, 3, stride, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(width)
        self.conv2 = nn.Conv2d(width, width, 3, 1, 1, bias=False)
        changes = before != width
        self.downsample = nn.Conv2d(before, width, 1, stride, bias=False) if changes else None

    def forward(self, x):
        activated = self.relu(self.bn1(x))
        y = self.conv2(self.relu(self.bn2(self.conv1(activated))))
        return y + (self.downsample(activated) if self.downsample else x)


def _layer(spec, x, classes):
    kind = spec["type"]
    if kind in tokens.LAYERS:
        return tokens.LAYERS[kind](x, **{k: spec[k] for k in spec.keys() - {"type", "name"}})
    if x.dim() == 3 and kind == "linear":
        return tokens.channels_last(nn.Linear)(x.shape[1], spec["out"], spec.get("bias", True))
    if x.dim() == 3 and kind == "global_avg_pool":
        return nn.Sequential(nn.AdaptiveAvgPool1d(1), nn.Flatten())
    if kind == "conv":
        kernel = spec.get("kernel", 3)
        stride, padding = spec.get("stride", 1), spec.get("padding", kernel // 2)
        more = {"groups": spec.get("groups", 1), "bias": spec.get("bias", False)}
        return nn.Conv2d(x.shape[1], spec["out"], kernel, stride, padding, **more)
    if kind == "squeeze_excite":
        return SqueezeExcitation(x.shape[1], max(x.shape[1] // spec.get("reduction", 4), 1))
    if kind == "linear":
        return Linear(x[0].numel(), spec.get("out") or classes, spec.get("bias", True))
    if kind == "batch_norm":
        return (nn.BatchNorm2d if x.dim() == 4 else nn.BatchNorm1d)(x.shape[1])
    if kind in ("max_pool", "avg_pool"):
        pool = nn.MaxPool2d if kind == "max_pool" else nn.AvgPool2d
        return pool(spec.get("kernel", 2), spec.get("stride"), spec.get("padding", 0))
    if kind == "residual":
        return Residual(_layers(spec["layers"], x, classes))
    return PLAIN[kind]()


def _layers(specs, x, classes):
    layers = OrderedDict()
    for index, spec in enumerate(specs):
        layer = layers[spec.get("name") or str(index)] = _layer(spec, x, classes)
        with torch.no_grad():
            x = layer.eval()(x)
    return layers


def _basic_block(before, width, stride):
    projection = nn.Sequential(
        nn.Conv2d(before, width, 1, stride, bias=False), nn.BatchNorm2d(width)
    )
    return BasicBlock(before, width, stride, projection if stride != 1 else None)


# Those that torchvision lacks: the block, the first stage's width, and the blocks in a stage.
CIFAR = {
    "resnet20": (_basic_block, 16, 3),
    "resnet56": (_basic_block, 16, 9),
    "wrn16_4": (WideBlock, 64, 2),
    "wrn28_10": (WideBlock, 160, 4),
}


def _cifar(block, width, repeats, channels, classes):
    layers = OrderedDict(conv1=nn.Conv2d(channels, 16, 3, padding=1, bias=False))
    if block is not WideBlock:
        layers |= {"bn1": nn.BatchNorm2d(16), "relu": nn.ReLU()}
    before = 16
    for stage, out in enumerate((width, 2 * width, 4 * width)):
        rest = (block(out, out, 1) for _ in range(repeats - 1))
        layers[f"layer{stage + 1}"] = nn.Sequential(block(before, out, 1 + (stage > 0)), *rest)
        before = out
    if block is WideBlock:
        layers |= {"bn": nn.BatchNorm2d(before), "relu": nn.ReLU()}
    return nn.Sequential(
        layers | {"avgpool": nn.AdaptiveAvgPool2d(1), "fc": Linear(before, classes)}
    )


def _for_reid(resnet, classes):
    """With a last stride of 1, and a neck."""
    resnet.layer4[0].conv1.stride = resnet.layer4[0].downsample[0].stride = (1, 1)
    *body, (_, head) = resnet.named_children()
    neck, head = nn.BatchNorm1d(head.in_features), nn.Linear(head.in_features, classes, False)
    return nn.Sequential(OrderedDict(body, flatten=nn.Flatten(), neck=neck, fc=head))


def build(spec, shape, classes, cosine_scale=None):
    """`spec` is an experiment's model section, and `shape` is (channels, height, width). The model
    drops nothing, since Stoker's draws are its own."""
    if spec.get("arch") in CIFAR:
        return _cifar(*CIFAR[spec["arch"]], shape[0], classes)
    if spec.get("arch") in osnet.WIDTHS:
        return osnet.build(spec["arch"], classes)
    if tokens.is_timms(spec.get("arch", "")):
        return tokens.from_timm(spec, classes)
    if spec.get("arch"):
        model = torchvision.models.get_model(spec["arch"], num_classes=classes)
        for layer in model.modules():
            if isinstance(layer, nn.Dropout | StochasticDepth):
                layer.p = 0
        return _for_reid(model, classes) if spec.get("neck") else model
    model = nn.Sequential(_layers(spec["layers"], torch.zeros(1, *shape), classes)).train()
    if cosine_scale:
        model[-1] = Cosine(model[-1].in_features, classes, cosine_scale)
    return model
