"""A fit's predictions, partial effects and draws."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pandas as pd

from splinefit import plots, prediction
from splinefit.api.arguments import generator, public
from splinefit.api.classes import (
    as_responses,
    class_draws,
    class_predictions,
    is_about_classes,
    rows_of_classes,
)
from splinefit.api.fit.results import FitResults
from splinefit.api.inputs import as_points, left_out_of, new_rows, under_own_names
from splinefit.api.lazy import by_partition
from splinefit.api.tables import described, prediction_table, tidy_table
from splinefit.api.weights import interval_weights
from splinefit.bases.options import whole_number
from splinefit.data.frames import column_names, read_table, row_index
from splinefit.errors import SplinefitError, about, require_choice
from splinefit.inference.bands import Band
from splinefit.inference.intervals import SCALES
from splinefit.inference.smoothing_uncertainty import band_for, widened
from splinefit.terms.functional.sums import SummedTerm
from splinefit.terms.limits import require_matrix
from splinefit.terms.parts import Linear
from splinefit.terms.term import Term
from splinefit.terms.variables import columns_of


class PredictionMethods(FitResults):
    @public
    @by_partition
    def predict(
        self,
        data: Any,
        *,
        scale: str = "response",
        random_effects: bool = True,
        exclude: str | Sequence[str] | None = None,
        parameter: str | None = None,
    ) -> pd.Series[float]:
        """Predict the mean of each row.

        Parameters
        ----------
        data : DataFrame or dict of columns
            The predictors and any offset. A row with a missing value gives NaN. So, with a warning,
            does one that the data cannot determine, such as an empty cell of an interaction.
        scale : {"response", "link"}
            The response scale is the mean, with any structural zeros, or for a Box-Cox family the
            median, or the most probable class. The link scale is the first linear predictor.
        random_effects : bool, default True
            If False they are left out, and their columns are not needed. A level that was not seen
            in training always has an effect of zero.
        exclude : str or list of str, optional
            Terms to set to zero, whose columns are then not needed: labels from `edf`, offsets, or
            columns, each of which stands for all that use it. A smooth is centred, so zero is its
            average. A factor is then at its first level, and a straight line at zero.
        parameter : str, optional
            Of a model with several formulas, the parameter to ask about, such as "sigma". By
            default, the mean. Of a model of classes, the class whose probability is wanted.

        Returns
        -------
        pandas.Series
            On the index of `data`.
        """
        require_choice("scale", scale, SCALES)
        if is_about_classes(model := self._model, scale, parameter):
            rows = rows_of_classes(model, data, random_effects, exclude=exclude)
            best = as_responses(
                model, prediction.most_probable(prediction.class_probabilities(model, *rows))
            )
            return pd.Series(best, index=row_index(data), name="estimate")
        model = self._model.answering(parameter, scale)
        frame, (predictor,) = new_rows(model, data, random_effects, exclude=exclude)
        eta = prediction.predictions.linear_predictor(model, frame, predictor)
        values = eta if scale == "link" else prediction.MeanRange.of(model).means(eta)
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
        exclude: str | Sequence[str] | None = None,
        interval: str = "confidence",
        weights: Any = None,
        band: str = "pointwise",
        smoothing_uncertainty: bool | None = None,
        parameter: str | None = None,
    ) -> pd.DataFrame:
        """Predict the mean of each row, with its standard error and confidence interval.

        The interval is made on the link scale and then transformed.

        Parameters
        ----------
        data, scale, random_effects, exclude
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
            simultaneous band does, or any band of a fit with ``cluster=`` or ``survey=``.
        parameter
            As for `predict`.

        Returns
        -------
        pandas.DataFrame
            ``estimate``, ``std_error``, ``conf_low`` and ``conf_high``, on the index of `data`.
            For classes they are of the probability of ``class``, which is the most probable. If
            those have no order, a prediction interval is the tuple of classes in ``pred_set``.
        """
        require_choice("scale", scale, SCALES)
        asked = band_for(self._model, level, band, smoothing_uncertainty)
        if is_about_classes(model := self._model, scale, parameter):
            observed = interval_weights(model, data, interval, scale, weights) is not None
            options = {"random_effects": random_effects, "exclude": exclude}
            return class_predictions(
                widened(model, asked), data, asked, observed=observed, **options
            )
        model = self._model.answering(parameter, scale)
        if parameter is not None and model.subject != "mean" and interval == "prediction":
            raise SplinefitError(
                f"A new observation is of the response, not of {parameter}. Leave out parameter=."
            )
        precisions = interval_weights(model, data, interval, scale, weights)
        rows = new_rows(
            model, data, random_effects, observed=precisions is not None, exclude=exclude
        )
        columns = prediction.prediction_columns(
            widened(model, asked), *rows, asked, scale, precisions
        )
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
        parameter: str | None = None,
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
            simultaneous band does, or any band of a fit with ``cluster=`` or ``survey=``.
        parameter
            As for `predict`.

        Returns
        -------
        pandas.DataFrame
            The term's variables, then ``estimate``, ``std_error``, ``conf_low`` and ``conf_high``.
            `splinefit.plot` draws it.
        """
        asked = band_for(self._model, level, band, smoothing_uncertainty)
        chosen = self._model.find(term, parameter)
        view, index = self._view(chosen, at)
        columns = prediction.partial_effects.effect_columns(
            self._model, view, asked, is_grid=at is None
        )
        table = tidy_table(view.points.shown, columns, index)
        return described(table, plots.term_recipe(self._model, chosen, table, asked.label))

    @public
    def partial_residuals(
        self,
        term: str,
        *,
        parameter: str | None = None,
    ) -> pd.Series[float]:
        """A term's partial effect plus the working residual, for each training row.

        Parameters
        ----------
        term : str
            As for `partial_effect`.
        parameter
            As for `predict`.

        Returns
        -------
        pandas.Series
            On the index of the data. NaN in dropped rows, and in other levels of a ``by=`` factor.
        """
        model, chosen = self._model, self._model.find(term, parameter)
        return self._by_row(
            lambda frame: prediction.partial_effects.partial_residuals(model, chosen, frame),
            "partial residuals",
        ).rename("partial_residual")

    def _view(
        self, term: Term, at: Any
    ) -> tuple[prediction.partial_effects.TermView, pd.Index[Any] | None]:
        if at is None:
            return prediction.partial_effects.view_on_grid(self._model, term), None
        if isinstance(term, SummedTerm):
            shown = [own.name for own in term.summed.smoothed]
            with about(term.label):
                points = term.points_at(read_table(at := as_points(at, shown), shown))
            return prediction.partial_effects.TermView(
                term.shown, points, centred=False
            ), row_index(at)
        names = columns_of(term.own_variables)
        with about(term.label):
            at = as_points(at, names)
        if isinstance(term.by, Linear) and set(term.data_columns) <= set(column_names(at)):
            names = term.data_columns
        table = self._model.design.read(at, names, held=True)
        return prediction.partial_effects.view_at(self._model, term, table), row_index(at)

    @public
    def draws(
        self,
        data: Any,
        *,
        size: int = 1000,
        scale: str = "response",
        random_effects: bool = True,
        exclude: str | Sequence[str] | None = None,
        smoothing_uncertainty: bool = False,
        seed: Any = 0,
        parameter: str | None = None,
    ) -> pd.DataFrame:
        """Draw the means of some rows jointly, for an interval on any function of them.

        Parameters
        ----------
        data, scale, random_effects, exclude, smoothing_uncertainty
            As for `predictions`. The table that `curve` returns will do as `data`. A group that the
            fit did not see gets an effect of its own in each draw, the same in all its rows. To
            match the intervals of a fit with ``cluster=`` or ``survey=``, ask for the smoothing
            uncertainty.
        size : int, default 1000
        seed : int or numpy.random.Generator, default 0
            The same seed gives the same curves, whatever the rows.
        parameter
            As for `predict`.

        Returns
        -------
        pandas.DataFrame
            On the index of `data`, with a column a draw. For classes, each row has the probability
            of each in turn, and the index gains the level ``class``.
        """
        require_choice("scale", scale, SCALES)
        size = whole_number("size", size, 1, prediction.MOST_DRAWS)
        model = widened(self._model, Band(smoothing_uncertainty=smoothing_uncertainty))
        stream = int(generator(seed).integers(2**63))
        if model.has_classes and scale == "response":
            options = {"random_effects": random_effects, "exclude": exclude}
            return class_draws(model, data, parameter, size, stream, **options)
        model = model.answering(parameter, scale)
        frame, (predictor,) = new_rows(
            model, data, random_effects, without=left_out_of(model, data), exclude=exclude
        )
        require_matrix(max(frame.n_rows, model.design.size), size, "Ask for fewer draws.")
        table = model.design.read(under_own_names(data), columns_of(predictor.variables))
        eta = prediction.link_draws(model, predictor, table, frame, size, stream)
        drawn = eta if scale == "link" else model.link.mean(eta)
        columns = pd.RangeIndex(size, name="draw")
        return pd.DataFrame(drawn, index=row_index(data), columns=columns, copy=False)
