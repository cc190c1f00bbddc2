"""Models that are fitted in order to be compared, and so must all use the same rows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np

from splinefit.arrays import Booleans
from splinefit.data.columns import Column, Labels, Table
from splinefit.data.source import Source
from splinefit.designs.learn import needed_variables
from splinefit.designs.specification import Specification, formula_columns
from splinefit.designs.training import (
    Evaluated,
    count_rows,
    evaluate_rows,
)
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.formula import columns_used, freeze, label_of
from splinefit.formula.arguments import flattened
from splinefit.formula.random_terms import RANDOM_EFFECTS
from splinefit.formula.syntax import (
    SMOOTHS,
    Call,
    Constant,
    Factor,
    Formula,
    FormulaTerm,
    response_of,
)
from splinefit.records import record


class Fitter(Protocol):
    def __call__(
        self, specification: Specification, tables: Source[Table], *, warn: bool = True
    ) -> FittedModel: ...


@record
class CommonRows:
    """The rows that are complete for each of several models with one response.

    The other rows stay, with their response made missing. So results still line up with the data,
    and ``ns`` and its kin learn the knots that they would in a fit of their own.
    """

    rows: Source[Evaluated]
    n_kept: int
    response: Factor
    """Frozen, so that one such as ``scale(y)`` is the same in every model."""
    fit_model: Fitter

    @classmethod
    def of(
        cls, specifications: Sequence[Specification], tables: Source[Table], fit_model: Fitter
    ) -> "CommonRows":
        variables = [v for each in specifications for v in needed_variables(each, tables)]
        rows = evaluate_rows(variables, tables)
        n_kept, _ = count_rows(variables, rows)
        response = response_of(specifications[0].formula)
        return cls(
            rows,
            n_kept,
            replace(response, expression=freeze(response.expression, tables)),
            fit_model,
        )

    def fit(self, specification: Specification, *, warn: bool = False) -> FittedModel:
        tables = self.rows.map(partial(_masked, specification))
        model = self.fit_model(self.with_response(specification), tables, warn=warn)
        if model.rows_for("comparing models").n_kept != self.n_kept:
            raise SplinefitError(
                f"The response {self.response.label} has a value where its columns are missing, so "
                "the models would use different rows. Make it a column of the data."
            )
        return replace(model, specification=specification)

    def with_response(self, specification: Specification) -> Specification:
        first, *others = specification.formulas
        return replace(specification, formulas=(replace(first, response=self.response), *others))


def training_tables(model: FittedModel, purpose: str) -> Source[Table]:
    """The columns that the model kept, in all the rows that it was given."""
    return model.rows_for(purpose).rows.map(lambda part: part.table)


def with_formulas(
    specification: Specification, formulas: Sequence[Formula], others: Iterable[Formula]
) -> Specification:
    """With `formulas`, and without the ``knots=`` that only the `others` have a smooth for."""
    foreign, smooths = _smoothed(others) - _smoothed(formulas), specification.smooths
    knots = {name: given for name, given in smooths.knots.items() if name not in foreign}
    return replace(specification, formulas=tuple(formulas), smooths=replace(smooths, knots=knots))


def with_formula(
    specification: Specification, formula: Formula, others: Iterable[Formula], at: int = 0
) -> Specification:
    """`with_formulas`, where only that of one parameter changes."""
    old = specification.formulas
    return with_formulas(specification, [*old[:at], formula, *old[at + 1 :]], others)


def smooth_call(term: FormulaTerm) -> Call | None:
    """The call, if the term is a smooth, a random effect or a local regression."""
    call = term.factors[0].expression
    functions = *SMOOTHS, "lo", RANDOM_EFFECTS
    return call if isinstance(call, Call) and call.function in functions else None


def is_random(call: Call) -> bool:
    bases = dict(call.options).get("bs")
    names = flattened(bases.value) if isinstance(bases, Constant) else ()
    return call.function == RANDOM_EFFECTS or any(name in ("re", "fs", "sz") for name in names)


def _smoothed(formulas: Iterable[Formula]) -> set[str]:
    calls = filter(None, (smooth_call(term) for formula in formulas for term in formula.terms))
    smooths = (call for call in calls if call.function != "lo" and not is_random(call))
    return {label_of(argument) for call in smooths for argument in call.arguments}


def _masked(specification: Specification, part: Evaluated) -> Table:
    table, formula = part.table.only(specification.columns), specification.formula
    if part.kept.all():
        return table
    observed = columns_used(response_of(formula).expression)
    right_sides = (replace(each, response=None) for each in specification.formulas)
    predictors = {name for each in right_sides for name in formula_columns(each)}
    names = [name for name in observed if name not in predictors] or observed
    masked = {name: _missing_unless(part.kept, table[name]) for name in names}
    return table.with_columns(masked)


def _missing_unless(kept: Booleans, column: Column) -> Column:
    if isinstance(column, Labels):
        return replace(column, codes=np.where(kept, column.codes, -1))
    return replace(column, values=np.where(kept, column.values, np.nan))
