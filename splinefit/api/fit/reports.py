"""A fit as a report."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from splinefit.api.arguments import public
from splinefit.api.fit.diagnostics import DiagnosticMethods
from splinefit.api.fit.effects import EffectMethods
from splinefit.api.fit.plots import PlotMethods
from splinefit.api.fit.summaries import SummaryMethods
from splinefit.plots.canvas import one_at_a_time
from splinefit.reports.content import Picture, compose
from splinefit.reports.writing import checked_path, write_report

_PANELS_A_FIGURE = 6
_MOST_PANELS = 60


class ReportMethods(DiagnosticMethods, EffectMethods, PlotMethods, SummaryMethods):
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
            title=f"Model of {self._model.label_of(self._model.response.label)}"
            if title is None
            else str(title),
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
