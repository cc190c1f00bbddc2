"""How the model matrix is represented while it is multiplied, and the way back to its columns.

A small model's rows are its columns as they are. A large model's splines stay in their sparse local
form, and centring, which would fill them in, is applied to the small results of a pass instead.
"""

import itertools
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from splinefit.arrays import Floats, Integers
from splinefit.data.chunks import chunk_rows
from splinefit.data.columns import Table
from splinefit.designs.design import Design
from splinefit.designs.rows import CrossedRows, DenseRows, Entry, GroupedRows, Rows, SparseRows
from splinefit.linalg import BlockDiagonal, Bordered, Kronecker
from splinefit.records import record
from splinefit.terms.compiled.runs import RUN, Runs, count_runs
from splinefit.terms.grouped.random_effects import RandomTerm
from splinefit.terms.parts import Indicators, Part
from splinefit.terms.term import Term

_SPARSE_FROM = 40_000
"""Entries of the matrix that turns local functions into columns."""


@record
class Layout:
    """The columns are multiplied by `whitening` before all else."""

    design: Design
    large: bool
    whitening: BlockDiagonal

    def rows(self, frame: Table) -> Rows:
        dense = DenseRows.of(self._dense_columns(frame), self._positions)
        if self.design.eliminated:
            grouped = self._with_groups(dense, frame)
            return self._with_crossed(grouped, frame) if self.design.crossed else grouped
        if not self._sparse:
            return dense
        return SparseRows(dense, Runs.of(self._products, frame))

    @cached_property
    def chunk_rows(self) -> int:
        """Never so few that a chunk's cross-products outweigh its rows."""
        n_dense = sum(term.size for term in self._dense)
        n_groups = self.design.size - self.design.n_dense
        return max(chunk_rows(n_dense + self._width), n_groups, min(self.design.n_dense, 1000))

    def to_rows(self, coefficients: Floats) -> Floats:
        """Coefficients for the functions that `rows` holds."""
        return self._combinations @ coefficients if self._sparse else coefficients

    def from_rows(self, sums: Floats) -> Floats:
        """Sums over the model's columns, from sums over those functions."""
        return self._combinations.T @ sums if self._sparse else sums

    def form_to_rows(self, matrix: Bordered) -> Bordered:
        return matrix.transformed(self._combinations.T) if self._sparse else matrix

    def cross_from_rows(self, cross: Bordered) -> Bordered:
        own = cross.transformed(self._combinations) if self._sparse else cross
        return own.split_at(self.design.level_positions)

    def _with_groups(self, dense: DenseRows, frame: Table) -> GroupedRows:
        terms = self.design.eliminated
        groups, effects = zip(*(self._memberships(term, frame) for term in terms), strict=True)
        predictors = [self.design.predictor_of(term) for term in terms for _ in range(term.width)]
        return GroupedRows(
            dense, groups[0], np.concatenate(effects), terms[0].n_groups, tuple(predictors)
        )

    def _with_crossed(self, grouped: GroupedRows, frame: Table) -> CrossedRows:
        entries, size = [], 0
        for term in self.design.crossed:
            groups, effects = self._memberships(term, frame)
            for effect in effects:
                entries.append(Entry(self.design.predictor_of(term), size + groups, effect))
                size += term.n_groups
        return CrossedRows(grouped, tuple(entries), size)

    def _memberships(self, term: RandomTerm, frame: Table) -> tuple[Integers, Floats]:
        groups, effects = term.memberships(frame, large=self.large)
        return groups, effects if term.whitening is None else term.whitening.T @ effects

    def _dense_columns(self, frame: Table) -> Floats:
        columns = stacked_columns(self._dense, frame, large=self.large)
        for block in self._dense_whitening:
            columns[block.at] = block.times(columns)
        return columns

    @cached_property
    def _dense_whitening(self) -> list[Kronecker]:
        """Transposed, and placed among the dense columns."""
        dense = self.design.marks(self._dense)
        return [
            replace(block, start=int(dense[: block.start].sum()))
            for block in self.whitening.T.blocks
            if dense[block.at].all()
        ]

    @cached_property
    def _positions(self) -> tuple[slice | Integers, ...]:
        """Of each linear predictor's dense columns."""
        design = self.design
        if len(design.predictors) == 1:
            return (slice(None),)
        every = (design.positions(predictor.all_terms) for predictor in design.predictors)
        return tuple(own[own < design.n_dense] for own in every)

    @cached_property
    def _sparse_by_level(self) -> list[list[Term]]:
        """The terms that stay local, if that is quicker by a rough count of nanoseconds a row."""
        if not self.large or self.design.eliminated or len(self.design.predictors) > 1:
            return []
        candidates = _by_level(term for term in self.design.all_terms if not term.is_parametric)
        chosen = [own for own in candidates if _is_sparse(own[0], len(own))]
        width = RUN * sum(count_runs(own[0].parts) for own in chosen)
        size = sum(term.size for own in chosen for term in own)
        n_dense = self.design.size - size
        as_sparse = 0.25 * width**2 + width * n_dense
        as_dense = (self.design.size**2 - n_dense**2) / 40 + 3 * size
        return chosen if as_sparse < as_dense else []

    @cached_property
    def _sparse(self) -> tuple[Term, ...]:
        return tuple(itertools.chain(*self._sparse_by_level))

    @cached_property
    def _dense(self) -> tuple[Term, ...]:
        others = (*self._sparse, *self.design.crossed, *self.design.eliminated)
        return tuple(term for term in self.design.all_terms if term not in others)

    @cached_property
    def _width(self) -> int:
        return RUN * sum(map(count_runs, self._products))

    @cached_property
    def _products(self) -> list[tuple[Part, ...]]:
        return [_joined(own) for own in self._sparse_by_level]

    @cached_property
    def _combinations(self) -> Floats:
        identity, slices = np.eye(self.design.size), self.design.slices
        dense = [identity[slices[term.label]] for term in self._dense]
        whitening = self.whitening.dense()
        local = [term.combinations @ whitening[slices[term.label]] for term in self._sparse]
        whole = np.concatenate(dense + local)
        is_full = whole.size < _SPARSE_FROM or np.count_nonzero(whole) > whole.size / 30
        return whole if is_full else sparse.csr_array(whole)


def _by_level(terms: Iterable[Term]) -> list[list[Term]]:
    """Together, those that are one smooth's copies for the levels of a factor."""

    def smooth_of(term: Term) -> object:
        return (term.own_parts, term.by.variables) if isinstance(term.by, Indicators) else term

    return [list(own) for _, own in itertools.groupby(terms, smooth_of)]


def _is_sparse(term: Term, n_copies: int) -> bool:
    return term.width < term.n_local * n_copies and term.n_local <= 4 * term.size


def _joined(copies: list[Term]) -> tuple[Part, ...]:
    """One product whose local functions are those of all the copies, so a row meets only one."""
    first, levels = copies[0], [term.by for term in copies if isinstance(term.by, Indicators)]
    if len(copies) == 1:
        return first.parts
    chosen = np.concatenate([level.chosen for level in levels])
    return (*first.own_parts, replace(levels[0], chosen=chosen))


def stacked_columns(terms: tuple[Term, ...], frame: Table, *, large: bool = False) -> Floats:
    """A row for each column of `terms`."""
    columns, start = np.empty((sum(term.size for term in terms), frame.n_rows)), 0
    for term in terms:
        term.write_columns(frame, columns[start : start + term.size], large=large)
        start += term.size
    return columns
