"""``bs="tp"`` in two or more variables: the thin-plate regression spline of Wood (2003).

The kernel measures distance in the variables' own units, as mgcv's does, so they should share one.
"""

from collections.abc import Callable
from itertools import combinations_with_replacement
from math import comb, factorial, gamma, pi

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.bases.eigen import leading_eigenpairs
from splinefit.bases.options import basis_size, whole_number
from splinefit.bases.thin_plate import MOST_ORDER
from splinefit.data.chunks import add, chunk_rows
from splinefit.data.source import Source
from splinefit.errors import SplinefitError, counted, note
from splinefit.records import record

MOST_VARIABLES = 8

# Kernel values made at a time: few enough to stay in the processor's cache.
_CHUNK = 2**16

# Directions of the penalty below this fraction of the kernel's norm are rounding error.
_RESOLVED = 1e-14


@record
class ThinPlateSurface:
    """Radial functions ``kernel(x, knots) @ weights``, then the monomials that are unpenalized.

    Each row of `exponents` is a monomial of ``x - centre``, which is divided by its `scales`.
    """

    knots: Floats
    penalty_root: Floats
    centre: Floats
    order: int
    weights: Floats
    exponents: Integers
    scales: Floats
    description: str = "thin plate"

    @property
    def size(self) -> int:
        return self.penalty_root.shape[1]

    def evaluate(self, x: Floats) -> Floats:
        x, knots = x - self.centre, _lifted(self.knots - self.centre)
        rank = self.weights.shape[1]
        columns = np.empty((len(x), self.size))
        step = _CHUNK // len(self.knots)
        for start in range(0, len(x), step):
            rows = slice(start, start + step)
            columns[rows, :rank] = _kernel(x[rows], knots, self.order) @ self.weights
        columns[:, rank:] = monomials_of(x, self.exponents) / self.scales
        return columns


def thin_plate_surface(
    points: Floats, rows: Source[Floats], *, k: object = None, m: object = None
) -> ThinPlateSurface:
    """The k leading functions on distinct `points`: the exact spline if k is their number.

    Over the training `rows` the monomials are centred and have mgcv's scale, on which a penalty of
    the null space depends.
    """
    dimension = points.shape[1]
    order = order_of(m, dimension)
    n_free = comb(order + dimension - 1, dimension)
    size = basis_size(
        k,
        default=n_free + (27 if dimension == 2 else 100),
        least=n_free + 1,
        most=len(points),
        limited_by=counted(len(points), "distinct point"),
    )
    require_spread(points, order)
    exponents = exponents_below(dimension, order)
    centre = mean_over(rows, np.asarray, dimension)
    scales = np.sqrt(mean_over(rows, lambda x: monomials_of(x - centre, exponents) ** 2, n_free))
    centred = points - centre
    weights, roots = _radial_weights(
        centred, monomials_of(centred, exponents) / scales, size, order
    )
    root = np.eye(len(roots), len(roots) + n_free) * roots[:, None]
    return ThinPlateSurface(points, root, centre, order, weights, exponents, scales)


