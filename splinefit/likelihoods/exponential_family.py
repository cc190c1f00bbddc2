"""A family with a link: the deviance as a function of the linear predictor, and its derivatives."""

import math

import numpy as np

from splinefit.arrays import Floats
from splinefit.likelihoods.families.gaussian import Gaussian
from splinefit.likelihoods.families.quasi import Quasi
from splinefit.likelihoods.family import Family
from splinefit.likelihoods.links import Identity, Link, Log
from splinefit.records import value_record


@value_record
class ExponentialFamily:
    """The deviance of a family and a link, for a vector of linear predictors.

    With a = mu' / V(mu) and primes for derivatives in eta, a row's score is w (y - mu) a, and its
    observed weight is w (mu' a - (y - mu) a'). For a canonical link, a is 1 or -1.

    A trial step may leave the valid means. That shows as an infinite deviance, never as a warning.
    """

    family: Family
    link: Link

    @property
    def is_linear(self) -> bool:
        """Whether the fit is least squares, and so needs no iteration."""
        like = self.family._like if isinstance(self.family, Quasi) else self.family
        return isinstance(like, Gaussian) and isinstance(self.link, Identity)

    @property
    def is_canonical(self) -> bool:
        """Whether the observed weights are the expected ones."""
        return self.link.name == self.family.canonical_link

    def mean(self, eta: Floats) -> Floats:
        return self.link.mean(eta)

    @np.errstate(all="ignore")
    def constant_eta(self, mean: float) -> float:
        """The link of a mean, or a valid value near it."""
        means = np.array([mean])
        eta = self.link.link(means)
        return float(np.where(np.isfinite(eta), eta, self.starting_eta(means, np.ones(1)))[0])

    @np.errstate(all="ignore")
    def starting_eta(self, y: Floats, weights: Floats) -> Floats:
        """A finite start, even where the link is not defined at the family's starting mean."""
        mu = self.family.starting_mean(y, weights)
        eta = self.link.link(mu)
        if np.all(np.isfinite(eta)):
            return eta
        # Something small in the units of y; failing that, a mean that every link takes.
        small, safe = self.link.link(np.array([np.mean(np.abs(mu)) / 10, 0.5]))
        return np.where(np.isfinite(eta), eta, small if np.isfinite(small) else safe)

    @np.errstate(all="ignore")
    def deviance_rows(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        """Each row's deviance, which is infinite where the mean is not valid."""
        deviance = weights * self._row_terms(y, eta)[0]
        return np.where(np.isfinite(deviance), np.maximum(deviance, 0.0), np.inf)

    @np.errstate(all="ignore")
    def working(
        self, y: Floats, eta: Floats, weights: Floats, *, observed: bool
    ) -> tuple[float, Floats, Floats]:
        """The deviance D, and for each row the score -D'/2 and the weight D''/2.

        The weight is the `observed` one (Newton's, which may be negative) or else its expectation
        (Fisher's). If any mean is not valid, D is infinite and the scores and weights are zero.
        """
        is_log = isinstance(self.link, Log)
        quick = self.family._with_log_link(y, eta, observed=observed) if is_log else None
        if quick and math.isfinite(deviance := float(np.dot(weights, quick[0]))):
            return max(deviance, 0.0), weights * quick[1], weights * quick[2]
        unit_deviance, residual, variance = self._row_terms(y, eta)
        deviance = float(np.dot(weights, unit_deviance))
        if not math.isfinite(deviance):
            return math.inf, np.zeros_like(eta), np.zeros_like(eta)
        deviance = max(deviance, 0.0)
        if self.is_canonical:
            signed_weights = weights if self.link.is_increasing else -weights
            return deviance, signed_weights * residual, weights * variance
        mu_derivatives = self.link.derivatives(eta, 2 if observed else 1)
        a = self._score_factor(eta, variance, mu_derivatives)
        weight = mu_derivatives[0] * a[0]
        if observed:
            weight -= residual * a[1]
        return deviance, weights * residual * a[0], weights * weight

    @np.errstate(all="ignore")
    def weight_derivatives(
        self, y: Floats, eta: Floats, weights: Floats, *, observed: bool = True
    ) -> tuple[Floats, Floats]:
        """The first and second derivatives in eta of the weight that `working` gives."""
        if self.is_canonical:
            _, mu2, mu3 = self.link.derivatives(eta, 3)
            signed_weights = weights if self.link.is_increasing else -weights
            return signed_weights * mu2, signed_weights * mu3
        is_quick = observed and isinstance(self.link, Log)
        if is_quick and (quick := self.family._weight_moves_with_log_link(y, eta)):
            return weights * quick[0], weights * quick[1]
        _, residual, variance = self._row_terms(y, eta)
        mu_derivatives = self.link.derivatives(eta)
        mu1, mu2, mu3, _ = mu_derivatives
        a, a1, a2, a3 = self._score_factor(eta, variance, mu_derivatives)
        if not observed:
            return weights * (mu2 * a + mu1 * a1), weights * (mu3 * a + 2 * mu2 * a1 + mu1 * a2)
        return (
            weights * (mu2 * a + 2 * mu1 * a1 - residual * a2),
            weights * (mu3 * a + 3 * mu2 * a1 + 3 * mu1 * a2 - residual * a3),
        )

    def _row_terms(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        """The unit deviance (not finite at an invalid mean), y - mu and the variance."""
        unit_deviance, residual, variance = self.family._row_terms(y, eta, self.link)
        is_valid = variance >= 0 if self.is_canonical else (variance > 0) & (variance < np.inf)
        if self.link.lowest_eta > -np.inf:
            is_valid = is_valid & (eta > self.link.lowest_eta)
        if not np.all(is_valid):
            unit_deviance = np.where(is_valid, unit_deviance, np.inf)
        return unit_deviance, residual, variance

    def _score_factor(
        self, eta: Floats, variance: Floats, mu_derivatives: list[Floats]
    ) -> list[Floats]:
        """a and its derivatives, as many as those of mu allow, by Leibniz's rule on a V = mu'."""
        a: list[Floats] = [mu_derivatives[0] / variance]
        if len(mu_derivatives) == 1:
            return a
        mu1, mu2, *higher = mu_derivatives
        V1, V2, V3 = self.family.variance_derivatives(self.link.inverse(eta))
        # The chain rule gives the derivatives of V in eta. Over V, they do not overflow.
        v1 = V1 * a[0]
        a.append(mu2 / variance - a[0] * v1)
        if higher:
            mu3, mu4 = higher
            v2 = V2 * mu1 * a[0] + V1 * (mu2 / variance)
            v3 = (V3 * mu1 * mu1 + 3 * V2 * mu2) * a[0] + V1 * (mu3 / variance)
            a.append(mu3 / variance - 2 * a[1] * v1 - a[0] * v2)
            a.append(mu4 / variance - 3 * a[2] * v1 - 3 * a[1] * v2 - a[0] * v3)
        return a
