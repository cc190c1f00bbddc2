"""``bs="sos"``: splines on the sphere, of latitude and longitude in degrees."""

import numpy as np

from splinefit.bases.options import whole_number
from splinefit.bases.spatial.kernels import Kernel
from splinefit.bases.spatial.radial import RadialBasis, Sites, radial_basis
from splinefit.bases.thin_plate_surface import exponents_below
from splinefit.errors import SplinefitError

_KERNELS = {-2: Kernel("Duchon", 1.0), -1: Kernel("Duchon", 2.0), 0: Kernel("Wendelberger")}


def spherical_spline(
    sites: Sites, *, k: object = None, m: object = None, default_k: int | None = None
) -> RadialBasis:
    """`m` of 0 penalizes the squared Laplacian, and 1 to 4 are Wahba's ever smoother splines.

    -1 and -2 are Duchon splines of the space around the sphere, on second and first derivatives.
    """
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
    exponents = exponents_below(3, 2 if order == -1 else 1)
    size = sites.size(k, default=default_k or 50, n_free=len(exponents))
    kernel = _KERNELS.get(order, Kernel("Wahba", float(order)))
    return radial_basis("spherical spline", sites, kernel, exponents, size, on_sphere=True)
