"""Fit a quantile: first the centre and the spread, and then the loss that is tuned to them.

All the fits have the formula's terms. The centre starts as the mean. While outliers still inflate
the residuals it is fitted again as a median.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.data.source import Source
from splinefit.designs.design import Design
from splinefit.designs.specification import Selection, Specification
from splinefit.errors import SplinefitError, warn
from splinefit.fitting.loss import RIDGE, ExactLoss, Expansion, Quadratic
from splinefit.fitting.null_model import null_deviance
from splinefit.fitting.passes import Batch
from splinefit.fitting.penalties import Penalties
from splinefit.fitting.pirls import fit_penalized
from splinefit.fitting.quantile.batches import SteadyLoss, over_spread, spread_from
from splinefit.fitting.quantile.tuning import Residuals, histogram
from splinefit.fitting.search.criteria import MarginalLikelihood
from splinefit.fitting.search.newton import Objective
from splinefit.fitting.search.smoothness import choose_smoothness
from splinefit.fitting.solver import Solution, Solver, criterion_for
from splinefit.likelihoods import ExponentialFamily, Quasi, response_model
from splinefit.likelihoods.families.smooth_quantile import Quantile, QuantileLoss, Tuning
from splinefit.likelihoods.generalized_linear import GeneralizedLinear
from splinefit.likelihoods.links import LINKS
from splinefit.records import record

_MOST_ROUNDS = 8
_SETTLED = 0.9
"""The share of the typical residual that is left by a round after which no other is needed."""
_LEAST_SIZE, _MOST_SIZE = 0.002, 20.0
"""Of a residual over a typical one, so that neither exact fits nor outliers decide the spread."""
_UNEVEN = 1.5
"""The mean spread, where a typical one is 1, past which a fit with a floor under it is tried."""
_BETTER = 0.8
"""The share of the pinball loss under which that fit is taken."""
_FEWEST_BEYOND = 5
_LEAST_SQUARES = GeneralizedLinear(response_model("gaussian", None))
_OF_ROOTS = GeneralizedLinear(response_model(Quasi("log", "mu^2"), None))


def require_quantile_options(specification: Specification, design: Design) -> None:
    if specification.selection.method == "GCV":
        raise SplinefitError('GCV is for a model of the mean. For a quantile, use method="REML".')
    if specification.correlation is not None:
        raise SplinefitError(
            "correlation= is for a model of the mean. For a quantile of dependent rows, use "
            "cluster= or a random effect."
        )
    design.refuse_backfitting("which is for a model of the mean")


def solve_quantile(
    design: Design,
    frames: Source[Table],
    family: Quantile,
    selection: Selection,
    advance: Callable[[], None],
) -> Solution:
    """`frames` hold the rows that have weight."""
    pilots = _Pilots(Solver(design, frames, _LEAST_SQUARES, Selection(), advance))

    def fitted(floor: float) -> tuple[_Centre, Solution]:
        centre = pilots.median(floor)
        tuning = centre.residuals.tuning(family.p)
        if floor:  # the residuals have no one distribution to correct the level by
            tuning = replace(tuning, level=family.p)
        return centre, pilots.fit(family, tuning, centre, pilots.solver.penalties, selection)

    centre, solution = fitted(0.0)
    if centre.mean_spread > _UNEVEN:
        # Where y is constant, each round finds a smaller spread, until those rows outweigh all.
        floored = fitted(pilots.pinball(pilots.mean, 0.5))
        if pilots.pinball(floored[1], family.p) < _BETTER * pilots.pinball(solution, family.p):
            centre, solution = floored
            warn(
                "The response hardly varies in part of the data, as when it stays at zero. The "
                "quantile follows all the rows, but its bands and tests are not reliable. For "
                "those, leave that part out."
            )
    _warn_of_few_rows(family.p, centre.residuals)
    # The null model has one spread and needs no smoothing, so its loss keeps the plain level.
    tuning = replace(_tuning_of(solution.loss), level=family.p)
    plain = _likelihood(family, replace(tuning, bandwidth=tuning.bandwidth / 100))
    null = null_deviance(design.predictors[0], solution.predicted(), plain, solution.totals)
    return replace(solution, loss=replace(solution.loss, null_deviance=null))


def _likelihood(family: Quantile, tuning: Tuning) -> QuantileLoss:
    return QuantileLoss(ExponentialFamily(family._tuned(tuning), LINKS["identity"]))


def _tuning_of(loss: ExactLoss) -> Tuning:
    assert isinstance(loss.likelihood, QuantileLoss)
    return loss.likelihood.tuning


def _warn_of_few_rows(p: float, residuals: Residuals) -> None:
    beyond = min(p, 1 - p) * residuals.n_effective
    if beyond < max(_FEWEST_BEYOND, residuals.edf):
        warn(
            f"Only about {beyond:.2g} rows lie beyond the {p:g} quantile, which is too few for "
            "this model: its bands are not reliable. Choose a quantile nearer the median, or a "
            "family with a distribution and fit.quantiles()."
        )


@record
class _Centre:
    """The coefficients are in the fitter's coordinates."""

    coefficients: Floats
    log_spread: Floats
    mean_spread: float
    residuals: Residuals


