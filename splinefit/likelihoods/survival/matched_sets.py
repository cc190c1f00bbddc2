"""The exact conditional likelihood of sets that have several cases.

Shift eta in a set so that independent outcomes with those log odds would have about its m cases.
The chance of exactly m is then large, and is a discrete Fourier sum of their generating function.
Given m, the outcomes are thus a mixture over frequencies of independent ones with complex chances,
whose moments are those of any mixture.
"""

from collections.abc import Iterable

import numpy as np
from scipy import sparse, special

from splinefit.arrays import Floats
from splinefit.errors import SplinefitError
from splinefit.likelihoods.survival.coupled import Outcomes
from splinefit.linalg import sums_by

_MOST_ENTRIES = 20_000_000
_MOST_SHIFTS = 200


class MatchedSets:
    """An *entry* is a row at one of its set's frequencies. A *wave* is a set at one of them."""

    def __init__(self, outcomes: Outcomes) -> None:
        self.outcomes, (events, weights, sets, _, _) = outcomes, outcomes
        sizes, cases = np.bincount(sets), np.bincount(sets, events)
        self.sizes, self.cases = sizes, cases
        self.set_weights = np.zeros(len(sizes))
        self.set_weights[sets] = weights
        if (self.set_weights[sets] != weights).any():
            raise SplinefitError(
                "Some matched sets have several cases, and the exact conditional likelihood weighs "
                "whole sets. Give all the rows of a set the same weight."
            )
        self.is_mixed = (cases > 0) & (cases < sizes)
        # The sum also takes in counts that are m plus a multiple of the period. None is possible,
        # or by Bernstein's inequality their chance is below rounding. An odd period has no zeros.
        fewer = np.minimum(cases, sizes - cases)
        self.periods = np.minimum(sizes - fewer + 1, 30 + 9 * np.sqrt(fewer)).astype(np.intp) | 1
        counts = np.where(self.is_mixed, self.periods // 2 + 1, 0)  # the others are conjugates
        if (n_entries := int(counts @ sizes)) > _MOST_ENTRIES:
            raise SplinefitError(
                f"The exact conditional likelihood of these sets needs {n_entries:,} terms, and "
                f"the limit is {_MOST_ENTRIES:,}. Large strata need no conditioning: make them a "
                "factor or a random effect."
            )
        firsts = np.cumsum(counts) - counts
        self.wave_sets = np.repeat(np.arange(len(sizes)), counts)
        numbers = np.arange(len(self.wave_sets)) - firsts[self.wave_sets]
        self.angles = 2 * np.pi * numbers / self.periods[self.wave_sets]
        self.row_starts = np.append(0, np.cumsum(counts[sets]))
        self.rows = np.repeat(np.arange(len(sets)), counts[sets])
        self.waves = np.arange(n_entries) + (firsts[sets] - self.row_starts[:-1])[self.rows]

    def at(self, eta: Floats) -> "Chances":
        if not np.isfinite(eta).all():
            raise OverflowError
        return Chances(self, self._shifted(eta))

    def matrix(self, entries: np.ndarray) -> sparse.csr_array:
        """A row a row, and a column a wave."""
        shape = len(self.row_starts) - 1, len(self.angles)
        return sparse.csr_array((entries, self.waves, self.row_starts), shape)

    def _shifted(self, eta: Floats) -> Floats:
        """By bisection, until the expected cases of each set are within a quarter of its own."""
        sets, count = self.outcomes.strata, len(self.sizes)
        highest, lowest = np.full(count, -np.inf), np.full(count, np.inf)
        np.maximum.at(highest, sets, eta)
        np.minimum.at(lowest, sets, eta)
        odds = special.logit(np.where(self.is_mixed, self.cases / np.maximum(self.sizes, 1), 0.5))
        low, high = (np.where(self.is_mixed, odds - end, 0) for end in (highest, lowest))
        for _ in range(_MOST_SHIFTS):
            middle = (low + high) / 2
            excess = sums_by(sets, special.expit(eta + middle[sets]), count) - self.cases
            is_off = self.is_mixed & (np.abs(excess) > 0.25)
            if not is_off.any():
                return eta + middle[sets]
            low = np.where(is_off & (excess < 0), middle, low)
            high = np.where(is_off & (excess > 0), middle, high)
        raise OverflowError


class Chances:
    """Each row's chance of being a case, given how many its set has; and their derivatives."""

    def __init__(self, sets: MatchedSets, logits: Floats) -> None:
        self.sets, (events, weights, own_sets, _, _) = sets, sets.outcomes
        turned = special.expit(logits)[sets.rows] * np.exp(1j * sets.angles)[sets.waves]
        factors = special.expit(-logits)[sets.rows] + turned
        logs = sets.matrix(np.log(factors)).T @ np.ones(len(events))
        waves = np.exp(logs - 1j * sets.angles * sets.cases[sets.wave_sets])
        waves *= np.where(sets.angles > 0, 2, 1) / sets.periods[sets.wave_sets]
        of_count = np.where(sets.is_mixed, self._of_sets(waves), 1.0)
        self._mixture, self._entries = waves / of_count[sets.wave_sets], turned / factors
        self._chances = sets.matrix(self._entries)
        self._variances = sets.matrix(self._entries * (1 - self._entries))
        is_mixed = sets.is_mixed[own_sets]
        of_rows = np.sum((weights * special.log_expit(np.where(events, logits, -logits)))[is_mixed])
        self.deviance = 2 * float(sets.set_weights @ np.log(of_count) - of_rows)
        self.expected = weights * np.where(is_mixed, self._mixed(self._chances), events)
        self._spreads = self._mixed(self._variances)

    def times(self, column: Floats) -> Floats:
        column = self._centred(column)
        covariances = self._spreads * column + self._mixed(self._chances, self._gaps(column))
        return self.sets.outcomes.weights * covariances

    def information(self, columns: Floats) -> None:
        return None

    def third(self, columns: Iterable[Floats]) -> Floats:
        sets, entries = self.sets, self._entries
        squares, mixed = np.zeros((2, len(self.expected)))
        of_waves = np.zeros(len(sets.angles), dtype=complex)
        for column in map(self._centred, columns):
            gaps = self._gaps(column)
            squares += column**2
            of_waves += gaps**2
            mixed += column * self._mixed(self._variances, gaps)
        of_waves += self._variances.T @ squares
        of_waves -= self._of_sets(self._mixture * of_waves)[sets.wave_sets]
        skews = self._mixed(sets.matrix(entries * (1 - entries) * (1 - 2 * entries)))
        moments = skews * squares + 2 * mixed + self._mixed(self._chances, of_waves)
        return sets.outcomes.weights * moments

    def score_shares(self, column: Floats) -> Floats:
        events, weights, *_ = self.sets.outcomes
        return (weights * events - self.expected) * self._centred(column)

    def information_shares(self, column: Floats) -> Floats:
        return self._centred(column) * self.times(column)

    def _centred(self, column: Floats) -> Floats:
        """About the mean that the cases of its set are expected to have."""
        sets = self.sets.outcomes.strata
        totals = np.maximum(np.bincount(sets, self.expected), np.finfo(float).tiny)
        return column - (np.bincount(sets, self.expected * column) / totals)[sets]

    def _gaps(self, centred: Floats) -> np.ndarray:
        """The mean total of the cases in each wave, less that of the mixture, which is zero."""
        return self._chances.T @ centred

    def _mixed(self, matrix: sparse.csr_array, of_waves: np.ndarray | float = 1.0) -> Floats:
        return (matrix @ (self._mixture * of_waves)).real

    def _of_sets(self, of_waves: np.ndarray) -> Floats:
        return sums_by(self.sets.wave_sets, of_waves.real, len(self.sets.sizes))
