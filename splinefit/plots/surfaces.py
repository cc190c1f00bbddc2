"""Estimates over two numbers: as contours, as a solid surface, or as a decision boundary."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from splinefit.arrays import Floats
from splinefit.errors import SplinefitError
from splinefit.plots.drawing import marks
from splinefit.plots.drawing.canvas import COLOURS, as_text, label, room
from splinefit.plots.drawing.scales import coordinates, place
from splinefit.plots.effects import Entries
from splinefit.plots.observed import Observed, ticks_to_suit
from splinefit.plots.recipe import Recipe
from splinefit.records import record

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOO_FAR = 0.1
"""From every row, with both ranges scaled to 1. A surface that far out is not shown."""
_MOST_MARKED = 2_000
_UNMASKED = "contours not masked: the rows are not at hand"


@record
class Surface:
    """`heights` has a row for each `z` and a column for each `x`."""

    x: Floats
    z: Floats
    heights: Floats
    distances: Floats
    """To the nearest row, or zero if the rows are not at hand."""

    @classmethod
    def of(cls, table: pd.DataFrame, recipe: Recipe, observed: Observed | None) -> Surface:
        (x, columns), (z, rows) = (
            np.unique(coordinates(table[name]), return_inverse=True) for name in recipe.x
        )
        if min(len(x), len(z)) < 2 or len(x) * len(z) > 10 * len(table):
            raise SplinefitError(
                f"A surface needs a grid: each of several values of {recipe.x[0]} with each of "
                f"several values of {recipe.x[1]}."
            )
        heights = np.full((len(z), len(x)), np.nan)
        heights[rows, columns] = coordinates(table[recipe.y])
        return cls(x, z, heights, _distances(x, z, recipe, observed))

    @property
    def supported(self) -> Floats:
        return np.where(self.distances > TOO_FAR, np.nan, self.heights)


def _distances(x: Floats, z: Floats, recipe: Recipe, observed: Observed | None) -> Floats:
    from scipy.spatial import KDTree

    if observed is None or observed.predictors.empty:
        return np.zeros((len(z), len(x)))
    units = np.array([np.ptp(x), np.ptp(z)])
    seen = np.column_stack([coordinates(observed.predictors[name]) for name in recipe.x]) / units
    seen = seen[marks.thinned(*seen.T)[0]]
    return KDTree(seen).query(np.stack(np.meshgrid(x, z), axis=-1) / units)[0]


def contour_levels(surfaces: list[Surface]) -> Floats:
    """Round heights that span what is shown of them all."""
    from matplotlib.ticker import MaxNLocator

    heights = np.concatenate([surface.supported.ravel() for surface in surfaces])
    heights = heights[np.isfinite(heights)]
    low, high = (heights.min(), heights.max()) if len(heights) else (0, 0)
    return np.asarray(MaxNLocator(10, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high))


def _colouring(levels: Floats, recipe: Recipe) -> dict[str, Any]:
    """Blue below the reference and red above it, or one scale of lightness if there is none."""
    if recipe.reference is None:
        darkest = levels[0] - np.ptp(levels) / 2  # not reached, so that the rows show on it
        return {"cmap": "viridis", "vmin": darkest, "vmax": levels[-1]}
    reach = 1.15 * np.abs(levels - recipe.reference).max()
    return {"cmap": "RdBu_r", "vmin": recipe.reference - reach, "vmax": recipe.reference + reach}


def draw_contours(
    ax: Axes, surface: Surface, recipe: Recipe, observed: Observed | None, levels: Floats
) -> Entries:
    grid, heights = (surface.x, surface.z), np.ma.masked_invalid(surface.heights)
    # The blank has a smooth edge, and the mask lies just under it.
    spacing = np.hypot(1 / (len(surface.x) - 1), 1 / (len(surface.z) - 1))
    heights = np.ma.masked_where(surface.distances > TOO_FAR + spacing, heights)
    filled = ax.contourf(
        *grid, heights.clip(levels[0], levels[-1]), levels, zorder=0, **_colouring(levels, recipe)
    )
    _lines(ax, grid, heights, levels, recipe)
    if surface.distances.max() > TOO_FAR:
        ax.contourf(
            *grid, surface.distances, [TOO_FAR, np.inf], colors=[ax.get_facecolor()], zorder=0.2
        )
    _colour_bar(ax, filled, recipe.y_label)
    if observed is not None and observed.rug:
        x, z = (coordinates(observed.predictors[name]) for name in recipe.x)
        some = np.random.default_rng(0).permutation(len(x))[:_MOST_MARKED]  # more hide the colours
        marks.scatter(
            ax, x[some], z[some], colour="black", s=2, alpha=0.5 if len(some) < 500 else 0.25
        )
    _frame(ax, surface, recipe, observed)
    is_unmasked = observed is not None and observed.predictors.empty
    return [(marks.interval_key(marker=""), _UNMASKED)] if is_unmasked else []


def _lines(ax: Axes, grid: Any, heights: Any, levels: Floats, recipe: Recipe) -> None:
    """Dashed below the reference, since blue and red are the same in grey."""
    lowest = -np.inf if recipe.reference is None else recipe.reference
    dashes = ["--" if level < lowest else "-" for level in levels]
    widths = [1.2 if level == lowest else 0.5 for level in levels]
    ax.contour(
        *grid, heights, levels, colors="0.1", linewidths=widths, linestyles=dashes, zorder=1.2
    )


def draw_boundary(ax: Axes, surface: Surface, recipe: Recipe, observed: Observed | None) -> Entries:
    """Probabilities, the line where they are one half, and the rows of each class."""
    from matplotlib.colors import LinearSegmentedColormap
    from matplotlib.lines import Line2D

    grid, entries = (surface.x, surface.z), []
    tints = LinearSegmentedColormap.from_list("classes", ["#f2f8fc", "#f3e9dd", "#efb98a"])
    heights = surface.heights.clip(1e-9, 1 - 1e-9)
    filled = ax.contourf(*grid, heights, np.linspace(0, 1, 11), cmap=tints, zorder=0)
    _colour_bar(ax, filled, recipe.y_label)
    if observed is not None and observed.y is not None and observed.rug:
        x, z = (coordinates(observed.predictors[name]) for name in recipe.x)
        bold: dict[str, Any] = {"s": 14, "alpha": 0.85} if len(x) <= _MOST_MARKED else {}
        for outcome, name in enumerate(observed.classes or ()):
            rows, colour, shape = observed.y == outcome, COLOURS[outcome], "o^"[outcome]
            fill = colour if outcome or not bold else "white"  # hollow, to differ in grey
            rim = {"facecolors": fill, "edgecolors": colour, "linewidths": 0.6} if bold else {}
            marks.scatter(ax, x[rows], z[rows], colour=colour, marker=shape, **bold, **rim)
            key = Line2D([], [], color=colour, marker=shape, markerfacecolor=fill, linestyle="")
            entries.append((key, name))
    if np.nanmin(heights) < 0.5 < np.nanmax(heights):
        ax.contour(*grid, heights, [0.5], colors="black", linewidths=1.6, zorder=3)
        entries.append((Line2D([], [], color="black"), "probability 0.5"))
    else:
        side = "below" if np.nanmax(heights) <= 0.5 else "above"
        entries.append((marks.interval_key(marker=""), f"no boundary: always {side} 0.5"))
    _frame(ax, surface, recipe, observed)
    return entries


def draw_solid(ax: Any, surface: Surface, recipe: Recipe, levels: Floats) -> None:
    from matplotlib.ticker import MaxNLocator

    x, z = np.meshgrid(surface.x, surface.z)
    style = {"edgecolor": "0.2", "linewidth": 0.1, **_colouring(levels, recipe)}
    ax.plot_surface(x, z, surface.supported, **style)
    ax.set(xlim=surface.x[[0, -1]], ylim=surface.z[[0, -1]], zlim=levels[[0, -1]])
    ax.zaxis.set_major_locator(MaxNLocator(5))
    for axis in (ax.xaxis, ax.yaxis):  # foreshortened, so they have room for few numbers
        if isinstance(locator := axis.get_major_locator(), MaxNLocator):
            locator.set_params(nbins=4)
    ax.set_zlabel(as_text(recipe.y_label, room(ax)[1] * 2 // 3))
    ax.tick_params(labelsize="small")
    # From the lowest quarter, so that the surface rises away from the eye and hides the least.
    heights = np.nan_to_num(surface.heights - np.nanmean(surface.heights))
    toward = [-1 if np.sum(heights * (at - at.mean())) >= 0 else 1 for at in (x, z)]
    ax.view_init(elev=28, azim=np.degrees(np.arctan2(1.3 * toward[1], toward[0])))
    ax.set_box_aspect(None, zoom=0.82)  # leaves room for the labels
    label(ax, x=recipe.label_of(recipe.x[0]), y=recipe.label_of(recipe.x[1]), title=recipe.title)


def place_axes(ax: Axes, table: pd.DataFrame, recipe: Recipe) -> None:
    for axis, name in zip((ax.xaxis, ax.yaxis), recipe.x, strict=True):
        place(axis, table[name])


def _colour_bar(ax: Axes, filled: Any, name: str) -> None:
    bar = ax.figure.colorbar(filled, cax=ax.inset_axes((1.04, 0, 0.045, 1)))
    bar.set_label(as_text(name, room(ax)[1]))
    bar.ax.tick_params(labelsize="small")


def _frame(ax: Axes, surface: Surface, recipe: Recipe, observed: Observed | None) -> None:
    ax.spines[:].set_visible(True)
    ax.set(xlim=surface.x[[0, -1]], ylim=surface.z[[0, -1]])
    if recipe.aspect is not None:
        ax.set_aspect(recipe.aspect)
    if observed is not None:
        for axis, name in zip((ax.xaxis, ax.yaxis), recipe.x, strict=True):
            ticks_to_suit(axis, observed.predictors[name])
    label(ax, x=recipe.label_of(recipe.x[0]), y=recipe.label_of(recipe.x[1]), title=recipe.title)
