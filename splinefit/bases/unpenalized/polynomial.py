"""``poly``: orthogonal polynomials and raw powers."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.bases.options import (
    MOST_FUNCTIONS,
    flag,
    require_finite_powers,
    require_variation,
    whole_number,
)
from splinefit.data.distribution import Distribution
from splinefit.errors import SplinefitError
from splinefit.records import record

MOST_DEGREE = 30
MOST_VARIABLES = 100


@record
class PolynomialBasis:
    """The polynomials p[1], p[2], ... in u = (x - centre) / unit, where p[0] is `constant` and

    ``norms[j] * p[j + 1] = (u - shifts[j]) * p[j] - couplings[j] * p[j - 1]``.
    """

    description: str
    centre: float
    unit: float
    constant: float
    shifts: Floats
    couplings: Floats
    norms: Floats

    @property
    def size(self) -> int:
        return len(self.shifts)

    @property
    def knots(self) -> Floats:
        return np.empty(0)

    @property
    def penalty_root(self) -> Floats:
        return np.empty((0, self.size))

    def evaluate(self, x: Floats) -> Floats:
        u = (x - self.centre) / self.unit
        columns = np.empty((self.size, len(x)))
        previous, current = np.zeros(len(x)), np.full(len(x), self.constant)
        for j, column in enumerate(columns):
            unscaled = (u - self.shifts[j]) * current - self.couplings[j] * previous
            column[:] = unscaled / self.norms[j]
            previous, current = current, column
        return columns.T


@record
class PolynomialSurface:
    """Products of a polynomial of each variable, whose `degrees` are a row for each product."""

    margins: tuple[PolynomialBasis, ...]
    degrees: Integers

    @property
    def description(self) -> str:
        return self.margins[0].description

    @property
    def size(self) -> int:
        return len(self.degrees)

    @property
    def knots(self) -> Floats:
        return np.empty((0, len(self.margins)))

    @property
    def penalty_root(self) -> Floats:
        return np.empty((0, self.size))

    def evaluate(self, x: Floats) -> Floats:
        products = np.ones((self.size, len(x)))
        for margin, values, degrees in zip(self.margins, x.T, self.degrees.T, strict=True):
            products[degrees > 0] *= margin.evaluate(values).T[degrees[degrees > 0] - 1]
        return products.T


def polynomial_surface(margins: Sequence[PolynomialBasis]) -> PolynomialSurface:
    """The columns of R's ``polym``: all the products whose total degree is at most a margin's."""
    n_variables, degree = len(margins), margins[0].size
    size = math.comb(n_variables + degree, degree) - 1
    if size > MOST_FUNCTIONS or n_variables > MOST_VARIABLES:
        raise SplinefitError(
            f"this makes {size:,} columns of {n_variables:,} variables, and the limits are "
            f"{MOST_FUNCTIONS:,} and {MOST_VARIABLES}. Use a lower degree or fewer variables."
        )
    _, *degrees = _degrees(n_variables, degree)  # the first is the constant
    return PolynomialSurface(tuple(margins), np.array(degrees))


def _degrees(n_variables: int, most: int) -> Iterator[tuple[int, ...]]:
    """All that add up to at most `most`, the first varying fastest."""
    if not n_variables:
        yield ()
        return
    for last in range(most + 1):
        yield from ((*others, last) for others in _degrees(n_variables - 1, most - last))


def polynomial(x: Distribution, *, degree: object = 1, raw: object = False) -> PolynomialBasis:
    """The columns of R's ``poly``: orthonormal over the rows, or the powers themselves."""
    degree = whole_number("degree", degree, 1, MOST_DEGREE)
    require_variation(x)
    if flag("raw", raw):
        require_finite_powers(x, degree)
        zeros = np.zeros(degree)
        return PolynomialBasis("raw polynomial", 0.0, 1.0, 1.0, zeros, zeros, np.ones(degree))
    if degree >= x.n_distinct:
        raise SplinefitError(
            f"degree {degree} is too high, as there are only {x.n_distinct} distinct values. "
            f"Use degree {x.n_distinct - 1} or less."
        )
    return _orthonormal(x, degree)


def _orthonormal(x: Distribution, degree: int) -> PolynomialBasis:
    """Stieltjes's procedure (Gautschi 2004, section 2.2.3)."""
    unit = x.high - x.low
    u = (x.values - x.mean) / unit
    constant = x.n_rows**-0.5
    shifts, norms = np.zeros(degree), np.zeros(degree + 1)
    previous, current = np.zeros(len(u)), constant * np.sqrt(x.counts)
    for j in range(degree):
        following = u * current - norms[j] * previous
        shifts[j] = following @ current
        following -= shifts[j] * current
        norms[j + 1] = np.linalg.norm(following)
        previous, current = current, following / norms[j + 1]
    return PolynomialBasis("polynomial", x.mean, unit, constant, shifts, norms[:-1], norms[1:])
