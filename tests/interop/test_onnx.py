"""Exports, as ONNX's checker, ONNX Runtime and OpenVINO find them."""

import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from PIL import Image

from harness import PROGRAM, ROOT, TINY, sets, write_json, write_people
from judges import cases, images, models, streams
from judges.cases import conv, layers
from manual import examples

ARCHITECTURES = sorted({*cases.LARGE, *cases.ARCHITECTURES})
THINNED = [
    {"type": "pruning", "target": 0.2, "end": 0.5},
    {"type": "sparsity", "target": 0.3, "end": 0.5},
]
QUANTIZED = [{"type": "quantization", "begin": 1}]
DROPS = [{"type": "dropout"}, conv(24), {"type": "stochastic_depth"}]
# Every type of layer is in one of these, and the last ties channels together in the rarer ways.
LAYERED = {
    "residual": {"model": cases.RESIDUAL},
    "assorted": {"model": cases.ASSORTED},
    "grouped": {"model": cases.GROUPED},
    "cosine": {"model": cases.SMOOTH, "loss": {"type": "am_softmax"}},
    "headless": {"model": layers(conv(6, bias=True), "batch_norm", "global_avg_pool")},
    "tangled": {
        "model": layers(
            *(conv(24, bias=True), "sigmoid", {"type": "residual", **layers(*DROPS)}),
            *("squeeze_excite", conv(24, groups=24, bias=True), conv(20, stride=4), "max_pool"),
            *("flatten", "batch_norm", {"type": "linear", "out": 40}, "gelu", "linear"),
        )
    },
}


# Quantisation refuses these. Their hidden layers are wide enough to prune.
TRANSFORMERS = {
    "transformer": cases.TRANSFORMER,
    "hybrid": layers(*cases.HYBRID["layers"][:6], "drop_path", "global_avg_pool", "linear"),
    "dinov2": cases.small_vit(
        "vit_small_patch14_reg4_dinov2",
        patch=8,
        mlp_ratio=16,
        layer_scale=1,
        readout="token_and_mean",
    ),
    "deit": cases.small_vit("deit_tiny_distilled_patch16_224", patch=8, mlp_ratio=16),
    "convnext": {
        "arch": "convnext",
        "config": {"widths": [8, 16], "depths": [1, 1], "layer_scale": 1},
    },
    "convnextv2": cases.small_convnext("convnextv2_atto"),
    "recurrent": layers(
        {"type": "patch_embed", "out": 6, "patch": 8},
        *({"type": "lstm", "out": 5, "depth": 2}, {"type": "gru", "out": 4}),
        *({"type": "attention", "causal": True}, "flatten", "linear"),
    ),
    "grouped": layers(*cases.HYBRID["layers"][:7], "flatten", "linear"),
}


class Export:
    def __init__(self, stoker, run="run"):
        self.stoker, self.run = stoker, run
        self.path = stoker.folder / f"{run}.onnx"
        self.said = stoker.json("export", run, "-o", self.path)
        self.model = onnx.load(self.path)
        onnx.checker.check_model(self.model, full_check=True)
        self.metadata = {entry.key: json.loads(entry.value) for entry in self.model.metadata_props}

        form, random = self.metadata["preprocessing"], np.random.default_rng(0)
        self.files = [stoker.folder / f"{index}.png" for index in range(5)]
        for file in self.files:
            images.photo(random, *form["size"]).convert(form["channel_order"]).save(file)
        pixels = np.stack([np.atleast_3d(Image.open(file)) for file in self.files])
        self.batch = np.float32((pixels / 255 - form["mean"]) / form["std"]).transpose(0, 3, 1, 2)

    def session(self):
        options = onnxruntime.SessionOptions()
        options.optimized_model_filepath = str(self.path.with_suffix(".optimized"))
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.add_session_config_entry("session.x64quantprecision", "1")
        return onnxruntime.InferenceSession(self.path, options)

    def kernels(self):
        return {node.op_type for node in onnx.load(self.path.with_suffix(".optimized")).graph.node}

    def tensors(self):
        return [onnx.numpy_helper.to_array(tensor) for tensor in self.model.graph.initializer]

    def errors(self):
        """The worst logit's for an image alone and then for five, as a share of how they vary."""
        said = self.stoker("predict", self.run, *self.files, "--logits", "--json").stdout
        want = np.array([json.loads(line)["logits"] for line in said.splitlines()])
        session, self.spread = self.session(), np.ptp(want, 0).max()
        got = [session.run(["logits"], {"input": self.batch[:count]})[0] for count in (1, 5)]
        return np.concatenate([abs(rows - want[: len(rows)]).max(1) for rows in got]) / self.spread

    def assert_same_logits(self):
        assert self.errors().max() * max(self.spread, 1) <= 1e-3


