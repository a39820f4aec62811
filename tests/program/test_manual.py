"""The manual's examples run, as they are written, on tiny data; and its links lead somewhere."""

import json
import re
import shlex
import shutil
import subprocess
import zlib

import pytest

from auditing import WEIGHTS, pictures
from fashion import write_fashion
from harness import (
    PROGRAM,
    ROOT,
    TINY,
    Run,
    sets,
    write_json,
    write_people,
    write_photos,
    write_png,
    write_prose,
)
from manual import PAGES, examples
from studying import RATES, Study

EXAMPLES = {page.stem: examples(page) for page in PAGES}

# Building and installing, which .ci/run and `./dev install-check` carry out.
IS_BUILDING = re.compile(r"^(\./dev|cmake|pip|tar|uv) ", re.M)


def commands_of(page):
    return [text for kind, text in EXAMPLES[page] if kind == "sh" and not IS_BUILDING.search(text)]


def write_program(stoker, name, body):
    path = stoker.folder / "bin" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def provide(stoker, script):
    """Makes what the examples take to be there already."""
    folder = stoker.folder
    write_fashion(stoker)
    for name in ("photos", "new"):
        write_photos(folder / name, 6)
    for name in ("people", "omniglot-reid"):
        write_people(folder / name)
    for name in ("new.jpg", "one.jpg"):
        write_png(folder / name, 9)
    write_prose(folder / "plays.txt", 3000)
    for name in ("big", "mine"):
        write_json(folder / f"{name}.json", TINY | {"name": name})
    shutil.copy(next((ROOT / "tests/fixtures/saved").glob("*.pth")), folder / "colleague.pth")

    if "photos.onnx" in script:  # the guide's fine-tuning, which tiny grey images would not get
        stoker.provide_for("finetune")
        for path in (folder / "photos").glob("*/*.png"):
            write_png(path, zlib.crc32(str(path.relative_to(folder)).encode()) % 200, side=50)
    if "stoker audit" in script:
        stoker.provide_for("probe")
    write_json(folder / "earlier.json", TINY | {"data": {"path": "photos"}})
    for name in {"a", "birds", "photos", "mine"} & set(re.findall(r"runs/(\w+)-1", script)):
        if f"stoker init {name}" not in script and "init ~/photos" not in script:
            file = "mine.json" if name == "mine" else "earlier.json"
            words = sets("model.arch=resnet20") if name == "birds" else []
            stoker("train", file, "--out", f"runs/{name}-1", *words, *sets("checkpoint.keep=9"))

    write_program(stoker, "stoker", f'exec {shlex.quote(PROGRAM)} "$@"')
    write_program(stoker, "srun", 'shift 2 && exec mpirun -n 2 "$@"')  # the real one: tests/slurm
    write_program(stoker, "sbatch", "echo 1")
    stoker.environment["PATH"] = f"{folder / 'bin'}:{stoker.environment['PATH']}"
    for name in ("ALLOW_RUN_AS_ROOT", "ALLOW_RUN_AS_ROOT_CONFIRM", "MCA_rmaps_base_oversubscribe"):
        stoker.environment[f"OMPI_{name}"] = "1"


@pytest.mark.long
@pytest.mark.parametrize("page", [page for page in EXAMPLES if commands_of(page)])
def test_the_commands_run(stoker, page):
    script = "".join(commands_of(page))
    if "mpirun" in script and not shutil.which("mpirun"):
        pytest.skip("there is no MPI")
    provide(stoker, script)
    done = subprocess.run(
        ["bash", "-exc", script],
        cwd=stoker.folder,
        env=stoker.environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert page != "guide" or Run(stoker.folder / "runs/photos-1").summary["starting_weights"]


@pytest.mark.long
@pytest.mark.parametrize(
    "text",
    [
        pytest.param(text, id=page)
        for page in EXAMPLES
        for kind, text in EXAMPLES[page]
        if kind in ("json", "jsonc")
    ],
)
def test_an_experiment_or_a_part_of_one_is_sound(stoker, text):
    for name in ("photos", "data/birds"):
        write_photos(stoker.folder / name)
    write_prose(stoker.folder / "plays.txt", 3000)
    if "hf://" in text or "zoo://" in text:
        stoker.provide_for("lora" if "dinov2" in text else "finetune")
        (stoker.folder / "models").mkdir()
        stoker("export", "start", "-o", "models/r18.safetensors")
    if text.startswith('"'):
        text = json.dumps(TINY | json.loads(f"{{{text}}}"))
    elif text.startswith('{"layers"'):
        text = json.dumps(TINY | {"model": json.loads(text)})
    (stoker.folder / "example.json").write_text(text)
    stoker("check", "example.json")


def test_the_scripts_run(stoker):
    (_, of_run), (_, of_study), (_, of_audit) = EXAMPLES["scripts"]
    assert stoker.train(*sets("train.epochs=6"), script=of_run).summary["state"] == "done"
    study = Study(stoker).run(*RATES, "--jobs", 1, *sets("train.epochs=100"), script=of_study)
    assert study.results()["state"] == "done"
    pictures(stoker.folder / "data")
    shutil.copy(stoker.folder / "data/bars/0.png", stoker.folder / "data/bars/twin.png")
    stoker("audit", "data", *WEIGHTS, script=of_audit)


def test_each_dev_command_exists():
    usage = subprocess.check_output([ROOT / "dev", "help"], text=True)
    named = {name for page in PAGES for name in re.findall(r"\./dev ([\w-]+)", page.read_text())}
    assert "demo" in named
    assert named <= set(re.findall(r"^  ([\w-]+) ", usage, re.M))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_links_lead_somewhere(page):
    for link in re.findall(r"\]\(([^):]+)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
    assert (
        page.name == "README.md"
        or f"({page.relative_to(ROOT)})" in (ROOT / "README.md").read_text()
    )
