"""Minimise a criterion over the correlation of AR(1) errors, on the scale of Fisher's z."""

import math
from collections.abc import Callable

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.time_steps import Step, Tally
from splinefit.fitting.search.criteria import MarginalLikelihood
from splinefit.fitting.serial.correlation import Decay, Profile
from splinefit.fitting.solver import Solution

MOST_CORRELATION = 0.9999
"""At the median gap."""

_SCANNED = (0.3, 0.6, 0.85, 0.97)
"""Correlations at the median gap. A wiggly trend and a high rho can both be minima."""

_TOLERANCE = 1e-4
_NEARBY = 0.3
_ROOTS = (1.96, 3.5)
"""The profile is followed to these heights: the usual interval's, and beyond that of 99.9%."""


class Range:
    """The correlations that some gaps allow."""

    def __init__(self, step: Step, tally: Tally) -> None:
        self.span = max(float(tally.gaps[0]), 1e-6 * tally.median)
        self._spans_in_median = tally.median / self.span
        has_sign = step.divides_gaps and (tally.gaps % 2 == 1).any()
        self.upper = self._z(MOST_CORRELATION)
        self.lower = -self.upper if has_sign else 0.0
        self.least_std_error = 1 / math.sqrt(tally.counts.sum())

    def decay(self, z: float) -> Decay:
        return Decay(math.tanh(z), self.span)

    @property
    def grid(self) -> list[float]:
        """With points for the shortest gap too, where most gaps are far longer."""
        scanned = [*map(self._z, _SCANNED)]
        return [0.0, *np.arange(0.5, scanned[0] - 0.2, 1.0), *scanned]

    def _z(self, at_median: float) -> float:
        return math.atanh(at_median ** (1 / self._spans_in_median))


class Search:
    """Each value costs a choice of smoothness, which starts from that at the nearest z."""

    def __init__(self, solve: Callable[[Decay, Floats | None], Solution], within: Range) -> None:
        self._solve, self._range = solve, within
        self._heights: dict[float, float] = {}
        self._parameters: dict[float, Floats] = {}
        """The point of the penalties, and then the log of the scale."""
        self._solutions: dict[float, Solution] = {}
        """Only the best, since each holds a factorization."""

    def minimum(self, near: float | None) -> tuple[float, Solution]:
        """Of all, or of those `near` an earlier one."""
        from scipy.optimize import minimize_scalar

        lower, upper = self._range.lower, self._range.upper
        if near is None:
            grid = [lower, *self._range.grid, upper]
            best = 1 + int(np.argmin([self._height(z) for z in grid[1:-1]]))
            ends = grid[best - 1], grid[best + 1]
        else:
            ends = max(near - _NEARBY, lower), min(near + _NEARBY, upper)
        minimize_scalar(self._height, bounds=ends, method="bounded", options={"xatol": _TOLERANCE})
        for limit in {lower, upper} & {*ends}:  # Brent's method never tries the ends
            if abs(self._best - limit) < 2 * _NEARBY:
                self._height(limit)
        return self._best, self._solutions[self._best]

    def profile(self) -> Profile:
        best = self._best
        for limit in {self._range.lower, self._range.upper} - {best}:
            distance = _ROOTS[0] * self._range.least_std_error
            for wanted in _ROOTS:
                distance = self._reach(best, limit, distance, wanted) * _ROOTS[1] / _ROOTS[0]
        shifts = self._shifts(best)
        z = np.array(sorted(self._heights))
        roots = np.array([self._root(own, best) for own in z])
        return Profile(z, roots, -1.0 if self._range.lower else 0.0, shifts)

    def _shifts(self, best: float) -> Floats:
        """By central differences. The root grows by 1 in each standard error."""
        near = self._range.least_std_error / 2
        low, high = max(best - near, self._range.lower), min(best + near, self._range.upper)
        rise = self._root(low, best) + self._root(high, best)
        return (self._parameters[high] - self._parameters[low]) / max(rise, 1e-3)

    def _reach(self, best: float, limit: float, distance: float, wanted: float) -> float:
        """How far towards `limit` the root comes near the `wanted` one, by its secant from 0."""
        for _ in range(6):
            is_last = distance >= abs(limit - best)
            root = self._root(
                limit if is_last else best + math.copysign(distance, limit - best), best
            )
            if abs(root - wanted) < 0.03 * wanted**2 or (is_last and root < wanted):
                break
            distance = min(distance, abs(limit - best)) * wanted / max(root, wanted / 5)
        return distance

    def _root(self, z: float, best: float) -> float:
        return math.sqrt(2 * max(self._height(z) - self._heights[best], 0.0))

    @property
    def _best(self) -> float:
        return min(self._heights, key=self._heights.__getitem__)

    def _height(self, z: float) -> float:
        if (z := float(z)) not in self._heights:
            nearest = min(self._parameters, key=lambda other: abs(other - z), default=None)
            start = None if nearest is None else self._parameters[nearest][:-1]
            found = self._solve(self._range.decay(z), start)
            trial, criterion = found.optimum.trial, found.criterion
            assert isinstance(criterion, MarginalLikelihood)
            scale = criterion.profiled(found.loss, trial.fit).scale
            self._heights[z], self._parameters[z] = (
                trial.value,
                np.append(trial.point, np.log(scale)),
            )
            if z == self._best:
                self._solutions = {z: found}
        return self._heights[z]
