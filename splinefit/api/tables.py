"""Results as pandas objects."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from splinefit import plots
from splinefit.arrays import Booleans, Floats
from splinefit.data.columns import Column, Table
from splinefit.data.frames import row_index, to_pandas
from splinefit.data.levels import as_level, level_text
from splinefit.inference.bands import Band


def tidy_table(
    shown: Table, results: Mapping[str, Floats], index: pd.Index[Any] | None = None
) -> pd.DataFrame:
    """The variables, then the results. A variable that is named like a result gains a ``_``."""
    names = free_names(shown.columns, results)
    variables = {names[name]: to_pandas(column) for name, column in shown.columns.items()}
    return pd.DataFrame({**variables, **results}, index=index)


def free_names(names: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    """For each name, itself with as many ``_`` as keep it apart from those `taken`."""
    used, found = set(taken), {}
    for name in names:
        free = name
        while free in used:
            free += "_"
        found[name] = free
        used.add(free)
    return found


def described(table: pd.DataFrame, recipe: plots.Recipe) -> pd.DataFrame:
    """The table with its plot's recipe, and with its band as the heading of its columns."""
    table.columns.name = recipe.band
    return recipe.attach(table)


def prediction_table(columns: Mapping[str, Floats], data: object, band: Band) -> pd.DataFrame:
    """These columns are joined to data, so only a band that is not the usual one is named."""
    table = pd.DataFrame(columns, index=row_index(data), copy=False)
    return table if band == Band(band.level) else table.rename_axis(columns=band.label)


def path_table(
    tuning: Mapping[str, Floats], df: Floats, score: Floats, chosen: Booleans, method: str
) -> pd.DataFrame:
    """A criterion at each value of a smoothing parameter, ready to be drawn against df."""
    score = np.where(np.isfinite(score), score, np.nan)
    table = pd.DataFrame({**tuning, "df": df, "score": score, "chosen": chosen})
    recipe = plots.Recipe("path", ["df"], method, y="score", log_x=True, marks={"chosen": "chosen"})
    return recipe.attach(table.sort_values("df", kind="stable", ignore_index=True))


def value_text(column: Column) -> str:
    """The first value of a column, for a label."""
    level = as_level(to_pandas(column)[0])
    return f"{level:.6g}" if isinstance(level, float) else level_text(level)
