"""Look for a second minimum of the criterion.

Where the data say little about a term, a straight line and a curve can both be local minima, and
Newton's method finds the one that it happens to start near.
"""

import math
from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.fitting.likelihood import Quadratic
from splinefit.fitting.newton import Objective, Optimum
from splinefit.fitting.penalties import REACH

_WELL_DETERMINED = 1.0
"""The curvature in a log lambda above which its minimum is taken to be the only one."""

_SPACING = 1.25
_CLOSE = 0.05
"""How far above the bottom of a valley the grid may pass, in units of log likelihood."""


def rival_start(objective: Objective, optimum: Optimum) -> Floats | None:
    """Log lambdas in the lowest other valley that moving one of them finds, if it may be lower.

    The search is on the working model, so it costs no pass over the data.
    """
    doubtful = np.flatnonzero(optimum.hessian.diagonal() < _WELL_DETERMINED)
    if not doubtful.size:
        return None
    anchor, found = optimum.trial.fit.optimum, optimum.trial.log_lams
    working = replace(objective, likelihood=Quadratic(anchor, objective.likelihood.noise))

    def height(log_lams: Floats) -> float:
        try:
            return working.at(log_lams, anchor).value
        except np.linalg.LinAlgError:
            return math.inf

    here = height(found)
    lowest, start = here + _CLOSE, None
    for j in doubtful:
        low, high = objective.lower[j] + REACH, objective.upper[j] - REACH
        grid = np.append(np.arange(low, high + 7, _SPACING), objective.upper[j])
        for side in (grid[grid > found[j]], grid[grid < found[j]][::-1]):
            ridge = here
            for log_lam in side:
                moved = np.where(np.arange(len(found)) == j, log_lam, found)
                value = height(moved)
                if value < min(lowest, ridge - 1e-4):
                    lowest, start = value, moved
                ridge = max(ridge, value)
                if value > here + 5:
                    break
    return start
