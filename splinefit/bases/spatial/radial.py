"""A kernel about each of many points, cut down to its leading eigenvectors as in Wood (2003)."""

from typing import NamedTuple

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.bases.eigen import leading_eigenpairs
from splinefit.bases.options import basis_size, distinct_knots, require_curve
from splinefit.bases.spatial.kernels import Kernel
from splinefit.bases.thin_plate import usual_points
from splinefit.bases.thin_plate_surface import MOST_VARIABLES, mean_over, monomials_of
from splinefit.data.distribution import Distribution
from splinefit.data.source import Source
from splinefit.errors import SplinefitError, counted, note
from splinefit.records import record

_CHUNK = 2**16  # kernel values made at a time, so that they stay in the processor's cache
_RESOLVED = 1e-13  # directions below this fraction of the kernel's norm are rounding error


@record
class RadialBasis:
    """Combinations of the kernel about each knot, and then of the monomials in `exponents`.

    Both are functions of a point's *position*: its variables less the `centre`, or if it is
    `on_sphere`, the unit vector of its latitude and longitude.
    """

    description: str
    knots: Floats
    penalty_root: Floats
    kernel: Kernel
    centre: Floats
    exponents: Integers
    combinations: Floats
    on_sphere: bool = False
    is_centred: bool = False

    @property
    def size(self) -> int:
        return self.combinations.shape[1]

    def evaluate(self, x: Floats) -> Floats:
        x, knots = (positions(own, self.centre, self.on_sphere) for own in (x, self.knots))
        radial, polynomial = np.vsplit(self.combinations, [len(knots)])
        columns = monomials_of(x, self.exponents) @ polynomial
        step = _CHUNK // len(knots)
        for start in range(0, len(x), step):
            rows = slice(start, start + step)
            columns[rows] += self.kernel.between(x[rows], knots) @ radial
        return columns


class Sites(NamedTuple):
    """Distinct points to build on, as a vector if there is one variable, and the mean row."""

    points: Floats
    centre: Floats

    @classmethod
    def along(cls, x: Distribution, knots: object, points: Floats | None = None) -> "Sites":
        require_curve(x)
        if knots is not None:
            points = distinct_knots(knots, least=3)
        return cls(usual_points(x) if points is None else points, np.array([x.mean]))

    @classmethod
    def over(cls, points: Floats, rows: Source[Floats]) -> "Sites":
        if points.shape[1] > MOST_VARIABLES:
            raise SplinefitError(
                f"a smooth of {points.shape[1]} variables is past the limit of {MOST_VARIABLES}. "
                "Use a sum of smaller terms."
            )
        return cls(points, mean_over(rows, np.asarray, points.shape[1]))

    @property
    def dimension(self) -> int:
        return len(self.centre)

    @property
    def usual_rank(self) -> int:
        """mgcv's default for the number of penalized functions."""
        return {1: 10, 2: 30}.get(self.dimension, 100)

    def size(self, k: object, *, default: int, n_free: int) -> int:
        most = len(self.points)
        limited_by = counted(most, "distinct point")
        return basis_size(k, default=default, least=n_free + 1, most=most, limited_by=limited_by)


def positions(x: Floats, centre: Floats, on_sphere: bool = False) -> Floats:
    if not on_sphere:
        return x.reshape(len(x), len(centre)) - centre
    latitude, longitude = np.radians(x).T
    across = np.cos(latitude)
    return np.column_stack(
        [across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)]
    )


def radial_basis(
    description: str,
    sites: Sites,
    kernel: Kernel,
    exponents: Integers,
    size: int,
    *,
    side_condition: bool = True,
    on_sphere: bool = False,
    ascending: bool = False,
) -> RadialBasis:
    """The penalty is the kernel's own norm, and leaves the monomials free.

    A kernel that is only conditionally positive needs the `side_condition`, that the weights of the
    knots are orthogonal to the monomials. The order of the eigenvalues, `ascending` or not, changes
    only the coordinates, on which mgcv's shrinkage and tensor products depend.
    """
    at, n_free = positions(sites.points, sites.centre, on_sphere), len(exponents)
    matrix, count = kernel.between(at, at), size if side_condition else size - n_free
    values, vectors = leading_eigenpairs(
        lambda rows: rows @ matrix, len(at), count, multiplicity=2 * at.shape[1]
    )
    order = np.argsort(values if ascending else -values)
    values, vectors = values[order], vectors[order]
    allowed = np.eye(count)
    if side_condition:
        allowed = np.linalg.qr(vectors @ monomials_of(at, exponents), mode="complete").Q[:, n_free:]
    roughness, rotation = np.linalg.eigh((allowed.T * values) @ allowed)
    resolved = roughness > _RESOLVED * np.abs(values).max()
    if not resolved.any():
        raise SplinefitError("the points are too close together for this basis. Rescale them.")
    root = (rotation[:, resolved] * np.sqrt(roughness[resolved])).T
    if not resolved.all():
        note(
            f"k was lowered from {size} to {size - (~resolved).sum()}, as further functions "
            "cannot be told from rounding error at these points."
        )
        allowed, root = allowed @ rotation[:, resolved], root @ rotation[:, resolved]
    return RadialBasis(
        description,
        sites.points,
        np.pad(root, [(0, 0), (0, n_free)]),
        kernel,
        sites.centre,
        exponents,
        np.block(
            [
                [vectors.T @ allowed, np.zeros((len(at), n_free))],
                [np.zeros((n_free, len(root))), np.eye(n_free)],
            ]
        ),
        on_sphere,
    )
