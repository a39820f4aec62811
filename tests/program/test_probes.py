"""A probe computes each image's features once, and nothing that befalls them changes its result."""

import fcntl
import json
import os
import random
import re
import shutil
import signal
import struct
from pathlib import Path

import pytest

from harness import (
    CONVNEXT,
    PATIENCE,
    PER_EPOCH,
    PROBING,
    STEPS,
    TINY,
    VIT,
    Run,
    Stoker,
    command,
    sets,
    state_of,
    wait_until,
    write_json,
    write_people,
    write_picture,
)
from terminal import Terminal

UNCACHED = sets("runtime.cache_features=false")
RECORD = 16 + 4 * 8 * 6 * 6  # bytes, for the tiny model
PHOTOS = sets('data={"path": "photos", "size": 12, "mean": [0.5], "std": [0.25]}')


def computed(run):
    """By its last session."""
    counts = re.findall(r"features: ([\d,]+) computed", (run.path / "log.txt").read_text())
    return int(counts[-1].replace(",", ""))


def log(run):
    return (run.path / "log.txt").read_text()


def cache(stoker):
    return stoker.folder / ".cache/stoker/features"


def only_file(stoker):
    (path,) = cache(stoker).iterdir()
    return path


def write_pictures(stoker, numbers):
    for number in numbers:
        write_picture(stoker.folder / f"photos/{number % 2}/{number}.png", number)


@pytest.fixture(autouse=True)
def probing(stoker):
    write_json(stoker.folder / "tiny.json", PROBING)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """The program that trained the probe on a cold cache."""
    program = Stoker(tmp_path_factory.mktemp("cold"))
    write_json(program.folder / "tiny.json", PROBING)
    program.train()
    return program


@pytest.fixture
def warm(stoker, first):
    shutil.copytree(cache(first), cache(stoker))
    return only_file(stoker)


def test_each_view_that_is_needed_is_computed_once(stoker, first, warm):
    images = sum(first.run.summary["samples"].values())
    assert images < computed(first.run) < images + first.run.summary["samples"]["train"]
    assert warm.stat().st_size == computed(first.run) * RECORD
    again = stoker.train()
    assert (computed(again), again.result()) == (0, first.run.result())
    assert "features: all are in the cache" in log(again)
    assert computed(stoker.train(*sets("data.augment=[]"), out="plain")) < images / 10


@pytest.mark.parametrize(
    "settings",
    [
        [],
        ["runtime.threads=3", "train.accumulate=2", "optimizer.sam=true", "data.sampler=balanced"],
        ['loss={"type": "am_softmax"}', 'model={"arch": "resnet20", "neck": true}'],
        [f"model={json.dumps(VIT | {'drop_path': 0})}"],
        ['model={"arch": "deit_tiny_distilled_patch16_224", "config": {"patch": 4, "depth": 1}}'],
        ["aux_models=[{}]"],
        [f"aux_models={json.dumps([{'model': TINY['model']}])}", "mutual.freeze_aux=true"],
    ],
    ids=["plain", "parts", "neck", "vit", "twin classifier", "peer", "teacher"],
)
def test_it_learns_as_with_the_whole_model_at_every_step(stoker, settings):
    words = sets("data.limit=48", *settings, "model.tune=head")
    cached, whole = stoker.train(*words), stoker.train(*words, *UNCACHED, out="whole")
    assert computed(cached) > 0
    assert cached.result() == whole.result()


def test_so_does_reidentification(stoker):
    write_people(stoker.folder / "people")
    words = ("--data", "people", *sets("reid.instances=2", "train.batch_size=6"))
    cached, whole = stoker.train(*words), stoker.train(*words, *UNCACHED, out="whole")
    assert computed(cached) > 0
    assert cached.result() == whole.result()


