"""All that a fit needs of a distribution, from the log density that a user declared."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.errors import SplinefitError
from splinefit.likelihoods.densities import declared
from splinefit.likelihoods.densities.density import (
    Density,
    DensityFamily,
    diagonal,
    normal_scores,
)
from splinefit.likelihoods.densities.starts import best_constants, rise_to_best_first
from splinefit.likelihoods.exponential_family import ExponentialFamily
from splinefit.likelihoods.likelihood import Average
from splinefit.likelihoods.links import LINKS, Link
from splinefit.likelihoods.numerics import count_below
from splinefit.likelihoods.quantiles import quantiles_from_cdf
from splinefit.likelihoods.quantities import Quantity
from splinefit.records import value_record

_NORMAL_IQR = 1.349


@dataclass(frozen=True)
class OwnFamily(DensityFamily):
    """It stands for a user's `Likelihood` as the family of a fit."""

    definition: declared.Likelihood
    is_discrete: bool = False  # type: ignore[misc]
    is_positive: bool = False
    """Those two are learned from where the density is zero."""

    response_range = "finite"
    _gives = "a log density"
    _remedy = "Give its class a method cdf, with the same arguments as log_density."

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.definition.name

    @property
    def links(self) -> tuple[str, ...]:  # type: ignore[override]
        return (next(iter(self.definition.parameters.values())),)

    @property
    def _has_cdf(self) -> bool:
        return declared.defines(self.definition, "cdf")

    def likelihood(self, link: Link) -> Density:
        return OwnDensity(ExponentialFamily(self, link))

    def in_range(self, y: Floats) -> Booleans:
        return np.isfinite(y)

    def variance(self, mu: Floats) -> Floats:
        """The first parameter need not be a mean, so none of its values is an edge."""
        return np.ones_like(mu)


