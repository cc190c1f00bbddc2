"""The contrasts and tests of each variable, for the table of a paper."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from splinefit.arrays import Booleans
from splinefit.data.columns import Column, Table
from splinefit.designs.design import variables_of
from splinefit.designs.histories import entries_of
from splinefit.designs.marginals import stored
from splinefit.fitting.model import FittedModel
from splinefit.inference.degeneracy import is_separated
from splinefit.inference.intervals import Columns, critical_value, interval, with_tests
from splinefit.prediction.contrasts import as_ratios, default_reference
from splinefit.prediction.effects.comparisons import Pieces, quartiles
from splinefit.prediction.effects.variable_tests import VariableTests, tests_of_variable
from splinefit.prediction.extrapolation import is_contradictory, is_in_empty_cell, warn_of_levels
from splinefit.prediction.grids import cross
from splinefit.prediction.reference_grid import Axis, ReferenceGrid, terms_for, with_column
from splinefit.terms.term import Term
from splinefit.terms.variables import columns_of

_MOST_STRATA = 6
_UNBOUNDED_ERROR = 20.0
"""On the link scale. Under separation, only the fitter's ridge keeps such a contrast finite."""


@dataclass(frozen=True, eq=False)
class EffectChoices:
    """The user's own values, by column."""

    at: Mapping[str, Column]
    ref: Mapping[str, Column]
    given: Mapping[str, Column]
    exponentiate: bool
    level: float


@dataclass(frozen=True, eq=False)
class Effect:
    """Some `rows` compared with those `against`, which differ in the column `name`."""

    name: str
    rows: Table
    against: Table
    others: tuple[str, ...]
    """The other columns on which the results depend."""
    results: Columns
    tests: VariableTests
    n_inestimable: int


def contrasted_terms(model: FittedModel) -> list[Term]:
    """A column with lags, or a matrix, is moved at all of them together."""
    terms = (term for term in model.predictor.terms if not term.is_random)
    return [term for term in terms if term.is_along_variables or entries_of([term])]


def effects_of(model: FittedModel, choices: EffectChoices) -> Iterator[Effect]:
    """In the order of the formula, one for each variable and stratum."""
    terms = contrasted_terms(model)
    names = columns_of(variables_of(terms))
    # An offset stays fixed even if it shares a variable, so that ratios are of rates.
    whole = ReferenceGrid.of(model, terms_for(model, ()), (), offsets=False)
    for name in (name for name in model.specification.columns if name in names):
        own = [term for term in terms if name in term.data_columns]
        tests = tests_of_variable(model, name, own)
        grid, strata = _strata(whole, name, own, choices.given)
        others = tuple(other for other in grid.columns if other != name)
        for rows, reference in _comparisons(grid, name, strata, choices):
            against = grid.moved(rows, name, reference)
            for side in (rows, against):
                grid.require_defined(side)
            warn_of_levels(grid, rows, grid.columns, against)
            found = grid.differences(rows, name, reference)
            columns = interval(
                found.values, found.std_errors(), critical_value(choices.level, model.test_df)
            )
            results = _reported(model, own, with_tests(columns, model.test_df), choices)
            n_inestimable = int(np.isnan(found.values).sum())
            yield Effect(name, rows, against, others, results, tests, n_inestimable)


def _reported(
    model: FittedModel, terms: list[Term], columns: Columns, choices: EffectChoices
) -> Columns:
    # With no edf, other terms take all its effect.
    is_known = np.full(len(columns["estimate"]), any(model.edf_of(term) for term in terms))
    if is_separated(model).any():
        is_known &= columns["std_error"] < _UNBOUNDED_ERROR
    columns = {key: np.where(is_known, values, np.nan) for key, values in columns.items()}
    return as_ratios(model, columns) if choices.exponentiate else columns


