"""Products of local functions as runs of four, the sparse form that `kernels` multiplies."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce

import numpy as np
from scipy import sparse

from splinefit.arrays import Floats, Integers
from splinefit.compiled import LOADING, read_only
from splinefit.data.columns import Table
from splinefit.linalg import row_dots, weighted_square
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
        product = np.zeros(self.starts.shape[1])
        if not coefficients.any():  # as where a fit starts
            return product
        padded = np.concatenate([coefficients, np.zeros(_OVERHANG)])
        if LOADING.is_repaid:
            kernels.gather.compiled(self.starts, self.values, padded, product)
            return product
        for starts, values in zip(self.starts, self.values, strict=True):
            product += _gathered(padded, starts.astype(np.intp), values)
        return product

    def transpose_times(self, weights: Floats) -> Floats:
        by_start = np.zeros((self.size, RUN))
        if LOADING.is_repaid:
            kernels.scatter.compiled(self.starts, self.values, read_only(weights), by_start.ravel())
        else:
            for starts, values in zip(self.starts, self._by_row, strict=True):
                by_start += _membership(starts, weights, self.size) @ values
        return _overlaid(by_start)[: self.size]

    def cross(self, weights: Floats) -> Floats:
        half = np.zeros((self.size + _OVERHANG,) * 2)
        if LOADING.is_repaid:
            kernels.cross_products.compiled(self.starts, self.values, read_only(weights), half)
        elif self._has_few_pairs:
            self._add_pairs(weights, half)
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
        elif self._has_few_pairs or self._is_mostly_zero:
            for a, b in self._pairs:
                at = self.starts[a].astype(np.intp) * len(padded) + self.starts[b]
                for i, left in enumerate(self.values[a]):
                    line = _gathered(padded[i:].ravel(), at, self.values[b])
                    forms += line * left * (1 if a == b else 2)
        else:
            return np.concatenate([row_dots(X @ matrix, X) for _, X in self._strips()])
        return forms

    def _add_pairs(self, weights: Floats, half: Floats) -> None:
        """`kernels.cross_products`, by summing over the rows in which two runs start alike."""
        lows = self.starts.min(axis=1, initial=self.size - 1)
        places = (self.starts - lows[:, None]).astype(np.int32)
        counts = places.max(axis=1, initial=0) + 1
        weighted = self.values * weights
        for a, b in self._pairs:
            cells = places[a] if a == b else places[a] * counts[b] + places[b]
            membership = _membership(cells, weights, counts[a] * (1 if a == b else counts[b]))
            sums = np.empty((RUN, membership.shape[0], RUN))
            for i in range(RUN):
                membership.data = weighted[a, i]
                sums[i] = membership @ self._by_row[b]
            if a == b:
                sums = sums[:, :, None] * np.eye(counts[a])[:, :, None] / 2
            lines = _overlaid(sums.reshape(RUN, counts[a], counts[b], RUN))
            block = _overlaid(lines.T).T
            half[lows[a] :, lows[b] :][: block.shape[0], : block.shape[1]] += block

    @property
    def _pairs(self) -> Iterator[tuple[int, int]]:
        return itertools.combinations_with_replacement(range(len(self.starts)), 2)

    @property
    def _has_few_pairs(self) -> bool:
        """Whether they take less time than the dense columns, by a rough count of nanoseconds."""
        count, _, n_rows = self.values.shape
        return 9 * count**2 < self.size**2 / 30 + 8 * self.size and self.size**2 < 2 * n_rows

    @cached_property
    def _by_row(self) -> list[Floats]:
        return [np.stack(tuple(own), axis=1) for own in self.values]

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


def _gathered(flat: Floats, starts: Integers, values: Floats) -> Floats:
    """Each observation's run, times the four entries of `flat` from its start."""
    total = np.zeros(len(starts))
    for j, own in enumerate(values):
        total += flat[j:].take(starts, mode="clip") * own
    return total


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
