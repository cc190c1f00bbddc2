"""From a formula and its data to the rows that a model is fitted to."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from splinefit.arrays import Booleans
from splinefit.data.checks import require_moderate
from splinefit.data.chunks import add
from splinefit.data.columns import Column, Labels, Table
from splinefit.data.source import Result, Source
from splinefit.errors import Finding, SplinefitError, counted, listing, note
from splinefit.formula import freeze, parse_formula
from splinefit.formula.entries import carried_rows, entries_in, with_pasts
from splinefit.formula.parser import note_prefix
from splinefit.formula.syntax import Factor, Formula, FormulaTerm, response_of
from splinefit.formula.terms import parse_parameter_formula
from splinefit.records import record
from splinefit.terms.differences import with_differences
from splinefit.terms.functional.signals import spell_out_signal
from splinefit.terms.registry import WHOLE_TERMS
from splinefit.terms.variables import Variable, columns_of, distinct, make_frame


def parse(
    text: str,
    columns: Sequence[str],
    context: Mapping[str, object] | None,
    parameter: tuple[str, Factor] | None = None,
) -> Formula:
    """With every kind of term. A later `parameter` comes with the response that it describes."""
    if parameter is None:
        return parse_formula(text, columns, context, WHOLE_TERMS)
    return parse_parameter_formula(text, columns, context, WHOLE_TERMS, *parameter)


def read_formula(
    text: str, columns: Sequence[str], context: Mapping[str, object] | None = None
) -> Formula:
    return _completed(parse(text, columns, context), columns)


def read_formulas(
    texts: Sequence[str],
    parameters: Sequence[str],
    columns: Sequence[str],
    context: Mapping[str, object] | None = None,
) -> tuple[Formula, ...]:
    """A formula for each parameter in turn. Only the first has a response."""
    first = read_formula(texts[0], columns, context)
    others = (
        parse(text, columns, context, parameter=(parameter, response_of(first)))
        for text, parameter in zip(texts[1:], parameters[1:], strict=True)
    )
    return first, *(_completed(formula, columns) for formula in others)


def _completed(formula: Formula, columns: Sequence[str]) -> Formula:
    """With what its terms mean by the order of the columns, and by the terms beside them."""
    return with_differences(_with_factors(formula, lambda own: spell_out_signal(own, columns)))


def freeze_formula(formula: Formula, tables: Source[Table]) -> Formula:
    """Learn the state of its expressions, such as means and bin edges, from all the rows."""
    note_prefix(formula.text)
    frozen: dict[Factor, Factor] = {}

    def learn(factor: Factor) -> Factor:
        if factor not in frozen:
            frozen[factor] = replace(factor, expression=freeze(factor.expression, tables))
        return frozen[factor]

    return _with_factors(formula, learn)


def _with_factors(formula: Formula, change: Callable[[Factor], Factor]) -> Formula:
    return replace(
        formula,
        response=formula.response and change(formula.response),
        terms=tuple(FormulaTerm(tuple(map(change, term.factors))) for term in formula.terms),
        offsets=tuple(map(change, formula.offsets)),
    )


def given_schema(learn: Callable[[Table], Result], tables: Source[Table]) -> Result:
    """`learn` from the columns without their rows, unless there are no rows or no values."""
    _, learned = tables.ask_together(
        partial(_require_values, tables),
        lambda: learn(tables.specimen().take(np.zeros(0, dtype=int))),
    )
    return learned


def _require_values(tables: Source[Table]) -> None:
    def look(table: Table) -> tuple[int, np.ndarray]:
        return table.n_rows, np.array([*map(_has_value, table.columns.values())], dtype=int)

    n_rows, present = tables.reduce(look, add)
    if n_rows == 0:
        raise SplinefitError("The data have no rows. Check the filter or the file that gave them.")
    if empty := list(compress(tables.specimen().columns, present == 0)):
        raise SplinefitError(
            f"Every value of {listing(empty)} is missing, so no row can be used. Check how the "
            "data were read, or leave it out of the formula."
        )


def _has_value(column: Column) -> bool:
    """The first row nearly always tells."""
    return not (column.take(slice(1)).missing().all() and column.missing().all())


@record
class Evaluated:
    """A part of the data: the user's columns, the model's variables, and which rows are kept."""

    table: Table
    frame: Table
    kept: Booleans

    def only_kept(self, table: Table) -> Table:
        return table if self.kept.all() else table.take(self.kept)

    def column_kept(self, name: str) -> Column:
        return self.table[name] if self.kept.all() else self.table[name].take(self.kept)


def evaluate_rows(variables: Iterable[Variable], tables: Source[Table]) -> Source[Evaluated]:
    variables = distinct(variables)
    entries = entries_in(variable.expression for variable in variables)
    carried = carried_rows(entries, tables)

    def evaluate(table: Table) -> Evaluated:
        table = with_pasts(entries, table, carried)
        frame = make_frame(variables, table)
        return Evaluated(table, frame, frame.complete())

    return tables.map(evaluate)


def count_rows(variables: Iterable[Variable], rows: Source[Evaluated]) -> tuple[int, int]:
    """Those that are kept and those that are dropped, once it is known that they can be used."""
    variables = distinct(variables)

    def count(rows: Evaluated) -> tuple[int, int, np.ndarray, np.ndarray]:
        columns = [rows.frame[variable.key] for variable in variables]
        dropped = np.flatnonzero(~rows.kept)
        missing = np.array([column.take(dropped).missing().sum() for column in columns], dtype=int)
        n_rows = len(rows.kept)
        return n_rows - len(dropped), n_rows, missing, np.array([*map(_largest, columns)])

    n_kept, n_rows, missing, largest = rows.reduce(
        count, lambda a, b: (*add(a[:3], b[:3]), np.maximum(a[3], b[3]))
    )
    for variable, size in zip(variables, largest, strict=True):
        require_moderate(size, variable.label)
    by_label = {variable.label: n for variable, n in zip(variables, missing, strict=True) if n}
    causes = ", ".join(f"{label} ({n:,})" for label, n in list(by_label.items())[:10])
    if n_kept == 0:
        raise SplinefitError(
            f"All {n_rows:,} rows have a missing value, in {causes}. Leave out or fill in some of "
            f"{listing(columns_of(v for v in variables if v.label in by_label))}."
        )
    if n_kept < n_rows:
        statement = f"{counted(n_rows - n_kept, 'row')} dropped for missing values in {causes}."
        note(Finding("dropped rows", statement))
    return n_kept, n_rows - n_kept


def _largest(column: Column) -> float:
    if isinstance(column, Labels):
        return 0.0
    return max(np.fmax.reduce(column.values, initial=0), -np.fmin.reduce(column.values, initial=0))