def train(stoker, experiment, compression, out="run", words=()):
    """In enough parts that batch norm's statistics forget their start."""
    usual = {
        "data": {"dataset": "shapes", "size": 32, "limit": 128},
        "optimizer": {"lr": 1e-5},
        "ema": False,
        "train": {"epochs": 1, "batch_size": 64, "accumulate": 16},
        "eval": {"every_epochs": 0},
        "runtime": {"precision": "f32"},
    }
    write_json(stoker.folder / "tiny.json", usual | experiment | {"compression": compression})
    stoker.train(*words, out=out)
    return Export(stoker, out)


def settled(stoker, arch):
    """The experiment of an architecture whose statistics suit the pictures that it is shown."""
    torch.manual_seed(0)
    random, model = np.random.default_rng(0), models.build({"arch": arch}, (3, 48, 48), 2)
    photos = [images.photo(random, 48, 48).convert("RGB") for _ in range(8)]
    for index, photo in enumerate(photos):
        (stoker.folder / f"photos/{index % 2}").mkdir(parents=True, exist_ok=True)
        photo.save(stoker.folder / f"photos/{index % 2}/{index}.png")
    batch = torch.tensor(np.stack(photos)).permute(0, 3, 1, 2) / 255
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):  # else a deep model magnifies rounding errors
            torch.nn.init.uniform_(layer.bias, 0.5, 1)
    torch.optim.swa_utils.update_bn([(batch - 0.41) / 0.25], model)
    torch.save(model.state_dict(), stoker.folder / "start.pth")
    return {
        "data": {"path": "photos", "size": 48, "mean": 0.41, "std": 0.25, "val_fraction": 0},
        "model": {"arch": arch, "weights": "start.pth"},
        "train": {"epochs": 1, "batch_size": 8},
    }


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_each_architecture_whole_and_pruned(stoker, arch):
    experiment = settled(stoker, arch)
    whole, pruned = train(stoker, experiment, [], "whole"), train(stoker, experiment, THINNED)
    whole.assert_same_logits()
    pruned.assert_same_logits()
    removed = 1 - pruned.said["parameters"] / whole.said["parameters"]
    wanted = stoker.run.summary["compression"]["parameters_removed"]
    assert removed == pytest.approx(wanted, abs=0.01)


@pytest.mark.parametrize("arch", ["resnet18", "mobilenet_v2", "efficientnet_b0", "osnet_x0_25"])
def test_every_convolution_runs_in_integers(stoker, arch):
    export = train(stoker, settled(stoker, arch), THINNED + QUANTIZED)
    assert export.errors().min() <= 1e-3  # in the other images, a tie may round the other way
    assert {"QLinearConv", "QLinearAdd", "QGemm"} <= export.kernels()
    assert not {"Conv", "FusedConv", "Gemm", "BatchNormalization"} & export.kernels()


@pytest.mark.parametrize("name", LAYERED)
def test_each_type_of_layer_whole_and_quantized(stoker, name):
    train(stoker, LAYERED[name], []).assert_same_logits()
    export = train(stoker, LAYERED[name], QUANTIZED, "small")
    assert np.median(export.errors()) <= 1e-3
    assert all(t.dtype == np.int8 and t.min() >= -127 for t in export.tensors() if t.ndim > 1)


# OpenVINO 2026 miscomputes a batch norm between a flatten and a quantiser, which "tangled" has.
@pytest.mark.parametrize(
    ("name", "quantizes"),
    [(name, False) for name in [*LAYERED, "resnet18", "mobilenet_v2"]]
    + [(name, True) for name in LAYERED if name != "tangled"],
)
def test_openvino_opens_it_and_agrees(stoker, monkeypatch, name, quantizes):
    monkeypatch.setitem(sys.modules, "openvino_telemetry", None)  # so that it reports to nobody
    core = importlib.import_module("openvino").Core()
    experiment = LAYERED[name] if name in LAYERED else settled(stoker, name)
    export = train(stoker, experiment, QUANTIZED if quantizes else [])
    exactly = {"INFERENCE_PRECISION_HINT": "f32", "LP_TRANSFORMS_MODE": "NO"}
    exactly["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = (
        "0"  # with VNNI it would round a linear layer's input
    )
    got = core.compile_model(export.path, "CPU", exactly)(export.batch)["logits"]
    want = export.session().run(["logits"], {"input": export.batch})[0]
    assert np.median(abs(got - want).max(1)) <= 1e-3 * np.ptp(want, 0).max()


