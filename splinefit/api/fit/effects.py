"""A fit as the table for a paper."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from splinefit import __version__, plots, prediction, reports
from splinefit.api import questions
from splinefit.api.arguments import public
from splinefit.api.fit.results import FitResults
from splinefit.errors import collecting_notes


class EffectMethods(FitResults):
    @public
    @questions.for_each_class
    def effects(
        self,
        at: Mapping[str, Any] | None = None,
        ref: Mapping[str, Any] | None = None,
        *,
        per: Any = None,
        by: Any = None,
        given: Mapping[str, Any] | None = None,
        average: Any = False,
        weights: Any = None,
        scale: str = "link",
        exponentiate: bool | None = None,
        level: float = 0.95,
        parameter: str | None = None,
    ) -> pd.DataFrame:
        """The table for a paper: a contrast of each variable, with its interval and tests.

        Parameters
        ----------
        at, ref : dict, optional
            By variable, the values to compare and their reference. By default the upper quartile
            is compared with the lower, and each level of a factor with its baseline. So is each
            bin of a step function, and a hinge has a comparison on each side.
        per : number, "sd" or dict, optional
            The step to compare in place of the quartiles, for all the numbers or by variable. On a
            curve it starts at `ref` or the median, but in an average at each row's own value.
        by : str, list of str or dict, optional
            Columns whose levels are subgroups, as for `curve`.
        given : dict, optional
            By variable, where to hold it when it interacts with another. By default a number is at
            its median, and there is a row for each level of a factor that has up to six.
            Combinations that the data lack are left out.
        average, weights, scale
            As for `contrast`. An average is over any variables that interact, unless they are in
            `by` or `given`.
        exponentiate : bool, optional
            Whether to give odds, rate or other ratios. By default, on the link scale if it allows.
        level : float, default 0.95
        parameter
            As for `curve`.

        Returns
        -------
        pandas.DataFrame
            ``variable``, ``contrast`` and ``given`` as text. Then the contrast's ``estimate``,
            ``std_error``, ``conf_low``, ``conf_high`` and ``p_value``, which are NaN if it
            is not estimable. Then the variable's ``df``, ``p_overall`` and ``p_nonlinear``, across
            all the terms that use it. A model with ``rcs`` also has their ``knots``, as text,
            and one with ``labels=`` has each variable's ``label``.
            With `by`, there are columns of the subgroups and two more tests. ``p_interaction`` is
            that the variable's whole curve on the link scale is the same in all of them, and
            ``p_heterogeneity`` that the estimates shown are.
            ``attrs["methods"]`` is a paragraph that describes the analysis, and
            ``attrs["effect"]`` says what the estimates are.
        """
        model = self._model.answering(parameter, scale, average is not False)
        averaging = questions.Averaging(average, weights)
        with collecting_notes():
            choices = questions.choices_of(
                model, at, ref, per, by, given, averaging, scale, exponentiate, level
            )
            table = questions.effects_table(model, choices)
        return _described(table, choices)

    @public
    @questions.for_each_class
    def subgroups(
        self,
        variable: str,
        at: Any = None,
        ref: Any = None,
        *,
        by: Any,
        per: Any = None,
        given: Mapping[str, Any] | None = None,
        average: Any = True,
        weights: Any = None,
        scale: str = "link",
        exponentiate: bool | None = None,
        level: float = 0.95,
        parameter: str | None = None,
    ) -> pd.DataFrame:
        """One variable's effect overall, and in the subgroups of each of some columns in turn.

        Parameters
        ----------
        variable : str
            Such as a trial's treatment. The formula needs its interaction with each of `by`.
        at, ref : optional
            Its values to compare, and their reference. The defaults are those of `effects`.
        by : str, list of str or dict
            The columns, with their values as for `curve`.
        per : number or "sd", optional
            The step to compare, as for `effects`.
        average : bool or DataFrame, default True
            As for `effects`, so that by default each effect is over its subgroup's own rows.
        given, weights, scale, exponentiate, level, parameter
            As for `effects`.

        Returns
        -------
        pandas.DataFrame
            As for `effects`, but ``variable`` is the column that makes the subgroups, or
            "(overall)", and ``given`` is its level. Its only tests are ``p_interaction`` and
            ``p_heterogeneity``. `splinefit.plot` draws its forest plot.
        """
        model = self._model.answering(parameter, scale, average is not False)
        name, averaging = (
            questions.variable_in_table(model, variable),
            questions.Averaging(average, weights),
        )
        at, ref, per = (None if own is None else {name: own} for own in (at, ref, per))
        with collecting_notes():
            choices = questions.choices_of(
                model, at, ref, per, by, given, averaging, scale, exponentiate, level
            )
            choices = replace(choices, only=name)
            table = questions.subgroups_table(model, choices)
        table = _described(table, choices)
        contrasts = list(table["contrast"].unique())
        title = f"Effect of {model.label_of(name)}" + f": {contrasts[0]}" * (len(contrasts) == 1)
        return replace(plots.recipe_of(table), x=["variable", "given"], title=title).attach(table)


def _described(table: pd.DataFrame, choices: prediction.EffectChoices) -> pd.DataFrame:
    measure = choices.measure
    table.attrs["effect"] = reports.measure_name(measure)
    table.attrs["methods"] = reports.describe_methods(measure.model, choices, version=__version__)
    return questions.as_forest(table, are_ratios=bool(measure.exponentiate), level=choices.level)