def _strata(
    whole: ReferenceGrid, name: str, terms: list[Term], given: Mapping[str, Column]
) -> tuple[ReferenceGrid, Table]:
    """The grid for one column, and values of those that interact with it, if they have few."""
    grid = replace(whole, named=frozenset([name])).changing_with(name)
    followers, partners = grid.followers(name), columns_of(variables_of(terms))
    values = {other: given[other] for other in grid.columns if other in given and other != name}
    for other in partners:
        if other not in (name, *followers, *values):
            levels = _levels(grid, grid.axes[other], grid.axes[name])
            if levels and math.prod(map(len, values.values())) * len(levels) <= _MOST_STRATA:
                values[other] = levels
    grid = replace(whole, named=frozenset([name, *values])).changing_with(name)
    return grid, cross(dict(reversed(values.items())))


def _levels(grid: ReferenceGrid, axis: Axis, compared: Axis) -> Column | None:
    """Of a factor, or of a number that the terms use only in bins."""
    if axis.is_discrete:
        return axis.marginal.values
    some = compared.groups().take(slice(_MOST_STRATA))
    rows = grid.rows(cross({compared.name: some}), along=compared.name)
    for pieces in (Pieces.along(grid, row, axis) for row in _each(rows)):
        if pieces.are_bins:
            return axis.marginal.like(pieces.bins())
    return None


def _each(rows: Table) -> Iterator[Table]:
    return (rows.take(slice(i, i + 1)) for i in range(rows.n_rows))


def _comparisons(
    grid: ReferenceGrid, name: str, strata: Table, choices: EffectChoices
) -> list[tuple[Table, Column]]:
    """For each stratum, rows and their references: those that exist, unless none does."""
    axis, is_chosen = grid.axes[name], name in choices.at or name in choices.ref
    every, existing = [], []
    for stratum in _each(strata):
        at, reference = _ends(grid, axis, stratum, choices)
        rows = _rows(grid, stratum, name, at)
        every.append((rows, reference))
        exists = _exists(grid, rows, name) & _exists(grid, grid.moved(rows, name, reference), name)
        if exists.any():
            existing.append((rows.take(exists), reference.take(exists)))
    return every if is_chosen or not existing else existing


def _rows(grid: ReferenceGrid, stratum: Table, name: str, values: Column) -> Table:
    repeated = stratum.take(np.zeros(len(values), dtype=np.intp))
    return grid.rows(with_column(repeated, name, values), along=name)


def _exists(grid: ReferenceGrid, rows: Table, name: str) -> Booleans:
    return ~(is_in_empty_cell(grid, rows) | is_contradictory(grid, rows, (), name))


def _ends(
    grid: ReferenceGrid, axis: Axis, stratum: Table, choices: EffectChoices
) -> tuple[Column, Column]:
    """The values to compare, and the reference of each."""
    name, like = axis.name, axis.marginal.like
    if axis.is_discrete:
        at, reference = axis.marginal.values, _baseline(grid, axis, stratum)
    else:
        pieces = Pieces.along(grid, _rows(grid, stratum, name, axis.typical()), axis)
        pairs = pieces.pairs()
        if name not in choices.at and name not in choices.ref:
            return like([pair[0] for pair in pairs]), like([pair[1] for pair in pairs])
        upper, lower = pairs[0] if pieces.are_bins else quartiles(axis)
        at, reference = like(pieces.bins() if pieces.are_bins else [upper]), like([lower])
    reference = choices.ref.get(name, reference)
    if name in choices.at:
        at = choices.at[name]
    elif len(at) > 1:
        at = at.take(stored(at) != stored(reference))
    return at, reference.take(np.zeros(len(at), dtype=np.intp))


def _baseline(grid: ReferenceGrid, axis: Axis, stratum: Table) -> Column:
    """The usual one, or else the first level that this stratum has."""
    levels, usual = axis.marginal.values, default_reference(grid.model, axis)
    found = levels.take(_exists(grid, _rows(grid, stratum, axis.name, levels), axis.name))
    return usual if len(found) < 2 or stored(usual) in stored(found) else found.take(slice(1))
