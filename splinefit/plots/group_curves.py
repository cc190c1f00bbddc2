"""The curves of groups, such as subjects, about that of the population."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from splinefit.plots.drawing import marks
from splinefit.plots.drawing.canvas import COLOURS
from splinefit.plots.drawing.scales import coordinates, place
from splinefit.plots.effects import Entries, groups_of, interval_of
from splinefit.plots.recipe import Recipe
from splinefit.records import record

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_DRAWN = 150
_MOST_NAMED = 6


@record
class GroupLines:
    table: pd.DataFrame
    """Their ``estimate`` along the panel's column."""
    by: list[str]
    n_groups: int
    """Of which the table may have only some."""
    label: str
    """Of the columns `by`."""

    def within(self, seen: pd.DataFrame, x: str) -> GroupLines:
        """Each only as far along `x` as its own rows in `seen` go."""
        ends = seen.groupby(self.by, observed=True)[x].agg(["min", "max"])
        own = self.table[self.by].join(ends.set_axis([0, 1], axis=1), on=self.by)
        at, low, high = (coordinates(values) for values in (self.table[x], own[0], own[1]))
        half_step = np.diff(np.unique(at)).min(initial=np.ptp(at)) / 2
        return replace(self, table=self.table[(at >= low - half_step) & (at <= high + half_step)])


def draw_group_curves(ax: Axes, table: pd.DataFrame, recipe: Recipe, lines: GroupLines) -> Entries:
    """`table` is the population's. Returns the keys to the lines and to its band."""
    (name,), band = recipe.x, interval_of(table)
    x, y = place(ax.xaxis, table[name]), coordinates(table[recipe.y])
    entries = [(marks.curve(ax, x, y, band, colour="black", linewidth=2.0), "population")]
    groups, is_named = groups_of(ax, lines.table, lines.by), lines.n_groups <= _MOST_NAMED
    faint = {"colour": COLOURS[0], "alpha": min(0.6, 2.5 / len(groups) ** 0.5), "linewidth": 0.7}
    x, y = coordinates(lines.table[name]), coordinates(lines.table["estimate"])
    for group in groups:
        own = {"colour": group.colour, "linewidth": 1.1, "linestyle": group.dashes}
        style = own if is_named else faint
        line = marks.curve(ax, x[group.rows], y[group.rows], None, zorder=1.8, **style)
        entries += [(line, f"{lines.label} = {group.name}")] * is_named
    if not is_named:
        some = f"{len(groups)} of " * (len(groups) < lines.n_groups)
        entries.append((line, f"{some}{lines.n_groups:,} levels of {lines.label}"))
    return entries + [(marks.band_key("black"), f"{recipe.band} band")] * (band is not None)
