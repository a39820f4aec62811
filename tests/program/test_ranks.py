"""Real processes, under mpirun."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import (
    CONVNEXT,
    ENDLESS,
    EVERYTHING,
    IS_SANITIZED,
    OVERFLOWING,
    PATIENCE,
    PROBING,
    PROGRAM,
    RECURRENT,
    TINY,
    VIT,
    Run,
    sets,
    state_of,
    wait_until,
    write_json,
    write_people,
    write_photos,
    write_prose,
)

pytestmark = pytest.mark.skipif(
    not (Path(PROGRAM).parent / "libstoker-mpi.so").exists()
    or b"__tsan_init" in Path(PROGRAM).read_bytes(),
    reason="it needs a build with MPI, whose own locks the thread sanitizer cannot follow",
)

ON_GPUS = pytest.mark.skipif("SIM_DEVICES" not in os.environ, reason="it needs the simulated GPU")

PLAIN = [
    layer
    for layer in TINY["model"]["layers"]
    if layer["type"] not in ("batch_norm", "dropout", "residual")
]


def on(stoker, ranks):
    """What follows runs on so many."""
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
    stoker.wrapper = [*launcher, "-n", str(ranks)] * (ranks > 1)
    stoker.environment["LSAN_OPTIONS"] = "detect_leaks=0"  # MPI's plug-ins leak, and are unloaded
    if IS_SANITIZED:  # its dlopen() does not look beside the program
        folders = [stoker.environment.get("LD_LIBRARY_PATH"), str(Path(PROGRAM).parent)]
        stoker.environment["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))
    stoker.environment["OMPI_MCA_btl"] = "self,vader"  # shared memory, and no network
    return stoker


@pytest.mark.parametrize(("ranks", "images"), [(1, 11), (2, 11), (3, 11), (3, 2)])
def test_every_image_counts_once(stoker, untouched, ranks, images):
    words = ("eval", untouched.path, "--limit", images, "--batch-size", 4, "--device", "ref")
    alone = stoker.json(*words)
    assert sum(map(sum, alone["confusion"])) == images
    for more in ((), ("--sub-batches", 3), ("--max-samples-in-ram", 1)):
        assert on(stoker, ranks).json(*words, *more, "--predictions", "out") == alone
    files = sorted(stoker.folder.glob("out/rank-*.csv"))
    names = [row["file"] for file in files for row in csv.DictReader(file.open())]
    assert (len(files), len(names), len(set(names))) == (ranks, images, images)


@pytest.mark.parametrize(
    "more", [(), ("train.batch_size=14", "train.accumulate=2", "optimizer.sam=true")]
)
def test_two_ranks_follow_one_process(stoker, more):
    words = sets(f"model.layers={json.dumps(PLAIN)}", "runtime.precision=f32", *more)
    alone = stoker.train(*words, out="alone")
    run = on(stoker, 2).train(*words)
    for key in ("loss", "accuracy", "gradient_norm"):
        wanted = [step[key] for step in alone.records("step")]
        assert [step[key] for step in run.records("step")] == pytest.approx(wanted, abs=1e-4)
    assert run.summary["test"]["confusion"] == alone.summary["test"]["confusion"]


def test_two_ranks_resume_exactly_and_then_on_another_count(stoker):
    write_json(stoker.folder / "tiny.json", EVERYTHING)
    whole = on(stoker, 2).train("--stop-at", 14, out="whole")
    run = stoker.train("--stop-at", 3)
    for step in (7, 14):
        stoker("resume", "run", "--stop-at", step)
    assert run.result() == whole.result()
    assert run.tensors(14) == whole.tensors(14)
    assert stoker.json("replay", "run")["result"] == "identical"
    summer = "NCCL" if run.summary["device"].startswith("cuda") else "Open MPI"
    assert re.search(rf", {summer} v?\d", run.summary["libraries"])
    assert "ranks" in on(stoker, 1)("replay", "run", status=3).stdout
    stoker("resume", "run", "--stop-at", 16)
    assert run.summary["step"] == 16


def test_every_rank_goes_by_the_runs_copy_of_the_fixes(stoker):
    (stoker.folder / "fixes.csv").write_text(
        "file,action,label\ntrain/0,drop\ntrain/1,relabel,ring"
    )
    run = on(stoker, 2).train("--set", "data.fixes=fixes.csv", "--stop-at", 3)
    (stoker.folder / "fixes.csv").unlink()
    stoker("resume", "run", "--stop-at", 5)
    assert run.summary["step"] == 5
    assert stoker.json("eval", "run")["samples"] == 160


def test_every_rank_passes_over_a_new_class(stoker):
    write_photos(stoker.folder / "photos")
    write_json(stoker.folder / "tiny.json", TINY | {"data": {"path": "photos"}})
    whole = on(stoker, 2).train("--stop-at", 3, out="whole")
    run = stoker.train("--stop-at", 1)
    write_photos(stoker.folder / "photos/amber", 2, shift=1)
    stoker("resume", "run", "--stop-at", 3)
    assert run.hash == whole.hash


def test_a_probe_on_two_ranks_resumes_exactly(stoker):
    whole = on(stoker, 2).train("--set", "model.tune=head", "--stop-at", 14, out="whole")
    run = stoker.train("--set", "model.tune=head", "--stop-at", 3)
    stoker("resume", "run", "--stop-at", 14)
    assert run.result() == whole.result()
    assert run.tensors(14) == whole.tensors(14)


def test_ranks_share_a_probes_pass(stoker):
    write_json(stoker.folder / "tiny.json", PROBING | {"aux_models": [{}]})
    whole = on(stoker, 2).train(*sets("runtime.cache_features=false"), out="whole")
    run = stoker.train("--stop-at", 3)
    stoker("resume", "run")
    assert run.result() == whole.result()
    assert "all are in the cache" in stoker("train", "tiny.json", "--out", "warm").stdout
    stoker.environment["STOKER_FEATURES_MB"] = "0"  # as on machines that share no disk
    assert stoker.train(out="apart").result() == whole.result()


@ON_GPUS
def test_ranks_share_a_gpu_only_to_evaluate(stoker):
    stoker.train("--stop-at", 1)
    refusal = on(stoker, 3)("train", "tiny.json", status=2).stderr
    assert "rank 2: it has the same GPU as rank 0" in refusal
    assert stoker.json("eval", "run")["confusion"] == on(stoker, 1).json("eval", "run")["confusion"]


def test_selftest_tries_the_sums(stoker):
    assert re.search(
        r"2 ranks +passed: .*B of gradients", on(stoker, 2)("selftest", "--only", "sums").stdout
    )
    if "SIM_DEVICES" in os.environ:
        stoker.environment["SIM_SUMS_DROP"] = "1"
        assert "FAILED: " in stoker("selftest", "--only", "sums", status=1).stdout


@ON_GPUS
@pytest.mark.parametrize(("tells", "says"), [(1, "NCCL failed"), (0, "have not answered for over")])
def test_gpus_whose_network_fails_end_the_job_resumably(stoker, tells, says):
    whole, run = on(stoker, 2).train(out="whole"), stoker.train("--stop-at", 12)
    failing = {**stoker.environment, "SIM_NETWORK_FAILS": "50", "SIM_NETWORK_TELLS": str(tells)}
    said = stoker("resume", "run", env=failing, status=1)
    assert says in said.stdout + said.stderr
    stoker("resume", "run")
    assert run.result() == whole.result()


@ON_GPUS
def test_gpus_leave_room_for_what_nccl_takes_on_any_of_them(stoker):
    stoker.environment["SIM_MEMORY"] = "1e9"
    on(stoker, 2).train("--stop-at", 0)
    stoker.environment["SIM_NCCL_BYTES"] = "600000000"
    assert "training needs" in stoker("train", "tiny.json", status=2).stderr


@ON_GPUS
def test_gpus_sum_gradients_during_the_backward_pass(stoker):
    """The simulated stream of the sums is as late as it may be, or else as early."""
    words = (*sets("runtime.precision=f16", "train.batch_size=15"), *OVERFLOWING, "--stop-at", 6)
    late = on(stoker, 2).train(*words, out="late")
    stoker.environment["SIM_DESCENDING"] = "1"
    assert stoker.train(*words).result() == late.result()
    stoker.wrapper += ["sh", "-c", 'SIM_TRACE=trace$OMPI_COMM_WORLD_RANK exec "$0" "$@"']
    stoker("bench", "tiny.json", "--steps", 1)
    work = [line.split()[0] for line in (stoker.folder / "trace0").read_text().splitlines()]
    assert "engine" in work[work.index("sum", work.index("engine")) : work.index("graph")][:12]


def test_reid_and_a_search_on_three_ranks(stoker):
    write_people(stoker.folder / "people")
    words = sets("reid.instances=2", "train.batch_size=14", "loss.triplet=true")
    run = on(stoker, 3).train("--data", "people", *words, *sets("runtime.precision=f32"))
    assert stoker.json("lr-find", "tiny.json", "--mode", "grid")["suggestion"] > 0
    assert on(stoker, 1).json("eval", "run")["map"] == pytest.approx(run.summary["test"]["map"])


def start_two(stoker):
    """Gives the launcher and the ranks' processes."""
    job = on(stoker, 2).start_endless()
    stoker.run.wait_for_step(15)
    children = "".join(
        path.read_text() for path in Path(f"/proc/{job.pid}/task").glob("*/children")
    )
    return job, sorted(map(int, children.split()), key=lambda pid: pid != stoker.run.owner())


