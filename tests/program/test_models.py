"""Models as timm and transformers save them: predicting with them, training from them and exporting
them. The answers are those libraries' own, from tests/judges/hubs.py."""

import json
import shutil
import struct

import pytest

from harness import HUBS, Run, sets, write_json, write_photos
from weights import read_entries, write_entries

FACTS = json.loads((HUBS / "facts.json").read_text())
PICTURES = [HUBS / "0.png", HUBS / "1.jpg"]
CLASSES = ["ant", "bee", "cat"]


def floats(contents):
    return list(struct.unpack(f"<{len(contents) // 4}f", contents))


def features(stoker, model, layers, *words):
    (stoker.folder / "f.npy").unlink(missing_ok=True)
    (stoker.folder / "f.files.txt").unlink(missing_ok=True)
    stoker("predict", model, *PICTURES, "--features", layers, "-o", "f.npy", *words)
    return floats((stoker.folder / "f.npy").read_bytes()[128:])


def predictions(stoker, model, *words):
    lines = stoker("predict", model, *PICTURES, "--logits", "--json", *words).stdout.splitlines()
    return [json.loads(line) for line in lines]


def logits(stoker, model, *words):
    return [value for line in predictions(stoker, model, *words) for value in line["logits"]]


def near(values):
    flat = [v for row in values for v in row] if isinstance(values[0], list) else values
    return pytest.approx(flat, abs=5e-5)


def experiment(stoker, model, **others):
    document = {
        "data": {"dataset": "shapes", "limit": 16},
        "model": model | {"weights": str(HUBS / model["weights"])},
        "optimizer": {"type": "adamw", "lr": 0.01},
        "train": {"epochs": 2, "batch_size": 8},
        "runtime": {"precision": "f32"},
    }
    write_json(stoker.folder / "tiny.json", document | others)


def given(model):
    config = {key: value for key, value in (model["config"] or {}).items() if value is not None}
    return model["arch"], model["library"], config


@pytest.mark.parametrize("name", FACTS)
def test_it_gives_its_librarys_answers(stoker, name):
    assert features(stoker, HUBS / name, "pooled") == near(FACTS[name]["pooled"])
    if want := FACTS[name]["logits"]:
        assert logits(stoker, HUBS / name) == near(want)
        labels = [line["label"] for line in predictions(stoker, HUBS / name)]
        assert labels == [CLASSES[row.index(max(row))] for row in want]


def test_a_backbone_gives_only_features(stoker):
    for words in (["predict", *PICTURES], ["export", "-o", "out/"], ["eval", "--data", "."]):
        said = stoker(words[0], HUBS / "dinov2", *words[1:], status=2).stderr
        assert "has no classifier" in said
        assert "--features pooled" in said
    for words in (["--features", "head"], ["--features", "pooled", "--logits"]):
        said = stoker("predict", HUBS / "dinov2", *PICTURES, "-o", "f.npy", *words, status=2).stderr
        assert "has no classifier" in said


def test_a_layers_tokens_come_one_after_another(stoker):
    """DINOv2's classifier reads the first, joined to the mean of the rest."""
    tokens = features(stoker, HUBS / "dinov2", "norm")
    assert len(tokens) == 2 * 10 * 8
    mean = [sum(tokens[8 + channel : 80 : 8]) / 9 for channel in range(8)]
    assert tokens[:8] + mean == near(FACTS["dinov2"]["pooled"][0])


VIT_SIZES = {"width": 8, "depth": 1, "heads": 2, "patch": 4, "mlp_ratio": 1.625}


def test_a_bare_file_takes_the_conventions_of_the_library_that_named_its_tensors(stoker):
    words = sets("model.arch=vit", f"model.config={json.dumps(VIT_SIZES)}", "model.classes=3")
    words += sets("data.size=12", "data.resize=stretch", "data.crop_fraction=1")
    words += sets("data.mean=0.5", "data.std=0.5")
    bare, want = HUBS / "vit-in-memory.safetensors", FACTS["vit"]["logits"]
    assert logits(stoker, bare, *words) == near(want)
    assert logits(stoker, bare, *words, *sets("model.config.eps=1e-6")) != near(want)


def test_a_named_architecture_is_known_by_its_sizes(stoker):
    shutil.copytree(HUBS / "vit", stoker.folder / "m")
    for config, arch in [
        ({"model_type": "vit"}, "vit_base_patch16_224"),
        ({"model_type": "vit", "num_attention_heads": 6}, "vit"),
        ({"model_type": "dinov2_with_registers", "patch_size": 14}, "vit_base_patch14_reg4_dinov2"),
        ({"model_type": "convnextv2", "depths": [3, 3, 27, 3]}, "convnextv2_small"),
        ({"model_type": "resnet", "depths": [3, 4, 23, 3]}, "resnet101"),
        ({"architecture": "deit_tiny_patch16_224.fb_in1k"}, "deit_tiny_patch16_224"),
        (
            {"architecture": "convnext_tiny", "model_args": {"depths": [3, 3, 27, 3]}},
            "convnext_small",
        ),
    ]:
        write_json(stoker.folder / "m/config.json", config)
        assert stoker.json("inspect", "m")["experiment"]["model"]["arch"] == arch


def test_timms_pooling_may_stand_beside_its_arguments(stoker):
    path = shutil.copytree(HUBS / "timm_vit", stoker.folder / "m") / "config.json"
    config = json.loads(path.read_text())
    write_json(path, config | {"global_pool": config["model_args"].pop("global_pool")})
    assert logits(stoker, "m") == near(FACTS["timm_vit"]["logits"])


