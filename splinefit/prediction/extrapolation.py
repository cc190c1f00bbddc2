"""Which rows of a reference grid lie outside the data, or outside those of their own level."""

from collections.abc import Collection, Iterator
from functools import reduce

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.data.columns import Table
from splinefit.data.frames import to_pandas
from splinefit.data.levels import level_text
from splinefit.designs.cross_tables import CrossTable, Values, factor_columns, factors_of
from splinefit.designs.marginals import Marginal, stored
from splinefit.errors import counted, warn
from splinefit.prediction.grids import period_of
from splinefit.prediction.held_values import values_of
from splinefit.prediction.predictions import range_text
from splinefit.prediction.reference_grid import Members, ReferenceGrid
from splinefit.records import record
from splinefit.terms.variables import columns_of

_ROUNDING = 1e-6
"""As a share of the range. An end may come back in single precision."""
_FAR = 0.05
"""Levels that share a range still end at different rows, which is no reason for a warning."""
_FEW = 0.05
"""The share of the rows of an average that may be extrapolated, without its being marked."""
_BRIDGED = 0.25
"""A gap of up to this share of a cycle lies between the data, and not beyond them."""


@record
class Range:
    """The `values` of a number in some rows, and its training range in each row's own cell."""

    name: str
    values: Floats
    low: Floats
    high: Floats
    marginal: Marginal
    period: tuple[float, float] | None = None
    factors: tuple[str, ...] = ()
    """Those that make the cells, if each cell has its own curve in this number."""

    def excludes(self, slack: float = _ROUNDING) -> Booleans:
        margin = slack * np.ptp(stored(self.marginal.values))
        past, length = self.values - self.low + margin, self.high - self.low + 2 * margin
        if self.period is None:
            return (past < 0) | (past > length)
        cycle = self.period[1] - self.period[0]
        return (np.mod(past, cycle) > length) & (length < (1 - _BRIDGED) * cycle)


def is_extrapolated(grid: ReferenceGrid, rows: Table) -> Booleans:
    """Whether each row is, or for an average whether more than a few of its members are."""
    marks = (_of_many(own, _is_outside(own.grid, own.rows), rows) for own in grid.members(rows))
    return reduce(np.logical_or, marks)


def _of_many(members: Members, marks: Booleans, rows: Table) -> Booleans:
    return np.bincount(members.of, members.shares * marks, rows.n_rows) > _FEW


def _is_outside(grid: ReferenceGrid, rows: Table) -> Booleans:
    """Whether each row is outside a range, is in an empty cell, or contradicts its own levels."""
    outside = is_in_empty_cell(grid, rows)
    for own in ranges_of(grid, rows):
        outside |= own.excludes()
    for _, _, differs in _contradictions(grid, rows, {*grid.columns, *grid.named}):
        outside |= differs
    return outside


def is_in_empty_cell(grid: ReferenceGrid, rows: Table) -> Booleans:
    """Whether no training row had a row's combination of the factors of some term."""
    values, empty = _values(grid, rows), np.zeros(rows.n_rows, dtype=bool)
    for table in _tables_of_terms(grid):
        empty |= table.cells_of(values) < 0
    asked = rows.only(grid.named)
    return empty & asked.complete()


def is_contradictory(
    grid: ReferenceGrid, rows: Table, chosen: Collection[str], compared: str = ""
) -> Booleans:
    """Whether a named level is not the one that the other named factors determine.

    It does not count if all those columns were `chosen`, or if that level is being `compared`.
    """
    found = np.zeros(rows.n_rows, dtype=bool)
    for name, table, differs in _contradictions(grid, rows, grid.named):
        is_wanted = name == compared or {name, *table.factors} <= set(chosen)
        if grid.axes[name].is_discrete and not is_wanted:
            found |= differs
    return found


