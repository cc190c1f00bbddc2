"""Families of one predictor that are not exponential (Wood, Pya and Säfken 2016, section 3.3).

Their score is not (y - mu) / variance, so each gives the derivatives of its own deviance in mu.
"""

import abc
import math
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np

from splinefit.arrays import Floats
from splinefit.errors import SplinefitError
from splinefit.likelihoods.family import Family
from splinefit.likelihoods.generalized_linear import GeneralizedLinear
from splinefit.likelihoods.likelihood import Average, Working
from splinefit.likelihoods.links import Identity, Link
from splinefit.likelihoods.numerics import finite_or_inf
from splinefit.records import value_record


class ExtendedFamily(Family):
    """Its spread is among its extra parameters, so its scale is 1. Weights repeat rows, as in R."""

    known_scale = 1.0
    _weights_repeat_rows: ClassVar[bool] = True

    @abc.abstractmethod
    def _loss(self, y: Floats, eta: Floats, link: Link, order: int) -> list[Floats]:
        """Minus the log density, and its first `order` derivatives in mu."""

    @abc.abstractmethod
    def _information(self, eta: Floats, link: Link) -> Floats:
        """The expectation of the second derivative of `_loss`."""

    @property
    @abc.abstractmethod
    def _extra(self) -> Floats:
        """The parameters to estimate, on scales without constraints."""

    @property
    @abc.abstractmethod
    def _extra_bounds(self) -> Floats: ...

    @abc.abstractmethod
    def _with_extra(self, values: Floats) -> Self: ...

    @abc.abstractmethod
    def _started(self, mean: float, average: Average) -> Self:
        """With extra parameters that suit a model with no terms."""

    @property
    def _has_heavy_tails(self) -> bool:
        return False

    def _spread_about(self, mean: float, average: Average, power: int) -> float:
        """The weighted mean of that power of the distances from `mean`."""
        weight = average(lambda _, weights: weights)
        spread = average(lambda y, weights: weights * np.abs(y - mean) ** power) / weight
        if spread <= (1e-14 * abs(mean)) ** power:
            raise SplinefitError(
                f"The response is constant, so there is no spread for the {self.name} family to "
                "describe. Check how it is defined."
            )
        return spread

    @property
    def free_shape(self) -> float | None:
        return float(self._extra[0]) if len(self._extra) else None


@value_record
class ExtendedLikelihood(GeneralizedLinear):
    """The deviance that is minimised is minus twice the log likelihood."""

    is_deviance_comparable = False
    lowest_deviance = -np.inf
    extra_moves_saturated = False

    @property
    def family(self) -> ExtendedFamily:
        assert isinstance(self.glm.family, ExtendedFamily)
        return self.glm.family

    @property
    def has_several_maxima(self) -> bool:
        return self.family._has_heavy_tails

    @property
    def may_separate(self) -> bool:
        return not isinstance(self.link, Identity)

    @np.errstate(all="ignore")
    def working(self, y: Floats, eta: Floats, weights: Floats, *, observed: bool) -> Working:
        loss, first, *second = self.family._loss(y, eta[0], self.link, 2 if observed else 1)
        mu1, mu2 = self.link.derivatives(eta[0], 2)
        if observed:
            information = second[0] * mu1 * mu1 + first * mu2
        else:
            information = self.family._information(eta[0], self.link) * mu1 * mu1
        scores = -weights * first * mu1
        return Working(_total(loss, weights), scores[None], (weights * information)[None, None])

    @np.errstate(all="ignore")
    def deviance(self, y: Floats, eta: Floats, weights: Floats) -> float:
        return _total(self.family._loss(y, eta[0], self.link, 0)[0], weights)

    @np.errstate(all="ignore")
    def weight_derivatives(
        self, y: Floats, eta: Floats, weights: Floats, *, observed: bool
    ) -> tuple[Floats, Floats]:
        """By Faà di Bruno's formula."""
        assert observed, "only GCV needs those of the expected weights"
        _, d1, d2, third, fourth = self.family._loss(y, eta[0], self.link, 4)
        if not isinstance(self.link, Identity):
            mu1, mu2, mu3, mu4 = self.link.derivatives(eta[0])
            square = mu1 * mu1
            fourth = (fourth * square + 6 * third * mu2) * square
            fourth += d2 * (3 * mu2 * mu2 + 4 * mu1 * mu3) + d1 * mu4
            third = (third * square + 3 * d2 * mu2) * mu1 + d1 * mu3
        return (weights * third)[None, None, None], (weights * fourth)[None, None, None, None]

    def rounding_error(
        self, null_deviance: float, n_rows: int, weight: float, mean: float
    ) -> float:
        """A residual loses digits to the size of y, and is measured against the spread."""
        eta = np.array([self.glm.constant_eta(mean)])
        precision = math.sqrt(self.family._information(eta, self.link)[0])
        return weight * (1e-13 + 1e-16 * abs(mean) * precision)

    def saturated_log_likelihood(self, y: Floats, weights: Floats, scale: float) -> float:
        return 0.0

    @property
    def extra(self) -> Floats:
        return self.family._extra

    @property
    def extra_bounds(self) -> Floats:
        return self.family._extra_bounds

    def with_extra(self, values: Floats) -> Self:
        return replace(self, glm=replace(self.glm, family=self.family._with_extra(values)))

    def with_starting_extra(self, mean: float, average: Average) -> Self:
        return replace(self, glm=replace(self.glm, family=self.family._started(mean, average)))


def _total(loss: Floats, weights: Floats) -> float:
    deviance = 2 * float(weights @ loss)
    return finite_or_inf(deviance)
