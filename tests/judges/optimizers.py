"""An experiment's optimizer section as PyTorch's optimizers. What it leaves out takes PyTorch's
default, so Stoker's defaults are judged too."""

from fnmatch import fnmatchcase
from unittest import mock

import torch
from timm.optim import param_groups_layer_decay
from torch import optim

KINDS = {
    "sgd": optim.SGD,
    "adam": optim.Adam,
    "adamw": optim.AdamW,
    "rmsprop": optim.RMSprop,
    "radam": optim.RAdam,
}
TABLES = ("pos_embed", "_token")


def matches(pattern, name):
    return fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}.*")


def plain(spec, parameters, **more):
    kind = spec.get("type", "sgd")
    keys = ("lr", "weight_decay", "momentum", "nesterov", "amsgrad", "alpha", "eps")
    options = {key: spec[key] for key in keys if key in spec} | more
    if "adam" in kind:
        options["betas"] = (options.pop("momentum", 0.9), spec.get("beta2", 0.999))
    return KINDS[kind](parameters, **options)


class FilterMuon(optim.Muon):
    """Takes filters as matrices, and orthogonalises in their own type where PyTorch takes bf16."""

    def __init__(self, parameter, **options):
        self.whole, self.matrix = parameter, parameter.detach().flatten(1)
        super().__init__([self.matrix], adjust_lr_fn="match_rms_adamw", **options)

    def step(self):
        self.matrix.grad = None if self.whole.grad is None else self.whole.grad.flatten(1)
        with mock.patch.object(torch.Tensor, "bfloat16", torch.Tensor.clone):
            super().step()


def _for_parameter(spec, name, parameter, scale, is_embedding):
    group = next((g for g in spec.get("groups", ()) if matches(g["match"], name)), {})
    spec = spec | {"lr": spec["lr"] * group.get("lr_mult", 1) * scale}
    if "weight_decay" in group:
        spec["weight_decay"] = group["weight_decay"]
    if spec.get("no_decay_1d") and (parameter.dim() == 1 or name.endswith(TABLES)):
        spec["weight_decay"] = 0
    if spec.get("type") != "muon":
        return plain(spec, [parameter])
    shared = {"momentum": 0.95, "weight_decay": 0.1}
    shared |= {key: spec[key] for key in ("lr", *shared) if key in spec}
    if parameter.dim() == 1 or is_embedding:
        return plain({"type": "adamw", **shared}, [parameter])
    return FilterMuon(parameter, nesterov=spec.get("nesterov", True), **shared)


def build(spec, model):
    """One for each parameter."""
    groups = (
        param_groups_layer_decay(model, layer_decay=spec["layer_decay"])
        if "layer_decay" in spec
        else []
    )
    scales = {parameter: group["lr_scale"] for group in groups for parameter in group["params"]}
    embeddings = {m.weight for m in model.modules() if isinstance(m, torch.nn.Embedding)}
    return [
        _for_parameter(spec, name, p, scales.get(p, 1), p in embeddings)
        for name, p in model.named_parameters()
    ]
