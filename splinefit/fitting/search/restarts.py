"""Look for a second minimum of the criterion.

Where the data say little about a term, a straight line and a curve can both be local minima, and
Newton's method finds the one that it happens to start near. It also rests on the plateau of a huge
lambda, from which the criterion may fall without any ridge between.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from splinefit.arrays import Floats
from splinefit.fitting.loss import Quadratic
from splinefit.fitting.search.newton import IMMATERIAL, Objective, Optimum

_WELL_DETERMINED = 1.0
"""The curvature in a log lambda above which its minimum is taken to be the only one."""

_SPACING = 1.25
# In units of log likelihood:
_LEVEL = 1e-4  # a change that is no slope
_CLOSE = 0.05  # how far above the bottom of a valley the grid may pass
_TOO_HIGH = 5.0  # a ridge past which the search does not look
_WORTH_CROSSING = 0.1
"""The data cannot choose between minima that are closer. The first stays, as it does in mgcv."""


class Restart(NamedTuple):
    """Where to descend from, and how much lower that must end for it to be preferred."""

    point: Floats
    least_gain: float


def find_restart(objective: Objective, optimum: Optimum) -> Restart | None:
    """The most promising point that moving one log lambda finds, if any may be worth a descent.

    The search is on the working model, so it costs no pass over the data.
    """
    flat = np.flatnonzero(optimum.hessian.diagonal() < _WELL_DETERMINED)
    if not flat.size:
        return None
    anchor, found = optimum.trial.fit.optimum, optimum.trial.point
    working = replace(objective, loss=Quadratic(anchor, objective.loss.noise))

    def height(point: Floats) -> float:
        try:
            return working.at(point, anchor).value
        except np.linalg.LinAlgError:
            return math.inf

    here = height(found)
    lowest, restart = here + _CLOSE, None
    for j in flat:
        own = objective.ranges[j]
        grid = np.append(np.arange(own.scan_from, own.scan_to, _SPACING), own.upper)
        for side in (grid[grid > found[j]], grid[grid < found[j]][::-1]):
            ridge = here
            for log_lam in side:
                moved = np.where(np.arange(len(found)) == j, log_lam, found)
                value = height(moved)
                least_gain = _WORTH_CROSSING if ridge > here + _LEVEL else IMMATERIAL
                if value < ridge - _LEVEL and value + least_gain < lowest:
                    lowest, restart = value + least_gain, Restart(moved, least_gain)
                ridge = max(ridge, value)
                if value > here + _TOO_HIGH:
                    break
    for escape in objective.penalties.escapes(found, objective.ranges, height):
        moved = np.clip(escape, objective.lower, objective.upper)
        if (value := height(moved)) < min(lowest, here - _LEVEL):
            lowest, restart = value, Restart(moved, _LEVEL)
    return restart
