"""`predict --sort-into`, the review of its guesses, and adding them to the data."""

import os
import random
import shlex
import shutil
from pathlib import Path

import pytest

from guessing import NEW, SORTED, links, prepare, train, train_on_table
from harness import PROGRAM, contents_of, wait_until, write_people, write_png
from terminal import Terminal

EXPECTED = Path(__file__).parent / "expected"
SORT = ("predict", "run", "new", "--sort-into", "sorted")


@pytest.fixture
def folder(stoker):
    prepare(stoker)
    train(stoker)
    stoker(*SORT)
    return stoker.folder / "sorted"


def review(stoker, keys):
    """A slash stands for Enter."""
    script = "key Enter\n".join(f'type "{part}"\n' if part else "" for part in keys.split("/"))
    return stoker("audit", "sorted", script=script).stdout


def guesses(stoker):
    """By name, in the order of the review."""
    return {guess["name"]: guess for guess in stoker.json("audit", "sorted")["guesses"]}


def go_to(stoker, name):
    return "k" * len(NEW) * 2 + "j" * list(guesses(stoker)).index(name)


def obey(stoker, said):
    """Runs the command that the last line ends in."""
    return stoker(*shlex.split(said.splitlines()[-1].split(": stoker ")[1])).stdout


def test_from_new_photos_to_the_next_run(stoker):
    prepare(stoker)
    train(stoker)
    write_png(stoker.folder / "new/0.png", 17)
    photos, new = (contents_of(stoker.folder / name) for name in ("photos", "new"))
    assert "6 images: 4 sorted by a guess, 2 unsure" in obey(stoker, stoker(*SORT).stdout)
    folder = stoker.folder / "sorted"
    assert links(folder) == SORTED | {"0.png": "dark"}
    assert (folder / "dark/d.png").readlink() == stoker.folder / "new/d.png"
    ranked = list(guesses(stoker).values())
    assert [guess["probability"] for guess in ranked] == sorted(g["probability"] for g in ranked)

    keys = go_to(stoker, "dg.png") + "cdusk/" + go_to(stoker, "l.png") + "x"
    said = obey(stoker, review(stoker, keys + go_to(stoker, "g.png") + "rli/"))
    assert "Copied 4 images into photos" in said
    assert "new classes: dusk" in said
    added = {p: b for p, b in contents_of(stoker.folder / "photos").items() if photos.get(p) != b}
    assert not added.keys() & photos.keys()
    assert not any(path.is_symlink() for path in added)
    assert {(path.parent.name, image) for path, image in added.items()} == {
        (label, new[stoker.folder / "new" / f"{stem}.png"])
        for stem, label in {"0": "dark", "d": "dark", "dg": "dusk", "g": "light"}.items()
    }
    assert contents_of(stoker.folder / "new") == new
    assert said.endswith("stoker fork run --data photos\n")
    assert "Copied 0 images" in stoker("audit", "sorted", "--add-to", "photos").stdout

    obey(stoker, said)
    (fork,) = {path.parent for path in stoker.folder.rglob("summary.json")} - {stoker.run.path}
    stoker("predict", fork, "new", "--sort-into", "sorted")
    assert links(folder)["dg.png"] == "dusk"
    answer = stoker.json("predict", fork, "new/dg.png", "--topk", 9)
    assert {top["label"] for top in answer["topk"]} == {"dark", "dusk", "grey", "light"}


@pytest.mark.parametrize("size", ["80x24", "120x36"])
def test_its_screens(stoker, folder, size):
    record = folder / ".stoker-sorted/guesses"
    lines = [line.split("\t") for line in record.read_text().splitlines()]
    for rank, fields in enumerate(fields for fields in lines if fields[0] == "image"):
        top = (0.5 if fields[4] == "unsure" else 0.9) + rank / 100
        first = SORTED[fields[1]].replace("unsure", "grey")
        others = [name for name in ("dark", "grey", "light") if name != first]
        fields[6:] = [first, str(top), others[0], str(0.98 - top), others[1], "0.02"]
    record.write_text("".join("\t".join(fields) + "\n" for fields in lines))
    views = {"first": "", "prompt": "r", "new": "dusk\n", "decided": "\nak", "help": "?"}
    script = f"clock fixed\nsize {size}\n"
    for name, keys in views.items():
        script += "".join(f"key {'Enter' if key.isspace() else key}\n" for key in keys)
        script += f"screen {name}.txt\n"
    stoker("audit", "sorted", script=script)
    whole = "".join(f"--- {name}\n" + (stoker.folder / f"{name}.txt").read_text() for name in views)
    expected = EXPECTED / f"guesses-{size}.txt"
    if os.environ.get("STOKER_WRITE_SCREENS"):
        expected.write_text(whole)
    assert whole == expected.read_text()


