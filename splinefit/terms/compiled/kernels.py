"""The inner loops of large fits.

A sparse matrix X is held as runs of four neighbouring columns: in observation i, run r begins at
column ``starts[r, i]`` and holds ``values[r, i]``. Four is what a cubic spline needs, and what a
processor multiplies at once. Positions are unsigned, which spares a check for negative ones.
"""

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.compiled import Kernel, add_scaled, four_at, put_four

_ONE, _FOUR = np.uint64(1), np.uint64(4)
_STRIP = 2048
"""Rows whose runs stay in the cache while every pair of them is multiplied."""
_ZEROS = (-0.0, -0.0, -0.0, -0.0)
"""Adding these changes nothing, not even a sign, so the compiler leaves it out."""


@Kernel
def find_intervals(
    x: Floats, breaks: Floats, per_unit: float, before: Integers, intervals: Integers
) -> None:
    """Count the `breaks` at or below each x. They end with a NaN, which is below nothing.

    The line is cut into equal cells from the first break on, and `before` counts the breaks in
    earlier cells. So only the breaks in x's own cell are searched, and most cells have none.
    """
    start, last = breaks[0], len(before) - 2.0
    for row in range(len(x)):
        place = (x[row] - start) * per_unit
        cell = np.uint64(min(place, last) if place > 0 else 0.0)
        i = np.uint64(before[cell])
        n_left = np.uint64(before[cell + _ONE]) - i
        while n_left > _ONE:
            half = n_left >> _ONE
            i += half * np.uint64(breaks[i + half - _ONE] <= x[row])
            n_left -= half
        intervals[row] = i + np.uint64(breaks[i] <= x[row])


@Kernel
def evaluate_one(
    x: Floats, intervals: Integers, origins: Floats, unit: float, table: Floats, values: Floats
) -> None:
    """Horner's rule, where ``table[interval, power]`` holds the coefficients."""
    n_powers = table.shape[1]
    for row in range(len(x)):
        i = np.uint64(intervals[row])
        t, value = (x[row] - origins[i]) / unit, 0.0
        if n_powers == 4:
            value = table[i, 0] + t * (table[i, 1] + t * (table[i, 2] + t * table[i, 3]))
        else:
            for power in range(n_powers - 1, -1, -1):
                value = value * t + table[i, power]
        values[row] = value


@Kernel
def evaluate_four(
    x: Floats,
    intervals: Integers,
    origins: Floats,
    unit: float,
    table: Floats,
    values: Floats,
    as_run: bool,
) -> None:
    """The same for ``table[interval, power, function]``. `values` are a run's, or four rows."""
    flat, out, n_powers = table.ravel(), values.ravel(), np.uint64(table.shape[1])
    for row in range(len(x)):
        i = np.uint64(intervals[row])
        t, at = (x[row] - origins[i]) / unit, _FOUR * ((i + _ONE) * n_powers - _ONE)
        four = four_at(flat, at)
        if n_powers == _FOUR:  # so that it is unrolled
            for _ in range(3):
                at -= _FOUR
                four = add_scaled(four_at(flat, at), t, four)
        else:
            for _ in range(table.shape[1] - 1):
                at -= _FOUR
                four = add_scaled(four_at(flat, at), t, four)
        if as_run:
            put_four(out, np.uint64(4 * row), four)
        else:
            values[0, row], values[1, row], values[2, row], values[3, row] = four


@Kernel
def gather(starts: Integers, values: Floats, coefficients: Floats, out: Floats) -> None:
    """Add ``X @ coefficients`` to `out`."""
    for run in range(len(starts)):
        own_starts, own = starts[run], values[run].ravel()
        for row in range(len(out)):
            u = four_at(own, np.uint64(4 * row))
            v = four_at(coefficients, np.uint64(own_starts[row]))
            out[row] += u[0] * v[0] + u[1] * v[1] + u[2] * v[2] + u[3] * v[3]


@Kernel
def scatter(starts: Integers, values: Floats, weights: Floats, out: Floats) -> None:
    """Add the weighted runs to `out`, which has four places for each start."""
    for run in range(len(starts)):
        own_starts, own = starts[run], values[run].ravel()
        for row in range(len(weights)):
            at, four = _FOUR * own_starts[row], four_at(own, np.uint64(4 * row))
            put_four(out, at, add_scaled(four_at(out, at), weights[row], four))


@Kernel
def cross_products(
    starts: Integers, values: Floats, weights: Floats, half: Floats, steps: tuple[int, int]
) -> None:
    """Add to `half` a matrix which, with its transpose, sums to ``X.T @ diag(weights) @ X``.

    Its `steps` are from one row to the next, and from one start of a run to the next.
    """
    down, across = np.uint64(steps[0]), np.uint64(steps[1])
    for first in range(0, len(weights), _STRIP):
        strip = slice(first, first + _STRIP)
        own_weights = weights[strip]
        for a in range(len(starts)):
            for b in range(a + 1):
                left, right = values[a][strip].ravel(), values[b][strip].ravel()
                left_starts, right_starts = starts[a][strip], starts[b][strip]
                share = 0.5 if a == b else 1.0
                for row in range(len(own_weights)):
                    at = left_starts[row] * down + right_starts[row] * across
                    four = four_at(right, np.uint64(4 * row))
                    four = add_scaled(_ZEROS, share * own_weights[row], four)
                    for i in range(4):
                        u = left[np.uint64(4 * row + i)]
                        put_four(half, at, add_scaled(four_at(half, at), u, four))
                        at += down


@Kernel
def quadratic_forms(starts: Integers, values: Floats, matrix: Floats, out: Floats) -> None:
    """Add each row's ``x @ matrix @ x`` to `out`, for a symmetric `matrix`."""
    flat, size = matrix.ravel(), np.uint64(len(matrix))
    for a in range(len(starts)):
        for b in range(a + 1):
            left, right, times = values[a].ravel(), values[b].ravel(), 1.0 if a == b else 2.0
            left_starts, right_starts = starts[a], starts[b]
            for row in range(len(out)):
                u, at = _ZEROS, left_starts[row] * size + right_starts[row]
                for i in range(4):
                    u = add_scaled(u, left[np.uint64(4 * row + i)], four_at(flat, at))
                    at += size
                v = four_at(right, np.uint64(4 * row))
                out[row] += times * (u[0] * v[0] + u[1] * v[1] + u[2] * v[2] + u[3] * v[3])
