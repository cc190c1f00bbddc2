"""An inverse V and products such as VSV, with the traces that smoothness selection needs."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from splinefit.arrays import Floats
from splinefit.linalg.block_diagonal import BlockDiagonal, Kronecker
from splinefit.linalg.bordered import Bordered
from splinefit.linalg.group_blocks import GroupBlocks
from splinefit.linalg.products import row_dots, weighted_square
from splinefit.records import record

_MANY_PENALTIES = 30
"""Each of so many holds few of the coefficients."""


class Symmetric(ABC):
    @abstractmethod
    def diagonal(self) -> Floats: ...

    @abstractmethod
    def dense(self) -> Floats: ...

    @abstractmethod
    def selected(self) -> Bordered:
        """The entries that X'WX has. A row of the model matrix meets no others."""

    @abstractmethod
    def minus(self, other: Any) -> Self: ...

    @abstractmethod
    def sandwich(self, S: BlockDiagonal) -> Self:
        """``V @ S @ V``."""

    @abstractmethod
    def pair_traces(self, other: Any, stack: BlockDiagonal) -> Floats:
        """``trace(V @ A @ other @ B)`` for each pair A, B in the stack."""

    @abstractmethod
    def _own_blocks(self, like: Kronecker) -> Floats:
        """The entries that `like` has, with a last axis for its repeats."""

    def block_trace(self, block: Kronecker) -> Floats:
        """``trace(V @ block)``, for each of a stack."""
        return np.tensordot(block.matrix, self._own_blocks(block).sum(axis=2))

    def traces(self, S: BlockDiagonal) -> Floats:
        """``trace(V @ S)``, for each of a stack."""
        return sum(map(self.block_trace, S.blocks), S.diagonal @ self.diagonal())

    def diagonal_of_product(self, S: BlockDiagonal) -> Floats:
        """The diagonal of ``V @ S``."""
        diagonal = self.diagonal() * S.diagonal
        for block in S.blocks:
            own = self._own_blocks(block)
            diagonal[block.at] += np.einsum("abg,ba->ag", own, block.matrix).ravel()
        return diagonal


@record
class Dense(Symmetric):
    values: Floats

    def diagonal(self) -> Floats:
        return self.values.diagonal()

    def dense(self) -> Floats:
        return self.values

    def selected(self) -> Bordered:
        return Bordered.of(self.values)

    def minus(self, other: "Dense") -> "Dense":
        return Dense(self.values - other.values)

    def sandwich(self, S: BlockDiagonal) -> "Dense":
        if not S.blocks:
            return Dense(weighted_square(self.values, S.diagonal))
        return Dense(self.values @ (S @ self.values))

    def pair_traces(self, other: "Dense", stack: BlockDiagonal) -> Floats:
        each = stack.diagonal if len(stack) < _MANY_PENALTIES else sparse.csr_array(stack.diagonal)
        traces = each @ (each @ (self.values * other.values)).T
        for j in range(len(stack) if stack.blocks else 0):
            for block in stack.blocks_of(j):
                product = self.values[:, block.at] @ block.times(other.values)
                traces[j] += Dense(product).traces(stack)  # each B is symmetric
                traces[:, j] += stack.diagonal @ product.diagonal()
        return traces

    def _own_blocks(self, like: Kronecker) -> Floats:
        own = self.values[like.at, like.at].reshape((like.width, like.repeats) * 2)
        return np.einsum("agbg->abg", own)


@record
class WithGroups(Symmetric):
    """A matrix of low rank, plus `groups` in the last rows and columns."""

    groups: GroupBlocks

    @property
    @abstractmethod
    def size(self) -> int: ...

    @cached_property
    @abstractmethod
    def _low_rank_blocks(self) -> GroupBlocks: ...

    @abstractmethod
    def _low_rank_pair_traces(self, other: Any, stack: BlockDiagonal) -> Floats: ...

    @property
    def _first_grouped(self) -> int:
        return self.size - self.groups.size

    @property
    def _group_blocks(self) -> GroupBlocks:
        return self.groups + self._low_rank_blocks

    def pair_traces(self, other: "WithGroups", stack: BlockDiagonal) -> Floats:
        traces = self._low_rank_pair_traces(other, stack)
        # Whatever meets a block-diagonal factor counts only through its own blocks.
        ours, theirs = self._low_rank_blocks, other._group_blocks
        for j, unit in enumerate(np.eye(len(stack))):
            A = GroupBlocks(stack.weighted(unit).on_groups(self.groups))
            if A.values.any():
                traces[j] += stack.group_traces(self.groups @ A @ theirs + ours @ A @ other.groups)
        return traces

    def _among_groups(self, like: Kronecker) -> Floats:
        first = (like.start - self._first_grouped) // like.repeats
        own = slice(first, first + like.width)
        return self._group_blocks.part(own, own).values


@record
class LowRank(WithGroups):
    """``left @ right.T``, plus the `groups`."""

    left: Floats
    right: Floats

    @property
    def size(self) -> int:
        return len(self.left)

    def diagonal(self) -> Floats:
        diagonal = row_dots(self.left, self.right)
        diagonal[self._first_grouped :] += self.groups.diagonal()
        return diagonal

    def dense(self) -> Floats:
        whole, first = self.left @ self.right.T, self._first_grouped
        whole[first:, first:] += self.groups.dense()
        return whole

    def selected(self) -> Bordered:
        first = self._first_grouped
        columns = self.left @ self.right[:first].T
        return Bordered(columns[:first], columns[first:], self._group_blocks)

    def minus(self, other: "LowRank") -> "LowRank":
        left, right = np.hstack([self.left, -other.left]), np.hstack([self.right, other.right])
        return LowRank(self.groups - other.groups, left, right)

    def sandwich(self, S: BlockDiagonal) -> "LowRank":
        first, filled = self._first_grouped, self.groups @ GroupBlocks(S.on_groups(self.groups))
        left = self.left @ (self.right.T @ (S @ self.left))
        left[first:] += filled.times(self.left[first:])
        right = np.zeros_like(self.right)
        right[first:] = filled.times(self.right[first:])
        return LowRank(
            filled @ self.groups, np.hstack([left, self.left]), np.hstack([self.right, right])
        )

    def _low_rank_pair_traces(self, other: "LowRank", stack: BlockDiagonal) -> Floats:
        lefts = stack.forms(self.left, other.left)
        is_square = self.left is self.right and other.left is other.right
        rights = lefts if is_square else stack.forms(self.right, other.right)
        return np.tensordot(lefts, rights, ((1, 2), (1, 2)))

    @cached_property
    def _low_rank_blocks(self) -> GroupBlocks:
        first = self._first_grouped
        return self.groups.of_product(self.left[first:], self.right[first:])

    def _own_blocks(self, like: Kronecker) -> Floats:
        if like.start >= self._first_grouped:
            return self._among_groups(like)
        shape = like.width, like.repeats, self.left.shape[1]
        left, right = self.left[like.at].reshape(shape), self.right[like.at].reshape(shape)
        return np.einsum("agr,bgr->abg", left, right)