@pytest.mark.parametrize("seed", range(3))
def test_any_keys_leave_the_links_as_decided_and_undoing_all_leaves_no_trace(stoker, folder, seed):
    draw = random.Random(seed)
    choices = [*"asx23jkknu", "r/", "rlig/", "cdusk/", "cDark/"]
    keys = "".join(draw.choice(choices) for _ in range(40))
    review(stoker, keys + "u" * 40)
    assert links(folder) == SORTED
    assert not (folder / "dusk").exists()
    assert not any(guess["decision"] for guess in guesses(stoker).values())

    review(stoker, keys)
    table = (folder / ".stoker-sorted/decisions.csv").read_text()
    decided = guesses(stoker)
    assert links(folder) == {
        name: guess["label"] or "unsure"
        for name, guess in decided.items()
        if guess["decision"] != "dropped"
    }
    assert "Dark" not in links(folder).values()
    stoker(*SORT)
    assert guesses(stoker) == decided
    assert (folder / ".stoker-sorted/decisions.csv").read_text() == table


def test_a_kill_loses_no_decision(stoker, folder):
    first = next(iter(guesses(stoker)))
    terminal = Terminal(stoker, 80, 24, (PROGRAM, "audit", "sorted"))
    terminal.expect("q quit")
    terminal.send("cdusk\r")
    terminal.expect("1 of 5 decided")
    assert "another stoker" in stoker(*SORT, status=2).stderr
    stoker.end_processes()
    (folder / ".stoker-sorted/decisions.csv").unlink()  # as if it came before the table's turn
    wait_until(lambda: stoker.start("audit", "sorted").wait() == 0, "the lock")
    assert guesses(stoker)[first]["label"] == "dusk"


def test_sorting_that_was_cut_short_is_finished(stoker, folder):
    record = folder / ".stoker-sorted/guesses"
    record.write_text(record.read_text().replace("\tplaced\t", "\tpending\t"))
    shutil.rmtree(folder / "dark")
    (folder / "light/l.png").rename(folder / "unsure/l.png")
    assert not any(guess["decision"] for guess in guesses(stoker).values())
    assert links(folder) == SORTED


def test_sorting_again_adds_and_guesses_anew_but_keeps_corrections(stoker, folder):
    review(stoker, go_to(stoker, "d.png") + "a")
    (folder / "unsure/dg.png").rename(folder / "light/dg.png")
    (folder / "grey/g.png").unlink()
    write_png(stoker.folder / "more/a/l.png", 10)
    write_png(stoker.folder / "more/b/l.png", 12)
    stoker(*SORT, "more", "--unsure", 1)
    now = links(folder)
    assert len(now) == 6
    assert len({(folder / now[name] / name).resolve() for name in now}) == 6
    assert {n: f for n, f in now.items() if f != "unsure"} == {"d.png": "dark", "dg.png": "light"}


def test_a_folder_that_is_emptied_starts_again(stoker, folder):
    review(stoker, "ax")
    for inner in set(folder.glob("*/")) - {folder / ".stoker-sorted"}:
        shutil.rmtree(inner)
    assert "5 images: 3 sorted by a guess, 2 unsure." in stoker(*SORT).stdout
    assert links(folder) == SORTED


def test_a_name_that_is_used_again_does_not_inherit_a_label(stoker, folder):
    review(stoker, go_to(stoker, "d.png") + "a")
    write_png(stoker.folder / "new/d.png", 230)
    (stoker.folder / "new/g.png").unlink()
    done = stoker("audit", "sorted", "--add-to", "photos", status=2)
    assert "d.png: it has changed" in done.stderr
    assert "new/g.png" in done.stderr
    assert "Copied 1 image " in done.stdout
    stoker(*SORT)
    assert links(folder)["d.png"] == "light"
    assert not guesses(stoker)["d.png"]["decision"]


def test_a_later_correction_puts_no_image_in_two_classes(stoker, folder):
    (stoker.folder / "parts").mkdir()
    shutil.copytree(stoker.folder / "photos", stoker.folder / "parts/train")
    write_png(stoker.folder / "parts/val/light/other.png", NEW["l.png"])
    said = stoker("audit", "sorted", "--add-to", "parts").stdout
    assert "Copied 2 images into parts/train" in said
    assert "1 more there already" in said
    review(stoker, go_to(stoker, "d.png") + "rgr/")
    done = stoker("audit", "sorted", "--add-to", "parts")
    assert "Copied 0" in done.stdout
    assert "parts/train/dark/d.png" in done.stderr


def test_the_advice_is_to_fork_the_latest_descendant(stoker, folder):
    for parent, child in [("run", "z"), ("z", "a")]:
        stoker("fork", parent, "--out", child, "--step", 0, "--stop-at", 1)
    stoker("train", "greys.json", "--out", "stranger", "--stop-at", 1)
    stoker("fork", "stranger", "--out", "unrelated", "--stop-at", 2)
    assert "stoker fork a --data" in stoker("audit", "sorted", "--add-to", "photos").stdout


