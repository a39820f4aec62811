"""Text as users give it: its tokens, its scores, and what a model makes of a prompt."""

import json
import math
import random
import re

import pytest

from harness import RECURRENT, TINY, Stoker, read_tensors, sets, write_json, write_prose

EMBED, RNN, DECODER = RECURRENT["model"]["layers"]
ATTENTION = {"type": "residual", "layers": [{"type": "attention", "causal": True}]}
POSITIONS = {"type": "embedding", "out": 16, "positions": True}
CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")


def layers(*items):
    return sets(f"model.layers={json.dumps(items)}")


@pytest.fixture
def stoker(stoker):
    write_prose(stoker.folder / "prose.txt")
    write_json(stoker.folder / "tiny.json", RECURRENT)
    return stoker


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    program = Stoker(tmp_path_factory.mktemp("language"))
    write_prose(program.folder / "prose.txt", 3000)
    write_json(program.folder / "tiny.json", RECURRENT)
    return program.train()


@pytest.mark.parametrize("tokens", ["characters", "words"])
def test_the_vocabulary_is_the_training_parts_in_order(stoker, tokens):
    text = "zoë 日本 \U0001f600\u00a0Å\u2003\u212b\tb <unk> a\n" * 20 + "only at the end"
    (stoker.folder / "prose.txt").write_text(text, encoding="utf-8")
    cut = list(text) if tokens == "characters" else text.split()
    kept = int(0.7 * len(cut))
    run = stoker.train(*sets(f"data.tokens={tokens}"), "--stop-at", 1)
    known = sorted(set(cut[:kept]) - {"<unk>"})
    assert stoker.json("inspect", "run")["classes"] == [*known, "<unk>"]
    assert run.summary["samples"] == {"train": kept - 1, "val": len(cut) - kept - 1, "test": 0}

    again = stoker.train(*sets("model.weights=run", "seed=9"), "--stop-at", 0, out="again")
    stoker("export", "run", "--variant", "raw", "-o", "run.safetensors")
    for name, data in read_tensors(stoker.folder / "run.safetensors").items():
        assert again.tensors(0)[f"model.{name}"] == data


def test_bytes_take_any_file_as_it_is(stoker):
    (stoker.folder / "prose.txt").write_bytes(b"\xff\0\r\n" * 100)
    assert (
        stoker.train(*sets("data.tokens=bytes", "train.epochs=9")).summary["samples"]["train"]
        == 279
    )
    assert len(set(stoker.json("inspect", "run")["classes"])) == 256
    made = stoker("generate", "run", "--prompt", "\n", "--length", 4, "--temperature", 0)
    assert made.stdout == "\n\\xff\\x00\\x0d\n\n"


@pytest.mark.parametrize(
    ("save", "words"),
    [
        (lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), []),
        (lambda text: text.replace("\n", "\r").encode(), []),
        (lambda text: text.encode("utf-16"), sets("data.encoding=UTF-16")),
    ],
    ids=["windows", "old mac", "utf-16"],
)
def test_a_file_as_people_save_it_gives_the_same_run(stoker, save, words):
    (stoker.folder / "saved.txt").write_bytes(save(write_prose(stoker.folder / "prose.txt")))
    assert stoker.train("--data", "saved.txt", *words).hash == stoker.train(out="clean").hash


