"""Roots of a covariance. Every standard error and draw is made from one."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.linalg.block_diagonal import BlockDiagonal
from splinefit.linalg.group_blocks import GroupBlocks
from splinefit.linalg.inverses import Dense, LowRank, Symmetric
from splinefit.linalg.products import row_dots
from splinefit.linalg.sparse_inverse import SparseInverse, Triple
from splinefit.linalg.split import Split
from splinefit.records import record


@record
class Root:
    """Of the matrix ``shared @ shared.T``, plus ``groups @ groups.T`` in its last rows."""

    columns: Floats
    groups: GroupBlocks

    @property
    def shared(self) -> Floats:
        """Whole, which with crossed factors may be gigabytes. The methods below avoid that."""
        return self.columns

    @property
    def n_shared(self) -> int:
        return self.columns.shape[1]

    def rows(self, at: slice | Integers) -> Floats:
        """``shared[at]``."""
        return self.columns[at]

    def times(self, values: Floats) -> Floats:
        """``shared @ values``."""
        return self.columns @ values

    def transpose_times(self, values: Floats) -> Floats:
        return self.columns.T @ values

    def combined(self, weights: sparse.csr_array, at: slice) -> Floats:
        """``weights @ shared[at]``."""
        return weights @ self.columns[at]

    def main_columns(self) -> Floats:
        """Those of some rotation of `shared` that matter to the terms with dense columns."""
        return self.columns

    def beside(self, extra: Floats, *, last: bool) -> "Root":
        """With more shared columns, which come last or else before any that were added."""
        return replace(
            self, columns=np.hstack([self.columns, extra] if last else [extra, self.columns])
        )

    def transformed(self, T: BlockDiagonal) -> "Root":
        """``T @ self``."""
        return Root(T @ self.columns, GroupBlocks(T.on_groups(self.groups)) @ self.groups)

    @cached_property
    def square(self) -> Symmetric:
        if not self.groups.size:
            return Dense(self.columns @ self.columns.T)
        return LowRank(self.groups @ self.groups.T, self.columns, self.columns)

    def square_times(self, values: Floats) -> Floats:
        product = self.times(self.transpose_times(values))
        if self.groups.size:
            own = slice(-self.groups.size, None)
            product[own] += self.groups.times(self.groups.T.times(values[own]))
        return product

    def square_diagonal(self) -> Floats:
        diagonal = row_dots(self.columns, self.columns)
        diagonal[len(diagonal) - self.groups.size :] += (self.groups @ self.groups.T).diagonal()
        return diagonal


@record
class LevelsRoot(Root):
    """Its columns are a few `full` ones, and then `blocks` in the rows of a factor's `levels`."""

    full: Floats
    levels: Integers
    blocks: GroupBlocks
    is_kept: Booleans
    """For each column of the blocks. The others are zero, and are no columns of the root."""

    @classmethod
    def of(
        cls, full: Floats, levels: Integers, blocks: GroupBlocks, is_kept: Booleans
    ) -> "LevelsRoot":
        n_full, (width, n_levels) = full.shape[1], levels.shape
        columns = np.zeros((len(full), n_full + np.count_nonzero(is_kept)))
        columns[:, :n_full] = full
        within, level = np.nonzero(is_kept.reshape(width, n_levels))
        columns[levels[:, level], n_full + np.arange(len(level))] = blocks.values[:, within, level]
        return cls(columns, GroupBlocks.none(), full, levels, blocks, is_kept)

    def times(self, values: Floats) -> Floats:
        n_full, own = self.full.shape[1], np.zeros((self.levels.size, *values.shape[1:]))
        own[self.is_kept] = values[n_full:]
        product = self.full @ values[:n_full]
        product[self.levels.ravel()] += self.blocks.times(own)
        return product

    def transpose_times(self, values: Floats) -> Floats:
        own = self.blocks.T.times(values[self.levels.ravel()])
        return np.concatenate([self.full.T @ values, own[self.is_kept]])

    def beside(self, extra: Floats, *, last: bool) -> Root:
        return Root(self.columns, self.groups).beside(extra, last=last)

    @cached_property
    def square(self) -> Symmetric:
        whole = self.full @ self.full.T
        whole[self.levels[:, None], self.levels] += (self.blocks @ self.blocks.T).values
        return Dense(whole)


@record
class SparseRoot(Root):
    """Its `shared` is ``[coupling @ triangle, columns]``, and the triangle is upper."""

    coupling: Split
    triangle: Floats
    pattern: sparse.csr_array
    """The crossed columns of the matrix that was inverted."""

    @property
    def shared(self) -> Floats:
        return self.rows(slice(None))

    @property
    def n_shared(self) -> int:
        return len(self.triangle) + self.columns.shape[1]

    def rows(self, at: slice | Integers) -> Floats:
        return self._with_columns(self.coupling[at], self.columns[at])

    def times(self, values: Floats) -> Floats:
        first, last = np.split(values, [len(self.triangle)])
        product = self.coupling @ _upper_times(self.triangle, first)
        return product + self.columns @ last if len(last) else product

    def transpose_times(self, values: Floats) -> Floats:
        first = _upper_times(self.triangle, self.coupling.transpose_times(values), transpose=True)
        return np.concatenate([first, self.columns.T @ values])

    def combined(self, weights: sparse.csr_array, at: slice) -> Floats:
        entries = weights.data, weights.indices + at.start, weights.indptr
        placed = sparse.csr_array(entries, (weights.shape[0], len(self.coupling)))
        return self._with_columns(self.coupling.after(placed), placed @ self.columns)

    def main_columns(self) -> Floats:
        return self.times(self.main_axes())

    def main_axes(self) -> Floats:
        """Orthonormal columns that span the dense terms' rows."""
        return np.linalg.qr(self.rows(slice(self.coupling.n_dense)).T)[0]

    def transformed(self, T: BlockDiagonal) -> "SparseRoot":
        dense, coupling = super().transformed(T), self.coupling.after(T.as_sparse())
        return replace(self, columns=dense.columns, groups=dense.groups, coupling=coupling)

    @cached_property
    def square(self) -> Symmetric:
        core = lapack.dlauum(self.triangle.T, lower=True)[0].T
        core += np.triu(core, 1).T
        triples = [Triple(self.coupling, core, self.coupling)]
        if self.columns.size:
            extra = Split(self.columns, sparse.csr_array((len(self.columns), 0)))
            triples.append(Triple(extra, np.eye(extra.n_dense), extra))
        return SparseInverse(self.groups @ self.groups.T, tuple(triples), self.pattern)

    def square_diagonal(self) -> Floats:
        return self.square.diagonal()

    def _with_columns(self, coupling: Split, columns: Floats) -> Floats:
        product = coupling @ self.triangle
        return np.hstack([product, columns]) if columns.shape[1] else product


def _upper_times(upper: Floats, values: Floats, *, transpose: bool = False) -> Floats:
    """Half the work of a full product. BLAS is given the transposes, which are in its order."""
    rows = values.reshape(len(values), -1).T
    product = blas.dtrmm(1.0, upper.T, rows, side=1, lower=True, trans_a=transpose)
    return product.T.reshape(values.shape)
