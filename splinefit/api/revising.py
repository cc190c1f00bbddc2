"""A fit's specification and rows, changed as `Fit.refit` and `Fit.step` ask."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from splinefit import selection
from splinefit.api.arguments import formula_texts
from splinefit.api.inputs import training_source, training_table
from splinefit.data.columns import Table
from splinefit.data.frames import column_names, read_table, row_index, to_pandas
from splinefit.data.series import only_column
from splinefit.data.source import InMemory, Source, in_memory
from splinefit.designs.formulas import parse
from splinefit.designs.parameter_formulas import left_side
from splinefit.designs.specification import GIVEN_WEIGHTS
from splinefit.errors import SplinefitError, UnknownColumnError, listing
from splinefit.fitting.model import FittedModel
from splinefit.formula import columns_used
from splinefit.formula.syntax import Call, Factor, Formula, FormulaTerm, response_of
from splinefit.formula.writing import carries_terms, updated
from splinefit.likelihoods import ExponentialFamily
from splinefit.likelihoods.classes import ClassFamily
from splinefit.terms.differences import with_differences
from splinefit.terms.functional.signals import spell_out_signal

_PURPOSE = "fitting it again without data="


def available_columns(model: FittedModel, data: Any) -> list[str]:
    if data is not None:
        return column_names(data)
    return [name for name in model.specification.columns if name != GIVEN_WEIGHTS]


def every_text(model: FittedModel, formula: Any, glm: ExponentialFamily, data: Any) -> list[str]:
    """One formula leaves the others as they are, but a new family forgets their constants."""
    texts, old = formula_texts(". ~ ." if formula is None else formula), model.specification
    if isinstance(formula, list | tuple):
        return texts
    if isinstance(glm.family, ClassFamily):
        return texts + ["~ ."] * len(old.formulas[1:])
    later = dict(zip(old.likelihood.parameters[1:], old.formulas[1:], strict=False))
    named = left_side(texts[0])
    if named in later and named not in available_columns(model, data):
        del later[named]
        texts.insert(0, ". ~ .")
    is_same = glm.family.name == old.likelihood.family.name
    return texts + [
        f"{name} ~ ." for name, own in later.items() if is_same or own.terms or own.offsets
    ]


def revised_formulas(
    model: FittedModel,
    texts: Sequence[str],
    parameters: Sequence[str],
    data: Any,
    context: Mapping[str, object] | None,
) -> list[Formula]:
    """One for each of `parameters`. A parameter that had no formula was a constant."""
    old, *others = model.specification.formulas
    formulas = [first := revised_formula(model, old, texts[0], data, context)]
    earlier = dict(zip(model.specification.likelihood.parameters[1:], others, strict=False))
    for k, parameter in enumerate(parameters[1:]):
        old = earlier.get(parameter) or Formula(f"{parameter} ~ 1", None, True, (), ())
        about = parameter, response_of(first)
        formulas.append(revised_formula(model, old, texts[k + 1], data, context, about))
    return formulas


def revised_formula(
    model: FittedModel,
    old: Formula,
    text: str,
    data: Any,
    context: Mapping[str, object] | None,
    parameter: tuple[str, Factor] | None = None,
) -> Formula:
    """`text`, whose dots stand for the two sides of `old`."""
    columns = available_columns(model, data)
    try:
        new = updated(old, text, columns, context, partial(parse, parameter=parameter))
    except SplinefitError as error:
        raise needing_data(error, model, data) from None

    def spelt_out(factor: Factor) -> Factor:
        is_kept = data is None and _is_signal(factor)
        return spell_out_signal(factor, _kept_run(old, factor) if is_kept else columns)

    terms = tuple(FormulaTerm(tuple(map(spelt_out, term.factors))) for term in new.terms)
    return with_differences(replace(new, terms=terms), old.terms if carries_terms(text) else ())


def needing_data(error: SplinefitError, model: FittedModel, data: Any) -> SplinefitError:
    """`error`, and what to do if its cause is a column that the fit did not keep."""
    if data is not None or not isinstance(error, UnknownColumnError):
        return error
    kept = listing(available_columns(model, None))
    return SplinefitError(f"{error}\nThe fit kept only the columns {kept}. Others need data=.")


def _is_signal(factor: Factor) -> bool:
    return isinstance(factor.expression, Call) and factor.expression.function == "signal"


def _kept_run(old: Formula, signal: Factor) -> tuple[str, ...]:
    """Only within a signal does a fit know which columns lay side by side."""
    for factor in (term.factors[0] for term in old.terms):
        run = columns_used(factor.expression)
        if _is_signal(factor) and set(columns_used(signal.expression)) <= set(run):
            return run
    raise SplinefitError(f"{signal.label} has columns that the fit did not keep. Pass data=.")


def revised_rows(
    model: FittedModel,
    index: "pd.Index[Any] | None",
    names: Iterable[str],
    data: Any,
    weights: Any = ...,
    *,
    by_label: bool = True,
) -> "tuple[Source[Table], pd.Index[Any] | None]":
    """These columns, of `data` or else of the model's own rows, and their index.

    A Series of `weights` is matched to the model's own rows `by_label`, or else by position.
    """
    names = list(dict.fromkeys(names))
    if data is None:
        tables = selection.training_tables(model, _PURPOSE)
        if weights is ... or GIVEN_WEIGHTS not in names:
            return tables.map(partial(Table.only, names=names)), index
        kept = in_memory(tables, "weights that are not a column")
        if isinstance(weights := only_column(weights), pd.Series) and not by_label:
            weights = weights.array
        given = training_table(pd.DataFrame(index=index), [], weights)
        whole = kept.with_columns(given.columns)
        return InMemory(whole.only(names)), index
    if weights is ...:
        weights = _own_weights(model, index, data) if GIVEN_WEIGHTS in names else None
    return training_source(data, names, weights)


def _own_weights(model: FittedModel, index: "pd.Index[Any] | None", data: Any) -> Any:
    """Weights that came as values carry over to the same rows only."""
    if model.training is not None and index is not None and index.equals(row_index(data)):
        kept = in_memory(
            selection.training_tables(model, _PURPOSE), "weights that are not a column"
        )
        names = [name for name in column_names(data) if name in kept.columns]
        shared = read_table(data, names, matrices=True)
        if shared.columns and all(
            pd.Series(to_pandas(column)).equals(pd.Series(to_pandas(kept[name])))
            for name, column in shared.columns.items()
        ):
            return to_pandas(kept[GIVEN_WEIGHTS])
    raise SplinefitError(
        "The fit's weights were given as values for its own rows, and these data are not those "
        "rows in memory. Refit with weights= for them, or with weights=None. Weights that are "
        "given as a column's name carry over to any data."
    )
