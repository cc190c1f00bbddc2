"""The table for a paper: its arguments, and its rows as text and numbers."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from splinefit.api.questions.populations import Averaging
from splinefit.api.questions.question import named_groups, read, read_one
from splinefit.api.tables import free_names, value_text
from splinefit.bases.options import flag, is_number
from splinefit.data.columns import Column, Dates, Numbers
from splinefit.data.dates import date_text, datetimes_of
from splinefit.data.frames import to_pandas
from splinefit.designs.design import variables_of
from splinefit.errors import SplinefitError, require_choice, suggestion, warn
from splinefit.fitting.model import FittedModel
from splinefit.inference.intervals import SCALES, require_level
from splinefit.prediction.contrasts import Measure, has_natural_ratios
from splinefit.prediction.effects.comparisons import quartiles
from splinefit.prediction.effects.steps import Step, standard_deviation
from splinefit.prediction.effects.table import (
    Effect,
    EffectChoices,
    contrasted_terms,
    effects_of,
    has_steps,
    interacts,
)
from splinefit.prediction.effects.variable_tests import is_indivisible, tests_of_term
from splinefit.prediction.estimability import warn_of_inestimable
from splinefit.prediction.exposures import exposures_of
from splinefit.prediction.reference_grid import Axis
from splinefit.summaries.knots import knots_of_column
from splinefit.terms.variables import columns_of

_RESULTS = ["estimate", "std_error", "conf_low", "conf_high", "p_value"]
_OVERALL = "(overall)"
_SUBGROUP_TESTS = ["p_interaction", "p_heterogeneity"]
_COLUMNS = ["variable", "contrast", "given", *_RESULTS, "df", "p_overall", "p_nonlinear"]


def choices_of(
    model: FittedModel,
    at: Any,
    ref: Any,
    per: Any,
    by: Any,
    given: Any,
    averaging: Averaging,
    scale: str,
    exponentiate: bool | None,
    level: float,
) -> EffectChoices:
    """Check and read the user's arguments."""
    level = require_level(level)
    require_choice("scale", scale, SCALES)
    if exponentiate is None:
        exponentiate = scale == "link" and has_natural_ratios(model)
    measure = Measure(model, scale, flag("exponentiate", exponentiate), bool(averaging))
    _ = measure.ratio  # which refuses one that has no meaning
    options = {"at": at, "ref": ref, "given": given}
    at, ref, given = (by_variable(model, name, value) for name, value in options.items())
    by, steps = subgroups_of(model, by, given), steps_of(model, per, at)
    population = averaging.population(model, ()) if averaging else None
    return EffectChoices(at, ref, given, measure, level, by, steps, population)


def variable_in_table(model: FittedModel, name: object) -> str:
    names = _variables(model)
    if not (isinstance(name, str) and name in names):
        on = f" on {model.subject}" * (len(model.design.predictors) > 1)
        raise SplinefitError(f"The model has no effect of {name!r}{on}. {suggestion(name, names)}")
    return name


def by_variable(model: FittedModel, option: str, values: object) -> dict[str, Column]:
    """An option that is a dict by the names of the table's variables."""
    reader = read if option == "at" else read_one
    return {
        name: reader(model, Axis.of(model, name), own, option)
        for name, own in _checked(model, option, {} if values is None else values).items()
    }


def _variables(model: FittedModel) -> tuple[str, ...]:
    return columns_of(variables_of(contrasted_terms(model)))


def _checked(model: FittedModel, option: str, values: object) -> Mapping[str, Any]:
    return checked_names(option, values, _variables(model))


def checked_names(option: str, values: object, names: Sequence[str]) -> Mapping[str, Any]:
    if not isinstance(values, Mapping):
        raise SplinefitError(f"{option}= takes a dict by variable, such as {{'age': 60}}.")
    for name in values:
        if name not in names:
            raise SplinefitError(
                f"{option}= names {name!r}, which is not in the table. {suggestion(name, names)}"
            )
    return values


def subgroups_of(model: FittedModel, by: Any, given: Collection[str]) -> dict[str, Column]:
    groups = {}
    for name, values in _checked(model, "by", named_groups(model, by)).items():
        if name in given:
            raise SplinefitError(f"{name} is named twice. A column is in by= or in given=.")
        axis = Axis.of(model, name)
        groups[name] = axis.groups() if values is None else read(model, axis, values, "by")
    return groups


def steps_of(model: FittedModel, per: Any, at: Collection[str]) -> dict[str, Step]:
    """One value is for all the numbers that can have a step, but for those in `at`."""
    if per is None:
        return {}
    if not isinstance(per, Mapping):
        _require_step(per)
        per = {name: per for name in _variables(model) if name not in at and has_steps(model, name)}
    for name, size in _checked(model, "per", per).items():
        _require_step(size)
        if name in at:
            raise SplinefitError(f"{name} is in both at= and per=. Start its step with ref=.")
        if not has_steps(model, name):
            raise SplinefitError(
                f"{name} has only levels or bins in this model, so it has no effect per unit. "
                "Leave it out of per=."
            )
    return {
        name: Step(standard_deviation(model, name), is_sd=True)
        if isinstance(size, str)
        else Step(float(size))
        for name, size in per.items()
    }


