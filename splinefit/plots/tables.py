"""The figure of any result table that carries a recipe."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from splinefit.errors import SplinefitError, listing
from splinefit.plots.canvas import panels
from splinefit.plots.effects import draw_effect
from splinefit.plots.paths import draw_path
from splinefit.plots.recipe import Recipe

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_table(table: pd.DataFrame, recipe: Recipe, ax: Any = None) -> Figure:
    if missing := [name for name in (*recipe.x, recipe.y, *recipe.by) if name not in table]:
        raise SplinefitError(f"The plot needs {listing(missing)}. Keep the table's columns.")
    if table.empty:
        raise SplinefitError("The table has no rows, so there is nothing to draw.")
    figure, (panel,) = panels(1, ax)
    (draw_path if recipe.kind == "path" else draw_effect)(panel, table, recipe)
    return figure
