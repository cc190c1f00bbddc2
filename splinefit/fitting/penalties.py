"""All of a model's penalties together, as one matrix S over all its coefficients.

The search moves a *point*: the log of each free precision, and the arcsinh of any other parameter.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.designs.design import Design
from splinefit.errors import SplinefitError
from splinefit.linalg import BlockDiagonal, Cone, Kronecker, Symmetric
from splinefit.records import record
from splinefit.terms.penalties import Expanded, MatrixPenalty, SearchRange

Derivatives = tuple[Floats, Floats]
"""A gradient and a Hessian."""


@record
class PenaltyDerivatives:
    """Of S and of its log-determinant in the point, with subscripts j and k for derivatives."""

    first: BlockDiagonal
    """A stack of the S_j."""
    second: tuple[Kronecker, ...]
    """The blocks of the S_jk. Their diagonal is that of S_j if j is k, and otherwise zero."""
    log_determinant: Derivatives

    def second_forms(self, left: Floats, right: Floats) -> Floats:
        """``left @ S_jk @ right``."""
        of_blocks = (block.times(right) @ left[block.at] for block in self.second)
        return sum(of_blocks, np.diag(self.first.diagonal @ (left * right)))

    def second_traces(self, V: Symmetric) -> Floats:
        """``trace(V @ S_jk)``."""
        return sum(map(V.block_trace, self.second), np.diag(self.first.diagonal @ V.diagonal()))


class _Placed(NamedTuple):
    penalty: MatrixPenalty
    coefficients: slice
    parameters: slice

    def block(self, matrix: Floats) -> Kronecker:
        return Kronecker(self.coefficients.start, matrix, self.penalty.repeats)


@record
class Penalties:
    """The diagonal ones are one matrix, so that their number hardly costs time."""

    design: Design
    roughness: Floats
    """A row a parameter: the diagonal that it multiplies, if any."""
    matrices: tuple[_Placed, ...]
    slices: dict[str, slice]
    """Of each term's parameters, by its label. Terms that have one ``id=`` have the same."""
    given: Floats
    """Each parameter's value, or NaN if that is estimated."""
    is_precision: Booleans
    active: Booleans
    """Whether each coefficient is estimated. The others are aliased, and stay at zero."""
    cone: Cone | None = None
    """While fitting: the coefficients that give the terms their shapes."""

    @classmethod
    def of(cls, design: Design, active: Booleans) -> "Penalties":
        penalties = {term.label: term.penalty for term in design.all_terms if term.penalty}
        owners = _owners(design)
        given = np.concatenate(
            [np.empty(0), *(own.given for key, own in penalties.items() if owners[key] == key)]
        )
        roughness, is_precision = np.zeros((len(given), design.size)), np.ones(len(given), bool)
        matrices, slices, start = [], {}, 0
        for label, penalty in penalties.items():
            if owners[label] == label:
                slices[label] = slice(start, start := start + len(penalty.given))
            own = slices[label] = slices[owners[label]]
            is_precision[own] = penalty.is_precision
            roughness[own, design.slices[label]] = penalty.on_diagonal
            if isinstance(penalty, MatrixPenalty):
                matrices.append(_Placed(penalty, design.slices[label], own))
        return cls(design, roughness, tuple(matrices), slices, given, is_precision, active)

    def fixing(self, lams: dict[str, float]) -> "Penalties":
        """With a given lambda for each of these terms."""
        given = self.given.copy()
        for label, lam in lams.items():
            given[self.slices[label]] = lam
        return replace(self, given=given)

    @cached_property
    def is_free(self) -> Booleans:
        return np.isnan(self.given)

    @cached_property
    def _is_on_diagonal(self) -> Booleans:
        return (self.roughness[self.given != 0] > 0).any(axis=0)

    @cached_property
    def is_penalized(self) -> Booleans:
        held = self._is_on_diagonal.copy()
        for placed in self.matrices:
            held[placed.coefficients] = placed.penalty.is_penalized
        return held

    @cached_property
    def n_unpenalized(self) -> int:
        return int((self.active & ~self.is_penalized).sum())

    def is_diagonal(self, parameter: int) -> bool:
        """Whether it only multiplies its row of `roughness`."""
        return not any(own.start <= parameter < own.stop for _, _, own in self.matrices)

    def values(self, point: Floats) -> Floats:
        """Every parameter, given or free."""
        values = self.given.copy()
        is_log = self.is_precision[self.is_free]
        values[self.is_free] = np.where(is_log, np.exp(point), np.sinh(point))
        return values

    def precisions_by_term(self) -> list[Integers]:
        """Places in the point, for the terms that have only precisions. One ``id=`` is one term."""
        places = np.cumsum(self.is_free) - 1
        owned = {own.start: own for own in self.slices.values() if self.is_precision[own].all()}
        return [places[own][self.is_free[own]] for own in owned.values()]

    def escapes(
        self, point: Floats, ranges: list[SearchRange], height: Callable[[Floats], float]
    ) -> Iterator[Floats]:
        """The points that `MatrixPenalty.escapes` proposes, one term at a time."""
        values, places = self.values(point), np.cumsum(self.is_free) - 1

        def point_with(own: slice, new: Floats) -> Floats:
            moved = point.copy()
            moved[places[own]] = np.log(new, out=np.arcsinh(new), where=self.is_precision[own])
            return moved

        def height_with(own: slice, new: Floats) -> float:
            return height(point_with(own, new))

        for penalty, _, own in self.matrices:
            if self.is_free[own].all():
                own_ranges = [ranges[j] for j in places[own]]
                found = penalty.escapes(values[own], own_ranges, partial(height_with, own))
                yield from (point_with(own, new) for new in found)

    def slopes(self, values: Floats) -> Floats:
        """Of every parameter in the point: a row for each that is free."""
        return np.diag(np.where(self.is_precision, values, np.hypot(1, values)))[self.is_free]

    def matrix(self, values: Floats) -> BlockDiagonal:
        blocks = [
            own.block(own.penalty.matrix(values[own.parameters]).value) for own in self.matrices
        ]
        return BlockDiagonal(values @ self.roughness, tuple(blocks))

    def log_determinant(self, values: Floats, S: BlockDiagonal) -> float:
        """Of S on its range, where S is the `matrix` of the `values`."""
        total = float(np.log(S.diagonal[self._is_on_diagonal]).sum())
        for penalty, _, own in self.matrices:
            total += penalty.repeats * float(penalty.log_determinant(values[own]).value)
        return total

    def derivatives(self, values: Floats) -> PenaltyDerivatives:
        free, held = self.is_free, self._is_on_diagonal
        diagonals = values[free, None] * self.roughness[free]
        shares = diagonals[:, held] / (values @ self.roughness)[held]
        gradient = shares.sum(axis=1)
        hessian = np.diag(gradient) - shares @ shares.T
        first, second = [], []
        for placed in self.matrices:
            penalty, _, own = placed
            slopes, bends = self._in_point(penalty.matrix(values[own]), values, own)
            first.append(placed.block(slopes))
            second.append(placed.block(bends))
            slopes, bends = self._in_point(penalty.log_determinant(values[own]), values, own)
            gradient, hessian = (
                gradient + penalty.repeats * slopes,
                hessian + penalty.repeats * bends,
            )
        stack = BlockDiagonal(diagonals, tuple(first))
        return PenaltyDerivatives(stack, tuple(second), (gradient, hessian))

    def _in_point(self, function: Expanded, values: Floats, own: slice) -> Derivatives:
        """By the chain rule. Both exp and sinh are their own second derivatives."""
        slopes, bends = self.slopes(values)[:, own], np.diag(values)[self.is_free, own]
        second = np.einsum("ja,kb,ab...->jk...", slopes, slopes, function.second, optimize=True)
        along = np.arange(len(slopes))
        second[along, along] += np.tensordot(bends, function.first, 1)
        return np.tensordot(slopes, function.first, 1), second

    def search_ranges(self, information: Floats) -> list[SearchRange]:
        """Of the free parameters, from the diagonal of X'WX."""
        ranges: list[list[SearchRange]] = [[] for _ in self.given]
        for term in self.design.all_terms:
            if term.penalty:
                own = term.penalty.search_ranges(information[self.design.slices[term.label]])
                for shared, found in zip(ranges[self.slices[term.label]], own, strict=True):
                    shared.append(found)
        return [SearchRange.covering(ranges[j]) for j in np.flatnonzero(self.is_free)]


def _owners(design: Design) -> dict[str, str]:
    """For each penalized term, the first that has its parameters: itself, unless by ``id=``."""
    firsts: dict[object, tuple[str, int]] = {}
    owners = {}
    for term in design.all_terms:
        if term.penalty:
            key = term.smoothing_key
            owners[term.label], count = firsts.setdefault(
                key, (term.label, len(term.penalty.given))
            )
            if count != len(term.penalty.given):
                raise SplinefitError(
                    f"{owners[term.label]} and {term.label} have one id=, but different numbers "
                    "of smoothing parameters. Give each an id of its own."
                )
    return owners
