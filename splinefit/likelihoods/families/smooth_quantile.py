"""A quantile with no distribution, by a smoothed pinball loss that stands in for a likelihood.

The loss is the extended log-F of Fasiolo, Wood, Zaffran, Nedellec and Goude (2021, JASA 116,
1402-1412). With z a row's residual over its spread, h the bandwidth and t the level, it is

    rate * ((t - 1) z + h log(1 + exp(z / h))).
"""

import numbers
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.errors import SplinefitError
from splinefit.likelihoods.family import Family
from splinefit.likelihoods.generalized_linear import GeneralizedLinear
from splinefit.likelihoods.likelihood import Working
from splinefit.likelihoods.numerics import finite_or_inf
from splinefit.records import record, value_record


@record
class Tuning:
    """What the data decide of the loss. A typical row has a spread of 1, so z has y's unit."""

    level: float
    """Near p, such that smoothing the loss does not move the quantile."""
    bandwidth: float
    density: float
    """The expectation of the loss's second derivative, at a rate of 1."""
    rate: float
    """The learning rate, at which that curvature equals the variance of the score."""
    mean_spread: float = 1.0
    log_spread: Floats = field(default_factory=lambda: np.empty(0))
    """The coefficients of the log of each row's spread, on the model's own columns."""


@dataclass(frozen=True)
class Quantile(Family):
    """A quantile of the response, with no assumed distribution.

    The smoothness is chosen and the bands are calibrated after Fasiolo and others (2021). Changes
    in the spread are allowed for, with the formula's own terms. A weight multiplies its row's
    loss, and only the ratios of weights matter. There is no AIC and no prediction interval.

    Parameters
    ----------
    p : float
        The share of responses that lie below the curve: above 0 and below 1.

    Examples
    --------
    >>> import splinefit as sf
    >>> wage = sf.datasets.load("wage")
    >>> fit = sf.gam("wage ~ s(age)", wage, family=sf.Quantile(0.9))
    >>> round(float((wage["wage"] < fit.fittedvalues).mean()), 2)
    0.9
    """

    p: float
    _tuning: Tuning | None = field(default=None, init=False, repr=False, compare=False)

    links = ("identity",)
    known_scale = 1.0
    response_range = "finite"
    _gives = "one quantile"
    _remedy = "For a range that holds 90% of responses, fit Quantile(0.05) and Quantile(0.95)."

    def __post_init__(self) -> None:
        if not (isinstance(self.p, numbers.Real) and 0 < float(self.p) < 1):
            raise SplinefitError(
                f"Quantile({self.p!r}) needs one number above 0 and below 1, such as 0.9 for the "
                "90th centile. For several quantiles, fit each by itself."
            )
        object.__setattr__(self, "p", float(self.p))

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"{self.p:.12g} quantile"

    def _tuned(self, tuning: Tuning) -> Self:
        tuned = type(self)(self.p)
        object.__setattr__(tuned, "_tuning", tuning)
        return tuned

    def _stated_scale(self, scale: float) -> float:
        """That of a change in the deviance (Koenker and Machado 1999, JASA 94, 1296-1310)."""
        return scale if self._tuning is None else self._tuning.mean_spread / self._tuning.rate

    def variance(self, mu: Floats) -> Floats:
        """Of whether a row lies below the curve."""
        return np.full_like(mu, self.p * (1 - self.p))

    def variance_derivatives(self, mu: Floats) -> tuple[Floats, Floats, Floats]:
        return (zero := np.zeros_like(mu)), zero, zero

    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        """Twice the pinball loss."""
        return 2 * (y - mu) * (self.p - (y < mu))

    def in_range(self, y: Floats) -> Booleans:
        return np.isfinite(y)


@value_record
class QuantileLoss(GeneralizedLinear):
    """`working` takes y and eta over each row's spread. All else is in the response's units."""

    is_deviance_comparable = False
    first_is_mean = False

    @property
    def parameters(self) -> tuple[str, ...]:  # type: ignore[override]
        return (self.family.name,)

    @property
    def family(self) -> Quantile:
        assert isinstance(self.glm.family, Quantile)
        return self.glm.family

    @property
    def tuning(self) -> Tuning:
        assert self.family._tuning is not None
        return self.family._tuning

    @property
    def log_spread(self) -> Floats:
        return self.tuning.log_spread

    def working(self, y: Floats, eta: Floats, weights: Floats, *, observed: bool) -> Working:
        tuning = self.tuning
        z, weights = (y - eta[0]) / tuning.bandwidth, tuning.rate * weights
        tail = np.exp(-np.abs(z))
        beyond, pinball = tail / (1 + tail), tuning.level - (z < 0)
        deviance = 2 * tuning.bandwidth * float(weights @ (z * pinball + np.log1p(tail)))
        scores = weights * (pinball + np.where(z < 0, beyond, -beyond))
        bends = beyond * (1 - beyond) / tuning.bandwidth if observed else tuning.density
        return Working(finite_or_inf(deviance), scores[None], (weights * bends)[None, None])

    def deviance(self, y: Floats, eta: Floats, weights: Floats) -> float:
        return self.working(y, eta, weights, observed=False).deviance

    def weight_derivatives(
        self, y: Floats, eta: Floats, weights: Floats, *, observed: bool
    ) -> tuple[Floats, Floats]:
        """The criterion rests on the expected weights, which do not move."""
        return np.zeros((1, 1, 1, len(y))), np.zeros((1, 1, 1, 1, len(y)))

    def saturated_log_likelihood(self, y: Floats, weights: Floats, scale: float) -> float:
        return 0.0

    def pearson_residuals(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        """Of the side on which each row lies, since only that has a known mean and variance."""
        p = self.family.p
        return np.sqrt(weights / (p * (1 - p))) * (p - (y < eta[0]))
