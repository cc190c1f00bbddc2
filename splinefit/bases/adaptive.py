"""``bs="ad"``: a P-spline whose penalty varies along the curve (Wood 2017, section 5.3.5)."""

from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.options import whole_number
from splinefit.bases.p_spline import even_sequence, p_spline
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.spline_space import b_splines
from splinefit.data.distribution import Distribution
from splinefit.errors import SplinefitError, note

_MOST_PENALTIES = 50


def adaptive_spline(
    x: Distribution,
    *,
    k: object = None,
    knots: object = None,
    m: object = None,
    default_k: int | None = None,
) -> PiecewiseBasis:
    """Its `m` smoothing parameters are the coefficients of a spline that weights the penalty."""
    basis = p_spline(x, k=k, knots=knots, default_k=default_k or 40)
    n_differences = len(basis.penalty_root)
    most = max(n_differences - 1, 1)
    count = min(5, most) if m is None else whole_number("m", m, 1, _MOST_PENALTIES)
    if count > most:
        raise SplinefitError(
            f"m={count} smoothing parameters are too many for k={basis.size}. Use m={most} or "
            "less, or a larger k."
        )
    if m is None and count < 5:
        note(f"m was lowered from 5 to {count}, as k is only {basis.size}.")
    weights = _weights(n_differences, count)
    return replace(basis, description="adaptive P-spline", penalty_weights=weights)


def _weights(n_differences: int, count: int) -> Floats:
    places = np.arange(1, n_differences + 1) / (n_differences + 2)
    if count <= 2:
        return places ** np.arange(count)[:, None]
    degree = min(count - 1, 3)
    splines = b_splines(even_sequence(places[0], places[-1], count, degree), degree, "")
    return np.maximum(splines.evaluate(places).T, 0)  # rounding can leave a tail below zero
