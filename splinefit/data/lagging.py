"""Which row of its own series lies some steps of time before each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.data.checks import numbers_of
from splinefit.data.columns import Table
from splinefit.data.levels import as_labels
from splinefit.data.series import to_pandas
from splinefit.data.time_steps import Neighbours, Step, learn_step
from splinefit.errors import SplinefitError


@dataclass(frozen=True)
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

    def learned(self, table: Table) -> "Clock":
        """With the step of these rows."""
        if self.time is None:
            return self
        rows, follows = self._in_order(table)
        follows &= np.diff(numbers_of(table[self.time], self.time)[rows]) > 0
        if not follows.any():
            raise SplinefitError(
                f"no series has two different values of {self.time}. Check time= and by=."
            )
        pairs = self._neighbours(table, rows, follows)
        step = learn_step(lambda summarise, merge: summarise(pairs), counts_rows=False)
        return replace(self, unit=step.unit, size=step.size)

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

    def _in_order(self, table: Table) -> tuple[Integers, np.ndarray]:
        """The rows with a time and a series, and whether each next one is of the same series."""
        known = Table({name: table[name] for name in self.columns}, table.n_rows).complete()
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
