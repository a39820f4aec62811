"""Fixtures from PyTorch for text: starting weights, and what ten steps on VERSE make of them.

They hold no batches, so Stoker's own reading and cutting of the text are judged too.
"""

import itertools
import json
from dataclasses import dataclass

import torch
from safetensors.torch import save_file

from judges import steps, texts, training
from judges.cases import ADAMW, SGD, layers

# Its characters take one to four bytes, and its end has some that the rest lacks.
VERSE = """\
the stoker feeds the fire, and the fire feeds the steam;
the steam turns the wheel, and the wheel turns the dream.

a café at the quay has a lamp and a stove,
and the stoker's at rest — he has coal, he has 🔥;
the tide is at rest,\tand the boat's in the cove,
and the night has the steam, and the steam has the spire.
Zzz!
"""


def embedding(out, **more):
    return {"type": "embedding", "out": out, "name": "embed", **more}


def recurrent(kind, out, **more):
    return {"type": kind, "out": out, "name": "rnn", **more}


def residual(*specs):
    return {"type": "residual", **layers(*specs)}


def gpt(width, hidden):
    return layers(
        embedding(width, positions=True),
        residual("layer_norm", {"type": "attention", "heads": 2, "causal": True}),
        residual(
            "layer_norm",
            {"type": "linear", "out": hidden},
            "gelu",
            {"type": "linear", "out": width},
        ),
        "layer_norm",
        "linear",
    )


LSTM = layers(embedding(4), recurrent("lstm", 7, depth=2), "linear")
GRU = layers(embedding(5), recurrent("gru", 9), "linear")
STACK = layers(
    embedding(6),
    {"type": "linear", "out": 24},
    "gelu",
    recurrent("gru", 17, depth=2),
    residual("layer_norm", recurrent("lstm", 17, name="inner")),
    "linear",
)
MODELS = {"lstm": LSTM, "gru": GRU, "stack": STACK, "gpt": gpt(12, 48)}

# An epoch is four steps, and leaves some tokens over.
USUAL = {
    "data": {"text": "verse.txt", "sequence_length": 11, "val_fraction": 0.1},
    "model": LSTM,
    "loss": {},
    "optimizer": SGD | {"lr": 0.3},
    "train": {"batch_size": 6},
}
SMALL = {
    "lstm": {},
    "gru": {"model": GRU, "optimizer": ADAMW | {"lr": 0.02, "clip_norm": 0.25}},
    "lstm-stateless": {
        "model": layers(embedding(3), recurrent("lstm", 4), "linear"),
        "train": {"batch_size": 6, "carry_state": False},
    },
    "gpt": {"model": gpt(6, 9), "optimizer": SGD},
}
LARGE = {
    "stack": {"model": STACK, "train": {"batch_size": 6, "accumulate": 3}},
    "wide": {"model": layers(embedding(33), recurrent("lstm", 70, depth=3), "linear")},
    "sam": {
        "optimizer": SGD | {"lr": 0.3, "sam": {"rho": 0.5}},
        "train": {"batch_size": 6, "accumulate": 2},
    },
    "mutual": {"aux_models": [{"model": GRU}, {"model": gpt(6, 9), "optimizer": SGD}, {}]},
    "phases": {
        "model": STACK,
        "aux_models": [{"model": GRU}],
        "mutual": {"freeze_aux": {"first": 2, "last": 2}},
        "train": {"batch_size": 6, "fixbase_epochs": 1, "open_layers": ["embed"]},
    },
    "muon": {"model": GRU, "optimizer": {"type": "muon", "lr": 0.02}},
    "bytes": {
        "data": USUAL["data"] | {"tokens": "bytes"},
        "loss": {"class_weights": [1 + c % 5 for c in range(256)], "label_smoothing": 0.2},
        "train": {"batch_size": 6, "accumulate": 2},
    },
    "words": {
        "data": USUAL["data"] | {"tokens": "words", "sequence_length": 7},
        "model": GRU,
        "train": {"batch_size": 3},
    },
}


@dataclass
class Batch:
    """To a loss, each token is a sample that is mixed with no other."""

    tokens: torch.Tensor  # [streams, time]
    targets: torch.Tensor  # [streams * time]
    epoch: int
    mask = torch.ones(())

    @property
    def partners(self):
        return torch.arange(len(self.targets))


class Reader(steps.Learner):
    def __init__(self, *given):
        super().__init__(*given)
        self.states, self.next_states = {}, {}

    def key(self, batch, rows):
        """Of the state that these rows go on from."""
        return batch.epoch, rows[0].item()

    def logits(self, batch, rows, mixed=True):
        tokens = batch.tokens.flatten()[rows].view(-1, batch.tokens.shape[1])
        key = self.key(batch, rows)
        # oneDNN's LSTM takes bf16 only on some processors.
        without_onednn = torch.backends.mkldnn.flags(False, allow_tf32=None)
        with torch.autocast("cpu", enabled=self.autocast), without_onednn:
            logits, state = texts.run(self.model, tokens, self.states.get(key))
        self.next_states.setdefault(key, state)  # SAM's second pass leaves none
        return logits.flatten(0, 1).to(self.dtype)

    def update(self):
        super().update()
        self.states = self.next_states if self.spec["train"].get("carry_state", True) else {}
        self.next_states = {}


def draw_start(spec, corpus):
    """Far enough from PyTorch's start that the state and the attention have a say."""
    model = texts.build(spec["model"], len(corpus.classes), spec["data"]["sequence_length"])
    for value in model.state_dict().values():
        value += torch.randn_like(value) / value.shape[-1] ** 0.5
    return model


def write_case(path, case, kind=Reader):
    torch.manual_seed(0)
    experiment = USUAL | case | steps.SETTINGS
    data = experiment["data"]
    corpus = texts.Corpus(VERSE, data)
    if data.get("tokens") == "words":
        corpus.hide_rare_words()
    starts = [draw_start(spec, corpus) for spec in steps.learner_specs(experiment)]
    epoch = texts.epoch(corpus.train, experiment["train"]["batch_size"], data["sequence_length"])
    assert 1 < len(epoch) < steps.STEPS
    endless = (Batch(x, y.flatten(), number) for number in itertools.count(1) for x, y in epoch)
    batches = list(itertools.islice(endless, steps.STEPS))
    exact, *rounded = (
        steps.train(experiment, starts, batches, dtype, kind=kind)
        for dtype in (torch.float64, torch.float32, torch.bfloat16)
    )
    exact = {name: value for name, value in exact.items() if not name.startswith("logits.")}
    (path.parent / data["text"]).write_bytes(VERSE.encode())
    save_file(
        training.verdict(starts, exact, rounded), path, {"experiment": json.dumps(experiment)}
    )


def write(folder, large):
    for name, case in (SMALL | LARGE if large else SMALL).items():
        write_case(folder / f"model-text-{name}.safetensors", case)
