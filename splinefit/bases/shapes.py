"""What a spline of a known shape needs of its basis."""

import numpy as np
from scipy import special

from splinefit.arrays import Floats
from splinefit.bases.piecewise import PiecewiseBasis

_ROUNDING = 1e-9


def derivative_bounds(basis: PiecewiseBasis, order: int) -> Floats:
    """Rows such that, if ``rows @ b >= 0``, that derivative is nowhere negative.

    A polynomial lies between its least and greatest Bernstein coefficients, so those of each piece
    are the rows. The basis must go on along its tangents beyond the breaks.
    """
    powers = np.polynomial.polynomial.polyder(basis.polynomials[1:-1], order, axis=1)
    degree, widths = powers.shape[1] - 1, np.diff(basis.breaks) / basis.unit
    steps = np.arange(degree + 1)
    to_bernstein = special.comb(steps[:, None], steps) / special.comb(degree, steps)
    local = to_bernstein @ (powers * (widths[:, None] ** steps)[:, :, None])
    combinations = basis.combinations[basis.first[1:-1, None] + np.arange(local.shape[2])]
    rows, sizes = local @ combinations, np.abs(local) @ np.abs(combinations)
    is_new = (steps < degree) | (np.arange(len(rows)) == len(rows) - 1)[:, None]  # pieces meet
    rows, sizes = rows[is_new], sizes[is_new]
    # A natural spline's curvature at its ends is zero whatever b is.
    return rows[np.abs(rows).max(axis=1) > _ROUNDING * sizes.max(axis=1)]


def relative_slopes(basis: PiecewiseBasis, coefficients: Floats) -> Floats:
    """A curve's steepness over its mean, at the knot of each row of the penalty's root."""
    n_knots, n_rows = len(basis.knots), len(basis.penalty_root)
    places = np.interp(np.arange(n_rows) + (n_knots - n_rows) / 2, np.arange(n_knots), basis.knots)
    slopes = np.abs(basis.evaluate(places, derivative=1) @ coefficients)
    return slopes / max(slopes.mean(), 1e-300)
