"""Runs the program as its users do. $STOKER names the binary."""

import contextlib
import itertools
import json
import os
import random
import resource
import signal
import socket
import struct
import subprocess
import time
import zlib
from pathlib import Path

ROOT = Path(__file__).parent.parent
PROGRAM = str(Path(os.environ.get("STOKER", ROOT / "build/strict/stoker")).resolve())
IS_SANITIZED = b"san_init" in Path(PROGRAM).read_bytes()
SAVED = ROOT / "tests/fixtures/saved"  # one small model, as PyTorch saves it in many ways
HUBS = ROOT / "tests/fixtures/hubs"  # tiny models, as timm and transformers save them
FACTS = json.loads((SAVED / "facts.json").read_text())
PATIENCE = 120  # seconds, before a test gives up on a program that hangs

TINY = {
    "seed": 3,
    "data": {
        "dataset": "shapes",
        "size": 12,
        "limit": 160,
        "augment": [{"type": "pad_crop", "padding": 1}, {"type": "flip"}],
    },
    "model": {
        "layers": [
            {"type": "conv", "out": 8, "name": "stem"},
            {"type": "max_pool"},
            {"type": "batch_norm"},
            {"type": "relu"},
            {"type": "residual", "layers": [{"type": "conv", "out": 8}, {"type": "batch_norm"}]},
            {"type": "relu"},
            {"type": "dropout", "prob": 0.1},
            {"type": "flatten"},
            {"type": "linear", "name": "classifier"},
        ]
    },
    "loss": {"label_smoothing": 0.1},
    "optimizer": {"lr": 0.02, "momentum": 0.9, "nesterov": True, "weight_decay": 0.0005},
    "schedule": [{"type": "quadratic_warmup", "end": 1}, {"type": "cosine", "begin": 1}],
    "ema": {"decay": 0.9},
    "train": {"epochs": 4, "batch_size": 16},
    "lr_search": {"min": 1e-4, "steps": 40},
}
PER_EPOCH, STEPS = 10, 40

# A probe whose features are cached.
PROBING = TINY | {
    "data": TINY["data"] | {"augment": [{"type": "flip"}]},
    "model": TINY["model"] | {"tune": "head"},
}

# Wide enough to lose filters.
COMPRESSIBLE = json.loads(json.dumps(TINY["model"]).replace('"out": 8', '"out": 16'))

VIT = {
    "arch": "vit_small_patch14_reg4_dinov2",
    "config": {"width": 8, "depth": 2, "heads": 2, "patch": 4, "image_size": 20, "layer_scale": 1},
    "drop_path": 0.3,
}
CONVNEXT = {
    "arch": "convnextv2_atto",
    "config": {"widths": [8, 12], "depths": [1, 2], "patch": 2},
    "drop_path": 0.3,
}

AUGMENTS = ["random_resized_crop", "flip", "pad_crop", "rotate", "color_jitter", "cutout"]
AUGMENTS += ["random_erasing", "rand_augment", "augmix"]

# Every kind of training state is at work here, so a new kind belongs here too.
EVERYTHING = TINY | {
    "data": TINY["data"]
    | {"size": 8, "limit": 24, "sampler": "balanced", "augment": [{"type": t} for t in AUGMENTS]},
    "optimizer": {"type": "adamw", "lr": 0.01, "amsgrad": True, "sam": True, "clip_norm": 2},
    "schedule": [{"type": "linear_warmup", "end": 1}, {"type": "plateau", "patience": 1}],
    "mix": {"type": "fmix", "prob": 0.7},
    "model": COMPRESSIBLE,
    "compression": [
        {"type": "quantization", "begin": 1.4, "calibration": 8},
        {"type": "sparsity", "begin": 2, "end": 4.3, "every": 2},
        {"type": "pruning", "target": 0.3, "begin": 3, "end": 4},
    ],
    "aux_models": [
        {
            "loss": {"type": "am_softmax", "class_weights": "balanced"},
            "optimizer": {"type": "muon", "groups": [{"match": "stem", "lr_mult": 0.1}]},
            "schedule": [{"type": "plateau", "patience": 1, "metric": "train_loss"}],
        }
    ],
    "mutual": {"freeze_aux": {"first": 2, "last": 2}, "off": {"first": 4, "last": 4}},
    "train": {
        "epochs": 100,
        "batch_size": 8,
        "accumulate": 2,
        "fixbase_epochs": 2,
        "open_layers": ["stem", "classifier"],
        "early_stop": {"patience": 5},
    },
    "lr_search": {"min": 1e-4, "steps": 12, "trials": 7},
}

