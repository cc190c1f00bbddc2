"""Arguments and tables that several smoothers have in common."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from splinefit.arrays import Booleans, Floats
from splinefit.bases.options import is_number
from splinefit.data.columns import Table
from splinefit.data.frames import row_index
from splinefit.designs.design import Design, variables_of
from splinefit.designs.variables import columns_of
from splinefit.errors import SplinefitError, listing
from splinefit.plots.recipe import Recipe
from splinefit.results.predictions import doubt_extrapolation


def number(option: str, value: object) -> float:
    """One number, which may be infinite."""
    if is_number(value) or (isinstance(value, float) and np.isinf(value)):
        return float(value)
    raise SplinefitError(f"{option} must be one number, not {value!r}.")


def table_at(design: Design, at: Any) -> tuple[Table, "pd.Index[Any]"]:
    """The predictors' columns from a table, or from values if there is only one column."""
    names = columns_of(variables_of(design.blocks))
    if not (isinstance(at, Mapping) or hasattr(at, "columns")):
        if len(names) != 1:
            raise SplinefitError(f"at= must be a table of {listing(names)}.")
        at = {names[0]: at}
    table = design.read(at, names)
    doubt_extrapolation(design, table)
    return table, row_index(at)


def path_table(
    tuning: Mapping[str, Floats], df: Floats, score: Floats, chosen: Booleans, method: str
) -> pd.DataFrame:
    """A criterion at each value of a smoothing parameter, ready to be drawn against df."""
    score = np.where(np.isfinite(score), score, np.nan)
    table = pd.DataFrame({**tuning, "df": df, "score": score, "chosen": chosen})
    recipe = Recipe("path", ["df"], method, y="score", log_x=True, marks={"chosen": "chosen"})
    return recipe.attach(table.sort_values("df", kind="stable", ignore_index=True))
