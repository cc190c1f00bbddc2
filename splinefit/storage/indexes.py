"""The index of the training data, as records."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from splinefit.arrays import Floats, Integers
from splinefit.data.dates import dates_from
from splinefit.storage.faults import require, require_between
from splinefit.storage.scalars import require_zone

_BITS = (8, 16, 32, 64)
_NUMBER_TYPES = {"float32", "float64", *(f"{kind}{n}" for kind in ("int", "uint") for n in _BITS)}
_OBJECT_TYPES = {
    *("object", "bool", "boolean", "string", "Float32", "Float64"),
    *(f"{kind}{n}" for kind in ("Int", "UInt") for n in _BITS),
}


@dataclass(frozen=True)
class RangeLabels:
    name: Any
    start: int
    stop: int
    step: int

    def index(self) -> "pd.Index[Any]":
        return pd.RangeIndex(self.start, self.stop, self.step, name=self.name)


@dataclass(frozen=True)
class NumberLabels:
    name: Any
    values: Floats | Integers
    dtype: str

    def index(self) -> "pd.Index[Any]":
        require(self.dtype in _NUMBER_TYPES, "the type of the index")
        return pd.Index(self.values.astype(self.dtype), name=self.name)


@dataclass(frozen=True)
class ObjectLabels:
    """With no `dtype` it is left to pandas, whose type for text depends on its version."""

    name: Any
    values: tuple[Any, ...]
    dtype: str | None

    def index(self) -> "pd.Index[Any]":
        require(self.dtype is None or self.dtype in _OBJECT_TYPES, "the type of the index")
        return pd.Index(list(self.values), dtype=self.dtype, name=self.name, tupleize_cols=False)


@dataclass(frozen=True)
class TimeLabels:
    """`ticks` count `unit`s since 1970 in UTC, or are the length of a duration."""

    name: Any
    ticks: Integers
    kind: Literal["datetime64", "timedelta64"]
    unit: Literal["s", "ms", "us", "ns"]
    time_zone: str | None
    is_regular: bool

    def index(self) -> "pd.Index[Any]":
        require_zone(self.time_zone)
        times: Any = pd.Index(self.ticks.astype(f"{self.kind}[{self.unit}]"), name=self.name)
        if self.time_zone is not None:
            times = times.tz_localize("UTC").tz_convert(self.time_zone)
        return type(times)(times, freq="infer") if self.is_regular else times


@dataclass(frozen=True)
class PeriodLabels:
    name: Any
    ordinals: Integers
    frequency: str

    def index(self) -> "pd.Index[Any]":
        periods: Any = pd.PeriodIndex
        return periods.from_ordinals(self.ordinals, freq=self.frequency, name=self.name)


@dataclass(frozen=True)
class IntervalLabels:
    name: Any
    left: "InnerIndex"
    right: "InnerIndex"
    closed: Literal["left", "right", "both", "neither"]

    def index(self) -> "pd.Index[Any]":
        ends: list[Any] = [self.left.index(), self.right.index()]
        return pd.IntervalIndex.from_arrays(ends[0], ends[1], self.closed, name=self.name)


@dataclass(frozen=True)
class CategoryLabels:
    name: Any
    codes: Integers
    categories: "InnerIndex"
    ordered: bool

    def index(self) -> "pd.Index[Any]":
        codes: Any = self.codes
        values = pd.Categorical.from_codes(codes, self.categories.index(), self.ordered)
        return pd.CategoricalIndex(values, name=self.name)


@dataclass(frozen=True)
class NestedLabels:
    levels: tuple["InnerIndex", ...]
    codes: tuple[Integers, ...]

    def index(self) -> "pd.Index[Any]":
        levels: list[Any] = [level.index() for level in self.levels]
        for level, codes in zip(levels, self.codes, strict=True):
            require_between(codes, -1, len(level) - 1, "the codes of the index")
        every: Any = self.codes
        return pd.MultiIndex(levels, every, names=[level.name for level in levels])


InnerIndex: TypeAlias = (
    NumberLabels | ObjectLabels | TimeLabels | PeriodLabels | IntervalLabels | CategoryLabels
)
"""Part of another. It is never a range, which could be far longer than the file."""
SavedIndex: TypeAlias = RangeLabels | NestedLabels | InnerIndex


def saved_index(index: Any) -> SavedIndex:
    if isinstance(index, pd.RangeIndex):
        return RangeLabels(index.name, index.start, index.stop, index.step)
    if isinstance(index, pd.MultiIndex):
        return NestedLabels(tuple(map(_inner, index.levels)), tuple(map(np.asarray, index.codes)))
    return _inner(index)


def _inner(index: Any) -> InnerIndex:
    name, dtype = index.name, str(index.dtype)
    if dtype == "category":
        return CategoryLabels(name, index.codes, _inner(index.categories), bool(index.ordered))
    if isinstance(index.dtype, pd.IntervalDtype):
        return IntervalLabels(name, _inner(index.left), _inner(index.right), index.closed)
    if isinstance(index.dtype, pd.PeriodDtype):
        return PeriodLabels(name, index.asi8, index.freqstr)
    if dtype.startswith(("datetime64", "timedelta64")):
        return _time_labels(index)
    if dtype in _NUMBER_TYPES:
        return NumberLabels(name, index.to_numpy(float if "float" in dtype else None), dtype)
    return ObjectLabels(name, tuple(index.tolist()), dtype if dtype in _OBJECT_TYPES else None)


def _time_labels(index: Any) -> TimeLabels:
    ticks, is_regular = index.asi8, index.freq is not None
    if isinstance(index, pd.TimedeltaIndex):
        return TimeLabels(index.name, ticks, "timedelta64", index.unit, None, is_regular)
    zone = dates_from(index[:0]).time_zone
    return TimeLabels(index.name, ticks, "datetime64", index.unit, zone, is_regular)
