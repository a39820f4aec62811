"""Settings that cannot work together are refused before training, with both keys named."""

import json

import pytest

from harness import sets, write_photos, write_png

PLATEAU = '{"type": "plateau"}'
NO_VALIDATION = ('data={"train": "photos"}', "data.val_fraction=0")

STEERED_PLATEAU = "steering=" + json.dumps([{"step": 1, "do": f"set schedule [{PLATEAU}]"}])
NORMED_VECTORS = json.dumps([{"type": kind} for kind in ("flatten", "batch_norm", "linear")])

CONFLICTS = [
    (["train.accumulate=3"], "train.accumulate train.batch_size"),
    (["train.fixbase_epochs=1"], "train.fixbase_epochs train.open_layers"),
    (['train.open_layers=["stem"]'], "train.fixbase_epochs train.open_layers"),
    (["train.fixbase_epochs=1", 'train.open_layers=["clasifier"]'], "open_layers model classifier"),
    (['optimizer.groups=[{"match": "stme"}]'], "optimizer.groups model stem"),
    (["mutual.off=true"], "mutual.off aux_models"),
    (["aux_models=[{}]", 'mutual.freeze_aux={"first": 3, "last": 2}'], "aux.first aux.last"),
    (['aux_models=[{"loss": {"type": "bce"}}]'], "aux_models.0.loss.type and loss.type"),
    (["aux_models=[{}]", "aux_models.0.model.classes=9"], "0.model.classes model.classes,"),
    (['aux_models=[{"optimizer": {"groups": [{"match": "stme"}]}}]'], "0.optimizer.groups stem"),
    ([*NO_VALIDATION, STEERED_PLATEAU], "steering.0 schedule data.val_fraction"),
    (["train.accumulate=16", f"model.layers={NORMED_VECTORS}"], "batch_size train.accumulate"),
    (["mix.type=fmix", "train.batch_size=1"], "mix train.batch_size"),
    (["mix.prob=0.5"], "mix.prob none"),
    (["loss.class_weights=[1, 2]"], "loss.class_weights model.classes"),
    (['loss={"type": "bce", "label_smoothing": 0.1}'], "loss.label_smoothing bce"),
    (["loss.type=am_softmax", 'model.layers.8={"type": "relu"}'], "loss.type model.layers"),
    (["model.dropout=0.1"], "model.dropout model.layers"),
    (
        ['schedule=[{"type": "linear", "param": "momentum", "final": 2}]'],
        "schedule.0 optimizer.momentum",
    ),
    ([f"schedule=[{PLATEAU}, {PLATEAU}]"], "schedule.1 plateau"),
    (['schedule=[{"type": "cosine_restarts", "cycle": 1, "warmup": 1}]'], "warmup cycle"),
    ([*NO_VALIDATION, f"schedule=[{PLATEAU}]"], "schedule data.val_fraction"),
    ([*NO_VALIDATION, "train.early_stop=true"], "train.early_stop data.val_fraction"),
    (["lr_search.max=1e-5"], "lr_search.max lr_search.min"),
    (["model.layers.0.groups=2"], "stem groups"),
]


@pytest.mark.parametrize(("settings", "words"), CONFLICTS, ids=[c[0][-1] for c in CONFLICTS])
def test_a_conflict(stoker, settings, words):
    for name in "ab":
        write_png(stoker.folder / "photos" / name / "0.png", 0)
    message = stoker("train", "tiny.json", *sets(*settings), status=2).stderr
    assert [word for word in ["tiny.json", *words.split()] if word not in message] == [], message
    assert not (stoker.folder / "runs").exists()


DOUBTS = [
    (["loss.scale=9"], "loss.scale does nothing"),
    (["loss.type=am_binary", "loss.scale=30"], "a badly predicted label gets no gradient"),
    (["optimizer.momentum=0"], "nesterov does nothing"),
    (["eval.every_epochs=0", "train.early_stop=true"], "early_stop does nothing"),
    (['schedule=[{"type": "linear_warmup"}]', "train.early_stop=true"], "warms up to the end"),
    (["eval.every_epochs=0", f"schedule=[{PLATEAU}]"], "plateau never triggers"),
    (['aux_models=[{"schedule": [{"type": "cosine", "begin": 4}]}]'], "0.schedule.0 begins only"),
    (["aux_models=[{}]", "mutual.freeze_aux=true"], "teacher of random weights"),
    (
        [
            'aux_models=[{"model": {"arch": "resnet20"}}]',
            'train={"fixbase_epochs": 1, "open_layers": ["stem"]}',
        ],
        "match nothing in aux_models.0.model",
    ),
]


@pytest.mark.parametrize(("settings", "words"), DOUBTS, ids=[doubt[1] for doubt in DOUBTS])
def test_a_setting_that_does_nothing_draws_a_warning(stoker, settings, words):
    (warning,) = stoker("check", "tiny.json", *sets(*settings)).stderr.splitlines()
    assert words in warning


def test_a_list_does_not_displace_class_folders(stoker):
    write_photos(stoker.folder / "photos/train")
    (stoker.folder / "photos/train.txt").write_text("some notes")
    assert "train.txt: left out" in stoker("check", "tiny.json", "--data", "photos").stderr


@pytest.mark.parametrize(
    ("name", "contents", "words"),
    [
        ("a.txt", "0.png a\n0.png\n", "line 2"),
        ("a.txt", "0.png a\n\ngone.png b\n", "line 3: "),
        ("a.txt", "", "no labelled images"),
        ("a.txt", "0.png\0 a", "a zero byte"),
        ("a.json", '{"images": []}', '"classes"'),
        ("a.json", '{"classes": ["a", "b"], "images": [["0.png", "a"]]}', "image 1 is not"),
        ("a.json", '{"classes": ["a", "b"], "images": [["0.png", ["c"]]]}', '"c" is not one of'),
        ("a.json", '{"classes": ["a", "a"], "images": [["0.png", ["a"]]]}', "twice"),
    ],
)
def test_a_wrong_list(stoker, name, contents, words):
    write_png(stoker.folder / "0.png", 0)
    (stoker.folder / name).write_text(contents)
    message = stoker("check", "tiny.json", "--data", name, status=2).stderr
    assert name in message
    assert words in message
