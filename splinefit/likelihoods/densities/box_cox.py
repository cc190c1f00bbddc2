"""A positive response whose Box-Cox transform is normal or t: the distributions of growth charts.

The normal is the LMS method (Cole and Green 1992), and the t is that of Rigby and Stasinopoulos
(2006). With z = ((y / mu)^nu - 1) / (nu sigma), mu is near the median, sigma is near the
coefficient of variation, and nu sets the skewness. z is cut off where y would be negative.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
from scipy import special

from splinefit.arrays import Booleans, Floats
from splinefit.likelihoods.densities.density import (
    LIMIT,
    Density,
    DensityFamily,
    diagonal,
    normal_scores,
    require_spread,
    weighted_mean,
)
from splinefit.likelihoods.exponential_family import ExponentialFamily
from splinefit.likelihoods.likelihood import Average
from splinefit.likelihoods.links import LINKS, Link
from splinefit.likelihoods.numerics import log_t_at_centre
from splinefit.likelihoods.quantities import Quantity
from splinefit.records import value_record

_STARTING_TAU = 10.0
_NEGLIGIBLE_LOG = -40.0
_MUCH_CUT_OFF = 0.25
"""Of the distribution of z. As sigma runs to infinity, half of it is."""


@value_record
class BoxCoxNormalDensity(Density):
    parameters: ClassVar[tuple[str, ...]] = ("mu", "sigma", "nu")
    later_links: ClassVar[tuple[str, ...]] = ("log", "identity")
    variance_power = 2.0

    # The distribution of z before it is cut off.

    def _z_deviance(self, z: Floats, eta: Floats) -> Floats:
        return z * z

    def _z_log_density_at_centre(self, eta: Floats) -> Floats | float:
        return -math.log(2 * math.pi) / 2

    def _z_cdf(self, z: Floats, eta: Floats) -> Floats:
        return special.ndtr(z)

    def _z_quantile(self, p: Floats, eta: Floats) -> Floats:
        return special.ndtri(p)

    # That of the response.

    def _z(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        """With the log of y / mu."""
        log_ratio, nu = np.log(y) - self.link.mean_and_log(eta[0])[1], eta[2]
        transformed = np.where(nu == 0, log_ratio, np.expm1(nu * log_ratio) / nu)
        return transformed * np.exp(-eta[1]), log_ratio

    def _cut_off(self, eta: Floats) -> Floats:
        """The probability that is lost: of low z if nu is positive, and otherwise of high z."""
        edge, lost = np.exp(-eta[1]) / np.abs(eta[2]), np.zeros(eta.shape[1:])
        counts = np.log(edge) - self._z_deviance(edge, eta) / 2 > _NEGLIGIBLE_LOG
        counts |= edge < 1
        lost[counts] = self._z_cdf(-edge[counts], eta[:, counts])
        return lost

    @np.errstate(all="ignore")
    def log_density(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        z, log_ratio = self._z(y, eta)
        of_z = self._z_log_density_at_centre(eta) - self._z_deviance(z, eta) / 2
        inside = of_z + eta[2] * log_ratio - eta[1] - np.log1p(-self._cut_off(eta)) - np.log(y)
        return np.where(y <= 0, -np.inf, inside)

    @np.errstate(all="ignore")
    def cdf(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        lost = self._cut_off(eta)
        inside = (self._z_cdf(self._z(y, eta)[0], eta) - lost * (eta[2] > 0)) / (1 - lost)
        return np.where(y <= 0, 0.0, np.clip(inside, 0, 1))

    @np.errstate(all="ignore")
    def quantile(self, p: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        return np.exp(self._log_quantile(p, eta))

    def _log_quantile(self, p: Floats | float, eta: Floats) -> Floats:
        lost, nu = self._cut_off(eta), eta[2]
        spread = np.exp(eta[1]) * self._z_quantile(p * (1 - lost) + lost * (nu > 0), eta)
        log_ratio = np.where(nu == 0, spread, np.log1p(np.maximum(nu * spread, -1)) / nu)
        return self.link.mean_and_log(eta[0])[1] + log_ratio

    @np.errstate(all="ignore")
    def limits(self, eta: Floats) -> dict[str, Booleans]:
        text = "sigma is so large{where} that mu is far from the median, and hardly determined"
        return {text: self._cut_off(eta) > _MUCH_CUT_OFF}

    @property
    def predicted(self) -> Quantity:
        with_units = (0,) * (self.link.name == "identity")
        return Quantity("median", LINKS["log"], partial(self._log_quantile, 0.5), (), with_units)

    def variance(self, eta: Floats, mean: Floats) -> Floats:
        """To first order in sigma. The moments themselves need not exist."""
        return (mean * self.links[1].mean(eta[1])) ** 2

    @np.errstate(all="ignore")
    def pearson_residuals(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        """The normal scores, since y less its median does not average zero."""
        z, chances = self._z(y, eta)[0], self.cdf(y, eta, weights, 1.0)
        far = np.sign(z) * np.sqrt(self._z_deviance(z, eta))
        return np.sqrt(weights) * normal_scores(chances, far)

    @np.errstate(all="ignore")
    def deviance_rows(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        rows = weights * self._z_deviance(self._z(y, eta)[0], eta)
        return np.where(np.isnan(rows), np.inf, rows)

    def information(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        return weights * diagonal(*self._own_information(eta))

    def _own_information(self, eta: Floats) -> list[Floats | float]:
        """For a small sigma, as Cole and Green give it."""
        mu, sigma, nu = self.values(eta)[:3]
        slope = self.link.slope(eta[0]) / mu
        return [slope**2 * (1 / sigma**2 + 2 * nu**2), 2.0, 7 / 4 * sigma**2]

    def constants(self, mean: float, average: Average) -> Floats:
        """Of the lognormal, for which nothing is cut off."""
        centre = weighted_mean(average, np.log)
        spread = math.sqrt(weighted_mean(average, lambda y: (np.log(y) - centre) ** 2))
        require_spread(spread, 1 + abs(centre))
        return np.array([self.glm.constant_eta(math.exp(centre)), math.log(spread), 0.0])


@value_record
class BoxCoxTDensity(BoxCoxNormalDensity):
    """z has tau degrees of freedom."""

    parameters = ("mu", "sigma", "nu", "tau")
    later_links = ("log", "identity", "log")

    @property
    def levelling(self) -> tuple[int, ...]:
        return (3,)

    def limits(self, eta: Floats) -> dict[str, Booleans]:
        text = "tau is infinite in effect{where}: the tails are no heavier than box_cox_normal's"
        return super().limits(eta) | {text: eta[3] > LIMIT}

    def _z_deviance(self, z: Floats, eta: Floats) -> Floats:
        tau = np.exp(eta[3])
        return (tau + 1) * np.log1p(z * z / tau)

    def _z_log_density_at_centre(self, eta: Floats) -> Floats:
        """It is slow, and tau is most often the same in every row."""
        first = eta[3][..., :1]
        return log_t_at_centre(np.exp(first if (eta[3] == first).all() else eta[3]))

    def _z_cdf(self, z: Floats, eta: Floats) -> Floats:
        return special.stdtr(np.exp(eta[3]), z)

    def _z_quantile(self, p: Floats, eta: Floats) -> Floats:
        return special.stdtrit(np.exp(eta[3]), p)

    def _own_information(self, eta: Floats) -> list[Floats | float]:
        """That of log tau is right at either extreme, and within a third between."""
        (of_mu, of_sigma, of_nu), tau = super()._own_information(eta), np.exp(eta[3])
        of_tau = 3.5 / ((tau + 1) * (tau + 3.5))
        return [of_mu * (tau + 1) / (tau + 3), of_sigma * tau / (tau + 3), of_nu, of_tau]

    def constants(self, mean: float, average: Average) -> Floats:
        return np.append(super().constants(mean, average), math.log(_STARTING_TAU))


@dataclass(frozen=True)
class BoxCoxNormal(DensityFamily):
    name = "Box-Cox normal"
    links = ("log", "identity")
    response_range = "above zero"

    def likelihood(self, link: Link) -> Density:
        return BoxCoxNormalDensity(ExponentialFamily(self, link))

    def in_range(self, y: Floats) -> Booleans:
        return y > 0


@dataclass(frozen=True)
class BoxCoxT(BoxCoxNormal):
    name = "Box-Cox t"

    def likelihood(self, link: Link) -> Density:
        return BoxCoxTDensity(ExponentialFamily(self, link))
