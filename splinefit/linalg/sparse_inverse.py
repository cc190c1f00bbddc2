"""The inverse of crossed cross-products: V = B + P C P'.

B is block-diagonal, C is the dense inverse of the Schur complement, and P = [I; -B border] is as
sparse as the border. V's rows for the eliminated groups are dense, so they are never formed.
"""

import itertools
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from splinefit.arrays import Floats, Integers
from splinefit.linalg.block_diagonal import BlockDiagonal, Kronecker
from splinefit.linalg.crossed import CrossedBordered
from splinefit.linalg.group_blocks import GroupBlocks
from splinefit.linalg.inverses import WithGroups
from splinefit.linalg.products import row_dots
from splinefit.linalg.split import Split, sparse_forms
from splinefit.records import record


class Triple(NamedTuple):
    """``left @ core @ right.T``."""

    left: Split
    core: Floats
    right: Split

    def entries(self, i: Integers, j: Integers) -> Floats:
        left, core, right = self
        n = left.n_dense
        found = row_dots((left @ core[:, :n])[i], right.dense[j])
        found += row_dots(left.dense[i], (right.rest @ core[:n, n:].T)[j])
        return found + sparse_forms(left.rest, core[n:, n:], right.rest, i, j)

    def through(self, S: sparse.csr_array, other: "Triple") -> Floats:
        """The first rows of ``right.T @ S @ other.left @ other.core``. The rest are zero."""
        own = np.flatnonzero(np.diff(S.indptr))
        return self.right[own].cross_times(other.left.after(S[own]), other.core)


@record
class SparseInverse(WithGroups):
    """The sum of the `triples`, plus `groups` in the last rows and columns."""

    triples: tuple[Triple, ...]
    pattern: sparse.csr_array
    """The crossed columns of the matrix that was inverted."""

    @property
    def size(self) -> int:
        return len(self.triples[0].left)

    def diagonal(self) -> Floats:
        corner = np.arange(self._first_grouped)
        return np.concatenate([self._entries(corner, corner), self._group_blocks.diagonal()])

    def dense(self) -> Floats:
        first, whole = self._first_grouped, np.zeros((self.size, self.size))
        for left, core, right in self.triples:
            whole += left @ (right @ core.T).T
        whole[first:, first:] += self.groups.dense()
        return whole

    def selected(self) -> CrossedBordered:
        first, crossed = self._first_grouped, self.pattern.tocoo(copy=True)
        n_dense = first - crossed.shape[1]
        crossed.data = self._entries(crossed.row, n_dense + crossed.col)
        columns = np.zeros((self.size, n_dense))
        for left, core, right in self.triples:
            columns += left @ (core @ right[:n_dense].whole().T)
        return CrossedBordered(
            columns[:first], columns[first:], self._group_blocks, crossed.tocsr()
        )

    def minus(self, other: "SparseInverse") -> "SparseInverse":
        triples = list(self.triples)
        for own in other.triples:
            alike = [t.left is own.left and t.right is own.right for t in triples]
            if any(alike):
                at = alike.index(True)
                triples[at] = own._replace(core=triples[at].core - own.core)
            else:
                triples.append(own._replace(left=-own.left))
        return SparseInverse(self.groups - other.groups, tuple(triples), self.pattern)

    def sandwich(self, S: BlockDiagonal) -> "SparseInverse":
        filled, whole = self.groups @ GroupBlocks(S.on_groups(self.groups)), S.as_sparse()
        BS, triples = filled.as_sparse(self._first_grouped), []
        for own in self.triples:
            triples += [
                own._replace(left=own.left.after(BS)),
                own._replace(right=own.right.after(BS)),
            ]
            for other in self.triples:
                rest = own.through(whole, other)
                triples.append(Triple(own.left, own.core[:, : len(rest)] @ rest, other.right))
        return SparseInverse(filled @ self.groups, tuple(triples), self.pattern)

    def _low_rank_pair_traces(self, other: "SparseInverse", stack: BlockDiagonal) -> Floats:
        each = [stack.weighted(unit).as_sparse() for unit in np.eye(len(stack))]
        traces = np.zeros((len(stack), len(stack)))
        for ours, theirs in itertools.product(self.triples, other.triples):
            firsts = [ours.through(A, theirs) for A in each]
            for k, B in enumerate(each):
                second = firsts[k] if ours is theirs else theirs.through(B, ours)
                traces[: k + 1, k] += [_trace_of_product(own, second) for own in firsts[: k + 1]]
        return traces + np.triu(traces, 1).T

    @cached_property
    def _low_rank_blocks(self) -> GroupBlocks:
        groups = self.groups
        return GroupBlocks(self._blocks(self._first_grouped, groups.width, groups.n_groups))

    def _own_blocks(self, like: Kronecker) -> Floats:
        if like.start < self._first_grouped:
            return self._blocks(like.start, like.width, like.repeats)
        return self._among_groups(like)

    def _blocks(self, start: int, width: int, n_groups: int) -> Floats:
        places = start + np.arange(width * n_groups).reshape(width, n_groups)
        i, j = np.broadcast_arrays(places[:, None], places)
        return self._entries(i.ravel(), j.ravel()).reshape(i.shape)

    def _entries(self, i: Integers, j: Integers) -> Floats:
        return sum((triple.entries(i, j) for triple in self.triples), np.zeros(len(i)))


def _trace_of_product(first: Floats, second: Floats) -> float:
    """Of square matrices that are given without their last rows of zeros."""
    first, second, step = first[:, : len(second)], second[:, : len(first)], 64
    # A few rows at a time, so that the transposed columns stay in cache.
    parts = (slice(start, start + step) for start in range(0, len(first), step))
    return float(sum(np.vdot(first[own].T, second[:, own]) for own in parts))
