"""Every view, at two sizes and in both character sets. `./dev fixtures` writes expected/ again."""

import os
import re
from pathlib import Path

import pytest

from harness import (
    PER_EPOCH,
    PROGRAM,
    TINY,
    Run,
    children_of,
    sets,
    wait_until,
    write_json,
    write_people,
    write_png,
)
from terminal import Terminal

EXPECTED = Path(__file__).parent / "expected"
VIEWS = {
    "train": ["1"],
    "chart": ["z", "m", "+", "l", "Right", "s"],
    "eval": ["Esc", "l", "s", "s", "s", "2", "Down"],
    "mistakes": ["m", "Down"],
    "finder": ["3"],
    "checkpoints": ["4", "Down"],
    "model": ["5", "Down"],
    "runs": ["6", "Home", "Space", "Down", "Space"],
    "overlay": ["o"],
}


def keys(*names):
    return "".join(f"key {name}\n" for name in names)


def screens_of(stoker):
    return {path.stem: path.read_text() for path in stoker.folder.glob("*.txt")}


@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
@pytest.mark.parametrize("size", ["80x24", "160x48"])
def test_each_view(stoker, size, locale):
    stoker.environment["LC_ALL"] = locale
    stoker.train("--device", "ref", "--stop-at", 20, *sets("optimizer.lr=0.005"), out="earlier")
    script = f"clock fixed\nsize {size}\nwait step 24\nkey f\nwait event lr-find\nkey Esc\n"
    script += "wait step 25\nkey c\n"
    script += "".join(f"{keys(*pressed)}screen {name}.txt\n" for name, pressed in VIEWS.items())
    script += keys("7", "/") + 'type "SAVED step 1"\nkey Enter\nexpect "/SAVED"\nscreen log.txt'
    stoker.train("--device", "ref", script=script)
    screens = screens_of(stoker)
    assert re.search(r"> (2000-01-01 )?12:00:00 saved step 10", screens["log"])
    whole = "".join(f"--- {name}\n{screens[name]}" for name in VIEWS)
    assert whole.isascii() == (locale == "C")
    expected = EXPECTED / f"views-{size}-{'ascii' if locale == 'C' else 'unicode'}.txt"
    if os.environ.get("STOKER_WRITE_SCREENS"):
        expected.write_text(whole)
    assert whole == expected.read_text()


def every_size():
    sizes = [(w, h) for w in (1, 2, 59, 60, 61, 97, 250) for h in (1, 17, 18, 19, 41, 90)]
    return "".join(f"size {width}x{height}\n" for width, height in sizes)


@pytest.mark.parametrize("kind", ["classes", "many classes", "labels", "reid"])
def test_views_draw_at_any_size_and_names_show_as_text(stoker, kind):
    words, name = [], "a\x1b[2J猫"
    for index in range(150 if kind == "many classes" else 3):
        for image in range(3):
            write_png(
                stoker.folder / f"data/{name}{index}/{image}.png", (7 * index + 90 * image) % 256
            )
    if kind == "labels":
        rows = (f"{name}{c}/{i}.png,{name}{c};{name}{i}\n" for c in range(3) for i in range(3))
        (stoker.folder / "labels.csv").write_text("file,labels\n" + "".join(rows))
        words = sets('loss={"type": "bce"}', "data.path=labels.csv")
    if kind == "reid":
        write_people(stoker.folder / "people")
        words = sets("eval.show_test=true", "data.path=people", "data.val_fraction=0")
    write_json(stoker.folder / "tiny.json", TINY | {"data": {"path": "data", "val_fraction": 0.4}})
    script = "wait step 2\nkey e\nkey 2\nscreen classes.txt\nkey m\nscreen cases.txt\nkey m\n"
    for pressed in [*VIEWS.values(), ["7"], ["?"], ["Esc", "4", "x"], ["Enter"]]:
        script += keys(*pressed) + every_size()
    stoker.train(*words, script=script)
    for screen in screens_of(stoker).values():
        assert "\x1b" not in screen
        assert ("match" if kind == "reid" else "a\\x1b[2J猫") in screen


def test_a_checkpoint_is_evaluated_exported_and_forked(stoker):
    script = "wait step 25\n" + keys("4", "End", "Enter") + 'expect "weights of step 10"\n'
    script += keys("Esc", "x", "Enter") + 'expect "run-10.safetensors: custom"\n'
    script += keys("Esc", "F") + 'type "seed=1"\nkey Enter\nexpect "cannot change"\n'
    script += (
        keys("Esc", "F")
        + 'type "schedule=[{\\"type\\": \\"cosine\\"}] train.epochs=5"\nkey Enter\n'
    )
    script += 'wait state done\nexpect "tiny-1"\nkey q\nexpect "step 25 of"\nwait step 26'
    assert stoker.train(script=script).summary["step"] == 26
    child = Run(stoker.folder / "runs/tiny-1")
    assert [entry["step"] for entry in child.experiment["steering"]] == [PER_EPOCH] * 2
    assert child.summary["step"] == 5 * PER_EPOCH


def test_stoker_alone_starts_opens_and_resumes(stoker, untouched):
    (stoker.folder / "small.json").unlink()
    script = 'expect "No runs"\nkey 2\nexpect "no run is open"\n'
    stoker(script=script + keys("Enter", "Enter") + "wait state done")
    stoker.train("--stop-at", 5, out="early")
    script = 'key Enter\nexpect "STOPPED"\n' + keys("z", "Enter") + 'expect "batch of step 5"\n'
    stoker(script=script + keys("Esc", "6", "r", "Enter") + "wait state done")
    assert (
        Run(stoker.folder / "runs/tiny-1").hash
        == Run(stoker.folder / "early").hash
        == untouched.hash
    )


def test_closing_the_dialog_of_a_start_leaves_the_run_and_no_zombie(stoker):
    (stoker.folder / "small.json").unlink()
    terminal = Terminal(stoker, command=[PROGRAM])
    terminal.expect("tiny.json")
    terminal.send("\n\nq")
    terminal.expect("done")
    (workbench,) = children_of(terminal.leader.pid)
    wait_until(lambda: not children_of(workbench), "its child to be waited for")
    terminal.hang_up()


def test_help_that_is_taller_than_the_screen_scrolls(stoker):
    script = f"size 80x24\nwait step 3\n{keys('2', '?')}screen top.txt\nkey Down\nscreen end.txt"
    stoker.train(script=script)
    top, end = (screens_of(stoker)[name] for name in ("top", "end"))
    assert "Move across" in top
    assert ":status" not in top
    assert ":status" in end


def test_the_log_wraps_between_words(stoker):
    stoker.train(script="size 80x24\nwait step 3\nkey 7\nscreen log.txt")
    rows = screens_of(stoker)["log"].splitlines()
    started = (stoker.folder / "run/log.txt").read_text().splitlines()[0].split()[2:]
    assert not any(" ".join(started) in row for row in rows)
    shown = [word for row in rows for word in row[1:-1].split()]
    assert shown[shown.index("started") :][: len(started)] == started


def test_the_model_view_has_times_and_frozen_layers(stoker):
    words = sets("train.fixbase_epochs=1", 'train.open_layers=["classifier"]')
    stoker.train(*words, script="wait step 3\nkey 5\nscreen a.txt\nwait step 12\nscreen b.txt")
    before, after = (re.search(r"stem .*", screens_of(stoker)[name])[0] for name in "ab")
    assert re.search(r"frozen +[\d.]+%", before)
    assert "frozen" not in after
