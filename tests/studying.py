"""What the tests of studies share."""

import json

from harness import Run, sets, wait_until

# Brief, and with one thread a trial whatever the machine.
BRIEF = sets("data.limit=64", "data.size=8", "runtime.threads=1")
RATES = ("--vary", "optimizer.lr=0.003,0.03,0.1")
LONG = sets("train.epochs=1000000")


class Study:
    """A study's folder, and the commands that make and read it."""

    def __init__(self, stoker, name="study"):
        self.stoker, self.name, self.path = stoker, name, stoker.folder / name

    def words(self, *words):
        return ("study", "tiny.json", "--out", self.name, *BRIEF, *words)

    def run(self, *words, **options):
        self.said = self.stoker(*self.words(*words), **options)
        return self

    def start(self, *words, **options):
        return self.stoker.start(*self.words(*words), **options)

    def tell(self, *words, **options):
        return self.stoker("ctl", self.name, *words, **options)

    def results(self):
        return self.stoker.json("compare", self.name)

    def trial(self, number):
        return Run(self.path / f"trial-{number}")

    def trials(self):
        """As `compare` has them, by their numbers."""
        found = {t["trial"]: t for setting in self.results()["settings"] for t in setting["trials"]}
        return dict(sorted(found.items()))

    def states(self):
        return [trial["state"] for trial in self.trials().values()]

    def wait_for(self, *states):
        wait_until((self.path / "study.json").exists, "the study")
        wait_until(lambda: self.states() == list(states), states)

    def wait_for_owner(self, number, gone=()):
        """The process that trains a trial, once it has made a step and is not one of those."""
        self.trial(number).wait_for_step(1)
        lock = self.trial(number).path / ".lock"
        return wait_until(
            lambda: set(map(int, lock.read_text().split()[1:2])) - set(gone), "it"
        ).pop()

    def records(self, kind):
        lines = (self.path / "journal.jsonl").read_text().split("\n")[:-1]
        return [record for record in map(json.loads, lines) if record["type"] == kind]

    def outcome(self):
        """All that must not depend on who worked on it, or on how often they were killed."""
        settings = [(s["values"], s["state"], s["mean"]) for s in self.results()["settings"]]
        runs = {path.name: Run(path).result() for path in self.path.glob("trial-*")}
        return settings, runs
