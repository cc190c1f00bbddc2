"""Which row of its own series lies some steps of time before each row."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.data.checks import numbers_of
from splinefit.data.columns import Column, Dates, Labels, Numbers, Table
from splinefit.data.levels import as_labels, codes_in
from splinefit.data.series import to_pandas
from splinefit.data.source import InMemory, Source
from splinefit.data.time_steps import Neighbours, Step, learn_step
from splinefit.errors import SplinefitError
from splinefit.records import value_record


@value_record
class Clock:
    """The columns that order and split the rows. Without a `time`, each row is one step."""

    time: str | None
    by: str | None
    unit: str = "rows"
    size: float = 1.0

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(name for name in (self.time, self.by) if name is not None)

    @property
    def step(self) -> Step:
        return Step(self.unit, self.size, divides_gaps=False)  # type: ignore[arg-type]

    def name_of(self, lag: int) -> str:
        """Such as "day - 3, city"."""
        return f"{self.time or '(row)'} - {lag}" + (f", {self.by}" if self.by else "")

    def learned(self, source: Source[Table]) -> "Clock":
        """With the step of these rows."""
        if self.time is None:
            return self
        pairs = [source.map(self._distinct_neighbours)]
        if not isinstance(source, InMemory):
            ends, pieces = self._ends_of(source, 1, ())
            rows, _, is_seam = self._seams(ends, pieces)
            pairs.append(InMemory(self._neighbours(ends, rows, is_seam)))
        if not any(own.reduce(lambda part: len(part.later), add) for own in pairs):
            raise SplinefitError(
                f"no series has two different values of {self.time}. Check time= and by=."
            )
        step = learn_step(
            lambda summarise, merge: reduce(merge, (own.reduce(summarise, merge) for own in pairs)),
            counts_rows=False,
        )
        return replace(self, unit=step.unit, size=step.size)

    def _distinct_neighbours(self, table: Table) -> Neighbours:
        rows, follows = self._in_order(table)
        return self._neighbours(table, rows, follows & (np.diff(self._times(table)[rows]) > 0))

    def _times(self, table: Table) -> Floats:
        return numbers_of(table[str(self.time)], str(self.time))

    def earlier_rows(self, table: Table, lags: Sequence[int]) -> list[Integers]:
        """For each lag, the position of the row that is so many steps before each row, or -1."""
        rows, follows = self._in_order(table)
        out_of_reach = max(lags) + 1
        gaps = np.full(len(follows), out_of_reach)
        gaps[follows] = np.minimum(self._gaps(table, rows, follows), out_of_reach)
        ticks = np.append(0, gaps.cumsum())[: len(rows)]
        found = []
        for lag in lags:
            places, earlier = np.searchsorted(ticks, ticks - lag), np.full(table.n_rows, -1)
            earlier[rows] = np.where(ticks[places] == ticks - lag, rows[places], -1)
            found.append(earlier)
        return found

    # A partition's lags may be among the last rows of each series in the earlier partitions.

    def carried(self, source: Source[Table], longest: int, names: Sequence[str]) -> Table:
        """The rows that other partitions need, with these columns and the clock's."""
        ends, pieces = self._ends_of(source, longest, names)
        return ends.take(self.followed(ends, pieces))

    def _ends_of(
        self, source: Source[Table], count: int, names: Sequence[str]
    ) -> tuple[Table, Integers]:
        def of_part(table: Table) -> list[Table]:
            own = table.only((*self.columns, *names))
            return [own.take(self.ends(own, count))]

        parts = source.reduce(of_part, add)
        return self.stacked(parts), np.arange(len(parts)).repeat([own.n_rows for own in parts])

    def ends(self, table: Table, count: int) -> Integers:
        """The first row of each series, and its last `count`."""
        if self.time is None:
            raise SplinefitError("On Dask, lags() needs time=, to join up the partitions. Add it.")
        rows, follows = self._in_order(table)
        series = np.append(0, np.cumsum(~follows))[: len(rows)]
        to_last = np.searchsorted(series, series, side="right") - np.arange(len(rows))
        return rows[np.append(True, ~follows)[: len(rows)] | (to_last <= count)]

    def followed(self, ends: Table, pieces: Integers) -> Integers:
        """Those of the `ends` whose series goes on in another of the `pieces`."""
        rows, runs, is_seam = self._seams(ends, pieces)
        return rows[np.isin(runs, runs[:-1][is_seam])]

    def _seams(self, ends: Table, pieces: Integers) -> tuple[Integers, Integers, np.ndarray]:
        """The rows in order, their runs in a series and piece, and where one changes piece."""
        rows, follows = self._in_order(ends)
        is_seam = follows & (np.diff(pieces[rows]) != 0)
        series, runs = (
            np.append(0, np.cumsum(own))[: len(rows)] for own in (~follows, ~follows | is_seam)
        )
        is_mixed = len(np.unique([series, pieces[rows]], axis=1).T) < len(np.unique(runs))
        if is_mixed or (np.diff(self._times(ends)[rows])[is_seam] == 0).any():
            raise SplinefitError(
                f"For lags() on Dask, the partitions must not overlap in {self.time} within a "
                f"series. Use .sort_values({self.time!r}), and by= if there are several series."
            )
        return rows, runs, is_seam

    def unrepeated(self, table: Table, n_carried: int) -> Integers:
        """All the rows, but those of the first `n_carried` that are also among the others."""
        rows, follows = self._in_order(table)
        repeated = rows[:-1][follows & (np.diff(self._times(table)[rows]) == 0)]
        return np.delete(np.arange(table.n_rows), repeated[repeated < n_carried])

    def stacked(self, tables: Sequence[Table]) -> Table:
        """With the columns of the first."""
        columns: dict[str, Column] = {}
        for name, first in tables[0].columns.items():
            if name == self.by:
                parts = [as_labels(own[name]) for own in tables]
                levels = tuple(dict.fromkeys(level for own in parts for level in own.levels))
                columns[name] = Labels(
                    np.concatenate([codes_in(own, levels, name) for own in parts]), levels
                )
            else:
                values = np.concatenate([numbers_of(own[name], name) for own in tables])
                columns[name] = (
                    replace(first, values=values) if isinstance(first, Dates) else Numbers(values)
                )
        return Table(columns, sum(own.n_rows for own in tables))

    def _in_order(self, table: Table) -> tuple[Integers, np.ndarray]:
        """The rows with a time and a series, and whether each next one is of the same series."""
        known = table.only(self.columns).complete()
        rows = np.flatnonzero(known)
        series = as_labels(table[self.by]).codes if self.by else np.zeros(table.n_rows)
        times = numbers_of(table[self.time], self.time)[rows] if self.time else rows
        if np.isinf(times).any():
            raise SplinefitError(f"{self.time} is infinite in some rows. Leave them out.")
        rows = rows[np.lexsort((times, series[rows]))]
        return rows, np.diff(series[rows]) == 0

    def _neighbours(self, table: Table, rows: Integers, follows: np.ndarray) -> Neighbours:
        times = table[str(self.time)]
        return Neighbours(times.take(rows[:-1][follows]), times.take(rows[1:][follows]))

    def _gaps(self, table: Table, rows: Integers, follows: np.ndarray) -> Floats:
        if self.time is None or not follows.any():
            return np.ones(np.count_nonzero(follows))
        pairs = self._neighbours(table, rows, follows)
        with np.errstate(all="ignore"):
            gaps = self.step.gaps(pairs)
        is_whole = (gaps > 0.5) & (np.abs(gaps - np.rint(gaps)) < 1e-3)
        if is_whole.all():
            return np.rint(gaps)
        first, second = (to_pandas(side.take(~is_whole))[0] for side in pairs)
        if first == second:
            where = f" of one {self.by}" if self.by else ""
            raise SplinefitError(
                f"Several rows{where} have {self.time} = {first}, so their lags are unclear. Name "
                "the column that tells the series apart with by= in lags(), or keep one row a time."
            )
        raise SplinefitError(
            f"lags() counts {self.time} in steps of {self.step.text()}, but {first} and {second} "
            "are not a whole number of steps apart. Round the times to a regular grid."
        )
