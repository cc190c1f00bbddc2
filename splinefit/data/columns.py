"""The four kinds of column that a model sees, and a table of them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Self, TypeAlias

import numpy as np

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.records import record

Level: TypeAlias = str | int | float | bool
RowChoice: TypeAlias = slice | Booleans | Integers

MOST_SORTED = 10_000
"""More levels are slow to sort, and may be ids that will be refused. `levels_of` sorts any."""


@record
class _Measured:
    """Values as float64, with NaN where missing. They may be a view of the user's data."""

    values: Floats

    def __len__(self) -> int:
        return len(self.values)

    def missing(self) -> Booleans:
        return np.isnan(self.values)

    def take(self, rows: RowChoice) -> Self:
        return replace(self, values=self.values[rows])

    def owned(self) -> Self:
        """A column that shares no memory with the user's data."""
        return replace(self, values=self.values.copy())


@record
class Numbers(_Measured):
    """Numbers. Integers that float64 rounds are also kept `exact`, to serve as levels."""

    exact: Integers | None = None

    def take(self, rows: RowChoice) -> Self:
        exact = None if self.exact is None else self.exact[rows]
        return replace(self, values=self.values[rows], exact=exact)

    def owned(self) -> Self:
        return replace(super().owned(), exact=None if self.exact is None else self.exact.copy())


@record
class Logicals(_Measured):
    """True as 1 and False as 0."""


@record
class Dates(_Measured):
    """Days since 1970-01-01: in UTC if there is a time zone, else by the clock as written."""

    time_zone: str | None = None


@record
class Labels:
    """Categories, as positions in `levels`, with -1 where missing.

    `declared` levels keep the order that a Categorical or a function such as ``cut`` gave them.
    Others come from plain text, and are sorted by code point if there are at most `MOST_SORTED`.
    """

    codes: Integers
    levels: tuple[Level, ...]
    declared: bool = False
    ordered: bool = False
    """Whether the user's column is an ordered Categorical. It changes no fit, only what is said."""

    def __len__(self) -> int:
        return len(self.codes)

    def missing(self) -> Booleans:
        return self.codes < 0

    def take(self, rows: RowChoice) -> Self:
        return replace(self, codes=self.codes[rows])

    def owned(self) -> Self:
        return replace(self, codes=self.codes.astype(np.int32))


Column: TypeAlias = Numbers | Logicals | Dates | Labels


@record
class Table:
    """Named columns of one length."""

    columns: Mapping[str, Column]
    n_rows: int

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def take(self, rows: RowChoice) -> "Table":
        if isinstance(rows, slice):
            n_rows = len(range(*rows.indices(self.n_rows)))
        else:
            n_rows = int(np.count_nonzero(rows)) if rows.dtype == np.bool_ else len(rows)
        return Table({name: column.take(rows) for name, column in self.columns.items()}, n_rows)

    def only(self, names: Iterable[str]) -> "Table":
        return Table({name: self.columns[name] for name in names}, self.n_rows)

    def with_columns(self, columns: Mapping[str, Column]) -> "Table":
        """They take the place of any that have their names."""
        return Table({**self.columns, **columns}, self.n_rows)

    def each_row(self) -> list["Table"]:
        return [self.take(slice(i, i + 1)) for i in range(self.n_rows)]

    def complete(self) -> Booleans:
        """Whether each row has a value in every column."""
        complete = np.ones(self.n_rows, dtype=np.bool_)
        for column in self.columns.values():
            complete &= ~column.missing()
        return complete
