"""Find each x's interval among a spline's breaks, in a time that hardly depends on their number."""

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.compiled import LOADING
from splinefit.records import record
from splinefit.terms.compiled import kernels

_CELLS_A_BREAK = 4
_FEWEST_CELLS = 2048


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
        # The kernel's own arithmetic, so that a break and an equal x fall in one cell. It keeps
        # the order of the breaks even where their span is zero or overflows.
        with np.errstate(all="ignore"):
            distances = breaks - padded[0]
            per_unit = float((n_cells - 1) / distances.max(initial=0.0))
            places = distances * per_unit
        cells = np.where(places > 0, np.minimum(places, n_cells - 1), 0).astype(np.intp)
        before = np.searchsorted(cells, np.arange(n_cells + 1))
        return cls(padded, per_unit, before.astype(np.uint32))

    def intervals(self, x: Floats) -> Integers:
        """``np.searchsorted(breaks, x, side="right")``, except that a missing x gets 0."""
        if not LOADING.is_repaid:
            return np.searchsorted(self.padded[:-1], np.fmax(x, -np.inf), side="right")
        found = np.empty(len(x), dtype=np.uint32)
        kernels.find_intervals.compiled(x, self.padded, self.per_unit, self.before, found)
        return found
