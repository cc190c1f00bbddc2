"""A chunk of the model matrix X, and the four products that fitting takes of it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from splinefit.arrays import Floats, Integers
from splinefit.linalg import Arrow, sums_by
from splinefit.terms.compiled.runs import Runs


class Rows(Protocol):
    def times(self, coefficients: Floats) -> Floats:
        """X b."""

    def transpose_times(self, weights: Floats) -> Floats:
        """X' w."""

    def cross(self, weights: Floats) -> Arrow:
        """X' diag(w) X."""

    def quadratic(self, matrix: Arrow) -> Floats:
        """The diagonal of X M X'."""


@dataclass(frozen=True, eq=False)
class DenseRows:
    columns: Floats
    """A row a column of X."""

    def times(self, coefficients: Floats) -> Floats:
        return coefficients @ self.columns

    def transpose_times(self, weights: Floats) -> Floats:
        return self.columns @ weights

    def cross(self, weights: Floats) -> Arrow:
        if (weights < 0).any():
            return Arrow.dense((self.columns * weights) @ self.columns.T)
        scaled = self.columns if (weights == 1).all() else self.columns * np.sqrt(weights)
        return Arrow.dense(scaled @ scaled.T)  # BLAS does half the work for a matrix times itself

    def quadratic(self, matrix: Arrow) -> Floats:
        return np.einsum("ij,ij->j", matrix.corner @ self.columns, self.columns)


@dataclass(frozen=True, eq=False)
class SparseRows:
    """Dense columns, then local functions, of which each observation has a few."""

    dense: DenseRows
    local: Runs

    def times(self, coefficients: Floats) -> Floats:
        dense, local = np.split(coefficients, [len(self.dense.columns)])
        return self.dense.times(dense) + self.local.times(local)

    def transpose_times(self, weights: Floats) -> Floats:
        return np.concatenate([part.transpose_times(weights) for part in (self.dense, self.local)])

    def cross(self, weights: Floats) -> Arrow:
        size = len(self.dense.columns)
        whole = np.empty((size + self.local.size,) * 2)
        whole[:size, :size] = self.dense.cross(weights).corner
        whole[size:, size:] = self.local.cross(weights)
        for j, column in enumerate(self.dense.columns):
            whole[j, size:] = whole[size:, j] = self.local.transpose_times(weights * column)
        return Arrow.dense(whole)

    def quadratic(self, matrix: Arrow) -> Floats:
        size, whole = len(self.dense.columns), matrix.corner
        forms = self.dense.quadratic(Arrow.dense(whole[:size, :size]))
        for column, mixed in zip(self.dense.columns, whole[:size, size:], strict=True):
            forms += column * self.local.times(2 * mixed)
        return forms + self.local.quadratic(whole[size:, size:])


@dataclass(frozen=True, eq=False)
class GroupedRows:
    """Dense columns, then one for each of `n_groups`, of which each observation has one."""

    dense: DenseRows
    groups: Integers
    values: Floats
    n_groups: int

    def times(self, coefficients: Floats) -> Floats:
        effects = coefficients[-self.n_groups :][self.groups]
        return self.dense.times(coefficients[: -self.n_groups]) + self.values * effects

    def transpose_times(self, weights: Floats) -> Floats:
        by_group = sums_by(self.groups, self.values * weights, self.n_groups)
        return np.concatenate([self.dense.transpose_times(weights), by_group])

    def cross(self, weights: Floats) -> Arrow:
        border = self._membership(self.values * weights).T @ self.dense.columns.T
        tail = sums_by(self.groups, self.values**2 * weights, self.n_groups)
        return Arrow(self.dense.cross(weights).corner, border, tail)

    def quadratic(self, matrix: Arrow) -> Floats:
        mixed = np.einsum("ij,ji->i", matrix.border[self.groups], self.dense.columns)
        own = self.values * matrix.tail[self.groups]
        return self.dense.quadratic(matrix) + self.values * (2 * mixed + own)

    def _membership(self, values: Floats) -> sparse.csr_array:
        starts = np.arange(len(values) + 1)
        return sparse.csr_array((values, self.groups, starts), shape=(len(values), self.n_groups))
