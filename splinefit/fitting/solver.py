"""From a design and its rows to coefficients, smoothing parameters and extra parameters."""

from collections.abc import Callable, Mapping
from dataclasses import field, replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.data.source import Source
from splinefit.designs.design import Design
from splinefit.designs.response import Sums
from splinefit.designs.specification import Selection
from splinefit.errors import SplinefitError, counted
from splinefit.fitting.given_df import lams_for_df
from splinefit.fitting.loss import ExactLoss, Expansion
from splinefit.fitting.null_model import Totals, null_deviance
from splinefit.fitting.passes import Predicted
from splinefit.fitting.penalties import Penalties
from splinefit.fitting.pirls import PenalizedFit
from splinefit.fitting.scale import ScaleProfile
from splinefit.fitting.search.criteria import Criterion, MarginalLikelihood, PredictionError
from splinefit.fitting.search.extra_parameters import Joint
from splinefit.fitting.search.newton import Objective, Optimum
from splinefit.fitting.serial.correlation import SerialCorrelation
from splinefit.fitting.shapes import require_whole_shapes, shape_cone
from splinefit.fitting.strategies import strategy_for
from splinefit.likelihoods import Likelihood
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
    unwhitened: Expansion | None = None
    """For least squares with a correlation, the plain sum of squares at the optimum."""

    @property
    def fit(self) -> PenalizedFit:
        return self.optimum.trial.fit

    def predicted(self) -> Predicted:
        return self.loss.passes.predicted(self.fit.coefficients)

    def with_null_deviance(self, design: Design, rows: Predicted) -> "Solution":
        deviance = null_deviance(design.predictors[0], rows, self.loss.likelihood, self.totals)
        return replace(self, loss=replace(self.loss, null_deviance=deviance))


def solve(
    design: Design,
    frames: Source[Table],
    likelihood: Likelihood,
    selection: Selection,
    advance: Callable[[], None],
    sums: Sums | None = None,
) -> Solution:
    """`frames` hold the rows that have weight. Their `sums`, if they are known, can save a pass."""
    solver = Solver(design, frames, likelihood, selection, advance, sums)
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
        sums: Sums | None = None,
    ) -> None:
        self.design, self.selection = design, selection
        self.strategy = strategy_for(likelihood)
        self.totals, problem = self.strategy.problem(design, frames, advance, sums)
        likelihood = self.totals.likelihood
        self.loss, self.start, self.ones, active, self.null_space = problem
        require_whole_shapes(design, likelihood, active)
        penalties = replace(Penalties.of(design, active), cone=shape_cone(design, likelihood))
        self.penalties = self.with_df(penalties, self.start)
        self.ranges = self.penalties.search_ranges(self.start.information.diagonal())
        self._require_rows(likelihood)

    def solve(self) -> Solution:
        loss, penalties, likelihood = self.loss, self.penalties, self.loss.likelihood
        objective = self._objective(loss, penalties)
        point = self.strategy.first_point(objective, self.start)
        start = self.strategy.first_step(objective, point, self.start)
        # A lambda that is set by df depends on the working weights, and they on it.
        for _ in range(_MOST_DF_ROUNDS):
            optimum, criterion = self.strategy.optimum(objective, point, start), objective.criterion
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
            objective = self._objective(loss, penalties)
        return replace(solution, settled=False)

    def with_df(self, penalties: Penalties, expansion: Expansion) -> Penalties:
        return penalties.fixing(lams_for_df(self.design, expansion.information, self.ones))

    def _objective(self, loss: ExactLoss, penalties: Penalties) -> Objective:
        criterion = criterion_for(loss, penalties, self.selection, self.totals.n_rows)
        return Objective(loss, criterion, penalties, self.ranges)

    def _require_rows(self, likelihood: Likelihood) -> None:
        n_rows, n_free = self.totals.n_rows, self.penalties.n_unpenalized
        if likelihood.family.known_scale is None and n_rows <= self.selection.gamma * n_free:
            cost = "" if self.selection.gamma == 1 else f" at gamma={self.selection.gamma:g}"
            raise SplinefitError(
                f"The model has {counted(n_free, 'unpenalized coefficient')} for "
                f"{counted(n_rows, 'row')}, which{cost} leaves nothing to estimate the error from. "
                "Use fewer or smaller terms."
            )
