"""``bs="tp"`` in one variable: the thin-plate regression spline of Wood (2003).

Its functions are sums of |x - point|^(2m - 1), so they are polynomials between the points.
"""

from functools import cache, partial
from math import comb, perm

import numpy as np
from scipy.linalg import solve_triangular

from splinefit.arrays import Floats
from splinefit.bases.eigen import Product, graded_eigenvectors
from splinefit.bases.knots import thinned
from splinefit.bases.options import (
    basis_size,
    distinct_knots,
    require_curve,
    size_for_values,
    whole_number,
)
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.data.distribution import Distribution
from splinefit.errors import SplinefitError, counted, note, warn

MOST_POINTS = 2000
"""That a basis is built on by default."""
MOST_ASKED_POINTS = 5000
"""Of a kernel that is held whole."""
MOST_ORDER = 6
_MOST_MULTIPLIED_WHOLE = 300
"""On more points, running sums are quicker than forming the kernel."""
_MOST_CONDITION = 1e6
"""Of the functions' values at the points. Their cross-products then keep four digits."""

_gauss_rule = cache(np.polynomial.legendre.leggauss)


def thin_plate(
    x: Distribution,
    *,
    k: object = None,
    knots: object = None,
    m: object = None,
    default_k: int | None = None,
    points: Floats | None = None,
) -> PiecewiseBasis:
    """k - m radial functions, then the m powers of centred x that the penalty leaves free.

    The penalty is the integral of the squared mth derivative. The radial functions come from the
    leading eigenvectors of the kernel on the distinct values, on some `points` of them, or on the
    `knots`.
    """
    require_curve(x)
    order = 2 if m is None else whole_number("m", m, 1, MOST_ORDER)
    default, least = default_k or order + 8, order + 1
    if knots is None:
        size = size_for_values(x, k, default=default, least=least)
        points = usual_points(x) if points is None else points
        if size > len(points):
            raise SplinefitError(f"k={size} exceeds max.knots={len(points)}. Raise max.knots.")
    else:
        points = distinct_knots(knots, least)
        limited_by = counted(len(points), "knot")
        size = basis_size(k, default=default, least=least, most=len(points), limited_by=limited_by)

    unit = float(points[-1] - points[0])
    gaps = np.diff(points) / unit
    origins = np.concatenate([points[:1], points])
    centred = (origins - x.mean) / unit
    weights = _radial_weights(_kernel(points, order), centred[1:], size, order)
    radial = _radial_pieces(weights, gaps, order)
    polynomials = np.concatenate([radial, _power_pieces(x, centred, unit, order)], axis=2)
    _warn_of_rounding(polynomials[1:, 0])
    root = np.zeros((size - order, size))
    root[:, :-order] = _roughness_root(radial, gaps, order) * unit ** (0.5 - order)
    return PiecewiseBasis(
        description="thin plate",
        knots=points,
        penalty_root=root,
        breaks=points,
        origins=origins,
        unit=unit,
        polynomials=polynomials,
        first=np.zeros(len(origins), dtype=np.intp),
        combinations=np.eye(size),
    )


def mgcv_coordinates(basis: PiecewiseBasis, x: Distribution) -> Floats:
    """The combinations of a `thin_plate` that are mgcv's functions, up to their signs."""
    points, rank = basis.knots, len(basis.penalty_root)
    order = basis.size - rank
    product = _kernel(points, order)
    vectors = graded_eigenvectors(product, len(points), basis.size)
    images = product(vectors)
    ascending = np.argsort((-1) ** order * np.sum(vectors * images, axis=1))
    powers = np.vander((points - x.mean) / basis.unit, order, increasing=True)
    allowed = np.linalg.qr(vectors[ascending] @ powers, mode="complete").Q[:, order:]
    weights = np.eye(basis.size)
    weights[:rank, :rank] = basis.evaluate(points)[:, :rank].T @ images[ascending].T @ allowed
    return weights / np.sqrt(x.counts @ (basis.evaluate(x.values) @ weights) ** 2 / x.n_rows)


def usual_points(x: Distribution) -> Floats:
    if x.n_distinct > MOST_POINTS:
        note_subset(MOST_POINTS)
    return thinned(x.values, MOST_POINTS)


def note_subset(n_points: int) -> None:
    note(
        f"the basis is built on {n_points:,} of the distinct points, and fitted to every row. "
        "knots= chooses others."
    )


def _warn_of_rounding(values: Floats) -> None:
    """Beside a far outlier, the radial functions are all but a polynomial at the other points."""
    if np.linalg.cond(values) > _MOST_CONDITION:
        warn(
            "the values are so unevenly spread that rounding may distort this thin plate. Check "
            'for outliers or codes for missing values, transform the variable, or use bs="cr".'
        )


