"""Newton's method for the smoothing parameters and a likelihood's extra parameters together.

The gradient of REML or ML in an extra parameter, such as the negative binomial's theta, is exact
(Wood, Pya and Säfken 2016, JASA 111, 1548-1563). The Hessian is exact but for the log determinant,
whose small share is found as if the parameter scaled all the weights alike.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.designs.response import weights_of, y_of
from splinefit.fitting.loss import ExactLoss, Expansion, ExtraSlopes
from splinefit.fitting.passes import Predicted
from splinefit.fitting.penalties import Derivatives
from splinefit.fitting.pirls import PenalizedFit
from splinefit.fitting.scale import ScaleProfile
from splinefit.fitting.search.criteria import MarginalLikelihood
from splinefit.fitting.search.newton import (
    IMMATERIAL,
    LONGEST_STEP,
    Objective,
    Optimum,
    Surface,
    Trial,
    downhill,
    minimise,
)
from splinefit.fitting.search.sensitivity import Sensitivity
from splinefit.fitting.shapes import with_shapes
from splinefit.likelihoods import Likelihood
from splinefit.likelihoods.extra_differences import differences
from splinefit.records import record

_LONGEST_STEP = 2.0
_LONGEST_SECANT = 0.5
_TOLERANCE = 1e-7
_BY_GAIN, _BY_EDF = 20.0, 2.0
"""The error of a working model's gradient, as multiples of its last gain and of the edf."""


@record
class _JointTrial(Trial):
    objective: Objective
    """At its extra parameters."""
    of_penalties: Trial


