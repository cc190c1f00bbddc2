"""What the answer to a question carries for its figure, beyond its own rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from splinefit.api.questions.question import Question
from splinefit.data.columns import Column
from splinefit.designs.marginals import stored
from splinefit.fitting.model import FittedModel
from splinefit.plots.effects import FEWEST_FOR_A_CURVE
from splinefit.plots.histograms import histogram_of
from splinefit.plots.recipe import Recipe, recipe_of
from splinefit.prediction.effects.variable_tests import tests_of_variable
from splinefit.summaries.numbers import p_statement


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