# On the text that write_prose() makes, in which an epoch is 5 steps.
RECURRENT = {
    "seed": 3,
    "data": {"text": "prose.txt", "sequence_length": 7, "val_fraction": 0.3},
    "model": {
        "layers": [
            {"type": "embedding", "out": 6, "name": "embed"},
            {"type": "lstm", "out": 12, "depth": 2, "dropout": 0.2, "name": "rnn"},
            {"type": "linear", "name": "decoder"},
        ]
    },
    "optimizer": {"type": "adamw", "lr": 0.03},
    "train": {"epochs": 3, "batch_size": 6},
    "lr_search": {"min": 1e-4, "steps": 7, "trials": 2},
}

# The state that only text has, in a model and in a peer that also teaches, idles and attends.
EVERYTHING_OF_TEXT = RECURRENT | {
    "loss": {"label_smoothing": 0.1, "class_weights": "balanced"},
    "optimizer": RECURRENT["optimizer"] | {"sam": True, "clip_norm": 2},
    "compression": [{"type": "sparsity", "begin": 1, "end": 2, "every": 2}],
    "aux_models": [
        {
            "model": {
                "layers": [
                    {"type": "embedding", "out": 4, "positions": True},
                    {"type": "attention", "heads": 2, "causal": True},
                    {"type": "gru", "out": 5},
                    {"type": "linear", "name": "decoder"},
                ]
            },
            "optimizer": {"type": "muon"},
        }
    ],
    "mutual": {"freeze_aux": {"first": 2, "last": 3}, "off": {"first": 3, "last": 3}},
    "train": {"epochs": 4, "batch_size": 6, "accumulate": 2},
}

RECIPES = sorted(path.stem for path in (ROOT / "experiments").glob("*.json"))

# For each recipe that starts from a hub's weights: their repository, and the model that stands in.
SMALL_VIT = {"width": 16, "depth": 1, "heads": 2}
STAND_INS = {
    "finetune": ("timm/resnet18.a1_in1k", {"arch": "resnet18"}),
    "market1501": ("timm/resnet50.a1_in1k", {"arch": "resnet50"}),
    "probe": ("facebook/dinov2-small", {"arch": "vit", "config": SMALL_VIT | {"patch": 14}}),
    "vit": ("timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k", {"arch": "vit", "config": SMALL_VIT}),
}
STAND_INS |= {"transfer": STAND_INS["finetune"], "lora": STAND_INS["probe"]}

# In f16 its first gradients overflow, so the scale of its loss is state.
OVERFLOWING = ("--set", 'loss={"type": "am_softmax", "scale": 500}')

# A run that outlasts any test, so that a signal cannot come too late.
ENDLESS = ("--set", "train.epochs=1000000")


def sets(*settings):
    return [word for setting in settings for word in ("--set", setting)]


def command(line):
    """The lines of a script that give an engine command."""
    return f'type ":{line}"\nkey Enter\n'


def cap_memory():
    if not IS_SANITIZED:  # a sanitizer maps terabytes
        resource.setrlimit(resource.RLIMIT_DATA, (200 << 20,) * 2)


def write_json(path, document):
    path.write_text(json.dumps(document))


def contents_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def read_tensors(path):
    """Each one's bytes in a safetensors file, by its name."""
    contents = path.read_bytes()
    start = 8 + struct.unpack("<Q", contents[:8])[0]
    header, data = json.loads(contents[8:start]), contents[start:]
    header.pop("__metadata__", None)
    return {name: data[slice(*entry["data_offsets"])] for name, entry in header.items()}


