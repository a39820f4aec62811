"""Starting from others' weights, and taking one's own elsewhere: inspect, predict and export."""

import ast
import json
import math
import shutil
import struct

import pytest

from harness import (
    EVERYTHING,
    FACTS,
    SAVED,
    read_tensors,
    sets,
    write_json,
    write_photos,
)

PICTURE = SAVED.parent / "images/0-RGB.png"
WANTED = {k: v for k, v in read_tensors(SAVED / "plain.safetensors").items() if "num_b" not in k}


def predictions(stoker, *words, **options):
    lines = stoker("predict", *words, "--json", **options).stdout.splitlines()
    return [json.loads(line) for line in lines]


def logits(stoker, *words):
    return predictions(stoker, *words, PICTURE, "--logits")[0]["logits"]


@pytest.mark.parametrize("file", sorted(SAVED.glob("*.pth")), ids=lambda path: path.stem)
def test_what_torch_save_wrote_loads_exactly(stoker, file):
    run = stoker.start_from(f"{file}?key=model" if file.stem == "nested-model" else file)
    assert {name: run.tensors(0)[f"model.{name}"] for name in WANTED} == WANTED
    assert "loaded 7 of 7 tensors" in (run.path / "log.txt").read_text()
    assert "unexpected" not in (run.path / "log.txt").read_text()
    assert run.summary["starting_weights"] == stoker.json("inspect", file)["hash"]


def test_the_averaged_weights_come_first_and_a_new_head_starts_fresh(stoker):
    run = stoker.start_from(SAVED / "nested-model.pth", "model.classes=9")
    assert set(run.tensors(0)["model.stem.weight"]) == {0}
    assert set(run.tensors(0)["model.fc.weight"]) != {0}
    log = (run.path / "log.txt").read_text()
    assert "norm.{bias,running_mean,running_var,weight}, stem.weight" in log
    assert (
        "newly initialised, since the shape differs (2): fc.weight ([6, 4] in the file, [9, 4]"
        in log
    )


def test_prefixes_serve_data_and_weights(stoker):
    write_photos(stoker.folder / "sets/my photos")
    (stoker.folder / "models").mkdir()
    shutil.copy(SAVED / "plain.pth", stoker.folder / "models/what?.pth")
    (stoker.folder / "plans").mkdir()
    plan = {
        "paths": {"zoo://": "~/models/", "sets://": "../sets", "sets://my photos/x": "/nowhere"},
        "data": {"path": "sets://my photos", "channels": 3},
        "model": FACTS["experiment"]["model"] | {"weights": "zoo://what?.pth"},
    }
    write_json(stoker.folder / "plans/a.json", plan)
    assert "loaded 5 of 7" in stoker("check", "plans/a.json").stderr
    stoker("check", "plans/a.json", "--data", f"file://{stoker.folder}/sets/my%20photos")
    stoker("inspect", f"file://{stoker.folder}/models/what%3F.pth")
    for setting, words in {
        "paths.zoo://=zoo://deeper/": "leads back to itself",
        "paths.zoo=/x": 'such as "zoo://"',
        "data.path=other://photos": "not on this machine",
    }.items():
        assert words in stoker("check", "plans/a.json", "--set", setting, status=2).stderr


def test_predict_gives_pytorchs_logits_and_features(stoker):
    stoker.start_from(SAVED / "plain.pth")
    words = ("run", PICTURE, PICTURE, PICTURE, "--batch-size", 2, "--logits")
    rows = predictions(stoker, *words, "--features", "norm,pool", "-o", "f.npy")
    best = max(FACTS["logits"])
    for row in rows:
        assert row["file"] == str(PICTURE)
        assert row["logits"] == pytest.approx(FACTS["logits"], abs=2e-3)
        assert row["label"] == stoker.json("inspect", "run")["classes"][FACTS["logits"].index(best)]
        share = 1 / sum(math.exp(each - best) for each in FACTS["logits"])
        assert row["probability"] == pytest.approx(share, abs=1e-3)

    contents, features = (stoker.folder / "f.npy").read_bytes(), FACTS["norm"] + FACTS["pool"]
    assert ast.literal_eval(contents[10:128].decode())["shape"] == (3, len(features))
    values = struct.unpack(f"{3 * len(features)}f", contents[128:])
    assert list(values) == pytest.approx(3 * features, abs=0.05)  # Pillow's pixels may be 1 apart
    assert (stoker.folder / "f.files.txt").read_text() == f"{PICTURE}\n" * 3


def test_bare_weights_predict_once_their_architecture_is_named(stoker):
    brief = sets("data.limit=12", "runtime.device=cpu")
    stoker("train", "resnet20", "--out", "run", "--stop-at", 0, *brief)
    stoker("export", "run", "-o", "w.safetensors")
    path = stoker.folder / "w.safetensors"
    path.write_bytes(path.read_bytes().replace(b"stoker_model", b"another_name"))
    data = stoker.run.experiment["data"]
    told = [f"data.{key}={data[key]}" for key in ("size", "channels", "mean", "std")]
    told += ["model.arch=resnet20", "model.classes=6", "data.crop_fraction=1"]
    told += ["data.crop_rounding=none"]
    assert logits(stoker, path, *sets(*told)) == logits(stoker, "run")


