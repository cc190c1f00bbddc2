"""Passes over the one model matrix, with other responses or with each row over its spread."""

from collections.abc import Callable

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.data.columns import Table
from splinefit.designs.design import Design
from splinefit.designs.response import weights_of, y_of
from splinefit.designs.rows import Rows
from splinefit.errors import SplinefitError
from splinefit.fitting.loss import ExactLoss, WeightChanges
from splinefit.fitting.passes import Batch
from splinefit.likelihoods import Likelihood
from splinefit.likelihoods.families.smooth_quantile import QuantileLoss
from splinefit.likelihoods.likelihood import Working
from splinefit.linalg import Bordered, Symmetric
from splinefit.records import record

_WIDEST_LOG_SPREAD = 12.0


def spread_from(log_spread: Floats) -> Floats:
    return np.exp(np.clip(log_spread, -_WIDEST_LOG_SPREAD, _WIDEST_LOG_SPREAD))


@record
class _ScaledRows:
    rows: Rows
    factors: Floats

    def times(self, coefficients: Floats) -> Floats:
        return self.rows.times(coefficients) * self.factors

    def transpose_times(self, values: Floats) -> Floats:
        return self.rows.transpose_times(values * self.factors)

    def cross(self, weights: Floats) -> Bordered:
        return self.rows.cross(weights * self.factors**2)

    def quadratic(self, matrix: Bordered) -> Floats:
        return self.rows.quadratic(matrix) * self.factors**2

    def paired(self, later: Integers, own: Floats, before: Floats) -> Rows:
        return self.rows.paired(later, own * self.factors[later], before * self.factors[later - 1])


def over_spread(log_spread: Floats) -> Callable[[Batch], Batch]:
    """`log_spread` holds coefficients for the batches' rows."""

    def standardised(batch: Batch) -> Batch:
        factors = 1 / spread_from(batch.rows.times(log_spread)[0])
        rows = _ScaledRows(batch.rows, factors)
        return batch._replace(rows=rows, y=batch.y * factors, offset=batch.offset * factors)

    return standardised


@record
class SteadyLoss(ExactLoss):
    """For a criterion whose information is fixed, so that no pass need ask how it moves."""

    def weight_changes(
        self, coefficients: Floats, G: Symmetric, directions: Floats, *, observed: bool
    ) -> WeightChanges:
        return WeightChanges(np.zeros_like(coefficients))


def expected_working(design: Design, likelihood: Likelihood, frame: Table, eta: Floats) -> Working:
    """Of any likelihood, for rows with weight. A quantile's allows for each row's spread."""
    y, weights = y_of(frame), weights_of(frame)
    if not isinstance(likelihood, QuantileLoss):
        return _require_valid(likelihood.working(y, eta, weights, observed=False))
    effects = (
        term.effect(likelihood.log_spread[design.slices[term.label]])(frame)
        for term in design.all_terms
    )
    spread = spread_from(sum(effects, np.zeros(len(y))))
    own = likelihood.working(y / spread, eta / spread, weights, observed=False)
    return own._replace(scores=own.scores / spread, weights=own.weights / spread**2)


def _require_valid(working: Working) -> Working:
    """A fit that ends on the edge of the possible means may round to just beyond it."""
    if np.isinf(working.deviance):
        raise SplinefitError(
            "A fitted mean is at the edge of those that the family can have, so the rows have no "
            "leverage, checks or robust errors. Use a link that keeps the means in range, such as "
            '"logit" for probabilities or "log" for positive means.'
        )
    return working
