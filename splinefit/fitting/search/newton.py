"""Newton's method for log smoothing parameters, whose optimum is often at infinity."""

import math
from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np

from splinefit.arrays import Floats
from splinefit.fitting.loss import ExactLoss, Expansion, Loss
from splinefit.fitting.penalties import Derivatives, Penalties
from splinefit.fitting.pirls import PenalizedFit, fit_penalized, with_expected_information
from splinefit.fitting.search.criteria import Criterion
from splinefit.fitting.search.sensitivity import Sensitivity
from splinefit.records import record
from splinefit.terms.penalties import SearchRange

_MOST_ITERATIONS = 200
_MOST_HALVINGS = 12
_MOST_INDEFINITE = 40
"""With little smoothing a spread can fall without end, and such a fit is not worth following."""
_MOST_UNSETTLED = 3
"""Trials whose coefficients did not settle. By then the descent is creeping along their edge."""
_ROUNDING_OF_EDF = 0.01
LONGEST_STEP = 4.0
# In units of log likelihood:
_ROUNDING = 1e-5  # an increase that the inner fit's tolerance can explain
IMMATERIAL = 1e-3  # a gain that is not worth a warning if it cannot be had


@record
class Trial:
    point: Floats
    fit: PenalizedFit
    value: float


@record
class Optimum:
    trial: Trial
    hessian: Floats
    converged: bool
    objective: "Objective | None" = None
    """At the extra parameters that were found, if the search moved any."""


class Surface(Protocol):
    """What `minimise` descends."""

    @property
    def lower(self) -> Floats: ...

    @property
    def upper(self) -> Floats: ...

    @property
    def longest_steps(self) -> Floats | float: ...

    def at(self, point: Floats, start: Expansion) -> Trial: ...

    def derivatives(self, trial: Trial) -> Derivatives: ...


@record
class Objective:
    """A criterion as a function of the point that sets the free parameters of the penalties."""

    loss: Loss
    criterion: Criterion
    penalties: Penalties
    ranges: list[SearchRange]

    @property
    def lower(self) -> Floats:
        return np.array([own.lower for own in self.ranges])

    @property
    def upper(self) -> Floats:
        return np.array([own.upper for own in self.ranges])

    @property
    def longest_steps(self) -> float:
        return LONGEST_STEP

    @property
    def has_spread(self) -> bool:
        """Whether there is smoothness to choose, and a spread has a predictor of its own."""
        loss = self.loss
        return isinstance(loss, ExactLoss) and loss.likelihood.has_own_units and bool(self.ranges)

    def at(self, point: Floats, start: Expansion) -> Trial:
        penalty = self.penalties.matrix(self.penalties.values(point))
        fitted = partial(fit_penalized, self.loss, penalty, self.penalties.active, start)
        if not self.has_spread:
            return self.judged(point, fitted())
        fit = fitted(most_indefinite=_MOST_INDEFINITE)
        if has_negative_edf(fit, self.penalties):
            fit = replace(fit, converged=False)
        return self.judged(point, fit)

    def judged(self, point: Floats, fit: PenalizedFit) -> Trial:
        if self.criterion.counts_edf:
            fit = with_expected_information(self.loss, fit, self.penalties.active)
        return Trial(point, fit, self.criterion.value(self.loss, fit, self.penalties.values(point)))

    def sensitivity(self, trial: Trial) -> Sensitivity:
        penalty = self.penalties.derivatives(self.penalties.values(trial.point))
        return Sensitivity(self.loss, trial.fit, penalty, self.criterion.weighting(trial.fit))

    def derivatives(self, trial: Trial) -> Derivatives:
        return self.criterion.derivatives(self.loss, self.sensitivity(trial))


def has_negative_edf(fit: PenalizedFit, penalties: Penalties) -> bool:
    """Of the penalized coefficients: the Hessian is nearly singular, and REML falls without end."""
    shrinkage = fit.factorization.inverse.traces(fit.penalty)
    return bool(shrinkage > penalties.is_penalized.sum() + _ROUNDING_OF_EDF)


def minimise(objective: Surface, trial: Trial, tolerance: float) -> Optimum:
    """Stop when a Newton step promises to gain less than `tolerance`."""
    if not trial.point.size:
        return Optimum(trial, np.empty((0, 0)), converged=True)
    n_unsettled = 0
    for _ in range(_MOST_ITERATIONS):
        gradient, hessian = objective.derivatives(trial)
        step, promised = downhill(objective, trial.point, gradient, hessian, tolerance)
        if promised < tolerance:
            return Optimum(trial, hessian, converged=True)
        better, count = _search_line(objective, trial, step)
        if better is None or (n_unsettled := n_unsettled + count) > _MOST_UNSETTLED:
            break
        trial = better
    return Optimum(trial, hessian, converged=promised < IMMATERIAL)


def downhill(
    objective: Surface, point: Floats, gradient: Floats, hessian: Floats, tolerance: float
) -> tuple[Floats, float]:
    """The step to try, and the gain that Newton's whole step promises."""
    at_bound = point == np.where(gradient < 0, objective.upper, objective.lower)
    is_flat = np.abs(gradient) + np.abs(hessian.diagonal()) < tolerance
    step = _newton_step(gradient, hessian, ~(at_bound | is_flat))
    return _shortened(step, gradient, hessian, objective.longest_steps), -float(gradient @ step)


def _newton_step(gradient: Floats, hessian: Floats, moving: np.ndarray) -> Floats:
    """With the curvature's eigenvalues made positive, so that the step goes downhill."""
    step = np.zeros_like(gradient)
    gradient, hessian = gradient[moving], hessian[moving][:, moving]
    size = np.sqrt(np.maximum(np.abs(hessian.diagonal()), np.abs(gradient) / LONGEST_STEP))
    values, vectors = np.linalg.eigh(hessian / np.outer(size, size))
    along = vectors.T @ (gradient / size)
    step[moving] = -(vectors @ (along / np.maximum(np.abs(values), 1e-6))) / size
    return step


def _shortened(step: Floats, gradient: Floats, hessian: Floats, longest: Floats | float) -> Floats:
    step = step / max(1.0, np.abs(step / longest).max())
    # Towards an optimum at infinity the criterion is c + a exp(-x), and Newton's steps are only 1.
    slope = np.abs(gradient)
    in_tail = (slope < 0.02) & (np.abs(hessian.diagonal() - slope) < 0.05 * slope) & (step != 0)
    return np.where(in_tail, -np.sign(gradient) * longest, step)


def _search_line(objective: Surface, trial: Trial, step: Floats) -> tuple[Trial | None, int]:
    """A lower trial if there is one, and how many before it were unsettled."""
    n_unsettled = 0
    for halvings in range(_MOST_HALVINGS):
        point = np.clip(trial.point + step / 2**halvings, objective.lower, objective.upper)
        try:
            candidate = objective.at(point, trial.fit.last_pass)
        except np.linalg.LinAlgError:
            continue
        if trial.fit.converged and not candidate.fit.converged:
            n_unsettled += 1
            continue
        allowed = trial.value + (_ROUNDING if halvings == 0 else 0.0)
        if candidate.value < allowed and math.isfinite(candidate.value):
            return candidate, n_unsettled
    return None, n_unsettled