def ranges_of(grid: ReferenceGrid, rows: Table) -> Iterator[Range]:
    """Each number's whole range, and its range in the levels that are named or have own curves."""
    values, marginals = _values(grid, rows), grid.model.marginals
    numbers = [name for name in grid.columns if not grid.axes[name].is_factor]
    combined = [v.key for v in grid.variables if v.role == "number" and v.key in marginals]
    periods = {name: period_of(grid.terms, name) for name in numbers}
    for name in (*numbers, *combined):
        low, high = stored(marginals[name].values)[[0, -1], None]
        yield Range(name, values[name], low, high, marginals[name], periods.get(name))
    with_curves = _tables_of_terms(grid)
    for table in grid.model.cross_tables:
        is_named = table.factors.keys() <= grid.named
        for name in (name for name in numbers if name in table.low):
            has_curve = name in with_curves.get(table, ())
            if has_curve or (is_named and name in grid.named):
                ends, factors = table.ranges_of(name, values), tuple(table.factors) * has_curve
                yield Range(name, values[name], *ends, marginals[name], periods[name], factors)


def warn_of_levels(
    grid: ReferenceGrid, rows: Table, chosen: Collection[str], against: Table | None = None
) -> None:
    """Of `chosen` values at which a level's own curve has no data, though other levels have."""
    findings: dict[str, str] = {}
    for side in filter(None, (rows, against)):
        for members in grid.members(side):
            ranges = [own for own in ranges_of(members.grid, members.rows) if own.name in chosen]
            beyond_all = {own.name: own.excludes() for own in reversed(ranges)}
            for own in (own for own in ranges if own.factors):
                far = own.excludes(_FAR) & ~beyond_all[own.name]
                if count := int(_of_many(members, far, side).sum()):
                    findings.setdefault(own.name, _finding(members, own, far, count))
    if findings:
        warn(
            f"Beyond the data of a level: {'; '.join(findings.values())}. That level's curve is "
            "extrapolated there."
        )


def _finding(members: Members, own: Range, far: Booleans, count: int) -> str:
    grid, first = members.grid, int(np.argmax(far))
    row = members.rows.take(slice(first, first + 1))
    columns = {**row.columns, **grid.frame(row).columns}
    labels = {variable.key: variable.label for variable in grid.variables}
    cell = ", ".join(
        f"{labels.get(name, name)} = {level_text(to_pandas(columns[name])[0])}"
        for name in own.factors
    )
    span = range_text(own.marginal.values, own.low[first], own.high[first])
    return f"{own.name} in {counted(count, 'row')}, such as {cell}, which has {span}"


def _values(grid: ReferenceGrid, rows: Table) -> Values:
    return values_of(rows) | values_of(grid.frame(rows))


def _tables_of_terms(grid: ReferenceGrid) -> dict[CrossTable, set[str]]:
    """The table of each term's factors, with the columns of the numbers that share those terms."""
    model, found = grid.model, dict[CrossTable, set[str]]()
    tables = {frozenset(table.factors): table for table in model.cross_tables}
    factors = factor_columns(model.design, model.marginals)
    for term in grid.terms:
        if (table := tables.get(factors_of(term, factors))) is not None:
            numbers = columns_of(v for v in term.variables if v.role == "number")
            found.setdefault(table, set()).update(numbers)
    return found


def _contradictions(
    grid: ReferenceGrid, rows: Table, among: Collection[str]
) -> Iterator[tuple[str, CrossTable, Booleans]]:
    """For each of these columns that others of them determine, the rows where it differs."""
    values = values_of(rows)
    for table in (own for own in grid.model.cross_tables if own.factors.keys() <= set(among)):
        for name in table.determined:
            if name in among and name not in table.interchangeable:
                margin = _ROUNDING * np.ptp(table.low[name]) * (not grid.axes[name].is_factor)
                differs = np.abs(values[name] - table.ranges_of(name, values)[0]) > margin
                yield name, table, differs & ~rows[name].missing()
