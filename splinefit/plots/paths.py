"""A criterion along a path: over formulas, smoothing parameters or the steps of a search."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from splinefit.arrays import Floats
from splinefit.plots.drawing import marks
from splinefit.plots.drawing.canvas import GREY, label
from splinefit.plots.drawing.scales import coordinates, is_continuous, place
from splinefit.plots.effects import Entries, along, dodges, draw_marks, finish, groups_of
from splinefit.plots.recipe import Recipe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_MARKERS = 30
_LONGEST_NAME = 16
_ERROR_BARS = "± 1 standard error"


def draw_path(ax: Axes, table: pd.DataFrame, recipe: Recipe) -> Entries:
    values = along(table, recipe)
    is_wordy = not is_continuous(values) and values.astype(str).str.len().max() > _LONGEST_NAME
    if is_wordy and not recipe.by:
        return _draw_list(ax, table, recipe)
    x, y = place(ax.xaxis, values), coordinates(table[recipe.y])
    errors, entries = _errors(table), []
    groups = groups_of(ax, table, recipe.by)
    if np.isfinite(errors).any():  # else one group's bars would hide another's
        x = x + dodges(x, groups)
    for group in groups:
        rows = np.flatnonzero(group.rows)[np.argsort(x[group.rows], kind="stable")]
        bars = (y - errors)[rows], (y + errors)[rows]
        if len(rows) <= _MOST_MARKERS:
            line = marks.points(ax, x[rows], y[rows], bars, colour=group.colour, linestyle="-")
        else:
            line = marks.curve(ax, x[rows], y[rows], bars, colour=group.colour)
        entries += [(line, group.name)] if recipe.by else []
    if np.isfinite(errors).any():
        entries.append((marks.interval_key(GREY if recipe.by else group.colour), _ERROR_BARS))
    entries += draw_marks(ax, x, y, table, recipe)
    finish(ax, table, recipe)
    return entries


def _draw_list(ax: Axes, table: pd.DataFrame, recipe: Recipe) -> Entries:
    """Long names, such as formulas, read best down the side."""
    rows, values = place(ax.yaxis, along(table, recipe)), coordinates(table[recipe.y])
    errors, entries = _errors(table), []
    dots = marks.points(ax, values, rows)
    if np.isfinite(errors).any():
        ax.hlines(rows, values - errors, values + errors, color=dots.get_color(), linewidth=1.2)
        entries.append((marks.interval_key(dots.get_color(), marker="_"), _ERROR_BARS))
    ax.invert_yaxis()
    label(ax, x=recipe.y_label, title=recipe.title)
    return entries + draw_marks(ax, values, rows, table, recipe)


def _errors(table: pd.DataFrame) -> Floats:
    return coordinates(table["std_error"]) if "std_error" in table else np.full(len(table), np.nan)
