"""The partial likelihood of Cox (1972, JRSS B 34), with the ties of Efron (1977) or Breslow (1974).

The event times are numbered by stratum and then by time, so each row is at risk for one run of
them. A sum over every risk set is then one cumulative sum, and so is a sum over every row's run.

The likelihood has a *term* for each event time, or by Efron's rule for each event: the lth of d
tied events takes l / d of all of them out of its risk set.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.likelihoods.survival.coupled import Outcomes
from splinefit.linalg import sums_by

SAME_TIME = 1e-10
"""Times that differ by less than this share, as 0.1 + 0.2 and 0.3 do, are tied."""

_BAND = 12.0
"""Rows whose log risks differ by more go in different cumulative sums. Otherwise a row that leaves
would take the digits of much smaller ones with it, and exp could overflow."""
_MOST_BANDS = 64
_CACHED = 50_000
"""Entries of the matrix that are worked on at a time."""


class RiskSets:
    """Row i is at risk at the event times from ``first[i]`` up to but without ``end[i]``."""

    def __init__(self, outcomes: Outcomes, *, efron: bool) -> None:
        self.outcomes = outcomes
        self.first, self.end, self.times, self.strata = _number_times(outcomes)
        self.size = size = len(self.times)
        self.events = np.flatnonzero(outcomes.events)
        self.event_times = self.end[self.events] - 1
        self.counts = counts = np.bincount(self.event_times, minlength=size)
        self.totals = sums_by(self.event_times, outcomes.weights[self.events], size)
        self.has_fractions = efron and len(self.events) > size
        self.n_terms = counts if self.has_fractions else np.ones(size, np.intp)
        self.term_times = at = np.repeat(np.arange(size), self.n_terms)
        self.term_weights = (self.totals / self.n_terms)[at]
        before = np.cumsum(self.n_terms) - self.n_terms
        self.fractions = (np.arange(len(at)) - before[at]) / self.n_terms[at]
        self.is_at_risk = self.end > self.first
        self.log_weights = np.where(self.is_at_risk, np.log(outcomes.weights), -np.inf)
        self.idle, self.n_strata = np.flatnonzero(~self.is_at_risk), outcomes.strata.max() + 1
        self.steps = self._steps()
        self.step_rows = np.repeat(np.arange(len(self.end)), np.diff(self.steps.indptr))
        self.event_weights = outcomes.weights * outcomes.events

    def at(self, eta: Floats) -> "Risks":
        return Risks(self, eta)

    def by_term(self, of_times: Floats) -> Floats:
        return of_times[self.term_times] if self.has_fractions else of_times

    def by_time(self, of_terms: Floats) -> Floats:
        return sums_by(self.term_times, of_terms, self.size) if self.has_fractions else of_terms

    @cached_property
    def sweep(self) -> "_Sweep":
        """The `steps` one by one. At each time, the rows that have their events join last."""
        steps, rows = self.steps, self.step_rows
        is_event = (steps.data > 0) & (self.outcomes.events[rows] > 0)
        order = stable_order(2 * (self.size - 1 - steps.indices) + is_event)
        ends = np.cumsum(np.bincount(steps.indices, minlength=self.size)[::-1])
        return _Sweep(rows[order], order, ends - 1, np.flatnonzero(self.n_terms[::-1] > 1))

    def _steps(self) -> sparse.csc_array:
        """Going back in time, a row joins at its last event time and leaves before its first."""
        is_there = np.column_stack([self.is_at_risk, self.is_at_risk & (self.first > 0)])
        times = np.column_stack([self.end - 1, self.first - 1]).astype(np.int32)[is_there]
        signs = np.broadcast_to([1.0, -1.0], is_there.shape)[is_there]
        starts = np.append(0, np.cumsum(is_there.ravel())[1::2]).astype(np.int32)
        return sparse.csc_array((signs, times, starts), (self.size, len(self.end)))


def _number_times(outcomes: Outcomes) -> tuple[Integers, Integers, Floats, Integers]:
    """How many event times come before each row's run and by its end; and those times' places."""
    events, _, strata, start, stop = outcomes
    n_rows, times = len(events), np.zeros(len(events)) if stop is None else stop
    if start is not None:
        times, strata = np.append(times, start), np.tile(strata, 2)
    order = np.argsort(times, kind="stable" if (times[1:] <= times[:-1]).all() else None)
    if strata.any():
        order = order[stable_order(strata[order])]
    in_order, own_strata = times[order], strata[order]
    is_new = np.ones(len(order), dtype=bool)
    is_new[1:] = (np.diff(in_order) > SAME_TIME * np.abs(in_order[1:])) | (np.diff(own_strata) > 0)
    distinct = np.empty(len(order), np.intp)
    distinct[order] = np.cumsum(is_new) - 1
    has_event = np.zeros(np.count_nonzero(is_new), dtype=bool)
    has_event[distinct[:n_rows][events > 0]] = True
    passed, places = np.cumsum(has_event)[distinct], np.flatnonzero(is_new)[has_event]
    if start is None:
        counts = np.bincount(own_strata[places], minlength=strata.max() + 1)
        first = (np.cumsum(counts) - counts)[strata]
    else:
        first = passed[n_rows:]
    return first, passed[:n_rows], in_order[places], own_strata[places]


def stable_order(keys: Integers) -> Integers:
    """Of keys from 0. NumPy sorts values several times faster than it finds their order."""
    bits = len(keys).bit_length()
    return np.sort((keys.astype(np.int64) << bits) + np.arange(len(keys))) & ((1 << bits) - 1)


def backward_order(outcomes: Outcomes) -> Integers:
    """From the last stratum and time to the first. Rows in this order are summed the fastest."""
    order = np.arange(len(outcomes.events)) if outcomes.stop is None else np.argsort(outcomes.stop)
    return (order[stable_order(outcomes.strata[order])] if outcomes.strata.any() else order)[::-1]


def _from_the_end(steps: Floats) -> Floats:
    np.cumsum(steps[::-1], out=steps[::-1])
    return steps


class _Sweep(NamedTuple):
    rows: Integers
    entries: Integers
    """Their places in the matrix of steps."""
    lasts: Integers
    """The step that completes each risk set, from the last event time to the first."""
    tied: Integers
    """Those of these that have several terms."""


class _Band(NamedTuple):
    """Rows whose risks are of one order of size."""

    steps: sparse.csc_array
    """Times their risks, in the unit of the band."""
    turned: sparse.csr_array
    units: Floats | float
    """That unit over each time's own, or zero if the band has no row at risk then."""


