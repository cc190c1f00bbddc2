"""The formula of a stand-alone smoother: a response, and numbers that are smoothed together."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from splinefit.data.checks import kind_of, numbers_of
from splinefit.data.columns import Dates, Labels, Numbers, Table
from splinefit.data.frames import to_pandas
from splinefit.data.levels import occurring
from splinefit.data.misread import misreading_of
from splinefit.data.source import Source, in_memory
from splinefit.designs.design import Design, Predictor
from splinefit.designs.learn import RightSides, learn_model
from splinefit.designs.response import Response
from splinefit.designs.specification import Specification
from splinefit.designs.training import Evaluated, Training
from splinefit.errors import SplinefitError, listing
from splinefit.formula import evaluate
from splinefit.formula.syntax import Formula
from splinefit.terms.parametric import ParametricTerm
from splinefit.terms.parts import Linear
from splinefit.terms.variables import Variable, columns_of, distinct


def require_plain(formula: Formula, smoother: str, most: int) -> None:
    """Refuse a formula that only a GAM could fit."""
    if formula.offsets or not formula.intercept:
        raise SplinefitError(
            f"{smoother} takes no offset and always has an intercept. Use gam for {formula.text!r}."
        )
    labels = [variable.label for variable in _predictors(formula)]
    if not 1 <= len(labels) <= most:
        allowed = "one predictor" if most == 1 else f"1 to {most} predictors"
        found = f"{len(labels)}: {listing(labels)}. For more, use gam" if labels else "none"
        raise SplinefitError(
            f"{smoother} takes {allowed}, as in y ~ x, and the formula has {found}."
        )


def learn_predictors(
    specification: Specification, tables: Source[Table]
) -> tuple[Design, Response, Training]:
    """As `learn_model`, where the design's only term holds the predictors as they are."""
    return learn_model(specification, tables, partial(_plan, tables))


def _plan(tables: Source[Table], formulas: Mapping[str, Formula], schema: Table) -> RightSides:
    predictors = _predictors(formulas["mu"])
    for variable in predictors:
        _require_numbers(variable, schema, tables)
    return RightSides(
        predictors, lambda rows, _: _design(predictors, in_memory(rows, "a smoother"))
    )


def _predictors(formula: Formula) -> tuple[Variable, ...]:
    """As in R's loess, ``x + z`` and ``x * z`` both mean a surface over x and z."""
    return distinct(Variable(f.expression) for term in formula.terms for f in term.factors)


def _require_numbers(variable: Variable, schema: Table, tables: Source[Table]) -> None:
    try:
        column = evaluate(variable.expression, schema)
    except SplinefitError as error:
        raise SplinefitError(
            f"{error} A smoother takes plain predictors, as in y ~ x or y ~ log(x); terms such as "
            "s(x) belong in gam."
        ) from None
    if not isinstance(column, Labels):
        return
    column = evaluate(variable.expression, in_memory(tables, "a smoother"))
    assert isinstance(column, Labels)
    levels = occurring(column)
    # Numbers that were read as text or made categorical get their own message when they are used.
    if any(isinstance(level, str) for level in levels) and not misreading_of(levels):
        raise SplinefitError(
            f"{variable.label} holds the categories {listing(levels, 3)}, and a smoother needs "
            "numbers or dates. Smooth each category's rows apart, or use gam."
        )


def _design(predictors: Sequence[Variable], rows: Evaluated) -> Design:
    frame = rows.only_kept(rows.frame)
    for variable in predictors:
        if np.ptp(variable.values(frame)) == 0:
            value = to_pandas(evaluate(variable.expression, rows.only_kept(rows.table)))[0]
            raise SplinefitError(
                f"{variable.label} is constant (always {value}) in the rows that are used, so "
                "there is nothing to smooth along. Check the data, or leave it out."
            )
    ranges = {}
    for name in columns_of(predictors):
        if isinstance(rows.table[name], Numbers | Dates):
            values = numbers_of(rows.column_kept(name), name)
            ranges[name] = float(np.nanmin(values)), float(np.nanmax(values))
    label = ", ".join(variable.label for variable in predictors)
    means = np.array([variable.values(frame).mean() for variable in predictors])
    term = ParametricTerm(label, "linear", (Linear(tuple(predictors)),), means)
    kinds = {name: kind_of(column) for name, column in rows.table.columns.items()}
    return Design((Predictor("mu", (term,), ()),), kinds, ranges)
