"""What a journal's figure has about its curve: the reference, the tests and the rows' spread."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from splinefit.inference.ranges import positive_stretches
from splinefit.plots.drawing.canvas import GREY, as_text
from splinefit.plots.drawing.histograms import draw_histogram
from splinefit.plots.drawing.scales import coordinates
from splinefit.plots.effects import Entries, Group, along, interval_of, is_curve
from splinefit.plots.recipe import Recipe, extrapolated_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_HISTOGRAM_HEIGHT = 0.14
_BAR_SPACING = 0.035
_MOST_BARS = 8
_POINTS_A_LINE = 12
_CORNERS = {"left": 0.03, "right": 0.98, "center": 0.5}


def annotate(ax: Axes, table: pd.DataFrame, recipe: Recipe, groups: Sequence[Group]) -> Entries:
    """Call it once the panel has its scales. Returns the keys to what it adds."""
    keys = _diagonal(ax, table, recipe) if recipe.diagonal else []
    if not is_curve(along(table, recipe), groups):
        return keys
    keys += _significant_ranges(ax, table, recipe, groups) if recipe.marks_ranges else []
    if recipe.histogram:
        _keep_clear(ax, below=_HISTOGRAM_HEIGHT)
        if recipe.reference is None and table[recipe.y].between(0, 1).all():  # of probabilities
            ax.set_yticks([y for y in ax.get_yticks() if 0 <= y <= min(ax.get_ylim()[1], 1)])
        edges, shares = map(np.array, recipe.histogram)
        draw_histogram(ax, (edges, shares), _HISTOGRAM_HEIGHT)
    if recipe.remarks:
        _remarks(ax, table, recipe)
    if recipe.compared_with is not None and recipe.reference is not None:
        _reference_point(ax, recipe.compared_with, recipe.reference)  # the limits are now final
    return keys


def _diagonal(ax: Axes, table: pd.DataFrame, recipe: Recipe) -> Entries:
    x = coordinates(along(table, recipe))
    ends = np.nanmin(x), np.nanmax(x)
    (line,) = ax.plot(ends, ends, color=GREY, linewidth=0.8, linestyle=(0, (4, 3)), zorder=1.5)
    return [(line, "perfect calibration")]


def _keep_clear(ax: Axes, *, below: float = 0.0, above: float = 0.0) -> None:
    """Stretch the vertical axis, so that these shares of the panel are new and empty."""
    scale = ax.yaxis.get_transform()
    low, high = scale.transform(ax.get_ylim())
    whole = (high - low) / (1 - below - above)
    with np.errstate(over="ignore"):
        limits = scale.inverted().transform([low - below * whole, high + above * whole])
    ax.set_ylim(*np.clip(limits, -1e300, 1e300))


def _reference_point(ax: Axes, x: float, y: float) -> None:
    from matplotlib.collections import LineCollection

    left, right = sorted(ax.get_xlim())
    if left <= x <= right:
        style: dict[str, Any] = {"colors": GREY, "linewidths": 0.7, "linestyles": ":"}
        line = LineCollection([[(x, 0), (x, _heights(ax, [y])[0])]], **style)
        line.set_transform(ax.get_xaxis_transform())
        ax.add_collection(line, autolim=False)
        ax.scatter(x, y, s=22, marker="D", color="black", zorder=5, label="_reference")


def _heights(ax: Axes, y: Any) -> Any:
    """As shares of the panel."""
    low, high, *places = ax.yaxis.get_transform().transform([*ax.get_ylim(), *y])
    return (np.array(places) - low) / (high - low)


def _remarks(ax: Axes, table: pd.DataFrame, recipe: Recipe) -> None:
    """At the top, over the half of the curve that leaves the most room."""
    left, right = ax.get_xlim()
    x = (coordinates(along(table, recipe)) - left) / (right - left)
    tops = _heights(ax, (interval_of(table) or [coordinates(table[recipe.y])])[-1])
    reach = {
        side: np.nanmax(tops[np.abs(x - np.clip(at, 0.25, 0.75)) < 0.3], initial=0)
        for side, at in _CORNERS.items()
    }
    side = min(reach, key=reach.__getitem__)
    panel_points = 72 * ax.bbox.height / ax.figure.dpi
    needed = min(_POINTS_A_LINE * len(recipe.remarks) / panel_points + 0.03, 0.4)
    if (tallest := min(reach[side], 1.0)) > 1 - needed:
        _keep_clear(ax, above=1 - (1 - needed) / tallest)
    text = as_text("\n".join(recipe.remarks))
    ax.text(_CORNERS[side], 0.99, text, transform=ax.transAxes, ha=side, va="top", size="small")


def _significant_ranges(
    ax: Axes, table: pd.DataFrame, recipe: Recipe, groups: Sequence[Group]
) -> Entries:
    """A bar along the foot for each group, wherever its band excludes no effect."""
    from matplotlib.collections import LineCollection
    from matplotlib.lines import Line2D

    if (band := interval_of(table)) is None or recipe.reference is None or len(groups) > _MOST_BARS:
        return []
    x = coordinates(along(table, recipe))
    low, high = np.where(extrapolated_rows(table, recipe), np.nan, band) - recipe.reference
    bars = []
    for i, group in enumerate(groups):
        rows = np.flatnonzero(group.rows & np.isfinite(x))
        rows = rows[np.argsort(x[rows], kind="stable")]
        ranges = [own for y in (low, -high) for own in positive_stretches(x[rows], y[rows])]
        height = _BAR_SPACING * (len(groups) - i)
        if segments := [[(start, height), (end, height)] for start, end in ranges]:
            style: dict[str, Any] = {"colors": [group.colour], "linestyles": [group.dashes]}
            bars.append(LineCollection(segments, linewidths=2.6, label="_ranges", **style))
    if not bars:
        return []
    _keep_clear(ax, below=_BAR_SPACING * len(groups))
    for bar in bars:
        bar.set_transform(ax.get_xaxis_transform())
        ax.add_collection(bar, autolim=False)
    key = Line2D([], [], color=GREY if len(groups) > 1 else groups[0].colour, linewidth=2.6)
    return [(key, f"bar: band excludes {recipe.reference:g}")]
