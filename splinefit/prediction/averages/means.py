"""Means over a population at the points of a grid, with their errors by the delta method."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd
from scipy import sparse

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.data.chunks import add, each, split
from splinefit.data.columns import Table
from splinefit.designs.design import Predictor
from splinefit.designs.marginals import stored
from splinefit.fitting.model import FittedModel
from splinefit.inference.estimates import Estimates, GroupNoise
from splinefit.linalg import GroupBlocks
from splinefit.prediction.averages.population import Population
from splinefit.prediction.averages.setting import Setting
from splinefit.prediction.averages.sums import Summand, Sums, ValueAndGradient
from splinefit.records import record

_GRADIENT_CELLS = 20_000_000
"""The points of one pass, times the coefficients."""


@record
class Means:
    """At each point. They are NaN if no row is in its subgroup, or if a row is undefined."""

    estimates: Estimates
    is_estimable: Booleans
    """Whether the linear predictors of all the rows are."""
    along_null_space: Floats
    """The gradient's products with its columns."""

    def take(self, points: Integers) -> "Means":
        found, groups = self.estimates, self.estimates.groups
        groups = groups and replace(groups, own=groups.own[points], shares=groups.shares[points])
        estimates = Estimates(found.values[points], found.root[points], groups)
        return Means(estimates, self.is_estimable[points], self.along_null_space[points])


def means_over(
    model: FittedModel,
    predictors: Sequence[Predictor],
    quantity: ValueAndGradient,
    population: Population,
    setting: Setting,
    points: Table,
) -> Means:
    """Of a `quantity` of these `predictors`. The rows are taken as fixed."""
    design, null_space = model.design, model.posterior.null_space
    summand = Summand(
        quantity,
        tuple(_within(own, population, setting) for own in predictors),
        design.slices,
        model.posterior.coefficients,
        np.empty((design.size, 0)) if null_space is None else null_space,
        setting,
        points,
    )
    batches = split(points, max(_GRADIENT_CELLS // design.size, 1))
    return joined_means(
        [_in_one_pass(model, replace(summand, points=b), population) for b in batches]
    )


def _within(predictor: Predictor, population: Population, setting: Setting) -> Predictor:
    """Without the random effects of any groups that the rows do not have."""
    kept = (
        term
        for term in predictor.all_terms
        if all(
            set(v.columns) <= set(population.columns) or setting.moves([v])
            for v in term.group_variables * term.is_random
        )
        and set(term.data_columns) <= {*population.columns, *setting.moving}
    )
    return replace(predictor, all_terms=tuple(kept))


def _in_one_pass(model: FittedModel, summand: Summand, population: Population) -> Means:
    names, points = summand.setting.subgroups, summand.points
    subgroups = _keys(points, names).unique()
    members = _members(subgroups, points, names)
    summands = {i: replace(summand, points=points.take(own)) for i, own in members.items()}

    def of_part(table: Table) -> dict[int, Sums]:
        found = {}
        for i, rows in _members(subgroups, table, names).items():
            chunks = split(table.take(rows) if names else table, summands[i].chunk_rows)
            found[i] = Sums(*reduce(add, each(summands[i].over, chunks)))
        return found

    def merge(first: dict[int, Sums], second: dict[int, Sums]) -> dict[int, Sums]:
        both = {i: Sums(*add(first[i], second[i])) for i in first.keys() & second.keys()}
        return first | second | both

    n_points = points.n_rows
    values, is_estimable = np.full(n_points, np.nan), np.ones(n_points, dtype=bool)
    gradient, errors = np.zeros((n_points, model.design.size)), []
    for i, sums in population.rows.reduce(of_part, merge).items():
        values[members[i]] = np.where(sums.n_undefined, np.nan, sums.values / sums.weight)
        is_estimable[members[i]] = sums.n_inestimable == 0
        gradient[members[i]] = summands[i].gradient(sums)
        errors += [(members[i], own / sums.weight) for own in sums.of_errors]
        if sums.of_extra.size and (extra_root := model.covariance.extra_root) is not None:
            errors += [(members[i], sums.of_extra @ extra_root / sums.weight)]
    found = _estimates(model, values, gradient)
    for at, own in errors:
        found.root[at, found.root.shape[1] - own.shape[1] :] += own * model.covariance.scale**0.5
    found.root[np.isnan(values)] = np.nan
    return Means(found, is_estimable, gradient @ summand.null_space)


def _keys(table: Table, names: Sequence[str]) -> pd.MultiIndex:
    columns = [stored(table[name]) for name in names]
    return pd.MultiIndex.from_arrays(columns or [np.zeros(min(table.n_rows, 1))])


def _members(subgroups: pd.MultiIndex, table: Table, names: Sequence[str]) -> dict[int, Integers]:
    """The positions in each subgroup that has some."""
    if not names:
        return {0: np.arange(table.n_rows)} if table.n_rows else {}
    codes = subgroups.get_indexer(_keys(table, names))
    order = np.argsort(codes, kind="stable")
    ends = np.searchsorted(codes[order], np.arange(len(subgroups) + 1))
    return {i: order[ends[i] : ends[i + 1]] for i in range(len(subgroups)) if ends[i] < ends[i + 1]}


def _estimates(model: FittedModel, values: Floats, gradient: Floats) -> Estimates:
    root, sd, groups = model.covariance.root, np.sqrt(model.covariance.scale), None
    if size := root.groups.size:
        own = GroupBlocks(sd * root.groups.values).left_times(sparse.csr_array(gradient[:, -size:]))
        groups = GroupNoise(own, np.zeros(len(values)), np.zeros(size))
    return Estimates(values, sd * root.transpose_times(gradient.T).T, groups)


def joined_means(batches: Sequence[Means]) -> Means:
    return Means(
        Estimates.stacked([own.estimates for own in batches]),
        np.concatenate([own.is_estimable for own in batches]),
        np.vstack([own.along_null_space for own in batches]),
    )
