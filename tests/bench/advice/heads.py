"""A linear head on saved features, trained as Stoker trains one: AdamW, a warm-up and a cosine."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Head:
    """By default, init's."""

    rate: float = 0.01
    decay: float = 10
    smoothing: float = 0.1
    most_epochs: int = 50
    is_binary: bool = False
    is_averaged: bool = False


def batches(count, size, epochs, random):
    for _ in range(epochs):
        yield from random.permutation(count)[: count // size * size].reshape(-1, size)


def settle(count, head):
    """The batch size, epochs, rate and decay that init would write for so many images."""
    size = next((size for size in (64, 32, 16) if 4 * size <= count), 8)
    epochs = min(max(2000 // (count // size), 5), head.most_epochs)
    return size, epochs, head.rate * (size / 64) ** 0.5, head.decay * min(1000 / count, 1) ** 0.5


def fit(rows, labels, head):
    """The weights, with the bias as their last row."""
    random = np.random.default_rng(0)
    rows = np.pad(rows, ((0, 0), (0, 1)), constant_values=1)
    targets = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    targets += head.smoothing * (1 / targets.shape[1] - targets)
    weights = 0.02 * random.standard_normal((rows.shape[1], targets.shape[1]), np.float32)
    mean, square, average = np.zeros_like(weights), np.zeros_like(weights), weights.copy()
    size, epochs, base_rate, decay = settle(len(rows), head)
    for step, batch in enumerate(batches(len(rows), size, epochs, random), 1):
        logits = rows[batch] @ weights
        if head.is_binary:
            chances = (1 + np.tanh(logits / 2)) / 2
        else:
            chances = np.exp(logits - logits.max(1, keepdims=True))
            chances /= chances.sum(1, keepdims=True)
        gradient = rows[batch].T @ (chances - targets[batch]) / len(batch)
        done = step / (len(rows) // size * epochs)
        factor = 0.1 + 9 * done if done < 0.1 else (1 + np.cos(np.pi * (done - 0.1) / 0.9)) / 2
        rate = float(base_rate * factor)
        mean += 0.1 * (gradient - mean)
        square += 0.001 * (gradient * gradient - square)
        weights *= 1 - rate * decay
        weights -= rate / (1 - 0.9**step) * mean / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
        average += (1 - min(0.999, (1 + step) / (10 + step))) * (weights - average)
    return average if head.is_averaged else weights


def score(rows, labels, trained, scored, head):
    weights = fit(rows[trained], labels[trained], head)
    return np.mean((rows[scored] @ weights[:-1] + weights[-1]).argmax(1) == labels[scored])


def cross_validate(rows, labels, head):
    folds = np.random.default_rng(0).permutation(len(rows)) % 5
    return np.mean([score(rows, labels, folds != k, folds == k, head) for k in range(5)])
