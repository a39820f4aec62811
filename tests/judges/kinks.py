"""Keeps a comparison clear of the places where a gradient jumps.

One unit that rounds to the other side of a kink moves a ResNet's gradients by as much as 1e-2, in
PyTorch's own f32 too. Without such units the comparison can be tight, on any processor.
"""

import copy
import math

import torch
from torch import nn
from torch.nn import functional

MARGIN = 2e-5
KINKS = {nn.ReLU: [0], nn.ReLU6: [0, 6], nn.Hardswish: [-3, 3], nn.Hardsigmoid: [-3, 3]}


def _distances(layer, x):
    return (x[..., None] - x.new_tensor(KINKS[type(layer)])).abs().amin(-1)


class _TooClose(Exception):
    pass


def _refuse_a_close_call(layer, inputs):
    (x,) = inputs
    if isinstance(layer, nn.MaxPool2d):
        planes = functional.pad(x.flatten(0, 1)[:, None], [layer.padding] * 4, value=-math.inf)
        windows = functional.unfold(planes, layer.kernel_size, stride=layer.stride)
        first, second = windows.topk(2, dim=1).values.unbind(1)
        if (first - second)[first != 0].min() < MARGIN:  # zeros after a ReLU tie harmlessly
            raise _TooClose
    elif type(layer) in KINKS and _distances(layer, x).min() < MARGIN:
        raise _TooClose


def _watched(model):
    """A copy in f64, whose pass ends at the first close call."""
    watched = copy.deepcopy(model).double()
    for layer in watched.modules():
        layer.register_forward_pre_hook(_refuse_a_close_call)
    return watched


def _is_clear(watched, batch):
    try:
        with torch.no_grad():
            watched(batch.images(torch.float64))
    except _TooClose:
        return False
    return True


def draw_again(model, batch):
    """Until no activation's input, and no pool's choice, is too close to call."""
    watched = _watched(model)
    while not _is_clear(watched, batch):
        batch.pixels.random_(256)


def move_biases(model, batch):
    """For a model with so many units that no draw would be clear. Before each activation, the bias
    that was added last moves until its channel is well clear."""

    def note_bias(layer, _):
        biases.append(layer.bias)

    def move(layer, inputs):
        (x,) = inputs
        while (near := _distances(layer, x).transpose(0, 1).flatten(1).amin(1) < 10 * MARGIN).any():
            moved = (biases[-1] + near * 0.001).float().double()
            x.transpose(1, -1).add_(moved - biases[-1])
            biases[-1].copy_(moved)

    while True:
        trial, biases = copy.deepcopy(model).double(), []
        for layer in trial.modules():
            if type(layer) in KINKS:
                layer.register_forward_pre_hook(move)
            elif getattr(layer, "bias", None) is not None:
                layer.register_forward_pre_hook(note_bias)
        with torch.no_grad():
            trial(batch.images(torch.float64))
            for ours, theirs in zip(model.parameters(), trial.parameters(), strict=True):
                ours.copy_(theirs)
        if _is_clear(_watched(model), batch):
            return
        batch.pixels.random_(256)
