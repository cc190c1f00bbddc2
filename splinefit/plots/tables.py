"""The figure of result tables that carry recipes: one or more panels for each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from splinefit.arrays import Floats
from splinefit.errors import SplinefitError, listing, require_choice
from splinefit.plots import surfaces
from splinefit.plots.annotations import annotate
from splinefit.plots.drawing import marks
from splinefit.plots.drawing.canvas import footer, legend, make_room, one_at_a_time, panels
from splinefit.plots.drawing.scales import coordinates, is_continuous
from splinefit.plots.effects import Entries, draw_effect, finish, group_rows, groups_of, with_gaps
from splinefit.plots.forest import draw_forest, forest_inches
from splinefit.plots.group_curves import GroupLines, draw_group_curves
from splinefit.plots.limits import cut_to_the_bulk
from splinefit.plots.observed import Observed, draw_observed
from splinefit.plots.paths import draw_path
from splinefit.plots.ranked import draw_areas, draw_ranked
from splinefit.plots.ratings import by_variable, draw_rating
from splinefit.plots.recipe import Recipe, recipe_of
from splinefit.plots.surfaces import Surface
from splinefit.records import record

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

KINDS = ("contour", "surface", "slices")
_SLICES = (0.1, 0.5, 0.9)
_SURFACE_INCHES = (4.3, 3.3)
_SOLID_INCHES = (5.0, 4.2)


@record
class Panel:
    table: pd.DataFrame
    recipe: Recipe
    observed: Observed | None = None
    scale: str = ""
    """Panels that give the same name here share their heights or colours."""
    groups: GroupLines | None = None
    """Curves to draw about the table's, which is then the population's."""

    @property
    def is_surface(self) -> bool:
        return self.recipe.kind not in ("ranked", "forest") and len(self.recipe.x) == 2

    @property
    def is_full(self) -> bool:
        """Whether its edges are in use too, so that its legend always goes below it."""
        recipe = self.recipe
        is_annotated = bool(
            recipe.histogram or recipe.remarks or recipe.marks_ranges or recipe.diagonal
        )
        return self.is_surface or recipe.kind == "forest" or is_annotated

    @property
    def is_crowded(self) -> bool:
        """Whether a legend inside it would hide something."""
        has_dots = self.observed is not None and self.observed.y is not None
        has_bars = self.recipe.kind == "path" and "std_error" in self.table
        has_many = self.groups is not None or self.recipe.fills_panel
        return self.is_full or has_dots or has_bars or has_many


def table_panel(table: pd.DataFrame) -> Panel:
    """From a table that the user gives back."""
    recipe = recipe_of(table)
    needed = [
        *recipe.x,
        recipe.y,
        *recipe.by,
        *["conf_low", "conf_high"] * (recipe.kind == "forest"),
    ]
    if missing := [name for name in needed if name not in table]:
        raise SplinefitError(f"The plot needs {listing(missing)}. Keep the table's columns.")
    if table.empty:
        raise SplinefitError("The table has no rows, so there is nothing to draw.")
    return Panel(table, recipe)


@one_at_a_time
def plot_panels(given: Sequence[Panel], ax: Any = None, kind: str = "contour") -> Figure:
    """`kind` says how to draw an effect of two numbers."""
    require_choice("kind", kind, KINDS)
    wanted = [part for i, panel in enumerate(given) for part in _parts(panel, kind, str(i))]
    if ax is None and kind == "contour":
        wanted += [_errors(panel) for panel in wanted if _is_map_with_errors(panel)]
    grids = {p: Surface.of(p.table, p.recipe, p.observed) for p in wanted if p.is_surface}
    solid = [i for i, panel in enumerate(wanted) if kind == "surface" and panel.is_surface]
    figure, axes = panels(
        len(wanted), ax, inches=_SOLID_INCHES if solid else _inches(wanted), solid=solid
    )
    shared_keys: Entries = []
    for panel, own in zip(wanted, axes, strict=True):
        if panel.is_surface:
            alike = [grid for other, grid in grids.items() if other.scale == panel.scale]
            keys = _draw_surface(own, panel, grids[panel], surfaces.contour_levels(alike))
            entries: Entries = []
        else:
            entries, keys = _draw_flat(own, panel)
        # A figure of ours says once, at its foot, what holds for all of its panels.
        if ax is None and (len(wanted) > 1 or panel.is_crowded):
            shared_keys, keys = shared_keys + keys, []
        below = panel.is_full or (ax is None and panel.is_crowded and bool(panel.recipe.by))
        legend(own, entries + keys, title=panel.recipe.label_of(*panel.recipe.by), below=below)
    if ax is None:
        footer(figure, shared_keys)
        make_room(figure, axes)
    _share_heights(wanted, axes)
    return figure


def _inches(wanted: Sequence[Panel]) -> tuple[float, float] | None:
    """Of each panel, if they need other than the usual size."""
    if wanted[0].recipe.kind == "forest":
        return forest_inches(wanted[0].table, wanted[0].recipe)
    return _SURFACE_INCHES if len(wanted) > 1 and any(p.is_surface for p in wanted) else None


def _parts(panel: Panel, kind: str, name: str) -> list[Panel]:
    """A surface has a panel for each group, since surfaces cannot be overlaid."""
    if panel.recipe.kind == "rating":
        return [Panel(*own) for own in by_variable(panel.table, panel.recipe)]
    panel = _arranged(panel)
    if not (panel.is_surface or panel.recipe.panels):
        return [panel]
    table, recipe, parts = panel.table, panel.recipe, []
    apart = recipe.by if panel.is_surface else recipe.panels
    for group, rows in group_rows(table, apart):
        title = f"{recipe.title}\n{recipe.label_of(*apart)} = {group}" if group else recipe.title
        observed = panel.observed and panel.observed.in_group(table, rows, apart)
        within = [name for name in recipe.by if name not in apart]
        own = replace(recipe, by=within, title=title.strip())
        parts.append(Panel(table[rows], own, observed, panel.scale or name))
    return [_sliced(part) for part in parts] if kind == "slices" and panel.is_surface else parts


def _is_map_with_errors(panel: Panel) -> bool:
    return panel.is_surface and panel.recipe.aspect is not None and "std_error" in panel.table


def _errors(panel: Panel) -> Panel:
    """A map of the standard errors. A map's colours alone hide how little some places know."""
    recipe = replace(
        panel.recipe, kind="effect", y="std_error", y_label="Standard error", reference=None
    )
    return replace(panel, recipe=recipe, scale=f"errors of {panel.scale}")


