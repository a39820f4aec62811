"""The measurements of docs/init.md. Each command prints a row for each of its cases."""

import argparse
from pathlib import Path

import numpy as np
import sets
import trials
from features import features
from heads import Head, cross_validate, score


def write(options, case):
    """SET,SOURCE: makes a set from the folder of its original."""
    name, source = case
    sets.write(name, Path(source), options.work / name)
    return len(sets.files_of(options.work / name))


def saved(options, name, side, framing, count):
    return features(options.stoker, options.work / name, int(side), framing, int(count))


def head_of(settings):
    pairs = (setting.split("=") for setting in settings)
    return Head(**{key: type(getattr(Head, key))(float(value)) for key, value in pairs})


def folds(options, case):
    """SET,SIDE,FRAMING,IMAGES[,KEY=VALUE]...: a probe, by five-fold cross-validation."""
    return f"{cross_validate(*saved(options, *case[:4]), head_of(case[4:])):.1%}"


def probe(options, case):
    """SET,SIDE,FRAMING,IMAGES[,KEY=VALUE]...: a probe on so many, scored on val/."""
    held = sets.SETS[case[0]][1]
    rows, labels = saved(options, *case[:3], held + int(case[3]))
    is_held = np.arange(len(rows)) < held
    return f"{score(rows, labels, ~is_held, is_held, head_of(case[4:])):.1%}"


def train(options, case):
    """SET,RECIPE,SIDE,IMAGES,EPOCHS[,KEY=VALUE]...: a run on so many, scored on val/."""
    name, recipe, side, images, epochs, *settings = case
    chosen = (recipe, int(side), int(epochs))
    value, seconds = trials.train(
        options.stoker, options.work / name, int(images), chosen, settings
    )
    return f"{value:.1%} | {seconds:.0f} s"


def main():
    commands = {command.__name__: command for command in (write, folds, probe, train)}
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(f"{name} {command.__doc__}" for name, command in commands.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--stoker", type=lambda path: Path(path).resolve(), required=True)
    parser.add_argument("--work", type=Path, required=True, help="keeps the sets and features")
    parser.add_argument("command", choices=commands)
    parser.add_argument("cases", nargs="+")
    options = parser.parse_args()
    for case in options.cases:
        print(f"| {case} | {commands[options.command](options, case.split(','))} |", flush=True)


if __name__ == "__main__":
    main()
