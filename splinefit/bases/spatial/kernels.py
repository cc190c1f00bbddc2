"""The functions of distance from which isotropic smooths are made."""

from collections.abc import Callable
from math import factorial, pi

import numpy as np
from scipy.special import spence, xlogy

from splinefit.arrays import Floats
from splinefit.records import value_record

_MATERN_POLYNOMIALS = {1.5: (1, 1), 2.5: (1, 1, 1 / 3), 3.5: (1, 1, 2 / 5, 1 / 15)}
_TINY = np.finfo(float).tiny


def _duchon(r: Floats, power: float) -> Floats:
    """r^power, times log r if the power is even, with the sign that makes the penalty positive."""
    values = r**power if power % 2 else xlogy(r**power, r)
    return values if power // 2 % 2 else -values


def _spherical(r: Floats, _: float) -> Floats:
    r = np.minimum(r, 1)
    return 1 - 1.5 * r + 0.5 * r**3


def _power_exponential(r: Floats, power: float) -> Floats:
    return np.exp(-(r**power))


def _matern(r: Floats, smoothness: float) -> Floats:
    return np.exp(-r) * np.polynomial.polynomial.polyval(r, _MATERN_POLYNOMIALS[smoothness])


def _wendelberger(chord: Floats, _: float) -> Floats:
    """For the squared Laplacian on the unit sphere. ``spence(w)`` is the dilogarithm of 1 - w."""
    return (spence(chord**2 / 4) + 1 - pi**2 / 6) / (4 * pi)


def _wahba(chord: Floats, order: float) -> Floats:
    """The pseudo-spline on the sphere of Wahba (1981, SIAM J. Sci. Stat. Comput. 2, 5-16).

    It needs the integral over 0 < u < 1 of u^order / sqrt(u^2 - 4wu + 4w), where w is the squared
    half chord. Integration by parts gives each order's from the two before.
    """
    w = np.maximum(chord**2 / 4, _TINY)
    before = np.log1p(1 / np.sqrt(w))
    integral = 1 - 2 * np.sqrt(w) + 2 * w * before
    for m in range(2, int(order) + 1):
        before, integral = (
            integral,
            (1 + 2 * w * ((2 * m - 1) * integral - 2 * (m - 1) * before)) / m,
        )
    return (integral - 1 / (order + 1)) / (2 * pi * factorial(int(order)))


KERNELS: dict[str, Callable[[Floats, float], Floats]] = {
    "Duchon": _duchon,
    "spherical": _spherical,
    "power exponential": _power_exponential,
    "Matern": _matern,
    "Wendelberger": _wendelberger,
    "Wahba": _wahba,
}


@value_record
class Kernel:
    """One of the `KERNELS`, with its power or order as `shape`, of distances over `reach`."""

    name: str
    shape: float = 0.0
    reach: float = 1.0

    def between(self, x: Floats, knots: Floats) -> Floats:
        from scipy.spatial.distance import cdist

        return KERNELS[self.name](cdist(x, knots) / self.reach, self.shape)
