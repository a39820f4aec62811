"""Changes a tenth of some labels, and measures what an audit and cleanlab make of that.

tests/bench/labels.py IMAGES FOLDER [--seeds 1 2 3] [--train EXP] [-- OPTIONS OF STOKER AUDIT]

IMAGES is a folder of classes, of CIFAR-10 or Fashion-MNIST. FOLDER is made, and kept. With --train,
that experiment is also trained on the true labels, the changed ones, and those with the audit's
unreviewed fixes. It must have a `data.test` of its own, which is what is scored.
"""

import argparse
import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from cleanlab.filter import find_label_issues
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize

# What each class is mistaken for, where the changes are between similar classes.
SIMILAR = {
    "airplane": "ship", "ship": "airplane", "automobile": "truck", "truck": "automobile",
    "cat": "dog", "dog": "cat", "deer": "horse", "horse": "deer", "bird": "airplane",
    "frog": "bird",
    "tshirt": "shirt", "shirt": "tshirt", "pullover": "coat", "coat": "pullover", "dress": "coat",
    "trouser": "dress", "sandal": "sneaker", "sneaker": "boot", "boot": "sneaker", "bag": "sandal",
}  # fmt: skip
WHOLE_IMAGE = ["data.resize=stretch", "data.crop_fraction=1", "data.interpolation=bicubic"]
FILTERS = ["prune_by_noise_rate", "prune_by_class", "both", "confident_learning"]


def change(truth, classes, how, seed):
    draw, labels = np.random.default_rng(seed), truth.copy()
    chosen = draw.choice(len(truth), 0 if how == "clean" else len(truth) // 10, replace=False)
    if how == "similar":
        labels[chosen] = [classes.index(SIMILAR[classes[label]]) for label in truth[chosen]]
    else:
        labels[chosen] = (truth[chosen] + draw.integers(1, len(classes), len(chosen))) % len(
            classes
        )
    return labels


def lay_out(folder, files, classes, labels):
    """A file's name is its number, which tells nothing of its class."""
    shutil.rmtree(folder, ignore_errors=True)
    for number, (file, label) in enumerate(zip(files, labels)):
        (folder / classes[label]).mkdir(parents=True, exist_ok=True)
        (folder / classes[label] / f"{number}{file.suffix}").symlink_to(file)


def f1(listed, wrong):
    return 2 * (listed & wrong).sum() / max(listed.sum() + wrong.sum(), 1)


def cleanlab_lists(features, labels):
    """Every way of using it that might be its best. The first is the usual one."""
    features, lists = normalize(features), {}
    models = {f"C={c}": LogisticRegression(C=c, max_iter=300) for c in (3, 0.3, 30)}
    for model_name, model in (models | {"10 neighbours": KNeighborsClassifier(10)}).items():
        probabilities = cross_val_predict(model, features, labels, cv=5, method="predict_proba")
        for name in FILTERS:
            found = find_label_issues(labels, probabilities, filter_by=name, n_jobs=1)
            lists[f"{model_name} {name}"] = found
    return lists


class Bench:
    def __init__(self, options, audit_options):
        self.options, self.audit_options, self.folder = options, audit_options, options.folder
        self.files = sorted(options.images.resolve().glob("*/*"))
        self.classes = sorted({file.parent.name for file in self.files})
        self.truth = np.array([self.classes.index(file.parent.name) for file in self.files])

    def stoker(self, *words):
        command = [self.options.stoker, *map(str, words), "--json"]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def features(self, audit):
        """Those that the audit had."""
        path = self.folder / "features.npy"
        if not path.exists():
            settings = [*WHOLE_IMAGE, f"data.size={audit['size']}"]
            words = [word for setting in settings for word in ("--set", setting)]
            self.stoker(
                "predict", audit["weights"], *self.files, "--features", "pooled", "-o", path, *words
            )
        return np.load(path)

    def top1(self, data, seed, *settings):
        run = self.folder / "run"
        shutil.rmtree(run, ignore_errors=True)
        settings = (f"data.train={data}", f"seed={seed}", *settings)
        words = [word for setting in settings for word in ("--set", setting)]
        summary = json.loads(self.stoker("train", self.options.train, "--out", run, *words))
        return summary["test"]["top1"]

    def measure(self, how, seed):
        labels = change(self.truth, self.classes, how, seed)
        data, fixes = self.folder / "data", self.folder / "fixes.csv"
        lay_out(data, self.files, self.classes, labels)
        fixes.unlink(missing_ok=True)
        audit = json.loads(self.stoker("audit", data, "--fix", fixes, *self.audit_options))
        doubts = [int(Path(f["file"]).stem) for f in audit["findings"] if f["kind"] == "label"]
        listed, wrong = np.isin(np.arange(len(labels)), doubts), labels != self.truth
        with fixes.open() as file:
            fixed = {int(Path(row["file"]).stem): row["label"] for row in csv.DictReader(file)}
        now = [fixed.get(number, self.classes[label]) for number, label in enumerate(labels)]
        figures = {"listed": listed.sum(), "F1": f1(listed, wrong), "fixes": len(fixed)}
        figures["wrong after"] = sum(
            name not in ("", self.classes[t]) for name, t in zip(now, self.truth)
        )
        if not self.options.alone:
            for name, found in cleanlab_lists(self.features(audit), labels).items():
                figures[f"cleanlab {name}"] = found.sum() if how == "clean" else f1(found, wrong)
        if self.options.train:
            figures["top1"] = self.top1(data, seed)
        if self.options.train and how != "clean":
            figures["top1 fixed"] = self.top1(data, seed, f"data.fixes={fixes}")
        return figures

    def report(self, how):
        seeds = self.options.seeds[: 1 if how == "clean" and not self.options.train else None]
        runs = [self.measure(how, seed) for seed in seeds]
        means = {name: np.mean([run[name] for run in runs]) for name in runs[0]}
        peers = [name for name in means if name.startswith("cleanlab")]
        best = (min if how == "clean" else max)(peers, key=means.get, default=None)
        for name in means:
            if name not in peers[1:] or name == best:
                each = " ".join(f"{run[name]:.4g}" for run in runs)
                print(f"{how:8} {name:44} {means[name]:8.4g}   ({each})", flush=True)
        return means


def main():
    words = sys.argv[1:]
    cut = words.index("--") if "--" in words else len(words)
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--train")
    parser.add_argument("--alone", action="store_true", help="without cleanlab")
    parser.add_argument("--stoker", default="build/release/stoker")
    bench = Bench(parser.parse_args(words[:cut]), words[cut + 1 :])
    clean = bench.report("clean")
    for how in ("random", "similar"):
        means = bench.report(how)
        if bench.options.train:
            share = (means["top1 fixed"] - means["top1"]) / (clean["top1"] - means["top1"])
            print(f"{how:8} won back {share:.0%} of what the wrong labels cost")


if __name__ == "__main__":
    main()
