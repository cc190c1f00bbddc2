"""Where along a variable a curve has its peak, or crosses a value."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from splinefit import plots, prediction
from splinefit.api import questions
from splinefit.api.arguments import generator, public
from splinefit.api.fit.results import FitResults
from splinefit.api.tables import described
from splinefit.bases.options import flag
from splinefit.data.frames import to_pandas
from splinefit.designs.marginals import stored
from splinefit.errors import SplinefitError, require_choice
from splinefit.inference.bands import Band
from splinefit.inference.intervals import SCALES
from splinefit.inference.smoothing_uncertainty import band_for


class LocationMethods(FitResults):
    @public
    @questions.for_each_class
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
        question = questions.ask(
            self._model.answering(parameter, "response"), variable, None, by, given, band
        )
        question = question.averaged(questions.Averaging(average, weights))
        name, like = question.axis.name, question.axis.marginal.like
        search, groups = (
            _search(question, trough, within),
            question.rows_at(question.axis.typical()),
        )
        each = groups.each_row()
        searches = [search.within_data(group) for group in each]
        peaks = [own.find(group, level, rng) for own, group in zip(searches, each, strict=True)]
        places = like([peak.estimate for peak in peaks])
        eta = question.reference_grid.estimates(groups.with_columns({name: places})).values
        prediction.warn_of_inestimable(int(np.isnan(eta).sum()))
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
        recipe = plots.Recipe(
            "effect",
            [first],
            f"{question.model.label_of(name)} at the {'trough' if trough else 'peak'}",
            by=others,
            title=question.title(groups),
            band=band.label,
        )
        return described(table, recipe.for_model(question.model))

    @public
    @questions.for_each_class
    def crossing(
        self,
        variable: str,
        value: Any,
        *,
        ref: Any = None,
        exponentiate: bool = False,
        within: Any = None,
        by: Any = None,
        given: Any = None,
        average: Any = False,
        weights: Any = None,
        scale: str | None = None,
        level: float = 0.95,
        smoothing_uncertainty: bool | None = None,
        parameter: str | None = None,
    ) -> pd.DataFrame:
        """Where the fitted mean crosses a value, such as the dose at which the risk is 0.5.

        Parameters
        ----------
        variable : str
        value : float or sequence
            The heights to find.
        ref : value, optional
            With it, the heights are those of `contrast` against this value of the variable, such
            as an added risk of 0.1 over no dose.
        exponentiate : bool, default False
            With `ref`, whether the heights are ratios.
        within : pair of values, optional
            The stretch to search, which may go beyond the data. By default the training range, or
            the period of a cyclic term.
        scale : {"response", "link"}, optional
            Of the heights. By default the response scale, but the link scale for ratios.
        by, given, average, weights, level, smoothing_uncertainty, parameter
            As for `curve`.

        Returns
        -------
        pandas.DataFrame
            A row for each crossing of each ``value``, in each group. ``estimate`` is its place,
            with a ``std_error`` by the delta method (in days, for dates). From ``conf_low`` to
            ``conf_high`` the curve's band holds the value, which for a line is Fieller's interval.
            A limit beyond the search is NaN. ``direction`` is "rising" or "falling". A curve that
            does not cross has a NaN estimate, and is "above" or "below". ``note`` gives any
            reason for doubt, and the held columns follow.
        """
        if flag("exponentiate", exponentiate) and ref is None:
            raise SplinefitError("A ratio needs ref=, the value of the variable to compare with.")
        scale = ("link" if exponentiate else "response") if scale is None else scale
        require_choice("scale", scale, SCALES)
        averaging = questions.Averaging(average, weights)
        model = self._model.answering(parameter, scale, bool(averaging))
        band = band_for(model, level, "pointwise", smoothing_uncertainty)
        question = questions.ask(model, variable, None, by, given, band).averaged(averaging)
        axis = question.axis
        if ref is None:
            target = questions.Target.of_curve(question, value, scale)
        else:
            measure = prediction.Measure(model, scale, exponentiate, bool(averaging))
            reference = questions.reference_of(question, axis.name, ref)
            target = questions.Target.of_contrast(question, value, reference, measure)
        is_cycle = within is None and axis.period is not None
        return questions.crossing_table(target, _ends(question, within), is_cycle=is_cycle)


def _search(question: questions.Question, trough: bool, within: object) -> prediction.PeakSearch:
    """On the link scale, where only the variable's own terms can move the peak."""
    axis, model = question.axis, question.model
    reference_grid = question.reference_grid.changing_with(axis.name)
    prediction.require_curve(reference_grid, axis, question.rows, "trough" if trough else "peak")
    sign = 1.0 if model.link.is_increasing != trough else -1.0
    is_cycle = within is None and axis.period is not None
    return prediction.PeakSearch(reference_grid, axis, sign, _ends(question, within), is_cycle)


def _ends(question: questions.Question, within: object) -> tuple[float, float]:
    axis = question.axis
    if within is None:
        known = stored(axis.marginal.values)
        return axis.period or (known[0], known[-1])
    ends = stored(questions.read(question.model, axis, within, "within"))
    if len(ends) != 2 or not ends[0] < ends[1]:
        raise SplinefitError(f"within= takes a lower and a higher value, not {within!r}.")
    return ends[0], ends[1]


def _statement(peak: prediction.Peak, search: prediction.PeakSearch, trough: bool) -> str:
    what, most = ("trough", "lowest") if trough else ("peak", "highest")
    low, high = search.ends
    if peak.edge:
        return f"{most} at the {peak.edge} edge: not a turning point"
    if search.is_cycle and (peak.conf_low < low or peak.conf_high > high):
        return "the interval wraps around the cycle"
    if not search.is_cycle and (peak.conf_low <= low or peak.conf_high >= high):
        return f"the interval reaches the edge: there may be no {what}"
    return ""
