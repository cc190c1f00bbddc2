"""Margins of a tensor product (Wood 2006), whose penalties depend on how each is parameterised."""

import numpy as np

from splinefit.bases.protocol import Combinable
from splinefit.bases.spline_space import by_values_at
from splinefit.data.distribution import Distribution
from splinefit.errors import note

# Their coefficients are values already, or for "cp" the two ends would be the same point.
_KEPT_AS_THEY_ARE = ("cr", "cs", "cc", "cp")

# Values that leave the coefficients this ill-determined would cost the fit most of its digits.
_WORST_CONDITION = 1e10


def values_parameterisation(basis: Combinable, low: float, high: float) -> Combinable:
    """The same space, with values at evenly spaced points as coefficients, if those fix them."""
    points = np.linspace(low, high, basis.size)
    singular = np.linalg.svd(basis.evaluate(points), compute_uv=False)
    if singular[0] > _WORST_CONDITION * singular[-1]:
        note("a margin is too unevenly spread to be set by its values, so it keeps its own basis.")
        return basis
    return by_values_at(basis, points)


def tensor_margin(name: str, basis: Combinable, x: Distribution) -> Combinable:
    """A margin as mgcv's ``te`` takes it. For ``ti``, centre the basis first."""
    if name in _KEPT_AS_THEY_ARE:
        return basis
    return values_parameterisation(basis, x.low, x.high)
