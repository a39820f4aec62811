"""ViTs and ConvNeXts with the rest of the program: exactness, LoRA, layer decay and compression."""

import json
import re
import struct

import pytest

from harness import CONVNEXT, TINY, VIT, command, read_tensors, sets, write_json

STEPS = 8
BRIEF = TINY | {
    "data": TINY["data"] | {"limit": 32},
    "optimizer": {"type": "adamw", "lr": 0.01, "layer_decay": 0.8},
    "train": {"epochs": 2, "batch_size": 8},
    "lr_search": {"min": 1e-4, "steps": 12},
}
LORA = {"tune": "lora", "lora": {"rank": 2}}


@pytest.fixture
def stoker(stoker):
    write_json(stoker.folder / "tiny.json", BRIEF | {"model": VIT})
    return stoker


def model(spec):
    return sets(f"model={json.dumps(spec)}")


def floats(data):
    return struct.unpack(f"{len(data) // 4}f", data)


@pytest.mark.parametrize(
    ("main", "peer"),
    [(VIT, CONVNEXT), (CONVNEXT | LORA, VIT | LORA)],
    ids=["vit and convnext", "both with lora"],
)
def test_resuming_sweeping_and_replaying_change_nothing(stoker, main, peer):
    peers = [{"model": peer, "optimizer": {"type": "muon", "lr": 0.01, "sam": True}}]
    words = [*model(main), *sets(f"aux_models={json.dumps(peers)}", "train.accumulate=2")]
    straight = stoker.train(*words, out="straight")
    assert straight.records("step")[0]["mutual_loss"] > 0

    run = stoker.train(*words, script="wait step 1\nkey f\nwait event lr-find")
    assert [sweep["cancelled"] for sweep in run.records("lr-find")] == [False]
    for step in (3, 4, 7):
        stoker("resume", "run", "--stop-at", step)
    stoker("resume", "run")
    assert run.result() == straight.result()
    assert run.tensors(STEPS) == straight.tensors(STEPS)
    assert stoker.json("replay", "run")["replay_step"] == STEPS


def test_a_steered_rate_keeps_its_layer_decay_and_replays(stoker):
    run = stoker.train(script=f"wait step 2\n{command('set optimizer.lr 0.002')}wait state done")
    assert run.hash != stoker.train(out="plain").hash
    assert stoker.json("replay", "run")["replay_step"] == STEPS


def first_moves(stoker, *words):
    """How far Adam's first step moves each tensor at most, which is its rate."""
    words = [*sets("schedule=[]", "optimizer.weight_decay=0", "model.drop_path=null"), *words]
    before = stoker.train(*words, "--stop-at", 0).tensors(0)
    stoker("resume", "run", "--stop-at", 1)
    return {
        name.removeprefix("model."): max(
            abs(a - b) for a, b in zip(floats(data), floats(before[name]), strict=True)
        )
        for name, data in stoker.run.tensors(1).items()
        if name.startswith("model.")
    }


def test_layer_decay_holds_a_deep_model_and_joins_the_groups(stoker):
    groups = 'optimizer.groups=[{"match": "blocks.39", "lr_mult": 2}]'
    moves = first_moves(stoker, *sets("model.config.depth=40", "optimizer.layer_decay=0.9", groups))
    wanted = {"head.weight": 1, "norm.weight": 0.9, "blocks.39.norm2.weight": 1.8}
    wanted |= {f"blocks.{i}.mlp.fc2.bias": 0.9 ** (40 - i) for i in range(39)}
    wanted |= {"pos_embed": 0.9**41}
    assert {name: moves[name] / 0.01 for name in wanted} == pytest.approx(wanted, rel=0.02)


def test_in_a_list_each_weighted_layer_or_residual_is_a_block(stoker):
    moves = first_moves(
        stoker,
        *sets(
            f"model.layers={json.dumps(TINY['model']['layers'])}",
            "model.arch=null",
            "model.config=false",
        ),
    )
    wanted = {"stem.weight": 0.64, "2.weight": 0.64, "4.0.weight": 0.8, "classifier.bias": 1}
    assert {name: moves[name] / 0.01 for name in wanted} == pytest.approx(wanted, rel=0.02)


@pytest.mark.parametrize(
    ("layers", "adapted"),
    [([], ["attn.proj", "attn.qkv", "mlp.fc1", "mlp.fc2"]), (["*.qkv"], ["attn.qkv"])],
)
def test_with_lora_only_the_adapters_and_the_classifier_are_kept(stoker, layers, adapted):
    run = stoker.train(*model(VIT | {"tune": "lora", "lora": {"layers": layers}}))
    wanted = {
        f"blocks.{i}.{layer}.lora_{part}.weight"
        for i in (0, 1)
        for layer in adapted
        for part in "AB"
    }
    kept = {name.removeprefix("model.") for name in run.tensors(STEPS) if name.startswith("model.")}
    assert kept == wanted | {"head.weight", "head.bias"}
    assert any(floats(run.tensors(STEPS)["model.blocks.0.attn.qkv.lora_B.weight"]))


