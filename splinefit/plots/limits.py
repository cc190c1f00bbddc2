"""The height of a panel, when a few huge intervals or residuals would flatten all the rest."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from splinefit.arrays import Floats
from splinefit.errors import counted
from splinefit.plots.drawing import marks
from splinefit.plots.drawing.scales import coordinates, is_continuous
from splinefit.plots.effects import Entries, along, interval_of
from splinefit.plots.observed import Observed
from splinefit.plots.recipe import Recipe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WIDE = 10
"""An interval this many times the median width does not decide the limits."""
_FLATTENED = 5
"""The panel is cut only if it would otherwise be this many times as tall."""
_USUAL_RESIDUALS = (0.05, 0.95)


def cut_to_the_bulk(
    ax: Axes, table: pd.DataFrame, recipe: Recipe, observed: Observed | None
) -> Entries:
    """A curve stays in view, and the legend tells what does not."""
    estimates = coordinates(table[recipe.y])
    ends = np.array(interval_of(table) or (estimates, estimates))
    dots: Floats = np.empty(0)
    usual_dots: Any = dots
    if observed is not None and observed.y is not None and not observed.classes:
        dots = usual_dots = observed.y[np.isfinite(observed.y)]
        if observed.are_residuals and len(dots):
            usual_dots = np.quantile(dots, _USUAL_RESIDUALS)
    with np.errstate(all="ignore"):
        if recipe.log_y:
            estimates, ends = np.log(estimates), np.log(ends)
        widths = ends[1] - ends[0]
    if not (widths > 0).any():
        return []
    usual = widths <= _WIDE * np.median(widths[widths > 0])
    in_view = estimates if is_continuous(along(table, recipe)) else estimates[usual]
    bulk = np.r_[in_view, ends[:, usual].ravel(), usual_dots]
    bulk = np.r_[bulk, np.array(interval_of(table[usual], "pred") or ()).ravel()]
    bulk = bulk[np.isfinite(bulk)]
    whole = np.r_[ends.ravel(), dots, bulk]
    if not len(bulk) or np.nanmax(whole) - np.nanmin(whole) <= _FLATTENED * np.ptp(bulk):
        return []
    room = np.ptp(bulk) or 1.0
    low = max(bulk.min() - room / 4, np.nanmin(whole) - room / 10)
    high = min(bulk.max() + room / 4, np.nanmax(whole) + room / 10)
    ax.set_ylim(np.exp(np.clip([low, high], -700, 700)) if recipe.log_y else (low, high))
    beyond = ["widest intervals"] if ((ends < low) | (ends > high)).any() else []
    if count := int(np.sum((estimates < low) | (estimates > high))):
        beyond.append(counted(count, "estimate"))
    if count := int(np.sum((dots < low) | (dots > high))):
        beyond.append(f"{count:,} of {len(dots):,} rows")
    return [(marks.off_scale_key(), f"off scale: {' and '.join(beyond)}")] if beyond else []
