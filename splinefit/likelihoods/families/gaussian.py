"""The normal distribution."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from splinefit.arrays import Booleans, Floats
from splinefit.likelihoods.family import Family
from splinefit.likelihoods.numerics import TINY


@dataclass(frozen=True)
class Gaussian(Family):
    """A response of constant variance. Weights are precisions, in the likelihood too."""

    name = "gaussian"
    links = ("identity", "log", "inverse")
    canonical_link = "identity"
    response_range = "finite"

    def variance(self, mu: Floats) -> Floats:
        return np.ones_like(mu)

    def variance_derivatives(self, mu: Floats) -> tuple[Floats, Floats, Floats]:
        zero = np.zeros_like(mu)
        return zero, zero, zero

    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        return (y - mu) ** 2

    def in_range(self, y: Floats) -> Booleans:
        return np.isfinite(y)

    def log_density(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        log_precision = np.log(weights) - np.log(2 * np.pi * scale)
        return (log_precision - weights * self.unit_deviance(y, mu) / scale) / 2

    def cdf(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        return special.ndtr((y - mu) * np.sqrt(weights / scale))

    def _quantile(self, p: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        return mu + special.ndtri(p) * np.sqrt(scale / weights)

    def _draw(self, rng: np.random.Generator, mu: Floats, weights: Floats, scale: float) -> Floats:
        return rng.normal(mu, np.sqrt(scale / weights))

    def log_likelihood(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        return self.log_density(y, mu, weights, scale)

    def saturated_log_likelihood(self, y: Floats, weights: Floats, scale: float) -> float:
        return float(np.log(weights[weights != 1]).sum() - len(y) * np.log(2 * np.pi * scale)) / 2

    def starting_mean(self, y: Floats, weights: Floats) -> Floats:
        return y

    def _likelihood_scale(
        self, *, deviance: float, n_rows: int, total_weight: float, estimate: float | None
    ) -> float:
        """The maximum likelihood estimate, kept above zero for a fit that is exact."""
        return max(deviance / n_rows, TINY)

    @property
    def _scale_has_closed_form(self) -> bool:
        return True
