"""A natural cubic spline, held as its value and two derivatives at each knot."""

import numpy as np

from splinefit.arrays import Floats
from splinefit.errors import SplinefitError
from splinefit.records import value_record


@value_record
class Curve:
    """`derivatives` has the values, slopes and second derivatives at the `knots` as its rows.

    All three are kept because differences of values are noise where knots nearly tie. A further
    axis holds several curves.
    """

    knots: Floats
    derivatives: Floats

    def evaluate(self, at: Floats, derivative: int = 0) -> Floats:
        """The curve or a derivative. It is straight beyond the end knots, and NaN at NaN."""
        if derivative not in (0, 1, 2):
            raise SplinefitError(f"derivative={derivative!r} is not available. Use 0, 1 or 2.")
        knots = self.knots
        start = np.maximum(np.searchsorted(knots, at, side="right") - 1, 0)
        end = np.minimum(start + 1, len(knots) - 1)
        t = at - knots[start]
        fraction = np.maximum(t, 0) / np.where(end > start, knots[end] - knots[start], np.inf)
        value, slope, second = (row[start].T for row in self.derivatives)
        rise = (self.derivatives[2, end].T - second) * fraction
        if derivative == 0:
            return (value + t * (slope + t * (second / 2 + rise / 6))).T
        if derivative == 1:
            return (slope + t * (second + rise / 2)).T
        return (second + rise).T

    def roughness(self) -> float:
        """The integral of the squared second derivative."""
        before, after = self.derivatives[2, :-1], self.derivatives[2, 1:]
        return float(np.diff(self.knots) @ (before**2 + before * after + after**2) / 3)
