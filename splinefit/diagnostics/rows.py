"""What the checks need to know of each training row, from one pass over the model matrix."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from splinefit.arrays import Floats, Integers
from splinefit.data.columns import Table
from splinefit.data.source import in_memory
from splinefit.designs.response import weights_of, with_weight, y_of
from splinefit.fitting.model import FittedModel
from splinefit.inference.estimates import term_estimates
from splinefit.likelihoods import Likelihood
from splinefit.linalg import row_dots
from splinefit.prediction.predictions import by_chunks
from splinefit.prediction.predictive import has_distribution
from splinefit.prediction.residuals import RESIDUALS, fitted_link

_FAR_TAIL = 1e-10
_OWN_STREAM = 7_140_253
"""Joined to the seed, or the draws would repeat those of data simulated with the same seed."""


@dataclass(frozen=True, eq=False)
class FittedRows:
    """The rows that have weight. The hat matrix is the symmetric one, of Pearson's residuals."""

    model: FittedModel
    frame: Table
    positions: Integers
    """In the user's data."""
    eta: Floats
    """A row a linear predictor. All else here is of the first."""
    information: Floats
    """The working weights."""
    leverage: Floats
    shared_leverage: Floats
    """The part that does not go through the row's own level of a large random effect."""
    next_leverage: Floats
    """The hat matrix's entry for each row and the next."""

    @property
    def count(self) -> int:
        return self.frame.n_rows

    @cached_property
    def y(self) -> Floats:
        return y_of(self.frame)

    @cached_property
    def mean(self) -> Floats:
        return self.model.likelihood.mean(self.eta)

    @cached_property
    def precisions(self) -> Floats:
        return self.model.response.precisions(self.frame)

    @cached_property
    def pearson(self) -> Floats:
        return self.residuals("pearson", weights_of(self.frame))

    @property
    def slack(self) -> Floats:
        """One less the leverage: the share of a row's variance that is left in its residual."""
        return np.maximum(1 - self.leverage, 1e-8)

    @property
    def is_binary(self) -> bool:
        return self.model.family.takes_trials and bool((self.precisions == 1).all())

    def residuals(self, kind: str, weights: Floats) -> Floats:
        return RESIDUALS[kind](self.model.likelihood, self.y, self.eta, weights)

    def standardised(self, chosen: Integers) -> Floats:
        """Quantile residuals, or Pearson's if the family has no distribution; of variance 1."""
        model = self.model
        values = (self.y[chosen], self.eta[:, chosen], self.precisions[chosen])
        if has_distribution(model.family):
            residuals = _quantile_residuals(model.likelihood, model.scale, *values, seed=0)
        else:
            residuals = RESIDUALS["pearson"](model.likelihood, *values) / np.sqrt(model.scale)
        return residuals / np.sqrt(self.slack[chosen])

    def sample(self, most: int) -> Integers:
        """The positions of all the rows, or of a fixed random `most` of them, in order."""
        if self.count <= most:
            return np.arange(self.count)
        return np.sort(np.random.default_rng(_OWN_STREAM).choice(self.count, most, replace=False))


def fitted_rows(model: FittedModel, purpose: str) -> FittedRows:
    model, training = model.model_based, model.rows_for(purpose)
    kept, whole = in_memory(training.rows, purpose).kept, in_memory(training.frames, purpose)
    frame = with_weight(whole)

    def of_chunk(chunk: Table, large: bool) -> tuple[Floats, ...]:
        found = term_estimates(model, model.predictor.all_terms, chunk, large=large)
        shared = row_dots(found.root, found.root)
        own, with_next = shared, row_dots(found.root[:-1], found.root[1:])
        if found.groups is not None:
            own = shared + found.groups.variances()
            with_next += found.groups.own[:-1].multiply(found.groups.own[1:]).sum(axis=1)
        return own, shared, np.append(with_next, 0.0)

    own, shared, with_next = by_chunks(model, frame, of_chunk, 3)
    eta = fitted_link(model, frame)
    information = model.likelihood.working(
        y_of(frame), eta, weights_of(frame), observed=False
    ).weights[0, 0]
    per_variance = information / model.scale
    return FittedRows(
        model,
        frame,
        np.flatnonzero(kept)[weights_of(whole) > 0],
        eta,
        information,
        own * per_variance,
        shared * per_variance,
        with_next[:-1] * np.sqrt(per_variance[:-1]) * np.sqrt(per_variance[1:]),
    )


def quantile_residuals(model: FittedModel, frame: Table, seed: int) -> Floats:
    """NaN in rows that have no weight."""
    counting, values = with_weight(frame), np.full(frame.n_rows, np.nan)
    rows = y_of(counting), fitted_link(model, counting), model.response.precisions(counting)
    values[weights_of(frame) > 0] = _quantile_residuals(
        model.likelihood, model.scale, *rows, seed=seed
    )
    return values


def _quantile_residuals(
    likelihood: Likelihood, scale: float, y: Floats, eta: Floats, precisions: Floats, *, seed: int
) -> Floats:
    """Dunn and Smyth (1996): the normal quantile of a draw between P(Y < y) and P(Y <= y)."""
    arguments = y, eta, precisions, scale
    below, at_most = likelihood.probability_below(*arguments), likelihood.cdf(*arguments)
    draws = np.random.default_rng([seed, _OWN_STREAM]).random(len(y))
    probability = below + draws * (at_most - below)
    residuals = special.ndtri(np.clip(probability, _FAR_TAIL, 1 - _FAR_TAIL))
    # Far out, the probability has no digits left, and the deviance residual is close to the truth.
    far = np.minimum(probability, 1 - probability) < _FAR_TAIL
    sizes = np.sqrt(likelihood.deviance_rows(y[far], eta[:, far], precisions[far]) / scale)
    residuals[far] = np.copysign(np.maximum(sizes, np.abs(residuals[far])), residuals[far])
    return residuals


def quantile_bins(values: Floats, count: int) -> Integers:
    """Bins of about equal size. Ties share a bin, so some may be empty."""
    ordered = np.sort(values)
    edges = ordered[np.arange(1, count) * len(values) // count]
    return np.searchsorted(edges, values, side="right")
