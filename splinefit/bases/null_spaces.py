"""Bases whose penalty leaves nothing free, so that a term can shrink to zero.

``bs="ts"`` and ``"cs"`` give the null space a small penalty (Marra and Wood 2011), and a thin plate
with ``m=c(2, 0)`` has its null space taken out.
"""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.cubic_regression import cubic_regression
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.spatial.duchon import scaled_thin_plate
from splinefit.bases.spatial.radial import RadialBasis
from splinefit.bases.spline_space import combined
from splinefit.bases.thin_plate import mgcv_coordinates, thin_plate
from splinefit.bases.thin_plate_surface import ThinPlateSurface, mean_over, thin_plate_surface
from splinefit.data.distribution import Distribution
from splinefit.data.source import Source
from splinefit.errors import SplinefitError

AnyBasis = TypeVar("AnyBasis", PiecewiseBasis, RadialBasis)

# The null space's penalty, as a fraction of the least positive eigenvalue of the rest.
_THIN_PLATE_SHARE = 0.1
_CUBIC_SHARE = 0.03  # mgcv has 0.1 and 0.01, along two directions that rounding chooses


def shrinkage_cubic(x: Distribution, **options: Any) -> PiecewiseBasis:
    return _shrinking(cubic_regression(x, **options), _CUBIC_SHARE)


def shrinkage_thin_plate(x: Distribution, *, m: object = None, **options: Any) -> PiecewiseBasis:
    basis = thin_plate(x, m=_order_and_drop(m)[0], **options)
    return _shrinking(combined(basis, mgcv_coordinates(basis, x)), _THIN_PLATE_SHARE)


def shrinkage_surface(
    points: Floats, rows: Source[Floats], *, m: object = None, **options: Any
) -> RadialBasis:
    basis = scaled_thin_plate(points, rows, m=_order_and_drop(m)[0], **options)
    return _shrinking(basis, _THIN_PLATE_SHARE)


def any_thin_plate(x: Distribution, *, m: object = None, **options: Any) -> PiecewiseBasis:
    """A thin plate of one variable, with its null space unless `m` ends in 0."""
    order, drops = _order_and_drop(m)
    basis = thin_plate(x, m=order, **options)
    if not drops:
        return basis
    basis = combined(basis, mgcv_coordinates(basis, x))
    return _without_null_space(basis, x.counts @ basis.evaluate(x.values) / x.n_rows)


def any_surface(
    points: Floats, rows: Source[Floats], *, m: object = None, **options: Any
) -> ThinPlateSurface | RadialBasis:
    """`any_thin_plate`, of several variables."""
    order, drops = _order_and_drop(m)
    if not drops:
        return thin_plate_surface(points, rows, m=order, **options)
    basis = scaled_thin_plate(points, rows, m=order, **options)
    return _without_null_space(basis, mean_over(rows, basis.evaluate, basis.size))


def _order_and_drop(m: object) -> tuple[object, bool]:
    if not isinstance(m, tuple | list):
        return m, False
    if len(m) != 2 or m[1] != 0:
        raise SplinefitError(
            f"m must be one number, or such as m=[2, 0] to leave out the null space, not {m!r}."
        )
    return m[0], True


def _shrinking(basis: AnyBasis, share: float) -> AnyBasis:
    _, singular, directions = np.linalg.svd(basis.penalty_root)
    on_null_space = np.sqrt(share) * singular[-1] * directions[len(singular) :]
    root = np.vstack([basis.penalty_root, on_null_space])
    return replace(basis, description=f"{basis.description} with shrinkage", penalty_root=root)


def _without_null_space(basis: AnyBasis, means: Floats) -> AnyBasis:
    """Of a thin plate, whose constant follows its radial functions. Those lose their `means`."""
    rank = len(basis.penalty_root)
    weights = np.eye(basis.size, rank)
    weights[rank] = -means[:rank] / means[rank]
    description = f"{basis.description} without null space"
    return replace(combined(basis, weights), description=description, is_centred=True)
