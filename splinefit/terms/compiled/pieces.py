"""A spline's polynomials, laid out for compiled code."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.compiled import LOADING, read_only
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
        basis, x = self.basis, read_only(self.basis.wrap(x))
        intervals = self._breaks.intervals(x)
        if LOADING.is_repaid:
            origins, unit = basis.origins, basis.unit
            kernels.evaluate_pieces.compiled(x, intervals, origins, unit, self._by_fours, out)
            return intervals
        offsets = basis.offsets(x, intervals)
        for values, (*lower, highest) in zip(out, self._by_function, strict=True):
            highest.take(intervals, out=values, mode="clip")  # which needs no buffer
            for coefficients in reversed(lower):
                values *= offsets
                values += coefficients.take(intervals, mode="clip")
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

    @cached_property
    def _breaks(self) -> BreakIndex:
        return BreakIndex.of(self.basis.breaks)

    @cached_property
    def _by_function(self) -> Floats:
        return np.array(self.table.transpose(1, 2, 0), order="C")

    @cached_property
    def _by_fours(self) -> Floats:
        n_intervals, n_functions, n_powers = self.table.shape
        padded = np.pad(self.table, [(0, 0), (0, -n_functions % 4), (0, 0)])
        groups = padded.reshape(n_intervals, -1, 4, n_powers)
        return np.array(groups.transpose(1, 0, 3, 2), order="C")
