"""The rows behind a figure: as a rug, as dots, or as two classes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from splinefit.arrays import Booleans, Floats
from splinefit.designs.marginals import Marginal
from splinefit.plots.drawing import marks
from splinefit.plots.drawing.canvas import GREY
from splinefit.plots.drawing.histograms import draw_histogram, histogram_of, histogram_of_rows
from splinefit.plots.drawing.scales import coordinates, is_continuous, levels_in, whole_ticks
from splinefit.plots.effects import Entries, Group, along, dodges
from splinefit.plots.recipe import Recipe
from splinefit.records import record

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GOLDEN = (np.sqrt(5) - 1) / 2
_MANY, _MANY_TICKS = 5_000, 1_000
"""Past so many rows, or distinct values, a histogram takes the place of a rug."""
_HISTOGRAM_HEIGHT = 0.1


@record
class Observed:
    predictors: pd.DataFrame
    """The columns that the recipe names in ``x`` and ``by``."""
    y: Floats | None = None
    """The height of each row's dot."""
    classes: tuple[str, str] | None = None
    """What a `y` of 0 and of 1 mean, if those are its only values."""
    rug: bool = True
    """Whether to mark where the rows lie."""
    are_residuals: bool = False
    """Whether `y` holds partial residuals, the wildest of which need not be in view."""
    marginal: Marginal | None = None
    """If the rows are not at hand. `predictors` then holds its values."""

    @property
    def are_percentiles(self) -> bool:
        return self.marginal is not None and self.marginal.n_distinct > len(self.predictors)

    def are_many(self, name: str) -> bool:
        """Whether a rug along this column would be a solid bar."""
        if self.marginal is None:
            n_rows, n_distinct = len(self.predictors), self.predictors[name].head(_MANY).nunique()
        else:
            n_rows, n_distinct = self.marginal.counts.sum(), self.marginal.n_distinct
        return bool(n_rows > _MANY or n_distinct > _MANY_TICKS)

    def take(self, rows: Booleans) -> Observed:
        y = None if self.y is None else self.y[rows]
        return replace(self, predictors=self.predictors[rows], y=y)

    def in_group(self, table: pd.DataFrame, rows: Booleans, by: Sequence[str]) -> Observed:
        """Those with the levels of these `rows` of the table, or nearest to their numbers."""
        members = np.ones(len(self.predictors), dtype=bool)
        for name in (name for name in by if name in self.predictors):
            levels = None if is_continuous(table[name]) else levels_in(table[name])
            shown = coordinates(table[name], levels)
            seen, steps = coordinates(self.predictors[name], levels), np.unique(shown)
            nearest = steps[np.searchsorted((steps[1:] + steps[:-1]) / 2, seen)]
            members &= (nearest == shown[rows][0]) & np.isfinite(seen)
        return self.take(members)


def draw_observed(
    ax: Axes, table: pd.DataFrame, recipe: Recipe, observed: Observed, groups: Sequence[Group]
) -> Entries:
    """Under an effect along one column."""
    values = along(table, recipe)
    levels = None if is_continuous(values) else levels_in(values)
    shifts = dodges(coordinates(values, levels), groups)
    is_split = len(groups) > 1 and set(recipe.by) <= set(observed.predictors)
    are_many = levels is None and observed.are_many(recipe.x[0])
    for group in groups if is_split else groups[:1]:
        own = observed.in_group(table, group.rows, recipe.by) if is_split else observed
        x = coordinates(own.predictors[recipe.x[0]], levels)
        colour = group.colour if is_split else GREY
        if levels is not None:
            x = x + shifts[group.rows][0] + _jitter(len(x)) * (0.4 if len(groups) == 1 else 0.1)
        if own.y is not None and own.classes:
            for outcome in (0, 1) if own.rug else ():
                _mark_rows(ax, x[own.y == outcome], own, are_many, colour, top=bool(outcome))
        elif own.y is not None:
            faint = {"alpha": 0.2, "s": 6} if levels is not None and len(x) > 50 else {}
            marks.scatter(ax, x, own.y, colour=colour, **faint)
        if own.rug and levels is None and (own.y is None or own.are_residuals):
            _mark_rows(ax, x, own, are_many, colour)
    if observed.rug and (levels is None or observed.classes):
        ax.set_ymargin(0.15 if are_many else 0.08)  # keeps the band clear of them
    if levels is None:
        ticks_to_suit(ax.xaxis, observed.predictors[recipe.x[0]])
    return _remarks(observed, are_many) if observed.rug else []


def _mark_rows(
    ax: Axes, x: Floats, observed: Observed, are_many: bool, colour: Any, *, top: bool = False
) -> None:
    if not (are_many and np.isfinite(x).any()):
        marks.rug(ax, x, top=top, colour=colour)
        return
    histogram = histogram_of(observed.marginal) if observed.marginal else histogram_of_rows(x)
    draw_histogram(ax, histogram, _HISTOGRAM_HEIGHT, top=top, colour=colour)


def ticks_to_suit(axis: Any, values: pd.Series[Any]) -> None:
    """No year 2003.5."""
    if values.dtype.kind == "f" and (values % 1 == 0).all() and values.max() - values.min() >= 1:
        whole_ticks(axis)


def _remarks(observed: Observed, are_many: bool) -> Entries:
    if observed.classes:
        key = marks.band_key() if are_many else marks.interval_key()
        return [(key, f"rows: {observed.classes[1]} at the top")]
    is_odd = observed.are_percentiles and not are_many
    return [(marks.interval_key(), "rug: percentiles")] if is_odd else []


def _jitter(count: int) -> Floats:
    """Evenly spread between -1/2 and 1/2, and the same each time."""
    return (np.arange(count) * _GOLDEN + 0.5) % 1 - 0.5
