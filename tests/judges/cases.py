"""The experiments that are held against PyTorch. Each gives what differs from USUAL."""


def layers(*specs):
    return {"layers": [{"type": spec} if isinstance(spec, str) else spec for spec in specs]}


def conv(out, **more):
    return {"type": "conv", "out": out, **more}


def data(channels, height, width):
    return {"channels": channels, "size": [height, width]}


# It has no kinks, so it needs no care in the second pass of SAM, or as a peer. Its matrices are
# wide, tall and wide, for Muon.
SMOOTH = layers(
    conv(4, stride=2),
    "batch_norm",
    "silu",
    conv(9, kernel=1),
    "batch_norm",
    "gelu",
    "global_avg_pool",
    {"type": "linear", "name": "head"},
)
OTHER = layers(conv(3, stride=3, bias=True), "silu", "flatten", {"type": "linear", "name": "head"})
RESIDUAL = layers(
    conv(8, name="stem"),
    {"type": "max_pool", "kernel": 3, "stride": 2, "padding": 1},
    "batch_norm",
    "relu",
    {"type": "residual", **layers(conv(8), "batch_norm", "relu", conv(8, kernel=1), "batch_norm")},
    "relu",
    "flatten",
    {"type": "linear", "name": "classifier"},
)
ASSORTED = layers(
    conv(5, kernel=5, stride=2, bias=True),
    "silu",
    {"type": "avg_pool", "kernel": 2, "stride": 1, "padding": 1},
    conv(17, padding=0),
    "batch_norm",
    "hardswish",
    "global_avg_pool",
    {"type": "linear", "out": 9},
    "gelu",
    {"type": "linear", "out": 12, "bias": False},
    "batch_norm",
    "relu6",
    "linear",
)
GROUPED = layers(
    conv(8),
    "hardsigmoid",
    conv(8, groups=8, stride=2),
    "batch_norm",
    {"type": "squeeze_excite", "reduction": 2},
    conv(6, groups=2, bias=True),
    "sigmoid",
    "flatten",
    "linear",
)

TRANSFORMER = layers(
    {"type": "patch_embed", "out": 6, "patch": 2, "class_token": True},
    {
        "type": "residual",
        **layers(
            "layer_norm", {"type": "attention", "heads": 2}, {"type": "layer_scale", "init": 0.5}
        ),
    },
    {
        "type": "residual",
        **layers({"type": "linear", "out": 5}, "gelu", {"type": "linear", "out": 6}),
    },
    "class_token",
    {"type": "layer_norm", "eps": 0.01},
    "linear",
)
HYBRID = layers(
    conv(6, stride=2),
    {"type": "group_norm", "groups": 2},
    "silu",
    "layer_norm",
    {"type": "patch_embed", "out": 4, "patch": 1},
    {"type": "attention", "bias": False},
    {"type": "group_norm", "groups": 2},
    "global_avg_pool",
    "linear",
)


def small_vit(arch, **config):
    sizes = {"width": 6, "depth": 2, "heads": 2, "patch": 2, "mlp_ratio": 1.5}
    return {"arch": arch, "config": sizes | config}


def small_convnext(arch, widths=(6, 5, 4, 6)):
    return {"arch": arch, "config": {"widths": list(widths), "depths": [1, 2, 1, 1], "patch": 1}}


SGD = {"type": "sgd", "lr": 0.02, "momentum": 0.9, "nesterov": True, "weight_decay": 0.005}
ADAMW = {"type": "adamw", "lr": 0.002, "momentum": 0.85, "weight_decay": 0.1, "beta2": 0.99}
GROUPS = [{"match": "head", "lr_mult": 3, "weight_decay": 0}, {"match": "[0h]*", "lr_mult": 0.1}]
MIX = {"mix": {"type": "mixup"}}  # the fixture gives the masks
MULTI_LABEL = {"data": data(3, 7, 6) | {"train": "labels.json", "val_fraction": 0}}

USUAL = {
    "data": data(3, 7, 6),
    "model": SMOOTH,
    "loss": {"label_smoothing": 0.1},
    "optimizer": SGD,
    "train": {"batch_size": 6},
}

