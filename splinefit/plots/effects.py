"""Estimates with their intervals along one column: a curve, or points, for each group."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from splinefit.arrays import Booleans, Floats
from splinefit.plots.drawing import marks
from splinefit.plots.drawing.canvas import GREY, group_colours, label
from splinefit.plots.drawing.scales import coordinates, is_continuous, log_scale, place, value_text
from splinefit.plots.recipe import Recipe, extrapolated_rows
from splinefit.records import record

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Entries = list[tuple[Any, str]]

FEWEST_FOR_A_CURVE = 8
"""To join fewer estimates would suggest a shape that was never computed."""
_MOST_BANDS = 8
_MOST_NAMED = 32
_NOTICEABLE = 0.02
"""A smaller share of faint rows is a point or two at the ends, which needs no key."""
# Groups differ in more than colour, for print in grey.
_DASHES = ("-", (0, (5, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (1, 1)), (0, (9, 2)), (0, (2.5, 2.5)))
SHAPES = "os^Dv"
_PREDICTION: dict[str, Any] = {"linewidth": 1.1, "linestyle": ":"}


@record
class Group:
    name: str
    rows: Booleans
    colour: Any
    dashes: Any = "-"


def group_rows(table: pd.DataFrame, by: Sequence[str]) -> list[tuple[str, Booleans]]:
    """The name and the rows of each combination of the columns `by`."""
    if not by:
        return [("", np.ones(len(table), dtype=bool))]
    numbers = table.groupby(list(by), observed=True, dropna=False).ngroup().to_numpy()
    members = [numbers == number for number in range(numbers.max() + 1)]
    return [
        (", ".join(value_text(table[name][rows].iloc[0]) for name in by), rows) for rows in members
    ]


def groups_of(ax: Axes, table: pd.DataFrame, by: Sequence[str]) -> list[Group]:
    groups = group_rows(table, by)
    colours = group_colours(ax, len(groups))
    dashes = itertools.cycle(_DASHES if len(groups) <= _MOST_BANDS else ["-"])
    return [Group(*group, *style) for group, *style in zip(groups, colours, dashes, strict=False)]


def is_curve(values: pd.Series[Any], groups: Sequence[Group]) -> bool:
    """Whether estimates at these values are joined."""
    longest = max(values[group.rows].nunique() for group in groups)
    return is_continuous(values) and longest >= FEWEST_FOR_A_CURVE


def along(table: pd.DataFrame, recipe: Recipe) -> pd.Series[Any]:
    """The column that runs across the panel."""
    return table[recipe.x[0]] if recipe.x else table.index.to_flat_index().to_series()


def with_gaps(table: pd.DataFrame, recipe: Recipe) -> pd.DataFrame:
    """With a row of no results at each jump, where a line then breaks. Steps stay joined."""
    if not recipe.jumps or marks.moves_in_steps(coordinates(table[recipe.y])):
        return table
    x = coordinates(along(table, recipe))
    steps = np.unique(x[np.isfinite(x)])
    if len(steps) < FEWEST_FOR_A_CURVE:
        return table
    starts = steps[1:][np.diff(np.searchsorted(recipe.jumps, steps)) > 0]
    blanks = table.loc[np.isin(x, starts), [*recipe.x, *recipe.by]]
    return pd.concat([blanks, table], ignore_index=True)


def interval_of(table: pd.DataFrame, prefix: str = "conf") -> tuple[Floats, Floats] | None:
    if not {f"{prefix}_low", f"{prefix}_high"} <= set(table.columns):
        return None
    return coordinates(table[f"{prefix}_low"]), coordinates(table[f"{prefix}_high"])


def draw_effect(
    ax: Axes, table: pd.DataFrame, recipe: Recipe
) -> tuple[list[Group], Entries, Entries]:
    """Returns the groups, their entries for a legend, and the keys to the intervals."""
    values, groups = along(table, recipe), groups_of(ax, table, recipe.by)
    x = place(ax.xaxis, values)
    y = place(ax.yaxis, table[recipe.y])  # the place of a peak may be a date
    if is_curve(values, groups):
        entries, keys = _curves(ax, x, table, recipe, groups)
    else:
        x = x + dodges(x, groups)
        entries, keys = _points(ax, x, table, recipe, groups)
    if extrapolated_rows(table, recipe).mean() > _NOTICEABLE:
        keys.append((marks.faint_key(), "extrapolated"))
    if len(groups) > _MOST_NAMED:  # their colours run in order, so a few serve as a key
        entries = [entries[i] for i in np.linspace(0, len(entries) - 1, 8, dtype=int)]
    return groups, (entries if recipe.by else []) + draw_marks(ax, x, y, table, recipe), keys


def _curves(
    ax: Axes, x: Floats, table: pd.DataFrame, recipe: Recipe, groups: list[Group]
) -> tuple[Entries, Entries]:
    has_bands = interval_of(table) is not None and len(groups) <= _MOST_BANDS
    entries, keys = [], []
    for group in groups:
        rows = np.flatnonzero(group.rows)[np.argsort(x[group.rows], kind="stable")]
        part = table.iloc[rows]
        band = interval_of(part) if has_bands else None
        style = {
            "colour": group.colour,
            "linestyle": group.dashes,
            "faint": extrapolated_rows(part, recipe),
        }
        if recipe.is_stepped:
            style["drawstyle"] = "steps-post"
        line = marks.curve(ax, x[rows], coordinates(part[recipe.y]), band, **style)
        entries.append((line, group.name))
        for end in interval_of(part, "pred") or ():
            edge = marks.curve(ax, x[rows], end, colour=group.colour, **_PREDICTION)
            keys = [(edge, _prediction_name(recipe))]
    if has_bands and recipe.band:
        key = marks.band_key(GREY if len(groups) > 1 else groups[0].colour)
        keys.insert(0, (key, f"{recipe.band} band"))
    return entries, keys


def _points(
    ax: Axes, x: Floats, table: pd.DataFrame, recipe: Recipe, groups: list[Group]
) -> tuple[Entries, Entries]:
    entries, keys = [], []
    y, faint = coordinates(table[recipe.y]), extrapolated_rows(table, recipe)
    for group, shape in zip(groups, itertools.cycle(SHAPES), strict=False):
        style = {"colour": group.colour, "marker": shape}
        if (pale := group.rows & faint).any():
            marks.points(ax, x[pale], y[pale], interval_of(table[pale]), alpha=marks.FAINT, **style)
        rows = group.rows & ~faint
        dots = marks.points(ax, x[rows], y[rows], interval_of(table[rows]), **style)
        entries.append((dots, group.name))
        if limits := interval_of(table[group.rows], "pred"):
            lines = ax.vlines(x[group.rows], *limits, color=group.colour, **_PREDICTION)
            keys = [(lines, _prediction_name(recipe))]
    if interval_of(table) is not None and recipe.band:
        key = marks.interval_key(GREY if len(groups) > 1 else groups[0].colour)
        keys.insert(0, (key, f"{recipe.band} interval"))
    return entries, keys


def _prediction_name(recipe: Recipe) -> str:
    """It has the band's level, but is always pointwise."""
    return f"{recipe.band.partition(' ')[0]} prediction interval".strip()


