"""The probability of each class."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from splinefit import prediction
from splinefit.api.arguments import public
from splinefit.api.classes import CLASS, as_responses, rows_of_classes
from splinefit.api.fit.predictions import PredictionMethods
from splinefit.api.lazy import by_partition
from splinefit.data.frames import row_index
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.inference.intervals import Columns, transformed
from splinefit.inference.smoothing_uncertainty import band_for, widened


class ProbabilityMethods(PredictionMethods):
    @public
    @by_partition
    def probabilities(
        self,
        data: Any,
        *,
        level: float | None = None,
        random_effects: bool = True,
        exclude: str | Sequence[str] | None = None,
        smoothing_uncertainty: bool | None = None,
    ) -> pd.DataFrame:
        """The probability of each class, from an ordinal, multinomial or binomial fit.

        Parameters
        ----------
        data, random_effects, exclude
            As for `predict`.
        level : float, optional
            Give one, such as 0.95, for standard errors and pointwise intervals. An interval is
            made for the log odds of its class, and allows for the errors of any cuts.
        smoothing_uncertainty : bool, optional
            As for `predictions`.

        Returns
        -------
        pandas.DataFrame
            On the index of `data`, with a column a class. With `level`, it has each row of `data`
            in turn, once for each ``class``, with ``estimate``, ``std_error``, ``conf_low`` and
            ``conf_high``.
        """
        model, index = self._model, row_index(data)
        options: dict[str, Any] = {"random_effects": random_effects, "exclude": exclude}
        labels = _classes(model)
        if level is None:
            if model.has_classes:
                found = prediction.class_probabilities(
                    model, *rows_of_classes(model, data, **options)
                )
            else:
                event = self.predict(data, **options).to_numpy()
                found = np.array([1 - event, event])
            return pd.DataFrame(found.T, index, pd.Index(labels.categories, name=CLASS))
        if model.has_classes:
            band = band_for(model, level, "pointwise", smoothing_uncertainty)
            rows = rows_of_classes(model, data, **options)
            columns = prediction.probability_columns(widened(model, band), *rows, band)
        else:
            options |= {"level": level, "smoothing_uncertainty": smoothing_uncertainty}
            columns = _with_complement(self.predictions(data, **options))
        results = {name: own.T.ravel() for name, own in columns.items()}
        each = labels.take(np.tile(np.arange(len(labels)), len(index)))
        return pd.DataFrame({CLASS: each, **results}, index.repeat(len(labels)))


def _classes(model: FittedModel) -> Any:
    if model.has_classes:
        return as_responses(model, np.arange(prediction.classes_of(model).n_classes))
    if not model.family.takes_trials:
        raise SplinefitError(
            f"The {model.family.name} family has no classes. Use predict, or fit with family="
            '"ordinal", "multinomial" or "binomial".'
        )
    outcomes = model.response.outcomes
    if len(outcomes) == 2:
        names: Any = [outcome.label for outcome in reversed(outcomes)]
    else:
        names = outcomes[0].levels or ([False, True] if model.response.event == "True" else [0, 1])
    return pd.Categorical.from_codes([0, 1], pd.Index(names))


def _with_complement(table: pd.DataFrame) -> Columns:
    event = {name: table[name].to_numpy() for name in table.columns}
    other = transformed(event, lambda p: 1 - p, np.ones(len(table)))
    return {name: np.array([other[name], event[name]]) for name in event}
