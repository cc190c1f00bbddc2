"""Models that are fitted in order to be compared, and so must all use the same rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from splinefit.arrays import Booleans
from splinefit.data.columns import Column, Labels, Table
from splinefit.data.source import Source
from splinefit.designs.response import plan_response
from splinefit.designs.training import (
    Evaluated,
    choose_rows,
    formula_columns,
    freeze_formula,
    schema_of,
)
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel, Specification, fit_model
from splinefit.formula import columns_used, freeze, label_of
from splinefit.formula.syntax import Call, Constant, Factor, Formula, Term, response_of
from splinefit.terms.registry import plan_terms
from splinefit.terms.variables import Variable


@dataclass(frozen=True, eq=False)
class CommonRows:
    """The rows that are complete for each of several models with one response.

    The other rows stay, with their response made missing. So results still line up with the data,
    and ``ns`` and its kin learn the knots that they would in a fit of their own.
    """

    rows: Source[Evaluated]
    n_kept: int
    response: Factor
    """Frozen, so that one such as ``scale(y)`` is the same in every model."""

    @classmethod
    def of(cls, specifications: Sequence[Specification], tables: Source[Table]) -> "CommonRows":
        variables = [v for each in specifications for v in _variables(each, tables)]
        rows, n_kept, _ = choose_rows(variables, tables)
        response = response_of(specifications[0].formula)
        return cls(rows, n_kept, replace(response, expression=freeze(response.expression, tables)))

    def fit(self, specification: Specification, *, warn: bool = False) -> FittedModel:
        tables = self.rows.map(partial(_masked, specification))
        model = fit_model(self.with_response(specification), tables, warn=warn)
        if model.rows_for("comparing models").n_kept != self.n_kept:
            raise SplinefitError(
                f"The response {self.response.label} has a value where its columns are missing, so "
                "the models would use different rows. Make it a column of the data."
            )
        return replace(model, specification=specification)

    def with_response(self, specification: Specification) -> Specification:
        return replace(
            specification, formula=replace(specification.formula, response=self.response)
        )


def training_tables(model: FittedModel, purpose: str) -> Source[Table]:
    """The columns that the model kept, in all the rows that it was given."""
    return model.rows_for(purpose).rows.map(lambda part: part.table)


def only_columns(names: Iterable[str], table: Table) -> Table:
    return Table({name: table[name] for name in names}, table.n_rows)


def with_formula(
    specification: Specification, formula: Formula, others: Iterable[Formula]
) -> Specification:
    """With `formula`, and without the ``knots=`` that only the `others` have a smooth for."""
    foreign = {name for other in others for name in _smoothed(other)} - set(_smoothed(formula))
    smooths = specification.smooths
    knots = {name: given for name, given in smooths.knots.items() if name not in foreign}
    return replace(specification, formula=formula, smooths=replace(smooths, knots=knots))


def smooth_call(term: Term) -> Call | None:
    """The call, if the term is a smooth, a random effect or a local regression."""
    call = term.factors[0].expression
    return call if isinstance(call, Call) and call.function in ("s", "te", "ti", "lo") else None


def is_random(call: Call) -> bool:
    return dict(call.options).get("bs") == Constant("re")


def _smoothed(formula: Formula) -> Iterator[str]:
    for call in filter(None, map(smooth_call, formula.terms)):
        if call.function != "lo" and not is_random(call):
            yield from map(label_of, call.arguments)


def _variables(specification: Specification, tables: Source[Table]) -> list[Variable]:
    """All that the model reads from a row, without learning its terms."""
    schema, formula = schema_of(tables), freeze_formula(specification.formula, tables)
    weights = specification.weights and freeze(specification.weights, tables)
    response = plan_response(response_of(formula), weights, specification.model.family, schema)
    plans = plan_terms(formula, schema, specification.smooths)
    return [
        *response.variables,
        *(variable for _, plan in plans for variable in plan.variables),
        *(Variable(offset.expression) for offset in formula.offsets),
    ]


def _masked(specification: Specification, part: Evaluated) -> Table:
    table, formula = only_columns(specification.columns, part.table), specification.formula
    if part.kept.all():
        return table
    observed = columns_used(response_of(formula).expression)
    predictors = formula_columns(replace(formula, response=None))
    names = [name for name in observed if name not in predictors] or observed
    masked = {name: _missing_unless(part.kept, table[name]) for name in names}
    return Table({**table.columns, **masked}, table.n_rows)


def _missing_unless(kept: Booleans, column: Column) -> Column:
    if isinstance(column, Labels):
        return replace(column, codes=np.where(kept, column.codes, -1))
    return replace(column, values=np.where(kept, column.values, np.nan))
