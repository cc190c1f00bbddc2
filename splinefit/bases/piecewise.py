"""The one form that all splines of one variable take: a few polynomials on each interval."""

from functools import cached_property

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.records import record


@record
class PiecewiseBasis:
    """A basis made of combinations of local functions, of which few are non-zero at any x.

    The `breaks` cut the line into ``len(breaks) + 1`` intervals, each closed on the left. The first
    and the last are unbounded and hold the basis's extension beyond the data. On interval i the
    local functions ``first[i] + j``, for j below the width, are

        sum over d of ``polynomials[i, d, j] * ((x - origins[i]) / unit) ** d``

    and the others are zero. The basis is ``local functions @ combinations``. Large fits accumulate
    cross-products of the local functions, and combine them afterwards.
    """

    description: str
    knots: Floats
    penalty_root: Floats
    breaks: Floats
    origins: Floats
    unit: float
    polynomials: Floats
    first: Integers
    combinations: Floats
    period: tuple[float, float] | None = None
    penalty_weights: Floats | None = None
    """If it has several penalties, a row for each: its weight on each row of the root, squared.

    The root may then have more rows than its rank.
    """
    is_centred: bool = False
    """Whether the constant was taken out, so that each function has mean zero over the rows."""

    @property
    def size(self) -> int:
        return self.combinations.shape[1]

    def wrap(self, x: Floats) -> Floats:
        """`x` moved by whole periods into the basis's own, if it has one."""
        if self.period is None:
            return x
        start, end = self.period
        return start + np.mod(x - start, end - start)

    def offsets(self, x: Floats, intervals: Integers) -> Floats:
        """The variable of each x's polynomials."""
        return (x - self.origins.take(intervals)) / self.unit

    def local(self, x: Floats, derivative: int = 0) -> tuple[Integers, Floats]:
        """For each x, the first local function that is non-zero, and the values from it on."""
        x = self.wrap(x)
        interval = self.breaks.searchsorted(x, side="right")
        offset = self.offsets(x, interval)[:, None]
        polynomials = self._contiguous
        if derivative:
            polynomials = np.polynomial.polynomial.polyder(
                polynomials, derivative, scl=1 / self.unit, axis=1
            )
        _, n_powers, width = polynomials.shape
        rows, constants = polynomials.reshape(-1, width), interval * n_powers
        values = rows.take(constants + (n_powers - 1), axis=0)
        for power in reversed(range(n_powers - 1)):
            values *= offset
            values += rows.take(constants + power, axis=0)
        return self.first[interval], values

    @cached_property
    def _contiguous(self) -> Floats:
        """So that a few x need no copy of the whole."""
        return np.ascontiguousarray(self.polynomials)

    def evaluate(self, x: Floats, derivative: int = 0) -> Floats:
        first, values = self.local(x, derivative)
        local = np.zeros((len(x), len(self.combinations)))
        np.put_along_axis(local, first[:, None] + np.arange(values.shape[1]), values, axis=1)
        return local @ self.combinations