class _Pilots:
    """The fits that come before the quantile's. They choose all their own smoothness."""

    def __init__(self, solver: Solver) -> None:
        self.solver, self.passes = solver, solver.loss.passes
        self.layout, given = self.passes.layout, solver.penalties.given
        # A given lambda is in the units of the last fit, and a shape is that of the quantile.
        self.penalties = replace(solver.penalties, given=np.where(given, np.nan, 0), cone=None)
        self.mean = self._solve(solver.loss, self.penalties, solver.start, Selection())
        inverse = self.mean.fit.factorization.inverse
        self._form = self.layout.form_to_rows(inverse.selected())
        rounding = 100 * solver.loss.noise + 1e-20 * solver.loss.null_deviance
        self._least = math.sqrt(rounding / solver.totals.weight)

    def median(self, floor: float) -> _Centre:
        """`floor` is added to the size of every residual."""
        centre = self._about(self.mean, floor)
        for _ in range(_MOST_ROUNDS):
            tuning = centre.residuals.tuning(0.5, centre.residuals.unit / 2)
            median = self.fit(Quantile(0.5), tuning, centre, self.penalties, Selection())
            before, centre = centre, self._about(median, floor, centre)
            if centre.residuals.unit > _SETTLED * before.residuals.unit:
                break
        return centre

    def pinball(self, solution: Solution, p: float) -> float:
        """The mean loss, with no allowance for the spread."""
        local = self.layout.to_rows(solution.fit.coefficients)

        def loss(batch: Batch) -> float:
            residuals = batch.y - (batch.rows.times(local) + batch.offset)[0]
            return float(batch.weights @ (residuals * (p - (residuals < 0))))

        return self.passes.total(loss) / self.solver.totals.weight

    def _about(self, centre: Solution, floor: float, before: _Centre | None = None) -> _Centre:
        """The spread is the square of the mean root of the residuals' sizes, which has light tails.

        A row's own residual counts by one less its leverage, and a typical one for the rest.
        """
        fit, form, least = centre.fit, self._form, self._least + floor
        local, weight = self.layout.to_rows(fit.coefficients), self.solver.totals.weight

        def sized(batch: Batch) -> tuple[Floats, Floats]:
            slack = np.clip(1 - batch.weights * batch.rows.quadratic(form)[0, 0], 1e-6, 1)
            return (batch.y - (batch.rows.times(local) + batch.offset)[0]) / np.sqrt(slack), slack

        def log_sums(batch: Batch) -> tuple[float, float]:
            residuals, slack = sized(batch)
            shares = batch.weights * slack
            return float(shares @ np.log(np.abs(residuals) + least)), float(shares.sum())

        typical = math.exp(np.divide(*self.passes.total(log_sums)))
        earlier = self.layout.to_rows(before.log_spread if before else 0 * fit.coefficients)

        def roots(batch: Batch) -> Batch:
            residuals, slack = sized(batch)
            most = _MOST_SIZE * np.maximum(spread_from(batch.rows.times(earlier)[0]), 1)
            own = np.sqrt(np.clip((np.abs(residuals) + least) / typical, _LEAST_SIZE, most))
            return batch._replace(y=slack * own + 1 - slack, offset=np.zeros_like(batch.offset))

        log_spread = 2 * self._log_mean(roots)
        of_spread = self.layout.to_rows(log_spread)

        def summarise(batch: Batch) -> tuple[Floats, float]:
            spread = spread_from(batch.rows.times(of_spread)[0])
            counts = histogram(sized(batch)[0] / (spread * typical), batch.weights)
            return counts, float(batch.weights @ spread)

        counts, spreads = self.passes.total(summarise)
        edf = centre.penalties.active.sum() - self._shrinkage(centre)
        residuals = Residuals(counts, typical, float(edf))
        return _Centre(fit.coefficients, log_spread, spreads / weight, residuals)

    def fit(
        self,
        family: Quantile,
        tuning: Tuning,
        centre: _Centre,
        penalties: Penalties,
        selection: Selection,
    ) -> Solution:
        """It starts at the centre, moved by the residuals' quantile times the spread."""
        totals, log_spread = self.solver.totals, self.layout.whitening @ centre.log_spread
        tuning = replace(tuning, mean_spread=centre.mean_spread, log_spread=log_spread)
        passes = self.passes.through(over_spread(self.layout.to_rows(centre.log_spread)))
        local, shift = self.layout.to_rows(centre.coefficients), centre.residuals.quantile(family.p)

        def target(batch: Batch) -> Batch:
            y = (batch.rows.times(local) + batch.offset)[0] + shift
            return batch._replace(y=y, weights=batch.weights * tuning.rate * tuning.density)

        towards = replace(self.solver.loss, passes=passes.through(target))
        start = towards.expand(centre.coefficients)
        size = abs(totals.mean) * tuning.rate
        loss = SteadyLoss(
            passes,
            _likelihood(family, tuning),
            noise=1e-13 * totals.n_rows + 1e-16 * totals.weight * size,
            null_deviance=totals.n_rows,
            ridge=RIDGE * start.information.diagonal(),
            centre=centre.coefficients,
        )
        return self._solve(loss, self.solver.with_df(penalties, start), start, selection)

    def _log_mean(self, response: Callable[[Batch], Batch]) -> Floats:
        """The coefficients, for a positive response whose mean is about 1."""
        totals = self.solver.totals
        loss = ExactLoss(self.passes.through(response), _OF_ROOTS, 1e-10 * totals.weight, 1.0)
        start = loss.expand(np.zeros(self.layout.design.size), observed=False)
        loss = replace(loss, null_deviance=start.deviance).with_ridge(start)
        found = self._solve(loss, self.penalties, start, Selection())
        return found.fit.coefficients

    def _solve(
        self, loss: ExactLoss, penalties: Penalties, start: Expansion, selection: Selection
    ) -> Solution:
        """`start` is a least squares problem with the expected information."""
        solver, ranges = self.solver, penalties.search_ranges(start.information.diagonal())
        point = np.array([own.start for own in ranges])
        criterion = criterion_for(loss, penalties, selection, solver.totals.n_rows)
        if isinstance(loss, SteadyLoss):
            assert isinstance(criterion, MarginalLikelihood)
            criterion = replace(criterion, information=start.information)
            penalty = penalties.matrix(penalties.values(point))
            first = fit_penalized(Quadratic(start, 0.0), penalty, penalties.active, start)
            start = loss.expand(first.coefficients)
        optimum = choose_smoothness(Objective(loss, criterion, penalties, ranges), point, start)
        totals = solver.totals
        return Solution(loss, criterion, penalties, optimum, totals, solver.null_space, ranges)

    @staticmethod
    def _shrinkage(solution: Solution) -> float:
        fit = solution.fit
        return float(solution.criterion.weighting(fit).traces(fit.penalty))
