"""The training rows in the order of their series, in stretches that a pass can take one by one.

Each pair of neighbouring rows is together in exactly one stretch. So chunks overlap by a row, and
the few pairs that lie across two partitions of a Dask DataFrame make a stretch of their own.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import pairwise
from operator import add, or_
from typing import NamedTuple, NoReturn, TypeVar

import numpy as np

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.data.checks import warn_of_similar_levels
from splinefit.data.chunks import chunk_rows, each
from splinefit.data.columns import Column, Labels, Level, Numbers, Table
from splinefit.data.levels import as_labels, level_text, levels_of
from splinefit.data.source import InMemory, Source
from splinefit.data.time_steps import Neighbours, Step, Tally, learn_step
from splinefit.designs.response import with_weight
from splinefit.designs.series import Series
from splinefit.designs.training import Evaluated, Training
from splinefit.errors import SplinefitError
from splinefit.records import record
from splinefit.terms.variables import Variable

Result = TypeVar("Result")

_MOST_TALLIES = 8
"""For each partition. They are slow to merge if few gaps are equal."""


@record
class Stretch:
    frame: Table
    follows: Booleans
    """Whether a row follows the row before it in its series."""
    is_own: Booleans
    """False for a row that another stretch counts, and that is here only as a neighbour."""

    @property
    def later(self) -> Integers:
        """The rows that follow."""
        return np.flatnonzero(self.follows)

    def neighbours(self, key: str) -> Neighbours:
        times, later = self.frame[key], self.later
        return Neighbours(times.take(later - 1), times.take(later))

    def split(self, n_rows: int) -> list["Stretch"]:
        """Each but the first starts with the last row of the one before."""
        parts = []
        for start in range(0, max(self.frame.n_rows, 1), n_rows):
            at = slice(max(start - 1, 0), start + n_rows)
            follows, is_own = self.follows[at].copy(), self.is_own[at].copy()
            follows[: start - at.start] = is_own[: start - at.start] = False
            parts.append(Stretch(self.frame.take(at), follows, is_own))
        return parts


@record
class Stretches:
    """All the rows that have weight."""

    series: Series
    sources: tuple[Source[Stretch], ...]
    step: Step
    gaps: Tally
    """In steps."""

    @classmethod
    def of(cls, series: Series, training: Training) -> "Stretches":
        parts = training.frames.map(with_weight).map(partial(_in_order, series))
        sources, time = (parts, *_seams(series, parts, training.rows)), series.time.key

        def over_pairs(
            summarise: Callable[[Neighbours], Result], merge: Callable[[Result, Result], Result]
        ) -> Result:
            def of_part(part: Stretch) -> Result:
                pieces = part.split(max(chunk_rows(1), part.frame.n_rows // _MOST_TALLIES))
                return reduce(merge, each(lambda own: summarise(own.neighbours(time)), pieces))

            return reduce(merge, (own.reduce(of_part, merge) for own in sources))

        n_pairs = sum(own.reduce(lambda part: int(part.follows.sum()), add) for own in sources)
        _check_count(series, parts, n_pairs)
        step = learn_step(over_pairs, counts_rows=series.counts_rows)
        return cls(
            series, sources, step, over_pairs(lambda pairs: Tally.of(step.gaps(pairs)), Tally.merge)
        )

    def run_through(self, factors: Sequence[Variable]) -> bool:
        """Whether any two neighbours differ in one of these."""

        def differ(stretch: Stretch) -> bool:
            codes, later = (factor.codes(stretch.frame) for factor in factors), stretch.later
            return any((own[later] != own[later - 1]).any() for own in codes)

        return any(source.reduce(differ, or_) for source in self.sources)


def _in_order(series: Series, frame: Table) -> Stretch:
    rows, follows = series.sorting(frame)
    _require_advance(series, frame := frame.take(rows), follows)
    return Stretch(frame, follows, np.ones(frame.n_rows, dtype=bool))


def _require_advance(series: Series, frame: Table, follows: Booleans) -> None:
    times = series.time.values(frame)
    if (follows[1:] & (times[1:] < times[:-1])).any():
        _refuse_partitions(series)
    if len(tied := np.flatnonzero(follows[1:] & (times[1:] == times[:-1]))):
        row, time = frame.take(tied[:1]), series.time.label
        found = f"{time} is {level_text(_first_level(row[series.time.key]))} in several rows"
        if series.by is None:
            raise SplinefitError(
                f"{found}, and a series has one row at each time. If there are several series, "
                f'name the column that tells them apart: AR1(time={time!r}, by="...").'
            )
        raise SplinefitError(
            f"{found} of one {series.by.label}, and a series has one row at each time. Average "
            f'those rows, or tell their series apart: by="interaction({series.by.label}, ...)".'
        )


def _first_level(column: Column) -> Level:
    labels = as_labels(column)
    return labels.levels[labels.codes[0]]


class _End(NamedTuple):
    """The first or last row of a partition, and the name of its series."""

    row: Table
    name: Level


def _seams(
    series: Series, parts: Source[Stretch], rows: Source[Evaluated]
) -> list[Source[Stretch]]:
    """The pairs whose rows are in two partitions, if there are any."""
    ends = parts.reduce(lambda part: [_ends(series, part.frame)], add)
    filled = [(j, own) for j, own in enumerate(ends) if own]
    seams = [
        (slice(j, k), before[1], after[0])
        for (j, before), (k, after) in pairwise(filled)
        if before[1].name == after[0].name
    ]
    if not seams:
        return []
    frame = _stacked([end.row for _, *pair in seams for end in pair])
    follows = np.arange(frame.n_rows) % 2 == 1
    if series.counts_rows:  # each partition has counted from its own start
        names = {end.name for _, end, _ in seams}
        counts = rows.reduce(lambda part: [_count_rows(series, part.frame, names)], add)
        times: Floats = series.time.values(frame).copy()
        times[follows] += [sum(own[end.name] for own in counts[at]) for at, end, _ in seams]
        frame = frame.with_columns({series.time.key: Numbers(times)})
    _require_advance(series, frame, follows)
    return [InMemory(Stretch(frame, follows, np.zeros(frame.n_rows, dtype=bool)))]


def _ends(series: Series, frame: Table) -> list[_End]:
    ends = []
    for position in [0, frame.n_rows - 1] if frame.n_rows else []:
        row, key = frame.take(np.array([position])), series.by.key if series.by else None
        columns = {name: column for name, column in row.columns.items() if name != key}
        ends.append(_End(Table(columns, 1), _first_level(row[key]) if key else ""))
    return ends


def _count_rows(series: Series, frame: Table, names: set[Level]) -> Counter[Level]:
    if series.by is None:
        return Counter({"": frame.n_rows})
    labels = as_labels(frame[series.by.key])
    counts = np.bincount(labels.codes + 1, minlength=len(labels.levels) + 1)[1:]
    return Counter({own: n for own, n in zip(labels.levels, counts, strict=True) if own in names})


def _stacked(rows: Sequence[Table]) -> Table:
    """Of frames whose categories have the same levels."""

    def stacked(columns: Sequence[Column]) -> Column:
        if isinstance(first := columns[0], Labels):
            return replace(first, codes=np.concatenate([as_labels(own).codes for own in columns]))
        values = [own.values for own in columns if not isinstance(own, Labels)]
        return replace(first, values=np.concatenate(values))

    return Table({key: stacked([row[key] for row in rows]) for key in rows[0].columns}, len(rows))


def _check_count(series: Series, parts: Source[Stretch], n_pairs: int) -> None:
    """A series has one pair fewer than rows, unless it lies in pieces."""
    if series.by is None:
        return
    key = series.by.key
    names = levels_of(parts.map(lambda part: part.frame[key]))
    warn_of_similar_levels(names, series.by.label)
    if not isinstance(parts, InMemory):
        n_rows = parts.reduce(lambda part: part.frame.n_rows, add)
        if n_rows - n_pairs > len(names):
            _refuse_partitions(series)
    if n_pairs == 0:
        raise SplinefitError(
            f"Each {series.by.label} has only one row, so no row follows another in its series. "
            "by= names the column that the rows of a series share."
        )


def _refuse_partitions(series: Series) -> NoReturn:
    keys = [own.label for own in (series.by, series.time) if own and own.role != "position"]
    raise SplinefitError(
        "With a Dask DataFrame, AR(1) errors need each series to lie within one partition, or to "
        f"run on in order from one to the next. Sort the rows first, with .sort_values({keys})."
    )
