"""Questions about a curve: its height, contrasts and slopes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from splinefit import plots, prediction
from splinefit.api import questions
from splinefit.api.arguments import derivative_order, public
from splinefit.api.fit.results import FitResults
from splinefit.api.tables import value_text
from splinefit.designs.marginals import stored
from splinefit.errors import SplinefitError, counted, require_choice, warn
from splinefit.inference.intervals import (
    SCALES,
)
from splinefit.inference.smoothing_uncertainty import band_for


class CurveMethods(FitResults):
    @public
    @questions.for_each_class
    def curve(
        self,
        variable: str,
        at: Any = None,
        *,
        by: Any = None,
        given: Any = None,
        average: Any = False,
        weights: Any = None,
        scale: str = "response",
        level: float = 0.95,
        band: str = "pointwise",
        smoothing_uncertainty: bool | None = None,
        parameter: str | None = None,
    ) -> pd.DataFrame:
        """The fitted mean along one variable, with the others held fixed or averaged over.

        Parameters
        ----------
        variable : str
            A column of the data that the model uses.
        at : value or sequence, optional
            Its values. By default each level, or 200 points over the training range, or over the
            period of a cyclic term.
        by : str, list of str or dict, optional
            Columns that give a curve for each level, or for each quartile of a number. A dict
            chooses the values, as in ``{"year": [2003, 2009]}``.
        given : dict, optional
            One value for any other column. The rest are held at their median or commonest level,
            but one that the factors determine, such as a subject's arm, follows them.
            A random effect is zero unless its groups are named here or in `by`.
        average : bool or DataFrame, default False
            Whether to give the mean over the training rows, or over these rows, in place of
            holding the other columns. Each row takes the values of `at` and `given`, and keeps
            its own other values, offset and random effects. Each level in `by` is then a subgroup,
            with the mean over its own rows. The link scale is the link of that mean.
        weights : str, array or 1, optional
            Of the rows of an average. By default they are any survey weights, trials or repeats.
        scale : {"response", "link"}
        level : float, default 0.95
        band : {"pointwise", "simultaneous"}
            A simultaneous band holds the whole curve over the training range, in all groups.
        smoothing_uncertainty : bool, optional
            Whether to allow for the smoothing parameters having been estimated. By default only a
            simultaneous band does, or any band of a fit with ``cluster=`` or ``survey=``.
        parameter : str, optional
            Of a model with several formulas, the parameter to ask about, such as "sigma". By
            default, the mean. With classes, the one to ask about; by default each in turn, in a
            column ``class``. The response scale is then its probability.

        Returns
        -------
        pandas.DataFrame
            The variable and the groups; ``estimate``, ``std_error``, ``conf_low`` and
            ``conf_high``; the held columns; and ``extrapolated``, which marks a row outside the
            data of its own level or group. What the data cannot determine is NaN.
            `splinefit.plot` draws it.
        """
        require_choice("scale", scale, SCALES)
        model = self._model.answering(parameter, scale, average is not False)
        asked = band_for(model, level, band, smoothing_uncertainty)
        question = questions.ask(model, variable, at, by, given, asked).averaged(
            questions.Averaging(average, weights)
        )
        table = questions.curve_table(question, scale)
        prediction.warn_of_levels(question.reference_grid, question.rows, question.chosen)
        return table

    @public
    @questions.for_each_class
    def contrast(
        self,
        variable: str,
        at: Any = None,
        ref: Any = None,
        *,
        exponentiate: bool = False,
        by: Any = None,
        given: Any = None,
        average: Any = False,
        weights: Any = None,
        scale: str = "link",
        level: float = 0.95,
        band: str = "pointwise",
        smoothing_uncertainty: bool | None = None,
        parameter: str | None = None,
    ) -> pd.DataFrame:
        """The change in the fit when a variable moves from `ref` to each value in `at`.

        Parameters
        ----------
        variable, at
            As for `curve`.
        ref : value, optional
            By default the median, or a factor's baseline level.
        exponentiate : bool, default False
            Give ratios: of odds for the logit link, of rates, risks or means for the log link, of
            hazards for cloglog, and of geometric means for a response such as ``log(y)`` or
            ``log10(y)``. With `average` they are marginal ratios, and on the response scale
            ratios of the means, such as risk ratios, whatever the link.
        scale : {"link", "response"}
            On the response scale it is a difference of means, by the delta method.
        by, given, average, weights, level, band, smoothing_uncertainty
            As for `curve`.
        parameter
            As for `curve`.

        Returns
        -------
        pandas.DataFrame
            As for `curve`, with ``ref``, and the ``statistic`` and ``p_value`` of no change at
            that one point. It shows only the held columns on which the answer depends.
        """
        model = self._model.answering(parameter, scale, average is not False)
        asked = band_for(model, level, band, smoothing_uncertainty)
        question = questions.ask(model, variable, at, by, given, asked).averaged(
            questions.Averaging(average, weights)
        )
        axis = question.axis
        reference = questions.reference_of(question, axis.name, ref)
        if at is None and not axis.is_discrete:
            through = np.union1d(stored(question.at), stored(reference))
            question = replace(question, at=axis.marginal.like(through))
        table = questions.comparison_table(question, axis.name, reference, scale, exponentiate)
        return questions.about_reference(table, model, question, reference, scale)

    @public
    @questions.for_each_class
    def difference(
        self,
        variable: str,
        at: Any = None,
        ref: Any = None,
        *,
        by: Any,
        exponentiate: bool = False,
        given: Any = None,
        average: Any = False,
        weights: Any = None,
        scale: str = "link",
        level: float = 0.95,
        band: str = "pointwise",
        smoothing_uncertainty: bool | None = None,
        parameter: str | None = None,
    ) -> pd.DataFrame:
        """Each group's curve along a variable, less that of the group `ref`.

        The difference includes any shift between the groups, as well as their shapes.

        Parameters
        ----------
        variable, at
            As for `curve`.
        ref : value, optional
            The group to compare with; by default the baseline level.
        by : str, list of str or dict
            The column of the groups. Any further columns each split the comparison. With
            `average`, all the rows are put in each compared group in turn.
        exponentiate, given, average, weights, scale, level, band, smoothing_uncertainty
            As for `contrast`.
        parameter
            As for `curve`.

        Returns
        -------
        pandas.DataFrame
            As for `contrast`.
        """
        model = self._model.answering(parameter, scale, average is not False)
        asked = band_for(model, level, band, smoothing_uncertainty)
        question = questions.ask(model, variable, at, by, given, asked)
        if not question.groups:
            raise SplinefitError("difference needs by=, the column whose groups are compared.")
        name, values = next(iter(question.groups.items()))
        reference = questions.reference_of(question, name, ref)
        others = values.take(stored(values) != stored(reference))
        if not len(others):
            raise SplinefitError(
                f"by= has no value of {name} but the reference, {value_text(reference)}. Give "
                "another value, or another ref=."
            )
        question = replace(question, groups={**question.groups, name: others}, compared=name)
        question = question.averaged(questions.Averaging(average, weights))
        return questions.marking_ranges(
            questions.comparison_table(question, name, reference, scale, exponentiate)
        )

    @public
    @questions.for_each_class
    def slopes(
        self,
        variable: str,
        at: Any = None,
        *,
        order: int = 1,
        by: Any = None,
        given: Any = None,
        average: Any = False,
        weights: Any = None,
        scale: str = "link",
        level: float = 0.95,
        band: str = "pointwise",
        smoothing_uncertainty: bool | None = None,
        parameter: str | None = None,
    ) -> pd.DataFrame:
        """The derivative of the fit, per unit of a column of the data, or per day for dates.

        Parameters
        ----------
        variable, at
            As for `curve`. For ``s(log(x))`` the derivative is in x.
        order : {1, 2}
        scale : {"link", "response"}
        by, given, average, weights, level, band, smoothing_uncertainty
            As for `curve`.
        parameter
            As for `curve`.

        Returns
        -------
        pandas.DataFrame
            As for `contrast`, without ``ref``.
        """
        require_choice("scale", scale, SCALES)
        model, order = (
            self._model.answering(parameter, scale, average is not False),
            derivative_order(order),
        )
        asked = band_for(model, level, band, smoothing_uncertainty)
        question = questions.ask(model, variable, at, by, given, asked).averaged(
            questions.Averaging(average, weights)
        )
        axis = question.axis
        question = question.changing_with(axis.name, scale)
        grid, rows = question.reference_grid, question.rows
        prediction.require_curve(grid, axis, rows, "slope")
        derivative = prediction.Derivative(grid, axis, order)
        columns = question.intervals(derivative.estimates, tested=True)
        prediction.warn_of_levels(grid, rows, question.chosen)
        is_known = grid.frame(rows).complete() & rows.complete() & derivative.is_estimable(rows)
        prediction.warn_of_inestimable(question.count_missing(np.where(is_known, 0.0, np.nan)))
        if count := int(np.sum(np.isnan(columns["estimate"]) & is_known)):
            warn(
                f"The curve jumps, turns a corner or is vertical in {counted(count, 'row')}, where "
                f"its derivative in {axis.name} is NaN."
            )
        label = plots.wording.slope_label(
            questions.quantity(model, scale), order, model.label_of(axis.name), question.at
        )
        table = question.answer(columns, label, reference=0.0)
        return questions.marking_ranges(table)
