"""Arithmetic that several families share."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special

from splinefit.arrays import Floats
from splinefit.records import record

TINY = float(np.finfo(float).tiny)

# B(2k) / (2k (2k - 1)), highest order first. From x = 12 on, the next term is under 1e-16.
_STIRLING_SERIES = (-691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)
_STIRLING_FROM = 12.0
_BERNOULLI = {1: 1 / 6, 2: -1 / 30, 3: 1 / 42, 4: -1 / 30, 5: 5 / 66, 6: -691 / 2730, 7: 7 / 6}
"""B(2k), by k."""
_POLYGAMMA_FROM = 8

# A count that is rebuilt as proportion * trials misses its whole number by rounding.
_COUNT_SLACK = 1e-7


def finite_or_inf(deviance: float) -> float:
    """Parameters that are not valid may give NaN or minus infinity, which no search must prefer."""
    return deviance if math.isfinite(deviance) else math.inf


def log_or_floor(x: Floats) -> Floats:
    """log x, but finite at zero, so that x log x is 0 there."""
    return np.log(np.maximum(x, TINY))


def stirling_remainder(x: Floats | float) -> Floats:
    """log x! - (x log x - x), for x >= 0, without the cancellation of those three terms.

    A log density is its value at mu = y, less half the scaled deviance, and that value is a sum of
    these remainders. Written so, it stays smooth for large counts, shapes and precisions.
    """
    x = np.asarray(x, dtype=float)
    large = np.maximum(x, _STIRLING_FROM)
    series = np.polyval(_STIRLING_SERIES, (1 / large) ** 2) / large
    remainder = np.asarray(np.log(2 * np.pi * large) / 2 + series)
    is_small = x < _STIRLING_FROM
    small = x[is_small]
    remainder[is_small] = special.gammaln(small + 1) - small * log_or_floor(small) + small
    return remainder


def polygamma(order: int, x: Floats) -> Floats:
    """That derivative of digamma, the first to the third, at x > 0. It is faster than SciPy's.

    The recurrence moves x up to where the asymptotic series holds (Abramowitz and Stegun 6.4.11).
    """
    total = np.zeros_like(x)
    for shift in range(0 if np.all(x >= _POLYGAMMA_FROM) else _POLYGAMMA_FROM):
        total += _whole_power(1 / (x + shift), order + 1)
    inverse = 1 / (x if np.all(x >= _POLYGAMMA_FROM) else x + _POLYGAMMA_FROM)
    terms = [b * math.comb(2 * k + order, order) / (2 * k + order) for k, b in _BERNOULLI.items()]
    series = np.polyval([*reversed(terms), 1 / order], inverse * inverse) + inverse / 2
    return (
        (-1) ** (order + 1)
        * math.factorial(order)
        * (total + series * _whole_power(inverse, order))
    )


def _whole_power(x: Floats, power: int) -> Floats:
    """Products are several times faster than NumPy's general power."""
    return x if power == 1 else x * _whole_power(x, power - 1)


def log_t_at_centre(df: Floats) -> Floats:
    """The log of Student's density at zero, which stays smooth for a huge `df`."""
    half = df / 2
    remainders = stirling_remainder(half + 0.5) - stirling_remainder(half)
    return remainders + (half - 0.5) * np.log1p(0.5 / half) - (1 + np.log(2 * np.pi)) / 2


def tally(values: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """The distinct values, and the total weight of each."""
    codes, distinct = pd.factorize(values, size_hint=256)  # by default, room for every row
    return distinct, np.bincount(codes, weights).astype(float)


@record
class Tally:
    """A sum over rows for any scale: `constant`, plus `repeats` of a `function` of `values`."""

    function: Callable[[Floats, float], Floats]
    values: Floats
    repeats: Floats
    constant: float = 0.0
    serves_any_shape: bool = False
    """Whether only the `function` depends on the family's shape."""

    def __add__(self, other: "Tally") -> "Tally":
        merged = tally(np.append(self.values, other.values), np.append(self.repeats, other.repeats))
        serves = self.serves_any_shape and other.serves_any_shape
        return Tally(self.function, *merged, self.constant + other.constant, serves)

    def at(self, scale: float) -> float:
        return self.constant + float(self.repeats @ self.function(self.values, scale))


def count_at_most(count: Floats) -> Floats:
    """The largest whole number that does not exceed `count`."""
    return np.floor(count + _COUNT_SLACK)


def count_below(count: Floats) -> Floats:
    """The largest whole number that is less than `count`."""
    return np.ceil(count - _COUNT_SLACK) - 1


def poisson_counts(rng: np.random.Generator, mean: Floats) -> Floats:
    """NumPy refuses a mean near 2**63. Long before that, a count is normal to within rounding."""
    is_huge = mean > 1e15
    counts = rng.poisson(np.where(is_huge, 0.0, mean)).astype(float)
    counts[is_huge] = np.round(rng.normal(mean[is_huge], np.sqrt(mean[is_huge])))
    return counts
