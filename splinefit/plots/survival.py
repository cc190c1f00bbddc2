"""The figure of the checks of a Cox or conditional logistic model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from splinefit.diagnostics.survival.examination import EffectOverTime, ExaminedEvents
from splinefit.plots.diagnostics import draw_influence
from splinefit.plots.drawing import marks
from splinefit.plots.drawing.canvas import COLOURS, footer, label, one_at_a_time, panels
from splinefit.plots.effects import Entries
from splinefit.summaries.numbers import p_statement

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ACCENT = COLOURS[1]


@one_at_a_time
def plot_event_checks(events: ExaminedEvents, names: list[object], ax: Any = None) -> Figure:
    """`names` are those of the influential rows."""
    effects, keys = events.effects_over_time(), []
    figure, axes = panels(len(effects) + 2, ax)
    for own, effect in zip(axes, effects, strict=False):
        keys = _over_time(own, effect, events)
    marks.scatter(axes[-2], *events.residuals())
    marks.reference(axes[-2], 0)
    label(axes[-2], x="Linear predictor", y="Deviance residual", title="Residuals")
    draw_influence(axes[-1], events.positions, events.influence, names)
    if ax is None:
        footer(figure, keys)
    return figure


def _over_time(ax: Axes, effect: EffectOverTime, events: ExaminedEvents) -> Entries:
    low, high = effect.curve - effect.margins, effect.curve + effect.margins
    marks.scatter(ax, effect.times, effect.residuals)
    line = marks.curve(ax, effect.along, effect.curve, (low, high), colour=_ACCENT)
    fitted = ax.axhline(effect.fitted, color="black", linewidth=0.9, linestyle="--")
    # The residuals are far wider than any drift, so the axis is that of the band.
    ends = np.array([min(low.min(), effect.fitted), max(high.max(), effect.fitted)])
    ax.set_ylim(ends + np.array([-0.5, 0.5]) * np.ptp(ends))
    name = events.model.specification.term_label_of(effect.term)
    label(
        ax,
        x=events.time_label,
        y="Multiple of the fitted effect" if effect.is_multiple else "Log hazard ratio",
        title=f"{name}, {p_statement(effect.p_value)}",
    )
    band = marks.band_key(_ACCENT), "95% pointwise band"
    return [(line, "Effect at each time"), band, (fitted, "If proportional")]
