"""B-splines as polynomial pieces, and the steps that turn them into the other spline bases."""

from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.protocol import Combinable
from splinefit.errors import SplinefitError

# Pieces are held as powers, which lose a factor of about 3 in accuracy with each degree.
MOST_DEGREE = 20


def b_splines(sequence: Floats, degree: int, description: str) -> PiecewiseBasis:
    """All B-splines on a knot sequence, with their end pieces continued past the boundary.

    This is the Cox-de Boor recurrence (de Boor 2001, ch. IX), run on polynomial coefficients.
    """
    size = len(sequence) - degree - 1
    knots = sequence[degree : size + 1]
    unit = float(knots[-1] - knots[0])
    spans = degree + np.flatnonzero(knots[1:] > knots[:-1])
    breaks = np.append(sequence[spans], knots[-1])
    if (np.diff(breaks).min() / unit) ** max(degree, 2) < 1e-140:  # the pieces would overflow
        raise SplinefitError(
            f"two knots are only {np.diff(breaks).min():.3g} apart, in a range of {unit:.3g}. "
            "Transform the variable, as with log(), or give other knots."
        )
    origins = np.concatenate([breaks[:1], breaks])
    spans = np.concatenate([spans[:1], spans, spans[-1:]])
    nearby = sequence[spans[:, None] + np.arange(1 - degree, degree + 1)]
    nearby = ((nearby - origins[:, None]) / unit)[:, None, :]

    polynomials = np.ones((len(spans), 1, 1))
    for order in range(1, degree + 1):
        starts, ends = nearby[..., degree - order : degree], nearby[..., degree : degree + order]
        scaled = polynomials / (ends - starts)
        polynomials = np.zeros((len(spans), order + 1, order + 1))
        polynomials[:, :-1, :-1] = ends * scaled
        polynomials[:, 1:, :-1] -= scaled
        polynomials[:, :-1, 1:] -= starts * scaled
        polynomials[:, 1:, 1:] += scaled
    return PiecewiseBasis(
        description=description,
        knots=knots,
        penalty_root=np.empty((0, size)),
        breaks=breaks,
        origins=origins,
        unit=unit,
        polynomials=polynomials,
        first=spans - degree,
        combinations=np.eye(size),
    )


def clamped(interior: Floats, low: float, high: float, degree: int) -> Floats:
    """The knot sequence that puts no condition on a spline at `low` and `high`."""
    return np.concatenate([[low] * (degree + 1), interior, [high] * (degree + 1)])


def combined(basis: Combinable, weights: Floats) -> Combinable:
    """The functions ``basis @ weights``, with the same measure of roughness."""
    return replace(
        basis, combinations=basis.combinations @ weights, penalty_root=basis.penalty_root @ weights
    )


def expanded(basis: PiecewiseBasis) -> PiecewiseBasis:
    """The same functions, each one a local function of its own."""
    local = basis.first[:, None] + np.arange(basis.polynomials.shape[2])
    return replace(
        basis,
        polynomials=basis.polynomials @ basis.combinations[local],
        first=np.zeros_like(basis.first),
        combinations=np.eye(basis.size),
    )


def without_first(basis: PiecewiseBasis) -> PiecewiseBasis:
    """Unpenalized B-splines sum to one, so dropping one of them takes the constant out."""
    return combined(basis, np.eye(basis.size)[:, 1:])


def by_values_at(basis: Combinable, points: Floats) -> Combinable:
    """The same space, with the function's values at `points` as its coefficients."""
    return combined(basis, np.linalg.inv(basis.evaluate(points)))


def with_linear_tails(basis: PiecewiseBasis) -> PiecewiseBasis:
    """Continue each function along its tangents at the boundary."""
    polynomials = basis.polynomials.copy()
    polynomials[[0, -1], 2:] = 0
    return replace(basis, polynomials=polynomials)


def made_natural(cubic: PiecewiseBasis) -> PiecewiseBasis:
    """The cubic splines that have no curvature at the boundary, and are linear beyond it."""
    curvature = cubic.evaluate(cubic.breaks[[0, -1]], derivative=2)
    # Householder reflections give R's columns. Adding zero clears a -0.0, which would flip one.
    rotation = np.linalg.qr(curvature.T + 0.0, mode="complete").Q
    return with_linear_tails(combined(cubic, rotation[:, 2:]))


def hat_products(knots: Floats) -> Floats:
    """G such that v'Gv integrates the square of the broken line with values v at the knots."""
    gaps = np.diff(knots)
    beside = np.diag(gaps / 6, 1)
    return beside + beside.T + np.diag(np.append(gaps, 0) + np.append(0, gaps)) / 3


def penalized_natural_splines(knots: Floats, description: str) -> PiecewiseBasis:
    """Natural cubic splines, penalized by the integral of f''^2. f'' is a broken line."""
    sequence = clamped(knots[1:-1], knots[0], knots[-1], 3)
    basis = made_natural(b_splines(sequence, 3, description))
    root = np.linalg.cholesky(hat_products(knots)[1:-1, 1:-1]).T
    return replace(basis, penalty_root=root @ basis.evaluate(knots[1:-1], derivative=2))
