"""`./dev bench workbench`: what the workbench costs, on a pseudo-terminal of 120x36."""

import contextlib
import fcntl
import json
import os
import resource
import select
import statistics
import struct
import subprocess
import termios
import time
from pathlib import Path

SECONDS = 15


class Screen:
    def __init__(self, *command):
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", 36, 120, 0, 0))
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *map(str, command)],
            **dict.fromkeys(("stdin", "stdout", "stderr"), slave),
            env=os.environ | {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8"},
        )
        os.close(slave)

    def read(self, seconds, until=None):
        seen, end = b"", time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0 and not (until and until in seen):
            if select.select([self.master], [], [], left)[0]:
                seen += os.read(self.master, 65536)
        assert not until or until in seen, seen[-2000:]
        return seen

    def answer_time(self, keys, until):
        start = time.monotonic()
        os.write(self.master, keys)
        self.read(30, until)
        return time.monotonic() - start

    def close(self):
        self.process.terminate()
        with contextlib.suppress(OSError):
            self.read(30)
        self.process.wait()


def start_run(options, folder):
    screen = Screen(options.stoker, "train", "fashion", "--out", folder)
    screen.read(60, b"TRAINING")
    return screen


def thread_seconds(folder):
    """The processor time of the workbench's thread, and of the run's busiest."""
    pid = (folder / ".lock").read_text().split()[1]
    tasks = Path(f"/proc/{pid}/task").iterdir()
    times = {task.name: int((task / "schedstat").read_text().split()[0]) / 1e9 for task in tasks}
    return times[pid], max(times.values())


def measure_costs(options, scratch):
    """By processor time, since a shared machine's speed varies by far more than this."""
    for way in ("shown", "frozen"):
        screen = start_run(options, scratch / way)
        os.write(screen.master, b"\x13" * (way == "frozen"))
        before, seen = thread_seconds(scratch / way), screen.read(SECONDS)
        own, engine = ((b - a) / SECONDS for a, b in zip(before, thread_seconds(scratch / way)))
        os.write(screen.master, b"\x11")
        screen.close()
        print(
            f"{way}: the workbench takes {own:.2%} of a core, and the engine's thread works",
            end=" ",
        )
        print(f"{engine:.1%} of the time; {len(seen) / SECONDS / 1000:.1f} kB/s")


def measure_keys(options, scratch):
    screen, times = start_run(options, scratch / "keys"), []
    for _ in range(20):
        times.append(screen.answer_time(b"?", b"Help"))
        os.write(screen.master, b"?")
        screen.read(0.1)
    screen.close()
    usual, worst = 1000 * statistics.median(times), 1000 * max(times)
    print(f"a key, while training: {usual:.1f} ms, at worst {worst:.1f}")


def children_seconds():
    """The processor time of every process that has been waited for."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_history(options, folder):
    """The run's own records, repeated."""
    steps = [r for r in map(json.loads, (folder / "metrics.jsonl").open()) if r["type"] == "step"]
    rests = [json.dumps(r, separators=(",", ":")).split(",", 2)[2] for r in steps]
    with (folder / "metrics.jsonl").open("w") as file:
        for step in range(1, 1000001):
            file.write(f'{{"type":"step","step":{step},{rests[step % len(rests)]}\n')
    before, start = children_seconds(), time.monotonic()
    screen = Screen(options.stoker, "attach", folder)
    screen.read(120, b"STOPPED")
    print(f"a million steps open in {time.monotonic() - start:.2f} s")
    screen.answer_time(b"z+", b"smoothing")
    times = []
    for _ in range(20):
        screen.read(0.1)
        times.append(screen.answer_time(b"\x1bOD", b"\x1b"))
    screen.close()
    print(f"a move of the crosshair there: {1000 * statistics.median(times):.1f} ms")
    print(f"the opening and those moves: {children_seconds() - before:.2f} s of processor time")


def measure_workbench(options, scratch):
    measure_keys(options, scratch)
    measure_history(options, scratch / "keys")
    measure_costs(options, scratch)
