"""Each row of docs/limits.md, gone past in little memory. A sanitizer cannot be held to a total, so
there only each allocation is."""

import contextlib
import gzip
import itertools
import json
import re
import select
import struct
import zipfile
import zlib

import pytest

from auditing import WEIGHTS
from harness import (
    ENDLESS,
    PATIENCE,
    RECURRENT,
    ROOT,
    SAVED,
    TINY,
    cap_memory,
    sets,
    write_json,
    write_photos,
    write_png,
)
from web import Answer, Server
from weights import named, pth, safetensors, tensor

PAGE = (ROOT / "docs/limits.md").read_text().split("\n## ")[0]
LIMITS = dict(re.findall(r"^\|.*?\| (.+?) \| (\d.*?) \|", PAGE, re.M))
TESTED = set()


def limit(what):
    """Marks the test of a row, which is given `refuses` for that row."""
    TESTED.add(what)
    return pytest.mark.parametrize("what", [what])


def rows(cases):
    """The same for a table of cases, each of which begins with its row."""
    TESTED.update(case[0] for case in cases)
    return pytest.mark.parametrize(("what", "make", "words"), cases, ids=[c[0] for c in cases])


def numbers(text):
    return {float(word.replace(",", "")) for word in re.findall(r"\d+(?:[,.]\d+)*", text)}


@pytest.fixture
def capped(stoker):
    options = stoker.environment.get("ASAN_OPTIONS", "")
    stoker.environment["ASAN_OPTIONS"] = f"{options}:max_allocation_size_mb=200"
    stoker.environment["OMP_THREAD_LIMIT"] = "1"  # each thread's stack counts
    return lambda *words, **options: stoker(*words, preexec_fn=cap_memory, **options)


@pytest.fixture
def refuses(capped, what):
    """The message must match `pattern`, and from there on have the page's figures."""

    def check(pattern, *words, status=2, **options):
        message = capped(*words, status=status, **options).stderr
        found = re.search(f"{pattern}.*", message)
        assert found, message
        assert numbers(LIMITS[what]) <= numbers(found[0]), message

    return check


