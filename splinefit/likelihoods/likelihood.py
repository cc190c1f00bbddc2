"""What a fit needs to know of the response, whatever its distribution."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.likelihoods.extra_differences import differences
from splinefit.likelihoods.family import Family
from splinefit.likelihoods.links import Link
from splinefit.likelihoods.numerics import Tally
from splinefit.likelihoods.quantiles import quantiles_from_cdf
from splinefit.likelihoods.quantities import Quantity

Average = Callable[[Callable[[Floats, Floats], Floats]], float]
"""Makes a pass: the mean over all the rows of a function of their responses and weights."""


class Working(NamedTuple):
    """A deviance D, and for each row -D'/2 and D''/2, with primes for derivatives in eta."""

    deviance: float
    scores: Floats
    weights: Floats


class WeightMoves(Protocol):
    """How each row's weights W move with its linear predictors."""

    def along(self, shift: Floats) -> Floats:
        """The derivative of W in this direction."""

    def gradient(self, leverage: Floats) -> Floats:
        """Of the trace of `leverage` times W."""

    def hessian(self, leverage: Floats) -> Floats:
        """Of that trace."""


class _WholeMoves(NamedTuple):
    first: Floats
    second: Floats

    def along(self, shift: Floats) -> Floats:
        return np.einsum("abcn,cn->abn", self.first, shift)

    def gradient(self, leverage: Floats) -> Floats:
        return np.einsum("abcn,abn->cn", self.first, leverage)

    def hessian(self, leverage: Floats) -> Floats:
        return np.einsum("abcdn,abn->cdn", self.second, leverage)


class ExtraDerivatives(NamedTuple):
    """Of a likelihood with one linear predictor: a row an extra parameter, a column a data row."""

    scores: Floats
    """Of the log likelihood."""
    mixed: Floats
    """Of the scores of `Working`."""
    weights: Floats
    """Of its observed weights."""
    information: Floats
    """A square matrix, summed over the rows."""


class ExtraMoves(NamedTuple):
    """The derivatives of `Working`, with observed weights, in each extra parameter."""

    gradient: Floats
    hessian: Floats
    """Those two are of the deviance."""
    scores: Floats
    weights: Floats
    weight_bends: Floats
    """The second derivatives of the weights. They and the Hessian only guide the search."""


