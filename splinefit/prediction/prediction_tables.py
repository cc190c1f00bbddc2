"""The intervals of new rows, a chunk at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.checks import numbers_of
from splinefit.data.columns import Numbers, Table
from splinefit.designs.design import Predictor
from splinefit.fitting.model import FittedModel
from splinefit.inference.bands import Band
from splinefit.inference.estimates import Estimates, linearised
from splinefit.inference.intervals import INTERVAL_NAMES, Columns, interval, on_response_scale
from splinefit.inference.satterthwaite import has_own_df, summed_df
from splinefit.prediction.predictions import by_chunks, complete_chunks, link_estimates
from splinefit.prediction.predictive import Predictive, predictive_covariance
from splinefit.prediction.valid_means import MeanRange

_PRECISIONS = "precisions"  # no variable's key can be this
_NAMES = (*INTERVAL_NAMES, "pred_low", "pred_high")


def prediction_columns(
    model: FittedModel,
    frame: Table,
    predictors: Sequence[Predictor],
    band: Band,
    scale: str,
    weights: Floats | None,
) -> Columns:
    """With `weights` there are prediction intervals too, for which `predictors` are all."""
    asked, valid, are_impossible = predictors[0], MeanRange.of(model), list[bool]()
    if model.quantity is not None and weights is not None:
        asked = replace(model.design, predictors=tuple(predictors)).joined(model.quantity)

    def every_row() -> Iterable[Estimates]:
        return (link_estimates(model, asked, chunk) for chunk in complete_chunks(model, frame))

    def of_chunk(chunk: Table, large: bool) -> Iterable[Floats]:
        estimates = [link_estimates(model, own, chunk, large=large) for own in predictors]
        found = estimates[0]
        if asked.quantity is not None and weights is not None:
            found = linearised(model, asked.quantity, estimates)
        columns = interval(found.values, found.std_errors(), multipliers(found))
        if scale == "response":
            are_impossible.append(valid.is_left_by(found.values))
            columns = on_response_scale(columns, model.link)
        if weights is None:
            return columns.values()
        return *columns.values(), *predictive_of(model, predictors, chunk, estimates).interval(
            band.level
        )

    multipliers = band.multipliers(model, every_row)
    rows, count = (frame, 4) if weights is None else (with_precisions(frame, weights), 6)
    results = by_chunks(model, rows, of_chunk, count)
    if any(are_impossible):
        valid.warn()
    return dict(zip(_NAMES, results, strict=False))


def predictive_of(
    model: FittedModel, predictors: Sequence[Predictor], chunk: Table, estimates: list[Estimates]
) -> Predictive:
    """Of complete rows that have precisions. There are `estimates` for each of `predictors`."""
    covariance = predictive_covariance(model, predictors, chunk, estimates)
    rows = np.array([own.values for own in estimates]), covariance, precisions_of(chunk)
    df: Floats | float = model.df_resid
    if model.likelihood.is_linear and has_own_df(model):
        of_mean = covariance[0, 0] * precisions_of(chunk)
        df = summed_df(model, estimates[0], of_mean / (of_mean + model.scale))
    return Predictive(model.likelihood, model.scale, df, *rows)


def with_precisions(frame: Table, precisions: Floats) -> Table:
    """With the weights or trials that set the spread of each row's distribution."""
    return frame.with_columns({_PRECISIONS: Numbers(precisions)})


def precisions_of(frame: Table) -> Floats:
    return numbers_of(frame[_PRECISIONS], _PRECISIONS)
