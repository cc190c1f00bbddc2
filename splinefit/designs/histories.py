"""New rows of a model that sums over lags or over the columns of matrices."""

from collections.abc import Iterable, Mapping

import numpy as np

from splinefit.data.checks import Kind, conform
from splinefit.data.columns import Table
from splinefit.data.frames import column_names, read_table
from splinefit.data.matrices import Matrix, refuse_matrix
from splinefit.errors import SplinefitError, counted
from splinefit.formula.entries import Entry, entries_in, with_pasts
from splinefit.terms.functional.sums import SummedTerm
from splinefit.terms.term import Term


def entries_of(terms: Iterable[Term]) -> list[Entry]:
    sums = (term for term in terms if isinstance(term, SummedTerm))
    return entries_in(variable.expression for term in sums for variable in term.variables)


def with_entries(
    table: Table, data: object, terms: Iterable[Term], kinds: Mapping[str, Kind]
) -> Table:
    """`table`, which was read from `data`, with its lags found and its matrices checked."""
    sums = [term for term in terms if isinstance(term, SummedTerm)]
    entries = [entry for entry in entries_of(sums) if entry.name in table.columns] if sums else []
    _check_widths(table, {entry.name: entry.width for entry in entries if not entry.clock})
    if not entries:
        return table
    _check_fixed_rows(data, sums)
    clocks = {entry.clock for entry in entries if entry.clock}
    if clocks and "splinefit" in getattr(data, "attrs", ()):
        raise SplinefitError(
            "These rows are the points of a curve, and not a series from which lags() can be "
            "taken. Use cumulative_effect, or give rows with their past."
        )
    names = [name for clock in clocks for name in clock.columns]
    times = read_table(data, names)
    timed = {name: conform(times[name], kinds[name], name) for name in names} | {**table.columns}
    whole = with_pasts(entries, Table(timed, table.n_rows))
    return whole.only(table.columns)


def _check_widths(table: Table, widths: Mapping[str, int]) -> None:
    for name, column in table.columns.items():
        found = column.entries.shape[1] if isinstance(column, Matrix) else 1
        if name not in widths:
            refuse_matrix(column, name)
        elif found != widths[name]:
            raise SplinefitError(
                f"{name} was a matrix of {widths[name]} columns when the model was fitted, but now "
                f"has {counted(found, 'column')}. Give a dict with a matrix of the same width."
            )


def _check_fixed_rows(data: object, sums: list[SummedTerm]) -> None:
    """A matrix such as that of the lags may be left out, but cannot change."""
    for argument in (own for term in sums for own in term.summed.arguments):
        name, row = argument.name, argument.row
        if row is None or not argument.is_column or name not in column_names(data):
            continue
        table = read_table(data, [name], matrices=True)
        _check_widths(table, {name: len(row)})
        column = table[name]
        assert isinstance(column, Matrix)
        if (np.abs(column.entries - row) > 1e-6 * np.abs(row).max()).any():
            raise SplinefitError(
                f"{name} had the same row throughout when the model was fitted, and now has "
                "another. Leave it out, or use lag_effect or partial_effect for single lags."
            )