@pytest.mark.parametrize(
    ("contents", "words", "cause"),
    [
        (b"", [], "the file is empty"),
        (b"\xef\xbb\xbf", [], "the file is empty"),
        (b" \n" * 99, sets("data.tokens=words"), "it has no words"),
        (b"a", [], "the text is shorter than one batch"),
        (b"ab" * 30, [], "the text is shorter than one batch: it has 41 .* takes 42"),
        (b"one\ncaf\xe9\n" * 99, [], "line 2: it is not UTF-8 text: it holds the byte 0xe9"),
        (b"a" * 99 + b"\xe6\x97", [], "line 1: it is not UTF-8 text: it holds the byte 0xe6"),
        (b"a" * 99 + b"\xed\xa0\x80", [], "line 1: it is not UTF-8"),
        (b"a" * 99 + b"\xf4\x90\x80\x80", [], "line 1: it is not UTF-8"),
        ("abc".encode("utf-16-le") * 99, [], "line 1: .* as UTF-16 does"),
    ],
)
def test_a_bad_text_is_named_with_its_cause(stoker, contents, words, cause):
    (stoker.folder / "bad.txt").write_bytes(contents)
    failed = stoker("train", "tiny.json", "--data", "bad.txt", "--out", "run", *words, status=2)
    assert re.search(f"bad.txt: {cause}", failed.stderr)
    assert not stoker.run.path.exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (sets('data.augment=[{"type": "flip"}]'), "data.augment: it is only for images"),
        (sets("mix.type=mixup"), "mix: it is only for images"),
        (sets("reid=true"), "reid: it is only for images"),
        (sets("data.size=8"), "data.size: it is only for images"),
        (sets("data.sampler=balanced"), "data.sampler: it is only for images"),
        (sets("loss.triplet=true"), "loss.triplet: it is only for images"),
        (sets("model.arch=resnet18"), "model.arch: it is only for images"),
        (sets("data.dataset=shapes"), "data.sequence_length: it is only for text"),
        (sets("loss.type=bce"), "loss.type: bce"),
        (sets("eval.metric=macro_f1"), "macro_f1.* is for classification"),
        (sets("model.classes=99"), "one of 99 .model.classes"),
        (sets('compression=[{"type": "quantization"}]'), "embed.*embedding"),
        (sets("model.layers.1.depth=1"), "dropout applies only between stacked layers"),
        (sets("data.tokens=bytes", "data.encoding=latin1"), "data.encoding"),
        ([*layers(EMBED, DECODER), *sets("train.carry_state=true")], "carry_state: no model"),
        (layers(RNN, DECODER), "rnn: a model of text begins with an embedding"),
        (layers(EMBED, EMBED | {"name": "b"}, DECODER), "b: an embedding must come first"),
        (layers(EMBED, {"type": "attention"}, DECODER), 'give it "causal": true'),
        (layers(EMBED, {"type": "batch_norm"}, DECODER), "batch_norm takes a sequence's tokens"),
        (layers(EMBED, {"type": "group_norm"}, DECODER), "group_norm takes a sequence's tokens"),
        (["--preview", "a.png"], "--preview draws images"),
    ],
)
def test_what_makes_no_sense_is_refused_by_name(stoker, words, cause):
    assert re.search(cause, stoker("check", "tiny.json", *words, status=2).stderr)


def test_keys_of_images_that_say_nothing_pass(stoker):
    stoker("check", "tiny.json", *sets("mix.type=none", "data.augment=[]", "reid=false"))


def test_each_medium_has_its_own_commands(stoker, trained, untouched):
    assert "see `stoker generate`" in stoker("predict", trained.path, "a.png", status=2).stderr
    assert "see `stoker predict`" in stoker("generate", untouched.path, status=2).stderr
    for option in (["--predictions", "out"], ["--features", "rnn", "-o", "a.npy"]):
        assert f"{option[0]} is for" in stoker("eval", trained.path, *option, status=2).stderr


def test_a_recurrent_layer_on_images_carries_nothing(stoker):
    patches = {"type": "patch_embed", "out": 4, "patch": 4}
    model = {"layers": [patches, RNN, {"type": "global_avg_pool"}, DECODER]}
    write_json(stoker.folder / "tiny.json", TINY | {"model": model})
    stoker.train("--stop-at", 3)
    losses = [stoker.json("eval", "run", "--batch-size", size)["loss"] for size in (1, 64)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-6)


@pytest.mark.parametrize("length", [2, 8, 9, 100])
def test_each_token_is_predicted_once_by_any_number_of_streams(stoker, length):
    """A model with no memory must then give one score."""
    stoker.train(*layers(EMBED, DECODER))
    write_prose(stoker.folder / "other.txt", length, seed=1)
    scores = [
        stoker.json("eval", "run", "--data", "other.txt", "--batch-size", size)
        for size in (1, 3, 7, 64)
    ]
    for score in scores:
        assert (score["samples"], score["top1"]) == (length - 1, scores[0]["top1"])
        assert score["loss"] == pytest.approx(scores[0]["loss"], rel=1e-6)
        assert score["perplexity"] == pytest.approx(math.exp(score["loss"]))


def test_one_stream_is_scored_alike_in_rows_of_any_length(stoker, trained):
    stoker("export", trained.path, "-o", "model.safetensors")
    words = ("eval", "model.safetensors", "--data", "prose.txt", "--batch-size")
    losses = [
        stoker.json(*words, streams, *sets(f"data.sequence_length={length}"))["loss"]
        for streams, length in [(1, 1), (1, 7), (1, 400), (40, 7)]
    ]
    assert losses[1:3] == pytest.approx([losses[0]] * 2, rel=1e-5)
    assert losses[3] > losses[0] + 0.01, "a stream's start has no context"