@pytest.mark.parametrize("rank", [0, 1])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_signal_to_one_rank_ends_the_job_resumably(stoker, rank, number):
    job, ranks = start_two(stoker)
    os.kill(ranks[rank], number)
    assert job.wait(PATIENCE) != 0
    wait_until(lambda: all(state_of(pid) == "Z" for pid in ranks), "the other to end")
    if number == signal.SIGTERM:
        assert stoker.run.saved_steps()[-1] == len(stoker.run.records("step"))
    end = len(stoker.run.records("step")) + 3
    stoker("resume", "run", "--stop-at", end)
    assert stoker.run.hash == stoker.train(*ENDLESS, "--stop-at", end, out="whole").hash


def test_a_fault_on_any_rank_is_told_once(stoker):
    write_photos(stoker.folder / "photos", 4)
    (stoker.folder / "photos/light/2.png").write_text("x")
    words = sets(
        "data.on_corrupt=error",
        "data.val_fraction=0",
        "data.mean=0.5",
        "data.std=0.2",
        "data.channels=1",
    )
    on(stoker, 2)
    for seed in range(3):
        more = ("--data", "photos", "--set", f"seed={seed}")
        assert "light/2.png" in stoker("train", "tiny.json", *words, *more, status=2).stderr
    assert stoker("train", "none.json", status=2).stderr.count("none.json") == 1
    assert (
        "too small to share"
        in stoker("train", "tiny.json", *sets("train.batch_size=1"), status=2).stderr
    )