def _arranged(panel: Panel) -> Panel:
    """Of two columns, one that holds levels or only a few numbers makes groups, not an axis."""
    if not panel.is_surface:
        return panel
    table, recipe = panel.table, panel.recipe
    few = [x for x in recipe.x if not is_continuous(table[x]) or table[x].nunique() < 6]
    if not few:
        return panel
    rest = [name for name in recipe.x if name != few[-1]]
    jumps = recipe.jumps if rest[0] == recipe.x[0] else []
    return replace(panel, recipe=replace(recipe, x=rest, by=[few[-1], *recipe.by], jumps=jumps))


def _sliced(panel: Panel) -> Panel:
    """Curves along the first number, at the grid's values nearest to percentiles of the second."""
    table, (first, second) = panel.table, panel.recipe.x
    has_rows = panel.observed is not None and not panel.observed.predictors.empty
    seen = panel.observed.predictors if panel.observed and has_rows else table
    z = coordinates(table[second])
    chosen = [z[np.abs(z - at).argmin()] for at in np.quantile(coordinates(seen[second]), _SLICES)]
    recipe = replace(panel.recipe, kind="effect", x=[first], by=[second])
    observed = panel.observed and Observed(seen[[first]], rug=panel.observed.rug and has_rows)
    return Panel(table[np.isin(z, chosen)], recipe, observed, panel.scale)


def _draw_flat(ax: Axes, panel: Panel) -> tuple[Entries, Entries]:
    """Returns the entries of the panel's own legend, and keys that other panels may share."""
    table, recipe, observed = panel.table, panel.recipe, panel.observed
    if recipe.kind == "path":
        entries = draw_path(ax, table, recipe)
        return (entries, []) if recipe.by else ([], entries)
    if recipe.kind == "forest":
        return [], draw_forest(ax, table, recipe)
    if recipe.kind == "rating":
        return draw_rating(ax, table, recipe)
    if recipe.kind == "ranked":
        return [], draw_ranked(ax, table, recipe)
    if recipe.kind == "areas":
        return [], draw_areas(ax, table, recipe)
    table = with_gaps(table, recipe)
    if panel.groups is None:
        groups, entries, keys = draw_effect(ax, table, recipe)
    else:
        groups, entries = groups_of(ax, table, []), []
        keys = draw_group_curves(ax, table, recipe, panel.groups)
    if observed is not None:
        if observed.y is not None and not observed.classes:
            marks.set_off(ax.lines)
        keys += draw_observed(ax, table, recipe, observed, groups)
    if panel.groups is None:
        entries += cut_to_the_bulk(ax, table, recipe, observed)
    finish(ax, table, recipe)
    return entries, keys + annotate(ax, table, recipe, groups)


def _draw_surface(ax: Axes, panel: Panel, surface: Surface, levels: Floats) -> Entries:
    recipe, observed = panel.recipe, panel.observed
    surfaces.place_axes(ax, panel.table, recipe)
    if ax.name == "3d":
        surfaces.draw_solid(ax, surface, recipe, levels)
        return []
    if recipe.kind == "probability":
        return surfaces.draw_boundary(ax, surface, recipe, observed)
    return surfaces.draw_contours(ax, surface, recipe, observed, levels)


def _share_heights(wanted: Sequence[Panel], axes: Sequence[Axes]) -> None:
    """So that a term's levels can be compared, unless one would flatten the others."""
    for name in {panel.scale for panel in wanted if panel.scale and not panel.is_surface}:
        alike = [ax for ax, panel in zip(axes, wanted, strict=True) if panel.scale == name]
        limits = np.array([ax.get_ylim() for ax in alike])
        heights = limits[:, 1] - limits[:, 0]
        is_usual = heights <= 10 * np.quantile(heights, 0.5, method="lower")
        for ax in np.array(alike, dtype=object)[is_usual]:
            ax.set_ylim(limits[is_usual].min(), limits[is_usual].max())
