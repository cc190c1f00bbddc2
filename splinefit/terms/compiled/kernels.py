"""The inner loops of large fits. Arrays have a row a function and a column an observation.

A sparse matrix X is held as runs of four neighbouring columns: in each observation, run r begins at
column ``starts[r]`` and holds ``values[r]``. Four is what a cubic spline needs, and a fixed length
lets the compiler unroll. Positions are unsigned, which spares a check for negative ones.
"""

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.compiled import Kernel

_ONE, _TWO, _THREE = np.uint64(1), np.uint64(2), np.uint64(3)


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
def evaluate_pieces(
    x: Floats, intervals: Integers, origins: Floats, unit: float, table: Floats, values: Floats
) -> None:
    """Horner's rule, where ``table[interval, function, power]`` holds the coefficients."""
    _, n_functions, n_powers = table.shape
    for row in range(len(x)):
        i = intervals[row]
        t = (x[row] - origins[i]) / unit
        for j in range(n_functions):
            if n_powers == 4:
                value = table[i, j, 2] + t * table[i, j, 3]
                value = table[i, j, 0] + t * (table[i, j, 1] + t * value)
            else:
                value = 0.0
                for power in range(n_powers - 1, -1, -1):
                    value = value * t + table[i, j, power]
            values[j, row] = value


@Kernel
def sum_powers(x: Floats, intervals: Integers, origins: Floats, unit: float, sums: Floats) -> None:
    """Add each x's powers, taken from its interval's origin, to ``sums[interval]``."""
    for row in range(len(x)):
        i = intervals[row]
        t, term = (x[row] - origins[i]) / unit, 1.0
        for power in range(sums.shape[1]):
            sums[i, power] += term
            term *= t


@Kernel
def gather(starts: Integers, values: Floats, coefficients: Floats, out: Floats) -> None:
    """Add ``X @ coefficients`` to `out`."""
    for run in range(len(starts)):
        for row in range(len(out)):
            total = 0.0
            for j in range(4):
                total += values[run, j, row] * coefficients[starts[run, row] + np.uint64(j)]
            out[row] += total


@Kernel
def scatter(starts: Integers, values: Floats, weights: Floats, out: Floats) -> None:
    """Add ``X.T @ weights`` to `out`."""
    for run in range(len(starts)):
        for row in range(len(weights)):
            start, weight = starts[run, row], weights[row]
            for j in range(4):
                out[start + np.uint64(j)] += values[run, j, row] * weight


@Kernel
def cross_products(starts: Integers, values: Floats, weights: Floats, half: Floats) -> None:
    """Add to `half` a matrix which, with its transpose, sums to ``X.T @ diag(weights) @ X``."""
    flat, size = half.ravel(), np.uint64(len(half))
    for a in range(len(starts)):
        for b in range(a + 1):
            left, right, share = values[a], values[b], 0.5 if a == b else 1.0
            for row in range(len(weights)):
                w, at = share * weights[row], starts[a, row] * size + starts[b, row]
                v0, v1 = w * right[0, row], w * right[1, row]
                v2, v3 = w * right[2, row], w * right[3, row]
                for i in range(4):
                    u = left[i, row]
                    flat[at] += u * v0
                    flat[at + _ONE] += u * v1
                    flat[at + _TWO] += u * v2
                    flat[at + _THREE] += u * v3
                    at += size


@Kernel
def quadratic_forms(starts: Integers, values: Floats, matrix: Floats, out: Floats) -> None:
    """Add each row's ``x @ matrix @ x`` to `out`, for a symmetric `matrix`."""
    flat, size = matrix.ravel(), np.uint64(len(matrix))
    for a in range(len(starts)):
        for b in range(a + 1):
            left, right, times = values[a], values[b], 1.0 if a == b else 2.0
            for row in range(len(out)):
                total, at = 0.0, starts[a, row] * size + starts[b, row]
                v0, v1, v2, v3 = right[0, row], right[1, row], right[2, row], right[3, row]
                for i in range(4):
                    line = flat[at] * v0 + flat[at + _ONE] * v1
                    line += flat[at + _TWO] * v2 + flat[at + _THREE] * v3
                    total += left[i, row] * line
                    at += size
                out[row] += times * total
