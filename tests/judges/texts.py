"""Text in PyTorch: its tokens, its streams, and lists of layers with Stoker's tensor names.

A model here takes tokens of [streams, time], and gives logits of [streams, time, classes].
"""

import math
from collections import Counter, OrderedDict
from fractions import Fraction

import torch
from torch import nn
from torch.nn import functional

SPLITTERS = {"characters": list, "bytes": lambda text: list(text.encode()), "words": str.split}


class Corpus:
    """`data` is an experiment's data section."""

    def __init__(self, text, data):
        kind = data.get("tokens", "characters")
        self.split = SPLITTERS[kind]
        tokens = self.split(text)
        cut = len(tokens) - math.ceil(len(tokens) * Fraction(str(data.get("val_fraction", 0.1))))
        self.classes = [*range(256)] if kind == "bytes" else [*sorted({*tokens[:cut]}), "<unk>"]
        self.numbers = {token: number for number, token in enumerate(self.classes)}
        self.train, self.val = self.encode(text).tensor_split([cut])

    def hide_rare_words(self):
        """As docs/text.md has it, for a text in which all the rare ones are hidden."""
        words = self.train.tolist()
        uses = Counter(words)
        rare = [word for word, count in uses.items() if 2 <= count <= 9]
        assert 0 < len(rare) <= list(uses.values()).count(1)
        for word in rare:
            self.train[words.index(word)] = self.numbers["<unk>"]

    def encode(self, text):
        last = len(self.classes) - 1
        return torch.tensor([self.numbers.get(token, last) for token in self.split(text)])


def epoch(tokens, streams, length):
    """Each step's inputs and targets."""
    each = (len(tokens) - 1) // streams
    inputs, targets = (tokens[first:][: streams * each].view(streams, each) for first in (0, 1))
    pairs = zip(inputs.split(length, 1), targets.split(length, 1), strict=True)
    return list(pairs)[: each // length]


class Embedding(nn.Embedding):
    def __init__(self, classes, width, positions):
        super().__init__(classes, width)
        self.pos_embed = nn.Parameter(torch.randn(1, positions, width)) if positions else None

    def forward(self, tokens):
        x = super().forward(tokens)
        return x if self.pos_embed is None else x + self.pos_embed[:, : x.shape[1]]


class Stateful:
    """Keeps its state to itself, so that it fits in an nn.Sequential. See `run`."""

    state = None

    def forward(self, x):
        y, state = super().forward(x, self.state)
        self.state = tuple(s.detach() for s in state) if self.mode == "LSTM" else state.detach()
        return y


class LSTM(Stateful, nn.LSTM):
    pass


class GRU(Stateful, nn.GRU):
    pass


class Attention(nn.Module):
    def __init__(self, width, heads=1, bias=True, causal=False):
        super().__init__()
        self.heads, self.causal = heads, causal
        self.qkv, self.proj = nn.Linear(width, 3 * width, bias), nn.Linear(width, width)

    def forward(self, x):
        qkv = self.qkv(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        y = functional.scaled_dot_product_attention(*qkv, is_causal=self.causal)
        return self.proj(y.transpose(1, 2).flatten(2))


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


def _layer(spec, width, classes, length):
    options = {key: spec[key] for key in spec.keys() - {"type", "name"}}
    match spec["type"]:
        case "embedding":
            return Embedding(classes, spec["out"], length if spec.get("positions") else 0)
        case "lstm" | "gru" as kind:
            more = {"num_layers": spec.get("depth", 1), "dropout": spec.get("dropout", 0)}
            return {"lstm": LSTM, "gru": GRU}[kind](width, spec["out"], batch_first=True, **more)
        case "attention":
            return Attention(width, **options)
        case "linear":
            return nn.Linear(width, spec.get("out", classes), spec.get("bias", True))
        case "layer_norm":
            return nn.LayerNorm(width, **options)
        case "dropout":
            return nn.Dropout(spec["prob"])
        case "residual":
            return Residual(_layers(spec["layers"], width, classes, length))
    return {"relu": nn.ReLU, "gelu": nn.GELU, "silu": nn.SiLU}[spec["type"]]()


def _layers(specs, width, classes, length):
    layers = OrderedDict()
    for index, spec in enumerate(specs):
        layers[spec.get("name") or str(index)] = _layer(spec, width, classes, length)
        width = spec.get("out", width)
    return layers


def build(spec, classes, length):
    """`spec` is an experiment's model section, and `length` its data.sequence_length."""
    return nn.Sequential(_layers(spec["layers"], None, classes, length))


def run(model, tokens, state=None):
    """Gives the logits and the next state, which has each recurrent layer's under its name. No
    state stands for zeros."""
    layers = {name: layer for name, layer in model.named_modules() if isinstance(layer, Stateful)}
    for name, layer in layers.items():
        layer.state = state[name] if state else None
    logits = model(tokens)
    return logits, {name: layer.state for name, layer in layers.items()}
