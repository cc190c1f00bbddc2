"""Questions about a distributed lag: the effect at each lag, and over all of them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from splinefit import plots, prediction
from splinefit.api import questions
from splinefit.api.arguments import given_values, public
from splinefit.api.fit.results import FitResults
from splinefit.api.tables import described, free_names, value_text
from splinefit.arrays import Booleans, Floats
from splinefit.bases.options import flag
from splinefit.data.checks import numbers_of
from splinefit.data.frames import to_pandas
from splinefit.designs.design import variables_of
from splinefit.errors import SplinefitError, listing, suggestion
from splinefit.fitting.model import FittedModel
from splinefit.inference.bands import Band
from splinefit.inference.intervals import Columns
from splinefit.inference.smoothing_uncertainty import band_for, widened
from splinefit.records import record
from splinefit.terms.variables import columns_of

if TYPE_CHECKING:
    from splinefit.prediction import Axis, LagContrast

_TAILS = (0.1, 0.9)


class LagMethods(FitResults):
    @public
    @questions.for_each_log_odds
    def lag_effect(
        self,
        variable: str | None = None,
        at: Any = None,
        ref: Any = None,
        *,
        cumulative: bool = False,
        exponentiate: bool = False,
        given: Any = None,
        level: float = 0.95,
        band: str = "pointwise",
        smoothing_uncertainty: bool | None = None,
        parameter: str | None = None,
    ) -> pd.DataFrame:
        """The effect, at each lag, of one step of time at a value `at` instead of `ref`.

        Parameters
        ----------
        variable : str, optional
            A column in ``lags()``, a matrix, or a ``cbind`` as the term's label has it. It may be
            left out if there is only one. All the terms that use it count.
        at : value or sequence, optional
            Each value gives a curve. By default, the 10th and the 90th percentile.
        ref : value, optional
            By default the median.
        cumulative : bool, default False
            Give the sum of the effects up to each lag.
        exponentiate, given, level, smoothing_uncertainty, parameter
            As for `contrast`.
        band : {"pointwise", "simultaneous"}
            A simultaneous band holds for all the lags and all the values in `at`.

        Returns
        -------
        pandas.DataFrame
            The lag and the variable, and then as for `contrast`, on the link scale.
            `splinefit.plot` draws it.
        """
        flag("cumulative", cumulative)
        model = self._model.about(parameter)
        asked = band_for(model, level, band, smoothing_uncertainty)
        question = _ask(model, variable, ref, given, asked, exponentiate)
        exposure = question.contrast.exposure
        values, lags = question.tails() if at is None else question.values(at), exposure.lags
        marks = lags <= lags[:, None] if cumulative else np.eye(len(lags), dtype=bool)
        values, marks = values.repeat(len(lags)), np.tile(marks, (len(values), 1))
        points = {exposure.lag_name: np.resize(lags, len(values)), exposure.name: values}
        title = f"{'Summed up to' if cumulative else 'At'} each {exposure.lag_name}"
        return question.answer(points, question.intervals(values, marks), title)

    @public
    @questions.for_each_log_odds
    def cumulative_effect(
        self,
        variable: str | None = None,
        at: Any = None,
        ref: Any = None,
        *,
        exponentiate: bool = False,
        given: Any = None,
        level: float = 0.95,
        band: str = "pointwise",
        smoothing_uncertainty: bool | None = None,
        parameter: str | None = None,
    ) -> pd.DataFrame:
        """The effect of each value in `at` against `ref`, summed over all the lags.

        It is also the effect of staying at that value through all of them.

        Parameters
        ----------
        variable, ref
            As for `lag_effect`.
        at : value or sequence, optional
            By default 200 points over the training range, and `ref`.
        exponentiate, given, level, band, smoothing_uncertainty, parameter
            As for `contrast`.

        Returns
        -------
        pandas.DataFrame
            As for `contrast`, on the link scale. `splinefit.plot` draws it.
        """
        model = self._model.about(parameter)
        asked = band_for(model, level, band, smoothing_uncertainty)
        question = _ask(model, variable, ref, given, asked, exponentiate)
        exposure = question.contrast.exposure
        grid = np.union1d(numbers_of(question.axis.grid(), ""), question.contrast.reference)
        values = grid if at is None else question.values(at)
        whole = np.append(values, grid) if at is not None else grid
        columns = question.intervals(whole, np.ones((len(whole), len(exposure.lags)), dtype=bool))
        title = f"Summed over {exposure.lag_name} {exposure.lags[0]:g} to {exposure.lags[-1]:g}"
        asked_for = {name: own[: len(values)] for name, own in columns.items()}
        return question.answer({exposure.name: values}, asked_for, title)


@record
class _LagQuestion:
    contrast: LagContrast
    axis: Axis
    band: Band
    exponentiate: bool

    def values(self, at: object) -> Floats:
        values = numbers_of(
            questions.read(self.contrast.model, self.axis, at, "at"), self.axis.name
        )
        if np.isnan(values).any():
            raise SplinefitError(f"at= has a missing value of {self.axis.name}. Leave it out.")
        return values

    def tails(self) -> Floats:
        """The percentiles that differ from the reference, or else the extremes that do."""
        for shares in (_TAILS, (0.0, 1.0)):
            values = numbers_of(self.axis.marginal.quantiles(shares), "")
            if len(others := np.setdiff1d(values, self.contrast.reference)):
                break
        return others

    def intervals(self, at: Floats, is_moved: Booleans) -> Columns:
        found = self.contrast.estimates(at, is_moved)
        columns = self.band.around(self.contrast.model, found, tested=True)
        return prediction.as_ratios(self.contrast.model, columns) if self.exponentiate else columns

    def answer(self, points: Mapping[str, Floats], columns: Columns, title: str) -> pd.DataFrame:
        contrast, first = self.contrast, np.zeros(len(columns["estimate"]), dtype=np.intp)
        results = {"ref": np.full(len(first), contrast.reference), **columns}
        names = free_names([*points, *contrast.held], results)
        before = {names[name]: values for name, values in points.items()}
        after = {names[name]: to_pandas(own.take(first)) for name, own in contrast.held.items()}
        label = f"Difference in {plots.wording.link_scale(contrast.model)}"
        if self.exponentiate:
            label = prediction.require_ratio(contrast.model, "link").capitalize()
        label_of = contrast.model.label_of
        recipe = plots.Recipe(
            "effect",
            [*before][:1],
            f"{label} against {label_of(contrast.exposure.name)} = {contrast.reference:.6g}",
            by=[*before][1:],
            title=title
            + "".join(f", {label_of(n)} = {value_text(own)}" for n, own in contrast.held.items()),
            band=self.band.label,
            reference=float(self.exponentiate),
            log_y=self.exponentiate,
        )
        return described(
            pd.DataFrame({**before, **results, **after}), recipe.for_model(contrast.model)
        )


def _ask(
    model: FittedModel, variable: object, ref: object, given: Any, band: Band, exponentiate: bool
) -> _LagQuestion:
    exposure = _exposure(model, variable)
    if flag("exponentiate", exponentiate):
        prediction.require_ratio(model, "link")
    terms, given = prediction.terms_of(model, exposure), _given(model, exposure, given)
    others = [name for name in columns_of(variables_of(terms)) if name not in exposure.columns]
    axis, *axes = (prediction.Axis.of(model, name) for name in (exposure.columns[0], *others))
    held = {
        own.name: questions.read_one(model, own, given[own.name], "given")
        if own.name in given
        else own.typical()
        for own in axes
    }
    reference = (
        prediction.default_reference(model, axis)
        if ref is None
        else questions.read_one(model, axis, ref, "ref")
    )
    contrast = prediction.LagContrast(
        widened(model, band), exposure, numbers_of(reference, "ref")[0], held
    )
    return _LagQuestion(contrast, axis, band, bool(exponentiate))


def _exposure(model: FittedModel, name: object) -> prediction.Exposure:
    found = prediction.exposures_of(model)
    if not found:
        raise SplinefitError(
            "The model has no distributed lag. Fit one with a term such as lags(x, 0:14) or "
            "te(lags(x, 0:14)), or use contrast for a plain column."
        )
    if name is None and len(found) > 1:
        raise SplinefitError(f"Several variables have lags. Name one of {listing(found)}.")
    if name is None:
        return next(iter(found.values()))
    if not isinstance(name, str) or name not in found:
        raise SplinefitError(f"The model has no lags of {name!r}. {suggestion(name, found)}")
    return found[name]


def _given(model: FittedModel, exposure: prediction.Exposure, given: Any) -> dict[Any, object]:
    values = given_values(given)
    fixed = variables_of(term for term in model.predictor.terms if not term.is_random)
    others = [name for name in columns_of(fixed) if name not in exposure.columns]
    for name in values.keys() - others:
        raise SplinefitError(
            f"given= names {name!r}, which is not another predictor outside the random effects. "
            f"{suggestion(name, others)}"
        )
    return values
