"""A run, and a model, whose data has gained or lost a class."""

import shutil

import pytest

from harness import TINY, Run, sets, write_json, write_people, write_photos, write_png
from studying import Study

LEVELS = {"dark": 0, "light": 180, "amber": 90}


def describe(stoker, loss=TINY["loss"], **data):
    changes = {"data": {"size": 8} | data, "train": {"epochs": 2, "batch_size": 4}}
    write_json(stoker.folder / "tiny.json", TINY | changes | {"loss": loss})


def add_class(folder, name="amber", count=5):
    """It sorts before the others, so every class's number would move."""
    for index in range(count):
        write_png(folder / f"{name}/{index}.png", 90 + index)


@pytest.fixture
def photos(stoker):
    write_photos(stoker.folder / "photos", 12)
    describe(stoker, path="photos")
    return stoker.folder / "photos"


def as_folders(stoker, names):
    for name in names:
        for index in range(12):
            write_png(stoker.folder / f"photos/{name}/{index}.png", LEVELS[name] + 3 * index)
    describe(stoker, path="photos")


def as_splits(stoker, names):
    for name in names:
        for index in range(12):
            path = f"photos/{'val' if index < 3 else 'train'}/{name}/{index}.png"
            write_png(stoker.folder / path, LEVELS[name] + 3 * index)
    describe(stoker, path="photos")


def write_table(stoker, rows):
    (stoker.folder / "photos/labels.csv").write_text("\n".join(["file,label", *rows, ""]))
    describe(stoker, path="photos/labels.csv")


def as_table(stoker, names):
    as_folders(stoker, names)
    rows = [f"{name}/{index}.png,{name}" for index in range(11) for name in names]
    write_table(stoker, [*rows, "dark/11.png,"])


def as_rows_of_labels(stoker, names):
    """An old image gains the new label too."""
    as_folders(stoker, names)
    rows = [f"{name}/{index}.png,{name}" for index in range(12) for name in names]
    rows += [f"dark/{index}.png,{name}" for index in range(4) for name in names if name != "dark"]
    write_table(stoker, rows)
    describe(stoker, {"type": "bce"}, path="photos/labels.csv", repeats="merge")


def with_fixes(stoker, names):
    """A class that the fixes have emptied is not the run's, yet its image is."""
    as_folders(stoker, names)
    write_png(stoker.folder / "photos/misc/0.png", 50)
    rows = "file,action,label\nmisc/0.png,relabel,dark\nlight/2.png,drop,\n"
    (stoker.folder / "fixes.csv").write_text(rows)
    describe(stoker, path="photos", fixes="fixes.csv")


@pytest.mark.parametrize("lay", [as_folders, as_splits, as_table, as_rows_of_labels, with_fixes])
def test_a_new_class_changes_no_bit_of_a_run(stoker, lay):
    lay(stoker, ["dark", "light"])
    whole = stoker.train(out="whole")
    run = stoker.train("--stop-at", 3)
    lay(stoker, ["dark", "amber", "light"])
    said = stoker("resume", "run")
    assert 'the run does not know the class "amber"' in said.stdout + said.stderr
    assert "stoker fork run --data photos" in said.stdout + said.stderr
    assert "changed" not in said.stdout + said.stderr
    assert run.result() == whole.result()
    assert run.summary["data_fingerprint"] == whole.summary["data_fingerprint"]
    assert stoker.json("replay", "run")["result"] == "identical"


def test_every_way_of_going_on_passes_over_it(stoker, photos):
    whole = stoker.train(out="whole")
    run = stoker.train("--stop-at", 3)
    batch = stoker("batch", "run", 2).stdout
    add_class(photos)
    assert stoker("batch", "run", 2).stdout == batch
    for step in (0, 3):
        said = stoker("fork", "run", "--step", step, "--out", f"fork-{step}")
        assert "leaves out its 5 images" in said.stdout + said.stderr
        assert Run(stoker.folder / f"fork-{step}").hash == whole.hash
    stoker.train("--resume")
    assert run.hash == whole.hash
    assert stoker.json("check", "tiny.json")["classes"] == ["amber", "dark", "light"]


