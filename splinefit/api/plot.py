"""The figure of a result table."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from splinefit.api.arguments import public
from splinefit.plots.recipe import recipe_of
from splinefit.plots.tables import plot_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@public
def plot(table: pd.DataFrame, *, ax: Any = None, kind: str = "contour") -> "Figure":
    """Draw a result table, such as a contrast, slopes or the errors of cross-validation.

    Parameters
    ----------
    table : pandas.DataFrame
        As splinefit returned it, or some of its rows.
    ax : matplotlib Axes, optional
        Where to draw. By default, in a new figure.
    kind : {"contour", "surface", "slices"}
        How to draw estimates over two numbers.

    Returns
    -------
    matplotlib.figure.Figure
    """
    return plot_table(table, recipe_of(table), ax, kind)
