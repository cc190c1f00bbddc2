"""Quantiles of many distributions at once, from their distribution functions."""

from collections.abc import Callable

import numpy as np
from scipy import special

from splinefit.arrays import Floats, Integers
from splinefit.likelihoods.family import Family
from splinefit.likelihoods.support import Support, support_of

Cdf = Callable[[Floats, Integers], Floats]
"""The probability of at most each value, for the distributions in these rows."""

_MOST_STEPS = 200
_TOLERANCE = 1e-10
_FARTHEST_GAP = 8.0


@np.errstate(all="ignore")
def quantiles_from_cdf(
    cdf: Cdf, p: Floats, family: Family, weights: Floats, centre: Floats, spread: Floats
) -> Floats:
    """The least values whose probability reaches `p`. `centre` and `spread` only guide the search.

    A discrete response moves in steps of 1 / `weights`.
    """
    centre = np.where(np.isfinite(centre), centre, 0.5)
    spread = np.where((spread > 0) & np.isfinite(spread), spread, np.abs(centre) + 1e-3)
    if not family.is_discrete:
        return _within(support_of(family), cdf, p, centre, spread)
    guess = np.maximum(centre + special.ndtri(p) * spread, 0) * weights
    counts = _counts(
        lambda count, rows: cdf(count / weights[rows], rows), p, guess, spread * weights
    )
    return np.minimum(counts / weights, 1 if family.takes_trials else np.inf)


def _within(support: Support, cdf: Cdf, p: Floats, centre: Floats, spread: Floats) -> Floats:
    """Sought on a scale without bounds, unless it falls among exact zeros, as a Tweedie's may."""
    found, inside = np.full(len(p), support.lowest), np.arange(len(p))
    if np.isfinite(support.lowest):
        inside = np.flatnonzero(~(cdf(found, inside) >= p))
    middle = np.nan_to_num(support.unbounded(centre), posinf=0.0, neginf=0.0)
    step = support.unbounded_spread(middle, spread)
    unbounded = _continuous(
        lambda t, rows: cdf(support.bounded(t), inside[rows]),
        p[inside],
        (middle + special.ndtri(p) * step)[inside],
        step[inside],
    )
    found[inside] = support.bounded(unbounded)
    return found


def _counts(cdf: Cdf, p: Floats, guess: Floats, spread: Floats) -> Floats:
    """By bisection."""

    def of_counts(counts: Floats, rows: Integers) -> Floats:
        return np.where(counts < 0, 0.0, cdf(np.maximum(counts, 0), rows))

    (low, high), _ = _bracket(of_counts, p, np.round(guess), np.ceil(spread / 8 + 1e-9))
    rows = np.flatnonzero(np.isfinite(high - low))
    while len(rows := rows[high[rows] - low[rows] > np.maximum(1, 1e-12 * high[rows])]):
        middle = np.floor((low[rows] + high[rows]) / 2)
        is_enough = of_counts(middle, rows) >= p[rows]
        high[rows[is_enough]], low[rows[~is_enough]] = middle[is_enough], middle[~is_enough]
    return np.where(np.isfinite(high - low), high, np.nan)


def _continuous(cdf: Cdf, p: Floats, guess: Floats, spread: Floats) -> Floats:
    """By the Illinois method on the normal scale, where a distribution function is near a line."""
    target = special.ndtri(p)

    def gap(probabilities: Floats, rows: Integers) -> Floats:
        reached = special.ndtri(np.clip(np.nan_to_num(probabilities), 0, 1))
        return np.clip(reached - target[rows], -_FARTHEST_GAP, _FARTHEST_GAP)

    (older, newer), probabilities = _bracket(cdf, p, guess, spread / 4)
    older_gap, newer_gap = gap(probabilities, np.arange(len(p)))
    rows = np.flatnonzero(is_found := np.isfinite(newer - older))
    for _ in range(_MOST_STEPS):
        is_wide = np.abs(newer[rows] - older[rows]) > 2 * np.spacing(np.abs(newer[rows]))
        if not len(rows := rows[is_wide & (np.abs(newer_gap[rows]) > _TOLERANCE)]):
            break
        last, last_gap = newer[rows], newer_gap[rows]
        newer[rows] -= last_gap * (last - older[rows]) / (last_gap - older_gap[rows])
        newer_gap[rows] = gap(cdf(newer[rows], rows), rows)
        crossed = newer_gap[rows] * last_gap < 0
        older[rows] = np.where(crossed, last, older[rows])
        older_gap[rows] = np.where(crossed, last_gap, older_gap[rows] / 2)
    return np.where(is_found, newer, np.nan)


def _bracket(cdf: Cdf, p: Floats, guess: Floats, step: Floats) -> tuple[Floats, Floats]:
    """Values on each side of the quantile, in doubling steps, with their probabilities."""
    ends = np.outer([-np.inf, np.inf], np.ones(len(guess)))
    probabilities = np.full_like(ends, np.nan)
    rows, trial = np.arange(len(guess)), guess
    for doubling in range(_MOST_STEPS):
        if not len(rows):
            break
        found = cdf(trial, rows)
        side = (found >= p[rows]).astype(np.intp)
        ends[side, rows], probabilities[side, rows] = trial, found
        trial = trial + (1 - 2 * side) * step[rows] * 2.0**doubling
        is_open = np.isinf(ends[1 - side, rows]) & np.isfinite(trial)
        rows, trial = rows[is_open], trial[is_open]
    return ends, probabilities
