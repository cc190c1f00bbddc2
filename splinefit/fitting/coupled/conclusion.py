"""The statistics of a fit with a coupled likelihood, and a warning if it has no finite optimum."""

import numpy as np

from splinefit.arrays import Floats
from splinefit.designs.response import Response
from splinefit.designs.survival.episodes import Episodes, outcomes_of
from splinefit.errors import Finding, SplinefitError, warn
from splinefit.fitting.coupled.loss import CoupledLoss
from splinefit.fitting.coupled.matrix import columns_times
from splinefit.fitting.posterior import Posterior
from splinefit.fitting.separation import HELD_BY_RIDGE, warn_of_levels
from splinefit.fitting.solver import Solution
from splinefit.fitting.statistics import (
    NO_INFORMATION,
    EventStatistics,
    FitStatistics,
    reported_criterion,
)
from splinefit.likelihoods.survival.concordance import concordance
from splinefit.terms.term import Term

_RUNAWAY = 100.0
"""A range of eta that no finite optimum has."""
_FARTHEST = 250.0


def measure_coupled(solution: Solution, episodes: Episodes) -> FitStatistics:
    n_rows = int(episodes.has_weight.sum())
    loss, fit = solution.loss, solution.fit
    assert isinstance(loss, CoupledLoss)
    coefficients = fit.coefficients
    _require_near_zero(loss.matrix.eta(coefficients))
    deviance = fit.optimum.deviance - float(coefficients @ (loss.ridge * coefficients))
    n_certain = 0
    is_held = np.sum(loss.ridge * fit.factorization.inverse.diagonal()) > HELD_BY_RIDGE
    if is_held or (not fit.converged and np.ptp(loss.matrix.times(coefficients)) > _RUNAWAY):
        before, after = (loss.derivatives(own).expected for own in (0 * coefficients, coefficients))
        n_certain = max(round(n_rows * float(np.mean(after < NO_INFORMATION * before))), 1)
    return FitStatistics(
        n_rows=n_rows,
        deviance=deviance,
        null_deviance=loss.null_deviance,
        pearson=np.nan,
        scale=1.0,
        criterion_scale=1.0,
        log_likelihood=-deviance / 2,
        n_certain=n_certain,
        criterion=reported_criterion(solution),
        design_effects=solution.design_effects,
        events=_event_statistics(loss, coefficients, episodes, solution.null_space),
    )


def _require_near_zero(eta: Floats) -> None:
    """Past this, the square of a hazard would overflow or vanish."""
    if max(eta.min(), -eta.max()) > _FARTHEST:
        raise SplinefitError(
            f"The linear predictor is about {eta.mean():,.0f} in every row, so its exponential is "
            "out of reach. An offset, or a number in by=, lags() or signal(), is far from zero. "
            "Subtract a typical value from it, or use center()."
        )


def _event_statistics(
    loss: CoupledLoss, coefficients: Floats, episodes: Episodes, null_space: Floats
) -> EventStatistics:
    events, _, strata, start, stop = outcomes_of(episodes.whole)
    design, frame = loss.passes.layout.design, episodes.frame
    moves = (np.abs(columns_times(design, frame, own)).max() for own in null_space.T)
    return EventStatistics(
        absorbed=tuple(j for j, move in enumerate(moves) if move > 1),
        n_events=int(events.sum()),
        n_strata=int(np.count_nonzero(np.bincount(strata))),
        time_at_risk=np.nan
        if stop is None
        else float(np.sum(stop - (0 if start is None else start))),
        concordance=concordance(loss.coupling, loss.matrix.eta(coefficients)),
    )


def warn_of_monotone_likelihood(
    response: Response, solution: Solution, posterior: Posterior, statistics: FitStatistics
) -> bool:
    """Name a term that only the fitter's weak prior holds. True if nothing is then known."""
    design = posterior.penalties.design
    if not statistics.n_certain:
        return False
    held = [term for term in design.terms if not term.is_random]
    factors = [t for t in held if t.is_parametric and all(v.levels for v in t.variables)]
    if sum(warn_of_levels(term, response, solution) for term in factors):
        return False
    # Whitening spreads a direction over the later columns, so look at the coefficients themselves.
    root, size = posterior.factorization.root.shared, design.size
    _, _, axes = np.linalg.svd(np.sqrt(solution.loss.ridge + np.zeros(size))[:, None] * root)
    direction = posterior.whitening @ (root @ axes[0])
    frames = solution.loss.passes.frames

    def spread(term: Term) -> float:
        own = direction[design.slices[term.label]]
        return frames.reduce(lambda frame: float(term.times(frame, own).std()), max)

    label = max(held, key=spread).label if held else "the model"
    statement = (
        f"{label} puts the events of {response.label} at one end of their sets, so its estimate "
        "is infinite or huge, and its intervals and tests mean nothing."
    )
    warn(Finding("separation", statement, label, "Simplify or remove it."))
    return statistics.deviance < 1e-3 * statistics.null_deviance
