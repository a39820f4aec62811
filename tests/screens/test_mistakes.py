"""Deciding on a run's mistakes, in the Eval view."""

import csv
import shutil
from pathlib import Path

import pytest

from harness import (
    ROOT,
    TINY,
    sets,
    write_json,
    write_people,
    write_photos,
    write_picture,
    write_png,
)

TO_MISTAKES = "size 100x30\nwait step 1\nkey e\nkey 2\nkey m\n"


def rows_of(path):
    return [tuple(row) for row in csv.reader(path.read_text().splitlines())][1:]


def mistakes_of(stoker):
    """Each with the name that a table of fixes has for its image."""
    mistakes = stoker.json("eval", "run", "--mistakes")["mistakes"]
    return [each | {"image": "/".join(Path(each["file"]).parts[-2:])} for each in mistakes]


@pytest.fixture(autouse=True)
def data(stoker):
    for index in range(36):
        write_png(stoker.folder / f"data/{('ant', 'bee', 'cow')[index % 3]}/{index}.png", 7 * index)
    write_json(stoker.folder / "tiny.json", TINY | {"data": {"path": "data", "val_fraction": 0.5}})


def test_each_key_decides_on_a_mistake_and_moves_on(stoker):
    script = """type "axsxu"
        expect "undone"
        expect "● dropped"
        expect "● kept"
        expect "from the next run: --set data.fixes=fixes.csv"
        expect "4 of"
    """
    run = stoker.train(*sets("runtime.precision=f32"))
    stoker("attach", "run", script="size 100x30\nkey 2\nkey m\n" + script)
    first, second, third = mistakes_of(stoker)[:3]
    assert rows_of(stoker.folder / "fixes.csv") == [
        (first["image"], "relabel", first["predicted"]),
        (second["image"], "drop", ""),
        (third["image"], "keep", ""),
    ]
    assert not (run.path / "fixes.csv").exists()
    stoker.train("--stop-at", 1, *sets("data.fixes=fixes.csv"), out="next")
    assert second["image"] in (run.path / "split.csv").read_text()
    assert second["image"] not in (stoker.folder / "next/split.csv").read_text()


def test_decisions_go_to_the_users_table_and_never_to_the_runs_copy(stoker):
    before = "file,action,label\nant/0.png,drop,\n"
    (stoker.folder / "mine.csv").write_text(before)
    run = stoker.train(*sets("data.fixes=mine.csv", "runtime.precision=f32"))
    script = 'key 2\nkey m\nkey x\nexpect "apply from the next run, and are in"'
    stoker("attach", ".", script=script, cwd=run.path)
    assert (run.path / "fixes.csv").read_text() == before
    assert rows_of(stoker.folder / "mine.csv")[1:] == [
        (mistakes_of(stoker)[0]["image"], "drop", "")
    ]


def test_undoing_finds_its_image_among_other_cases(stoker):
    stoker.train()
    script = "key 2\nkey n\nkey Enter\nkey x\nkey Esc\nkey m\nkey End\nkey u\nkey s"
    stoker("attach", "run", script=script.replace("key u\nkey s", ""))
    ((dropped, *_),) = rows_of(stoker.folder / "fixes.csv")
    (stoker.folder / "fixes.csv").unlink()
    stoker("attach", "run", script=script)
    assert rows_of(stoker.folder / "fixes.csv") == [(dropped, "keep", "")]


def test_enter_makes_the_pictures_large_and_small_again(stoker):
    shots = "screen 0.txt\nkey Enter\nscreen 1.txt\nkey Enter\nscreen 2.txt"
    stoker.train(script=f"size 80x24\n{TO_MISTAKES}{shots}")
    small, large, again = ((stoker.folder / f"{n}.txt").read_text().count("% ") for n in range(3))
    assert large < small == again


def test_the_keys_do_nothing_among_the_classes(stoker):
    stoker.train(script=TO_MISTAKES + 'key m\ntype "arxs"\nexpect "m goes to the mistakes"')
    assert not (stoker.folder / "fixes.csv").exists()


def test_no_newer_evaluation_takes_the_place_of_what_is_being_decided(stoker):
    script = 'key s\nwait step 2\nkey e\nexpect "at step 1,"\nkey m\nexpect "at step 2,"'
    stoker.train(script=TO_MISTAKES + script)


def test_a_query_can_be_dropped_but_not_relabelled(stoker):
    write_people(stoker.folder / "people")
    for index, path in enumerate(sorted(stoker.folder.glob("people/*/*.png"))):
        write_picture(path, index)
    script = 'key a\nexpect "nothing is suggested"\nkey r\nexpect "exactly one class"\nkey x'
    words = sets("eval.show_test=true", "data.path=people", "data.val_fraction=0")
    stoker.train(*words, *sets("runtime.precision=f32"))
    stoker("attach", "run", script='key 2\nexpect "first match at"\n' + script)
    assert rows_of(stoker.folder / "fixes.csv") == [(mistakes_of(stoker)[0]["image"], "drop", "")]


def test_a_run_of_1_0_0_shows_its_best_and_needs_its_data_for_the_mistakes(stoker):
    shutil.copytree(
        ROOT / "tests/stored/format-1/1.0.0-plain", stoker.folder / "old", symlinks=True
    )
    script = 'key 2\nexpect "★ best"\nexpect "Confusion"\nkey m\nexpect "/mnt/photos: No such"'
    stoker("attach", "old/run", script=script)


def test_a_run_of_1_0_0_shows_its_last_evaluation_and_follows_its_moved_data(stoker):
    """It was evaluated by hand at step 5, and its best checkpoint has the data's old place."""
    plain = ROOT / "tests/stored/format-1/1.0.0-plain"
    shutil.copytree(plain, stoker.folder, symlinks=True, dirs_exist_ok=True)
    stoker("attach", "run", script='key 2\nkey v\nexpect "latest  val at step 5,"')
    write_photos(stoker.folder / "photos")
    stoker("resume", "run", "--data", "photos", "--stop-at", 5)
    script = 'key 2\nexpect "val at step 2,"\nkey Right\nkey Enter\nexpect "photos/dark/"'
    stoker("attach", "run", script=script)
    assert stoker.json("eval", "run")["samples"] == 4
