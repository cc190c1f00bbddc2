"""Fitted values, residuals and leverage of rows whose response is known."""

from collections.abc import Callable, Iterable

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.designs.response import weights_of, y_of
from splinefit.fitting.model import FittedModel
from splinefit.inference.estimates import column_estimates
from splinefit.likelihoods import Likelihood
from splinefit.prediction.predictions import by_chunks, linear_predictor


def _response(likelihood: Likelihood, y: Floats, eta: Floats, weights: Floats) -> Floats:
    return y - likelihood.mean(eta)


def _working(likelihood: Likelihood, y: Floats, eta: Floats, weights: Floats) -> Floats:
    return _ratio(y - likelihood.mean(eta), likelihood.link.slope(eta[0]))


def _pearson(likelihood: Likelihood, y: Floats, eta: Floats, weights: Floats) -> Floats:
    mu = likelihood.mean(eta)
    return _ratio((y - mu) * np.sqrt(weights), np.sqrt(likelihood.variance(eta, mu)))


def _deviance(likelihood: Likelihood, y: Floats, eta: Floats, weights: Floats) -> Floats:
    size = np.where(weights > 0, np.sqrt(likelihood.deviance_rows(y, eta, weights)), 0.0)
    return np.sign(y - likelihood.mean(eta)) * size


def _ratio(residual: Floats, spread: Floats) -> Floats:
    """Zero where a row is fitted exactly and with certainty."""
    with np.errstate(divide="ignore"):
        return np.divide(residual, spread, out=np.zeros_like(residual), where=residual != 0)


RESIDUALS: dict[str, Callable[[Likelihood, Floats, Floats, Floats], Floats]] = {
    "deviance": _deviance,
    "pearson": _pearson,
    "response": _response,
    "working": _working,
}


def fitted_link(model: FittedModel, frame: Table) -> Floats:
    """A row a linear predictor."""
    return np.array([linear_predictor(model, frame, own) for own in model.design.predictors])


def residuals(model: FittedModel, frame: Table, kind: str) -> Floats:
    eta = fitted_link(model, frame)
    return RESIDUALS[kind](model.likelihood, y_of(frame), eta, weights_of(frame))


def working_residuals(model: FittedModel, frame: Table) -> Floats:
    """Of the parameter that the model is about: each row's score over its information."""
    if model.parameter == 0:
        return residuals(model, frame, "working")
    scores, weights = _scores_and_weights(model, frame)
    return scores / np.where(weights > 0, weights, np.nan)


def working_weights(model: FittedModel, frame: Table) -> Floats:
    """Fisher's, which are zero in rows that have no prior weight."""
    return _scores_and_weights(model, frame)[1]


def _scores_and_weights(model: FittedModel, frame: Table) -> Floats:
    found, counts, k = np.zeros((2, frame.n_rows)), weights_of(frame) > 0, model.parameter
    counted = frame.take(counts)
    _, scores, weights = model.likelihood.working(
        y_of(counted), fitted_link(model, counted), weights_of(counted), observed=False
    )
    found[:, counts] = scores[k], weights[k, k]
    return found


def leverage(model: FittedModel, frame: Table) -> Floats:
    """The diagonal of the influence matrix. With one linear predictor it sums to the total edf.

    It is that of the columns, plus that of each nonparametric part, as the df are counted.
    """
    terms, root = model.predictor.all_terms, model.posterior.inverse_root

    def of_chunk(chunk: Table, large: bool) -> Iterable[Floats]:
        return [column_estimates(model, terms, chunk, root, 1.0, large=large).std_errors() ** 2]

    of_columns = by_chunks(model, frame, of_chunk, 1)[0]
    per_weight = sum((term.nonparametric_leverage(frame) for term in terms), of_columns)
    return working_weights(model, frame) * per_weight
