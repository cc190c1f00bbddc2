"""A fit as a report."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from splinefit import plots, reports
from splinefit.api import questions
from splinefit.api.arguments import public
from splinefit.api.fit.diagnostics import DiagnosticMethods
from splinefit.api.fit.effects import EffectMethods
from splinefit.api.fit.plots import PlotMethods
from splinefit.api.fit.summaries import SummaryMethods
from splinefit.api.fit.validation import MOST_RESAMPLES, ValidationMethods
from splinefit.api.reported_effects import Effects, reported_effects
from splinefit.bases.options import is_number, whole_number
from splinefit.errors import SplinefitError
from splinefit.summaries.counts import count_facts

_PANELS_A_FIGURE = 6
_MOST_PANELS = 60
_FOREST_ROWS = range(3, 41)


class ReportMethods(
    DiagnosticMethods, EffectMethods, PlotMethods, SummaryMethods, ValidationMethods
):
    @public
    @plots.one_at_a_time
    def report(
        self,
        path: str | os.PathLike[str],
        *,
        title: str | None = None,
        at: Mapping[str, Any] | None = None,
        ref: Mapping[str, Any] | None = None,
        per: Any = None,
        by: Any = None,
        given: Mapping[str, Any] | None = None,
        average: Any = False,
        weights: Any = None,
        scale: str = "link",
        exponentiate: bool | None = None,
        level: float = 0.95,
        validate: Any = False,
    ) -> Path:
        """Write the model, its `effects`, figures, diagnostics, notes and versions to a file.

        Parameters
        ----------
        path : str or path
            ``.html`` gives one self-contained page, and ``.docx`` a Word document, which needs the
            extra ``word``. ``.md`` and ``.tex`` give Markdown and LaTeX, with their figures beside
            them. No file is replaced but `path` and its own figures.
        title : str, optional
        at, ref, per, by, given, average, weights, scale, exponentiate, level
            As for `effects`. The curves follow them too.
        validate : bool, int or DataFrame, default False
            Whether to add the scores of `validate`, which refits the model 200 times. Or give
            another number of resamples, or the table that it returned.

        Returns
        -------
        pathlib.Path
        """
        target = reports.checked_path(path)
        values = {"at": at, "ref": ref, "per": per, "by": by, "given": given}
        measure = {"average": average, "weights": weights, "scale": scale}
        options = {**values, **measure, "exponentiate": exponentiate, "level": level}
        tables = reported_effects({"": self}, options)
        diagnostics = self.check()
        found = reports.Findings(
            counts=list(count_facts(self._model)),
            methods=tables[0].table.attrs["methods"],
            effects=[
                reports.effects_section(own.table, own.title, level)
                for own in tables
                if len(own.table)
            ],
            effect_pictures=[picture for own in tables for picture in self._effect_pictures(own)],
            term_pictures=self._term_pictures(level),
            checks=diagnostics._document,
            obstacle=diagnostics._examination.obstacle,
            draw_residuals=diagnostics.plot,
            validation=self._validation(validate, level),
        )
        title = f"Model of {plots.outcome(self._model)}" if title is None else str(title)
        reports.write_report(
            reports.compose(title, self.summary(level=level)._document, found), target
        )
        return target

    def _validation(self, asked: Any, level: float) -> reports.Chapter | None:
        if pd.api.types.is_bool(asked):
            return reports.validation_chapter(self.validate(level=level)) if asked else None
        if is_number(asked):
            resamples = whole_number("validate", asked, 1, MOST_RESAMPLES)
            return reports.validation_chapter(self.validate(resamples=resamples, level=level))
        if isinstance(asked, pd.DataFrame) and list(asked) == ["apparent", "optimism", "corrected"]:
            return reports.validation_chapter(asked)
        raise SplinefitError(
            "validate= takes True, a number of resamples, or the table from fit.validate()."
        )

    def _effect_pictures(self, table: Effects) -> list[reports.Picture]:
        """A forest plot, and the curves of which the table has only a point or two."""
        _, model, options, effects = table
        tag = f"-{model.parameter + 1}" * bool(model.parameter)
        options = {**options, "exponentiate": plots.recipe_of(effects).log_y}
        curves = [
            plots.table_panel(self.contrast(name, **questions.curve_options(model, name, options)))
            for name in questions.curved_variables(model)[:_MOST_PANELS]
        ]
        caption = (
            f"{table.title} along each curve, against the value at the diamond, with "
            f"{100 * options['level']:g}% pointwise intervals. The histogram is of the rows."
        )
        forest = plots.table_panel(effects) if len(effects) else None
        return forest_pictures(forest, table.title, tag) + [
            reports.Picture(f"curves{i + 1}{tag}", caption, partial(plots.plot_panels, group))
            for i, group in enumerate(_a_page_each(curves))
        ]

    def _term_pictures(self, level: float) -> list[reports.Picture]:
        labels = [term.label for term in self._model.design.terms]
        caption = f"Partial effects on the link scale, with {100 * level:g}% pointwise intervals."
        shown = labels[:_MOST_PANELS]
        if len(shown) < len(labels):
            caption += f" Only the first {len(shown)} of {len(labels):,} terms are drawn."
        return [
            reports.Picture(f"terms{i + 1}", caption, partial(self.plot, group, level=level))
            for i, group in enumerate(_a_page_each(shown))
        ]


def _a_page_each(panels: list[Any]) -> list[list[Any]]:
    return [panels[i : i + _PANELS_A_FIGURE] for i in range(0, len(panels), _PANELS_A_FIGURE)]


def forest_pictures(panel: plots.Panel | None, title: str, tag: str) -> list[reports.Picture]:
    """None for a contrast or two, which the table shows as well, or for too many for a page."""
    if panel is None or (panel.table["contrast"] != "").sum() not in _FOREST_ROWS:
        return []
    caption = f"{title}, at each contrast of the table."
    return [reports.Picture(f"forest{tag}", caption, partial(plots.plot_panels, [panel]))]
