"""The Tweedie distributions that lie between the Poisson and the gamma."""

import dataclasses
import numbers
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from splinefit.arrays import Booleans, Floats
from splinefit.errors import SplinefitError
from splinefit.likelihoods.families import compound_poisson
from splinefit.likelihoods.family import Family
from splinefit.likelihoods.numerics import Tally, poisson_counts

LOWEST_POWER, HIGHEST_POWER = 1.01, 1.99
_STARTING_POWER = 1.5


@dataclass(frozen=True, kw_only=True)
class Tweedie(Family):
    """A positive response with exact zeros, whose variance is ``scale * mu**power``.

    The links are "log" (the default), "identity", "sqrt" and "inverse". A weight divides the
    variance, in the likelihood too, so the unit of an exposure changes only the scale. In mgcv's
    likelihood it repeats the row.

    Parameters
    ----------
    power : float, optional
        From 1.01 (nearly Poisson) to 1.99 (nearly gamma). If it is not given it is estimated, and
        ``fit.family.power`` holds the estimate.
    estimated : bool, default False
        Estimate the power although it is given, starting from that value.
    """

    power: float | None = None
    estimated: bool = False

    name = "tweedie"
    links = ("log", "identity", "sqrt", "inverse")
    response_range = "zero or more"

    def __post_init__(self) -> None:
        power = self.power
        if power is None:
            object.__setattr__(self, "estimated", True)
        elif isinstance(power, numbers.Real) and LOWEST_POWER <= float(power) <= HIGHEST_POWER:
            object.__setattr__(self, "power", float(power))
        else:
            raise SplinefitError(
                f"power={power!r} is not a number from {LOWEST_POWER} to {HIGHEST_POWER}. Leave it "
                "out to estimate it; for 1 use family='quasipoisson', and for 2 family='gamma'."
            )

    @property
    def _power(self) -> float:
        return _STARTING_POWER if self.power is None else self.power

    @property
    def description(self) -> str:
        value = "" if self.power is None else f" = {self.power:.3g},"
        return f"{self.name} (power{value} {'estimated' if self.estimated else 'fixed'})"

    @property
    def free_shape(self) -> float | None:
        if not self.estimated:
            return None
        share = (self._power - LOWEST_POWER) / (HIGHEST_POWER - LOWEST_POWER)
        return float(np.clip(special.logit(share), *self.shape_bounds))

    def with_free_shape(self, value: float) -> Self:
        power = LOWEST_POWER + (HIGHEST_POWER - LOWEST_POWER) * special.expit(value)
        return dataclasses.replace(self, power=power, estimated=True)

    def variance(self, mu: Floats) -> Floats:
        return mu**self._power

    def variance_derivatives(self, mu: Floats) -> tuple[Floats, Floats, Floats]:
        p = self._power
        first = p * mu ** (p - 1)
        second = (p - 1) * first / mu
        return first, second, (p - 2) * second / mu

    @np.errstate(divide="ignore", invalid="ignore")  # the branch for y > 0 is also taken at y = 0
    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        p = self._power
        ratio = y / mu
        log_ratio = np.log(ratio)
        positive = ratio * np.expm1((1 - p) * log_ratio) / (1 - p) - np.expm1(
            (2 - p) * log_ratio
        ) / (2 - p)
        return 2 * mu ** (2 - p) * np.where(y == 0, 1 / (2 - p), positive)

    def _with_log_link(
        self, y: Floats, eta: Floats, *, observed: bool
    ) -> tuple[Floats, Floats, Floats]:
        p = self._power
        expected, ratio = np.exp((2 - p) * eta), y * np.exp(-eta)
        score = expected * (ratio - 1)
        box_cox = np.expm1((1 - p) * np.log(ratio + (y == 0))) / (1 - p)
        deviance = (expected * ratio * box_cox - score) * (2 / (2 - p))
        return deviance, score, expected + (p - 1) * score if observed else expected

    def in_range(self, y: Floats) -> Booleans:
        return y >= 0

    def starting_mean(self, y: Floats, weights: Floats) -> Floats:
        # y has units, so zeros are lifted by a share of the mean and not by a constant.
        return (y + (np.average(y, weights=weights) if np.any(y) else 1.0)) / 2

    @property
    def _gamma_shape(self) -> float:
        return (2 - self._power) / (self._power - 1)

    def _log_rate(self, log_mu: Floats, scale: Floats | float) -> Floats:
        """The log of the expected number of gamma variables in the sum."""
        return (2 - self._power) * log_mu - np.log((2 - self._power) * scale)

    def _log_density_at_mean(self, y: Floats, scale: Floats | float) -> Floats:
        """For a vector of y > 0. At y = 0 the probability is 1."""
        log_y = np.log(y)
        log_rate = self._log_rate(log_y, scale)
        return compound_poisson.log_density_at_mean(log_rate, self._gamma_shape) - log_y

    def log_density(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        y, mu, scales = np.broadcast_arrays(y, mu, scale / weights)
        at_mean = np.zeros(y.shape)
        at_mean[y > 0] = self._log_density_at_mean(y[y > 0], scales[y > 0])
        return np.where(y < 0, -np.inf, at_mean - self.unit_deviance(y, mu) / (2 * scales))

    def cdf(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        rate = np.exp(self._log_rate(np.log(mu), scale / weights))
        ratio, rate = np.broadcast_arrays(np.maximum(y, 0) / mu, rate)
        at_most = compound_poisson.cdf(ratio.ravel(), rate.ravel(), self._gamma_shape)
        return np.where(y < 0, 0.0, at_most.reshape(ratio.shape))

    def probability_below(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        return np.where(y == 0, 0.0, self.cdf(y, mu, weights, scale))

    def _draw(self, rng: np.random.Generator, mu: Floats, weights: Floats, scale: float) -> Floats:
        rate = np.exp(self._log_rate(np.log(mu), scale / weights))
        shape = self._gamma_shape
        return rng.gamma(shape * poisson_counts(rng, rate), mu / (shape * rate))

    def log_likelihood(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        return self.log_density(y, mu, weights, scale)

    def _likelihood_scale(
        self, *, deviance: float, n_rows: int, total_weight: float, estimate: float | None
    ) -> float:
        """The deviance is averaged over the rows, since a weight does not repeat its row."""
        return deviance / n_rows if estimate is None else estimate

    def saturated_log_likelihood(self, y: Floats, weights: Floats, scale: float) -> float:
        return self._saturated_tally(y, weights).at(scale)

    def _saturated_tally(self, y: Floats, weights: Floats) -> Tally:
        """The series depends on a row only through its log rate, in which it is smooth."""
        positive = np.flatnonzero(y > 0)
        log_y = np.log(y[positive])
        log_rate = self._log_rate(log_y, 1 / weights[positive])
        nodes = compound_poisson.quadrature(log_rate, self._gamma_shape)
        return Tally(self._series, *nodes, -float(log_y.sum()))

    def _series(self, log_rate: Floats, scale: float) -> Floats:
        """`log_rate` is at unit scale."""
        return compound_poisson.log_density_at_mean(log_rate - np.log(scale), self._gamma_shape)
