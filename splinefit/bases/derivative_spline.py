"""``bs="bs"``: B-splines with the integral of a squared derivative as penalty (Wood 2017)."""

from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.options import distinct_knots, require_curve, several, whole_number
from splinefit.bases.p_spline import knot_sequence, require_covered, size_of
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.spline_space import MOST_DEGREE, b_splines, with_linear_tails
from splinefit.data.distribution import Distribution
from splinefit.errors import SplinefitError


def derivative_spline(
    x: Distribution,
    *,
    k: object = None,
    knots: object = None,
    m: object = None,
    default_k: int | None = None,
) -> PiecewiseBasis:
    """k B-splines of degree ``m[0]``, penalized by the derivative of order ``m[1]``.

    Any further numbers in `m` are the orders of further penalties.

    `knots` is as for a P-spline, or else four numbers: the outer two bound the penalty, and the
    other knots are spread between the inner two.
    """
    require_curve(x)
    m, further = (m[:2], m[2:]) if isinstance(m, tuple) else (m, ())
    first, second = several("m", m, (None, None), example="[3, 2]")
    if first is None:
        first = 3 if second is None else whole_number("the order in m", second, 0) + 1
    degree = whole_number("the degree in m", first, 1, MOST_DEGREE)
    order = degree - 1 if second is None else whole_number("the order in m", second, 0, degree)
    orders = [order, *(whole_number("an order in m", own, 0, degree) for own in further)]
    if len(set(orders)) < len(orders):
        raise SplinefitError("m gives the order of a penalty twice. Give each once.")
    if isinstance(knots, tuple) and len(knots) == 4:
        size = size_of(x, k, default_k or 10, least=degree + 3)
        sequence = _with_wide_ends(x, distinct_knots(knots, least=4), size, degree)
    else:
        sequence = knot_sequence(x, k, knots, degree, default=default_k or 10, least=degree + 1)
    basis = b_splines(sequence, degree, "B-spline")
    roots = [_roughness_root(basis, degree, own) for own in orders]
    weights = np.eye(len(roots)).repeat([len(root) for root in roots], axis=1) if further else None
    return replace(with_linear_tails(basis), penalty_root=np.vstack(roots), penalty_weights=weights)


def _with_wide_ends(x: Distribution, given: Floats, size: int, degree: int) -> Floats:
    low, start, end, high = given
    require_covered(x, low, high)
    beyond = (start - low) * np.arange(degree + 1)
    inner = np.linspace(start, end, size - degree - 1)
    return np.concatenate([low - beyond[::-1], inner, high + beyond])


def _roughness_root(basis: PiecewiseBasis, degree: int, order: int) -> Floats:
    """By Gauss quadrature between the knots, which is exact."""
    nodes, weights = np.polynomial.legendre.leggauss(degree - order + 1)
    halves = np.diff(basis.breaks)[:, None] / 2
    points = basis.breaks[:-1, None] + halves * (nodes + 1)
    rows = np.sqrt(halves * weights).reshape(-1, 1) * basis.evaluate(points.ravel(), order)
    return np.asarray(np.linalg.qr(rows, mode="r"))[: basis.size - order]
