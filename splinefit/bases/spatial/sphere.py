"""``bs="sos"``: splines on the sphere, of latitude and longitude in degrees."""

from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.options import whole_number
from splinefit.bases.spatial.kernels import Kernel
from splinefit.bases.spatial.radial import RadialBasis, Sites, radial_basis
from splinefit.bases.spline_space import combined
from splinefit.bases.thin_plate_surface import exponents_below, mean_over
from splinefit.data.chunks import add
from splinefit.data.source import Source
from splinefit.errors import SplinefitError

_KERNELS = {-2: Kernel("Duchon", 1.0), -1: Kernel("Duchon", 2.0), 0: Kernel("Wendelberger")}


def spherical_spline(
    points: Floats,
    rows: Source[Floats],
    *,
    k: object = None,
    m: object = None,
    default_k: int | None = None,
) -> RadialBasis:
    """`m` of 0 penalizes the squared Laplacian, and 1 to 4 are Wahba's ever smoother splines.

    -1 and -2 are Duchon splines of the space around the sphere, on second and first derivatives.
    """
    sites = Sites.over(points, rows)
    if sites.dimension != 2:
        raise SplinefitError(
            'a spline on the sphere needs latitude and then longitude: s(lat, lon, bs="sos").'
        )
    latitude, longitude = np.abs(sites.points).max(axis=0)
    if latitude > 90 or longitude > 360:
        raise SplinefitError(
            f"the latitudes reach {latitude:.6g} and the longitudes {longitude:.6g}, but the "
            'limits are 90 and 360. Give degrees, latitude first: s(lat, lon, bs="sos").'
        )
    order = 0 if m is None else whole_number("m", m, -2, 4)
    exponents = exponents_below(3, 2)[[0, 2, 1, 3]] if order == -1 else exponents_below(3, 1)
    size = sites.size(k, default=default_k or 50, n_free=len(exponents))
    kernel = _KERNELS.get(order, Kernel("Wahba", float(order)))
    basis = radial_basis("spherical spline", sites, kernel, exponents, size, on_sphere=True)
    if order == -1:  # the thin plate's constant
        basis = replace(basis, penalty_root=np.sqrt(8 * np.pi) * basis.penalty_root)
    return _standardised(basis, rows)


def _standardised(basis: RadialBasis, rows: Source[Floats]) -> RadialBasis:
    """As in mgcv, each function but the constant has a standard deviation of 1 over the rows."""
    n_rows, first = rows.reduce(len, add), basis.evaluate(basis.knots[:1])

    def moments(x: Floats) -> Floats:
        values = basis.evaluate(x) - first
        return np.hstack([values, values**2])

    means, squares = np.split(mean_over(rows, moments, 2 * basis.size), 2)
    variances = (squares - means**2) * n_rows / max(n_rows - 1, 1)
    return combined(basis, np.diag(np.where(variances > 0, variances, 1) ** -0.5))
