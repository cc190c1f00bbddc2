"""``bs="gp"``: kriging of low rank, with a given range (Kammann and Wand 2003)."""

from splinefit.bases.options import is_number, several
from splinefit.bases.spatial.kernels import Kernel
from splinefit.bases.spatial.radial import RadialBasis, Sites, positions, radial_basis
from splinefit.bases.thin_plate_surface import exponents_below, require_spread
from splinefit.errors import SplinefitError

_CORRELATIONS = ("spherical", "power exponential", "Matern", "Matern", "Matern")


def gaussian_process(
    sites: Sites, *, k: object = None, m: object = None, default_k: int | None = None
) -> RadialBasis:
    """`m` is the correlation function's number, its range, and the power exponential's power.

    A free linear trend is added, unless the number is negative. The default range is the greatest
    distance between two points.
    """
    from scipy.spatial.distance import pdist

    number, reach, power = several("m", m, (3, 0, 1), example="[3, 10]")
    if not (is_number(number) and abs(number) in range(1, 6)):
        raise SplinefitError(
            "m starts with the correlation function: 1 for spherical, 2 for power exponential, or "
            f"3 to 5 for Matern, with a minus for no trend. It cannot be {number!r}."
        )
    if not is_number(reach):
        raise SplinefitError(f"the range in m must be a number, not {reach!r}.")
    if not (is_number(power) and 0 < power <= 2):
        raise SplinefitError(f"the power in m must be above 0 and at most 2, not {power!r}.")
    order, at = 2 if number > 0 else 1, positions(sites.points, sites.centre)
    exponents = exponents_below(sites.dimension, order)
    default = default_k or sites.dimension + 1 + sites.usual_rank
    size = sites.size(k, default=default, n_free=len(exponents))
    require_spread(at, order)
    name = _CORRELATIONS[int(abs(number)) - 1]
    shape = abs(number) - 1.5 if name == "Matern" else power
    kernel = Kernel(name, float(shape), float(reach if reach > 0 else pdist(at).max()))
    return radial_basis("Gaussian process", sites, kernel, exponents, size, side_condition=False)
