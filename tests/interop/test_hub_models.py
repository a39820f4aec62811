"""The models of timm, transformers and torchvision give their own library's answers, from the image
file on, and those libraries load what Stoker exports. A model that cannot be fetched fails."""

import json

import numpy as np
import pytest
import timm
import torch
import torchvision
import transformers as tf
from PIL import Image
from safetensors.torch import load_file, save_file
from timm.models._hub import save_config_for_hf
from torchvision.models import ResNet18_Weights
from torchvision.models.convnext import CNBlockConfig

from harness import CONVNEXT, sets, write_json
from judges import hubs

SHAPES = [(37, 52), (61, 40), (33, 33), (95, 120)]


def ours(stoker, model, files, *words):
    """Its logits, what its classifier read, and its labels."""
    words = ("--features", "pooled", "-o", "f.npy", "--json", *words)
    lines = [
        json.loads(line) for line in stoker("predict", model, *files, *words).stdout.splitlines()
    ]
    return (
        torch.tensor([line.get("logits", []) for line in lines]),
        torch.from_numpy(np.load(stoker.folder / "f.npy")),
        [line["label"] for line in lines],
    )


def assert_near(got, want, tolerance):
    worst = (got - want).abs().max().item()
    print(f"the worst is {worst:.1e} apart, of values up to {want.abs().max():.1f}")
    assert got.shape == want.shape
    assert worst <= tolerance


def assert_agrees(stoker, model, files, theirs, tolerance=1e-4):
    logits, pooled, names = theirs
    got = ours(stoker, model, files, *(() if logits is None else ("--logits",)))
    if pooled is not None:
        assert_near(got[1], pooled, tolerance)
    if logits is not None:
        assert_near(got[0], logits, tolerance)
        assert (logits[0] - logits[1]).abs().max() > 10 * tolerance  # the image counts
        assert got[2] == [names[top] if names else str(top) for top in logits.argmax(1).tolist()]


@pytest.fixture
def files(stoker):
    return hubs.write_pictures(stoker.folder, SHAPES)


@pytest.mark.parametrize(
    "name",
    [
        "facebook/dinov2-small",
        "google/vit-base-patch16-224",
        "microsoft/resnet-50",
        "timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k",
        "timm/convnext_atto.d2_in1k",
        "timm/efficientnet_b0.ra_in1k",
        "timm/mobilenetv3_small_100.lamb_in1k",
        "timm/resnet18.a1_in1k",
    ],
)
def test_a_model_of_the_hub(stoker, name):
    files = hubs.write_pictures(stoker.folder, [(375, 500), (501, 333), (90, 61)])
    if name.startswith("timm/"):
        theirs = hubs.timms_answers(f"hf-hub:{name}", files)
    else:
        theirs = hubs.transformers_answers(name, files)
    hubs.go_online(stoker)
    assert_agrees(stoker, f"hf://{name}", files, theirs, 1e-3)


def trained(stoker, model, *settings, data=None):
    """Far enough for every tensor to have moved."""
    experiment = {
        "data": {"dataset": "shapes", "limit": 16, "channels": 3} | (data or {}),
        "model": model,
        "optimizer": {"type": "adamw", "lr": 0.01},
        "ema": False,
        "train": {"epochs": 1, "batch_size": 8},
        "runtime": {"precision": "f32"},
    }
    write_json(stoker.folder / "mine.json", experiment)
    stoker("train", "mine.json", "--out", "run", *sets(*settings))
    return "run"


def assert_exports(stoker, model, files, tolerance=1e-4):
    """The library gives the model's answers, and so does Stoker, by its card or by the config."""
    assert "warning" not in stoker("export", model, "-o", "out/").stderr
    theirs = hubs.answers(stoker.folder / "out", files)
    assert_agrees(stoker, model, files, theirs, tolerance)
    assert_agrees(stoker, "out", files, theirs, tolerance)
    weights = stoker.folder / "out/model.safetensors"
    save_file({name: value.clone() for name, value in load_file(weights).items()}, weights)
    assert_agrees(stoker, "out", files, theirs, tolerance)


OTHERS = {
    "bare_vit": (tf.ViTModel, *hubs.TRANSFORMERS["vit"][1:]),
    "masked_vit": (
        tf.ViTForMaskedImageModeling,
        hubs.VIT | {"encoder_stride": 4},
        *hubs.TRANSFORMERS["vit"][2:],
    ),
    "dinov2_classifier": (
        tf.Dinov2ForImageClassification,
        hubs.DINOV2 | {"num_hidden_layers": 11},
        hubs.cropping(35, 32),
        {},
    ),
    "bare_convnext": (
        tf.ConvNextModel,
        hubs.CONVNEXT | {"layer_scale_init_value": 0.0},
        hubs.convnexts(384),
        {},
    ),
    "basic_resnet": (
        tf.ResNetForImageClassification,
        hubs.RESNET | {"layer_type": "basic", "embedding_size": 8, "depths": [2, 1]},
        tf.ViTImageProcessorPil(size={"height": 20, "width": 31}, do_normalize=False, resample=3),
        {},
    ),
}


