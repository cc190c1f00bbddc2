"""Where a curve peaks."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from splinefit.api.arguments import generator, public
from splinefit.api.fit.core import FitCore
from splinefit.api.questions import Question, ask, read
from splinefit.api.tables import described
from splinefit.bases.options import flag
from splinefit.data.columns import Labels, Table
from splinefit.data.frames import to_pandas
from splinefit.errors import SplinefitError
from splinefit.inference.bands import Band
from splinefit.plots.recipe import Recipe
from splinefit.prediction.derivatives import require_curve
from splinefit.prediction.grids import cross
from splinefit.prediction.peaks import Peak, PeakSearch
from splinefit.prediction.reference_grid import stored, with_column


class Locating(FitCore):
    @public
    def peak(
        self,
        variable: str,
        *,
        trough: bool = False,
        within: Any = None,
        by: Any = None,
        given: Any = None,
        level: float = 0.95,
        smoothing_uncertainty: bool = False,
        seed: Any = 0,
    ) -> pd.DataFrame:
        """The value of a variable at which the fitted mean is highest, with an interval.

        Parameters
        ----------
        variable : str
        trough : bool, default False
            Find where it is lowest instead.
        within : pair of values, optional
            The stretch to search. By default the training range, or the period of a cyclic term.
        by, given, level, smoothing_uncertainty
            As for `curve`.
        seed : int or numpy.random.Generator, default 0
            Of the posterior draws whose peaks give the interval.

        Returns
        -------
        pandas.DataFrame
            A row a group. ``estimate``, ``std_error`` (in days, for dates), ``conf_low`` and
            ``conf_high`` are of the location, and ``height`` is the mean there. ``at_edge`` is
            true if it is an end of the range, ``edge_probability`` is the share of draws for which
            it is, and ``note`` says so in words. The held columns follow.
        """
        flag("trough", trough)
        band, rng = Band(level, smoothing_uncertainty=smoothing_uncertainty), generator(seed)
        question = ask(self._model, variable, None, by, given, band)
        name, like = question.axis.name, question.axis.marginal.like
        search, groups = _search(question, trough, within), cross(question.groups)
        peaks = [
            search.find(groups.take(slice(i, i + 1)), level, rng) for i in range(groups.n_rows)
        ]
        places = like([peak.estimate for peak in peaks])
        eta = question.reference_grid.estimates(with_column(groups, name, places)).values
        results = {
            "estimate": to_pandas(places),
            "std_error": [peak.std_error for peak in peaks],
            "conf_low": to_pandas(like([peak.conf_low for peak in peaks])),
            "conf_high": to_pandas(like([peak.conf_high for peak in peaks])),
            "height": self._model.estimate.model.mean(eta),
            "at_edge": [bool(peak.edge) for peak in peaks],
            "edge_probability": [peak.edge_probability for peak in peaks],
            "note": [_statement(peak, search, trough) for peak in peaks],
        }
        if not question.groups:
            groups = Table({"variable": Labels(np.zeros(1, dtype=np.intp), (name,))}, 1)
        table, names = question.table(groups, results)
        first, *others = (names[column] for column in groups.columns)
        recipe = Recipe(
            "effect",
            [first],
            f"{name} at the {'trough' if trough else 'peak'}",
            by=others,
            title=question.title,
            band=band.label,
        )
        return described(table, recipe)


def _search(question: Question, trough: bool, within: object) -> PeakSearch:
    """On the link scale, where only the variable's own terms can move the peak."""
    axis, model = question.axis, question.model
    reference_grid = question.reference_grid.changing_with(axis.name)
    require_curve(reference_grid, axis, question.points, "trough" if trough else "peak")
    sign = 1.0 if model.estimate.model.link.is_increasing != trough else -1.0
    known, period = stored(axis.marginal.values), axis.period
    search = PeakSearch(
        reference_grid, axis, sign, period or (known[0], known[-1]), period is not None
    )
    if within is None:
        return search
    ends = stored(read(model, axis, within, "within"))
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise SplinefitError(f"within= takes a lower and a higher value, not {within!r}.")
    return replace(search, ends=(ends[0], ends[1]), is_cycle=False)


def _statement(peak: Peak, search: PeakSearch, trough: bool) -> str:
    what, most = ("trough", "lowest") if trough else ("peak", "highest")
    low, high = search.ends
    if peak.edge:
        return f"{most} at the {peak.edge} edge: not a turning point"
    if search.is_cycle and (peak.conf_low < low or peak.conf_high > high):
        return "the interval wraps around the cycle"
    if not search.is_cycle and (peak.conf_low <= low or peak.conf_high >= high):
        return f"the interval reaches the edge: there may be no {what}"
    return ""
