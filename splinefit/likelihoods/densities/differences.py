"""Derivatives of each row's log density in its linear predictors, from central differences.

Each row has its own step for each predictor, about a hundredth of the distance over which its
density changes shape. So neither the units nor a nearby edge of the support costs accuracy: the
first two derivatives have about eight digits, and the next two about three. The steps are powers
of two, which leave the arguments exact even for a mean of 1e9 and a spread of 1.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from splinefit.arrays import Floats, Integers

Function = Callable[[Floats, Integers | slice], Floats]
"""Of these rows, from linear predictors by parameter, point and row."""

_MULTIPLES = np.array([-2.0, -1.0, 1.0, 2.0])
_RULES = np.array([[1, -8, 8, -1], [-1, 16, 16, -1], [-6, 12, -12, 6], [12, -48, -48, 12]]) / 12
"""For the first four derivatives, from the values at `_MULTIPLES` less that at the centre."""
_SHORTEST_RULES = (
    {0: 1},
    {-1: -0.5, 1: 0.5},
    {-1: 1, 0: -2, 1: 1},
    {-2: -0.5, -1: 1, 1: -1, 2: 0.5},
    {-2: 1, -1: -4, 0: 6, 1: -4, 2: 1},
)
"""By the order of the derivative, the weight of each multiple."""

_UNITLESS_STEP = 2.0**-7
_LADDER = 2.0 ** np.arange(-90, 91, 3)
_LADDER_ROWS = 15
_GREATEST = np.array([1e-3, 2e-5, 4e-7])
"""The second, third and fourth differences that a step may make."""
_MOST_SHRINKINGS = 12
_CELLS = 32_768


class Stencil:
    """About `eta`. A predictor `has_units` unless its link is such as the log or the logit."""

    def __init__(self, function: Function, eta: Floats, has_units: Sequence[bool]) -> None:
        self._function, self._eta = function, eta
        self.values = function(eta[:, None], slice(None))[0]
        self._has_units = has_units
        self._axes: dict[int, tuple[Floats, Floats]] = {}

    def steps(self) -> Floats:
        return np.array([self._axis(k)[0] for k in range(len(self._eta))])

    def own(self, k: int) -> Floats:
        """The first two derivatives in one predictor alone."""
        step, differences = self._axis(k)
        return np.array([differences[0] / step, differences[1] / step**2])

    def first_and_second(self) -> tuple[Floats, Floats]:
        size, steps = len(self._eta), self.steps()
        first, own = np.array([self._axis(k)[1][:2] for k in range(size)]).swapaxes(0, 1)
        second = np.zeros((size, *steps.shape))
        second[range(size), range(size)] = own
        a, b = np.triu_indices(size, 1)
        if len(a):
            diagonal = self._along(np.eye(size)[a] + np.eye(size)[b], steps)[1]
            second[a, b] = second[b, a] = (diagonal - own[a] - own[b]) / 2
        return first / steps, second / steps / steps[:, None]

    def third_and_fourth(self) -> tuple[Floats, Floats]:
        steps = np.array([self._stretched(k) for k in range(len(self._eta))])
        points, rules = _product_rules(len(steps))
        rises = self._rises(points, steps)
        third, fourth = (rule @ rises for rule in rules)
        cubes = steps * steps[:, None] * steps[:, None, None]
        return third / cubes, fourth / cubes / steps[:, None, None, None]

    def _axis(self, k: int) -> tuple[Floats, Floats]:
        """Each row's step in one predictor, and the four differences that it makes."""
        if k not in self._axes:
            step = self._typical_step(k) if self._has_units[k] else _UNITLESS_STEP
            self._axes[k] = self._shrunk(k, np.full(len(self.values), step))
        return self._axes[k]

    def _stretched(self, k: int) -> Floats:
        """In a row of much more than the typical spread, a fourth difference would be rounding."""
        step, differences = self._axis(k)
        if not self._has_units[k]:
            return step
        excess = np.maximum(_excess(differences, self.values), 2.0**-5)
        return self._shrunk(k, step * 2 ** np.maximum(np.floor(-np.log2(1.3 * excess)), 0))[0]

    def _typical_step(self, k: int) -> float:
        """The last one up a ladder before half of a few rows bend too much."""
        count = len(self.values)
        if not count:
            return _UNITLESS_STEP
        rows = np.linspace(0, count - 1, min(count, _LADDER_ROWS)).astype(np.intp)
        points = np.repeat(self._eta[:, None, rows], 2 * len(_LADDER), axis=1)
        points[k] += np.append(_LADDER, -_LADDER)[:, None]
        rises = self._function(points, rows) - self.values[rows]
        bends = np.abs(rises[: len(_LADDER)] + rises[len(_LADDER) :])
        is_gentle = (bends <= _GREATEST[0] * _size(self.values[rows])).mean(axis=1) > 0.5
        return _UNITLESS_STEP if is_gentle.all() else _LADDER[max(int(np.argmin(is_gentle)) - 1, 0)]

    def _shrunk(self, k: int, step: Floats) -> tuple[Floats, Floats]:
        line, rows = np.eye(len(self._eta))[[k]], np.arange(len(step))
        differences = found = self._along(line, step[None])[:, 0]
        for _ in range(_MOST_SHRINKINGS):
            excess = _excess(found, self.values[rows])
            is_long = ~(excess <= 1) & np.isfinite(self.values[rows])
            if not len(rows := rows[is_long]):
                break
            excess = excess[is_long]
            halvings = np.where(np.isfinite(excess), np.ceil(np.log2(1.3 * excess)), 4)
            step[rows] /= 2 ** np.minimum(halvings, 8)
            differences[:, rows] = found = self._along(line, step[None], rows)[:, 0]
        return step, differences

    def _along(self, lines: Floats, steps: Floats, rows: Integers | None = None) -> Floats:
        """The four differences, by order, line and row."""
        moves = (lines.T[:, None] * _MULTIPLES[:, None]).reshape(lines.shape[1], -1)
        rises = self._rises(moves, steps, rows).reshape(len(_MULTIPLES), -1)
        return (_RULES @ rises).reshape(len(_RULES), len(lines), -1 if rises.size else 0)

    def _rises(self, moves: Floats, steps: Floats, rows: Integers | None = None) -> Floats:
        """From the centre, by point and row. `moves` has a column of multiples for each point."""
        count, size = len(self.values if rows is None else rows), _CELLS // moves.shape[1] + 1
        rises = np.empty((moves.shape[1], count))
        for start in range(0, count, size):
            block = slice(start, start + size)
            own = block if rows is None else rows[block]
            points = self._eta[:, None, own] + moves[:, :, None] * steps[:, None, own]
            rises[:, block] = self._function(points, own) - self.values[own]
        return rises


