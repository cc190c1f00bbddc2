"""The probabilities of classes: as estimated, as drawn, and as they are for a new observation."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.chunks import split
from splinefit.data.columns import Table
from splinefit.designs.design import Predictor
from splinefit.fitting.model import FittedModel
from splinefit.inference.bands import Band, posterior_draws
from splinefit.inference.estimates import Estimates, linearised
from splinefit.inference.intervals import Columns, interval, on_response_scale
from splinefit.likelihoods.classes import ClassLikelihood
from splinefit.prediction.draws import link_draws
from splinefit.prediction.predictions import (
    by_chunks,
    complete_chunks,
    linear_predictors,
    link_estimates,
)
from splinefit.prediction.predictive import predictive_covariance

_PAIRS_OF_NODES = 256
_CELLS = 1_000_000


def classes_of(model: FittedModel) -> ClassLikelihood:
    assert isinstance(model.likelihood, ClassLikelihood)
    return model.likelihood


def class_probabilities(
    model: FittedModel, frame: Table, predictors: Sequence[Predictor]
) -> Floats:
    """A row a class, with NaN where `frame` has a missing value."""
    eta = linear_predictors(model, frame, predictors)
    with np.errstate(invalid="ignore"):
        return classes_of(model).probabilities(eta)


def most_probable(probabilities: Floats) -> Floats:
    return np.where(np.isnan(probabilities[0]), np.nan, probabilities.argmax(axis=0))


def probability_columns(
    model: FittedModel, frame: Table, predictors: Sequence[Predictor], band: Band
) -> Columns:
    """Each has a row a class. An interval is symmetric in the log odds of its class."""
    likelihood = classes_of(model)
    quantities = [likelihood.probability_of(k) for k in range(likelihood.n_classes)]

    def log_odds(chunk: Table, large: bool = False) -> Iterable[Estimates]:
        found = [link_estimates(model, own, chunk, large=large) for own in predictors]
        return (linearised(model, quantity, found) for quantity in quantities)

    def of_chunk(chunk: Table, large: bool) -> Iterable[Floats]:
        return [row for own in log_odds(chunk, large) for row in (own.values, own.std_errors())]

    def every_row() -> Iterable[Estimates]:
        return (own for chunk in complete_chunks(model, frame) for own in log_odds(chunk))

    found = by_chunks(model, frame, of_chunk, 2 * len(quantities))
    columns = interval(found[::2], found[1::2], band.multiplier(model.test_df, every_row))
    return on_response_scale(columns, likelihood.link)


def probability_draws(
    model: FittedModel,
    predictors: Sequence[Predictor],
    table: Table,
    frame: Table,
    size: int,
    seed: int,
) -> Floats:
    """By class, row and draw. The one seed makes the draws of the predictors and cuts joint."""
    eta = np.array([link_draws(model, own, table, frame, size, seed) for own in predictors])
    return _with_drawn_cuts(model, eta, seed)


def drawn_classes(model: FittedModel, eta: Floats, seed: int, rng: np.random.Generator) -> Floats:
    """New responses, at draws of the linear predictors that were made with this `seed`."""
    at_most = _with_drawn_cuts(model, eta, seed).cumsum(axis=0)[:-1]
    return np.sum(at_most < rng.random(eta.shape[1:]), axis=0, dtype=float)


def _with_drawn_cuts(model: FittedModel, eta: Floats, seed: int) -> Floats:
    likelihood, size = classes_of(model), eta.shape[2]
    cuts = Estimates(likelihood.extra, model.covariance.extra_rows())
    with np.errstate(invalid="ignore"):
        extra = posterior_draws(model, cuts, np.random.default_rng(seed), size)
        return likelihood.drawn_probabilities(eta, extra)


def predictive_probabilities(
    model: FittedModel, frame: Table, predictors: Sequence[Predictor]
) -> Floats:
    """A row a class: averaged over the errors of the fit, and the effect of any new group."""
    likelihood, extra_rows = classes_of(model), model.covariance.extra_rows()
    axes = np.linalg.qr(extra_rows.T)[0]  # the errors that move the cuts
    of_extra, of_rest = np.split(_nodes(len(extra_rows) + len(predictors)), [len(extra_rows)])
    extra = likelihood.extra[:, None] + extra_rows @ axes @ of_extra

    def averaged(chunk: Table, large: bool) -> Floats:
        found = [link_estimates(model, own, chunk, large=large) for own in predictors]
        along = np.array([own.root @ axes for own in found])
        covariance = predictive_covariance(model, predictors, chunk, found)
        sizes, vectors = np.linalg.eigh(covariance.T - np.einsum("anx,bnx->nab", along, along))
        root = (vectors * np.sqrt(np.maximum(sizes, 0))[:, None]) @ vectors.transpose(0, 2, 1)
        errors = along @ of_extra + (root @ of_rest).transpose(1, 0, 2)
        eta = np.array([own.values for own in found])[:, :, None] + errors
        return likelihood.drawn_probabilities(eta, extra).mean(axis=2)

    def of_chunk(chunk: Table, large: bool) -> Iterable[Floats]:
        parts = split(chunk, _CELLS // (likelihood.n_classes * of_rest.shape[1]))
        return np.hstack([averaged(part, large) for part in parts])

    return by_chunks(model, frame, of_chunk, likelihood.n_classes)


@cache
def _nodes(n_dimensions: int) -> Floats:
    """Fixed normal draws whose first three moments are exact. A product rule would be too large."""
    half = np.random.default_rng(0).standard_normal((n_dimensions, _PAIRS_OF_NODES))
    half = np.linalg.solve(np.linalg.cholesky(half @ half.T / _PAIRS_OF_NODES), half)
    return np.hstack([half, -half])
