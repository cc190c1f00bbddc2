"""Counts with a formula for theta, or with structural zeros (Lambert 1992), or both."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from splinefit.arrays import Booleans, Floats
from splinefit.errors import SplinefitError
from splinefit.likelihoods.densities.density import (
    LIMIT,
    Density,
    DensityFamily,
    diagonal,
    weighted_mean,
)
from splinefit.likelihoods.exponential_family import ExponentialFamily
from splinefit.likelihoods.likelihood import Average
from splinefit.likelihoods.links import LINKS, Link
from splinefit.likelihoods.numerics import (
    count_at_most,
    count_below,
    poisson_counts,
    stirling_remainder,
)
from splinefit.likelihoods.quantities import Quantity
from splinefit.records import value_record

_POISSON_FROM = 1e12
"""The theta from which a distribution function is the Poisson's, to within rounding."""


class Counts(Density):
    """Of a Poisson or negative binomial count. A row of weight w is the mean of w of them."""

    @abstractmethod
    def _theta(self, eta: Floats) -> Floats | None:
        """None for the Poisson."""

    @property
    def levelling(self) -> tuple[int, ...]:
        return tuple(range(1, len(self.parameters)))

    def limits(self, eta: Floats) -> dict[str, Booleans]:
        found, at = {}, dict(zip(self.parameters, eta, strict=True))
        if "zero" in at:
            found["zero is 0 in effect{where}: the counts have no excess zeros"] = (
                at["zero"] < -LIMIT
            )
        if "theta" in at:
            text = "theta is infinite in effect{where}: the counts vary no more than Poisson counts"
            found[text] = at["theta"] > LIMIT + np.log1p(self.link.mean(eta[0])) / 2
        return found

    @np.errstate(all="ignore")
    def log_density(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        count, theta = weights * y, self._theta(eta)
        at_mean = -stirling_remainder(count)
        if theta is not None:
            shape = weights * theta
            at_mean = at_mean + stirling_remainder(count + shape) - stirling_remainder(shape)
            at_mean -= np.log1p(count / shape)
        return np.where(y < 0, -np.inf, at_mean - weights * self._half_deviance(y, eta))

    def _half_deviance(self, y: Floats, eta: Floats) -> Floats:
        """Written so that a huge count or theta loses no digits."""
        mu, theta = self.link.mean(eta[0]), self._theta(eta)
        gap = y - np.where(mu > 0, mu, np.nan)
        if theta is None:
            return y * _log_ratio(np.where(y > 0, y, mu), mu) - gap
        both = np.where(y > 0, y * (mu + theta), mu * theta), mu * (y + theta)
        of_y = np.copysign(np.log1p(np.abs(gap) * theta / np.minimum(*both)), gap)
        return y * of_y - theta * np.copysign(
            np.log1p(np.abs(gap) / (np.minimum(y, mu) + theta)), gap
        )

    def cdf(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        return self._at_most(count_at_most(weights * y), eta, weights)

    def probability_below(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        return self._at_most(count_below(weights * y), eta, weights)

    @np.errstate(all="ignore")
    def _at_most(self, count: Floats, eta: Floats, weights: Floats) -> Floats:
        mu, theta, whole = self.link.mean(eta[0]), self._theta(eta), np.maximum(count, 0)
        if theta is None:
            inside = special.pdtr(whole, weights * mu)
        else:
            theta = np.minimum(theta, _POISSON_FROM * (1 + mu))
            inside = special.betaincc(whole + 1, weights * theta, mu / (theta + mu))
        return np.where(count < 0, 0.0, inside)

    def draw(self, rng: np.random.Generator, eta: Floats, weights: Floats, scale: float) -> Floats:
        mu, theta = self.link.mean(eta[0]), self._theta(eta)
        rate = weights * mu if theta is None else rng.gamma(weights * theta, mu / theta)
        return poisson_counts(rng, rate) / weights

    def variance(self, eta: Floats, mean: Floats) -> Floats:
        mu, theta = self.link.mean(eta[0]), self._theta(eta)
        return mu if theta is None else mu * (1 + mu / theta)

    @np.errstate(all="ignore")
    def deviance_rows(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        rows = 2 * weights * self._half_deviance(y, eta)
        return np.where(np.isnan(rows), np.inf, np.maximum(rows, 0))

    def _count_information(self, eta: Floats) -> list[Floats]:
        """Of mu and any theta. Theta's is that of the square of the count."""
        mu, theta, slope = self.link.mean(eta[0]), self._theta(eta), self.link.slope(eta[0])
        if theta is None:
            return [slope / mu * slope]
        share = mu / (mu + theta)
        return [slope / mu * slope * theta / (mu + theta), share**2 / 2]

    def _starting_theta(self, mean: float, average: Average) -> float:
        """Its log, by the method of moments, and short of the plateau of Poisson counts."""
        excess = weighted_mean(average, lambda y: (y - mean) ** 2) - mean
        return math.log(max(mean**2 / max(excess, mean / 2), 0.1))


def _log_ratio(a: Floats, b: Floats) -> Floats:
    return np.copysign(np.log1p(np.abs(a - b) / np.minimum(a, b)), a - b)


@value_record
class NegativeBinomialDensity(Counts):
    parameters = ("mu", "theta")

    def __post_init__(self) -> None:
        if self.family.free_shape is None:
            raise SplinefitError(
                "theta is given both a value and a formula. Use family='negative_binomial', or "
                "leave out the formula."
            )

    def _theta(self, eta: Floats) -> Floats:
        return self.links[1].mean(eta[1])

    def information(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        return weights * diagonal(*self._count_information(eta))

    def constants(self, mean: float, average: Average) -> Floats:
        return np.array([self.glm.constant_eta(mean), self._starting_theta(mean, average)])


@value_record
class ZeroInflatedPoissonDensity(Counts):
    """With the probability `zero` a count is zero, and otherwise its mean is `mu`."""

    parameters: ClassVar[tuple[str, ...]] = ("mu", "zero")
    later_links: ClassVar[tuple[str, ...]] = ("logit",)

    def _theta(self, eta: Floats) -> Floats | None:
        return None

    @np.errstate(all="ignore")
    def log_density(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        count = super().log_density(y, eta, weights, scale)
        return np.where(y == 0, np.logaddexp(eta[1], count), count) + special.log_expit(-eta[1])

    def _at_most(self, count: Floats, eta: Floats, weights: Floats) -> Floats:
        counted = special.expit(-eta[1]) * super()._at_most(count, eta, weights)
        return np.where(count < 0, 0.0, special.expit(eta[1]) + counted)

    def draw(self, rng: np.random.Generator, eta: Floats, weights: Floats, scale: float) -> Floats:
        is_counted = rng.random(len(weights)) >= special.expit(eta[1])
        return super().draw(rng, eta, weights, scale) * is_counted

    @property
    def predicted(self) -> Quantity:
        return Quantity("mean", LINKS["log"], self._log_mean, ignored=(2,))

    def _log_mean(self, eta: Floats) -> Floats:
        return self.link.mean_and_log(eta[0])[1] + special.log_expit(-eta[1])

    def variance(self, eta: Floats, mean: Floats) -> Floats:
        mu, zero = self.link.mean(eta[0]), special.expit(eta[1])
        return special.expit(-eta[1]) * (super().variance(eta, mean) + zero * mu**2)

    def residual_slopes(self, eta: Floats) -> Floats:
        return special.expit(-eta[1]) * self.link.slope(eta[0])

    @np.errstate(all="ignore")
    def deviance_rows(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        """From the best mu for each row, at which a zero is certain."""
        of_zero = -2 * self.log_likelihood(np.zeros_like(y), eta, weights, 1.0)
        return np.where(y == 0, np.maximum(of_zero, 0), super().deviance_rows(y, eta, weights))

    def information(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        """What it would be if the structural zeros were marked, less what is missing.

        Theta is taken to be orthogonal to the others.
        """
        zero, counted = special.expit(eta[1]), special.expit(-eta[1])
        of_mu, *of_theta = self._count_information(eta)
        found = diagonal(counted * of_mu, zero * counted, *(counted * own for own in of_theta))
        log_none = -self._half_deviance(np.zeros_like(y), eta)
        score = -of_mu * self.link.mean(eta[0]) / self.link.slope(eta[0])  # of a count of zero
        doubt = zero * special.expit(log_none - eta[1])
        scores = np.array([score, -np.ones_like(y)])
        found[:2, :2] -= doubt * scores * scores[:, None]
        return weights * found

    def constants(self, mean: float, average: Average) -> Floats:
        """As if half of the zeros were structural."""
        zero = max(weighted_mean(average, lambda y: 1.0 * (y == 0)) / 2, 0.01)
        return np.array([self.glm.constant_eta(mean / (1 - zero)), special.logit(zero)])

    def starting_eta(self, y: Floats, weights: Floats, constants: Floats) -> Floats:
        """A zero may say nothing of mu."""
        eta = super().starting_eta(y, weights, constants)
        eta[0] = np.where(y == 0, constants[0], eta[0])
        return eta


@value_record
class ZeroInflatedNegativeBinomialDensity(ZeroInflatedPoissonDensity):
    parameters = ("mu", "zero", "theta")
    later_links = ("logit", "log")

    def _theta(self, eta: Floats) -> Floats:
        return self.links[2].mean(eta[2])

    def constants(self, mean: float, average: Average) -> Floats:
        return np.append(super().constants(mean, average), self._starting_theta(mean, average))


@dataclass(frozen=True)
class ZeroInflatedPoisson(DensityFamily):
    name = "zero-inflated poisson"
    links = ("log",)
    is_discrete = True
    response_range = "zero or more"

    def likelihood(self, link: Link) -> Density:
        return ZeroInflatedPoissonDensity(ExponentialFamily(self, link))

    def in_range(self, y: Floats) -> Booleans:
        return y >= 0


@dataclass(frozen=True)
class ZeroInflatedNegativeBinomial(ZeroInflatedPoisson):
    name = "zero-inflated negative binomial"

    def likelihood(self, link: Link) -> Density:
        return ZeroInflatedNegativeBinomialDensity(ExponentialFamily(self, link))
