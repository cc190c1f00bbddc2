"""Checks that a column is what its use needs, with errors that show the value and the remedy."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from splinefit.arrays import Floats
from splinefit.data.columns import Column, Dates, Labels, Level, Logicals, Numbers
from splinefit.data.dates import dates_from, dates_from_objects, datetimes_of
from splinefit.data.levels import as_labels, level_text, occurring
from splinefit.data.misread import is_missing_spelt, misreading_of
from splinefit.errors import SplinefitError, folded, listing, warn
from splinefit.records import value_record

_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ].+)?)?")
_MOST_GROUPS_SHOWN = 5
_EXTREME = 1e60


def numbers_of(column: Column, label: str) -> Floats:
    """The values of a column that must be numeric."""
    if not isinstance(column, Labels):
        return column.values
    levels = occurring(column)
    if not levels:
        return np.full(len(column), np.nan)
    if not any(isinstance(level, str) for level in levels):
        raise SplinefitError(
            f"{label} must be numbers here, but it is categorical, with levels {listing(levels, 3)}"
            ". Convert it with .astype(float)."
        )
    if misreading := misreading_of(levels):
        raise SplinefitError(f"{label} holds {misreading.finding}. {misreading.remedy}.")
    raise SplinefitError(
        f"{label} must be numbers here, but it holds categories: {listing(levels, 3)}. For an "
        f"effect of each category write {label} by itself, or for a curve in each use "
        f"s(x, by={label})."
    )


def refuse_numbers_as_text(levels: Sequence[Level], label: str) -> None:
    """Refuse to make a factor, unasked, of what were meant to be numbers or dates."""
    if misreading := misreading_of(levels):
        raise SplinefitError(
            f"{label} holds {misreading.finding}. {misreading.remedy}; or, if each value is a "
            f"category, write C({label})."
        )


def warn_of_similar_levels(levels: Sequence[Level], label: str) -> None:
    """Warn of levels that are probably one level, or probably not a level at all."""
    if not any(isinstance(level, str) for level in levels):
        return
    groups: dict[str, list[Level]] = {}
    for level in levels:
        groups.setdefault(folded(level_text(level)).removesuffix("."), []).append(level)
    if alike := [group for group in groups.values() if len(group) > 1]:
        how, remedy = "case or outer spaces", "use .str.strip().str.lower()"
        if any(len({str(level).strip().lower() for level in group}) > 1 for group in alike):
            how = "case, spacing, a full stop or Unicode form"
            remedy = "give them one spelling with .replace"
        shown = "; ".join(map(listing, alike[:_MOST_GROUPS_SHOWN]))
        more = "; and others" if len(alike) > _MOST_GROUPS_SHOWN else ""
        warn(
            f"{label} has levels that differ only by {how}: {shown}{more}. They are treated as "
            f"different. To merge them, {remedy}."
        )
    if blanks := [level for level in levels if is_missing_spelt(level)]:
        warn(
            f"{label} has levels that look like missing values: {listing(blanks)}. They are "
            "treated as categories. To drop their rows, replace them with None."
        )


def require_moderate(largest: float, label: str) -> None:
    """Refuse values whose squares and cubes, which fits and penalties need, leave float64."""
    if largest > _EXTREME or 0 < largest < 1 / _EXTREME:
        raise SplinefitError(
            f"The largest size of {label} is {largest:.3g}, and the limits are {1 / _EXTREME:g} "
            f"and {_EXTREME:g}. Rescale it, or check it for wrong values."
        )


@value_record
class Kind:
    """How a column looked in training."""

    holds: Literal["numbers", "logicals", "dates", "labels"]
    time_zone: str | None = None


def kind_of(column: Column) -> Kind:
    if isinstance(column, Dates):
        return Kind("dates", column.time_zone)
    if isinstance(column, Labels):
        return Kind("labels")
    return Kind("logicals" if isinstance(column, Logicals) else "numbers")


def conform(column: Column, kind: Kind, name: str) -> Column:
    """A column of new data as the kind that it was in training."""
    if kind.holds == "labels":
        return as_labels(column)
    if kind_of(column) == kind:
        return column
    if column.missing().all():
        values = np.full(len(column), np.nan)
    elif kind.holds == "dates":
        values = _days(column, kind.time_zone, name)
    else:
        values = _numbers(column, kind, name)
    if kind.holds == "dates":
        return Dates(values, kind.time_zone)
    return Logicals(values) if kind.holds == "logicals" else Numbers(values)


def _numbers(column: Column, kind: Kind, name: str) -> Floats:
    was = "True or False" if kind.holds == "logicals" else "numbers"
    start = f"{name} held {was} when the model was fitted, but now holds"
    if isinstance(column, Dates):
        raise SplinefitError(f"{start} dates. Convert them as the training data were converted.")
    if isinstance(column, Labels):
        levels = occurring(column)
        if text := [level for level in levels if isinstance(level, str)]:
            if kind.holds == "numbers" and (misreading := misreading_of(levels)):
                raise SplinefitError(f"{start} {misreading.finding}. {misreading.remedy}.")
            raise SplinefitError(f"{start} text, such as {text[0]!r}. Convert it to {was}.")
        numbers = [np.nan if isinstance(level, str) else level for level in column.levels]
        values = np.array([*numbers, np.nan], dtype=float)[column.codes]
    else:
        values = column.values
    if kind.holds == "logicals":
        others = values[(values != 0) & (values != 1) & ~np.isnan(values)]
        if len(others):
            raise SplinefitError(f"{start} {others[0]:g}. Give True and False, or 1 and 0.")
    return values


def _days(column: Column, time_zone: str | None, name: str) -> Floats:
    start = f"{name} held dates when the model was fitted, but now holds"
    if isinstance(column, Labels):
        column = _parse_dates(column, name, start)
    if not isinstance(column, Dates):
        raise SplinefitError(f"{start} numbers. Give dates, or text such as '2024-01-31'.")
    if (column.time_zone is None) == (time_zone is None):
        return column.values
    if time_zone is None:
        raise SplinefitError(
            f"{name} had no time zone when the model was fitted, but is now in "
            f"{column.time_zone}. Convert it to the clock of the training data, and drop the zone "
            "with .dt.tz_localize(None)."
        )
    clock = datetimes_of(column)
    zoned = clock.tz_localize(time_zone, ambiguous="NaT", nonexistent="NaT")
    unclear = clock[pd.isna(zoned) & ~column.missing()]
    if len(unclear):
        raise SplinefitError(
            f"{name} has the time {unclear[0]}, which the clocks in {time_zone} skip or repeat. "
            "Give dates with a time zone."
        )
    return dates_from(zoned).values


def _parse_dates(column: Labels, name: str, start: str) -> Dates:
    """Read ISO text only, since 01/02/2024 is another day in another country."""
    stamps = {level: _iso_date(level) for level in occurring(column)}
    if others := [level for level, stamp in stamps.items() if stamp is None]:
        raise SplinefitError(
            f"{start} {others[0]!r}. Write dates as '2024-01-31', or convert them with "
            "pd.to_datetime and their format=."
        )
    cells = np.array([*map(stamps.get, column.levels), None], dtype=object)
    return dates_from_objects(cells, name).take(column.codes)


def _iso_date(level: Level) -> pd.Timestamp | None:
    if not isinstance(level, str) or not _ISO_DATE.fullmatch(level.strip()):
        return None
    try:
        return pd.Timestamp(level.strip())
    except ValueError:
        return None
