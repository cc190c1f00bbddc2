"""The orders in which a fit's rows might be serially correlated."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.data.checks import numbers_of
from splinefit.data.columns import Column, Dates, Numbers
from splinefit.data.levels import as_labels
from splinefit.diagnostics.rows import FittedRows, quantile_bins
from splinefit.errors import SplinefitError, counted
from splinefit.records import record
from splinefit.terms.variables import columns_of

MOST_LAGS = 30
_MOST_GUESSES = 3
_REGULAR = 0.3
"""The share of gaps that must be the usual one, for a column to pass for a clock."""
_FEW_TIES = 0.1


@record
class Named:
    """What the user gave as ``time=`` or ``by=``: a value for each row of the data."""

    label: str
    column: Column


@record
class Groups:
    """`codes` are -1 where the group is not known. Without a `label`, all rows are one group."""

    label: str
    codes: Integers
    has_effects: bool = False
    """Whether the model gives each group a level of its own."""


@record
class Series:
    """The rows group by group, and within each by `time`, or without one as the data have them."""

    by: Groups
    order: Integers
    gaps: Floats
    """From each row to the next, in usual gaps. Infinite where the next starts another series."""
    time: str = ""
    is_clock: bool = False
    """Whether `time` is known to be time: the user said so, or it holds dates or whole steps."""

    @cached_property
    def steps(self) -> Integers:
        """Rising, so that rows are a lag apart if their steps differ by it."""
        gaps = np.clip(np.rint(self.gaps), 1, MOST_LAGS + 1).astype(np.intp)
        return np.append(0, np.cumsum(gaps))

    def places(self, lag: int, among: slice = slice(None)) -> tuple[Integers, Integers]:
        """In `order`, of the pairs that are `lag` apart and whose earlier row is `among` these."""
        earlier = np.arange(*among.indices(len(self.order)))
        wanted = self.steps[earlier] + lag
        later = np.minimum(np.searchsorted(self.steps, wanted), len(self.order) - 1)
        found = self.steps[later] == wanted
        return earlier[found], later[found]

    def pairs(self, lag: int) -> tuple[Integers, Integers]:
        """The earlier and the later row of each pair."""
        earlier, later = self.places(lag)
        return self.order[earlier], self.order[later]

    @cached_property
    def neighbours(self) -> tuple[Integers, Integers]:
        return self.pairs(1)

    @property
    def inner_gaps(self) -> Floats:
        return self.gaps[np.isfinite(self.gaps)]

    @property
    def n_ties(self) -> int:
        return int(np.count_nonzero(self.gaps == 0))

    @property
    def is_regular(self) -> bool:
        return bool(self.is_clock or _are_regular(self.inner_gaps))

    def follows(self, values: Floats) -> bool:
        """Whether neighbours' values are much closer than chance would put them."""
        ranks, (earlier, later) = quantile_bins(values, 100), self.neighbours
        return bool(np.mean((ranks[later] - ranks[earlier]) ** 2) < ranks.var())

    def is_sorted_by(self, values: Floats) -> bool:
        earlier, later = self.neighbours
        changes = values[later] - values[earlier]
        return bool((changes >= 0).all() or (changes <= 0).all())


def possible_series(rows: FittedRows, time: Named | None, by: Named | None) -> list[Series]:
    """What was asked for, with the rest guessed from the model. The best informed come first."""
    whole = Groups("", np.zeros(rows.count, dtype=np.intp))
    if (fitted := rows.model.response.series) is not None:
        if by is None and fitted.by is not None:
            whole = _groups(rows, fitted.by.label, rows.codes([fitted.by]))
        own = whole if by is None else _given_groups(rows, by)
        if time is not None:
            return _by_given_time(rows, time, [own], [])
        name = "" if fitted.counts_rows else fitted.time.label
        return [_in_time(own, name, fitted.time.values(rows.frame), is_clock=True)]
    if by is not None:
        groups = [_given_groups(rows, by)]
    else:
        groups = [*_dependent_groups(rows)[:_MOST_GUESSES], whole]
    factors = [] if by else _factors(rows)
    if time is not None:
        return _by_given_time(rows, time, groups, factors)
    times = list(_possible_times(rows))
    found = [series for own in groups for series in _by_guessed_time(own, times)]
    if not any(series.is_regular for series in found):
        in_levels = (series for own in factors for series in _by_guessed_time(own, times))
        found += [series for series in in_levels if series.is_clock][:1]
    if by is None and rows.clusters is not None:
        groups = groups[:-1]  # the rows' own order would only find the clusters again
    timed = [series.by for series in found if series.is_regular and series.by.label]
    return found + [_in_row_order(own) for own in groups if own not in timed]


