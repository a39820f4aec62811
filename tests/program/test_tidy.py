"""data.merge and data.exclude, and init's offer of them."""

import fnmatch
import json
import random
import re
import shlex
import shutil

import pytest

from auditing import WEIGHTS
from harness import TINY, contents_of, sets, write_json, write_people, write_photos, write_picture
from layouts import labels_of, lay_out
from studying import Study

QUICK = ("--from-scratch", "--budget", "1s")


def describe(stoker, loss=TINY["loss"], **data):
    changes = {"data": {"size": 8} | data, "train": {"epochs": 1, "batch_size": 4}, "loss": loss}
    write_json(stoker.folder / "tiny.json", TINY | changes)


def check(stoker, *settings):
    return stoker.json("check", "tiny.json", *sets(*settings))


def sizes(report):
    return dict(zip(report["classes"], map(sum, zip(*report["class_counts"].values()))))


def refusal(stoker, *settings):
    return stoker("check", "tiny.json", *sets(*settings), status=2).stderr


@pytest.fixture
def photos(stoker):
    write_photos(stoker.folder / "photos", 12)
    describe(stoker, path="photos")
    return stoker.folder / "photos"


def draw_case(rng, is_multi):
    """Images with their labels, a merge with a chain and a new name, and exclusions."""
    names = ["Dog", "dog", "puppy", "cat", "n10", "n9", "misc"]
    images = {}
    for index in range(63):
        own = names[index % len(names)]
        split = "val" if index >= 49 else "train"
        images[f"{split}/{own}/{index}.png"] = [own, *rng.sample(names[:6], is_multi * index % 2)]
    merge = {"puppy": "Dog", "Dog": rng.choice(["dog", "cat"]), "cat": rng.choice(["a", "zebra"])}
    exclude = ["*/misc", f"*/*{rng.randrange(10)}.png", *rng.sample(sorted(images), 3)]
    return images, merge, exclude


def by_hand(images, merge, exclude):
    def final(label):
        return final(merge[label]) if label in merge else label

    return {
        name: list(dict.fromkeys(map(final, labels)))
        for name, labels in images.items()
        if not any(fnmatch.fnmatch(name, p) or fnmatch.fnmatch(name, f"{p}/*") for p in exclude)
    }


def write_tables(folder, images):
    for name in images:
        write_picture(folder / "all" / name, name)
    for split in ("train", "val"):
        rows = [f"all/{n},{';'.join(v)}" for n, v in images.items() if n.startswith(split)]
        (folder / f"{split}.csv").write_text("\n".join(["file,labels", *rows, ""]))


