"""The table that `predict -o` writes, and --topk."""

import csv
import json
import math
import os
import re

import pytest

from guessing import LEVELS, NEW, prepare, train, train_on_table
from harness import PROGRAM, contents_of, write_png
from terminal import Terminal


@pytest.fixture
def trained(stoker):
    prepare(stoker)
    train(stoker)
    return stoker


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))


def test_a_row_for_each_image_has_the_softmax_of_its_logits(trained):
    said = trained("predict", "run", "new", "-o", "a.csv", "--topk", 9, "--json", "--logits")
    header, *rows = rows_of(trained.folder / "a.csv")
    assert ",".join(header) == "file,label,probability,label_2,probability_2,label_3,probability_3"
    assert [row[0] for row in rows] == [f"new/{name}" for name in sorted(NEW)]
    for row, line in zip(rows, map(json.loads, said.stdout.splitlines()), strict=True):
        weights = [math.exp(logit) for logit in line["logits"]]
        shares = sorted(zip((w / sum(weights) for w in weights), LEVELS, strict=True), reverse=True)
        assert row[1::2] == [name for _, name in shares] == [top["label"] for top in line["topk"]]
        for given in (map(float, row[2::2]), (top["probability"] for top in line["topk"])):
            assert list(given) == pytest.approx([share for share, _ in shares], rel=1e-5)

    assert trained("predict", "run", "new", "-o", "a.csv").stdout == "a.csv has 5 rows.\n"
    assert rows_of(trained.folder / "a.csv") == [row[:3] for row in (header, *rows)]
    plain = trained("predict", "run", "new/d.png", "--topk", 2).stdout
    assert re.fullmatch(r"new/d.png\tdark\t[\d.]+%\tgrey\t[\d.]+%\n", plain)


def test_an_unreadable_image_is_named_and_the_rest_are_written(trained):
    (trained.folder / "new/broken.png").write_text("no picture")
    assert "new/broken.png" in trained("predict", "run", "new", "-o", "a.csv", status=2).stderr
    assert len(rows_of(trained.folder / "a.csv")) == 1 + len(NEW)
    trained("predict", "run", "new/broken.png", "-o", "a.csv", status=2)
    assert len(rows_of(trained.folder / "a.csv")) == 1 + len(NEW)


def test_its_own_table_is_replaced_whatever_its_time_of_change(trained):
    trained("predict", "run", "new", "-o", "a.csv")
    os.utime(trained.folder / "a.csv", (2, 2))
    assert trained("predict", "run", "new/d.png", "-o", "a.csv").stdout == "a.csv has 1 row.\n"


def test_nothing_of_the_users_is_written_over(trained):
    folder = trained.folder
    trained("predict", "run", "new", "-o", "mended.csv")
    (folder / "mended.csv").write_text((folder / "mended.csv").read_text().replace("dark", "grey"))
    (folder / "labels.csv").write_text("file,label\nnew/d.png,dark\n")
    before = contents_of(folder)
    for words, message in [
        (["-o", "new/d.png"], "must end in .csv"),
        (["-o", "labels.csv"], "not an earlier output"),
        (["-o", "mended.csv"], "labels that you have corrected"),
        (["-o", "nowhere/a.csv"], "no folder nowhere"),
        (["--topk", "1,5"], "not a whole number"),
    ]:
        assert message in trained("predict", "run", "new", *words, status=2).stderr
    assert contents_of(folder) == before


@pytest.mark.parametrize("table", ["a.csv", "far/away/a.csv"])
def test_the_table_is_text_to_a_spreadsheet_and_opens_as_data(stoker, table):
    prepare(stoker)
    train_on_table(stoker, ["-1", "=A1", 'say "x"'])
    (stoker.folder / "far/away").mkdir(parents=True)
    write_png(stoker.folder / "=cmd, 1.png", 19)
    stoker("predict", "run", "new", "=cmd, 1.png", "-o", table, "--topk", 3)
    assert not any(cell[0] in "=+-@" for row in rows_of(stoker.folder / table) for cell in row)
    stoker("train", "greys.json", "--data", table, "--out", "again", "--stop-at", 0)
    assert len(rows_of(stoker.folder / "again/split.csv")) == 2 + len(NEW)
    again = stoker.json("predict", "again", "new/d.png", "--topk", 9)
    assert {top["label"] for top in again["topk"]} == {"-1", "=A1", 'say "x"'}


def test_a_multi_label_model_gives_all_its_labels_and_is_not_sorted_by(stoker):
    prepare(stoker)
    train_on_table(stoker, ["low", "low;high", "high"], loss={"type": "bce"})
    stoker("predict", "run", "new/d.png", "new/g.png", "-o", "a.csv")
    assert [row[3] for row in rows_of(stoker.folder / "a.csv")] == ["labels", "low", "high;low"]
    assert "several labels" in stoker("predict", "run", "new", "--sort-into", "s", status=2).stderr
    assert not (stoker.folder / "s").exists()


def test_a_terminal_is_shown_the_count(trained):
    terminal = Terminal(trained, 80, 24, (PROGRAM, "predict", "run", "new", "-o", "a.csv"))
    terminal.expect("a.csv has 5 rows.")
    assert "predicting" not in terminal.text()
    assert re.search(rb"predicting +0 of 5", terminal.output)
