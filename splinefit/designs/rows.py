"""A chunk of the model matrices X, one a linear predictor, and the products that fitting takes.

A value for each observation has a leading axis for the linear predictors, and a weight has two.
"""

import itertools
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse

from splinefit.arrays import Floats, Integers
from splinefit.linalg import Bordered, CrossedBordered, GroupBlocks, sums_by, weighted_square
from splinefit.records import record
from splinefit.terms.compiled.runs import Runs


class Rows(Protocol):
    def times(self, coefficients: Floats) -> Floats:
        """X b."""

    def transpose_times(self, values: Floats) -> Floats:
        """X' v, summed over the linear predictors."""

    def cross(self, weights: Floats) -> Bordered:
        """X' diag(w) X, summed over the pairs of them."""

    def quadratic(self, matrix: Bordered) -> Floats:
        """The diagonal of X M X', for each pair."""

    def paired(self, later: Integers, own: Floats, before: Floats) -> "Rows":
        """A row for each of `later`: `own` times that row, plus `before` times the one before it.

        The two must be in the same group of any term that is held by its groups.
        """


@record
class DenseRows:
    """For each linear predictor, its `columns` as rows, and their `positions` among all `size`."""

    columns: tuple[Floats, ...]
    positions: tuple[slice | Integers, ...]
    size: int

    @classmethod
    def of(cls, columns: Floats, positions: tuple[slice | Integers, ...]) -> "DenseRows":
        return cls(tuple(columns[own] for own in positions), positions, len(columns))

    def times(self, coefficients: Floats) -> Floats:
        pairs = zip(self.positions, self.columns, strict=True)
        return np.array([coefficients[own].dot(columns) for own, columns in pairs])

    def transpose_times(self, values: Floats) -> Floats:
        sums = np.empty(self.size)
        for own, columns, row in zip(self.positions, self.columns, values, strict=True):
            sums[own] = columns @ row
        return sums

    def cross(self, weights: Floats) -> Bordered:
        whole = np.empty((self.size, self.size))
        for a, columns in enumerate(self.columns):
            whole[self._cells(a, a)] = weighted_square(columns, weights[a, a])
            for b in range(a):
                mixed = (columns * weights[a, b]) @ self.columns[b].T
                whole[self._cells(a, b)], whole[self._cells(b, a)] = mixed, mixed.T
        return Bordered.of(whole)

    def quadratic(self, matrix: Bordered) -> Floats:
        count = len(self.columns)
        forms = np.empty((count, count, self.columns[0].shape[1]))
        for a, b in itertools.combinations_with_replacement(range(count), 2):
            moved = matrix.corner[self._cells(a, b)] @ self.columns[b]
            forms[a, b] = forms[b, a] = np.einsum("ij,ij->j", moved, self.columns[a])
        return forms

    def paired(self, later: Integers, own: Floats, before: Floats) -> "DenseRows":
        columns = tuple(_paired(columns, later, own, before) for columns in self.columns)
        return replace(self, columns=columns)

    def _cells(self, a: int, b: int) -> tuple[slice | Integers, slice | Integers]:
        rows = self.positions[a]
        return rows if isinstance(rows, slice) else rows[:, None], self.positions[b]


def _paired(columns: Floats, later: Integers, own: Floats, before: Floats) -> Floats:
    if len(later) and later[0] > 0 and later[-1] - later[0] == len(later) - 1:  # one series
        now, earlier = columns[:, later[0] : later[-1] + 1], columns[:, later[0] - 1 : later[-1]]
    else:
        now, earlier = columns.take(later, axis=1), columns.take(later - 1, axis=1)
    if (own == 1).all() and (before == -1).all():
        return now - earlier
    return now * own + earlier * before