@pytest.mark.parametrize("name", TRANSFORMERS)
def test_transformers_and_convnexts(stoker, monkeypatch, name):
    experiment = {"model": TRANSFORMERS[name], "optimizer": {"type": "adam", "lr": 0.02}}
    export = train(stoker, experiment, [])
    assert export.errors().max() <= 1e-3
    monkeypatch.setitem(sys.modules, "openvino_telemetry", None)
    core = importlib.import_module("openvino").Core()
    got = core.compile_model(export.path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(export.batch)
    want = export.session().run(["logits"], {"input": export.batch})[0]
    assert got["logits"] == pytest.approx(want, abs=1e-3 * export.spread)


@pytest.mark.parametrize("name", ["dinov2", "deit", "convnext"])
def test_pruning_narrows_their_hidden_layers(stoker, name):
    experiment = {"model": TRANSFORMERS[name], "optimizer": {"type": "adam", "lr": 0.02}}
    whole, pruned = train(stoker, experiment, [], "whole"), train(stoker, experiment, THINNED)
    assert pruned.errors().max() <= 1e-3
    assert pruned.said["parameters"] < 0.95 * whole.said["parameters"]


def test_those_are_all_the_types(stoker):
    refusal = stoker("check", "tiny.json", *sets('model.layers=[{"type": "?"}]'), status=2).stderr
    for kind in refusal.split("one of: ")[1].strip().split(", "):
        assert f'"type": "{kind}"' in json.dumps([LAYERED, TRANSFORMERS, streams.MODELS])


def test_pruning_follows_channels_through_anything(stoker):
    export = train(stoker, LAYERED["tangled"], [THINNED[0] | {"target": 0.45}])
    export.assert_same_logits()
    assert {t.shape[0] for t in export.tensors() if t.ndim > 1} <= {6, 8, 16, 24}


def test_a_norm_that_reverses_a_max_pool_is_not_folded_past_it(stoker):
    reckless = LAYERED["residual"] | {"optimizer": {"type": "adam", "lr": 1}}
    export = train(stoker, reckless, [], words=("--set", "train.epochs=2", "--stop-at", 2))
    assert "BatchNormalization" in {node.op_type for node in export.model.graph.node}
    assert export.errors().max() <= 1e-4


def test_the_ports_the_metadata_and_the_features(stoker):
    write_people(stoker.folder / "people")
    data = {"path": "people", "size": [12, 8], "channels": 3, "mean": 0.4, "std": 0.2}
    export = train(stoker, TINY | {"data": data}, [])
    assert [opset.version for opset in export.model.opset_import] == [17]
    assert export.metadata == {
        "classes": stoker.json("inspect", "run")["classes"],
        "preprocessing": {
            **{"size": [12, 8], "resize": "stretch", "crop_fraction": 1},
            **{"mean": [0.4] * 3, "std": [0.2] * 3, "channel_order": "RGB", "exif_rotation": True},
            **{"crop_rounding": "none", "interpolation": "bilinear", "levels": None},
            **{"background": "auto", "orientation": "any"},
        },
    }
    session = export.session()
    assert [(port.name, port.shape) for port in session.get_inputs() + session.get_outputs()] == [
        ("input", ["batch", 3, 12, 8]),
        ("logits", ["batch", len(export.metadata["classes"])]),
        ("features", ["batch", 8 * 6 * 4]),
    ]
    stoker("predict", "run", *export.files, "--features", "7", "-o", "f.npy")
    features = session.run(["features"], {"input": export.batch})[0]
    assert features == pytest.approx(np.load(stoker.folder / "f.npy"), abs=1e-4)


def test_the_manuals_python_gives_what_predict_does(stoker, monkeypatch):
    [code] = [text for kind, text in examples(ROOT / "docs/compression.md") if kind == "python"]
    stoker.train(*sets("data.crop_fraction=0.9", "data.channels=3"))
    stoker("export", "run", "-o", "photos.onnx")
    images.photo(np.random.default_rng(0), 37, 59).convert("RGB").save(stoker.folder / "new.jpg")
    monkeypatch.chdir(stoker.folder)
    names = {}
    exec(code, names)
    expected = stoker.json("predict", "run", "new.jpg", "--logits")["logits"]
    assert names["logits"] == pytest.approx(expected, abs=1e-3)


def test_tables_reshapes_and_linear_layers_over_leading_axes(tmp_path):
    """No experiment can spell such a model, so a unit test exports it."""
    unit = Path(PROGRAM).parent / "tests/test_kinds"
    if not unit.exists():
        pytest.skip("it needs the unit tests to be built")
    environment = os.environ | {"STOKER_EXPORTS": str(tmp_path)}
    subprocess.run([unit, "an_export*"], env=environment, check=True)
    path = tmp_path / "tables.onnx"
    model, want = onnx.load(path), json.loads((tmp_path / "tables.onnx.json").read_text())
    onnx.checker.check_model(model, full_check=True)
    form = next(json.loads(e.value) for e in model.metadata_props if e.key == "preprocessing")
    pixels = np.reshape(want["pixels"] * 2, (2, *form["size"], -1))
    batch = np.float32((pixels / 255 - form["mean"]) / form["std"]).transpose(0, 3, 1, 2)
    (logits,) = onnxruntime.InferenceSession(path).run(None, {"input": batch})
    losses = -torch.from_numpy(logits).log_softmax(1)[:, want["label"]]
    assert losses.tolist() == pytest.approx([want["loss"]] * 2, abs=2e-6)
