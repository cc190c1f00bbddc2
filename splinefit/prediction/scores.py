"""How well a model predicts rows whose responses are known."""

from collections.abc import Iterable, Sequence

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.designs.design import Predictor
from splinefit.designs.response import weights_of, y_of
from splinefit.errors import SplinefitError, counted, warn
from splinefit.fitting.model import FittedModel
from splinefit.likelihoods.families.smooth_quantile import Quantile
from splinefit.prediction.calibration import calibration_line
from splinefit.prediction.classes import classes_of, predictive_probabilities
from splinefit.prediction.prediction_tables import predictive_of
from splinefit.prediction.predictions import (
    by_chunks,
    linear_predictors,
    link_estimates,
)
from splinefit.prediction.predictive import has_distribution
from splinefit.prediction.survival.scores import event_scores

_OF_ROWS = ("rmse", "mae", "mean_deviance", "log_score", "coverage", "width")
_SAME = 1e-12
"""Linear predictors that are this close, beside the largest, differ only by rounding."""


def scores(
    model: FittedModel, frame: Table, predictors: Sequence[Predictor], level: float
) -> dict[str, float]:
    """Over the complete rows that have weight, of a frame that is observed and has precisions."""
    frame = scored_rows(model, frame)
    if model.likelihood.couples_rows:
        return event_scores(model, frame, predictors)
    y, weights = y_of(frame), weights_of(frame)
    eta = linear_predictors(model, frame, predictors)
    if model.has_classes:
        return {"nobs": frame.n_rows, **_class_scores(model, frame, predictors, eta, level)}
    found = {"nobs": frame.n_rows, **_means_over_rows(model, frame, predictors, level)}
    if model.family.takes_trials:
        found["c_index"] = _c_index(eta[0], weights * y, weights * (1 - y))
        chance = model.likelihood.mean(eta)
        found["brier"] = np.average(y * (1 - chance) ** 2 + (1 - y) * chance**2, weights=weights)
    if isinstance(model.family, Quantile):
        found["pinball_loss"] = float(
            np.average(model.family.unit_deviance(y, eta[0]), weights=weights) / 2
        )
        found["share_below"] = np.average(y < eta[0], weights=weights)
    return found | calibration_line(model.likelihood, y, eta, weights)


def scored_rows(model: FittedModel, frame: Table) -> Table:
    """Those that are complete and have weight."""
    frame = frame.take(frame.complete() & (weights_of(frame) > 0))
    if not frame.n_rows:
        raise SplinefitError(
            "No row has the response, every predictor and a weight above zero, so there is "
            "nothing to score. Check the data."
        )
    require_in_range(model, frame)
    return frame


def require_in_range(model: FittedModel, frame: Table) -> None:
    family, y = model.family, y_of(frame)
    if len(impossible := y[~family.in_range(y)]):
        raise SplinefitError(
            f"The response {model.response.label} must be {family.response_range} for the "
            f"{family.name} family, but is not in {counted(len(impossible), 'row')} (such as "
            f"{impossible[0]:.6g}). Correct or drop those rows."
        )


def _means_over_rows(
    model: FittedModel, frame: Table, predictors: Sequence[Predictor], level: float
) -> dict[str, float]:
    """The errors are weighted, and the rest count rows."""
    likelihood, family = model.likelihood, model.family
    if not (family.has_likelihood and has_distribution(family)) and not isinstance(
        family, Quantile
    ):
        warn(
            f"The {family.name} family has no full distribution, so the scores that need one are "
            "NaN. Compare such fits by rmse, mae or mean_deviance."
        )

    def of_chunk(chunk: Table, large: bool) -> Iterable[Floats]:
        estimates = [link_estimates(model, own, chunk, large=large) for own in predictors]
        y, weights = y_of(chunk), weights_of(chunk)
        predictive = predictive_of(model, predictors, chunk, estimates)
        error = np.abs(y - likelihood.mean(predictive.eta))
        surprise = covered = width = np.full(len(y), np.nan)
        if family.has_likelihood:
            surprise = -predictive.log_density(y)
        if has_distribution(family):
            low, high = predictive.interval(level)
            slack = 1e-12 * np.abs(y)  # a proportion may be rounded to either side of its count
            width = high - low
            covered = np.where(np.isnan(width), np.nan, (low <= y + slack) & (y - slack <= high))
        deviance = likelihood.deviance_rows(y, predictive.eta, weights)
        return weights * error**2, weights * error, deviance, surprise, covered, width

    means = by_chunks(model, frame, of_chunk, len(_OF_ROWS)).mean(axis=1)
    means[:2] /= weights_of(frame).mean()
    means[0] = np.sqrt(means[0])
    return dict(zip(_OF_ROWS, means.tolist(), strict=True))


def _class_scores(
    model: FittedModel, frame: Table, predictors: Sequence[Predictor], eta: Floats, level: float
) -> dict[str, float]:
    """A miss is measured in classes, and so is the width of a prediction interval."""
    likelihood, y, weights = classes_of(model), y_of(frame), weights_of(frame)
    predictive = predictive_probabilities(model, frame, predictors)
    is_in = likelihood.prediction_set(predictive, level)
    occurred, miss = y == np.arange(len(is_in))[:, None], np.abs(y - likelihood.mean(eta))
    squares = np.sum((likelihood.probabilities(eta) - occurred) ** 2, axis=0)
    with np.errstate(divide="ignore"):
        found = {
            "accuracy": np.average(miss == 0, weights=weights),
            "mean_deviance": likelihood.deviance_rows(y, eta, weights).mean(),
            "log_score": -np.log(predictive[occurred]).mean(),
            "coverage": is_in[occurred].mean(),
            "width": is_in.sum(axis=0).mean(),
            "brier": np.average(squares, weights=weights),
        }
    if not likelihood.family.is_ordered:
        return found
    found["mae"] = np.average(miss, weights=weights)
    found["c_index"] = _ordinal_c_index(eta[0], occurred * weights)
    return found | calibration_line(likelihood, y, eta, weights)


def _ordinal_c_index(eta: Floats, weights: Floats) -> float:
    """Over all pairs of rows in different classes. `weights` has a row a class."""
    pairs = [
        (_c_index(eta, own, lower), own.sum() * lower.sum())
        for own, lower in zip(weights[1:], weights.cumsum(axis=0), strict=False)
    ]
    shares, counts = np.transpose(pairs)
    return float(np.nansum(shares * counts) / counts.sum()) if counts.any() else np.nan


def _c_index(eta: Floats, events: Floats, others: Floats) -> float:
    """The chance that an event has a higher `eta` than a non-event, with ties counted as half."""
    if not (events.any() and others.any()):
        return np.nan
    order = np.argsort(eta)
    ranks = np.append(0, np.cumsum(np.diff(eta[order]) > _SAME * np.abs(eta).max()))
    ones, zeros = np.bincount(ranks, events[order]), np.bincount(ranks, others[order])
    return float(ones @ (zeros.cumsum() - zeros / 2) / (ones.sum() * zeros.sum()))