def _excess(differences: Floats, values: Floats) -> Floats:
    """The factor by which each row's step is too long."""
    second, third, fourth = np.abs(differences[1:]) / _GREATEST[:, None] / _size(values)
    return np.maximum(np.sqrt(np.maximum(second, np.sqrt(fourth))), np.cbrt(third))


def _size(values: Floats) -> Floats:
    """Far out in a tail a log density is large, and so are its differences and its rounding."""
    return 1 + np.abs(values) / 10


@cache
def _product_rules(size: int) -> tuple[Floats, list[Floats]]:
    """Points, and their weights in each third and fourth derivative.

    Each is a product of one rule for each predictor. So it is zero if the density does not depend
    on one of them, and the error of a strong predictor never swamps a weak one.
    """
    points: dict[tuple[int, ...], int] = {}
    entries = []
    for order in (3, 4):
        for index in itertools.product(range(size), repeat=order):
            each = (_SHORTEST_RULES[index.count(k)].items() for k in range(size))
            for pairs in itertools.product(*each):
                moves, weights = zip(*pairs, strict=True)
                if any(moves):
                    entries.append(
                        (index, points.setdefault(moves, len(points)), math.prod(weights))
                    )
    rules: list[Floats] = [np.zeros((*[size] * order, len(points))) for order in (3, 4)]
    for index, point, weight in entries:
        rules[len(index) - 3][(*index, point)] = weight
    return np.array(list(points), dtype=float).T, rules
