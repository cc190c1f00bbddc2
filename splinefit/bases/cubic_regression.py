"""``bs="cr"``: the cubic regression spline (Wood 2017, section 5.3.1)."""

from splinefit.bases.knots import spread_through
from splinefit.bases.options import (
    distinct_knots,
    require_curve,
    require_matching_size,
    require_second_derivative,
    size_for_values,
)
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.spline_space import by_values_at, penalized_natural_splines
from splinefit.data.distribution import Distribution


def cubic_regression(
    x: Distribution,
    *,
    k: object = None,
    knots: object = None,
    m: object = None,
    default_k: int | None = None,
) -> PiecewiseBasis:
    """A natural cubic spline whose coefficients are its values at the k knots."""
    require_curve(x)
    require_second_derivative(m, "cr")
    if knots is None:
        points = spread_through(x.values, size_for_values(x, k, default=default_k or 10, least=3))
    else:
        points = distinct_knots(knots, least=3)
        require_matching_size(k, len(points), len(points))
    return by_values_at(penalized_natural_splines(points, "cubic regression"), points)