@pytest.mark.parametrize("tune", ["head", "lora"])
def test_a_neck_learns_with_the_classifier(stoker, tune):
    spec = VIT | {"tune": tune, "neck": True, "drop_path": 0}
    end = stoker.train(*model(spec), *sets("optimizer.layer_decay=null")).tensors(STEPS)
    assert all(floats(end["model.neck.running_mean"]))
    assert 1 not in floats(end["model.neck.weight"])


def test_lora_starts_as_the_model_itself_and_drops_paths(stoker):
    def losses(spec, out):
        return [r["loss"] for r in stoker.train(*model(spec), out=out).records("step")]

    dropping, still = losses(VIT | LORA, "lora"), losses(VIT | LORA | {"drop_path": 0}, "still")
    assert dropping[0] == pytest.approx(losses(VIT, "all")[0], rel=1e-3)
    assert dropping != still


@pytest.mark.parametrize("spec", [VIT, CONVNEXT, TINY["model"]], ids=["vit", "convnext", "layers"])
def test_an_export_has_the_adapters_merged(stoker, spec):
    words = sets("runtime.precision=f32", "ema=false", "eval.every_epochs=0", "optimizer.lr=0.1")
    run = stoker.train(*model(spec | LORA), *words)
    stoker("export", "run", "-o", "merged.safetensors")
    assert not any("lora" in name for name in read_tensors(stoker.folder / "merged.safetensors"))
    plain = [*model(spec | {"weights": "merged.safetensors"}), *words]
    again = stoker.train(*plain, out="again", script="key e\nwait event eval")
    assert again.records("eval")[0]["loss"] == pytest.approx(run.summary["val"]["loss"], rel=1e-4)


@pytest.mark.parametrize("spec", [VIT, CONVNEXT | {"config": CONVNEXT["config"] | {"grn": False}}])
def test_sparsity_and_pruning_work_and_quantization_is_refused(stoker, spec):
    thinning = [{"type": "sparsity", "end": 1}, {"type": "pruning", "target": 0.1, "end": 1}]
    run = stoker.train(*model(spec), *sets(f"compression={json.dumps(thinning)}"))
    assert run.summary["compression"]["parameters_removed"] > 0.05
    words = sets('compression=[{"type": "quantization"}]')
    said = stoker("check", "tiny.json", *model(spec), *words, status=2).stderr
    assert "quantization has no rule for" in said


def layers(*kinds):
    return {"layers": [{"type": kind} if isinstance(kind, str) else kind for kind in kinds]}


EMBED = {"type": "patch_embed", "out": 6, "patch": 4}
REFUSED = [
    (VIT | {"config": {"patch": 5}}, "not a multiple of the patch, 5; .* 10 or 15"),
    (VIT | {"config": {"patch": 4, "width": 10, "heads": 3}}, "10 channels cannot form 3 heads"),
    (VIT | {"config": {"grn": True}}, "model.config.grn: vit_.* has no such setting"),
    (VIT | {"config": {"image_size": 2}}, "image_size: 2 is less than a patch"),
    (CONVNEXT | {"config": {"widths": [8]}}, "widths has 1 and depths has 4"),
    (VIT | {"stochastic_depth": 0.1}, "drop_path and model.stochastic_depth"),
    (VIT | {"lora": {"rank": 2}}, "model.lora: it can be used only if model.tune is `lora`"),
    (VIT | {"tune": "head"}, "model.drop_path cannot be used"),
    (VIT | LORA | {"lora": {"layers": ["norm"]}}, '"norm" has no linear layer'),
    (VIT | LORA | {"lora": {"layers": ["blocks.0.attn.kqv"]}}, "nearest .*blocks.0.attn.qkv"),
    ({"arch": "deit_tiny_distilled_patch16_224", "neck": True}, "distilled model has two"),
    (layers("attention", "linear"), "needs tokens: put patch_embed before it"),
    (layers(EMBED, "linear"), "put class_token or global_avg_pool before it"),
    (layers(EMBED, "class_token", "linear"), "a patch_embed that has a class_token"),
    (layers({"type": "group_norm", "groups": 2}, "linear"), "channels cannot form 2 groups"),
    (layers("flatten", "linear") | LORA, "no layer for `lora` to adapt"),
]


@pytest.mark.parametrize(("spec", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_a_refusal(stoker, spec, cause):
    assert re.search(cause, stoker("check", "tiny.json", *model(spec), status=2).stderr)
