"""Tiny models as timm and transformers save them, and what those libraries make of a folder."""

import json
import os
import shutil

import numpy as np
import timm
import torch
import transformers as tf
from huggingface_hub import constants
from PIL import Image
from safetensors.torch import save_file
from timm.models._hub import save_for_hf

from judges import images

CLASSES = ["ant", "bee", "cat"]
LABELS = {"id2label": dict(enumerate(CLASSES))}
ENCODER = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "patch_size": 4}
VIT = ENCODER | LABELS | {"image_size": 12, "intermediate_size": 13}
DINOV2 = ENCODER | LABELS | {"image_size": 28, "mlp_ratio": 2}
CONVNEXT = LABELS | {"hidden_sizes": [4, 6], "depths": [1, 1], "num_stages": 2, "patch_size": 2}
RESNET = LABELS | {"embedding_size": 2, "hidden_sizes": [8, 12], "depths": [1, 1]}


def square(side):
    return {"height": side, "width": side}


def cropping(short, side):
    return tf.BitImageProcessorPil(size={"shortest_edge": short}, crop_size=square(side))


def convnexts(side, **others):
    return tf.ConvNextImageProcessorPil(size={"shortest_edge": side}, **others)


# The class, its config, its processor, and how it is saved.
TRANSFORMERS = {
    "vit": (tf.ViTForImageClassification, VIT, tf.ViTImageProcessorPil(size=square(12)), {}),
    "deit": (
        tf.DeiTForImageClassificationWithTeacher,
        VIT | {"qkv_bias": False},
        tf.DeiTImageProcessorPil(size=square(15), crop_size=square(12)),
        {},
    ),
    "dinov2": (tf.Dinov2Model, DINOV2, cropping(15, 12), {}),
    "registers": (
        tf.Dinov2WithRegistersForImageClassification,
        DINOV2 | {"num_register_tokens": 2},
        cropping(19, 16),
        {"dtype": torch.bfloat16, "max_shard_size": 900},
    ),
    "convnext": (tf.ConvNextForImageClassification, CONVNEXT, convnexts(12), {}),
    "convnextv2": (tf.ConvNextV2ForImageClassification, CONVNEXT, convnexts(12, crop_pct=0.7), {}),
    "resnet": (tf.ResNetForImageClassification, RESNET, convnexts(16), {"dtype": torch.float16}),
}

SMALL_VIT = {"embed_dim": 8, "depth": 1, "num_heads": 2, "patch_size": 4, "img_size": 12}
SMALL_CONVNEXT = {"dims": [4, 4, 4, 4], "depths": [1, 1, 1, 1], "patch_size": 1}
TIMM = {"timm_vit": ("vit_tiny_patch16_224", SMALL_VIT | {"global_pool": "avg", "mlp_ratio": 1.5})}


def unsettle(model):
    """As made, norms and scales would hide a tensor in the wrong place. A ViT's first tokens are
    kept small, so that a norm's epsilon shows."""
    is_vit = isinstance(model, (tf.ViTPreTrainedModel, tf.DeiTPreTrainedModel))
    for name, value in model.state_dict().items():
        if not value.is_floating_point():
            continue
        if value.dim() == 1:
            value.uniform_(*((-0.3, 0.3) if name.endswith(("bias", "mean")) else (0.5, 1.2)))
        else:
            value.normal_(0, (value.shape[-1] if value.dim() == 3 else value[0].numel()) ** -0.5)
        value *= 0.01 if is_vit and "embeddings" in name else 1
    return model.eval()


def save_transformers(folder, kind, config, processor, how):
    torch.manual_seed(0)
    model = unsettle(kind(kind.config_class(**config)))
    how = dict(how)
    model.to(how.pop("dtype", torch.float32)).save_pretrained(folder, **how)
    processor.save_pretrained(folder)
    return model


def save_timm(folder, name, arguments, side=16):
    torch.manual_seed(0)
    model = unsettle(timm.models.model_entrypoint(name)(num_classes=len(CLASSES), **arguments))
    side = arguments.get("img_size", side)
    model.pretrained_cfg |= {"input_size": (3, side, side), "custom_load": False}
    folder.mkdir()
    save_for_hf(model, folder, {"label_names": CLASSES}, arguments, safe_serialization=True)
    return model


def write_pictures(folder, shapes):
    random = np.random.default_rng(0)
    files = [folder / f"{index}.{('png', 'jpg')[index % 2]}" for index in range(len(shapes))]
    for file, shape in zip(files, shapes, strict=True):
        images.photo(random, *shape).convert("RGB").save(file)
    return files


@torch.no_grad()
def timms_answers(name, files):
    """The logits and what the classifier read, from the files on; and the names of the classes."""
    model = timm.create_model(name, pretrained=True).eval()
    data = timm.data.resolve_model_data_config(model)
    prepare, mode = timm.data.create_transform(**data), {1: "L", 3: "RGB"}[data["input_size"][0]]
    batch = torch.stack([prepare(Image.open(file).convert(mode)) for file in files])
    pooled = model.forward_head(model.forward_features(batch), pre_logits=True)
    is_distilled = hasattr(model, "head_dist")  # for which timm gives the two tokens' mean
    return model(batch), None if is_distilled else pooled, model.pretrained_cfg.get("label_names")


@torch.no_grad()
def transformers_answers(name, files):
    """The same. A backbone is given a classifier, to see what that reads, and has no logits."""
    config = tf.AutoConfig.from_pretrained(name)
    classifies = "ForImageClassification" in config.architectures[0]
    is_distilled = config.model_type == "deit"
    kind = (
        tf.DeiTForImageClassificationWithTeacher
        if is_distilled
        else tf.AutoModelForImageClassification
    )
    model, loading = kind.from_pretrained(name, dtype=torch.float32, output_loading_info=True)
    assert not classifies or not (loading["missing_keys"] or loading["unexpected_keys"])
    read = []
    for head in (module for module in model.children() if module is not model.base_model):
        head.register_forward_pre_hook(lambda _, inputs: read.append(inputs[0].flatten(1)))
    processor = tf.AutoImageProcessor.from_pretrained(name, backend="pil")
    logits = model(**processor([Image.open(file) for file in files], return_tensors="pt")).logits
    names = [config.id2label[index] for index in range(config.num_labels)]
    return logits if classifies else None, torch.cat(read, 1), names


def answers(folder, files):
    if "model_type" in json.loads((folder / "config.json").read_text()):
        return transformers_answers(folder, files)
    return timms_answers(f"local-dir:{folder}", files)


def write(folder, large):
    if large:  # tests/interop/test_hub_models.py makes its own
        return
    folder /= "hubs"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    files, facts = write_pictures(folder, [(21, 34), (30, 19)]), {}
    for name, how in TRANSFORMERS.items():
        model = save_transformers(folder / name, *how)
        if name == "vit":
            save_file(model.state_dict(), folder / "vit-in-memory.safetensors")
    for name, how in TIMM.items():
        save_timm(folder / name, *how)
    for name in TRANSFORMERS | TIMM:
        logits, pooled, _ = answers(folder / name, files)
        facts[name] = {
            "logits": None if logits is None else logits.tolist(),
            "pooled": pooled.tolist(),
        }
    (folder / "facts.json").write_text(json.dumps(facts) + "\n")


def go_online(stoker):
    """With the libraries' own cache of downloads."""
    del stoker.environment["HF_HUB_OFFLINE"]
    stoker.environment |= {key: value for key, value in os.environ.items() if key.startswith("HF_")}
    stoker.environment["HF_HUB_CACHE"] = constants.HF_HUB_CACHE
