"""The levels of a factor: finding them, ordering them, and matching new data to them."""

import datetime as dt
import re
from collections.abc import Callable, Collection, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import compress
from numbers import Real

import numpy as np
import pandas as pd

from splinefit.arrays import Integers
from splinefit.data.columns import Column, Dates, Labels, Level, Logicals
from splinefit.data.dates import date_text, datetimes_of
from splinefit.data.decimals import python_number
from splinefit.data.source import Source
from splinefit.errors import SplinefitError, listing, suggestion
from splinefit.records import record

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?")
_TRUTHS = {"True": True, "TRUE": True, "true": True, "False": False, "FALSE": False, "false": False}
_MOST_LEVELS_SEARCHED = 2000  # for the nearest name, which is slow to find
_MOST_LEVELS_GATHERED = 5_000_000  # from the parts; no term can have more

Screen = Callable[[Sequence[Level]], None]


def as_level(value: object) -> Level:
    """A value as plain data, in one spelling: 2003.0 is 2003, and a date is its ISO text."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer) and not isinstance(value, np.timedelta64):
        return int(value)
    if isinstance(value, Decimal) and value.is_finite() and value == int(value):
        return int(value)
    if isinstance(value, Real | Decimal) and not isinstance(value, np.timedelta64):
        number = float(python_number(value))
        return int(number) if number.is_integer() and abs(number) < 2**64 else number
    return date_text(value) if isinstance(value, dt.date) else str(value)


def level_text(level: Level) -> str:
    """A level as it is written in a label such as ``education[2. HS Grad]``."""
    return str(as_level(level))


def labels_from(codes: Integers, levels: Sequence[Level]) -> Labels:
    """Labels with these levels in the standard order."""
    ordered = _in_standard_order(dict.fromkeys(levels))
    position = {level: code for code, level in enumerate(ordered)}
    return Labels(_recode(codes, [position[level] for level in levels]), ordered)


def as_labels(column: Column) -> Labels:
    """Any column as categories: a level for each distinct value."""
    if isinstance(column, Labels):
        return column
    if isinstance(column, Logicals):
        return Labels(np.nan_to_num(column.values, nan=-1).astype(np.intp), (False, True))
    if isinstance(column, Dates):
        codes, days = pd.factorize(column.values)
        dates = datetimes_of(Dates(days, column.time_zone))
        return labels_from(codes, [as_level(date) for date in dates])
    if column.exact is None:
        codes, values = pd.factorize(column.values, sort=True)
        if (np.abs(values) < 2**63).all() and (values == np.rint(values)).all():
            return Labels(codes, tuple(values.astype(np.int64).tolist()))
        return Labels(codes, tuple(map(as_level, values.tolist())))
    codes, exact = pd.factorize(column.exact)
    codes[column.missing()] = -1
    return labels_from(codes, [as_level(value) for value in exact.tolist()])


@record
class _Seen:
    """The levels that occur in some rows, and the order declared for them, if any."""

    levels: list[Level]
    declared: tuple[Level, ...] | None

    @classmethod
    def of(cls, column: Column) -> "_Seen":
        labels = as_labels(column)
        return cls(occurring(labels), labels.levels if labels.declared else None)

    def merge(self, other: "_Seen") -> "_Seen":
        if not (self.levels and other.levels):
            return self if self.levels else other
        # Parts that each found their own categories declare no order for the whole.
        agreed = self.declared if self.declared == other.declared else None
        levels = list(dict.fromkeys(self.levels + other.levels))
        if len(levels) > _MOST_LEVELS_GATHERED:
            raise SplinefitError(
                f"A factor has more than {_MOST_LEVELS_GATHERED:,} levels, such as {levels[0]!r}, "
                "which is the limit. Leave it out, or group its levels."
            )
        return _Seen(levels, agreed)


def levels_of(source: Source[Column], screen: Screen | None = None) -> tuple[Level, ...]:
    """The levels that occur: in their declared order, or else numbers by value and then text.

    `screen` may refuse them before they are put in order, which is slow if they are very many.
    """
    seen = source.reduce(_Seen.of, _Seen.merge)
    if screen is not None:
        screen(seen.levels)
    if seen.declared is None:
        return _in_standard_order(seen.levels)
    return tuple(filter(set(seen.levels).__contains__, seen.declared))


def occurring(labels: Labels) -> list[Level]:
    """The levels that some row has."""
    occurs = np.zeros(len(labels.levels) + 1, dtype=np.bool_)  # the last is for missing rows
    occurs[labels.codes] = True
    return list(compress(labels.levels, occurs.tolist()))


@record
class KnownLevels:
    """Levels to match new data to. If it is kept, a few rows are quick however many they are."""

    levels: tuple[Level, ...]

    def codes(self, column: Column, label: str, *, unseen: int | None = None) -> Integers:
        """Each row's position in the levels, or -1 if it is missing.

        A value that is not among them is an error, unless `unseen` gives the code for it.
        """
        labels = _without_most_unused(as_labels(column))
        if labels.levels == self.levels:
            return labels.codes
        positions = [self._exact.get(level) for level in labels.levels]
        if None in positions:
            pairs = zip(labels.levels, positions, strict=True)
            positions = [self._respelt(level) if code is None else code for level, code in pairs]
        if unseen is None and None in positions:
            position_of = dict(zip(labels.levels, positions, strict=True))
            if new := [level for level in occurring(labels) if position_of[level] is None]:
                raise SplinefitError(_unseen_message(new, self.levels, label))
        fallback = -1 if unseen is None else unseen
        return _recode(labels.codes, [fallback if code is None else code for code in positions])

    def _respelt(self, level: Level) -> int | None:
        """Text matches a number that it spells, but never other text: "1.10" is not "1.1"."""
        if isinstance(level, str):
            return self._exact.get(_value_spelt(level))
        if len(codes := self._spelt.get(level, [])) == 1:
            return codes[0]
        # A fraction in single precision matches itself widened bit for bit, as by .tolist().
        return self._single.get(_narrowed(level)) if isinstance(level, float) else None

    @cached_property
    def _exact(self) -> dict[Level, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def _spelt(self) -> dict[Level, list[int]]:
        spelt: dict[Level, list[int]] = {}
        for level, code in self._exact.items():
            if isinstance(level, str):
                spelt.setdefault(_value_spelt(level), []).append(code)
        return spelt

    @cached_property
    def _single(self) -> dict[Level, int]:
        return {_narrowed(level): code for level, code in self._exact.items()}


def codes_in(
    column: Column, levels: tuple[Level, ...], label: str, *, unseen: int | None = None
) -> Integers:
    """`KnownLevels.codes`, for one use."""
    return KnownLevels(levels).codes(column, label, unseen=unseen)


def _without_most_unused(labels: Labels) -> Labels:
    """A row that is cut from a Categorical brings all its categories."""
    if 10 * len(labels.codes) >= len(labels.levels):
        return labels
    used = sorted({-1, *labels.codes.tolist()})
    codes = np.array(used).searchsorted(labels.codes) - 1
    return Labels(codes, tuple(labels.levels[code] for code in used[1:]))


def _narrowed(level: Level) -> Level:
    is_single = (
        isinstance(level, float) and abs(level) < 2**23 and float(np.float32(level)) == level
    )
    return as_level(np.float32(level)) if is_single else level


def _value_spelt(text: str) -> Level:
    if _PLAIN_NUMBER.fullmatch(text):
        return as_level(Decimal(text))
    return _TRUTHS.get(text, text)


def _unseen_message(new: list[Level], levels: tuple[Level, ...], label: str) -> str:
    nearest = ""
    if isinstance(new[0], str):
        nearest = suggestion(new[0], levels[:_MOST_LEVELS_SEARCHED])
    remedy = nearest if nearest.endswith("?") else "Recode or drop those rows."
    return (
        f"{label} has the level{'s' * (len(new) > 1)} {listing(new, 5)}, which the fit did not "
        f"see. The known levels are {listing(levels)}. {remedy}"
    )


def _in_standard_order(levels: Collection[Level]) -> tuple[Level, ...]:
    numbers = sorted(level for level in levels if not isinstance(level, str))
    return (*numbers, *sorted(level for level in levels if isinstance(level, str)))


def _recode(codes: Integers, new_codes: Sequence[int]) -> Integers:
    return np.array([*new_codes, -1], dtype=np.intp)[codes]  # -1 picks the last


def combined_codes(factors: list[Integers]) -> Integers:
    """The same number for rows that agree in all the factors, or -1 if one is missing."""
    combined = factors[0].astype(np.int64)
    for codes in factors[1:]:
        pairs = np.unique(combined * (codes.max(initial=0) + 1) + codes, return_inverse=True)[1]
        combined = np.where((combined < 0) | (codes < 0), -1, pairs)
    return combined
