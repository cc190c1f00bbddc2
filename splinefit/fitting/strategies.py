"""How each kind of likelihood is set up, started, and brought to its optimum."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.data.source import Source
from splinefit.designs.design import Design
from splinefit.designs.response import Sums
from splinefit.errors import SplinefitError
from splinefit.fitting.coupled.problem import coupled_problem
from splinefit.fitting.loss import Expansion, Quadratic
from splinefit.fitting.null_model import Totals
from splinefit.fitting.pirls import fit_penalized
from splinefit.fitting.problem import Problem, problem_of_rows
from splinefit.fitting.search.levelling import choose_beside_levelling
from splinefit.fitting.search.newton import Objective, Optimum, has_negative_edf
from splinefit.fitting.search.smoothness import choose_on_working_model
from splinefit.fitting.search.working_models import settled_by_working_models
from splinefit.likelihoods import Likelihood
from splinefit.likelihoods.survival.coupled import CoupledLikelihood
from splinefit.records import record

_SHARES = (1.0, 0.5, 0.25, 0.1)
"""Of the first step, in the order in which they are tried."""


@record
class Strategy:
    """For independent rows. Each `start` is the one that `problem` gave."""

    likelihood: Likelihood

    def problem(
        self, design: Design, frames: Source[Table], advance: Callable[[], None], sums: Sums | None
    ) -> tuple[Totals, Problem]:
        return problem_of_rows(design, frames, self.likelihood, advance, sums)

    def first_point(self, objective: Objective, start: Expansion) -> Floats:
        """Of the penalties' parameters."""
        return np.array([own.start for own in objective.ranges])

    def first_step(self, objective: Objective, point: Floats, start: Expansion) -> Expansion:
        """The first IRLS step, drawn back towards a constant until all its means are valid."""
        drawn_back = _drawn_back(objective, point, start, ceiling=np.inf)
        return self._valid(drawn_back or objective.loss.expand(start.coefficients))

    def optimum(self, objective: Objective, point: Floats, start: Expansion) -> Optimum:
        """From any expansion."""
        return choose_beside_levelling(objective, point, start)

    def _valid(self, expansion: Expansion) -> Expansion:
        if np.isfinite(expansion.deviance):
            return expansion
        family, link = self.likelihood.family, self.likelihood.link
        raise SplinefitError(
            f"No starting values give valid means for the {family.name} family with the "
            f'{link.name} link. Add an intercept, or use link="log".'
        )


class _LeastSquares(Strategy):
    """The start is the deviance itself."""

    def first_step(self, objective: Objective, point: Floats, start: Expansion) -> Expansion:
        return start


@record
class _Coupled(Strategy):
    """The start is the deviance's own expansion, at coefficients of zero."""

    likelihood: CoupledLikelihood

    def problem(
        self, design: Design, frames: Source[Table], advance: Callable[[], None], sums: Sums | None
    ) -> tuple[Totals, Problem]:
        totals = Totals.of(frames, self.likelihood, sums)
        return totals, coupled_problem(design, frames, self.likelihood, advance)

    def first_step(self, objective: Objective, point: Floats, start: Expansion) -> Expansion:
        return start


class _WithSpread(Strategy):
    """A location, a spread and any shapes can stand in for each other, so more can go wrong."""

    def first_point(self, objective: Objective, start: Expansion) -> Floats:
        """What too smooth a mean misses would pass for skewness or heavy tails, and mislead."""
        if not (point := super().first_point(objective, start)).size:
            return point
        working = replace(objective, loss=Quadratic(start, objective.loss.noise))
        return np.minimum(point, choose_on_working_model(working, start).trial.point)

    def first_step(self, objective: Objective, point: Floats, start: Expansion) -> Expansion:
        """One row deep in a light tail has a finite deviance, but a curvature that swamps all."""
        constant = objective.loss.expand(start.coefficients)
        return self._valid(_drawn_back(objective, point, start, constant.deviance) or constant)

    def optimum(self, objective: Objective, point: Floats, start: Expansion) -> Optimum:
        found = super().optimum(objective, point, start)
        if point.size and (
            not found.converged or has_negative_edf(found.trial.fit, objective.penalties)
        ):
            return settled_by_working_models(objective, replace(found, converged=False))
        return found


def strategy_for(likelihood: Likelihood) -> Strategy:
    if isinstance(likelihood, CoupledLikelihood):
        return _Coupled(likelihood)
    if likelihood.is_linear:
        return _LeastSquares(likelihood)
    return _WithSpread(likelihood) if likelihood.has_own_units else Strategy(likelihood)


def _drawn_back(
    objective: Objective, point: Floats, start: Expansion, ceiling: float
) -> Expansion | None:
    """At the greatest share of the first step whose deviance is finite and not above `ceiling`."""
    penalties, constant = objective.penalties, start.coefficients
    penalty = penalties.matrix(penalties.values(point))
    fit = fit_penalized(Quadratic(start, 0.0), penalty, penalties.active, start)
    for share in _SHARES:
        expansion = objective.loss.expand(constant + share * (fit.coefficients - constant))
        if np.isfinite(expansion.deviance) and not expansion.deviance > ceiling:
            return expansion
    return None
