"""A fit as the table for a paper."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from splinefit import __version__
from splinefit.api.arguments import public
from splinefit.api.fit.results import FitResults
from splinefit.api.questions.effects import by_variable, effects_table, steps_of, subgroups_of
from splinefit.api.questions.figures import as_forest
from splinefit.api.questions.populations import Averaging
from splinefit.bases.options import flag
from splinefit.errors import collecting_notes, require_choice
from splinefit.inference.intervals import SCALES, require_level
from splinefit.prediction.contrasts import Measure, has_natural_ratios
from splinefit.prediction.effects.table import EffectChoices
from splinefit.reports.measures import measure_name
from splinefit.reports.methods import describe_methods


class EffectMethods(FitResults):
    @public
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
        level = require_level(level)
        require_choice("scale", scale, SCALES)
        if exponentiate is None:
            exponentiate = scale == "link" and has_natural_ratios(model)
        averaging = Averaging(average, weights)
        measure = Measure(model, scale, flag("exponentiate", exponentiate), bool(averaging))
        effect = measure_name(measure)
        options = {"at": at, "ref": ref, "given": given}
        with collecting_notes():
            at, ref, given = (by_variable(model, name, value) for name, value in options.items())
            by, steps = subgroups_of(model, by, given), steps_of(model, per, at)
            population = averaging.population(model, ()) if averaging else None
            choices = EffectChoices(at, ref, given, measure, level, by, steps, population)
            table = effects_table(model, choices)
        table.attrs["effect"] = effect
        table.attrs["methods"] = describe_methods(model, choices, version=__version__)
        return as_forest(table, are_ratios=bool(exponentiate), level=level)
