"""The arguments that all questions about a curve share, and the table that answers them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from splinefit.api.arguments import given_values
from splinefit.api.questions.populations import Averaging
from splinefit.api.tables import described, free_names, value_text
from splinefit.arrays import Booleans, Floats
from splinefit.data.columns import Column, Labels, Table
from splinefit.data.frames import to_pandas
from splinefit.data.levels import codes_in
from splinefit.designs.design import variables_of
from splinefit.designs.marginals import stored
from splinefit.errors import SplinefitError, listing, suggestion
from splinefit.fitting.model import FittedModel
from splinefit.inference.bands import Band
from splinefit.inference.estimates import Estimates
from splinefit.inference.intervals import (
    INTERVAL_NAMES,
    TESTED_NAMES,
    Columns,
    interval,
    with_tests,
)
from splinefit.inference.satterthwaite import row_df
from splinefit.inference.smoothing_uncertainty import widened
from splinefit.plots.recipe import Recipe
from splinefit.prediction.averages.grid import AveragedGrid, subgroups_among
from splinefit.prediction.averages.setting import Setting
from splinefit.prediction.curves.jumps import jumps_between
from splinefit.prediction.extrapolation import is_contradictory, is_extrapolated
from splinefit.prediction.grids import cross
from splinefit.prediction.predictions import by_chunks, complete_chunks, warn_of_extrapolation
from splinefit.prediction.reference_grid import Axis, ReferenceGrid, joined, terms_for
from splinefit.records import record
from splinefit.terms.variables import columns_of

_MOST_HELD_IN_TITLE = 3
_EXTRAPOLATED = "extrapolated"


@record
class Question:
    """A curve along `axis` for each combination of the `groups`' values."""

    reference_grid: ReferenceGrid
    axis: Axis
    at: Column
    groups: Mapping[str, Column]
    given: Mapping[str, Column]
    band: Band
    chosen: frozenset[str]
    """The columns whose values are the user's own, so that none of them is left out."""
    compared: str = ""
    """The column, if any, that is moved to a reference. It keeps all its values too."""

    @property
    def model(self) -> FittedModel:
        return self.reference_grid.model

    @cached_property
    def rows(self) -> Table:
        """With every column. Of default values, only those that the formula can take."""
        rows = self.rows_at(self.at)
        if self.axis.name not in self.chosen:
            rows = _unless_none(rows, self.reference_grid.is_defined(rows))
        self.reference_grid.require_defined(rows)
        return rows

    def rows_at(self, at: Column) -> Table:
        """Without the combinations of default levels that cannot be, such as a subject's arms."""
        grid, name = self.reference_grid, self.axis.name
        rows = grid.rows(cross({name: at, **self.groups, **self.given}), along=name)
        return _unless_none(rows, ~is_contradictory(grid, rows, self.chosen, self.compared))

    def averaged(self, averaging: Averaging) -> "Question":
        """Over the rows of each subgroup, if that was asked. Compared groups are set in all."""
        if not averaging:
            return self
        grid = self.reference_grid
        groups = {name: values for name, values in self.groups.items() if name != self.compared}
        setting = Setting.of(grid, subgroups_among(grid, groups))
        population = averaging.population(self.model, setting.moving)
        return replace(self, reference_grid=AveragedGrid.over(grid, population, setting))

    def changing_with(self, name: str, scale: str) -> "Question":
        self.reference_grid.require_defined(self.rows)
        return replace(self, reference_grid=self.reference_grid.changing_with(name, scale))

    def intervals(self, estimate: Callable[[Table], Estimates], *, tested: bool = False) -> Columns:
        """In the rows. A simultaneous band holds for them and the whole range, in all groups."""

        def of_chunk(chunk: Table, large: bool) -> Iterable[Floats]:
            found = estimate(chunk)
            columns = interval(found.values, found.std_errors(), multipliers(found))
            return (with_tests(columns, row_df(self.model, found)) if tested else columns).values()

        def whole_curve() -> Iterable[Estimates]:
            grid, at = self.axis.grid(), stored(self.at)
            is_beyond = (at < stored(grid)[0]) | (at > stored(grid)[-1])
            along = joined(grid, self.at.take(is_beyond & ~self.at.missing()))
            return map(estimate, complete_chunks(self.model, self.rows_at(along)))

        multipliers = self.band.multipliers(self.model, whole_curve)
        names = TESTED_NAMES if tested else INTERVAL_NAMES
        return dict(zip(names, by_chunks(self.model, self.rows, of_chunk, len(names)), strict=True))

    def count_missing(self, estimates: Floats) -> int:
        """The rows that have no answer, though they were asked about."""
        return int(np.sum(np.isnan(estimates) & ~self.rows[self.axis.name].missing()))

    def answer(
        self,
        results: Mapping[str, Any],
        y_label: str,
        against: Table | None = None,
        **drawing: Any,
    ) -> pd.DataFrame:
        """The points, the results, the held values on which they depend, and a mark.

        A comparison is extrapolated if its row is, or the row that it is `against`.
        """
        grid, sides = self.reference_grid, (self.rows, against)
        marks = np.any([is_extrapolated(grid, rows) for rows in sides if rows], axis=0)
        varying = [self.axis.name, *self.groups]
        table, names = self.table(self.rows, varying, results, {_EXTRAPOLATED: marks})
        left_out = (t for t in self.model.predictor.terms if t.is_random and t not in grid.terms)
        recipe = Recipe(
            "effect",
            [names[self.axis.name]],
            y_label,
            by=[names[name] for name in self.groups],
            title=self.title(self.rows),
            band=self.band.label,
            jumps=jumps_between(grid.terms, self.axis.name, self.at),
            faint=_EXTRAPOLATED,
            variables=names,
            left_out=[] if grid.averaged_over else [term.label for term in left_out],
            **drawing,
        )
        return described(table, recipe.for_model(self.model))

    def table(
        self,
        rows: Table,
        first: Sequence[str],
        results: Mapping[str, Any],
        last: Mapping[str, Any],
    ) -> tuple[pd.DataFrame, dict[str, str]]:
        """With the name that each variable has in it."""
        names = free_names([*first, *self._held], [*results, *last])
        before, after = (
            {names[name]: to_pandas(rows[name]) for name in own} for own in (first, self._held)
        )
        return pd.DataFrame({**before, **results, **after, **last}), names

    def title(self, rows: Table) -> str:
        return held_title(self.model, rows, self._held, self.reference_grid.averaged_over)

    @property
    def _held(self) -> list[str]:
        varying = {self.axis.name, *self.groups}
        return [name for name in self.reference_grid.shown if name not in varying]


