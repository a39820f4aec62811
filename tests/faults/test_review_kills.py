"""The review of an audit, in a real terminal: however it ends, what it has shown is on disk."""

import csv
import os
import random
import re
import shlex
import signal
import termios
import time

import pyte
import pytest

from auditing import WEIGHTS, picture, pictures
from harness import PATIENCE, PROGRAM, children_of, state_of, wait_until
from terminal import ENTER_SCREEN, LEAVE_SCREEN, Terminal

AUDIT = ("audit", "data", *map(str, WEIGHTS))
COPIES = 150


@pytest.fixture(autouse=True)
def data(stoker):
    pictures(stoker.folder / "data", COPIES // 3)
    for path in sorted(stoker.folder.glob("data/*/*.png")):
        picture(path.with_name(f"again-{path.name}"), path.parent.name, path.stem)


def decided(stoker):
    table = stoker.folder / "fixes.csv"
    rows = csv.DictReader(table.read_text().splitlines()) if table.exists() else ()
    return {row["file"]: row["action"] for row in rows}


def tally(terminal):
    terminal.expect(" decided")
    return int(re.search(r"(\d+)( of \d+)? decided", terminal.text())[1])


def last_tally(output):
    screen = pyte.Screen(80, 24)
    pyte.ByteStream(screen).feed(output.split(LEAVE_SCREEN)[0])
    return int(re.search(r"(\d+) of \d+ decided", screen.display[0])[1])


def processes_of(terminal):
    """The supervisor, which is all that a shell knows of, and its child."""
    return [terminal.leader.pid, *children_of(terminal.leader.pid)]


def end(terminal, way):
    supervisor, child = processes_of(terminal)
    if way == "hang up":
        terminal.text()
        terminal.hang_up()
    else:
        whom, number = way
        os.kill(child if whom == "child" else supervisor, number)
        wait_until(lambda: terminal.text() and terminal.leader.poll() is not None, "the end")
        terminal.hang_up()
    wait_until(lambda: state_of(child) == "Z", "the child's end")


def test_no_decision_that_was_shown_is_lost(stoker):
    files = [finding["file"] for finding in stoker.json(*AUDIT)["findings"]]
    draws = random.Random(20)
    ways = [(w, n) for w in ("child", "supervisor") for n in (signal.SIGKILL, signal.SIGHUP)]
    for way in [*ways, "hang up"] * 3:
        before = decided(stoker)
        terminal = Terminal(stoker, 80, 24, (PROGRAM, *AUDIT))
        counted = tally(terminal)
        assert counted == sum(file in before for file in files)
        terminal.expect(next(file for file in files if file not in before))
        terminal.send("s")
        wait_until(lambda t=terminal, n=counted: tally(t) > n, "a decision")
        for _ in range(draws.randrange(1, 8)):
            terminal.send("s")
            time.sleep(draws.uniform(0, 0.008))
            terminal.text()
        end(terminal, way)
        after = decided(stoker)
        assert before.items() <= after.items()
        assert sum(file in after for file in files) >= last_tally(terminal.output) > counted


@pytest.fixture
def review(stoker):
    terminal = Terminal(stoker, 80, 24)
    terminal.start(shlex.join(AUDIT))
    terminal.expect(" decided")
    terminal.send("2a")
    terminal.expect(" dropped")
    yield terminal
    terminal.hang_up()


@pytest.mark.parametrize("key", ["q", "\x03"])
def test_leaving_restores_the_terminal_and_says_what_to_do(review, key):
    review.send(key)
    review.expect_exit(0)
    words = review.output.split(LEAVE_SCREEN)[-1].decode()
    assert "fixes.csv relabels 0 images, drops 1 and keeps 0;" in words
    assert "To use it: stoker init " in words


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGKILL, 137), (signal.SIGABRT, 134), (signal.SIGTERM, 0)]
)
def test_a_signal_or_a_crash_restores_the_terminal(stoker, review, number, status):
    (supervisor,) = children_of(review.leader.pid)
    os.kill(children_of(supervisor)[0], number)
    review.expect_exit(status)
    assert list(decided(stoker).values()) == ["drop"]


def test_ctrl_c_ends_an_audit_that_is_still_at_work(stoker):
    """It is held at its first warning, by a terminal that takes no output."""
    (stoker.folder / "data/bars/0.png").write_bytes(b"\x89PNG broken")
    terminal = Terminal(stoker, command=("sh", "-c", 'read _; exec "$@"', "sh", PROGRAM, *AUDIT))
    termios.tcflow(terminal.slave, termios.TCOOFF)
    terminal.send("\n")
    (child,) = wait_until(lambda: children_of(terminal.leader.pid), "the child")
    wait_until(lambda: len(os.listdir(f"/proc/{child}/task")) > 1, "the signal thread")
    os.kill(terminal.leader.pid, signal.SIGINT)
    assert terminal.leader.wait(PATIENCE) == 130
    assert ENTER_SCREEN not in terminal.read()
    terminal.hang_up()


@pytest.mark.parametrize("words", ["--headless", "--json", "-o a.html", "--fix a.csv"])
def test_other_output_opens_no_review(stoker, words):
    terminal = Terminal(stoker)
    terminal.start(shlex.join(AUDIT), words)
    terminal.expect_exit(0)
    assert ENTER_SCREEN not in terminal.output
    terminal.hang_up()