@pytest.mark.parametrize("name", hubs.TRANSFORMERS | OTHERS)
def test_a_model_of_transformers_comes_back_trained_at_another_size(stoker, files, name):
    folder = stoker.folder / "theirs"
    hubs.save_transformers(folder, *(hubs.TRANSFORMERS | OTHERS)[name])
    assert_agrees(stoker, folder, files, hubs.answers(folder, files))
    tune = "lora" if name in ("vit", "registers", "resnet", "convnextv2") else "all"
    assert_exports(
        stoker, trained(stoker, {"weights": "theirs", "tune": tune}, "data.size=20"), files
    )


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *hubs.TIMM.values(),
        ("deit_tiny_distilled_patch16_224", hubs.SMALL_VIT),
        ("deit3_small_patch16_224", hubs.SMALL_VIT | {"init_values": None, "qkv_bias": False}),
        ("vit_small_patch14_dinov2", hubs.SMALL_VIT),
        ("vit_small_patch14_reg4_dinov2", hubs.SMALL_VIT),
        ("convnextv2_atto", hubs.SMALL_CONVNEXT),
        ("convnext_tiny", hubs.SMALL_CONVNEXT),
        ("convnext_atto", hubs.SMALL_CONVNEXT | {"ls_init_value": None}),
        ("resnet50", {"layers": [1, 2, 1, 1], "channels": [2, 4, 4, 8]}),
    ],
)
def test_a_model_of_timm_comes_back_trained_at_another_size(stoker, files, name, arguments):
    folder = stoker.folder / "theirs"
    hubs.save_timm(folder, name, arguments)
    assert_agrees(stoker, folder, files, hubs.answers(folder, files))
    size = "[20,28]" if "dinov2" in name else 20
    assert_exports(stoker, trained(stoker, {"weights": "theirs"}, f"data.size={size}"), files)


@pytest.mark.parametrize("name", ["efficientnet_b2", "mobilenetv3_large_100", "mobilenetv2_100"])
def test_a_mobile_model_of_timm(stoker, files, name):
    model = hubs.save_timm(stoker.folder / "theirs", name, {}, side=48)
    for norm in model.modules():
        norm.momentum = 1  # or the image would fade on its way through so many layers
    model.train()(torch.randn(16, 3, 48, 48))
    save_file(model.state_dict(), stoker.folder / "theirs/model.safetensors")
    assert_exports(stoker, "theirs", files, 1e-3)


def test_shards_that_torch_saved(stoker, files):
    folder = stoker.folder / "theirs"
    hubs.save_transformers(folder, *hubs.TRANSFORMERS["vit"])
    theirs, state = hubs.answers(folder, files), load_file(folder / "model.safetensors")
    places = {name: f"part-{index % 2}.bin" for index, name in enumerate(state)}
    for shard in set(places.values()):
        torch.save({name: state[name] for name in state if places[name] == shard}, folder / shard)
    write_json(folder / "pytorch_model.bin.index.json", {"weight_map": places})
    (folder / "model.safetensors").unlink()
    assert_agrees(stoker, folder, files, theirs)


def known_names(stoker):
    schema = json.loads(stoker("schema").stdout)
    return sorted(set(timm.list_models()) & set(json.dumps(schema).split('"')))


def sizes_of(model):
    if isinstance(model, timm.models.VisionTransformer):
        block, embedding = model.blocks[0], model.patch_embed
        return {
            "embed_dim": model.embed_dim,
            "depth": len(model.blocks),
            "num_heads": block.attn.num_heads,
            "mlp_ratio": block.mlp.fc1.out_features / model.embed_dim,
            "patch_size": embedding.patch_size,
            "img_size": embedding.img_size,
            "no_embed_class": model.no_embed_class,
            "reg_tokens": model.num_reg_tokens,
            "init_values": int(hasattr(block.ls1, "gamma")),
        }
    if isinstance(model, timm.models.ConvNeXt):
        dims = [info["num_chs"] for info in model.feature_info]
        return {"dims": dims, "depths": [len(stage.blocks) for stage in model.stages]}
    return None


def test_every_name_that_timm_has_is_the_same_model(stoker):
    """A config that spells out all its sizes changes none. The others' parameters are counted."""
    names = known_names(stoker)
    assert len(names) > 55
    save_file({"a": torch.zeros(1)}, stoker.folder / "model.safetensors")
    for name in names:
        with torch.device("meta"):
            quickly = {"weight_init": "skip"} if name.startswith(("vit", "deit")) else {}
            model = timm.create_model(name, num_classes=6, **quickly)
        if sizes := sizes_of(model):
            save_config_for_hf(model, stoker.folder / "config.json", model_args=sizes)
            said = stoker.json("inspect", "model.safetensors")["experiment"]["model"]
            assert said == {"arch": name, "library": "timm", "classes": 6}
        else:
            words = sets(f"model.arch={name}", "data.size=32", "data.channels=3", "data.limit=16")
            checked = stoker.json("check", "tiny.json", *words, *sets("model.tune=head"))
            assert checked["parameters"] == sum(p.numel() for p in model.parameters()), name