class Likelihood(ABC):
    """The log likelihood of independent rows, as a function of their linear predictors.

    There is a linear predictor for each of `parameters`. `eta` has a row for each and a column an
    observation, and each order of a derivative in eta adds one such leading axis. The `extra`
    parameters are the same in every row, and are estimated with the smoothing parameters.

    The fitter minimises the deviance of `working`, which is twice the scale times the distance of
    the log likelihood below `saturated_log_likelihood`.
    """

    parameters: ClassVar[tuple[str, ...]]
    is_deviance_comparable: ClassVar[bool] = False
    """Whether `deviance_rows` have the same unit in all fits that have the same `extra`."""
    infers_from_observed: ClassVar[bool] = True
    """Whether the covariance and the edf rest on the observed information or on the expected."""
    lowest_deviance: ClassVar[float] = -np.inf
    has_own_units: ClassVar[bool] = False
    """If so, any faint prior is centred on the `constants`."""
    couples_rows: ClassVar[bool] = False
    """Whether it compares rows with each other, and so is a `CoupledLikelihood`."""
    has_extra_derivatives: ClassVar[bool] = False
    """If so they are used in place of differences, and the covariance allows for the `extra`."""
    extra_moves_saturated: ClassVar[bool] = False
    """Whether `saturated_log_likelihood` depends on the `extra`."""

    @property
    @abstractmethod
    def family(self) -> Family:
        """Its name, and the responses that it allows."""

    @property
    @abstractmethod
    def links(self) -> tuple[Link, ...]: ...

    @property
    def link(self) -> Link:
        """That of the first parameter."""
        return self.links[0]

    @property
    def is_linear(self) -> bool:
        """Whether the fit is least squares, and so needs no iteration."""
        return False

    @property
    def is_canonical(self) -> bool:
        """Whether the observed information is the expected one."""
        return False

    @property
    def has_several_maxima(self) -> bool:
        """Whether its tails are so heavy that the fit may follow a row or leave it out."""
        return False

    @property
    def may_separate(self) -> bool:
        """Whether a coefficient may have no finite optimum, and so needs a faint prior."""
        return False

    # The derivatives.

    @abstractmethod
    def working(self, y: Floats, eta: Floats, weights: Floats, *, observed: bool) -> Working:
        """With the `observed` weights (Newton's) or else their expectation (Fisher's).

        If any row's parameters are not valid, the deviance is infinite.
        """

    def deviance(self, y: Floats, eta: Floats, weights: Floats) -> float:
        """That of `working` alone."""
        return self.working(y, eta, weights, observed=False).deviance

    @abstractmethod
    def weight_derivatives(
        self, y: Floats, eta: Floats, weights: Floats, *, observed: bool
    ) -> tuple[Floats, Floats]:
        """The first and second derivatives of the weights of `working`."""

    def weight_moves(
        self, y: Floats, eta: Floats, weights: Floats, *, observed: bool
    ) -> WeightMoves:
        """Override it where so many predictors would make `weight_derivatives` huge."""
        return _WholeMoves(*self.weight_derivatives(y, eta, weights, observed=observed))

    # Where to start.

    def seeing(self, sample: Callable[[], Floats]) -> Self:
        """With what it learns of a few responses. `sample` makes a pass, and has the extremes."""
        return self

    @abstractmethod
    def constants(self, mean: float, average: Average) -> Floats:
        """The linear predictors of a model with no terms, or nearly. `mean` is the response's."""

    def about(self, constants: Floats) -> Self:
        """The likelihood to fit, if anything in it takes its unit from the data's `constants`."""
        return self

    @abstractmethod
    def starting_eta(self, y: Floats, weights: Floats, constants: Floats) -> Floats:
        """Valid linear predictors that follow each row's own response where that is safe."""

    @abstractmethod
    def rounding_error(
        self, null_deviance: float, n_rows: int, weight: float, mean: float
    ) -> float:
        """The size of deviance that rounding alone can make. `weight` is the rows' total."""

    # The scale, which divides the deviance.

    @property
    def known_scale(self) -> float | None:
        return 1.0

    @property
    def scale_has_closed_form(self) -> bool:
        """Whether `saturated_log_likelihood` is -n / 2 * log(scale) plus a constant."""
        return False

    def saturated_log_likelihood(self, y: Floats, weights: Floats, scale: float) -> float:
        return 0.0

    def saturated_tally(self, y: Floats, weights: Floats) -> Tally | None:
        """A small summary of the rows that gives `saturated_log_likelihood` at any scale."""
        return None

    def reported_scale(
        self, *, deviance: float, n_rows: int, total_weight: float, estimate: float | None
    ) -> float:
        """The scale at which a fit's log likelihood and AIC are reported."""
        return 1.0

    # The extra parameters, each on a scale without constraints.

    @property
    def extra(self) -> Floats:
        return np.empty(0)

    @property
    def extra_bounds(self) -> Floats:
        """The least and the greatest value to try, a row a parameter."""
        return np.empty((0, 2))

    @property
    def has_extra(self) -> bool:
        return len(self.extra) > 0

    def with_extra(self, values: Floats) -> Self:
        return self

    def extra_derivatives(self, y: Floats, eta: Floats, weights: Floats) -> ExtraDerivatives:
        raise NotImplementedError

    def extra_moves(
        self, y: Floats, eta: Floats, weights: Floats, known: Working | None = None
    ) -> ExtraMoves:
        """`known` is the result of `working`, if that is at hand."""
        if self.has_extra_derivatives:
            own = self.extra_derivatives(y, eta, weights)
            gradient, slopes = -2 * own.scores.sum(axis=1), own.weights[:, None, None]
            return ExtraMoves(gradient, 2 * own.information, own.mixed[:, None], slopes, 0 * slopes)
        first, second, hessian = differences(
            lambda extra: self.with_extra(extra).working(y, eta, weights, observed=True),
            self.extra,
            self.extra_bounds,
            known,
        )
        return ExtraMoves(first[0], hessian, first[1], first[2], second[2])

    def with_starting_extra(self, mean: float, average: Average) -> Self:
        """With values that suit a model with no terms. `mean` is the response's."""
        return self

    # The distribution of one observation, whose weight is its precision or its number of trials.

    @property
    def predicted(self) -> Quantity | None:
        """What a fit predicts, unless that is the first parameter."""
        return None

    @property
    def first_is_mean(self) -> bool:
        """Of the parameters."""
        return self.predicted is None

    def mean(self, eta: Floats) -> Floats:
        """Or whatever else is `predicted` in its place."""
        predicted = self.predicted
        return self.link.mean(eta[0]) if predicted is None else predicted.values(eta)

    def residuals(self, y: Floats, eta: Floats) -> Floats:
        """On the response's scale, with the `variance`."""
        return y - self.mean(eta)

    def residual_slopes(self, eta: Floats) -> Floats:
        """How fast they are expected to fall as the first linear predictor rises."""
        return self.link.slope(eta[0])

    @np.errstate(divide="ignore")
    def pearson_residuals(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        """Zero where a row is fitted exactly and with certainty."""
        own = self.residuals(y, eta) * np.sqrt(weights)
        spread = np.sqrt(self.variance(eta, self.mean(eta)))
        return np.divide(own, spread, out=np.zeros_like(own), where=own != 0)

    @property
    def levelling(self) -> tuple[int, ...]:
        """The parameters in which the likelihood may level off, as in a t's degrees of freedom."""
        return ()

    def limits(self, eta: Floats) -> dict[str, Booleans]:
        """Whether a parameter is at a limit in each row, by a sentence that says so {where}."""
        return {}

    def has_no_spread(self, eta: Floats) -> Booleans:
        """Whether a formula for the spread has taken it to zero in each row."""
        return np.zeros(eta.shape[1], dtype=bool)

    @abstractmethod
    def variance(self, eta: Floats, mean: Floats) -> Floats:
        """At unit scale and weight. `mean` is that of `eta`."""

    @abstractmethod
    def deviance_rows(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        """The squares of the deviance residuals: infinite where the parameters are not valid."""

    @abstractmethod
    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        """Each row's share of the log likelihood that a fit reports."""

    @abstractmethod
    def log_density(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats: ...

    @abstractmethod
    def cdf(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        """P(Y <= y)."""

    def probability_below(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        """P(Y < y)."""
        return self.cdf(y, eta, weights, scale)

    @np.errstate(all="ignore")
    def quantile(self, p: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        """The least y at which `cdf` reaches each row's `p`. Override it only to be quicker."""

        def cdf(y: Floats, rows: Integers) -> Floats:
            return self.cdf(y, eta[:, rows], weights[rows], scale)

        return quantiles_from_cdf(cdf, p, self.family, weights, *self.bulk(eta, weights, scale))

    def draw(self, rng: np.random.Generator, eta: Floats, weights: Floats, scale: float) -> Floats:
        """A random response for each row. Override it only to be quicker."""
        return self.quantile(rng.uniform(1e-16, 1, len(weights)), eta, weights, scale)

    def bulk(self, eta: Floats, weights: Floats, scale: float) -> tuple[Floats, Floats]:
        """A rough centre and spread of each row's response, which only guide searches and sums."""
        mean = self.mean(eta)
        return mean, np.sqrt(scale * self.variance(eta, mean) / weights)
