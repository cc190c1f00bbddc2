"""A fit's figures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from splinefit import plots, prediction
from splinefit.api import questions
from splinefit.api.arguments import public
from splinefit.api.fit.curves import CurveMethods
from splinefit.api.fit.predictions import PredictionMethods
from splinefit.api.tables import tidy_table
from splinefit.arrays import Integers
from splinefit.bases.options import flag
from splinefit.data.columns import Table
from splinefit.data.frames import to_pandas
from splinefit.data.source import in_memory
from splinefit.designs.design import named_terms
from splinefit.errors import SplinefitError, counted, require_choice
from splinefit.fitting.model import FittedModel
from splinefit.inference.bands import Band
from splinefit.inference.group_effects import group_effects
from splinefit.inference.intervals import SCALES
from splinefit.inference.smoothing_uncertainty import band_for
from splinefit.likelihoods.classes import ClassFamily
from splinefit.records import value_record
from splinefit.terms.term import Term
from splinefit.terms.variables import columns_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SURFACE_POINTS = 80
_MOST_SURFACES = 6


@value_record
class _Choices:
    band: Band
    residuals: bool
    rug: bool
    has_new_observations: bool = False
    parameter: object = None

    @property
    def band_options(self) -> dict[str, Any]:
        return {
            "level": self.band.level,
            "band": self.band.kind,
            "smoothing_uncertainty": self.band.smoothing_uncertainty,
        }


class PlotMethods(CurveMethods, PredictionMethods):
    @public
    @plots.one_at_a_time
    def plot(
        self,
        terms: str | Sequence[str] | None = None,
        *,
        ax: Any = None,
        scale: str = "link",
        kind: str = "contour",
        overlay: bool = False,
        residuals: bool = False,
        rug: bool = True,
        interval: str = "confidence",
        level: float = 0.95,
        band: str = "pointwise",
        smoothing_uncertainty: bool | None = None,
        parameter: str | None = None,
    ) -> Figure:
        """Draw a panel for each term, with its band.

        With neither `terms` nor `ax`, a model of one predictor also gets a panel of its fitted
        curve over the data.

        Parameters
        ----------
        terms : str or list of str, optional
            Labels from `edf`, or columns, each of which stands for all the terms that use it.
            ``"s(age):sex"`` stands for all its levels. By default, every term.
        ax : matplotlib Axes, or a list or array of them, optional
            One for each panel. By default, a new figure.
        scale : {"link", "response"}
            On the link scale, a panel shows a `partial_effect`. On the response scale, it shows
            the fitted mean along the term's columns, as `curve` gives it. A model of one or two
            predictors is then shown whole, over its data, and if it is binomial with two numbers,
            with its decision boundary.
        kind : {"contour", "surface", "slices"}
            How to draw an effect of two numbers: from above, in three dimensions, or as curves
            with bands along the first number, at three values of the second.
        overlay : bool, default False
            Whether the levels of a ``by=`` factor share a panel.
        residuals : bool, default False
            Whether to add the partial residuals, where a term is a curve or a factor.
        rug : bool, default True
            Whether to mark where the training rows lie.
        interval : {"confidence", "prediction"}
            "prediction" adds to a fitted curve the limits of a new observation, from a new group
            if there are random effects.
        level, band, smoothing_uncertainty
            As for `curve`.
        parameter : str, optional
            Of a model with several formulas, draw only this parameter's terms, or its curves.

        Returns
        -------
        matplotlib.figure.Figure
        """
        require_choice("scale", scale, SCALES)
        require_choice("kind", kind, plots.KINDS)
        for name, value in {"overlay": overlay, "residuals": residuals, "rug": rug}.items():
            flag(name, value)
        require_choice("interval", interval, ("confidence", "prediction"))
        asked = band_for(self._model, level, band, smoothing_uncertainty)
        choices = _Choices(asked, residuals, rug, interval == "prediction", parameter)
        model = (
            _about_response(self._model, parameter)
            if scale == "response"
            else self._model.about(parameter)
        )
        if scale == "response":
            chosen = _chosen_terms(
                model, terms, None if model.quantity else model.predictor.parameter
            )
            chosen = [term for term in chosen if term in model.predictor.all_terms]
            return plots.plot_panels(
                self._mean_panels(model, chosen, terms is None, choices), ax, kind
            )
        chosen = _chosen_terms(model, terms, parameter)
        by_term = {term: self._term_panels(term, choices) for term in chosen}
        panels = (
            _overlaid(model, by_term) if overlay else [p for own in by_term.values() for p in own]
        )
        model = _about_response(self._model, parameter)
        if terms is None and ax is None and _is_one_curve(model):
            panels.append(
                self._mean_panel(model, plots.predictors_of(model.predictor.terms), choices)
            )
        elif choices.has_new_observations:
            raise SplinefitError(
                'A new observation is on the response scale. Add scale="response".'
            )
        return plots.plot_panels(panels, ax, kind)

    def _fitted_panel(self) -> plots.Panel:
        """The fitted mean over the data, to draw beside other fits."""
        model = _about_response(self._model, None)
        names = plots.predictors_of(model.predictor.terms)
        if len(names) != 1:
            raise SplinefitError(
                f"{model.specification.text} has {counted(len(names), 'predictor')}, so it is not "
                'one curve. Give a table in its place, such as fit.curve("x") or '
                'fit.partial_effect("x").'
            )
        return self._mean_panel(model, names, _Choices(Band(0.95), residuals=False, rug=True))

    def _term_panels(self, term: Term, choices: _Choices) -> list[plots.Panel]:
        model, band = self._model.about_term(term), choices.band
        if term.is_random and term.curves:
            return [self._group_curves_panel(model, term, choices)]
        if term.is_random and term.multipliers:
            return _coefficient_panels(model, term, Band(band.level))
        table = self.partial_effect(term.label, **choices.band_options)
        has_dots = choices.residuals and term.is_along_variables and not term.multipliers
        dots = (
            prediction.partial_residuals(self._model, term, self._kept_frame())
            if has_dots
            else None
        )
        return [plots.term_panel(model, term, table, band.label, dots, choices.rug)]

    def _group_curves_panel(self, model: FittedModel, term: Term, choices: _Choices) -> plots.Panel:
        view, band = prediction.GroupCurvesView.of(model, term), choices.band
        is_surface = sum(len(curve.variables) for curve in term.curves) > 1
        shown, values = view.of_groups(
            _some_groups(term, _MOST_SURFACES if is_surface else plots.MOST_DRAWN)
        )
        groups = tidy_table(shown, {"estimate": values})
        if is_surface:
            return plots.term_panel(model, term, groups, "", None, choices.rug)
        has_dots = choices.residuals and not term.multipliers
        dots = view.residuals(self._kept_frame()) if has_dots else None
        table = tidy_table(view.grid.shown, view.population(band))
        panel = plots.term_panel(model, term, table, band.label, dots, choices.rug)
        return plots.with_groups(model, replace(panel, scale=""), term, groups)

    def _kept_frame(self) -> Table:
        return in_memory(self._model.rows_for("partial residuals").frames, "partial residuals")

    def _mean_panels(
        self, model: FittedModel, terms: list[Term], is_whole: bool, choices: _Choices
    ) -> list[plots.Panel]:
        if choices.residuals:
            raise SplinefitError(
                'Partial residuals are on the link scale. Leave out residuals= or scale="response".'
            )
        if is_whole and 1 <= len(plots.predictors_of(terms)) <= 2 - model.has_classes:
            return [self._mean_panel(model, plots.predictors_of(terms), choices)]
        curves = [term for term in terms if term.is_along_variables]
        views = {
            frozenset(names): names for term in curves if (names := plots.predictors_of([term]))
        }
        if not views:
            raise SplinefitError(
                'Random effects and signals are drawn on the link scale. Drop scale="response".'
            )
        return [self._mean_panel(model, names, choices) for names in views.values()]

    def _mean_panel(
        self, model: FittedModel, names: Sequence[str], choices: _Choices
    ) -> plots.Panel:
        """Along the first number, or over the first two, for each level or quartile of the rest."""
        axes = [prediction.Axis.of(model, name) for name in names]
        first, *others = sorted(axes, key=lambda axis: axis.is_discrete)
        by: dict[str, Any] = dict.fromkeys(axis.name for axis in others)
        at, is_surface = None, bool(others) and not others[0].is_discrete
        if is_surface:
            at, by[others[0].name] = (
                to_pandas(axis.grid(_SURFACE_POINTS)) for axis in (first, others[0])
            )

        def curves(parameter: object) -> pd.DataFrame:
            own = model.answering(parameter, "response")
            question = questions.ask(own, first.name, at, by, None, choices.band)
            table = questions.curve_table(question, "response")
            return (
                questions.with_prediction_limits(table, question)
                if choices.has_new_observations
                else table
            )

        table = questions.by_class(model, curves, choices.parameter, of_probabilities=True)
        if first.is_factor:  # even if its levels are numbers
            table.isetitem(0, pd.Categorical(table.iloc[:, 0]))
        panel = plots.mean_panel(model, table, 1 + is_surface, choices.rug)
        is_plain = others or first.is_factor or model.has_classes
        return panel if is_plain else self._with_group_means(model, panel, first)

    def _with_group_means(
        self, model: FittedModel, panel: plots.Panel, axis: prediction.Axis
    ) -> plots.Panel:
        """With each group's fitted mean, if the model gives it a curve along this column."""
        for term in model.predictor.terms:
            if term.is_random and term.curves and not term.by:
                groups = term.group_points().shown.take(_some_groups(term, plots.MOST_DRAWN))
                if len(groups.columns) == 1 and set(term.data_columns) == {
                    axis.name,
                    *groups.columns,
                }:
                    by = {name: list(to_pandas(own)) for name, own in groups.columns.items()}
                    parameter = None if model.quantity else model.predictor.parameter
                    table = self.curve(axis.name, by=by, parameter=parameter)
                    return plots.with_groups(model, panel, term, table)
        return panel


