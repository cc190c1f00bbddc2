"""Student's t distribution, shifted and scaled: a regression that outliers barely move."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy import special

from splinefit.arrays import Booleans, Floats
from splinefit.likelihoods.extended import ExtendedFamily
from splinefit.likelihoods.likelihood import Average
from splinefit.likelihoods.links import Link
from splinefit.likelihoods.numerics import log_t_at_centre

LEAST_NU = 2.0
"""At or below it there is no variance."""
_EXCESS_BOUNDS = 1e-3, 1e8
"""Of nu over `LEAST_NU`."""
_STARTING_NU = 6.0
_HEAVY_NU = 5.0


@dataclass(frozen=True, kw_only=True)
class StudentT(ExtendedFamily):
    """(y - mu) / sigma has the t distribution on nu degrees of freedom."""

    nu: float | None = None
    sigma: float | None = None
    _least_sigma: float = field(default=0.0, repr=False, compare=False)

    name = "student t"
    links = ("identity", "log", "inverse")
    response_range = "finite"

    @property
    def _nu(self) -> float:
        return _STARTING_NU if self.nu is None else self.nu

    @property
    def _sigma(self) -> float:
        return 1.0 if self.sigma is None else self.sigma

    @property
    def _is_normal(self) -> bool:
        return self._nu > _EXCESS_BOUNDS[1] / 1000

    @property
    def _has_heavy_tails(self) -> bool:
        return self._nu < _HEAVY_NU

    @property
    def description(self) -> str:
        if self.nu is None:
            return self.name
        value = "infinite in effect" if self._is_normal else f"= {self.nu:.3g}"
        return f"{self.name} (nu {value}, estimated)"

    @property
    def _shape_note(self) -> str | None:
        if self._sigma < 2 * self._least_sigma:
            return (
                "sigma is zero in effect: most rows are fitted exactly, and any others count as "
                "outliers. Intervals and tests mean nothing."
            )
        if self._is_normal:
            return (
                "nu is infinite in effect: the tails are no heavier than the normal's, so "
                'family="gaussian" gives the same fit.'
            )
        if self._nu < LEAST_NU + 10 * _EXCESS_BOUNDS[0]:
            return (
                f"nu is at its least, just above {LEAST_NU:g}. The tails may be heavier still, and "
                "prediction intervals too narrow."
            )
        return None

    def _stated_scale(self, scale: float) -> float:
        return scale if self.sigma is None else self.sigma**2

    @property
    def _extra(self) -> Floats:
        return np.log([self._nu - LEAST_NU, self._sigma])

    @property
    def _extra_bounds(self) -> Floats:
        return np.log([_EXCESS_BOUNDS, (self._least_sigma, 1e12 * self._least_sigma)])

    def _with_extra(self, values: Floats) -> Self:
        return replace(self, nu=LEAST_NU + math.exp(values[0]), sigma=math.exp(values[1]))

    def _started(self, mean: float, average: Average) -> Self:
        spread = self._spread_about(mean, average, power=1)
        least = 1e-10 * spread + 1e-14 * abs(mean)
        return replace(self, nu=_STARTING_NU, sigma=spread + least, _least_sigma=least)

    def variance(self, mu: Floats) -> Floats:
        return np.full_like(mu, self._sigma**2 * self._nu / (self._nu - 2))

    def variance_derivatives(self, mu: Floats) -> tuple[Floats, Floats, Floats]:
        zero = np.zeros_like(mu)
        return zero, zero, zero

    def in_range(self, y: Floats) -> Booleans:
        return np.isfinite(y)

    def unit_deviance(self, y: Floats, mu: Floats) -> Floats:
        return (self._nu + 1) * np.log1p(((y - mu) / self._sigma) ** 2 / self._nu)

    def _loss(self, y: Floats, eta: Floats, link: Link, order: int) -> list[Floats]:
        """It is (nu + 1) / 2 log(1 + z^2) and a constant, where z = (mu - y) / width."""
        nu, width = self._nu, self._sigma * math.sqrt(self._nu)
        z = (link.inverse(eta) - y) / width
        square = z * z
        loss: list[Floats] = [(nu + 1) / 2 * np.log1p(square) - self._log_density_at_centre]
        if order:
            q = 1 / (1 + square)
            loss.append((nu + 1) / width * z * q)
        if order > 1:
            loss.append((nu + 1) / width**2 * q * (2 * q - 1))
        if order > 2:
            loss.append(2 * (nu + 1) / width**3 * z * q * q * (1 - 4 * q))
            loss.append(-6 * (nu + 1) / width**4 * q * q * (1 - 8 * q * (1 - q)))
        return loss

    def _information(self, eta: Floats, link: Link) -> Floats:
        return np.full_like(eta, (self._nu + 1) / (self._nu + 3) / self._sigma**2)

    @property
    def _log_density_at_centre(self) -> Floats:
        return log_t_at_centre(np.array(self._nu)) - np.log(self._sigma)

    def log_density(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        return self._log_density_at_centre - self.unit_deviance(y, mu) / 2

    def cdf(self, y: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        return special.stdtr(self._nu, (y - mu) / self._sigma)

    def _quantile(self, p: Floats, mu: Floats, weights: Floats, scale: float) -> Floats:
        return mu + self._sigma * special.stdtrit(self._nu, p)

    def _draw(self, rng: np.random.Generator, mu: Floats, weights: Floats, scale: float) -> Floats:
        return mu + self._sigma * rng.standard_t(self._nu, mu.shape)
