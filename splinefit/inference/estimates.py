"""Linear functions of the coefficients, with their joint posterior distribution."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
from scipy import sparse

from splinefit.arrays import Booleans, Floats
from splinefit.data.columns import Table
from splinefit.fitting.model import FittedModel
from splinefit.inference.degeneracy import centre_of
from splinefit.inference.intervals import row_weights
from splinefit.likelihoods.quantities import Quantity
from splinefit.linalg import GroupBlocks, Root, row_dots
from splinefit.records import record
from splinefit.terms.grouped.random_effects import RandomTerm
from splinefit.terms.term import Term


@record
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


@record
class Estimates:
    """Jointly normal: ``values + root @ z``, plus the `groups`' part, for standard normal z."""

    values: Floats
    root: Floats
    groups: GroupNoise | None = None

    @classmethod
    def stacked(cls, pieces: Sequence["Estimates"]) -> "Estimates":
        """The rows of each in turn. They are of the same terms of one model."""
        noises, groups = [piece.groups for piece in pieces if piece.groups], None
        if noises:
            own = sparse.vstack([noise.own for noise in noises], format="csr")
            groups = GroupNoise(own, np.concatenate([n.shares for n in noises]), noises[0].common)
        values = np.concatenate([piece.values for piece in pieces])
        return cls(values, np.vstack([piece.root for piece in pieces]), groups)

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

    def noise(self, rng: np.random.Generator, size: int) -> tuple[Floats, Floats]:
        """Standard normal numbers for the root and for the groups, a column a draw."""
        n_grouped = 0 if self.groups is None else len(self.groups.common)
        return rng.standard_normal((self.root.shape[1], size)), rng.standard_normal(
            (n_grouped, size)
        )

    def errors(self, noise: Floats, group_noise: Floats) -> Floats:
        drawn = self.root @ noise
        if self.groups is not None:
            drawn += self.groups.times(group_noise)
        return drawn


def linearised(
    model: FittedModel, quantity: Quantity, predictors: Sequence[Estimates]
) -> Estimates:
    """On its own link's scale, by the delta method, from every linear predictor of some rows."""
    eta = np.array([own.values for own in predictors])
    by_eta, by_extra = np.split(quantity.gradient(eta), [len(eta)])
    pairs = zip(predictors, by_eta, strict=True)
    parts = [own.combined(sparse.diags_array(slopes, format="csr")) for own, slopes in pairs]
    groups, noises = None, [own.groups for own in parts if own.groups]
    if noises:
        groups = replace(noises[0], own=reduce(add, (noise.own for noise in noises)))
    root = reduce(add, (own.root for own in parts))
    if len(by_extra):
        root += by_extra.T @ model.covariance.extra_rows()
    return Estimates(quantity.linked(eta), root, groups)


def term_sum(
    model: FittedModel,
    terms: Sequence[Term],
    frame: Table,
    *,
    centred: bool = False,
    large: bool = False,
) -> Floats:
    """The sum of `terms` in each row of a frame with no missing value."""
    values = np.zeros(frame.n_rows)
    for term in terms:
        coefficients = model.coefficients_of(term)
        centre = centre_of(model, term) if centred else None
        if large:
            values += term.effect(coefficients)(frame)
            values -= 0.0 if centre is None else centre @ coefficients
        else:
            values += term.times(frame, coefficients, centre)
        values += term.nonparametric_values(frame)
    return values


def term_estimates(
    model: FittedModel,
    terms: Sequence[Term],
    frame: Table,
    *,
    centred: bool = False,
    large: bool = False,
) -> Estimates:
    """`term_sum` with its uncertainty, from the model's covariance."""
    sd, root = np.sqrt(model.covariance.scale), model.covariance.root
    found = column_estimates(model, terms, frame, root, sd, centred=centred, large=large)
    for term in terms:
        errors = term.nonparametric_errors(frame)
        found.values[:] += term.nonparametric_values(frame)
        found.root[:, found.root.shape[1] - errors.shape[1] :] += sd * errors
    return found


def column_estimates(
    model: FittedModel,
    terms: Sequence[Term],
    frame: Table,
    root: Root,
    sd: float,
    *,
    centred: bool = False,
    large: bool = False,
) -> Estimates:
    """Of the terms' columns alone, if the coefficients' errors are ``sd * root @ z``."""
    design, stacked, groups = model.design, np.zeros((frame.n_rows, 1 + root.n_shared)), None
    for term in terms:
        at, coefficients = design.slices[term.label], model.coefficients_of(term)
        centre = centre_of(model, term) if centred else None
        if isinstance(term, RandomTerm) and at.start >= design.n_dense:
            rows = term.sparse_rows(*term.memberships(frame))
            stacked[:, 0] += rows @ coefficients
            stacked[:, 1:] += root.combined(sd * rows, at)
            if centre is not None:
                errors = root.combined(sparse.csr_array(sd * centre[None]), at)
                stacked -= np.append(centre @ coefficients, errors)
        else:
            right = np.column_stack([coefficients, sd * root.rows(at)])
            stacked += term.times(frame, right, centre, large=large)
    if any(term in terms for term in model.design.eliminated):
        groups = _group_noise(model, terms, frame, GroupBlocks(sd * root.groups.values), centred)
    return Estimates(stacked[:, 0], stacked[:, 1:], groups)


def _group_noise(
    model: FittedModel, terms: Sequence[Term], frame: Table, root: GroupBlocks, centred: bool
) -> GroupNoise:
    rows = [
        term.sparse_rows(*term.memberships(frame))
        if term in terms
        else sparse.csr_array((frame.n_rows, term.size))
        for term in model.design.eliminated
    ]
    means = np.concatenate([term.means * (term in terms) for term in model.design.eliminated])
    own = root.left_times(sparse.hstack(rows, format="csr"))
    return GroupNoise(own, np.full(frame.n_rows, float(centred)), root.T.times(means))


def scaled(estimates: Estimates, factors: Floats) -> Estimates:
    rows = np.arange(len(factors))
    return estimates.combined(row_weights(rows[None], factors[None], len(rows)))


def only_known(estimates: Estimates, known: Booleans) -> Estimates:
    return estimates if known.all() else scaled(estimates, np.where(known, 1.0, np.nan))
