"""A centile chart: quantiles along a variable over the rows, with each named at its end."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from splinefit.plots.drawing import marks
from splinefit.plots.drawing.canvas import COLOURS, as_text, footer, one_at_a_time, panels
from splinefit.plots.drawing.scales import coordinates, place
from splinefit.plots.effects import Entries, along, finish, group_rows, groups_of, with_gaps
from splinefit.plots.observed import Observed, draw_observed
from splinefit.plots.recipe import Recipe, extrapolated_rows
from splinefit.records import record

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_INCHES_ALONE, _INCHES = (5.6, 4.4), (4.2, 3.8)
_NAME_WIDTH, _NAME_HEIGHT = 34.0, 8.5
"""In points."""


@record
class CentileChart:
    table: pd.DataFrame
    recipe: Recipe
    probabilities: Mapping[str, float]
    """By the table's column, in rising order."""
    observed: Observed | None
    classes: Sequence[object] = ()
    """What the heights 0, 1, ... stand for, if the response has classes."""


@one_at_a_time
def plot_centiles(chart: CentileChart, ax: Any) -> Figure:
    table, recipe = chart.table, chart.recipe
    groups = group_rows(table, recipe.by)
    figure, axes = panels(len(groups), ax, inches=_INCHES if len(groups) > 1 else _INCHES_ALONE)
    keys: Entries = []
    for (name, rows), own in zip(groups, axes, strict=True):
        heading = f"{recipe.label_of(*recipe.by)} = {name}" if name else ""
        alone = replace(recipe, by=[], title="\n".join(filter(None, (heading, recipe.title))))
        observed = chart.observed and chart.observed.in_group(table, rows, recipe.by)
        keys += _draw(own, replace(chart, table=table[rows], recipe=alone, observed=observed))
    limits = np.array([own.get_ylim() for own in axes])
    for (_, rows), own in zip(groups, axes, strict=True):
        own.set_ylim(limits.min(), limits.max())
        _name_curves(own, replace(chart, table=table[rows]))
    if ax is None:
        footer(figure, keys)
    return figure


def _draw(ax: Axes, chart: CentileChart) -> Entries:
    """The median is heavy, and the outermost are dashed."""
    recipe, outermost = chart.recipe, max(abs(p - 0.5) for p in chart.probabilities.values())
    for name, p in chart.probabilities.items():
        table = with_gaps(chart.table, replace(recipe, y=name))
        is_outer = len(chart.probabilities) > 2 and np.isclose(abs(p - 0.5), outermost)
        marks.curve(
            ax,
            place(ax.xaxis, along(table, recipe)),
            table[name].to_numpy(),
            colour=COLOURS[0],
            faint=extrapolated_rows(table, recipe),
            linewidth=2.0 if p == 0.5 else 1.0,
            linestyle=(0, (4, 2)) if is_outer else "-",
            label=name,
        )
    groups, observed = groups_of(ax, chart.table, []), chart.observed
    keys = draw_observed(ax, chart.table, recipe, observed, groups) if observed else []
    if chart.classes:
        ax.set_yticks(range(len(chart.classes)), [as_text(name, 20) for name in chart.classes])
    finish(ax, chart.table, recipe)
    return keys


def _name_curves(ax: Axes, chart: CentileChart) -> None:
    """In a margin at the right. Names that would overlap move apart, away from the middle one."""
    ends = chart.table[list(chart.probabilities)].dropna()
    if ends.empty:
        return
    (low, high), (left, _) = ax.get_ylim(), ax.get_xlim()
    width, height = np.array([_NAME_WIDTH, _NAME_HEIGHT]) * ax.figure.dpi / 72 / ax.bbox.size
    end, width = np.nanmax(coordinates(along(chart.table, chart.recipe))), min(width, 0.5)
    ax.set_xlim(left, float(left + (end - left) / (1 - width)))
    steps, middle = height * np.arange(ends.shape[1]), ends.shape[1] // 2
    bases = (ends.iloc[-1].to_numpy() - low) / (high - low) - steps
    bases[middle:] = np.maximum.accumulate(bases[middle:])
    bases[middle::-1] = np.minimum.accumulate(bases[middle::-1])
    places = np.clip(bases, height / 2, 1 - steps[-1] - height / 2) + steps
    style: dict[str, Any] = {"va": "center", "size": "x-small", "color": COLOURS[0]}
    for p, y in zip(chart.probabilities.values(), places, strict=True):
        ax.text(1.01 - width, y, _ordinal(100 * p), transform=ax.transAxes, **style)


def _ordinal(number: float) -> str:
    """Such as "3rd" or "97.5th"."""
    text = f"{number:.6g}"
    is_teen = text in ("11", "12", "13")
    return text + ("th" if is_teen else {"1": "st", "2": "nd", "3": "rd"}.get(text[-1], "th"))
