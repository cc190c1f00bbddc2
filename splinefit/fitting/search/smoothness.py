"""Choose all the smoothing parameters together, in as few passes as the model allows."""

import math
from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.fitting.loss import ExactLoss, Expansion, Quadratic
from splinefit.fitting.pirls import penalized_deviance
from splinefit.fitting.search.newton import Objective, Optimum, Trial, minimise
from splinefit.fitting.search.restarts import find_restart
from splinefit.fitting.shapes import with_shapes

_TOLERANCE = 1e-7
_TOLERANCE_ON_MANY_ROWS = 1e-5
"""It leaves a curve within about 0.003 standard errors of the optimum, and saves passes."""

_MOST_WORKING_MODELS = 25


def choose_smoothness(objective: Objective, point: Floats, start: Expansion) -> Optimum:
    """Minimise an objective that is made of the data's own likelihood, or of a working model."""
    best = _descend(objective, point, start)
    for _ in point:
        if (restart := find_restart(objective, best)) is None:
            break
        other = _descend(objective, restart.point, best.trial.fit.last_pass)
        if not (other.converged and other.trial.value < best.trial.value - restart.least_gain):
            break
        best = other
    return replace(best, trial=with_shapes(objective, best.trial))


def choose_on_working_model(objective: Objective, anchor: Expansion) -> Optimum:
    """From the usual start, for an objective whose loss is the quadratic at `anchor`."""
    point = np.array([own.start for own in objective.ranges])
    return minimise(objective, _first_trial(objective, point, anchor), _TOLERANCE)


def _descend(objective: Objective, point: Floats, start: Expansion) -> Optimum:
    """To the nearest minimum."""
    loss = objective.loss
    if not isinstance(loss, ExactLoss):
        return minimise(objective, _first_trial(objective, point, start), _TOLERANCE)
    if loss.likelihood.is_linear:
        return _least_squares(objective, loss, point, start)
    if loss.affords_curvature(len(point)) or not point.size:
        return minimise(objective, _first_trial(objective, point, start), _TOLERANCE)
    point, start = _approach(objective, loss, point, start)
    return minimise(objective, _first_trial(objective, point, start), _TOLERANCE_ON_MANY_ROWS)


def _first_trial(objective: Objective, point: Floats, start: Expansion) -> Trial:
    """Smooth more, if need be, until the fit leaves some residual df for the criterion."""
    trial = objective.at(point, start)
    while not math.isfinite(trial.value) and (trial.point < objective.upper).any():
        trial = objective.at(np.minimum(trial.point + 2, objective.upper), start)
    return trial


def _least_squares(
    objective: Objective, loss: ExactLoss, point: Floats, anchor: Expansion
) -> Optimum:
    """One pass has given all there is to know, unless the fit is so close that digits are lost."""

    def has_lost_digits(trial: Trial) -> bool:
        return trial.fit.optimum.deviance + loss.noise < 1e-4 * anchor.deviance

    while True:
        working = replace(objective, loss=Quadratic(anchor, loss.noise))
        trial = _first_trial(working, point, anchor)
        if not has_lost_digits(trial):
            optimum = minimise(working, trial, _TOLERANCE)
            trial = optimum.trial
            if not has_lost_digits(trial):
                return optimum
        previous, anchor = anchor, loss.expand(trial.fit.coefficients)
        if anchor.deviance > previous.deviance / 2:  # the data themselves have no more digits
            loss = replace(loss, noise=loss.noise + anchor.deviance)
        point = trial.point


def _approach(
    objective: Objective, loss: ExactLoss, point: Floats, anchor: Expansion
) -> tuple[Floats, Expansion]:
    """Get near the optimum by minimising the criterion of each working model, which costs no pass.

    Once the coefficients are close, the working model carries the drift of the weights, and its
    fixed point is the exact optimum. Nothing here needs to converge, since Newton's method follows.
    """
    drift = None
    for _ in range(_MOST_WORKING_MODELS):
        try:
            trial = _working_optimum(objective, point, anchor, drift)
        except np.linalg.LinAlgError:  # the observed information need not be positive here
            trial = _working_optimum(objective, point, loss.expected(anchor), drift)
        fit, before = trial.fit, penalized_deviance(anchor, trial.fit.penalty)
        expansion = loss.expand(fit.coefficients)
        after = penalized_deviance(expansion, fit.penalty)
        if not after <= before + 1e-6 * abs(before):
            break
        point, anchor = trial.point, expansion
        scale = loss.likelihood.known_scale or after / loss.passes.n_rows
        gradient = anchor.score - fit.penalty @ anchor.coefficients
        left_to_gain = gradient @ fit.factorization.solve(gradient) / scale
        if drift is not None and left_to_gain < _TOLERANCE_ON_MANY_ROWS:
            break
        if left_to_gain < 1:
            drift = objective.sensitivity(trial).changes.drift
    return point, anchor


def _working_optimum(
    objective: Objective, point: Floats, anchor: Expansion, drift: Floats | None
) -> Trial:
    working = replace(objective, loss=Quadratic(anchor, objective.loss.noise, drift))
    return minimise(working, _first_trial(working, point, anchor), _TOLERANCE).trial
