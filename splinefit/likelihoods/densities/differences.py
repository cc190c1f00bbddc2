"""Derivatives of each row's log density in its linear predictors, from central differences.

Each row has its own step for each predictor, about a hundredth of the distance over which its
density changes shape. So neither the units nor a nearby edge of the support costs accuracy: the
first two derivatives have about eight digits, and the next two about three. The steps are powers
of two, which leave the arguments exact even for a mean of 1e9 and a spread of 1.

Mixed derivatives follow from those along a few lines (Griewank, Utke and Walther 2000).
"""

import itertools
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from scipy import linalg

from splinefit.arrays import Floats, Integers

Function = Callable[[Floats, Integers | slice], Floats]
"""Of these rows, from linear predictors by parameter, point and row."""

_MULTIPLES = np.array([-2.0, -1.0, 1.0, 2.0])
_RULES = np.array([[1, -8, 8, -1], [-1, 16, 16, -1], [-6, 12, -12, 6], [12, -48, -48, 12]]) / 12
"""For the first four derivatives, from the values at `_MULTIPLES` less that at the centre."""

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
        steps, lines = self.steps(), _lines(len(self._eta))
        along = self._along(lines, steps)
        third, fourth = (_from_lines(len(steps), order) @ along[order - 1] for order in (3, 4))
        cubes = steps * steps[:, None] * steps[:, None, None]
        return third / cubes, fourth / cubes / steps[:, None, None, None]

    def _axis(self, k: int) -> tuple[Floats, Floats]:
        """Each row's step in one predictor, and the four differences that it makes."""
        if k not in self._axes:
            step = self._typical_step(k) if self._has_units[k] else _UNITLESS_STEP
            self._axes[k] = self._shrunk(k, np.full(len(self.values), step))
        return self._axes[k]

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
            ratios = np.abs(found[1:]) / _GREATEST[:, None] / _size(self.values[rows])
            is_long = ~(ratios <= 1).all(axis=0) & np.isfinite(self.values[rows])
            if not len(rows := rows[is_long]):
                break
            excess = np.max(ratios[:, is_long] ** (1 / np.array([[2], [3], [4]])), axis=0)
            halvings = np.where(np.isfinite(excess), np.ceil(np.log2(1.3 * excess)), 4)
            step[rows] /= 2 ** np.minimum(halvings, 8)
            differences[:, rows] = found = self._along(line, step[None], rows)[:, 0]
        return step, differences

    def _along(self, lines: Floats, steps: Floats, rows: Integers | None = None) -> Floats:
        """The four differences, by order, line and row."""
        moves = (lines.T[:, None] * _MULTIPLES[:, None]).reshape(lines.shape[1], -1, 1)
        count, size = len(self.values if rows is None else rows), _CELLS // moves.shape[1] + 1
        rises = np.empty((moves.shape[1], count))
        for start in range(0, count, size):
            block = slice(start, start + size)
            own = block if rows is None else rows[block]
            points = self._eta[:, None, own] + moves * steps[:, None, own]
            rises[:, block] = self._function(points, own) - self.values[own]
        return (_RULES @ rises.reshape(len(_MULTIPLES), -1)).reshape(len(_RULES), len(lines), count)


def _size(values: Floats) -> Floats:
    """Far out in a tail a log density is large, and so are its differences and its rounding."""
    return 1 + np.abs(values) / 10


def _monomials(lines: Floats, order: int) -> tuple[Floats, Integers]:
    """What each distinct derivative adds to that along each line, and each entry's derivative."""
    entries = np.array(list(itertools.product(range(lines.shape[1]), repeat=order)))
    distinct, which, repeats = np.unique(
        np.sort(entries), axis=0, return_inverse=True, return_counts=True
    )
    return repeats * lines[:, distinct].prod(axis=2), which.ravel()


@cache
def _lines(size: int) -> Floats:
    """As few as determine the fourth derivatives, and as far apart as a pivoted QR finds."""
    grid = np.array(list(itertools.product([1.0, 0.5, 0.0, -0.5, -1.0], repeat=size)))
    grid = grid[: len(grid) // 2]  # the rest point the other way
    monomials = _monomials(grid, 4)[0]
    return grid[linalg.qr(monomials.T, mode="r", pivoting=True)[1][: monomials.shape[1]]]


@cache
def _from_lines(size: int, order: int) -> Floats:
    """It turns the derivatives along `_lines` into all those of this order."""
    monomials, which = _monomials(_lines(size), order)
    return np.linalg.pinv(monomials)[which].reshape(*[size] * order, -1)