@record
class Joint:
    """An objective whose point has the penalties' parameters, and then the extra ones."""

    objective: Objective
    held: Floats | None = None
    """If given, the penalties' parameters stay here, and the coefficients keep their shapes."""

    @property
    def loss(self) -> ExactLoss:
        assert isinstance(self.objective.loss, ExactLoss)
        return self.objective.loss

    @property
    def criterion(self) -> MarginalLikelihood:
        assert isinstance(self.objective.criterion, MarginalLikelihood)
        return self.objective.criterion

    @cached_property
    def _n_own(self) -> int:
        return len(self.objective.ranges)

    @property
    def lower(self) -> Floats:
        own = self.objective.lower if self.held is None else self.held
        return np.append(own, self.loss.likelihood.extra_bounds[:, 0])

    @property
    def upper(self) -> Floats:
        own = self.objective.upper if self.held is None else self.held
        return np.append(own, self.loss.likelihood.extra_bounds[:, 1])

    @property
    def longest_steps(self) -> Floats:
        return np.where(np.arange(len(self.lower)) < self._n_own, LONGEST_STEP, _LONGEST_STEP)

    def minimise(self, trial: Trial, tolerance: float) -> Optimum:
        """From a trial of the `objective`. The Hessian is that at fixed extra parameters."""
        point = np.clip(np.append(trial.point, self.loss.likelihood.extra), self.lower, self.upper)
        first = _JointTrial(point, trial.fit, trial.value, self.objective, trial)
        found = _to_limits(_BySecants(self), first, self._n_own, tolerance)
        last = found.trial
        assert isinstance(last, _JointTrial)
        hessian = found.hessian[: self._n_own, : self._n_own]
        return Optimum(last.of_penalties, hessian, found.converged, last.objective)

    def at(self, point: Floats, start: Expansion) -> Trial:
        objective = self._with_extra(point[self._n_own :])
        start = objective.loss.expand(start.coefficients)
        if not math.isfinite(start.deviance):
            raise np.linalg.LinAlgError("the likelihood is not valid there")
        trial = objective.at(point[: self._n_own], start)
        if self.held is not None:
            trial = with_shapes(objective, trial)
        return _JointTrial(point, trial.fit, trial.value, objective, trial)

    def derivatives(self, trial: Trial) -> Derivatives:
        assert isinstance(trial, _JointTrial)
        sensitivity = trial.objective.sensitivity(trial.of_penalties)
        extra, traces = sensitivity.changes.extra, sensitivity.changes.extra_traces
        assert extra is not None and traces is not None
        return Joint(trial.objective)._derivatives(sensitivity, extra, traces)[0]

    def step_on_working_model(
        self, working: Objective, trial: Trial, extra: ExtraSlopes, traces: Floats | None
    ) -> tuple[Objective, Floats, Floats, float]:
        """The objective, point and coefficients after one step, and the gain that it promised.

        `trial` is the optimum of the `working` model, and `extra` is from that model's anchor. If
        the gradient may be mostly error, only the coefficients move.
        """
        fit, n_own = trial.fit, self._n_own
        shift = fit.coefficients - fit.last_pass.coefficients
        extra = extra._replace(gradient=extra.gradient - 2 * extra.scores @ shift)
        traces = np.zeros((2, len(extra.gradient))) if traces is None else traces
        sensitivity = working.sensitivity(trial)
        (gradient, hessian), moves = self._derivatives(sensitivity, extra, traces)
        # That gradient is wrong by a multiple of what the coefficients' move gained, and without
        # the traces by one of the edf.
        slope = self.criterion.profiled(self.loss, fit).slope
        error = _BY_GAIN * slope * float(shift @ (fit.optimum.information @ shift))
        error += _BY_EDF * self.edf(fit) * (not traces.any())
        if error > max(np.abs(gradient[n_own:]).max(), 1.0):
            return self.objective, trial.point, fit.coefficients, 1.0
        point = np.append(trial.point, self.loss.likelihood.extra)
        is_free = (np.arange(len(point)) >= n_own) | (hessian.diagonal() > 0.1)
        step, promised = downhill(
            self, point, gradient * is_free, hessian * np.outer(is_free, is_free), _TOLERANCE
        )
        moved = np.clip(point + step, self.lower, self.upper)
        shift = np.hstack([sensitivity.directions, moves]) @ (moved - point)
        return self._with_extra(moved[n_own:]), moved[:n_own], fit.coefficients + shift, promised

    def height(self, deviance: float) -> float:
        """The criterion's part that holds this penalized deviance."""
        if not math.isfinite(deviance):
            return math.inf
        return self.criterion.scale.at(deviance + self.loss.noise).value

    def edf(self, fit: PenalizedFit) -> float:
        shrinkage = fit.factorization.inverse.traces(fit.penalty)
        return float(self.objective.penalties.active.sum() - shrinkage)

    def _with_extra(self, values: Floats) -> Objective:
        likelihood = self.loss.likelihood.with_extra(values)
        criterion = replace(self.criterion, scale=self.criterion.scale.for_extra(likelihood))
        loss = replace(self.loss, likelihood=likelihood)
        return replace(self.objective, loss=loss, criterion=criterion)

    def _derivatives(
        self, sensitivity: Sensitivity, extra: ExtraSlopes, traces: Floats
    ) -> tuple[Derivatives, Floats]:
        """With the derivatives of the coefficients, a column an extra parameter."""
        fit, criterion, penalties = sensitivity.fit, self.criterion, self.objective.penalties
        gradient, hessian = criterion.derivatives(self.loss, sensitivity)
        moves = fit.factorization.solve(extra.scores.T)
        slope = criterion.profiled(self.loss, fit).slope
        own, bends, of_slope = self._at_fixed_coefficients(fit, extra)
        bends = bends - 2 * slope * extra.scores @ moves
        mixed = np.outer(sensitivity.penalized_deviance()[0], of_slope)
        mixed += 2 * slope * sensitivity.pulls @ moves
        # The log determinant. To scale the weights up is to scale every precision down.
        of_determinant = traces[0] + sensitivity.changes.drift @ moves
        integrated = penalties.active if criterion.restricted else penalties.is_penalized
        edf = max(integrated.sum() - sensitivity.G.traces(fit.penalty), 1.0)
        rate, is_precision = of_determinant / edf, penalties.is_precision[penalties.is_free]
        together = sensitivity.log_determinant[1] @ is_precision
        mixed -= np.outer(together, rate) / 2
        bends += (np.diag(traces[1]) + (together @ is_precision - edf) * np.outer(rate, rate)) / 2
        gradient = np.append(gradient, own + of_determinant / 2)
        return (gradient, np.block([[hessian, mixed], [mixed.T, bends]])), moves

    def _at_fixed_coefficients(
        self, fit: PenalizedFit, extra: ExtraSlopes
    ) -> tuple[Floats, Floats, Floats]:
        """Two derivatives of the criterion's part that holds the deviance, and one of its slope.

        The unit of y can put large terms in both the deviance and the saturated likelihood. They
        cancel before differences are taken, so that the estimates do not depend on it.
        """
        likelihood, scale = self.loss.likelihood, self.criterion.scale
        here = self.criterion.profiled(self.loss, fit)
        if not likelihood.extra_moves_saturated:
            of_slope = here.curvature * extra.gradient
            bends = here.slope * extra.hessian + np.outer(of_slope, extra.gradient)
            return here.slope * extra.gradient, bends, of_slope

        def profiled(values: Floats) -> tuple[float, float]:
            shift = values - likelihood.extra
            change = float(shift @ (extra.gradient + extra.hessian @ shift / 2))
            deviance = fit.penalized_deviance + self.loss.noise + change
            return scale.for_extra(likelihood.with_extra(values)).at(deviance)[:2]

        first, _, bends = differences(profiled, likelihood.extra, likelihood.extra_bounds, here[:2])
        return first[0], bends, first[1]


