"""Live comparisons with PyTorch, Pillow, scikit-learn, safetensors and jsonschema."""

import json
import os
import shutil
import subprocess
from functools import partial
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import torch
from PIL import Image
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from sklearn import metrics

from harness import PROGRAM, ROOT, TINY, sets, write_people
from judges import cases, fixtures, images, models, rankings, scores, steps


@pytest.fixture(scope="module")
def large_fixtures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fixtures")
    torch.set_num_threads(1)  # its ops are so small that a second thread would mostly be woken
    fixtures.write(folder, large=True)
    yield folder
    shutil.rmtree(folder)  # it is over a gigabyte


@pytest.mark.parametrize("program", ["test_pytorch", "test_judged", "test_preparation"])
def test_the_conformance_programs_on_fresh_and_larger_fixtures(large_fixtures, program):
    environment = {**os.environ, "STOKER_FIXTURES": str(large_fixtures)}
    subprocess.run([Path(PROGRAM).parent / "tests" / program], env=environment, check=True)


def test_all_of_pngsuite_is_among_those_fixtures(large_fixtures):
    names = {f"images/{path.name}:crop:0" for path in images.pngsuite()}
    assert len(names) == 161
    assert names <= load_file(large_fixtures / "images.safetensors").keys()


def test_the_preview_is_what_pillow_would_make(stoker, photos):
    words = sets("data.size=96", "data.augment=[]", "data.resize=stretch", "train.batch_size=8")
    said = stoker("check", "tiny.json", "--data", "photos", *words, "--preview", "p.png").stderr
    sheet = np.asarray(Image.open(stoker.folder / "p.png"))
    for place, label in enumerate(said.splitlines()[-1].split()[::2]):
        tile = sheet[4:100, 4 + 100 * place : 100 + 100 * place].astype(int)
        files = stoker.folder.glob(f"photos/train/{label}/*")
        theirs = [images.fitted(Image.open(file), 96, 96, 3, "stretch") for file in files]
        assert min(abs(tile - pixels).max() for pixels in theirs) <= 1
    assert place == 7


@pytest.fixture
def photos(stoker):
    """PNGs and JPEGs of assorted sizes. Gives the test split's files and labels."""
    random = np.random.default_rng(0)
    for split in ("train", "val", "test"):
        for index in range(16):
            kind = ("png", "jpg")[index % 3 == 0]
            file = stoker.folder / "photos" / split / "abcd"[index % 4] / f"{index}.{kind}"
            file.parent.mkdir(parents=True, exist_ok=True)
            images.photo(random, *map(int, random.integers(40, 90, 2))).convert("RGB").save(file)
    files = sorted(stoker.folder.glob("photos/test/*/*"))
    return files, np.array(["abcd".index(file.parent.name) for file in files])


def pytorch_scores(model, data, photos):
    files, labels = photos
    pixels = np.stack([images.fitted(Image.open(file), *data["size"], 3) for file in files])
    batch = torch.tensor((pixels / 255 - data["mean"]) / data["std"]).permute(0, 3, 1, 2)
    with torch.no_grad():
        return scores.of(model.double().eval()(batch).numpy(), labels)


PHOTO_RUN = (
    "--data",
    "photos",
    *sets("data.size=40", "train.batch_size=8", "runtime.precision=f32"),
)


@pytest.mark.parametrize("arch", sorted({*cases.LARGE, *cases.ARCHITECTURES} - {*models.CIFAR}))
def test_each_tensor_starts_with_torchvisions_mean_and_spread(stoker, arch):
    words = sets(f"model.arch={arch}", "model.classes=100", "data.limit=8", "ema=false")
    stoker("train", "resnet20", "--out", "run", "--stop-at", 0, *words)
    ours = load_file(stoker.run.checkpoint(0))
    torch.manual_seed(0)
    for name, theirs in steps.floating(models.build({"arch": arch}, (3, 32, 32), 100)).items():
        spread = partial(torch.std, correction=0)
        chance = 6 * spread(theirs) / theirs.numel() ** 0.5
        for measure in (torch.mean, spread):
            assert abs(measure(ours[f"model.{name}"]) - measure(theirs)) <= chance, name


