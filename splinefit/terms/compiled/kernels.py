"""The inner loops of large fits. Arrays have a row a function and a column an observation.

A sparse matrix X is held as runs of four neighbouring columns: in each observation, run r begins at
column ``starts[r]`` and holds ``values[r]``. Four is what a cubic spline needs, and a fixed length
lets the compiler unroll. Positions are unsigned, which spares a check for negative ones.
"""

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.compiled import Kernel, add_scaled, four_at, put_four

_ONE, _FOUR = np.uint64(1), np.uint64(4)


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
    """Horner's rule, for four functions at once: ``table[group, interval, power, function]``."""
    n_groups, _, n_powers, _ = table.shape
    last, stride = len(values) - 1, np.uint64(4 * n_powers)
    for group in range(n_groups):
        flat, j = table[group].ravel(), 4 * group
        # What pads the last group goes to the last row, before that row's own value does.
        first, second = values[j], values[min(j + 1, last)]
        third, fourth = values[min(j + 2, last)], values[min(j + 3, last)]
        for row in range(len(x)):
            i = np.uint64(intervals[row])
            t, at = (x[row] - origins[i]) / unit, (i + _ONE) * stride - _FOUR
            value = four_at(flat, at)
            if n_powers == 4:  # so that it is unrolled
                for _ in range(3):
                    at -= _FOUR
                    value = add_scaled(four_at(flat, at), t, value)
            else:
                for _ in range(n_powers - 1):
                    at -= _FOUR
                    value = add_scaled(four_at(flat, at), t, value)
            fourth[row], third[row], second[row], first[row] = value[3], value[2], value[1], value[0]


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
    """Add the weighted runs to `out`, which has four places for each start."""
    for run in range(len(starts)):
        own = values[run]
        for row in range(len(weights)):
            at = _FOUR * starts[run, row]
            four = own[0, row], own[1, row], own[2, row], own[3, row]
            put_four(out, at, add_scaled(four_at(out, at), weights[row], four))


@Kernel
def cross_products(starts: Integers, values: Floats, weights: Floats, half: Floats) -> None:
    """Add to `half` a matrix which, with its transpose, sums to ``X.T @ diag(weights) @ X``."""
    flat, size = half.ravel(), np.uint64(len(half))
    for a in range(len(starts)):
        for b in range(a + 1):
            left, right, share = values[a], values[b], 0.5 if a == b else 1.0
            for row in range(len(weights)):
                at = starts[a, row] * size + starts[b, row]
                four = right[0, row], right[1, row], right[2, row], right[3, row]
                four = add_scaled((-0.0, -0.0, -0.0, -0.0), share * weights[row], four)
                for i in range(4):
                    put_four(flat, at, add_scaled(four_at(flat, at), left[i, row], four))
                    at += size


@Kernel
def quadratic_forms(starts: Integers, values: Floats, matrix: Floats, out: Floats) -> None:
    """Add each row's ``x @ matrix @ x`` to `out`, for a symmetric `matrix`."""
    flat, size = matrix.ravel(), np.uint64(len(matrix))
    for a in range(len(starts)):
        for b in range(a + 1):
            left, right, times = values[a], values[b], 1.0 if a == b else 2.0
            for row in range(len(out)):
                line, at = (-0.0, -0.0, -0.0, -0.0), starts[a, row] * size + starts[b, row]
                for i in range(4):
                    line = add_scaled(line, left[i, row], four_at(flat, at))
                    at += size
                total = line[0] * right[0, row] + line[1] * right[1, row]
                out[row] += times * (total + line[2] * right[2, row] + line[3] * right[3, row])