def put(path, contents):
    """A number is the size of a file that takes no room."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        if isinstance(contents, int):
            file.truncate(contents)
        else:
            file.write(contents.encode() if isinstance(contents, str) else contents)


def changed(**changes):
    return lambda: json.dumps(TINY | changes)


def model(*layers, size=12):
    data = TINY["data"] | {"size": size, "mean": 0.5, "std": 0.5}
    return changed(data=data, model={"layers": [*layers, {"type": "flatten"}, {"type": "linear"}]})


def nested(depth):
    return {"type": "residual", "layers": [nested(depth - 1)]} if depth else {"type": "relu"}


def conv(out, **keys):
    return {"type": "conv", "out": out, "kernel": 1, **keys}


CHAIN = {f"p{index}://": f"p{index + 1}://" for index in range(9)}


@rows(
    [
        ("nesting depth", lambda: "[" * 101 + "]" * 101, "nested"),
        ("an experiment file", lambda: 4_000_001, "larger than"),
        (
            "nesting of sections and residual blocks",
            model(nested(14)),
            "model.layers.0.layers.* nested",
        ),
        ("a string or a path", changed(data={"path": "a" * 4001}), "data.path: .* characters"),
        ("the name of a run or a layer", changed(name="a" * 101), "name: .* at most"),
        ("prefixes in `paths`", changed(paths={f"p{i}://": "a" for i in range(101)}), "prefixes"),
        ("a chain of prefixes", changed(paths=CHAIN, data={"path": "p0://a"}), "prefixes"),
        ("auxiliary models", changed(aux_models=[{}] * 8), "aux_models: .* at most"),
        ("parameter groups", changed(optimizer={"groups": [{}] * 1001}), "groups: .* at most"),
        ("gradient accumulation steps", changed(train={"accumulate": 65}), "accumulate: 65 is not"),
        ("commands in `steering`", changed(steering=[{}] * 10_001), "steering: .* at most"),
        ("layers in one list", model(*[{"type": "relu"}] * 999), "layers: .* at most"),
        ("a side of the input", model(size=4097), "data.size: 4097 is not"),
        ("parameters", model(conv(65536), conv(32768)), "parameters are more"),
        (
            "elements of a tensor",
            model(conv(65536, kernel=2, padding=1), size=4096),
            "tensor .* is past",
        ),
        ("features after `flatten`", model(conv(128), size=4096), "features are more"),
        (
            "channels of an attention head",
            model({"type": "patch_embed", "out": 257, "patch": 4}, {"type": "attention"}, size=8),
            "a head of 257 channels",
        ),
        ("the kernel of `max_pool`", model({"type": "max_pool", "kernel": 17}, size=20), "kernel"),
        ("a command", changed(steering=[{"step": 1, "do": "a" * 1024}]), "0.do: a command"),
        (
            "classes for mAP, tuned thresholds and a confusion matrix",
            changed(model=TINY["model"] | {"classes": 2049}, eval={"metric": "map"}),
            "map is computed for at most",
        ),
    ]
)
def test_an_experiment(stoker, refuses, make, words):
    put(stoker.folder / "big.json", make())
    refuses(f"big.json: .*{words}", "train", "big.json")
    assert not (stoker.folder / "runs").exists()


@limit("`--set` options")
def test_settings(refuses):
    refuses("--set.*: at most", "check", "tiny.json", *sets(*["seed=1"] * 257))


@limit("cycles of `cosine_restarts` that grow")
def test_restarts(capped, what):
    entry = {"type": "cosine_restarts", "unit": "step", "cycle": 1, "mult": 1.002}
    words = sets(f"schedule={json.dumps([entry])}", "train.epochs=600")
    lines = capped("schedule", "tiny.json", *words).stdout.splitlines()[-1000:]
    rates = [float(line.split(",")[2]) for line in lines]
    restarts = sum(later > rate for rate, later in itertools.pairwise(rates))
    assert restarts == pytest.approx(1000 / 1.002 ** numbers(LIMITS[what]).pop(), abs=1)


def idx(*dims):
    return struct.pack(f">I{len(dims)}I", 0x800 + len(dims), *dims)


def png(side):
    body = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    start = b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + body + struct.pack(">I", zlib.crc32(body))
    return start + b"\0\0\0\0IDAT" + struct.pack(">I", zlib.crc32(b"IDAT"))


def patched(name, mark, offset, form, side):
    contents = bytearray((SAVED.parent / "images" / name).read_bytes())
    struct.pack_into(form, contents, contents.index(mark) + offset, side, side)
    return bytes(contents)


def file(name, contents, data=None):
    """`data` is what the experiment names, if not the file. Large contents come from a function."""
    return lambda: (name, contents() if callable(contents) else contents, data or name)


def photo(contents):
    return file("set/dark/big.png", contents, "set")


def many_classes():
    return "set/dark/0.png " + ",".join(f"c{index}" for index in range(100_001))


PIXELS = "pixels of an image"
ARRAY = "an IDX or CIFAR file, unpacked"


@rows(
    [
        (PIXELS, photo(png(11314)), "million pixels"),
        (PIXELS, photo(patched("0-progressive.jpg", b"\xff\xc2", 5, ">HH", 11314)), "pixels"),
        (PIXELS, photo(patched("0-lossy.webp", b"\x9d\x01\x2a", 3, "<HH", 11314)), "pixels"),
        (PIXELS, photo(patched("0-runs.bmp", b"BM", 18, "<II", 11314)), "pixels"),
        (PIXELS, file("a-images-idx3", idx(1, 11314, 11314)), "pixels"),
        ("an image file", photo(512_000_001), "larger than"),
        ("images in a split", file("a-images-idx3", idx(100_000_001, 1, 1)), "images"),
        ("classes", file("a.txt", many_classes), "classes"),
        ("depth of folders in a split", file("set/dark/" + "a/" * 64 + "b", "", "set"), "nested"),
        ("a list or a table", file("a.txt", 2_000_000_001), "larger than"),
        ("a list or a table", file("a.csv", 2_000_000_001), "larger than"),
        ("columns of a table", file("a.csv", "a," * 100_000 + "a"), "line 1: .* columns"),
        (
            "keys of a table in JSON",
            file("a.jsonl", json.dumps(dict.fromkeys(map(str, range(1001)), 0))),
            "line 1: .* keys",
        ),
        ("a cell of labels", file("a.csv", "set/dark/0.png," + "a" * 4097), "line 1: .* labels"),
        ("values in JSON", file("a.json", lambda: "[" + "0," * 20_000_000 + "0]"), "values"),
        (ARRAY, file("a-images-idx3.gz", gzip.compress(idx(16001, 1000, 1000))), "its header"),
        (ARRAY, file("data_batch_1.bin", 3073 * 5_206_639), "larger than"),
        ("CIFAR's file of class names", file("batches.meta.txt", 100_001, "a_batch.bin"), "larger"),
    ]
)
def test_data(stoker, refuses, make, words):
    name, contents, data = make()
    write_photos(stoker.folder / "set", 2)
    put(stoker.folder / "a_batch.bin", 3073)
    put(stoker.folder / name, contents)
    settings = sets("data.on_corrupt=error", "runtime.threads=1")
    refuses(
        f"{name.removesuffix('/b')}: .*{words}", "check", "tiny.json", "--data", data, *settings
    )


@limit("a table of fixes")
def test_fixes(stoker, refuses):
    put(stoker.folder / "fixes.csv", 200_000_001)
    refuses("fixes.csv: larger than", "check", "tiny.json", *sets("data.fixes=fixes.csv"))


@limit("corrupt images loaded in a row")
def test_next_to_nothing_but_corrupt_images(stoker, refuses):
    for index in range(1000):
        put(stoker.folder / f"set/{index % 2}/{index}.png", "<html>")
    for name in range(2):
        write_png(stoker.folder / f"set/{name}/sound.png", name)
    known = sets("data.channels=1", "data.mean=0.5", "data.std=0.5", "data.val_fraction=0")
    known += sets("data.limit=null")
    refuses(
        r"\d+ images in a row are corrupt: .*set/", "train", "tiny.json", "--data", "set", *known
    )


def doubled(times):
    """The top of the stack, in tuples of two of the same."""
    return b"2\x86" * times


def header_of(values):
    header = b'{"a":[' + b"0," * values + b"0]}"
    return safetensors(len(header), header)


def one_tensor_among(nones):
    return b"(" + tensor() + b"N" + b"2" * nones + b"t"


def packed_zeros(count):
    return pth(named(tensor(count)), bytes(4 * count), compression=zipfile.ZIP_DEFLATED)


@rows(
    [
        ("tensors in a file", lambda: pth(tensor() + doubled(17)), "tensors"),
        (
            "dimensions of a tensor",
            lambda: pth(named(tensor(sizes=(1,) * 7, strides=(1,) * 7))),
            "norm.bias is of a type or rank",
        ),
        ("a safetensors header", lambda: safetensors(100_000_001, b"{}"), "claims a header"),
        ("values in a safetensors header", lambda: header_of(1_200_000), "values"),
        (
            "memory for a pickle, without its tensors",
            lambda: pth(b"N" * 3_000_000),
            "its pickle takes",
        ),
        ("depth of a pickle", lambda: pth(tensor() + b"\x85" * 100_000), "nested"),
        (
            "values in a pickle, counting repeats",
            lambda: pth(one_tensor_among(10_000) + doubled(11)),
            "repeats",
        ),
        ("a compressed member of a ZIP", lambda: packed_zeros(2**22 + 1), "data/0 claims"),
    ]
)
def test_weights(stoker, refuses, make, words):
    put(stoker.folder / "big.pth", make())
    refuses(f"big.pth: .*{words}", "train", "small.json", *sets("model.weights=big.pth"))
    assert not (stoker.folder / "runs").exists()


@limit("a hub's `config.json`")
def test_a_config(stoker, refuses):
    snapshot = stoker.folder / ".cache/huggingface/hub/models--org--repo/snapshots/main"
    put(snapshot / "model.safetensors", (SAVED / "plain.safetensors").read_bytes())
    put(snapshot / "config.json", 32_000_001)
    refuses("config.json: larger than", "inspect", "hf://org/repo")


@rows(
    [
        ("an index of shards", lambda: 32_000_001, "larger than"),
        (
            "shards",
            lambda: json.dumps({"weight_map": {n: str(n) for n in range(257)}}).encode(),
            "more than",
        ),
    ]
)
def test_shards(stoker, refuses, make, words):
    put(stoker.folder / "big/model.safetensors.index.json", make())
    refuses(f"index.json: {words}", "inspect", "big")


@pytest.fixture
def server():
    server = Server()
    yield server
    server.close()


@limit("a download")
def test_a_download(stoker, refuses, server):
    server.answers["/w"] = [Answer(b"0", stalls=True, Content_Length=100_000_000_001)]
    refuses("/w: larger than", "inspect", f"{server.url}/w")
    assert len(server.requests) == 1
    assert not list(stoker.folder.glob(".cache/stoker/downloads/*"))


@limit("redirects")
def test_redirects(stoker, refuses, server):
    server.answers["/w"] = [Answer(code=302, Location="/w")]
    refuses("/w: the server redirects more than", "inspect", f"{server.url}/w", status=1)
    assert len(server.requests) == 11
    assert not list(stoker.folder.glob(".cache/stoker/downloads/*"))


@rows(
    [
        ("the file of `--list`", lambda run: ["eval", "--list", "big"], "big: larger than"),
        (
            "names in `--metrics`",
            lambda run: ["eval", run, "--metrics", ",".join(f"top{k}" for k in range(1, 34))],
            "--metrics: at most",
        ),
        (
            "layers in `--features`",
            lambda run: ["eval", run, "-o", "a.npy", "--features", ",".join(["stem"] * 17)],
            "--features: at most",
        ),
        ("`--batch-size`", lambda run: ["eval", run, "--batch-size", 65537], "more than"),
        (
            "`--visrank-topk`",
            lambda run: ["eval", run, "--visrank", "a", "--visrank-topk", 101],
            "--visrank-topk: at most",
        ),
        (
            "runs in one chart",
            lambda run: ["plot", *[run] * 7, "-o", "a.png"],
            r"at most \d runs",
        ),
    ]
)
def test_a_command_line(stoker, refuses, untouched, make, words):
    put(stoker.folder / "big", 10_000_001)
    refuses(words, *make(untouched.path))


@rows(
    [
        ("`split.csv`", lambda: ("split.csv", 16_000_000_001), "resume run"),
        ("`split.csv`", lambda: ("split.csv", 16_000_000_001), "batch run 1"),
        ("`split.csv`", lambda: ("split.csv", 16_000_000_001), "eval run"),
        ("`summary.json`", lambda: ("summary.json", 200_000_001), "replay run"),
    ]
)
def test_a_runs_file(stoker, refuses, make, words):
    name, size = make()
    put(stoker.train("--stop-at", 1).path / name, size)
    refuses(f"{name}: larger than", *words.split())


def plot(stoker, capped, *records):
    """The picture of a short run, once these are in the midst of its metrics."""
    metrics = stoker.run.path / "metrics.jsonl"
    lines = metrics.read_text().splitlines(keepends=True)
    put(metrics, "".join([*lines[:2], *records, *lines[2:]]))
    capped("plot", "run", "-o", "plot.png")
    put(metrics, "".join(lines))
    return (stoker.folder / "plot.png").read_bytes()


@limit("a line of `metrics.jsonl`")
def test_a_long_record(stoker, capped, what):
    most = int(1e6 * numbers(LIMITS[what]).pop())
    record = json.dumps(stoker.train("--stop-at", 15).records("eval")[0] | {"step": 2})
    usual = plot(stoker, capped)
    assert plot(stoker, capped, record.rjust(most - 1) + "\n") != usual
    assert plot(stoker, capped, record.rjust(most) + "\n") == usual


@limit("steps missing in a row from `metrics.jsonl`")
def test_a_step_that_is_damaged(stoker, capped, what):
    most = int(numbers(LIMITS[what]).pop())
    second = stoker.train("--stop-at", 15).records("step")[1]
    usual = plot(stoker, capped)
    for step in (most + 4, 2**31, 2**53 - 1):
        assert plot(stoker, capped, json.dumps(second | {"step": step}) + "\n") == usual


@pytest.fixture
def live(stoker, capped):
    """A paused run, which says nothing unasked."""
    capped("train", "tiny.json", "--out", "run", "--detach", *ENDLESS, *sets("runtime.threads=1"))
    stoker("ctl", "run", "pause")
    return stoker.run


def is_let_go(client, seconds):
    """Without reading from it."""
    poll = select.poll()
    poll.register(client, select.POLLHUP)
    return bool(poll.poll(1000 * seconds))


@limit("clients of a live run")
def test_clients(stoker, live, what):
    """With the run at full speed, which must not keep the last of them waiting."""
    stoker("ctl", "run", "resume")
    with contextlib.ExitStack() as clients:
        for _ in range(int(LIMITS[what])):
            assert clients.enter_context(live.connect(b"listen\n")).recv(1)
        with contextlib.suppress(ConnectionError), live.connect(b"listen\n") as last:
            assert last.recv(1) == b""


@limit("queued commands")
def test_a_flood_of_commands(live, what):
    with live.connect(b"watch\n" + b"eval\n" * 2 * int(LIMITS[what])) as client:
        assert is_let_go(client, PATIENCE)


@limit("events that a viewer has not yet read")
def test_a_viewer_that_stalls(live, what):
    most, told = 1e6 * numbers(LIMITS[what]).pop(), 0
    with live.connect(b"listen\n") as stalled, live.connect(b"watch\n") as talker:
        lines = talker.makefile("rb")
        while told < 2 * most and not is_let_go(stalled, 0):
            talker.sendall((b"set nothing " + b"a" * 1000 + b"\n") * 100)
            answers = (line for line in lines if b'"command"' in line)
            told += sum(map(len, itertools.islice(answers, 100)))
    assert 0.9 * most < told < 2 * most


@rows(
    [
        ("a script", lambda: 4_000_001, "larger than"),
        ("a side of the screen", lambda: "size 1001x24", "line 1: size"),
        ("a screen saved as a picture", lambda: "size 1000x101\nscreen a.png", "line 2: .* cells"),
    ]
)
def test_a_script(stoker, refuses, make, words):
    put(stoker.folder / "big.script", make())
    refuses(f"big.script: .*{words}", "train", "tiny.json", "--script", "big.script")


@limit("wrapper folders around the data")
def test_wrappers(stoker, capped, what):
    write_photos(stoker.folder.joinpath(*"a" * int(LIMITS[what]), "set"), 4)
    capped("check", "tiny.json", "--data", "a")
    (stoker.folder / "b").mkdir()
    (stoker.folder / "a").rename(stoker.folder / "b/a")
    assert "only one class" in capped("check", "tiny.json", "--data", "b", status=2).stderr


@rows(
    [
        ("a text", lambda: 2_000_000_001, "larger than"),
        ("different characters or words", lambda: " ".join(map(str, range(150_000))), "different"),
    ]
)
def test_a_text(stoker, refuses, make, words):
    put(stoker.folder / "prose.txt", make())
    write_json(stoker.folder / "tiny.json", RECURRENT)
    refuses(f"prose.txt: .*{words}", "check", "tiny.json", *sets("data.tokens=words"))


@limit("a word")
def test_a_long_word(stoker, capped, what):
    most = int(numbers(LIMITS[what]).pop())
    put(stoker.folder / "prose.txt", f"{'a' * most} {'b' * (most + 1)} " * 50)
    write_json(stoker.folder / "tiny.json", RECURRENT)
    checked = capped("check", "tiny.json", "--json", *sets("data.tokens=words"))
    assert json.loads(checked.stdout)["classes"] == ["a" * most, "<unk>"]


@limit("a name in a pickle")
def test_a_long_name(stoker, capped, what):
    most = int(numbers(LIMITS[what]).pop())
    names = [
        b"X" + struct.pack("<I", len(name)) + name for name in (b"a" * most, b"b" * (most + 1))
    ]
    put(stoker.folder / "a.pth", pth(b"}" + b"".join(name + tensor() + b"s" for name in names)))
    listed = json.loads(capped("inspect", "a.pth", "--json").stdout)["tensors"]
    assert [each["name"] for each in listed] == ["a" * most, ""]


@limit("an experiment file in the Runs view")
def test_the_list_of_experiments(stoker, capped, what):
    most = 1000 * int(numbers(LIMITS[what]).pop())
    for name, size in {"fits": most, "large": most + 1}.items():
        put(stoker.folder / f"{name}.json", json.dumps(TINY).ljust(size))
    capped(script='expect "fits.json"\nexpect not "large.json"\n')


@limit("settings at the Runs view's prompt")
def test_settings_at_the_prompt(capped, what):
    settings = "seed=1 " * (int(LIMITS[what]) + 1)
    capped(script=f'key Enter\ntype "{settings}"\nkey Enter\nexpect "too many settings"\n')


STUDY = ("study", "tiny.json", "--out", "study")


@rows(
    [
        (
            "trials",
            lambda: ("--vary", "optimizer.lr=0..1", "--trials", 101, "--seeds", 100),
            "that is",
        ),
        (
            "hyperparameters varied",
            lambda: [f"--vary=paths.p{i}://=a,b" for i in range(33)],
            "keys|at most",
        ),
        ("a varied value", lambda: [f"--vary=data.mean=[{'0.5,' * 1100}0]"], "a value may"),
    ]
)
def test_a_study(refuses, make, words):
    refuses(f"({words})", *STUDY, *make())


@limit("a journal")
def test_a_studys_journal(stoker, refuses):
    stoker(*STUDY, "--seeds", 2, *sets("train.epochs=1"))
    put(stoker.folder / "study/journal.jsonl", 1_000_000_001)
    refuses("journal.jsonl: .*larger than", "compare", "study")


@limit("images in an [audit](audit.md)")
def test_an_audit(stoker, refuses):
    count = 2_000_001
    (stoker.folder / "a-images-idx3").write_bytes(idx(count, 1, 1) + bytes(count))
    (stoker.folder / "a-labels-idx1").write_bytes(idx(count) + bytes(count))
    refuses("limit for an audit", "audit", "a-images-idx3", *WEIGHTS)


@limit("a note")
def test_a_note(stoker, refuses):
    refuses("limit is", "train", "tiny.json", "--note", "x" * 1001)


# These take a simulated GPU, or gigabytes of weights.
ELSEWHERE = {
    "elements of a tensor on a GPU": "tests/gpu/test_machines.py",
    "an ONNX file": "tests/faults/test_limits.c",
}


def test_every_row_is_tested():
    for what, path in ELSEWHERE.items():
        assert LIMITS[what] in (ROOT / path).read_text().replace("\\", "")
    assert len(LIMITS) == PAGE.count("\n|") - 2
    assert set(LIMITS) == TESTED | set(ELSEWHERE)
