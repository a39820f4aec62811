"""Forks on data that has changed."""

import csv
import itertools
import json
import random
import shutil
import struct
from collections import Counter

import pytest

from harness import (
    COMPRESSIBLE,
    RECURRENT,
    TINY,
    Run,
    contents_of,
    read_tensors,
    sets,
    write_json,
    write_people,
    write_picture,
    write_prose,
)

LIFTS = {"ant": 0, "bee": 45, "cow": 90, "asp": 70}  # by which a model knows them
PHOTOS = TINY | {
    "data": {"path": "photos", "size": 8, "val_fraction": 0.2},
    "train": {"epochs": 8, "batch_size": 8},
}
NOTHING = dict.fromkeys(("added", "added_held_out", "removed", "relabelled", "edited", "moved"), 0)
NOTHING |= {"new_classes": [], "lost_classes": []}


def add(stoker, name, numbers, folder="photos"):
    for number in numbers:
        path = stoker.folder / folder / name / f"{name}{number}.png"
        write_picture(path, f"{name}{number}", lift=LIFTS[name])


def begin(stoker, *words, experiment=PHOTOS):
    for name in ("ant", "bee", "cow"):
        add(stoker, name, range(20))
    write_json(stoker.folder / "tiny.json", experiment)
    return stoker.train(*words)


def fork(stoker, *words, parent="run", out="child", data="photos"):
    stoker("fork", parent, "--data", data, "--out", out, *words)
    return Run(stoker.folder / out), json.loads((stoker.folder / out / "lineage.json").read_text())


def files_in(run, split):
    with open(run.path / "split.csv") as rows:
        return sorted(row["file"] for row in csv.DictReader(rows) if row["split"] == split)


