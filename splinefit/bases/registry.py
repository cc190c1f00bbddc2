"""The penalized bases of numbers, by the name that ``bs=`` gives them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.adaptive import adaptive_spline
from splinefit.bases.cubic_regression import cubic_regression
from splinefit.bases.cyclic import cyclic, cyclic_p_spline
from splinefit.bases.derivative_spline import derivative_spline
from splinefit.bases.null_spaces import (
    any_surface,
    any_thin_plate,
    shrinkage_cubic,
    shrinkage_surface,
    shrinkage_thin_plate,
)
from splinefit.bases.p_spline import p_spline
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.bases.protocol import Basis
from splinefit.bases.smoothing_spline import smoothing_spline
from splinefit.bases.spatial.duchon import duchon_spline
from splinefit.bases.spatial.gaussian_process import gaussian_process
from splinefit.bases.spatial.radial import RadialBasis, Sites
from splinefit.bases.spatial.sphere import spherical_spline
from splinefit.bases.spline_space import combined
from splinefit.data.distribution import Distribution
from splinefit.data.source import Source


def _of_one(construct: Callable[..., RadialBasis]) -> Callable[..., RadialBasis]:
    """With each function scaled to reach 1, so that none depends on the variable's units.

    ``sp=`` needs them `unscaled`, as mgcv has them.
    """

    def along(
        x: Distribution,
        *,
        knots: object = None,
        points: Floats | None = None,
        unscaled: bool = False,
        **options: Any,
    ) -> RadialBasis:
        basis = construct(Sites.along(x, knots, points), **options)
        if unscaled:
            return basis
        return combined(basis, np.diag(1 / np.abs(basis.evaluate(basis.knots)).max(axis=0)))

    return along


def _of_several(construct: Callable[..., RadialBasis]) -> Callable[..., RadialBasis]:
    def over(points: Floats, rows: Source[Floats], **options: Any) -> RadialBasis:
        return construct(Sites.over(points, rows), **options)

    return over


SMOOTH_BASES: dict[str, Callable[..., PiecewiseBasis | RadialBasis]] = {
    "tp": any_thin_plate,
    "cr": cubic_regression,
    "ps": p_spline,
    "cc": cyclic,
    "ss": smoothing_spline,
    "ts": shrinkage_thin_plate,
    "cs": shrinkage_cubic,
    "cp": cyclic_p_spline,
    "bs": derivative_spline,
    "ad": adaptive_spline,
    "ds": _of_one(duchon_spline),
    "gp": _of_one(gaussian_process),
}
"""Of one variable, from its distribution."""

SURFACE_BASES: dict[str, Callable[..., Basis]] = {
    "tp": any_surface,
    "ts": shrinkage_surface,
    "ds": _of_several(duchon_spline),
    "gp": _of_several(gaussian_process),
    "sos": spherical_spline,
}
"""Of several variables, from distinct points and the training rows."""

CYCLIC_BASES = ("cc", "cp")
ON_POINTS = ("tp", "ts", "ds", "gp")
"""Of one variable, those that take some of its values as `points` to be built on."""
