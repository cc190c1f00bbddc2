"""The contrasts and tests of each variable, for the table of a paper."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from splinefit.arrays import Booleans
from splinefit.data.columns import Column, Table
from splinefit.designs.design import variables_of
from splinefit.designs.histories import entries_of
from splinefit.designs.marginals import stored
from splinefit.fitting.model import FittedModel
from splinefit.inference.bands import Band
from splinefit.inference.degeneracy import is_separated
from splinefit.inference.estimates import Estimates, only_known
from splinefit.inference.intervals import Columns
from splinefit.prediction.averages.grid import AveragedGrid, subgroups_among
from splinefit.prediction.averages.population import Population
from splinefit.prediction.averages.setting import Setting
from splinefit.prediction.contrasts import Measure, default_reference
from splinefit.prediction.effects.comparisons import Pieces, quartiles
from splinefit.prediction.effects.steps import Step, is_straight
from splinefit.prediction.effects.subgroups import heterogeneity_test
from splinefit.prediction.effects.variable_tests import (
    VariableTests,
    interaction_test,
    tests_of_variable,
)
from splinefit.prediction.exposures import exposures_of
from splinefit.prediction.extrapolation import is_contradictory, is_in_empty_cell, warn_of_levels
from splinefit.prediction.grids import cross
from splinefit.prediction.predictions import warn_of_extrapolation
from splinefit.prediction.reference_grid import Axis, ReferenceGrid, terms_for
from splinefit.prediction.survival.hazards import typical_times, varying_time
from splinefit.records import record
from splinefit.terms.term import Term
from splinefit.terms.variables import columns_of

_MOST_STRATA = 6
_UNBOUNDED_ERROR = 20.0
"""On the link scale. Under separation, only the fitter's ridge keeps such a contrast finite."""


@record
class EffectChoices:
    """The user's own values, by column."""

    at: Mapping[str, Column]
    ref: Mapping[str, Column]
    given: Mapping[str, Column]
    measure: Measure
    level: float
    by: Mapping[str, Column]
    steps: Mapping[str, Step]
    population: Population | None
    only: str = ""
    """The one variable of the table, if it is not to have all."""


@record
class Effect:
    """Some `rows` compared with those `against`, which differ in the column `name`."""

    name: str
    rows: Table
    against: Table
    others: tuple[str, ...]
    """The other columns on which the results depend."""
    strata: tuple[str, ...]
    """Those of them that were named."""
    found: Estimates
    """On the measure's working scale."""
    results: Columns
    step: Step | None
    is_from_anywhere: bool
    """Whether the step has no one start: it is the same from all, or starts at each row's own."""


@record
class VariableEffects:
    """An effect for each stratum of one variable, and its tests."""

    name: str
    effects: list[Effect]
    tests: VariableTests
    p_interaction: float = np.nan
    p_heterogeneity: float = np.nan


def contrasted_terms(model: FittedModel) -> list[Term]:
    """A column with lags, or a matrix, is moved at all of them together."""
    terms = (term for term in model.predictor.terms if not term.is_random)
    return [term for term in terms if term.is_along_variables or entries_of([term])]


def effects_of(model: FittedModel, choices: EffectChoices) -> Iterator[VariableEffects]:
    """In the order of the formula."""
    terms, measure = contrasted_terms(model), choices.measure
    names = set(columns_of(variables_of(terms))) - {varying_time(model)}
    # An offset stays fixed even if it shares a variable, so that ratios are of rates.
    has_offsets = measure.scale == "response" and not measure.is_averaged
    whole = ReferenceGrid.of(model, terms_for(model, ()), (), offsets=has_offsets)
    for name in (name for name in model.specification.columns if name in names):
        if choices.only not in ("", name):
            continue
        own = [term for term in terms if name in term.data_columns]
        effects = list(_effects(whole, name, own, choices))
        found = VariableEffects(name, effects, tests_of_variable(model, name, own))
        if by := [other for other in choices.by if other != name and interacts(own, other)]:
            p_interaction = interaction_test(model, name, by, own)
            p_heterogeneity = _heterogeneity(model, effects, choices)
            found = replace(found, p_interaction=p_interaction, p_heterogeneity=p_heterogeneity)
        yield found


def interacts(terms: Iterable[Term], other: str) -> bool:
    return any(other in term.data_columns for term in terms)


def _effects(
    whole: ReferenceGrid, name: str, terms: list[Term], choices: EffectChoices
) -> Iterator[Effect]:
    model, step = whole.model, choices.steps.get(name)
    plain, strata = _strata(whole, name, terms, choices)
    axis = plain.axes[name]
    is_shifted = bool(step and choices.population) and name not in choices.ref
    is_shifted &= name not in exposures_of(model)
    grid = _as_measured(replace(whole, named=plain.named), name, choices, is_shifted=is_shifted)
    others = tuple(other for other in grid.shown if other != name)
    for rows, reference in _comparisons(plain, name, strata, choices):
        is_known = _is_known(plain, terms, rows, name, reference)
        if step and is_shifted:
            rows = rows.with_columns({name: axis.marginal.like([step.size])})
            reference = axis.marginal.like([0.0])
        against = grid.moved(rows, name, reference)
        is_line = bool(step) and not choices.population and is_straight(grid, rows, axis)
        if not (is_shifted or is_line):
            for side in (rows, against):
                grid.require_defined(side)
            warn_of_levels(grid, rows, grid.shown, against)
            if step:
                warn_of_extrapolation(model.design, Table({name: rows[name]}, 1))
        found = grid.differences(rows, name, reference)
        results = _reported(model, only_known(found, is_known), choices)
        named, is_free = tuple(strata.columns), is_shifted or is_line
        yield Effect(name, rows, against, others, named, found, results, step, is_free)


