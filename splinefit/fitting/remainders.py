"""What a fit keeps of a local regression term beyond its straight line.

Every `x` here is `LocalTrend.standardised`: a row an observation, and a column a variable.
"""

from dataclasses import dataclass

import numpy as np

from splinefit.arrays import Floats
from splinefit.smoothers.loess import LoessCurve
from splinefit.smoothers.loess.exact import explicit_rows
from splinefit.smoothers.loess.neighbourhoods import Neighbourhoods, distinct


def with_constant(x: Floats) -> Floats:
    return np.column_stack([np.ones(len(x)), x])


@dataclass(frozen=True, eq=False)
class Wobble:
    """The curves along which noise moves a remainder: smooths of `totals`, less their `lines`."""

    hoods: Neighbourhoods
    weights: Floats
    totals: Floats
    lines: Floats
    """Coefficients of a constant and of the placed variables, a column a curve."""

    def at(self, x: Floats) -> Floats:
        """A row for each of `x`, and a column a curve."""
        at, index = distinct(self.hoods.points.placed(x))
        curves = -with_constant(at) @ self.lines
        for part, rows, _, _ in explicit_rows(self.hoods, self.weights, at, self.hoods.radii(at)):
            curves[part] += rows @ self.totals
        return curves[index]


@dataclass(frozen=True)
class Rise:
    """How much worse the fit is without something. Over the scale, a chi-square on `df` df."""

    rise: float
    df: float


@dataclass(frozen=True, eq=False)
class Remainder:
    """A loess `curve` less a `line`. It has mean zero over the training rows."""

    label: str
    curve: LoessCurve
    line: Floats
    own: Floats
    """For each point of the curve, what the remainder adds to a row's leverage, per unit weight."""
    wobble: Wobble
    root: Floats
    """The wobble's coefficients, as a function of the noise in the last columns of the model's."""
    nonlinear: Rise
    """Without the remainder. Its df are the smoother's trace, less those of a straight line."""
    whole: Rise
    """Without the term. Its df are the mean of such a rise when the term is truly zero."""

    def values(self, x: Floats) -> Floats:
        return self.curve.predict(x) - with_constant(x) @ self.line

    def own_at(self, x: Floats) -> Floats:
        """`own` for training rows, and NaN for any other."""
        points = self.curve.hoods.points
        _, index = distinct(np.vstack([points.locations, points.placed(x)]))
        own = np.full(len(index), np.nan)
        own[index[: len(self.own)]] = self.own
        return own[index[len(self.own) :]]
