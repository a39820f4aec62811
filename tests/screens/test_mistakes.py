"""Deciding on a run's mistakes, in the Eval view."""

import csv
import json
import shutil

import pytest

from harness import ROOT, TINY, sets, write_json, write_people, write_png

TO_MISTAKES = "size 100x30\nwait step 1\nkey e\nkey 2\nkey m\n"


def rows_of(path):
    return [tuple(row) for row in csv.reader(path.read_text().splitlines())][1:]


def cases_of(run):
    return json.loads((run.path / "views/eval.json").read_text())["cases"]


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
    run = stoker.train(script=TO_MISTAKES + script)
    first, second, third = cases_of(run)[:3]
    assert rows_of(stoker.folder / "fixes.csv") == [
        (first["image"], "relabel", first["predicted"]),
        (second["image"], "drop", ""),
        (third["image"], "keep", ""),
    ]
    assert (stoker.folder / "data" / first["image"]).samefile(first["file"])
    assert not (run.path / "fixes.csv").exists()
    stoker.train("--stop-at", 1, *sets("data.fixes=fixes.csv"), out="next")
    assert second["image"] in (run.path / "split.csv").read_text()
    assert second["image"] not in (stoker.folder / "next/split.csv").read_text()


def test_decisions_go_to_the_users_table_and_never_to_the_runs_copy(stoker):
    before = "file,action,label\nant/0.png,drop,\n"
    (stoker.folder / "mine.csv").write_text(before)
    run = stoker.train(*sets("data.fixes=mine.csv"), script=TO_MISTAKES)
    script = 'key 2\nkey m\nkey x\nexpect "apply from the next run, and are in"'
    stoker("attach", ".", script=script, cwd=run.path)
    assert (run.path / "fixes.csv").read_text() == before
    assert rows_of(stoker.folder / "mine.csv")[1:] == [(cases_of(run)[0]["image"], "drop", "")]


def test_the_keys_do_nothing_among_the_classes(stoker):
    stoker.train(script=TO_MISTAKES + 'key m\ntype "arxs"\nexpect "m goes to the mistakes"')
    assert not (stoker.folder / "fixes.csv").exists()


def test_no_newer_evaluation_takes_the_place_of_what_is_being_decided(stoker):
    script = 'key s\nwait step 2\nkey e\nexpect "at step 1,"\nkey m\nexpect "at step 2,"'
    stoker.train(script=TO_MISTAKES + script)


def test_a_query_can_be_dropped_but_not_relabelled(stoker):
    write_people(stoker.folder / "people")
    script = 'key a\nexpect "nothing is suggested"\nkey r\nexpect "exactly one class"\nkey x'
    words = sets("eval.show_test=true", "data.path=people", "data.val_fraction=0")
    run = stoker.train(*words, script=TO_MISTAKES + script)
    assert rows_of(stoker.folder / "fixes.csv") == [(cases_of(run)[0]["image"], "drop", "")]


def test_an_evaluation_that_names_no_images_is_still_shown(stoker):
    shutil.copytree(
        ROOT / "tests/stored/format-1/1.0.0-everything", stoker.folder / "old", symlinks=True
    )
    script = 'key 2\nkey m\nexpect not "a accept"\nkey x\nexpect "does not say which image"'
    stoker("attach", "old/run", script=script)
    assert not (stoker.folder / "fixes.csv").exists()
