"""The base class of every family, a user's own included."""

import abc
from typing import ClassVar, Self

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.errors import SplinefitError
from splinefit.likelihoods.links import Link
from splinefit.likelihoods.numerics import Tally


class Family(abc.ABC):
    """How a response varies about its mean: Var(y) = scale * variance(mu) / weight.

    To make a family, subclass this, give it `name`, `links`, `variance` and `unit_deviance`, and
    pass an instance as ``family=``. It is then fitted by quasi-likelihood, with an estimated scale.
    Add `log_density` for a likelihood and an AIC, and `cdf` for prediction intervals and quantile
    residuals. Methods work elementwise on arrays of floats, and weights are positive. An instance
    must not change once it is made.

    Attributes
    ----------
    name : str
        The name that summaries and errors show.
    links : tuple of str
        The links allowed, the default first, out of "identity", "log", "logit", "probit",
        "cloglog", "cauchit", "inverse", "1/mu^2" and "sqrt".
    canonical_link : str or None
        The link for which d mu / d eta is plus or minus ``variance(mu)``. It only saves work.
    known_scale : float or None
        The scale, or None (the default) to estimate it.
    takes_trials : bool
        Whether y is a proportion, and the weights count its trials.
    is_discrete : bool
        Whether y takes only separate values, as a count does.
    response_range : str
        The values that `in_range` accepts, in words that can follow "must be".
    shape_bounds : tuple of float
        The least and the greatest `free_shape` to try.

    Examples
    --------
    >>> class InverseGaussian(Family):
    ...     name = "inverse gaussian"
    ...     links = ("log", "inverse")
    ...
    ...     def variance(self, mu):
    ...         return mu**3
    ...
    ...     def unit_deviance(self, y, mu):
    ...         return (y - mu) ** 2 / (y * mu**2)
    """

    name: ClassVar[str]
    links: ClassVar[tuple[str, ...]]
    canonical_link: ClassVar[str | None] = None
    known_scale: ClassVar[float | None] = None
    takes_trials: ClassVar[bool] = False
    is_discrete: ClassVar[bool] = False
    response_range: ClassVar[str] = "a value at which the family's deviance is finite"
    shape_bounds: ClassVar[tuple[float, float]] = (-10.0, 10.0)
    _range_remedy: ClassVar[str] = "Correct those rows, or choose another family."
    _weights_repeat_rows: ClassVar[bool] = False
    """Whether a weight always leaves the distribution of its row alone."""

    @property
    def description(self) -> str:
        """The name, with the value of any shape parameter."""
        return self.name

    # Mean and variance: all that estimation needs.

    @abc.abstractmethod
    def variance(self, mu: Floats) -> Floats:
        """The variance at unit scale and weight. A mean is valid only where it is positive."""

    @abc.abstractmethod
    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        """Twice the integral of (y - t) / variance(t) over t from `mu` to `y`."""

    def variance_derivatives(self, mu: Floats) -> tuple[Floats, Floats, Floats]:
        """The first three derivatives of `variance`; by default, from central differences."""
        centre = self.variance(mu)
        step = self._steady_distance(mu, centre) / 200
        far_left, left, right, far_right = (self.variance(mu + k * step) for k in (-2, -1, 1, 2))
        return (
            (8 * (right - left) - (far_right - far_left)) / (12 * step),
            (16 * (right + left) - (far_right + far_left) - 30 * centre) / (12 * step**2),
            ((far_right - far_left) - 2 * (right - left)) / (2 * step**3),
        )

    @np.errstate(all="ignore")
    def _steady_distance(self, mu: Floats, variance: Floats) -> Floats:
        """How far mu can move before its variance doubles, vanishes or is undefined."""
        distance = np.maximum(np.abs(mu), 1.0) / 2
        for _ in range(40):
            left, right = self.variance(mu - distance), self.variance(mu + distance)
            is_steady = np.maximum(np.abs(left - variance), np.abs(right - variance)) < variance
            if np.all(is_steady):
                break
            distance = np.where(is_steady, distance, distance / 4)
        return distance

    @np.errstate(all="ignore")
    def in_range(self, y: Floats) -> Booleans:
        """Whether each response is possible; by default, whether its deviance is finite."""
        mu = self.starting_mean(y, np.ones_like(y))
        return (self.variance(mu) > 0) & np.isfinite(self.unit_deviance(y, mu))

    @np.errstate(all="ignore")
    def starting_mean(self, y: Floats, weights: Floats) -> Floats:
        """Valid means to start from; by default y, moved inwards where it has no variance."""
        moved = np.where(self.variance(y + 0.1) > 0, y + 0.1, y - 0.1)
        return np.where(self.variance(y) > 0, y, moved)

    def _row_terms(self, y: Floats, eta: Floats, link: Link) -> tuple[Floats, Floats, Floats]:
        """The unit deviance, y - mu and the variance, all from eta.

        A family overrides this where going by way of mu would lose accuracy or time.
        """
        mu = link.inverse(eta)
        return self.unit_deviance(y, mu), y - mu, self.variance(mu)

    def _with_log_link(
        self, y: Floats, eta: Floats, *, observed: bool
    ) -> tuple[Floats, Floats, Floats] | None:
        """The unit deviance, score and weight under the log link, if they have quick forms."""
        return None

    def _weight_moves_with_log_link(self, y: Floats, eta: Floats) -> tuple[Floats, Floats] | None:
        """Two derivatives in eta of that observed weight, if they have quick forms."""
        return None

    def _shape_moves_with_log_link(self, y: Floats, eta: Floats) -> tuple[Floats, ...] | None:
        """In the shape: two derivatives of that deviance, one of the score, two of the weight."""
        return None

    # The distribution of one observation, whose weight is its precision or its number of trials.

    @property
    def has_likelihood(self) -> bool:
        """Whether the family defines `log_density`."""
        return type(self).log_density is not Family.log_density

    @property
    def _has_cdf(self) -> bool:
        return type(self).cdf is not Family.cdf

    def log_density(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        """The log density of y, or the log probability where y has one."""
        raise self._no_distribution("density")

    def cdf(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        """P(Y <= y)."""
        raise self._no_distribution("distribution function")

    def probability_below(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        """P(Y < y); by default the `cdf`, at y - 1 / weights if the family is discrete."""
        return self.cdf(y - 1 / weights if self.is_discrete else y, mu, weights, scale)

    def _quantile(self, p: Floats, mu: Floats, weights: Floats, scale: float) -> Floats | None:
        """The inverse of `cdf`, if there is a quicker way to it than a search."""
        return None

    def _draw(
        self, rng: np.random.Generator, mu: Floats, weights: Floats, scale: float
    ) -> Floats | None:
        """Random responses, if there is a quicker way to them than inverting `cdf`."""
        return None

    def _no_distribution(self, missing: str) -> SplinefitError:
        return SplinefitError(
            f"The {self.name} family gives {self._gives} but no {missing}, which "
            f"prediction intervals, log scores and quantile residuals need. {self._remedy}"
        )

    _gives: ClassVar[str] = "a mean and a variance"
    _remedy: ClassVar[str] = (
        "Give it log_density and cdf methods, or use a family that has them, such as 'gamma'."
    )

    # The likelihood of a sample, by R's conventions for prior weights.

    def log_likelihood(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats | None:
        """Each row's share of the log likelihood, or None if the family has no likelihood.

        By default a weight counts repeats of its row.
        """
        if not self.has_likelihood:
            return None
        return weights * self.log_density(y, mu, np.ones_like(weights), scale)

    def _likelihood_scale(
        self, *, deviance: float, n_rows: int, total_weight: float, estimate: float | None
    ) -> float:
        """The scale at which a fit's log likelihood and AIC are reported.

        It is the fit's `estimate`, as in mgcv, or without one the mean deviance, as in R's glm.
        """
        if self.known_scale is not None:
            return self.known_scale
        return deviance / total_weight if estimate is None else estimate

    def _stated_scale(self, scale: float) -> float:
        """The scale that the user reads, given the one that divides the deviance."""
        return scale

    def saturated_log_likelihood(self, y: Floats, weights: Floats, scale: float) -> float:
        """The log likelihood at mu = y, through which REML and ML estimate the scale and shape.

        Without a likelihood it is the extended quasi-likelihood of Nelder and Pregibon (1987), less
        the terms in y alone.
        """
        if self.has_likelihood:
            return float(np.sum(self.log_density(y, y, weights, scale)))
        return float(np.sum(np.log(weights)) - len(y) * np.log(scale)) / 2

    def _saturated_tally(self, y: Floats, weights: Floats) -> Tally | None:
        """A summary of the rows that gives `saturated_log_likelihood` at any scale, if one can."""
        return None

    @property
    def _scale_has_closed_form(self) -> bool:
        """Whether `saturated_log_likelihood` is -n / 2 * log(scale) plus a constant."""
        return not self.has_likelihood

    # A shape parameter that is estimated with the smoothing parameters.

    @property
    def free_shape(self) -> float | None:
        """The shape parameter on an unconstrained scale, or None if there is none to estimate."""
        return None

    @property
    def _shape_note(self) -> str | None:
        """What the user should know of the shape that was estimated."""
        return None

    def with_free_shape(self, value: float) -> Self:
        """A copy whose `free_shape` is `value`. A family with a free shape must define this."""
        raise SplinefitError(
            f"The {self.name} family cannot change its shape. Give it a with_free_shape method."
        )
