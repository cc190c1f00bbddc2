"""``bs``: the B-spline basis of a regression spline."""

from splinefit.bases.knots import regression_knots
from splinefit.bases.options import flag, whole_number
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.spline_space import MOST_DEGREE, b_splines, clamped, without_first
from splinefit.data.distribution import Distribution
from splinefit.errors import SplinefitError


def b_spline(
    x: Distribution,
    *,
    df: object = None,
    knots: object = None,
    degree: object = 3,
    intercept: object = False,
    boundary_knots: object = None,
) -> PiecewiseBasis:
    """The columns of R's ``bs``. Beyond the boundary, the end polynomials continue."""
    degree = whole_number("degree", degree, 0, MOST_DEGREE)
    intercept = flag("intercept", intercept)
    interior, low, high = regression_knots(
        x,
        df=df,
        knots=knots,
        boundary_knots=boundary_knots,
        degree=degree,
        df_without_knots=degree + intercept,
    )
    if len(interior) + degree + intercept == 0:
        raise SplinefitError("degree=0 with no knots is a constant. Give df= or knots=.")
    basis = b_splines(clamped(interior, low, high, degree), degree, "B-spline")
    return basis if intercept else without_first(basis)
