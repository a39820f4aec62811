"""What a fork on changed data scores beside a fresh run on that data, and in how many steps.

    forks.py PHOTOS STOKER WORK [CASE...]

PHOTOS has class folders under `train` and `val`. The parent trains on 120 photos of each of six
classes. A week later each class has 30 more and has lost one, and a seventh class has 120. Every
model is scored on all of those classes in `val`. Parents and fresh runs are kept in WORK, and serve
again.
"""

import argparse
import json
import shutil
import statistics
import subprocess
from pathlib import Path
from typing import Any

OLD_CLASSES, NEW_CLASS = ["airplane", "cat", "dog", "horse", "ship", "truck"], "frog"
CASES = {
    "finetune": ["finetune"],
    "finetune-8": ["finetune", "--set", "train.epochs=8"],
    "finetune-24": ["finetune", "--set", "train.epochs=24"],
    "probe": ["probe", "--set", "data.size=112", "--set", "runtime.precision=f32"],
}


def write_weeks(photos: Path, work: Path) -> None:
    for name in [*OLD_CLASSES, NEW_CLASS]:
        files = sorted((photos / "train" / name).iterdir())
        parts = {
            "one": [] if name == NEW_CLASS else files[:120],
            "two": files[:120] if name == NEW_CLASS else files[1:150],
            "unseen": sorted((photos / "val" / name).iterdir()),
        }
        for part, chosen in parts.items():
            for file in chosen:
                (work / part / name).mkdir(parents=True, exist_ok=True)
                shutil.copy(file, work / part / name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("stoker", type=lambda path: Path(path).resolve())
    parser.add_argument("work", type=Path)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    work = options.work
    if not (work / "unseen").exists():
        write_weeks(options.photos, work)

    def stoker(*words: str) -> Any:
        command = [options.stoker, *words, "--json"]
        return json.loads(subprocess.check_output(command, cwd=work, stderr=subprocess.DEVNULL))

    def score(run: str) -> float:
        return 100 * float(stoker("eval", run, "--data", "unseen")["top1"])

    for case in options.cases:
        fresh, forked = [], []
        for seed in range(options.seeds):
            recipe = [*CASES[case], "--set", f"seed={seed}", "--set", f"data.split_seed={seed}"]
            parent, rival, child = (f"{case}-{seed}-{run}" for run in ("parent", "fresh", "fork"))
            stoker("train", *recipe, "--data", "one", "--out", parent, "--resume")
            full = stoker("train", *recipe, "--data", "two", "--out", rival, "--resume")["step"]
            shutil.rmtree(work / child, ignore_errors=True)
            short = stoker("fork", parent, "--data", "two", "--out", child)["step"]
            fresh.append(score(rival))
            forked.append(score(child))
            print(
                f"{case}, seed {seed}: fresh {fresh[-1]:.1f}% in {full} steps, "
                f"fork {forked[-1]:.1f}% in {short}",
                flush=True,
            )
        print(f"{case}: fresh {statistics.mean(fresh):.1f}%, fork {statistics.mean(forked):.1f}%")


if __name__ == "__main__":
    main()
