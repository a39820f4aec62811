"""What init says, downloads and writes. tests/unit/test_plan.c has its choices; here each budget is
so long or so short that no speed changes one."""

import json

import pytest

from harness import sets, write_photos, write_png, write_rows
from web import Answer, Hub

AMPLE = ("--budget", "2 days")
DINOV2, RESNET = "facebook/dinov2-small", "timm/resnet18.a1_in1k"


@pytest.fixture
def photos(stoker):
    """Too large to be taken for small grey images."""
    for index in range(4):
        write_png(stoker.folder / f"photos/dark/{index}.png", 5 * index, side=50)
        write_png(stoker.folder / f"photos/light/{index}.png", 180 + 5 * index, side=50)


@pytest.fixture
def hub(stoker):
    hub = Hub()
    stoker.environment |= {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": ""}
    stoker.environment.pop("TRANSFORMERS_OFFLINE", None)
    yield hub
    hub.close()


def offer(hub, repository, *downloads):
    """The hub has weights there. Asking about them and downloading them get these answers."""
    hub.answers[f"/{repository}/resolve/main/model.safetensors"] = list(downloads)
    for name in ("config.json", "preprocessor_config.json"):
        hub.answers[f"/{repository}/resolve/main/{name}"] = [Answer(b"{}", ETag='"c"')] * 4


def comments(stoker):
    lines = (stoker.folder / "experiment.json").read_text().splitlines()
    return dict(map(str.strip, line[3:].split(":", 1)) for line in lines[:4])


@pytest.mark.long
def test_it_probes_with_weights_from_the_cache_and_no_network(stoker, photos):
    stoker.provide_for("probe")
    done = stoker("init", "photos", *AMPLE, *sets("data.size=140"))
    said = comments(stoker)
    assert said["Chosen"].startswith("a linear probe on DINOv2-S, at 140x140, on 8 training images")
    assert "so few images" in said["Why"]
    assert said["Download"] == f"nothing, since hf://{DINOV2}, 88.2 MB, is in the cache."
    assert "in a budget of 48 h" in said["Time"]
    assert all(line in done.stdout for line in said.values())
    assert "warning: doing without" not in done.stderr
    assert not list((stoker.folder / ".cache/stoker").glob("features/*"))
    stoker("train", "--out", "run")
    assert stoker.run.experiment["model"]["tune"] == "head"
    assert stoker.run.summary["state"] == "done"


@pytest.mark.long
def test_it_downloads_what_it_chose_after_timing_and_only_once(stoker, photos, hub):
    offer(hub, RESNET, *[Answer(b"weights", ETag='"a"')] * 4)
    done = stoker("init", "photos", "--json", *AMPLE)
    plan = json.loads(done.stdout)["plan"]
    assert (plan["method"], plan["weights"]) == ("fine-tune", f"hf://{RESNET}")
    assert (plan["download_bytes"], plan["budget_seconds"], plan["fits"]) == (
        46807446,
        172800,
        True,
    )
    assert plan["why"] + "." == comments(stoker)["Why"]
    assert "46.8 MB, which init has put in the cache" in comments(stoker)["Download"]
    assert done.stderr.index("timing") < done.stderr.index("will download")
    assert "doing without DINOv2-S" in done.stderr
    kept = [path for path in (stoker.folder / ".cache/stoker").rglob("*") if path.is_file()]
    assert [path.read_bytes() for path in kept].count(b"weights") == 1
    stoker.environment["HF_HUB_OFFLINE"] = "1"
    again = stoker.json("init", "photos", *AMPLE, "-o", "again.json")["plan"]
    assert (again["weights"], again["download_bytes"]) == (plan["weights"], 0)


@pytest.mark.long
def test_a_download_that_fails_leaves_a_recipe_that_needs_none(stoker, photos, hub):
    offer(hub, RESNET, Answer(ETag='"a"'), Answer(code=500))
    said = stoker("init", "photos", *AMPLE).stderr
    assert "will download" in said
    assert "choosing to train from scratch" in said
    assert comments(stoker)["Download"] == "nothing, so it needs no network."
    assert "hf://" not in (stoker.folder / "experiment.json").read_text()


@pytest.mark.long
def test_from_scratch_asks_no_hub(stoker, photos, hub):
    plan = stoker.json("init", "photos", "--from-scratch", *AMPLE)["plan"]
    assert (plan["method"], plan["weights"], plan["download_bytes"]) == ("scratch", None, 0)
    assert "--from-scratch" in plan["why"]
    assert hub.requests == []


def test_writing_is_made_small_and_learned_from_scratch(stoker):
    for index in range(8):
        rows = [bytes([255 * (y % 20 > index)]) * 100 for y in range(100)]
        write_rows(stoker.folder / f"signs/{index % 2}/{index}.png", rows)
    done = stoker("init", "signs", *AMPLE)
    assert comments(stoker)["Chosen"].startswith("ResNet-20 from scratch, at 32x32")
    assert "doing without" not in done.stderr


def test_when_nothing_fits_it_says_so_and_validation_stays_whole(stoker):
    write_photos(stoker.folder / "photos", 30)
    done = stoker("init", "photos", "--budget", "0.001s", "--json")
    report = json.loads(done.stdout)
    assert "nothing fits" in done.stderr
    assert "too long for a budget" in comments(stoker)["Time"]
    assert (report["plan"]["fits"], report["plan"]["images"]) == (False, 20)
    assert stoker.json("check")["samples"] == report["samples"] | {"train": 20}
    stoker("train", "--out", "run")
    assert stoker.run.summary["val"]["samples"] == report["samples"]["val"] == 6


@pytest.mark.parametrize("budget", ["10", "1:30", "1h30", "0m", "soon"])
def test_an_unclear_budget_is_refused(stoker, photos, budget):
    said = stoker("init", "photos", "--budget", budget, status=2).stderr
    assert f'--budget: "{budget}" is not a time such as' in said
    assert not (stoker.folder / "experiment.json").exists()


@pytest.mark.parametrize(("sampler", "kept"), [("shuffle", [9, 3]), ("balanced", [6, 6])])
def test_a_train_limit_spares_the_other_splits_and_other_data(stoker, sampler, kept):
    write_photos(stoker.folder / "photos/train")
    write_photos(stoker.folder / "photos/val", 10, shift=1)
    write_photos(stoker.folder / "other", 10, shift=1)
    for index in range(8, 24):
        (stoker.folder / f"photos/train/light/{index}.png").unlink()
    limits = sets("data.limit=null", "data.train_limit=12", f"data.sampler={sampler}")
    counts = stoker.json("check", "tiny.json", "--data", "photos", *limits)["class_counts"]
    assert (counts["train"], counts["val"]) == (kept, [10, 10])
    stoker.train("--data", "photos", *limits, *sets("train.epochs=1"))
    assert stoker.json("eval", "run", "--data", "other")["samples"] == 20
