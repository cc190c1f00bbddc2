"""The index of the training data."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from splinefit.data.dates import dates_from
from splinefit.storage import entries as e
from splinefit.storage.faults import require_between
from splinefit.storage.records import Record
from splinefit.storage.scalars import require_zone
from splinefit.storage.schema import declare

_BITS = (8, 16, 32, 64)
_NUMBER_TYPES = "float32", "float64", *(f"{kind}{n}" for kind in ("int", "uint") for n in _BITS)
_OBJECT_TYPES = (
    *("object", "bool", "boolean", "string", "Float32", "Float64"),
    *(f"{kind}{n}" for kind in ("Int", "UInt") for n in _BITS),
)
"""Any other is left to pandas, whose type for text depends on its version."""

_INNER = e.one(
    *(f"{own} index" for own in ("number", "object", "time", "period", "interval", "category"))
)
"""Part of another. It is never a range, which could be far longer than the file."""


def describe_index(index: Any) -> Record:
    if isinstance(index, pd.RangeIndex):
        return _named("range", index, start=index.start, stop=index.stop, step=index.step)
    if isinstance(index, pd.MultiIndex):
        levels, codes = tuple(map(_inner, index.levels)), tuple(map(np.asarray, index.codes))
        return Record("nested index", levels=levels, codes=codes)
    return _inner(index)


def _named(kind: str, index: Any, /, **entries: Any) -> Record:
    return Record(f"{kind} index", name=index.name, **entries)


def _inner(index: Any) -> Record:
    dtype = str(index.dtype)
    if dtype == "category":
        categories, ordered = _inner(index.categories), bool(index.ordered)
        return _named("category", index, codes=index.codes, categories=categories, ordered=ordered)
    if isinstance(index.dtype, pd.IntervalDtype):
        left, right = _inner(index.left), _inner(index.right)
        return _named("interval", index, left=left, right=right, closed=index.closed)
    if isinstance(index.dtype, pd.PeriodDtype):
        return _named("period", index, ordinals=index.asi8, frequency=index.freqstr)
    if (kind := dtype.partition("[")[0]) in ("datetime64", "timedelta64"):
        zone = dates_from(index[:0]).time_zone if kind == "datetime64" else None
        clock = {"kind": kind, "unit": index.unit, "time_zone": zone}
        return _named("time", index, ticks=index.asi8, is_regular=index.freq is not None, **clock)
    if dtype in _NUMBER_TYPES:
        values = index.to_numpy(float if "float" in dtype else None)
        return _named("number", index, values=values, dtype=dtype)
    known = dtype if dtype in _OBJECT_TYPES else None
    return _named("object", index, values=tuple(index.tolist()), dtype=known)


def _times(saved: Any) -> Any:
    """`ticks` count `unit`s since 1970 in UTC, or are the length of a duration."""
    require_zone(saved.time_zone)
    times: Any = pd.Index(saved.ticks.astype(f"{saved.kind}[{saved.unit}]"))
    if saved.time_zone is not None:
        times = times.tz_localize("UTC").tz_convert(saved.time_zone)
    return type(times)(times, freq="infer") if saved.is_regular else times


def _periods(saved: Any) -> Any:
    periods: Any = pd.PeriodIndex
    return periods.from_ordinals(saved.ordinals, freq=saved.frequency)


def _categories(saved: Any) -> Any:
    return pd.Index(pd.Categorical.from_codes(saved.codes, saved.categories, saved.ordered))


def _nested(saved: Any) -> pd.MultiIndex:
    for level, codes in zip(saved.levels, saved.codes, strict=True):
        require_between(codes, -1, len(level) - 1, "the codes of the index")
    return pd.MultiIndex(saved.levels, saved.codes, names=[level.name for level in saved.levels])


def _declare(kind: str, labels: Callable[[Any], Any], /, **entries: Any) -> None:
    def build(saved: Any) -> Any:
        return labels(saved).set_names([saved.name])

    declare(f"{kind} index", name=e.optional(e.ANYTHING), **entries, build=build)


_declare(
    "range",
    lambda saved: pd.RangeIndex(saved.start, saved.stop, saved.step),
    start=e.WHOLE,
    stop=e.WHOLE,
    step=e.WHOLE,
)
_declare(
    "number",
    lambda saved: pd.Index(saved.values.astype(saved.dtype)),
    values=e.either(e.floats("n"), e.integers("n")),
    dtype=e.choice(*_NUMBER_TYPES),
)
_declare(
    "object",
    lambda saved: pd.Index(list(saved.values), dtype=saved.dtype, tupleize_cols=False),
    values=e.many(e.ANYTHING),
    dtype=e.optional(e.choice(*_OBJECT_TYPES)),
)
_declare(
    "time",
    _times,
    ticks=e.integers("n"),
    kind=e.choice("datetime64", "timedelta64"),
    unit=e.choice("s", "ms", "us", "ns"),
    time_zone=e.optional(e.TEXT),
    is_regular=e.FLAG,
)
_declare("period", _periods, ordinals=e.integers("n"), frequency=e.TEXT)
_declare(
    "interval",
    lambda saved: pd.IntervalIndex.from_arrays(saved.left, saved.right, saved.closed),
    left=_INNER,
    right=_INNER,
    closed=e.choice("left", "right", "both", "neither"),
)
_declare("category", _categories, codes=e.integers("n"), categories=_INNER, ordered=e.FLAG)
declare("nested index", levels=e.many(_INNER), codes=e.many(e.integers("n")), build=_nested)
