"""`./dev soak`: one run, under random keys, resizes, viewers, commands and signals.

For most of the time one process trains it, and must hold no more at the end than near the start.
Then it is ended in every way and resumed, again and again. Last, it must replay. The seed chooses
the deeds, but the steps at which they land differ each time.
"""

import argparse
import collections
import contextlib
import itertools
import os
import random
import shutil
import signal
import statistics
import tempfile
import termios
import time
from pathlib import Path
from typing import NamedTuple

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--stoker", required=True)
parser.add_argument("--minutes", type=float, default=30)
parser.add_argument("--seed", type=int, default=1)
options = parser.parse_args()
os.environ["STOKER"] = options.stoker  # which the harness reads as it is imported

from harness import (  # noqa: E402
    PATIENCE,
    PROGRAM,
    TINY,
    Stoker,
    children_of,
    own_memory,
    state_of,
    wait_until,
    write_json,
)
from terminal import Terminal  # noqa: E402

EXPERIMENT = TINY | {
    "data": TINY["data"] | {"limit": 1600},
    "schedule": [{"type": "linear_warmup", "end": 1}],
    "mix": {"type": "mixup", "prob": 0.5},
    "train": {"epochs": 1000000, "batch_size": 16},
    "lr_search": {"min": 1e-4, "steps": 20, "trials": 3},
    "runtime": {"device": "cpu", "threads": 1},
}
STEPS_A_SECOND = 50  # the run is paused whenever it is found ahead of this, to shorten the replay
SECONDS_A_DEED = 0.05
LONG_LIFE = 0.8  # the first process's share of the time
SAMPLES = max(8, round(options.minutes))

# The charts keep seven floats a step, their sums by blocks, and two marks an epoch.
BYTES_A_STEP = 33
MOST_LOG_BYTES = 4_000_000
SLACK_BYTES = 2_000_000

ESCAPE, CTRL_C, CTRL_L, CTRL_Q, CTRL_S, CTRL_Z = "\x1b", "\x03", "\x0c", "\x11", "\x13", "\x1a"

# None of these ends the workbench or names a file outside the folder, whatever has the keyboard.
KEYS = [*"1234567123456\t\n\n\n pcefgtzlsmjk+-<>xFronN?:\x7f\x15\x17", CTRL_L, "qn", "7/loss\n"]
KEYS += [f"\x1bO{letter}" for letter in "AABBCDP"] + [f"\x1b[{code}~" for code in "13456"]
KEYS += [ESCAPE] * 4 + ["\x1b[Z", "é", "猫", "e\u0301"]
JUNK = bytes(set(range(256)) - set(b"dq/\x03\x13\x1a\x1c"))
SIZES = [(0, 0), (1, 1), (2, 200), (400, 1), (59, 17), (60, 18), (80, 24), (170, 50), (300, 90)]

SETTINGS = {
    "optimizer.lr": (0.001, 0.05),
    "optimizer.momentum": (0.5, 0.95),
    "loss.label_smoothing": (0, 0.2),
    "mix.prob": (0, 1),
}
COMMANDS = ["pause", "resume", "step", "step 7", "checkpoint", "eval", "cancel", "status"]
COMMANDS += ["resume 1", "set train.epochs 1", "set optimizer.lr fast", "set nonsense 1"]
SCRIPTED = ["lr-find", "lr-find grid", "lr-find tpe", "set ema.decay 0.95"]  # each has a `d`


class Sample(NamedTuple):
    step: int
    log: int  # the bytes of it that the Log view would keep
    memory: int
    descriptors: int
    threads: int
    children: int


def take_sample(pid, step, log):
    descriptors, threads = (len(os.listdir(f"/proc/{pid}/{name}")) for name in ("fd", "task"))
    return Sample(step, log, own_memory(pid), descriptors, threads, len(children_of(pid)))


def read_until(terminal, condition, what):
    """The condition is given all that has been read, and so is the caller."""
    seen = bytearray()
    wait_until(lambda: seen.extend(terminal.read()) or condition(seen), what)
    return seen


