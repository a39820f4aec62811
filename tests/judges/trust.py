"""Calibration by scikit-learn, intervals by SciPy, and Grad-CAM by PyTorch's autograd."""

import json

import numpy as np
import timm
import torch
import transformers as tf
from PIL import Image
from safetensors.numpy import save_file
from scipy import special, stats
from sklearn.calibration import calibration_curve

from judges import scores

BINS = 15


def ece(logits, labels, is_binary):
    """`labels` has a class for each sample, or a row of ones and zeros."""
    logits, first = logits.astype(np.float64), logits.argmax(1)
    sure = (special.expit(logits) if is_binary else special.softmax(logits, 1)).max(1)
    right = labels[np.arange(len(first)), first] if labels.ndim == 2 else labels == first
    accuracies, confidences = calibration_curve(right, sure, n_bins=BINS)
    _, counts = np.unique(np.searchsorted(np.linspace(0, 1, BINS + 1), sure), return_counts=True)
    return np.average(abs(accuracies - confidences), weights=counts)


def intervals(score, *columns, resamples):
    """The percentiles, less the median's bias. A row for each value that `score` gives."""
    result = stats.bootstrap(
        [np.arange(len(columns[0]))],
        lambda rows: np.array(score(*(column[rows] for column in columns))),
        n_resamples=resamples,
        vectorized=False,
        method="percentile",
        rng=0,
    )
    bias = np.median(result.bootstrap_distribution, -1) - score(*columns)
    return np.ascontiguousarray((np.array(result.confidence_interval) - bias).T)


def write_scores(folder):
    """Some classes are rare, and the model is poor, so that many negatives outrank a positive."""
    random, samples, shares = np.random.default_rng(0), 600, np.array([50, 25, 15, 6, 3, 1]) / 100
    single = random.choice(len(shares), samples, p=shares).astype(np.int32)
    multiple = (random.random((samples, len(shares))) < shares).astype(np.uint8)
    for name, labels, hot, score in (
        ("single", single, np.eye(len(shares))[single], scores.of),
        ("multiple", multiple, multiple, scores.of_multi_label),
    ):
        logits = (random.normal(-1, 1, hot.shape) + 1.5 * hot).astype(np.float32)
        logits[::9] = logits[1::9]  # ties in the rankings
        tensors = {
            "logits": logits,
            "labels": labels,
            "ece": np.array([ece(logits, labels, labels.ndim == 2), ece(logits, labels, True)]),
            "intervals": intervals(score, logits, labels, resamples=2000),
        }
        save_file(tensors, folder / f"trust-{name}.safetensors")


def write_edges(folder):
    """Ties of five, three and one lie on the bins' edges. Those and the samples just below are
    right, but for the certain one, and those just above are wrong, so each edge shows."""
    rows = [(tied, lead) for tied in (5, 3) for lead in (0, 0.05)] + [(1, 0), (2, 4)]
    logits = np.full((len(rows), 6), -1000, np.float32)
    for row, (tied, lead) in zip(logits, rows, strict=True):
        row[:tied] = [lead] + [0] * (tied - 1)
    labels = np.array([0, 1, 0, 1, 1, 0], np.int32)
    wanted = np.array([ece(logits, labels, is_binary) for is_binary in (False, True)])
    save_file(
        {"logits": logits, "labels": labels, "ece": wanted}, folder / "trust-edges.safetensors"
    )


def grad_cam(model, layer, inputs, label=None, grid=None):
    """The map of one image. `grid` is the patches' rows and columns, if the layer gives tokens."""
    seen = []
    hook = layer.register_forward_hook(lambda _module, _inputs, output: seen.append(output))
    answer = model.eval()(inputs.requires_grad_())
    hook.remove()
    logits, output = getattr(answer, "logits", answer)[0], seen[-1]
    (gradient,) = torch.autograd.grad(logits.max() if label is None else logits[label], output)
    if grid:
        output, gradient = (
            tokens[:, -grid[0] * grid[1] :].mT.unflatten(2, grid) for tokens in (output, gradient)
        )
    heat = (gradient.mean((2, 3), keepdim=True) * output).sum(1)[0].relu().detach()
    return heat / heat.max().clamp(min=1e-30)


def of_transformers(name, file, label=None):
    config = tf.AutoConfig.from_pretrained(name)
    is_deit = config.model_type == "deit"
    kind = (
        tf.DeiTForImageClassificationWithTeacher if is_deit else tf.AutoModelForImageClassification
    )
    model = kind.from_pretrained(name, dtype=torch.float32)
    processor = tf.AutoImageProcessor.from_pretrained(name, backend="pil")
    inputs = processor(Image.open(file), return_tensors="pt").pixel_values
    modules = dict(model.named_modules())
    if norms := [name for name in modules if name.endswith(("layernorm_before", "norm1"))]:
        grid = [side // config.patch_size for side in inputs.shape[2:]]
        return grad_cam(model, modules[norms[-1]], inputs, label, grid)
    return grad_cam(model, model.base_model.encoder.stages[-1], inputs, label)


def of_timm(name, file, label=None):
    model = timm.create_model(name, pretrained=True)
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    inputs = prepare(Image.open(file))[None]
    if hasattr(model, "patch_embed"):
        return grad_cam(model, model.blocks[-1].norm1, inputs, label, model.patch_embed.grid_size)
    head, features = torch.nn.Identity(), model.forward_features
    model.forward_features = lambda x: head(features(x))
    return grad_cam(model, head, inputs, label)


def write_maps(folder):
    """Of each class, by the tiny models that hubs.py has left there."""
    image, maps = folder / "hubs/0.png", {}
    for name in ("vit", "deit", "registers", "convnext", "convnextv2", "resnet", "timm_vit"):
        model = folder / "hubs" / name
        judge, model = (
            (of_timm, f"local-dir:{model}") if "timm" in name else (of_transformers, model)
        )
        maps[name] = [judge(model, image, c).double().round(decimals=5).tolist() for c in range(3)]
    (folder / "grad-cam.json").write_text(json.dumps(maps, separators=(",", ":")) + "\n")


def write(folder, large):
    if large:  # tests/interop/test_trust.py makes its own
        return
    write_scores(folder)
    write_edges(folder)
    write_maps(folder)
