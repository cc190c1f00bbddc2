"""Several named curves in one panel, to compare fits."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from splinefit.errors import SplinefitError, listing
from splinefit.plots.effects import with_gaps
from splinefit.plots.observed import Observed
from splinefit.plots.recipe import Recipe
from splinefit.plots.tables import Panel

_NAME = ""
"""The column of the curves' names. No formula can use it, and it gives the legend no title."""


def overlay(panels: Mapping[str, Panel]) -> Panel:
    recipes = [panel.recipe for panel in panels.values()]
    if not recipes:
        raise SplinefitError("The dict is empty, so there is nothing to draw.")
    if unfit := [name for name, panel in panels.items() if not _can_share(panel.recipe)]:
        raise SplinefitError(
            f"Only curves along one column can share a panel. Draw {listing(unfit)} separately."
        )
    if len({(*r.x, r.y, *r.by, r.kind == "path", r.log_y) for r in recipes}) > 1:
        shown = [
            f"{name} has {recipe.y_label} along {' by '.join([*recipe.x, *recipe.by])}"
            for name, recipe in zip(panels, recipes, strict=True)
        ]
        raise SplinefitError(f"These cannot share axes: {'; '.join(shown)}. Draw them separately.")
    recipe = replace(
        recipes[0],
        by=[_NAME, *recipes[0].by],
        title="",
        jumps=[],
        remarks=[],
        histogram=_if_shared([recipe.histogram for recipe in recipes], []),
        compared_with=_if_shared([recipe.compared_with for recipe in recipes], None),
        marks_ranges=all(recipe.marks_ranges for recipe in recipes),
        y_label=_either(recipe.y_label for recipe in recipes),
        band=_either(recipe.band for recipe in recipes),
    )
    tables = {name: with_gaps(panel.table, panel.recipe) for name, panel in panels.items()}
    return Panel(_stacked(tables), recipe, _rows(panels))


def _can_share(recipe: Recipe) -> bool:
    return recipe.kind == "forest" or (
        len(recipe.x) == 1 and recipe.kind not in ("ranked", "rating")
    )


def _if_shared(values: list[Any], otherwise: Any) -> Any:
    return values[0] if all(own == values[0] for own in values) else otherwise


def _either(texts: Iterable[str]) -> str:
    return " or ".join(dict.fromkeys(filter(None, texts)))


def _stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    names = np.repeat(list(tables), [len(table) for table in tables.values()])
    stack = pd.concat(tables.values(), ignore_index=True)
    return stack.assign(**{_NAME: pd.Categorical(names, categories=list(tables))})


def _rows(panels: Mapping[str, Panel]) -> Observed | None:
    """Rows that the fits share are drawn once. Otherwise each fit's are in its colour."""
    seen = {name: panel.observed for name, panel in panels.items() if panel.observed is not None}
    heights = [rows.y for rows in seen.values() if rows.y is not None]
    if not heights:
        return None
    seen = {name: rows for name, rows in seen.items() if rows.y is not None}
    first = next(iter(seen.values()))
    if all(np.array_equal(y, heights[0]) for y in heights) and all(
        np.array_equal(rows.predictors, first.predictors) for rows in seen.values()
    ):
        return first
    return Observed(
        _stacked({name: rows.predictors for name, rows in seen.items()}),
        np.concatenate(heights),
        first.classes if all(rows.classes for rows in seen.values()) else None,
    )
