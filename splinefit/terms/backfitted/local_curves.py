"""What a fit keeps of a local regression term beyond its polynomial trend.

Every `x` here is `LocalTrend.standardised`: a row an observation, and a column a variable.
"""

import numpy as np

from splinefit.arrays import Floats
from splinefit.records import record
from splinefit.smoothers.loess import LoessCurve
from splinefit.smoothers.loess.exact import explicit_rows
from splinefit.smoothers.loess.neighbourhoods import Neighbourhoods, distinct
from splinefit.smoothers.loess.polynomials import monomials
from splinefit.terms.term import DevianceTest


@record
class NoiseBasis:
    """The curves along which noise moves such a part: smooths of `totals`, less `trends`."""

    hoods: Neighbourhoods
    weights: Floats
    totals: Floats
    trends: Floats
    """Coefficients of the monomials of the placed variables, a column a curve."""

    def at(self, x: Floats) -> Floats:
        """A row for each of `x`, and a column a curve."""
        at, index = distinct(self.hoods.points.placed(x))
        curves = -monomials(at, self.hoods.degree) @ self.trends
        for part, rows, _, _ in explicit_rows(self.hoods, self.weights, at, self.hoods.radii(at)):
            curves[part] += rows @ self.totals
        return curves[index]


@record
class NonparametricPart:
    """A loess `curve` less a polynomial `trend`. It has mean zero over the training rows."""

    curve: LoessCurve
    trend: Floats
    at_points: Floats
    """Its value at each point of the curve, which spares the training rows a local fit each."""
    leverage: Floats
    """For each point of the curve, what it adds to a row's leverage, per unit weight."""
    noise: NoiseBasis
    root: Floats
    """The coefficients of `noise`, from the same draws as the last columns of the model's root."""
    nonlinear: DevianceTest
    """With a straight line for the term."""
    whole: DevianceTest
    """Without the term."""

    @property
    def df(self) -> float:
        return max(float(self.leverage @ self.curve.weights), 0.0)

    def values(self, x: Floats) -> Floats:
        hoods = self.curve.hoods
        placed, locations = hoods.points.placed(x), hoods.points.locations
        guess = np.minimum(np.searchsorted(locations[:, 0], placed[:, 0]), len(locations) - 1)
        values, is_new = self.at_points[guess], (locations[guess] != placed).any(axis=1)
        if is_new.any():
            new = x[is_new]
            values[is_new] = self.curve.predict(new) - monomials(new, hoods.degree) @ self.trend
        return values

    def leverage_at(self, x: Floats) -> Floats:
        """`leverage` for training rows, and NaN for any other."""
        points = self.curve.hoods.points
        _, index = distinct(np.vstack([points.locations, points.placed(x)]))
        leverage = np.full(len(index), np.nan)
        leverage[index[: len(self.leverage)]] = self.leverage
        return leverage[index[len(self.leverage) :]]
