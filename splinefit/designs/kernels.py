"""The inner loops of large fits. Arrays have a row a function and a column an observation."""

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.compiled import Kernel


@Kernel
def find_intervals(x: Floats, breaks: Floats, intervals: Integers) -> None:
    """Count the `breaks` at or below each x. They are padded to a power of two, less one.

    All the binary searches advance together, so that none waits on a branch.
    """
    step = np.uint32((len(breaks) + 1) // 2)
    while step > 0:
        ahead = breaks[step - 1 :]
        for row in range(len(x)):
            intervals[row] += step * (ahead[intervals[row]] <= x[row])
        step = np.uint32(step // 2)


@Kernel
def evaluate_pieces(offsets: Floats, intervals: Integers, table: Floats, values: Floats) -> None:
    """Horner's rule, where ``table[function, power, interval]`` holds the coefficients."""
    for function in range(table.shape[0]):
        out = values[function]
        if table.shape[1] == 4:
            a, b, c, d = (
                table[function, 0],
                table[function, 1],
                table[function, 2],
                table[function, 3],
            )
            for row in range(len(offsets)):
                i, t = intervals[row], offsets[row]
                out[row] = a[i] + t * (b[i] + t * (c[i] + t * d[i]))
        else:
            for row in range(len(offsets)):
                value = 0.0
                for power in range(table.shape[1] - 1, -1, -1):
                    value = value * offsets[row] + table[function, power, intervals[row]]
                out[row] = value


@Kernel
def gather(index: Integers, values: Floats, coefficients: Floats, out: Floats) -> None:
    """Add ``X @ coefficients`` to `out`."""
    for a in range(index.shape[0]):
        for row in range(index.shape[1]):
            out[row] += values[a, row] * coefficients[index[a, row]]


@Kernel
def scatter(index: Integers, values: Floats, weights: Floats, out: Floats) -> None:
    """Add ``X.T @ weights`` to `out`."""
    for a in range(index.shape[0]):
        for row in range(index.shape[1]):
            out[index[a, row]] += values[a, row] * weights[row]


@Kernel
def cross_products(index: Integers, values: Floats, weights: Floats, out: Floats) -> None:
    """Add one triangle of ``X.T @ diag(weights) @ X`` to `out`."""
    width, n_rows = index.shape
    row_index, row_values = np.empty(width, np.uint32), np.empty(width)
    for row in range(n_rows):
        for a in range(width):
            row_index[a], row_values[a] = index[a, row], values[a, row]
        for a in range(width):
            weighted, line = weights[row] * row_values[a], out[row_index[a]]
            for b in range(a + 1):
                line[row_index[b]] += weighted * row_values[b]


@Kernel
def quadratic_forms(index: Integers, values: Floats, triangle: Floats, out: Floats) -> None:
    """Add each row's ``x @ triangle @ x`` to `out`, for a lower `triangle`."""
    flat, size = triangle.ravel(), np.uint32(triangle.shape[1])
    for a in range(index.shape[0]):
        index_a, values_a = index[a], values[a]
        for b in range(a + 1):
            index_b, values_b = index[b], values[b]
            for row in range(index.shape[1]):
                out[row] += values_a[row] * values_b[row] * flat[index_a[row] * size + index_b[row]]
