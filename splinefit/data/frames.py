"""The user's data, whether pandas, polars, Arrow or a dict, read as a table of typed columns."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sized
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from splinefit.data.columns import Column, Table
from splinefit.data.matrices import is_matrix, read_matrix
from splinefit.data.misread import column_advice
from splinefit.data.series import only_column, read_column, to_pandas
from splinefit.data.source import refuse_dask
from splinefit.errors import SplinefitError, counted, suggestion
from splinefit.records import record

__all__ = ["column_names", "is_dask", "read_column", "read_table", "row_index", "to_pandas"]


@record
class _Frame:
    names: list[str]
    index: "pd.Index[Any]"
    values_at: Callable[[int], object]


def is_dask(data: object) -> bool:
    """Whether it is a Dask DataFrame, found out without importing Dask."""
    return isinstance(data, getattr(sys.modules.get("dask.dataframe"), "DataFrame", ()))


def column_names(data: Any) -> list[str]:
    """The columns' names, as text."""
    return _as_frame(data._meta if is_dask(data) else data).names


def row_index(data: object) -> "pd.Index[Any]":
    """The index that results take: the frame's own, or else the rows' positions."""
    return data.index if isinstance(data, pd.DataFrame) else _as_frame(data).index


def has_index(data: object) -> bool:
    """Whether the rows have labels, and not just positions."""
    if isinstance(data, Mapping):
        return any(isinstance(values, pd.Series | pd.DataFrame) for values in data.values())
    return isinstance(data, pd.DataFrame)


def read_table(data: object, names: Iterable[str], *, matrices: bool = False) -> Table:
    """Read these columns, and look at no others."""
    frame = _as_frame(data)
    columns = {name: _read(frame, name, matrices) for name in dict.fromkeys(names)}
    return Table(columns, len(frame.index))


def _read(frame: _Frame, name: str, matrices: bool) -> Column:
    count = frame.names.count(name)
    if count == 0:
        advice = column_advice(name, frame.names) or suggestion(name, frame.names)
        raise SplinefitError(f"The data have no column {name!r}. {advice}")
    if count > 1:
        raise SplinefitError(
            f"The data have {count} columns named {name!r}. Drop or rename all but one."
        )
    values = frame.values_at(frame.names.index(name))
    if _is_single(values):
        cell = values[()] if isinstance(values, np.ndarray) else values
        return read_column([cell], name).take(np.zeros(len(frame.index), dtype=np.intp))
    return (read_matrix if matrices and is_matrix(values) else read_column)(values, name)


def _as_frame(data: Any) -> _Frame:
    if isinstance(data, pd.DataFrame):
        labels = data.columns.to_numpy(object).tolist()
        return _Frame(list(map(str, labels)), data.index, partial(_column, data, labels))
    if isinstance(data, Mapping):
        columns = {name: only_column(values) for name, values in data.items()}
        names = [str(name) for name in columns]
        return _Frame(names, _shared_index(columns), list(columns.values()).__getitem__)
    if is_dask(data):
        refuse_dask("this call")
    import narwhals as nw

    # narwhals refuses an Arrow table with two columns of one name, even if they are not used.
    if nw.dependencies.is_pyarrow_table(data):
        return _Frame(data.column_names, pd.RangeIndex(data.num_rows), data.column)
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return _Frame(frame.columns, pd.RangeIndex(len(frame)), lambda j: frame[:, j].to_native())
    advice = " Collect its rows first." if isinstance(frame, nw.LazyFrame) else ""
    raise SplinefitError(
        "The data must be a pandas or polars DataFrame, an Arrow Table or a dict of columns, not "
        f"{type(data).__name__}.{advice}"
    )


def _column(data: pd.DataFrame, labels: list[Any], j: int) -> "pd.Series[Any]":
    """By its label if that is safe, which takes a third of the time."""
    return data[labels[j]] if isinstance(labels[j], str) else data.iloc[:, j]


def _is_single(values: object) -> bool:
    """Whether an entry of a dict is one value, which stands for every row."""
    if isinstance(values, np.ndarray):
        return values.ndim == 0
    return isinstance(values, str | bytes) or not isinstance(values, Sized)


def _shared_index(data: Mapping[Any, Any]) -> "pd.Index[Any]":
    lengths = {name: len(values) for name, values in data.items() if not _is_single(values)}
    if not lengths:
        return pd.RangeIndex(1)
    shortest, longest = min(lengths, key=lengths.__getitem__), max(lengths, key=lengths.__getitem__)
    if lengths[shortest] != lengths[longest]:
        raise SplinefitError(
            f"Column {longest!r} has {counted(lengths[longest], 'value')}, but {shortest!r} has "
            f"{lengths[shortest]:,}. Give columns of one length, or a single value for every row."
        )
    indexed = [
        name for name, values in data.items() if isinstance(values, pd.Series | pd.DataFrame)
    ]
    for name in indexed[1:]:
        if not data[name].index.equals(data[indexed[0]].index):
            raise SplinefitError(
                f"The Series {indexed[0]!r} and {name!r} have different indexes. Match their rows "
                "by label with pd.DataFrame(data), or by position with .to_numpy()."
            )
    return data[indexed[0]].index if indexed else pd.RangeIndex(lengths[longest])
