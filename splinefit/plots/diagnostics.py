"""The figure of a fit's residuals."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from splinefit.arrays import Integers
from splinefit.diagnostics.influence import MATERIAL_SHIFT, Influence
from splinefit.diagnostics.views import Autocorrelations, Calibration, ResidualViews
from splinefit.plots.drawing import marks
from splinefit.plots.drawing.canvas import COLOURS, as_text, label, legend, one_at_a_time, panels
from splinefit.plots.drawing.scales import whole_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ACCENT = COLOURS[1]
_MOST_NAMED = 3


@one_at_a_time
def plot_diagnostics(
    views: ResidualViews, label_of: Callable[[str], str], ax: Any = None
) -> Figure:
    count = 5 if views.calibration and not views.quantile else 4
    figure, axes = panels(count, ax)
    if views.calibration and views.quantile:
        _shares_below(axes[0], views.calibration, views.quantile)
    else:
        _quantiles(axes[0], views)
    _against_fitted(axes[1], views)
    found = views.correlations
    _correlations(axes[2], replace(found, time=label_of(found.time), by=label_of(found.by)))
    draw_influence(axes[3], views.positions, views.influence, views.flagged_names)
    if views.calibration and not views.quantile:
        _calibration(axes[4], views.calibration)
    return figure


def _diagonal(ax: Axes, through: float) -> None:
    ax.axline((through, through), slope=1, color=_ACCENT, linewidth=0.9)


def _quantiles(ax: Axes, views: ResidualViews) -> None:
    marks.scatter(ax, views.normal_quantiles, np.sort(views.residuals))
    _diagonal(ax, 0)
    label(ax, x="Normal quantile", y=views.residual_name, title="Distribution")


def _shares_below(ax: Axes, found: Calibration, p: float) -> None:
    ax.vlines(found.predicted, found.low, found.high, color=COLOURS[0])
    ax.plot(found.predicted, found.observed, "o", color=COLOURS[0], markersize=4)
    marks.reference(ax, p)
    label(ax, x=f"Fitted {p:g} quantile", y="Share of rows below it", title="Calibration")


def _against_fitted(ax: Axes, views: ResidualViews) -> None:
    marks.scatter(ax, views.linear_predictor, views.residuals)
    centres, low, middle, high = views.trend
    marks.curve(ax, centres, middle, colour="black")
    for edge in (low, high):
        line = marks.curve(ax, centres, edge, colour="black", linewidth=0.8)
    marks.set_off(ax.lines)
    marks.reference(ax, 0)
    ax.locator_params(axis="x", nbins=6)
    label(ax, x=views.predictor_name, y=views.residual_name, title="Mean and spread")
    legend(ax, [(line, "Mean ± SD")])


def _correlations(ax: Axes, found: Autocorrelations) -> None:
    lags, limits = np.arange(1, len(found.values) + 1), found.by_chance
    edges = np.arange(len(lags) + 1) + 0.5
    if len(lags):
        ax.stairs(limits, edges, baseline=-limits, fill=True, color=COLOURS[0], alpha=0.2, lw=0)
    stems = ax.vlines(lags, 0, found.values, color=COLOURS[0])
    keys: list[tuple[Any, str]] = [(marks.band_key(COLOURS[0]), "95% by chance")]
    shown = found.values
    if found.before is not None:
        (dots,) = ax.plot(lags, found.before, "o", color=_ACCENT, markersize=3)
        keys = [(dots, "Before whitening"), (stems, "After"), *keys]
        shown = np.append(shown, found.before)
    marks.reference(ax, 0)
    whole_ticks(ax.xaxis)
    reach = 1.15 * np.nanmax([0.25, *limits, *np.abs(shown)])  # so little looks little
    ax.set_ylim(-reach, reach)
    unit = f"steps of {found.time}" if found.time else "rows"
    title = f"Within each {found.by}" if found.by else "Time order" if found.time else "Row order"
    label(ax, x=f"Lag, in {unit}", y="Correlation of residuals", title=title)
    legend(ax, keys)


def draw_influence(
    ax: Axes, positions: Integers, influence: Influence, names: list[object]
) -> None:
    """`names` are those of the flagged rows."""
    shifts, flagged = influence.shifts, influence.flagged
    marks.scatter(ax, positions, shifts)
    marks.points(ax, positions[flagged], shifts[flagged], colour=_ACCENT)
    marks.reference(ax, MATERIAL_SHIFT)
    for row, name in zip(flagged[:_MOST_NAMED], names, strict=False):
        side = -1 if positions[row] > positions[-1] / 2 else 1
        ax.annotate(
            as_text(name, 24, lines=1),
            (positions[row], shifts[row]),
            (5 * side, 0),
            textcoords="offset points",
            fontsize="small",
            horizontalalignment="left" if side > 0 else "right",
            verticalalignment="center",
        )
    ax.set_ylim(0, 1.08 * max(shifts.max(), MATERIAL_SHIFT))
    ax.locator_params(axis="x", nbins=5)
    label(ax, x="Row position", y="Shift without it, in SEs", title="Influence")


def _calibration(ax: Axes, bins: Calibration) -> None:
    marks.points(ax, bins.predicted, bins.observed, (bins.low, bins.high))
    _diagonal(ax, float(bins.predicted.mean()))
    label(ax, x="Fitted probability", y="Observed proportion", title="Calibration")
    legend(ax, [(marks.interval_key(COLOURS[0]), "95% interval")])
