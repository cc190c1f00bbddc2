"""Fitted values, residuals and leverage of rows whose response is known."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.designs.response import weights_of, y_of
from splinefit.fitting.model import FittedModel
from splinefit.likelihoods import ExponentialFamily
from splinefit.prediction.predictions import linear_predictor, linear_predictor_and_error
from splinefit.terms.local import local_trend


def _response(model: ExponentialFamily, y: Floats, eta: Floats, weights: Floats) -> Floats:
    return y - model.mean(eta)


def _working(model: ExponentialFamily, y: Floats, eta: Floats, weights: Floats) -> Floats:
    return _ratio(y - model.mean(eta), model.mean_slope(eta))


def _pearson(model: ExponentialFamily, y: Floats, eta: Floats, weights: Floats) -> Floats:
    mu = model.mean(eta)
    return _ratio((y - mu) * np.sqrt(weights), np.sqrt(model.family.variance(mu)))


def _deviance(model: ExponentialFamily, y: Floats, eta: Floats, weights: Floats) -> Floats:
    size = np.where(weights > 0, np.sqrt(model.deviance_rows(y, eta, weights)), 0.0)
    return np.sign(y - model.mean(eta)) * size


def _ratio(residual: Floats, spread: Floats) -> Floats:
    """Zero where a row is fitted exactly and with certainty."""
    with np.errstate(divide="ignore"):
        return np.divide(residual, spread, out=np.zeros_like(residual), where=residual != 0)


RESIDUALS: dict[str, Callable[[ExponentialFamily, Floats, Floats, Floats], Floats]] = {
    "deviance": _deviance,
    "pearson": _pearson,
    "response": _response,
    "working": _working,
}


def fitted_link(model: FittedModel, frame: Table) -> Floats:
    return linear_predictor(model, frame, model.design.blocks)


def residuals(model: FittedModel, frame: Table, kind: str) -> Floats:
    eta = fitted_link(model, frame)
    return RESIDUALS[kind](model.estimate.model, y_of(frame), eta, weights_of(frame))


def leverage(model: FittedModel, frame: Table) -> Floats:
    """The diagonal of the influence matrix, which sums to the total edf."""
    eta, per_weight = fitted_link(model, frame), _leverage_per_weight(model, frame)
    weights, counts = np.zeros(frame.n_rows), weights_of(frame) > 0
    weights[counts] = model.estimate.model.working(
        y_of(frame)[counts], eta[counts], weights_of(frame)[counts], observed=False
    )[2]
    return weights * per_weight


def _leverage_per_weight(model: FittedModel, frame: Table) -> Floats:
    """That of the columns, plus that of each lo() term's own smoother, as its df are counted."""
    found = replace(model.estimate, inverse=model.estimate.penalized_inverse, remainders=())
    _, errors = linear_predictor_and_error(
        replace(model, estimate=found), frame, model.design.blocks
    )
    per_weight = errors**2 / model.scale
    for block in model.design.blocks:
        if (remainder := model.remainder_of(block)) and (trend := local_trend(block)):
            per_weight += remainder.own_at(trend.standardised(frame))
    return per_weight
