"""What the tests of the audit share: a backbone that needs no network, and images that suit it."""

import random
from pathlib import Path

from harness import HUBS, Stoker, write_rows

WEIGHTS = ("--weights", HUBS / "resnet", "--device", "cpu")
SIDE = 32
LOOKS = {
    "bars": lambda x, y: x // 2 % 2,
    "checks": lambda x, y: (x + y) // 2 % 2,
    "rungs": lambda x, y: y // 2 % 2,
}


def picture(path, look, seed):
    """A pattern, under blots and grain that no other seed gives."""
    draws = random.Random(f"{look} {seed}")
    pattern = LOOKS[look]
    blots = [[draws.randrange(40) for _ in range(8)] for _ in range(8)]
    rows = [
        bytes(
            30 + 140 * pattern(x, y) + blots[y // 4][x // 4] + draws.randrange(40)
            for x in range(SIDE)
        )
        for y in range(SIDE)
    ]
    write_rows(Path(path), rows)


def pictures(folder, count=20, first=0):
    """A folder for each of the looks, with files such as bars/0.png."""
    for name in LOOKS:
        for number in range(first, first + count):
            picture(Path(folder) / name / f"{number}.png", name, number)


def audit(folder, *options):
    """Its JSON. It works, and keeps its caches, in the folder's parent."""
    return Stoker(Path(folder).parent).json("audit", folder, *WEIGHTS, *options)
