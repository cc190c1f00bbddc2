"""Products and roots of plain arrays."""

import numpy as np
from scipy.linalg import lapack

from splinefit.arrays import Floats, Integers


def row_dots(left: Floats, right: Floats) -> Floats:
    """The diagonal of ``left @ right.T``."""
    return np.einsum("ij,ij->i", left, right)


def sums_by(groups: Integers, values: Floats, n_groups: int) -> Floats:
    return np.bincount(groups, values, n_groups).astype(float, copy=False)


def scale_rows(factors: Floats, values: Floats) -> Floats:
    """``diag(factors) @ values``, for a vector or a matrix."""
    return (factors * values.T).T


def covariance_root(covariance: Floats) -> Floats:
    """R with ``R @ R.T`` equal to a covariance that may be singular and badly scaled."""
    spread = np.sqrt(np.diag(covariance))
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
    if (weights < 0).any():
        return (columns * weights) @ columns.T
    scaled = columns if (weights == 1).all() else columns * np.sqrt(weights)
    return scaled @ scaled.T  # BLAS does half the work for a matrix times itself
