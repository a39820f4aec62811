"""Which evaluation the Eval view shows, and the way from the confusion matrix to the pictures."""

import re
import shutil
import struct

import pytest

from harness import PER_EPOCH, TINY, command, contents_of, sets, write_json, write_picture

CLASSES = ("ant", "bee", "cow")
OVERFITTING = sets("train.epochs=12", "eval.metric=loss", "runtime.precision=f32")


@pytest.fixture
def noise(stoker):
    """Labels that cannot be learned, so that many are wrong and the best is not the last."""
    for index in range(90):
        write_picture(stoker.folder / f"data/{CLASSES[index % 3]}/{index}.png", index)
    write_json(stoker.folder / "tiny.json", TINY | {"data": {"path": "data", "val_fraction": 0.5}})


def keys(*names):
    return "".join(f"key {name}\n" for name in names)


def heading(result):
    return f"{result['split']} at step {result['step']}, {result['variant']}"


def tail(mistake):
    return "/".join(mistake["file"].split("/")[-2:])


def walk(mistakes):
    """Goes through them all, and finds that there are no more."""
    return "".join(
        f'expect "{tail(mistake)}"\nexpect " {place} of {len(mistakes)} "\nkey Right\n'
        for place, mistake in enumerate(mistakes, 1)
    )


def tour(result):
    """From the first class, into every class and every cell of the matrix."""
    script = ""
    for truth, row in zip(result["classes"], result["confusion"]):
        own = [mistake for mistake in result["mistakes"] if mistake["label"] == truth]
        script += f'key Enter\nexpect "Mistakes of {truth}"\n{walk(own)}key Esc\n'
        for predicted, count in zip(result["classes"], row):
            script += f'key Right\nexpect "{truth} → {predicted}: {count} "\nkey Enter\n'
            script += f'expect " 1 of {count} "\n' if count else 'expect "There are none"\n'
            script += walk([mistake for mistake in own if mistake["predicted"] == predicted])
            script += "key Esc\n"
        script += keys(*["Left"] * len(row), "Down")
    return script


def test_each_cell_has_the_pictures_of_the_exported_model(stoker, noise):
    run = stoker.train(*OVERFITTING)
    result = stoker.json("eval", "run", "--mistakes")
    assert result["step"] < run.summary["step"]
    assert len(result["mistakes"]) > 24
    explained = f"weights of step {result['step']}, which made the mistake"
    everything = walk(result["mistakes"]) + f'key g\nexpect "{explained}"\nkey Esc\nkey Esc\n'
    everything += tour(result)
    best = f'expect "★ best  {heading(result)}"\n'
    latest = f'key v\nexpect "latest  val at step {run.summary["step"]},"\nkey v\n'
    stoker("attach", "run", script=f"size 80x24\nkey 2\n{best}{latest}{best}key m\n{everything}")
    stoker("eval", "run", "--mistakes", script=f"size 80x24\n{everything}")

    shutil.rmtree(run.path / "views")
    before = contents_of(run.path)
    stoker("attach", "run", script=f"size 80x24\nkey 2\n{best}key m\n{best}{everything}")
    assert contents_of(run.path) == before


def test_a_run_in_bf16_says_so_and_can_be_scored_as_its_export_would_be(stoker, noise):
    stoker.train("--device", "ref", *sets("runtime.precision=bf16", "train.epochs=1"))
    result = stoker.json("eval", "run", "--mistakes")
    script = f'key 2\nexpect "{heading(result)}, in bf16"\nexpect "E scores it"\nkey E\n'
    script += f'expect "★ best  {heading(result)}  top1"\nexpect not "E scores it"\nkey m\n'
    stoker("attach", "run", script=script + walk(result["mistakes"]))


def test_the_diagonal_has_the_right_answers_the_least_sure_first(stoker, untouched):
    result = stoker.json("eval", untouched.path)
    script = "size 160x30\n" + keys("2", "E", "Right", "Enter")
    script += f'expect "{heading(result)}"\nexpect "right but least sure"\nscreen right.txt\n'
    script += 'expect not "a accept"\nkey g\nexpect "which gave that answer"'
    stoker("attach", untouched.path, script=script)
    shares = re.findall(r"(\d+)% (\w+)", (stoker.folder / "right.txt").read_text())
    assert {name for _, name in shares} == {result["classes"][0]}
    assert len(shares) > 3
    assert shares == sorted(shares, key=lambda share: int(share[0]))


def test_a_live_run_shows_its_best_until_another_is_asked_for(stoker, noise):
    best = stoker.train(*OVERFITTING, out="ahead").summary["best"]["step"]
    script = f"""wait step 22
        key 2
        expect "★ best  val at step {best},"
        key e
        expect "latest  val at step 22,"
        key 1
        key 2
        expect "★ best  val at step {best},"
        key 4
        key m
        expect "Worst mistakes"
        expect not "★ best"
        key g
        expect "which made the mistake"
    """
    stoker.train(*OVERFITTING, script=script)


def test_it_follows_a_resume_a_fork_and_a_rewind(stoker):
    def check(run):
        result = stoker.json("eval", run, "--split", "val", "--mistakes")
        script = f'key 2\nexpect "★ best  {heading(result)}"\nkey m\n'
        stoker("attach", run, script=script + walk(result["mistakes"]))

    run = stoker.train("--stop-at", 20, *sets("runtime.precision=f32", "checkpoint.keep=all"))
    stoker("resume", "run", "--stop-at", 30)
    check("run")
    stoker("fork", "run", "--out", "child", "--step", 20, "--stop-at", 21)
    check("child")

    assert run.summary["best"]["step"] > PER_EPOCH
    script = command("set optimizer.lr 1e30") + "wait state diverged\n"
    script += command("set optimizer.lr 0.005") + command(f"resume {PER_EPOCH}")
    script += f'key 2\nexpect "★ best  val at step {PER_EPOCH},"\nkey v\nexpect not "step 30,"\n'
    stoker("resume", "run", script=script + "key 1\nwait step 31")
    check("run")


