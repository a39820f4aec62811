"""Models of text, as PyTorch and ONNX Runtime find them. test_judges.py has their training."""

import json
import os
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnxruntime.capi.onnxruntime_pybind11_state import Fail
from safetensors.torch import load_file
from torch.nn import functional

from harness import PROGRAM, ROOT, Stoker, write_json
from judges import streams, texts
from judges.cases import layers
from judges.streams import MODELS, VERSE, embedding, recurrent
from manual import examples

LENGTH = 11
UNSEEN = "the tide turns the boat, and Quixote's lamp — ☃ — has the fire at rest.\n" * 2 + "a"
CASES = [(name, "characters") for name in MODELS] + [("lstm", "bytes"), ("gru", "words")]


class Trained:
    """A run on VERSE, and PyTorch's model with the weights of its export."""

    def __init__(self, stoker, model, tokens="characters", stop_at=(), **more):
        data = {"text": "verse.txt", "tokens": tokens, "sequence_length": LENGTH}
        usual = {
            "data": data | {"val_fraction": 0.1},
            "optimizer": {"type": "adam", "lr": 0.02},
            "train": {"epochs": 2, "batch_size": 4},
            "eval": {"every_epochs": 0},
            "runtime": {"precision": "f32"},
        }
        (stoker.folder / "verse.txt").write_text(VERSE * 3)
        write_json(stoker.folder / "tiny.json", usual | {"model": model} | more)
        stoker.train(*stop_at)
        self.stoker, self.corpus = stoker, texts.Corpus(VERSE * 3, data)
        self.model = texts.build(model, len(self.corpus.classes), LENGTH).double().eval()
        self.model.load_state_dict(self.weights(), strict=True)
        self.model.requires_grad_(False)
        self.has_positions = "positions" in json.dumps(model)

    def weights(self):
        self.stoker("export", "run", "-o", "bare.safetensors")
        return load_file(self.stoker.folder / "bare.safetensors")

    def session(self):
        self.said = self.stoker.json("export", "run", "-o", "model.onnx")
        self.onnx = onnx.load(self.stoker.folder / "model.onnx")
        onnx.checker.check_model(self.onnx, full_check=True)
        return onnxruntime.InferenceSession(self.stoker.folder / "model.onnx")

    def scores(self, tokens, window=None):
        """Of one stream, which is read whole or forgotten after each window."""
        parts = tokens[None, :-1].split(window or len(tokens), 1)
        logits = torch.cat([texts.run(self.model, part)[0][0] for part in parts])
        loss = functional.cross_entropy(logits, tokens[1:])
        return {
            "samples": len(logits),
            "loss": loss.item(),
            "perplexity": loss.exp().item(),
            "top1": (logits.argmax(1) == tokens[1:]).double().mean().item(),
        }

    def onnx_error(self, feeds_state=True):
        """The worst, of logits and of states, over calls of different lengths."""
        session, state, errors = self.session(), None, []
        names = [port.name for port in session.get_outputs()]
        ports = session.get_inputs()[1:]
        feed = {p.name: np.zeros((p.shape[0], 3, p.shape[2]), np.float32) for p in ports}
        torch.manual_seed(0)
        for length in (5, 1, LENGTH, 2 if self.has_positions else 3 * LENGTH):
            tokens = torch.randint(len(self.corpus.classes), (3, length))
            logits, state = texts.run(self.model, tokens, state)
            want = {"logits": logits}
            for layer, parts in state.items():
                parts = parts if isinstance(parts, tuple) else (parts,)
                want |= {f"{layer}.{c}_n": part for c, part in zip("hc", parts, strict=False)}
            outputs = session.run(None, feed | {"tokens": tokens.numpy()})
            got = dict(zip(names, outputs, strict=True))
            assert {k: v.shape for k, v in got.items()} == {k: v.shape for k, v in want.items()}
            errors += [abs(got[name] - want[name].numpy()).max() for name in names]
            if feeds_state:
                feed = {name: got[name.removesuffix("0") + "n"] for name in feed}
        return np.max(errors)


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def trained(request, tmp_path_factory):
    name, tokens = request.param
    stoker, train = Stoker(tmp_path_factory.mktemp(name)), {"epochs": 20, "batch_size": 4}
    return Trained(stoker, MODELS[name], tokens, train=train)


class Forgetful(streams.Reader):
    def key(self, batch, rows):
        return object()


class Unforgetting(streams.Reader):
    def key(self, batch, rows):
        return rows[0].item()