def test_other_files_may_validate_and_test(stoker):
    write_prose(stoker.folder / "val.txt", 50, seed=1)
    (stoker.folder / "test.txt").write_text("the XYZ cat")
    words = sets("data.val=val.txt", "data.test=test.txt")
    log = stoker("train", "tiny.json", "--out", "run", *words).stderr
    assert re.search("test.txt: 30.* of the characters .* not in the vocabulary", log)
    summary = stoker.run.summary
    assert summary["samples"] == {"train": 329, "val": 49, "test": 10}
    assert stoker.json("eval", "run")["loss"] == pytest.approx(summary["test"]["loss"], rel=1e-2)
    assert stoker.json("eval", "run", "--split", "val", "--limit", 20)["samples"] == 20


def test_the_text_may_move_but_a_change_is_noticed(stoker):
    stoker.train("--stop-at", 2)
    moved = (stoker.folder / "prose.txt").rename(stoker.folder / "moved.txt")
    assert "warning" not in stoker("resume", "run", "--data", moved, "--stop-at", 3).stderr
    moved.write_text(moved.read_text().replace("cat", "act"))
    assert "may not match" in stoker("resume", "run", "--stop-at", 4).stderr
    moved.write_text(moved.read_text().replace("act", "Act"))
    assert "its vocabulary has 18 tokens" in stoker("resume", "run", status=2).stderr


def test_scoring_text_that_was_trained_on_draws_a_warning(stoker):
    draw = random.Random(0)
    old, new = ("".join(draw.choices("abcdefgh ", k=40_000)) for _ in range(2))
    (stoker.folder / "prose.txt").write_text(old)
    assert (
        "too optimistic" not in stoker("train", "tiny.json", "--out", "run", "--stop-at", 1).stderr
    )
    assert "too optimistic" not in stoker("eval", "run").stderr
    stoker("export", "run", "-o", "old.safetensors")
    assert "too optimistic" in stoker("eval", "old.safetensors", "--data", "prose.txt").stderr

    (stoker.folder / "prose.txt").write_text("Z" + new + old[:20_000])
    assert "too optimistic" not in stoker("check", "tiny.json").stderr
    tuning = stoker("check", "tiny.json", *sets("model.weights=old.safetensors"))
    assert "about 100% of the text that is scored is also trained on" in tuning.stderr
    assert "too optimistic" in stoker("check", "tiny.json", *sets("data.val=prose.txt")).stderr


def test_fine_tuning_keeps_each_tokens_rows(stoker, trained):
    (stoker.folder / "prose.txt").write_text("Zebras! the cat eats" * 20)
    model = json.dumps({"weights": f"{trained.path}?key=model"})
    run = stoker.train(*sets(f"model={model}", "data.sequence_length=null"), "--stop-at", 0)
    assert run.experiment["data"]["sequence_length"] == 7
    old, new = (stoker.json("inspect", each.path)["classes"].index("t") for each in (trained, run))
    theirs = trained.tensors(trained.summary["best"]["step"])
    for name, size in {"model.embed.weight": 4 * 6, "model.decoder.weight": 4 * 12}.items():
        assert run.tensors(0)[name][new * size :][:size] == theirs[name][old * size :][:size]


@pytest.mark.parametrize(
    "model",
    [[EMBED, RNN], [POSITIONS, ATTENTION], [POSITIONS, {"type": "gru", "out": 16}, ATTENTION]],
    ids=["lstm", "attention", "both"],
)
def test_a_greedy_model_recites_what_takes_memory(stoker, model):
    (stoker.folder / "prose.txt").write_text("aab" * 1500)
    stoker.train(*layers(*model, DECODER), *sets("train.epochs=4"))
    made = stoker(
        "generate", "run", "--prompt", "aab" * 3 + "a", "--length", 20, "--temperature", 0
    )
    assert made.stdout == "aab" * 10 + "\n"


def test_draws_follow_the_seed_and_the_probabilities(stoker):
    (stoker.folder / "prose.txt").write_text("aaab" * 200)
    stoker.train(*layers(EMBED, DECODER), *sets("train.epochs=9", "optimizer.lr=0.02"))

    def draw(*words):
        return stoker.json("generate", "run", "--prompt", "a", "--length", 3000, *words)["text"]

    assert draw() == draw("--seed", 0, "--temperature", 1) != draw("--seed", 1)
    assert draw().count("b") / 3000 == pytest.approx(1 / 4, abs=0.03)
    assert draw("--temperature", 0.5).count("b") / 3000 == pytest.approx(1 / 6, abs=0.03)
    assert set(draw("--temperature", 1e9)) == {"a", "b"}, "the unknown token is never written"


