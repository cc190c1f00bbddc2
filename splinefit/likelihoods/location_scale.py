"""The normal distribution with one linear predictor for its mean and one for log sigma."""

import math
from dataclasses import replace
from typing import Self

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.errors import SplinefitError
from splinefit.likelihoods.exponential_family import ExponentialFamily
from splinefit.likelihoods.family import Family
from splinefit.likelihoods.likelihood import Average, Likelihood, Working
from splinefit.likelihoods.links import LINKS, Link
from splinefit.likelihoods.numerics import finite_or_inf
from splinefit.records import value_record

LEAST_VARIANCE = 1e-12
"""Of the response's own. A wider range of weights than this would leave no digits."""


@value_record
class GaussianLocationScale(Likelihood):
    """With s = log sigma, minus a row's log density is ``exp(-2 s) d / 2 + s`` and a constant.

    d is the deviance of the plain gaussian family. So each derivative in the mean's predictor is
    that family's, at the weight ``w exp(-2 s)``, and each derivative in s multiplies it by -2.
    """

    glm: ExponentialFamily
    least_variance: float = 0.0
    """It is added to each squared residual, so that rows fitted exactly still have an optimum."""

    parameters = ("mu", "sigma")

    @property
    def family(self) -> Family:
        return self.glm.family

    @property
    def links(self) -> tuple[Link, ...]:
        return self.glm.link, LINKS["log"]

    @np.errstate(all="ignore")
    def working(self, y: Floats, eta: Floats, weights: Floats, *, observed: bool) -> Working:
        precisions = self._precisions(eta, weights)
        squares = self._squares(y, eta, precisions)
        _, score, weight = self.glm.working(y, eta[0], precisions, observed=observed)
        deviance = float(np.sum(squares + 2 * eta[1] + np.log(2 * np.pi / weights)))
        if observed:
            information = _in_both([squares / 2, -score, weight])
        else:
            information = _in_both([np.full_like(y, 0.5), np.zeros_like(y), weight])
        scores = np.array([score, squares - 1])
        return Working(finite_or_inf(deviance), scores, information)

    @np.errstate(all="ignore")
    def weight_derivatives(
        self, y: Floats, eta: Floats, weights: Floats, *, observed: bool
    ) -> tuple[Floats, Floats]:
        assert observed, "only GCV needs those of the expected weights"
        precisions = self._precisions(eta, weights)
        _, score, weight = self.glm.working(y, eta[0], precisions, observed=True)
        in_mean = [self._squares(y, eta, precisions) / 2, -score, weight]
        in_mean += self.glm.weight_derivatives(y, eta[0], precisions)
        return _in_both(in_mean[:4]), _in_both(in_mean)

    def constants(self, mean: float, average: Average) -> Floats:
        variance = average(lambda y, weights: weights * (y - mean) ** 2)
        if variance <= average(lambda y, weights: weights * (1e-14 * y) ** 2):
            raise SplinefitError(
                "The response is constant, so there is no spread for sigma to describe. Check how "
                "it is defined."
            )
        return np.array([self.glm.constant_eta(mean), math.log(variance) / 2])

    def about(self, constants: Floats) -> Self:
        return replace(self, least_variance=LEAST_VARIANCE * math.exp(2 * constants[1]))

    def starting_eta(self, y: Floats, weights: Floats, constants: Floats) -> Floats:
        return np.array([self.glm.starting_eta(y, weights), np.full_like(y, constants[1])])

    def rounding_error(
        self, null_deviance: float, n_rows: int, weight: float, mean: float
    ) -> float:
        return 1e-10 * n_rows

    def has_no_spread(self, eta: Floats) -> Booleans:
        return self.links[1].mean(2 * eta[1]) < 100 * self.least_variance

    def variance(self, eta: Floats, mean: Floats) -> Floats:
        return self.links[1].mean(2 * eta[1])

    def deviance_rows(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        return self.glm.deviance_rows(y, eta[0], self._precisions(eta, weights))

    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        return self.log_density(y, eta, weights, scale)

    def log_density(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        return self.family.log_density(y, self.mean(eta), self._precisions(eta, weights), scale)

    def cdf(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        return self.family.cdf(y, self.mean(eta), self._precisions(eta, weights), scale)

    def _squares(self, y: Floats, eta: Floats, precisions: Floats) -> Floats:
        return self.glm.deviance_rows(y, eta[0], precisions) + self.least_variance * precisions

    def _precisions(self, eta: Floats, weights: Floats) -> Floats:
        return weights * self.links[1].mean(-2 * eta[1])


def _in_both(in_mean: list[Floats]) -> Floats:
    """All the derivatives of the highest order, from those of order 0, 1, ... in the mean alone."""
    order = len(in_mean) - 1
    in_sigma = np.indices((2,) * order).sum(axis=0)
    return np.array([(-2.0) ** j * in_mean[order - j] for j in range(order + 1)])[in_sigma]