def mean_over(rows: Source[Floats], columns_of: Callable[[Floats], Floats], width: int) -> Floats:
    def sums_of(x: Floats) -> tuple[Floats, int]:
        chunks = np.array_split(x, len(x) // chunk_rows(width) + 1)
        return np.sum([columns_of(chunk).sum(axis=0) for chunk in chunks], axis=0), len(x)

    sums, count = rows.reduce(sums_of, add)
    return sums / count


def order_of(m: object, dimension: int) -> int:
    if dimension > MOST_VARIABLES:
        raise SplinefitError(
            f"a thin plate of {dimension} variables is past the limit of {MOST_VARIABLES}. "
            "Use a sum of smaller terms."
        )
    if m is None:
        return (dimension + 1) // 2 + 1
    return whole_number("m", m, dimension // 2 + 1, MOST_ORDER)


def require_spread(points: Floats, order: int) -> None:
    """The points must determine every polynomial that the penalty leaves free."""
    ranges = np.ptp(points, axis=0)
    if not ranges.all():
        raise SplinefitError("one of the variables is constant. Take it out of the term.")
    standard = (points - points.mean(axis=0)) / ranges
    if np.linalg.matrix_rank(standard, rtol=1e-9) < points.shape[1]:
        raise SplinefitError(
            "the variables are collinear, so the points do not spread over a surface. "
            "Take one out of the term."
        )
    monomials = monomials_of(standard, exponents_below(points.shape[1], order))
    if np.linalg.matrix_rank(monomials, rtol=1e-12) < monomials.shape[1]:
        raise SplinefitError(
            f"the points do not determine a polynomial of degree {order - 1}, as m={order} needs: "
            "a variable may have too few distinct values. Use a lower m, te() or by=."
        )


def exponents_below(dimension: int, order: int) -> Integers:
    products = combinations_with_replacement(range(dimension + 1), order - 1)
    return np.array(
        [[factors.count(axis + 1) for axis in range(dimension)] for factors in products]
    )


def monomials_of(x: Floats, exponents: Integers) -> Floats:
    columns = np.ones((len(exponents), len(x)))
    for column, powers in zip(columns, exponents, strict=True):
        for axis in np.repeat(np.arange(len(powers)), powers):
            column *= x[:, axis]
    return columns.T


def _lifted(knots: Floats) -> Floats:
    """The matrix that turns a row (x, |x|^2, 1) into its squared distances from the knots."""
    return np.vstack([-2 * knots.T, np.ones(len(knots)), np.square(knots).sum(axis=1)])


def _kernel(x: Floats, lifted: Floats, order: int) -> Floats:
    """r^(2m - d), times log r^2 if d is even. `kernel_constant` is left to the penalty."""
    dimension = x.shape[1]
    squared = np.column_stack([x, np.square(x).sum(axis=1), np.ones(len(x))]) @ lifted
    np.maximum(squared, np.finfo(float).tiny, out=squared)
    values = np.sqrt(squared) if dimension % 2 else np.log(squared)
    for _ in range((2 * order - dimension) // 2):
        values *= squared
    return values


def kernel_constant(dimension: int, order: int) -> float:
    """Wood (2003), equation 7, halved for even d since the logarithm is of r^2."""
    common = 4**order * pi ** (dimension / 2) * factorial(order - 1)
    if dimension % 2:
        return gamma(dimension / 2 - order) / common
    return (-1) ** (order + 1 + dimension // 2) / (common * factorial(order - dimension // 2))


def _radial_weights(
    knots: Floats, monomials: Floats, size: int, order: int
) -> tuple[Floats, Floats]:
    """Functions with mean square one and a diagonal penalty, and the roots of that diagonal."""
    dimension = knots.shape[1]
    kernel = _kernel(knots, _lifted(knots), order)
    values, vectors = leading_eigenpairs(
        lambda rows: rows @ kernel, len(knots), size, multiplicity=2 * dimension
    )
    allowed = np.linalg.qr(vectors @ monomials, mode="complete").Q[:, monomials.shape[1] :]
    constant = kernel_constant(dimension, order)
    roughness, rotation = np.linalg.eigh((allowed.T * values / constant) @ allowed)
    resolved = roughness > _RESOLVED * abs(values[0] / constant)
    if not resolved.any():
        raise SplinefitError("the variables' scales are too unequal. Rescale them, or use te().")
    if not resolved.all():
        note(
            f"k was lowered from {size} to {size - (~resolved).sum()}, as points nearly coincide "
            "or the variables' scales are very unequal."
        )
    mixing = allowed @ rotation[:, resolved]
    norms = np.linalg.norm(values[:, None] * mixing, axis=0) / np.sqrt(len(knots))
    return vectors.T @ mixing / norms, np.sqrt(roughness[resolved]) / norms
