"""The last pass of a fit: its deviance, scale and log likelihood."""

import math
from dataclasses import dataclass

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.designs.response import trials_of, weights_of, y_of
from splinefit.errors import SplinefitError
from splinefit.fitting.criteria import MarginalLikelihood
from splinefit.fitting.solver import Solution
from splinefit.likelihoods import Family

_NO_INFORMATION = 1e-7
"""A row whose variance is below this share of that at the mean is fitted as a certainty."""


@dataclass(frozen=True)
class FitStatistics:
    n_rows: int
    """That have weight."""
    deviance: float
    null_deviance: float
    pearson: float
    scale: float
    criterion_scale: float
    """The one that REML or ML estimated beside the smoothing parameters, or else `scale`."""
    log_likelihood: float
    """NaN if the family has no likelihood."""
    n_certain: int
    """Rows whose fitted mean is at the edge of the family's range."""


def measure(solution: Solution, edf: float, offset_edf: float = 0.0) -> FitStatistics:
    """`edf` includes `offset_edf`, which were spent on curves that the solution took as given."""
    likelihood, fit, totals = solution.likelihood, solution.optimum.trial.fit, solution.totals
    model, family = likelihood.model, likelihood.model.family
    least_variance = _NO_INFORMATION * float(family.variance(np.array([totals.mean]))[0])

    def scale_sums(frame: Table, eta: Floats) -> tuple[float, float, float, int]:
        y, weights, mu = y_of(frame), weights_of(frame), model.mean(eta)
        variance = family.variance(mu)
        ratio = (y - mu) / np.maximum(variance, np.finfo(float).tiny)
        return (
            float(model.deviance_rows(y, eta, weights).sum()),
            float(weights @ (ratio * (y - mu))),
            float(family.variance_derivatives(mu)[0] @ ratio),
            int((variance < least_variance).sum()),
        )

    predicted = likelihood.passes.predicted(fit.coefficients)
    with np.errstate(over="ignore"):
        deviance, pearson, skew, n_certain = predicted.total(scale_sums)
    of_criterion = _criterion_scale(solution)
    if of_criterion and totals.n_rows > edf:
        of_criterion *= 1 + offset_edf / (totals.n_rows - edf)
    scale = _scale(solution, max(pearson, likelihood.noise), skew, edf, of_criterion)
    is_glm = not solution.penalties.is_penalized.any() and family.free_shape is None
    plugged_in = family._likelihood_scale(
        deviance=max(deviance, likelihood.noise),
        n_rows=totals.n_rows,
        total_weight=totals.weight,
        estimate=None if is_glm else of_criterion or scale,
    )
    log_likelihood = math.nan
    if family.has_likelihood:
        log_likelihood = predicted.total(
            lambda frame, eta: _log_likelihood(family, frame, model.mean(eta), plugged_in)
        )
    return FitStatistics(
        n_rows=totals.n_rows,
        deviance=deviance,
        null_deviance=likelihood.null_deviance,
        pearson=pearson,
        scale=scale,
        criterion_scale=of_criterion or scale,
        log_likelihood=log_likelihood,
        n_certain=n_certain,
    )


def _scale(
    solution: Solution, pearson: float, skew: float, edf: float, of_criterion: float | None
) -> float:
    family, n_rows = solution.likelihood.model.family, solution.totals.n_rows
    if family.known_scale is not None:
        return family.known_scale
    if n_rows - edf < 1e-3:
        raise SplinefitError(
            f"The fit uses all {n_rows:,} rows' degrees of freedom, which leaves nothing to "
            "estimate the error from. Use fewer terms, a smaller k, or a larger lam or span."
        )
    if family.free_shape is not None and of_criterion:
        return of_criterion
    scale = pearson / (n_rows - edf)
    if not solution.penalties.is_penalized.any():
        return scale  # Pearson's, as in glm
    return scale / max(1 + skew / n_rows, 0.1)  # Fletcher (2012), as in mgcv


def _criterion_scale(solution: Solution) -> float | None:
    """The scale that REML or ML estimated beside the smoothing parameters."""
    if not isinstance(solution.criterion, MarginalLikelihood):
        return None
    return solution.criterion.profiled(solution.likelihood, solution.optimum.trial.fit).scale


def _log_likelihood(family: Family, frame: Table, mu: Floats, scale: float) -> float:
    """With ``cbind(yes, no)`` the trials are the binomial's, and a prior weight repeats a row."""
    y, weights, trials = y_of(frame), weights_of(frame), trials_of(frame)
    rows = family.log_likelihood(y, mu, weights if trials is None else trials, scale)
    assert rows is not None
    return float(rows.sum() if trials is None else rows @ (weights / trials))
