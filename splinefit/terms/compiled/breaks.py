"""Find each x's interval among a spline's breaks, in a time that hardly depends on their number."""

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.compiled import LOADING
from splinefit.records import record
from splinefit.terms.compiled import kernels

_CELLS_A_BREAK = 4
_FEWEST_CELLS = 2048
_MOST_STEPPED_OVER = 8
"""Breaks in a cell. NumPy bisects more of them sooner than it compares x with each."""


@record
class BreakIndex:
    """The arguments of `kernels.find_intervals`."""

    padded: Floats
    per_unit: float
    before: Integers

    @classmethod
    def of(cls, breaks: Floats) -> "BreakIndex":
        """The index of sorted breaks."""
        padded = np.append(breaks, np.nan)
        n_cells = max(_CELLS_A_BREAK * len(breaks), _FEWEST_CELLS)
        with np.errstate(all="ignore"):
            per_unit = float((n_cells - 1) / (breaks - padded[0]).max(initial=0.0))
        cells = _cells(breaks, padded[0], per_unit, n_cells)
        before = np.searchsorted(cells, np.arange(n_cells + 1))
        return cls(padded, per_unit, before)

    def intervals(self, x: Floats) -> Integers:
        """``np.searchsorted(breaks, x, side="right")``, except that a missing x gets 0."""
        if LOADING.is_repaid:
            found: Integers = np.empty(len(x), dtype=np.intp)
            kernels.find_intervals.compiled(x, self.padded, self.per_unit, self.before, found)
            return found
        if (most := np.diff(self.before).max()) > _MOST_STEPPED_OVER:
            return np.searchsorted(self.padded[:-1], np.fmax(x, -np.inf), side="right")
        found = self.before.take(_cells(x, self.padded[0], self.per_unit, len(self.before) - 1))
        for _ in range(most):
            found += self.padded.take(found) <= x
        return found


def _cells(x: Floats, start: float, per_unit: float, n_cells: int) -> Integers:
    """The kernel's own arithmetic, so that a break and an equal x fall in one cell.

    It keeps the order of the breaks even where their span is zero or overflows.
    """
    with np.errstate(all="ignore"):
        places = x - start
        places *= per_unit
        places[np.isnan(places)] = 0
    return places.clip(0, n_cells - 1, out=places).astype(np.intp)
