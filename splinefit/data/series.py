"""One column of the user's, of any dtype, as one of the four kinds; and back to pandas."""

import datetime as dt
import reprlib
import weakref
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from splinefit.arrays import Floats
from splinefit.data.columns import MOST_SORTED, Column, Dates, Labels, Level, Logicals, Numbers
from splinefit.data.dates import dates_from, dates_from_objects, datetimes_of, days_of
from splinefit.data.decimals import python_number, widened
from splinefit.data.levels import as_level, labels_from
from splinefit.errors import SplinefitError

_LARGEST_EXACT_INTEGER = 2**53
_ROWS = (list, tuple, np.ndarray)
_LEVELS: dict[int, tuple[Level, ...]] = {}

_SORTS_OF_CELL: dict[str, tuple[type, ...]] = {
    "text": (str,),
    "logical": (bool, np.bool_),
    "duration": (dt.timedelta, np.timedelta64),  # before integers, since NumPy's is one
    "integer": (int, np.integer),
    "number": (Real, Decimal),
    "date": (dt.date, np.datetime64),
    "period": (pd.Period,),
}


def read_column(values: object, name: str) -> Column:
    """Read a Series, an array or a list. float64 values are viewed, not copied."""
    series = _as_series(only_column(values), name)
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype | pd.IntervalDtype):
        categorical: Any = (
            pd.Categorical(series) if isinstance(dtype, pd.IntervalDtype) else series.array
        )
        levels, codes = _levels(categorical.categories), categorical.codes.astype(np.intp)
        return Labels(codes, levels, declared=True, ordered=bool(categorical.ordered))
    if isinstance(dtype, pd.PeriodDtype):
        return dates_from(pd.PeriodIndex(series).to_timestamp())
    if isinstance(dtype, pd.StringDtype) or dtype.kind == "U":
        return _read_text(series)
    if dtype.kind == "M":
        return dates_from(pd.DatetimeIndex(series))
    if dtype.kind == "m":
        return Numbers(days_of(pd.TimedeltaIndex(series).to_numpy()))
    if dtype.kind == "b":
        return Logicals(_floats(series))
    if dtype.kind in "iu":
        return _read_integers(series)
    if dtype.kind == "f":
        return Numbers(_floats(series))
    return _read_objects(series.to_numpy(dtype=object), name)


def _levels(categories: "pd.Index[Any]") -> tuple[Level, ...]:
    """Remembered while the categories live, since every row that is cut from a column has them."""
    if (levels := _LEVELS.get(key := id(categories))) is None:
        kind = categories.dtype.kind
        values = (_floats(categories) if kind == "f" else categories).tolist()
        levels = _LEVELS[key] = tuple(values if kind in "iu" else map(as_level, values))
        weakref.finalize(categories, _LEVELS.pop, key, None)
    return levels


def to_pandas(column: Column) -> Any:
    """An array for a result table, in the type that the user's column had."""
    missing = column.missing()
    if isinstance(column, Labels):
        return pd.Categorical.from_codes(column.codes, pd.Index(column.levels))
    if isinstance(column, Dates):
        return datetimes_of(column).array
    if isinstance(column, Logicals):
        truths = column.values == 1
        return pd.arrays.BooleanArray(truths, missing) if missing.any() else truths
    return column.values.copy()


def only_column(values: Any) -> Any:
    """The column of an array or a table that has just one, as scikit-learn's transformers return.

    Anything else is left as it is.
    """
    if isinstance(values, pd.Series):
        return values
    if isinstance(values, list | tuple) and values and isinstance(values[0], _ROWS):
        are_single = all(isinstance(row, _ROWS) and np.shape(row) == (1,) for row in values)
        return [row[0] for row in values] if are_single else values
    if hasattr(values, "__dask_graph__") or tuple(getattr(values, "shape", ()))[1:] != (1,):
        return values
    if isinstance(values, pd.DataFrame):
        return values.iloc[:, 0]
    if isinstance(values, np.ndarray):
        return values.A1 if isinstance(values, np.matrix) else values[:, 0]
    if hasattr(values, "toarray"):  # SciPy's sparse arrays
        return values.toarray()[:, 0]
    import narwhals as nw

    frame = nw.from_native(values, pass_through=True)
    return frame[:, 0].to_native() if isinstance(frame, nw.DataFrame) else values


def _as_series(values: Any, name: str) -> "pd.Series[Any]":
    if isinstance(values, list | tuple):
        return pd.Series(values, dtype=object)  # inference would round large integers beside None
    if isinstance(values, np.ndarray | pd.DataFrame) and values.ndim != 1:
        raise SplinefitError(
            f"{name} has shape {values.shape}, but a column has one value a row. Give each column "
            "a name of its own."
        )
    if isinstance(values, range | np.ndarray | pd.Index | pd.api.extensions.ExtensionArray):
        values = pd.Series(values, copy=False)
    if not isinstance(values, pd.Series):
        return _from_other_library(values, name)
    if isinstance(values.dtype, pd.ArrowDtype) and values.dtype.kind not in "iuUb":
        return _arrow_to_pandas(values.array)
    return values


def _arrow_to_pandas(array: Any) -> "pd.Series[Any]":
    import pyarrow as pa

    column = array.__arrow_array__()
    if pa.types.is_dictionary(column.type):
        return _decoded(column.chunks or [pa.array([], column.type)])
    return column.to_pandas(date_as_object=False)


