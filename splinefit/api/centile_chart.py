"""The tables and the rows that a centile chart draws."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from splinefit import plots, prediction
from splinefit.api import questions
from splinefit.api.weights import new_precisions
from splinefit.arrays import Floats
from splinefit.bases.options import is_number
from splinefit.data.columns import Table
from splinefit.designs.response import y_of
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.inference.bands import Band
from splinefit.likelihoods.classes import ClassFamily
from splinefit.likelihoods.links import LINKS
from splinefit.likelihoods.quantities import Quantity
from splinefit.terms.variables import columns_of, make_frame

_MOST_PANELS_UNASKED = 4
_OF_ALL_PARAMETERS = Quantity("the centiles", LINKS["identity"], lambda eta: eta[0])
"""It is never evaluated. A question about it has the columns of every formula."""


def centile_panels(
    model: FittedModel, variable: str, probabilities: Floats, by: Any, given: Any, weights: Any
) -> plots.CentileChart:
    if not (weights is None or (is_number(weights) and weights > 0)):
        raise SplinefitError(f"weights must be one number above 0 for a chart, not {weights!r}.")
    question = _question(replace(model, quantity=_OF_ALL_PARAMETERS), variable, by, given)
    grid, rows = question.reference_grid, question.rows
    predictors = model.design.separated(replace(grid.model.predictor, all_terms=grid.terms))
    frame = prediction.only_estimable(model, predictors, _frame(question))
    precisions = new_precisions(model, {"": np.zeros(rows.n_rows)}, weights)
    found = prediction.quantiles(
        model, prediction.with_precisions(frame, precisions), predictors, probabilities
    )
    names = {f"{100 * p:.6g}%": p for p in probabilities.tolist()}
    label = model.label_of(model.response.outcomes[0].label)
    label = f"Proportion with {plots.outcome(model)}" if model.family.takes_trials else label
    table = question.answer(dict(zip(names, found, strict=True)), label)
    recipe, kept = plots.recipe_of(table), plots.kept_rows(model)
    shown = [*recipe.x, *recipe.by]
    is_held = len(grid.columns) > len(shown) or not all(
        t.is_along_variables for t in grid.terms if not t.is_intercept
    )
    y = None if kept is None or is_held else y_of(kept[1])
    observed = plots.observed_rows(
        model, model.design.variables, table[shown], recipe, y, rug=y is None
    )
    classes = model.family.classes if isinstance(model.family, ClassFamily) else ()
    return plots.CentileChart(table, recipe, names, observed, classes)


def _question(model: FittedModel, variable: str, by: Any, given: Any) -> questions.Question:
    question = questions.ask(model, variable, None, by, given, Band())
    if question.axis.is_discrete:
        raise SplinefitError(
            f"A centile chart runs along a number, and {question.axis.name} has levels. Name a "
            "number, with the levels in by=, or use quantiles()."
        )
    others = [axis for axis in question.reference_grid.axes.values() if axis is not question.axis]
    are_few = math.prod(axis.marginal.n_distinct for axis in others) <= _MOST_PANELS_UNASKED
    if by is None and given is None and are_few and all(axis.is_discrete for axis in others):
        return questions.ask(model, variable, None, [axis.name for axis in others], None, Band())
    return question


def _frame(question: questions.Question) -> Table:
    """With a typical value of any column that is only in a random slope."""
    model, rows = question.model, question.rows
    slopes, first = prediction.new_group_variables(model), np.zeros(rows.n_rows, dtype=np.intp)
    typical = {
        name: prediction.Axis.of(model, name).typical().take(first) for name in columns_of(slopes)
    }
    of_slopes = make_frame(slopes, Table({**typical, **rows.columns}, rows.n_rows))
    return of_slopes.with_columns(question.reference_grid.frame(rows).columns)
