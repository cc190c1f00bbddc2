"""Proportions: the binomial family, and its mean and variance alone."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from splinefit.arrays import Booleans, Floats
from splinefit.likelihoods.family import Family
from splinefit.likelihoods.links import Link
from splinefit.likelihoods.numerics import (
    count_at_most,
    count_below,
    log_or_floor,
    stirling_remainder,
)


@dataclass(frozen=True)
class QuasiBinomial(Family):
    """Proportions whose variance is an estimated multiple of the binomial's."""

    name = "quasibinomial"
    links = ("logit", "probit", "cloglog", "cauchit", "log")
    canonical_link = "logit"
    takes_trials = True
    is_discrete = True
    response_range = "between 0 and 1"
    _remedy = "Use family='binomial', which has one."

    def variance(self, mu: Floats) -> Floats:
        return mu * (1 - mu)

    def variance_derivatives(self, mu: Floats) -> tuple[Floats, Floats, Floats]:
        return 1 - 2 * mu, np.full_like(mu, -2.0), np.zeros_like(mu)

    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        if np.all((y == 0) | (y == 1)) and np.all((mu > 0) & (mu < 1)):
            return -2 * np.log(np.abs(1 - y - mu))  # outcomes of 0 and 1 need one logarithm
        return 2 * (special.rel_entr(y, mu) + special.rel_entr(1 - y, 1 - mu))

    def in_range(self, y: Floats) -> Booleans:
        return (y >= 0) & (y <= 1)

    def starting_mean(self, y: Floats, weights: Floats) -> Floats:
        return (weights * y + 0.5) / (weights + 1)

    def _row_terms(self, y: Floats, eta: Floats, link: Link) -> tuple[Floats, Floats, Floats]:
        event, no_event, log_event, log_no_event = link.probabilities(eta)
        not_y = 1 - y
        if np.dot(y, not_y) > 0:  # outcomes of 0 and 1 have a saturated log likelihood of zero
            log_event = log_event - log_or_floor(y)
            log_no_event = log_no_event - log_or_floor(not_y)
        deviance = -2 * (y * log_event + not_y * log_no_event)
        return deviance, y * no_event - not_y * event, event * no_event


@dataclass(frozen=True)
class Binomial(QuasiBinomial):
    """The proportion of events in a number of trials, which need not be whole."""

    name = "binomial"
    known_scale = 1.0

    def log_density(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        return _log_probability_at_mean(y, weights) - weights * self.unit_deviance(y, mu) / 2

    def cdf(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        # With a fraction of a trial, y = 1 is still the last outcome.
        return _at_most(np.where(y >= 1, weights, count_at_most(y * weights)), weights, mu)

    def probability_below(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        return _at_most(count_below(y * weights), weights, mu)

    def _draw(
        self, rng: np.random.Generator, mu: Floats, weights: Floats, scale: float
    ) -> Floats | None:
        trials = np.round(weights).astype(np.int64)
        return rng.binomial(trials, mu) / weights if np.all(trials == weights) else None

    def log_likelihood(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        return self.log_density(y, mu, weights, scale)

    def saturated_log_likelihood(self, y: Floats, weights: Floats, scale: float) -> float:
        return float(np.sum(_log_probability_at_mean(y, weights)))


def _log_probability_at_mean(y: Floats, trials: Floats) -> Floats:
    y, trials = np.broadcast_arrays(y, trials)
    logs, is_mixed = np.zeros(y.shape), (y != 0) & (y != 1)  # the other outcomes are certain
    n, share = trials[is_mixed], y[is_mixed]
    of_outcomes = stirling_remainder(n * share) + stirling_remainder(n * (1 - share))
    logs[is_mixed] = stirling_remainder(n) - of_outcomes
    return logs


def _at_most(events: Floats, trials: Floats, mu: Floats) -> Floats:
    inside = special.betainc(trials - events, events + 1, 1 - mu)
    return np.where(events < 0, 0.0, np.where(events >= trials, 1.0, inside))
