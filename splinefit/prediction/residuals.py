"""Fitted values, residuals and leverage of rows whose response is known."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.data.columns import Table
from splinefit.designs.layout import Layout
from splinefit.designs.response import weights_of, with_weight, y_of
from splinefit.designs.stretches import Stretch
from splinefit.fitting.model import FittedModel
from splinefit.fitting.quantile.batches import expected_working
from splinefit.inference.estimates import column_estimates
from splinefit.likelihoods import Likelihood
from splinefit.prediction.predictions import by_chunks, linear_predictors
from splinefit.prediction.survival.residuals import event_residuals, fitted_sets
from splinefit.terms.parts import is_large


def _response(likelihood: Likelihood, y: Floats, eta: Floats, weights: Floats) -> Floats:
    return likelihood.residuals(y, eta)


def _working(likelihood: Likelihood, y: Floats, eta: Floats, weights: Floats) -> Floats:
    return _ratio(likelihood.residuals(y, eta), likelihood.residual_slopes(eta))


def _pearson(likelihood: Likelihood, y: Floats, eta: Floats, weights: Floats) -> Floats:
    return likelihood.pearson_residuals(y, eta, weights)


def _deviance(likelihood: Likelihood, y: Floats, eta: Floats, weights: Floats) -> Floats:
    size = np.where(weights > 0, np.sqrt(likelihood.deviance_rows(y, eta, weights)), 0.0)
    return np.sign(likelihood.residuals(y, eta)) * size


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
    return linear_predictors(model, frame, model.design.predictors)


def residuals(model: FittedModel, frame: Table, kind: str) -> Floats:
    """If the likelihood couples the rows, `frame` must be that of training."""
    if model.likelihood.couples_rows:
        return event_residuals(fitted_sets(model, "residuals"), kind)
    eta = fitted_link(model, frame)
    return RESIDUALS[kind](model.likelihood, y_of(frame), eta, weights_of(frame))


class SerialResiduals(NamedTuple):
    """Of the rows that have weight, series by series and in the order of time."""

    rows: Integers
    """Their positions in the frame."""
    gaps: Floats
    """The steps since the row before, and infinity at the start of a series."""
    pearson: Floats
    whitened: Floats


def serial_residuals(model: FittedModel, frame: Table) -> SerialResiduals:
    """For a model with AR(1) errors, and a frame that holds whole series."""
    rows, later, gaps, a = _neighbours(model, frame)
    pearson = residuals(model, frame, "pearson")[rows]
    whitened, all_gaps = pearson.copy(), np.full(len(rows), np.inf)
    whitened[later] = (pearson[later] - a * pearson[later - 1]) / np.sqrt(1 - a**2)
    all_gaps[later] = gaps
    return SerialResiduals(rows, all_gaps, pearson, whitened)


def whitened_residuals(model: FittedModel, frame: Table) -> Floats:
    """In the order of `frame`. They are Pearson's if the errors are independent."""
    if model.correlation is None:
        return residuals(model, frame, "pearson")
    found, values = serial_residuals(model, frame), np.zeros(frame.n_rows)
    values[found.rows] = found.whitened
    return values


def _neighbours(model: FittedModel, frame: Table) -> tuple[Integers, Integers, Floats, Floats]:
    """The `Order` of the rows that have weight, and each pair's gap and correlation."""
    series, correlation = model.response.series, model.correlation
    assert series is not None
    assert correlation is not None
    counted = with_weight(frame)
    order = series.order(counted)
    gaps = correlation.step.gaps(series.neighbours(counted, order))
    rows = np.flatnonzero(weights_of(frame) > 0)[order.rows]
    return rows, order.later, gaps, correlation.decay.at(gaps)


def working_residuals(model: FittedModel, frame: Table) -> Floats:
    """Of the parameter that the model is about: each row's score over its information."""
    if model.parameter == 0 and not model.has_classes:
        return residuals(model, frame, "working")
    scores, weights = _scores_and_weights(model, frame)
    return scores / np.where(weights > 0, weights, np.nan)


def working_weights(model: FittedModel, frame: Table) -> Floats:
    """Fisher's, which are zero in rows that have no prior weight."""
    return _scores_and_weights(model, frame)[1]


def _scores_and_weights(model: FittedModel, frame: Table) -> Floats:
    found, counts, k = np.zeros((2, frame.n_rows)), weights_of(frame) > 0, model.parameter
    counted = frame.take(counts)
    eta = fitted_link(model, counted)
    _, scores, weights = expected_working(model.design, model.likelihood, counted, eta)
    found[:, counts] = scores[k], weights[k, k]
    return found


def leverage(model: FittedModel, frame: Table) -> Floats:
    """The diagonal of the influence matrix. With one linear predictor it sums to the total edf.

    It is that of the columns, plus that of each nonparametric part, as the df are counted.
    """
    if model.correlation is not None:
        return _serial_leverage(model, frame)
    if model.likelihood.couples_rows:
        sets = fitted_sets(model, "leverage")
        return sets.episodes.by_row(sets.leverage())
    terms, root = model.predictor.all_terms, model.posterior.inverse_root

    def of_chunk(chunk: Table, large: bool) -> Iterable[Floats]:
        return [column_estimates(model, terms, chunk, root, 1.0, large=large).std_errors() ** 2]

    of_columns = by_chunks(model, frame, of_chunk, 1)[0]
    per_weight = sum((term.nonparametric_leverage(frame) for term in terms), of_columns)
    return working_weights(model, frame) * per_weight


def _serial_leverage(model: FittedModel, frame: Table) -> Floats:
    """That of the whitened rows, which lies between 0 and 1 as the rows' own need not."""
    rows, later, _, a = _neighbours(model, frame)
    found, carried, follows = model.posterior, np.zeros(len(rows)), np.zeros(len(rows), dtype=bool)
    carried[later], follows[later] = a, True
    layout = Layout(model.design, is_large(len(rows), model.design.n_corner), found.whitening)
    V, values, done = layout.form_to_rows(found.factorization.inverse.selected()), [], 0
    whole = Stretch(frame.take(rows), follows, np.ones(len(rows), dtype=bool))
    for part in whole.split(layout.chunk_rows):
        X, roots = layout.rows(part.frame), np.sqrt(working_weights(model, part.frame))
        later = part.later
        a = carried[max(done - 1, 0) + later]
        own, before = np.array([roots[later], -a * roots[later - 1]]) / np.sqrt(1 - a**2)
        of_part = roots**2 * X.quadratic(V)[0, 0]
        of_part[later] = X.paired(later, own, before).quadratic(V)[0, 0]
        values.append(of_part[part.is_own])
        done += len(values[-1])
    in_frame = np.zeros(frame.n_rows)
    in_frame[rows] = np.concatenate(values)
    return in_frame
