"""Quantiles of many distributions at once, from their distribution functions."""

from collections.abc import Callable

import numpy as np
from scipy import special

from splinefit.arrays import Floats, Integers

Cdf = Callable[[Floats, Integers], Floats]
"""The probability of at most each value, for the distributions in these rows."""

_MOST_STEPS = 200
_TOLERANCE = 1e-7


def count_quantiles(cdf: Cdf, p: float, guess: Floats, spread: Floats) -> Floats:
    """The least whole numbers whose probability reaches `p`, by bisection."""
    (low, high), _ = _bracket(cdf, p, np.round(guess), np.ceil(spread / 8 + 1e-9))
    rows = np.arange(len(guess))
    while len(rows := rows[high[rows] - low[rows] > np.maximum(1, 1e-12 * high[rows])]):
        middle = np.floor((low[rows] + high[rows]) / 2)
        is_enough = cdf(middle, rows) >= p
        high[rows[is_enough]], low[rows[~is_enough]] = middle[is_enough], middle[~is_enough]
    return high


def continuous_quantiles(cdf: Cdf, p: float, guess: Floats, spread: Floats) -> Floats:
    """By the Illinois method on the normal scale, where a distribution function is near a line."""

    def gap(probabilities: Floats) -> Floats:
        return special.ndtri(np.clip(probabilities, 1e-16, 1 - 1e-16)) - special.ndtri(p)

    (older, newer), probabilities = _bracket(cdf, p, guess, spread / 4)
    older_gap, newer_gap = gap(probabilities)
    rows = np.flatnonzero(np.isfinite(newer - older))
    for _ in range(_MOST_STEPS):
        if not len(rows := rows[np.abs(newer_gap[rows]) > _TOLERANCE]):
            break
        last, last_gap = newer[rows], newer_gap[rows]
        newer[rows] -= last_gap * (last - older[rows]) / (last_gap - older_gap[rows])
        newer_gap[rows] = gap(cdf(newer[rows], rows))
        crossed = newer_gap[rows] * last_gap < 0
        older[rows] = np.where(crossed, last, older[rows])
        older_gap[rows] = np.where(crossed, last_gap, older_gap[rows] / 2)
    return newer


def _bracket(cdf: Cdf, p: float, guess: Floats, step: Floats) -> tuple[Floats, Floats]:
    """Values on each side of the quantile, in doubling steps, with their probabilities."""
    ends = np.outer([-np.inf, np.inf], np.ones(len(guess)))
    probabilities = np.full_like(ends, np.nan)
    rows, trial = np.arange(len(guess)), guess
    for doubling in range(_MOST_STEPS):
        found = cdf(trial, rows)
        side = (found >= p).astype(np.intp)
        ends[side, rows], probabilities[side, rows] = trial, found
        trial = trial + (1 - 2 * side) * step[rows] * 2.0**doubling
        is_open = np.isinf(ends[1 - side, rows]) & np.isfinite(trial)
        rows, trial = rows[is_open], trial[is_open]
        if not len(rows):
            break
    return ends, probabilities
