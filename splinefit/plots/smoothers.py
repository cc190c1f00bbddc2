"""Wavelet coefficients by level and position, as in ESL's figure 5.17."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from splinefit.arrays import Floats
from splinefit.plots.drawing.canvas import COLOURS, footer, label, legend, one_at_a_time, panels
from splinefit.plots.drawing.scales import place

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_REACH = 0.46
"""Of a level's tallest spike, as a share of the distance between levels."""
_MOST_SPIKES = 2_000
_LEGEND_ROOM = 1.25


@one_at_a_time
def plot_wavelet_levels(details: pd.DataFrame, x_label: str, ax: Any = None) -> Figure:
    """Each level has its own scale, since coarse coefficients dwarf fine ones."""
    figure, (panel,) = panels(1, ax)
    x, levels = place(panel.xaxis, details["position"]), details["level"].to_numpy()
    for level in np.unique(levels):
        own = details[levels == level]
        unit = max(own["raw"].abs().max(), own["threshold"].max()) / _REACH or 1.0
        panel.axhline(level, color="0.85", linewidth=0.5, zorder=0)
        raw, kept = (
            _spikes(panel, x[levels == level], level, own[column].to_numpy() / unit, **style)
            for column, style in (
                ("raw", {"color": "0.7", "linewidth": 0.8}),
                ("estimate", {"color": COLOURS[0], "linewidth": 1.5}),
            )
        )
    panel.set(
        yticks=np.unique(levels),
        ylim=(0.4, levels.max() * (1 if ax is None else _LEGEND_ROOM) + 0.6),
    )
    label(panel, x=x_label, y="level (1 is the finest), each to its own scale")
    keys = [(raw, "coefficient"), (kept, "after shrinkage")]
    if ax is None:
        footer(figure, keys)
    else:
        legend(panel, keys)
    return figure


def _spikes(ax: Axes, x: Floats, level: int, heights: Floats, **style: Any) -> Any:
    """Spikes too close to tell apart are drawn as one, from their lowest to their highest."""
    starts = np.arange(0, len(x), len(x) // _MOST_SPIKES + 1)
    low = np.minimum(np.minimum.reduceat(heights, starts), 0)
    high = np.maximum(np.maximum.reduceat(heights, starts), 0)
    seen = low < high
    return ax.vlines(x[starts][seen], level + low[seen], level + high[seen], **style)
