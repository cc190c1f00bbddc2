"""The gamma distribution."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from splinefit.arrays import Booleans, Floats
from splinefit.likelihoods.family import Family
from splinefit.likelihoods.numerics import stirling_remainder, tally


@dataclass(frozen=True)
class Gamma(Family):
    """A positive response whose standard deviation is proportional to its mean.

    As in R, weights count repeats in the reported likelihood, but are precisions in REML and ML.
    """

    name = "gamma"
    links = ("inverse", "log", "identity")
    canonical_link = "inverse"
    response_range = "above zero"

    def variance(self, mu: Floats) -> Floats:
        return mu * mu

    def variance_derivatives(self, mu: Floats) -> tuple[Floats, Floats, Floats]:
        return 2 * mu, np.full_like(mu, 2.0), np.zeros_like(mu)

    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        ratio = y / mu
        return 2 * (ratio - 1 - np.log(ratio))

    def in_range(self, y: Floats) -> Booleans:
        return y > 0

    @np.errstate(divide="ignore", invalid="ignore")
    def log_density(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        shape = weights / scale
        at_mean = _log_density_at_unit_mean(shape) - np.log(y)
        return np.where(y <= 0, -np.inf, at_mean - shape * self.unit_deviance(y, mu) / 2)

    def cdf(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        shape = weights / scale
        return special.gammainc(shape, shape * np.maximum(y, 0) / mu)

    def _quantile(self, p: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        return special.gammaincinv(weights / scale, p) * mu * scale / weights

    def _draw(self, rng: np.random.Generator, mu: Floats, weights: Floats, scale: float) -> Floats:
        return rng.gamma(weights / scale, mu * scale / weights)

    def saturated_log_likelihood(self, y: Floats, weights: Floats, scale: float) -> float:
        precisions, repeats = tally(weights)
        return float(repeats @ _log_density_at_unit_mean(precisions / scale) - np.sum(np.log(y)))


def _log_density_at_unit_mean(shape: Floats) -> Floats:
    return np.log(shape) - stirling_remainder(shape)