@pytest.mark.parametrize("has_both", [False, True])
def test_a_class_goes_to_its_folder_in_another_case(stoker, has_both):
    prepare(stoker)
    train(stoker)
    if has_both:
        shutil.rmtree(stoker.folder / "run")
        (stoker.folder / "photos/dark").rename(stoker.folder / "photos/Light")
        stoker("train", "greys.json", "--out", "run", "--set", "data.spellings=keep")
        shutil.rmtree(stoker.folder / "photos/Light")
    stoker(*SORT)
    (stoker.folder / "photos/light").rename(stoker.folder / "photos/Light")
    said = stoker("audit", "sorted", "--add-to", "photos").stdout
    assert ("new classes: light" in said) == (stoker.folder / "photos/light").exists() == has_both
    assert (stoker.folder / "photos/Light/l.png").exists() != has_both
    assert not stoker("audit", "sorted", "--add-to", "photos").stderr


def test_any_class_gets_a_folder_of_its_own(stoker):
    prepare(stoker)
    train_on_table(stoker, ["..", "a/b", "unsure"])
    stoker(*SORT)
    escaped = {"d.png": "%2E.", "g.png": "a%2Fb", "l.png": "%75nsure"}
    assert links(stoker.folder / "sorted") == SORTED | escaped
    assert [guesses(stoker)[name]["label"] for name in escaped] == ["..", "a/b", "unsure"]
    (stoker.folder / "empty").mkdir()
    stoker("audit", "sorted", "--add-to", "empty")
    assert sorted(os.listdir(stoker.folder / "empty")) == ["%2E.", "a%2Fb", "unsure"]
    assert not stoker("audit", "sorted", "--add-to", "empty").stderr


def test_a_class_that_looks_escaped_is_added_to_its_own_folder(stoker):
    prepare(stoker)
    (stoker.folder / "photos/dark").rename(stoker.folder / "photos/very%20dark")
    train(stoker)
    stoker(*SORT)
    stoker("audit", "sorted", "--add-to", "photos")
    assert sorted(os.listdir(stoker.folder / "photos")) == ["grey", "light", "very%20dark"]
    assert (stoker.folder / "photos/very%20dark/d.png").exists()


def test_the_unsure_are_never_a_class(stoker, folder):
    shutil.copytree(folder / "unsure", stoker.folder / "photos/unsure")
    stoker("predict", "run", "new", "--sort-into", "photos/sorted")
    for data in ("sorted", "photos"):
        stoker(
            "train",
            "greys.json",
            "--data",
            data,
            "--out",
            f"of-{data}",
            "--stop-at",
            0,
            "--set",
            "train.batch_size=2",
        )
        answer = stoker.json("predict", f"of-{data}", "new/d.png", "--topk", 9)
        assert {top["label"] for top in answer["topk"]} == {"dark", "grey", "light"}


def test_a_file_of_the_users_among_the_links_is_left_alone(stoker, folder):
    write_png(folder / "light/d.png", 1)
    mine = (folder / "light/d.png").read_bytes()
    stoker(
        "audit",
        "sorted",
        script=f'type "{go_to(stoker, "d.png")}rli"\nkey Enter\nexpect "not saved"\nkey x',
    )
    assert (folder / "light/d.png").read_bytes() == mine
    assert "d.png" not in links(folder)


def test_what_is_refused_changes_nothing(stoker, folder):
    (stoker.folder / "listed").mkdir()
    (stoker.folder / "listed/labels.csv").write_text("file,label\n../new/d.png,a\n../new/l.png,b\n")
    before = contents_of(stoker.folder)
    for words, message in [
        ("predict run new --sort-into photos", "holds other things"),
        ("predict run new --sort-into new/a/b", "lies among the images"),
        ("predict run sorted/unsure --sort-into sorted", "lies in it"),
        ("predict run new --sort-into greys.json", "greys.json"),
        ("predict run new --sort-into other --unsure 80", "from 0 to 1"),
        ("predict run new --unsure 0.5", "goes with --sort-into"),
        ("audit photos --add-to sorted", "photos is not a folder that"),
        ("audit sorted --add-to sorted", "name your training folder"),
        ("audit sorted --add-to photos --set data.limit=1", "--add-to cannot be used with"),
        ("audit sorted --add-to fotos", "not a folder"),
        ("audit sorted --add-to listed", "a folder for each class"),
    ]:
        assert message in stoker(*words.split(), status=2).stderr
    assert contents_of(stoker.folder) == before


def test_identities_are_not_sorted_by(stoker):
    write_people(stoker.folder / "people")
    stoker("init", "people", "--set", "train.epochs=2")
    stoker("train", "--out", "run", "--stop-at", 0)
    said = stoker("predict", "run", "people/query", "--sort-into", "sorted", status=2).stderr
    assert "only its training identities" in said