def test_a_run_records_what_its_weights_said_and_never_asks_again(stoker):
    for name in ("dinov2", "resnet"):
        shutil.copytree(HUBS / name, stoker.folder / name)
    peers = [{"model": {"weights": "resnet"}}, {}]
    experiment(stoker, {"weights": stoker.folder / "dinov2"}, aux_models=peers)
    whole, run = stoker.train(out="whole"), stoker.train("--stop-at", 1)
    arch, library, config = given(run.experiment["model"])
    assert (arch, library) == ("vit", "transformers")
    assert (config["readout"], config["antialias"], config["heads"]) == ("token_and_mean", False, 2)
    assert [given(peer["model"])[0] for peer in run.experiment["aux_models"]] == ["resnet", "vit"]
    for name in ("dinov2", "resnet"):
        (stoker.folder / name / "config.json").unlink()
    assert stoker.train("--resume").hash == whole.hash
    stoker("replay", "run", "--out", "again")
    assert Run(stoker.folder / "again").hash == whole.hash
    assert stoker.json("eval", "run", "--aux", 1)


def test_an_arch_that_is_given_takes_the_conventions_too(stoker):
    sizes = {"width": 8, "depth": 1, "heads": 2, "patch": 4, "mlp_ratio": 2, "registers": 2}
    model = {"arch": "vit_small_patch14_reg4_dinov2", "config": sizes, "weights": "registers"}
    experiment(stoker, model)
    stoker.train("--stop-at", 0)
    assert features(stoker, "run", "pooled") == near(FACTS["registers"]["pooled"])
    said = stoker("check", "tiny.json", *sets("model.config.heads=null"), status=2).stderr
    assert "differs from vit_small_patch14_reg4_dinov2 in model.config.heads" in said


def test_a_table_of_positions_is_resized_as_it_loads_just_as_it_is_in_use(stoker):
    experiment(stoker, {"weights": "dinov2", "config": {"image_size": 12}})
    assert "resized pos_embed, from 7 patches a side to 3" in stoker("check", "tiny.json").stderr
    stoker.train("--stop-at", 0)
    assert features(stoker, "run", "pooled") == near(FACTS["dinov2"]["pooled"])


@pytest.mark.parametrize("name", ["vit", "resnet"])
def test_adapters_are_merged_wherever_a_checkpoint_is_read(stoker, name):
    model = {"weights": name, "tune": "lora", "lora": {"rank": 2, "alpha": 5}}
    experiment(stoker, model, ema=False)
    run = stoker.train()
    last, scored = run.checkpoint(4), [r for r in run.records("eval") if r["split"] == "val"][-1]
    loss = stoker.json("eval", last, "--split", "val")["loss"]
    assert loss == pytest.approx(scored["loss"], rel=1e-4)
    want = logits(stoker, last)
    for output in ("bare.safetensors", "out/"):
        stoker("export", last, "-o", output)
        assert logits(stoker, output) == near(want)
    assert not any("lora" in key for key in read_entries(stoker.folder / "bare.safetensors"))
    for tune in ("all", "lora"):
        experiment(stoker, {"weights": last, "tune": tune})
        stoker.train("--stop-at", 0, out=tune)
        assert logits(stoker, tune) == near(want)


def test_adapters_of_unknown_weight_are_not_dropped(stoker):
    shutil.copytree(HUBS / "timm_vit", stoker.folder / "m")
    entries = read_entries(stoker.folder / "m/model.safetensors")
    entries["blocks.0.attn.proj.lora_A.weight"] = ("F32", [1, 8], bytes(32))
    entries["blocks.0.attn.proj.lora_B.weight"] = ("F32", [8, 1], bytes(32))
    write_entries(stoker.folder / "m/model.safetensors", entries)
    assert "LoRA's adapters" in stoker("predict", "m?partial=true", *PICTURES, status=2).stderr


@pytest.mark.parametrize("name", [name for name in FACTS if FACTS[name]["logits"]])
def test_a_folder_has_the_librarys_own_tensors_and_says_the_same(stoker, name):
    stoker("export", HUBS / name, "-o", "out/")
    theirs = {}
    for path in (HUBS / name).glob("*.safetensors"):
        theirs |= read_entries(path)
    ours = read_entries(stoker.folder / "out/model.safetensors")
    assert {key: ours[key][1] for key in ours} == {key: theirs[key][1] for key in theirs}
    write_entries(stoker.folder / "out/model.safetensors", ours)  # which leaves only the config
    assert logits(stoker, "out") == near(FACTS[name]["logits"])
    assert stoker.json("inspect", "out")["classes"] == CLASSES


def test_a_folder_is_at_the_size_of_training_and_knows_what_it_has_seen(stoker):
    experiment(stoker, {"weights": "vit"})
    stoker.train(*sets("data.size=20"))
    assert stoker.json("export", "run", "-o", "out/")["library"] == "transformers"
    assert json.loads((stoker.folder / "out/config.json").read_text())["image_size"] == 20
    assert logits(stoker, "out") == near(logits(stoker, "run"))

    photos = stoker.folder / "photos"
    write_photos(photos, 6)
    stoker.train("--data", photos, out="own")
    stoker("export", "own", "-o", "out/")
    seen = [stoker.json("inspect", path)["metadata"]["stoker_seen"] for path in ("own", "out")]
    assert seen[0] == seen[1]


def test_several_labels_stay_so(stoker):
    shutil.copytree(HUBS / "vit", stoker.folder / "m")
    config = json.loads((stoker.folder / "m/config.json").read_text())
    write_json(
        stoker.folder / "m/config.json", config | {"problem_type": "multi_label_classification"}
    )
    assert "labels" in predictions(stoker, "m")[0]
    stoker("export", "m", "-o", "out/")
    assert "multi_label_classification" in (stoker.folder / "out/config.json").read_text()
