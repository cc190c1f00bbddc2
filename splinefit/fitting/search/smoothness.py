"""Choose all the smoothing parameters together, in as few passes as the model allows."""

import math
from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.fitting.loss import ExactLoss, Expansion, Quadratic, WeightChanges
from splinefit.fitting.pirls import PenalizedFit, penalized_deviance
from splinefit.fitting.search.criteria import MarginalLikelihood
from splinefit.fitting.search.extra_parameters import Joint
from splinefit.fitting.search.newton import IMMATERIAL, Objective, Optimum, Trial, minimise
from splinefit.fitting.search.outliers import through_an_outlier
from splinefit.fitting.search.restarts import (
    WORTH_CROSSING,
    Restart,
    find_restart,
    find_rough_restart,
)
from splinefit.fitting.shapes import with_shapes

_TOLERANCE = 1e-7
_TOLERANCE_ON_MANY_ROWS = 1e-5
"""It leaves a curve within about 0.003 standard errors of the optimum, and saves passes."""

_FEW_ROWS_PER_DF = 8
_SMOOTHER = 5.0
"""How far above its usual start each log lambda begins a second descent."""

_MOST_WORKING_MODELS = 25
_MOST_MAXIMA = 5
# What a Newton step in the extra parameters promised, if after it they are near, or there:
_NEAR_GAIN = 100.0
_LAST_GAIN = 0.05


def choose_smoothness(objective: Objective, point: Floats, start: Expansion) -> Optimum:
    """Minimise an objective that is made of the data's own likelihood, or of a working model.

    The first also has its extra parameters estimated.
    """
    best = _descend(objective, point, start)
    if _may_fit_noise(objective, best):
        best = _or_from_smoother_fit(objective, best, start)
    best = _after_scans(objective, best)
    if other := _lower_from(objective, best, find_rough_restart(best.objective or objective, best)):
        best = _after_scans(objective, other)
    best = _after_outliers(objective, best)
    trial = with_shapes(best.objective or objective, best.trial)
    if best.objective is None or trial is best.trial:
        return replace(best, trial=trial)
    shaped = Joint(best.objective, held=trial.point).minimise(trial, IMMATERIAL)
    return replace(best, trial=shaped.trial, objective=shaped.objective)


def choose_on_working_model(objective: Objective, anchor: Expansion) -> Optimum:
    """From the usual start, for an objective whose loss is the quadratic at `anchor`."""
    point = np.array([own.start for own in objective.ranges])
    return minimise(objective, _first_trial(objective, point, anchor), _TOLERANCE)


def _after_scans(objective: Objective, best: Optimum) -> Optimum:
    for _ in best.trial.point:
        other = _lower_from(objective, best, find_restart(best.objective or objective, best))
        if other is None:
            break
        best = other
    return best


def _after_outliers(objective: Objective, best: Optimum) -> Optimum:
    for _ in range(_MOST_MAXIMA):
        objective = best.objective or objective
        if (trial := through_an_outlier(objective, best.trial, WORTH_CROSSING)) is None:
            break
        other = _descend(objective, trial.point, trial.fit.last_pass)
        if not other.converged:
            break
        best = other
    return best


def _lower_from(objective: Objective, best: Optimum, restart: Restart | None) -> Optimum | None:
    """The minimum to which the `restart` leads, if it is to be preferred."""
    if restart is None:
        return None
    try:
        other = _descend(best.objective or objective, restart.point, best.trial.fit.last_pass)
    except np.linalg.LinAlgError:
        return None
    is_lower = other.converged and other.trial.value < best.trial.value - restart.least_gain
    return other if is_lower else None


def _may_fit_noise(objective: Objective, found: Optimum) -> bool:
    """With few rows to a df, a mean can follow some so closely that their spread falls.

    That rewards following them, and so makes a minimum of its own, however well it is curved.
    """
    if not (objective.has_spread and _exact(objective).affords_curvature(len(objective.ranges))):
        return False
    rows_per_df = _exact(objective).passes.n_rows / max(Joint(objective).edf(found.trial.fit), 1)
    return rows_per_df < _FEW_ROWS_PER_DF or not found.converged


def _or_from_smoother_fit(objective: Objective, found: Optimum, start: Expansion) -> Optimum:
    point = np.array([min(own.start + _SMOOTHER, own.upper) for own in objective.ranges])
    try:
        other = _descend(objective, point, start)
    except np.linalg.LinAlgError:
        return found
    if other.trial.fit.converged and not found.trial.fit.converged:
        return other
    is_lower = other.trial.value < found.trial.value - IMMATERIAL
    is_sound = other.converged and other.trial.fit.converged
    return other if is_sound and (is_lower or not found.converged) else found


