"""The likelihood of a generalized linear model: a `Family`, with one predictor for its mean."""

from dataclasses import replace
from typing import Self

import numpy as np

from splinefit.arrays import Floats
from splinefit.likelihoods.exponential_family import ExponentialFamily
from splinefit.likelihoods.family import Family
from splinefit.likelihoods.likelihood import Average, ExtraMoves, Likelihood, Working
from splinefit.likelihoods.links import Link, Log
from splinefit.likelihoods.numerics import Tally
from splinefit.records import value_record


@value_record
class GeneralizedLinear(Likelihood):
    glm: ExponentialFamily

    parameters = ("mu",)
    is_deviance_comparable = True
    infers_from_observed = False
    lowest_deviance = 0.0
    extra_moves_saturated = True

    @property
    def family(self) -> Family:
        return self.glm.family

    @property
    def links(self) -> tuple[Link, ...]:
        return (self.glm.link,)

    @property
    def is_linear(self) -> bool:
        return self.glm.is_linear

    @property
    def is_canonical(self) -> bool:
        return self.glm.is_canonical

    @property
    def may_separate(self) -> bool:
        return not self.is_linear

    def working(self, y: Floats, eta: Floats, weights: Floats, *, observed: bool) -> Working:
        deviance, scores, information = self.glm.working(y, eta[0], weights, observed=observed)
        return Working(deviance, scores[None], information[None, None])

    def deviance(self, y: Floats, eta: Floats, weights: Floats) -> float:
        return float(self.deviance_rows(y, eta, weights).sum())

    def weight_derivatives(
        self, y: Floats, eta: Floats, weights: Floats, *, observed: bool
    ) -> tuple[Floats, Floats]:
        first, second = self.glm.weight_derivatives(y, eta[0], weights, observed=observed)
        return first[None, None, None], second[None, None, None, None]

    def constants(self, mean: float, average: Average) -> Floats:
        return np.array([self.glm.constant_eta(mean)])

    def starting_eta(self, y: Floats, weights: Floats, constants: Floats) -> Floats:
        return self.glm.starting_eta(y, weights)[None]

    def rounding_error(
        self, null_deviance: float, n_rows: int, weight: float, mean: float
    ) -> float:
        """Residuals lose digits to the size of y. Other deviances lose more, being differences."""
        size = null_deviance + weight * float((mean**2 / self.family.variance(np.array([mean])))[0])
        return (1e-28 if self.is_linear else 1e-15) * size or 1e-100

    @property
    def known_scale(self) -> float | None:
        return self.family.known_scale

    @property
    def scale_has_closed_form(self) -> bool:
        return self.family._scale_has_closed_form

    def saturated_log_likelihood(self, y: Floats, weights: Floats, scale: float) -> float:
        return self.family.saturated_log_likelihood(y, weights, scale)

    def saturated_tally(self, y: Floats, weights: Floats) -> Tally | None:
        return self.family._saturated_tally(y, weights)

    def reported_scale(
        self, *, deviance: float, n_rows: int, total_weight: float, estimate: float | None
    ) -> float:
        return self.family._likelihood_scale(
            deviance=deviance, n_rows=n_rows, total_weight=total_weight, estimate=estimate
        )

    @property
    def extra(self) -> Floats:
        shape = self.family.free_shape
        return np.array([] if shape is None else [shape], dtype=float)

    @property
    def extra_bounds(self) -> Floats:
        return np.tile(self.family.shape_bounds, (len(self.extra), 1))

    def with_extra(self, values: Floats) -> Self:
        family = self.family.with_free_shape(float(values[0]))
        return replace(self, glm=replace(self.glm, family=family))

    @np.errstate(all="ignore")
    def extra_moves(
        self, y: Floats, eta: Floats, weights: Floats, known: Working | None = None
    ) -> ExtraMoves:
        is_log = isinstance(self.link, Log)
        if not (quick := is_log and self.family._shape_moves_with_log_link(y, eta[0])):
            return super().extra_moves(y, eta, weights, known)
        gradient, hessian = (np.array([weights @ own]) for own in quick[:2])
        scores, first, second = ((weights * own)[None, None] for own in quick[2:])
        return ExtraMoves(gradient, hessian[None], scores, first[None], second[None])

    def variance(self, eta: Floats, mean: Floats) -> Floats:
        return self.family.variance(mean)

    def deviance_rows(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        return self.glm.deviance_rows(y, eta[0], weights)

    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        rows = self.family.log_likelihood(y, self.mean(eta), weights, scale)
        assert rows is not None
        return rows

    def log_density(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        return self.family.log_density(y, self.mean(eta), weights, scale)

    def cdf(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        return self.family.cdf(y, self.mean(eta), weights, scale)

    def probability_below(self, y: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        return self.family.probability_below(y, self.mean(eta), weights, scale)

    def quantile(self, p: Floats, eta: Floats, weights: Floats, scale: float) -> Floats:
        found = self.family._quantile(p, self.mean(eta), weights, scale)
        return super().quantile(p, eta, weights, scale) if found is None else found

    def draw(self, rng: np.random.Generator, eta: Floats, weights: Floats, scale: float) -> Floats:
        drawn = self.family._draw(rng, self.mean(eta), weights, scale)
        return super().draw(rng, eta, weights, scale) if drawn is None else drawn
