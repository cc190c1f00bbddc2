"""Which combinations of levels occur in training, and what the other columns are in each.

That tells an answer which rows could exist: a subject has one arm, and a level has its own range.
"""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from splinefit.arrays import Floats, Integers
from splinefit.data.columns import Labels
from splinefit.data.levels import codes_in
from splinefit.data.source import Source
from splinefit.designs.design import Design
from splinefit.designs.marginals import Marginal, is_factor, marginals_of, stored
from splinefit.designs.training import Evaluated, Training
from splinefit.records import record
from splinefit.terms.term import Term
from splinefit.terms.variables import columns_of

Values = Mapping[str, Floats]
"""Columns as numbers, with labels as their positions among the levels of training."""

_SAMPLE = 5000
_MOST_JOINED, _MOST_COMBINATIONS = 3, 1000
_CHANCE = 1e-3


@record
class CrossTable:
    """For each cell of some factors that has rows, the least and greatest of other columns."""

    factors: Values
    """By column, or by the key of a category that is made of numbers, such as ``cut(x, 3)``."""
    low: Values
    high: Values
    determined: tuple[str, ...] = ()
    """The columns that are constant within each cell, and not within those of fewer factors."""
    interchangeable: tuple[str, ...] = ()
    """Those of them that could take a factor's place, as a Latin square's treatment could."""

    def cells_of(self, rows: Values) -> Integers:
        """Each row's cell, or -1 if no training row was in it."""
        own = pd.MultiIndex.from_arrays(list(self.factors.values()))
        return own.get_indexer(pd.MultiIndex.from_arrays([rows[name] for name in self.factors]))

    def ranges_of(self, name: str, rows: Values) -> tuple[Floats, Floats]:
        """Of a column in each row's cell. An empty cell has NaN."""
        cells = self.cells_of(rows)
        return np.append(self.low[name], np.nan)[cells], np.append(self.high[name], np.nan)[cells]


def factors_of(term: Term, factor_columns: Collection[str]) -> frozenset[str]:
    """Those of the cross table whose cells have their own coefficients in this term."""
    names: list[str] = []
    for variable in (v for v in term.variables if v.role != "number"):
        is_of_factors = all(name in factor_columns for name in variable.columns)
        names += variable.columns if is_of_factors else [variable.key]
    return frozenset(names)


def factor_columns(design: Design, marginals: Mapping[str, Marginal]) -> list[str]:
    names = columns_of(design.variables)
    return [name for name in names if is_factor(name, marginals[name], design.variables)]


def cross_tables_of(design: Design, training: Training) -> tuple[CrossTable, ...]:
    """Of each factor, of each term's factors, and of any others that determine a column."""
    if "cross tables" not in training.summaries:
        training.summaries["cross tables"] = _cross_tables(design, training)
    tables: tuple[CrossTable, ...] = training.summaries["cross tables"]
    return tables


def _cross_tables(design: Design, training: Training) -> tuple[CrossTable, ...]:
    marginals, names = marginals_of(design, training), columns_of(design.variables)
    factors = factor_columns(design, marginals)
    ranged: dict[frozenset[str], set[str]] = {frozenset([name]): set() for name in factors}
    for term in design.terms:
        if own := factors_of(term, factors):
            numbers = set(columns_of(v for v in term.variables if v.role == "number"))
            # Between two bins of a number there is a gap, which is no extrapolation.
            numbers -= set(columns_of(v for v in term.variables if v.role != "number"))
            ranged.setdefault(own, set()).update(numbers)
    ranged = {own: found for own, found in ranged.items() if found or own <= set(factors)}
    if not ranged:
        return ()
    rows = _as_numbers(design, training, marginals)
    crossings = sorted(
        {*ranged, *_candidates(rows, factors, names)}, key=lambda own: (len(own), sorted(own))
    )

    def tally(own: frozenset[str]) -> _Tally:
        return rows.reduce(lambda part: _Tally.of(part, sorted(own), names), _Tally.merge)

    tables: dict[frozenset[str], CrossTable] = {}
    for own, found in zip(crossings, rows.ask_each(tally, crossings), strict=True):
        determined = found.determined(_determined_by_fewer(own, tables)) * (own <= set(factors))
        is_alone = len(own) == 1 and own <= set(factors) and found.is_replicated
        spanned = set(names if is_alone else ranged.get(own, ())).difference(factors)
        kept = [name for name in names if name in spanned or name in determined]
        if own in ranged or determined:
            low, high = ({name: ends[name] for name in kept} for ends in (found.low, found.high))
            tables[own] = CrossTable(found.factors, low, high, determined)
    return tuple(_with_interchangeable(table, tables) for table in tables.values())


