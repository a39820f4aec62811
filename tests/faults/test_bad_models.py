"""Checkpoints of timm and transformers that are damaged, partial or unknown; shards on a hub; and
folders that an export cannot or must not write."""

import json
import random
import resource
import shutil
import signal
from hashlib import sha256

import pytest

from harness import HUBS, Run, sets, write_json
from web import Answer, Hub
from weights import read_entries, write_entries

PICTURE = HUBS / "0.png"
INDEX = "model.safetensors.index.json"
SHARDS = sorted(path.name for path in (HUBS / "registers").glob("*.safetensors"))


def copy(stoker, name):
    return shutil.copytree(HUBS / name, stoker.folder / "m")


def edit(path, changes):
    document = json.loads(path.read_text())
    if "model_args" in changes:
        changes = changes | {"model_args": document["model_args"] | changes["model_args"]}
    write_json(path, document | changes)


def starting(weights, *settings):
    return [
        "small.json",
        *sets(
            f'model={{"weights": "{weights}"}}',
            "data.size=16",
            "data.channels=3",
            "data.mean=0.5",
            "data.std=0.5",
            *settings,
        ),
    ]


def assert_refused(stoker, *words):
    for command in (["predict", "m", PICTURE], ["train", *starting("m")]):
        said = stoker(*command, status=2).stderr
        assert all(word in said for word in words), said
    assert not (stoker.folder / "runs").exists()


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("vit", {"model_type": "swin"}, ['"swin"', "dinov2"]),
        ("vit", {"hidden_act": "quick_gelu"}, ['hidden_act is "quick_gelu"']),
        ("vit", {"image_size": [12, 16]}, ["image_size is [12,16]"]),
        ("vit", {"pruned_heads": {"0": [1]}}, ["pruned_heads"]),
        ("vit", {"quantization_config": {"bits": 4}}, ["quantization_config"]),
        ("vit", {"id2label": {"0": "a", "5": "b"}}, ["id2label"]),
        ("vit", {"hidden_size": "wide"}, ["config.width", '"wide"']),
        ("vit", {"num_hidden_layers": 2}, ["lacks vit.encoder.layer.1."]),
        ("vit", {"intermediate_size": 14}, ["other shapes", "mlp.fc1"]),
        ("vit", {"image_size": 16}, ["other shapes", "pos_embed"]),
        ("vit", {"qkv_bias": False}, ["no place for", "query.bias"]),
        ("deit", {"architectures": ["DeiTForImageClassification"]}, ["DeiTForImageClassification"]),
        ("registers", {"use_swiglu_ffn": True}, ["use_swiglu_ffn is true"]),
        ("resnet", {"downsample_in_bottleneck": True}, ["downsample_in_bottleneck"]),
        ("resnet", {"layer_type": "preactivation"}, ["layer_type"]),
        (
            "timm_vit",
            {"architecture": "tf_efficientnet_b0.in1k"},
            ['"tf_efficientnet_b0"', 'nearest are "efficientnet_b0"'],
        ),
        ("timm_vit", {"model_args": {"qk_norm": True}}, ["qk_norm is true"]),
        ("timm_vit", {"model_args": {"mystery": 1}}, ["mystery is 1"]),
        ("timm_vit", {"model_args": {"global_pool": "map"}}, ['global_pool is "map"']),
        ("timm_vit", {"model_args": {"fc_norm": False}}, ["fc_norm is false"]),
        ("timm_vit", {"model_args": {"reg_tokens": 1}}, ["no_embed_class"]),
    ],
)
def test_a_config_that_is_not_followed(stoker, name, changes, words):
    edit(copy(stoker, name) / "config.json", changes)
    assert_refused(stoker, *words)
    stoker("inspect", "m")


