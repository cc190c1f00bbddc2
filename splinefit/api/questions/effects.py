"""The table for a paper: its arguments, and its rows as text and numbers."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from splinefit.api.questions.question import read, read_one
from splinefit.api.tables import value_text
from splinefit.data.columns import Column, Numbers
from splinefit.designs.design import variables_of
from splinefit.errors import SplinefitError, suggestion
from splinefit.fitting.model import FittedModel
from splinefit.prediction.contrasts import require_ratio
from splinefit.prediction.effects.comparisons import quartiles
from splinefit.prediction.effects.table import Effect, EffectChoices, contrasted_terms, effects_of
from splinefit.prediction.effects.variable_tests import is_indivisible, tests_of_term
from splinefit.prediction.estimability import warn_of_inestimable
from splinefit.prediction.exposures import exposures_of
from splinefit.prediction.reference_grid import Axis
from splinefit.summaries.knots import knots_of_column
from splinefit.terms.variables import columns_of

_RESULTS = ["estimate", "std_error", "conf_low", "conf_high", "p_value"]
_COLUMNS = ["variable", "contrast", "given", *_RESULTS, "df", "p_overall", "p_nonlinear"]


def by_variable(model: FittedModel, option: str, values: object) -> dict[str, Column]:
    """An option that is a dict by the names of the table's variables."""
    names = columns_of(variables_of(contrasted_terms(model)))
    if values is None:
        return {}
    if not isinstance(values, Mapping):
        raise SplinefitError(f"{option}= takes a dict by variable, such as {{'age': 60}}.")
    for name in values:
        if name not in names:
            raise SplinefitError(
                f"{option}= names {name!r}, which is not in the table. {suggestion(name, names)}"
            )
    reader = read if option == "at" else read_one
    return {name: reader(model, Axis.of(model, name), own, option) for name, own in values.items()}


def effects_table(model: FittedModel, choices: EffectChoices) -> pd.DataFrame:
    if choices.exponentiate:
        require_ratio(model, "link")
    effects = list(effects_of(model, choices))
    warn_of_inestimable(sum(effect.n_inestimable for effect in effects))
    rows = [row for effect in effects for row in _rows(model, effect)]
    tested = {(effect.name,) for effect in effects if not np.isnan(effect.tests.df)}
    for term in model.predictor.terms:
        if is_indivisible(term) and not term.is_random and term.data_columns not in tested:
            labels = {"variable": term.label, "contrast": "", "given": ""}
            rows.append({**labels, **asdict(tests_of_term(model, term))})
    table = pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_COLUMNS[3:], float))
    design, terms = model.design, model.predictor.terms
    knots = [knots_of_column(design, terms, name) for name in table["variable"]]
    table = table.assign(knots=knots) if any(knots) else table
    has_labels = bool(model.specification.labels)
    return table.assign(label=table["variable"].map(model.label_of)) if has_labels else table


def _rows(model: FittedModel, effect: Effect) -> Iterator[dict[str, Any]]:
    axes = {name: Axis.of(model, name) for name in (effect.name, *effect.others)}
    extent = ""
    if exposure := exposures_of(model).get(effect.name):
        extent = ", at all lags" if exposure.lag_name.lower() == "lag" else ", in all columns"

    def both(name: str, row: int) -> list[str]:
        sides = (effect.rows, effect.against)
        return [_text(axes[name], side[name].take(slice(row, row + 1))) for side in sides]

    for row in range(effect.rows.n_rows):
        # A column that follows this one has two values too.
        given = (
            f"{model.label_of(name)} = {' vs '.join(dict.fromkeys(both(name, row)))}"
            for name in effect.others
        )
        yield {
            "variable": effect.name,
            "contrast": " vs ".join(both(effect.name, row)) + extent,
            "given": ", ".join(given),
            **{key: effect.results[key][row] for key in _RESULTS},
            **asdict(effect.tests),
        }


def _text(axis: Axis, value: Column) -> str:
    """A number to a thousandth of its interquartile range, and anything else in full."""
    if axis.is_discrete or not isinstance(value, Numbers) or not np.isfinite(value.values[0]):
        return value_text(value)
    upper, lower = quartiles(axis)
    places = 3 - math.floor(math.log10(upper - lower))
    return f"{round(float(value.values[0]), max(places, 0)):.15g}"
