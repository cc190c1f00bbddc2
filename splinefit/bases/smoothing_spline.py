"""``bs="ss"``: the basis of the cubic smoothing spline, with a knot at each distinct value."""

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.knots import thinned
from splinefit.bases.options import (
    distinct_knots,
    require_curve,
    require_matching_size,
    require_second_derivative,
    size_for_values,
)
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.spline_space import penalized_natural_splines
from splinefit.data.distribution import Distribution
from splinefit.errors import SplinefitError, counted, note

MOST_KNOTS = 200

# As a fraction of the range. The penalty's root grows as the gap to the power -1.5, so this keeps
# its condition number near 1e9, and about six digits in its smoothest directions.
SMALLEST_GAP = 1e-6


def smoothing_spline(
    x: Distribution,
    *,
    k: object = None,
    knots: object = None,
    m: object = None,
    default_k: int | None = None,
) -> PiecewiseBasis:
    """Natural cubic splines on the distinct values, or on k of them evenly spaced in rank.

    The functions are B-splines. Those that interpolate the knots would be huge beside a near tie.
    """
    require_curve(x)
    require_second_derivative(m, "ss")
    if knots is None:
        default = min(default_k or MOST_KNOTS, x.n_distinct)
        points = thinned(x.values, size_for_values(x, k, default=default, least=3))
        if k is None and len(points) < x.n_distinct:
            note(
                f"the knots are {len(points)} of the {x.n_distinct:,} distinct values, evenly "
                "spaced in rank. Give k= for more."
            )
    else:
        points = distinct_knots(knots, least=3)
        require_matching_size(k, len(points), len(points))
    return penalized_natural_splines(_without_near_ties(points), "smoothing spline")


def _without_near_ties(knots: Floats) -> Floats:
    gap = SMALLEST_GAP * (knots[-1] - knots[0])
    kept = [knots[0]]
    for knot in knots[1:-1]:
        if min(knot - kept[-1], knots[-1] - knot) >= gap:
            kept.append(knot)
    kept.append(knots[-1])
    if len(kept) < 3:
        raise SplinefitError(
            f"all values lie within {SMALLEST_GAP:g} of the range from its two ends. "
            "Check for outliers, transform the variable, or enter it as a linear term."
        )
    if len(kept) < len(knots):
        merged = counted(len(knots) - len(kept), "knot")
        note(f"merged {merged} with a neighbour closer than {SMALLEST_GAP:g} of the range.")
    return np.array(kept)