def _decoded(chunks: list[Any]) -> "pd.Series[Any]":
    """Arrow's dictionaries may hold missing and repeated values, and pandas' categories may not."""
    entries = [chunk.dictionary.to_pandas(date_as_object=False) for chunk in chunks]
    codes, categories = pd.factorize(pd.concat(entries))
    by_chunk = np.split(codes, np.cumsum([len(each) for each in entries])[:-1])
    rows = [
        np.append(own, -1)[chunk.indices.cast("int64").fill_null(-1).to_numpy()]
        for own, chunk in zip(by_chunk, chunks, strict=True)
    ]
    return pd.Series(pd.Categorical.from_codes(np.concatenate(rows), categories))


def _from_other_library(values: Any, name: str) -> "pd.Series[Any]":
    """A column of polars or Arrow as a Series. For polars this must not need pyarrow."""
    import narwhals as nw

    if hasattr(values, "__dask_graph__"):
        raise SplinefitError(
            f"{name} is a lazy Dask collection, not a column. Use .compute() on it."
        )
    if type(values).__module__.startswith("pyarrow") and hasattr(values, "null_count"):
        return _as_series(pd.arrays.ArrowExtensionArray(values), name)
    series = nw.from_native(values, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        raise SplinefitError(
            f"{name} is a {type(values).__name__}, not a column. Give a Series, an array or a list."
        )
    dtype = series.dtype
    if isinstance(dtype, nw.Enum):
        categories = list(dtype.categories)
        return pd.Series(
            pd.Categorical.from_codes(_codes(series, categories), pd.Index(categories))
        )
    if dtype in (nw.String, nw.Categorical):  # one Python string a level is quicker than one a row
        distinct = series.drop_nulls().unique().to_list()
        cells = np.array([*distinct, None], dtype=object)[_codes(series, distinct)]
        return pd.Series(cells, dtype=object)
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        in_utc = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
        return pd.Series(pd.DatetimeIndex(in_utc, tz="UTC").tz_convert(dtype.time_zone))
    if dtype in (nw.Int64, nw.UInt64) and series.null_count():
        filled, missing = series.fill_null(0).to_numpy(), series.is_null().to_numpy()
        return pd.Series(pd.arrays.IntegerArray(filled, missing))
    if dtype.is_nested() or dtype in (nw.Int128, nw.UInt128):
        return _as_series(series.to_list(), name)
    return _as_series(series.to_numpy(), name)


def _codes(text: Any, levels: list[str]) -> NDArray[np.intp]:
    """The position in `levels` of each row of a narwhals Series, or -1 if it is missing."""
    import narwhals as nw

    codes = text.cast(nw.String).replace_strict(levels, range(len(levels)), return_dtype=nw.Int64)
    return codes.cast(nw.Int64).fill_null(-1).to_numpy()  # without levels, polars keeps the text


def _floats(series: "pd.Series[Any] | pd.Index[Any]") -> Floats:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        values = series.to_numpy()
    else:
        exact = getattr(dtype, "numpy_dtype", dtype.type) if dtype.kind == "f" else np.float64
        values = series.to_numpy(dtype=exact, na_value=np.nan)
    values = widened(values).view()
    values.flags.writeable = False  # they may be the user's own
    return values


def _read_integers(series: "pd.Series[Any]") -> Numbers:
    values = _floats(series)
    if not (np.abs(values) >= _LARGEST_EXACT_INTEGER).any():
        return Numbers(values)
    exact_type = np.uint64 if types.is_unsigned_integer_dtype(series.dtype) else np.int64
    return Numbers(values, series.fillna(0).to_numpy(dtype=exact_type))


def _read_text(cells: Any) -> Labels:
    codes, distinct = pd.factorize(cells)
    levels = tuple(map(str.__str__, np.asarray(distinct, dtype=object)))
    return labels_from(codes, levels) if len(levels) <= MOST_SORTED else Labels(codes, levels)


def _read_objects(cells: NDArray[np.object_], name: str) -> Column:
    if types.infer_dtype(cells, skipna=True) == "string":
        return _read_text(cells)
    missing = pd.isna(cells)
    present = cells[~missing]
    examples = dict(zip(map(type, present), present, strict=True)).values()
    sorts = {_sort_of(example, name): example for example in examples}
    cells = np.where(missing, None, cells)  # type: ignore[call-overload]
    if any(isinstance(example, np.float32 | np.float16) for example in examples):
        cells = np.frompyfunc(python_number, 1, 1)(cells)
    if sorts.keys() <= {"logical", "integer", "number"}:
        values = cells.astype(np.float64)
        if sorts.keys() == {"logical"}:
            return Logicals(values)
        if (np.abs(values) >= _LARGEST_EXACT_INTEGER).any():
            return Numbers(values, np.where(missing, 0, cells))
        return Numbers(values)
    if sorts.keys() == {"date"}:
        return dates_from_objects(cells, name)
    if sorts.keys() == {"period"}:
        starts = np.array([cell and cell.start_time for cell in cells], dtype=object)
        return dates_from_objects(starts, name)
    if sorts.keys() == {"duration"}:
        return Numbers(days_of(pd.to_timedelta(cells).to_numpy()))
    if "text" in sorts:
        codes, distinct = pd.factorize(cells)
        return labels_from(codes, [as_level(cell) for cell in distinct])
    first, second, *_ = sorts.values()
    raise SplinefitError(
        f"{name} mixes values such as {first!r} and {second!r}. Convert them to one type."
    )


def _sort_of(cell: object, name: str) -> str:
    for sort, classes in _SORTS_OF_CELL.items():
        if isinstance(cell, classes):
            return sort
    raise SplinefitError(
        f"{name} holds values of type {type(cell).__name__}, such as {reprlib.repr(cell)}. "
        "Convert it to real numbers, text, True and False, or dates, with one value a row."
    )