class _BySecants:
    """A `Joint` whose curvature in an extra parameter is corrected by how its gradient has changed.

    The log determinant's share is only approximate. It can be most of the curvature where the
    coefficients undo a change, as phi's intercept does one of the Tweedie's power if y is in large
    or small units. The steps would then be many times too short.
    """

    def __init__(self, joint: Joint) -> None:
        self._joint, self._n_own = joint, len(joint.objective.ranges)
        self.lower, self.upper, self.longest_steps = joint.lower, joint.upper, joint.longest_steps
        self._factors = np.ones(len(self.lower))
        self._last: tuple[Floats, Floats, Floats] | None = None

    def at(self, point: Floats, start: Expansion) -> Trial:
        return self._joint.at(point, start)

    def derivatives(self, trial: Trial) -> Derivatives:
        gradient, hessian = self._joint.derivatives(trial)
        if self._last is not None:
            point, its_gradient, its_hessian = self._last
            self._learn(trial.point - point, gradient - its_gradient, (hessian + its_hessian) / 2)
        self._last = trial.point, gradient, hessian
        return gradient, hessian + np.diag((self._factors - 1) * hessian.diagonal())

    def _learn(self, step: Floats, change: Floats, hessian: Floats) -> None:
        """From a short step that was mostly in one extra parameter."""
        shares = step**2 * hessian.diagonal()
        for j in range(self._n_own, len(step)):
            if abs(step[j]) > _LONGEST_SECANT:
                self._factors[j] = 1.0
            elif shares[j] > np.abs(shares).sum() / 4:
                missed = (change[j] - hessian[j] @ step) * step[j] / shares[j]
                self._factors[j] = np.clip(1 + missed, 0.02, 5.0)


def _to_limits(surface: Surface, trial: Trial, n_own: int, tolerance: float) -> Optimum:
    """Minimise, and then try the ends of any level stretch in which an extra parameter rests.

    Towards a limit, such as the Poisson, the criterion levels off, and the bound stands for it. A
    parameter may also have strayed there while the others were still far from their optimum.
    """
    best, start = minimise(surface, trial, tolerance), trial.point
    for j in range(n_own, len(start)):
        here, low, high = best.trial.point[j], surface.lower[j], surface.upper[j]
        if abs(best.hessian[j, j]) > IMMATERIAL:
            continue
        is_high = here > start[j] if abs(here - start[j]) > 1 else high - here < here - low
        inner = here + min(8.0, (high - low) / 2) * (-1 if is_high else 1)
        for value, allowed in ((inner, -tolerance), (high if is_high else low, IMMATERIAL)):
            if value == here:
                continue
            point = np.where(
                np.arange(len(start)) == j, np.clip(value, low, high), best.trial.point
            )
            try:
                other = surface.at(point, best.trial.fit.last_pass)
            except np.linalg.LinAlgError:
                continue
            if other.value < best.trial.value + allowed:
                if allowed > 0:
                    best = replace(best, trial=other)
                    continue
                best = minimise(surface, other, tolerance)
                if abs(best.hessian[j, j]) > IMMATERIAL:
                    break
    return best


@record
class _AtFitted:
    """A function of the extra parameters alone. Its trials all have the one `fit`."""

    function: Callable[[Floats], float]
    fit: PenalizedFit
    lower: Floats
    upper: Floats
    longest_steps: float = _LONGEST_STEP

    def at(self, point: Floats, start: Expansion) -> Trial:
        return Trial(point, self.fit, self.function(point))

    def derivatives(self, trial: Trial) -> Derivatives:
        bounds = np.column_stack([self.lower, self.upper])
        found = differences(lambda x: [self.function(x)], trial.point, bounds, [trial.value])
        return found[0][0], found[2]


def extra_at_fitted(
    loss: ExactLoss, scale: ScaleProfile, fit: PenalizedFit, edf: float
) -> Likelihood:
    """With the best values if the linear predictors stayed.

    The deviance is first raised by the share that `edf` took from it.
    """
    inflation = scale.n_rows / max(scale.n_rows - edf, 1.0)
    predicted: Predicted = loss.passes.predicted(fit.coefficients)

    def value(extra: Floats) -> float:
        likelihood = loss.likelihood.with_extra(extra)

        def deviance(frame: Table, eta: Floats) -> float:
            return likelihood.deviance(y_of(frame), eta, weights_of(frame))

        inflated = inflation * predicted.total(deviance) + loss.noise
        return replace(scale, likelihood=likelihood).at(inflated).value

    surface = _AtFitted(value, fit, *loss.likelihood.extra_bounds.T)
    first = surface.at(np.clip(loss.likelihood.extra, surface.lower, surface.upper), fit.last_pass)
    return loss.likelihood.with_extra(_to_limits(surface, first, 0, _TOLERANCE).trial.point)
