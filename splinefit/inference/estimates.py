"""Linear functions of the coefficients, with their joint posterior distribution."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.fitting.model import FittedModel
from splinefit.inference.degeneracy import centre_of
from splinefit.linalg import row_dots
from splinefit.terms.local import local_trend
from splinefit.terms.parts import product_local
from splinefit.terms.term import Block


@dataclass(frozen=True, eq=False)
class GroupNoise:
    """What a large random effect adds to a root: ``own - outer(shares, common)``, kept sparse."""

    own: sparse.csr_array
    shares: Floats
    common: Floats

    def variances(self) -> Floats:
        shared = self.shares * (
            self.shares * (self.common @ self.common) - 2 * (self.own @ self.common)
        )
        return np.maximum(self.own.multiply(self.own).sum(axis=1) + shared, 0)

    def times(self, noise: Floats) -> Floats:
        return self.own @ noise - np.outer(self.shares, self.common @ noise)


@dataclass(frozen=True, eq=False)
class Estimates:
    """Jointly normal: ``values + root @ z``, plus the `groups`' part, for standard normal z."""

    values: Floats
    root: Floats
    groups: GroupNoise | None = None

    def std_errors(self) -> Floats:
        variances = row_dots(self.root, self.root)
        return np.sqrt(variances if self.groups is None else variances + self.groups.variances())

    def combined(self, weights: Floats | sparse.csr_array) -> "Estimates":
        """``weights @ self``, as for differences and averages."""
        groups = self.groups and GroupNoise(
            sparse.csr_array(weights) @ self.groups.own,
            weights @ self.groups.shares,
            self.groups.common,
        )
        return Estimates(weights @ self.values, weights @ self.root, groups)

    def deviations(self, rng: np.random.Generator, size: int) -> Floats:
        """Draws less the values, a column a draw."""
        drawn = self.root @ rng.standard_normal((self.root.shape[1], size))
        if self.groups is not None:
            drawn += self.groups.times(rng.standard_normal((len(self.groups.common), size)))
        return drawn


def term_sum(
    model: FittedModel,
    blocks: Sequence[Block],
    frame: Table,
    *,
    centred: bool = False,
    large: bool = False,
) -> Floats:
    """The sum of `blocks` in each row of a frame with no missing value."""
    values = np.zeros(frame.n_rows)
    for block in blocks:
        coefficients = model.estimate.coefficients[model.design.slices[block.label]]
        centre = centre_of(model, block) if centred else None
        if large:
            values += block.effect(coefficients)(frame)
            values -= 0.0 if centre is None else centre @ coefficients
        else:
            values += _times(block, frame, coefficients, centre, large=False)
        if (remainder := model.remainder_of(block)) and (trend := local_trend(block)):
            values += remainder.values(trend.standardised(frame))
    return values


def term_estimates(
    model: FittedModel,
    blocks: Sequence[Block],
    frame: Table,
    *,
    centred: bool = False,
    large: bool = False,
) -> Estimates:
    """`term_sum` with its uncertainty, from the Bayesian covariance of the coefficients."""
    found, sd = model.estimate, np.sqrt(model.scale)
    stacked = np.zeros((frame.n_rows, 1 + found.inverse.root.shape[1]))
    groups = None
    for block in blocks:
        own = model.design.slices[block.label]
        right = np.column_stack([found.coefficients[own], sd * found.inverse.root[own]])
        centre = centre_of(model, block) if centred else None
        stacked += _times(block, frame, right, centre, large=large)
        if (remainder := model.remainder_of(block)) and (trend := local_trend(block)):
            x, first = trend.standardised(frame), stacked.shape[1] - remainder.root.shape[1]
            stacked[:, 0] += remainder.values(x)
            stacked[:, first:] += remainder.wobble.at(x) @ (sd * remainder.root)
        if block is model.design.eliminated:
            spread = sd * np.sqrt(found.inverse.tail)
            rows = sparse.csr_array(_memberships(block, frame).multiply(spread))
            groups = GroupNoise(rows, np.full(frame.n_rows, float(centred)), spread * block.means)
    return Estimates(stacked[:, 0], stacked[:, 1:], groups)


def _times(
    block: Block, frame: Table, right: Floats, centre: Floats | None, *, large: bool
) -> Floats:
    if block.kind == "random":
        return _memberships(block, frame) @ right - (0.0 if centre is None else centre @ right)
    columns = block.columns(frame, large=large).T
    return (columns if centre is None else columns - centre) @ right


def _memberships(block: Block, frame: Table) -> sparse.csr_array:
    positions, values = product_local(block.parts, frame)
    starts = np.arange(frame.n_rows + 1)
    return sparse.csr_array(
        (values[0], positions[0].astype(np.intp), starts), (frame.n_rows, block.size)
    )
