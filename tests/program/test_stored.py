"""What earlier releases stored still opens, evaluates and resumes. See tests/stored/keep.py."""

import json
import shutil

import pytest

from harness import ROOT, Run, sets, write_photos, write_picture, write_png
from studying import Study

KEPT = sorted(path.parent for path in (ROOT / "tests/stored").glob("format-*/*/losses.json"))
STUDIES = sorted((ROOT / "tests/stored").glob("format-*/*-study"))
ODD = ROOT / "tests/stored/format-1/1.0.0-odd-images"
MOVED = ("--data", "photos")

# 1.0.0 cut the rate of the run with a plateau after this step, on a tie while the loss was falling.
FIRST_CUT = 21

# What makes a user's own file read images as 1.0.0 did.
AS_BEFORE = sets("data.levels=[0, 65535]", "data.background=white", "data.orientation=exif_short")
AS_BEFORE += sets('data.formats=["png", "jpeg", "webp", "bmp"]')


@pytest.fixture(params=KEPT, ids=lambda path: path.name)
def step(request, stoker):
    """Puts one in the program's folder, and gives the step at which it stopped."""
    shutil.copytree(request.param, stoker.folder, symlinks=True, dirs_exist_ok=True)
    write_photos(stoker.folder / "photos")
    return stoker.run.summary["step"]


def check_losses(stoker, name, count=None):
    """Against those that the release itself went on to."""
    expected = json.loads((stoker.folder / "losses.json").read_text())[:count]
    losses = [record["loss"] for record in Run(stoker.folder / name).records("step")]
    if "plateau" in (stoker.folder / "experiment.json").read_text():
        losses, expected = losses[:FIRST_CUT], expected[:FIRST_CUT]
    assert losses == pytest.approx(expected, rel=1e-4)


def test_some_are_kept():
    assert len(KEPT) >= 6
    assert STUDIES


def test_the_run_opens(stoker, step):
    assert stoker.json("ctl", "run", "status")["step"] == step
    assert stoker.json("runs")["runs"][0]["weights_hash"] == stoker.run.hash
    views = 'expect "STOPPED"\nkey 4\nexpect "latest"\nkey 7\nexpect "optimizer.lr is 0.015"\n'
    stoker("attach", "run", script=views)


def test_a_checkpoint_alone_scores_as_it_did(stoker, step):
    record = stoker.run.records("eval")[-1]
    assert record["step"] == step
    shutil.copy(stoker.run.checkpoint(step), stoker.folder / "alone.safetensors")
    answer = stoker.json("predict", stoker.run.checkpoint(step), "photos/dark/0.png")
    shutil.rmtree(stoker.run.path)
    stoker("inspect", "alone.safetensors")
    words = ("--split", "val", "--device", "ref", "--variant", record["variant"], *MOVED)
    scores = stoker.json("eval", "alone.safetensors", *words)
    assert scores["top1"] == record["top1"]
    assert scores["loss"] == pytest.approx(record["loss"], rel=1e-4)
    stoker("export", "alone.safetensors", "-o", "alone.onnx")
    assert stoker.json("predict", "alone.safetensors", "photos/dark/0.png") == answer


def test_it_forks_on_a_new_class(stoker, step):
    for number in range(10):
        write_picture(stoker.folder / f"photos/grainy/{number}.png", number)
    if not (stoker.run.path / "split.csv").exists():
        assert "which images it trained on" in stoker("fork", "run", *MOVED, status=2).stderr
        return
    changes = stoker.json("fork", "run", "--out", "child", *MOVED)["fork"]["changes"]
    assert (changes["added"], changes["new_classes"]) == (10, ["grainy"])
    rows = [(stoker.folder / run / "split.csv").read_text().split() for run in ("run", "child")]
    assert set(rows[0]) < set(rows[1])
    assert changes["added_held_out"] > 0
    assert stoker.json("replay", "child")["result"] == "identical"


def test_it_forks_and_resumes_as_it_would_have(stoker, step):
    stoker("fork", "run", "--out", "child", "--stop-at", step + 1, *MOVED)
    check_losses(stoker, "child", step + 1)
    stoker("resume", "run", *MOVED)
    assert stoker.run.summary["state"] == "done"
    check_losses(stoker, "run")


