"""Where the rows lie along a curve, as a low histogram on the panel's edge."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from splinefit.arrays import Floats
from splinefit.designs.marginals import Marginal, stored
from splinefit.plots.drawing.canvas import GREY

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Histogram = tuple[Floats, Floats]
"""The edges of equal bins, and the share of the rows in each."""

_MOST_BINS = 40


def histogram_of_rows(x: Floats) -> Histogram:
    return _of_counts(*np.unique(x[np.isfinite(x)], return_counts=True))


def _of_percentiles(percentiles: Floats, n_distinct: int) -> Histogram:
    """The rows are taken as evenly spread between two percentiles."""
    edges = np.linspace(percentiles[0], percentiles[-1], _bins_for(n_distinct) + 1)
    below = np.interp(edges[1:], percentiles, np.linspace(0, 1, len(percentiles)))
    return edges, np.diff(below, prepend=0)


def histogram_of(marginal: Marginal) -> Histogram:
    values = stored(marginal.values)
    if marginal.n_distinct > len(values):
        return _of_percentiles(values, marginal.n_distinct)
    return _of_counts(values, marginal.counts)


def _bins_for(n_rows: int) -> int:
    return min(math.ceil(math.sqrt(n_rows)) + 2, _MOST_BINS)


def _of_counts(values: Floats, counts: Any) -> Histogram:
    """A bin is a whole number of the least gaps, or whole numbers would fill the bins unevenly."""
    gap = np.diff(values).min() if len(values) > 1 else 1.0
    extent = np.ptp(values) + gap
    width = gap * np.ceil(extent / gap / _bins_for(counts.sum()))
    edges = values[0] - gap / 2 + width * np.arange(math.ceil(extent / width) + 1)
    return edges, np.histogram(values, edges, weights=counts / counts.sum())[0]


def draw_histogram(
    ax: Axes, histogram: Histogram, height: float, *, top: bool = False, colour: Any = GREY
) -> None:
    """Its tallest bar is `height` of the panel, whose limits it leaves alone."""
    from matplotlib.colors import to_rgba
    from matplotlib.patches import StepPatch

    edges, shares = histogram
    bars = height * shares / shares.max()
    steps = StepPatch(
        1 - bars if top else bars,
        edges,
        baseline=float(top),
        facecolor=to_rgba(colour, 0.25),
        edgecolor=to_rgba(colour, 0.7),
        linewidth=0.5,
        transform=ax.get_xaxis_transform(),
        label="_histogram",
    )
    ax.add_artist(steps)
