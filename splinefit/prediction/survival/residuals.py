"""The residuals of the training rows of a model that compares them in sets."""

import numpy as np
from scipy import special

from splinefit.arrays import Floats, Integers
from splinefit.designs.response import weights_of, y_of
from splinefit.designs.survival.episodes import Episodes
from splinefit.errors import SplinefitError
from splinefit.fitting.coupled.fitted import FittedSets
from splinefit.fitting.model import FittedModel
from splinefit.likelihoods.survival.risk_sets import Risks

EVENT_RESIDUALS = ("martingale", "schoenfeld")
"""Those that no other model has."""


def fitted_sets(model: FittedModel, purpose: str) -> FittedSets:
    found = model.posterior
    episodes = Episodes.in_training(model.design, model.response, model.rows_for(purpose))
    fit = found.whitening, found.whitened, found.factorization
    return FittedSets.of(episodes, model.design, model.likelihood, *fit)


def require_events(model: FittedModel, what: str) -> None:
    if not model.likelihood.couples_rows:
        raise SplinefitError(
            f"{what} is for a Cox model, and this is a {model.family.name} fit. Write "
            "Surv(time, event) on the left of the formula."
        )


def expected_events(sets: FittedSets) -> Floats:
    """Of each kept row, or NaN if it has no weight."""
    episodes = sets.episodes
    expected = episodes.by_row(sets.derivatives.expected / weights_of(episodes.frame))
    return np.where(episodes.has_weight, np.maximum(expected, 0), np.nan)


def event_residuals(sets: FittedSets, kind: str) -> Floats:
    """Of the events as counts. As in coxph, they are not multiplied by the weights.

    The working residual of a count has no bound, so the martingale residual stands for it, as in
    the partial residuals of Therneau, Grambsch and Fleming (1990, Biometrika 77).
    """
    events, expected = sets.episodes.by_row(y_of(sets.episodes.frame)), expected_events(sets)
    martingale = events - expected
    if kind == "pearson":
        return martingale / np.sqrt(np.maximum(expected, np.finfo(float).tiny))
    if kind == "deviance":
        return np.sign(martingale) * np.sqrt(2 * np.maximum(special.kl_div(events, expected), 0))
    return martingale


def schoenfeld_residuals(model: FittedModel) -> tuple[Integers, Floats]:
    """The events' places among the kept rows, and a row for each: a column a coefficient."""
    sets = fitted_sets(model, "residuals")
    risks = sets.derivatives
    if sets.outcomes.stop is None or not isinstance(risks, Risks):
        raise SplinefitError(
            "Schoenfeld residuals follow an effect over time, and matched sets have no times. Use "
            'kind="martingale" or "deviance".'
        )
    events, matrix, episodes = risks.sets.events, sets.matrix, sets.episodes
    whitened = matrix.each_column(risks.schoenfeld, len(events))
    values = model.posterior.whitening.triangular_inverse().T @ whitened
    return np.flatnonzero(episodes.has_weight)[episodes.rows[events]], values.T