@pytest.mark.parametrize(
    ("name", "kind"),
    [(name, kind) for name in ("lstm", "gru") for kind in (Forgetful, Unforgetting)],
)
def test_a_judge_that_drops_the_state_or_keeps_it_past_an_epoch_disagrees(tmp_path, name, kind):
    streams.write_case(tmp_path / "model-wrong.safetensors", streams.SMALL[name], kind)
    words = [Path(PROGRAM).parent / "tests/test_pytorch", "ref in f32"]
    environment = os.environ | {"STOKER_FIXTURES": str(tmp_path)}
    done = subprocess.run(words, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode != 0
    assert "the error of" in done.stdout + done.stderr


def test_each_tensor_starts_with_pytorchs_mean_and_spread(stoker):
    model = layers(
        embedding(90), recurrent("lstm", 40, depth=2), {"type": "gru", "out": 70}, "linear"
    )
    trained = Trained(stoker, model, stop_at=("--stop-at", 0))
    torch.manual_seed(0)
    ours, fresh = trained.weights(), texts.build(model, len(trained.corpus.classes), LENGTH)
    spread = partial(torch.std, correction=0)
    for name, theirs in fresh.state_dict().items():
        chance = 5 * spread(theirs) / theirs.numel() ** 0.5
        for measure in (torch.mean, spread):
            assert abs(measure(ours[name]) - measure(theirs)) <= chance, name
        # That tells a uniform distribution from a normal one.
        assert ours[name].abs().max() == pytest.approx(theirs.abs().max(), rel=0.25), name
    assert not torch.equal(ours["rnn.weight_hh_l0"], ours["rnn.weight_hh_l1"])
    assert not torch.equal(ours["rnn.bias_ih_l0"], ours["rnn.bias_hh_l0"])


def test_eval_scores_one_stream_as_pytorch_does(trained):
    stoker = trained.stoker
    (stoker.folder / "unseen.txt").write_text(UNSEEN)
    window = LENGTH if trained.has_positions else None
    unseen = trained.corpus.encode(UNSEEN)
    for words, text in ((), trained.corpus.val), (("--data", "unseen.txt"), unseen):
        want = trained.scores(text, window)
        got = stoker.json("eval", "run", "--batch-size", 1, *words)
        assert {key: got[key] for key in want} == pytest.approx(want, rel=1e-5)
    forgetful = trained.scores(unseen, 5 if window else LENGTH)
    assert got["loss"] != pytest.approx(forgetful["loss"], rel=1e-4)
    assert stoker.json("eval", "run", "--batch-size", 4, *words)["samples"] == want["samples"]


def test_greedy_text_is_pytorchs(trained):
    stoker, prompt = trained.stoker, "and the night has the"
    text = trained.corpus.encode(prompt)
    known = -1 if "<unk>" in trained.corpus.classes else None
    for _ in range(30):
        seen = text[-LENGTH:] if trained.has_positions else text
        text = torch.cat([text, texts.run(trained.model, seen[None])[0][:, -1, :known].argmax(1)])
    said = stoker("generate", "run", "--prompt", prompt, "--length", 30, "--temperature", 0).stdout
    assert len({*text[-30:].tolist()}) > 3
    assert trained.corpus.encode(said)[: len(text)].tolist() == text.tolist()


def test_onnx_runtime_carries_the_state_as_pytorch_does(trained):
    assert trained.onnx_error() <= 1e-4
    assert trained.said["parameters"] == sum(p.numel() for p in trained.model.parameters())
    if not trained.has_positions:
        assert trained.onnx_error(feeds_state=False) > 0.1


def test_the_ports_the_operators_and_the_metadata(stoker):
    trained = Trained(stoker, MODELS["stack"])
    session, classes = trained.session(), trained.corpus.classes
    assert [(p.name, p.type, p.shape) for p in session.get_inputs() + session.get_outputs()] == [
        ("tokens", "tensor(int64)", ["batch", "time"]),
        ("rnn.h_0", "tensor(float)", [2, "batch", 17]),
        ("4.inner.h_0", "tensor(float)", [1, "batch", 17]),
        ("4.inner.c_0", "tensor(float)", [1, "batch", 17]),
        ("logits", "tensor(float)", ["batch", "time", len(classes)]),
        ("rnn.h_n", "tensor(float)", [2, "batch", 17]),
        ("4.inner.h_n", "tensor(float)", [1, "batch", 17]),
        ("4.inner.c_n", "tensor(float)", [1, "batch", 17]),
    ]
    types = [node.op_type for node in trained.onnx.graph.node]
    assert (types.count("GRU"), types.count("LSTM")) == (2, 1)
    assert {entry.key: json.loads(entry.value) for entry in trained.onnx.metadata_props} == {
        "classes": classes,
        "preprocessing": {"tokens": "characters", "sequence_length": LENGTH},
    }


def test_onnx_runtime_refuses_more_tokens_than_there_are_positions(stoker):
    session = Trained(stoker, MODELS["gpt"]).session()
    with pytest.raises(Fail, match="broadcast"):
        session.run(None, {"tokens": np.zeros((1, LENGTH + 1), np.int64)})


@pytest.mark.parametrize(
    ("name", "target", "gone"), [("gpt", 0.2, 32 * 25), ("stack", 0.01, 8 * 58)]
)
def test_pruning_narrows_the_linear_layers(stoker, name, target, gone):
    trained = Trained(
        stoker, MODELS[name], compression=[{"type": "pruning", "target": target, "end": 1}]
    )
    assert trained.onnx_error() <= 1e-4
    assert trained.said["parameters"] == sum(p.numel() for p in trained.model.parameters()) - gone


def test_sparsity_thins_the_matrices_of_a_recurrent_layer(stoker):
    trained = Trained(
        stoker, MODELS["lstm"], compression=[{"type": "sparsity", "target": 0.5, "end": 1}]
    )
    matrices = [
        v for name, v in trained.weights().items() if "weight" in name and "embed" not in name
    ]
    assert (torch.cat([m.flatten() for m in matrices]) == 0).float().mean() == pytest.approx(
        0.5, abs=0.01
    )
    assert all((matrix == 0).any() for matrix in matrices)
    assert trained.onnx_error() <= 1e-4


def test_the_manuals_python_gives_what_generate_does(stoker, monkeypatch):
    model = layers(
        embedding(64), recurrent("lstm", 256, depth=2), {"type": "linear", "name": "decoder"}
    )
    Trained(stoker, model).session()
    stoker("export", "run", "-o", "model.safetensors")
    monkeypatch.chdir(stoker.folder)
    want = stoker("generate", "run", "--prompt", "the ", "--length", 40, "--temperature", 0).stdout
    codes = [text for kind, text in examples(ROOT / "docs/text.md") if kind == "python"]
    assert len(codes) == 2
    for code in codes:
        names = {}
        exec(code, names)
        assert names["text"].rstrip("\n") == want.rstrip("\n")
