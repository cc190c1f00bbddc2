"""Harrell's concordance: how often an event's row had the higher risk of a pair at risk then.

A pair counts by the product of its weights, and a tie in risk counts a half. Two events at one time
are not compared. The pairs are counted as a radix sort would meet them, in n log n steps.
"""

import math

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.likelihoods.survival.coupled import Coupling
from splinefit.likelihoods.survival.risk_sets import RiskSets, stable_order
from splinefit.linalg import sums_by

_SAME_RISK = 1e-11
"""Rows that are alike may differ in eta by rounding."""


def concordance(coupling: Coupling, eta: Floats) -> float:
    """NaN if no event has a row to be compared with."""
    sets = coupling if isinstance(coupling, RiskSets) else RiskSets(coupling.outcomes, efron=False)
    events, weights = sets.outcomes.events, sets.outcomes.weights
    # Going back in time, a row joins after any event of its own, and leaves before its entry.
    joining, leaving = (np.flatnonzero(sets.is_at_risk & own) for own in (True, sets.first > 0))
    steps = sets.size - np.append((sets.end - events.astype(np.intp))[joining], sets.first[leaving])
    changes = np.append(weights[joining], -weights[leaving])
    asking = np.append((weights * events)[joining], np.zeros(len(leaving)))
    comparable = _before(steps, changes) @ asking
    if comparable <= 1e-12 * asking.sum() * weights.max():
        return math.nan
    ranks = _ranks(eta)[np.append(joining, leaving)]
    # Within a step, none has a lower one before it. This sort is quick if they are nearly in order.
    order = np.argsort(steps * len(eta) - ranks, kind="stable")
    steps, ranks, changes, asking = steps[order], ranks[order], changes[order], asking[order]
    lower, at = _lower_before(ranks, changes, asking)
    if ranks.max() + 1 == len(eta):
        return float(lower / comparable)
    steps, ranks, changes, asking = steps[at], ranks[at], changes[at], asking[at]
    is_new_rank = np.diff(ranks, prepend=-1) != 0
    is_new_step = is_new_rank | (np.diff(steps, prepend=-1) != 0)
    tied = _before(np.cumsum(is_new_step), changes) - _before(np.cumsum(is_new_rank), changes)
    return float((lower + tied @ asking / 2) / comparable)


def _before(keys: Integers, values: Floats) -> Floats:
    """For each entry, the sum of the values whose keys are lower."""
    totals = sums_by(keys, values, keys.max() + 1)
    return (np.cumsum(totals) - totals)[keys]


def _ranks(eta: Floats) -> Integers:
    order, ranks = np.argsort(eta), np.empty(len(eta), np.intp)
    ranks[order] = np.cumsum(np.diff(eta[order], prepend=eta[order[0]]) > _SAME_RISK)
    return ranks


def _lower_before(ranks: Integers, values: Floats, asking: Floats) -> tuple[float, Integers]:
    """The sum of ``values[i] * asking[j]`` over i < j with a lower rank; and a sort by rank.

    From the top bit down, the entries that agree in the bits so far lie together, in their order.
    """
    size, total = len(ranks), 0.0
    by_rank = stable_order(ranks)
    # Distinct ranks, in which the later entry of a tie is the lower.
    ends, distinct = np.cumsum(counts := np.bincount(ranks)), np.empty(size, np.int32)
    distinct[by_rank] = np.repeat(2 * ends - counts - 1, counts) - np.arange(size)
    groups, places, has_units = np.zeros(1, np.intp), np.arange(size), bool((values == 1).all())
    for bit in reversed(range((size - 1).bit_length())):
        is_high = (distinct & (1 << bit)) != 0
        low, high = np.flatnonzero(~is_high), np.flatnonzero(is_high)
        order, groups = np.append(low, high), np.append(2 * groups, 2 * groups + 1)
        n_low, n_high = np.clip(size - (groups << bit), 0, 1 << bit).reshape(2, -1)
        firsts, passed = np.repeat(np.cumsum(n_low) - n_low, n_high), high - places[: len(high)]
        distinct, asking = distinct[order], asking[order]
        if not has_units:
            sums = np.append(0, np.cumsum((values := values[order])[: len(low)]))
            firsts, passed = sums[firsts], sums[passed]
        total += (passed - firsts) @ asking[len(low) :]
    return float(total), by_rank
