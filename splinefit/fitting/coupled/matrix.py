"""The model matrix of all the rows, as a coupled likelihood needs it: a whole column at a time."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
from scipy import sparse

from splinefit.arrays import Floats, Integers
from splinefit.data.chunks import chunk_rows, each
from splinefit.data.columns import Table
from splinefit.designs.design import Design
from splinefit.designs.layout import stacked_columns
from splinefit.likelihoods.survival.coupled import Derivatives
from splinefit.linalg import BlockDiagonal
from splinefit.records import record
from splinefit.terms.limits import require_matrix
from splinefit.terms.parts import is_large

Result = TypeVar("Result")

_BLOCK = 6
"""The columns that a thread takes at a time, unless they are short."""


@record
class WholeMatrix:
    """In the fitter's coordinates, a row a column. Those of random effects are sparse."""

    dense: Floats
    random: sparse.csr_array
    is_random: np.ndarray
    offset: Floats

    @classmethod
    def of(cls, design: Design, whitening: BlockDiagonal, frame: Table) -> "WholeMatrix":
        terms = tuple(term for term in design.all_terms if term not in design.random)
        size, n_rows = sum(term.size for term in terms), frame.n_rows
        require_matrix(n_rows, size, "Use fewer or smaller terms, or a sample of the rows.")
        dense, step, large = np.empty((size, n_rows)), chunk_rows(size), is_large(n_rows, size)
        n_first = design.n_parametric
        first = whitening.leading(n_first).dense().T

        def fill(start: int) -> None:
            at = slice(start, start + step)
            columns = stacked_columns(terms, frame.take(at), large=large)
            dense[:n_first, at], dense[n_first:, at] = first @ columns[:n_first], columns[n_first:]

        list(each(fill, range(0, n_rows, step)))
        parts = [sparse.csr_array((n_rows, 0))]
        for term in design.random:
            groups, effects = term.memberships(frame)
            effects = effects if term.whitening is None else term.whitening.T @ effects
            parts.append(term.sparse_rows(groups, effects))
        random = sparse.csr_array(sparse.hstack(parts).T)
        return cls(dense, random, design.marks(design.random), design.offset(frame)[0])

    @property
    def size(self) -> int:
        return len(self.is_random)

    def eta(self, coefficients: Floats) -> Floats:
        return self.times(coefficients) + self.offset

    def times(self, coefficients: Floats) -> Floats:
        """For a vector, or for each row of a matrix."""
        product = coefficients[..., ~self.is_random] @ self.dense
        if self.random.shape[0]:
            product += coefficients[..., self.is_random] @ self.random
        return product

    def transpose_times(self, values: Floats) -> Floats:
        """For a vector, or for each row of a matrix."""
        sums = np.empty((*values.shape[:-1], self.size))
        sums[..., ~self.is_random] = values @ self.dense.T
        if self.random.shape[0]:
            sums[..., self.is_random] = (self.random @ values.T).T
        return sums

    def columns(self, at: Integers) -> Iterator[Floats]:
        places = np.where(self.is_random, self.is_random.cumsum(), (~self.is_random).cumsum()) - 1
        grouped = iter(self.random[places[at[self.is_random[at]]]].toarray())
        return (next(grouped) if self.is_random[j] else self.dense[places[j]] for j in at)

    def in_blocks(self, work: Callable[[Integers], Result], at: Integers) -> Iterator[Result]:
        """`work` of a few of the positions `at` at a time, on the threads that there are."""
        step = max(_BLOCK, chunk_rows(len(self.offset)) // 2)
        return each(work, [at[start : start + step] for start in range(0, max(len(at), 1), step)])

    def each_column(
        self, work: Callable[[Floats], Floats], length: int, mixtures: Floats | None = None
    ) -> Floats:
        """A row of this `length` for each column, or for the matrix times each of `mixtures`."""
        results = np.empty((self.size if mixtures is None else len(mixtures), length))

        def fill(own: Integers) -> None:
            columns = self.columns(own) if mixtures is None else self.times(mixtures[own])
            for j, column in zip(own, columns, strict=True):
                results[j] = work(column)

        list(self.in_blocks(fill, np.arange(len(results))))
        return results

    def cross(self, found: Derivatives) -> Floats:
        """X'WX."""

        def of_block(own: Integers) -> Floats:
            weighed = np.empty((len(own), len(self.offset)))
            for row, column in zip(weighed, self.columns(own), strict=True):
                row[:] = found.times(column)
            return self.transpose_times(weighed)

        whole, left = np.zeros((self.size, self.size)), np.arange(self.size)
        if (dense := found.information(self.dense)) is not None:
            whole[np.ix_(~self.is_random, ~self.is_random)], left = dense, left[self.is_random]
        if len(left):
            whole[left] = np.concatenate(list(self.in_blocks(of_block, left)))
            whole[:, left] = whole[left].T
        return (whole + whole.T) / 2

    def squares(self, weights: Floats) -> Floats:
        """The diagonal of ``X' diag(weights) X``."""
        sums = np.empty(self.size)
        sums[~self.is_random] = [(weights * column) @ column for column in self.dense]
        sums[self.is_random] = self.random.power(2) @ weights
        return sums


def columns_times(design: Design, frame: Table, coefficients: Floats) -> Floats:
    """With the aliased parametric columns, which the fitter's coordinates leave out."""
    pairs = ((term, coefficients[design.slices[term.label]]) for term in design.all_terms)
    return sum((term.times(frame, own) for term, own in pairs if own.any()), np.zeros(frame.n_rows))
