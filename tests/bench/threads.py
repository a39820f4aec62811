"""`./dev bench threads`, `./dev bench cores` and `./dev bench launch`."""

import json
import os
import statistics
import subprocess
import time
from pathlib import Path


def rate(options, recipe, threads, copies=1):
    """The images a second of so many runs at once, between them."""
    command = [options.stoker, "bench", recipe, "--synthetic", "--json"]
    command += ["--set", f"runtime.threads={threads}"]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(copies)]
    return sum(json.loads(run.communicate()[0])["images_per_second"] for run in runs)


def compare_threads(options, _):
    cores = len(os.sched_getaffinity(0))
    setups = {
        f"{cores} threads": (cores, 1),
        "1 thread": (1, 1),
        f"{4 * cores} threads": (4 * cores, 1),
        f"two runs of {cores}": (cores, 2),
    }
    for recipe in ("fashion", "resnet20"):
        rounds = [
            [rate(options, recipe, *setup) for setup in setups.values()]
            for _ in range(options.rounds)
        ]
        rates = [statistics.median(column) for column in zip(*rounds)]
        cells = (f"{name}, {own:.0f} ({own / rates[0]:.2f}x)" for name, own in zip(setups, rates))
        print(f"{recipe}, images/s: {'; '.join(cells)}")


def simulate_cores(options, scratch):
    """By cores.c, which says what it leaves out."""
    library, counts = scratch / "cores.so", (2, 16, 64)
    source = Path(__file__).with_name("cores.c")
    flags = ["-O2", "-shared", "-fPIC", "-D_GNU_SOURCE"]
    subprocess.run(["cc", *flags, source, "-o", library], check=True)

    def simulated_rate(words, threads):
        command = [options.stoker, "bench", *words, "--synthetic", "--steps", "2", "--json"]
        command += ["--set", f"runtime.threads={threads}", "--set", "runtime.precision=f32"]
        done = subprocess.run(
            command, env=os.environ | {"LD_PRELOAD": str(library)}, capture_output=True, check=True
        )
        return json.loads(done.stdout)["images_per_second"]

    print(f"| model | {' | '.join(f'{count} cores' for count in counts)} |")
    print("| --- " * (1 + len(counts)) + "|")
    for name in ("resnet20", "resnet18", "mobilenet_v3_large", "vit_tiny_patch16_224"):
        words = [name] if name == "resnet20" else ["resnet18", "--set", f"model.arch={name}"]
        alone, *rates = (
            max(simulated_rate(words, threads) for _ in range(options.rounds))
            for threads in (1, *counts)
        )
        print(f"| {name} | {' | '.join(f'{own / alone:.1f}x' for own in rates)} |", flush=True)


def time_launch(options, scratch):
    def seconds(index):
        command = [options.stoker, "demo", "--stop-at", "1", "--out", scratch / f"launch-{index}"]
        start = time.perf_counter()
        subprocess.run(command, capture_output=True, check=True)
        return time.perf_counter() - start

    median = statistics.median(map(seconds, range(7)))
    print(f"The demo, from launch through one step and a checkpoint to its exit: {median:.2f} s")
