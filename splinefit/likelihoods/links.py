"""Link functions, with the derivatives of the mean mu in the linear predictor eta."""

import abc
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import special

from splinefit.arrays import Floats
from splinefit.likelihoods.numerics import TINY


class Probabilities(NamedTuple):
    """The chances of an event and of none, each accurate even when the other rounds to 1."""

    event: Floats
    no_event: Floats
    log_event: Floats
    log_no_event: Floats


@dataclass(frozen=True)
class Link(abc.ABC):
    """A monotone map from the mean to the linear predictor."""

    name: ClassVar[str]
    is_increasing: ClassVar[bool] = True
    lowest_eta: ClassVar[float] = -np.inf  # at or below it the inverse is not one-to-one

    @property
    def is_unitless(self) -> bool:
        """Whether a step of 1 in eta means the same, whatever the units of the mean."""
        return self.name in ("log", "logit", "probit", "cloglog", "cauchit")

    @abc.abstractmethod
    def link(self, mu: Floats) -> Floats:
        """eta at the mean `mu`."""

    @abc.abstractmethod
    def inverse(self, eta: Floats) -> Floats:
        """The mean at `eta`."""

    @np.errstate(all="ignore")
    def mean(self, eta: Floats) -> Floats:
        """`inverse`, without a warning where there is no finite mean."""
        return self.inverse(eta)

    @np.errstate(all="ignore")
    def slope(self, eta: Floats) -> Floats:
        """d mu / d eta."""
        return self.derivatives(eta, 1)[0]

    def stopped(self, end: Floats, eta: Floats) -> Floats:
        """The `end` of an interval about `eta`, short of any pole or fold between the two."""
        return np.where(eta > self.lowest_eta, np.maximum(end, self.lowest_eta), end)

    def derivatives(self, eta: Floats, count: int = 4) -> list[Floats]:
        """The first `count` derivatives of the mean in eta, four at most."""
        return list(itertools.islice(self._derivatives(eta), count))

    @abc.abstractmethod
    def _derivatives(self, eta: Floats) -> Iterator[Floats]:
        """The derivatives in turn, so that none is computed before it is wanted."""

    def mean_and_log(self, eta: Floats) -> tuple[Floats, Floats]:
        """The mean and its logarithm."""
        mu = self.inverse(eta)
        return mu, np.log(mu)

    def probabilities(self, eta: Floats) -> Probabilities:
        """The mean as a probability, with its complement and their logarithms."""
        mu, log_mu = self.mean_and_log(eta)
        return Probabilities(mu, 1 - mu, log_mu, np.log1p(-mu))


class Identity(Link):
    name = "identity"

    def link(self, mu: Floats) -> Floats:
        return mu

    def inverse(self, eta: Floats) -> Floats:
        return eta

    def _derivatives(self, eta: Floats) -> Iterator[Floats]:
        yield np.ones_like(eta)
        yield from itertools.repeat(np.zeros_like(eta), 3)