@pytest.mark.parametrize("is_multi", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_tidied_table_trains_as_one_mended_by_hand(stoker, seed, is_multi):
    images, merge, exclude = draw_case(random.Random(seed), is_multi)
    write_tables(stoker.folder / "messy", images)
    write_tables(stoker.folder / "mended", by_hand(images, merge, exclude))
    loss = {"type": "bce"} if is_multi else TINY["loss"]
    where = {"path": "messy"} if seed else {"train": "messy/train.csv", "val_fraction": 0.3}
    describe(stoker, loss, **where, merge=merge, exclude=[f"all/{p}" for p in exclude])
    tidied, classes = stoker.train(out="tidied"), check(stoker)["classes"]
    describe(stoker, loss, **json.loads(json.dumps(where).replace("messy", "mended")))
    assert check(stoker)["classes"] == classes
    assert stoker.train().result() == tidied.result()


@pytest.mark.parametrize("seed", range(3))
def test_tidied_folders_have_the_labels_of_those_mended_by_hand(stoker, seed):
    images, merge, exclude = draw_case(random.Random(seed), False)
    for name in images:
        write_picture(stoker.folder / "set" / name, name)
    before = contents_of(stoker.folder / "set")
    mended = by_hand(images, merge, exclude)
    describe(stoker, path="set", merge=merge, exclude=exclude)
    assert check(stoker)["classes"] == sorted({labels[0] for labels in mended.values()})
    found = " ".join(labels_of(stoker).values()).split()
    assert sorted(found) == sorted(f"{name}={labels[0]}" for name, labels in mended.items())
    assert contents_of(stoker.folder / "set") == before


def test_what_is_excluded_is_no_part_of_a_run(stoker, photos):
    (photos / "dark/3.png").rename(stoker.folder / "3.png")
    by_hand = stoker.train(out="by-hand")
    (stoker.folder / "3.png").rename(photos / "dark/3.png")
    lay_out(photos, {"": "masks/1.png unlabelled/2.png"})
    words = sets('data.exclude=["masks/", "./unlabelled", "dark\\\\3.png"]')
    run = stoker.train(*words, "--stop-at", 2)
    lay_out(photos, {"": "masks/3.png"})
    assert (
        "data.exclude is null and was given"
        in stoker("train", "tiny.json", "--out", "run", "--resume", status=2).stderr
    )
    stoker.train(*words, "--resume")
    assert run.hash == by_hand.hash
    assert run.summary["data_fingerprint"] == by_hand.summary["data_fingerprint"]
    assert stoker.json("replay", "run")["result"] == "identical"


def test_an_exact_name_is_no_pattern(stoker, photos):
    lay_out(photos, {"": "dark/[1].png dark/*.png dark/cafe\u0301.png"})
    for name in ("dark/[1].png", "dark/*.png", "dark/caf\u00e9.png", photos / "dark/1.png"):
        assert sizes(check(stoker, f"data.exclude={name}"))["dark"] == 14
    assert sizes(check(stoker, "data.exclude=*/[12].png")) == {"dark": 13, "light": 10}
    said = stoker("check", "tiny.json", *sets("data.exclude=*photos*")).stderr
    assert 'data.exclude: "*photos*" matches nothing' in said


@pytest.mark.parametrize("name", ["../photos/dark/1.png", "dark//1.png", "light/../dark/./1.png"])
def test_a_roundabout_name_leaves_its_file_out(stoker, photos, name):
    assert sizes(check(stoker, f"data.exclude={name}")) == {"dark": 11, "light": 12}


def test_numbered_images_and_identities_can_be_excluded(stoker):
    whole = check(stoker, "data.limit=null")
    words = ("data.limit=null", 'data.exclude=["train/1?", "test"]', "data.merge.ring=zero")
    tidied = check(stoker, *words)
    assert sum(sizes(tidied).values()) == whole["samples"]["train"] + whole["samples"]["val"] - 10
    assert "zero" in tidied["classes"]
    assert "ring" not in tidied["classes"]
    write_people(stoker.folder / "people")
    describe(stoker, path="people")
    classes = check(stoker)["classes"]
    assert check(stoker, f"data.exclude=*_train/*{classes[0]}_c*")["classes"] == classes[1:]
    assert "cannot be merged" in refusal(stoker, "data.merge.1=2")


@pytest.mark.parametrize(
    ("setting", "problem"),
    [
        ("data.merge.drak=light", 'there is no class "drak"; the nearest is "dark"'),
        ('data.merge={"dark": "light", "light": "dark"}', "leads back to itself"),
        ('data.merge={"dark": 1}', "each class takes the name that it is to have"),
        ("data.merge=dark", "is not an object of names"),
        ("data.merge.dark=light", "it has only one class"),
        ("data.exclude=*", "data.exclude leaves it no images"),
    ],
)
def test_slips_are_named(stoker, photos, setting, problem):
    assert problem in refusal(stoker, setting)


def test_fixes_come_last_and_may_use_either_name(stoker, photos):
    lay_out(photos, {"": "pale/0.png"})
    rows = "file,action,label\ndark/0.png,relabel,pale\ndark/1.png,relabel,light\ndark/2.png,drop,"
    (stoker.folder / "fixes.csv").write_text(rows)
    report = check(
        stoker, "data.fixes=fixes.csv", "data.merge.pale=light", "data.exclude=dark/1.png"
    )
    assert sizes(report) == {"dark": 9, "light": 14}
    assert (report["fixes"]["relabelled"], report["fixes"]["unused"]) == (1, 1)


def test_eval_goes_by_the_runs_keys(stoker):
    for shift, split in enumerate(("photos/train", "photos/test", "other/test")):
        write_photos(stoker.folder / split, 4, shift=11 * shift)
        write_picture(stoker.folder / split / "Dark/0.png", split)
    describe(stoker, path="photos", merge={"Dark": "dark"}, exclude=["test/light/0.png"])
    stoker.train()
    for data, samples in ((None, 8), ("photos/test", 8), ("other", 9)):
        result = stoker.json("eval", "run", *(("--data", data) if data else ()))
        assert (result["samples"], result["classes"]) == (samples, ["dark", "light"])
    shutil.rmtree(stoker.folder / "other/test/Dark")
    assert stoker.json("eval", "run", "--data", "other")["samples"] == 8


def test_a_fork_takes_new_merges_and_outlives_old_ones(stoker, photos):
    stoker.train()
    (photos / "dark").rename(photos / "Dark")
    fork = ("--data", "photos", "--stop-at", 1, "--out")
    said = stoker("fork", "run", *fork, "one", *sets("data.merge.Drak=dark"), status=2).stderr
    assert 'there is no class "Drak"' in said
    stoker("fork", "run", *fork, "one", *sets("data.merge.Dark=dark"))
    (photos / "Dark").rename(photos / "dark")
    write_picture(photos / "dark/new.png", "new")
    stoker("fork", "one", *fork, "two")
    assert stoker.json("eval", "two")["classes"] == ["dark", "light"]


def test_a_study_and_an_audit_take_them(stoker, photos):
    lay_out(photos, {"": "Dark/0.png misc/1.png"})
    words = sets("data.merge.Dark=dark", "data.exclude=misc")
    study = Study(stoker)
    study.run("--vary", "optimizer.lr=0.01,0.03", *words)
    assert study.states() == ["done", "done"]
    assert study.trial(2).experiment["model"]["classes"] == 2
    assert "misc" not in stoker("audit", "photos", *WEIGHTS, *words, "--json").stdout


OFFER = {
    "merge": {"cats": "cat"},
    "exclude": ["New folder", "stray", "cat/0.png", "cat/broken.png", "dog/twin.png"],
}
TIDY = {"cat": 14, "dog": 12, "fox": 12}


@pytest.fixture
def mess(stoker):
    folder = stoker.folder / "my mess"
    for name, count in {"cat": 12, "cats": 3, "dog": 12, "fox": 12, "New folder": 12}.items():
        for index in range(count):
            write_picture(folder / f"{name}/{index}.png", f"{name}{index}")
    write_picture(folder / "stray/0.png", "stray")
    shutil.copy(folder / "cat/0.png", folder / "dog/twin.png")
    (folder / "cat/broken.png").write_text("no picture")
    return folder


def follow(stoker, said):
    """Does what the last line says."""
    *removals, command = said.splitlines()[-1].split("&&")
    for removal in removals:
        (stoker.folder / shlex.split(removal)[1]).unlink()
    return stoker.json(*shlex.split(command)[1:])


def test_init_offers_to_tidy_and_does_not(stoker, mess):
    report = stoker.json("init", mess, *QUICK)
    assert report["tidy"] == OFFER
    assert len(report["classes"]) == 6
    checked = stoker("check", "--json")
    assert json.loads(checked.stdout)["tidy"] == OFFER
    assert 'merge "cats" into "cat"' in checked.stderr
    file = stoker.folder / "experiment.json"
    file.write_text(re.sub(r'(?m)^( +)// "', r'\1"', file.read_text()))
    report = stoker.json("check", *sets("data.train_limit=null"))
    assert sizes(report) == TIDY
    assert "tidy" not in report


def test_inits_advice_works_as_it_is_printed(stoker, mess):
    said = stoker("init", "my mess", *QUICK, "-o", "it's.json", *sets("data.merge.fox=vixen"))
    report = follow(stoker, said.stderr)
    assert report["tidied"] == OFFER
    assert "tidy" not in report
    assert sizes(report) == {"cat": 14, "dog": 12, "vixen": 12}
    assert sizes(stoker.json("check", "it's.json", *sets("data.train_limit=null"))) == sizes(report)


def alike_names(folder):
    write_picture(folder / "Dog/0.png", "Dog")
    shutil.copy(folder / "dog/1.png", folder / "Dog/1.png")
    return 14


def unreadable_class(folder):
    lay_out(folder, {"owl/0.png": "no picture"})
    return 12


@pytest.mark.parametrize("spoil", [alike_names, unreadable_class])
def test_a_mess_that_stops_init_leads_to_the_offer(stoker, mess, spoil):
    dogs = spoil(mess)
    said = stoker("init", mess, *QUICK, status=2).stderr
    assert "cats" in stoker.json("init", mess, *QUICK, status=2)["tidy"]["merge"]
    describe(stoker, path=str(mess))
    assert 'merge "cats" into "cat"' in refusal(stoker)
    assert sizes(follow(stoker, said)) == TIDY | {"dog": dogs}


def test_a_class_spelt_otherwise_in_another_split_is_offered(stoker):
    write_photos(stoker.folder / "photos/train", 3)
    write_photos(stoker.folder / "photos/val", 4, shift=1)
    (stoker.folder / "photos/val/dark").rename(stoker.folder / "photos/val/Dark")
    report = stoker.json("init", "photos", *QUICK, "--tidy")
    assert report["tidied"] == {"merge": {"Dark": "dark"}, "exclude": []}


def test_letters_and_small_sets_are_no_mess(stoker):
    for name in ("a", "A", "as", "trash"):
        for index in range(2):
            write_picture(stoker.folder / f"letters/{name}/{index}.png", f"{name}{index}")
    report = stoker.json("init", "letters", *QUICK, "--tidy", *sets("data.spellings=keep"))
    assert len(report["classes"]) == 4
    assert not {"tidy", "tidied"} & set(report)
