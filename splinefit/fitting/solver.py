"""From a design and its rows to coefficients, smoothing parameters and extra parameters."""

from collections.abc import Callable, Mapping
from dataclasses import field, replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.data.source import Source
from splinefit.designs.design import Design
from splinefit.designs.specification import Selection
from splinefit.errors import SplinefitError, counted
from splinefit.fitting.coupled.problem import coupled_problem
from splinefit.fitting.given_df import lams_for_df
from splinefit.fitting.loss import ExactLoss, Expansion, Quadratic
from splinefit.fitting.null_model import Totals, null_deviance
from splinefit.fitting.passes import Predicted
from splinefit.fitting.penalties import Penalties
from splinefit.fitting.pirls import fit_penalized
from splinefit.fitting.problem import problem_of_rows
from splinefit.fitting.scale import ScaleProfile
from splinefit.fitting.search.criteria import Criterion, MarginalLikelihood, PredictionError
from splinefit.fitting.search.extra_parameters import Joint
from splinefit.fitting.search.levelling import choose_beside_levelling
from splinefit.fitting.search.newton import Objective, Optimum
from splinefit.fitting.search.smoothness import choose_on_working_model
from splinefit.fitting.search.working_models import is_in_a_hole, settled_by_working_models
from splinefit.fitting.serial.correlation import SerialCorrelation
from splinefit.fitting.shapes import require_whole_shapes, shape_cone
from splinefit.likelihoods import Likelihood
from splinefit.likelihoods.survival.coupled import CoupledLikelihood
from splinefit.records import record
from splinefit.terms.penalties import SearchRange

_MOST_DF_ROUNDS = 50


@record
class Solution:
    """The optimum, in the coordinates of the loss's layout."""

    loss: ExactLoss
    criterion: Criterion
    penalties: Penalties
    optimum: Optimum
    totals: Totals
    null_space: Floats
    ranges: list[SearchRange]
    settled: bool = True
    """Whether the iterations around smoothness selection, such as that for df=, came to rest."""
    design_effects: Mapping[str, float] = field(default_factory=dict)
    """By the labels of the terms whose smoothness they chose."""
    correlation: SerialCorrelation | None = None
    """If there is one, the optimum is that of the whitened working model."""

    def predicted(self) -> Predicted:
        return self.loss.passes.predicted(self.optimum.trial.fit.coefficients)

    def with_null_deviance(self, design: Design, rows: Predicted) -> "Solution":
        deviance = null_deviance(design.predictors[0], rows, self.loss.likelihood, self.totals)
        return replace(self, loss=replace(self.loss, null_deviance=deviance))


def solve(
    design: Design,
    frames: Source[Table],
    likelihood: Likelihood,
    selection: Selection,
    advance: Callable[[], None],
) -> Solution:
    """`frames` hold the rows that have weight."""
    solver = Solver(design, frames, likelihood, selection, advance)
    solution = solver.solve()
    if likelihood.has_extra and likelihood.has_extra_derivatives:
        return solution  # the null model has extra parameters of its own
    if likelihood.has_extra or not likelihood.is_deviance_comparable:
        return solution.with_null_deviance(design, solution.predicted())
    return solution


def criterion_for(
    loss: ExactLoss, penalties: Penalties, selection: Selection, n_rows: int
) -> Criterion:
    if selection.method == "GCV":
        return PredictionError(penalties, n_rows, loss.likelihood.known_scale, selection.gamma)
    restricted = selection.method == "REML"
    n_integrated = penalties.n_unpenalized if restricted else 0
    scale = ScaleProfile(
        loss.likelihood, loss.passes.frames, n_rows, n_integrated, selection.gamma, loss.saturated
    )
    return MarginalLikelihood(penalties, scale, restricted)


