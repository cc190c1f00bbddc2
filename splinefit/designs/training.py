"""The rows that a model is fitted to, and those that are dropped."""

from collections.abc import Callable, Iterable
from dataclasses import field
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from splinefit.arrays import Booleans
from splinefit.data.checks import require_moderate
from splinefit.data.chunks import add
from splinefit.data.columns import Column, Labels, Table
from splinefit.data.source import Result, Source
from splinefit.designs.response import Sums
from splinefit.errors import Finding, SplinefitError, counted, listing, note
from splinefit.formula.entries import carried_rows, entries_in, with_pasts
from splinefit.records import record
from splinefit.terms.variables import Variable, columns_of, distinct, make_frame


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


@record
class Training:
    """The rows behind a design. `frames` holds the kept ones, ready for the model matrix."""

    rows: Source[Evaluated]
    frames: Source[Table]
    n_kept: int
    n_dropped: int
    sums: Sums | None = None
    """Of the frames, if they were found along with something else."""
    marginals: dict[str, Any] = field(default_factory=dict)
    """Kept here once they are found, so that all the copies of a model share them."""
    summaries: dict[str, Any] = field(default_factory=dict)
    """Likewise, by name, what else is found of the rows only when it is asked for."""
