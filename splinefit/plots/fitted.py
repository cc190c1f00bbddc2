"""A fitted curve or surface over the rows that it was fitted to."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from splinefit.plots.observed import Observed
from splinefit.plots.recipe import Recipe
from splinefit.plots.tables import Panel, plot_panels

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_fitted(
    table: pd.DataFrame,
    recipe: Recipe,
    observed: Observed | None = None,
    ax: Any = None,
    kind: str = "contour",
) -> Figure:
    """`table` has the fitted means along one column, or on a grid of two."""
    if observed is not None and observed.classes:
        recipe = replace(recipe, kind="probability")
    return plot_panels([Panel(table, recipe, observed)], ax, kind)
