"""Times Stoker and its peers in turn on the same device, and prints the table of ratios."""

import argparse
import ctypes.util
import importlib
import itertools
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# These are timed in resnet18's recipe.
TIMM_ARCHITECTURES = ["vit_tiny_patch16_224", "convnext_atto", "vit_small_patch14_dinov2"]
MOBILE_ARCHITECTURES = ["mobilenet_v2", "mobilenet_v3_large", "efficientnet_b0"]
ARCHITECTURES = ["resnet50", *MOBILE_ARCHITECTURES, *TIMM_ARCHITECTURES]
TRAINED = ["resnet20", "resnet18", *ARCHITECTURES[:-1]]
EVALUATED = ["resnet18", "resnet50", "mobilenet_v3_large", "vit_small_patch14_dinov2"]
STEP_ROWS = [*TRAINED, *(f"eval-{name}" for name in EVALUATED)]
TEXTS = {  # each is a recipe, and what replaces its recurrent layer
    "shakespeare": ("shakespeare", None),
    "lstm": ("shakespeare", {"type": "lstm", "out": 256}),
    "gru": ("shakespeare", {"type": "gru", "out": 256}),
    "deep-lstm": ("shakespeare", {"type": "lstm", "out": 256, "depth": 2, "dropout": 0.1}),
    "wide-lstm": ("shakespeare", {"type": "lstm", "out": 1024}),
    "shakespeare-gpt": ("shakespeare-gpt", None),
}
TCMALLOC = "libtcmalloc_minimal.so.4"
MODES = ["eager", "compiled"]
RUNTIMES = {"f32": ["ONNX Runtime", "OpenVINO"], "bf16": ["OpenVINO"]}  # that evaluate in each
AVX2_ONLY = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
JOBS = {  # each is imported when it is asked for, since some need PyTorch in this process
    "loading": ("bench.loading", "compare_loading"),
    "loader": ("bench.loader", "compare_rates"),
    "lists": ("bench.loader", "time_lists"),
    "ranking": ("bench.scale", "time_ranking"),
    "ranks": ("bench.scale", "compare_ranks"),
    "threads": ("bench.threads", "compare_threads"),
    "cores": ("bench.threads", "simulate_cores"),
    "launch": ("bench.threads", "time_launch"),
    "workbench": ("bench.workbench", "measure_workbench"),
}


def run_json(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))}:\n{done.stderr}")
    return json.loads(done.stdout)


def ways(options, job, experiment):
    """All that are worth trying of the peers' ways to run it."""
    recorded = json.loads(experiment.read_text())
    is_text, is_cpu = "text" in recorded["data"], options.device == "cpu"
    choices = [MODES, ["", "tcmalloc"] if is_text else ["tcmalloc" if is_cpu else ""]]
    if is_text and any(layer["type"] in ("lstm", "gru") for layer in recorded["model"]["layers"]):
        choices.append(["", "time first"])
    every = [*itertools.product(*choices)] + [("defaults",)] * (not is_cpu and job == "train")
    if job == "eval" and is_cpu and not is_text:
        runtimes = RUNTIMES[recorded["runtime"]["precision"]]
        if options.avx2:  # to which ONNX Runtime cannot be limited
            runtimes = ["OpenVINO"]
        every += itertools.product(runtimes, ["", "an image a thread"])
    names = [", ".join(filter(None, way)) for way in every]
    return [name for name in names if (options.peer or "") in name]


def is_pytorch(way):
    return way.partition(", ")[0] in (*MODES, "defaults")


def peer(job, experiment, way):
    if not is_pytorch(way):
        return run_json(sys.executable, "-m", "bench.runtimes", experiment, way)
    preload = []
    if "tcmalloc" in way:
        if not ctypes.util.find_library("tcmalloc_minimal"):  # the loader would only warn
            sys.exit(f"{TCMALLOC} is not installed")
        preload = ["env", f"LD_PRELOAD={TCMALLOC}"]
    return run_json(*preload, sys.executable, "-m", "bench.peer", job, experiment, way)


def train(options, recipe, folder, *words):
    device = ("--device", options.device)
    return run_json(options.stoker, "train", recipe, *device, "--out", folder, "--json", *words)


def write_text(path):
    """Random, with as many different characters as Shakespeare has."""
    characters = [chr(code) for code in range(48, 48 + 65)]
    path.write_text("".join(random.Random(1).choices(characters, k=1_000_000)))
    return path


