"""Fit a model whose errors are AR(1) within each series.

For least squares this is exact: REML or ML of the whitened rows, with the log determinant of the
correlation matrix added. Any other model is fitted by repeating that on its working linear model,
which is penalized quasi-likelihood (Wolfinger and O'Connell 1993, J. Stat. Comput. Simul. 48).
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.designs.design import Design
from splinefit.designs.response import weights_of, with_weight, y_of
from splinefit.designs.specification import Specification
from splinefit.designs.stretches import Stretches
from splinefit.designs.training import Training
from splinefit.errors import note, warn
from splinefit.fitting.loss import ExactLoss, Expansion, Quadratic, moved
from splinefit.fitting.search.criteria import Criterion, MarginalLikelihood
from splinefit.fitting.search.extra_parameters import extra_at_fitted
from splinefit.fitting.search.newton import Objective
from splinefit.fitting.search.smoothness import choose_smoothness
from splinefit.fitting.serial.correlation import Decay, SerialCorrelation
from splinefit.fitting.serial.requirements import require_whole_steps
from splinefit.fitting.serial.search import MOST_CORRELATION, Range, Search
from splinefit.fitting.serial.working import SerialPasses, WorkingModel
from splinefit.fitting.solver import Solution, Solver, criterion_for
from splinefit.likelihoods import response_model
from splinefit.likelihoods.generalized_linear import GeneralizedLinear
from splinefit.records import value_record

_MOST_ROUNDS = 60
_TOLERANCE = 1e-5
"""Of the squared length of a round's step, in standard errors."""


def solve_serial(
    specification: Specification,
    design: Design,
    stretches: Stretches,
    training: Training,
    advance: Callable[[], None],
) -> Solution:
    assert specification.correlation is not None
    rho = specification.correlation.rho
    require_whole_steps(stretches, rho)
    frames = training.frames.map(with_weight)
    solver = Solver(
        design, frames, specification.likelihood, specification.selection, advance, training.sums
    )
    solution = _SerialSolver(solver, stretches, rho).solve()
    if solution.loss.likelihood.has_extra:
        return solution.with_null_deviance(design, solution.predicted())
    return solution


@value_record
class _WorkingLikelihood(GeneralizedLinear):
    """That of least squares, at the family's own scale if that is known."""

    scale: float | None = None

    @property
    def known_scale(self) -> float | None:
        return self.scale


