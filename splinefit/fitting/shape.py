"""Estimate a family's shape, such as the negative binomial's theta, by its profiled criterion."""

from collections.abc import Callable

import numpy as np

from splinefit.likelihoods import Family

_PROBE = 0.05
_LONGEST_STEP = 2.0
_TOLERANCE = 1e-4
"""In units of log likelihood: the shape is then within about a hundredth of its standard error."""


def best_shape(criterion: Callable[[float], float], family: Family) -> tuple[float, bool]:
    """Minimise by parabolas through the best point and its neighbours; and whether that settled."""
    assert family.free_shape is not None
    low, high = family.shape_bounds
    start = float(np.clip(family.free_shape, low + _PROBE, high - _PROBE))
    values = {shape: criterion(shape) for shape in (start, start + _PROBE, start - _PROBE)}
    for _ in range(60):
        shapes = np.array(sorted(values))
        heights = np.array([values[shape] for shape in shapes])
        best = int(np.argmin(heights))
        near = slice(middle := min(max(best, 1), len(shapes) - 2) - 1, middle + 3)
        bend, slope, _ = np.polyfit(shapes[near] - shapes[best], heights[near] - heights[best], 2)
        step = -slope / (2 * bend) if bend > 0 else -np.sign(slope) * _LONGEST_STEP
        step = np.clip(step, -_LONGEST_STEP, _LONGEST_STEP)
        shape = float(np.clip(shapes[best] + step, low, high))
        step = shape - shapes[best]
        if -(slope + bend * step) * step < _TOLERANCE or shape in values:
            # A parabola through distant points may be wrong about the slope, so look close by.
            unseen = [s for s in (shapes[best] - _PROBE, shapes[best] + _PROBE)
                      if low <= s <= high and np.abs(shapes - s).min() > 0.9 * _PROBE]  # fmt: skip
            if not unseen:
                return float(shapes[best]), True
            shape = float(unseen[0])
        values[shape] = criterion(shape)
    return min(values, key=values.__getitem__), False
