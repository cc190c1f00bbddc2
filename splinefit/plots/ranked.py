"""Groups and areas in order, with intervals. Many groups go against normal quantiles."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from splinefit.plots.drawing import marks
from splinefit.plots.drawing.canvas import COLOURS, GREY, as_text, label, room
from splinefit.plots.drawing.scales import coordinates, place, value_text
from splinefit.plots.effects import Entries, interval_of
from splinefit.plots.recipe import Recipe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_INTERVALS = 200
_MOST_DOTS = 2_000
_LETTERS_A_NAME = 1.9
_LETTERS_A_SMALL_NAME = 1.1


def draw_ranked(ax: Axes, table: pd.DataFrame, recipe: Recipe) -> Entries:
    """Returns the key to the intervals, if there is room to draw them."""
    table = table.dropna(subset=recipe.y).sort_values(recipe.y, kind="stable")
    y, count, groups = coordinates(table[recipe.y]), len(table), recipe.label_of(*recipe.x)
    interval = interval_of(table) if count <= _MOST_INTERVALS else None
    if count * _LETTERS_A_NAME <= room(ax)[0]:
        names = [", ".join(map(value_text, row)) for row in table[recipe.x].to_numpy(dtype=object)]
        marks.points(ax, place(ax.xaxis, pd.Series(names, dtype=object)), y, interval)
        x_label = f"{groups}, in order of effect"
    else:
        x = special.ndtri((np.arange(count) + 0.5) / count)
        if interval is not None:
            ax.vlines(x, *interval, color=COLOURS[0], alpha=0.25, linewidth=0.7)
        # Even steps in the quantile keep every level in the tails, where the differences show.
        even = np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], _MOST_DOTS)))
        shown = even if count > _MOST_DOTS else slice(None)
        marks.points(ax, x[shown], y[shown])
        marks.curve(ax, x[[0, -1]], y.mean() + y.std() * x[[0, -1]], colour=GREY, linewidth=0.7)
        x_label = f"Normal quantile, {count:,} levels of {groups}"
    return _finish(ax, recipe, x_label, has_intervals=interval is not None)


def draw_areas(ax: Axes, table: pd.DataFrame, recipe: Recipe) -> Entries:
    """With as many of the names as fit, from the lowest area to the highest."""
    table = table.dropna(subset=recipe.y).sort_values(recipe.y, kind="stable")
    count, interval = len(table), interval_of(table)
    marks.points(ax, np.arange(count), coordinates(table[recipe.y]), interval)
    named = np.arange(0, count, math.ceil(count * _LETTERS_A_SMALL_NAME / room(ax)[0]))
    names = [as_text(value_text(name), 20) for name in table[recipe.x[0]].iloc[named]]
    ax.set_xticks(named, names, rotation=90, fontsize="xx-small")
    some = f" ({len(named)} of {count:,} named)" * (len(named) < count)
    x_label = f"{recipe.label_of(recipe.x[0])}, in order of effect{some}"
    return _finish(ax, recipe, x_label, has_intervals=interval is not None)


def _finish(ax: Axes, recipe: Recipe, x_label: str, *, has_intervals: bool) -> Entries:
    marks.reference(ax, 0)
    label(ax, x=x_label, y=recipe.y_label, title=recipe.title)
    has_key = has_intervals and recipe.band
    return [(marks.interval_key(COLOURS[0]), f"{recipe.band} interval")] if has_key else []
