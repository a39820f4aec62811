"""Re-identification, from its layouts to its pictures."""

import shutil
import struct

import pytest

from harness import TINY, sets, write_json, write_people, write_png

REID = TINY | {
    "data": {"path": "people", "augment": TINY["data"]["augment"]},
    "loss": {"triplet": True},
    "reid": {"instances": 2},
    "train": {"epochs": 3, "batch_size": 6},
}


@pytest.fixture
def people(stoker):
    write_json(stoker.folder / "tiny.json", REID)
    write_people(stoker.folder / "people")
    return stoker.folder / "people"


def test_held_out_identities_choose_and_the_run_resumes_exactly(stoker, people):
    usual = sets("data.val_fraction=0.3", "runtime.precision=f32")
    words = usual + sets("eval.show_test=true")
    whole = stoker.train(*words, out="whole")
    run = stoker.train(*words, "--stop-at", 1)
    for step in (2, 3, 99):
        stoker("resume", "run", "--stop-at", step)
    assert run.result() == whole.result()
    held = [row[19:23] for row in (run.path / "split.csv").open() if row.endswith(",val\n")]
    assert (len(held), len(set(held))) == (6, 2)
    assert run.experiment["model"]["classes"] == 4
    assert run.summary["best"]["metric"] == "map"
    assert stoker.train(*usual, out="unseen").summary["best"] == run.summary["best"]
    assert stoker.json("eval", "run")["map"] == pytest.approx(run.summary["test"]["map"])


def test_junk_distractors_and_queries_with_no_match(stoker, people):
    stoker.train()
    for name in ("bounding_box_test/-1_c1", "bounding_box_test/0000_c2", "query/0077_c1"):
        write_png(people / f"{name}.png", 5)
    result = stoker.json("eval", "run", "--visrank", "out", "--visrank-topk", 3)
    assert (result["samples"], result["skipped"], result["gallery"]) == (3, 1, 7)
    assert result["rank1"] <= result["rank5"] <= result["rank10"] == result["rank20"] == 1
    sizes = [struct.unpack(">II", p.read_bytes()[16:24]) for p in stoker.folder.glob("out/*.png")]
    assert [round(width / height) for width, height in sizes] == [4] * 4


def test_lists_give_what_folders_do(stoker, people):
    wanted = stoker.train().result()
    for name, folder in (
        ("train", "bounding_box_train"),
        ("query",) * 2,
        ("gallery", "bounding_box_test"),
    ):
        files = sorted((people / folder).rename(people / f"my {name}").iterdir())
        lines = (
            f"my {name}\\{file.name} {int(file.name[:4])} {file.name[6]}\r\n" for file in files
        )
        (people / f"{name}.txt").write_text("".join(lines))
    assert stoker.train(out="lists").result() == wanted


def test_queries_of_one_name_get_a_picture_each(stoker, people):
    stoker.train()
    for camera in (1, 2):
        write_png(people / f"cam{camera}/7.png", camera)
    (people / "query.txt").write_text("cam1/7.png 7 1\ncam2/7.png 7 2\n")
    result = stoker.json("eval", "run", "--visrank", "out", "--protocol", "cuhk03")
    assert (len(list(stoker.folder.glob("out/*"))), result["rank20"]) == (2, 1)


def test_a_tracklet_counts_once(stoker, people):
    stoker.train()
    write_people(stoker.folder / "video", frames=5)
    shutil.rmtree(stoker.folder / "video/bounding_box_train")
    result = stoker.json(
        "eval", "run", "--data", "video", "--frames", 2, "--features", "stem", "-o", "f.npy"
    )
    assert (result["samples"], result["gallery"]) == (3, 6)
    assert [line[-6:] for line in (stoker.folder / "f.files.txt").open()] == [
        "1.png\n",
        "3.png\n",
    ] * 9


@pytest.mark.parametrize(
    ("setting", "problem"),
    [
        ("reid.instances=4", "4 does not divide train.batch_size"),
        ("train.accumulate=3", "loss.triplet needs two identities"),
        ("eval.metric=top1", "which has rankK, map"),
        ("data.dataset=shapes", "must be a folder with bounding_box_train"),
        ("data.sampler=balanced", "draws by reid.instances"),
    ],
)
def test_settings_that_do_not_suit_it(stoker, people, setting, problem):
    assert problem in stoker("check", "tiny.json", *sets(setting), status=2).stderr


def test_data_that_cannot_be_scored_is_refused_before_training(stoker, people):
    for file in list(people.glob("bounding_box_test/*")):
        file.rename(file.with_name(file.name.replace("_c", "_c1_")))
    assert "only from its own camera" in stoker("train", "tiny.json", status=2).stderr
    write_png(people / "query/anna.png", 0)
    assert "anna.png: its name does not begin" in stoker("train", "tiny.json", status=2).stderr


def test_init_knows_it(stoker, people):
    stoker("init", "people")
    stoker("train", "--out", "run", "--stop-at", 1)
    assert stoker.run.experiment["loss"]["triplet"]
    assert stoker.run.experiment["data"]["resize"] == "stretch"