def rows_of(tensor, count):
    return [tensor[i * len(tensor) // count :][: len(tensor) // count] for i in range(count)]


def assert_replays(stoker, run="child"):
    assert stoker.json("replay", run)["result"] == "identical"


def test_it_says_what_changed_and_takes_a_quarter_of_the_steps(stoker):
    parent, photos = begin(stoker), stoker.folder / "photos"
    gone, relabelled, edited, renamed = (photos / name for name in files_in(parent, "train")[:4])
    gone.unlink()
    relabelled.rename(photos / "bee" / relabelled.name)
    write_picture(edited, "another")
    renamed.rename(renamed.with_name("renamed.png"))
    shutil.rmtree(photos / "cow")
    add(stoker, "asp", range(20))
    add(stoker, "bee", range(20, 30))
    before = contents_of(parent.path)
    said = "new class: asp; lost class: cow; 30 images added, 21 removed, 1 relabelled, 1 edited, "
    said += "1 moved\n6 of the 30 new images go to the validation set"
    assert said in stoker("fork", "run", "--data", "photos", "--dry-run").stdout
    assert said in stoker("fork", "run", "--data", "photos", "--out", "told").stdout
    lineage = stoker.json("fork", "run", "--data", "photos", "--out", "child")["fork"]
    child = Run(stoker.folder / "child")
    assert said in (child.path / "log.txt").read_text()
    assert lineage == {
        "parent": str(parent.path),
        "step": parent.summary["best"]["step"],
        "sequel": True,
        "changes": {"added": 30, "added_held_out": 6, "removed": 21}
        | {"relabelled": 1, "edited": 1, "moved": 1}
        | {"new_classes": ["asp"], "lost_classes": ["cow"]},
    }
    assert contents_of(parent.path) == before
    assert child.summary["state"] == "done"
    assert child.records("step")[0]["step"] == 1
    fresh = stoker.train(out="fresh").summary["total_steps"]
    assert fresh / 5 < child.summary["total_steps"] <= fresh / 4
    assert child.records("step")[-1]["lr"] < 0.002  # the whole schedule fits


def test_data_that_has_only_moved_gives_a_branch(stoker):
    parent = begin(stoker, "--stop-at", 12)
    (stoker.folder / "photos").rename(stoker.folder / "elsewhere")
    child, lineage = fork(stoker, data="elsewhere")
    assert (lineage["sequel"], lineage["step"], lineage["changes"]) == (False, 12, NOTHING)
    assert "nothing in the data has changed" in (child.path / "log.txt").read_text()
    stoker("resume", "run", "--data", "elsewhere")
    assert child.result() == parent.result()


@pytest.mark.parametrize("step", [None, 12])
def test_it_starts_from_what_would_be_exported(stoker, step):
    parent = begin(stoker, *sets("checkpoint.keep=all"))
    stoker("export", parent.checkpoint(step) if step else "run", "-o", "model.safetensors")
    add(stoker, "asp", range(20))
    child, _ = fork(stoker, "--stop-at", 0, *(("--step", step) if step else ()))
    started = child.tensors(0)
    for name, was in read_tensors(stoker.folder / "model.safetensors").items():
        if name.startswith("classifier."):
            ant, _, *others = rows_of(started[f"model.{name}"], 4)
            assert [ant, *others] == rows_of(was, 3)
        elif not name.endswith("num_batches_tracked"):
            assert started[f"model.{name}"] == was
    assert started["ema.classifier.weight"] == started["model.classifier.weight"]


def test_a_new_class_is_known_before_the_first_step(stoker):
    for name in ("ant", "bee"):
        add(stoker, name, range(30))
    write_json(stoker.folder / "tiny.json", PHOTOS)
    stoker.train()
    add(stoker, "cow", range(30))
    fork(stoker, "--stop-at", 0)
    add(stoker, "cow", range(30, 50), "unseen")
    assert stoker.json("eval", "child", "--data", "unseen")["top1"] >= 0.7


def test_it_needs_neither_its_parent_nor_its_place(stoker):
    begin(stoker)
    add(stoker, "asp", range(20))
    whole, _ = fork(stoker, out="whole")
    fork(stoker, "--stop-at", 3, out="stopped")
    shutil.rmtree(stoker.folder / "run")
    (stoker.folder / "stopped").rename(stoker.folder / "child")
    stoker("resume", "child")
    assert Run(stoker.folder / "child").result() == whole.result()
    stoker("fork", "child", "--step", 0, "--out", "branch")
    shutil.rmtree(stoker.folder / "child")
    assert Run(stoker.folder / "branch").hash == whole.hash
    assert_replays(stoker, "branch")
    add(stoker, "ant", [20])
    grandchild, lineage = fork(stoker, parent="branch")
    assert lineage["changes"]["added"] == 1
    assert grandchild.summary["total_steps"] == whole.summary["total_steps"]


@pytest.mark.parametrize("epochs", [1, 3, 7, 11])
def test_a_short_run_gets_short_epochs(stoker, epochs):
    begin(stoker, *sets(f"train.epochs={epochs}", 'schedule=[{"type": "cosine"}]'))
    add(stoker, "asp", range(20))
    steps = fork(stoker)[0].summary["step"]
    assert epochs * 8 / 6 <= steps <= epochs * 8 / 4
    add(stoker, "asp", [20])
    assert fork(stoker, parent="child", out="grandchild")[0].summary["step"] == steps


def test_any_key_can_be_set_and_the_steering_is_kept(stoker):
    begin(stoker, "--stop-at", 6)
    stoker("resume", "run", *sets("optimizer.lr=0.01", "train.epochs=16"))
    add(stoker, "asp", range(20))
    child = fork(stoker)[0].experiment
    assert (child["optimizer"]["lr"], child["train"]["epochs"], child["steering"]) == (0.01, 4, [])
    longer, _ = fork(stoker, *sets("train.epochs=3", "train.batch_size=16", "seed=9"), out="set")
    assert longer.summary["step"] == 3 * 4
    assert longer.experiment["seed"] == 9
    assert longer.experiment["schedule"][0]["end"] == 3 / 16
    assert_replays(stoker, "set")


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (("--step", 7), "it has no checkpoint of step 7; it can be forked at 48, "),
        (("--step", 0), "to start afresh"),
        (sets("model.weights=run"), "a fork starts from its parent's weights"),
        (sets("optimizer.lrr=1"), "lrr"),
        (sets('model.layers=[{"type": "flatten"}, {"type": "linear"}]'), "start-"),
    ],
)
def test_a_refusal_leaves_nothing(stoker, words, problem):
    begin(stoker)
    add(stoker, "asp", range(20))
    refusal = stoker("fork", "run", "--data", "photos", "--out", "child", *words, status=2)
    assert problem in refusal.stderr
    assert not (stoker.folder / "child").exists()


