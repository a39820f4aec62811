"""The workbench under a real shell: every way out restores the terminal."""

import os
import signal
import termios
import time
from pathlib import Path

import pytest

from harness import ENDLESS, state_of, wait_until
from terminal import ENTER_SCREEN, Terminal


@pytest.fixture
def terminal(stoker):
    opened = Terminal(stoker)
    yield opened
    opened.hang_up()


@pytest.fixture
def training(stoker, terminal):
    terminal.start("train tiny.json --out run", *ENDLESS)
    terminal.expect("TRAINING")
    stoker.run.wait_for_step(1)
    return terminal


def assert_goes_on(run):
    run.wait_for_step(len(run.records("step")) + 200)


def test_quitting_asks_and_checkpoints(stoker, training):
    training.send("p")
    training.expect("PAUSED")
    training.send("q")
    training.expect("checkpoint and stop")
    training.send("y")
    training.expect_exit(0)
    assert stoker.run.saved_steps()[-1] == len(stoker.run.records("step"))
    assert b"stoker resume run" in training.output


def test_a_finished_run_stays_on_screen(stoker, terminal, untouched):
    terminal.start("train tiny.json --out run")
    terminal.expect("DONE")
    terminal.send("q")
    terminal.expect_exit(0)
    assert stoker.run.result() == untouched.result()


def test_ctrl_c(stoker, training):
    training.send("\x03")
    training.expect_exit(130)
    assert stoker.run.summary["state"] == "stopped"


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGABRT])
def test_a_crash(stoker, training, number):
    os.kill(stoker.run.owner(), number)
    training.expect_exit(128 + number)


@pytest.mark.parametrize("words", ["--set optimiser.lr=1", "--data nowhere"])
def test_bad_input(terminal, words):
    terminal.start("train tiny.json", words)
    terminal.expect_exit(2)
    assert b"stoker: " in terminal.output.split(b"\x1b[?1049l")[-1]


def test_a_divergence_waits_for_its_user(terminal):
    terminal.start("train tiny.json --set optimizer.lr=1e30")
    terminal.expect("DIVERGED")
    terminal.send("qy")
    terminal.expect_exit(1)


def test_ctrl_z_and_back(stoker, training):
    training.send("\x1a")
    training.expect("Stopped")
    training.expect_restored()
    wait_until(lambda: state_of(stoker.run.owner()) == "T", "it to stop")
    training.screen.reset()
    training.send("fg\n")
    training.expect("Accuracy")
    assert_goes_on(stoker.run)


def test_resizing(training):
    training.resize(20, 5)
    training.expect("small")
    training.resize(170, 50)
    training.expect("Gradient")


def test_the_terminals_own_size_beats_the_environments(terminal):
    terminal.send("LINES=5 COLUMNS=20 ")
    terminal.start("train tiny.json", *ENDLESS)
    terminal.expect("Accuracy")
    terminal.send("\x1a")
    terminal.expect("Stopped")
    terminal.screen.reset()
    terminal.send("fg\n")
    terminal.expect("Accuracy")


def test_escdelay_lets_a_key_come_in_pieces(stoker):
    terminal = Terminal(stoker, ESCDELAY="60000")
    terminal.start("train tiny.json", *ENDLESS)
    terminal.expect("TRAINING")
    terminal.send(":ac")
    terminal.expect(":ac")
    terminal.send("\x1b")
    time.sleep(0.3)
    terminal.send("ODb")  # the rest of Left
    terminal.expect(":abc")
    terminal.hang_up()


def test_curses_takes_no_signal_and_a_signals_key_drops_no_output(stoker, training):
    status = Path(f"/proc/{stoker.run.owner()}/status").read_text()
    caught = int(status.split("SigCgt:")[1].split()[0], 16)
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGTSTP, signal.SIGWINCH)
    assert [number for number in numbers if caught >> (number - 1) & 1] == []
    assert termios.tcgetattr(training.slave)[3] & termios.NOFLSH


def test_a_mark_stays_on_a_wide_character(training):
    training.send(":か\u3099!")
    wait_until(lambda: "!" in training.text(), "the echo")
    assert "か\u3099".encode() in training.output


def test_detaching_gives_the_prompt_back(stoker, training):
    training.send("d")
    training.expect_exit(0)
    training.hang_up()
    assert_goes_on(stoker.run)


@pytest.mark.parametrize("paused", [False, True])
def test_a_dropped_connection_leaves_it_training(stoker, training, paused):
    if paused:
        training.send("p")
        training.expect("PAUSED")
    training.hang_up()
    assert_goes_on(stoker.run)


def test_a_frozen_terminal_does_not_hold_training_up(stoker, training):
    training.send("\x13")
    assert_goes_on(stoker.run)
    training.send("\x11qy")
    training.expect_exit(0)


@pytest.mark.parametrize("name", ["dumb", "no-such-terminal"])
def test_a_terminal_that_cannot_draw_gets_plain_lines(stoker, name):
    terminal = Terminal(stoker, TERM=name)
    terminal.start("train tiny.json")
    terminal.expect_exit(0)
    assert b"epoch 4/4" in terminal.output
    assert b"\x1b" not in terminal.output
    assert (b"try TERM=xterm-256color" in terminal.output) == (name != "dumb")


def test_ascii_and_no_colour(stoker):
    terminal = Terminal(stoker, LC_ALL="C", NO_COLOR="1")
    terminal.start("train tiny.json")
    terminal.expect("DONE")
    assert ENTER_SCREEN in terminal.output
    assert terminal.output.isascii()
    cells = [cell for row in terminal.screen.buffer.values() for cell in row.values()]
    assert {(cell.fg, cell.bg) for cell in cells} == {("default", "default")}


def test_a_run_outlives_its_login_is_steered_from_another_and_replays(stoker):
    first = Terminal(stoker)
    first.start("train", "tiny.json", "--out", "run", *ENDLESS)
    first.expect("TRAINING")
    first.hang_up()
    second = Terminal(stoker)
    second.start("attach", "run")
    second.expect("TRAINING")
    second.send(":set optimizer.lr 0.004\n")
    second.expect("base 0.004")
    second.send("d")
    second.expect_exit(0)
    second.hang_up()
    stoker("ctl", "run", "pause")
    stoker("ctl", "run", "set", "train.epochs", len(stoker.run.records("step")) // 10 + 2)
    stoker("ctl", "run", "resume")
    assert "run: done" in stoker("attach", "run").stdout
    assert stoker.json("replay", "run")["result"] == "identical"


def test_ctrl_c_ends_a_viewer_and_not_the_run(stoker):
    stoker.train("--detach", *ENDLESS)
    terminal = Terminal(stoker)
    terminal.start()
    terminal.expect("Runs and experiments")
    terminal.send("\n")
    terminal.expect("TRAINING")
    terminal.send("\x03")
    terminal.expect("it continues")
    terminal.expect_restored()
    terminal.hang_up()
    assert stoker.json("ctl", "run", "status")["live"]