@pytest.mark.parametrize(
    ("changes", "word"),
    [
        ({"image_processor_type": "LevitImageProcessor"}, "LevitImageProcessor"),
        ({"do_resize": False}, "do_resize"),
        ({"do_center_crop": False}, "crop_size"),
        ({"size": {"shortest_edge": 12}}, "crop_size"),
        ({"size": {"shortest_edge": 19, "longest_edge": 20}}, "longest_edge"),
        ({"size": {"shortest_edge": 19.5}}, "19.5"),
        ({"resample": 1}, "lanczos"),
    ],
)
def test_a_processor_that_is_not_followed(stoker, changes, word):
    edit(copy(stoker, "registers") / "preprocessor_config.json", changes)
    assert_refused(stoker, word)


def test_a_missing_processor_is_said(stoker):
    (copy(stoker, "vit") / "preprocessor_config.json").unlink()
    done = stoker("predict", "m", PICTURE)
    assert "no preprocessor_config.json" in done.stderr
    assert done.stdout == stoker("predict", HUBS / "vit", PICTURE).stdout


def test_an_arch_does_not_get_past_a_refusal_unless_told_to(stoker):
    edit(copy(stoker, "timm_vit") / "config.json", {"model_args": {"act_layer": "silu"}})
    sizes = {"width": 8, "depth": 1, "heads": 2, "patch": 4, "mlp_ratio": 1.5}
    model = ("model.arch=vit", f"model.config={json.dumps(sizes)}")
    assert "act_layer" in stoker("check", *starting("m", *model), status=2).stderr
    assert "act_layer" in stoker("check", *starting("m?partial=true", *model)).stderr
    assert "act_layer" in stoker.json("inspect", "m")["refused"]


def test_an_arch_that_the_config_contradicts(stoker):
    write_json(copy(stoker, "timm_vit") / "config.json", {"architecture": "efficientnet_b1"})
    said = stoker("check", *starting("m", "model.arch=efficientnet_b0"), status=2).stderr
    assert "efficientnet_b1, which differs from efficientnet_b0" in said


def test_weights_that_do_not_say_what_they_are(stoker):
    (copy(stoker, "vit") / "config.json").unlink()
    assert_refused(stoker, "does not say what model", "model.arch")


def test_an_unknown_arch_gets_the_few_nearest(stoker):
    said = stoker("check", "tiny.json", *sets("model.arch=convnext_ato"), status=2).stderr
    assert 'the nearest are "convnext_atto"' in said
    assert "resnet" not in said


def test_one_missing_tensor(stoker):
    path, name = copy(stoker, "vit") / "model.safetensors", "attention.attention.key.bias"
    write_entries(
        path, {key: entry for key, entry in read_entries(path).items() if name not in key}
    )
    assert_refused(stoker, f"lacks vit.encoder.layer.0.{name}")
    assert "missing from the file" in stoker("check", *starting("m?partial=true")).stderr


@pytest.mark.parametrize("name", ["vit", "registers", "resnet", "timm_vit"])
def test_any_value_anywhere_in_a_config_gives_an_answer_or_an_error(stoker, name):
    folder, dice = copy(stoker, name), random.Random(name)
    values = [None, True, -1, 0, 0.5, 3, 1e300, "", "\x1b[2J", [], [0, 0], [[1], 2, 3], {"a": 1}]
    for _ in range(25):
        path = dice.choice(sorted(folder.glob("*.json")))
        document = inner = json.loads(sound := path.read_text())
        key = dice.choice(sorted(inner))
        while isinstance(inner[key], dict) and inner[key] and dice.random() < 0.8:
            inner, key = inner[key], dice.choice(sorted(inner[key]))
        inner[key] = dice.choice(values)
        write_json(path, document)
        process = stoker.start("predict", "m", PICTURE)
        said = "".join(process.communicate())
        assert process.returncode in (0, 2), (key, inner[key], said)
        assert "\x1b" not in said
        path.write_text(sound)


