"""``rcs``: the restricted cubic spline of Harrell's *Regression Modeling Strategies*."""

from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.options import distinct_knots, require_curve, whole_number
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.spline_space import combined
from splinefit.bases.unpenalized.truncated import truncated_power
from splinefit.data.distribution import Distribution
from splinefit.errors import SplinefitError, note

RESTRICTED = "restricted cubic"

_HEAVY_TIE = 0.05
"""The share of the rows at one value."""
_FEW_ROWS = 100
"""Below this, the outer knots are the fifth value from each end."""


def restricted_cubic(x: Distribution, *, knots: object = 5) -> PiecewiseBasis:
    """x, then natural truncated cubics in the units of x. `knots` is their number or places."""
    require_curve(x)
    if isinstance(knots, tuple) and len(knots) == 1:
        (knots,) = knots
    if isinstance(knots, tuple):
        places = distinct_knots(knots, least=3)
        if places[0] >= x.high or places[-1] <= x.low:
            raise SplinefitError(
                f"the knots run from {places[0]:.10g} to {places[-1]:.10g}, but the values from "
                f"{x.low:.10g} to {x.high:.10g}. Give knots in the variable's units."
            )
    else:
        places = _default_knots(x, whole_number("the number of knots", knots, 3))
    basis = truncated_power(x, knots=places, natural=True)
    scales = np.append(1, (places[-1] - places[:-2]) / (places[-1] - places[0]) ** 2)
    return replace(combined(basis, np.diag(scales)), description=RESTRICTED)


def _default_knots(x: Distribution, count: int) -> Floats:
    places = np.unique(x.values[1:-1] if x.n_distinct - 2 <= count else _quantiles(x, count))
    if len(places) < 3:
        raise SplinefitError(
            "there are too few distinct values, or too many ties, to place 3 knots. Give the "
            "knots, as in rcs(x, c(1, 2, 3)), or enter the variable as a line or a factor."
        )
    if len(places) < count:
        note(f"ties leave only {len(places)} distinct knots of the {count}.")
    return places


def _quantiles(x: Distribution, count: int) -> Floats:
    """A heavily tied end, such as the zeros of a dose, has a knot at the value next to it."""
    is_heavy = x.counts / x.n_rows >= _HEAVY_TIE
    at_low, at_high = map(int, is_heavy[[0, -1]] & ~is_heavy[1:-1].any())
    rest = x.within(x.values[2 * at_low], x.values[-1 - 2 * at_high]) if at_low or at_high else x
    tail = 0.1 if count == 3 else 0.05 if count <= 6 else 0.025
    n_left = count - at_low - at_high
    places = rest.quantiles(np.linspace(tail if n_left > 2 else 0.5, 1 - tail, n_left))
    if 5 <= rest.n_rows < _FEW_ROWS:
        fifth = rest.at_ranks(np.array([4, rest.n_rows - 5]))
        places[0] = places[0] if at_low else fifth[0]
        places[-1] = places[-1] if at_high else fifth[1]
    return np.concatenate([x.values[1 : 1 + at_low], places, x.values[-1 - at_high : -1]])
