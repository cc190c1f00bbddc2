"""``bs="ad"``: a spline whose penalty varies from place to place (Wood 2017, section 5.3.5)."""

from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.cyclic import periodic_b_splines
from splinefit.bases.options import whole_number
from splinefit.bases.p_spline import even_sequence, p_spline
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.spline_space import b_splines
from splinefit.data.distribution import Distribution
from splinefit.errors import SplinefitError, note

CURVE_SIZE, SURFACE_SIZE = 40, 15
_MOST_PENALTIES = 50
_MOST_SURFACE_CELLS = 50_000_000
"""The square of a surface's penalties times its coefficients, which the search holds at once."""


def adaptive_spline(
    x: Distribution,
    *,
    k: object = None,
    knots: object = None,
    m: object = None,
    default_k: int | None = None,
) -> PiecewiseBasis:
    """An `adaptive` P-spline."""
    return adaptive(p_spline(x, k=k, knots=knots, default_k=default_k or CURVE_SIZE), m)


def adaptive(basis: PiecewiseBasis, m: object) -> PiecewiseBasis:
    """Its `m` smoothing parameters are the coefficients of a spline that weights the penalty.

    That is on the second differences of the coefficients. As in mgcv, they do not wrap around.
    """
    differences = np.diff(np.eye(basis.size), 2, axis=0)
    most = max(len(differences) - 1, 1)
    count = min(5, most) if m is None else whole_number("m", m, 1, _MOST_PENALTIES)
    if count > most:
        raise SplinefitError(
            f"m={count} smoothing parameters are too many for k={basis.size}. Use m={most} or "
            "less, or a larger k."
        )
    if m is None and count < 5:
        note(f"m was lowered from 5 to {count}, as k is only {basis.size}.")
    basis = replace(basis, description=f"adaptive {basis.description}")
    if count == 1:
        return basis
    weights = _weights(len(differences), count, is_cyclic=basis.period is not None)
    return replace(basis, penalty_root=differences, penalty_weights=weights)


def _weights(n_differences: int, count: int, *, is_cyclic: bool) -> Floats:
    places = np.arange(1, n_differences + 1) / (n_differences + 2)
    if count == 2:
        return places ** np.arange(count)[:, None]
    degree = min(count - 1, 3)
    if not is_cyclic:
        return _even_splines(places, count, degree)
    splines = periodic_b_splines(np.linspace(places[0], places[-1], count + 1), degree, "")
    return np.maximum(splines.evaluate(places).T, 0)


def _even_splines(places: Floats, count: int, degree: int) -> Floats:
    splines = b_splines(even_sequence(places[0], places[-1], count, degree), degree, "")
    return np.maximum(splines.evaluate(places).T, 0)  # rounding can leave a tail below zero


def surface_roots(sizes: tuple[int, int], counts: tuple[object, ...]) -> list[Floats]:
    """Of the penalties on a grid of coefficients, whose first index varies fastest.

    Each is a thin plate's in differences, weighted by a product of quadratic B-splines.
    """
    pairs = zip(counts, sizes, strict=True)
    n_weights = [whole_number("m", 3 if m is None else m, 1, size - 1) for m, size in pairs]
    if (np.prod(n_weights) * np.prod(sizes)) ** 2 > _MOST_SURFACE_CELLS:
        raise SplinefitError(
            f"{np.prod(n_weights)} penalties on {np.prod(sizes):,} coefficients are too many: the "
            f"limit of their product is {_MOST_SURFACE_CELLS**0.5:,.0f}. Use a smaller k or m."
        )
    first, second = (
        _even_splines(np.arange(float(size)), count, min(count - 1, 2))
        for size, count in zip(sizes, n_weights, strict=True)
    )
    one, two = (np.eye(size) for size in sizes)
    differences = np.vstack(
        [
            np.kron(two, np.diff(one, 2, axis=0)),
            np.kron(np.diff(two, 2, axis=0), one),
            np.kron(two[2:] - two[:-2], one[2:] - one[:-2]) * np.sqrt(2) / 4,
        ]
    )
    at_centres = [
        np.kron(second, first[:, 1:-1]),
        np.kron(second[:, 1:-1], first),
        np.kron(second[:, 1:-1], first[:, 1:-1]),
    ]
    return [np.sqrt(row)[:, None] * differences for row in np.hstack(at_centres)]
