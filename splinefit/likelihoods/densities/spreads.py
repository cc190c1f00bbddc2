"""The beta and t distributions, with a formula for their spread."""

import math
from abc import abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np

from splinefit.arrays import Floats
from splinefit.likelihoods.densities.density import Density, diagonal, require_spread, weighted_mean
from splinefit.likelihoods.exponential_family import ExponentialFamily
from splinefit.likelihoods.extended import ExtendedFamily
from splinefit.likelihoods.families.beta import Beta
from splinefit.likelihoods.families.student_t import StudentT
from splinefit.likelihoods.likelihood import Average
from splinefit.likelihoods.location_scale import LEAST_VARIANCE
from splinefit.records import value_record


class _Spread(Density):
    """The family's own formulas serve, as they take a spread for each row as well as one."""

    @abstractmethod
    def _at(self, spread: Any) -> ExtendedFamily: ...

    @abstractmethod
    def _information_of_spread(self) -> float: ...

    def _of_rows(self, eta: Floats) -> ExtendedFamily:
        return self._at(self.links[1].mean(eta[1]))

    @np.errstate(all="ignore")
    def log_density(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        inside = -self._of_rows(eta)._loss(y, eta[0], self.link, 0)[0]
        return np.where(self.family.in_range(y), inside, -np.inf)

    def cdf(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        return self._of_rows(eta).cdf(y, self.mean(eta), weights, scale)

    def quantile(self, p: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        found = self._of_rows(eta)._quantile(p, self.mean(eta), weights, scale)
        assert found is not None
        return found

    def draw(self, rng: np.random.Generator, eta: Floats, weights: Floats, scale: float) -> Floats:
        drawn = self._of_rows(eta)._draw(rng, self.mean(eta), weights, scale)
        assert drawn is not None
        return drawn

    def variance(self, eta: Floats, mean: Floats) -> Floats:
        return self._of_rows(eta).variance(mean)

    @np.errstate(all="ignore")
    def deviance_rows(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        rows = weights * self._of_rows(eta).unit_deviance(y, self.mean(eta))
        return np.where(np.isnan(rows), np.inf, np.maximum(rows, 0))

    def information(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        of_mu = self._of_rows(eta)._information(eta[0], self.link) * self.link.slope(eta[0]) ** 2
        return weights * diagonal(of_mu, self._information_of_spread())


@value_record
class BetaDensity(_Spread):
    parameters = ("mu", "phi")
    variance_power = -1.0

    @classmethod
    def of(cls, glm: ExponentialFamily) -> Self:
        return cls(replace(glm, family=Beta()))

    def _at(self, spread: Any) -> Beta:
        return Beta(phi=spread)

    def _information_of_spread(self) -> float:
        """It falls from 1 to 1/2 as phi grows."""
        return 0.7

    def constants(self, mean: float, average: Average) -> Floats:
        return np.append(self.glm.constant_eta(mean), Beta()._started(mean, average)._extra)

    def starting_eta(self, y: Floats, weights: Floats, constants: Floats) -> Floats:
        glm = replace(self.glm, family=Beta(phi=math.exp(constants[1])))
        return np.array([glm.starting_eta(y, weights), np.full_like(y, constants[1])])


@value_record
class StudentTDensity(_Spread):
    """nu is the same in all rows, and is estimated as it is with one formula."""

    parameters = ("mu", "sigma")
    variance_power = 2.0

    @classmethod
    def of(cls, glm: ExponentialFamily) -> Self:
        assert isinstance(glm.family, StudentT)
        return cls(replace(glm, family=StudentT(nu=glm.family.nu)))

    @property
    def family(self) -> StudentT:
        assert isinstance(self.glm.family, StudentT)
        return self.glm.family

    def _at(self, spread: Any) -> StudentT:
        return replace(self.family, sigma=spread)

    def _information_of_spread(self) -> float:
        return 2 * self.family._nu / (self.family._nu + 3)

    def constants(self, mean: float, average: Average) -> Floats:
        spread = require_spread(weighted_mean(average, lambda y: np.abs(y - mean)), mean)
        return np.array([self.glm.constant_eta(mean), math.log(spread)])

    @property
    def _null_spread(self) -> float:
        return math.exp(self.least_log_variance / 2) / math.sqrt(LEAST_VARIANCE)

    @property
    def extra(self) -> Floats:
        return self.family._extra[:1]

    @property
    def extra_bounds(self) -> Floats:
        return replace(self.family, _least_sigma=1.0)._extra_bounds[:1]

    def with_extra(self, values: Floats) -> Self:
        nu = self.family._with_extra(np.append(values, 0.0)).nu
        return replace(self, glm=replace(self.glm, family=StudentT(nu=nu)))

    def with_starting_extra(self, mean: float, average: Average) -> Self:
        return self.with_extra(StudentT()._extra[:1])