# An epoch is two steps.
SMALL = {
    "residual": {"model": RESIDUAL, "data": data(3, 10, 8)},
    "assorted": {
        "model": ASSORTED,
        "data": data(1, 11, 9),
        "optimizer": ADAMW | {"eps": 1e-6},
        "train": {"batch_size": 8},
    },
    "transformer": {"model": TRANSFORMER, "data": data(3, 6, 4)},
    "hybrid": {"model": HYBRID},
    # The first shrinks its table of positions, and the second enlarges it.
    "dinov2": {
        "model": small_vit("vit_small_patch14_reg4_dinov2", image_size=10),
        "data": data(3, 6, 4),
        "optimizer": SGD | {"layer_decay": 0.6, "no_decay_1d": True},
    },
    "deit": {
        "model": small_vit("deit_tiny_distilled_patch16_224", image_size=4, depth=1),
        "data": data(3, 6, 8),
    },
    "convnext": {
        "model": small_convnext("convnextv2_tiny"),
        "data": data(3, 8, 9),
        "optimizer": SGD | {"layer_decay": 0.8, "lr": 0.002},
        "train": {"batch_size": 4},
    },
    "grouped": {"model": GROUPED, "optimizer": {"lr": 0.05, "clip_norm": 0.8}},
    "adam-weighted": {
        "optimizer": {"type": "adam", "lr": 0.01, "weight_decay": 0.01, "groups": GROUPS},
        "loss": {
            "class_weights": [1, 2, 0.5, 3, 1, 0.2],
            "label_smoothing": 0.2,
            "confidence_penalty": 0.3,
        },
        "train": {"batch_size": 9, "accumulate": 3},
        **MIX,
    },
    "amsgrad-cosine": {
        "optimizer": ADAMW | {"amsgrad": True, "beta2": 0.6, "no_decay_1d": True},
        "loss": {"type": "am_softmax", "scale": "auto"},
        **MIX,
    },
    "rmsprop-arc": {
        "optimizer": {"type": "rmsprop", "lr": 0.002, "momentum": 0.5, "weight_decay": 0.01},
        "loss": {"type": "am_softmax", "form": "arc", "margin": 1.4, "scale": 10},
    },
    "radam-bce": {"optimizer": {"type": "radam", "lr": 0.05}, "loss": {"type": "bce"}},
    "muon-asl": {
        "optimizer": {"type": "muon", "lr": 0.02, "clip_norm": 0.5},
        "loss": {"type": "asl", "gamma_pos": 1},
        **MULTI_LABEL,
        **MIX,
    },
    "sam": {"optimizer": SGD | {"sam": {"rho": 0.5}, "clip_norm": 0.5}},
    "triplet": {
        "loss": {"triplet": {"margin": 0.1, "weight": 0.3}},
        "optimizer": SGD | {"sam": {}},
        "train": {"batch_size": 20, "accumulate": 2},
    },
    "mutual": {
        "aux_models": [{"model": OTHER, "loss": {"type": "am_softmax", "scale": 8}}, {}],
        **MIX,
    },
    "mutual-binary": {
        "loss": {"type": "am_binary", "scale": 30},
        "aux_models": [{"model": OTHER, "loss": {"type": "asl"}}],
        **MULTI_LABEL,
    },
    "phases": {
        "optimizer": ADAMW | {"sam": {"adaptive": True, "rho": 1}},
        "aux_models": [{}],
        "mutual": {"freeze_aux": {"first": 2, "last": 3}, "off": {"last": 4, "inside": False}},
        "train": {
            "batch_size": 8,
            "accumulate": 2,
            "fixbase_epochs": 2,
            "open_layers": ["0", "head"],
        },
        **MIX,
    },
}


def architecture(name, side, batch, **more):
    return {
        "model": {"arch": name, "dropout": 0, "stochastic_depth": 0, **more},
        "data": data(3, side, side),
        "optimizer": SGD | {"lr": 0.0002},
        "train": {"batch_size": batch},
    }


LARGE = {
    "resnet20": architecture("resnet20", 14, 5) | {"optimizer": SGD | {"lr": 0.005}},
    "resnet18": architecture("resnet18", 36, 3),
}
VARIANTS = {
    "vit-mean": {
        "model": small_vit("deit3_small_patch16_224", image_size=4, readout="mean"),
        "data": data(3, 4, 4),
        "optimizer": SGD | {"layer_decay": 0.5},
    },
    "convnext-v1": {
        "model": small_convnext("convnext_tiny", (16, 24, 32, 40)),
        "data": data(3, 16, 16),
    },
    "neck": architecture("resnet18", 32, 9, last_stride=1, neck=True) | {"loss": {"triplet": {}}},
}

# These take one step.
ARCHITECTURES = {
    name: architecture(name, side, 4)
    for side, names in {
        12: "resnet56 wrn16_4 wrn28_10",
        64: "resnet34 resnet50 mobilenet_v2 mobilenet_v3_small mobilenet_v3_large "
        "efficientnet_b0 efficientnet_v2_s osnet_x0_25 osnet_x1_0",
    }.items()
    for name in names.split()
}