def _descend(objective: Objective, point: Floats, start: Expansion) -> Optimum:
    """To the nearest minimum."""
    loss = objective.loss
    if not isinstance(loss, ExactLoss):
        return minimise(objective, _first_trial(objective, point, start), _TOLERANCE)
    if loss.likelihood.is_linear:
        return _least_squares(objective, loss, point, start)
    tolerance, has_extra = _TOLERANCE, loss.likelihood.has_extra
    if (point.size or has_extra) and not loss.affords_curvature(len(point)):
        if isinstance(near := _approach(objective, point, start), Optimum):
            return near
        objective, point, start = near
        tolerance = _TOLERANCE_ON_MANY_ROWS
    trial = _first_trial(objective, point, start)
    if objective.has_spread and not trial.fit.converged:  # its slopes would mean nothing
        return Optimum(trial, np.eye(len(point)), converged=False)
    if has_extra:
        return Joint(objective).minimise(trial, tolerance)
    return minimise(objective, trial, tolerance)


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
    objective: Objective, point: Floats, anchor: Expansion
) -> tuple[Objective, Floats, Expansion] | Optimum:
    """Get near the optimum by minimising the criterion of each working model, which costs no pass.

    Once the coefficients are close, the working model carries the drift of the weights, and its
    fixed point is the exact optimum. Any extra parameters take one step with each working model.
    Nothing here needs to converge, since Newton's method follows unless this finds the optimum.
    """
    drift = extra = traces = None
    has_failed, idle_length = False, 0.0
    for _ in range(_MOST_WORKING_MODELS):
        loss = _exact(objective)
        try:
            working, optimum = _working_optimum(objective, point, anchor, drift)
        except np.linalg.LinAlgError:  # the observed information need not be positive here
            working, optimum = _working_optimum(objective, point, loss.expected(anchor), drift)
        trial, fit = optimum.trial, optimum.trial.fit
        if (
            fit.optimum.information is anchor.information
            and optimum.converged
            and _length(fit, anchor) < idle_length
        ):
            return optimum
        promised, idle_length = math.inf if loss.likelihood.has_extra else 0.0, 0.0
        moved, its_point, coefficients = objective, trial.point, fit.coefficients
        if extra is not None:
            step = Joint(objective).step_on_working_model(working, trial, extra, traces)
            moved, its_point, coefficients, promised = step
        expansion, extra = _exact(moved).expand_in_extra(coefficients)
        penalty = objective.penalties.matrix(objective.penalties.values(its_point))
        before, after = penalized_deviance(anchor, penalty), penalized_deviance(expansion, penalty)
        if moved is objective:
            if not after <= before + 1e-6 * abs(before):
                break
        elif not Joint(moved).height(after) <= _ceiling(objective, fit, before):
            if has_failed:
                break
            extra, has_failed = None, True  # so the coefficients take the next step alone
            continue
        objective, point, anchor = moved, its_point, expansion
        scale = loss.likelihood.known_scale or after / loss.passes.n_rows
        gradient = anchor.score - penalty @ anchor.coefficients
        left_to_gain = gradient @ fit.factorization.solve(gradient) / scale
        if drift is not None and left_to_gain < _TOLERANCE_ON_MANY_ROWS and promised < _LAST_GAIN:
            break
        if left_to_gain < 1 and promised < _NEAR_GAIN:
            here = replace(trial, point=point, fit=replace(fit, optimum=anchor))
            changes = objective.sensitivity(trial if extra is None else here).changes
            drift, traces = changes.drift, changes.extra_traces
            idle_length = min(_idle_length(objective, changes), scale)
    return objective, point, anchor


def _idle_length(objective: Objective, changes: WeightChanges) -> float:
    """A step d of less than this d'Hd leaves the working model as it is, and needs no pass.

    With V the inverse of H, it moves no row's eta by more than the root of x'Vx d'Hd. That is 0.001
    here, so no weight of a logit or a log changes by more than 0.1%, and most by far less.
    """
    likelihood, criterion = _exact(objective).likelihood, objective.criterion
    is_plain = (
        len(likelihood.links) == 1 and likelihood.is_canonical and likelihood.link.is_unitless
    )
    sees_inverse = isinstance(criterion, MarginalLikelihood) and criterion.integrates_all
    if likelihood.has_extra or not (is_plain and sees_inverse and changes.greatest_form > 0):
        return 0.0
    return _TOLERANCE_ON_MANY_ROWS / 10 / changes.greatest_form


def _length(fit: PenalizedFit, anchor: Expansion) -> float:
    """d'Hd, for the step d from the `anchor`."""
    step = fit.coefficients - anchor.coefficients
    return float(step @ (anchor.information @ step + fit.penalty @ step))


def _exact(objective: Objective) -> ExactLoss:
    assert isinstance(objective.loss, ExactLoss)
    return objective.loss


def _ceiling(objective: Objective, fit: PenalizedFit, deviance: float) -> float:
    """A step may lose in the deviance what it gains in the log determinant: about the edf."""
    joint = Joint(objective)
    return joint.height(deviance) + joint.edf(fit)


def _working_optimum(
    objective: Objective, point: Floats, anchor: Expansion, drift: Floats | None
) -> tuple[Objective, Optimum]:
    working = replace(objective, loss=Quadratic(anchor, objective.loss.noise, drift))
    return working, minimise(working, _first_trial(working, point, anchor), _TOLERANCE)