def await_bytes(terminal, wanted):
    read_until(terminal, lambda seen: wanted in seen, wanted)


def signal_session(terminal, number):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(terminal.leader.pid, number)


class Soak:
    def __init__(self, folder):
        self.stoker = Stoker(folder)
        self.run = self.stoker.run
        # The Runs view can start any recipe, and none of those may fetch or find a large data set.
        self.stoker.environment["STOKER_DATA_MIRROR"] = "nowhere"
        write_json(folder / "soak.json", EXPERIMENT)
        self.random = random.Random(options.seed)
        self.counts = collections.Counter()
        self.viewers, self.frozen = [], []
        self.began = time.monotonic()
        self.start("train", "soak.json", "--out", "run")

    def open_workbench(self, *words):
        """With no shell, which would take the keys that it left behind for commands."""
        terminal = Terminal(self.stoker, command=(PROGRAM, *words))
        await_bytes(terminal, b"stoker")
        return terminal

    def start(self, *words):
        self.own = self.open_workbench(*words)
        read_until(self.own, lambda _: self.ctl("cancel", must_answer=False), "its socket")
        self.pid = self.run.owner()

    def ctl(self, line, must_answer=True):
        """Whether the run answered, if only to refuse."""
        process = self.stoker.start("ctl", "run", *line.split(), "--json")
        stdout, stderr = process.communicate(timeout=PATIENCE)
        has_answer = process.returncode in (0, 2) and '"step"' in stdout
        assert has_answer or not must_answer, f"{line}: {process.returncode} {stdout}{stderr}"
        return has_answer

    def status(self):
        return self.stoker.json("ctl", "run", "status")

    def any_terminal(self):
        return self.random.choice([self.own] * 3 + self.viewers)

    def any_command(self):
        key, bounds = self.random.choice(list(SETTINGS.items()))
        return self.random.choice(COMMANDS + [f"set {key} {self.random.uniform(*bounds):.3g}"] * 6)

    # The deeds

    def press_keys(self):
        keys = self.random.choices(KEYS, k=self.random.randint(1, 8))
        self.counts["keys"] += len(keys)
        self.any_terminal().send("".join(keys))

    def send_junk(self):
        self.any_terminal().send(bytes(self.random.choices(JUNK, k=self.random.randint(1, 40))))

    def click(self):
        button, x, y = (self.random.randrange(most) for most in (66, 300, 90))
        self.any_terminal().send(f"\x1b[<{button};{x};{y}M\x1b[<{button};{x};{y}m")

    def type_command(self):
        self.any_terminal().send(f"{ESCAPE}:\x15{self.any_command()}\n")

    def give_command(self):
        self.ctl(self.random.choice([self.any_command()] * 12 + SCRIPTED))

    def diverge(self):
        self.ctl("set optimizer.lr 1e30")
        self.ctl("step 5")

    def resize(self):
        anything = (self.random.randint(1, 200), self.random.randint(1, 60))
        self.any_terminal().resize(*self.random.choice([*SIZES, *[anything] * len(SIZES)]))

    def send_signal(self):
        target = self.random.choice((self.pid, self.own.leader.pid))
        os.kill(target, self.random.choice((signal.SIGUSR1, signal.SIGWINCH, signal.SIGCONT)))

    def suspend(self):
        self.random.choice((self.own.send, lambda _: os.kill(self.pid, signal.SIGTSTP)))(CTRL_Z)
        supervisor = self.own.leader.pid
        read_until(self.own, lambda _: state_of(supervisor) == "T", "it to stop")
        os.kill(supervisor, signal.SIGCONT)
        wait_until(lambda: state_of(self.pid) != "T", "it to go on")

    def stall_terminal(self):
        self.own.send(CTRL_S + CTRL_L)
        self.ctl("step 30")
        self.own.send(CTRL_Q)

    def attach(self):
        if len(self.viewers + self.frozen) == 3:
            self.end_viewer()
        self.viewers.append(self.open_workbench("attach", "run"))

    def freeze_or_thaw_viewer(self):
        if viewers := self.viewers + self.frozen:
            viewer = self.random.choice(viewers)
            is_frozen = viewer in self.frozen
            signal_session(viewer, signal.SIGCONT if is_frozen else signal.SIGSTOP)
            (self.frozen if is_frozen else self.viewers).remove(viewer)
            (self.viewers if is_frozen else self.frozen).append(viewer)

    def end_viewer(self):
        if self.frozen:
            viewer = self.frozen.pop()
            signal_session(viewer, signal.SIGKILL)
        elif self.viewers:
            viewer = self.viewers.pop(0)
            if self.random.random() < 0.5:
                viewer.send(CTRL_C)
                self.expect_exit(viewer, 0)
        else:
            return
        viewer.hang_up()

    DEEDS = (
        (press_keys, 100),
        (send_junk, 8),
        (click, 4),
        (type_command, 10),
        (give_command, 10),
        (diverge, 0.5),
        (resize, 12),
        (send_signal, 5),
        (suspend, 2),
        (stall_terminal, 1),
        (attach, 4),
        (freeze_or_thaw_viewer, 3),
        (end_viewer, 2),
    )

    # Between deeds

    def govern(self):
        """Rewinds a divergence, keeps the run to its pace, and ends the runs that keys began."""
        status = self.status()
        is_ahead = status["step"] > STEPS_A_SECOND * (time.monotonic() - self.began)
        if status["state"] == "diverged":
            self.counts["rewinds"] += 1
            self.ctl("set optimizer.lr 0.02")
            self.ctl("resume")
        elif status["state"] == ("training" if is_ahead else "paused"):
            self.ctl("pause" if is_ahead else "resume")
        for other in self.stoker.json("runs")["runs"]:
            if other["live"] and other["run"] != "run":
                self.stoker.start("ctl", other["run"], "stop").communicate(timeout=PATIENCE)
        for old in sorted(self.stoker.folder.glob("runs/*"), key=os.path.getmtime)[:-3]:
            shutil.rmtree(old, ignore_errors=True)

    def look_at_terminals(self):
        """A viewer may have quit, since `q` does not ask on a run that is over."""
        said = self.own.read()
        assert self.own.leader.poll() is None, said[-2000:]
        for viewer in self.viewers[:]:
            viewer.read()
            if viewer.leader.poll() is not None:
                self.expect_exit(viewer, 0)
                self.viewers.remove(viewer)
                viewer.hang_up()

    def abuse(self, until):
        deeds, weights = zip(*self.DEEDS)
        while time.monotonic() < until:
            for deed in self.random.choices(deeds, weights, k=10):
                self.counts[deed.__name__] += 1
                deed(self)
                time.sleep(SECONDS_A_DEED)
                self.look_at_terminals()
            self.govern()

    def come_to_rest(self):
        """Paused at a sane rate, alone, and on the Train view, which shows that it answers."""
        while self.viewers or self.frozen:
            self.end_viewer()
        self.own.resize(100, 30)
        for keys in (ESCAPE, ESCAPE, "qn", "1", "?"):
            self.own.read()
            self.own.send(keys)
            time.sleep(2 * SECONDS_A_DEED)
        await_bytes(self.own, b"Help")
        self.own.send("?")

        def is_paused(_):
            self.govern()
            self.ctl("set optimizer.lr 0.02")
            self.ctl("pause")
            return self.status()["state"] == "paused"

        read_until(self.own, is_paused, "a pause")

    def sample(self):
        """The least of a few looks, since a client or a job may be on its way out."""
        self.come_to_rest()
        step, looks = self.status()["step"], []
        log = min((self.run.path / "log.txt").stat().st_size, MOST_LOG_BYTES)
        for _ in range(5):
            time.sleep(SECONDS_A_DEED)
            self.own.read()
            looks.append(take_sample(self.pid, step, log))
        return Sample(*map(min, zip(*looks)))

    # The ways to end

    def expect_exit(self, terminal, *statuses):
        said = read_until(terminal, lambda _: terminal.leader.poll() is not None, "the exit")
        assert terminal.leader.returncode in statuses, (terminal.leader.returncode, said[-2000:])
        assert termios.tcgetattr(terminal.slave) == terminal.modes

    def kill(self):
        os.kill(self.pid, signal.SIGKILL)
        self.expect_exit(self.own, 128 + signal.SIGKILL)

    def terminate(self):
        os.kill(self.own.leader.pid, signal.SIGTERM)
        self.expect_exit(self.own, 128 + signal.SIGTERM, 1)  # the second, if it had diverged

    def quit(self):
        self.come_to_rest()
        self.own.send("qy")
        self.expect_exit(self.own, 0)

    def hang_up(self):
        """It must go on alone, until it is told to stop."""
        self.come_to_rest()
        self.random.choice((self.own.hang_up, lambda: os.kill(self.pid, signal.SIGHUP)))()
        self.own.leader.wait(PATIENCE)
        step = self.status()["step"]
        self.ctl("step 20")
        assert self.status()["step"] == step + 20
        self.ctl("stop")

    def end(self, ending):
        self.counts[ending.__name__] += 1
        ending()
        wait_until(lambda: state_of(self.pid) == "Z", "the run's end")
        self.own.hang_up()
        for viewer in self.viewers + self.frozen:
            signal_session(viewer, signal.SIGKILL)
            viewer.hang_up()
        self.viewers, self.frozen = [], []

    # The three parts

    def live_long(self):
        samples = []
        for index in range(1, SAMPLES + 1):
            self.abuse(self.began + 60 * options.minutes * LONG_LIFE * index / SAMPLES)
            samples.append(self.sample())
            print(f"{time.monotonic() - self.began:5.0f} s  {samples[-1]}", flush=True)
        return samples

    def live_briefly(self):
        end = self.began + 60 * options.minutes
        endings = (self.hang_up, self.kill, self.terminate, self.kill, self.quit)
        for count, ending in enumerate(itertools.cycle(endings)):
            if count >= len(endings) and time.monotonic() > end:
                break
            self.end(ending)
            self.start("resume", "run")
            self.abuse(time.monotonic() + self.random.uniform(0.5, 6))
        self.end(self.quit)

    def replay(self):
        steps = [record["step"] for record in self.run.records("step")]
        assert steps == list(range(1, self.run.summary["step"] + 1)), "a step is lost, or twice"
        stdout, stderr = self.stoker.start("replay", "run", "--json").communicate()
        assert '"result": "identical"' in stdout, stdout + stderr[-2000:]
        changes = len(self.run.experiment["steering"])
        print(f"{len(steps):,} steps, each recorded once, and {changes:,} changes by steering")
        print(f"the replay is identical: {self.run.hash}")


def judge(samples):
    """The second quarter against the last. In the first, caches fill."""
    quarter = len(samples) // 4
    early, late = (
        Sample(*map(statistics.median_low, zip(*part)))
        for part in (samples[quarter : 2 * quarter], samples[-quarter:])
    )
    allowed = BYTES_A_STEP * (late.step - early.step) + late.log - early.log + SLACK_BYTES
    print(f"early: {early}\nlate:  {late}")
    print(f"memory grew by {late.memory - early.memory:,} bytes, where {allowed:,} are allowed")
    assert late.memory - early.memory <= allowed
    assert (late.descriptors, late.threads, late.children) == (early.descriptors, early.threads, 0)


def main():
    folder = Path(tempfile.mkdtemp(prefix="stoker-soak-"))
    print(f"seed {options.seed}, in {folder}, which stays if anything fails", flush=True)
    try:
        soak = Soak(folder)
        samples = soak.live_long()
        soak.live_briefly()
        print(", ".join(f"{name} {count:,}" for name, count in soak.counts.most_common()))
        soak.replay()
        judge(samples)
    finally:
        Stoker(folder).end_processes()
    shutil.rmtree(folder)


main()
