"""The rows behind a figure: as a rug, as dots, or as two classes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from splinefit.arrays import Booleans, Floats
from splinefit.plots import marks
from splinefit.plots.canvas import GREY
from splinefit.plots.effects import Entries, Group, along, dodges
from splinefit.plots.recipe import Recipe
from splinefit.plots.scales import coordinates, is_continuous, levels_in, whole_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GOLDEN = (np.sqrt(5) - 1) / 2


@dataclass(frozen=True, eq=False)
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
    are_percentiles: bool = False
    """Whether `predictors` holds the percentiles of rows that are not at hand."""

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
    for group in groups if is_split else groups[:1]:
        own = observed.in_group(table, group.rows, recipe.by) if is_split else observed
        x = coordinates(own.predictors[recipe.x[0]], levels)
        colour = group.colour if is_split else GREY
        if levels is not None:
            x = x + shifts[group.rows][0] + _jitter(len(x)) * (0.4 if len(groups) == 1 else 0.1)
        if own.y is not None and own.classes:
            for outcome in (0, 1) if own.rug else ():
                marks.rug(ax, x[own.y == outcome], top=bool(outcome), colour=colour)
        elif own.y is not None:
            faint = {"alpha": 0.2, "s": 6} if levels is not None and len(x) > 50 else {}
            marks.scatter(ax, x, own.y, colour=colour, **faint)
        if own.rug and levels is None and (own.y is None or own.are_residuals):
            marks.rug(ax, x, colour=colour)
    if observed.rug and (levels is None or observed.classes):
        ax.set_ymargin(0.08)  # keeps the band clear of the rugs
    if levels is None:
        ticks_to_suit(ax.xaxis, observed.predictors[recipe.x[0]])
    return _remarks(observed) if observed.rug else []


def ticks_to_suit(axis: Any, values: pd.Series[Any]) -> None:
    """No year 2003.5."""
    if values.dtype.kind == "f" and (values % 1 == 0).all() and values.max() - values.min() >= 1:
        whole_ticks(axis)


def _remarks(observed: Observed) -> Entries:
    if observed.classes:
        return [(marks.interval_key(), f"rows: {observed.classes[1]} at the top")]
    return [(marks.interval_key(), "rug: percentiles")] if observed.are_percentiles else []


def _jitter(count: int) -> Floats:
    """Evenly spread between -1/2 and 1/2, and the same each time."""
    return (np.arange(count) * _GOLDEN + 0.5) % 1 - 0.5
