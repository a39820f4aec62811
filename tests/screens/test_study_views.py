"""A study in the workbench. `./dev fixtures` writes expected/ again."""

import fcntl
import os
import re
from pathlib import Path

import pytest
from journals import Journal, write_grid, write_search

from harness import ENDLESS, PROGRAM, STEPS, command, wait_until
from terminal import Terminal

EXPECTED = Path(__file__).parent / "expected"
SCREENS = {
    "grid": ["Down", "Right"],
    "grid-curves": ["2", "Down"],
    "grid-keys": ["3"],
    "grid-diverged": ["1", "End"],
    "help": ["?"],
    "quit": ["Esc", "q"],
    "runs": ["n", "4"],
    "search": ["Down", "Enter", "Down", "Down"],
    "search-by-rate": ["s", "s", "s", "s", "S"],
    "search-curves": ["2", "z"],
    "search-keys": ["z", "3", "Right", "Right"],
}
TWO_RATES = ("study", "tiny.json", "--vary=optimizer.lr=0.01,0.02", "--jobs=1", "--out=s")


def keys(*names):
    return "".join(f"key {name}\n" for name in names)


def expect(*texts):
    return "".join(f'expect "{text}"\n' for text in texts)


def states_of(stoker):
    """Each trial's, by its number."""
    settings = stoker.json("compare", "s")["settings"]
    return {trial["trial"]: trial["state"] for own in settings for trial in own["trials"]}


@pytest.mark.parametrize(
    ("size", "locale"), [("80x24", "C.UTF-8"), ("160x48", "C.UTF-8"), ("80x24", "C")]
)
def test_each_view(stoker, size, locale):
    stoker.environment["LC_ALL"] = locale
    write_search(stoker.folder / "studies/wide", 27)
    script = f"clock fixed\nsize {size}\n"
    script += "".join(f"{keys(*pressed)}screen {name}.txt\n" for name, pressed in SCREENS.items())
    with write_grid(stoker.folder / "studies/lr").worker():
        said = stoker("attach", "studies/lr", script=script).stdout
    assert said == "studies/wide: done; of 27 trials, 3 done, 24 pruned\n"
    screens = {name: (stoker.folder / f"{name}.txt").read_text() for name in SCREENS}
    screens["runs"] = "".join(screens["runs"].splitlines(keepends=True)[:7])  # not the recipes
    whole = "".join(f"--- {name}\n{screen}" for name, screen in screens.items())
    assert whole.isascii() == (locale == "C")
    expected = EXPECTED / f"study-{size}-{'ascii' if locale == 'C' else 'unicode'}.txt"
    if os.environ.get("STOKER_WRITE_SCREENS"):
        expected.write_text(whole)
    assert whole == expected.read_text()


@pytest.mark.parametrize("kind", ["names", "seeds alone", "no trials"])
def test_views_draw_at_any_size_and_users_text_stays_text(stoker, kind):
    name, shown = "a\x1b[2J猫%s", "a\\x1b[2J猫%s"
    vary = (
        {} if kind == "seeds alone" else {"data.path": [f"/{name}", "/b"], "optimizer.lr": "0.1..1"}
    )
    journal = Journal(stoker.folder / name, "loss", host=name, vary=vary, seeds=2)
    if kind != "no trials":
        first, second = journal.setting({"data.path": f"/{name}", "optimizer.lr": 0.5})
        journal.train(first, 0.5, "failed", error=f"cannot read {name}")
        journal.train(second, 1e300)
    sizes = "".join(f"size {w}x{h}\n" for w in (1, 60, 97, 250) for h in (1, 18, 31, 90))
    script = "".join(
        f"{keys(tab, 'Down', 'Enter', 's', 'Space')}{sizes}screen {tab}.txt\n" for tab in "123"
    )
    assert "\x1b" not in stoker("attach", name, script=script).stdout
    table, _, charts = ((stoker.folder / f"{tab}.txt").read_text() for tab in "123")
    assert "\x1b" not in table + charts
    assert f"stoker  {shown}" in table
    assert (f"cannot read {shown}" in table) == (kind != "no trials")
    assert bool(
        re.search(rf"done .*\d:\d\d  {re.escape(shown)}|done .* {re.escape(shown)} ", table)
    ) == (kind != "no trials")
    assert (f"/{shown}" in charts) == (kind == "names")


