"""``ns``: the natural cubic regression spline."""

from splinefit.bases.knots import regression_knots
from splinefit.bases.options import flag
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.spline_space import b_splines, clamped, made_natural, without_first
from splinefit.data.distribution import Distribution


def natural_spline(
    x: Distribution,
    *,
    df: object = None,
    knots: object = None,
    intercept: object = False,
    boundary_knots: object = None,
) -> PiecewiseBasis:
    """The columns of R's ``ns``, which are linear beyond the boundary."""
    intercept = flag("intercept", intercept)
    interior, low, high = regression_knots(
        x,
        df=df,
        knots=knots,
        boundary_knots=boundary_knots,
        degree=3,
        df_without_knots=1 + intercept,
        strictly=True,
    )
    cubic = b_splines(clamped(interior, low, high, 3), 3, "natural spline")
    return made_natural(cubic if intercept else without_first(cubic))
