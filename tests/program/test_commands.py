"""The command line, and what a run leaves in its folder."""

import json
import re
import shlex
import struct
import subprocess

import pytest

from fashion import FASHION, needs_fashion, write_fashion
from harness import PER_EPOCH, RECIPES, ROOT, STEPS, Run, sets, write_photos


def test_the_run_folder(untouched):
    summary = untouched.summary
    assert (summary["state"], summary["step"], summary["epoch"]) == ("done", STEPS, 4)
    for split in ("val", "test"):
        scores = summary[split]
        right = sum(row[index] for index, row in enumerate(scores["confusion"]))
        assert right / scores["samples"] == scores["top1"] <= scores["top5"]
    validations = [record for record in untouched.records("eval") if record["split"] == "val"]
    best = [record for record in validations if record["best"]][-1]
    assert [record["step"] for record in validations] == [10, 20, 30, 40]
    assert summary["best"]["step"] == summary["test"]["step"] == best["step"]
    for link, step in (("best", best["step"]), ("latest", STEPS)):
        target = (untouched.checkpoints / f"{link}.safetensors").readlink()
        assert str(target) == untouched.checkpoint(step).name


def test_the_test_scores_the_best_weights_not_the_last(stoker):
    ruin = 'steering=[{"step": 39, "do": "set optimizer.lr 20"}]'
    run = stoker.train(*sets(ruin, "schedule=[]", "checkpoint.keep=1", "ema=false"))
    best = run.summary["best"]["step"]
    assert best < STEPS
    assert run.saved_steps() == [best, STEPS]
    shorter = stoker.train(*sets("schedule=[]", f"train.epochs={best // 10}", "ema=false"), out="b")
    assert run.summary["test"] == shorter.summary["test"]


def test_checkpoints_saved_by_hand_are_kept(stoker):
    words = sets("checkpoint.keep=2", "checkpoint.every_steps=3")
    run = stoker.train(*words, script="wait step 5\nkey c\nwait state done")
    assert set(run.saved_steps()) == {5, run.summary["best"]["step"], 39, STEPS}


def test_the_plain_log(stoker):
    output = stoker("train", "tiny.json").stdout
    line = r"epoch 4/4  batch 10/10  loss [\d.]+  accuracy [\d.]+%  lr \S+  step .+ data .+ ETA "
    assert re.search(line, output)
    assert "\x1b" not in output
    assert output.startswith((stoker.folder / "runs/tiny-1/log.txt").read_text())


def test_a_run_is_never_overwritten(stoker):
    names = [stoker.json("train", "tiny.json", "--stop-at", 0)["run"] for _ in range(2)]
    assert names == ["runs/tiny-1", "runs/tiny-2"]
    refusal = stoker("train", "tiny.json", "--out", names[0], status=2).stderr
    assert "stoker resume runs/tiny-1" in refusal


def test_a_folder_of_photos_is_learned_and_may_move(stoker):
    write_photos(stoker.folder / "photos")
    run = stoker.train("--data", "photos", "--stop-at", 3, *sets("train.epochs=20"))
    (stoker.folder / "photos").rename(stoker.folder / "moved")
    assert "photos" in stoker("resume", "run", status=2).stderr
    stoker("resume", "run", "--data", "moved")
    assert run.summary["val"]["classes"] == ["dark", "light"]
    assert run.summary["val"]["top1"] == 1
    assert stoker.json("replay", "run")["result"] == "identical"


def test_a_lone_split_may_move_too(stoker):
    write_photos(stoker.folder / "photos")
    run = stoker.train("--stop-at", 3, "--set", 'data={"train": "photos"}')
    (stoker.folder / "photos").rename(stoker.folder / "moved")
    stoker("resume", "run", "--data", "moved")
    assert run.summary["environment_changes"] is None


