"""Weights from timm and from torch.save, and exports into torchvision."""

import json
import shutil

import numpy as np
import pytest
import timm
import torch
import torchvision
from PIL import Image
from safetensors.torch import load_file
from torchvision import transforms
from torchvision.models import ResNet18_Weights

from harness import ROOT, sets, write_photos
from judges import cases, hubs, images, models
from manual import examples

TORCHVISIONS = sorted({*cases.LARGE, *cases.ARCHITECTURES} - {*models.CIFAR})


def pictures(stoker, side):
    random = np.random.default_rng(0)
    files = [stoker.folder / f"{index}.png" for index in range(3)]
    for file in files:
        images.photo(random, side, side).convert("RGB").save(file)
    return files


def batch_of(files, data):
    steps = [transforms.ToTensor(), transforms.Normalize(data["mean"], data["std"])]
    return torch.stack([transforms.Compose(steps)(Image.open(file)) for file in files])


def logits(stoker, model, files, *words):
    lines = stoker("predict", model, *files, "--logits", "--json", *words).stdout.splitlines()
    return torch.tensor([json.loads(line)["logits"] for line in lines])


def assert_near(got, want, tolerance):
    worst = (got - want).abs().max().item()
    print(f"the worst is {worst:.1e} apart, of values up to {want.abs().max():.1f}")
    assert worst <= tolerance