def test_a_studys_later_trials_pass_over_it(stoker, photos):
    study = Study(stoker)
    study.run("--vary", "optimizer.lr=0.01,0.03", "--search", "random", "--trials", 1)
    add_class(photos)
    stoker("resume", "study", "--trials", 2)
    assert study.states() == ["done", "done"]
    assert len({study.trial(n).summary["data_fingerprint"] for n in (1, 2)}) == 1
    said = stoker("train", "tiny.json", "--classes-of", "photos", status=2).stderr
    assert "not a run that has a checkpoint" in said


def test_a_class_that_is_gone_stops_the_run_and_loses_nothing(stoker, photos):
    whole = stoker.train(out="whole")
    run = stoker.train("--stop-at", 3)
    (photos / "dark").rename(photos / "Dark")
    said = stoker("resume", "run", status=2).stderr
    assert '"dark" is gone' in said
    assert "`stoker fork run --data photos`" in said
    assert "--set data.merge.Dark=dark" in said
    (photos / "Dark").rename(stoker.folder / "aside")
    assert '"dark" is gone' in stoker("fork", "run", status=2).stderr
    (stoker.folder / "aside").rename(photos / "dark")
    stoker("resume", "run")
    assert run.hash == whole.hash


def test_a_new_identity_is_refused_with_the_way_on(stoker):
    write_people(stoker.folder / "people")
    describe(stoker, path="people")
    stoker.train("--stop-at", 1)
    write_png(stoker.folder / "people/bounding_box_train/0099_c1_0.png", 77)
    assert "fork RUN --data DIR" in stoker("resume", "run", status=2).stderr


def test_eval_scores_the_classes_that_the_model_knows(stoker, photos):
    stoker.train()
    write_photos(stoker.folder / "other", 4, shift=1)
    ways = [(), ("--data", "other")]
    before = [stoker.json("eval", "run", *way) for way in ways]
    for folder in (photos, stoker.folder / "other"):
        add_class(folder, "lake")
        add_class(folder, "Light", 2)
    for way, was in zip(ways, before):
        unknown = {"left_out": 7, "unknown_classes": {"lake": 5, "Light": 2}}
        assert stoker.json("eval", "run", *way) == was | unknown
    said = stoker("eval", "run", "--data", "other")
    assert "8; 7 more are of classes that the model does not know" in said.stdout
    assert said.stderr.count("if that is") == 1
    assert 'if that is "light", add --set data.merge.Light=light' in said.stderr
    merged = stoker.json("eval", "run", "--data", "other", *sets("data.merge.Light=light"))
    assert (merged["samples"], merged["left_out"]) == (10, 5)
    for name in ("dark", "light"):
        shutil.rmtree(stoker.folder / "other" / name)
    assert "knows none of its classes" in stoker("eval", "run", "--data", "other", status=2).stderr


@pytest.mark.parametrize("lay", [as_folders, as_splits])
def test_eval_takes_fixes_that_relabel_to_the_new_class(stoker, lay):
    lay(stoker, ["dark", "light"])
    stoker.train()
    before = stoker.json("eval", "run", "--split", "train")["samples"]
    lay(stoker, ["dark", "amber", "light"])
    rows = "".join(f"dark/{index}.png,relabel,Amber\n" for index in range(12))
    rows = rows.replace("dark/", "train/dark/") if lay is as_splits else rows
    fixes = stoker.folder / "fixes.csv"
    fixes.write_text(f"file,action,label\n{rows}")
    words = ("eval", "run", "--split", "train", *sets("data.fixes=fixes.csv"))
    result = stoker.json(*words)
    assert result["samples"] == before // 2
    assert result["unknown_classes"] == {"amber": 18 if lay is as_splits else 24}
    fixes.write_text(fixes.read_text().replace("Amber", "ambre"))
    assert 'no class "ambre"; the nearest is "amber"' in stoker(*words, status=2).stderr