@pytest.mark.parametrize("is_named", [True, False])
def test_it_takes_up_the_users_latest_fixes(stoker, is_named):
    table = stoker.folder / "fixes.csv"
    table.write_text("file,action,label\nant/ant0.png,keep,\n")
    begin(stoker, *sets("data.fixes=fixes.csv") * is_named)
    assert not fork(stoker, out="branch")[1]["sequel"]
    table.write_text("file,action,label\nant/ant0.png,relabel,bee\nant/ant1.png,drop,\n")
    child, lineage = fork(stoker)
    assert lineage["changes"] == NOTHING | {"relabelled": 1, "removed": 1}
    assert (child.path / "fixes.csv").read_text() == table.read_text()
    table.write_text("file,action,label\nother/data.png,drop,\n")
    assert_replays(stoker)
    add(stoker, "ant", [20])
    said = stoker("fork", "run", "--data", "photos", status=2 * is_named).stderr
    assert ("another data set's table" if is_named else "the fork goes without it") in said


class Album:
    """A folder that is edited at random, and the truth about which picture each file shows."""

    def __init__(self, folder, seed):
        self.folder, self.draw, self.serial = folder, random.Random(seed), itertools.count()
        self.shown, self.bin, self.classes = {}, [], ["ant", "bee", "cow"]

    def put(self, picture, name=None, **looks):
        name = name or f"{self.draw.choice(self.classes)}/{next(self.serial)}.png"
        write_picture(self.folder / name, **{"seed": picture} | looks)
        self.shown[name] = picture

    def add(self, name, count):
        for number in itertools.islice(self.serial, count):
            self.put(number, f"{name}/{number}.png")

    def take(self, name):
        contents = (self.folder / name).read_bytes()
        (self.folder / name).unlink()
        return self.shown.pop(name), contents

    def place(self, picture, contents):
        self.put(picture)
        (self.folder / list(self.shown)[-1]).write_bytes(contents)

    def edit(self, repainted):
        if self.bin and self.draw.random() < 0.5:  # it comes back, saved again
            name, picture = self.bin.pop()
            self.put(picture, self.draw.choice([name, None]), scale=3)
        kinds = ["delete", "move", "copy", "save", "repaint", "save elsewhere"]
        plain = sorted(name for name in self.shown if self.shown[name] not in repainted)
        for name, kind in zip(self.draw.sample(plain, 18), kinds * 3):
            picture = self.shown[name]
            if kind == "delete":
                self.bin.append((name, self.take(name)[0]))
            elif kind == "move":
                self.place(*self.take(name))
            elif kind == "copy":
                self.place(picture, (self.folder / name).read_bytes())
            elif kind == "save":
                self.put(picture, name, noise=1)
            elif kind == "repaint":  # only its name is left to know it by
                self.put(picture, name, seed=f"other {next(self.serial)}")
                repainted.add(picture)
            else:
                self.put(self.take(name)[0], scale=4)