def test_advice_can_be_pasted(stoker):
    output = stoker("train", "tiny.json", "--out", "Jo's run", "--stop-at", 0).stdout
    assert shlex.split(output.splitlines()[-1])[-2:] == ["resume", "Jo's run"]


def test_starting_from_a_checkpoint(stoker, untouched):
    weights = f"model.weights={untouched.checkpoints / 'best.safetensors'}"
    run = stoker.train(*sets(weights, "seed=9"), script="key e\nwait event eval")
    assert run.records("eval")[0]["loss"] == untouched.summary["best"]["loss"]
    assert run.summary["starting_weights"]


def test_a_checkpoint_has_pytorchs_names_and_shapes(untouched):
    contents = untouched.checkpoint(STEPS).read_bytes()
    header = json.loads(contents[8 : 8 + struct.unpack("<Q", contents[:8])[0]])
    assert (
        header["model.stem.weight"]["shape"] == header["ema.stem.weight"]["shape"] == [8, 3, 3, 3]
    )
    assert header["model.4.1.running_var"]["shape"] == [8]


@pytest.mark.parametrize(
    ("arch", "parameters"),
    [
        ("resnet18", 11689512),
        ("resnet34", 21797672),
        ("resnet50", 25557032),
        ("mobilenet_v2", 3504872),
        ("mobilenet_v3_small", 2542856),
        ("mobilenet_v3_large", 5483032),
        ("efficientnet_b0", 5288548),
        ("efficientnet_v2_s", 21458488),
    ],
)
def test_check_counts_as_torchvision_does(stoker, arch, parameters):
    words = sets(f"model.arch={arch}", "model.classes=1000", "runtime.device=ref")
    assert stoker.json("check", "resnet20", *words)["parameters"] == parameters


def test_check(stoker):
    assert stoker.json("check", "tiny.json")["steps_per_epoch"] == PER_EPOCH
    assert re.search(r"stem +conv +\[8, 12, 12\] +216", stoker("check", "tiny.json").stdout)
    assert not (stoker.folder / "runs").exists()


def test_bench(stoker):
    result = stoker.json("bench", "tiny.json", "--steps", 4)
    assert result["steps"] == 4
    assert result["images_per_second"] == pytest.approx(16 / result["step_seconds"])
    assert result["peak_memory_bytes"] > stoker.json("check", "tiny.json")["memory_bytes"]


def test_bench_of_evaluation_and_its_profile(stoker):
    def flops(*words):
        result = stoker.json("bench", "tiny.json", "--steps", 4, *words)
        return result, result["flops_per_second"] * result["step_seconds"]

    _, training = flops()
    result, evaluation = flops("--eval", "--profile")
    rows = result["profile"]
    assert 2 * evaluation < training <= 3 * evaluation
    assert sum(row["flops"] for row in rows) == pytest.approx(evaluation)
    assert 0 < sum(row["seconds"] for row in rows) <= result["step_seconds"]
    assert rows == sorted(rows, key=lambda row: -row["seconds"])
    assert not [row for row in rows if "backward" in row["op"]]
    assert result["peak_flops_per_second"] > 0
    assert result["peak_bytes_per_second"] > 0

    table = stoker("bench", "tiny.json", "--steps", 2, "--profile").stdout
    assert "GFLOP/s  peak" in table
    assert "\nconv_backward" in table
    refusal = stoker("bench", "tiny.json", "--profile", "--device", "ref", status=2)
    assert "--profile needs the cpu device" in refusal.stderr


@pytest.mark.parametrize(
    "middle",
    [[{"type": "conv", "out": 4, "groups": 4, "bias": True}], [{"type": "batch_norm"}] * 400],
    ids=["a depthwise convolution with a bias", "400 norms in a row"],
)
def test_unusual_layers_have_the_references_gradient(stoker, middle):
    layers = [{"type": "conv", "out": 4}, *middle, {"type": "flatten"}, {"type": "linear"}]
    words = ["--stop-at", 1, *sets(f"model.layers={json.dumps(layers)}", "runtime.precision=f32")]
    cpu, ref = (
        stoker.train(*words, "--device", device, out=device).records("step")[0]["gradient_norm"]
        for device in ("cpu", "ref")
    )
    assert cpu == pytest.approx(ref, rel=1e-3)


