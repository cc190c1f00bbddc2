"""Results as pandas objects."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.data.frames import to_pandas


def tidy_table(
    shown: Table, results: Mapping[str, Floats], index: "pd.Index[Any] | None" = None
) -> pd.DataFrame:
    """The variables, then the results. A variable that is named like a result gains a ``_``."""
    variables = {}
    for name, column in shown.columns.items():
        while name in results or name in variables:
            name += "_"
        variables[name] = to_pandas(column)
    return pd.DataFrame({**variables, **results}, index=index)
