"""Choose all the smoothing parameters together, in as few passes as the model allows."""

import math
from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.fitting.expansions import DataLikelihood, Expansion, Quadratic
from splinefit.fitting.newton import Objective, Optimum, Trial, minimise
from splinefit.fitting.pirls import penalized_deviance
from splinefit.fitting.restarts import find_restart

_TOLERANCE = 1e-7
_TOLERANCE_ON_MANY_ROWS = 1e-5
"""It leaves a curve within about 0.003 standard errors of the optimum, and saves passes."""

_MOST_WORKING_MODELS = 25


def choose_smoothness(objective: Objective, log_lams: Floats, start: Expansion) -> Optimum:
    """Minimise an objective that is made of the data's own likelihood."""
    best = _descend(objective, log_lams, start)
    for _ in log_lams:
        if (restart := find_restart(objective, best)) is None:
            break
        other = _descend(objective, restart.log_lams, best.trial.fit.last_pass)
        if not (other.converged and other.trial.value < best.trial.value - restart.least_gain):
            break
        best = other
    return best


def _descend(objective: Objective, log_lams: Floats, start: Expansion) -> Optimum:
    """To the nearest minimum."""
    likelihood = objective.likelihood
    assert isinstance(likelihood, DataLikelihood)
    if likelihood.model.is_linear:
        return _least_squares(objective, likelihood, log_lams, start)
    if likelihood.affords_curvature(len(log_lams)) or not log_lams.size:
        return minimise(objective, _first_trial(objective, log_lams, start), _TOLERANCE)
    log_lams, start = _approach(objective, likelihood, log_lams, start)
    return minimise(objective, _first_trial(objective, log_lams, start), _TOLERANCE_ON_MANY_ROWS)


def _first_trial(objective: Objective, log_lams: Floats, start: Expansion) -> Trial:
    """Smooth more, if need be, until the fit leaves some residual df for the criterion."""
    trial = objective.at(log_lams, start)
    while not math.isfinite(trial.value) and (trial.log_lams < objective.upper).any():
        trial = objective.at(np.minimum(trial.log_lams + 2, objective.upper), start)
    return trial


def _least_squares(
    objective: Objective, likelihood: DataLikelihood, log_lams: Floats, anchor: Expansion
) -> Optimum:
    """One pass has given all there is to know, unless the fit is so close that digits are lost."""

    def has_lost_digits(trial: Trial) -> bool:
        return trial.fit.optimum.deviance + likelihood.noise < 1e-4 * anchor.deviance

    while True:
        working = replace(objective, likelihood=Quadratic(anchor, likelihood.noise))
        trial = _first_trial(working, log_lams, anchor)
        if not has_lost_digits(trial):
            optimum = minimise(working, trial, _TOLERANCE)
            trial = optimum.trial
            if not has_lost_digits(trial):
                return optimum
        previous, anchor = anchor, likelihood.expand(trial.fit.coefficients)
        if anchor.deviance > previous.deviance / 2:  # the data themselves have no more digits
            likelihood = replace(likelihood, noise=likelihood.noise + anchor.deviance)
        log_lams = trial.log_lams


def _approach(
    objective: Objective, likelihood: DataLikelihood, log_lams: Floats, anchor: Expansion
) -> tuple[Floats, Expansion]:
    """Get near the optimum by minimising the criterion of each working model, which costs no pass.

    Once the coefficients are close, the working model carries the drift of the weights, and its
    fixed point is the exact optimum. Nothing here needs to converge, since Newton's method follows.
    """
    drift = None
    for _ in range(_MOST_WORKING_MODELS):
        working = replace(objective, likelihood=Quadratic(anchor, likelihood.noise, drift))
        trial = minimise(working, _first_trial(working, log_lams, anchor), _TOLERANCE).trial
        fit, before = trial.fit, penalized_deviance(anchor, trial.fit.penalty)
        expansion = likelihood.expand(fit.coefficients)
        after = penalized_deviance(expansion, fit.penalty)
        if not after <= before * (1 + 1e-6):
            break
        log_lams, anchor = trial.log_lams, expansion
        scale = likelihood.model.family.known_scale or after / likelihood.passes.n_rows
        gradient = anchor.score - fit.penalty * anchor.coefficients
        left_to_gain = gradient @ fit.inverse.solve(gradient) / scale
        if drift is not None and left_to_gain < _TOLERANCE_ON_MANY_ROWS:
            break
        if left_to_gain < 1:
            drift = objective.sensitivity(trial).changes.drift
    return log_lams, anchor