def record(options, row, precision, folder):
    """Starts a run only to have its experiment with every key filled in."""
    recipe, _, batch = row.removeprefix("eval-").partition(":")
    settings = [f"runtime.precision={precision}", *[f"train.batch_size={batch}"] * bool(batch)]
    if recipe in ARCHITECTURES:
        recipe, settings = "resnet18", [f"model.arch={recipe}", *settings]
    data = ["--data", write_text(folder.with_name("text.txt"))] if recipe in TEXTS else []
    recipe, layer = TEXTS.get(recipe, (recipe, None))
    settings += [f"model.layers.1={json.dumps(layer)}"] * bool(layer)
    words = [*data, *(word for setting in settings for word in ("--set", setting))]
    return train(options, recipe, folder, *words, "--stop-at", "0")


def unit_of(row):
    return "tokens" if row.removeprefix("eval-").partition(":")[0] in TEXTS else "images"


def medians(pairs, key):
    return [statistics.median(result[key] for result in side) for side in zip(*pairs)]


def compare_steps(options, row, precision, scratch):
    folder = scratch / f"{row}-{precision}"
    record(options, row, precision, folder)
    experiment = folder / "experiment.json"
    job = "eval" if row.startswith("eval-") else "train"
    # No loader keeps up with a GPU on generated images, and PyTorch is given none to wait for.
    words = ["--eval"] if job == "eval" else ["--synthetic"] * options.device.startswith("cuda")
    speed = f"{unit_of(row)}_per_second"
    choices = ways(options, job, experiment)
    if not choices:
        print(f"{row}: skipped, since {options.peer} is no way to run it", file=sys.stderr)
        return
    if not all(map(is_pytorch, choices)):
        peer("export", experiment, "eager")
    tries = {way: peer(job, experiment, way) for way in choices if len(choices) > 1}
    way = max(tries, key=lambda way: tries[way][speed], default=choices[0])
    for tried, result in tries.items():
        print(f"{row}: {result[speed]:,.1f} {tried}", file=sys.stderr)
    command = (options.stoker, "bench", experiment, "--json", *words)
    pairs = [(run_json(*command), peer(job, experiment, way)) for _ in range(options.rounds)]
    ours, theirs = medians(pairs, speed)
    our_bytes, their_bytes = medians(pairs, "peak_memory_bytes")
    their_bytes = min([their_bytes, *(tried["peak_memory_bytes"] for tried in tries.values())])
    name = row.partition(":")[0].replace("eval-", "evaluating ")
    cells = [
        f"{name}, batch {pairs[0][0]['batch_size']}, {precision}",
        f"{ours:,.1f}",
        f"{theirs:,.1f}, {way}",
        f"{ours / theirs:.2f}x",
        f"{our_bytes / 1e6:,.0f} MB",
        f"{their_bytes / 1e6:,.0f} MB",
        f"{our_bytes / their_bytes:.2f}x",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def compare_demo(options, scratch):
    start = time.perf_counter()
    ours = train(options, "fashion", scratch / "demo")["test"]
    middle = time.perf_counter()
    theirs = peer("demo", scratch / "demo" / "experiment.json", "eager, tcmalloc")
    our_seconds, their_seconds = middle - start, time.perf_counter() - middle
    print(
        f"\nThe demo, from launch to its test score: Stoker {ours['top1']:.2%} in "
        f"{our_seconds:.0f} s, PyTorch {theirs['top1']:.2%} in {their_seconds:.0f} s "
        f"({their_seconds / our_seconds:.2f}x)."
    )


def main():
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--stoker", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--device", default="cpu", help="cpu, cuda or cuda:N")
    parser.add_argument("--precision", help="only this, in place of f32 and the device's own")
    parser.add_argument(
        "--peer", help="only the ways that have this in their names, such as eager or OpenVINO"
    )
    parser.add_argument("--avx2", action="store_true", help="limit both sides to AVX2")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each side, in turn")
    parser.add_argument(
        "rows",
        nargs="*",
        default=STEP_ROWS,
        help=f"[eval-]RECIPE[:BATCH], {', '.join([*TEXTS, 'demo', *JOBS])}",
    )
    options = parser.parse_args()
    if options.avx2:
        os.environ |= AVX2_ONLY

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        machine = record(options, "shapes", "auto", scratch / "machine")
        print(f"{machine['processor']}, {machine['threads']} threads; {machine['libraries']}\n")
        rows = [row for row in options.rows if row not in ("demo", *JOBS)]
        precisions = [options.precision] if options.precision else ["f32", machine["precision"]]
        for unit, alike in itertools.groupby(rows, unit_of):
            print(f"| work | {unit}/s | peer | ratio | peak memory | peer | ratio |")
            print("| --- " * 7 + "|")
            for row, precision in itertools.product(alike, dict.fromkeys(precisions)):
                compare_steps(options, row, precision, scratch)
        if "demo" in options.rows:
            compare_demo(options, scratch)
        for module, job in (JOBS[row] for row in options.rows if row in JOBS):
            getattr(importlib.import_module(module), job)(options, scratch)


if __name__ == "__main__":
    main()
