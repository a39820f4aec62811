"""Keeps what a release stores, for every later one to open: `keep.py KIND FOLDER`, with $STOKER.

What it has written is never written again. It needs namespaces, which keep the machine's name and
paths out of the files. The reference device makes the numbers the same on any machine.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
from harness import EVERYTHING, ROOT, TINY, Stoker, command, sets, write_json, write_photos
from studying import RATES, Study

PHOTOS = {"path": "photos", "augment": [{"type": "flip"}]}
PLAIN = [layer for layer in TINY["model"]["layers"] if layer["type"] != "dropout"]
VARIED = {key: value for key, value in EVERYTHING["data"].items() if key != "dataset"}

# Each stops within an epoch, with steering behind it and ahead of it.
KINDS = {
    "plain": (TINY | {"data": PHOTOS, "model": {"layers": PLAIN}}, 5),
    "everything": (EVERYTHING | {"data": PHOTOS | VARIED}, 14),
    "odd-images": (TINY | {"data": PHOTOS, "model": {"layers": PLAIN}}, 5),
}

# For that last kind: files whose pixels depend on the keys that say how images are read.
ODD = ["12-bit.png", "drawing-255.png", "turned-xmp.png", "turned-long.webp", "L.tif", "grey.gif"]


def keep_odd_images(stoker, folder):
    (folder / "photos/light").mkdir(parents=True)
    for name in ODD:
        shutil.copy(ROOT / "tests/fixtures/prepared" / name, folder / "photos/light")
    shutil.copytree(folder / "photos", stoker.folder / "photos", dirs_exist_ok=True)


def keep_answers(stoker, folder):
    stoker("export", "run", "-o", folder / "export.safetensors")
    files = [f"photos/light/{name}" for name in ODD[:4]]
    answers = {file: stoker.json("predict", "run", file, "--logits")["logits"] for file in files}
    (folder / "logits.json").write_text(json.dumps(answers) + "\n")


def keep(kind, folder):
    experiment, stop = KINDS[kind]
    stoker = Stoker(Path("/mnt"))
    write_photos(stoker.folder / "photos")
    if kind == "odd-images":
        keep_odd_images(stoker, folder)
    steering = [{"step": stop + 1, "do": "set optimizer.lr 0.005"}]
    write_json(stoker.folder / "tiny.json", {"version": 1, **experiment, "steering": steering})
    script = f"wait step 2\n{command('set optimizer.lr 0.015')}wait step {stop}\n"
    script += "key e\nwait event eval\n"
    words = sets("runtime.device=ref", "runtime.threads=1", "checkpoint.keep=1")
    run = stoker.train(*words, script=script)

    shutil.copytree(run.path, folder / "run", symlinks=True, ignore=shutil.ignore_patterns(".lock"))
    shutil.copy(stoker.folder / "tiny.json", folder / "experiment.json")
    if kind == "odd-images":
        keep_answers(stoker, folder)
    stoker("resume", "run")
    losses = [record["loss"] for record in run.records("step")]
    (folder / "losses.json").write_text(json.dumps(losses) + "\n")


def keep_study(folder):
    """One trial is done, one is under way, and one has not begun."""
    stoker = Stoker(Path("/mnt"))
    write_photos(stoker.folder / "photos")
    write_json(stoker.folder / "tiny.json", {"version": 1, **KINDS["plain"][0]})
    words = sets("runtime.device=ref", "checkpoint.keep=1", "train.epochs=20", "data.size=24")
    study = Study(stoker).run(*RATES, "--jobs", 1, *words, script="wait step 50\n")
    assert study.states() == ["done", "waiting"]
    ignored = shutil.ignore_patterns(".lock")
    shutil.copytree(study.path, folder / "study", symlinks=True, ignore=ignored)
    stoker("resume", "study")
    losses = [study.trial(number).records("step")[-1]["loss"] for number in study.trials()]
    (folder / "last-losses.json").write_text(json.dumps(losses) + "\n")


if "STOKER_IS_ISOLATED" in os.environ and sys.argv[1] == "study":
    keep_study(Path(sys.argv[2]))
elif "STOKER_IS_ISOLATED" in os.environ:
    keep(sys.argv[1], Path(sys.argv[2]))
else:
    isolate = 'hostname machine && mount -t tmpfs none /mnt && STOKER_IS_ISOLATED=1 exec "$@"'
    unshare = ["unshare", "--map-root-user", "--mount", "--uts", "sh", "-c", isolate, "sh"]
    subprocess.run([*unshare, sys.executable, *sys.argv], check=True)
