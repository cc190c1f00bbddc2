"""Look for a second minimum of the criterion.

Where the data say little about a term, a straight line and a curve can both be local minima, and
Newton's method finds the one that it happens to start near. It also rests on the plateau of a huge
lambda, from which the criterion may fall without any ridge between. The penalties of one term can
stand in for each other, so a lower minimum of theirs may be in line with no axis.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from splinefit.arrays import Floats
from splinefit.fitting.loss import Quadratic
from splinefit.fitting.search.criteria import MarginalLikelihood
from splinefit.fitting.search.newton import (
    IMMATERIAL,
    Objective,
    Optimum,
    Trial,
    has_negative_edf,
    minimise,
)
from splinefit.fitting.search.one_lambda import heights_along

_WELL_DETERMINED = 1.0
"""The curvature in a log lambda above which its minimum is taken to be the only one."""
_WELL_DETERMINED_TOGETHER = 2.0
"""The same, where a term has several."""

_ROUGHER = 8.0
"""How far below its usual start a log lambda starts again, so that it holds little back."""

_SPACING = 1.25
# In units of log likelihood:
_LEVEL = 1e-4  # a change that is no slope
_ROUGHLY = 0.02  # the tolerance of a descent that only has to find the valley
_CLOSE = 0.05  # how far above the bottom of a valley the grid may pass
_TOO_HIGH = 5.0  # a ridge past which the search does not look
WORTH_CROSSING = 0.1
"""The data cannot choose between minima that are closer. The first stays, as it does in mgcv."""


class Restart(NamedTuple):
    """Where to descend from, and how much lower that must end for it to be preferred."""

    point: Floats
    least_gain: float


class _Valley(NamedTuple):
    """The criterion at the `restart` is `rise` above that at the optimum."""

    rise: float
    restart: Restart


def find_restart(objective: Objective, optimum: Optimum) -> Restart | None:
    """The most promising point that moving log lambdas finds, if any may be worth a descent.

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

    here = working.at(found, anchor)
    along = (_valleys_along(working, here, j, height) for j in flat.tolist())
    valleys = [min(own, key=_shortfall) for own in map(list, along) if own]
    if together := _together(valleys, here, height):
        return together
    for escape in objective.penalties.escapes(found, objective.ranges, height):
        moved = np.clip(escape, objective.lower, objective.upper)
        if (rise := height(moved) - here.value) < -_LEVEL:
            valleys.append(_Valley(rise, Restart(moved, _LEVEL)))
    return min(valleys, key=_shortfall).restart if valleys else None


def find_rough_restart(objective: Objective, optimum: Optimum) -> Restart | None:
    """Where a descent from little smoothing ends, if that is lower. It too costs no pass.

    GCV is left alone, as its minima on that side tend to follow the noise.
    """
    penalties, found = objective.penalties, optimum.trial.point
    is_flat = optimum.hessian.diagonal() < _WELL_DETERMINED_TOGETHER
    terms = [own for own in penalties.precisions_by_term() if len(own) > 1 and is_flat[own].any()]
    if not (terms and isinstance(objective.criterion, MarginalLikelihood)):
        return None
    anchor, rough = optimum.trial.fit.optimum, found.copy()
    working = replace(objective, loss=Quadratic(anchor, objective.loss.noise))
    for j in np.concatenate(terms):
        rough[j] = max(objective.ranges[j].start - _ROUGHER, objective.ranges[j].lower)
    try:
        best = minimise(working, working.at(rough, anchor), _ROUGHLY).trial
        for own in terms if len(terms) > 1 else ():  # one term's loss must not hide another's gain
            if np.abs(best.point - found)[own].max() > _SPACING:
                point = best.point.copy()
                point[own] = found[own]
                best = min(best, working.at(point, anchor), key=lambda trial: trial.value)
        here = working.at(found, anchor)
        if best.value < here.value - _CLOSE:  # the working model's own minimum is a little aside
            here = minimise(working, here, _ROUGHLY).trial
    except np.linalg.LinAlgError:
        return None
    is_lower = best.value < here.value - _CLOSE and not has_negative_edf(best.fit, penalties)
    return Restart(best.point, WORTH_CROSSING) if is_lower else None


def _shortfall(valley: _Valley) -> float:
    return valley.rise + valley.restart.least_gain


def _valleys_along(
    objective: Objective, here: Trial, j: int, height: Callable[[Floats], float]
) -> Iterator[_Valley]:
    own, found = objective.ranges[j], here.point
    grid = np.append(np.arange(own.scan_from, own.scan_to, _SPACING), own.upper)
    points = np.where(np.arange(len(found)) == j, grid[:, None], found)
    updated = heights_along(objective, here, j, grid)
    for side in (np.flatnonzero(grid > found[j]), np.flatnonzero(grid < found[j])[::-1]):
        ridge = 0.0
        for i in side:
            rise = (updated(i) if updated else height(points[i])) - here.value
            least_gain = WORTH_CROSSING if ridge > _LEVEL else IMMATERIAL
            if rise < ridge - _LEVEL and rise + least_gain < _CLOSE:
                yield _Valley(rise, Restart(points[i], least_gain))
            ridge = max(ridge, rise)
            if rise > _TOO_HIGH:
                break


def _together(
    valleys: list[_Valley], here: Trial, height: Callable[[Floats], float]
) -> Restart | None:
    """All the moves that are sure gains, if their gains add up, as those of separate levels do."""
    sure = [valley for valley in valleys if _shortfall(valley) < 0]
    if len(sure) < 2:
        return None
    point = here.point
    for valley in sure:
        point = np.where(valley.restart.point == here.point, point, valley.restart.point)
    if height(point) - here.value > sum(valley.rise for valley in sure) + _CLOSE:
        return None
    return Restart(point, max(valley.restart.least_gain for valley in sure))
