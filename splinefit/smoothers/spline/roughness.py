"""A basis of the natural cubic splines in which the roughness penalty is the identity."""

import numpy as np
from scipy import linalg

from splinefit.arrays import Floats


def unit_roughness_basis(x: Floats) -> Floats:
    """Values at the knots `x` of splines that, with the straight lines, span all natural splines.

    A combination's integral of f''^2 is the sum of its squared coefficients. They come from
    integrating the second derivative twice, so nothing is divided by a gap between knots.
    """
    gaps = np.diff(x)[:, None]
    second = np.eye(len(x))[:, 1:-1]
    before, after = second[:-1], second[1:]
    start = np.zeros((1, len(x) - 2))
    slopes = np.vstack([start, np.cumsum(gaps * (before + after) / 2, axis=0)])
    rises = gaps * (slopes[:-1] + gaps * (2 * before + after) / 6)
    values = np.vstack([start, np.cumsum(rises, axis=0)])
    h = gaps[:, 0]
    gram = np.diag(h[:-1] + h[1:]) / 3 + np.diag(h[1:-1], -1) / 6  # the lower half is enough
    return linalg.solve_triangular(linalg.cholesky(gram, lower=True), values.T, lower=True).T
