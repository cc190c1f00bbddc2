"""What a distribution must declare for its parameters to have formulas, and what follows."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from scipy import special

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.errors import SplinefitError
from splinefit.likelihoods.densities.differences import Stencil
from splinefit.likelihoods.exponential_family import ExponentialFamily
from splinefit.likelihoods.family import Family
from splinefit.likelihoods.likelihood import Average, Likelihood, Working
from splinefit.likelihoods.links import LINKS, Link
from splinefit.likelihoods.location_scale import LEAST_VARIANCE
from splinefit.likelihoods.numerics import finite_or_inf
from splinefit.records import value_record

LIMIT = 11.0
"""A log or a logit of this size is infinite in effect."""


@value_record
class Density(Likelihood):
    """A likelihood whose derivatives are differences of its `log_density`.

    That must broadcast, since it gets `eta` by parameter, point and row.
    """

    glm: ExponentialFamily
    """The family, and the link of its first parameter."""
    least_log_variance: float = -math.inf
    """A barrier there gives an optimum to rows that are fitted exactly."""

    has_own_units = True
    later_links: ClassVar[tuple[str, ...]] = ("log",)
    weights_are_precisions: ClassVar[bool] = False
    """Or else they repeat their rows."""
    variance_power: ClassVar[float] = 0.0
    """The variance is about in proportion to this power of the second parameter."""

    @property
    def family(self) -> Family:
        return self.glm.family

    @property
    def links(self) -> tuple[Link, ...]:
        return self.glm.link, *(LINKS[name] for name in self.later_links)

    @property
    def may_separate(self) -> bool:
        return True

    def about(self, constants: Floats) -> Self:
        if not self.variance_power:
            return self
        least = self.variance_power * constants[1] + math.log(LEAST_VARIANCE)
        return replace(self, least_log_variance=least)

    def has_no_spread(self, eta: Floats) -> Booleans:
        return np.broadcast_to(self._barrier(eta) > 0.005, eta.shape[1:])

    @np.errstate(over="ignore")
    def _barrier(self, eta: Floats) -> Floats | float:
        if self.least_log_variance == -math.inf:
            return 0.0
        return np.exp(self.least_log_variance - self.variance_power * eta[1]) / 2

    def values(self, eta: Floats) -> list[Floats]:
        """Of the parameters."""
        return [link.mean(own) for link, own in zip(self.links, eta, strict=True)]

    @abstractmethod
    def information(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        """Each row's expected information, or something near it that is never negative."""

    @np.errstate(all="ignore")
    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        rows = self._of_one(y, eta, weights)
        return self._repeats(weights) * np.where(np.isnan(rows), -np.inf, rows)

    @np.errstate(all="ignore")
    def deviance(self, y: Floats, eta: Floats, weights: Floats) -> float:
        rows = self._of_one(y, eta, weights) - self._barrier(eta)
        deviance = -2 * float(np.sum(self._repeats(weights) * rows))
        return finite_or_inf(deviance)

    @np.errstate(all="ignore")
    def working(self, y: Floats, eta: Floats, weights: Floats, *, observed: bool) -> Working:
        stencil, repeats = self._stencil(y, eta, weights), self._repeats(weights)
        deviance = -2 * float(np.sum(repeats * stencil.values))
        if not math.isfinite(deviance):
            return Working(math.inf, np.zeros(eta.shape), np.zeros((len(eta), *eta.shape)))
        if observed:
            first, second = stencil.first_and_second()
            return Working(deviance, repeats * first, -repeats * second)
        first = np.array([stencil.own(k)[0] for k in range(len(eta))])
        return Working(deviance, repeats * first, self.information(y, eta, weights))

    @np.errstate(all="ignore")
    def weight_derivatives(
        self, y: Floats, eta: Floats, weights: Floats, *, observed: bool
    ) -> tuple[Floats, Floats]:
        assert observed, "only GCV needs those of the expected weights"
        third, fourth = self._stencil(y, eta, weights).third_and_fourth()
        return -self._repeats(weights) * third, -self._repeats(weights) * fourth

    def starting_eta(self, y: Floats, weights: Floats, constants: Floats) -> Floats:
        eta = np.outer(constants, np.ones(len(y)))
        eta[0] = self.glm.starting_eta(y, weights)
        return eta

    def rounding_error(
        self, null_deviance: float, n_rows: int, weight: float, mean: float
    ) -> float:
        """A residual loses digits to the size of y. The spread may end well below the null's."""
        of_a_row = 1e-12 if self.link.is_unitless else 1e-10
        of_a_row += 3e-15 * abs(mean) / self._null_spread
        return of_a_row * (n_rows if self.weights_are_precisions else weight)

    @property
    def _null_spread(self) -> float:
        """Of the response about a constant, if it can be tiny beside that constant."""
        return math.inf

    def _of_one(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        """The log density of one of each row's repeats."""
        precisions = weights if self.weights_are_precisions else np.ones(len(y))
        return self.log_density(y, eta, precisions, 1.0)

    def _repeats(self, weights: Floats) -> Floats | float:
        return 1.0 if self.weights_are_precisions else weights

    def _stencil(self, y: Floats, eta: Floats, weights: Floats) -> Stencil:
        def function(points: Floats, rows: Integers | slice) -> Floats:
            return self._of_one(y[rows], points, weights[rows]) - self._barrier(points)

        return Stencil(function, eta, [not link.is_unitless for link in self.links])


class DensityFamily(Family):
    """A family that is nothing without its later parameters, so each always has a predictor.

    It only names the distribution and its responses. The rest is in its `likelihood`.
    """

    known_scale = 1.0
    _weights_repeat_rows = True

    @abstractmethod
    def likelihood(self, link: Link) -> Density: ...

    @property
    def has_likelihood(self) -> bool:
        return True

    def variance(self, mu: Floats) -> Floats:
        """It shows only where a mean is at the edge of its range."""
        return mu if self.is_discrete else np.ones_like(mu)

    def variance_derivatives(self, mu: Floats) -> tuple[Floats, Floats, Floats]:
        zero = np.zeros_like(mu)
        return zero + self.is_discrete, zero, zero

    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        raise self._needs_all_parameters()

    def log_density(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        raise self._needs_all_parameters()

    def cdf(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        raise self._needs_all_parameters()

    def _needs_all_parameters(self) -> SplinefitError:
        return SplinefitError(
            f"A mean alone does not determine the {self.name} distribution. Fit it with gam, and "
            "ask that fit for quantiles, residuals or a score."
        )


def normal_scores(chances: Floats, far: Floats) -> Floats:
    """`far` stands in where the `chances` have been rounded to 0 or 1."""
    return np.where(np.minimum(chances, 1 - chances) < 1e-12, far, special.ndtri(chances))


def diagonal(*entries: Floats | float) -> Floats:
    """A diagonal matrix for each row."""
    own = np.array(np.broadcast_arrays(*entries))
    return np.eye(len(own))[:, :, None] * own


def weighted_mean(average: Average, function: Callable[[Floats], Floats]) -> float:
    """Of a function of the response."""
    return average(lambda y, weights: weights * function(y)) / average(lambda _, weights: weights)


def require_spread(spread: float, size: float) -> float:
    """`spread` is in the units of the response, whose mean is of this `size`."""
    if not spread > 1e-14 * abs(size):
        raise SplinefitError(
            "The response is constant, so there is no spread to describe. Check how it is defined."
        )
    return spread