def test_doubts_about_starting_weights(stoker):
    def log(*words, out):
        return (stoker.start_from(*words, out=out).path / "log.txt").read_text()

    assert "does not say what data.mean" in log(SAVED / "plain.pth", "data.mean=null", out="a")
    assert "does not say" not in log(SAVED / "plain.pth", out="b")
    assert "prepared as the weights say: " in log("b", "data.size=null", out="c")

    shutil.copy(SAVED / "plain.pth", stoker.folder / "w.pth")
    shutil.rmtree(stoker.start_from("w.pth").checkpoints)
    shutil.copy(SAVED / "nested.pth", stoker.folder / "w.pth")
    stoker("resume", "run", "--stop-at", 0)
    assert "model.weights has changed" in (stoker.run.path / "log.txt").read_text()


def test_predict_takes_folders_and_goes_on_past_a_bad_image(stoker):
    write_photos(stoker.folder / "photos")
    stoker.train("--data", "photos")
    (stoker.folder / "photos/dark/1.png").write_text("not an image")
    (stoker.folder / "photos/notes.txt").touch()
    done = stoker("predict", "run", "photos/", "lost.png", status=2)
    rows = [line.split("\t") for line in done.stdout.splitlines()]
    assert len(rows) == 47
    assert all(file.startswith(f"photos/{label}/") for file, label, _ in rows)
    assert all(name in done.stderr for name in ("dark/1.png", "notes.txt", "lost.png"))


def test_multi_label_predictions(stoker):
    stoker.start_from(SAVED / "plain.pth", "loss.type=bce")
    (row,), classes = predictions(stoker, "run", PICTURE), stoker.json("inspect", "run")["classes"]
    assert row["labels"] == [name for name, z in zip(classes, FACTS["logits"]) if z >= 0] != []
    assert row["probability"] == pytest.approx(1 / (1 + math.exp(-max(FACTS["logits"]))), abs=1e-3)


def test_an_export_has_the_chosen_weights_and_serves_as_a_model(stoker):
    write_json(stoker.folder / "tiny.json", EVERYTHING)
    run = stoker.train(*sets("train.epochs=3", "compression=[]"))
    best, seen = run.summary["best"], []
    chosen = {"raw": "model.", "ema": "ema."}[best["variant"]]
    for words, prefix in {
        (): chosen,
        ("--variant", "raw"): "model.",
        ("--variant", "ema"): "ema.",
        ("--aux", "1"): "aux1.",
    }.items():
        stoker("export", "run", "-o", "out.safetensors", *words)
        saved = run.tensors(best["step"]).items()
        wanted = {k.removeprefix(prefix): v for k, v in saved if k.startswith(prefix)}
        counts = {f"{layer}.num_batches_tracked": bytes(8) for layer in ("2", "4.1")}
        assert read_tensors(stoker.folder / "out.safetensors") == wanted | counts
        seen.append(logits(stoker, "out.safetensors"))
        assert seen[-1] == logits(stoker, "run", *words)
    assert len({tuple(each) for each in seen}) == 3
    assert str(stoker.folder).encode() not in (stoker.folder / "out.safetensors").read_bytes()


def test_a_run_that_has_lost_its_links_still_serves(stoker, untouched):
    shutil.copytree(
        untouched.path,
        stoker.run.path,
        ignore=lambda _, names: [n for n in names if n[:4] in ("best", "late")],
    )
    assert stoker.json("inspect", "run")["step"] == 40


def test_inspect(stoker, untouched):
    words = stoker("inspect", untouched.checkpoint(40)).stdout
    assert "a Stoker checkpoint, verified" in words
    assert "step        40, after 4 epochs" in words
    assert ["model.stem.weight", "F32", "[8,", "3,", "3,", "3]"] in map(
        str.split, words.split("\n")
    )
    nested = stoker.json("inspect", SAVED / "nested.pth")
    assert (nested["prefix"], nested["metadata"]) == ("state_dict.module.", {"epoch": "7"})
    moment = {"name": "optimizer.state.0.exp_avg", "dtype": "F32", "shape": [4, 3, 3, 3]}
    assert moment in nested["tensors"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["predict", "run"], "usage: stoker predict MODEL IMAGE..."),
        (["predict", "run", PICTURE, "--features", "pool"], "go together"),
        (["predict", "run", PICTURE, "--features", "poll", "-o", "f.npy"], 'nearest is "pool"'),
        (["predict", "run", PICTURE, *sets("optimizer.lr=1")], "only runtime.*"),
        (["predict", "run", PICTURE, "--aux", 1], 'no tensors under "aux1"'),
        (["predict", "run", PICTURE, "--features", "pool", "-o", "tiny.json"], "it exists"),
        (["predict", "run", "run"], "holds no PNG, JPEG"),
        (["predict", SAVED / "plain.pth", PICTURE], "does not say what model"),
        (["predict", ".", PICTURE], "neither a run"),
        (["export", "run"], "needs -o"),
        (["export", "run", "-o", "model.pt"], "must end in .safetensors"),
        (["export", "run", "-o", "run/checkpoints/latest.safetensors"], "would be lost"),
    ],
)
def test_refusals(stoker, words, message):
    stoker.start_from(SAVED / "plain.pth")
    assert message in stoker(*words, status=2).stderr
