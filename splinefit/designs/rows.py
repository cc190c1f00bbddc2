"""A chunk of the model matrix X, and the four products that fitting takes of it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from splinefit.arrays import Floats, Integers
from splinefit.designs import kernels
from splinefit.designs.parts import Local
from splinefit.linalg import Arrow, sums_by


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
        scaled = self.columns * np.sqrt(weights)
        return Arrow.dense(scaled @ scaled.T)  # BLAS does half the work for a matrix times itself

    def quadratic(self, matrix: Arrow) -> Floats:
        return np.einsum("ij,ij->j", matrix.corner @ self.columns, self.columns)


@dataclass(frozen=True, eq=False)
class SparseRows:
    """Dense columns, then `n_local` more of which each observation has a few, in rising order."""

    dense: DenseRows
    local: Local
    n_local: int

    def times(self, coefficients: Floats) -> Floats:
        product = self.dense.times(coefficients[: -self.n_local])
        kernels.gather.compiled(*self.local, coefficients[-self.n_local :].copy(), product)
        return product

    def transpose_times(self, weights: Floats) -> Floats:
        return np.concatenate([self.dense.transpose_times(weights), self._local_sums(weights)])

    def cross(self, weights: Floats) -> Arrow:
        lower = np.zeros((self.n_local, self.n_local))
        kernels.cross_products.compiled(*self.local, np.array(weights), lower)
        mixed = np.reshape(
            [self._local_sums(weights * column) for column in self.dense.columns],
            (-1, self.n_local),
        )
        local = lower + np.tril(lower, -1).T
        return Arrow.dense(np.block([[self.dense.cross(weights).corner, mixed], [mixed.T, local]]))

    def quadratic(self, matrix: Arrow) -> Floats:
        n_dense = len(self.dense.columns)
        top, local = matrix.corner[:n_dense], matrix.corner[n_dense:, n_dense:]
        forms = self.dense.quadratic(Arrow.dense(top[:, :n_dense]))
        for column, mixed in zip(self.dense.columns, top[:, n_dense:], strict=True):
            product = np.zeros(len(forms))
            kernels.gather.compiled(*self.local, 2 * mixed, product)
            forms += column * product
        kernels.quadratic_forms.compiled(*self.local, np.tril(local) + np.tril(local, -1), forms)
        return forms

    def _local_sums(self, weights: Floats) -> Floats:
        sums = np.zeros(self.n_local)
        kernels.scatter.compiled(*self.local, np.array(weights), sums)
        return sums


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
