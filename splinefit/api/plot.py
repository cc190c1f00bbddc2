"""The figure of a result table, or of several tables and fits together."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from splinefit.api.arguments import public
from splinefit.api.fit import Fit
from splinefit.api.smoothers.base import SmootherFit
from splinefit.plots.overlay import overlay
from splinefit.plots.tables import Panel, plot_panels, table_panel

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@public
def plot(
    table: pd.DataFrame | Mapping[Any, Any], *, ax: Any = None, kind: str = "contour"
) -> "Figure":
    """Draw a result table, such as a contrast, slopes, effects or the errors of cross-validation.

    Parameters
    ----------
    table : pandas.DataFrame or dict
        As splinefit returned it, or some of its rows. A dict puts several curves in one panel,
        with its keys as the legend. Its values are such tables, or fits of one predictor, whose
        means are drawn over the data.
    ax : matplotlib Axes, optional
        Where to draw. By default, in a new figure.
    kind : {"contour", "surface", "slices"}
        How to draw estimates over two numbers.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if not isinstance(table, Mapping):
        return plot_panels([table_panel(table)], ax, kind)
    return plot_panels([overlay({str(name): _panel(v) for name, v in table.items()})], ax, kind)


def _panel(value: Any) -> Panel:
    return value._fitted_panel() if isinstance(value, Fit | SmootherFit) else table_panel(value)
