"""Where along a variable a curve has its peak."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from splinefit.api.arguments import generator, public
from splinefit.api.fit.results import FitResults
from splinefit.api.questions.populations import Averaging
from splinefit.api.questions.question import Question, ask, read
from splinefit.api.tables import described
from splinefit.bases.options import flag
from splinefit.data.frames import to_pandas
from splinefit.designs.marginals import stored
from splinefit.errors import SplinefitError
from splinefit.inference.bands import Band
from splinefit.plots.recipe import Recipe
from splinefit.prediction.curves.derivatives import require_curve
from splinefit.prediction.curves.peaks import Peak, PeakSearch
from splinefit.prediction.estimability import warn_of_inestimable
from splinefit.prediction.reference_grid import with_column


class LocationMethods(FitResults):
    @public
    def peak(
        self,
        variable: str,
        *,
        trough: bool = False,
        within: Any = None,
        by: Any = None,
        given: Any = None,
        average: Any = False,
        weights: Any = None,
        level: float = 0.95,
        smoothing_uncertainty: bool = False,
        seed: Any = 0,
        parameter: str | None = None,
    ) -> pd.DataFrame:
        """The value of a variable at which the fitted mean is highest, with an interval.

        Parameters
        ----------
        variable : str
        trough : bool, default False
            Find where it is lowest instead.
        within : pair of values, optional
            The stretch to search. By default the training range, or the period of a cyclic term.
            Values outside the data of a group are skipped for that group.
        by, given, average, weights, level, smoothing_uncertainty
            As for `curve`.
        seed : int or numpy.random.Generator, default 0
            Of the posterior draws whose peaks give the interval.
        parameter
            As for `curve`.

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
        question = ask(
            self._model.answering(parameter, "response"), variable, None, by, given, band
        )
        question = question.averaged(Averaging(average, weights))
        name, like = question.axis.name, question.axis.marginal.like
        search, groups = (
            _search(question, trough, within),
            question.rows_at(question.axis.typical()),
        )
        each = [groups.take(slice(i, i + 1)) for i in range(groups.n_rows)]
        searches = [search.within_data(group) for group in each]
        peaks = [own.find(group, level, rng) for own, group in zip(searches, each, strict=True)]
        places = like([peak.estimate for peak in peaks])
        eta = question.reference_grid.estimates(with_column(groups, name, places)).values
        warn_of_inestimable(int(np.isnan(eta).sum()))
        results = {
            "estimate": to_pandas(places),
            "std_error": [peak.std_error for peak in peaks],
            "conf_low": to_pandas(like([peak.conf_low for peak in peaks])),
            "conf_high": to_pandas(like([peak.conf_high for peak in peaks])),
            "height": question.model.link.mean(eta),
            "at_edge": [bool(peak.edge) for peak in peaks],
            "edge_probability": [peak.edge_probability for peak in peaks],
            "note": [_statement(*pair, trough) for pair in zip(peaks, searches, strict=True)],
        }
        if not question.groups:
            results = {"variable": pd.Categorical([name]), **results}
        table, names = question.table(groups, list(question.groups), results, {})
        first, *others = [names[column] for column in question.groups] or ["variable"]
        recipe = Recipe(
            "effect",
            [first],
            f"{question.model.label_of(name)} at the {'trough' if trough else 'peak'}",
            by=others,
            title=question.title(groups),
            band=band.label,
        )
        return described(table, recipe.for_model(question.model))


def _search(question: Question, trough: bool, within: object) -> PeakSearch:
    """On the link scale, where only the variable's own terms can move the peak."""
    axis, model = question.axis, question.model
    reference_grid = question.reference_grid.changing_with(axis.name)
    require_curve(reference_grid, axis, question.rows, "trough" if trough else "peak")
    sign = 1.0 if model.link.is_increasing != trough else -1.0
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