def torchvisions_convnext():
    stages = [CNBlockConfig(4, 8, 1), CNBlockConfig(8, None, 2)]
    return torchvision.models.ConvNeXt(stages, num_classes=3)


@pytest.mark.parametrize(
    ("make", "arch", "config"),
    [
        (
            lambda: torchvision.models.VisionTransformer(32, 8, 2, 2, 8, 32, num_classes=3),
            "vit",
            {"width": 8, "depth": 2, "heads": 2, "patch": 8},
        ),
        (torchvisions_convnext, "convnext", {"widths": [4, 8], "depths": [1, 2]}),
    ],
)
def test_a_bare_file_of_torchvision(stoker, files, make, arch, config):
    torch.manual_seed(0)
    model = hubs.unsettle(make())
    torch.save(model.state_dict(), stoker.folder / "bare.pth")
    prepare = ResNet18_Weights.DEFAULT.transforms(crop_size=32, resize_size=36)
    want = model(torch.stack([prepare(Image.open(file)) for file in files]))
    words = sets(
        f"model.arch={arch}",
        f"model.config={json.dumps(config)}",
        "model.classes=3",
        "data.size=32",
    )
    assert_near(ours(stoker, "bare.pth", files, "--logits", *words)[0], want, 1e-4)


@pytest.mark.parametrize("name", ["deit", "registers", "convnextv2"])
def test_a_state_dict_of_transformers(stoker, files, name):
    """It has the names that the model has in memory, and no config to give its conventions."""
    folder = stoker.folder / "theirs"
    torch.save(
        hubs.save_transformers(folder, *hubs.TRANSFORMERS[name]).state_dict(),
        stoker.folder / "bare.pth",
    )
    card = stoker.json("inspect", folder)["experiment"]
    conventions = ("eps", "antialias", "readout", "class_position", "image_size")
    sizes = {key: value for key, value in card["model"]["config"].items() if key not in conventions}
    words = sets(
        f"model.arch={card['model']['arch']}",
        f"model.config={json.dumps(sizes)}",
        "model.classes=3",
    )
    words += sets(*(f"data.{key}={json.dumps(value)}" for key, value in card["data"].items()))
    assert_near(
        ours(stoker, "bare.pth", files, "--logits", *words)[0], hubs.answers(folder, files)[0], 1e-4
    )


@pytest.mark.parametrize(
    ("model", "data"),
    [
        ({"arch": "vit_tiny_patch32_224", "config": {"depth": 1}}, {"size": 64, "channels": 1}),
        (
            {"arch": "vit", "config": {"width": 8, "depth": 1, "heads": 1, "distilled": True}},
            {"resize": "border"},
        ),
        (
            CONVNEXT | {"config": {"widths": [4, 8, 8, 8], "depths": [1, 1, 1, 1]}},
            {"resize": "stretch"},
        ),
        (
            {
                "arch": "resnet",
                "config": {"widths": [4, 4, 8, 8], "depths": [1, 1, 1, 1], "bottleneck": False},
            },
            {},
        ),
    ],
)
def test_a_model_from_scratch_goes_to_timm(stoker, files, model, data):
    assert_exports(
        stoker, trained(stoker, model, data={"size": 32, "crop_rounding": "pixel"} | data), files
    )


def test_torchvisions_mobilenet_keeps_its_epsilon_in_timm(stoker, files):
    torch.manual_seed(0)
    model = hubs.unsettle(torchvision.models.mobilenet_v3_small())
    torch.save(model.state_dict(), stoker.folder / "bare.pth")
    run = trained(
        stoker,
        {"arch": "mobilenetv3_small_100", "weights": "bare.pth", "tune": "head"},
        "data.size=32",
        "data.crop_rounding=pixel",
    )
    stoker("export", run, "-o", "out/")
    logits, pooled, _ = hubs.answers(stoker.folder / "out", files)
    assert_near(ours(stoker, run, files, "--logits")[0], logits, 1e-4)
    model.classifier[3] = torch.nn.Identity()
    prepare = ResNet18_Weights.DEFAULT.transforms(crop_size=32, resize_size=32)
    assert_near(model(torch.stack([prepare(Image.open(file)) for file in files])), pooled, 1e-4)


@pytest.mark.parametrize(
    "arch", ["deit_tiny_distilled_patch16_224", "convnextv2_atto", "mobilenetv3_small_100"]
)
def test_a_bare_export_loads_strictly_into_timm(stoker, arch):
    stoker.train(
        "--stop-at",
        0,
        *sets(f"model.arch={arch}", "data.size=32", "data.channels=3", "model.classes=7"),
    )
    assert "warning" not in stoker("export", "run", "-o", "bare.safetensors").stderr
    timm.create_model(arch, num_classes=7).load_state_dict(
        load_file(stoker.folder / "bare.safetensors"), strict=True
    )
