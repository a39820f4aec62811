"""The layers of transformers in PyTorch, and ViTs and ConvNeXts as timm builds them.

Tokens have their channels second here, as images do, so that PyTorch's other layers suit both.
"""

import timm
import torch
from timm.layers import Attention, LayerScale
from torch import nn


def channels_last(kind):
    class Turned(kind):
        def forward(self, x):
            return super().forward(x.movedim(1, -1)).movedim(-1, 1)

    return Turned


class PatchEmbed(nn.Module):
    def __init__(self, x, out, patch=16, class_token=False):
        super().__init__()
        self.proj = nn.Conv2d(x.shape[1], out, patch, patch)
        self.cls_token = nn.Parameter(torch.randn(1, 1, out)) if class_token else None
        self.pos_embed = nn.Parameter(
            torch.randn(1, x[0, 0].numel() // patch**2 + class_token, out)
        )

    def forward(self, x):
        x = self.proj(x).flatten(2).mT
        if self.cls_token is not None:
            x = torch.cat([self.cls_token.expand(len(x), -1, -1), x], 1)
        return (x + self.pos_embed).mT


class ClassToken(nn.Module):
    def forward(self, x):
        return x[..., 0]


LAYERS = {
    "layer_norm": lambda x, eps=1e-5: channels_last(nn.LayerNorm)(x.shape[1], eps),
    "group_norm": lambda x, groups=32, eps=1e-5: nn.GroupNorm(groups, x.shape[1], eps),
    "layer_scale": lambda x, init=1e-5: channels_last(LayerScale)(x.shape[1], init),
    "attention": lambda x, heads=1, bias=True: channels_last(Attention)(
        x.shape[1], heads, qkv_bias=bias
    ),
    "patch_embed": PatchEmbed,
    "class_token": lambda _: ClassToken(),
}

# timm's arguments for the keys of model.config.
ARGUMENTS = {
    "width": "embed_dim",
    "depth": "depth",
    "heads": "num_heads",
    "patch": "patch_size",
    "image_size": "img_size",
    "mlp_ratio": "mlp_ratio",
    "widths": "dims",
    "depths": "depths",
}


def is_timms(arch):
    return arch.startswith(("vit_", "deit", "convnext", "mobilenetv3_"))


def from_timm(spec, classes):
    config = dict(spec.get("config", {}))
    arguments = {"global_pool": "avg"} if config.pop("readout", None) == "mean" else {}
    arguments |= {ARGUMENTS[key]: value for key, value in config.items()}
    if spec["arch"].startswith(("vit_", "deit")):
        arguments["dynamic_img_size"] = True
    return timm.create_model(spec["arch"], num_classes=classes, **arguments)
