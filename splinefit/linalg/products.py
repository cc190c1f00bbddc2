"""Products and roots of plain arrays."""

import numpy as np
from scipy.linalg import lapack

from splinefit.arrays import Floats, Integers
from splinefit.compiled import LOADING, Kernel, read_only

_MOST_COLUMNS_BY_LOOP = 64
_FEWEST_ROWS_BY_LOOP = 16_000
_STRIP = 512


def row_dots(left: Floats, right: Floats) -> Floats:
    """The diagonal of ``left @ right.T``."""
    return np.einsum("ij,ij->i", left, right)


def sums_by(groups: Integers, values: Floats, n_groups: int) -> Floats:
    return np.bincount(groups, values, n_groups).astype(float, copy=False)


def scale_rows(factors: Floats, values: Floats) -> Floats:
    """``diag(factors) @ values``, for a vector or a matrix."""
    return (factors * values.T).T


def covariance_root(covariance: Floats) -> Floats:
    """R with ``R @ R.T`` equal to a covariance that may be singular and badly scaled.

    Negative directions, which an observed information can have, count as zero.
    """
    spread = np.sqrt(np.abs(np.diag(covariance)))
    spread[spread == 0] = 1.0
    values, vectors = np.linalg.eigh(covariance / np.outer(spread, spread))
    return spread[:, None] * vectors * np.sqrt(np.maximum(values, 0))


def triangle(matrix: Floats) -> Floats:
    """The square R of a QR factorization."""
    size = matrix.shape[1]
    R = np.zeros((size, size))
    if len(matrix):
        R[: len(matrix)] = np.triu(lapack.dgeqrf(matrix, lwork=64 * size)[0][:size])
    return R


def stacked_triangle(first: Floats, second: Floats) -> Floats:
    """The `triangle` of two sets of rows, from theirs."""
    return triangle(np.vstack([first, second]))


def weighted_square(columns: Floats, weights: Floats) -> Floats:
    """``columns @ diag(weights) @ columns.T``."""
    size, n_rows = columns.shape
    is_narrow = 1 < size <= _MOST_COLUMNS_BY_LOOP and n_rows >= _FEWEST_ROWS_BY_LOOP
    if is_narrow and LOADING.is_repaid and columns.flags.c_contiguous:
        lower = np.zeros((size + 2, size + 2))
        _add_lower_square.compiled(read_only(columns), read_only(weights), lower)
        return (np.tril(lower) + np.tril(lower, -1).T)[:size, :size]
    if (weights < 0).any():
        return (columns * weights) @ columns.T
    scaled = columns if (weights == 1).all() else columns * np.sqrt(weights)
    return scaled @ scaled.T  # BLAS does half the work for a matrix times itself


@Kernel
def _add_lower_square(columns: Floats, weights: Floats, out: Floats) -> None:
    """Three columns by three, on rows that stay in the cache. BLAS would copy them first."""
    size, n_rows = columns.shape
    last, weighted = size - 1, np.empty((3, _STRIP))
    a0, a1, a2 = weighted[0], weighted[1], weighted[2]
    for start in range(0, n_rows, _STRIP):
        end = min(start + _STRIP, n_rows)
        own_weights = weights[start:end]
        for i in range(0, size, 3):
            for k in range(3):
                column = columns[min(i + k, last), start:end]
                for row in range(end - start):
                    weighted[k, row] = column[row] * own_weights[row]
            for j in range(0, i + 1, 3):
                b0, b1 = columns[j, start:end], columns[min(j + 1, last), start:end]
                b2 = columns[min(j + 2, last), start:end]
                s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = 0.0
                for row in range(end - start):
                    u0, u1, u2, v0, v1, v2 = a0[row], a1[row], a2[row], b0[row], b1[row], b2[row]
                    s00, s01, s02 = s00 + u0 * v0, s01 + u0 * v1, s02 + u0 * v2
                    s10, s11, s12 = s10 + u1 * v0, s11 + u1 * v1, s12 + u1 * v2
                    s20, s21, s22 = s20 + u2 * v0, s21 + u2 * v1, s22 + u2 * v2
                for k, total in enumerate((s00, s01, s02, s10, s11, s12, s20, s21, s22)):
                    out[i + k // 3, j + k % 3] += total
