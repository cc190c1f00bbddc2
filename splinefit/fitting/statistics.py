"""The deviance, scale and log likelihood of a fit: from its last passes, or from least squares."""

import math
from collections.abc import Mapping
from dataclasses import field
from functools import partial

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.designs.response import trials_of, weights_of, y_of
from splinefit.errors import SplinefitError
from splinefit.fitting.passes import Predicted
from splinefit.fitting.search.criteria import MarginalLikelihood
from splinefit.fitting.serial.correlation import has_likelihood
from splinefit.fitting.solver import Solution
from splinefit.likelihoods import Likelihood
from splinefit.likelihoods.classes import ClassLikelihood
from splinefit.likelihoods.densities.density import Density
from splinefit.records import record, value_record

NO_INFORMATION = 1e-7
"""A row whose variance is below this share of that at the mean is fitted as a certainty."""

_MOST_CANCELLED = 1e4
"""Squares that are this many times the deviance leave it twelve digits."""


@value_record
class EventStatistics:
    """Of a likelihood that compares each event with its risk set. The counts have no weights."""

    n_events: int
    n_strata: int
    time_at_risk: float
    """NaN for matched sets."""
    concordance: float
    absorbed: tuple[int, ...] = ()
    """The columns of the null space that move eta, but alike in all the rows of each set."""


@value_record
class FitStatistics:
    n_rows: int
    """That have weight."""
    deviance: float
    null_deviance: float
    pearson: float
    """Of the whitened residuals, if the errors are correlated."""
    scale: float
    criterion_scale: float
    """The one that REML or ML estimated beside the smoothing parameters, or else `scale`."""
    log_likelihood: float
    """NaN if the family has no likelihood."""
    n_certain: int
    """Rows whose fitted mean is at the edge of the family's range."""
    criterion: tuple[str, float]
    """The name and the value of what chose the smoothness."""
    design_effects: Mapping[str, float] = field(default_factory=dict)
    """By the labels of the terms whose smoothness allows for clusters or sampling weights."""
    events: EventStatistics | None = None

    @property
    def is_all_certain(self) -> bool:
        """Or so nearly all that nothing is known of the spread."""
        return self.n_certain > 0.99 * self.n_rows

    @property
    def is_mostly_certain(self) -> bool:
        return self.n_certain > self.n_rows / 2


@record
class _Rows:
    """Each question is a pass. `mean` is the response's."""

    predicted: Predicted
    likelihood: Likelihood
    mean: float

    def sums(self) -> tuple[float, float, float, int]:
        """The deviance, Pearson's statistic, Fletcher's term, and the rows that are certain."""
        likelihood, family = self.likelihood, self.likelihood.family
        least_variance = NO_INFORMATION * float(family.variance(np.array([self.mean]))[0])

        def of_chunk(frame: Table, eta: Floats) -> tuple[float, float, float, int]:
            y, weights, mu = y_of(frame), weights_of(frame), likelihood.mean(eta)
            is_certain, skew = family.variance(mu) < least_variance, 0.0
            if isinstance(likelihood, ClassLikelihood | Density):
                pearson = (own := likelihood.pearson_residuals(y, eta, weights)) @ own
            else:
                ratio = (y - mu) / np.maximum(likelihood.variance(eta, mu), np.finfo(float).tiny)
                pearson = weights @ (ratio * (y - mu))
                skew = float(family.variance_derivatives(mu)[0] @ ratio)
            if isinstance(likelihood, ClassLikelihood):
                is_certain = likelihood.is_certain(eta)
            return (
                float(likelihood.deviance_rows(y, eta, weights).sum()),
                float(pearson),
                skew,
                int(is_certain.sum()),
            )

        with np.errstate(over="ignore"):
            return self.predicted.total(of_chunk)

    def log_likelihood(self, scale: float) -> float:
        return self.predicted.total(partial(_log_likelihood, self.likelihood, scale=scale))


