"""A rating table: a panel for each variable, with its relativities above its exposure."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from splinefit.errors import SplinefitError
from splinefit.plots.drawing.canvas import GREY
from splinefit.plots.effects import Entries, draw_effect, finish
from splinefit.plots.recipe import Recipe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BARS = 0.22
"""Of the panel's height."""
_OTHERS = "other bands"
_WIDE = 10
"""An interval this many times the median width does not decide the limits."""


def by_variable(table: pd.DataFrame, recipe: Recipe) -> Iterator[tuple[pd.DataFrame, Recipe]]:
    """The rows of each, with its bands in their order. The base rate has no panel."""
    rated = table[table["band"] != ""]
    if rated.empty:
        raise SplinefitError("The table has only the base rate, so there is nothing to draw.")
    for name, rows in rated.groupby("variable", sort=False):
        label, parts = recipe.label_of(str(name)), {"band": rows["band"]}
        if (cells := rows["band"].str.partition(" : "))[1].astype(bool).all() and ":" in str(name):
            parts = {"band": cells[0], _OTHERS: cells[2]}  # the first variable runs across
        ordered = {key: pd.Categorical(own, own.unique()) for key, own in parts.items()}
        own = replace(recipe, by=list(parts)[1:], x_label=label, labels={_OTHERS: ""})
        own = replace(own, fills_panel=bool(own.by))
        yield rows.assign(**ordered), own


def draw_rating(ax: Axes, table: pd.DataFrame, recipe: Recipe) -> tuple[Entries, Entries]:
    """Returns the entries of any other variables' bands, and the keys."""
    _, entries, keys = draw_effect(ax, table, recipe)
    low, high = _log_limits(table)
    if "exposure" in table:
        heights = table.groupby("band", observed=True)["exposure"].sum()
        style: dict[str, Any] = {
            "transform": ax.get_xaxis_transform(),
            "color": GREY,
            "alpha": 0.35,
        }
        keys.append(
            (ax.bar(range(len(heights)), _BARS * heights / heights.max(), **style), "exposure")
        )
        low -= (high - low) * _BARS / (1 - _BARS)
    ax.set_ylim(np.exp(low), np.exp(high))
    finish(ax, table, recipe)
    return entries, keys


def _log_limits(table: pd.DataFrame) -> tuple[float, float]:
    """A band with no claims is left off the scale."""
    with np.errstate(all="ignore"):
        ends = np.log(table.filter(["conf_low", "estimate", "conf_high"]).to_numpy(dtype=float))
        widths = np.ptp(ends, axis=1)
    known = widths[np.isfinite(widths) & (widths > 0)]
    shown = np.append(ends[widths <= _WIDE * (np.median(known) if len(known) else 0)], 0.0)
    margin = 0.06 * (np.ptp(shown) or 1.0)
    return max(shown.min() - margin, -300), min(shown.max() + margin, 300)
