"""A fit as the table for a paper."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from splinefit import __version__
from splinefit.api.arguments import public
from splinefit.api.fit.results import FitResults
from splinefit.api.questions.effects import by_variable, effects_table
from splinefit.api.questions.figures import as_forest
from splinefit.bases.options import flag
from splinefit.errors import collecting_notes
from splinefit.inference.intervals import require_level
from splinefit.prediction.contrasts import has_natural_ratios
from splinefit.prediction.effects.table import EffectChoices
from splinefit.reports.methods import describe_methods, effect_name


class EffectMethods(FitResults):
    @public
    def effects(
        self,
        at: Mapping[str, Any] | None = None,
        ref: Mapping[str, Any] | None = None,
        *,
        given: Mapping[str, Any] | None = None,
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
        given : dict, optional
            By variable, where to hold it when it interacts with another. By default a number is at
            its median, and there is a row for each level of a factor that has up to six.
            Combinations that the data lack are left out.
        exponentiate : bool, optional
            Whether to give odds, rate or other ratios. By default, whenever the link allows.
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
            ``attrs["methods"]`` is a paragraph that describes the analysis, and
            ``attrs["effect"]`` says what the estimates are.
        """
        model, level = self._model.about(parameter), require_level(level)
        exponentiate = has_natural_ratios(model) if exponentiate is None else exponentiate
        flag("exponentiate", exponentiate)
        options = {"at": at, "ref": ref, "given": given}
        with collecting_notes():
            at, ref, given = (by_variable(model, name, value) for name, value in options.items())
            table = effects_table(model, EffectChoices(at, ref, given, exponentiate, level))
        table.attrs["effect"] = effect_name(model, exponentiate)
        table.attrs["methods"] = describe_methods(
            model, level=level, exponentiated=exponentiate, version=__version__
        )
        return as_forest(table, are_ratios=bool(exponentiate), level=level)