@pytest.mark.usefixtures("step")
def test_both_experiment_files_train_as_they_did(stoker):
    stoker("train", "run/experiment.json", "--out", "again", *MOVED)
    check_losses(stoker, "again")
    words = (
        "--device",
        "ref",
        "--stop-at",
        2,
        *AS_BEFORE * (stoker.folder / "logits.json").exists(),
    )
    stoker("train", "experiment.json", "--out", "unsteered", *words)
    check_losses(stoker, "unsteered", 2)


@pytest.mark.usefixtures("step")
def test_an_unchanged_file_goes_on_with_its_run(stoker):
    recorded = stoker.run.path / "experiment.json"
    recorded.write_text(recorded.read_text().replace("/mnt/", f"{stoker.folder}/"))
    stoker(
        "train",
        "experiment.json",
        "--resume",
        "--out",
        "run",
        *sets("name=tiny", "checkpoint.keep=1"),
    )
    check_losses(stoker, "run")


@pytest.mark.parametrize("kept", STUDIES, ids=lambda path: path.name)
def test_a_study_ends_as_it_would_have(stoker, kept):
    shutil.copytree(kept, stoker.folder, symlinks=True, dirs_exist_ok=True)
    write_photos(stoker.folder / "photos")
    study = Study(stoker)
    for file in [study.path / "study.json", *study.path.glob("*/experiment.json")]:
        file.write_text(file.read_text().replace("/mnt/", f"{stoker.folder}/"))
    stoker("resume", "study")
    losses = [study.trial(number).records("step")[-1]["loss"] for number in study.trials()]
    assert losses == pytest.approx(json.loads((kept / "last-losses.json").read_text()), rel=1e-3)


@pytest.mark.parametrize("step", [ODD], indirect=True, ids=[ODD.name])
@pytest.mark.usefixtures("step")
class TestOddImages:
    @pytest.mark.parametrize("model", ["run", "export.safetensors"])
    def test_a_model_is_fed_as_it_was_trained(self, stoker, model):
        stoker("export", model, "-o", "again.safetensors")
        for file, logits in json.loads((stoker.folder / "logits.json").read_text()).items():
            for each in (model, "again.safetensors"):
                answer = stoker.json("predict", each, file, "--logits")
                assert answer["logits"] == pytest.approx(logits, abs=1e-4)

    def test_it_answers_for_formats_that_it_was_not_trained_on(self, stoker):
        assert len(stoker("predict", "run", "photos/light").stdout.splitlines()) == 24 + 6
        assert stoker.json("eval", "run", *MOVED)["samples"] == 48 + 6

    def test_the_users_own_file_gets_todays_defaults(self, stoker):
        stoker("train", "experiment.json", "--out", "new", "--stop-at", 0)
        data = Run(stoker.folder / "new").experiment["data"]
        assert (data["levels"], data["background"]) == ([0, 4095], "auto")
        assert (data["orientation"], data["formats"][-2:]) == ("any", ["tiff", "gif"])


@pytest.mark.parametrize("step", [ODD.with_name("1.0.0-plain")], indirect=True, ids=["plain"])
class TestWithNoRecordOfWhatWasSeen:
    @pytest.fixture(autouse=True)
    def with_more_photos(self, stoker, step):
        """The checkpoint's data is this machine's, and has grown."""
        stoker("resume", "run", *MOVED, "--stop-at", step)
        for index in range(20):
            write_png(stoker.folder / f"photos/dark/new {index}.png", 1 + 2 * index)

    def test_alone_it_does_not_guess_its_hold_out(self, stoker, step):
        shutil.copy(stoker.run.checkpoint(step), stoker.folder / "alone.safetensors")
        said = stoker("eval", "alone.safetensors", "--split", "val", *MOVED, status=2).stderr
        assert "nothing in it is known to have been held out" in said

    def test_in_its_run_it_goes_by_the_split(self, stoker):
        assert stoker.json("eval", "run", "--split", "val", *MOVED)["samples"] == 4

    @pytest.mark.parametrize(
        ("weights", "data"), [("run", "photos"), ("run", "moved"), ("bare.safetensors", "moved")]
    )
    def test_a_run_that_starts_from_it_holds_out_only_what_it_did(self, stoker, weights, data):
        stoker("export", "run", "-o", "bare.safetensors")
        (stoker.folder / "photos").rename(stoker.folder / data)
        words = sets(f"model.weights={weights}", "data.split_seed=9", f"data.path={data}")
        stoker("train", "experiment.json", "--out", "child", "--stop-at", 0, *words)

        def held(name):
            rows = (stoker.folder / name / "split.csv").read_text().splitlines()
            return {row for row in rows if row.endswith(",val")}

        assert held("child") == held("run")