def _require_step(size: Any) -> None:
    if not (size.lower() == "sd" if isinstance(size, str) else is_number(size) and size != 0):
        raise SplinefitError(
            f'per= takes a step such as 1 or 10, or "sd", or a dict of those by variable, not '
            f"{size!r}. For dates the step is in days."
        )


def effects_table(model: FittedModel, choices: EffectChoices) -> pd.DataFrame:
    variables = list(effects_of(model, choices))
    effects = [effect for own in variables for effect in own.effects]
    warn_of_inestimable(sum(int(np.isnan(effect.found.values).sum()) for effect in effects))
    _warn_of_no_interaction(model, choices)
    subgroups = free_names(choices.by, [*_COLUMNS, *_SUBGROUP_TESTS, "knots", "label"])
    rows = [
        {**row, **asdict(own.tests), **{test: getattr(own, test) for test in _SUBGROUP_TESTS}}
        for own in variables
        for effect in own.effects
        for row in _rows(model, effect, subgroups)
    ]
    tested = {(own.name,) for own in variables if not np.isnan(own.tests.df)}
    for term in () if choices.only else model.predictor.terms:
        if is_indivisible(term) and not term.is_random and term.data_columns not in tested:
            labels = {"variable": term.label, "contrast": "", "given": ""}
            rows.append({**labels, **asdict(tests_of_term(model, term))})
    numbers = [*_COLUMNS[3:], *_SUBGROUP_TESTS * bool(choices.by)]
    table = pd.DataFrame(rows, columns=[*_COLUMNS[:3], *numbers, *subgroups.values()])
    table = table.astype(dict.fromkeys(numbers, float))
    design, terms = model.design, model.predictor.terms
    knots = [knots_of_column(design, terms, name) for name in table["variable"]]
    table = table.assign(knots=knots) if any(knots) else table
    has_labels = bool(model.specification.labels)
    return table.assign(label=table["variable"].map(model.label_of)) if has_labels else table


def subgroups_table(model: FittedModel, choices: EffectChoices) -> pd.DataFrame:
    """The effect of one variable overall, and then by each of the columns `by` in turn."""
    if not choices.by or choices.only in choices.by:
        raise SplinefitError(f"by= takes one or more columns other than {choices.only}.")
    parts = [
        effects_table(model, replace(choices, by=by)).assign(variable=name)
        for name, by in [(_OVERALL, {}), *((n, {n: own}) for n, own in choices.by.items())]
    ]
    table = pd.concat(parts, ignore_index=True)[[*_COLUMNS[:3], *_RESULTS, *_SUBGROUP_TESTS]]
    labels = table["variable"].map(model.label_of)
    pairs = zip(table["given"], labels, strict=True)
    table["given"] = [given.removeprefix(f"{label} = ") for given, label in pairs]
    return table.assign(label=labels) if model.specification.labels else table


def _warn_of_no_interaction(model: FittedModel, choices: EffectChoices) -> None:
    joint = [term for term in contrasted_terms(model) if len(term.data_columns) > 1]
    joint = [term for term in joint if choices.only in ("", *term.data_columns)]
    effect, x = (
        (f"the effect of {choices.only}", choices.only) if choices.only else ("an effect", "x")
    )
    for name in (name for name in choices.by if not interacts(joint, name)):
        warn(
            f"No term lets {effect} depend on {name}, so its subgroups have the same effects on "
            f"the link scale, and there is no interaction to test. Add a term such as {x}:{name}."
        )


def _rows(
    model: FittedModel, effect: Effect, subgroups: Mapping[str, str]
) -> Iterator[dict[str, Any]]:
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
            "contrast": _contrast(effect, " vs ".join(both(effect.name, row))) + extent,
            "given": ", ".join(given),
            **{key: effect.results[key][row] for key in _RESULTS},
            **{
                column: to_pandas(effect.rows[name])[row]
                for name, column in subgroups.items()
                if name in effect.strata
            },
        }


def _contrast(effect: Effect, ends: str) -> str:
    """Such as "60 vs 50", "per 10", "per 10, 60 vs 50" or "per SD of 11.5"."""
    if (step := effect.step) is None:
        return ends
    size = f"SD of {float(f'{step.size:.4g}'):.15g}" if step.is_sd else f"{step.size:.15g}"
    days = (" day" if step.size == 1 else " days") * isinstance(effect.rows[effect.name], Dates)
    return f"per {size}{days}" + f", {ends}" * (not effect.is_from_anywhere)


def _text(axis: Axis, value: Column) -> str:
    """A number to a thousandth of its interquartile range, and a date to the day or the second."""
    if axis.is_discrete or not isinstance(value, Numbers | Dates) or value.missing()[0]:
        return value_text(value)
    upper, lower = quartiles(axis)
    if isinstance(value, Dates):
        date = datetimes_of(value).tz_localize(None)[0]
        return date_text(date.floor("D" if upper - lower > 30 else "s"))
    places = 3 - math.floor(math.log10(upper - lower))
    return f"{round(float(value.values[0]), max(places, 0)):.15g}"
