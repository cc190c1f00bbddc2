"""How far apart the times of a series are, and what counts as one step."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

import numpy as np
import pandas as pd

from splinefit.arrays import Floats, Integers
from splinefit.data.checks import numbers_of
from splinefit.data.columns import Column, Dates
from splinefit.data.dates import datetimes_of
from splinefit.records import record, value_record

Result = TypeVar("Result")
Unit = Literal["rows", "numbers", "seconds", "days", "months"]

_OF_DATES: tuple[Unit, ...] = ("seconds", "days", "months")
"""From fine to coarse. Days are the calendar's, which have 23 or 25 hours when clocks change."""

_WORDS = {
    "rows": {"row": 1.0},
    "seconds": {"day": 86400.0, "hour": 3600.0, "minute": 60.0, "second": 1.0},
    "days": {"day": 1.0},
    "months": {"year": 12.0, "month": 1.0},
}
_DIGITS = 6
"""Gaps that agree to so many digits differ only by the rounding of their times."""

_LEAST_SHARE = 0.02
"""If no gap is this common, ties are chance, and the median takes the commonest's place."""


class Neighbours(NamedTuple):
    """The times of pairs of rows that follow each other in a series."""

    earlier: Column
    later: Column


class PairPass(Protocol):
    def __call__(
        self, summarise: Callable[[Neighbours], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Make a pass over all the neighbours."""


@value_record
class Step:
    """The length of time at which an AR(1) process has its correlation rho."""

    unit: Unit
    size: float
    divides_gaps: bool
    """Whether every gap is a whole number of steps."""

    def gaps(self, neighbours: Neighbours) -> Floats:
        """In steps."""
        steps = _distances(neighbours, self.unit) / self.size
        return np.rint(steps) if self.divides_gaps else _rounded(steps)

    def text(self, steps: float = 1.0) -> str:
        """Such as "7 days", or a bare number if the times are numbers."""
        length = steps * self.size
        if self.unit == "numbers":
            return f"{length:,.{_DIGITS + 4}g}"
        words = _WORDS[self.unit]
        word = next((word for word, size in words.items() if length % size == 0), [*words][-1])
        return f"{length / words[word]:,.{_DIGITS}g} {word}{'s' * (length != words[word])}"


@record
class Tally:
    """Distinct gaps in rising order, and how often each occurs."""

    gaps: Floats
    counts: Integers

    @classmethod
    def of(cls, gaps: Floats) -> "Tally":
        return cls(*np.unique(gaps, return_counts=True))

    def merge(self, other: "Tally") -> "Tally":
        gaps, places = np.unique(np.concatenate([self.gaps, other.gaps]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([self.counts, other.counts]))
        return Tally(gaps, counts.astype(np.intp))

    @property
    def median(self) -> float:
        return float(self.gaps[np.searchsorted(self.counts.cumsum(), self.counts.sum() / 2)])

    @property
    def commonest(self) -> float:
        """The shortest, if several are."""
        if self.counts.max() < max(_LEAST_SHARE * self.counts.sum(), 2):
            return self.median
        return float(self.gaps[self.counts.argmax()])


def learn_step(over_pairs: PairPass, *, counts_rows: bool) -> Step:
    """1 for whole numbers. Otherwise the commonest gap, in the coarsest unit that fits them all."""
    if counts_rows:
        return Step("rows", 1.0, divides_gaps=True)
    unit = over_pairs(_coarsest_unit, lambda a, b: a if a == b else min(a, b, key=_OF_DATES.index))
    if unit == "numbers" and over_pairs(_are_whole, min):
        return Step(unit, 1.0, divides_gaps=True)
    rounded = _rounded if unit == "numbers" else np.asarray
    tally = over_pairs(lambda pairs: Tally.of(rounded(_distances(pairs, unit))), Tally.merge)
    steps = tally.gaps / tally.commonest
    divides = np.allclose(steps, np.rint(steps), rtol=10.0 ** (2 - _DIGITS), atol=0)
    return Step(unit, tally.commonest, bool(divides))


def _are_whole(neighbours: Neighbours) -> bool:
    times = (numbers_of(column, "time") for column in neighbours)
    return all((own == np.rint(own)).all() for own in times)


def _coarsest_unit(neighbours: Neighbours) -> Unit:
    earlier, later = neighbours
    if not (isinstance(earlier, Dates) and isinstance(later, Dates)):
        return "numbers"
    if (later.values - earlier.values < 0.9).any():
        return "seconds"
    first, second = _on_the_clock(earlier), _on_the_clock(later)
    if ((first - first.normalize()) != (second - second.normalize())).any():
        return "seconds"
    # The 31st of a month is followed by the last day of a shorter one.
    is_cut = (second.is_month_end & (second.day < first.day)) | (
        first.is_month_end & (first.day < second.day)
    )
    return "months" if ((first.day == second.day) | is_cut).all() else "days"


def _distances(neighbours: Neighbours, unit: Unit) -> Floats:
    earlier, later = (_readings(column, unit) for column in neighbours)
    return (later - earlier) / (1e6 if unit == "seconds" else 1.0)


def _readings(times: Column, unit: Unit) -> Any:
    """Microseconds stand for seconds, so that equal gaps are equal to the last bit."""
    if not isinstance(times, Dates):
        return numbers_of(times, "time")
    if unit == "seconds":
        return datetimes_of(Dates(times.values)).to_numpy().astype("datetime64[us]").view(np.int64)
    kind = "datetime64[M]" if unit == "months" else "datetime64[D]"
    return _on_the_clock(times).to_numpy().astype(kind).view(np.int64)


def _on_the_clock(times: Dates) -> pd.DatetimeIndex:
    return datetimes_of(times).tz_localize(None)


def _rounded(gaps: Floats) -> Floats:
    places = 10.0 ** (_DIGITS - np.ceil(np.log10(gaps)))
    return np.rint(gaps * places) / places
