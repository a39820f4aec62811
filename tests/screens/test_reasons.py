"""Grad-CAM of a mistake, in the Eval view."""

import shutil

from harness import TINY, sets, write_json, write_people, write_picture

EXPLAIN = "size 80x24\nkey 2\nkey m\nkey Down\nkey g\n"


def files_of(run):
    return {path: path.read_bytes() for path in run.path.rglob("*") if path.is_file()}


def test_a_finished_run_whose_images_are_no_files(stoker, untouched):
    """In ink, the map's peak is in the cell that `predict` gives."""
    before, view = files_of(untouched), stoker.json("eval", untouched.path, "--mistakes")
    case = view["mistakes"][1]
    script = f"""expect "regions support {case["predicted"]}; the truth is {case["label"]}"
        expect "The {view["variant"]} weights of step {view["step"]}, which made the mistake."
        screen ink.txt
        key Esc
        expect "2 of"
    """
    stoker.environment["NO_COLOR"] = "1"
    stoker("eval", untouched.path, "--mistakes", script="size 80x24\nkey Down\nkey g\n" + script)
    assert files_of(untouched) == before

    words = (case["file"], "--from-split", "test", "--explain", "-", "--class", case["predicted"])
    heat = stoker.json("predict", untouched.path, *words)["explanation"]["map"]
    rows = [line[41:71] for line in (stoker.folder / "ink.txt").read_text().splitlines()[3:18]]
    inks = {(y, x): " .:-=+*#%@".index(rows[y][x]) for y in range(15) for x in range(30)}
    inked = [heat[6 * y // 15][x // 5] for (y, x), ink in inks.items() if ink == max(inks.values())]
    assert max(inked) == 1
    assert sum(inked) / len(inked) > 0.6


def test_a_live_run_says_which_weights_and_is_not_changed(stoker):
    for index in range(36):
        write_picture(
            stoker.folder / f"data/{('ant', '--bee', 'cow')[index % 3]}/{index}.png", index
        )
    write_json(stoker.folder / "tiny.json", TINY | {"data": {"path": "data", "val_fraction": 0.5}})
    script = """size 80x24
        wait step 1
        key e
        key 2
        key g
        expect "m goes to the mistakes"
        key m
        key g
        expect "c saves one"
        key c
        wait step 2
        key e
        key g
        expect "weights of step 1, which say"
        expect "Those of step 2 made the mistake, and have no checkpoint."
        key Esc
        wait state done
    """
    words = sets("train.batch_size=4")
    assert stoker.train(*words, script=script).hash == stoker.train(*words, out="alone").hash

    shutil.rmtree(stoker.folder / "data")
    stoker("attach", "run", script=EXPLAIN + 'expect "left out"')


def test_a_query_has_no_class(stoker):
    write_people(stoker.folder / "people")
    stoker.train("--data", "people", *sets("train.epochs=1"))
    stoker("attach", "run", script='key 2\nkey g\nexpect "a query has no class to explain"')
