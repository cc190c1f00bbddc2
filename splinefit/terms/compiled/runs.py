"""Products of local functions as runs of four, the sparse form that `kernels` multiplies."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce

import numpy as np
from scipy import sparse

from splinefit.arrays import Floats, Integers
from splinefit.compiled import LOADING
from splinefit.data.columns import Table
from splinefit.linalg import row_dots, sparse_forms, weighted_square
from splinefit.records import record
from splinefit.terms.compiled import kernels
from splinefit.terms.parts import Part

RUN = 4
_OVERHANG = RUN - 1
"""A short run is padded with zeros, which may reach so far past the last column."""
_STEPS = np.arange(RUN, dtype=np.uint32)[:, None]
_STRIP_CELLS = 150_000


def count_runs(parts: Sequence[Part]) -> int:
    return math.ceil(parts[0].width / RUN) * math.prod(part.width for part in parts[1:])


@record
class Runs:
    """A sparse matrix X of `size` columns."""

    starts: Integers
    values: Floats
    size: int

    @classmethod
    def of(cls, products: Sequence[Sequence[Part]], frame: Table) -> "Runs":
        """The local functions of each product, side by side."""
        count = sum(map(count_runs, products))
        starts = np.empty((count, frame.n_rows), dtype=np.uint32)
        values = np.empty((count, RUN, frame.n_rows))
        size = done = 0
        for parts in products:
            own = slice(done, done + count_runs(parts))
            _fill(parts, frame, starts[own], values[own])
            starts[own] += np.uint32(size)
            size, done = size + math.prod(part.n_local for part in parts), own.stop
        return cls(starts, values, size)

    def times(self, coefficients: Floats) -> Floats:
        if not LOADING.is_repaid:
            return self._matrix @ coefficients
        product = np.zeros(self.starts.shape[1])
        padded = np.concatenate([coefficients, np.zeros(_OVERHANG)])
        kernels.gather.compiled(self.starts, self.values, padded, product)
        return product

    def transpose_times(self, weights: Floats) -> Floats:
        if not LOADING.is_repaid:
            return self._matrix.T @ weights
        sums = np.zeros(self.size + _OVERHANG)
        kernels.scatter.compiled(self.starts, self.values, np.array(weights), sums)
        return sums[: self.size]

    def cross(self, weights: Floats) -> Floats:
        if not LOADING.is_repaid and self._is_mostly_zero:
            return (self._matrix.T @ self._matrix.multiply(weights[:, None])).toarray()
        if not LOADING.is_repaid:
            return reduce(np.add, (weighted_square(X.T, weights[at]) for at, X in self._strips()))
        half = np.zeros((self.size + _OVERHANG,) * 2)
        kernels.cross_products.compiled(self.starts, self.values, np.array(weights), half)
        return (half + half.T)[: self.size, : self.size]

    def quadratic(self, matrix: Floats) -> Floats:
        if not LOADING.is_repaid and self._is_mostly_zero:
            every = np.arange(self.starts.shape[1])
            return sparse_forms(self._matrix, matrix, self._matrix, every, every)
        if not LOADING.is_repaid:
            return np.concatenate([row_dots(X @ matrix, X) for _, X in self._strips()])
        forms, padded = np.zeros(self.starts.shape[1]), np.zeros((self.size + _OVERHANG,) * 2)
        padded[: self.size, : self.size] = matrix
        kernels.quadratic_forms.compiled(self.starts, self.values, padded, forms)
        return forms

    @property
    def _is_mostly_zero(self) -> bool:
        return self.size > 25 * RUN * len(self.starts)

    @cached_property
    def _matrix(self) -> sparse.csr_array:
        count, _, n_rows = self.values.shape
        columns = np.minimum(self.starts[:, None] + _STEPS, self.size - 1).astype(np.int32)
        values, columns = (
            own.reshape(count * RUN, n_rows).T.ravel() for own in (self.values, columns)
        )
        starts = count * RUN * np.arange(n_rows + 1, dtype=np.int32)
        return sparse.csr_array((values, columns, starts), shape=(n_rows, self.size))

    def _strips(self) -> Iterator[tuple[slice, Floats]]:
        """Dense, for BLAS, and so few rows at a time that they stay in the cache."""
        n_rows = max(_STRIP_CELLS // self.size, self.size)
        for start in range(0, max(self.starts.shape[1], 1), n_rows):
            yield (at := slice(start, start + n_rows)), self._matrix[at].toarray()


def _fill(parts: Sequence[Part], frame: Table, starts: Integers, values: Floats) -> None:
    """The first part's runs, then a copy of them for each local function of the next part."""
    count, n_local = count_runs(parts[:1]), parts[0].n_local
    functions = values[:count].reshape(count * RUN, frame.n_rows)
    steps = RUN * np.arange(count, dtype=np.uint32)[:, None]
    starts[:count] = parts[0].write_local(frame, functions) + steps
    functions[parts[0].width :] = 0
    for part in parts[1:]:
        slow = part.local(frame, large=True)
        for j in reversed(range(part.width)):  # the first copy overwrites what the others read
            copy = slice(j * count, (j + 1) * count)
            np.add(starts[:count], slow.positions[j] * np.uint32(n_local), out=starts[copy])
            np.multiply(values[:count], slow.values[j], out=values[copy])
        count, n_local = count * part.width, n_local * part.n_local
