"""``bs="ds"``: the splines of Duchon (1977), of which the thin plate is one."""

from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.options import is_number, several, whole_number
from splinefit.bases.spatial.kernels import Kernel
from splinefit.bases.spatial.radial import RadialBasis, Sites, positions, radial_basis
from splinefit.bases.spline_space import combined
from splinefit.bases.thin_plate import MOST_ORDER
from splinefit.bases.thin_plate_surface import (
    exponents_below,
    kernel_constant,
    mean_over,
    order_of,
    require_spread,
)
from splinefit.data.source import Source
from splinefit.errors import SplinefitError, warn


def duchon_spline(
    sites: Sites, *, k: object = None, m: object = None, default_k: int | None = None
) -> RadialBasis:
    """The penalty is on derivatives of order ``m[0]``, weighted by frequency to the ``2 m[1]``."""
    order, weight = _order_and_weight(m, sites.dimension)
    exponents = exponents_below(sites.dimension, order)
    n_free = len(exponents)
    size = sites.size(k, default=default_k or n_free + sites.usual_rank, n_free=n_free)
    require_spread(positions(sites.points, sites.centre), order)
    kernel = Kernel("Duchon", 2.0 * (order + weight) - sites.dimension)
    return radial_basis("Duchon spline", sites, kernel, exponents, size)


def scaled_thin_plate(
    points: Floats,
    rows: Source[Floats],
    *,
    k: object = None,
    m: object = None,
    default_k: int | None = None,
) -> RadialBasis:
    """The thin plate in mgcv's coordinates, whose functions have mean square one over the rows."""
    sites = Sites.over(points, rows)
    dimension, order = sites.dimension, order_of(m, sites.dimension)
    exponents = exponents_below(dimension, order)
    default = default_k or len(exponents) + (27 if dimension == 2 else 100)
    size = sites.size(k, default=default, n_free=len(exponents))
    require_spread(sites.points, order)
    kernel = Kernel("Duchon", float(2 * order - dimension))
    basis = radial_basis("thin plate", sites, kernel, exponents, size, ascending=True)
    constant = abs(kernel_constant(dimension, order)) * (1 if dimension % 2 else 2)
    squares = mean_over(rows, lambda x: basis.evaluate(x) ** 2, basis.size)
    in_units = replace(basis, penalty_root=basis.penalty_root / np.sqrt(constant))
    return combined(in_units, np.diag(squares**-0.5))


def _order_and_weight(m: object, dimension: int) -> tuple[int, float]:
    first, weight = several("m", m, (2, 0), example="[1, 0.5]")
    order, limit = whole_number("the order in m", first, 1, MOST_ORDER), (dimension - 1) / 2
    if not (is_number(weight) and weight % 0.5 == 0):
        raise SplinefitError(f"the second number of m must be a multiple of 0.5, not {weight!r}.")
    least = max((dimension + 1) / 2 - order, -limit)  # below it the functions are not continuous
    usable = min(max(weight, least), limit) + 0.0
    if usable != weight:
        warn(f"m=[{order}, {weight:g}] gives no spline here, so m=[{order}, {usable:g}] is used.")
    return order, usable