class _SerialSolver:
    def __init__(self, solver: Solver, stretches: Stretches, rho: float | None) -> None:
        self.solver, self.stretches, self.rho = solver, stretches, rho
        self.passes = SerialPasses(solver.loss.passes, stretches)
        self.range = Range(stretches.step, stretches.gaps)
        working = _WorkingLikelihood(
            response_model("gaussian", None), solver.loss.likelihood.known_scale
        )
        loss = replace(solver.loss, likelihood=working, saturated=None)
        self.criterion = criterion_for(
            loss, solver.penalties, solver.selection, solver.totals.n_rows
        )

    def solve(self) -> Solution:
        """The working model is first that of the fit with independent errors."""
        solution = self.solver.solve()
        independent = solution.fit.optimum
        coefficients, z, search = independent.coefficients, None, None
        if _is_exact(solution) and self.rho is None:
            note("The fit is exact, which leaves no errors to estimate rho from. It is set to 0.")
            self.rho = 0.0
        share, last_length = 1.0, math.inf
        for _ in range(_MOST_ROUNDS):
            model = WorkingModel(self._with_extra(solution), self.passes, coefficients)
            if self.rho is None:
                at = partial(self._at, model.at_one_of_many, model.loss, solution)
                search = Search(at, self.range)
                z, solution = search.minimum(near=z)
            else:
                solution = self._at(model.at, model.loss, solution, Decay(self.rho))
            step = solution.fit.coefficients - coefficients
            length = _squared_length(step, solution)
            if is_settled := _is_last_round(solution, length):
                break
            # The iteration can go round in a cycle, which shorter steps break.
            share, last_length = share / 2 if length > last_length else min(1.5 * share, 1), length
            coefficients = _valid(solution.loss, coefficients, share * step)
        assert solution.correlation is not None
        if z is not None and search is not None:
            self._tell_of_limits(z)
            correlation = replace(solution.correlation, profile=search.profile())
            solution = replace(solution, correlation=correlation)
        if solution.loss.likelihood.is_linear:
            step = solution.fit.coefficients - independent.coefficients
            solution = replace(solution, unwhitened=moved(independent, step))
        return replace(solution, settled=is_settled)

    def _with_extra(self, solution: Solution) -> ExactLoss:
        """A family's shape is that of each row on its own, about the fitted means."""
        loss, fit = solution.loss, solution.fit
        if not loss.likelihood.has_extra:
            return loss
        edf = solution.penalties.active.sum() - fit.factorization.inverse.traces(fit.penalty)
        assert isinstance(solution.criterion, MarginalLikelihood)
        scale = solution.criterion.scale
        return replace(loss, likelihood=extra_at_fitted(loss, scale, fit, float(edf)))

    def _at(
        self,
        expand: Callable[[Decay], Expansion],
        loss: ExactLoss,
        previous: Solution,
        decay: Decay,
        point: Floats | None = None,
    ) -> Solution:
        """With the smoothness that is best for this correlation."""
        anchor = expand(decay)
        penalties = self.solver.with_df(previous.penalties, anchor)
        criterion: Criterion = replace(self.criterion, penalties=penalties)  # type: ignore[type-var]
        ranges = penalties.search_ranges(anchor.information.diagonal())
        objective = Objective(Quadratic(anchor, loss.noise), criterion, penalties, ranges)
        point = previous.optimum.trial.point if point is None else point
        optimum = choose_smoothness(
            objective, np.clip(point, objective.lower, objective.upper), anchor
        )
        gaps = self.stretches.gaps
        log_determinant = float(gaps.counts @ np.log1p(-(decay.at(gaps.gaps) ** 2)))
        if isinstance(criterion, MarginalLikelihood):
            value = optimum.trial.value + log_determinant / (2 * criterion.scale.gamma)
            optimum = replace(optimum, trial=replace(optimum.trial, value=value))
        n_series = previous.totals.n_rows - int(gaps.counts.sum())
        correlation = SerialCorrelation(decay, self.stretches.step, n_series, log_determinant, None)
        return replace(
            previous,
            loss=loss,
            criterion=criterion,
            penalties=penalties,
            optimum=optimum,
            ranges=ranges,
            correlation=correlation,
        )

    def _tell_of_limits(self, z: float) -> None:
        if z == 0 == self.range.lower:
            note("rho is 0, which is the least that these gaps allow: the errors look independent.")
        elif abs(z) > self.range.upper - 1:
            remedy = "Model its changes, or add a trend" if z > 0 else "Add a term that alternates"
            warn(
                f"rho is nearly {math.copysign(1, z):g}, where the search ends at "
                f"{MOST_CORRELATION}. Such a series does not return to its mean, so its level and "
                f"the scale are barely determined. {remedy}."
            )


def _is_exact(solution: Solution) -> bool:
    return solution.fit.optimum.deviance < 20 * solution.loss.noise


def _squared_length(step: Floats, solution: Solution) -> float:
    fit, loss = solution.fit, solution.loss
    scale = loss.likelihood.known_scale or (fit.optimum.deviance + loss.noise) / loss.passes.n_rows
    return float(step @ (fit.optimum.information @ step)) / scale


def _is_last_round(solution: Solution, length: float) -> bool:
    """Least squares needs a second only if the first came so close that digits were lost."""
    fit = solution.fit
    kept_digits = fit.optimum.deviance + solution.loss.noise >= 1e-4 * fit.last_pass.deviance
    return length < _TOLERANCE or (solution.loss.likelihood.is_linear and kept_digits)


def _valid(loss: ExactLoss, coefficients: Floats, step: Floats) -> Floats:
    """As far along `step` as every mean is valid, by halving."""
    likelihood = loss.likelihood

    def deviance(frame: Table, eta: Floats) -> float:
        return likelihood.deviance(y_of(frame), eta, weights_of(frame))

    while not math.isfinite(loss.passes.predicted(coefficients + step).total(deviance)):
        step = step / 2
    return coefficients + step
