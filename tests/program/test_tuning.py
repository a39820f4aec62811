"""What does not learn takes no memory but its own, and a probe's checkpoints leave it out."""

import json
import shutil
import struct
from pathlib import Path

import pytest

from harness import PER_EPOCH, STEPS, TINY, Run, command, read_tensors, sets, write_png

ADAM = 'optimizer={"type": "adamw", "lr": 0.01}'
HEAD = ("classifier.weight", "classifier.bias")
LEARNING = ("ema.", "optimizer.exp_avg.", "optimizer.exp_avg_sq.")
PROBE = sets(ADAM, "model.tune=head")


def fixbase(epochs):
    return sets(ADAM, f"train.fixbase_epochs={epochs}", 'train.open_layers=["classifier"]')


def metadata(path):
    contents = path.read_bytes()
    return json.loads(contents[8 : 8 + struct.unpack("<Q", contents[:8])[0]])["__metadata__"]


def frozen_file(folder):
    (path,) = folder.glob("frozen-*.safetensors")
    return path


def logits(stoker, model, *words):
    write_png(stoker.folder / "one.png", 40, side=12)
    return stoker.json("predict", model, "one.png", "--logits", *words)["logits"]


def test_check_counts_only_what_will_learn(stoker):
    def memory(*words):
        model = sets('model={"arch": "resnet18"}', ADAM, "train.batch_size=4", "train.accumulate=2")
        return stoker.json("check", "tiny.json", *model, *sets(*words))["memory_bytes"]

    weights = 4 * 11.2e6
    opened = 'train.open_layers=["fc"]'
    whole, probe = memory("data.size=64"), memory("data.size=64", "model.tune=head")
    assert whole > 6 * weights  # with a gradient, a part, two slots and an average
    assert weights < probe < 2 * weights
    assert memory("data.size=64", "train.fixbase_epochs=4", opened) == pytest.approx(probe, 1e-3)
    assert memory("data.size=64", "train.fixbase_epochs=3", opened) >= whole
    assert memory("data.size=64", "aux_models=[{}]", "mutual.freeze_aux=true") < whole + 2 * weights


def test_a_base_has_no_slots_or_average_until_it_thaws(stoker):
    run = stoker.train(*fixbase(2), "--set", "checkpoint.keep=all")
    frozen, thawed = run.tensors(2 * PER_EPOCH), run.tensors(3 * PER_EPOCH)
    weights = {name for name in thawed if name.startswith("model.")}
    assert set(frozen) == weights | {prefix + name for prefix in LEARNING for name in HEAD}
    assert {"ema.stem.weight", "ema.2.running_mean", "optimizer.exp_avg.stem.weight"} < set(thawed)
    formats = [metadata(run.checkpoint(step))["stoker_format"] for step in run.saved_steps()]
    assert formats == ["2", "2", "1", "1"]


def test_such_a_checkpoint_is_enough_alone(stoker):
    run = stoker.train(*fixbase(4))
    shutil.copy(run.checkpoint(STEPS), stoker.folder / "alone.safetensors")
    saved, record = run.tensors(STEPS), run.records("eval")[-2]
    shutil.rmtree(run.path)
    stoker("export", "alone.safetensors", "--variant", "ema", "-o", "ema.safetensors")
    exported = read_tensors(stoker.folder / "ema.safetensors")
    assert exported["stem.weight"] == saved["model.stem.weight"]
    assert exported[HEAD[0]] == saved[f"ema.{HEAD[0]}"] != saved[f"model.{HEAD[0]}"]
    scores = stoker.json("eval", "alone.safetensors", "--split", "val")
    assert (record["split"], scores["top1"]) == ("val", record["top1"])
    child = stoker.train("--stop-at", 0, *sets("model.weights=alone.safetensors?key=ema"))
    assert child.tensors(0)["model.stem.weight"] == saved["model.stem.weight"]


def test_a_teacher_has_only_its_weights(stoker, untouched):
    assert metadata(untouched.checkpoint(STEPS))["stoker_format"] == "1"
    run = stoker.train(*sets("aux_models=[{}]", "mutual.freeze_aux=true"), "--stop-at", 5)
    assert "aux1.stem.weight" in run.tensors(5)
    assert not any(name.startswith("optimizer.aux1.") for name in run.tensors(5))


def test_a_lengthened_run_thaws_as_one_planned_so(stoker):
    words = [*fixbase(2), *sets("schedule=[]")]
    run = stoker.train(*words, "--set", "train.epochs=2")
    stoker("resume", "run", "--set", "train.epochs=4")
    assert run.tensors(STEPS) == stoker.train(*words, out="planned").tensors(STEPS)


