"""The table for a paper: a contrast and the tests of each variable."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from splinefit.api.questions import read, read_one
from splinefit.api.tables import value_text
from splinefit.data.columns import Column, Numbers
from splinefit.data.frames import to_pandas
from splinefit.designs.design import variables_of
from splinefit.errors import SplinefitError, suggestion
from splinefit.fitting.model import FittedModel
from splinefit.inference.degeneracy import is_separated
from splinefit.prediction.contrasts import default_reference, require_ratio
from splinefit.prediction.reference_grid import Axis, stored
from splinefit.prediction.variable_tests import is_indivisible, tests_of_term, tests_of_variable
from splinefit.terms.term import Term
from splinefit.terms.variables import columns_of

_RESULTS = ["estimate", "std_error", "conf_low", "conf_high", "p_value"]
_COLUMNS = ["variable", "contrast", "given", *_RESULTS, "df", "p_overall", "p_nonlinear"]
_MOST_STRATA = 6
_UNBOUNDED_ERROR = 20.0
"""On the link scale. Under separation, only the fitter's ridge keeps such a contrast finite."""


@dataclass(frozen=True, eq=False)
class EffectChoices:
    at: Mapping[str, Any]
    ref: Mapping[str, Any]
    given: Mapping[str, Any]
    exponentiate: bool
    level: float


def by_variable(model: FittedModel, option: str, values: object) -> Mapping[str, Any]:
    """An option that is a dict by the names of the table's variables."""
    names = columns_of(variables_of(_contrasted(model)))
    if values is None:
        return {}
    if not isinstance(values, Mapping):
        raise SplinefitError(f"{option}= takes a dict by variable, such as {{'age': 60}}.")
    for name in values:
        if name not in names:
            raise SplinefitError(
                f"{option}= names {name!r}, which is not in the table. {suggestion(name, names)}"
            )
    return values


def effects_table(
    model: FittedModel, contrast: Callable[..., pd.DataFrame], choices: EffectChoices
) -> pd.DataFrame:
    """`contrast` is the fit's method of that name."""
    if choices.exponentiate:
        require_ratio(model, "link")
    terms, rows = _contrasted(model), []
    for name in _in_formula_order(model, columns_of(variables_of(terms))):
        own = [term for term in terms if name in term.data_columns]
        tests = asdict(tests_of_variable(model, name, own))
        rows += [{**row, **tests} for row in _contrasts(model, contrast, name, own, choices)]
    for term in model.predictor.terms:
        if is_indivisible(term) and not term.is_random:
            labels = {"variable": term.label, "contrast": "", "given": ""}
            rows.append({**labels, **asdict(tests_of_term(model, term))})
    return pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_COLUMNS[3:], float))


def _contrasted(model: FittedModel) -> list[Term]:
    terms = model.predictor.terms
    return [term for term in terms if term.is_along_variables and not term.is_random]


def _in_formula_order(model: FittedModel, names: tuple[str, ...]) -> list[str]:
    return [name for name in model.specification.columns if name in names]


def _contrasts(
    model: FittedModel,
    contrast: Callable[..., pd.DataFrame],
    name: str,
    terms: list[Term],
    choices: EffectChoices,
) -> Iterator[dict[str, Any]]:
    axes = {n: Axis.of(model, n) for n in columns_of(variables_of(terms))}
    at, ref = _ends(model, axes[name], choices)
    may_be_unbounded = is_separated(model).any()
    for held in _strata(model, [axes[n] for n in axes if n != name], choices.given):
        table = contrast(
            name,
            to_pandas(at),
            to_pandas(ref),
            given={other: to_pandas(value) for other, value in held.items()},
            exponentiate=choices.exponentiate,
            level=choices.level,
        )[_RESULTS]
        if not any(model.edf_of(term) for term in terms):  # other terms take all its effect
            table = table * np.nan
        elif may_be_unbounded:
            errors = table["std_error"] / (table["estimate"] if choices.exponentiate else 1)
            table = table.where(errors < _UNBOUNDED_ERROR)
        given = ", ".join(f"{other} = {_text(axes[other], held[other])}" for other in held)
        for j, results in enumerate(table.to_numpy()):
            versus = f"{_text(axes[name], at.take(slice(j, j + 1)))} vs {_text(axes[name], ref)}"
            labels = {"variable": name, "contrast": versus, "given": given}
            yield {**labels, **dict(zip(_RESULTS, results, strict=True))}


def _ends(model: FittedModel, axis: Axis, choices: EffectChoices) -> tuple[Column, Column]:
    """The values to compare, and their reference."""
    name = axis.name
    if axis.is_discrete:
        at, ref = axis.marginal.values, default_reference(model, axis)
    else:
        at, ref = _quartiles(axis)
    if name in choices.ref:
        ref = read_one(model, axis, choices.ref[name], "ref")
    if name in choices.at:
        return read(model, axis, choices.at[name], "at"), ref
    return at.take(stored(at) != stored(ref)) if len(at) > 1 else at, ref


def _quartiles(axis: Axis) -> tuple[Column, Column]:
    """The upper and the lower, or more distant percentiles if those tie."""
    for tail in (0.25, 0.1, 0.05, 0.0):
        upper, lower = (axis.marginal.quantiles([share]) for share in (1 - tail, tail))
        if stored(upper) != stored(lower):
            break
    return upper, lower


def _text(axis: Axis, value: Column) -> str:
    """A number to a thousandth of its interquartile range, and anything else in full."""
    if axis.is_discrete or not isinstance(value, Numbers) or not np.isfinite(value.values[0]):
        return value_text(value)
    upper, lower = _quartiles(axis)
    places = 3 - math.floor(math.log10(stored(upper)[0] - stored(lower)[0]))
    return f"{round(float(value.values[0]), max(places, 0)):.15g}"


def _strata(
    model: FittedModel, axes: list[Axis], given: Mapping[str, Any]
) -> Iterator[dict[str, Column]]:
    """Values of the columns that interact with this one: a few levels each, or a typical one."""
    values: dict[str, Column] = {}
    for axis in axes:
        other = axis.name
        n_strata = math.prod(map(len, values.values())) * axis.marginal.n_distinct
        if other in given:
            values[other] = read_one(model, axis, given[other], "given")
        elif axis.is_discrete and n_strata <= _MOST_STRATA:
            values[other] = axis.marginal.values
        else:
            values[other] = axis.typical()
    for chosen in itertools.product(*(range(len(column)) for column in values.values())):
        yield {
            other: column.take(np.array([j]))
            for (other, column), j in zip(values.items(), chosen, strict=True)
        }