@value_record
class _LeastSquares:
    """The same answers from the cross-products, at no pass."""

    deviance: float
    saturated: float
    n_rows: int

    @classmethod
    def of(cls, solution: Solution) -> "_LeastSquares | None":
        """None for other fits, and where large effects have cancelled the deviance's digits."""
        loss, optimum = solution.loss, solution.unwhitened or solution.fit.optimum
        if loss.saturated is None:
            return None
        squares = optimum.information.diagonal() * optimum.coefficients**2
        has_intercept = loss.passes.layout.design.predictors[0].has_intercept
        if squares[int(has_intercept) :].sum() + loss.noise >= _MOST_CANCELLED * optimum.deviance:
            return None
        return cls(optimum.deviance, loss.saturated, solution.totals.n_rows)

    def sums(self) -> tuple[float, float, float, int]:
        return self.deviance, self.deviance, 0.0, 0

    def log_likelihood(self, scale: float) -> float:
        return self.saturated - (self.n_rows * math.log(scale) + self.deviance / scale) / 2


def measure(solution: Solution, edf: float, offset_edf: float = 0.0) -> FitStatistics:
    """`edf` includes `offset_edf`, which were spent on curves that the solution took as given."""
    loss, totals, likelihood = solution.loss, solution.totals, solution.loss.likelihood
    family = likelihood.family
    rows = _LeastSquares.of(solution) or _Rows(solution.predicted(), likelihood, totals.mean)
    deviance, pearson, skew, n_certain = rows.sums()
    squares, correlation = deviance, solution.correlation
    if correlation is not None:  # whitened
        squares = pearson = solution.fit.optimum.deviance
        skew = 0.0
    of_criterion = _criterion_scale(solution)
    if of_criterion and totals.n_rows > edf:
        of_criterion *= 1 + offset_edf / (totals.n_rows - edf)
    scale = _scale(solution, max(pearson, loss.noise), skew, edf, of_criterion)
    is_glm = not solution.penalties.is_penalized.any() and not likelihood.has_extra
    plugged_in = likelihood.reported_scale(
        deviance=max(squares, loss.noise),
        n_rows=totals.n_rows,
        total_weight=totals.weight,
        estimate=None if is_glm else of_criterion or scale,
    )
    log_likelihood = math.nan
    if has_likelihood(family, correlation):
        log_likelihood = rows.log_likelihood(plugged_in)
    if correlation is not None:
        log_likelihood += ((deviance - squares) / plugged_in - correlation.log_determinant) / 2
    return FitStatistics(
        n_rows=totals.n_rows,
        deviance=deviance,
        null_deviance=loss.null_deviance,
        pearson=pearson,
        scale=scale,
        criterion_scale=of_criterion or scale,
        log_likelihood=log_likelihood,
        n_certain=n_certain,
        criterion=reported_criterion(solution),
        design_effects=solution.design_effects,
    )


def _scale(
    solution: Solution, pearson: float, skew: float, edf: float, of_criterion: float | None
) -> float:
    likelihood, n_rows = solution.loss.likelihood, solution.totals.n_rows
    if likelihood.known_scale is not None:
        return likelihood.known_scale
    if n_rows - edf < 1e-3:
        raise SplinefitError(
            f"The fit uses all {n_rows:,} rows' degrees of freedom, which leaves nothing to "
            "estimate the error from. Use fewer terms, a smaller k, or a larger lam or span."
        )
    if likelihood.has_extra and of_criterion:
        return of_criterion
    scale = pearson / (n_rows - edf)
    if not solution.penalties.is_penalized.any():
        return scale  # Pearson's, as in glm
    return scale / max(1 + skew / n_rows, 0.1)  # Fletcher (2012), as in mgcv


def reported_criterion(solution: Solution) -> tuple[str, float]:
    """REML's flat prior is on the formula's own coefficients, not on the whitened ones."""
    name, value = solution.criterion.conventional(solution.optimum.trial.value)
    layout = solution.loss.passes.layout
    stretch = layout.whitening.leading(layout.design.n_parametric).log_determinant()
    return name, value - (name == "REML") * stretch


def _criterion_scale(solution: Solution) -> float | None:
    """The scale that REML or ML estimated beside the smoothing parameters."""
    if not isinstance(solution.criterion, MarginalLikelihood):
        return None
    return solution.criterion.profiled(solution.loss, solution.fit).scale


def _log_likelihood(likelihood: Likelihood, frame: Table, eta: Floats, scale: float) -> float:
    """With ``cbind(yes, no)`` the trials are the binomial's, and a prior weight repeats a row."""
    y, weights, trials = y_of(frame), weights_of(frame), trials_of(frame)
    rows = likelihood.log_likelihood(y, eta, weights if trials is None else trials, scale)
    return float(rows.sum() if trials is None else rows @ (weights / trials))
