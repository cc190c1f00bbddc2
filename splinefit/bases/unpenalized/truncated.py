"""Piecewise polynomials as the textbooks build them (ESL section 5.2)."""

from math import comb

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.knots import knots_inside
from splinefit.bases.options import (
    MOST_FUNCTIONS,
    distinct_knots,
    flag,
    require_finite_powers,
    require_variation,
    whole_number,
)
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.spline_space import (
    MOST_DEGREE,
    b_splines,
    clamped,
    combined,
    with_linear_tails,
    without_first,
)
from splinefit.data.distribution import Distribution
from splinefit.errors import SplinefitError


def truncated_power(
    x: Distribution, *, knots: object = None, degree: object = 3, natural: object = False
) -> PiecewiseBasis:
    """x, ..., x^degree, then (x - knot)^degree from each knot on.

    With `natural`, x and then the functions of ESL's equations 5.4 and 5.5, for which the outer
    two knots are the boundary.
    """
    degree = whole_number("degree", degree, 0, MOST_DEGREE)
    require_variation(x)
    require_finite_powers(x, degree)
    if flag("natural", natural):
        if degree != 3:
            raise SplinefitError(f"natural=True needs degree=3, not degree={degree}.")
        return _natural_truncated_power(distinct_knots(knots, least=2))
    interior = _interior_knots(x, knots, degree)
    sequence = clamped(interior, x.low, x.high, degree)
    columns = [_power(sequence, degree, 0.0, power) for power in range(1, degree + 1)]
    columns += [_truncated(sequence, degree, knot) for knot in interior]
    return combined(b_splines(sequence, degree, "truncated power"), np.column_stack(columns))


def piecewise_polynomial(
    x: Distribution, *, knots: object = None, degree: object = 3, continuity: object = None
) -> PiecewiseBasis:
    """Polynomials between the knots, whose derivatives up to `continuity` join at them.

    -1 allows jumps. The columns are B-splines on repeated knots, without the constant.
    """
    degree = whole_number("degree", degree, 0, MOST_DEGREE)
    continuity = degree - 1 if continuity is None else continuity
    repeats = degree - whole_number("continuity", continuity, -1, degree - 1)
    require_variation(x)
    interior = np.repeat(_interior_knots(x, knots, degree), repeats)
    if len(interior) + degree > MOST_FUNCTIONS:
        raise SplinefitError(
            f"these knots make {len(interior) + degree:,} columns, past the limit of "
            f"{MOST_FUNCTIONS:,}. Use fewer knots."
        )
    sequence = clamped(interior, x.low, x.high, degree)
    return without_first(b_splines(sequence, degree, "piecewise polynomial"))


def _interior_knots(x: Distribution, knots: object, degree: int) -> Floats:
    interior = knots_inside(distinct_knots(knots, least=1), x.low, x.high, strictly=True)
    if len(interior) + degree == 0:
        raise SplinefitError("degree=0 with no knots inside the range is a constant. Move them.")
    return interior


def _natural_truncated_power(knots: Floats) -> PiecewiseBasis:
    sequence = clamped(knots[1:-1], knots[0], knots[-1], 3)
    # The last knot's own term is zero up to the boundary. Past it, it makes the tails linear.
    d = [_truncated(sequence, 3, knot) / (knots[-1] - knot) for knot in knots[:-1]]
    columns = [_power(sequence, 3, 0.0, 1)] + [earlier - d[-1] for earlier in d[:-1]]
    cubic = b_splines(sequence, 3, "natural truncated power")
    return with_linear_tails(combined(cubic, np.column_stack(columns)))


def _power(sequence: Floats, degree: int, origin: float, power: int) -> Floats:
    """B-spline coefficients of (x - origin)^power, by Marsden's identity (de Boor 2001, ch. IX)."""
    size = len(sequence) - degree - 1
    symmetric = np.zeros((power + 1, size))
    symmetric[0] = 1
    for shift in range(1, degree + 1):
        symmetric[1:] += symmetric[:-1] * (sequence[shift : shift + size] - origin)
    return symmetric[power] / comb(degree, power)


def _truncated(sequence: Floats, degree: int, knot: float) -> Floats:
    coefficients = _power(sequence, degree, knot, degree)
    return np.where(sequence[: len(coefficients)] >= knot, coefficients, 0)
