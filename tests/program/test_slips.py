"""A newcomer's slips get an answer that says what to do."""

import pytest

from harness import Run, sets, write_people, write_photos, write_png


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("train photos", "`stoker init photos` writes an experiment"),
        ("train runs/tiny-1", "`stoker resume runs/tiny-1`"),
        ("train", "there is no experiment.json here"),
        ("train quantize", "run `stoker demo` first"),
        ("train tiny.json --set epochs=2", 'did you mean "train.epochs"?'),
        ("train tiny.json --lr 0.1", "did you mean --set optimizer.lr=VALUE?"),
        ("train tiny.json --batch-size 3", "did you mean --set train.batch_size=VALUE?"),
        ("eval runs/tiny-1 --metric top1", "did you mean --metrics?"),
        ("compare tiny-1", "did you mean runs/tiny-1?"),
        ("predict a.onnx photos", "ONNX, which Stoker only writes"),
    ],
)
def test_a_refusal_says_what_was_meant(stoker, words, advice):
    write_photos(stoker.folder / "photos", 2)
    stoker.train("--stop-at", 0, out="runs/tiny-1")
    assert "at step 0" in stoker("export", "runs/tiny-1", "-o", "a.onnx").stdout
    assert advice in stoker(*words.split(), status=2).stderr


def test_init_tells_of_what_it_cannot_use_and_plans_around_settings(stoker):
    write_photos(stoker.folder / "photos")
    write_png(stoker.folder / "photos/rare/0.png", 100)
    for name in ("dark/a.txt", "dark/b.HEIC", "light/c.heic"):
        (stoker.folder / "photos" / name).write_text("not for Stoker")
    said = stoker("init", "photos", *sets("data.size=16", "train.epochs=20")).stderr
    assert "2 images that must first be converted to JPEG or PNG, such as dark/b.HEIC" in said
    assert 'the class "rare" has only 1 training image;' in said
    stoker("train", "--out", "run", "--stop-at", 0)
    experiment = stoker.run.experiment
    assert (experiment["data"]["size"], experiment["train"]["epochs"]) == ([16, 16], 20)
    assert "warms up for most of the run" in stoker("check", *sets("train.epochs=2")).stderr


def test_a_first_re_identification_run_shows_its_scores_and_worst_queries(stoker):
    write_people(stoker.folder / "people")
    stoker("init", "people", *sets("train.epochs=2"))
    stoker("train", "--out", "run")
    assert len(stoker.run.records("eval")) > 1
    stoker("attach", "run", script='key 2\nexpect "rank1"\nexpect "Worst queries"')
    assert "only its training identities" in stoker("predict", "run", "people/query").stderr
    for layer in ("embedding", "avgpool"):
        stoker("predict", "run", "people/query", "--features", layer, "-o", f"{layer}.npy")
    assert len({path.read_bytes() for path in stoker.folder.glob("*.npy")}) == 1


def test_forking_a_finished_run_in_the_workbench_lengthens_it(stoker):
    stoker.train(out="runs/tiny-1")
    script = 'key 4\nkey F\nexpect "train.epochs=8"\nkey Enter\nwait state done\n'
    stoker("attach", "runs/tiny-1", script=script)
    assert Run(stoker.folder / "runs/tiny-2").summary["step"] == 80


def test_unlike_models_are_compared_in_a_row(stoker):
    stoker.train("--stop-at", 0, out="a")
    stoker.train("--stop-at", 0, *sets("model.arch=resnet20", "data.resize=pad"), out="b")
    table = stoker("compare", "a", "b").stdout.split("\n\n")[1].splitlines()[2:]
    assert [row.split()[0] for row in table] == ["data.resize", "model.layers", "model.arch"]
    assert "9 layers" in table[1]