def test_words_are_joined_by_spaces(stoker):
    stoker.train(*sets("data.tokens=words", "train.batch_size=2"))
    made = stoker("generate", "run", "--prompt", "the zebra", "--length", 5)
    assert re.fullmatch(r"the zebra( \S+){5}\n", made.stdout)
    assert "does not know 1 of the prompt's words" in made.stderr
    assert re.fullmatch(r"\S+ \S+\n", stoker("generate", "run", "--length", 2).stdout)


def test_control_characters_never_come_out_raw(stoker):
    (stoker.folder / "prose.txt").write_text("\x1b[2J\x07\x9b\x7f\n" * 99, encoding="utf-8")
    script = 'wait state done\nkey 2\nexpect "Sample"\nexpect "\\\\x1b[2J"\nscreen eval.txt\n'
    shown = [stoker("train", "tiny.json", "--out", "run", script=script).stdout]
    shown += [(stoker.folder / name).read_text() for name in ("eval.txt", "run/views/latest.cases")]
    for words in [
        ("generate", "run", "--prompt", "\x1b]0;"),
        ("inspect", "run"),
        ("batch", "run", 1),
        ("check", "tiny.json"),
    ]:
        shown += [stoker(*words).stdout, stoker(*words, "--json").stdout]
    assert not CONTROLS.search("".join(shown))
    assert "\x1b[2J" in stoker.json("generate", "run", "--temperature", 0)["text"]


def test_init_writes_an_experiment_that_learns(stoker):
    write_prose(stoker.folder / "book.txt", 3000)
    plan = stoker.json("init", "book.txt", *sets("train.epochs=3"))["plan"]
    assert plan["tokens_per_second"] > 0
    stoker("train", "--out", "run")
    assert stoker.run.summary["best"]["loss"] < 1
    stoker("init", "book.txt", "-o", "words.json", *sets("data.tokens=words"))
    assert "hears" in stoker.json("check", "words.json")["classes"]


def test_init_trains_on_a_part_of_a_text_that_is_too_long(stoker):
    (stoker.folder / "book.txt").write_text("to be or not\n" * 400_000)
    stoker("init", "book.txt", "--budget", "1s")
    samples = stoker.json("check", "experiment.json")["samples"]
    assert samples["train"] < 1e6
    assert samples["val"] == pytest.approx(200_000, rel=0.05)


def test_init_does_not_take_a_broken_list_of_images_for_prose(stoker):
    (stoker.folder / "list.txt").write_text("".join(f"{i}.png {i % 2}\n" for i in range(999)))
    assert "0.png" in stoker("init", "list.txt", status=2).stderr


def test_a_model_of_words_learns_to_expect_unknown_ones(stoker):
    draw = random.Random(1)
    text = " ".join(f"the n{int(5000 ** draw.random())} sees" for _ in range(1500))
    (stoker.folder / "new.txt").write_text("the stranger sees " * 50)
    losses = {}
    for out, start in {"hidden": "the", "spelled": "<unk>"}.items():  # the second hides none
        (stoker.folder / "prose.txt").write_text(f"{start} {text}")
        stoker.train(*sets("data.tokens=words", "train.epochs=6"), out=out)
        last = f"{out}/checkpoints/latest.safetensors"
        losses[out] = stoker.json("eval", last, "--data", "new.txt", "--batch-size", 1)["loss"]
    assert losses["hidden"] + 1 < losses["spelled"]


def test_other_text_is_not_taken_to_have_the_runs_encoding(stoker):
    text = write_prose(stoker.folder / "utf8.txt")
    (stoker.folder / "prose.txt").write_text(text, encoding="latin-1")
    latin = sets("data.encoding=latin1")
    stoker.train(*latin)
    same = stoker.json("eval", "run", "--data", "prose.txt", *latin)
    assert stoker.json("eval", "run", "--data", "utf8.txt")["loss"] == same["loss"]


def test_a_table_has_the_perplexity_and_streams_are_not_parted(stoker, trained):
    assert "perplexity" in stoker("eval", trained.path, "--all").stdout
    for option in ("--sub-batches", "--max-samples-in-ram"):
        assert f"{option} is for" in stoker("eval", trained.path, option, 4, status=2).stderr


def test_a_changed_text_is_named_as_the_cause(stoker):
    stoker.train()
    (stoker.folder / "prose.txt").write_text("\u202e" + write_prose(stoker.folder / "prose.txt"))
    assert "prose.txt: its vocabulary has" in stoker("replay", "run", status=2).stderr
    stoker.train("--stop-at", 1, out="new")
    assert "\u202e" not in stoker("generate", "new", "--prompt", "\u202e").stdout