ASSORTED = [
    {"type": "conv", "out": 16},
    {"type": "group_norm", "groups": 4},
    {"type": "conv", "out": 16, "groups": 16},
    {"type": "squeeze_excite"},
    {"type": "conv", "out": 40, "kernel": 1},
    {"type": "global_avg_pool"},
    {"type": "linear", "out": 24},
    {"type": "linear"},
]
GROUPED = [{"type": "conv", "out": 8}, {"type": "conv", "out": 8, "groups": 2}, *ASSORTED[-3:]]


@pytest.mark.parametrize(
    "model",
    [
        {"arch": "resnet20"},
        VIT | {"drop_path": 0, "config": VIT["config"] | {"width": 48}},
        CONVNEXT | {"drop_path": 0},
        {"layers": ASSORTED},
        {"layers": GROUPED},
    ],
    ids=["resnet", "vit", "convnext", "assorted", "grouped"],
)
def test_a_vector_depends_on_neither_its_batch_nor_the_threads(stoker, model):
    words = sets(f"model={json.dumps(model)}", "data.size=20", "data.limit=40", "train.epochs=1")
    stoker.train(*words, *sets("schedule=[]"), "--stop-at", 1, out="start")
    words += sets("model.tune=head", "model.weights=start", "schedule=[]")
    vectors = {}
    for turn, threads in enumerate((1, 1, 2, 3)):
        shutil.rmtree(cache(stoker), ignore_errors=True)
        more = sets(f"runtime.threads={threads}", f"train.batch_size={5 + 3 * turn}")
        run = stoker.train(*words, *more, out=f"run-{turn}")
        contents = only_file(stoker).read_bytes()
        size = len(contents) // computed(run)
        for at in range(0, len(contents), size):
            record = contents[at : at + size]
            vectors.setdefault((only_file(stoker).name, record[8:16]), []).append((at, record))
    assert all(len({record for _, record in copies}) == 1 for copies in vectors.values())
    assert sum(len({at for at, _ in copies}) > 1 for copies in vectors.values()) > 20
    assert len({name for name, _ in vectors}) == (3 if model.get("layers") == GROUPED else 1)


def test_what_shares_vectors_and_what_does_not(stoker, untouched):
    few = sets('data={"dataset": "shapes", "size": 12, "limit": 32}', "schedule=[]")
    stoker.train(*few, "--stop-at", 0, out="other weights")
    base = [*few, *sets("model.weights=other weights", "train.epochs=1")]
    count = computed(stoker.train(*base))
    same = ["seed=9", "loss.type=am_softmax", "train.batch_size=8", "runtime.threads=1"]
    same += ["model.classes=9", "model.layers.8.bias=false", "eval.show_test=true"]
    other = [f"model.weights={untouched.path}", "data.mean=[0.4]", "data.std=[0.3]"]
    other += ["data.interpolation=bicubic", "data.crop_fraction=0.9", "runtime.device=ref"]
    other += ["model.layers.3.type=gelu"]
    for turn, setting in enumerate(same + other):
        run = stoker.train(*base, "--set", setting, "--set", "data.val_fraction=0.1", out=str(turn))
        assert computed(run) == (0 if setting in same else count), setting


