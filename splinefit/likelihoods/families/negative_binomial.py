"""The negative binomial distribution."""

import dataclasses
import math
import numbers
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from splinefit.arrays import Booleans, Floats
from splinefit.errors import SplinefitError
from splinefit.likelihoods.family import Family
from splinefit.likelihoods.numerics import (
    Tally,
    count_at_most,
    count_below,
    poisson_counts,
    stirling_remainder,
    tally,
)

_STARTING_THETA = 1.0
_MOST_TALLIED = 100_000


@dataclass(frozen=True, kw_only=True)
class NegativeBinomial(Family):
    """Overdispersed counts, with variance ``mu + mu**2 / theta``.

    The links are "log" (the default), "identity" and "sqrt".

    Parameters
    ----------
    theta : float, optional
        A positive number; the larger it is, the nearer the counts are to Poisson. If it is not
        given it is estimated, and ``fit.family.theta`` holds the estimate. That is 1e8,
        which stands for infinity, if the counts are not overdispersed.
    estimated : bool, default False
        Estimate theta although it is given, starting from that value.
    """

    theta: float | None = None
    estimated: bool = False

    name = "negative binomial"
    links = ("log", "identity", "sqrt")
    known_scale = 1.0
    is_discrete = True
    response_range = "zero or more"
    shape_bounds = (math.log(1e-4), math.log(1e8))

    def __post_init__(self) -> None:
        if self.theta is None:
            object.__setattr__(self, "estimated", True)
        elif isinstance(self.theta, numbers.Real) and 0 < float(self.theta) < math.inf:
            object.__setattr__(self, "theta", float(self.theta))
        else:
            raise SplinefitError(
                f"theta={self.theta!r} is not a finite number above zero. "
                "Give one, or leave theta out to estimate it."
            )

    @property
    def _theta(self) -> float:
        return _STARTING_THETA if self.theta is None else self.theta

    @property
    def _is_poisson(self) -> bool:
        return self.estimated and math.isclose(math.log(self._theta), self.shape_bounds[1])

    @property
    def _shape_note(self) -> str | None:
        if not self._is_poisson:
            return None
        return (
            "theta is infinite in effect: the counts vary no more than Poisson counts do, so "
            'family="poisson" gives the same fit.'
        )

    @property
    def description(self) -> str:
        if self._is_poisson:
            return f"{self.name} (theta infinite in effect, estimated)"
        value = "" if self.theta is None else f" = {self.theta:.3g},"
        return f"{self.name} (theta{value} {'estimated' if self.estimated else 'fixed'})"

    @property
    def free_shape(self) -> float | None:
        return math.log(self._theta) if self.estimated else None

    def with_free_shape(self, value: float) -> Self:
        return dataclasses.replace(self, theta=math.exp(value), estimated=True)

    def variance(self, mu: Floats) -> Floats:
        return mu * (1 + mu / self._theta)

    def variance_derivatives(self, mu: Floats) -> tuple[Floats, Floats, Floats]:
        return 1 + 2 * mu / self._theta, np.full_like(mu, 2 / self._theta), np.zeros_like(mu)

    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        return 2 * (special.rel_entr(y, mu) - (y + self._theta) * self._log_ratio(y, mu))

    def _log_ratio(self, y: Floats, mu: Floats) -> Floats:
        """log((y + theta) / (mu + theta)), accurate both for a huge theta and for a huge mu."""
        gap = y - mu
        return np.copysign(np.log1p(np.abs(gap) / (np.minimum(y, mu) + self._theta)), gap)

    def _with_log_link(
        self, y: Floats, eta: Floats, *, observed: bool
    ) -> tuple[Floats, Floats, Floats]:
        theta, mu = self._theta, np.exp(eta)
        share, sums = theta / (theta + mu), y + theta
        score, expected = share * (y - mu), share * mu
        odds = np.log1p((y > 0) * theta * (y - mu) / (mu * sums))
        deviance = 2 * (y * odds - theta * self._log_ratio(y, mu))
        return deviance, score, expected * share * sums / theta if observed else expected

    def _weight_moves_with_log_link(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        mu = np.exp(eta)
        share, rest = self._theta / (self._theta + mu), mu / (self._theta + mu)
        weight = share * rest * (y + self._theta)
        return weight * (share - rest), weight * (1 - 6 * share * rest)

    def _shape_moves_with_log_link(self, y: Floats, eta: Floats) -> tuple[Floats, ...]:
        theta, mu = self._theta, np.exp(eta)
        sums, rest = y + theta, mu / (theta + mu)
        share, own_rest = theta / (theta + mu), y / sums
        score, weight = share * (y - mu), share * rest * sums
        slope, rate = 2 * (score - theta * self._log_ratio(y, mu)), 2 * rest - own_rest
        bend = rate * rate + own_rest * (1 - own_rest) - 2 * share * rest
        return (
            slope,
            slope + 2 * score * (rest - own_rest),
            score * rest,
            weight * rate,
            weight * bend,
        )

    def in_range(self, y: Floats) -> Booleans:
        return y >= 0

    def starting_mean(self, y: Floats, weights: Floats) -> Floats:
        return y + 0.1

    # An observation of weight w is the mean of w counts, whose sum has the shape w * theta.

    def log_density(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        at_mean = _log_probability_at_mean(weights * y, weights * self._theta)
        return at_mean - weights * self.unit_deviance(y, mu) / 2

    def cdf(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        return self._at_most(count_at_most(weights * y), mu, weights)

    def probability_below(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        return self._at_most(count_below(weights * y), mu, weights)

    def _draw(self, rng: np.random.Generator, mu: Floats, weights: Floats, scale: float) -> Floats:
        return poisson_counts(rng, rng.gamma(weights * self._theta, mu / self._theta)) / weights

    def _at_most(self, count: Floats, mu: Floats, weights: Floats) -> Floats:
        theta = self._theta
        inside = special.betainc(weights * theta, np.maximum(count, 0) + 1, theta / (theta + mu))
        return np.where(count < 0, 0.0, inside)

    def saturated_log_likelihood(self, y: Floats, weights: Floats, scale: float) -> float:
        return self._saturated_tally(y, weights).at(scale)

    def _saturated_tally(self, y: Floats, weights: Floats) -> Tally:
        """Responses that are not small counts could make a tally as long as the data."""
        counts, repeats = tally(y, weights)
        found = Tally(self._at_own_mean, counts, repeats, serves_any_shape=True)
        if np.all((counts <= _MOST_TALLIED) & (counts == np.round(counts))):
            return found
        return Tally(self._at_own_mean, counts[:0], repeats[:0], found.at(1.0))

    def _at_own_mean(self, counts: Floats, scale: float) -> Floats:
        return _log_probability_at_mean(counts, self._theta)


def _log_probability_at_mean(count: Floats, shape: Floats | float) -> Floats:
    remainders = stirling_remainder(count + shape) - stirling_remainder(shape)
    return remainders - stirling_remainder(count) - np.log1p(count / shape)
