"""The bandwidth, level and learning rate of a quantile's loss, from standardised residuals."""

import numpy as np
from scipy import special

from splinefit.arrays import Floats
from splinefit.likelihoods.families.smooth_quantile import Tuning
from splinefit.records import record

_BINS, _REACH = 2**14, 16.0
"""Of the arcsinh of a residual over a typical one."""
_EDGES = np.sinh(np.linspace(-_REACH, _REACH, _BINS + 1))
_CENTRES = (_EDGES[1:] + _EDGES[:-1]) / 2
_LEAST_BANDWIDTH = 0.01
"""In typical residuals. Only ties make it bind."""
_WINDOW_TO_BANDWIDTH = 0.25
"""Twice this gave slightly smaller errors in simulations, but bands that were too narrow."""


def histogram(residuals: Floats, weights: Floats) -> Floats:
    """The sums of the weights and of their squares, by bins of residuals of about unit size."""
    place = (np.arcsinh(residuals) + _REACH) * (_BINS / (2 * _REACH))
    bins = np.clip(place, 0, _BINS - 1).astype(np.intp)
    return np.array([np.bincount(bins, own, _BINS) for own in (weights, weights**2)])


@record
class Residuals:
    """About a fit of the centre that took `edf`, each over its row's spread."""

    counts: Floats
    """The `histogram` of them over `unit`."""
    unit: float
    edf: float

    @property
    def n_effective(self) -> float:
        return float(self.counts[0].sum() ** 2 / self.counts[1].sum())

    def quantile(self, p: float) -> float:
        shares = np.cumsum(self.counts[0]) / self.counts[0].sum()
        return self.unit * float(_CENTRES[min(np.searchsorted(shares, p), _BINS - 1)])

    def tuning(self, p: float, bandwidth: float | None = None) -> Tuning:
        """If the residuals have one distribution near their quantile, the sandwich covariance is a
        multiple of the posterior's. The rate that Fasiolo and others search for makes it 1.
        """
        bandwidth = max(bandwidth or self._bandwidth(p), _LEAST_BANDWIDTH * self.unit)
        below = special.expit((self.quantile(p) - self.unit * _CENTRES) / bandwidth)
        shares = self.counts[0] / self.counts[0].sum()
        level = float(shares @ below)
        density = float(shares @ (below * (1 - below))) / bandwidth
        variance = max(float(shares @ (below - level) ** 2), p * (1 - p) / 10)
        mean_weight = self.counts[1].sum() / self.counts[0].sum()
        return Tuning(level, bandwidth, density, density / (variance * mean_weight))

    def _bandwidth(self, p: float) -> float:
        """From the window of Hall and Sheather (1988, JRSS B 50, 381-391), for the rows per df.

        It shrinks as their cube root, as the bandwidth of Fasiolo and others does.
        """
        z = special.ndtri(p)
        shape = 1.5 * special.ndtri(0.975) ** 2 * np.exp(-(z**2)) / (2 * np.pi * (2 * z**2 + 1))
        window = min(np.cbrt(shape * max(self.edf, 1) / self.n_effective), 0.8 * min(p, 1 - p))
        return _WINDOW_TO_BANDWIDTH * (self.quantile(p + window) - self.quantile(p - window)) / 2
