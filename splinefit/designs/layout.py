"""How the model matrix is represented while it is multiplied, and the way back to its columns.

A small model's rows are its columns as they are. A large model's splines stay in their sparse local
form, and centring, which would fill them in, is applied to the small results of a pass instead.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.chunks import chunk_rows
from splinefit.data.columns import Table
from splinefit.designs.design import Design
from splinefit.designs.rows import DenseRows, GroupedRows, Rows, SparseRows
from splinefit.linalg import Arrow
from splinefit.terms.compiled.runs import RUN, Runs, count_runs
from splinefit.terms.parts import product_local
from splinefit.terms.term import Block


@dataclass(frozen=True, eq=False)
class Layout:
    """The parametric columns are multiplied by `whitening` before all else."""

    design: Design
    large: bool
    whitening: Floats

    def rows(self, frame: Table) -> Rows:
        dense = DenseRows(self._dense_columns(frame))
        if (block := self.design.eliminated) is not None:
            own = product_local(block.parts, frame, large=self.large)
            return GroupedRows(dense, own.positions[0].astype(np.intp), own.values[0], block.size)
        if not self._sparse:
            return dense
        return SparseRows(dense, Runs.of([block.parts for block in self._sparse], frame))

    @cached_property
    def chunk_rows(self) -> int:
        """Never so few that a chunk's cross-products outweigh its rows."""
        n_dense = sum(block.size for block in self._dense)
        n_groups = self.design.size - self.design.n_corner
        return max(chunk_rows(n_dense + self._width), n_groups, min(self.design.n_corner, 1000))

    def unwhitened(self, coefficients: Floats) -> Floats:
        """Coefficients, or several vectors of them, for the design's own columns."""
        size = len(self.whitening)
        return np.concatenate([self.whitening @ coefficients[:size], coefficients[size:]])

    def to_rows(self, coefficients: Floats) -> Floats:
        """Coefficients for the functions that `rows` holds."""
        return self._combinations @ coefficients if self._sparse else coefficients

    def from_rows(self, sums: Floats) -> Floats:
        """Sums over the model's columns, from sums over those functions."""
        return self._combinations.T @ sums if self._sparse else sums

    def form_to_rows(self, matrix: Arrow) -> Arrow:
        return matrix.transformed(self._combinations.T) if self._sparse else matrix

    def cross_from_rows(self, cross: Arrow) -> Arrow:
        return cross.transformed(self._combinations) if self._sparse else cross

    def _dense_columns(self, frame: Table) -> Floats:
        columns = stacked_columns(self._dense, frame, large=self.large)
        parametric = slice(len(self.whitening))
        columns[parametric] = self.whitening.T @ columns[parametric]
        return columns

    @cached_property
    def _sparse(self) -> tuple[Block, ...]:
        """The blocks that stay local, if that is quicker by a rough count of nanoseconds a row."""
        if not self.large or self.design.eliminated is not None:
            return ()
        blocks = tuple(
            block
            for block in self.design.blocks
            if block.kind != "parametric" and block.width < block.n_local <= 4 * block.size
        )
        width = RUN * sum(count_runs(block.parts) for block in blocks)
        size = sum(block.size for block in blocks)
        n_dense = self.design.size - size
        as_sparse = 0.25 * width**2 + width * n_dense
        as_dense = (self.design.size**2 - n_dense**2) / 40 + 3 * size
        return blocks if as_sparse < as_dense else ()

    @cached_property
    def _dense(self) -> tuple[Block, ...]:
        others = (*self._sparse, self.design.eliminated)
        return tuple(block for block in self.design.blocks if block not in others)

    @cached_property
    def _width(self) -> int:
        return RUN * sum(count_runs(block.parts) for block in self._sparse)

    @cached_property
    def _combinations(self) -> Floats:
        identity, slices = np.eye(self.design.size), self.design.slices
        dense = [identity[slices[block.label]] for block in self._dense]
        local = [block.combinations @ identity[slices[block.label]] for block in self._sparse]
        return np.concatenate(dense + local)


def stacked_columns(blocks: tuple[Block, ...], frame: Table, *, large: bool = False) -> Floats:
    """A row for each column of `blocks`."""
    columns = [block.columns(frame, large=large) for block in blocks]
    return np.concatenate([np.empty((0, frame.n_rows)), *columns])
