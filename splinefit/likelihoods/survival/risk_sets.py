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
        self.steps = self._steps()

    def at(self, eta: Floats) -> "Risks":
        return Risks(self, eta)

    def by_term(self, of_times: Floats) -> Floats:
        return of_times[self.term_times] if self.has_fractions else of_times

    def by_time(self, of_terms: Floats) -> Floats:
        return sums_by(self.term_times, of_terms, self.size) if self.has_fractions else of_terms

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
    order = np.argsort(times)
    if strata.any():
        order = order[np.argsort(strata[order], kind="stable")]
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


def _from_the_end(steps: Floats) -> Floats:
    np.cumsum(steps[::-1], out=steps[::-1])
    return steps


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
        self.sets, outcomes, events = sets, sets.outcomes, sets.events
        if not np.isfinite(eta).all():
            raise OverflowError
        logs = eta + sets.log_weights
        highest = np.full(outcomes.strata.max() + 1, -np.finfo(float).max)
        np.maximum.at(highest, outcomes.strata, logs)
        self._bands, lowered = _bands(
            sets, np.where(sets.is_at_risk, highest[outcomes.strata] - logs, 0)
        )
        self.log_units = highest[sets.strata] - lowered
        """Of each event time. Its risks and their `sums` are in this unit."""
        units = self.log_units[sets.event_times]
        if sets.has_fractions:
            places = sets.event_times, events
            self._tied = sparse.csr_array((np.exp(logs[events] - units), places), sets.steps.shape)
        self.sums = self._of_terms(np.ones(len(eta)))
        """Of the risks in each term."""
        own = np.sum(outcomes.weights[events] * (eta[events] - units))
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
            tied = self._tied @ column
            product = self._tied.T @ (parts[0] * at_risk - parts[1] * tied)
            product -= self._over_runs(whole * at_risk - parts[0] * tied)
            product += self.expected * column
            return product
        at_risk *= whole
        product = self.expected * column
        product -= self._over_runs(at_risk)
        return product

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

    def _of_terms(self, column: Floats) -> Floats:
        sets = self.sets
        sums = sets.by_term(self._over_sets(column))
        if sets.has_fractions:
            sums -= sets.fractions * sets.by_term(self._tied @ column)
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
        values = steps.data * np.repeat(risks, np.diff(steps.indptr))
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
