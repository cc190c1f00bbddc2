"""What is drawn in a panel. Positions are plain numbers, as `scales.place` gives them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.plots.drawing.canvas import COLOURS, GREY

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Interval = tuple[ArrayLike, ArrayLike]

FAINT = 0.3
"""The opacity of what is extrapolated."""
_BAND_OPACITY = 0.2
_MOST_DOTS = 20_000
_CELLS_A_SIDE = 200
_MOST_VECTOR_MARKS = 3_000
_RUG_CELLS = 1_000
_RUG_HEIGHT = 0.03
_HUGE = 1e150


def curve(
    ax: Axes,
    x: ArrayLike,
    y: ArrayLike,
    interval: Interval | None = None,
    *,
    colour: Any = COLOURS[0],
    faint: Booleans | None = None,
    **style: Any,
) -> Any:
    """A line over its band, paler at the `faint` points. Returns the line, for a legend."""
    is_steps = moves_in_steps(y)
    if faint is None or not faint.any():
        return _curve(ax, x, y, interval, colour, is_steps, 1.0, style)
    # The pale stretches reach to their neighbours, so that the curve has no gap.
    pale = np.convolve(faint, np.ones(3))[1:-1] > 0
    for shown, opacity in ((pale, FAINT), (~faint, 1.0)):
        line = _curve(ax, x, *_only(shown, y, interval), colour, is_steps, opacity, style)
    return line


def _only(
    shown: Booleans, y: ArrayLike, interval: Interval | None
) -> tuple[Floats, Interval | None]:
    heights, *ends = (np.where(shown, own, np.nan) for own in (y, *(interval or ())))
    return heights, (ends[0], ends[1]) if ends else None


def _curve(
    ax: Axes,
    x: ArrayLike,
    y: ArrayLike,
    interval: Interval | None,
    colour: Any,
    is_steps: bool,
    opacity: float,
    style: dict[str, Any],
) -> Any:
    drawstyle = style.get("drawstyle", "steps-mid" if is_steps else "default")
    if interval is not None:
        band: dict[str, Any] = {
            "alpha": opacity * _BAND_OPACITY,
            "step": drawstyle.partition("-")[2] or None,
        }
        ax.fill_between(x, *_drawable(interval), color=colour, linewidth=0, zorder=2, **band)
    usual = {"color": colour, "linewidth": 1.6, "drawstyle": drawstyle}
    fading = {"alpha": opacity} if opacity < 1 else {}
    return ax.plot(x, y, **{**usual, **fading, "zorder": 3, **style})[0]


def set_off(lines: Any) -> None:
    """Edge them with white. In grey, a curve and the dots behind it are much the same shade."""
    from matplotlib.patheffects import withStroke

    for line in lines:
        line.set_path_effects(
            [withStroke(linewidth=line.get_linewidth() + 1.4, foreground="white")]
        )


def moves_in_steps(y: ArrayLike) -> bool:
    changes = np.diff(np.asarray(y, dtype=float))
    return bool(np.sum(changes == 0) > 0.75 * len(changes))


def _drawable(interval: Interval) -> tuple[Floats, Floats]:
    """matplotlib leaves out an interval with an infinite end, as if there were no doubt there."""
    ends = np.array(interval, dtype=float)
    largest = min(np.abs(ends[np.isfinite(ends)]).max(initial=1), _HUGE)
    low, high = np.clip(ends, -1e3 * largest, 1e3 * largest)
    return low, high


def points(
    ax: Axes,
    x: ArrayLike,
    y: ArrayLike,
    interval: Interval | None = None,
    *,
    colour: Any = COLOURS[0],
    **style: Any,
) -> Any:
    """Estimates on their intervals, with an arrow for a missing limit. Returns their markers."""
    size = 4.2 if np.size(x) <= 30 else 2.5
    if interval is not None:
        low, high = np.array(interval, dtype=float)
        is_open = (np.isnan(low) != np.isnan(high)) & ~np.isnan(np.asarray(y, dtype=float))
        for end, arrow in ((low, 11), (high, 10)):  # carets that point down and up
            if (own := is_open & np.isnan(end)).any():
                end[own] = np.asarray(y)[own]
                ax.plot(
                    np.asarray(x)[own], end[own], color=colour, marker=arrow, markersize=9, ls=""
                )
        ax.vlines(
            x,
            *_drawable((low, high)),
            color=colour,
            linewidth=size / 3.5,
            zorder=3,
            alpha=style.get("alpha"),
        )
    usual = {"color": colour, "marker": "o", "markersize": size, "linestyle": "none", "zorder": 4}
    return ax.plot(x, y, **{**usual, **style})[0]


def band_key(colour: Any = GREY) -> Any:
    """What stands for a band in a legend."""
    from matplotlib.patches import Patch

    return Patch(color=colour, alpha=_BAND_OPACITY, linewidth=0)


def interval_key(colour: Any = GREY, marker: str = "|") -> Any:
    """What stands for the intervals of `points` in a legend."""
    from matplotlib.lines import Line2D

    return Line2D([], [], color=colour, marker=marker, markersize=10, linestyle="none")


def faint_key(colour: Any = GREY) -> Any:
    from matplotlib.lines import Line2D

    return Line2D([], [], color=colour, alpha=FAINT, linewidth=1.6)


def off_scale_key() -> Any:
    from matplotlib.lines import Line2D

    return Line2D(
        [],
        [],
        color=GREY,
        marker=r"$\updownarrow$",
        markersize=11,
        markeredgewidth=0.2,
        linestyle="none",
    )


def reference(ax: Axes, height: float) -> None:
    """A line across the panel, such as that of no effect."""
    ax.axhline(height, color=GREY, linewidth=0.7, linestyle=(0, (4, 3)), zorder=1.5)


def rug(ax: Axes, x: ArrayLike, *, top: bool = False, colour: Any = GREY) -> None:
    """Ticks along an edge. Values too close to tell apart share one, which is darker."""
    from matplotlib.collections import LineCollection

    x = np.asarray(x, dtype=float)
    x = x[np.isfinite(x)]
    if not len(x):
        return
    rows, counts = _one_a_cell(_cells(x, _RUG_CELLS))
    ends = (1 - _RUG_HEIGHT, 1.0) if top else (0.0, _RUG_HEIGHT)
    ticks = LineCollection(
        [[(at, ends[0]), (at, ends[1])] for at in x[rows]],
        colors=_shades(colour, counts, faintest=0.5),
        linewidths=0.7,
        transform=ax.get_xaxis_transform(),
        label="_rug",
    )
    ax.add_collection(ticks, autolim=False)


def scatter(ax: Axes, x: ArrayLike, y: ArrayLike, *, colour: Any = GREY, **style: Any) -> Any:
    """Dots that fade as they grow in number.

    Of very many, one is drawn in each cell of a fine grid, darker for a fuller cell. So every
    outlier shows, and a million rows cost no more than a few thousand.
    """
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    finite = np.isfinite(x) & np.isfinite(y)
    x, y = x[finite], y[finite]
    crowding = max(len(x), 1) / 100
    usual: dict[str, Any] = {"s": np.clip(16 / crowding**0.3, 4, 16), "linewidths": 0, "zorder": 1}
    if len(x) > _MOST_DOTS:
        rows, counts = thinned(x, y)
        x, y = x[rows], y[rows]
        usual["color"] = _shades(colour, counts, faintest=0.15, darkest=0.35)
    else:
        usual |= {"color": colour, "alpha": float(np.clip(0.65 / crowding**0.25, 0.15, 0.65))}
    return ax.scatter(x, y, **{**usual, "rasterized": len(x) > _MOST_VECTOR_MARKS, **style})


def thinned(x: Floats, y: Floats) -> tuple[Integers, Integers]:
    """A row from each cell of a fine grid that has some, and how many it has."""
    return _one_a_cell(_cells(x, _CELLS_A_SIDE) * _CELLS_A_SIDE + _cells(y, _CELLS_A_SIDE))


def _cells(x: Floats, count: int) -> Integers:
    return ((x - x.min()) / (np.ptp(x) or 1) * (count - 1)).round().astype(np.intp)


def _one_a_cell(cells: Integers) -> tuple[Integers, Integers]:
    counts = np.bincount(cells)
    rows = np.zeros(len(counts), dtype=np.intp)
    rows[cells] = np.arange(len(cells))
    return rows[counts > 0], counts[counts > 0]


def _shades(colour: Any, counts: Integers, *, faintest: float, darkest: float = 0.9) -> Any:
    from matplotlib.colors import to_rgba

    fullness = np.sqrt((counts - 1) / max(counts.max() - 1, 1))
    shades = np.tile(to_rgba(colour), (len(counts), 1))
    shades[:, 3] = faintest + (darkest - faintest) * fullness
    return shades
