"""Counts: the Poisson family, and its mean and variance alone."""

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
    poisson_counts,
    stirling_remainder,
    tally,
)


@dataclass(frozen=True)
class QuasiPoisson(Family):
    """Counts whose variance is an estimated multiple of their mean."""

    name = "quasipoisson"
    links = ("log", "identity", "sqrt")
    canonical_link = "log"
    is_discrete = True
    response_range = "zero or more"
    _remedy = "Use family='negative_binomial', which has one and allows overdispersion."

    def variance(self, mu: Floats) -> Floats:
        return mu

    def variance_derivatives(self, mu: Floats) -> tuple[Floats, Floats, Floats]:
        zero = np.zeros_like(mu)
        return np.ones_like(mu), zero, zero

    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        return 2 * (special.rel_entr(y, mu) - (y - mu))

    def in_range(self, y: Floats) -> Booleans:
        return y >= 0

    def starting_mean(self, y: Floats, weights: Floats) -> Floats:
        return y + 0.1

    def _row_terms(self, y: Floats, eta: Floats, link: Link) -> tuple[Floats, Floats, Floats]:
        mu, log_mu = link.mean_and_log(eta)
        residual = y - mu
        return 2 * (y * (log_or_floor(y) - log_mu) - residual), residual, mu


@dataclass(frozen=True)
class Poisson(QuasiPoisson):
    """Counts whose variance is their mean. An observation of weight w is the mean of w counts."""

    name = "poisson"
    known_scale = 1.0

    def log_density(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        return -stirling_remainder(weights * y) - weights * self.unit_deviance(y, mu) / 2

    def cdf(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        return _at_most(count_at_most(weights * y), weights * mu)

    def probability_below(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        return _at_most(count_below(weights * y), weights * mu)

    def _draw(self, rng: np.random.Generator, mu: Floats, weights: Floats, scale: float) -> Floats:
        return poisson_counts(rng, weights * mu) / weights

    def saturated_log_likelihood(self, y: Floats, weights: Floats, scale: float) -> float:
        counts, repeats = tally(y, weights)
        return -float(repeats @ stirling_remainder(counts))


def _at_most(count: Floats, mean: Floats) -> Floats:
    return np.where(count < 0, 0.0, special.pdtr(np.maximum(count, 0), mean))
