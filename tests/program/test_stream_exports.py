"""Exporting and compressing a model of text. tests/interop/test_streams.py judges the numbers."""

import json

import pytest

from harness import ROOT, sets, write_json
from weights import read_entries

LAYERS = [
    {"type": "embedding", "out": 4, "positions": True, "name": "embed"},
    {"type": "attention", "causal": True, "name": "look"},
    {"type": "linear", "out": 16, "name": "widen"},
    {"type": "lstm", "out": 5, "depth": 2, "name": "rnn"},
    {"type": "gru", "out": 3, "name": "gated"},
    {"type": "linear", "name": "decoder"},
]


@pytest.fixture
def stoker(stoker):
    data = {"text": str(ROOT / "tests/fixtures/verse.txt"), "sequence_length": 8}
    experiment = {
        "data": data,
        "model": {"layers": LAYERS},
        "train": {"epochs": 2, "batch_size": 8},
    }
    write_json(stoker.folder / "tiny.json", experiment)
    return stoker


def compression(kind, **more):
    return sets(f"compression={json.dumps([{'type': kind, **more}])}")


def test_pruning_narrows_what_a_recurrent_layer_reads_and_only_onnx_shrinks(stoker):
    stoker.train(*compression("pruning", target=0.04, end=1))
    whole = stoker.json("export", "run", "-o", "m.safetensors")["parameters"]
    assert read_entries(stoker.folder / "m.safetensors")["rnn.weight_ih_l0"][1] == [20, 16]
    assert stoker.json("export", "run", "-o", "m.onnx")["parameters"] == whole - 8 * (4 + 1 + 20)


def test_pruning_names_each_layer_that_it_keeps_whole_once(stoker):
    said = stoker("check", "tiny.json", *compression("pruning"), status=2).stderr
    assert "It cannot prune rnn, gated: it gives a recurrent layer's gates" in said
    assert "It cannot prune look.qkv: attention reads it" in said


def test_quantization_is_refused(stoker):
    said = stoker("check", "tiny.json", *compression("quantization"), status=2).stderr
    assert "layer embed: quantization has no rule for embedding" in said


def test_a_folder_is_refused(stoker):
    stoker.train("--stop-at", 0)
    said = stoker("export", "run", "-o", "folder/", status=2).stderr
    assert "no library has these layers as a model; export it to FILE.onnx or FILE.safe" in said
    assert not (stoker.folder / "folder").exists()
