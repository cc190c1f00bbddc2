"""Questions about a curve: its height, contrasts, slopes and peak."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from splinefit.api.arguments import derivative_order, generator, public
from splinefit.api.fit.results import FitResults
from splinefit.api.questions import Question, ask, read, read_one
from splinefit.api.tables import described, value_text
from splinefit.bases.options import flag
from splinefit.data.columns import Column
from splinefit.data.frames import to_pandas
from splinefit.designs.marginals import stored
from splinefit.errors import SplinefitError, counted, require_choice, warn
from splinefit.fitting.model import FittedModel
from splinefit.inference.bands import Band
from splinefit.inference.intervals import (
    SCALES,
    on_response_scale,
    with_tests,
)
from splinefit.inference.smoothing_uncertainty import band_for
from splinefit.plots import wording
from splinefit.plots.recipe import Recipe
from splinefit.prediction.contrasts import as_ratios, default_reference, require_ratio
from splinefit.prediction.derivatives import Derivative, require_curve
from splinefit.prediction.estimability import warn_of_inestimable
from splinefit.prediction.extrapolation import warn_of_levels
from splinefit.prediction.peaks import Peak, PeakSearch
from splinefit.prediction.reference_grid import with_column


class CurveMethods(FitResults):
    @public
    def curve(
        self,
        variable: str,
        at: Any = None,
        *,
        by: Any = None,
        given: Any = None,
        scale: str = "response",
        level: float = 0.95,
        band: str = "pointwise",
        smoothing_uncertainty: bool | None = None,
        parameter: str | None = None,
    ) -> pd.DataFrame:
        """The fitted mean along one variable, with the others held fixed.

        Parameters
        ----------
        variable : str
            A column of the data that the model uses.
        at : value or sequence, optional
            Its values. By default each level, or 200 points over the training range, or over the
            period of a cyclic term.
        by : str, list of str or dict, optional
            Columns that give a curve for each level, or for each quartile of a number. A dict
            chooses the values, as in ``{"year": [2003, 2009]}``.
        given : dict, optional
            One value for any other column. The rest are held at their median or commonest level,
            but one that the factors determine, such as a subject's arm, follows them.
            A random effect is zero unless its groups are named here or in `by`.
        scale : {"response", "link"}
        level : float, default 0.95
        band : {"pointwise", "simultaneous"}
            A simultaneous band holds the whole curve over the training range, in all groups.
        smoothing_uncertainty : bool, optional
            Whether to allow for the smoothing parameters having been estimated. By default only a
            simultaneous band does, or any band of a fit with ``cluster=`` or ``survey=``.
        parameter : str, optional
            Of a model with several formulas, the parameter to ask about, such as "sigma". By
            default, the mean.

        Returns
        -------
        pandas.DataFrame
            The variable and the groups; ``estimate``, ``std_error``, ``conf_low`` and
            ``conf_high``; the held columns; and ``extrapolated``, which marks a row outside the
            data of its own level or group. What the data cannot determine is NaN.
            `splinefit.plot` draws it.
        """
        require_choice("scale", scale, SCALES)
        model = self._model.about(parameter)
        asked = band_for(model, level, band, smoothing_uncertainty)
        question = ask(model, variable, at, by, given, asked)
        table = curve_table(question, scale)
        warn_of_levels(question.reference_grid, question.rows, question.chosen)
        return table

    @public
    def contrast(
        self,
        variable: str,
        at: Any = None,
        ref: Any = None,
        *,
        exponentiate: bool = False,
        by: Any = None,
        given: Any = None,
        scale: str = "link",
        level: float = 0.95,
        band: str = "pointwise",
        smoothing_uncertainty: bool | None = None,
        parameter: str | None = None,
    ) -> pd.DataFrame:
        """The change in the fit when a variable moves from `ref` to each value in `at`.

        Parameters
        ----------
        variable, at
            As for `curve`.
        ref : value, optional
            By default the median, or a factor's baseline level.
        exponentiate : bool, default False
            Give ratios: of odds for the logit link, of rates, risks or means for the log link, of
            hazards for cloglog, and of geometric means for a response such as ``log(y)`` or
            ``log10(y)``.
        scale : {"link", "response"}
            On the response scale it is a difference of means, by the delta method.
        by, given, level, band, smoothing_uncertainty
            As for `curve`.
        parameter
            As for `curve`.

        Returns
        -------
        pandas.DataFrame
            As for `curve`, with ``ref``, and the ``statistic`` and ``p_value`` of no change at
            that one point. It shows only the held columns on which the answer depends.
        """
        model = self._model.about(parameter)
        asked = band_for(model, level, band, smoothing_uncertainty)
        question = ask(model, variable, at, by, given, asked)
        axis = question.axis
        reference = _reference(question, axis.name, ref)
        if at is None and not axis.is_discrete:
            through = np.union1d(stored(question.at), stored(reference))
            question = replace(question, at=axis.marginal.like(through))
        return _compared(question, axis.name, reference, scale, exponentiate)

    @public
    def difference(
        self,
        variable: str,
        at: Any = None,
        ref: Any = None,
        *,
        by: Any,
        exponentiate: bool = False,
        given: Any = None,
        scale: str = "link",
        level: float = 0.95,
        band: str = "pointwise",
        smoothing_uncertainty: bool | None = None,
        parameter: str | None = None,
    ) -> pd.DataFrame:
        """Each group's curve along a variable, less that of the group `ref`.

        The difference includes any shift between the groups, as well as their shapes.

        Parameters
        ----------
        variable, at
            As for `curve`.
        ref : value, optional
            The group to compare with; by default the baseline level.
        by : str, list of str or dict
            The column of the groups. Any further columns each split the comparison.
        exponentiate, given, scale, level, band, smoothing_uncertainty
            As for `contrast`.
        parameter
            As for `curve`.

        Returns
        -------
        pandas.DataFrame
            As for `contrast`.
        """
        model = self._model.about(parameter)
        asked = band_for(model, level, band, smoothing_uncertainty)
        question = ask(model, variable, at, by, given, asked)
        if not question.groups:
            raise SplinefitError("difference needs by=, the column whose groups are compared.")
        name, values = next(iter(question.groups.items()))
        reference = _reference(question, name, ref)
        others = values.take(stored(values) != stored(reference))
        if not len(others):
            raise SplinefitError(
                f"by= has no value of {name} but the reference, {value_text(reference)}. Give "
                "another value, or another ref=."
            )
        question = replace(question, groups={**question.groups, name: others})
        return _compared(question, name, reference, scale, exponentiate)

    @public
    def slopes(
        self,
        variable: str,
        at: Any = None,
        *,
        order: int = 1,
        by: Any = None,
        given: Any = None,
        scale: str = "link",
        level: float = 0.95,
        band: str = "pointwise",
        smoothing_uncertainty: bool | None = None,
        parameter: str | None = None,
    ) -> pd.DataFrame:
        """The derivative of the fit, per unit of a column of the data, or per day for dates.

        Parameters
        ----------
        variable, at
            As for `curve`. For ``s(log(x))`` the derivative is in x.
        order : {1, 2}
        scale : {"link", "response"}
        by, given, level, band, smoothing_uncertainty
            As for `curve`.
        parameter
            As for `curve`.

        Returns
        -------
        pandas.DataFrame
            As for `contrast`, without ``ref``.
        """
        require_choice("scale", scale, SCALES)
        model, order = self._model.about(parameter), derivative_order(order)
        asked = band_for(model, level, band, smoothing_uncertainty)
        question = ask(model, variable, at, by, given, asked)
        axis = question.axis
        question = question.changing_with(axis.name, scale)
        grid, rows = question.reference_grid, question.rows
        require_curve(grid, axis, rows, "slope")
        derivative = Derivative(grid, axis, order)
        columns = question.intervals(derivative.estimates)
        warn_of_levels(grid, rows, question.chosen)
        is_known = grid.frame(rows).complete() & rows.complete() & derivative.is_estimable(rows)
        warn_of_inestimable(question.count_missing(np.where(is_known, 0.0, np.nan)))
        if count := int(np.sum(np.isnan(columns["estimate"]) & is_known)):
            warn(
                f"The curve jumps, turns a corner or is vertical in {counted(count, 'row')}, where "
                f"its derivative in {axis.name} is NaN."
            )
        label = wording.slope_label(_quantity(model, scale), order, axis.name, question.at)
        return question.answer(with_tests(columns, model.test_df), label, reference=0.0)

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
        by, given, level, smoothing_uncertainty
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
        question = ask(self._model.about(parameter), variable, None, by, given, band)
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
            f"{name} at the {'trough' if trough else 'peak'}",
            by=others,
            title=question.title(groups),
            band=band.label,
        )
        return described(table, recipe)


def curve_table(question: Question, scale: str) -> pd.DataFrame:
    columns = question.intervals(question.reference_grid.estimates)
    warn_of_inestimable(question.count_missing(columns["estimate"]))
    if scale == "response":
        columns = on_response_scale(columns, question.model.link)
    return question.answer(columns, _quantity(question.model, scale))


def _quantity(model: FittedModel, scale: str) -> str:
    if scale == "link":
        return wording.link_scale(model)
    return "probability of " * model.family.takes_trials + wording.subject(model)


def _reference(question: Question, name: str, ref: object) -> Column:
    model, axis = question.model, question.reference_grid.axes[name]
    return default_reference(model, axis) if ref is None else read_one(model, axis, ref, "ref")


def _compared(
    question: Question, name: str, reference: Column, scale: str, exponentiate: bool
) -> pd.DataFrame:
    """The answer at each point, against the same point with the column `name` at `reference`."""
    require_choice("scale", scale, SCALES)
    flag("exponentiate", exponentiate)
    model = question.model
    if exponentiate:
        label = require_ratio(model, scale).capitalize()
    else:
        label = f"Difference in {_quantity(model, scale)}"
    question = replace(question, compared=name).changing_with(name, scale)
    grid = question.reference_grid
    against = grid.moved(question.rows, name, reference)
    grid.require_defined(against)
    differences = partial(grid.differences, name=name, reference=reference)
    columns = with_tests(question.intervals(differences), model.test_df)
    if exponentiate:
        columns = as_ratios(model, columns)
    warn_of_inestimable(question.count_missing(columns["estimate"]))
    warn_of_levels(grid, question.rows, question.chosen, against)
    ref = to_pandas(reference.take(np.zeros(len(columns["estimate"]), dtype=np.intp)))
    return question.answer(
        {"ref": ref, **columns},
        f"{label} against {name} = {value_text(reference)}",
        against,
        reference=float(exponentiate),
        log_y=bool(exponentiate),
    )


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
