"""Symmetric matrices whose last block may be large and diagonal, and their inverses.

The cross-products of a model with one large random effect have that shape. Eliminating the diagonal
block leaves an inverse that is diagonal plus low rank, so no array is ever levels by levels. Most
models have no such block, and all of this is then ordinary dense algebra.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
from scipy.linalg import lapack

from splinefit.arrays import Booleans, Floats, Integers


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


@dataclass(frozen=True, eq=False)
class Arrow:
    """The symmetric matrix ``[[corner, border.T], [border, diag(tail)]]``."""

    corner: Floats
    border: Floats
    tail: Floats

    @classmethod
    def dense(cls, matrix: Floats) -> "Arrow":
        return cls(matrix, np.empty((0, len(matrix))), np.empty(0))

    def __add__(self, other: "Arrow") -> "Arrow":
        return Arrow(self.corner + other.corner, self.border + other.border, self.tail + other.tail)

    def __matmul__(self, values: Floats) -> Floats:
        if not self.tail.size:
            return self.corner @ values
        top, bottom = values[: len(self.corner)], values[len(self.corner) :]
        return np.concatenate(
            [
                self.corner @ top + self.border.T @ bottom,
                self.border @ top + scale_rows(self.tail, bottom),
            ]
        )

    def diagonal(self) -> Floats:
        return np.concatenate([self.corner.diagonal(), self.tail])

    def plus_diagonal(self, values: Floats) -> "Arrow":
        size = len(self.corner)
        return Arrow(self.corner + np.diag(values[:size]), self.border, self.tail + values[size:])

    def transformed(self, T: Floats) -> "Arrow":
        """The same quadratic form when the corner's coordinates are ``T @ new``."""
        return Arrow(T.T @ self.corner @ T, self.border @ T, self.tail)

    def inverse(self, active: Booleans) -> "Inverse":
        """Invert the `active` rows and columns, which include the tail; the rest give zeros.

        Raises LinAlgError unless they are positive definite.
        """
        size = len(self.corner)
        if not (self.tail > 0).all():
            raise np.linalg.LinAlgError
        eliminated = self.border / self.tail[:, None]
        schur = self.corner - self.border.T @ eliminated if self.tail.size else self.corner
        kept = np.flatnonzero(active[:size])
        kept_root, log_determinant = _inverse_cholesky(schur.take(kept, 0).take(kept, 1))
        root = np.zeros((len(active), len(kept)))
        root[kept] = kept_root
        root[size:] = -eliminated @ root[:size]
        return Inverse(root, 1 / self.tail, log_determinant + float(np.log(self.tail).sum()))


def _inverse_cholesky(matrix: Floats) -> tuple[Floats, float]:
    """R with ``R @ R.T`` the inverse of `matrix`, and the log-determinant of `matrix`."""
    if not matrix.size:
        return matrix, 0.0
    upper, failed = lapack.dpotrf(matrix)
    if failed or not np.isfinite(upper.diagonal()).all():
        raise np.linalg.LinAlgError
    return lapack.dtrtri(upper)[0], 2 * float(np.log(upper.diagonal()).sum())


@dataclass(frozen=True, eq=False)
class Inverse:
    """``root @ root.T``, plus `tail` on the end of the diagonal."""

    root: Floats
    tail: Floats
    log_determinant: float
    """Of the matrix that was inverted."""

    @cached_property
    def matrix(self) -> "Symmetric":
        if not self.tail.size:
            return _Full(self.root @ self.root.T)
        size = len(self.root) - len(self.tail)
        return _LowRank(np.concatenate([np.zeros(size), self.tail]), self.root, self.root, size)

    def solve(self, values: Floats) -> Floats:
        solution = self.root @ (self.root.T @ values)
        if self.tail.size:
            solution[-len(self.tail) :] += scale_rows(self.tail, values[-len(self.tail) :])
        return solution


class Symmetric(Protocol):
    """An inverse V, or a product of such, with the operations that smoothness selection needs."""

    def diagonal(self) -> Floats: ...

    def arrow(self) -> Arrow:
        """The entries that an `Arrow` has. A row of the model matrix meets no others."""

    def minus(self, other: Any) -> Self: ...

    def sandwich(self, filling: Floats) -> Self:
        """``V @ diag(filling) @ V``."""

    def pair_traces(self, other: Any, diagonals: Floats) -> Floats:
        """``trace(V @ diag(a) @ other @ diag(b))`` for each pair of rows a, b of `diagonals`."""


@dataclass(frozen=True, eq=False)
class _Full:
    values: Floats

    def diagonal(self) -> Floats:
        return self.values.diagonal()

    def arrow(self) -> Arrow:
        return Arrow.dense(self.values)

    def minus(self, other: "_Full") -> "_Full":
        return _Full(self.values - other.values)

    def sandwich(self, filling: Floats) -> "_Full":
        return _Full((self.values * filling) @ self.values)

    def pair_traces(self, other: "_Full", diagonals: Floats) -> Floats:
        return diagonals @ (self.values * other.values) @ diagonals.T


@dataclass(frozen=True, eq=False)
class _LowRank:
    """``diag(ridge) + left @ right.T``, where `ridge` is zero on the first `size` entries."""

    ridge: Floats
    left: Floats
    right: Floats
    size: int

    def diagonal(self) -> Floats:
        return self.ridge + row_dots(self.left, self.right)

    def arrow(self) -> Arrow:
        columns = self.left @ self.right[: self.size].T
        return Arrow(columns[: self.size], columns[self.size :], self.diagonal()[self.size :])

    def minus(self, other: "_LowRank") -> "_LowRank":
        left, right = np.hstack([self.left, -other.left]), np.hstack([self.right, other.right])
        return _LowRank(self.ridge - other.ridge, left, right, self.size)

    def sandwich(self, filling: Floats) -> "_LowRank":
        filled = self.ridge * filling
        inner = self.right.T @ scale_rows(filling, self.left)
        left = np.hstack([scale_rows(filled, self.left) + self.left @ inner, self.left])
        right = np.hstack([self.right, scale_rows(filled, self.right)])
        return _LowRank(filled * self.ridge, left, right, self.size)

    def pair_traces(self, other: "_LowRank", diagonals: Floats) -> Floats:
        def products(first: Floats, second: Floats) -> Floats:
            weighted = [first[row != 0].T @ scale_rows(row[row != 0], second[row != 0])
                        for row in diagonals]  # fmt: skip
            return np.reshape(weighted, (len(diagonals), first.shape[1] * second.shape[1]))

        on_diagonal = self.ridge * other.diagonal() + other.ridge * (self.diagonal() - self.ridge)
        low_rank = products(self.left, other.left) @ products(self.right, other.right).T
        return (diagonals * on_diagonal) @ diagonals.T + low_rank
