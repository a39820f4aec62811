"""Unlike scores, notes and the charts of scores, in the workbench."""

import re

from harness import TINY, Run, sets, write_json, write_photos


def screens(stoker, run, **presses):
    """What is shown after each list of keys, one after another."""
    script = "clock fixed\nsize 80x24\n"
    for name, keys in presses.items():
        script += "".join(f"{key}\n" if " " in key else f"key {key}\n" for key in keys)
        script += f"screen {name}.txt\n"
    stoker("attach", run, script=script)
    return {name: (stoker.folder / f"{name}.txt").read_text() for name in presses}


def test_unlike_scores_are_marked(stoker):
    stoker.train(out="runs/a")
    stoker.train(*sets("data.limit=120"), out="runs/b")
    marking = ["6", "Home", "Space", "Down", "Space"]
    shown = screens(stoker, "runs/a", runs=marking, overlay=["o"], score=["Left"] * 4)
    assert re.search(r"runs/a .*% a .*% c", shown["runs"])
    assert re.search(r"runs/b .*% b .*% d", shown["runs"])
    assert "b: top1 on 120 validation images, 95% interval" in shown["runs"]
    assert re.search(r"◆ 160 images +● 120 images", shown["overlay"])
    charts, _ = shown["overlay"].split("compare only like marks", 1)
    assert charts.count("◆") > 1
    assert charts.count("●") > 2
    assert "Validation macro_f1" in shown["score"]


def test_any_score_can_be_charted_and_read_off(stoker):
    first, *_, last = [r for r in stoker.train().records("eval") if r["split"] == "val"]
    shown = screens(
        stoker,
        "run",
        train=["1", "Left", "Left", "Left"],
        back=["Right"] * 3,
        zoom=["z", "Up", "Up", "Up"],
        start=["Left"] * 9,
    )
    assert f"Validation macro_f1  {100 * last['macro_f1']:.1f}%" in shown["train"]
    assert "Accuracy" in shown["back"]
    for name, record in {"zoom": last, "start": first}.items():
        step, value = re.search(r"step (\d+)  macro_f1 ([\d.]+)", shown[name]).groups()
        assert int(step) == record["step"]
        assert abs(float(value) - 100 * record["macro_f1"]) < 1e-3


def test_scores_from_before_the_data_changed_are_marked(stoker):
    write_photos(stoker.folder / "photos")
    write_json(stoker.folder / "tiny.json", TINY | {"data": {"path": "photos"}})
    run = stoker.train("--stop-at", 6)
    rows = (run.path / "split.csv").read_text().splitlines()
    (stoker.folder / "photos" / next(r for r in rows if r.endswith(",val"))[:-4]).unlink()
    stoker("resume", "run")
    assert "before the data changed" in screens(stoker, "run", train=["1"])["train"]


def test_a_note_is_written_in_the_runs_view(stoker):
    stoker.train("--stop-at", 1, "--note", "red \x1b[31m")
    shown = screens(stoker, "run", runs=["6"], noted=["n", 'type " and more"', "Enter"])
    assert "red" in shown["runs"]
    assert "\x1b" not in shown["runs"]
    assert "and more" in shown["noted"]
    path = Run(stoker.folder / "run").path / "note.txt"
    assert path.read_text() == "red \x1b[31m and more\n"
    path.write_text("two\nlines\n")
    assert "more than a line" in screens(stoker, "run", asked=["6", "n"])["asked"]