def test_keys_pause_the_study_stop_a_trial_and_queue_a_setting(stoker):
    script = "wait step 1\nwait state running\n" + keys("p") + "wait state paused\n"
    script += keys("x") + expect("stopped trial 1") + keys("n")
    script += expect(":queue optimizer.lr=0.01") + 'type "5"\n' + keys("Enter")
    script += command("queue optimizer.momentum=0") + expect("a key that the study varies")
    script += 'type ":qu"\n' + keys("Tab", "Tab") + 'type "0.5"\n' + keys("Enter")
    script += keys("q") + expect("stop the study?") + keys("y") + "wait state stopped"
    assert "To continue: stoker resume s" in stoker(*TWO_RATES, *ENDLESS, script=script).stdout
    results = stoker.json("compare", "s")
    assert (results["state"], results["workers"]) == ("paused", 0)
    rates = {own["values"]["optimizer.lr"]: own["state"] for own in results["settings"]}
    assert rates == {0.01: "stopped", 0.015: "waiting", 0.5: "waiting"}


def test_a_trial_is_opened_promoted_and_then_trained_by_a_new_worker(stoker):
    script = "wait state done\n" + expect("1 done  1 pruned") + keys("End", "Enter")
    script += expect("Loss", "STOPPED", "q study") + keys("q", "+") + expect("no worker is there")
    script += keys("r", "Enter") + "wait state done\n" + expect("2 done", "leads by")
    stoker(*TWO_RATES, "--prune=asha", script=script)
    assert states_of(stoker) == {1: "done", 2: "done"}
    best = Path(stoker.json("compare", "s")["best"]).name
    said = stoker("attach", "s", script=keys("Enter") + "wait state done\nkey Esc").stdout
    assert said == f"s/{best}: done at step {STEPS} of {STEPS}\ns: done; of 2 trials, 2 done\n"


@pytest.mark.parametrize(
    ("last", "status", "workers"), [("", 0, 0), ("key Ctrl-C", 130, 0), ("key d", 0, 1)]
)
def test_the_study_ends_with_its_script_unless_that_detaches(stoker, last, status, workers):
    script = "wait step 1\n" + keys("Enter") + expect("Loss") + last
    stoker(*TWO_RATES, *ENDLESS, script=script, status=status)
    stoker("attach", "s", script=f"wait state {'running' if workers else 'stopped'}")
    assert stoker.json("compare", "s")["workers"] == workers


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("wait state done", "no longer come true: the study is stopped"),
        ("wait event eval", "has no events"),
    ],
)
def test_a_wait_in_vain_fails_at_once(stoker, line, words):
    write_grid(stoker.folder / "s")
    message = stoker("attach", "s", script=line, status=1).stderr
    assert words in message
    assert "Verdict" in message


def test_a_run_goes_on_behind_a_study(stoker):
    write_grid(stoker.folder / "studies/lr")
    script = "wait step 5\n" + keys("6", "Home", "Enter") + expect("Verdict", "q back")
    assert stoker.train(script=script + keys("q") + "wait step 7").summary["step"] == 7


def test_keys_work_while_another_holds_the_journal(stoker):
    journal = write_grid(stoker.folder / "s")
    with journal.worker(), (journal.folder / "journal.jsonl").open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        terminal = Terminal(stoker, command=[PROGRAM, "attach", "s"])
        terminal.expect("RUNNING")
        terminal.send("p3")
        terminal.expect("Which keys matter")
        assert stoker.json("compare", "s")["state"] == "running"
        fcntl.flock(file, fcntl.LOCK_UN)
        terminal.expect("PAUSED")
        terminal.hang_up()


def test_a_study_outlasts_a_trial_on_screen_and_then_its_terminal(stoker):
    """Two trials have no end, and the third is queued once the terminal has gone."""
    terminal = Terminal(stoker)
    terminal.start("study tiny.json --vary train.epochs=999999,1000000 --jobs 1 --out s")
    wait_until((stoker.folder / "s/trial-1/summary.json").exists, "the first trial")
    terminal.expect("1 running")
    terminal.send("\n")
    terminal.expect("q study")
    stoker("ctl", "s", "stop", 1)
    terminal.expect("STOPPED")
    terminal.send("q")
    terminal.expect("1 running  1 stopped")
    terminal.hang_up()
    stoker("ctl", "s", "queue", "train.epochs=4")
    stoker("ctl", "s", "stop", 2)
    stoker("attach", "s", script="wait state done")
    assert states_of(stoker) == {1: "stopped", 2: "stopped", 3: "done"}
