"""Matrices that act on each term's coefficients alone: penalties, and changes of coordinates."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import linalg, sparse

from splinefit.arrays import Floats
from splinefit.linalg.group_blocks import GroupBlocks
from splinefit.linalg.products import scale_rows
from splinefit.records import record


@record
class Kronecker:
    """``kron(matrix, identity(repeats))``, whose first row and column are at `start`.

    That is one small matrix for all the groups of a term, or with one repeat any dense block. The
    matrix may have leading axes, which make a stack.
    """

    start: int
    matrix: Floats
    repeats: int = 1

    @property
    def width(self) -> int:
        return self.matrix.shape[-1]

    @property
    def at(self) -> slice:
        return slice(self.start, self.start + self.width * self.repeats)

    def times(self, values: Floats) -> Floats:
        """Its own rows of the product with a vector or a matrix."""
        own = values[self.at]
        rows = own.reshape(self.width, own.size // max(self.width, 1))
        product = self.matrix * rows if self.width == 1 else self.matrix @ rows
        return product.reshape(*self.matrix.shape[:-2], *own.shape)

    def dense(self) -> Floats:
        return np.kron(self.matrix, np.eye(self.repeats))


@record
class BlockDiagonal:
    """``diag(diagonal)`` plus the `blocks`. With a leading axis, it is a stack of such matrices."""

    diagonal: Floats
    blocks: tuple[Kronecker, ...] = ()

    @classmethod
    def identity_but(cls, size: int, blocks: tuple[Kronecker, ...]) -> "BlockDiagonal":
        diagonal = np.ones(size)
        for block in blocks:
            diagonal[block.at] = 0
        return cls(diagonal, blocks)

    def __len__(self) -> int:
        return len(self.diagonal)

    def __matmul__(self, values: Floats) -> Floats:
        """One matrix times a vector or a matrix, or a stack times a vector."""
        product = self.diagonal * values if values.ndim == 1 else scale_rows(self.diagonal, values)
        for block in self.blocks:
            own = (..., block.at) if values.ndim == 1 else block.at
            product[own] += block.times(values)
        return product

    @property
    def T(self) -> "BlockDiagonal":  # noqa: N802
        return self._with(self.diagonal, lambda matrix: matrix.T)

    def weighted(self, weights: Floats) -> "BlockDiagonal":
        """Of a stack: the sum with these weights."""
        return self._with(weights @ self.diagonal, lambda stack: np.tensordot(weights, stack, 1))

    def plus_diagonal(self, values: Floats | float) -> "BlockDiagonal":
        return replace(self, diagonal=self.diagonal + values)

    def only(self, chosen: np.ndarray) -> "BlockDiagonal":
        """With zeros outside the `chosen` rows, which take each block whole or not at all."""
        kept = tuple(block for block in self.blocks if chosen[block.start])
        return BlockDiagonal(self.diagonal * chosen, kept)

    def leading(self, size: int) -> "BlockDiagonal":
        """The first rows and columns, which end between blocks."""
        kept = tuple(block for block in self.blocks if block.start < size)
        return BlockDiagonal(self.diagonal[..., :size], kept)

    def triangular_inverse(self) -> "BlockDiagonal":
        """For upper triangular blocks. Rows and columns that are zero stay so."""

        def inverted(matrix: Floats) -> Floats:
            kept = np.ix_(*[matrix.diagonal() != 0] * 2)
            inverse = np.zeros_like(matrix)
            inverse[kept] = linalg.solve_triangular(matrix[kept], np.eye(kept[0].size))
            return inverse

        reciprocals = 1 / np.where(self.diagonal == 0, np.inf, self.diagonal)
        return self._with(reciprocals, inverted)

    def eigen(self) -> tuple[Floats, "BlockDiagonal"]:
        """The values and the vectors, if the blocks are symmetric and alone in their rows."""
        values, vectors = self.diagonal.copy(), []
        for block in self.blocks:
            own, turn = np.linalg.eigh(block.matrix)
            values[block.at] = own.repeat(block.repeats)
            vectors.append(replace(block, matrix=turn))
        return values, BlockDiagonal.identity_but(len(values), tuple(vectors))

    def log_determinant(self) -> float:
        """For triangular blocks, without the rows that are zero."""
        sizes = np.abs(self.whole_diagonal())
        return float(np.log(sizes[sizes > 0]).sum())

    def whole_diagonal(self) -> Floats:
        diagonal = self.diagonal.copy()
        for block in self.blocks:
            diagonal[..., block.at] += block.matrix.diagonal(0, -2, -1).repeat(block.repeats, -1)
        return diagonal

    def dense(self) -> Floats:
        whole = self.diagonal[..., None] * np.eye(self.diagonal.shape[-1])
        for block in self.blocks:
            whole[..., block.at, block.at] += block.dense()
        return whole

    def as_sparse(self) -> sparse.csr_array:
        """Without any entry that is zero."""
        size = len(self.diagonal)
        whole = sparse.csr_array((self.diagonal, np.arange(size), np.arange(size + 1)), copy=True)
        for block in self.blocks:
            own = sparse.kron(block.matrix, sparse.eye(block.repeats), format="coo")
            places = own.row + block.start, own.col + block.start
            whole += sparse.csr_array((own.data, places), whole.shape)
        whole.eliminate_zeros()
        return whole

    def on_groups(self, like: GroupBlocks) -> Floats:
        """The last rows and columns, laid out as the values of `like`."""
        start, stack = self.diagonal.shape[-1] - like.size, self.diagonal.shape[:-1]
        values, places = np.zeros((*stack, *like.values.shape)), np.arange(like.width)
        diagonal = self.diagonal[..., start:].reshape(*stack, like.width, like.n_groups)
        values[..., places, places, :] = diagonal
        for block in self.blocks:
            if block.start >= start and like.size:
                first = (block.start - start) // like.n_groups
                own = slice(first, first + block.width)
                values[..., own, own, :] += block.matrix[..., None]
        return values

    def group_traces(self, groups: GroupBlocks) -> Floats:
        """Of a symmetric stack: the traces of its last rows and columns times `groups`."""
        start = self.diagonal.shape[-1] - groups.size
        traces, totals = self.diagonal[:, start:] @ groups.diagonal(), groups.values.sum(axis=2)
        for block in self.blocks:
            if block.start >= start:
                first = (block.start - start) // groups.n_groups
                own = slice(first, first + block.width)
                traces += np.tensordot(block.matrix, totals[own, own])
        return traces

    def forms(self, left: Floats, right: Floats) -> Floats:
        """Of a stack: ``left.T @ matrix @ right`` for each, from its own rows alone."""
        forms = np.zeros((len(self), left.shape[1], right.shape[1]))
        for j, row in enumerate(self.diagonal):
            own = row != 0
            forms[j] = left[own].T @ scale_rows(row[own], right[own])
            for block in self.blocks_of(j):
                forms[j] += left[block.at].T @ block.times(right)
        return forms

    def blocks_of(self, j: int) -> list[Kronecker]:
        """Of a stack: the blocks of one matrix, without those that are zero."""
        return [replace(b, matrix=b.matrix[j]) for b in self.blocks if b.matrix[j].any()]

    def _with(self, diagonal: Floats, change: Callable[[Floats], Floats]) -> "BlockDiagonal":
        blocks = tuple(replace(block, matrix=change(block.matrix)) for block in self.blocks)
        return BlockDiagonal(diagonal, blocks)
