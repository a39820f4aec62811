"""A metric's direction, its format and its memory, wherever it is used."""

import pytest

from harness import COMPRESSIBLE, IS_SANITIZED, TINY, cap_memory, command, sets, write_json

WIDE = sets("model.classes=2000", "data.size=8", "runtime.precision=f32")


@pytest.mark.parametrize("metric", ["loss", "perplexity"])
def test_the_lowest_is_the_best_and_is_no_percentage(stoker, metric):
    rough = sets(f"eval.metric={metric}", "schedule=[]", "optimizer.lr=0.1", "train.epochs=8")
    said = stoker("train", "tiny.json", "--out", "run", *rough, "--set", "ema=false").stdout
    values = [r[metric] for r in stoker.run.records("eval") if r["split"] == "val"]
    best = stoker.run.summary["best"]
    assert min(values) != values[-1], "the run is too smooth to show a choice"
    assert (best["metric"], best[metric]) == (metric, min(values))
    shown = f"{min(values):.3f}"
    assert f"best val {metric} {shown}, " in said
    assert f"(best: raw, {shown} at step {best['step']})" in said
    assert f" {shown} " in stoker("runs", ".").stdout
    assert f"best val    {metric} {shown} (" in stoker("inspect", "run").stdout
    assert f"best val {shown}\n" in stoker("replay", "run").stdout
    stoker("attach", "run", script=f'expect "{shown} raw"\nkey 2\nexpect " {metric} "\n')


def test_a_perplexity_that_overflows_leaves_it_to_the_loss(stoker):
    linear = {"layers": [{"type": "flatten"}, {"type": "linear"}]}
    reckless = {"data": {"dataset": "shapes", "size": 8, "limit": 64}, "model": linear}
    reckless |= {"optimizer": {"lr": 300}, "train": {"epochs": 6, "batch_size": 16}}
    write_json(stoker.folder / "tiny.json", reckless | {"eval": {"metric": "perplexity"}})
    run = stoker.train("--device", "ref", "--stop-at", 10)
    stoker("resume", "run", status=1)  # such a loss counts as diverged, in the end
    records = [record for record in run.records("eval") if record["split"] == "val"]
    lowest = min(records, key=lambda record: record["loss"])
    assert lowest["perplexity"] is None
    assert 10 < run.summary["best"]["step"] == lowest["step"] < records[-1]["step"]
    assert run.summary["best"]["value"] == 1e30


def test_trials_go_by_the_lowest(stoker):
    words = sets("eval.metric=perplexity", 'lr_search={"min": 1e-6, "max": 0.03, "trials": 3}')
    run = stoker.train(*words, script=f"{command('lr-find grid')}wait event lr-find")
    (search,) = run.records("lr-find")
    lowest = min(search["trials"], key=lambda trial: trial["score"])
    assert search["suggestion"] == lowest["lr"] > 1e-6
    assert lowest["score"] == min(lowest["scores"])


def test_compression_loses_when_the_loss_rises(stoker):
    write_json(stoker.folder / "tiny.json", TINY | {"model": COMPRESSIBLE})
    stoker.train(out="start")
    harsh = 'compression=[{"type": "sparsity", "target": 0.99, "end": 0.5}]'
    words = sets("model.weights=start", "eval.metric=loss", "train.epochs=1", harsh)
    said = stoker("train", "tiny.json", "--out", "run", *words).stdout
    state = stoker.run.summary["compression"]
    assert state["accuracy_lost"] == pytest.approx(state["value"] - state["start_value"])
    assert f"; {state['accuracy_lost']:.3f} above the starting weights" in said


def test_check_counts_the_scores(stoker):
    def estimate(images):
        report = stoker.json("check", "tiny.json", *WIDE, *sets(f"data.limit={images}"))
        return report["memory_bytes"], max(report["samples"][name] for name in ("val", "test"))

    (small, few), (large, many) = estimate(100), estimate(1000)
    assert large - small == pytest.approx((many - few) * 2000 * 4, rel=0.05)


@pytest.mark.long
@pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer's memory cannot be capped")
def test_what_is_not_asked_for_takes_no_memory(stoker):
    """The mAP of these would take 250 MB."""
    stoker.train(*WIDE, "--stop-at", 0)
    (stoker.folder / "t10k-images-idx3-ubyte").write_bytes(
        b"\0\0\x08\x03" + b"".join(n.to_bytes(4, "big") for n in (30000, 8, 8)) + bytes(30000 * 64)
    )
    (stoker.folder / "t10k-labels-idx1-ubyte").write_bytes(
        b"\0\0\x08\x01" + (30000).to_bytes(4, "big") + bytes([10]) * 30000
    )
    words = ("eval", "run", "--data", "t10k-images-idx3-ubyte", "--metrics")
    assert stoker.json(*words, "top1,macro_f1", preexec_fn=cap_memory)["samples"] == 30000
    assert "memory" in stoker(*words, "map", preexec_fn=cap_memory, status=1).stderr


@pytest.mark.parametrize("metric", ["map", "confusion"])
def test_one_that_cannot_be_given_is_refused_before_the_pass(stoker, metric):
    stoker.train("--set", "model.classes=2049", "--stop-at", 0)
    done = stoker("eval", "run", "--metrics", f"top1,{metric}", "--log-first", 1, status=2)
    assert f"{metric} is computed for at most 2048 classes, and the model has 2049" in done.stderr
    assert not done.stdout
    assert stoker.json("eval", "run")[metric] is None