def test_a_damaged_view_is_passed_over(stoker, untouched):
    shutil.copytree(untouched.path, stoker.run.path, symlinks=True)
    count = len(stoker.json("eval", "run", "--mistakes")["mistakes"])
    view = stoker.run.path / "views/test.cases"
    head, cases = view.read_bytes().split(b"\n", 1)
    for damaged in (cases[:-9], struct.pack("<i", 10**6) + cases[4:], b""):
        view.write_bytes(head + b"\n" + damaged)
        stoker("attach", "run", script=f'key 2\nkey m\nexpect " 1 of {count} "')


def test_a_file_that_is_gone_says_so_and_moved_data_is_followed(stoker, noise):
    stoker.train("--stop-at", 7)
    (stoker.folder / "data").rename(stoker.folder / "moved")
    stoker("attach", "run", script='key 2\nkey m\nexpect "the file is"')
    stoker("resume", "run", "--data", "moved", "--stop-at", 8)
    stoker("attach", "run", script='key 2\nkey m\nexpect "moved/"\nexpect not "the file is"')


def write_idx(folder, classes, each):
    """Each image is flat, at a level that its label does not tell."""
    count = classes * each
    folder.mkdir()
    (folder / "train-images-idx3-ubyte").write_bytes(
        struct.pack(">IIII", 0x803, count, 8, 8)
        + b"".join(bytes([index * 37 % 256] * 62 + [*divmod(index, 256)]) for index in range(count))
    )
    (folder / "train-labels-idx1-ubyte").write_bytes(
        struct.pack(">II", 0x801, count) + bytes(index % classes for index in range(count))
    )


def test_the_pictures_of_an_idx_set_are_read_from_it(stoker):
    write_idx(stoker.folder / "digits", 3, 20)
    (stoker.folder / "mine.csv").write_text("file,action,label\ntrain/0,drop,\n")
    data = {"path": "digits", "val_fraction": 0.5, "fixes": "mine.csv"}
    write_json(stoker.folder / "tiny.json", TINY | {"data": data})
    stoker.train(*sets("runtime.precision=f32"))
    first = stoker.json("eval", "run", "--mistakes")["mistakes"][0]
    stoker.environment["NO_COLOR"] = "1"
    script = 'size 80x24\nkey 2\nkey m\nscreen ink.txt\nkey g\nexpect "made the mistake"\n'
    stoker("attach", "run", script=script + "key Esc\nkey x")
    ink = " .:-=+*#%@"[int(first["file"]) * 37 % 256 * 10 // 256]
    assert (stoker.folder / "ink.txt").read_text().splitlines()[4][2:14] == ink * 12
    assert f"train/{first['file']},drop" in (stoker.folder / "mine.csv").read_text()
    shutil.rmtree(stoker.folder / "digits")
    stoker("attach", "run", script='key 2\nkey m\nexpect "the data is"')


def test_a_large_matrix_is_crossed_by_its_cells_that_are_not_empty(stoker):
    write_idx(stoker.folder / "digits", 250, 4)
    data = {"path": "digits", "val_fraction": 0.5}
    write_json(stoker.folder / "tiny.json", TINY | {"data": data, "train": {"epochs": 1}})
    stoker.train(*sets("runtime.precision=f32"))
    result = stoker.json("eval", "run")
    names, matrix = result["classes"], result["confusion"]
    script = "size 80x24\n" + keys("2", "End")
    for column, count in enumerate(matrix[-1]):
        if count or column == len(names) - 1:
            script += f'key Right\nexpect "{names[-1]} → {names[column]}: {count} "\n'
    cells = [(-n, y, x) for y, row in enumerate(matrix) for x, n in enumerate(row) if x != y]
    for count, y, x in sorted(cells)[:40]:
        script += f'key n\nexpect ">{-count:4} {names[y]} → {names[x]} "\nexpect "{-count}<"\n'
    script += f'key Enter\nexpect "{names[y]} taken for {names[x]}"\nexpect " 1 of {-count} "'
    stoker("attach", "run", script=script)


def test_decisions_on_other_data_stay_out_of_the_runs_table(stoker, noise):
    stoker.train()
    for index in range(12):
        write_picture(stoker.folder / f"other/{CLASSES[index % 3]}/{index}.png", 500 + index)
    stoker("export", "run", "-o", "model.safetensors")
    words = ("eval", "model.safetensors", "--data", "other", "--mistakes")
    first = stoker.json(*words)["mistakes"][0]
    script = f'key g\nexpect "regions support {first["predicted"]}"\nkey Esc\nkey a'
    assert "other-fixes.csv" in stoker(*words, script=script).stderr
    rows = (stoker.folder / "other-fixes.csv").read_text().splitlines()
    assert rows[1:] == [f"{tail(first)},relabel,{first['predicted']}"]
    assert not (stoker.folder / "fixes.csv").exists()

    first = stoker.json("eval", "run", "--mistakes")["mistakes"][0]
    stoker("eval", "run", "--mistakes", script="key x")
    assert (stoker.folder / "fixes.csv").read_text().splitlines()[1:] == [f"{tail(first)},drop,"]
