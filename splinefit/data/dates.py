"""Dates as days since 1970, and back."""

import datetime as dt
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from splinefit.arrays import Floats
from splinefit.data.columns import Dates
from splinefit.data.time_zones import zone_name
from splinefit.errors import SplinefitError

_MICROSECONDS_A_DAY = 86_400_000_000
_DAYS_EXACT_TO_A_MICROSECOND = 2**16  # float64 days are coarser before 1790 and after 2149


def days_of(times: NDArray[Any]) -> Floats:
    """NumPy's datetimes or timedeltas in days, with the same bits whatever their unit."""
    unit, _ = np.datetime_data(times.dtype)
    ticks_a_day = np.timedelta64(1, "D") // np.timedelta64(1, unit)  # type: ignore[call-overload]
    whole, ticks = np.divmod(times.view(np.int64), ticks_a_day)
    return np.where(np.isnat(times), np.nan, whole + ticks / ticks_a_day)


def dates_from(times: pd.DatetimeIndex) -> Dates:
    if times.tz is None:
        return Dates(days_of(times.to_numpy()))
    return Dates(days_of(times.tz_convert(None).to_numpy()), zone_name(times.tz))


def dates_from_objects(cells: NDArray[np.object_], name: str) -> Dates:
    """Read date objects. Those in several time zones, or at several offsets, are kept in UTC."""
    zones = [getattr(cell, "tzinfo", None) for cell in cells[~pd.isna(cells)]]
    distinct = {repr(zone): zone for zone in {id(zone): zone for zone in zones}.values()}
    names = {None if zone is None else zone_name(zone) for zone in distinct.values()}
    if None in names and len(names) > 1:
        raise SplinefitError(
            f"{name} has dates with a time zone and dates without one. Give them all a zone, or "
            "none."
        )
    times = pd.DatetimeIndex(pd.to_datetime(cells.tolist(), utc=True))
    return dates_from(times.tz_convert(names.pop()) if len(names) == 1 else times)


def datetimes_of(column: Dates) -> pd.DatetimeIndex:
    """The dates in their time zone, rounded to what float64 days can tell apart."""
    missing = ~np.isfinite(column.values)
    days = np.where(missing, 0.0, column.values)
    whole = np.floor(days)
    step = np.where(np.abs(days) < _DAYS_EXACT_TO_A_MICROSECOND, 1, 1000)
    ticks = np.rint((days - whole) * (_MICROSECONDS_A_DAY // step)).astype(np.int64) * step
    stamps = (whole.astype(np.int64) * _MICROSECONDS_A_DAY + ticks).view("datetime64[us]")
    stamps[missing] = np.datetime64("NaT", "us")
    times = pd.DatetimeIndex(stamps)
    if column.time_zone is None:
        return times
    return times.tz_localize("UTC").tz_convert(column.time_zone)


def date_text(date: dt.date) -> str:
    """ISO text, without the time at midnight."""
    if not isinstance(date, dt.datetime):
        return date.isoformat()
    return date.date().isoformat() if date.time() == dt.time() else date.isoformat(sep=" ")
