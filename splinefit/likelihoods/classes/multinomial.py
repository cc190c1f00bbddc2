"""Unordered classes: a linear predictor for the log odds of each against the first.

The derivatives of the log likelihood are the cumulants of the classes' indicators. So the weights
are their covariance, diag(p) - pp', whatever was observed.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import logsumexp

from splinefit.arrays import Booleans, Floats
from splinefit.errors import SplinefitError
from splinefit.likelihoods.classes.base import Class, ClassFamily, ClassLikelihood, LogOdds
from splinefit.likelihoods.likelihood import Average, Working
from splinefit.likelihoods.numerics import finite_or_inf
from splinefit.records import record, value_record


@dataclass(frozen=True)
class Multinomial(ClassFamily):
    """Each of the `classes` but the first has a linear predictor, which is named after it."""

    name = "multinomial"
    is_ordered = False
    most_classes = 30

    def likelihood(self, n_formulas: int) -> "MultinomialLogit":
        names = self.classes[1:] or (f"class{k + 2}" for k in range(n_formulas))
        return MultinomialLogit(self, tuple(map(str, names)))

    def knowing(self, classes: tuple[Class, ...], shares: Floats) -> Self:
        return replace(self, classes=classes)

    def predictor_of(self, name: object) -> int:
        if not (k := self.position_of(name)):
            raise SplinefitError(
                f"The other classes are compared with {name!r}, so it has no linear predictor. "
                'Name another, or ask for its probability with scale="response".'
            )
        return k - 1


@value_record
class MultinomialLogit(ClassLikelihood):
    multinomial: Multinomial
    names: tuple[str, ...]

    @property
    def parameters(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.names

    @property
    def family(self) -> Multinomial:
        return self.multinomial

    @property
    def is_canonical(self) -> bool:
        return True

    def log_probabilities(self, eta: Floats) -> Floats:
        logs = _with_first(eta)
        logs -= logs.max(axis=0)
        # The greatest is left out of the sum, so that a probability near 1 keeps its digits.
        is_greatest = logs == 0
        rest = np.sum(np.exp(logs), axis=0, where=~is_greatest) + (is_greatest.sum(axis=0) - 1)
        return logs - np.log1p(np.where(np.isnan(logs[0]), np.nan, rest))

    def working(self, y: Floats, eta: Floats, weights: Floats, *, observed: bool) -> Working:
        logs = self.log_probabilities(eta)
        p, rest, own = np.exp(logs[1:]), -np.expm1(logs[1:]), np.arange(len(eta))
        information = -(weights * p)[:, None] * p
        information[own, own] = weights * p * rest
        deviance = -2 * float(weights @ self.of_own_class(y, logs))
        scores = weights * np.where(y == own[:, None] + 1, rest, -p)
        return Working(finite_or_inf(deviance), scores, information)

    def weight_moves(
        self, y: Floats, eta: Floats, weights: Floats, *, observed: bool
    ) -> "_Cumulants":
        return _Cumulants(self.probabilities(eta)[1:], weights)

    def weight_derivatives(
        self, y: Floats, eta: Floats, weights: Floats, *, observed: bool
    ) -> tuple[Floats, Floats]:
        moves = self.weight_moves(y, eta, weights, observed=observed)
        axes = np.eye(len(eta))[:, :, None]
        pairs = [[(a[:, None] * b + b[:, None] * a) / 2 for b in axes] for a in axes]
        second = [[moves.hessian(pair) for pair in own] for own in pairs]
        return np.array([moves.along(axis) for axis in axes]), np.array(second)

    def constants(self, mean: float, average: Average) -> Floats:
        def share(k: int) -> float:
            return average(lambda y, weights: weights * (y == k))

        logs = np.log([share(k) for k in range(self.n_classes)])
        return logs[1:] - logs[0]

    # One observation.

    def log_odds(self, k: int, eta: Floats) -> LogOdds:
        others = _with_first(eta)
        own, others[k] = others[k].copy(), -np.inf
        rest = logsumexp(others, axis=0)
        slopes = -np.exp(others - rest)
        slopes[k] = 1.0
        return LogOdds(own - rest, slopes[1:], np.empty((0, eta.shape[1])))

    def prediction_set(self, probabilities: Floats, level: float) -> Booleans:
        """The most probable."""
        likelier = probabilities[:, None] * (probabilities[:, None] > probabilities)
        return likelier.sum(axis=0) < level

    def residuals(self, y: Floats, eta: Floats) -> Floats:
        """The probability of the other classes. Without an order there is no sign."""
        return -np.expm1(self.log_density(y, eta, y, 1.0))

    def pearson_residuals(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        """The squares sum to Pearson's statistic, over all the classes."""
        with np.errstate(over="ignore"):
            return np.sqrt(weights * np.expm1(-self.log_density(y, eta, weights, 1.0)))

    def variance(self, eta: Floats, mean: Floats) -> Floats:
        """The mean of the `residuals`."""
        logs = self.log_probabilities(eta)
        return -np.sum(np.exp(logs) * np.expm1(logs), axis=0)

    def residual_slopes(self, eta: Floats) -> Floats:
        return self.variance(eta, eta[0])

    def cdf(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        """With each row's classes from the most probable down, so that no name matters."""
        p = self.probabilities(eta)
        return np.sum(p, axis=0, where=p >= self.of_own_class(y, p))

    def probability_below(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        p = self.probabilities(eta)
        return np.sum(p, axis=0, where=p > self.of_own_class(y, p))


def _with_first(eta: Floats) -> Floats:
    return np.concatenate([np.zeros_like(eta[:1]), eta])


@record
class _Cumulants:
    """The `WeightMoves` in closed form, without arrays of the fourth power of the classes."""

    p: Floats
    weights: Floats

    def along(self, shift: Floats) -> Floats:
        q, own = self._covariances(shift), np.arange(len(self.p))
        slopes = -q[:, None] * self.p - self.p[:, None] * q
        slopes[own, own] += q
        return slopes

    def gradient(self, leverage: Floats) -> Floats:
        return self._covariances(self._in_probabilities(leverage))

    def hessian(self, leverage: Floats) -> Floats:
        p = self.p
        pulled = np.sum(leverage * p, axis=1)
        centred = leverage - pulled[:, None] - pulled + np.sum(p * pulled, axis=0)
        squares = (2 * self.weights * p)[:, None] * p * centred
        return self.along(self._in_probabilities(leverage)) - squares

    def _covariances(self, values: Floats) -> Floats:
        """The weights times a vector."""
        return self.weights * self.p * (values - np.sum(self.p * values, axis=0))

    def _in_probabilities(self, leverage: Floats) -> Floats:
        """The gradient in p of the trace of `leverage` times diag(p) - pp'."""
        return np.einsum("aan->an", leverage) - 2 * np.sum(leverage * self.p, axis=1)
