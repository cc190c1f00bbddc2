"""The predictions of a fit to classes, as pandas objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from splinefit import prediction
from splinefit.api.inputs import left_out_of, new_rows, under_own_names
from splinefit.api.tables import prediction_table
from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.data.frames import row_index
from splinefit.designs.design import Predictor
from splinefit.fitting.model import FittedModel
from splinefit.inference.bands import Band
from splinefit.terms.limits import require_matrix
from splinefit.terms.variables import columns_of

CLASS = "class"


def is_about_classes(model: FittedModel, scale: str, parameter: object) -> bool:
    """As against one class's probability, or a linear predictor."""
    return model.has_classes and scale == "response" and parameter is None


def as_responses(model: FittedModel, values: Any) -> Any:
    """The classes at these positions, if the model has classes. Numbers stay as they are."""
    if not model.has_classes:
        return values
    family, codes = (
        prediction.classes_of(model).family,
        np.nan_to_num(values, nan=-1).astype(np.intp),
    )
    codes[codes >= len(family.classes)] = -1  # a row of no weight may be in another
    return pd.Categorical.from_codes(codes, pd.Index(family.classes), ordered=family.is_ordered)


def labelled(model: FittedModel, positions: Any) -> Any:
    """`as_responses` of a Series, which may be lazy."""
    none = as_responses(model, np.empty(0))
    codes = pd.Index(range(len(none.categories)), dtype=float)
    found = positions.astype(pd.CategoricalDtype(codes, none.ordered))
    return found.cat.rename_categories(none.categories)


def rows_of_classes(
    model: FittedModel, data: Any, random_effects: bool, **options: Any
) -> tuple[Table, list[Predictor]]:
    """As `new_rows`, with all the linear predictors."""
    joined = model.answering(prediction.classes_of(model).family.classes[0], "response")
    frame, found = new_rows(joined, data, random_effects, **options)
    return frame, found if options.get("observed") else model.design.separated(found[0])


def likeliest_columns(
    model: FittedModel, frame: Table, predictors: Sequence[Predictor], band: Band
) -> dict[str, Any]:
    """Each row's most probable class, and its probability."""
    columns = prediction.classes.probability_columns(model, frame, predictors, band)
    best, rows = columns["estimate"].argmax(axis=0), np.arange(frame.n_rows)
    labels = as_responses(model, prediction.classes.most_probable(columns["estimate"]))
    return {CLASS: labels, **{name: own[best, rows] for name, own in columns.items()}}


def class_predictions(
    model: FittedModel, data: Any, band: Band, *, observed: bool, **options: Any
) -> pd.DataFrame:
    """If a row is to be `observed`, there are also the classes in which it is likely to fall."""
    rows = rows_of_classes(model, data, observed=observed, **options)
    columns = likeliest_columns(model, *rows, band)
    if observed:
        columns |= _prediction_sets(
            model, prediction.classes.predictive_probabilities(model, *rows), band
        )
    return prediction_table(columns, data, band)


def _prediction_sets(model: FittedModel, probabilities: Floats, band: Band) -> dict[str, Any]:
    likelihood, is_known = prediction.classes_of(model), ~np.isnan(probabilities[0])
    is_in, family = likelihood.prediction_set(probabilities, band.level), likelihood.family
    if family.is_ordered:
        ends = is_in.argmax(axis=0), len(is_in) - 1 - is_in[::-1].argmax(axis=0)
        low, high = (as_responses(model, np.where(is_known, end, np.nan)) for end in ends)
        return {"pred_low": low, "pred_high": high}
    distinct, places = np.unique(is_in, axis=1, return_inverse=True)
    sets = np.full(distinct.shape[1] + 1, None)  # the last is for a row with a missing value
    for i, members in enumerate(distinct.T):
        sets[i] = tuple(family.classes[k] for k in np.flatnonzero(members))
    return {"pred_set": sets[np.where(is_known, places.ravel(), -1)]}


def class_draws(
    model: FittedModel, data: Any, parameter: object, size: int, seed: int, **options: Any
) -> pd.DataFrame:
    """Of one class's probability, or of all the classes of each row in turn."""
    family, index = prediction.classes_of(model).family, row_index(data)
    position = None if parameter is None else family.position_of(parameter)
    frame, predictors = rows_of_classes(model, data, without=left_out_of(model, data), **options)
    n_rows = max(frame.n_rows * len(family.classes), model.design.size)
    require_matrix(n_rows, size, "Ask for fewer draws.")
    names = columns_of(variable for own in predictors for variable in own.variables)
    table = model.design.read(under_own_names(data), names)
    drawn = prediction.classes.probability_draws(model, predictors, table, frame, size, seed)
    columns = pd.RangeIndex(size, name="draw")
    if position is not None:
        return pd.DataFrame(drawn[position], index, columns)
    labels = as_responses(model, np.tile(np.arange(len(drawn)), len(index)))
    found = pd.DataFrame(
        np.hstack(list(drawn)).reshape(-1, size), index.repeat(len(drawn)), columns
    )
    return found.set_index(pd.CategoricalIndex(labels, name=CLASS), append=True)
