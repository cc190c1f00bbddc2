"""A criterion along a path: over formulas, smoothing parameters or the steps of a search."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from splinefit.plots import marks
from splinefit.plots.effects import Entries, along, draw_marks, finish, groups_of
from splinefit.plots.recipe import Recipe
from splinefit.plots.scales import coordinates, place

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_MARKERS = 30


def draw_path(ax: Axes, table: pd.DataFrame, recipe: Recipe) -> Entries:
    values = along(table, recipe)
    x, y = place(ax.xaxis, values), coordinates(table[recipe.y])
    errors = coordinates(table["std_error"]) if "std_error" in table else np.full(len(y), np.nan)
    entries = []
    for group in groups_of(ax, table, recipe.by):
        rows = np.flatnonzero(group.rows)[np.argsort(x[group.rows], kind="stable")]
        bars = (y - errors)[rows], (y + errors)[rows]
        if len(rows) <= _MOST_MARKERS:
            line = marks.points(ax, x[rows], y[rows], bars, colour=group.colour, linestyle="-")
        else:
            line = marks.curve(ax, x[rows], y[rows], bars, colour=group.colour)
        entries += [(line, group.name)] if recipe.by else []
    if np.isfinite(errors).any():
        entries.append((marks.interval_key(group.colour), "± 1 standard error"))
    entries += draw_marks(ax, x, table, recipe)
    finish(ax, table, recipe)
    return entries