def _sums_from_left(weights: Floats, gaps: Floats, degree: int) -> list[Floats]:
    """Taylor coefficients at each point of the sum of weight * (x - point)^degree up to it.

    Carrying them across one gap at a time takes linear time, and no large powers cancel.
    """
    taylor = {degree: weights.cumsum(axis=1)}
    for power in reversed(range(degree)):
        growth = comb(degree, power) * taylor[degree][:, :-1]
        for higher in reversed(range(power + 1, degree)):
            growth = growth * gaps + comb(higher, power) * taylor[higher][:, :-1]
        taylor[power] = np.zeros(weights.shape)
        (growth * gaps).cumsum(axis=1, out=taylor[power][:, 1:])
    return [taylor[power] for power in range(degree + 1)]


def _sums_from_right(weights: Floats, gaps: Floats, degree: int) -> list[Floats]:
    """The mirror image, in powers of -x."""
    return [sums[:, ::-1] for sums in _sums_from_left(weights[:, ::-1], gaps[::-1], degree)]


def _kernel(points: Floats, order: int) -> Product:
    """Multiplies rows by |x - point|^(2m - 1), in units of the points' range."""
    unit = points[-1] - points[0]
    if len(points) > _MOST_MULTIPLIED_WHOLE:
        return partial(_kernel_times, np.diff(points) / unit, order)
    distances = np.abs(points[:, None] - points) / unit
    kernel = distances * np.square(distances) ** (order - 1)
    return lambda rows: rows @ kernel


def _kernel_times(gaps: Floats, order: int, rows: Floats) -> Floats:
    degree = 2 * order - 1
    return _sums_from_left(rows, gaps, degree)[0] + _sums_from_right(rows, gaps, degree)[0]


def _radial_weights(kernel: Product, points: Floats, size: int, order: int) -> Floats:
    """Rows that span the kernel's leading eigenvectors, less those that powers below m can see."""
    vectors = graded_eigenvectors(kernel, len(points), size)
    if len(vectors) < size:
        lower = f" or k={len(vectors)}" if len(vectors) > order else ""
        raise SplinefitError(
            f"the values are too unevenly spread for a thin plate with k={size}. Check for "
            f'outliers, transform the variable, or use bs="cr"{lower}.'
        )
    moments = vectors @ np.vander(points, order, increasing=True)
    return np.linalg.qr(moments, mode="complete").Q[:, order:].T @ vectors


def _radial_pieces(weights: Floats, gaps: Floats, order: int) -> Floats:
    """The radial functions by interval, power and function, made orthonormal over the points."""
    degree = 2 * order - 1
    left = np.array(_sums_from_left(weights, gaps, degree))
    right = np.array(_sums_from_right(weights, gaps, degree))
    right[1::2] *= -1
    right[degree] += weights  # from a point on, its own term belongs to the left sum
    pieces = left + right
    pieces = np.concatenate([pieces[..., :1], pieces], axis=2).transpose(2, 0, 1)
    pieces[[0, -1], order:] = 0  # the side conditions cancel the higher powers outside the points
    triangle = np.linalg.qr(pieces[1:, 0], mode="r") / np.sqrt(weights.shape[1])
    triangle *= np.copysign(1, np.diag(triangle))[:, None]
    flat = pieces.reshape(-1, len(weights))
    return solve_triangular(triangle, flat.T, trans="T", check_finite=False).T.reshape(pieces.shape)


def _roughness_root(pieces: Floats, gaps: Floats, order: int) -> Floats:
    """By Gauss quadrature, which is exact here, and positive however small the eigenvalues are."""
    nodes, weights = _gauss_rule(order)
    offsets = gaps[:, None, None] * (nodes[:, None] + 1) / 2
    factors = np.array([perm(order + power, order) for power in range(order)])
    rule = np.sqrt(gaps[:, None, None] * weights[:, None] / 2) * offsets ** np.arange(order)
    derivatives = (rule * factors) @ pieces[1:-1, order:]
    return np.asarray(np.linalg.qr(derivatives.reshape(-1, pieces.shape[2]), mode="r"))


def _power_pieces(x: Distribution, origins: Floats, unit: float, order: int) -> Floats:
    """The powers of centred x below m, each with mean square one over the rows, as in mgcv."""
    pieces = np.zeros((len(origins), 2 * order, order))
    pieces[:, 0, 0] = 1
    for degree in range(1, order):
        scale = np.sqrt(_mean_square(x, unit, degree))
        for power in range(degree + 1):
            pieces[:, power, degree] = comb(degree, power) * origins ** (degree - power) / scale
    return pieces


def _mean_square(x: Distribution, unit: float, degree: int) -> float:
    """Of a power of centred x. The variance is at hand, where the counts may cost a pass."""
    if degree == 1:
        return x.variance / unit**2 * (1 - 1 / x.n_rows)
    return float(x.counts @ np.square((x.values - x.mean) / unit) ** degree) / x.n_rows
