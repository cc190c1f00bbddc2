"""What the answer to a question carries for its figure, beyond its own rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from splinefit.api.questions.question import Question
from splinefit.data.columns import Column
from splinefit.designs.marginals import is_factor, stored
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.inference.bands import Band
from splinefit.plots.drawing.histograms import histogram_of
from splinefit.plots.effects import FEWEST_FOR_A_CURVE
from splinefit.plots.recipe import Recipe, recipe_of
from splinefit.prediction.effects.variable_tests import tests_of_variable
from splinefit.prediction.held_values import held_values, values_of
from splinefit.prediction.prediction_tables import prediction_columns
from splinefit.prediction.predictive import new_group_variables, require_distribution
from splinefit.summaries.numbers import p_statement
from splinefit.terms.variables import columns_of, make_frame


def as_forest(table: pd.DataFrame, *, are_ratios: bool, level: float) -> pd.DataFrame:
    """A table of effects, which says in its ``attrs`` what they are."""
    name = table.attrs["effect"]
    return Recipe(
        "forest",
        ["variable", "contrast", "given"],
        name[0].upper() + name[1:],
        band=f"{100 * level:.6g}%",
        reference=float(are_ratios),
        log_y=are_ratios,
    ).attach(table)


def marking_ranges(table: pd.DataFrame) -> pd.DataFrame:
    """Its figure marks the ranges that `significant_ranges` gives."""
    return replace(recipe_of(table), marks_ranges=True).attach(table)


def with_prediction_limits(table: pd.DataFrame, question: Question) -> pd.DataFrame:
    """A curve's table, with the limits of a new observation in each of its rows."""
    model, level = question.model, question.band.level
    _require_one_spread(model)
    require_distribution(model.family)
    # Other parameters and random slopes may use columns that the curve does not.
    predictors = [own.of_population() for own in model.design.predictors]
    variables = [*(v for own in predictors for v in own.variables), *new_group_variables(model)]
    held = {
        name: is_factor(name, model.marginals[name], variables)
        for name in columns_of(variables)
        if name not in question.rows.columns
    }
    values = held_values(model, values_of(question.rows), len(table), held)
    columns = {name: model.marginals[name].like(own) for name, own in values.items()}
    frame = make_frame(variables, question.rows.with_columns(columns))
    found = prediction_columns(
        model, frame, predictors, Band(level), "response", np.ones(len(table))
    )
    is_known = table["estimate"].notna()
    return table.assign(
        **{end: np.where(is_known, found[end], np.nan) for end in ("pred_low", "pred_high")}
    )


def _require_one_spread(model: FittedModel) -> None:
    response = model.response
    if model.has_classes:
        raise SplinefitError(
            "The probabilities of the classes are already the distribution of a new observation. "
            "Leave out interval=."
        )
    if model.parameter:
        raise SplinefitError("A new observation is of the response. Leave out parameter=.")
    if model.family.takes_trials or (response.weights and not response.weights_repeat_rows):
        what = "number of trials" if model.family.takes_trials else "weight"
        raise SplinefitError(
            f"The spread of a new observation depends on its {what}, so the curve has no one "
            'prediction band. Use predictions(data, interval="prediction", weights=...).'
        )


def about_reference(
    table: pd.DataFrame, model: FittedModel, question: Question, reference: Column, scale: str
) -> pd.DataFrame:
    """A curve of contrasts has its reference, its variable's distribution, and its tests."""
    axis = question.axis
    if axis.is_discrete or len(question.at) < FEWEST_FOR_A_CURVE:
        return table
    return replace(
        recipe_of(table),
        compared_with=float(stored(reference)[0]),
        histogram=[own.tolist() for own in histogram_of(axis.marginal)],
        remarks=_tests(model, question, scale),
    ).attach(table)


def _tests(model: FittedModel, question: Question, scale: str) -> list[str]:
    """Those of `effects`. They are of the population's curve, and of a line on the link scale."""
    name = question.axis.name
    terms = [term for term in question.reference_grid.terms if name in term.data_columns]
    if not terms or any(term.is_random or not term.is_along_variables for term in terms):
        return []
    tests = tests_of_variable(model, name, terms)
    shown = {"Overall": tests.p_overall, "Non-linear": tests.p_nonlinear}
    if scale != "link":
        del shown["Non-linear"]
    return [f"{test} {p_statement(p)}" for test, p in shown.items() if not np.isnan(p)]