def test_ten_more_photos_cost_ten_passes(stoker):
    write_pictures(stoker, range(60))
    assert computed(stoker.train(*PHOTOS)) == 60
    write_pictures(stoker, range(60, 70))
    (stoker.folder / "photos/0/0.png").rename(stoker.folder / "photos/1/renamed.png")
    words = [*PHOTOS, *sets("data.val_fraction=0.3")]
    assert computed(stoker.train(*words, out="more")) == 10
    write_picture(stoker.folder / "photos/0/2.png", 1000)
    assert computed(stoker.train(*words, out="edited")) == 1


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_file_costs_only_what_was_damaged(stoker, first, warm, seed):
    draw, contents = random.Random(seed), bytearray(warm.read_bytes())
    kept = draw.randrange(len(contents) // 2, len(contents))
    spoiled = draw.sample(range(kept // RECORD), 7)
    for record in spoiled:
        contents[record * RECORD + draw.choice([0, 8, draw.randrange(RECORD)])] ^= 1 << seed
    warm.write_bytes(contents[:kept])
    run = stoker.train(*sets(f"runtime.cache_mb={seed % 2}"))
    assert computed(run) == computed(first.run) - kept // RECORD + len(spoiled)
    assert run.result() == first.run.result()
    assert computed(stoker.train(out="mended")) == 0


def test_another_backbones_file_under_its_name_is_of_no_use(stoker, first):
    stoker.train("--set", "seed=4", out="other")
    only_file(stoker).rename(cache(stoker) / only_file(first).name)
    run = stoker.train()
    assert (computed(run), run.result()) == (computed(first.run), first.run.result())


def test_a_file_that_is_emptied_under_a_live_run(stoker, first, warm):
    pause = sets('steering=[{"step": 15, "do": "pause"}]', "runtime.cache_mb=0")
    terminal = Terminal(stoker)
    terminal.start("train", "tiny.json", "--out", "run", *(f"'{word}'" for word in pause))
    terminal.expect("PAUSED")
    warm.write_bytes(b"")
    terminal.send("p")
    terminal.expect("DONE")
    terminal.hang_up()
    assert computed(stoker.run) > 0
    assert stoker.run.result() == first.run.result()


@pytest.mark.parametrize(
    ("limit", "memory", "warning"),
    [("0", "auto", None), ("0.1", "auto", "is full"), ("0.1", "0.1", "computed at each use")],
)
def test_with_too_little_room(stoker, first, limit, memory, warning):
    stoker.environment["STOKER_FEATURES_MB"] = limit
    run = stoker.train(*sets(f"runtime.cache_mb={memory}"))
    assert run.result() == first.run.result()
    assert (computed(run) == computed(first.run)) == (memory == "auto")
    if warning:
        assert log(run).count(warning) == 1
        assert only_file(stoker).stat().st_size == 100_000 // RECORD * RECORD
    else:
        assert not cache(stoker).exists()


@pytest.mark.parametrize("in_the_way", ["a file", "a folder", "a pipe"])
def test_a_cache_that_cannot_be_written(stoker, first, in_the_way):
    path = cache(stoker) if in_the_way == "a file" else cache(stoker) / only_file(first).name
    path.parent.mkdir(parents=True)
    {"a file": Path.touch, "a folder": Path.mkdir, "a pipe": os.mkfifo}[in_the_way](path)
    run = stoker.train()
    assert (computed(run), run.result()) == (computed(first.run), first.run.result())
    assert re.search(rf"warning: {path}.*compute some features again", log(run))


def test_a_limit_that_is_no_number(stoker):
    stoker.environment["STOKER_FEATURES_MB"] = "5G"
    assert 'STOKER_FEATURES_MB: "5G"' in stoker("train", "tiny.json", status=2).stderr
    assert not (stoker.folder / "runs").exists()


def test_what_has_gone_unused_for_longest_makes_room(stoker, warm):
    size = warm.stat().st_size
    names = ["oldest", "old", "recent", "notes"]
    for age, name in enumerate(names):
        path = cache(stoker) / (name + ".features" * (name != "notes"))
        path.write_bytes(bytes(size))
        os.utime(path, (age, age))
    stoker.environment["STOKER_FEATURES_MB"] = str(4.5 * size / 1e6)
    with (cache(stoker) / "oldest.features").open() as in_use:
        fcntl.lockf(in_use, fcntl.LOCK_SH, 1)
        stoker.train("--set", "seed=4")
    left = {path.stem for path in cache(stoker).iterdir()}
    assert len(left) == 5
    assert left > {"oldest", "recent", "notes", warm.stem}


def test_then_the_same_backbones_vectors_of_other_images(stoker):
    stoker.environment["STOKER_FEATURES_MB"] = str(70.5 * RECORD / 1e6)
    write_pictures(stoker, range(60))
    stoker.train(*PHOTOS)
    shutil.rmtree(stoker.folder / "photos")
    write_pictures(stoker, range(40, 100))
    assert computed(stoker.train(*PHOTOS, out="second")) == 40
    assert only_file(stoker).stat().st_size == 60 * RECORD
    assert computed(stoker.train(*PHOTOS, out="third")) == 0


def test_processes_that_share_a_cold_cache(stoker, first):
    names = ("a", "b", "c")
    for job in [stoker.start("train", "tiny.json", "--out", name) for name in names]:
        _, said = job.communicate(timeout=PATIENCE)
        assert job.returncode == 0, said
    assert all(Run(stoker.folder / name).result() == first.run.result() for name in names)
    assert computed(stoker.train()) == 0


def test_what_another_process_has_claimed_comes_last(stoker, first):
    contents = only_file(first).read_bytes()
    claimed = contents[-RECORD * 200 :][8:16]
    cache(stoker).mkdir(parents=True)
    with (cache(stoker) / only_file(first).name).open("w") as file:
        fcntl.lockf(file, fcntl.LOCK_EX, 1, 2 + struct.unpack("<Q", claimed)[0] // 4)
        assert stoker.train().result() == first.run.result()
    assert only_file(stoker).read_bytes()[-RECORD:][8:16] == claimed


def test_a_killed_pass_goes_on_where_it_stopped(stoker, first):
    pause = """--set 'steering=[{"step": 6, "do": "pause"}]'"""
    terminal = Terminal(stoker)
    terminal.start("train", "tiny.json", "--out", "run", pause)
    for words in ("PAUSED", "computing features", f"/{computed(first.run)} ", "early val"):
        terminal.expect(words)
    os.kill(owner := stoker.run.owner(), signal.SIGKILL)
    wait_until(lambda: state_of(owner) == "Z", "its end")
    terminal.hang_up()
    done = only_file(stoker).stat().st_size // RECORD
    assert (stoker.run.saved_steps(), done > 6 * 16) == ([], True)
    stoker("resume", "run")
    assert computed(stoker.run) == computed(first.run) - done > 0
    assert stoker.run.result() == first.run.result()


def test_an_early_score_is_told_and_not_recorded(first):
    before, _ = log(first.run).split(f"val at step {PER_EPOCH}:")
    scores = re.findall(r"early score at step \d+, on (\d+) of (\d+) val images: top1", before)
    assert 0 < int(scores[0][0]) < int(scores[0][1]) == first.run.summary["samples"]["val"]
    assert log(first.run).count("early score") == len(scores)
    assert "early" not in (first.run.path / "metrics.jsonl").read_text()


def test_looking_and_searching_in_the_pass_change_nothing(stoker, first):
    looks = "wait step 2\nkey e\nwait event eval\nkey f\nwait event lr-find\nkey Esc\n"
    looks += f"{command('lr-find grid')}wait event lr-find\nwait state done"
    run = stoker.train(script=looks)
    assert run.result() == first.run.result()
    assert computed(run) * RECORD == only_file(stoker).stat().st_size


def test_a_lengthened_run_computes_the_mirror_images_that_it_lacks(stoker):
    run = stoker.train(*sets("schedule=[]", "train.epochs=1"))
    stoker("resume", "run", "--set", "train.epochs=4")
    assert computed(run) > 0
    straight = stoker.train(*sets("schedule=[]"), out="straight")
    assert (computed(straight), straight.tensors(STEPS)) == (0, run.tensors(STEPS))


def test_a_corrupt_image_is_left_out_as_ever(stoker):
    write_pictures(stoker, range(60))
    for number in range(0, 60, 6):
        (stoker.folder / f"photos/0/{number}.png").write_text(f"not image {number}")
    run, whole = stoker.train(*PHOTOS), stoker.train(*PHOTOS, *UNCACHED, out="whole")
    assert run.result() == whole.result()
    assert log(run).count("warning: left out") == log(whole).count("warning: left out") == 10


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_photo_that_changes_under_a_live_run_spoils_no_other(stoker, is_deleted):
    write_pictures(stoker, range(60))
    pause = [*PHOTOS, *sets('steering=[{"step": 0, "do": "pause"}]')]
    terminal = Terminal(stoker)
    terminal.start("train", "tiny.json", "--out", "run", *(f"'{word}'" for word in pause))
    terminal.expect("PAUSED")
    photo = stoker.folder / "photos/0/2.png"
    photo.unlink() if is_deleted else write_picture(photo, 1000)
    terminal.send("p")
    wait_until(lambda: terminal.text() and "computed in all" in log(stoker.run), "its end")
    terminal.hang_up()
    assert stoker.run.summary["state"] == ("failed" if is_deleted else "done")
    assert not is_deleted or "0/2.png" in stoker.run.summary["error"]
    write_pictures(stoker, [2])
    run = stoker.train(*PHOTOS, out="again")
    assert run.result() == stoker.train(*PHOTOS, *UNCACHED, out="whole").result()


def test_the_best_is_saved_though_epochs_are_not(stoker):
    words = sets("optimizer.lr=3", "schedule=[]", "train.epochs=12", "ema=false")
    run, every = stoker.train(*words), stoker.train(*words, *sets("checkpoint.keep=all"), out="all")
    best = run.summary["best"]["step"]
    assert every.saved_steps() == [*range(PER_EPOCH, 13 * PER_EPOCH, PER_EPOCH)]
    assert best < 12 * PER_EPOCH
    assert (run.result(), run.tensors(best)) == (every.result(), every.tensors(best))
    told = [
        stoker.json("inspect", each.path / "checkpoints/best.safetensors") for each in (run, every)
    ]
    assert told[0]["metadata"]["validation"] == told[1]["metadata"]["validation"]
    for name in ("best", "latest", "test"):  # past the line that holds the experiment
        views = [(each.path / f"views/{name}.cases").read_bytes() for each in (run, every)]
        assert views[0].split(b"\n", 1)[1] == views[1].split(b"\n", 1)[1]


def test_eval_shares_the_runs_vectors(stoker):
    run = stoker.train(*sets("runtime.precision=f32"))
    whole = stoker.json("eval", "run", *UNCACHED)
    contents = only_file(stoker).read_bytes()
    assert stoker.json("eval", "run") == whole
    assert only_file(stoker).read_bytes() == contents
    only_file(stoker).write_bytes(b"")
    assert stoker.json("eval", "run") == whole
    assert only_file(stoker).stat().st_size == run.summary["samples"]["test"] * RECORD


@pytest.mark.parametrize(
    ("setting", "why"),
    [
        ('data.augment=[{"type": "flip"}, {"type": "cutout"}]', "cutout, in data.augment, makes"),
        ("mix.type=mixup", "mixup makes"),
        (f"aux_models={json.dumps([{'model': TINY['model']}])}", "aux_models.0.model is neither"),
        ("runtime.cache_features=false", "runtime.cache_features is false"),
    ],
)
def test_it_says_why_features_are_not_cached(stoker, setting, why):
    assert f"not cached, since {why}" in stoker("check", "tiny.json", "--set", setting).stdout
    assert f"not cached, since {why}" in log(stoker.train("--set", setting, "--stop-at", 1))
    assert not cache(stoker).exists()


def test_check_and_bench_leave_the_cache_alone(stoker):
    assert f"features    cached in {cache(stoker)}" in stoker("check", "tiny.json").stdout
    assert stoker.json("check", "tiny.json")["caches_features"]
    assert not stoker.json("check", "tiny.json", *sets("model.tune=all"))["caches_features"]
    stoker("bench", "tiny.json", "--steps", 1)
    assert not cache(stoker).exists()