class Solver:
    """What is worked out once, however many fits are tried."""

    def __init__(
        self,
        design: Design,
        frames: Source[Table],
        likelihood: Likelihood,
        selection: Selection,
        advance: Callable[[], None],
    ) -> None:
        self.design, self.selection = design, selection
        if isinstance(likelihood, CoupledLikelihood):
            self.totals = Totals.of(frames, likelihood)
            problem = coupled_problem(design, frames, likelihood, advance)
        else:
            self.totals, problem = problem_of_rows(design, frames, likelihood, advance)
        likelihood = self.totals.likelihood
        self.loss, self.start, self.ones, active, self.null_space = problem
        require_whole_shapes(design, likelihood, active)
        penalties = replace(Penalties.of(design, active), cone=shape_cone(design, likelihood))
        self.penalties = self.with_df(penalties, self.start)
        self.ranges = self.penalties.search_ranges(self.start.information.diagonal())
        self._require_rows(likelihood)

    def solve(self) -> Solution:
        loss, penalties, likelihood = self.loss, self.penalties, self.loss.likelihood
        point = self._first_point()
        start = self._first_step(loss, point)
        # A lambda that is set by df depends on the working weights, and they on it.
        for _ in range(_MOST_DF_ROUNDS):
            criterion = criterion_for(loss, penalties, self.selection, self.totals.n_rows)
            objective = Objective(loss, criterion, penalties, self.ranges)
            optimum = choose_beside_levelling(objective, point, start)
            may_have_holes = likelihood.has_own_units and point.size
            if may_have_holes and (not optimum.converged or is_in_a_hole(optimum.trial, penalties)):
                optimum = settled_by_working_models(objective, replace(optimum, converged=False))
            if optimum.objective is not None:
                loss, criterion = Joint(optimum.objective).loss, optimum.objective.criterion
            solution = Solution(
                loss, criterion, penalties, optimum, self.totals, self.null_space, self.ranges
            )
            if likelihood.is_linear or not any(term.given_df for term in self.design.terms):
                return solution
            point, start = optimum.trial.point, optimum.trial.fit.last_pass
            penalties = self.with_df(penalties, loss.expected(optimum.trial.fit.optimum))
            if np.allclose(penalties.given, solution.penalties.given, 1e-7, 0, equal_nan=True):
                return solution
        return replace(solution, settled=False)

    def with_df(self, penalties: Penalties, expansion: Expansion) -> Penalties:
        return penalties.fixing(lams_for_df(self.design, expansion.information, self.ones))

    def _first_point(self) -> Floats:
        """What too smooth a mean misses would pass for skewness or heavy tails, and mislead."""
        loss, point = self.loss, np.array([own.start for own in self.ranges])
        if not (loss.likelihood.has_own_units and point.size):
            return point
        criterion = criterion_for(loss, self.penalties, self.selection, self.totals.n_rows)
        working = Objective(
            Quadratic(self.start, loss.noise), criterion, self.penalties, self.ranges
        )
        return np.minimum(point, choose_on_working_model(working, self.start).trial.point)

    def _first_step(self, loss: ExactLoss, point: Floats) -> Expansion:
        """The first IRLS step, drawn back towards a constant until all its means are valid."""
        likelihood, penalties, constant = loss.likelihood, self.penalties, self.start.coefficients
        if likelihood.is_linear or likelihood.couples_rows:
            return self.start
        penalty = penalties.matrix(penalties.values(point))
        fit = fit_penalized(Quadratic(self.start, 0.0), penalty, penalties.active, self.start)
        # One row deep in a light tail has a finite deviance, but a curvature that swamps the rest.
        ceiling = loss.expand(constant).deviance if likelihood.has_own_units else np.inf
        for share in (1.0, 0.5, 0.25, 0.1, 0.0):
            expansion = loss.expand(constant + share * (fit.coefficients - constant))
            if np.isfinite(expansion.deviance) and not expansion.deviance > ceiling:
                return expansion
        raise SplinefitError(
            f"No starting values give valid means for the {likelihood.family.name} family with the "
            f'{likelihood.link.name} link. Add an intercept, or use link="log".'
        )

    def _require_rows(self, likelihood: Likelihood) -> None:
        n_rows, n_free = self.totals.n_rows, self.penalties.n_unpenalized
        if likelihood.family.known_scale is None and n_rows <= self.selection.gamma * n_free:
            cost = "" if self.selection.gamma == 1 else f" at gamma={self.selection.gamma:g}"
            raise SplinefitError(
                f"The model has {counted(n_free, 'unpenalized coefficient')} for "
                f"{counted(n_rows, 'row')}, which{cost} leaves nothing to estimate the error from. "
                "Use fewer or smaller terms."
            )
