"""A fit as the table for a paper, and as a report."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from splinefit import __version__
from splinefit.api.arguments import public
from splinefit.api.effects import by_variable, effects_table
from splinefit.api.fit.diagnostics import DiagnosticMethods
from splinefit.api.fit.plots import PlotMethods
from splinefit.api.fit.summaries import SummaryMethods
from splinefit.bases.options import flag
from splinefit.errors import collecting_notes
from splinefit.inference.intervals import require_level
from splinefit.plots.canvas import one_at_a_time
from splinefit.prediction.contrasts import has_natural_ratios
from splinefit.prediction.effects import EffectChoices
from splinefit.reports.content import Picture, compose
from splinefit.reports.methods import describe_methods, effect_name
from splinefit.reports.writing import checked_path, write_report

_PANELS_A_FIGURE = 6
_MOST_PANELS = 60


class ReportMethods(DiagnosticMethods, PlotMethods, SummaryMethods):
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
            all the terms that use it. A model with ``rcs`` also has their ``knots``, as text.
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
        return table

    @public
    @one_at_a_time
    def report(
        self,
        path: str | os.PathLike[str],
        *,
        title: str | None = None,
        at: Mapping[str, Any] | None = None,
        ref: Mapping[str, Any] | None = None,
        given: Mapping[str, Any] | None = None,
        exponentiate: bool | None = None,
        level: float = 0.95,
    ) -> Path:
        """Write the model, its `effects`, figures, diagnostics, notes and versions to a file.

        Parameters
        ----------
        path : str or path
            ``.html`` gives one self-contained page. ``.md`` and ``.tex`` give Markdown and LaTeX,
            with their figures beside them. No file is replaced but `path` and its own figures.
        title : str, optional
        at, ref, given, exponentiate, level
            As for `effects`.

        Returns
        -------
        pathlib.Path
        """
        target = checked_path(path)
        effects = self.effects(at, ref, given=given, exponentiate=exponentiate, level=level)
        diagnostics = self.check()
        content = compose(
            title=f"Model of {self._model.response.label}" if title is None else str(title),
            summary=self.summary(level=level)._document,
            effects=effects,
            level=level,
            term_pictures=self._term_pictures(level),
            examination=diagnostics._examination,
            draw_residuals=diagnostics.plot,
        )
        write_report(content, target)
        return target

    def _term_pictures(self, level: float) -> list[Picture]:
        """A few terms a figure, so that each fits a page."""
        labels = [term.label for term in self._model.design.terms]
        caption = f"Partial effects on the link scale, with {100 * level:g}% pointwise intervals."
        shown = labels[:_MOST_PANELS]
        if len(shown) < len(labels):
            caption += f" Only the first {len(shown)} of {len(labels):,} terms are drawn."
        groups = [shown[i : i + _PANELS_A_FIGURE] for i in range(0, len(shown), _PANELS_A_FIGURE)]
        return [
            Picture(f"terms{i + 1}", caption, partial(self.plot, group, level=level))
            for i, group in enumerate(groups)
        ]
