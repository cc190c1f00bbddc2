"""Estimate extra parameters, such as the negative binomial's theta, by the profiled criterion."""

from collections.abc import Callable

import numpy as np

from splinefit.arrays import Floats

_PROBE = 0.05
_LONGEST_STEP = 2.0
_TOLERANCE = 1e-4
"""In units of log likelihood: the shape is then within about a hundredth of its standard error."""
_LEVEL = 1e-3
"""Smaller differences in the criterion may come from the tolerance of the fits alone."""


def best_extra(
    criterion: Callable[[Floats], float], start: Floats, bounds: Floats
) -> tuple[Floats, bool]:
    """The least of the points that were tried, and whether the search settled there.

    Each value costs a whole fit, so both methods fit a quadratic to those that they have.
    """
    if len(start) == 1:
        best, settled = _by_parabolas(lambda x: criterion(np.array([x])), start[0], *bounds[0])
        return np.array([best]), settled
    from scipy.optimize import minimize

    options = {"initial_tr_radius": 10 * _PROBE, "final_tr_radius": _TOLERANCE}
    found = minimize(criterion, start, method="COBYQA", bounds=bounds, options=options)
    return found.x, bool(found.success)


def _by_parabolas(
    criterion: Callable[[float], float], start: float, low: float, high: float
) -> tuple[float, bool]:
    """Each goes through the best point and its neighbours."""
    start = float(np.clip(start, low + _PROBE, high - _PROBE))
    values = {shape: criterion(shape) for shape in (start, start + _PROBE, start - _PROBE)}
    for _ in range(60):
        shapes = np.array(sorted(values))
        heights = np.array([values[shape] for shape in shapes])
        best = int(np.argmin(heights))
        # Towards a limit, such as the Poisson, the criterion levels off and parabolas fit noise.
        # So find where a level stretch ends. If it reaches a bound, that stands for the limit.
        level = shapes[heights < heights[best] + _LEVEL]
        if np.ptp(level) > 1.5 * _PROBE:
            if (beyond := _beyond(level, shapes, low, high)) is not None:
                values[beyond] = criterion(beyond)
                continue
            if np.ptp(level) > _LONGEST_STEP / 2 and (level[-1] == high or level[0] == low):
                return float(high if level[-1] == high else low), True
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


def _beyond(level: Floats, tried: Floats, low: float, high: float) -> float | None:
    """A point past an end of the `level` stretch, if none has been tried there."""
    if level[-1] == tried[-1] < high:
        return float(min(tried[-1] + _LONGEST_STEP, high))
    if level[0] == tried[0] > low:
        return float(max(tried[0] - _LONGEST_STEP, low))
    return None