@pytest.mark.parametrize("name", ["timm/resnet18.a1_in1k", "timm/resnet50.a1_in1k"])
def test_timms_logits(stoker, name):
    hubs.go_online(stoker)
    random, location = np.random.default_rng(0), f"hf://{name}"
    shapes = [(224, 224), (375, 500), (501, 333), (90, 61), (861, 407), (1500, 2003)]
    files = [stoker.folder / f"{index}.{('png', 'jpg')[index % 2]}" for index in range(len(shapes))]
    for file, shape in zip(files, shapes, strict=True):
        images.photo(random, *shape).convert("RGB").save(file)
    got = logits(stoker, location, files)
    model = timm.create_model(f"hf-hub:{name}", pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with torch.no_grad():
        batch = torch.stack([prepare(Image.open(file)) for file in files])
        assert_near(got, model(batch), 1e-3)
        pooled = model.forward_head(model.forward_features(batch), pre_logits=True)

    arch = model.pretrained_cfg["architecture"]
    start = sets(f"model.arch={arch}", f"model.weights={location}", "data.limit=8")
    stoker("train", "finetune", "--out", "run", "--stop-at", 0, *start, "--set", "data.size=null")
    data = stoker.run.experiment["data"]
    assert data["crop_fraction"] == model.pretrained_cfg["crop_pct"]
    logits(stoker, "run", files, "--features", "avgpool", "-o", "f.npy")
    assert_near(torch.from_numpy(np.load(stoker.folder / "f.npy")), pooled, 1e-3)


def test_a_torchvision_file_is_fed_as_torchvision_feeds_it(stoker):
    torch.manual_seed(0)
    model, prepare = torchvision.models.resnet18().eval(), ResNet18_Weights.DEFAULT.transforms()
    torch.save(model.state_dict(), stoker.folder / "r18.pth")
    image = images.photo(np.random.default_rng(0), 301, 433).convert("RGB")
    image.save(stoker.folder / "a.png")
    with torch.no_grad():
        want = model(prepare(image)[None])
    assert_near(logits(stoker, "r18.pth", ["a.png"], *sets("model.arch=resnet18")), want, 1e-4)

    write_photos(stoker.folder / "grey")
    words = sets("model.weights=r18.pth", "data.size=32")
    stoker("train", "resnet18", "--data", "grey", "--out", "run", "--stop-at", 0, *words)
    data = stoker.run.experiment["data"]
    assert (data["channels"], data["mean"], data["std"]) == (3, prepare.mean, prepare.std)


@pytest.mark.parametrize("rounding", ["none", "pixel", "floor"])
@pytest.mark.parametrize("resize", ["crop", "stretch", "pad", "border"])
def test_the_manuals_onnx_example_follows_what_the_export_states(
    stoker, monkeypatch, resize, rounding
):
    [code] = [text for kind, text in examples(ROOT / "docs/compression.md") if kind == "python"]
    words = sets(
        f"data.resize={resize}", f"data.crop_rounding={rounding}", "data.crop_fraction=0.9"
    )
    words += sets("data.interpolation=bicubic") * (rounding == "pixel")
    if resize in ("crop", "pad"):
        words += sets("data.levels=[100, 4000]", "data.channels=3")
    else:
        words += sets("data.size=[12, 8]", "data.background=black", "data.channels=1")
    stoker.train(*words)
    stoker("export", "run", "-o", "photos.onnx")
    shutil.copy(ROOT / "tests/fixtures/images/0-RGB.jpg", stoker.folder / "new.jpg")
    monkeypatch.chdir(stoker.folder)
    names = {}
    exec(code, names)
    form, session = names["form"], names["session"]
    files = sorted(ROOT.glob("tests/fixtures/prepared/*")) + sorted(
        ROOT.glob("tests/fixtures/images/*")
    )
    files = [file for file in files if file.name != "planes.tif"]  # which OpenCV misreads
    for file, ours in zip(files, logits(stoker, "run", files), strict=True):
        pixels = names["frame"](names["read"](str(file), form), form)
        batch = ((pixels / 255 - form["mean"]) / form["std"]).transpose(2, 0, 1)[None].astype("f4")
        [[theirs]] = session.run(["logits"], {"input": batch})
        assert theirs == pytest.approx(ours.numpy(), abs=0.05), file.name


@pytest.mark.parametrize("arch", TORCHVISIONS)
def test_an_export_loads_strictly_and_gives_the_same_logits(stoker, arch):
    torch.manual_seed(0)
    files, model = pictures(stoker, 64), models.build({"arch": arch}, None, 6)
    # With its first statistics, a deep model gives every picture the same logits.
    torch.optim.swa_utils.update_bn([batch_of(files, {"mean": 0.5, "std": 0.25})], model)
    torch.save(model.state_dict(), stoker.folder / "start.pth")
    words = sets(f"model.arch={arch}", "model.weights=start.pth", "optimizer.lr=0.0001")
    words += sets("data.size=64", "data.mean=0.5", "data.std=0.25", "data.limit=16")
    stoker("train", "resnet20", "--out", "run", "--stop-at", 2, *words)
    stoker("export", "run", "-o", "out.safetensors")
    state = load_file(stoker.folder / "out.safetensors")
    assert state.keys() == model.state_dict().keys()
    model.load_state_dict(state, strict=True)
    with torch.no_grad():
        want = model.eval()(batch_of(files, stoker.run.experiment["data"]))
    assert_near(logits(stoker, "run", files), want, 1e-3 * (want[0] - want[1]).abs().max())


@pytest.mark.parametrize("is_zip", [True, False])
@pytest.mark.parametrize("is_module", [True, False])
def test_a_whole_training_checkpoint_of_resnet18(stoker, is_zip, is_module):
    torch.manual_seed(0)
    model = torchvision.models.resnet18(num_classes=6).half().to(memory_format=torch.channels_last)
    wrapped = torch.nn.DataParallel(model)
    contents = {"epoch": 3, "model": wrapped if is_module else wrapped.state_dict()}
    torch.save(contents, stoker.folder / "w.pth.tar", _use_new_zipfile_serialization=is_zip)
    words = sets("model.weights=w.pth.tar", "data.size=32", "data.limit=8")
    stoker("train", "resnet18", "--out", "run", "--stop-at", 0, *words)
    ours = load_file(stoker.run.checkpoint(0))
    for name, tensor in model.state_dict().items():
        assert not tensor.is_floating_point() or ours[f"model.{name}"].equal(tensor.float()), name


def test_the_manuals_python_runs(stoker, monkeypatch):
    [code] = [text for kind, text in examples(ROOT / "docs/weights.md") if kind == "python"]
    words = sets("model.classes=200", "data.limit=40", "data.size=32")
    stoker("train", "resnet18", "--out", "run", "--stop-at", 0, *words)
    stoker("export", "run", "-o", "birds.safetensors")
    monkeypatch.chdir(stoker.folder)
    names = {}
    exec(code, names)
    assert torch.equal(names["model"].fc.weight, load_file("birds.safetensors")["fc.weight"])
