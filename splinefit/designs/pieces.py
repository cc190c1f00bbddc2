"""A spline's polynomials, laid out for compiled code."""

from dataclasses import dataclass, replace

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.designs import kernels


@dataclass(frozen=True, eq=False)
class Pieces:
    """`table` is indexed by interval, function and power."""

    basis: PiecewiseBasis
    padded_breaks: Floats
    table: Floats

    @classmethod
    def of(cls, basis: PiecewiseBasis) -> "Pieces":
        """The basis's local functions."""
        breaks = np.full(2 ** len(basis.breaks).bit_length() - 1, np.inf)
        breaks[: len(basis.breaks)] = basis.breaks
        return cls(basis, breaks, np.array(basis.polynomials.transpose(0, 2, 1), order="C"))

    def times(self, matrix: Floats) -> "Pieces":
        """The columns of ``basis @ matrix``, which are piecewise polynomials too."""
        local = self.basis.combinations @ matrix
        own = local[self.basis.first[:, None] + np.arange(self.table.shape[1])]
        return replace(self, table=own.transpose(0, 2, 1) @ self.table)

    def evaluate(self, x: Floats, out: Floats) -> Integers:
        """Write the functions into the first rows of `out`, and give the interval of each x."""
        basis = self.basis
        x, intervals = np.array(basis.wrap(x)), np.zeros(len(x), dtype=np.uint32)
        kernels.find_intervals.compiled(x, self.padded_breaks, intervals)
        kernels.evaluate_pieces.compiled(x, intervals, basis.origins, basis.unit, self.table, out)
        return intervals

    def columns(self, x: Floats) -> Floats:
        values = np.empty((self.table.shape[1], len(x)))
        self.evaluate(x, values)
        return values