def held_title(model: FittedModel, rows: Table, names: Sequence[str], population: str) -> str:
    """It gives those of these columns that have one value, and any rows that are averaged over."""
    fixed = [name for name in names if len(np.unique(stored(rows[name]))) == 1]
    held = [f"{model.label_of(n)} = {value_text(rows[n].take(slice(1)))}" for n in fixed]
    if population:
        return f"Averaged over {population}" + f", at {', '.join(held)}" * bool(held)
    if len(held) > _MOST_HELD_IN_TITLE:
        return f"With {len(held)} other variables held fixed"
    return f"At {', '.join(held)}" if held else ""


def _unless_none(rows: Table, kept: Booleans) -> Table:
    return rows.take(kept) if kept.any() else rows


def ask(
    model: FittedModel, variable: object, at: object, by: Any, given: Any, band: Band
) -> Question:
    """Check and read the user's arguments."""
    name, by, given = _column(model, variable), named_groups(model, by), _given(model, given)
    named = [name, *by, *given]
    if twice := [other for other in named if named.count(other) > 1]:
        raise SplinefitError(
            f"{twice[0]} is named twice. A column is the variable, or in by=, or in given=."
        )
    # Along a number, such as the day of s(day) + s(day, bs="re"), the question is of its trend.
    is_trend = name in columns_of(
        v for v in variables_of(model.predictor.terms) if v.role == "number"
    )
    terms = terms_for(model, [*by, *given] if is_trend else named)
    grid = ReferenceGrid.of(widened(model, band), terms, named, offsets=True)
    axes = grid.axes
    if idle := [other for other in named if other not in axes]:
        raise SplinefitError(
            f"{idle[0]} is only in a random effect, which is zero unless its groups are named. "
            "Name them in by= or given=."
        )
    groups = {
        other: axes[other].groups() if values is None else read(model, axes[other], values, "by")
        for other, values in by.items()
    }
    held = {other: read_one(model, axes[other], value, "given") for other, value in given.items()}
    along = axes[name].grid() if at is None else read(model, axes[name], at, "at")
    chosen = {other for other, values in {name: at, **by, **given}.items() if values is not None}
    return Question(grid, axes[name], along, groups, held, band, frozenset(chosen))


def read(model: FittedModel, axis: Axis, values: Any, option: str) -> Column:
    """Values of one column, as it was in training. Only `at` may have missing ones."""
    if isinstance(values, Mapping | set) or hasattr(values, "columns"):
        raise SplinefitError(
            f"{option}= takes a list of values of {axis.name}, not {type(values).__name__}. "
            "Set other columns with by= or given=."
        )
    table = model.design.read({axis.name: values}, [axis.name], held=True)
    column, known = table[axis.name], axis.marginal.values
    if not table.n_rows or (option != "at" and column.missing().any()):
        raise SplinefitError(f"{option}= has a missing value of {axis.name}, or none. Give one.")
    if isinstance(known, Labels):
        return replace(known, codes=codes_in(column, known.levels, axis.name))
    if not axis.is_factor:
        warn_of_extrapolation(model.design, table)
    return column


def read_one(model: FittedModel, axis: Axis, value: object, option: str) -> Column:
    column = read(model, axis, value, option)
    if len(column) > 1:
        raise SplinefitError(
            f"{option}= takes one value of {axis.name}, not {len(column):,}. For a curve at each "
            "of several values of another column, use by={name: values}."
        )
    return column


def _column(model: FittedModel, name: object) -> str:
    """A column of the model, from its name or from the label of a term that has no other."""
    names = columns_of(model.predictor.variables)
    if isinstance(name, str) and name in names:
        return name
    labelled = {term.label: term.data_columns for term in model.predictor.terms}
    labelled |= {variable.label: variable.columns for variable in model.predictor.variables}
    columns = labelled.get(name, ()) if isinstance(name, str) else ()
    if len(columns) == 1:
        return columns[0]
    if columns:
        raise SplinefitError(f"{name} has several columns. Name one of {listing(columns)}.")
    for own in model.design.predictors:
        if name in columns_of(own.variables):
            raise SplinefitError(
                f"{name} is in the formula for {own.parameter}, and this question is about "
                f"{model.subject}. Add parameter={own.parameter!r}."
            )
    raise SplinefitError(f"The model has no predictor {name!r}. {suggestion(name, names)}")


def named_groups(model: FittedModel, by: Any) -> dict[str, object]:
    if by is None:
        return {}
    if not isinstance(by, Mapping):
        by = dict.fromkeys(by if isinstance(by, list | tuple) else [str(by)])
    return {_column(model, name): values for name, values in by.items()}


def _given(model: FittedModel, given: Any) -> dict[str, object]:
    return {_column(model, name): value for name, value in given_values(given).items()}