def _about_response(model: FittedModel, parameter: object) -> FittedModel:
    """The probabilities of all classes have the same terms, so the first stands for them."""
    family = model.family
    return model.answering(
        family.classes[0] if isinstance(family, ClassFamily) else parameter, "response"
    )


def _coefficient_panels(model: FittedModel, term: Term, band: Band) -> list[plots.Panel]:
    """One for each of a group's coefficients, since a line for each of many could not be read."""
    groups = term.group_points().shown
    return [
        plots.coefficient_panel(model, term, name, tidy_table(groups, columns), band.label)
        for name, columns in group_effects(model, term, band.level).items()
    ]


def _some_groups(term: Term, most: int) -> Integers:
    """Evenly spaced among the levels, if they are too many to draw."""
    return np.linspace(0, term.n_groups - 1, min(most, term.n_groups)).round().astype(np.intp)


def _overlaid(model: FittedModel, by_term: Mapping[Term, list[plots.Panel]]) -> list[plots.Panel]:
    """With the levels of each ``by=`` factor in one panel."""
    families: dict[str, list[Term]] = {}
    for term, (panel, *_) in by_term.items():
        can_share = bool(panel.scale) and not panel.is_surface
        families.setdefault(term.stem if can_share else term.label, []).append(term)
    panels = []
    for stem, terms in families.items():
        levels = {term: by_term[term][0] for term in terms}
        panels += [plots.overlaid(model, stem, levels)] if len(terms) > 1 else by_term[terms[0]]
    return panels


def _is_one_curve(model: FittedModel) -> bool:
    if not all(term.is_along_variables for term in model.predictor.terms):
        return False
    names = columns_of(model.predictor.variables)
    if len(names) > 1 or not plots.predictors_of(model.predictor.terms):
        return False
    return not prediction.Axis.of(model, names[0]).is_discrete


def _chosen_terms(model: FittedModel, asked: object, parameter: str | None) -> list[Term]:
    """Of one parameter, or with None of all."""
    among = [
        term
        for formula, own in zip(model.formulas, model.design.predictors, strict=True)
        if parameter is None or own is model.about(parameter).predictor
        for term in own.in_order_of(formula)
    ]
    if asked is None:
        terms = among
    else:
        is_list = isinstance(asked, Sequence | pd.Index) and not isinstance(asked, str)
        names: Any = asked if is_list else [asked]
        terms = list(dict.fromkeys(term for name in names for term in _named(model, among, name)))
    if not terms:
        raise SplinefitError("There is no term to draw. The intercept's value is in params.")
    return terms


def _named(model: FittedModel, terms: list[Term], name: object) -> list[Term]:
    return named_terms(terms, str(name)) or [model.predictor.find(name)]