@record
class SparseRows:
    """One linear predictor's dense columns, then local functions, of which each row has a few."""

    dense: DenseRows
    local: Runs

    def times(self, coefficients: Floats) -> Floats:
        dense, local = coefficients[: self.dense.size], coefficients[self.dense.size :]
        return self.dense.times(dense) + self.local.times(local)

    def transpose_times(self, values: Floats) -> Floats:
        local = self.local.transpose_times(values[0])
        return np.concatenate([self.dense.transpose_times(values), local])

    def cross(self, weights: Floats) -> Bordered:
        size = self.dense.size
        whole = np.empty((size + self.local.size,) * 2)
        whole[:size, :size] = self.dense.cross(weights).corner
        whole[size:, size:] = self.local.cross(weights[0, 0])
        for j, column in enumerate(self.dense.columns[0]):
            whole[j, size:] = whole[size:, j] = self.local.transpose_times(weights[0, 0] * column)
        return Bordered.of(whole)

    def quadratic(self, matrix: Bordered) -> Floats:
        size, whole = self.dense.size, matrix.corner
        forms = self.dense.quadratic(Bordered.of(whole[:size, :size]))
        for column, mixed in zip(self.dense.columns[0], whole[:size, size:], strict=True):
            forms += column * self.local.times(2 * mixed)
        return forms + self.local.quadratic(whole[size:, size:])

    def paired(self, later: Integers, own: Floats, before: Floats) -> "SparseRows":
        runs, sides = self.local, ((later, own), (later - 1, before))
        starts = np.concatenate([runs.starts.take(at, axis=1) for at, _ in sides])
        values = np.concatenate([runs.values.take(at, axis=1) * by[:, None] for at, by in sides])
        return SparseRows(self.dense.paired(later, own, before), Runs(starts, values, runs.size))


@record
class GroupedRows:
    """Dense columns, then a few for each of `n_groups`, of which each observation is in one."""

    dense: DenseRows
    groups: Integers
    effects: Floats
    """What multiplies each of a group's coefficients."""
    n_groups: int
    predictors: tuple[int, ...]
    """The one that each of those is in."""

    def times(self, coefficients: Floats) -> Floats:
        dense, grouped = np.split(coefficients, [self.dense.size])
        eta = self.dense.times(dense)
        for (k, effect), own in zip(self.each, grouped.reshape(-1, self.n_groups), strict=True):
            eta[k] += effect * own[self.groups]
        return eta

    def transpose_times(self, values: Floats) -> Floats:
        by_group = [self._sums(effect * values[k]) for k, effect in self.each]
        return np.concatenate([self.dense.transpose_times(values), *by_group])

    def cross(self, weights: Floats) -> Bordered:
        width, dense = len(self.effects), self.dense
        border = np.empty((width, self.n_groups, dense.size))
        blocks = np.empty((width, width, self.n_groups))
        by_row = [np.ascontiguousarray(columns.T) for columns in dense.columns]
        for a, (k, effect) in enumerate(self.each):
            weighted = effect * weights[k]
            for at, columns, own in zip(dense.positions, by_row, weighted, strict=True):
                border[a][:, at] = self.membership(own).T @ columns
            for b, (other, second) in enumerate(self.each[: a + 1]):
                blocks[a, b] = blocks[b, a] = self._sums(weighted[other] * second)
        stacked = border.reshape(width * self.n_groups, dense.size)
        return Bordered(dense.cross(weights).corner, stacked, GroupBlocks(blocks))

    def quadratic(self, matrix: Bordered) -> Floats:
        dense, borders = self.dense, np.split(matrix.border, len(self.effects))
        forms = dense.quadratic(matrix)
        for (own, effect), border, blocks in zip(
            self.each, borders, matrix.groups.values, strict=True
        ):
            for k, (at, columns) in enumerate(zip(dense.positions, dense.columns, strict=True)):
                mixed = effect * np.einsum("ij,ji->i", border[:, at][self.groups], columns)
                forms[own, k] += mixed
                forms[k, own] += mixed
            for (k, second), entries in zip(self.each, blocks, strict=True):
                forms[own, k] += effect * second * entries[self.groups]
        return forms

    def paired(self, later: Integers, own: Floats, before: Floats) -> "GroupedRows":
        effects = _paired(self.effects, later, own, before)
        dense = self.dense.paired(later, own, before)
        return replace(self, dense=dense, groups=self.groups[later], effects=effects)

    @property
    def each(self) -> list[tuple[int, Floats]]:
        return list(zip(self.predictors, self.effects, strict=True))

    def _sums(self, values: Floats) -> Floats:
        return sums_by(self.groups, values, self.n_groups)

    def membership(self, values: Floats) -> sparse.csr_array:
        starts = np.arange(len(values) + 1)
        return sparse.csr_array((values, self.groups, starts), shape=(len(values), self.n_groups))


