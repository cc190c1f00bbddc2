"""Ordered classes with proportional odds (McCullagh 1980, JRSS B 42, 109-142).

A row is in class k if eta plus a logistic error lies between cuts k - 1 and k. With F the logistic
distribution function, and a and b the upper and the lower cut less eta, its probability is

    F(a) - F(b) = F(a) F(-b) (1 - exp(b - a)).

The product loses no digits in the tails, and its logarithm is a sum of three simple terms.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, log_expit, logit

from splinefit.arrays import Booleans, Floats
from splinefit.errors import SplinefitError
from splinefit.likelihoods.classes.base import Class, ClassFamily, ClassLikelihood, LogOdds
from splinefit.likelihoods.likelihood import Average, ExtraDerivatives, Working
from splinefit.likelihoods.numerics import finite_or_inf
from splinefit.records import value_record

FIRST_CUT = -1.0
"""The intercept takes its place. This is where mgcv holds it."""
_LOG_GAPS = (-25.0, 12.0)


@dataclass(frozen=True)
class Ordinal(ClassFamily):
    """The log odds of a class above the k-th are the linear predictor less the k-th of `cuts`."""

    cuts: tuple[float, ...] = ()

    name = "ordinal"
    is_ordered = True
    most_classes = 100

    def likelihood(self, n_formulas: int) -> "ProportionalOdds":
        if n_formulas > 1:
            raise SplinefitError(
                "The ordinal family takes one formula, which shifts all the classes together. For "
                'a formula for each class, use family="multinomial".'
            )
        return ProportionalOdds(self)

    def knowing(self, classes: tuple[Class, ...], shares: Floats) -> Self:
        log_odds = np.log(np.cumsum(shares)[:-1] / np.cumsum(shares[::-1])[-2::-1])
        return replace(self, classes=classes, cuts=_cuts(np.diff(log_odds)))


def _cuts(gaps: Floats) -> tuple[float, ...]:
    gaps = np.clip(gaps, *np.exp(_LOG_GAPS))
    return FIRST_CUT, *(FIRST_CUT + np.cumsum(gaps)).tolist()


@value_record
class ProportionalOdds(ClassLikelihood):
    """Its extra parameters are the logarithms of the gaps between the cuts."""

    ordinal: Ordinal

    parameters = ("mu",)
    has_extra_derivatives = True

    @property
    def family(self) -> Ordinal:
        return self.ordinal

    @cached_property
    def _edges(self) -> Floats:
        return np.array([-np.inf, *self.ordinal.cuts, np.inf])

    @cached_property
    def _gaps(self) -> Floats:
        """The width of each class."""
        return np.diff(self._edges)

    @cached_property
    def edge_slopes(self) -> Floats:
        """The derivatives of the `_edges` in the extra parameters, a column an edge."""
        is_below = np.arange(len(self.extra))[:, None] + 1 < np.arange(len(self._edges))
        return self._gaps[1:-1, None] * is_below

    def _limits(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        """a and b."""
        codes = self.codes(y)
        return self._edges[codes + 1] - eta[0], self._edges[codes] - eta[0]

    def log_probabilities(self, eta: Floats) -> Floats:
        limits = np.subtract.outer(self._edges, eta[0])
        widths = np.log(-np.expm1(-self._gaps)).reshape(-1, *[1] * (eta.ndim - 1))
        return log_expit(limits[1:]) + log_expit(-limits[:-1]) + widths

    def drawn_probabilities(self, eta: Floats, extra: Floats) -> Floats:
        gaps = np.exp(np.clip(extra, *_LOG_GAPS))
        cuts = FIRST_CUT + np.cumsum(np.pad(gaps, [(1, 0), (0, 0)]), axis=0)
        return np.diff(expit(cuts[:, None] - eta[0]), axis=0, prepend=0.0, append=1.0)

    def log_density(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        a, b = self._limits(y, eta)
        return log_expit(a) + log_expit(-b) + np.log(-np.expm1(-self._gaps))[self.codes(y)]

    def working(self, y: Floats, eta: Floats, weights: Floats, *, observed: bool) -> Working:
        a, b = self._limits(y, eta)
        information = _density(a) + _density(b) if observed else self.variance(eta, y)
        deviance = float(self.deviance_rows(y, eta, weights).sum())
        return Working(
            finite_or_inf(deviance),
            (weights * self.residuals(y, eta))[None],
            (weights * information)[None, None],
        )

    def weight_derivatives(
        self, y: Floats, eta: Floats, weights: Floats, *, observed: bool
    ) -> tuple[Floats, Floats]:
        assert observed, "only GCV needs those of the expected weights"
        limits = np.array(self._limits(y, eta))
        densities = _density(limits)
        first = weights * np.sum(densities * np.tanh(limits / 2), axis=0)
        second = weights * np.sum(densities * (1 - 6 * densities), axis=0)
        return first[None, None, None], second[None, None, None, None]

    def constants(self, mean: float, average: Average) -> Floats:
        lowest = average(lambda y, weights: weights * (y == 0)) / average(lambda _, own: own)
        return np.array([FIRST_CUT - logit(lowest)])

    # The cuts.

    @property
    def extra(self) -> Floats:
        return np.log(np.diff(self.ordinal.cuts))

    @property
    def extra_bounds(self) -> Floats:
        return np.tile(_LOG_GAPS, (len(self.extra), 1))

    def with_extra(self, values: Floats) -> Self:
        return replace(self, ordinal=replace(self.ordinal, cuts=_cuts(np.exp(values))))

    def extra_derivatives(self, y: Floats, eta: Floats, weights: Floats) -> ExtraDerivatives:
        codes, slopes = self.codes(y), self.edge_slopes
        return self.derivatives_in_cuts(y, eta, weights, slopes[:, codes + 1], slopes[:, codes])

    def derivatives_in_cuts(
        self, y: Floats, eta: Floats, weights: Floats, upper: Floats, lower: Floats
    ) -> ExtraDerivatives:
        """In parameters that move each row's `upper` and `lower` cut at these rates.

        The information is that of the cuts themselves, in which the log likelihood is concave.
        """
        (a, b), pull = self._limits(y, eta), _pull(self._gaps)[self.codes(y)]
        at_a, at_b = upper * (weights * _density(a)), lower * (weights * _density(b))
        width = upper - lower
        return ExtraDerivatives(
            weights * (upper * expit(-a) - lower * expit(b) + width * pull),
            at_a + at_b,
            -at_a * np.tanh(a / 2) - at_b * np.tanh(b / 2),
            at_a @ upper.T + at_b @ lower.T + (width * (weights * pull * (1 + pull))) @ width.T,
        )

    # One observation.

    def log_odds(self, k: int, eta: Floats) -> LogOdds:
        b, a = np.subtract.outer(self._edges[k : k + 2], eta[0])
        log_rest = np.logaddexp(log_expit(-a), log_expit(b))
        log_own = log_expit(a) + log_expit(-b) + np.log(-np.expm1(-self._gaps[k]))
        by_a, by_b = (
            np.exp(log_expit(own) + log_expit(-own) - log_own - log_rest) for own in (a, b)
        )
        lower, upper = self.edge_slopes[:, k : k + 2].T
        by_extra = np.outer(upper, by_a) - np.outer(lower, by_b)
        return LogOdds(log_own - log_rest, (by_b - by_a)[None], by_extra)

    def prediction_set(self, probabilities: Floats, level: float) -> Booleans:
        """With equal tails."""
        at_most, tail = np.cumsum(probabilities, axis=0), (1 - level) / 2
        return (at_most >= tail) & (at_most - probabilities < 1 - tail)

    def residuals(self, y: Floats, eta: Floats) -> Floats:
        """P(Y < y) - P(Y > y), which is the score (Li and Shepherd 2012, Biometrika 99, 473)."""
        a, b = self._limits(y, eta)
        return expit(b) - expit(-a)

    def residual_slopes(self, eta: Floats) -> Floats:
        return self.variance(eta, eta[0])

    def variance(self, eta: Floats, mean: Floats) -> Floats:
        """Of the `residuals`, which is the expected information."""
        densities = _density(np.subtract.outer(self._edges, eta[0]))
        return np.sum(self.probabilities(eta) * (densities[1:] + densities[:-1]), axis=0)

    def cdf(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        return expit(self._limits(y, eta)[0])

    def probability_below(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        return expit(self._limits(y, eta)[1])


def _density(x: Floats) -> Floats:
    tail = np.exp(-np.abs(x))
    return tail / (1 + tail) ** 2


def _pull(gaps: Floats) -> Floats:
    """The derivative of log(1 - exp(-gap))."""
    return np.exp(-gaps) / -np.expm1(-gaps)
