"""Derivatives in a likelihood's extra parameters, by central differences."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from splinefit.arrays import Floats

_STEP = 2e-3
"""It moves an estimate by about its square, and leaves second differences clear of rounding."""


def differences(
    function: Callable[[Floats], Sequence[Any]],
    at: Floats,
    bounds: Floats,
    known: Sequence[Any] | None = None,
) -> tuple[list[Floats], list[Floats], Floats]:
    """Of each part of the result, its first and second derivatives in each parameter alone.

    The first part is a number, and last comes its whole Hessian. `known` is the result `at`.
    """
    centre = np.clip(at, bounds[:, 0] + _STEP, bounds[:, 1] - _STEP)
    middle = known if known is not None and np.array_equal(centre, at) else function(centre)
    steps = _STEP * np.eye(len(at))
    sides = [(function(centre - step), function(centre + step)) for step in steps]
    first, second = [], []
    for k, own in enumerate(middle):
        below, above = (np.array([pair[side][k] for pair in sides]) for side in (0, 1))
        first.append((above - below) / (2 * _STEP))
        second.append((above - own + (below - own)) / _STEP**2)
    hessian = np.diag(second[0])
    for a, b in itertools.combinations(range(len(at)), 2):
        both = steps[a] + steps[b]
        along = function(centre + both)[0] - middle[0] + (function(centre - both)[0] - middle[0])
        hessian[a, b] = hessian[b, a] = (along / _STEP**2 - hessian[a, a] - hessian[b, b]) / 2
    return first, second, hessian
