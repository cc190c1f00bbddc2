"""The beta distribution, by its mean and precision (Ferrari and Cribari-Neto 2004)."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from splinefit.arrays import Booleans, Floats
from splinefit.likelihoods.extended import ExtendedFamily
from splinefit.likelihoods.likelihood import Average
from splinefit.likelihoods.links import LINKS, Link, Probabilities
from splinefit.likelihoods.numerics import TINY, polygamma, stirling_remainder

_PHI_BOUNDS = 1e-4, 1e12


@dataclass(frozen=True, kw_only=True)
class Beta(ExtendedFamily):
    """A proportion that is never 0 or 1, with the variance ``mu (1 - mu) / (1 + phi)``."""

    phi: float | None = None

    name = "beta"
    links = ("logit", "probit", "cloglog", "cauchit")
    response_range = "above 0 and below 1"
    _range_remedy = (
        "Divide percentages by 100. For exact zeros or ones use family='quasibinomial', or move "
        "all n rows inwards, to (y * (n - 1) + 0.5) / n."
    )

    @property
    def _phi(self) -> float:
        return 1.0 if self.phi is None else self.phi

    @property
    def description(self) -> str:
        return self.name if self.phi is None else f"{self.name} (phi = {self.phi:.3g}, estimated)"

    @property
    def _extra(self) -> Floats:
        return np.log([self._phi])

    @property
    def _extra_bounds(self) -> Floats:
        return np.log([_PHI_BOUNDS])

    def _with_extra(self, values: Floats) -> Self:
        return replace(self, phi=math.exp(values[0]))

    def _started(self, mean: float, average: Average) -> Self:
        """By the method of moments."""
        variance = self._spread_about(mean, average, power=2)
        return replace(self, phi=float(np.clip(mean * (1 - mean) / variance - 1, 0.1, 1e10)))

    def variance(self, mu: Floats) -> Floats:
        return mu * (1 - mu) / (1 + self._phi)

    def variance_derivatives(self, mu: Floats) -> tuple[Floats, Floats, Floats]:
        share = 1 / (1 + self._phi)
        return share * (1 - 2 * mu), np.full_like(mu, -2 * share), np.zeros_like(mu)

    def in_range(self, y: Floats) -> Booleans:
        return (y > 0) & (y < 1)

    def starting_mean(self, y: Floats, weights: Floats) -> Floats:
        return LINKS["logit"].inverse(self._likeliest_logit(y))

    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        """The density is not highest at mu = y, so this is measured from where it is, as in R."""
        best = LINKS["logit"].probabilities(self._likeliest_logit(y))
        return 2 * (self._log_density(y, best) - self.log_density(y, mu, np.ones(1), 1.0))

    def _likeliest_logit(self, y: Floats) -> Floats:
        """Newton's method on the score, from the root at which digamma(x) is log(x + 1/2)."""
        phi, target = self._phi, special.logit(y)
        room = 1 / (2 + np.abs(target))  # for a small x, digamma(x) is near -1 / x
        logit = np.log((phi * y + room) / (phi * (1 - y) + room))
        for _ in range(50):
            a, b = phi * special.expit(logit), phi * special.expit(-logit)
            slope = (polygamma(1, a) + polygamma(1, b)) * a * b / phi
            step = (target - special.digamma(a) + special.digamma(b)) / slope
            logit = logit + np.clip(step, -1, 1)
            if not np.any(np.abs(step) > 1e-6):
                break
        return logit

    def _log_density(self, y: Floats, mean: Probabilities) -> Floats:
        """With Stirling's terms cancelled by hand, so that it stays smooth for a large phi."""
        phi, log_y, log_not_y = self._phi, np.log(y), np.log1p(-y)
        a, b = phi * mean.event, phi * mean.no_event
        remainders = stirling_remainder(phi) - stirling_remainder(a) - stirling_remainder(b)
        ratios = (1 - a) * (mean.log_event - log_y) + (1 - b) * (mean.log_no_event - log_not_y)
        return remainders + np.log(phi) + ratios

    def _loss(self, y: Floats, eta: Floats, link: Link, order: int) -> list[Floats]:
        phi, mean = self._phi, link.probabilities(eta)
        a, b = phi * mean.event, phi * mean.no_event
        loss = [-self._log_density(y, mean)]
        if order:
            loss.append(phi * (special.digamma(a) - special.digamma(b) - special.logit(y)))
        for k in range(2, order + 1):
            loss.append(phi**k * (polygamma(k - 1, a) + (-1) ** k * polygamma(k - 1, b)))
        return loss

    def _information(self, eta: Floats, link: Link) -> Floats:
        phi, mean = self._phi, link.probabilities(eta)
        return phi**2 * (polygamma(1, phi * mean.event) + polygamma(1, phi * mean.no_event))

    @np.errstate(divide="ignore", invalid="ignore")
    def log_density(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        inside = self._log_density(y, LINKS["identity"].probabilities(mu))
        return np.where((y <= 0) | (y >= 1), -np.inf, inside)

    def cdf(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        return special.betainc(self._phi * mu, self._phi * (1 - mu), np.clip(y, 0, 1))

    def _quantile(self, p: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        return special.betaincinv(self._phi * mu, self._phi * (1 - mu), p)

    def _draw(self, rng: np.random.Generator, mu: Floats, weights: Floats, scale: float) -> Floats:
        """Rounding would make some draws 0 or 1, which no fit could take."""
        return np.clip(rng.beta(self._phi * mu, self._phi * (1 - mu)), TINY, np.nextafter(1.0, 0.0))
