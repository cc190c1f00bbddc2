"""The cross-products of a model with large random effects on more than one factor."""

import numpy as np
from scipy import sparse

from splinefit.arrays import Floats, Integers
from splinefit.linalg.block_diagonal import BlockDiagonal
from splinefit.linalg.bordered import Bordered, Positions
from splinefit.linalg.group_blocks import GroupBlocks
from splinefit.linalg.split import Split
from splinefit.records import record

SPARSE_FROM = 2_000_000
"""A border with fewer entries is factorised densely, which is quick and gives exact tests."""
_MOST_DENSE_CELLS = 50_000_000
_LEAST_DENSE_SHARE = 0.07
"""If more of the border is filled, as when every subject meets every item, BLAS is quicker."""


@record
class CrossedBordered(Bordered):
    """`corner` and `border` lack their last columns, which are `crossed`, one above the other."""

    crossed: sparse.csr_array

    @property
    def columns(self) -> Split:
        """All but those of the eliminated groups."""
        return Split(np.concatenate([self.corner, self.border]), self.crossed)

    @property
    def is_worth_keeping_sparse(self) -> bool:
        cells, filled = len(self.border) * len(self.corner), self.crossed[len(self.corner) :].nnz
        is_full = filled > _LEAST_DENSE_SHARE * cells and cells <= _MOST_DENSE_CELLS
        return cells >= SPARSE_FROM and not is_full

    def filled_in(self) -> Bordered:
        corner, border = np.split(self.columns.whole(), [len(self.corner)])
        return Bordered(corner, border, self.groups)

    def __add__(self, other: Bordered) -> "CrossedBordered":
        assert isinstance(other, CrossedBordered)
        dense = super().__add__(other)
        return CrossedBordered(
            dense.corner, dense.border, dense.groups, self.crossed + other.crossed
        )

    def scaled(self, factor: float) -> "CrossedBordered":
        dense = super().scaled(factor)
        return CrossedBordered(dense.corner, dense.border, dense.groups, factor * self.crossed)

    def __matmul__(self, values: Floats) -> Floats:
        size, columns = len(self.corner), self.columns
        product = columns @ values[:size]
        product[:size] += columns[size:].transpose_times(values[size:])
        product[size:] += self.groups.times(values[size:])
        return product

    def diagonal(self) -> Floats:
        crossed = self.crossed.diagonal(-self.corner.shape[1])
        return np.concatenate([self.corner.diagonal(), crossed, self.groups.diagonal()])

    def is_finite(self) -> bool:
        return super().is_finite() and bool(np.isfinite(self.crossed.data).all())

    def plus(self, other: BlockDiagonal) -> "CrossedBordered":
        size, n_dense = self.corner.shape
        corner = self.corner.copy()
        corner[:n_dense] += other.leading(n_dense).dense()
        groups = self.groups + GroupBlocks(other.on_groups(self.groups))
        crossed = self.crossed + other.as_sparse()[:, n_dense:size]
        return CrossedBordered(corner, self.border, groups, crossed)

    def entries(self, rows: Positions, columns: Positions | None = None) -> Floats:
        size, n_dense = self.corner.shape
        chosen, own = np.arange(size)[rows if columns is None else columns], self.columns[rows]
        is_dense, found = chosen < n_dense, np.empty((len(own), len(chosen)))
        found[:, is_dense] = own.dense[:, chosen[is_dense]]
        found[:, ~is_dense] = own.rest[:, chosen[~is_dense] - n_dense].toarray()
        return found

    def pick(self, rows: Integers, columns: Integers) -> Floats:
        n_dense = self.corner.shape[1]
        if not len(rows) or columns[0] < n_dense:
            return super().pick(rows, columns)
        return np.asarray(self.crossed[rows, columns - n_dense])
