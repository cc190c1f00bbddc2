"""The values that terms are made of, and the frame that holds them.

A *table* holds the user's columns. A *frame* holds a model's variables: expressions of those
columns, evaluated once, with categories as positions in the levels seen in training.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from splinefit.arrays import Floats, Integers
from splinefit.data.checks import numbers_of
from splinefit.data.columns import Column, Dates, Labels, Level, Numbers, Table
from splinefit.data.levels import KnownLevels, as_labels, occurring
from splinefit.errors import SplinefitError, listing
from splinefit.formula import columns_used, evaluate, label_of
from splinefit.formula.syntax import Expression, Name
from splinefit.records import record

Role = Literal["number", "category", "group", "area", "cluster", "time", "position"]


@record
class Variable:
    """A frozen expression and its use. A group is a category that may meet new levels.

    A time keeps its dates. A position counts the earlier rows that have the same value. An area is
    a category whose levels come from a map, so that some may have no rows.
    """

    expression: Expression
    role: Role = "number"
    levels: tuple[Level, ...] | None = None

    @cached_property
    def label(self) -> str:
        return label_of(self.expression)

    @cached_property
    def key(self) -> str:
        """Its name in a frame. A column may be named like an expression, so the two are marked."""
        return f"{self.role} {'in' if isinstance(self.expression, Name) else 'of'} {self.label}"

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return columns_used(self.expression)

    def read(self, table: Table) -> Column:
        if self.role == "position" and not self.columns:  # all the rows have the same value
            return Numbers(np.arange(table.n_rows, dtype=float))
        return self.encode(evaluate(self.expression, table))

    def encode(self, column: Column) -> Column:
        """Its values as a frame holds them. A group's new level is one past the known ones."""
        if self.role == "number":
            return Numbers(numbers_of(column, self.label))
        if self.role == "time":
            return as_times(column, self.label)
        if self.role == "position":
            codes = pd.Series(as_labels(column).codes)
            return Numbers(codes.groupby(codes).cumcount().to_numpy().astype(float))
        if self.levels is None:
            return as_labels(column)
        unseen = len(self.levels) if self.role == "group" else None
        return Labels(self._known.codes(column, self.label, unseen=unseen), self.levels)

    @cached_property
    def _known(self) -> KnownLevels:
        return KnownLevels(self.levels or ())

    def values(self, frame: Table) -> Floats:
        return numbers_of(frame[self.key], self.label)

    def codes(self, frame: Table) -> Integers:
        column = frame[self.key]
        assert isinstance(column, Labels)
        return column.codes


def as_times(column: Column, label: str) -> Column:
    if isinstance(column, Labels) and (levels := occurring(column)):
        raise SplinefitError(
            f"The time {label} must be numbers or dates, but it holds categories: "
            f"{listing(levels, 3)}. Convert it with pd.to_datetime or pd.to_numeric."
        )
    return column if isinstance(column, Dates) else Numbers(numbers_of(column, label))


def distinct(variables: Iterable[Variable]) -> tuple[Variable, ...]:
    return tuple({variable.key: variable for variable in variables}.values())


def columns_of(variables: Iterable[Variable]) -> tuple[str, ...]:
    """The columns of the user's data behind `variables`, in order of first use."""
    return tuple(dict.fromkeys(name for variable in variables for name in variable.columns))


def make_frame(variables: Iterable[Variable], table: Table) -> Table:
    columns = {variable.key: variable.read(table) for variable in distinct(variables)}
    return Table(columns, table.n_rows)