def test_the_program_needs_no_mpi(stoker):
    assert (
        "mpi"
        not in subprocess.run(["ldd", PROGRAM], capture_output=True, text=True, check=True).stdout
    )
    stoker.wrapper = ["sh", "-c", 'shift; exec ./bare "$@"', "sh"]
    shutil.copy(PROGRAM, stoker.folder / "bare")
    stoker.train("--stop-at", 1)
    stoker.environment["OMPI_COMM_WORLD_SIZE"] = "2"
    assert "several processes need MPI" in stoker("resume", "run", status=2).stderr


def test_the_launcher_of_another_mpi(stoker):
    stoker.environment["PMI_SIZE"] = "2"
    refusal = on(stoker, 1)("train", "tiny.json", status=2).stderr
    assert "2 processes were started, but MPI sees 1" in refusal


def test_ranks_are_attached_to_and_steered(stoker):
    job, _ = start_two(stoker)
    script = 'expect "2 ranks"\ntype ":set optimizer.lr 0.004"\nkey Enter\nwait event command'
    on(stoker, 1)("attach", "run", script=script)
    stoker.run.wait_for_step(stoker.run.experiment["steering"][0]["step"] + 2)
    stoker("ctl", "run", "stop")
    assert job.wait(PATIENCE) == 0
    assert on(stoker, 2).json("replay", "run")["result"] == "identical"


@pytest.mark.parametrize("model", [VIT | {"tune": "lora"}, CONVNEXT], ids=["vit", "convnext"])
def test_two_ranks_follow_one_process_with_transformers(stoker, model):
    words = sets(f"model={json.dumps(model | {'drop_path': 0})}", "runtime.precision=f32")
    words += sets("optimizer.layer_decay=0.8", "train.epochs=1")
    alone = stoker.train(*words, out="alone").records("step")
    together = on(stoker, 2).train(*words).records("step")
    assert [r["loss"] for r in together] == pytest.approx([r["loss"] for r in alone], rel=1e-4)


def test_each_rank_carries_its_own_streams_state(stoker):
    """Seven streams do not share evenly. Without dropout, ranks differ only in their rounding."""
    write_prose(stoker.folder / "prose.txt")
    write_json(stoker.folder / "tiny.json", RECURRENT)
    words = sets("train.batch_size=7", "model.layers.1.dropout=0", "train.epochs=2")
    alone = stoker.train(*words, out="alone")
    straight = on(stoker, 3).train(*words, out="straight")
    looks = [{"step": 1, "do": "lr-find"}, {"step": 2, "do": "eval"}]
    run = stoker.train(*words, *sets(f"steering={json.dumps(looks)}"), "--stop-at", 3)
    assert len(run.records("lr-find")) == len(run.records("eval")) == 1
    shutil.copytree(run.path, stoker.folder / "moved", symlinks=True)
    stoker("resume", "run")
    assert run.result() == straight.result()

    together = stoker.json("eval", "alone", "--batch-size", 2)
    on(stoker, 1)("resume", "moved")
    apart = stoker.json("eval", "alone", "--batch-size", 6)
    assert (together["samples"], together["loss"]) == (98, pytest.approx(apart["loss"], rel=1e-6))
    losses = [step["loss"] for step in alone.records("step")]
    for other in (straight, Run(stoker.folder / "moved")):
        assert [step["loss"] for step in other.records("step")] == pytest.approx(losses, rel=1e-4)
