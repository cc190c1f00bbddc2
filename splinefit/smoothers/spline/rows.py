"""The rows that carry weight, and how they pool at the knots."""

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.errors import SplinefitError, counted
from splinefit.records import value_record

WIDEST_RANGE = 1e30


@value_record
class Rows:
    """Responses and positive weights. `knot` is each row's place in the distinct, sorted `x`."""

    x: Floats
    knot: Integers
    y: Floats
    weights: Floats

    @classmethod
    def checked(cls, x: Floats, y: Floats, weights: Floats) -> "Rows":
        """The rows of positive weight, if a spline can be fitted to them."""
        for name, values in (("x", x), ("the response", y), ("the weights", weights)):
            if bad := np.count_nonzero(~np.isfinite(values)):
                raise SplinefitError(f"{counted(int(bad), 'row')} of {name} must be made finite.")
        if negative := np.count_nonzero(weights < 0):
            raise SplinefitError(
                f"the weights are negative in {counted(int(negative), 'row')}. Use 0 or more."
            )
        used = weights > 0
        distinct, knot = np.unique(x[used], return_inverse=True)
        if len(distinct) < 3:
            raise SplinefitError(
                "a smoothing spline needs at least 3 distinct x with positive weight, and these "
                f"data have {len(distinct)}. For 2, use a linear term."
            )
        span = float(distinct[-1]) - float(distinct[0])
        if not 1 / WIDEST_RANGE < span < WIDEST_RANGE:
            raise SplinefitError(
                f"x has a range of {span:.3g}, and lam is in the cube of its units. Rescale x to "
                f"a range between {1 / WIDEST_RANGE:g} and {WIDEST_RANGE:g}."
            )
        return cls(distinct, knot, y[used], weights[used])

    def __len__(self) -> int:
        return len(self.y)

    def pooled(self, values: Floats) -> Floats:
        """The sum at each knot of a value for each row."""
        return np.bincount(self.knot, values, len(self.x)).astype(float, copy=False)

    def predicted_without(
        self, weights: Floats, totals: Floats, precision: Floats, mean: Floats
    ) -> Floats:
        """Each row's fit without that row, from what the *other knots* say about its knot."""
        tied_weight = self.pooled(weights)[self.knot] - weights
        tied_total = self.pooled(totals)[self.knot] - totals
        return ((precision * mean)[self.knot] + tied_total) / (precision[self.knot] + tied_weight)