@pytest.mark.parametrize("seed", range(4))
def test_no_ancestors_image_is_ever_held_out(stoker, seed):
    album = Album(stoker.folder / "photos", seed)
    for name in album.classes:
        album.add(name, 25)
    write_json(stoker.folder / "tiny.json", PHOTOS)
    run = stoker.train(*sets("train.epochs=1", f"data.split_seed={seed}"))
    trained, held, repainted = set(), set(), set()
    for generation in range(5):
        trained |= {album.shown[name] for name in files_in(run, "train")}
        held |= {album.shown[name] for name in files_in(run, "val")}
        album.edit(repainted)
        album.classes += [f"new{generation}"] * album.draw.randrange(2)
        added = {name: album.draw.choice([5, 10, 15]) for name in album.classes}
        for name, count in added.items():
            album.add(name, count)
        run, lineage = fork(stoker, parent=run.path, out=f"child{generation}")
        val = files_in(run, "val")
        assert not trained & {album.shown[name] for name in val}
        assert [name for name in files_in(run, "train") if album.shown[name] in held] == []
        fresh = Counter(name.split("/")[0] for name in val if album.shown[name] not in held)
        assert fresh == {name: count // 5 for name, count in added.items()}
        assert lineage["changes"]["added_held_out"] >= sum(fresh.values())
        assert run.summary["samples"]["val"] == len(val)
    assert_replays(stoker, run.path)


def copy_picture(photos, original, name, scale=4):
    """With other pixels. A picture's seed is the name that add() gave it."""
    class_name, _, file = original.partition("/")
    write_picture(photos / name, file.removesuffix(".png"), scale, lift=LIFTS[class_name])


def test_many_copies_of_a_trained_image_that_is_gone_stay_on_its_side(stoker):
    parent, photos = begin(stoker), stoker.folder / "photos"
    for number, file in enumerate(files_in(parent, "train")[:16]):
        for scale in range(3, 8):
            copy_picture(photos, file, f"ant/{number}x{scale}.png", scale)
        (photos / file).unlink()
    assert files_in(fork(stoker)[0], "val") == files_in(parent, "val")


def test_a_copy_goes_by_its_look_before_its_name(stoker):
    parent, photos = begin(stoker), stoker.folder / "photos"
    trained, held = files_in(parent, "train")[0], files_in(parent, "val")[0]
    copy_picture(photos, trained, held)
    copy_picture(photos, held, trained)
    wanted = {*files_in(parent, "val"), trained} - {held}
    assert set(files_in(fork(stoker)[0], "val")) == wanted


def test_a_copy_is_not_held_out_when_its_original_has_left_the_training_split(stoker):
    parent, photos = begin(stoker), stoker.folder / "q/train"
    shutil.copytree(stoker.folder / "photos", photos)
    for name in ("ant", "bee", "cow"):
        add(stoker, name, range(20, 23), "q/test")
    for file in files_in(parent, "train")[:16]:
        (photos / file).rename(stoker.folder / "q/test" / file)
        copy_picture(photos, file, file.replace("/", "/copy-"))
    child = fork(stoker, data="q")[0]
    assert files_in(child, "val") == files_in(parent, "val")
    assert child.summary["samples"]["test"] == 9


def test_resuming_trains_on_no_copy_of_a_held_out_image_that_is_gone(stoker):
    run, photos = begin(stoker, "--stop-at", 3), stoker.folder / "photos"
    before = run.summary["samples"]
    for file in files_in(run, "val")[:4]:
        copy_picture(photos, file, file.replace("/", "/copy-"))
        (photos / file).unlink()
    assert stoker.json("resume", "run")["samples"] == before


def test_a_few_new_images_at_a_time_still_add_to_the_hold_out(stoker):
    run = begin(stoker, *sets("train.epochs=1"))
    for week in range(3):
        add(stoker, "ant", [20 + 2 * week, 21 + 2 * week])
        add(stoker, "asp", range(2))
        run, _ = fork(stoker, parent=run.path, out=f"week{week}")
    assert Counter(name[:3] for name in files_in(run, "val")) == Counter(ant=5, bee=4, cow=4, asp=1)


def test_a_group_stays_on_its_side(stoker):
    parent = begin(stoker, *sets(r"data.group=[a-z]+\d+"))
    for name in files_in(parent, "val")[:2] + files_in(parent, "train")[:9]:
        write_picture(stoker.folder / "photos" / name.replace(".png", "-again.png"), name)
    add(stoker, "asp", range(20))
    val = files_in(fork(stoker)[0], "val")
    again = [name.replace("-again", "") for name in val if "again" in name]
    assert again == files_in(parent, "val")[:2]
    assert sum(name.startswith("asp") for name in val) == 4


def test_a_val_split_of_its_own_loses_what_was_trained_on(stoker):
    for name in ("ant", "bee"):
        add(stoker, name, range(16), "photos/train")
        add(stoker, name, range(16, 20), "photos/val")
    write_json(stoker.folder / "tiny.json", PHOTOS | {"data": {"path": "photos", "size": 8}})
    stoker.train()
    (stoker.folder / "photos/train/ant/ant0.png").unlink()
    write_picture(stoker.folder / "photos/val/ant/again.png", "ant0", scale=3)
    add(stoker, "cow", range(16), "photos/train")
    add(stoker, "cow", range(16, 20), "photos/val")
    assert fork(stoker)[0].summary["samples"] == {"train": 47, "val": 12, "test": 0}
    assert_replays(stoker)


@pytest.mark.parametrize(("place", "loses"), [("photos", False), ("photos", True), ("copy", True)])
def test_a_parent_that_recorded_only_names(stoker, place, loses):
    parent, photos = begin(stoker), stoker.folder / place
    (parent.path / "inventory.bin").unlink()
    assert not fork(stoker, out="branch")[1]["sequel"]
    if place == "copy":
        shutil.copytree(stoker.folder / "photos", photos)
    first, second = files_in(parent, "train")[:2]
    write_picture(photos / first, "another")
    add(stoker, "asp", range(20), place)
    if loses:
        (photos / second).rename(photos / "asp/renamed.png")
    child, lineage = fork(stoker, data=place)
    new = set(files_in(child, "val")) - set(files_in(parent, "val"))
    assert len(new) == (0 if loses and place == "photos" else 4)
    assert "asp/renamed.png" not in new
    assert set(files_in(parent, "val")) <= set(files_in(child, "val"))
    assert lineage["changes"]["edited"] == (place == "copy")
    assert_replays(stoker)


def test_a_probe_shares_its_frozen_weights_and_its_features(stoker):
    parent = begin(stoker, *sets("model.tune=head"))
    add(stoker, "asp", range(20))
    child, _ = fork(stoker)
    (frozen,) = child.checkpoints.glob("frozen-*")
    assert frozen.samefile(parent.checkpoints / frozen.name)
    (start,) = child.checkpoints.glob("start-*")
    assert {*read_tensors(start)} == {
        "model.classifier.weight",
        "model.classifier.bias",
        "inventory",
    }
    assert "features: 20 computed" in (child.path / "log.txt").read_text()
    assert "features: 0 computed" in stoker("replay", "child").stdout
    shutil.rmtree(parent.path)
    assert_replays(stoker)


PEER = {"aux_models": [{"loss": {"type": "am_softmax"}}]}
THIN = [{"type": "quantization", "begin": 2, "calibration": 8}, {"type": "sparsity", "begin": 2}]
METHODS = {
    "lora": {"model": TINY["model"] | {"tune": "lora", "lora": {"rank": 2, "layers": ["stem"]}}},
    "frozen epochs": {"train": PHOTOS["train"] | {"fixbase_epochs": 3, "open_layers": ["stem"]}},
    "peer": PEER | {"mutual": {"off": {"first": 1, "last": 3}}},
    "teacher": PEER | {"mutual": {"freeze_aux": True}},
    "class weights": {"loss": {"class_weights": [1, 2, 6]}},
    "compression": {
        "model": COMPRESSIBLE,
        "compression": [*THIN, {"type": "pruning", "target": 0.3}],
    },
    "steps": {"schedule": [{"type": "multi_step", "unit": "step", "milestones": [24]}]},
}


@pytest.mark.parametrize("method", METHODS)
def test_every_method_goes_on(stoker, method):
    parent = begin(stoker, experiment=PHOTOS | METHODS[method])
    add(stoker, "asp", range(20))
    child, _ = fork(stoker, *sets("checkpoint.keep=all"))
    experiment, rates = child.experiment, [step["lr"] for step in child.records("step")]
    assert experiment["train"]["fixbase_epochs"] == 0
    assert len(experiment["aux_models"]) == (method == "peer")
    if method == "peer":
        started = fork(stoker, "--stop-at", 0, out="start")[0].tensors(0)
        best = parent.tensors(parent.summary["best"]["step"])
        assert started["aux1.stem.weight"] == best["aux1.stem.weight"]
        assert child.records("step")[0]["mutual_loss"] > 0
    if method == "class weights":
        assert experiment["loss"]["class_weights"] == [1, 3, 2, 6]
    if method == "steps":
        assert rates == pytest.approx([0.02] * 8 + [0.002] * 8)
    if method == "compression":
        stems = [run.tensors(run.summary["step"])["model.stem.weight"] for run in (parent, child)]
        was, now = ([value == 0 for (value,) in struct.iter_unpack("f", stem)] for stem in stems)
        assert any(was)
        assert sum(a != b for a, b in zip(was, now)) <= len(was) / 20
    child.path.rename(stoker.folder / "moved")
    shutil.rmtree(parent.path)
    assert_replays(stoker, "moved")


def test_a_table_with_several_labels_an_image(stoker):
    def write_table(count, labels):
        for number in range(count):
            write_picture(stoker.folder / f"photos/{number}.png", number)
        rows = "".join(f"{number}.png,{labels(number)}\n" for number in range(count))
        (stoker.folder / "photos/labels.csv").write_text(f"file,labels\n{rows}")

    def old_labels(number):
        return ["ant", "bee", "ant;bee"][number % 3]

    write_table(45, old_labels)
    write_json(stoker.folder / "tiny.json", PHOTOS | {"loss": {"type": "bce"}})
    parent = stoker.train()
    write_table(60, lambda number: old_labels(number) + ";cow" * (number >= 43))
    child, lineage = fork(stoker)
    changes = {"added": 15, "added_held_out": 3, "relabelled": 2, "new_classes": ["cow"]}
    assert lineage["changes"] == NOTHING | changes
    assert not set(files_in(child, "val")) & set(files_in(parent, "train"))
    assert_replays(stoker)


def test_identities_stay_on_their_sides(stoker):
    def people(run, split):
        return {name.split("/")[-1][:4] for name in files_in(run, split)}

    write_people(stoker.folder / "photos")
    recipe = PHOTOS | {"loss": {}, "reid": {"instances": 2}}
    write_json(
        stoker.folder / "tiny.json", recipe | {"data": PHOTOS["data"] | {"val_fraction": 0.3}}
    )
    parent = stoker.train()
    for person, camera in itertools.product([*range(1, 7), *range(11, 18)], (4, 5, 6)):
        name = f"{person:04}_c{camera}s1.png"
        write_picture(stoker.folder / "photos/bounding_box_train" / name, name)
    child, _ = fork(stoker)
    assert people(parent, "val") < people(child, "val")
    assert not people(child, "val") & (people(parent, "train") | people(child, "train"))
    assert_replays(stoker)


def test_a_changed_text_is_refused_with_a_way_on(stoker):
    write_prose(stoker.folder / "prose.txt")
    write_json(stoker.folder / "tiny.json", RECURRENT)
    stoker.train()
    assert not fork(stoker, data="prose.txt", out="branch")[1]["sequel"]
    write_prose(stoker.folder / "more.txt", 500, seed=1)
    refusal = stoker("fork", "run", "--data", "more.txt", status=2).stderr
    stoker(*refusal.split("`")[1].replace("FILE", "more.txt").split()[1:])


def test_a_live_parent_goes_on(stoker):
    for name in ("ant", "bee"):
        add(stoker, name, range(20))
    write_json(stoker.folder / "tiny.json", PHOTOS)
    parent = stoker.start_endless()
    stoker.run.wait_for_step(20)
    add(stoker, "cow", range(20))
    assert fork(stoker, *sets("train.epochs=1"))[0].summary["state"] == "done"
    assert parent.poll() is None
    parent.terminate()
    parent.communicate()
    assert_replays(stoker)


def test_the_workbench_offers_it_on_a_key(stoker):
    begin(stoker)
    quiet = 'size 80x24\nexpect not "The data has changed"\n'
    stoker("attach", "run", script=quiet + 'key U\nexpect "no change"\n')
    add(stoker, "asp", range(20))
    offer = 'expect "The data has changed. U forks on it: new class: asp; 20 images added"\n'
    script = f'size 80x24\n{offer}key 2\n{offer}key U\nwait state done\nexpect "tiny-1"\n{quiet}'
    stoker("attach", "run", script=script)
    lineage = json.loads((stoker.folder / "runs/tiny-1/lineage.json").read_text())
    assert lineage["changes"]["new_classes"] == ["asp"]


def test_the_workbench_looks_again_when_a_run_ends(stoker):
    begin(stoker)
    script = 'wait step 3\nexpect not "has changed"\nscreen photos/ant/screen.png\n'
    stoker.train(out="watched", script=script + 'wait state done\nexpect "1 image added"\n')
