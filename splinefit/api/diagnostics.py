"""What `fit.check()` returns."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from splinefit import diagnostics, plots
from splinefit.api.arguments import public
from splinefit.designs.specification import Specification
from splinefit.errors import warn
from splinefit.summaries.checks import checks_document
from splinefit.summaries.document import Document
from splinefit.summaries.html import as_html
from splinefit.summaries.text import as_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from splinefit.diagnostics import Examination

_COLUMNS = ["check", "term", "fired", "statistic", "p_value", "finding", "remedy"]


@dataclass(frozen=True, eq=False, repr=False)
class Diagnostics:
    """The checks of a fit, which print as text and show as HTML. `Fit.check` makes them."""

    _examination: Examination
    _index: pd.Index[Any] | None
    _specification: Specification

    @property
    def _document(self) -> Document:
        return checks_document(self._examination, self._specification.term_label_of)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each check that was made, and for each term that it was made of.

        The columns are ``check``, ``term``, ``fired``, ``statistic`` (the size of the fault),
        ``p_value``, and ``finding`` and ``remedy``, which are empty unless it fired.
        """
        verdicts = self._examination.verdicts
        return pd.DataFrame([{**asdict(v), "fired": v.fired} for v in verdicts], columns=_COLUMNS)

    @property
    def findings(self) -> pd.DataFrame:
        """The rows of `table` that fired."""
        table = self.table
        return table[table["fired"]].reset_index(drop=True)

    @property
    def notes(self) -> tuple[str, ...]:
        """Which checks could not be made and why, and which faults the fit already allows for."""
        return self._examination.notes

    @property
    def influential_rows(self) -> pd.Index[Any]:
        """Their labels in the index of the data, the most influential first."""
        labels = self._influential_labels()
        if self._index is not None and self._index.isin(labels).sum() > len(labels):
            warn(
                "Other rows share these labels, so dropping them by label would drop those too. "
                "Fit to data.reset_index(drop=True)."
            )
        return labels

    def _influential_labels(self) -> pd.Index[Any]:
        rows, influence = self._examination.residuals_for("influential rows")
        positions = rows.positions[influence.flagged]
        return pd.Index(positions) if self._index is None else self._index[positions]

    @public
    def plot(self, *, ax: Any = None) -> Figure:
        """Draw the residuals' distribution, mean and spread, autocorrelation and influence.

        They are quantile residuals, randomised with a fixed seed if the response is discrete. A
        quasi family has no distribution, so it has Pearson's. Binomial fits and classes add a
        calibration plot. A Cox model has each term's effect against time, for up to ten terms,
        and then its deviance residuals and influence.

        Parameters
        ----------
        ax : sequence of matplotlib Axes, optional
            Four, or five with a calibration plot. A Cox model needs two, and one for each term.

        Returns
        -------
        matplotlib.figure.Figure
        """
        rows, influence = self._examination.residuals_for("a plot of the residuals")
        labels = self._influential_labels().tolist()
        if isinstance(rows, diagnostics.ExaminedEvents):
            return plots.plot_event_checks(rows, labels, ax)
        views = diagnostics.residual_views(rows, influence, labels, self._examination.correlogram)
        return plots.plot_diagnostics(views, self._specification.label_of, ax)

    def __repr__(self) -> str:
        return as_text(self._document)

    def _repr_html_(self) -> str:
        return as_html(self._document)
