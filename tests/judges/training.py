"""Fixtures from PyTorch: starting weights and batches, and what training makes of them."""

import json

import torch
from safetensors.torch import save_file

from judges import cases, kinks, losses, models, steps

CLASSES = 6
LARGE_MARK = "too_large_for_ref"


def experiment_of(case):
    experiment = cases.USUAL | case
    data = {"mean": steps.MEAN, "std": steps.STD, "limit": 2 * experiment["train"]["batch_size"]}
    data |= {} if "train" in experiment["data"] else {"dataset": "shapes"}
    return experiment | {"data": experiment["data"] | data} | steps.SETTINGS


def draw_start(spec):
    shape = (spec["data"]["channels"], *spec["data"]["size"])
    model = models.build(spec["model"], shape, CLASSES, losses.cosine_scale(spec["loss"], CLASSES))
    for value in steps.floating(model).values():
        if value.dim() == 1:  # ones and zeros would hide a mix-up among them
            value += 0.2 * torch.rand_like(value)
        elif value.dim() == 3:  # tokens start so near zero that a norm would magnify their rounding
            value += 0.5 * torch.randn_like(value)
    return model


def draw_batch(experiment, step):
    data, count = experiment["data"], experiment["train"]["batch_size"]
    pixels = torch.randint(256, (count, *data["size"], data["channels"]), dtype=torch.uint8)
    labels, hot = torch.randint(CLASSES, (count,)), torch.rand(count, CLASSES) < 0.3
    mask = torch.ones(data["size"])
    if "mix" in experiment:
        mask = torch.rand(data["size"]) ** (2.5 * torch.rand(()))
    targets, epoch = hot if "train" in data else labels, step // (data["limit"] // count) + 1
    return steps.Batch(pixels, targets, torch.randperm(count), mask, epoch)


def write_case(path, case, metadata, first_step_only=False):
    torch.manual_seed(0)
    experiment = experiment_of(case)
    starts = [draw_start(spec) for spec in steps.learner_specs(experiment)]
    batches = [
        draw_batch(experiment, step) for step in range(1 if first_step_only else steps.STEPS)
    ]
    if first_step_only:
        kinks.move_biases(starts[0], batches[0])
    exact = steps.train(experiment, starts, batches, torch.float64, kinks.draw_again)
    # Only AVX-512 takes a large model in bf16, and without it PyTorch would spend minutes on an
    # error that nothing reads. An error of 0 allows the least.
    has_bf16 = LARGE_MARK not in metadata or torch.backends.cpu.get_cpu_capability() == "AVX512"
    rounded = [
        steps.train(experiment, starts, batches, torch.float32),
        steps.train(experiment, starts, batches, torch.bfloat16) if has_bf16 else exact,
    ]
    if first_step_only:
        dull = [k for k in exact if k.startswith(("model.", "ema.")) and "running" not in k]
        exact = {name: exact[name] for name in exact.keys() - dull}

    targets = torch.stack([batch.targets for batch in batches])
    tensors = {
        "pixels": torch.stack([batch.pixels for batch in batches]),
        "targets": targets.byte() if targets.dtype == torch.bool else targets.int(),
        "partners": torch.stack([batch.partners for batch in batches]).int(),
        "masks": torch.stack([batch.mask for batch in batches]),
    }
    tensors |= verdict(starts, exact, rounded, first_step_only)
    save_file(tensors, path, {"experiment": json.dumps(experiment), **metadata})


def verdict(starts, exact, rounded, first_step_only=False):
    """The starts, and each of the `exact` results behind its errors in the `rounded` ones."""
    tensors = {}
    for index, start in enumerate(starts):
        tensors |= {f"start{index}.{name}": v for name, v in steps.floating(start).items()}

    def errors_of(name):
        return torch.stack([(other[name] - exact[name]).norm() for other in rounded])

    for name, value in exact.items():
        errors = errors_of(name)
        # A classifier's bias is too short for its error to be a fair sample of a deep model's.
        weight = name.removesuffix("bias") + "weight"
        if first_step_only and value.numel() == CLASSES and weight in exact:
            errors = errors.maximum(errors_of(weight) * value.norm() / exact[weight].norm())
        tensors[f"want.{name}"] = torch.cat([errors, value.flatten()]).float()
    return tensors


def write(folder, large):
    # Multi-label cases take their classes and their epoch's length from this, and nothing else.
    names = [f"class {c}" for c in range(CLASSES)]
    labels = {"classes": names, "images": [["images/0-RGB.png", names]] * 12}
    (folder / "labels.json").write_text(json.dumps(labels) + "\n")

    slow = {LARGE_MARK: "yes"}
    for name, case in cases.SMALL.items():
        write_case(folder / f"model-{name}.safetensors", case, {})
    for name, case in (cases.LARGE | cases.VARIANTS | cases.ARCHITECTURES).items() if large else ():
        write_case(folder / f"model-{name}.safetensors", case, slow, name not in cases.LARGE)
