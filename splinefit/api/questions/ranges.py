"""The stretches of a curve along which its band excludes no effect."""

from typing import Any

import numpy as np
import pandas as pd

from splinefit.api.arguments import public
from splinefit.api.tables import free_names
from splinefit.bases.options import is_number
from splinefit.data.columns import Dates, Numbers
from splinefit.data.frames import read_column, to_pandas
from splinefit.designs.marginals import like
from splinefit.errors import SplinefitError, listing
from splinefit.inference.ranges import positive_stretches
from splinefit.plots.recipe import Recipe, extrapolated_rows, recipe_of


@public
def significant_ranges(table: pd.DataFrame, *, null: float | None = None) -> pd.DataFrame:
    """The ranges of x over which a band lies wholly above or below no effect.

    Ask for ``band="simultaneous"`` if the ranges are to hold together.

    Parameters
    ----------
    table : pandas.DataFrame
        From `Fit.contrast`, `Fit.difference`, `Fit.slopes`, `Fit.curve` or `Fit.partial_effect`.
    null : float, optional
        The value to exclude; by default 0, or 1 for ratios. A table from `Fit.curve` needs it.

    Returns
    -------
    pandas.DataFrame
        A row a range: the groups, ``start``, ``end``, and ``direction``, which is "above" or
        "below". The band is taken as straight between neighbouring points, however far apart, so
        cut no rows out of the middle of the table. Rows that are ``extrapolated`` are in no range.
    """
    recipe, x = _curve_of(table)
    null = recipe.reference if null is None else null
    if not is_number(null):
        raise SplinefitError("Give null=, the number that the band is to exclude.")
    low, high = (table[end].to_numpy(float) - null for end in ("conf_low", "conf_high"))
    skipped = extrapolated_rows(table, recipe)
    is_known = ~np.isnan(x.values) & (skipped | ~np.isnan(low + high))
    low, high = np.where(skipped, np.nan, [low, high])
    groups: np.ndarray = np.zeros(len(table))
    if recipe.by:
        groups = table.groupby(recipe.by, observed=True, sort=False).ngroup().to_numpy()
    found: list[tuple[Any, ...]] = []
    for group in np.unique(groups):
        rows = np.flatnonzero((groups == group) & is_known)
        rows = rows[np.argsort(x.values[rows])]
        above = [
            (rows[0], *ends, "above") for ends in positive_stretches(x.values[rows], low[rows])
        ]
        below = [
            (rows[0], *ends, "below") for ends in positive_stretches(x.values[rows], -high[rows])
        ]
        found += sorted(above + below)
    firsts, starts, ends, directions = ([row[i] for row in found] for i in range(4))
    results: dict[str, Any] = {
        "start": to_pandas(like(x, starts)),
        "end": to_pandas(like(x, ends)),
        "direction": pd.Categorical(directions, categories=["below", "above"]),
    }
    shown = table[recipe.by].iloc[firsts].rename(columns=free_names(recipe.by, results))
    ranges = pd.DataFrame({str(name): shown[name].array for name in shown} | results)
    return ranges.rename_axis(columns=recipe.band)


def _curve_of(table: pd.DataFrame) -> tuple[Recipe, Numbers | Dates]:
    try:
        recipe = recipe_of(table)
    except SplinefitError:
        raise SplinefitError(
            "significant_ranges needs a table as splinefit returned it, such as fit.slopes(...)."
        ) from None
    needed = (*recipe.x, *recipe.by, "conf_low", "conf_high")
    if absent := [name for name in needed if name not in table]:
        raise SplinefitError(f"significant_ranges needs the columns {listing(absent)}.")
    x = read_column(table[recipe.x[0]], recipe.x[0]) if len(recipe.x) == 1 else None
    if not isinstance(x, Numbers | Dates):
        raise SplinefitError(
            f"Ranges lie along one number or date, and this table is along {listing(recipe.x)}. "
            "Choose its rows by conf_low and conf_high."
        )
    return recipe, x
