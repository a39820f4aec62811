"""Fixtures from scikit-learn: logits and labels, and their scores."""

import warnings

import numpy as np
from safetensors.numpy import save_file
from sklearn import metrics


def of(logits, labels):
    """Loss, top-1, top-3, mean class top-1, macro F1 and mAP."""
    powers = np.exp(logits.astype(np.float64) - logits.max(1, keepdims=True))
    probabilities, predicted = powers / powers.sum(1, keepdims=True), logits.argmax(1)
    classes = np.arange(logits.shape[1])
    precisions = [
        metrics.average_precision_score(labels == c, probabilities[:, c]) for c in np.unique(labels)
    ]
    with warnings.catch_warnings(action="ignore"):  # that a predicted class has no samples
        return [
            metrics.log_loss(labels, probabilities, labels=classes),
            metrics.accuracy_score(labels, predicted),
            metrics.top_k_accuracy_score(labels, probabilities, k=3, labels=classes),
            metrics.balanced_accuracy_score(labels, predicted),
            metrics.f1_score(labels, predicted, average="macro"),
            np.mean(precisions),
        ]


def of_multi_label(logits, hot):
    """The same six, and then pooled precision, recall and F1."""
    probabilities, present = 1 / (1 + np.exp(-logits.astype(np.float64))), hot.any(0)
    predicted, ranked = probabilities >= 0.5, np.take_along_axis(hot, np.argsort(-logits), 1)
    involved = np.flatnonzero(present | predicted.any(0))
    return [
        metrics.log_loss(hot.ravel(), probabilities.ravel()) * hot.shape[1],
        ranked[:, 0].mean(),
        ranked[:, :3].any(1).mean(),
        metrics.recall_score(hot[:, present], predicted[:, present], average="macro"),
        metrics.f1_score(hot, predicted, labels=involved, average="macro", zero_division=0),
        metrics.average_precision_score(hot[:, present], probabilities[:, present]),
        *metrics.precision_recall_fscore_support(hot, predicted, average="micro")[:3],
    ]


def write_multi_label(folder, random, samples, classes):
    hot = (random.random((samples, classes)) < 0.25).astype(np.uint8)
    hot[0] = hot[:, -1] = 0  # an image with no label, and a class with no image
    logits = (random.normal(-1, 1, hot.shape) + 1.5 * hot).astype(np.float32)
    logits[2] = logits[1]
    tensors = {"logits": logits, "labels": hot, "scores": np.array(of_multi_label(logits, hot))}
    save_file(tensors, folder / f"scores-multi-{samples}x{classes}.safetensors")


def write(folder, large):
    random = np.random.default_rng(0)
    for samples, classes in [(60, 7)] + [(1000, 10), (700, 100), (3, 4)] * large:
        labels = random.integers(classes - 1, size=samples)  # so the last class is absent
        logits = random.normal(size=(samples, classes)).astype(np.float32)
        logits[np.arange(samples), labels] += 1.5
        logits[1] = logits[0]  # a tie in every class's ranking
        tensors = {
            "logits": logits,
            "labels": labels.astype(np.int32),
            "scores": np.array(of(logits, labels)),
        }
        save_file(tensors, folder / f"scores-{samples}x{classes}.safetensors")
    for samples, classes in [(60, 7)] + [(900, 40)] * large:
        write_multi_label(folder, random, samples, classes)