def point_index(folder, shard):
    places = json.loads((folder / INDEX).read_text())["weight_map"]
    edit(folder / INDEX, {"weight_map": places | {"classifier.bias": shard}})


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda m: (m / SHARDS[1]).unlink(), [f"shard {SHARDS[1]} is missing"]),
        (
            lambda m: (m / SHARDS[1]).write_bytes((m / SHARDS[1]).read_bytes()[:-3]),
            [SHARDS[1], "truncated"],
        ),
        (lambda m: shutil.copy(m / SHARDS[0], m / SHARDS[1]), ["two of its shards"]),
        (
            lambda m: write_entries(m / SHARDS[1], {"a": ("F32", [1], bytes(4))}),
            [f"{SHARDS[1]} lacks"],
        ),
        (
            lambda m: point_index(m, "../m/" + SHARDS[0]),
            ["classifier.bias is not a file beside it"],
        ),
        (lambda m: (m / INDEX).write_text("{}"), [INDEX, "no weight_map"]),
        (lambda m: (m / INDEX).write_text('{"weight_'), [INDEX]),
    ],
)
def test_damaged_shards(stoker, damage, words):
    damage(copy(stoker, "registers"))
    assert_refused(stoker, *words)


FILES = {path.name: path.read_bytes() for path in (HUBS / "registers").iterdir()}
CHANGED = FILES | {name: FILES[name][:-2] + b"\0\0" for name in (SHARDS[0], SHARDS[-1])}