def _by_given_time(
    rows: FittedRows, time: Named, groups: list[Groups], factors: list[Groups]
) -> list[Series]:
    values = numbers_of(time.column, f"time={time.label!r}")[rows.positions]
    found = [_in_time(own, time.label, values, is_clock=True) for own in groups]
    in_levels = (_in_time(own, time.label, values, is_clock=True) for own in factors)
    if untied := [each for each in found if not each.n_ties]:
        return untied
    if untied := [each for each in in_levels if not each.n_ties]:
        return untied[:1]
    within = f" within one {found[0].by.label}" if found[0].by.label else ""
    raise SplinefitError(
        f"{time.label} repeats an earlier value{within} in {counted(found[0].n_ties, 'row')}, so "
        'they have no order. Name the column that tells the series apart, as in by="id", or for '
        'two columns by="interaction(a, b)".'
    )


def _by_guessed_time(groups: Groups, times: Iterable[tuple[str, Numbers | Dates]]) -> list[Series]:
    """Any number that orders a subject's rows may be time. One long series needs even steps."""
    found = []
    for name, column in times:
        if not groups.label and not _may_be_distinct(column.values):
            continue
        is_whole = bool((np.diff(column.values) % 1 == 0).all())
        series = _in_time(groups, name, column.values, isinstance(column, Dates), is_whole)
        if series.n_ties < _FEW_TIES * len(series.inner_gaps):
            found.append(series)
    regular = [series for series in found if series.is_regular]
    return (regular or (found if groups.label else []))[:_MOST_GUESSES]


def _may_be_distinct(values: Floats) -> bool:
    """A quick look, which spares most columns a sort."""
    some = values[:2000]
    return len(np.unique(some)) > len(some) / 2


def _in_time(
    groups: Groups, name: str, times: Floats, is_clock: bool, is_whole: bool = False
) -> Series:
    known = np.flatnonzero((groups.codes >= 0) & np.isfinite(times))
    order = known[np.lexsort((times[known], groups.codes[known]))]
    gaps = np.where(np.diff(groups.codes[order]) == 0, np.diff(times[order]), np.inf)
    if len(positive := gaps[np.isfinite(gaps) & (gaps > 0)]):
        gaps = gaps / _usual(positive)
    is_clock = is_clock or (is_whole and _are_regular(gaps[np.isfinite(gaps)]))
    return Series(groups, order, gaps, name, is_clock)


def _usual(gaps: Floats) -> float:
    """The commonest if the times are on a grid, and otherwise the median."""
    median = float(np.quantile(gaps, 0.5, method="lower"))
    values, counts = np.unique(np.round(gaps / median, 6), return_counts=True)
    return median * float(values[counts.argmax()] if counts.max() > len(gaps) / 10 + 1 else 1)


def _are_regular(gaps: Floats) -> bool:
    return bool(np.count_nonzero(np.abs(gaps - 1) < 0.01) > _REGULAR * len(gaps))


def _in_row_order(groups: Groups) -> Series:
    known = np.flatnonzero(groups.codes >= 0)
    order = known[np.argsort(groups.codes[known], kind="stable")]
    return Series(groups, order, np.where(np.diff(groups.codes[order]) == 0, 1.0, np.inf))


def _possible_times(rows: FittedRows) -> Iterator[tuple[str, Numbers | Dates]]:
    design = rows.model.design
    variables = [v for term in design.terms for v in term.variables if v.role != "group"]
    for name in columns_of(variables):
        column = rows.table[name]
        if isinstance(column, Numbers | Dates) and name not in columns_of(design.offsets):
            yield name, column.take(rows.positions)


def _given_groups(rows: FittedRows, by: Named) -> Groups:
    return _groups(rows, by.label, as_labels(by.column.take(rows.positions)).codes.astype(np.intp))


def _groups(rows: FittedRows, label: str, codes: Integers) -> Groups:
    modelled = (*_dependent_groups(rows), *_factors(rows))
    has_effects = any(own.has_effects and _are_within(own.codes, codes) for own in modelled)
    return Groups(label, codes, has_effects)


def _are_within(inner: Integers, outer: Integers) -> bool:
    """Whether each group of `inner` lies in one of `outer`."""
    inner, outer = inner[outer >= 0], outer[outer >= 0]
    return len(np.unique(inner * (outer.max(initial=0) + 1) + outer)) == len(np.unique(inner))


def _dependent_groups(rows: FittedRows) -> list[Groups]:
    """Those of the clusters and of the random effects, the smallest first."""
    found = {}
    if (cluster := rows.model.response.cluster) and rows.clusters is not None:
        found[cluster.label] = Groups(cluster.label, rows.clusters)
    for term in rows.model.design.terms:
        if variables := [v for v in term.variables if v.role == "group"]:
            label = ", ".join(variable.label for variable in variables)
            label = f"interaction({label})" if variables[1:] else label
            found[label] = Groups(label, rows.codes(variables), has_effects=True)
    return sorted(found.values(), key=lambda groups: -groups.codes.max())


def _factors(rows: FittedRows) -> list[Groups]:
    factors = (v for v in rows.model.design.variables if v.role == "category")
    return [Groups(v.label, rows.codes([v]), has_effects=True) for v in factors]
