"""The intervals of new rows, and the scores of held-out ones, a chunk at a time."""

from collections.abc import Iterable, Sequence

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Numbers, Table
from splinefit.designs.design import Predictor
from splinefit.errors import SplinefitError, counted, warn
from splinefit.fitting.model import FittedModel
from splinefit.inference.bands import Band
from splinefit.inference.estimates import Estimates
from splinefit.inference.intervals import Columns, interval, on_response_scale
from splinefit.linalg import row_dots
from splinefit.prediction.predictions import by_chunks, complete_chunks, link_estimates
from splinefit.prediction.predictive import Predictive, has_distribution, new_group_variance

# No variable's key can be one of these.
_Y, _WEIGHTS, _PRECISIONS = "y", "weights", "precisions"
_NAMES = ("estimate", "std_error", "conf_low", "conf_high", "pred_low", "pred_high")
_SCORES = ("rmse", "mae", "mean_deviance", "log_score", "coverage", "width")


def prediction_columns(
    model: FittedModel,
    frame: Table,
    predictors: Sequence[Predictor],
    band: Band,
    scale: str,
    weights: Floats | None,
) -> Columns:
    """Of the first of `predictors`. With `weights`, all of them give prediction intervals too."""

    def every_row() -> Iterable[Estimates]:
        return (
            link_estimates(model, predictors[0], chunk) for chunk in complete_chunks(model, frame)
        )

    def of_chunk(chunk: Table, large: bool) -> Iterable[Floats]:
        estimates = [link_estimates(model, own, chunk, large=large) for own in predictors]
        columns = interval(estimates[0].values, estimates[0].std_errors(), multiplier)
        if scale == "response":
            columns = on_response_scale(columns, model.link)
        if weights is None:
            return columns.values()
        return *columns.values(), *_predictive(model, predictors, chunk, estimates).interval(
            band.level
        )

    multiplier = band.multiplier(model.test_df, every_row)
    if weights is None:
        return dict(zip(_NAMES, by_chunks(model, frame, of_chunk, 4), strict=False))
    weighted = Table({**frame.columns, _PRECISIONS: Numbers(weights)}, frame.n_rows)
    return dict(zip(_NAMES, by_chunks(model, weighted, of_chunk, 6), strict=True))


def scores(
    model: FittedModel,
    frame: Table,
    predictors: Sequence[Predictor],
    y: Floats,
    weights: Floats,
    precisions: Floats,
    level: float,
) -> dict[str, float]:
    """Over the complete rows that have weight. The errors are weighted; the rest count rows.

    `precisions` are the weights or trials that set the spread of each row's distribution.
    """
    likelihood, family = model.likelihood, model.family
    observed = {_Y: Numbers(y), _WEIGHTS: Numbers(weights), _PRECISIONS: Numbers(precisions)}
    frame = Table({**frame.columns, **observed}, frame.n_rows)
    frame = frame.take(frame.complete() & (weights > 0))
    _check_held_out(model, frame)

    def of_chunk(chunk: Table, large: bool) -> Iterable[Floats]:
        estimates = [link_estimates(model, own, chunk, large=large) for own in predictors]
        y, weights = _numbers(chunk, _Y), _numbers(chunk, _WEIGHTS)
        predictive = _predictive(model, predictors, chunk, estimates)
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

    means = by_chunks(model, frame, of_chunk, len(_SCORES)).mean(axis=1)
    means[:2] /= _numbers(frame, _WEIGHTS).mean()
    means[0] = np.sqrt(means[0])
    return {"nobs": frame.n_rows, **dict(zip(_SCORES, means.tolist(), strict=True))}


def _check_held_out(model: FittedModel, frame: Table) -> None:
    family, y = model.family, _numbers(frame, _Y)
    if not frame.n_rows:
        raise SplinefitError(
            "No row has the response, every predictor and a weight above zero, so there is "
            "nothing to score. Check the data."
        )
    if len(impossible := y[~family.in_range(y)]):
        raise SplinefitError(
            f"The response {model.response.label} must be {family.response_range} for the "
            f"{family.name} family, but is not in {counted(len(impossible), 'row')} (such as "
            f"{impossible[0]:.6g}). Correct or drop those rows."
        )
    if not (family.has_likelihood and has_distribution(family)):
        warn(
            f"The {family.name} family has no full distribution, so the scores that need one are "
            "NaN. Compare such fits by rmse, mae or mean_deviance."
        )


def _predictive(
    model: FittedModel, predictors: Sequence[Predictor], chunk: Table, estimates: list[Estimates]
) -> Predictive:
    covariance = np.array([[row_dots(a.root, b.root) for b in estimates] for a in estimates])
    for k, (predictor, own) in enumerate(zip(predictors, estimates, strict=True)):
        covariance[k, k] = own.std_errors() ** 2 + new_group_variance(model, predictor, chunk)
    rows = np.array([own.values for own in estimates]), covariance, _numbers(chunk, _PRECISIONS)
    return Predictive(model.likelihood, model.scale, model.df_resid, *rows)


def _numbers(frame: Table, name: str) -> Floats:
    column = frame[name]
    assert isinstance(column, Numbers)
    return column.values