@pytest.fixture
def hub(stoker):
    hub = Hub()
    hub.push(FILES)
    stoker.environment |= {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": ""}
    stoker.environment.pop("TRANSFORMERS_OFFLINE", None)
    yield hub
    hub.close()


def hash_of(stoker, address):
    return stoker.json("inspect", address)["hash"]


def test_shards_follow_a_branch_and_a_run_replays_from_its_own(stoker, hub):
    stoker("train", *starting("hf://org/repo"), "--out", "run", "--stop-at", 1)
    first = hash_of(stoker, HUBS / "registers")
    assert stoker.run.summary["starting_weights"] == first
    hub.push(CHANGED)
    hub.downloads.clear()
    second = hash_of(stoker, "hf://org/repo")
    assert second != first
    assert sorted(hub.downloads) == [SHARDS[0], SHARDS[-1]]
    stoker("replay", "run", "--out", "again")
    assert Run(stoker.folder / "again").summary["starting_weights"] == first
    stoker.environment["HF_HUB_OFFLINE"] = "1"
    assert hash_of(stoker, "hf://org/repo") == second
    assert (
        "one file"
        in stoker(
            "inspect", f"{HUBS}/registers?sha256={sha256(FILES[INDEX]).hexdigest()}", status=2
        ).stderr
    )


def test_shards_of_two_versions_are_never_mixed(stoker, hub):
    first = hash_of(stoker, "hf://org/repo")
    hub.push(CHANGED)
    for shard in SHARDS[1:]:
        hub.answers[f"/org/repo/resolve/main/{shard}"] = [Answer(code=503)]
    assert hash_of(stoker, "hf://org/repo") == first
    stoker.environment["HF_HUB_OFFLINE"] = "1"
    assert hash_of(stoker, "hf://org/repo") == first


def test_a_shard_that_the_hub_lacks_or_spoils(stoker, hub):
    hub.push({name: FILES[name] for name in FILES if name != SHARDS[2]})
    assert f"shard {SHARDS[2]} is missing" in stoker("inspect", "hf://org/repo", status=2).stderr
    hub.push(FILES | {SHARDS[2]: b"<html>sorry</html>"})
    assert "HTML" in stoker("inspect", "hf://org/repo", status=2).stderr
    assert not list((stoker.folder / ".cache/stoker/downloads").glob(f"*{SHARDS[2]}"))


def test_shards_in_the_librarys_cache_are_read_where_they_lie(stoker, hub):
    repo, commit = stoker.folder / ".cache/huggingface/hub/models--org--repo", hub.revisions["main"]
    shutil.copytree(HUBS / "registers", repo / "snapshots" / commit)
    (repo / "refs").mkdir()
    (repo / "refs/main").write_text(commit)
    for offline in ("", "1"):
        stoker.environment["HF_HUB_OFFLINE"] = offline
        assert hash_of(stoker, "hf://org/repo") == hash_of(stoker, HUBS / "registers")
    assert hub.downloads == []


VIT = 'model={"arch": "vit", "config": {"width": 8, "depth": 1, "heads": 1, "patch": 4}}'
RESNET = 'model={"arch": "resnet", "config": {"widths": [2, 2, 2, 2], "depths": [1, 1, 1, 1]}}'


@pytest.mark.parametrize(
    ("settings", "word"),
    [
        ([], "model.layers"),
        (["model.arch=resnet20"], "timm has no resnet20"),
        ([VIT, "model.neck=true"], "model.neck"),
        ([VIT, "loss.type=am_softmax"], "cosine head"),
        ([VIT, "data.resize=pad"], "data.resize"),
        ([VIT, "model.config.eps=1e-5"], "model.config.eps"),
        ([VIT, "model.config.readout=token_and_mean"], "model.config.readout"),
        ([VIT, "model.config.registers=1"], "registers have positions"),
        ([VIT, "model.library=transformers", "data.size=[8,12]"], "data.size"),
        ([VIT, "model.library=transformers", "data.resize=border"], "data.resize"),
        ([RESNET, "model.last_stride=1"], "model.last_stride"),
        ([RESNET, "model.config.width=4"], "model.config.width"),
    ],
)
def test_what_a_library_cannot_express(stoker, settings, word):
    stoker.train("--stop-at", 0, *sets(*settings))
    before = sorted(stoker.folder.iterdir())
    assert word in stoker("export", "run", "-o", "out/", status=2).stderr
    assert sorted(stoker.folder.iterdir()) == before


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_folder_replaces_only_an_earlier_export(stoker):
    out = stoker.folder / "out"
    out.mkdir()
    stoker("export", HUBS / "vit", "-o", "out/")
    stoker("export", HUBS / "timm_vit", "-o", "out/")
    assert sorted(contents(out)) == ["config.json", "model.safetensors"]
    stoker("export", "out", "-o", "out/")
    (out / ".git").mkdir()
    for folder, word in ((out, ".git"), (copy(stoker, "vit"), "no part of an earlier export")):
        before = contents(folder)
        assert word in stoker("export", HUBS / "resnet", "-o", f"{folder}/", status=2).stderr
        assert contents(folder) == before
    assert "small.json" in stoker("export", HUBS / "vit", "-o", "small.json/", status=2).stderr
    assert not list(stoker.folder.glob(".stoker-partial*"))


def test_a_full_disk_leaves_the_earlier_export(stoker):
    stoker("export", HUBS / "vit", "-o", "out/")
    before = contents(stoker.folder / "out")

    def cap():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    assert (
        "cannot write"
        in stoker("export", HUBS / "resnet", "-o", "out/", status=1, preexec_fn=cap).stderr
    )
    assert contents(stoker.folder / "out") == before
    assert not list(stoker.folder.glob(".stoker-partial*"))


@pytest.mark.parametrize("name", ["timm_vit", "vit", "resnet"])
@pytest.mark.parametrize("head", ["model.neck=true", "loss.type=am_softmax"])
def test_a_head_without_a_bias_is_no_fault(stoker, name, head):
    assert "loaded " in stoker("check", *starting(HUBS / name, head)).stderr


@pytest.mark.parametrize("tune", ["head", "lora"])
def test_a_random_stem_is_not_frozen(stoker, tune):
    words = starting(HUBS / "vit", f"model.tune={tune}", "data.channels=1")
    said = stoker("train", *words, status=2).stderr
    assert "would leave random; leave data.channels unset" in said


def test_another_number_of_heads_is_said(stoker):
    remark = "trained with another model.config.heads"
    assert remark in stoker("check", *starting(HUBS / "vit", "model.config.heads=4")).stderr
    assert remark not in stoker("check", *starting(HUBS / "vit", "model.config.heads=2")).stderr


def test_shards_without_their_index_and_adapters_without_their_model(stoker):
    (copy(stoker, "registers") / INDEX).unlink()
    assert_refused(stoker, "index of shards")
    write_json(stoker.folder / "m/adapter_config.json", {})
    assert_refused(stoker, "PEFT's adapters")
