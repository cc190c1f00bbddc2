"""A column that is named after the fit was made, and that its formula may not have."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from splinefit import diagnostics
from splinefit.api.inputs import given_column, weights_expression
from splinefit.data.columns import Column, Labels, Table
from splinefit.data.frames import column_names, has_index, is_dask, read_table
from splinefit.data.source import InMemory
from splinefit.errors import SplinefitError, UnknownColumnError, listing
from splinefit.fitting.model import FittedModel
from splinefit.formula import columns_used, evaluate, freeze


def data_at_hand(data: Any) -> Any:
    """Data in memory, sharing their values, but safe from being sorted or filtered in place."""
    if isinstance(data, pd.DataFrame):
        return data.copy(deep=False)
    return None if is_dask(data) else dict(data) if isinstance(data, Mapping) else data


def named_column(
    option: str, given: Any, model: FittedModel, index: pd.Index[Any] | None, data: Any
) -> diagnostics.Named | None:
    """From a name, an expression or values. None also if the fit has no rows in memory."""
    if given is None or model.training is None or not isinstance(model.training.rows, InMemory):
        return None
    kept = model.training.rows.whole.table
    if not isinstance(given, str):
        rows = data if data is not None and not has_index(data) else pd.DataFrame(index=index)
        name = getattr(given, "name", None)
        label = name if isinstance(name, str) else {"by": "id"}.get(option, option)
        return diagnostics.Named(label, given_column(option, given, rows))
    by_value = f"Give its values instead, as in {option}=data[{given!r}]."
    try:
        expression = weights_expression(given, _columns(kept) if data is None else data, None)
    except UnknownColumnError:
        if data is not None:
            raise
        raise SplinefitError(
            f"{option}={given!r} is not among the columns that this fit kept, which are "
            f"{listing(kept.columns)}. {by_value}"
        ) from None
    assert expression is not None
    if not (names := columns_used(expression)):
        raise SplinefitError(f"{option}={given!r} uses no column of the data. Name one.")
    table = kept
    if others := [name for name in names if name not in kept.columns]:
        if not _are_unchanged(kept, data):
            raise SplinefitError(
                f"{option}={given!r} is not in the model, and the data have been changed since the "
                f"fit, so their rows may no longer be its rows. {by_value}"
            )
        table = kept.with_columns(read_table(data, others).columns)
    return diagnostics.Named(given, evaluate(freeze(expression, InMemory(table)), table))


def _columns(table: Table) -> dict[str, None]:
    return dict.fromkeys(table.columns)


def _are_unchanged(kept: Table, data: Any) -> bool:
    now = read_table(data, [name for name in column_names(data) if name in kept.columns])
    return now.n_rows == kept.n_rows and all(
        np.array_equal(_numbers(column), _numbers(kept[name]), equal_nan=True)
        for name, column in now.columns.items()
    )


def _numbers(column: Column) -> Any:
    return column.codes if isinstance(column, Labels) else column.values