class Entry(NamedTuple):
    """For each observation, one entry of a linear predictor's sparse columns."""

    predictor: int
    columns: Integers
    values: Floats


@record
class CrossedRows:
    """Between the dense columns and the groups', `size` more of which each row has a few."""

    others: GroupedRows
    entries: tuple[Entry, ...]
    size: int

    def times(self, coefficients: Floats) -> Floats:
        eta, own = self.others.times(np.delete(coefficients, self._at)), coefficients[self._at]
        for k, columns, values in self.entries:
            eta[k] += values * own[columns]
        return eta

    def transpose_times(self, values: Floats) -> Floats:
        own = sum(Z.T @ values[k] for k, Z in self._matrices().items())
        return np.insert(self.others.transpose_times(values), self._at.start, own)

    def cross(self, weights: Floats) -> CrossedBordered:
        grouped, dense, matrices = self.others, self.others.dense, self._matrices()
        weighted = [self._weighted(own) for own in weights]
        mixed = np.empty((self.size, dense.size))
        for at, columns, WZ in zip(dense.positions, dense.columns, weighted, strict=True):
            mixed[:, at] = WZ.T @ columns.T
        own = sum(Z.T @ weighted[k] for k, Z in matrices.items())
        of_groups = [grouped.membership(effect).T @ weighted[k] for k, effect in grouped.each]
        crossed = sparse.vstack([sparse.csr_array(mixed.T), own, *of_groups], format="csr")
        rest = grouped.cross(weights)
        return CrossedBordered(np.vstack([rest.corner, mixed]), rest.border, rest.groups, crossed)

    def quadratic(self, matrix: Bordered) -> Floats:
        grouped, dense, (start, stop) = (
            self.others,
            self.others.dense,
            (self._at.start, self._at.stop),
        )
        corner, mixed = np.split(matrix.corner[:, :start], [start])
        forms = grouped.quadratic(Bordered(corner, matrix.border[:, :start], matrix.groups))
        halves = np.zeros_like(forms)
        for own, columns, values in self.entries:
            for k, (at, X) in enumerate(zip(dense.positions, dense.columns, strict=True)):
                halves[own, k] += values * np.einsum("ij,ji->i", mixed[:, at][columns], X)
            for k, rows, second in self.entries:
                halves[own, k] += values * second * matrix.pick(start + rows, start + columns) / 2
            for a, (k, effect) in enumerate(grouped.each):
                rows = stop + a * grouped.n_groups + grouped.groups
                halves[own, k] += values * effect * matrix.pick(rows, start + columns)
        return forms + halves + halves.swapaxes(0, 1)

    def paired(self, later: Integers, own: Floats, before: Floats) -> "CrossedRows":
        entries = tuple(
            Entry(k, columns[at], values[at] * times)
            for k, columns, values in self.entries
            for at, times in ((later, own), (later - 1, before))
        )
        return CrossedRows(self.others.paired(later, own, before), entries, self.size)

    @property
    def _at(self) -> slice:
        return slice(self.others.dense.size, self.others.dense.size + self.size)

    def _matrices(self) -> dict[int, sparse.csr_array]:
        """The sparse columns of each linear predictor that has any."""
        predictors = sorted({entry.predictor for entry in self.entries})
        return {k: self._matrix([e for e in self.entries if e.predictor == k]) for k in predictors}

    def _weighted(self, weights: Floats) -> sparse.csr_array:
        """Their sum over the linear predictors, each with a row of weights."""
        return self._matrix(
            [e._replace(values=e.values * weights[e.predictor]) for e in self.entries]
        )

    def _matrix(self, entries: list[Entry]) -> sparse.csr_array:
        _, columns, values = zip(*entries, strict=True)
        n_rows = len(self.others.groups)
        starts = len(entries) * np.arange(n_rows + 1)
        parts = np.column_stack(values).ravel(), np.column_stack(columns).ravel(), starts
        return sparse.csr_array(parts, shape=(n_rows, self.size))
