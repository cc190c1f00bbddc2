"""The inverse Gaussian distribution."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from splinefit.arrays import Booleans, Floats
from splinefit.likelihoods.family import Family


@dataclass(frozen=True)
class InverseGaussian(Family):
    """A positive response with a long right tail, whose variance is ``scale * mu**3``.

    As in R, weights count repeats in the reported likelihood, but are precisions in REML and ML.
    """

    name = "inverse gaussian"
    links = ("1/mu^2", "inverse", "log", "identity")
    response_range = "above zero"

    def variance(self, mu: Floats) -> Floats:
        return mu * mu * mu

    def variance_derivatives(self, mu: Floats) -> tuple[Floats, Floats, Floats]:
        return 3 * mu * mu, 6 * mu, np.full_like(mu, 6.0)

    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        return (y / mu - 1) ** 2 / y

    def in_range(self, y: Floats) -> Booleans:
        return y > 0

    @np.errstate(divide="ignore", invalid="ignore")
    def log_density(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        precision = weights / scale
        at_mean = (np.log(precision / (2 * np.pi)) - 3 * np.log(y)) / 2
        return np.where(y <= 0, -np.inf, at_mean - precision * self.unit_deviance(y, mu) / 2)

    @np.errstate(all="ignore")
    def cdf(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        """Chhikara and Folks (1974), with erfcx for a huge exponential times a tiny tail."""
        root = np.sqrt(weights / (2 * scale * y))
        near, far = root * (y / mu - 1), root * (y / mu + 1)
        at_most = (special.erfc(-near) + np.exp(-near * near) * special.erfcx(far)) / 2
        return np.where(y <= 0, 0.0, np.where(y == np.inf, 1.0, np.minimum(at_most, 1.0)))

    def _draw(self, rng: np.random.Generator, mu: Floats, weights: Floats, scale: float) -> Floats:
        return rng.wald(mu, weights / scale)

    @property
    def _scale_has_closed_form(self) -> bool:
        return True
