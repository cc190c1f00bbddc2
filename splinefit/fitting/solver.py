"""From a design and its rows to coefficients, smoothing parameters and a family's shape."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.data.source import Source
from splinefit.designs.design import Design
from splinefit.designs.layout import Layout
from splinefit.designs.response import weights_of, y_of
from splinefit.errors import SplinefitError, counted
from splinefit.fitting.criteria import Criterion, MarginalLikelihood, PredictionError
from splinefit.fitting.expansions import DataLikelihood, Expansion, Quadratic
from splinefit.fitting.given_df import lams_for_df
from splinefit.fitting.identification import active_columns, whiten
from splinefit.fitting.newton import Objective, Optimum
from splinefit.fitting.null_model import Totals, null_deviance
from splinefit.fitting.passes import Passes
from splinefit.fitting.penalties import Penalties
from splinefit.fitting.pirls import fit_penalized
from splinefit.fitting.scale import ScaleProfile
from splinefit.fitting.shape import best_shape
from splinefit.fitting.smoothness import choose_smoothness
from splinefit.likelihoods import ExponentialFamily
from splinefit.terms.parts import is_large

_MOST_DF_ROUNDS = 50


@dataclass(frozen=True)
class Selection:
    """How smoothness is chosen. A `gamma` above 1 makes each df cost more."""

    method: str = "REML"
    gamma: float = 1.0


@dataclass(frozen=True, eq=False)
class Solution:
    """The optimum, in the coordinates of the likelihood's layout."""

    likelihood: DataLikelihood
    criterion: Criterion
    penalties: Penalties
    optimum: Optimum
    totals: Totals
    settled: bool = True
    """Whether the iterations around smoothness selection, for df= and for a shape, came to rest."""


def solve(
    design: Design,
    frames: Source[Table],
    model: ExponentialFamily,
    selection: Selection,
    advance: Callable[[], None],
) -> Solution:
    """`frames` hold the rows that have weight."""
    solver = _Solver(design, frames, model, selection, advance)
    family = model.family
    if family.free_shape is None:
        return solver.solve(model)
    first = solver.solve(model)
    solutions: dict[float, Solution] = {}

    def criterion(shape: float) -> float:
        nearest = min(solutions, key=lambda other: abs(other - shape), default=shape)
        shaped = replace(model, family=family.with_free_shape(shape))
        solutions[shape] = solver.solve(shaped, solutions.get(nearest, first))
        return solutions[shape].optimum.trial.value

    shape, settled = best_shape(criterion, family.with_free_shape(_shape_at_fitted_means(first)))
    best = solutions[shape]
    deviance = null_deviance(design, frames, best.likelihood.model, solver.totals)
    likelihood = replace(best.likelihood, null_deviance=deviance)
    return replace(best, likelihood=likelihood, settled=settled and best.settled)


def _shape_at_fitted_means(solution: Solution) -> float:
    """The best shape if the means stayed as they are: a close start that needs no refitting."""
    likelihood, criterion = solution.likelihood, solution.criterion
    assert isinstance(criterion, MarginalLikelihood)
    predicted = likelihood.passes.predicted(solution.optimum.trial.fit.coefficients)

    def at(shape: float) -> float:
        family = likelihood.model.family.with_free_shape(shape)
        model = replace(likelihood.model, family=family)
        deviance = predicted.total(
            lambda frame, eta: model.deviance_rows(y_of(frame), eta, weights_of(frame)).sum()
        )
        return replace(criterion.scale, family=family).at(deviance + likelihood.noise).value

    return best_shape(at, likelihood.model.family)[0]