def test_a_search_that_thaws_the_base_leaves_no_trace(stoker):
    search = f"wait step {2 * PER_EPOCH}\n{command('lr-find')}wait event lr-find\n"
    save = f"{command('checkpoint')}wait event checkpoint\nwait state done"
    run = stoker.train(*fixbase(2), script=search + save)
    straight = stoker.train(*fixbase(2), out="straight")
    for step in (2 * PER_EPOCH, STEPS):
        assert run.tensors(step) == straight.tensors(step)


def test_a_base_that_more_data_freezes_again_keeps_its_slots(stoker):
    for index in range(40):
        write_png(stoker.folder / f"photos/{index % 2}/{index}.png", 5 * index)
    data = 'data={"path": "photos", "val_fraction": 0}'
    run = stoker.train(*fixbase(1), *sets(data, "train.batch_size=8"), "--stop-at", 6)
    for index in range(40, 80):
        write_png(stoker.folder / f"photos/{index % 2}/{index}.png", 5 * index + 1)
    stoker("resume", "run", "--stop-at", 7)
    for name in ("ema.stem.weight", "model.stem.weight", "optimizer.exp_avg.stem.weight"):
        assert run.tensors(7)[name] == run.tensors(6)[name]


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ('compression=[{"type": "quantization"}]', "compression cannot"),
        ("loss.triplet=true", "loss.triplet cannot"),
        ('train={"fixbase_epochs": 1, "open_layers": ["stem"]}', "train.fixbase_epochs cannot"),
        ('model.layers=[{"type": "conv", "out": 6}, {"type": "global_avg_pool"}]', "be linear"),
    ],
)
def test_what_a_probe_refuses(stoker, setting, words):
    assert words in stoker("check", "tiny.json", *PROBE, "--set", setting, status=2).stderr


