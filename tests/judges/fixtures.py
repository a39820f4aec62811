"""Writes tests/fixtures again: `./dev fixtures`. The interop tests write a larger set elsewhere."""

from pathlib import Path

from judges import (
    hubs,
    images,
    preparation,
    rankings,
    saving,
    schedules,
    scores,
    streams,
    training,
    trust,
)


def write(folder, large):
    folder.mkdir(exist_ok=True)
    for judge in (
        hubs,
        images,
        preparation,
        rankings,
        saving,
        schedules,
        scores,
        streams,
        training,
        trust,
    ):
        judge.write(folder, large)


if __name__ == "__main__":
    write(Path(__file__).parent.parent / "fixtures", large=False)
