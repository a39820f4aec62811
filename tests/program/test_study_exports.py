"""A study's trials as files for other programs. tests/interop has Optuna read its own."""

import csv
import json
from datetime import datetime

import pytest

from harness import STEPS, TINY, Stoker, write_json

NAME = '=1+1,"a"'  # of the study, which a spreadsheet would take for a formula
AUGMENT = '[{"type":"flip"},{"type":"pad_crop"}]'


@pytest.fixture(scope="module")
def studied(tmp_path_factory):
    stoker = Stoker(tmp_path_factory.mktemp("studied"))
    write_json(stoker.folder / "tiny.json", TINY)
    varied = ["--vary=optimizer.lr=0.02,1e30", f"--vary=data.augment={AUGMENT}", "--vary=seed=7,8"]
    stoker("study", "tiny.json", *varied, "--out", NAME)
    return stoker


def test_a_table_has_a_row_for_each_trial(studied):
    said = studied.json("export", NAME, "-o", "trials.csv")
    table = studied.folder / "trials.csv"
    assert (said["trials"], said["bytes"]) == (4, table.stat().st_size)
    heading, *rows = csv.reader(table.read_text().splitlines())
    assert heading[-3:] == ["error", "optimizer.lr", "data.augment"]
    rows = [dict(zip(heading, row, strict=True)) for row in rows]
    assert [(row["trial"], row["setting"], row["seed"], row["state"]) for row in rows] == [
        ("1", "1", "7", "done"),
        ("2", "2", "8", "done"),
        ("3", "3", "7", "diverged"),
        ("4", "4", "8", "diverged"),
    ]
    assert [float(row["optimizer.lr"]) for row in rows] == [0.02, 0.02, 1e30, 1e30]
    for setting in studied.json("compare", NAME)["settings"][:2]:
        (trial,) = setting["trials"]
        row = rows[trial["trial"] - 1]
        assert (row["metric"], float(row["score"])) == ("top1", trial["score"])
        assert (int(row["step"]), row["data.augment"], row["error"]) == (STEPS, AUGMENT, "")
        assert row["run"] == f"'{NAME}/trial-{row['trial']}"
        assert datetime.fromisoformat(row["began"]) < datetime.fromisoformat(row["ended"])
    assert all(row["error"] for row in rows[2:])


def test_a_journal_has_a_line_for_each_trial(studied):
    assert "an Optuna journal of 4 trials" in studied("export", NAME, "-o", "trials.log").stdout
    lines = [json.loads(line) for line in (studied.folder / "trials.log").read_text().splitlines()]
    assert lines[0]["study_name"] == NAME
    assert [line["state"] for line in lines[2:]] == [1, 1, 3, 3]


@pytest.mark.parametrize("name", ["again.csv", "again.log"])
def test_only_an_earlier_export_is_replaced(studied, name):
    file = studied.folder / name
    studied("export", NAME, "-o", name)
    first = file.read_text()
    studied("export", NAME, "-o", name)
    assert file.read_text() == first
    file.write_text("trial,notes\n")
    assert "not an earlier output" in studied("export", NAME, "-o", name, status=2).stderr
    assert file.read_text() == "trial,notes\n"


def test_other_endings_export_the_best_model(studied):
    best = studied.json("compare", NAME)["best"]
    assert best in studied.json("export", NAME, "-o", "best.safetensors")["source"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [([f"{NAME}/trial-1"], "trial-1 is no study"), ([NAME, "--variant=ema"], "holds no weights")],
)
def test_refusals_write_nothing(studied, words, cause):
    assert cause in studied("export", *words, "-o", "refused.csv", status=2).stderr
    assert not (studied.folder / "refused.csv").exists()