class TestProbe:
    @pytest.fixture
    def run(self, stoker, untouched):
        self.words = [*PROBE, *sets(f"model.weights={untouched.checkpoint(STEPS)}?key=model")]
        return stoker.train(*self.words, "--set", "checkpoint.keep=1")

    def test_each_weight_is_stored_once(self, run, untouched):
        learned = {prefix + name for prefix in ("model.", *LEARNING) for name in HEAD}
        assert set(run.tensors(STEPS)) == learned
        assert read_tensors(frozen_file(run.checkpoints)) == {
            name: values
            for name, values in untouched.tensors(STEPS).items()
            if name.startswith("model.") and "classifier" not in name
        }
        assert metadata(run.checkpoint(STEPS))["stoker_format"] == "2"

    def test_it_learns_as_under_a_frozen_base(self, stoker, run):
        other = stoker.train(*fixbase(4), *self.words[-2:], out="other")
        assert run.tensors(STEPS).items() <= other.tensors(STEPS).items()
        assert run.result()[1] == other.result()[1]
        for variant in ("raw", "ema"):
            words = ("--variant", variant)
            assert logits(stoker, "run", *words) == logits(stoker, "other", *words)

    def test_it_resumes_moved_and_without_its_starting_weights(self, stoker, run, untouched):
        shutil.copy(untouched.checkpoint(STEPS), stoker.folder / "start.safetensors")
        words = sets("model.weights=start.safetensors?key=model")
        stoker.train(*PROBE, *words, "--stop-at", 0, out="0")
        (stoker.folder / "start.safetensors").unlink()
        last = stoker.folder / "0"
        for step in (3, PER_EPOCH, 27, STEPS):
            last = last.rename(stoker.folder / str(step))
            stoker("resume", last, "--stop-at", step)
        assert Run(last).result() == run.result()

    def test_it_replays_and_its_hash_covers_the_frozen_weights(self, stoker, run):
        assert stoker.json("replay", "run")["result"] == "identical"
        starts = [
            stoker.train(*PROBE, *sets(f"model.layers.0.name={name}"), "--stop-at", 0, out=name)
            for name in ("one", "two")
        ]
        assert starts[0].tensors(0) == starts[1].tensors(0)
        assert starts[0].hash != starts[1].hash != run.hash

    def test_a_fork_outlives_its_parent(self, stoker, run):
        stoker.train(*self.words, "--stop-at", 15, out="parent")
        stoker("fork", "parent", "--out", "child", "--stop-at", 16)
        stoker("fork", "parent", "--out", "refused", "--set", "seed=1", status=2)
        assert not (stoker.folder / "refused").exists()
        shutil.rmtree(stoker.folder / "parent")
        stoker("resume", "child")
        assert Run(stoker.folder / "child").hash == run.hash

    def test_what_a_rewind_sets_aside_is_still_of_use(self, stoker, run):
        blow_up = f"wait step 22\n{command('set optimizer.lr 1e38')}wait state diverged\n"
        script = f"{blow_up}{command('resume 10')}wait state done"
        rewound = stoker.train(*self.words, out="rewound", script=script)
        assert rewound.hash == run.hash
        shutil.rmtree(rewound.checkpoints)
        assert len(logits(stoker, rewound.path / "set-aside/1/step-000000020.safetensors")) > 1

    @pytest.mark.parametrize(
        "harm", [Path.unlink, lambda path: path.write_text("other")], ids=["deleted", "damaged"]
    )
    @pytest.mark.parametrize("is_saved", [True, False])
    def test_lost_under_a_live_run_they_are_written_again(self, stoker, run, harm, is_saved):
        stoker.start_endless(*self.words, "--out", "live")
        live = Run(stoker.folder / "live")
        live.wait_for_step(PER_EPOCH + 1)
        stoker("ctl", "live", "pause")
        if is_saved:
            stoker("ctl", "live", "checkpoint")
        harm(frozen_file(live.checkpoints))
        stoker("ctl", "live", "stop")
        stoker("eval", "live")
        assert (
            frozen_file(live.checkpoints).read_bytes() == frozen_file(run.checkpoints).read_bytes()
        )

    def test_a_run_that_starts_over_does_not_trust_a_damaged_file(self, stoker, run):
        stoker.train(*self.words, "--stop-at", 1, out="again")
        again = Run(stoker.folder / "again")
        again.checkpoint(1).unlink()
        frozen_file(again.checkpoints).write_text("other")
        stoker("resume", "again")
        assert again.result() == run.result()

    def test_every_reader_finds_them(self, stoker, run):
        name = frozen_file(run.checkpoints).name
        (stoker.folder / "link.safetensors").symlink_to(run.checkpoint(STEPS))
        assert f"frozen      {name}, verified" in stoker("inspect", "link.safetensors").stdout
        sources = {t["name"]: t.get("from") for t in stoker.json("inspect", "run")["tensors"]}
        assert sources["model.stem.weight"] == name
        assert (sources["ema.stem.weight"], sources[f"ema.{HEAD[0]}"]) == (
            "model.stem.weight",
            None,
        )
        assert stoker.json("eval", "run")["top1"] == run.summary["test"]["top1"]
        stoker("export", "run", "-o", "whole.onnx")
        stoker("export", "run", "-o", "whole.safetensors")
        child = stoker.train("--stop-at", 0, "--set", "model.weights=run", out="child")
        wanted = logits(stoker, "run")
        shutil.rmtree(run.path)
        assert logits(stoker, "whole.safetensors") == wanted == logits(stoker, child.path)

    def test_copied_away_it_says_what_it_lacks(self, stoker, run):
        shutil.copy(run.checkpoint(STEPS), stoker.folder / "alone.safetensors")
        for words in (
            ("inspect", "alone.safetensors"),
            ("eval", "alone.safetensors"),
            ("check", "tiny.json", "--set", "model.weights=alone.safetensors"),
        ):
            said = stoker(*words, status=2).stderr
            assert frozen_file(run.checkpoints).name in said
            assert "stoker export" in said
        shutil.copy(frozen_file(run.checkpoints), stoker.folder)
        stoker("inspect", "alone.safetensors")

    @pytest.mark.parametrize("harm", ["damaged", "is not beside it"])
    def test_without_them_resuming_gives_up_no_checkpoint(self, stoker, run, harm):
        stopped = stoker.train(*self.words, "--stop-at", 15, out="stopped")
        frozen = frozen_file(stopped.checkpoints)
        if harm == "damaged":
            frozen.write_bytes(frozen.read_bytes()[:-1] + b"\x01")
        else:
            frozen.unlink()
        assert harm in stoker("resume", "stopped", status=2).stderr
        assert stopped.saved_steps() == [PER_EPOCH, 15]
        stoker("train", "stopped/experiment.json", "--out", "again", "--stop-at", 0)
        shutil.copy(frozen_file(stoker.folder / "again/checkpoints"), frozen)
        stoker("resume", "stopped")
        assert stopped.hash == run.hash

    def test_a_teacher_joins_them(self, stoker, untouched):
        teacher = [{"model": TINY["model"] | {"weights": str(untouched.path)}}]
        words = [*PROBE, *sets(f"aux_models={json.dumps(teacher)}", "mutual.freeze_aux=true")]
        run = stoker.train(*words, "--stop-at", 15)
        assert not any("aux1" in name for name in run.tensors(15))
        assert logits(stoker, "run", "--aux", 1) == logits(stoker, untouched.path)
        stoker("resume", "run")
        assert run.result() == stoker.train(*words, out="straight").result()
