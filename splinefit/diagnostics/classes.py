"""Unordered classes are checked one at a time, each as an event against all the rest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.designs.response import weights_of, with_response
from splinefit.diagnostics.influence import Influence
from splinefit.diagnostics.rows import FittedRows, with_others_held
from splinefit.likelihoods import response_model
from splinefit.likelihoods.classes import ClassLikelihood
from splinefit.likelihoods.parameters import likelihood_of


def by_predictor(rows: FittedRows) -> list[FittedRows]:
    """A binary event has the same score and weight as the linear predictor of its class."""
    model, likelihood = rows.model, rows.model.likelihood
    if not isinstance(likelihood, ClassLikelihood) or likelihood.family.is_ordered:
        return [rows]
    binomial, views = likelihood_of(response_model("binomial", None)), []
    for k in range(len(rows.eta)):
        own = replace(with_others_held(replace(model, parameter=k)), likelihood=binomial)
        y, eta = (rows.y == k + 1).astype(float), likelihood.log_odds(k + 1, rows.eta).values[None]
        weights = binomial.working(y, eta, weights_of(rows.frame), observed=False).weights[0, 0]
        frame = with_response(rows.frame, y)
        views.append(replace(rows, model=own, frame=frame, eta=eta, information=weights))
    return views


def greatest_influence(each: Sequence[Influence]) -> Influence:
    """Of each row, on any of the linear predictors."""
    shifts = np.max([own.shifts for own in each], axis=0)
    p_values = np.minimum(len(each) * np.min([own.p_values for own in each], axis=0), 1)
    flagged = np.unique(np.concatenate([own.flagged for own in each]))
    return Influence(shifts, p_values, flagged[np.argsort(-shifts[flagged], kind="stable")])


def pooled_events(rows: FittedRows) -> tuple[Floats, Floats, Floats]:
    """For every class in every row: its probability, whether it occurred, and the weight."""
    likelihood = rows.model.likelihood
    assert isinstance(likelihood, ClassLikelihood)
    occurred = rows.y == np.arange(likelihood.n_classes)[:, None]
    weights = np.tile(weights_of(rows.frame), likelihood.n_classes)
    return likelihood.probabilities(rows.eta).ravel(), occurred.ravel().astype(float), weights