class _Solver:
    """What is worked out once, however many shapes of the family are tried."""

    def __init__(
        self,
        design: Design,
        frames: Source[Table],
        model: ExponentialFamily,
        selection: Selection,
        advance: Callable[[], None],
    ) -> None:
        self.design, self.selection, self.totals = design, selection, Totals.of(frames)
        large = is_large(self.totals.n_rows, design.n_corner)
        whitening = whiten(design, frames, large=large)
        passes = Passes(
            Layout(design, large, whitening.matrix), frames, self.totals.n_rows, advance
        )
        self.constant = np.pad(whitening.constant, (0, design.size - design.n_parametric))
        deviance = null_deviance(design, frames, model, self.totals)
        likelihood = DataLikelihood(passes, model, _noise(model, self.totals, deviance), deviance)
        self.start = likelihood.start(self.totals.constant_eta(model) * self.constant)
        self.likelihood = likelihood.with_ridge(self.start)
        active = active_columns(design, whitening.active, self.start.information)
        self.penalties = self._with_df(Penalties.of(design, active), self.start)
        self.log_lams, *self.bounds = self.penalties.start_and_bounds(self.start.information)
        self._require_rows(model)

    def solve(self, model: ExponentialFamily, near: Solution | None = None) -> Solution:
        likelihood = replace(self.likelihood, model=model)
        if near is None:
            penalties, log_lams, start = self.penalties, self.log_lams, self._first_step(likelihood)
        else:
            penalties, trial = near.penalties, near.optimum.trial
            log_lams, start = trial.log_lams, likelihood.expand(trial.fit.coefficients)
        # A lambda that is set by df depends on the working weights, and they on it.
        for _ in range(_MOST_DF_ROUNDS):
            criterion = self._criterion(likelihood, penalties)
            objective = Objective(likelihood, criterion, penalties, *self.bounds)
            optimum = choose_smoothness(objective, log_lams, start)
            solution = Solution(likelihood, criterion, penalties, optimum, self.totals)
            if model.is_linear or not self._is_set_by_df:
                return solution
            log_lams, start = optimum.trial.log_lams, optimum.trial.fit.last_pass
            penalties = self._with_df(penalties, fisher_expansion(solution))
            if np.allclose(penalties.given, solution.penalties.given, 1e-7, 0, equal_nan=True):
                return solution
        return replace(solution, settled=False)

    @property
    def _is_set_by_df(self) -> bool:
        return any(penalty.df for block in self.design.blocks for penalty in block.penalties)

    def _with_df(self, penalties: Penalties, expansion: Expansion) -> Penalties:
        return penalties.fixing(lams_for_df(self.design, expansion.information, self.constant))

    def _criterion(self, likelihood: DataLikelihood, penalties: Penalties) -> Criterion:
        family, n_rows, gamma = likelihood.model.family, self.totals.n_rows, self.selection.gamma
        if self.selection.method == "GCV":
            return PredictionError(penalties, n_rows, family.known_scale, gamma)
        restricted = self.selection.method == "REML"
        n_integrated = penalties.n_unpenalized if restricted else 0
        scale = ScaleProfile(family, likelihood.passes.frames, n_rows, n_integrated, gamma)
        return MarginalLikelihood(penalties, scale, restricted)

    def _first_step(self, likelihood: DataLikelihood) -> Expansion:
        """The first IRLS step, drawn back towards a constant until all its means are valid."""
        if likelihood.model.is_linear:
            return self.start
        penalty, constant = self.penalties.total(self.log_lams), self.start.coefficients
        fit = fit_penalized(Quadratic(self.start, 0.0), penalty, self.penalties.active, self.start)
        for share in (1.0, 0.5, 0.25, 0.1, 0.0):
            expansion = likelihood.expand(constant + share * (fit.coefficients - constant))
            if np.isfinite(expansion.deviance):
                return expansion
        model = likelihood.model
        raise SplinefitError(
            f"No starting values give valid means for the {model.family.name} family with the "
            f'{model.link.name} link. Add an intercept, or use link="log".'
        )

    def _require_rows(self, model: ExponentialFamily) -> None:
        n_rows, n_free = self.totals.n_rows, self.penalties.n_unpenalized
        if model.family.known_scale is None and n_rows <= self.selection.gamma * n_free:
            cost = "" if self.selection.gamma == 1 else f" at gamma={self.selection.gamma:g}"
            raise SplinefitError(
                f"The model has {counted(n_free, 'unpenalized coefficient')} for "
                f"{counted(n_rows, 'row')}, which{cost} leaves nothing to estimate the error from. "
                "Use fewer or smaller terms."
            )


def fisher_expansion(solution: Solution) -> Expansion:
    """The expansion at the optimum with the expected information, on which inference rests."""
    fit, likelihood = solution.optimum.trial.fit, solution.likelihood
    if likelihood.model.is_canonical:
        return fit.optimum
    return likelihood.expand(fit.coefficients, observed=False)


def _noise(model: ExponentialFamily, totals: Totals, null_deviance: float) -> float:
    """Residuals lose digits to the size of y. Other deviances lose more, being differences."""
    mean: Floats = np.array([totals.mean])
    size = null_deviance + totals.weight * float((mean**2 / model.family.variance(mean))[0])
    return (1e-28 if model.is_linear else 1e-15) * size or 1e-100
