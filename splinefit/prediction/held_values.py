"""Values for the columns that a question does not name, such that each row could exist."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.designs.cross_tables import CrossTable, Values
from splinefit.designs.marginals import Marginal, stored
from splinefit.fitting.model import FittedModel


def values_of(rows: Table) -> dict[str, Floats]:
    return {name: stored(column) for name, column in rows.columns.items()}


def held_values(
    model: FittedModel, named: Values, n_rows: int, others: Mapping[str, bool]
) -> dict[str, Floats]:
    """Of the `others`, which say whether each is a factor.

    A column that the named or held factors determine follows them, and is NaN if their cell is
    empty. Any other factor is at its commonest level that fits, and a number at its median.
    """
    tables, marginals, known = model.cross_tables, model.marginals, dict(named)
    joined = {
        name
        for table in tables
        if len(table.factors) > 1 and table.factors.keys() <= {*named, *others}
        for name in table.determined
    }
    # A class is chosen before its school, and two factors before the one that joins them.
    factors = sorted(
        (name for name in others if others[name]),
        key=lambda name: (name in joined, -marginals[name].n_distinct),
    )
    _follow(tables, known, others)
    for name in factors:
        if name not in known:
            known[name] = _commonest_that_fits(name, marginals[name], tables, known, n_rows)
            _follow(tables, known, others)
    return {
        name: known[name] if name in known else stored(marginals[name].typical()).repeat(n_rows)
        for name in others
    }


def _follow(
    tables: Sequence[CrossTable], known: dict[str, Floats], wanted: Collection[str]
) -> None:
    while found := {
        name: table
        for table in reversed(tables)
        if table.factors.keys() <= known.keys()
        for name in table.determined
        if name in wanted and name not in known
    }:
        known |= {name: table.ranges_of(name, known)[0] for name, table in found.items()}


def _commonest_that_fits(
    name: str, marginal: Marginal, tables: Sequence[CrossTable], known: Values, n_rows: int
) -> Floats:
    """One level for all the rows, unless it is nested in a column that differs between them."""
    levels = stored(marginal.values)[np.argsort(-marginal.counts, kind="stable")]
    nested = None
    for table in (table for table in tables if name in table.factors):
        cells = {**table.factors, **{other: table.low[other] for other in table.determined}}
        if shared := [other for other in cells if other in known]:
            of_cells, of_rows = _index(cells, shared), _index(known, shared)
            fits = np.isin(levels, cells[name][of_cells.isin(of_rows.unique())])
            levels = levels[fits] if fits.any() else levels
            nested = (cells[name], of_cells, of_rows) if len(table.factors) == 1 else nested
    if nested is None:
        return levels[:1].repeat(n_rows)
    own, of_cells, of_rows = nested
    ranks = pd.Index(levels).get_indexer(pd.Index(own))
    best = pd.Series(ranks, of_cells)[ranks >= 0].sort_values()
    best = best[~best.index.duplicated()]
    return levels[np.append(best.to_numpy(), 0)[best.index.get_indexer(of_rows)]]


def _index(values: Values, names: Sequence[str]) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([values[name] for name in names])


def followers(
    model: FittedModel, name: str, columns: Collection[str], named: Collection[str]
) -> Iterator[tuple[str, CrossTable]]:
    """In turn, the `columns` that must change when this one does, each with its cross table.

    In a crossover trial, the sequence and the treatment determine the period. But the design is
    there to tell the treatment from the period, so an interchangeable column stays as it is.
    """
    changed, settled = [name], {name, *named}
    for cause in changed:
        for table in model.cross_tables:
            if cause in table.factors and table.factors.keys() <= set(columns):
                moving = set(table.determined) - set(table.interchangeable) - settled
                for other in (other for other in columns if other in moving):
                    changed.append(other)
                    settled |= {other, *table.factors}
                    yield other, table
