"""Columns that bring several numbers to each row: a matrix, and a series with its past.

Both are `Numbers`, whose further values go with their rows into any fold or subset. Where a plain
column stands in for one, as on a reference grid, it has the same value in every position.
"""

from collections.abc import Mapping
from dataclasses import field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from splinefit.arrays import Floats
from splinefit.data.checks import numbers_of
from splinefit.data.columns import Column, Logicals, Numbers, RowChoice
from splinefit.data.series import read_column
from splinefit.errors import SplinefitError
from splinefit.records import record


@record
class Matrix(Numbers):
    """Its `values` are the means of its rows, and so are missing where any entry is."""

    entries: Floats = field(kw_only=True)

    @classmethod
    def of(cls, entries: Floats) -> "Matrix":
        with np.errstate(all="ignore"):  # an infinite entry is refused where it is used
            return cls(entries.mean(axis=1), entries=entries)

    def take(self, rows: RowChoice) -> Self:
        return replace(super().take(rows), entries=self.entries[rows])


@record
class Lagged(Numbers):
    """With the values that its series had before each row, by the name of each lag."""

    past: Mapping[str, Floats] = field(kw_only=True)

    def take(self, rows: RowChoice) -> Self:
        past = {name: values[rows] for name, values in self.past.items()}
        return replace(super().take(rows), past=past)


def is_matrix(values: object) -> bool:
    return (
        isinstance(values, np.ndarray | pd.DataFrame) and values.ndim == 2 and values.shape[1] > 1
    )


def read_matrix(values: Any, name: str) -> Matrix:
    columns = [read_column(own, name) for _, own in pd.DataFrame(values).items()]
    if not all(isinstance(column, Numbers | Logicals) for column in columns):
        raise SplinefitError(
            f"{name} has shape {values.shape}, and a matrix must hold only numbers. Convert it "
            "with .astype(float)."
        )
    return Matrix.of(np.column_stack([numbers_of(column, name) for column in columns]))


def side_by_side(columns: Mapping[str, Any]) -> dict[str, Any]:
    """With each matrix as its columns, so that a DataFrame can hold them."""
    spread: dict[str, Any] = {}
    for name, values in columns.items():
        if is_matrix(values):
            spread |= {f"{name}[, {j}]": own for j, own in enumerate(np.asarray(values).T, 1)}
        else:
            spread[name] = values
    return spread


def refuse_matrix(column: Column, name: str) -> None:
    if isinstance(column, Matrix):
        raise SplinefitError(
            f"{name} has shape {column.entries.shape}, but here a column has one value a row. "
            f"Give each column a name of its own, or sum a smooth over them, as in s({name})."
        )


def every_number(column: Column, name: str) -> Floats:
    """All that a numeric column brings to each row, a row a row."""
    if isinstance(column, Matrix):
        return column.entries
    if isinstance(column, Lagged):
        return np.column_stack([column.values, *column.past.values()])
    return numbers_of(column, name)[:, None]