def _as_measured(
    grid: ReferenceGrid, name: str, choices: EffectChoices, *, is_shifted: bool
) -> ReferenceGrid:
    if choices.population:
        by = {other: values for other, values in choices.by.items() if other != name}
        by = {other: values for other, values in by.items() if other in grid.named}
        setting = Setting.of(grid, subgroups_among(grid, by), [name] * is_shifted)
        grid = AveragedGrid.over(grid, choices.population, replace(setting, moves_offsets=False))
    return grid.changing_with(name, choices.measure.working_scale)


def _is_known(
    grid: ReferenceGrid, terms: list[Term], rows: Table, name: str, reference: Column
) -> Booleans:
    # With no edf, other terms take all its effect, unless a shape holds it flat.
    is_fitted = any(grid.model.edf_of(term) or term.has_shape for term in terms)
    is_known = np.full(rows.n_rows, is_fitted)
    if is_separated(grid.model).any():
        is_known &= ~(grid.differences(rows, name, reference).std_errors() >= _UNBOUNDED_ERROR)
    return is_known


def _reported(model: FittedModel, found: Estimates, choices: EffectChoices) -> Columns:
    return choices.measure.reported(Band(choices.level).around(model, found, tested=True))


def _heterogeneity(model: FittedModel, effects: list[Effect], choices: EffectChoices) -> float:
    """Rows are alike if they compare the same values, at the same values of other strata."""
    kinds: list[Hashable] = []
    for effect in effects:
        named = [other for other in effect.strata if other not in choices.by]
        sides = [effect.against[effect.name], *(effect.rows[n] for n in (effect.name, *named))]
        kinds += zip(*map(stored, sides), strict=True)
    found = Estimates.stacked([effect.found for effect in effects])
    is_known = ~np.isnan(np.concatenate([effect.results["estimate"] for effect in effects]))
    return heterogeneity_test(model, only_known(found, is_known), kinds)


def _strata(
    whole: ReferenceGrid, name: str, terms: list[Term], choices: EffectChoices
) -> tuple[ReferenceGrid, Table]:
    """The grid for one column, and values of those that interact with it, if they have few.

    An average has no strata but those that were asked for.
    """
    grid = replace(whole, named=frozenset([name])).changing_with(name)
    followers, partners = grid.followers(name), columns_of(variables_of(terms))
    is_linear = choices.measure.scale == "link" and not choices.population
    matter = [other for other in (grid.columns if is_linear else whole.axes) if other != name]
    values = {n: own for n, own in choices.by.items() if n in matter and n not in followers}
    values |= {other: choices.given[other] for other in matter if other in choices.given}
    for other in () if choices.population else partners:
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
    if axis.name == varying_time(grid.model):
        return axis.marginal.like(typical_times(grid.model))
    some = compared.groups().take(slice(_MOST_STRATA))
    rows = grid.rows(cross({compared.name: some}), along=compared.name)
    for pieces in (Pieces.along(grid, row, axis) for row in rows.each_row()):
        if pieces.are_bins:
            return axis.marginal.like(pieces.bins())
    return None


def has_steps(model: FittedModel, name: str) -> bool:
    """Whether the effect of a column can be given per unit, as that of a factor or bins cannot."""
    grid = ReferenceGrid.of(model, terms_for(model, ()), [name], offsets=False).changing_with(name)
    axis = grid.axes[name]
    if axis.is_discrete:
        return False
    return not Pieces.along(grid, grid.rows(cross({name: axis.typical()}), name), axis).are_bins


def _comparisons(
    grid: ReferenceGrid, name: str, strata: Table, choices: EffectChoices
) -> list[tuple[Table, Column]]:
    """For each stratum, rows and their references: those that exist, unless none does."""
    axis, is_chosen = grid.axes[name], name in choices.at or name in choices.ref
    every, existing = [], []
    for stratum in strata.each_row():
        at, reference = _ends(grid, axis, stratum, choices)
        rows = _rows(grid, stratum, name, at)
        every.append((rows, reference))
        exists = _exists(grid, rows, name) & _exists(grid, grid.moved(rows, name, reference), name)
        if exists.any():
            existing.append((rows.take(exists), reference.take(exists)))
    return every if is_chosen or not existing else existing


def _rows(grid: ReferenceGrid, stratum: Table, name: str, values: Column) -> Table:
    repeated = stratum.take(np.zeros(len(values), dtype=np.intp))
    return grid.rows(repeated.with_columns({name: values}), along=name)


def _exists(grid: ReferenceGrid, rows: Table, name: str) -> Booleans:
    return ~(is_in_empty_cell(grid, rows) | is_contradictory(grid, rows, (), name))


def _ends(
    grid: ReferenceGrid, axis: Axis, stratum: Table, choices: EffectChoices
) -> tuple[Column, Column]:
    """The values to compare, and the reference of each."""
    name, like = axis.name, axis.marginal.like
    if step := choices.steps.get(name):
        start = choices.ref.get(name, axis.typical())
        return like(stored(start) + step.size), start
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
