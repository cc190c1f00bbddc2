"""Tail probabilities of a weighted sum of independent chi-square variables.

With K the sum's cumulant generating function, the tail beyond x is the integral of
exp(K(s) - s x) / (2 pi i s) up a line that crosses the real axis at some c > 0, and is one more
than that integral for c < 0. Crossing at the saddle point takes the size of
the tail out as a factor, so a tail of 1e-100 has as many right digits as one of 0.1.
"""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from splinefit.arrays import Floats
from splinefit.records import record

_BEND = 0.5  # of the path to the right, where exp(-s x) damps the oscillation
_PROBES = 0.5 * 1.25 ** np.arange(25)  # places along the path at which it may be cut
_LOG_NEGLIGIBLE = -32.0
_LOG_TOO_LARGE = 2.0  # beyond this, cancellation would start to cost digits
_TOLERANCE = 1e-7  # between two steps of the trapezoid rule, whose error squares with each halving
_FEWEST_NODES, _MOST_NODES = 64, 4096


def chi_square_tail(x: float, df: float, df_resid: float | None) -> float:
    """Of a single chi-square, which is divided as in `chi_square_sum_tail`."""
    x = max(x, 0.0)
    return float(special.chdtrc(df, x) if df_resid is None else special.fdtrc(df, df_resid, x / df))


def chi_square_sum_tail(
    x: float, weights: ArrayLike, dfs: ArrayLike, *, df_resid: float | None = None
) -> float:
    """The probability that the sum of ``weights[j] * chi2(dfs[j])`` exceeds `x`.

    With `df_resid`, the sum is first divided by an independent ``chi2(df_resid) / df_resid``, as
    an estimated scale is. Weights that are not positive count as zero.
    """
    w, df = np.broadcast_arrays(np.array(weights, dtype=float, ndmin=1), np.asarray(dfs, float))
    if np.isnan(x + w.sum() + df.sum()) or not (df_resid is None or df_resid > 0):
        return np.nan
    counts = (w > 0) & (df > 0)
    w, df = w[counts], df[counts]
    if x <= 0 or not len(w):
        return float(x <= 0)
    x, w, total = float(x) / float(w.max()), w / w.max(), float(df.sum())
    # The sum lies below a plain chi-square, and equals it if the weights are equal.
    bound = chi_square_tail(x, total, df_resid)
    if w.min() == 1 or bound == 0:
        return bound
    return _inverted(max(x, 1e-100), w, df, df_resid)


def _inverted(x: float, w: Floats, df: Floats, df_resid: float | None) -> float:
    """The tail by the contour integral, for weights of which the largest is one."""
    rates, powers, shift = 2 * w, df / 2, x
    lowest = -(powers.sum() + 1) / x
    is_upper = x > w @ df
    if df_resid is not None:  # the scale joins the sum with a negative weight
        rates, powers = np.append(rates, -2 * x / df_resid), np.append(powers, df_resid / 2)
        lowest, shift = max(lowest, -df_resid / (2 * x)), 0.0
    c = _saddle_point(rates, powers, shift, (0.0, 0.5) if is_upper else (lowest, 0.0))
    local_rates = np.append(rates / (1 - rates * c), -1 / c)  # the last is the pole at zero
    local_powers = np.append(powers, 1.0)
    width = 1 / np.sqrt(np.maximum(local_powers, 1) @ local_rates**2)
    path = _Path(local_rates * width, local_powers, shift * width, _BEND)
    if not path.descends():  # on a straight line it always does
        path = _Path(path.rates, path.powers, path.shift, 0.0)
    smaller_tail = (
        np.exp(-powers @ np.log1p(-rates * c) - shift * c) * width / abs(c) * path.integral()
    )
    return float(np.clip(smaller_tail if is_upper else 1 - smaller_tail, 0, 1))


def _saddle_point(rates: Floats, powers: Floats, shift: float, ends: tuple[float, float]) -> float:
    """Bisect to within a fraction of the saddle's width. Any c gives the same integral."""
    low, high = ends
    while True:
        c = (low + high) / 2
        scaled = rates * c / (1 - rates * c)
        slope, curvature = powers @ scaled - shift * c - 1, powers @ scaled**2 + 1
        if slope**2 < 0.1 * curvature or c in (low, high):
            return c
        low, high = (low, c) if slope * c > 0 else (c, high)


@record
class _Path:
    """The integrand exp(-shift u) prod (1 - rate u)^-power, on u = bend (cosh t - 1) + i sinh t."""

    rates: Floats
    powers: Floats
    shift: float
    bend: float

    def size_and_phase(self, t: Floats) -> tuple[Floats, Floats]:
        """The log modulus and the argument of the integrand times du/dt."""
        cosh, sinh = np.cosh(t), np.sinh(t)
        across = self.bend * (cosh - 1)
        a, b = np.outer(-across, self.rates), np.outer(-sinh, self.rates)
        size = -np.log1p(a * (2 + a) + b * b) @ self.powers / 2 - self.shift * across
        phase = -np.arctan2(b, 1 + a) @ self.powers - self.shift * sinh
        sideways = self.bend * sinh
        return size + np.log(np.hypot(sideways, cosh)), phase + np.arctan2(cosh, sideways)

    @cached_property
    def _sizes_until_negligible(self) -> Floats:
        """The path may be cut there: going straight up from any point, the integrand only falls."""
        sizes, _ = self.size_and_phase(_PROBES)
        negligible = np.flatnonzero(sizes < _LOG_NEGLIGIBLE)
        return sizes[: negligible[0] + 1] if len(negligible) else sizes

    def descends(self) -> bool:
        sizes = self._sizes_until_negligible
        return bool((sizes < np.minimum.accumulate(np.minimum(sizes, 0)) + _LOG_TOO_LARGE).all())

    def integral(self) -> float:
        """Over the whole path and divided by 2 pi i, by the trapezoid rule on its upper half."""
        nodes = _FEWEST_NODES
        step = _PROBES[len(self._sizes_until_negligible) - 1] / nodes
        values = self._imaginary_part(step * np.arange(1, nodes + 1))
        coarse, fine = 2 * step * (0.5 + values[1::2].sum()), step * (0.5 + values.sum())
        while abs(fine - coarse) > _TOLERANCE * abs(fine) and nodes < _MOST_NODES:
            between = self._imaginary_part(step * (np.arange(nodes) + 0.5))
            coarse, fine = fine, (fine + step * between.sum()) / 2
            nodes, step = 2 * nodes, step / 2
        return fine / np.pi

    def _imaginary_part(self, t: Floats) -> Floats:
        size, phase = self.size_and_phase(t)
        return np.exp(size) * np.sin(phase)
