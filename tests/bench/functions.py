"""Test functions for a search. Each gives its excess over its least value, which is the regret."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import cos, e, exp, inf, pi, prod, sin, sqrt

Point = Sequence[float]


def branin(x: Point) -> float:
    a, b = 15 * x[0] - 5, 15 * x[1]
    valley = b - 5.1 * a * a / (4 * pi * pi) + 5 * a / pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * pi)) * cos(a) + 10 - 0.397887


def camel(x: Point) -> float:
    a, b = 6 * x[0] - 3, 4 * x[1] - 2
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + (4 * b**2 - 4) * b**2 + 1.031629


def wells(x: Point, steepness: list[Point], centres: list[Point]) -> float:
    return sum(
        depth * exp(-sum(a * (v - p / 10000) ** 2 for v, a, p in zip(x, steep, centre)))
        for depth, steep, centre in zip((1, 1.2, 3, 3.2), steepness, centres)
    )


def hartmann3(x: Point) -> float:
    centres = [(3689, 1170, 2673), (4699, 4387, 7470), (1091, 8732, 5547), (381, 5743, 8828)]
    return 3.86279 - wells(x, [(3, 10, 30), (0.1, 10, 35)] * 2, centres)


def hartmann6(x: Point) -> float:
    steepness = [
        (10, 3, 17, 3.5, 1.7, 8),
        (0.05, 10, 17, 0.1, 8, 14),
        (3, 3.5, 1.7, 10, 17, 8),
        (17, 8, 0.05, 10, 0.1, 14),
    ]
    centres = [
        (1312, 1696, 5569, 124, 8283, 5886),
        (2329, 4135, 8307, 3736, 1004, 9991),
        (2348, 1451, 3522, 2883, 3047, 6650),
        (4047, 8828, 8732, 5743, 1091, 381),
    ]
    return 3.32237 - wells(x, steepness, centres)


def styblinski_tang(x: Point) -> float:
    return sum((v**4 - 16 * v**2 + 5 * v) / 2 + 39.16617 for v in (10 * u - 5 for u in x))


# The functions from here on are least at zero, which each seed moves to a place of its own.


def rosenbrock(x: Point) -> float:
    return sum(100 * (b - a * a) ** 2 + (a - 1) ** 2 for a, b in pairwise(4 * u + 1 for u in x))


def ackley(x: Point) -> float:
    x = [65.536 * u for u in x]
    bowl = 20 * exp(-0.2 * sqrt(sum(v * v for v in x) / len(x)))
    return 20 + e - bowl - exp(sum(cos(2 * pi * v) for v in x) / len(x))


def rastrigin(x: Point) -> float:
    return sum(10 + v * v - 10 * cos(2 * pi * v) for v in (10.24 * u for u in x))


def levy(x: Point) -> float:
    *most, last = w = [1 + 5 * u for u in x]
    middle = sum((v - 1) ** 2 * (1 + 10 * sin(pi * v + 1) ** 2) for v in most)
    return sin(pi * w[0]) ** 2 + middle + (last - 1) ** 2 * (1 + sin(2 * pi * last) ** 2)


def griewank(x: Point) -> float:
    x = [1200 * u for u in x]
    return 1 + sum(v * v for v in x) / 4000 - prod(cos(v / sqrt(i)) for i, v in enumerate(x, 1))


def ridge(x: Point) -> float:
    """Schwefel's 1.2, whose valley follows no axis."""
    return sum(sum(x[: i + 1]) ** 2 for i in range(len(x)))


def bowl(x: Point) -> float:
    """Each axis matters half as much as the one before."""
    return sum(v * v / 2**i for i, v in enumerate(x))


def cliff(x: Point) -> float:
    """As with a learning rate, the best lies close to where runs diverge."""
    return inf if x[0] + x[1] / 2 > 0.05 else bowl(x)


def mixed(x: Point) -> float:
    """Two reals, two integers and two choices. The first choice moves the best of a real."""
    first, second = int(x[4]), int(x[5])
    reals = (x[0] - (0.1, -0.1, 0, 0.15)[first]) ** 2 + x[1] ** 2
    integers = x[2] ** 2 + x[3] ** 2 / 2
    return reals + integers + (0.1, 0.03, 0, 0.2)[first] + (0.05, 0, 0.1)[second]


@dataclass(frozen=True)
class Function:
    regret: Callable[[Point], float]
    axes: Sequence[int]  # as tests/bench/sampler.c takes them
    is_moved: bool = True
    noise: float = 0

    def of_seed(self, seed: int) -> Callable[[Point], float]:
        draw = random.Random(seed)
        origin = [draw.uniform(0.15, 0.85) * (self.is_moved and axis <= 0) for axis in self.axes]
        origin = [(int(-n * u) + 0.5) / -n if n < 0 else u for u, n in zip(origin, self.axes)]
        return lambda point: self.regret([u - o for u, o in zip(point, origin)])


FUNCTIONS = {
    "Branin 2": Function(branin, [0] * 2, is_moved=False),
    "Hartmann 3": Function(hartmann3, [0] * 3, is_moved=False),
    "Rosenbrock 4": Function(rosenbrock, [0] * 4),
    "Rastrigin 4": Function(rastrigin, [0] * 4),
    "Ackley 5": Function(ackley, [0] * 5),
    "Styblinski-Tang 5": Function(styblinski_tang, [0] * 5, is_moved=False),
    "choices and integers 6": Function(mixed, [0, 0, -8, -4, 4, 3]),
    "noisy bowl 4": Function(bowl, [0] * 4, noise=0.02),
    "diverging bowl 4": Function(cliff, [0] * 4),
    # The constants of src/state/tpe.c were not chosen on these, nor on seeds below 100.
    "six-hump camel 2": Function(camel, [0] * 2, is_moved=False),
    "Schwefel's ridge 4": Function(ridge, [0] * 4),
    "Levy 5": Function(levy, [0] * 5),
    "Hartmann 6": Function(hartmann6, [0] * 6, is_moved=False),
    "Griewank 10": Function(griewank, [0] * 10),
}