def test_the_environment_does_not_loosen_onednns_f32(stoker):
    layers = [{"type": "conv", "out": 8}, {"type": "conv", "out": 8, "groups": 2}]
    layers += [{"type": "flatten"}, {"type": "linear"}]
    stoker.environment |= {"ONEDNN_DEFAULT_FPMATH_MODE": "BF16", "ONEDNN_VERBOSE": "1"}
    words = sets(f"model.layers={json.dumps(layers)}", "runtime.precision=f32")
    told = stoker("train", "tiny.json", "--device", "cpu", "--stop-at", 1, *words).stdout
    assert ",convolution," in told
    assert "attr-fpmath" not in told


@pytest.mark.parametrize(("given", "spins"), [({}, "3000"), ({"GOMP_SPINCOUNT": "77"}, "77")])
def test_waiting_threads_spin_only_briefly(stoker, given, spins):
    stoker.environment.pop("OMP_WAIT_POLICY", None)
    stoker.environment |= {"OMP_DISPLAY_ENV": "verbose", **given}
    settings = stoker("--version").stderr.splitlines()
    assert [line for line in settings if "GOMP_SPINCOUNT" in line][-1].endswith(f"'{spins}'")


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.long
def test_each_shipped_recipe_trains(stoker, recipe):
    assert f"| `{recipe}` |" in (ROOT / "docs/recipes.md").read_text()
    if not FASHION.exists():
        write_fashion(stoker)
    stoker.provide_for(recipe)
    limit = [] if recipe.startswith("shakespeare") else ["data.limit=12"]
    stoker("train", recipe, "--out", "run", *sets(*limit, "train.epochs=2"))
    steps = stoker.run.records("step")
    assert stoker.run.summary["state"] == "done"
    most = 200 if stoker.run.experiment["loss"].get("triplet") else 20  # distances have no bound
    assert all(0 < step["loss"] < most and step["gradient_norm"] > 0 for step in steps)


@needs_fashion
def test_the_demo_finds_fashion_mnist(stoker):
    stoker.environment["XDG_DATA_DIRS"] = str(stoker.folder)
    stoker("demo", "--out", "run", "--stop-at", 1)
    assert stoker.run.experiment["data"]["dataset"] == "fashion-mnist"


def test_the_demo_without_it_says_so(stoker):
    hide = 'mount -t tmpfs none /usr/share/datasets && exec "$@"'
    stoker.wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", hide, "sh"]
    if subprocess.run([*stoker.wrapper, "true"], check=False).returncode != 0:
        pytest.skip("hiding the data takes a mount namespace")
    assert "built-in shapes" in stoker("demo", "--out", "other", "--stop-at", 1).stderr
    assert Run(stoker.folder / "other").experiment["data"]["dataset"] == "shapes"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("trian tiny.json", 'did you mean "train"'),
        ("train", "usage: stoker train EXP"),
        ("train tiny.json --stopat 3", "did you mean --stop-at"),
        ("train tiny.json --stop-at soon", "--stop-at"),
        ("train tiny.json --time-limit 3h50", "3h50m"),
        ("train tiny.json --resume", "--out"),
        ("train tiny.json --set seed", "KEY=VALUE"),
        ("train tiny.json --device gpu", "runtime.device"),
        ("train tiny.json --script - --headless", "cannot both"),
        ("check tiny.json --detach", "does not apply"),
        ("resume .", "not a run folder"),
    ],
)
def test_bad_usage(stoker, words, message):
    done = stoker(*words.split(), status=2)
    assert message in done.stderr
    assert done.stdout == ""
