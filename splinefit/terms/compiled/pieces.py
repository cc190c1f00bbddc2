"""A spline's polynomials, laid out for compiled code."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.compiled import LOADING, aligned_zeros, read_only
from splinefit.data.distribution import Distribution
from splinefit.linalg import sums_by
from splinefit.records import record
from splinefit.terms.compiled import kernels
from splinefit.terms.compiled.breaks import BreakIndex


@record
class Pieces:
    """`table` is indexed by interval, function and power."""

    basis: PiecewiseBasis
    table: Floats

    @classmethod
    def of(cls, basis: PiecewiseBasis) -> "Pieces":
        """The basis's local functions."""
        table = np.array(basis.polynomials.transpose(0, 2, 1), order="C")
        return cls(basis, table)

    def times(self, matrix: Floats) -> "Pieces":
        """The columns of ``basis @ matrix``, which are piecewise polynomials too."""
        local = self.basis.combinations @ matrix
        own = local[self.basis.first[:, None] + np.arange(self.table.shape[1])]
        return replace(self, table=own.transpose(0, 2, 1) @ self.table)

    def evaluate(self, x: Floats, out: Floats) -> Integers:
        """Write the functions into the rows of `out`, and give the interval of each x."""
        basis, (x, intervals) = self.basis, self._locate(x)
        if not LOADING.is_repaid:
            offsets = basis.offsets(x, intervals)
            for values, table in zip(out, self._by_function, strict=True):
                _horner(table.T, intervals, offsets, values)
            return intervals
        place, n_in_fours = (x, intervals, basis.origins, basis.unit), len(out) // 4 * 4
        for j in range(0, n_in_fours, 4):
            kernels.evaluate_four.compiled(*place, self._by_fours[j // 4], out[j : j + 4], False)
        for j in range(n_in_fours, len(out)):
            kernels.evaluate_one.compiled(*place, self._by_function[j], out[j])
        return intervals

    def evaluate_runs(self, x: Floats, out: Floats) -> Integers:
        """The same, as runs of four that are padded with zeros."""
        basis, (x, intervals) = self.basis, self._locate(x)
        for values, table in zip(out, self._by_fours, strict=True):
            if LOADING.is_repaid:
                place = x, intervals, basis.origins, basis.unit
                kernels.evaluate_four.compiled(*place, table, values, True)
            else:
                offsets = basis.offsets(x, intervals).repeat(4).reshape(-1, 4)
                _horner(table.swapaxes(0, 1), intervals, offsets, values)
        return intervals

    def columns(self, x: Floats) -> Floats:
        values = np.empty((self.table.shape[1], len(x)))
        self.evaluate(x, values)
        return values

    def sums(self, x: Distribution) -> Floats:
        """Of the basis's local functions over the rows, from the sums of each interval's powers.

        The values must be within any period.
        """
        positions = self.basis.first[:, None] + np.arange(self.table.shape[1])
        by_interval = np.einsum("ifp,pi->if", self.table, x.total_of(self._power_sums))
        return sums_by(positions.ravel(), by_interval.ravel(), len(self.basis.combinations))

    def _power_sums(self, ordered: Floats, counts: Floats) -> Floats:
        basis, (n_intervals, _, n_powers) = self.basis, self.table.shape
        edges = np.concatenate([[0], ordered.searchsorted(basis.breaks), [len(ordered)]])
        lengths, sums = edges[1:] - edges[:-1], np.zeros((n_powers, n_intervals))
        used, offsets = lengths.nonzero()[0], ordered - basis.origins.repeat(lengths)
        offsets /= basis.unit
        for power, own in enumerate(sums):
            counts = counts * offsets if power else counts
            own[used] = np.add.reduceat(counts, edges[used])
        return sums

    def _locate(self, x: Floats) -> tuple[Floats, Integers]:
        x = read_only(self.basis.wrap(x))
        return x, self._breaks.intervals(x)

    @cached_property
    def _breaks(self) -> BreakIndex:
        return BreakIndex.of(self.basis.breaks)

    @cached_property
    def _by_function(self) -> Floats:
        return np.array(self.table.swapaxes(0, 1), order="C")

    @cached_property
    def _by_fours(self) -> Floats:
        n_intervals, n_functions, n_powers = self.table.shape
        groups = aligned_zeros(-(-n_functions // 4), n_intervals, n_powers, 4)
        for j in range(n_functions):
            groups[j // 4, :, :, j % 4] = self.table[:, j]
        return groups


def _horner(by_power: Floats, intervals: Integers, offsets: Floats, out: Floats) -> None:
    by_power[-1].take(intervals, axis=0, out=out, mode="clip")  # which needs no buffer
    for coefficients in by_power[-2::-1]:
        out *= offsets
        out += coefficients.take(intervals, axis=0, mode="clip")