@value_record
class OwnDensity(Density):
    start: tuple[float, ...] = field(default=(), compare=False)
    sample_spread: float = field(default=0.0, compare=False)

    @property
    def family(self) -> OwnFamily:
        assert isinstance(self.glm.family, OwnFamily)
        return self.glm.family

    @property
    def _declared(self) -> declared.Likelihood:
        return self.family.definition

    @property
    def parameters(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(self._declared.parameters)

    @property
    def links(self) -> tuple[Link, ...]:
        return tuple(LINKS[name] for name in self._declared.parameters.values())

    @property
    def variance_power(self) -> float:  # type: ignore[override]
        """A positive second parameter is most often a standard deviation or a variance."""
        return 1.5 * (len(self.links) > 1 and self.links[1].name == "log")

    @property
    def levelling(self) -> tuple[int, ...]:
        return tuple(k for k, link in enumerate(self.links) if k and link.is_unitless)

    def _call(self, method: str, eta: Floats, *y: Floats) -> Floats:
        return declared.call(self._declared, method, *y, *self.values(eta))

    def log_density(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        return self._call("log_density", eta, y)

    # Where to start.

    def seeing(self, sample: Callable[[], Floats]) -> Self:
        y, name = sample(), self.family.name
        eta = best_constants(lambda y, eta: self._call("log_density", eta, y), y, self.links)
        if eta is None:
            raise SplinefitError(
                f"No values of the parameters were found at which the {name} log density is finite "
                f"for all the responses, which run from {y.min():.6g} to {y.max():.6g}. Correct "
                "any that it cannot have, or give a link to a parameter that has limits."
            )

        def is_impossible(values: Floats) -> bool:
            return not np.isfinite(self._call("log_density", eta[:, None], values)).any()

        is_positive = y.min() >= 0 and is_impossible(np.array([-1e-9 * y.max(), -y.max(), -1.0]))
        is_discrete = is_positive and (y == np.round(y)).all() and is_impossible(y + 0.5)
        family = replace(self.family, is_discrete=bool(is_discrete), is_positive=bool(is_positive))
        glm, spread = replace(self.glm, family=family), float(np.abs(y - y.mean()).mean())
        return replace(self, glm=glm, start=tuple(eta), sample_spread=spread)

    @property
    def _null_spread(self) -> float:
        return self.sample_spread or np.inf

    def constants(self, mean: float, average: Average) -> Floats:
        eta = np.array(self.start)

        def is_impossible(y: Floats, weights: Floats) -> Floats:
            return 1.0 * ~np.isfinite(self._call("log_density", eta[:, None], y))

        if share := average(is_impossible):
            raise SplinefitError(
                f"The {self.family.name} log density is not finite in {share:.2%} of the rows, at "
                "parameters that suit the others. Correct those responses."
            )
        return eta

    def starting_eta(self, y: Floats, weights: Floats, constants: Floats) -> Floats:
        return np.outer(constants, np.ones(len(y)))

    @np.errstate(all="ignore")
    def information(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        """The size of each curvature, or where that vanishes some of the squared score."""
        stencil, entries = self._stencil(y, eta, weights), []
        for k, link in enumerate(self.links):
            first, second = stencil.own(k)
            least = np.minimum(first**2, 1) if link.is_unitless else first**2 / 25
            entries.append(np.maximum(np.abs(second), least))
        return weights * diagonal(*entries)

    # What it predicts.

    @property
    def first_is_mean(self) -> bool:
        return False

    @property
    def predicted(self) -> Quantity | None:
        if not declared.defines(self._declared, "mean"):
            return None
        link = LINKS["log" if self.family.is_positive else "identity"]
        with_units = tuple(k for k, own in enumerate(self.links) if not own.is_unitless)
        return Quantity(
            "mean", link, lambda eta: link.link(self._call("mean", eta)), (), with_units
        )

    def residual_slopes(self, eta: Floats) -> Floats:
        if self.predicted is None:
            return super().residual_slopes(eta)
        return self.predicted.values_and_gradient(eta)[1][0]

    @np.errstate(all="ignore")
    def deviance_rows(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        def function(points: Floats, rows: Integers | slice) -> Floats:
            return self._call("log_density", points, y[rows])

        rises = rise_to_best_first(function, eta, [not link.is_unitless for link in self.links])
        return np.where(np.isfinite(function(eta, slice(None))), 2 * weights * rises, np.inf)

    @np.errstate(all="ignore")
    def pearson_residuals(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        """No variance is known. These are normal scores, or without a cdf deviance residuals."""
        ones, middles = np.ones(len(y)), np.zeros(len(y))
        if self.family._has_cdf:
            middles = (self.cdf(y, eta, ones, 1.0) + self.probability_below(y, eta, ones, 1.0)) / 2
        found = normal_scores(middles, np.full(len(y), np.nan))
        at = y[far := np.isnan(found)], eta[:, far], ones[far]
        signs = middles[far] - 0.5 if self.family._has_cdf else self._stencil(*at).own(0)[0]
        found[far] = np.sign(signs) * np.sqrt(self.deviance_rows(*at))
        return np.sqrt(weights) * found

    # Its distribution, if it has a cdf.

    def cdf(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        if not self.family._has_cdf:
            raise self.family._no_distribution("distribution function")
        return self._call("cdf", eta, y)

    def probability_below(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        return self.cdf(count_below(y) if self.family.is_discrete else y, eta, weights, scale)

    @np.errstate(all="ignore")
    def quantile(self, p: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        """The search starts blind, and doubles its steps until it has passed the quantile."""

        def cdf(y: Floats, rows: Integers) -> Floats:
            return self.cdf(y, eta[:, rows], weights[rows], scale)

        centre = self.mean(eta)
        centre = np.where((centre > 0) | (not self.family.is_positive), centre, 1.0)
        ones = np.ones(len(p))
        return quantiles_from_cdf(cdf, p, self.family, ones, centre, np.abs(centre) / 2)

    def bulk(self, eta: Floats, weights: Floats, scale: float) -> tuple[Floats, Floats]:
        """From the quartiles."""
        if not self.family._has_cdf:
            return self.mean(eta), np.full(eta.shape[1:], np.nan)
        shape, eta = eta.shape[1:], eta.reshape(len(eta), -1)
        ones = np.ones(eta.shape[1])
        low, high = (self.quantile(p * ones, eta, ones, scale).reshape(shape) for p in (0.25, 0.75))
        return (low + high) / 2, np.maximum(high - low, self.family.is_discrete) / _NORMAL_IQR

    def variance(self, eta: Floats, mean: Floats) -> Floats:
        """That of a normal with the same quartiles."""
        return self.bulk(eta, np.ones_like(mean), 1.0)[1] ** 2
