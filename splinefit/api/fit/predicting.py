"""A fit's predictions and partial effects."""

from typing import Any

import pandas as pd

from splinefit.api.arguments import public
from splinefit.api.fit.core import FitCore
from splinefit.api.inputs import as_points
from splinefit.api.lazy import by_partition
from splinefit.api.tables import described, prediction_table, tidy_table
from splinefit.api.weights import interval_weights
from splinefit.data.columns import Table
from splinefit.data.frames import column_names, row_index
from splinefit.errors import about, require_choice
from splinefit.inference.intervals import SCALES
from splinefit.inference.smoothing_uncertainty import band_for, widened
from splinefit.plots.terms import term_recipe
from splinefit.prediction import partial_effects, predictions
from splinefit.prediction.prediction_tables import prediction_columns
from splinefit.prediction.predictive import new_group_variables
from splinefit.terms.parts import Linear
from splinefit.terms.term import Block
from splinefit.terms.variables import columns_of


class Predicting(FitCore):
    @public
    @by_partition
    def predict(
        self, data: Any, *, scale: str = "response", random_effects: bool = True
    ) -> "pd.Series[float]":
        """Predict the mean of each row.

        Parameters
        ----------
        data : DataFrame or dict of columns
            The predictors and any offset. A row with a missing value gives NaN.
        scale : {"response", "link"}
        random_effects : bool, default True
            If False they are left out, and their columns are not needed. A level that was not seen
            in training always has an effect of zero.

        Returns
        -------
        pandas.Series
            On the index of `data`.
        """
        require_choice("scale", scale, SCALES)
        eta = predictions.linear_predictor(self._model, *self._new_rows(data, random_effects))
        values = eta if scale == "link" else self._model.estimate.model.mean(eta)
        return pd.Series(values, index=row_index(data), name="estimate", copy=False)

    @public
    @by_partition
    def predictions(
        self,
        data: Any,
        *,
        level: float = 0.95,
        scale: str = "response",
        random_effects: bool = True,
        interval: str = "confidence",
        weights: Any = None,
        band: str = "pointwise",
        smoothing_uncertainty: bool | None = None,
    ) -> pd.DataFrame:
        """Predict the mean of each row, with its standard error and confidence interval.

        The interval is made on the link scale and then transformed.

        Parameters
        ----------
        data, scale, random_effects
            As for `predict`.
        level : float, default 0.95
        interval : {"confidence", "prediction"}
            "prediction" adds ``pred_low`` and ``pred_high``, between which a new observation
            falls. They allow for the error of the mean, and for the effect of a new group.
        weights : str, number or sequence, optional
            The weights or binomial trials of the new observations, for prediction intervals. By
            default they are read from `data` as they were in training.
        band : {"pointwise", "simultaneous"}
            Simultaneous confidence intervals hold the means of all the rows of `data` at once.
        smoothing_uncertainty : bool, optional
            Whether to allow for the smoothing parameters having been estimated. By default only a
            simultaneous band does.

        Returns
        -------
        pandas.DataFrame
            ``estimate``, ``std_error``, ``conf_low`` and ``conf_high``, on the index of `data`.
        """
        require_choice("scale", scale, SCALES)
        asked = band_for(self._model, level, band, smoothing_uncertainty)
        precisions = interval_weights(self._model, data, interval, scale, weights)
        rows = self._new_rows(data, random_effects, observed=precisions is not None)
        columns = prediction_columns(widened(self._model, asked), *rows, asked, scale, precisions)
        return prediction_table(columns, data, asked)

    @public
    def partial_effect(
        self,
        term: str,
        at: Any = None,
        *,
        level: float = 0.95,
        band: str = "pointwise",
        smoothing_uncertainty: bool | None = None,
    ) -> pd.DataFrame:
        """One term's effect on the link scale, centred to mean zero over the training rows.

        A factor's level that is separated has no finite effect, so its rows are left out of that
        mean.

        Parameters
        ----------
        term : str
            A label from `edf`, or a column that only one term uses.
        at : DataFrame, dict of columns or sequence, optional
            Values of the term's columns; a sequence if it has only one. By default, a grid over
            the training range, or over a cyclic term's period. Without values of its multiplier,
            a varying coefficient is shown as that coefficient, uncentred. So, on its default
            grid, is a signal.
        level : float, default 0.95
        band : {"pointwise", "simultaneous"}
            A simultaneous band holds the whole term over the training range, and at `at`.
        smoothing_uncertainty : bool, optional
            Whether to allow for the smoothing parameters having been estimated. By default only a
            simultaneous band does.

        Returns
        -------
        pandas.DataFrame
            The term's variables, then ``estimate``, ``std_error``, ``conf_low`` and ``conf_high``.
            `splinefit.plot` draws it.
        """
        asked = band_for(self._model, level, band, smoothing_uncertainty)
        block = self._model.design.find(term)
        view, index = self._view(block, at)
        columns = partial_effects.effect_columns(self._model, view, asked, is_grid=at is None)
        table = tidy_table(view.points.shown, columns, index)
        return described(table, term_recipe(self._model, block, table, asked.label))

    @public
    def partial_residuals(self, term: str) -> "pd.Series[float]":
        """A term's partial effect plus the working residual, for each training row.

        Parameters
        ----------
        term : str
            As for `partial_effect`.

        Returns
        -------
        pandas.Series
            On the index of the data. NaN in dropped rows, and in other levels of a ``by=`` factor.
        """
        model, block = self._model, self._model.design.find(term)
        return self._by_row(
            lambda frame: partial_effects.partial_residuals(model, block, frame),
            "partial residuals",
        ).rename("partial_residual")

    def _new_rows(
        self, data: Any, random_effects: bool, *, observed: bool = False
    ) -> tuple[Table, tuple[Block, ...]]:
        """The frame and the terms of a mean. A new observation also needs its random slopes."""
        design = self._model.design
        blocks = predictions.predicting_blocks(design, random_effects=random_effects)
        variables = predictions.predicting_variables(design, blocks)
        variables += new_group_variables(self._model) if observed else ()
        return predictions.new_frame(design, data, variables), blocks

    def _view(
        self, block: Block, at: Any
    ) -> tuple[partial_effects.TermView, "pd.Index[Any] | None"]:
        if at is None:
            return partial_effects.view_on_grid(self._model, block), None
        names = columns_of(partial_effects.own_variables(block))
        with about(block.label):
            at = as_points(at, names)
        if isinstance(block.by, Linear) and set(block.data_columns) <= set(column_names(at)):
            names = block.data_columns
        table = self._model.design.read(at, names)
        return partial_effects.view_at(self._model, block, table), row_index(at)
