"""Products of local functions as runs of four, the sparse form that `kernels` multiplies."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from splinefit.arrays import Floats, Integers
from splinefit.compiled import LOADING, aligned_zeros, read_only
from splinefit.data.columns import Table
from splinefit.linalg import row_dots, sparse_forms, weighted_square
from splinefit.records import record
from splinefit.terms.compiled import kernels
from splinefit.terms.parts import Part

RUN = 4
_OVERHANG = RUN - 1
"""A short run is padded with zeros, which may reach so far past the last column."""
_STEPS = np.arange(RUN, dtype=np.uint32)
_STRIP_CELLS = 150_000
_MOST_COLUMNS_APART = 200
"""Runs that overlap stall the processor, so each start has its own sums if those fit its cache."""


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
        counts = [count_runs(parts) for parts in products]
        starts = np.empty((sum(counts), frame.n_rows), dtype=np.uint32)
        values = np.empty((*starts.shape, RUN))
        size = done = 0
        for parts, count in zip(products, counts, strict=True):
            _fill(parts, frame, size, starts[done : done + count], values[done : done + count])
            size, done = size + math.prod(part.n_local for part in parts), done + count
        return cls(starts, values, size)

    def times(self, coefficients: Floats) -> Floats:
        product = np.zeros(self.starts.shape[1])
        padded = np.concatenate([coefficients, np.zeros(_OVERHANG)])
        if LOADING.is_repaid:
            kernels.gather.compiled(self.starts, self.values, padded, product)
            return product
        windows = sliding_window_view(padded, RUN)
        for starts, values in zip(self.starts, self.values, strict=True):
            product += row_dots(windows.take(starts, axis=0), values)
        return product

    def transpose_times(self, weights: Floats) -> Floats:
        by_start = aligned_zeros(self.size, RUN)
        if LOADING.is_repaid:
            kernels.scatter.compiled(self.starts, self.values, read_only(weights), by_start.ravel())
        else:
            for starts, values in zip(self.starts, self.values, strict=True):
                by_start += _membership(starts, weights, self.size) @ values
        return _overlaid(by_start)[: self.size]

    def cross(self, weights: Floats) -> Floats:
        if LOADING.is_repaid:
            half = self._half_by_loop(weights)
        elif self._has_few_pairs:
            half = self._half_by_pairs(weights)
        elif self._is_mostly_zero:
            return (self._matrix.T @ self._matrix.multiply(weights[:, None])).toarray()
        else:
            return reduce(np.add, (weighted_square(X.T, weights[at]) for at, X in self._strips()))
        return (half + half.T)[: self.size, : self.size]

    def quadratic(self, matrix: Floats) -> Floats:
        forms, padded = np.zeros(self.starts.shape[1]), np.zeros((self.size + _OVERHANG,) * 2)
        padded[: self.size, : self.size] = matrix
        if LOADING.is_repaid:
            kernels.quadratic_forms.compiled(self.starts, self.values, padded, forms)
        elif self._has_few_pairs:
            blocks = sliding_window_view(padded, (RUN, RUN)).reshape(self.size**2, RUN, RUN)
            for a, b in self._pairs:
                own = blocks.take(self.starts[a] * self.size + self.starts[b], axis=0)
                lines = np.einsum("ni,nij->nj", self.values[a], own)
                forms += row_dots(lines, self.values[b]) * (1 if a == b else 2)
        elif self._is_mostly_zero:
            every = np.arange(self.starts.shape[1])
            return sparse_forms(self._matrix, matrix, self._matrix, every, every)
        else:
            return np.concatenate([row_dots(X @ matrix, X) for _, X in self._strips()])
        return forms

    def _half_by_loop(self, weights: Floats) -> Floats:
        given, size = (self.starts, self.values, read_only(weights)), self.size + _OVERHANG
        if self.size > _MOST_COLUMNS_APART:
            half = np.zeros((size, size))
            kernels.cross_products.compiled(*given, half.ravel(), (size, 1))
            return half
        by_start = aligned_zeros(self.size, size, RUN)
        kernels.cross_products.compiled(*given, by_start.ravel(), (RUN, RUN * size))
        return _overlaid(by_start.swapaxes(0, 1))

    def _half_by_pairs(self, weights: Floats) -> Floats:
        """The same, by summing over the rows in which two runs both start alike."""
        half = np.zeros((self.size + _OVERHANG,) * 2)
        lows = self.starts.min(axis=1, initial=self.size - 1)
        places = (self.starts - lows[:, None]).astype(np.int32)
        counts = places.max(axis=1, initial=0) + 1
        weighted = np.multiply(self.values.swapaxes(1, 2), weights, order="C")
        for a, b in self._pairs:
            cells = places[a] if a == b else places[a] * counts[b] + places[b]
            membership = _membership(cells, weights, counts[a] * (1 if a == b else counts[b]))
            sums = np.empty((RUN, membership.shape[0], RUN))
            for i in range(RUN):
                membership.data = weighted[a, i]
                sums[i] = membership @ self.values[b]
            if a == b:
                sums = sums[:, :, None] * np.eye(counts[a])[:, :, None] / 2
            lines = _overlaid(sums.reshape(RUN, counts[a], counts[b], RUN))
            block = _overlaid(lines.T).T
            half[lows[a] :, lows[b] :][: block.shape[0], : block.shape[1]] += block
        return half

    @property
    def _pairs(self) -> Iterator[tuple[int, int]]:
        return itertools.combinations_with_replacement(range(len(self.starts)), 2)

    @property
    def _has_few_pairs(self) -> bool:
        """Whether they take less time than the dense columns, by a rough count of nanoseconds."""
        count, n_rows = self.starts.shape
        return 9 * count**2 < self.size**2 / 30 + 8 * self.size and self.size**2 < 2 * n_rows

    @property
    def _is_mostly_zero(self) -> bool:
        return self.size > 25 * RUN * len(self.starts)

    @cached_property
    def _matrix(self) -> sparse.csr_array:
        count, n_rows = self.starts.shape
        columns = np.minimum(self.starts[..., None] + _STEPS, self.size - 1).astype(np.int32)
        values, columns = (own.swapaxes(0, 1).ravel() for own in (self.values, columns))
        starts = count * RUN * np.arange(n_rows + 1, dtype=np.int32)
        return sparse.csr_array((values, columns, starts), shape=(n_rows, self.size))

    def _strips(self) -> Iterator[tuple[slice, Floats]]:
        """Dense, for BLAS, and so few rows at a time that they stay in the cache."""
        n_rows = max(_STRIP_CELLS // self.size, self.size)
        for start in range(0, max(self.starts.shape[1], 1), n_rows):
            yield (at := slice(start, start + n_rows)), self._matrix[at].toarray()


def _membership(cells: Integers, weights: Floats, n_cells: int) -> sparse.csc_array:
    """It sums weighted observations by their cells."""
    ends = np.arange(len(cells) + 1, dtype=np.int32)
    return sparse.csc_array((weights, cells.view(np.int32), ends), shape=(n_cells, len(cells)))


def _overlaid(by_start: Floats) -> Floats:
    """Sums by column, from those by a run's start and the place in it, the last two axes."""
    *others, count, _ = by_start.shape
    sums = np.zeros((*others, count + _OVERHANG))
    for j in range(RUN):
        sums[..., j : j + count] += by_start[..., j]
    return sums


def _fill(parts: Sequence[Part], frame: Table, at: int, starts: Integers, values: Floats) -> None:
    """The first part's runs, then a copy of them for each local function of the next part."""
    count, n_local = count_runs(parts[:1]), parts[0].n_local
    steps = np.arange(at, at + RUN * count, RUN, dtype=np.uint32)[:, None]
    np.add(parts[0].write_runs(frame, values[:count]), steps, out=starts[:count])
    for part in parts[1:]:
        slow = part.local(frame, large=True)
        for j in reversed(range(part.width)):  # the first copy overwrites what the others read
            copy = slice(j * count, (j + 1) * count)
            np.add(starts[:count], slow.positions[j] * np.uint32(n_local), out=starts[copy])
            factors = slow.values[j].repeat(RUN).reshape(-1, RUN)
            np.multiply(values[:count], factors, out=values[copy])
        count, n_local = count * part.width, n_local * part.n_local