class Risks:
    """The rows' shares of their risk sets at some eta, and the derivatives that those give."""

    def __init__(self, sets: RiskSets, eta: Floats) -> None:
        self.sets, outcomes = sets, sets.outcomes
        if not np.isfinite(eta).all():
            raise OverflowError
        logs = eta + sets.log_weights
        highest = np.full(sets.n_strata, -np.finfo(float).max)
        np.maximum.at(highest, outcomes.strata, logs)
        depths = highest[outcomes.strata] - logs
        depths[sets.idle] = 0
        self._bands, lowered = _bands(sets, depths)
        self.log_units = highest[sets.strata] - lowered
        """Of each event time. Its risks and their `sums` are in this unit."""
        if sets.has_fractions:
            is_tied = sets.counts[sets.event_times] > 1
            times, rows = sets.event_times[is_tied], sets.events[is_tied]
            risks = np.exp(logs[rows] - self.log_units[times])
            self._tied = sparse.coo_array((risks, (times, rows)), sets.steps.shape)
        self.sums = self._of_terms(np.ones(len(eta)))
        """Of the risks in each term."""
        own = np.sum(sets.event_weights * eta) - np.sum(sets.totals * self.log_units)
        self.deviance = 2 * float(np.sum(sets.term_weights * np.log(self.sums)) - own)
        self.expected = self.spread(sets.term_weights)

    def means(self, column: Floats) -> Floats:
        """Over each term's risk set, weighted by risk."""
        return self._of_terms(column) / self.sums

    def spread(self, amounts: Floats) -> Floats:
        """What each row gets, if each term's amount is shared out by risk."""
        sets, rates = self.sets, amounts / self.sums
        shares = self._over_runs(sets.by_time(rates))
        if sets.has_fractions:
            shares -= self._tied.T @ sets.by_time(rates * sets.fractions)
        return shares

    def times(self, column: Floats) -> Floats:
        """``expected * column - spread(term_weights * means(column))``, a time at a time."""
        at_risk, (whole, *parts) = self._over_sets(column), self._curvatures
        if parts:
            tied = self._over_ties(column)
            product = self._tied.T @ (parts[0] * at_risk - parts[1] * tied)
            product -= self._over_runs(whole * at_risk - parts[0] * tied)
            product += self.expected * column
            return product
        at_risk *= whole
        product = self.expected * column
        product -= self._over_runs(at_risk)
        return product

    def information(self, columns: Floats) -> Floats | None:
        """X'diag(expected)X, less the squares of the sets' sums, in one sweep back through time."""
        if len(self._bands) > 1:
            return None
        sets, (rows, entries, lasts, tied) = self.sets, self.sets.sweep
        risks, (whole, *parts) = self._bands[0].steps.data[entries], self._curvatures
        roots, count = np.sqrt(whole[::-1]), len(columns)
        # A tie's sums are also wanted without its events, which are its last steps.
        marks = lasts[tied], lasts[tied] - sets.counts[::-1][tied]
        of_ties, carried = np.zeros((2, count, len(tied))), np.zeros(count)
        total, size = np.zeros((count, count)), max(_CACHED // count, 256)
        spreads = np.sqrt(np.maximum(self.expected, 0))
        for start in range(0, len(spreads), size):
            scaled = columns[:, start : start + size] * spreads[start : start + size]
            total += scaled @ scaled.T
        for start in range(0, len(rows), size):
            sums = columns.take(rows[start : start + size], axis=1)
            sums *= risks[start : start + size]
            sums[:, 0] += carried
            carried[:] = np.cumsum(sums, axis=1, out=sums)[:, -1]
            for kept, places in zip(of_ties, marks, strict=True):
                at = slice(*np.searchsorted(places, [start, start + size]))
                kept[:, at] = sums[:, places[at] - start]
            at = slice(*np.searchsorted(lasts, [start, start + size]))
            scaled = sums.take(lasts[at] - start, axis=1)
            scaled *= roots[at]
            total -= scaled @ scaled.T
        if parts:
            events = of_ties[0] - of_ties[1]
            mixed = (of_ties[0] * parts[0][::-1][tied]) @ events.T
            total += mixed + mixed.T - (events * parts[1][::-1][tied]) @ events.T
        return total

    def third(self, columns: Iterable[Floats]) -> Floats:
        weights = self.sets.term_weights
        squares, mixed = np.zeros((2, len(self.expected)))
        squared_means = np.zeros(len(weights))
        for column in columns:
            means = self.means(column)
            squares += column**2
            squared_means += means**2
            mixed += column * self.spread(weights * means)
        of_terms = self.spread(weights * (self.means(squares) - 2 * squared_means))
        return self.expected * squares - 2 * mixed - of_terms

    def score_shares(self, column: Floats) -> Floats:
        """The score residuals of Lin and Wei (1989, JASA 84), times the weights."""
        shares, events = -self.times(column), self.sets.events
        shares[events] += self.sets.outcomes.weights[events] * self.schoenfeld(column)
        return shares

    def information_shares(self, column: Floats) -> Floats:
        means, weights = self.means(column), self.sets.term_weights
        mixed = column * self.spread(weights * means)
        return self.expected * column**2 - 2 * mixed + self.spread(weights * means**2)

    def schoenfeld(self, column: Floats) -> Floats:
        """Each event's value, less the mean of those that were at risk then."""
        sets = self.sets
        means = sets.by_time(self.means(column)) / sets.n_terms
        return column[sets.events] - means[sets.event_times]

    def scaled(self, factors: Floats) -> Callable[[Floats], Floats]:
        """`times`, with each event time's part of W multiplied by its factor."""
        amounts = self.sets.term_weights * self.sets.by_term(factors)
        expected = self.spread(amounts)
        return lambda column: expected * column - self.spread(amounts * self.means(column))

    @cached_property
    def rates(self) -> Floats:
        """What an event of each term adds to the hazard of a row whose eta is zero."""
        return self.sets.by_term(np.exp(-self.log_units)) / self.sums

    def hazard_shares(self, chosen: Booleans) -> Floats:
        """Each row's influence on that hazard's sum over the `chosen` event times."""
        sets = self.sets
        rates = self.rates * sets.by_term(chosen.astype(float))
        shares, of_events = (
            -self.spread(sets.term_weights * rates),
            sets.by_time(rates) / sets.n_terms,
        )
        shares[sets.events] += sets.outcomes.weights[sets.events] * of_events[sets.event_times]
        return shares

    @cached_property
    def _curvatures(self) -> list[Floats]:
        sets = self.sets
        rates = sets.term_weights / self.sums**2
        if not sets.has_fractions:
            return [rates]
        return [sets.by_time(rates * sets.fractions**power) for power in range(3)]

    def _over_ties(self, column: Floats) -> Floats:
        return np.atleast_1d(self._tied @ column)  # with one event time, SciPy gives a scalar

    def _of_terms(self, column: Floats) -> Floats:
        sets = self.sets
        sums = sets.by_term(self._over_sets(column))
        if sets.has_fractions:
            sums -= sets.fractions * sets.by_term(self._over_ties(column))
        return sums

    def _over_sets(self, column: Floats) -> Floats:
        """At each event time, the sum of the risks times the column."""
        if len(self._bands) == 1:
            return _from_the_end(self._bands[0].steps @ column)
        return np.sum([own.units * _from_the_end(own.steps @ column) for own in self._bands], 0)

    def _over_runs(self, rates: Floats) -> Floats:
        """Each row's risk, times the sum of the `rates` of its event times."""
        if len(self._bands) == 1:
            return self._bands[0].turned @ np.cumsum(rates)
        return np.sum([own.turned @ np.cumsum(own.units * rates) for own in self._bands], 0)


def _bands(sets: RiskSets, depths: Floats) -> tuple[list[_Band], Floats]:
    """`depths` are how far the log risks lie below their stratum's highest.

    Each event time takes the unit of the highest band that has a row at risk, whose depth is given.
    """
    steps = sets.steps

    def band(risks: Floats, units: Floats | float) -> _Band:
        values = steps.data * risks[sets.step_rows]
        scaled = sparse.csc_array((values, steps.indices, steps.indptr), steps.shape)
        return _Band(scaled, scaled.T, units)

    if depths.max() < _BAND:
        return [band(np.exp(-depths), 1.0)], np.zeros(sets.size)
    tops = _BAND * np.floor(depths / _BAND)
    if len(distinct := np.unique(tops)) > _MOST_BANDS:
        raise OverflowError
    bands, lowered, risks = [], np.full(sets.size, np.inf), np.exp(tops - depths)
    for top in distinct:
        members = (tops == top).astype(float)
        is_present = _from_the_end(steps @ members) > 0
        lowered[is_present] = np.minimum(lowered[is_present], top)
        bands.append(band(members * risks, np.exp(np.where(is_present, lowered - top, -np.inf))))
    return bands, lowered
