"""Which rows follow which in time, for errors that are correlated along each series."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from splinefit.arrays import Booleans, Integers
from splinefit.data.columns import Table
from splinefit.data.time_steps import Neighbours
from splinefit.formula import columns_used
from splinefit.formula.syntax import Constant, Expression
from splinefit.records import record, value_record
from splinefit.terms.variables import Variable


@value_record
class Autoregression:
    """AR(1) errors, as they were asked for."""

    time: Expression | None
    by: Expression | None
    rho: float | None

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(n for own in (self.time, self.by) if own for n in columns_used(own))


class Order(NamedTuple):
    """`rows` are positions in a frame, series by series and in time within each.

    `later` are the places among them of the rows that follow another in their series.
    """

    rows: Integers
    later: Integers


@record
class Series:
    time: Variable
    by: Variable | None
    """Its levels are not learned, so that a saved model does not hold them."""

    @classmethod
    def of(cls, time: Expression | None, by: Expression | None) -> "Series":
        """Without a time, it is each row's position in its series, counting the dropped rows."""
        clock = Variable(time, "time") if time else Variable(by or Constant(1), "position")
        return cls(clock, Variable(by, "cluster") if by else None)

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (self.time, self.by) if self.by else (self.time,)

    @property
    def counts_rows(self) -> bool:
        return self.time.role == "position"

    def order(self, frame: Table) -> Order:
        rows, follows = self.sorting(frame)
        return Order(np.arange(frame.n_rows)[rows], np.flatnonzero(follows))

    def sorting(self, frame: Table) -> tuple[Integers | slice, Booleans]:
        """What puts the rows in order, and which of them then follow another in their series.

        The series come in the order of their first rows.
        """
        times, follows = self.time.values(frame), np.zeros(frame.n_rows, dtype=bool)
        series = pd.factorize(self.by.codes(frame))[0] if self.by else np.zeros_like(follows)
        advances = np.where(
            series[1:] == series[:-1], times[1:] >= times[:-1], series[1:] > series[:-1]
        )
        rows = slice(None) if advances.all() else np.lexsort((times, series))
        series = series[rows]
        follows[1:] = series[1:] == series[:-1]
        return rows, follows

    def neighbours(self, frame: Table, order: Order) -> Neighbours:
        times, (rows, later) = frame[self.time.key], order
        return Neighbours(times.take(rows[later - 1]), times.take(rows[later]))
