"""An exponential family with a formula for its dispersion (Smyth 1989)."""

import math
from dataclasses import replace
from typing import Self

import numpy as np

from splinefit.arrays import Floats
from splinefit.likelihoods.densities.density import Density, diagonal, require_spread, weighted_mean
from splinefit.likelihoods.generalized_linear import GeneralizedLinear
from splinefit.likelihoods.likelihood import Average
from splinefit.records import value_record


@value_record
class Dispersion(Density):
    """The variance is ``phi * variance(mu) / weight``, so a row's precision is weight / phi."""

    parameters = ("mu", "phi")
    weights_are_precisions = True
    variance_power = 1.0

    @property
    def _of_mean(self) -> GeneralizedLinear:
        return GeneralizedLinear(self.glm)

    def _precisions(self, eta: Floats, weights: Floats) -> Floats:
        return weights * self.links[1].mean(-eta[1])

    @np.errstate(all="ignore")
    def log_density(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        mu, precisions = self.link.mean(eta[0]), self._precisions(eta, weights)
        is_valid = (mu > 0) & (mu < np.inf) & (precisions > 1e-100) & (precisions < 1e100)
        mu, precisions = np.where(is_valid, mu, 1.0), np.where(is_valid, precisions, 1.0)
        return np.where(is_valid, self.family.log_density(y, mu, precisions, 1.0), np.nan)

    def cdf(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        return self._of_mean.cdf(y, eta, self._precisions(eta, weights), 1.0)

    def probability_below(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        return self._of_mean.probability_below(y, eta, self._precisions(eta, weights), 1.0)

    def quantile(self, p: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        return self._of_mean.quantile(p, eta, self._precisions(eta, weights), 1.0)

    def draw(self, rng: np.random.Generator, eta: Floats, weights: Floats, scale: float) -> Floats:
        return self._of_mean.draw(rng, eta, self._precisions(eta, weights), 1.0)

    def variance(self, eta: Floats, mean: Floats) -> Floats:
        return self.links[1].mean(eta[1]) * self.family.variance(mean)

    def deviance_rows(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        return self.glm.deviance_rows(y, eta[0], self._precisions(eta, weights))

    def information(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        """That of phi is the saddlepoint approximation's."""
        precisions = self._precisions(eta, weights)
        return diagonal(self.glm.working(y, eta[0], precisions, observed=False)[2], 0.5)

    def constants(self, mean: float, average: Average) -> Floats:
        require_spread(weighted_mean(average, lambda y: np.abs(y - mean)), mean)
        eta = self.glm.constant_eta(mean)
        phi = average(lambda y, weights: self.glm.deviance_rows(y, np.full_like(y, eta), weights))
        return np.array([eta, math.log(phi)])

    @property
    def extra(self) -> Floats:
        return self._of_mean.extra

    @property
    def extra_bounds(self) -> Floats:
        return self._of_mean.extra_bounds

    def with_extra(self, values: Floats) -> Self:
        return replace(self, glm=self._of_mean.with_extra(values).glm)
