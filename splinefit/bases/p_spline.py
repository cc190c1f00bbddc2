"""``bs="ps"``: B-splines on even knots with a difference penalty (Eilers and Marx 1996)."""

from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.options import (
    distinct_knots,
    require_curve,
    require_matching_size,
    size_for_values,
    whole_number,
)
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.spline_space import MOST_DEGREE, b_splines, with_linear_tails
from splinefit.data.distribution import Distribution
from splinefit.errors import SplinefitError, note

# Like mgcv's, the knots reach this fraction of the range past each end.
_MARGIN = 0.001


def p_spline(
    x: Distribution,
    *,
    k: object = None,
    knots: object = None,
    m: object = None,
    default_k: int | None = None,
) -> PiecewiseBasis:
    """k B-splines of degree ``m[0] + 1``, penalized by differences of order ``m[1]``.

    `knots` is the two ends of the range to cover, or the whole sequence of ``k + m[0] + 2``.
    """
    require_curve(x)
    degree, order = degree_and_order(m)
    least = max(degree, order, 1) + 1
    sequence = knot_sequence(x, k, knots, degree, default=default_k or 10, least=least)
    basis = with_linear_tails(b_splines(sequence, degree, "P-spline"))
    return replace(basis, penalty_root=np.diff(np.eye(basis.size), order, axis=0))


def knot_sequence(
    x: Distribution, k: object, knots: object, degree: int, *, default: int, least: int
) -> Floats:
    """Even over the values or between two `knots`, unless the whole sequence is given."""
    given = np.array([x.low, x.high]) if knots is None else distinct_knots(knots, least=2)
    if len(given) == 2:
        require_covered(x, *given)
        size = size_of(x, k, default, least)
        sequence = even_sequence(given[0], given[1], size, degree)
    else:
        sequence = distinct_knots(knots, least=least + degree + 1)
        size = len(sequence) - degree - 1
        require_matching_size(k, size, len(sequence))
        require_covered(x, sequence[degree], sequence[size])
    if size > x.n_distinct:
        note(f"k={size} exceeds the {x.n_distinct} distinct values; the penalty fills the gaps.")
    return sequence


def degree_and_order(m: object) -> tuple[int, int]:
    pair = m if isinstance(m, tuple | list) else (m,)
    if len(pair) not in (1, 2):
        raise SplinefitError(f"m must be one number or two, such as m=[2, 1], not {m!r}.")
    spline, penalty = (2 if order is None else order for order in (pair[0], pair[-1]))
    return (
        whole_number("the spline's order in m", spline, -1, MOST_DEGREE - 1) + 1,
        whole_number("the penalty's order in m", penalty, 0, MOST_DEGREE),
    )


def size_of(x: Distribution, k: object, default: int, least: int) -> int:
    if k is not None:
        return whole_number("k", k, least)
    return least if x.n_distinct < least else size_for_values(x, k, default=default, least=least)


def even_sequence(low: float, high: float, size: int, degree: int) -> Floats:
    steps = np.arange(-degree, size + 1) / (size - degree)
    return low + (high - low) * (steps * (1 + 2 * _MARGIN) - _MARGIN)


def require_covered(x: Distribution, low: float, high: float) -> None:
    if x.low < low or x.high > high:
        raise SplinefitError(
            f"the knots cover {low:.10g} to {high:.10g}, but the values run from {x.low:.10g} to "
            f"{x.high:.10g}. Widen the knots."
        )