def _as_numbers(
    design: Design, training: Training, marginals: Mapping[str, Marginal]
) -> Source[Values]:
    names = columns_of(design.variables)
    known = {name: marginals[name].values for name in names}
    levels = {name: own.levels for name, own in known.items() if isinstance(own, Labels)}
    categories = {v.key: v.levels for v in design.variables if v.levels}
    levels |= categories

    def of_part(part: Evaluated) -> Values:
        columns = {name: part.column_kept(name) for name in names}
        columns |= {key: part.frame[key].take(part.kept) for key in categories}
        return {
            name: codes_in(own, levels[name], name).astype(float) if name in levels else stored(own)
            for name, own in columns.items()
        }

    return training.rows.map(of_part)


@record
class _Tally:
    """Some rows, or some cells, each with its count of rows and its ranges."""

    factors: Values
    counts: Floats
    low: Values
    high: Values

    @classmethod
    def of(cls, rows: Values, factors: Sequence[str], names: Sequence[str]) -> "_Tally":
        others = {name: rows[name] for name in names if name not in factors}
        ones = np.ones(len(rows[factors[0]]))
        return cls({name: rows[name] for name in factors}, ones, others, others)._by_cell()

    def merge(self, other: "_Tally") -> "_Tally":
        return _Tally(
            _stacked(self.factors, other.factors),
            np.append(self.counts, other.counts),
            _stacked(self.low, other.low),
            _stacked(self.high, other.high),
        )._by_cell()

    def _by_cell(self) -> "_Tally":
        cells = np.zeros(len(self.counts), dtype=np.intp)
        for values in self.factors.values():
            codes, distinct = pd.factorize(values, sort=True)
            cells = pd.factorize(cells * len(distinct) + codes, sort=True)[0]
        counts = np.bincount(cells, self.counts).astype(float)

        def extremes(columns: Values, pick: np.ufunc) -> Values:
            found = {name: np.empty(len(counts)) for name in columns}
            for name, values in columns.items():
                found[name][cells] = values
                pick.at(found[name], cells, values)
            return found

        low, high = extremes(self.low, np.minimum), extremes(self.high, np.maximum)
        return _Tally(extremes(self.factors, np.minimum), counts, low, high)

    @property
    def is_replicated(self) -> bool:
        """Whether most rows share their cell with another."""
        return bool(self.counts[self.counts > 1].sum() > self.counts.sum() / 2)

    def constant(self) -> list[str]:
        """The columns that have one value in each cell."""
        return [name for name, low in self.low.items() if np.array_equal(low, self.high[name])]

    def determined(self, excluded: Collection[str]) -> tuple[str, ...]:
        return tuple(
            name for name in self.constant() if name not in excluded and self._is_evident(name)
        )

    def _is_evident(self, name: str) -> bool:
        """A cell of one row is no evidence, and a few cells of two rows may agree by chance."""
        counts, values = self.counts[self.counts > 1], self.low[name][self.counts > 1]
        if len(np.unique(values)) < 2:
            return False
        shares = np.bincount(pd.factorize(values)[0], counts) / counts.sum()
        return self.is_replicated or bool((shares @ shares) ** np.sum(counts - 1) < _CHANCE)


def _stacked(first: Values, second: Values) -> Values:
    return {name: np.append(values, second[name]) for name, values in first.items()}


def _candidates(
    rows: Source[Values], factors: Sequence[str], names: Sequence[str]
) -> Iterator[frozenset[str]]:
    """Combinations of factors that determine a column in a sample, which spares the rest a pass."""
    if len(factors) < 2 or len(names) < 3:
        return
    sample = rows.reduce(_sampled, lambda first, second: _sampled(_stacked(first, second)))
    constant: dict[frozenset[str], set[str]] = {}
    for size in range(1, _MOST_JOINED + 1):
        if math.comb(len(factors), size) > _MOST_COMBINATIONS:
            return
        for chosen in itertools.combinations(factors, size):
            own, found = frozenset(chosen), _Tally.of(sample, chosen, names)
            constant[own] = set(found.constant())
            by_fewer = {name for left in own for name in constant.get(own - {left}, ())}
            if found.determined(by_fewer):
                yield own


def _sampled(rows: Values) -> Values:
    n_rows = len(next(iter(rows.values())))
    chosen = np.random.default_rng(0).choice(n_rows, min(n_rows, _SAMPLE), replace=False)
    return {name: values[chosen] for name, values in rows.items()}


def _determined_by_fewer(
    factors: frozenset[str], tables: Mapping[frozenset[str], CrossTable]
) -> set[str]:
    return {name for own, table in tables.items() if own < factors for name in table.determined}


def _with_interchangeable(
    table: CrossTable, tables: Mapping[frozenset[str], CrossTable]
) -> CrossTable:
    def replaces(name: str, factor: str) -> bool:
        swapped = tables.get(frozenset(table.factors) - {factor} | {name})
        return len(table.factors) > 1 and swapped is not None and factor in swapped.determined

    names = (n for n in table.determined if any(replaces(n, factor) for factor in table.factors))
    return replace(table, interchangeable=tuple(names))
