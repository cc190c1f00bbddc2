"""Expressions for one entry of a row: a column of a matrix, or a lag of a series."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from splinefit.bases.options import is_number
from splinefit.data.checks import numbers_of, warn_of_similar_levels
from splinefit.data.columns import Column, Labels, Numbers, Table
from splinefit.data.lagging import Clock
from splinefit.data.levels import levels_of
from splinefit.data.matrices import Lagged, Matrix, refuse_matrix
from splinefit.data.source import InMemory, Source
from splinefit.errors import SplinefitError, note
from splinefit.formula.arguments import bind, flattened
from splinefit.formula.syntax import Call, Constant, Expression, Name, columns_used, walk
from splinefit.records import value_record

ENTRY = "<entry>"
LAGS = "lags"
_CLOCK = "<clock>"
_MOST_LAGS = 1000
_OF_SMOOTH = ("k", "bs", "m", "knots", "lam", "sp", "fx", "id", "pc")


@value_record
class Entry:
    """Column `at` of a matrix of this `width`, counted from 0, or lag `at` by a `clock`."""

    name: str
    at: int
    width: int = 0
    clock: Clock | None = None

    @classmethod
    def of(cls, call: Call) -> "Entry":
        given: dict[str, Any] = {k: v.value for k, v in call.options if isinstance(v, Constant)}
        at, width = int(given.pop("at")), int(given.pop("width"))
        return cls(columns_used(call)[0], at, width, Clock(**given) if given else None)

    @property
    def suffix(self) -> str:
        return f"[{self.clock.name_of(self.at)}]" if self.clock else f"[, {self.at + 1}]"

    @property
    def call(self) -> Call:
        given = {"at": self.at, "width": self.width, **(asdict(self.clock) if self.clock else {})}
        options = tuple((name, Constant(value)) for name, value in given.items())
        return Call(ENTRY, (Name(self.name),), options, self.name + self.suffix)

    def read(self, table: Table) -> Column:
        column = table[self.name]
        if self.clock and isinstance(column, Lagged):
            return Numbers(column.past[self.suffix])
        if self.clock is None and isinstance(column, Matrix):
            return Numbers(column.entries[:, self.at])
        refuse_matrix(column, self.name)
        return Numbers(numbers_of(column, self.name))


def entries_in(expressions: Iterable[Expression]) -> list[Entry]:
    nodes = (node for expression in expressions for node in walk(expression))
    calls = (node for node in nodes if isinstance(node, Call) and node.function == ENTRY)
    return list(dict.fromkeys(map(Entry.of, calls)))


def with_pasts(
    entries: Iterable[Entry], table: Table, carried: Mapping[Clock, Table] | None = None
) -> Table:
    """With these lags, found among its rows and any that are `carried` from other partitions.

    A fold keeps those that its rows came with.
    """
    columns = dict(table.columns)
    wanted = by_clock(e for e in entries if e.suffix not in getattr(table[e.name], "past", ()))
    for clock, own in wanted.items():
        known = table
        if carried:
            known = clock.stacked([carried[clock], table])
            known = known.take(clock.unrepeated(known, carried[clock].n_rows))
        for entry, rows in zip(own, clock.earlier_rows(known, [e.at for e in own]), strict=True):
            column, series = columns[entry.name], numbers_of(known[entry.name], entry.name)
            lagged = np.append(series, np.nan)[rows[known.n_rows - table.n_rows :]]
            past = {**getattr(column, "past", {}), entry.suffix: lagged}
            values = numbers_of(column, entry.name)
            columns[entry.name] = Lagged(values, getattr(column, "exact", None), past=past)
    return Table(columns, table.n_rows) if wanted else table


def by_clock(entries: Iterable[Entry]) -> dict[Clock, list[Entry]]:
    """The lags among them."""
    lags = defaultdict(list)
    for entry in entries:
        if entry.clock:
            lags[entry.clock].append(entry)
    return lags


def carried_rows(entries: Iterable[Entry], source: Source[Table]) -> dict[Clock, Table]:
    if isinstance(source, InMemory):
        return {}
    return {
        clock: clock.carried(source, max(e.at for e in own), [e.name for e in own])
        for clock, own in by_clock(entries).items()
    }


@value_record
class Lags:
    """A frozen call of ``lags``. As a whole term, it may have a smooth's `options`."""

    series: Expression
    lags: tuple[int, ...]
    lags_label: str
    clock: Clock
    options: tuple[tuple[str, Expression], ...]

    @classmethod
    def of(cls, call: Call) -> "Lags":
        series, lags = call.arguments
        options: dict[str, Any] = dict(call.options)
        clock = Clock(*options.pop(_CLOCK).value)
        assert isinstance(lags, Constant)
        whole = tuple(int(lag) for lag in flattened(lags.value))  # type: ignore[arg-type]
        return cls(series, whole, lags.label, clock, tuple(options.items()))


def frozen_lags(call: Call, source: Source[Table]) -> Call:
    """With its arguments checked, and the length of a step learned."""
    if _CLOCK in dict(call.options):
        return call
    given = bind(call, ("x", "lags"), ("time", "by", *_OF_SMOOTH))
    series, lags = given.pop("x", None), given.pop("lags", None)
    if series is None or not columns_used(series) or not isinstance(lags, Constant):
        raise SplinefitError("give a column, unquoted, and its lags, as in lags(temp, 0:14).")
    if any(lags_in(series)):
        raise SplinefitError("lags() cannot be inside lags(). Add up the lags instead.")
    _check_lags(flattened(lags.value))
    schema = source.reduce(lambda table: table.take(slice(0)), lambda first, _: first)
    time, by = (_column_named(option, given.pop(option, None)) for option in ("time", "by"))
    clock = Clock(time, by)
    for name in (*columns_used(series), *clock.columns):
        refuse_matrix(schema[name], name)
    for name in columns_used(series):
        if not isinstance(schema[name], Numbers):
            raise SplinefitError(f"{name} must be numbers here. Convert it with .astype(float).")
    if by and isinstance(schema[by], Labels):
        warn_of_similar_levels(levels_of(source.map(lambda table: table[by])), by)
    if clock.time is None:
        note(
            "Without time=, lags() counts rows, in the order of the data. Give time= if they may "
            "be out of order or have gaps."
        )
    learned = Constant(tuple(asdict(clock.learned(source)).values()))
    return replace(call, arguments=(series, lags), options=(*given.items(), (_CLOCK, learned)))


def lags_in(expression: Expression) -> Iterator[Call]:
    return (node for node in walk(expression) if isinstance(node, Call) and node.function == LAGS)


def _check_lags(lags: Any) -> None:
    if not all(is_number(lag) and 0 <= lag < 1e9 and lag == int(lag) for lag in lags):
        raise SplinefitError("the lags must be whole numbers of steps, from 0, as in 0:14.")
    if not 2 <= len(lags) <= _MOST_LAGS or (np.diff(lags) <= 0).any():
        raise SplinefitError(
            f"give from 2 to {_MOST_LAGS:,} lags in rising order, as in 0:14. For one lag, make a "
            "column with .shift()."
        )


def _column_named(option: str, expression: Expression | None) -> str | None:
    if expression is None or expression == Constant(None):
        return None
    if not isinstance(expression, Name):
        raise SplinefitError(f"{option}= takes one column of the data, unquoted.")
    return expression.name