@pytest.mark.parametrize("arch", ["resnet18", "resnet20", "mobilenet_v3_small"])
def test_pytorch_loads_a_checkpoint_and_gets_its_score(stoker, photos, arch):
    words = sets(f"model.arch={arch}", "train.epochs=2", "optimizer.lr=0.002")
    stoker("train", "resnet20", "--out", "run", *PHOTO_RUN, *words)
    best = stoker.run.checkpoints / "best.safetensors"
    with safe_open(best, "pt") as file:
        metadata = file.metadata()
    experiment = json.loads(metadata["experiment"])
    prefix = {"raw": "model.", "ema": "ema."}[metadata["variant"]]
    model = models.build(experiment["model"], (3, 40, 40), 4)
    weights = {
        k.removeprefix(prefix): v for k, v in load_file(best).items() if k.startswith(prefix)
    }
    model.load_state_dict(weights, strict=True)

    loss, top1, *_ = pytorch_scores(model, experiment["data"], photos)
    assert stoker.run.summary["test"]["loss"] == pytest.approx(loss, rel=1e-3)
    assert stoker.run.summary["test"]["top1"] == top1


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_a_torchvision_state_dict_is_a_start(stoker, photos, dtype):
    torch.manual_seed(0)
    model = models.build({"arch": "resnet18"}, (3, 40, 40), 4).to(dtype)
    save_file(model.state_dict(), stoker.folder / "start.safetensors")
    words = sets("model.weights=start.safetensors")
    (stoker.folder / "photos/val").rename(stoker.folder / "unused")
    (stoker.folder / "photos/val").symlink_to("test")
    stoker("train", "resnet18", "--out", "run", *PHOTO_RUN, *words, script="key e\nwait event eval")
    loss, *_ = pytorch_scores(model, stoker.run.experiment["data"], photos)
    assert stoker.run.records("eval")[0]["loss"] == pytest.approx(loss, rel=1e-3)


def test_the_json_schema_judges_as_stoker_does(stoker):
    schema = json.loads(stoker("schema").stdout)
    judge = jsonschema.validators.validator_for(schema)
    judge.check_schema(schema)
    judge(schema).validate(stoker.train("--stop-at", 0).experiment)
    for recipe in (ROOT / "experiments").glob("*.json"):
        lines = [line for line in recipe.read_text().splitlines() if not line.startswith("//")]
        judge(schema).validate(json.loads("".join(lines)))
    for change in ({"sede": 1}, {"train": {"epochs": 0}}, {"optimizer": {"beta2": 0.9}}):
        assert not judge(schema).is_valid({**TINY, **change})


@pytest.mark.parametrize("pool", ["mean", "max"])
def test_tracklets_rank_as_numpy_ranks_their_features(stoker, pool):
    write_people(stoker.folder / "video", frames=3)
    stoker.train("--data", "video", *sets("train.epochs=1"))
    words = ("--pool", pool, "--features", "7", "-o", "f.npy", "--metrics", "map,rank1,rank3")
    result = stoker.json("eval", "run", *words, *sets("reid.distance=euclidean"))
    features = getattr(np.load(stoker.folder / "f.npy").reshape(9, 3, -1), pool)(1)
    tracks = [Path(line).parent for line in (stoker.folder / "f.files.txt").open()][::3]
    facts = np.array([(int(t.name[:4]), int(t.name[6]), t.parent.name == "query") for t in tracks])
    wanted = rankings.of(features, facts, {"distance": "euclidean"})
    assert [result[key] for key in ("map", "rank1", "rank3")] == pytest.approx(wanted[2:5])


def test_thresholds_are_scikit_learns_best(stoker, photos):
    random = np.random.default_rng(1)
    hot = {split: random.random((16, 3)) < 0.5 for split in ("train", "val", "test")}
    for split, rows in hot.items():
        files = sorted(stoker.folder.glob(f"photos/{split}/*/*"))
        lines = (f"{file},{a:d},{b:d},{c:d}\n" for file, (a, b, c) in zip(files, rows, strict=True))
        (stoker.folder / f"{split}.csv").write_text("file,a,b,c\n" + "".join(lines))
    stoker.train("--data", ".", *sets('loss={"type": "bce"}'))

    def logits(split):
        stoker("eval", "run", "--split", split, "--features", "classifier", "-o", "f.npy")
        return np.load(stoker.folder / "f.npy")

    tuning, test = logits("val"), logits("test")
    for c, row in enumerate(stoker.json("eval", "run", "--thresholds", "val")["per_class"]):
        cut = np.log(row["threshold"] / (1 - row["threshold"])) - 1e-5
        best = max(metrics.f1_score(hot["val"][:, c], tuning[:, c] >= t) for t in tuning[:, c])
        assert metrics.f1_score(hot["val"][:, c], tuning[:, c] >= cut) == pytest.approx(best)
        assert metrics.f1_score(hot["test"][:, c], test[:, c] >= cut) == pytest.approx(row["f1"])