class Log(Link):
    name = "log"

    def link(self, mu: Floats) -> Floats:
        return np.log(mu)

    def inverse(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def _derivatives(self, eta: Floats) -> Iterator[Floats]:
        return itertools.repeat(np.exp(eta), 4)

    def mean_and_log(self, eta: Floats) -> tuple[Floats, Floats]:
        return np.exp(eta), eta


class Inverse(Link):
    name = "inverse"
    is_increasing = False

    def link(self, mu: Floats) -> Floats:
        return 1 / mu

    def inverse(self, eta: Floats) -> Floats:
        return 1 / eta

    def stopped(self, end: Floats, eta: Floats) -> Floats:
        return np.where(np.sign(end) == -np.sign(eta), np.copysign(0.0, eta), end)

    def _derivatives(self, eta: Floats) -> Iterator[Floats]:
        derivative = mu = 1 / eta
        for order in range(1, 5):
            derivative = -order * mu * derivative
            yield derivative


class InverseSquare(Link):
    name = "1/mu^2"
    is_increasing = False
    lowest_eta = 0.0

    def link(self, mu: Floats) -> Floats:
        return 1 / (mu * mu)

    def inverse(self, eta: Floats) -> Floats:
        """Infinite from zero down, which an interval for eta may reach."""
        return 1 / np.sqrt(np.maximum(eta, 0.0))

    def _derivatives(self, eta: Floats) -> Iterator[Floats]:
        derivative = self.inverse(eta)
        for order in range(1, 5):
            derivative = (0.5 - order) * derivative / eta
            yield derivative


class Sqrt(Link):
    name = "sqrt"
    lowest_eta = 0.0

    def link(self, mu: Floats) -> Floats:
        return np.sqrt(mu)

    def inverse(self, eta: Floats) -> Floats:
        return eta * eta

    def _derivatives(self, eta: Floats) -> Iterator[Floats]:
        yield 2 * eta
        yield np.full_like(eta, 2.0)
        yield from itertools.repeat(np.zeros_like(eta), 2)


def _strictly_inside(probability: Floats) -> Floats:
    """Undo rounding to 0 or 1, where a variance would vanish and a residual be 0 / 0."""
    return np.clip(probability, TINY, np.nextafter(1.0, 0.0))


class Logit(Link):
    name = "logit"

    def link(self, mu: Floats) -> Floats:
        return special.logit(mu)

    def inverse(self, eta: Floats) -> Floats:
        return _strictly_inside(special.expit(eta))

    def _derivatives(self, eta: Floats) -> Iterator[Floats]:
        odds = np.exp(-np.abs(eta))
        total = 1 + odds
        slope = odds / total**2
        yield slope
        bend = slope * np.copysign((1 - odds) / total, -eta)
        yield bend
        yield slope * (1 - 6 * slope)
        yield bend * (1 - 12 * slope)

    def probabilities(self, eta: Floats) -> Probabilities:
        # The hot path of logistic fits: one exp, one log, and no branch on the sign of eta.
        below, above = np.minimum(eta, 0.0), np.maximum(eta, 0.0)
        odds = np.exp(below - above)  # of the rarer outcome
        total = 1 + odds
        log_total = np.log1p(odds)
        event = np.maximum(odds, eta > 0)
        event /= total
        no_event = np.maximum(odds, eta < 0)
        no_event /= total
        below -= log_total
        above += log_total
        return Probabilities(event, no_event, below, np.negative(above, out=above))


class Probit(Link):
    name = "probit"
    # Past here the density and the tail underflow. Both are held, so that their ratio survives.
    _REACH = 37.0

    def link(self, mu: Floats) -> Floats:
        return special.ndtri(mu)

    def inverse(self, eta: Floats) -> Floats:
        return _strictly_inside(special.ndtr(eta))

    def _derivatives(self, eta: Floats) -> Iterator[Floats]:
        eta = np.clip(eta, -self._REACH, self._REACH)
        square = eta * eta
        density = np.exp(-square / 2) / np.sqrt(2 * np.pi)
        yield density
        yield -eta * density
        yield (square - 1) * density
        yield eta * (3 - square) * density

    def probabilities(self, eta: Floats) -> Probabilities:
        held = np.clip(eta, -self._REACH, self._REACH)
        return Probabilities(
            special.ndtr(held), special.ndtr(-held), special.log_ndtr(eta), special.log_ndtr(-eta)
        )


class Cloglog(Link):
    name = "cloglog"
    _REACH = (-700.0, 6.5)  # as for the probit

    def link(self, mu: Floats) -> Floats:
        return np.log(-np.log1p(-mu))

    def inverse(self, eta: Floats) -> Floats:
        return _strictly_inside(-np.expm1(-self._hazard(eta)))

    def _hazard(self, eta: Floats) -> Floats:
        return np.exp(np.clip(eta, *self._REACH))

    def _derivatives(self, eta: Floats) -> Iterator[Floats]:
        hazard = self._hazard(eta)
        slope = hazard * np.exp(-hazard)
        yield slope
        yield slope * (1 - hazard)
        yield slope * (1 + hazard * (hazard - 3))
        yield slope * (1 + hazard * (hazard * (6 - hazard) - 7))

    def probabilities(self, eta: Floats) -> Probabilities:
        hazard = self._hazard(eta)
        event = -np.expm1(-hazard)
        log_event = np.where(eta < self._REACH[0], eta, np.log(event))
        return Probabilities(event, np.exp(-hazard), log_event, -np.exp(eta))


class Cauchit(Link):
    name = "cauchit"

    def link(self, mu: Floats) -> Floats:
        return np.sign(mu - 0.5) / np.tan(np.pi * np.minimum(mu, 1 - mu))

    def inverse(self, eta: Floats) -> Floats:
        return _strictly_inside(np.arctan2(1, -eta) / np.pi)

    def _derivatives(self, eta: Floats) -> Iterator[Floats]:
        square = eta * eta
        decay = 1 / (1 + square)
        density = decay / np.pi
        yield density
        yield -2 * eta * decay * density
        yield (6 * square - 2) * decay**2 * density
        yield 24 * eta * (1 - square) * decay**3 * density

    def probabilities(self, eta: Floats) -> Probabilities:
        event, no_event = self.inverse(eta), self.inverse(-eta)
        return Probabilities(event, no_event, np.log(event), np.log(no_event))


LINKS: dict[str, Link] = {
    link.name: link
    for link in (
        Identity(),
        Log(),
        Logit(),
        Probit(),
        Cloglog(),
        Cauchit(),
        Inverse(),
        Sqrt(),
        InverseSquare(),
    )
}