def write_rows(path, rows):
    """A grey PNG, from a bytes object for each row."""

    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", len(rows[0]), len(rows), 8, 0, 0, 0, 0))
        + chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows)))
        + chunk(b"IEND", b"")
    )


def write_png(path, level, side=8):
    write_rows(path, [bytes([(level + row) % 256]) * side for row in range(side)])


def write_picture(path, seed, scale=2, noise=0, lift=0):
    """Random blocks, which follow the seed. Another scale or noise gives a copy of that picture."""
    blocks, grain = random.Random(seed), random.Random(path.name)
    levels = [[lift + blocks.randrange(20, 160) for _ in range(8)] for _ in range(8)]
    side = range(8 * scale)
    write_rows(
        path,
        [
            bytes(levels[y // scale][x // scale] + grain.randint(-noise, noise) for x in side)
            for y in side
        ],
    )


def write_photos(folder, count=24, shift=0):
    """Two classes that anything can tell apart. An odd shift gives other pictures."""
    for index in range(count):
        write_png(folder / "dark" / f"{index}.png", 2 * index + shift)
        write_png(folder / "light" / f"{index}.png", 180 + 2 * index + shift)


def write_prose(path, length=330, seed=0):
    """So many characters of sentences that follow a little grammar."""
    draw = random.Random(seed).choice
    subjects, verbs = ["the cat", "a dog", "an élan"], ["sees", "eats", "hears"]
    lines = (f"{draw(subjects)} {draw(verbs)} {draw(subjects)}.\n" for _ in range(length))
    path.write_text("".join(lines)[:length], encoding="utf-8")
    return path.read_text(encoding="utf-8")


def write_people(folder, frames=0):
    """For re-identification: six identities to train on, and three others, each seen by three
    cameras. With `frames`, each sighting is a tracklet."""
    for person, camera in itertools.product(range(1, 10), (1, 2, 3)):
        part = (
            "bounding_box_train" if person <= 6 else "query" if camera == 1 else "bounding_box_test"
        )
        path = folder / part / f"{person:04}_c{camera}s1"
        for name in [f"{path}/{frame}.png" for frame in range(frames)] or [f"{path}.png"]:
            write_png(Path(name), 25 * person + zlib.crc32(name[-14:].encode()) % 40)


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting for {what}"
        time.sleep(0.01)
    return result


def state_of(pid):
    """A process's state letter; Z if it has ended."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0]
    except OSError:
        return "Z"


def children_of(pid):
    """Its main thread's, with those that have ended and not been waited for."""
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def own_memory(pid):
    """Resident bytes, less files' pages, which come and go at the kernel's will."""
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().split("RssAnon:")[1].split()[0])


class Run:
    """A run folder."""

    def __init__(self, path):
        self.path = path
        self.checkpoints = path / "checkpoints"

    @property
    def summary(self):
        return json.loads((self.path / "summary.json").read_text())

    @property
    def experiment(self):
        return json.loads((self.path / "experiment.json").read_text())

    @property
    def hash(self):
        return self.summary["weights_hash"]

    def records(self, kind):
        """Whole lines only, since the run may be writing."""
        metrics = self.path / "metrics.jsonl"
        lines = metrics.read_text().split("\n")[:-1] if metrics.exists() else []
        return [record for record in map(json.loads, lines) if record["type"] == kind]

    def saved_steps(self):
        return sorted(int(path.stem[5:]) for path in self.checkpoints.glob("step-*.safetensors"))

    def checkpoint(self, step):
        return self.checkpoints / f"step-{step:09}.safetensors"

    def tensors(self, step):
        return read_tensors(self.checkpoint(step))

    def result(self):
        """All that must not depend on who looked, or on how often the run was resumed."""
        clocks = ("time", "step_seconds", "data_seconds")
        records = self.records("step") + [r for r in self.records("eval") if not r["by_hand"]]
        records += self.records("compression")
        return (
            {key: self.summary[key] for key in ("step", "weights_hash", "best", "val", "test")},
            [{key: r[key] for key in r if key not in clocks} for r in records],
        )

    def wait_for_step(self, step):
        wait_until(lambda: len(self.records("step")) >= step, f"step {step}")

    def address(self):
        """Of its socket, while it is live."""
        prefix = f"@stoker/{(self.path / '.lock').stat().st_ino:x}/"
        words = Path("/proc/net/unix").read_text().split()
        return "\0" + next(word for word in words if word.startswith(prefix))[1:]

    def connect(self, said=b""):
        client = socket.socket(socket.AF_UNIX)
        client.settimeout(PATIENCE)
        client.connect(self.address())
        client.sendall(said)
        return client

    def owner(self):
        """The process that holds the lock, or last held it."""
        return int((self.path / ".lock").read_text().split()[1])


class Stoker:
    verdicts = None  # a folder in which all the tests of a simulated GPU share its self-checks

    def __init__(self, folder):
        self.folder = folder
        self.run = Run(folder / "run")
        self.wrapper = []  # a command that starts the program
        personal = ("NO_COLOR", "XDG_CACHE_HOME", "HF_")
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(personal)}
        self.environment |= {"LC_ALL": "C.UTF-8", "HOME": str(folder), "no_proxy": "127.0.0.1"}
        self.environment["HF_HUB_OFFLINE"] = "1"  # a test that wants a hub says so
        if self.verdicts and not (folder / ".cache").exists():
            (folder / ".cache/stoker").mkdir(parents=True)
            (folder / ".cache/stoker/gpus").symlink_to(self.verdicts)

    def start(self, *words, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [*self.wrapper, PROGRAM, *map(str, words)],
            **{"cwd": self.folder, "env": self.environment, "text": True, **pipes, **options},
        )

    def __call__(self, *words, status=0, script=None, **options):
        """Runs it to its end, which must have this exit status."""
        process = self.start(*words, *(("--script", "-") if script else ()), **options)
        stdout, stderr = process.communicate(script, PATIENCE)
        assert process.returncode == status, stdout + stderr
        return subprocess.CompletedProcess(words, status, stdout, stderr)

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options).stdout)

    def train(self, *words, out="run", **options):
        self("train", "tiny.json", "--out", out, *words, **options)
        return Run(self.folder / out)

    def start_from(self, weights, *settings, out="run"):
        """Step 0 of small.json, with these weights."""
        words = sets(f"model.weights={weights}", *settings)
        self("train", "small.json", "--out", out, "--stop-at", 0, *words)
        return Run(self.folder / out)

    def provide_for(self, recipe):
        """Makes the data and the weights that a shipped recipe starts from."""
        brief = sets("data.limit=12", "train.epochs=1", "runtime.device=cpu")
        if recipe in ("distil", "quantize", "sparsify", "prune"):
            self("demo", *brief)
        if folder := {"omniglot": "omniglot-reid", "market1501": "Market-1501-v15.09.15"}.get(
            recipe
        ):
            write_people(self.folder / folder)
        if recipe.startswith("shakespeare"):
            (self.folder / "tinyshakespeare.txt").write_text("To be, or not to be.\n" * 200)
        if recipe in STAND_INS:
            repository, model = STAND_INS[recipe]
            words = sets(f"model={json.dumps(model)}")
            self("train", "resnet18", "--out", "start", "--stop-at", 0, *brief, *words)
            hub = self.folder / f".cache/huggingface/hub/models--{repository.replace('/', '--')}"
            (hub / "snapshots/main").mkdir(parents=True)
            self("export", "start", "-o", hub / "snapshots/main/model.safetensors")

    def start_endless(self, *words):
        return self.start(
            "train", "tiny.json", "--out", "run", *ENDLESS, *words, stdout=subprocess.DEVNULL
        )

    def end_processes(self):
        """Those of the program that work in this folder, so that a failed test leaves none."""
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (process / "exe").samefile(PROGRAM) and (process / "cwd").samefile(self.folder):
                    os.kill(int(process.name), signal.SIGKILL)