def dodges(x: Floats, groups: Sequence[Group]) -> Floats:
    """Small shifts that put the groups' points side by side."""
    gaps = np.diff(np.unique(x[np.isfinite(x)]))
    step = min(0.15, 0.7 / len(groups)) * (gaps.min() if len(gaps) else 1.0)
    return step * np.sum(
        [(i - (len(groups) - 1) / 2) * group.rows for i, group in enumerate(groups)], axis=0
    )


def draw_marks(ax: Axes, x: Floats, y: Floats, table: pd.DataFrame, recipe: Recipe) -> Entries:
    """Outline the marked rows, each kind larger than the last so that they can coincide."""
    entries = []
    for i, (column, text) in enumerate(recipe.marks.items()):
        if column in table and (rows := table[column].to_numpy(dtype=bool, na_value=False)).any():
            size = 9 + 4 * i if rows.sum() <= 10 else 3
            style: dict[str, Any] = {"marker": SHAPES[i % len(SHAPES)], "markersize": size}
            outline = marks.points(ax, x[rows], y[rows], colour="black", fillstyle="none", **style)
            entries.append((outline, text))
    return entries


def finish(ax: Axes, table: pd.DataFrame, recipe: Recipe) -> None:
    """The reference line, the scales and the names."""
    values = along(table, recipe)
    if recipe.reference is not None:
        marks.reference(ax, recipe.reference)
    if recipe.log_x and is_continuous(values):
        log_scale(ax.xaxis)
    if recipe.log_y:
        log_scale(ax.yaxis)
    name = recipe.x_label or ("" if values.name is None else recipe.label_of(str(values.name)))
    label(ax, x=name, y=recipe.y_label, title=recipe.title)
