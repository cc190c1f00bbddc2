"""Where a curve is highest or lowest, and how that place moves among posterior draws."""

import math
from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.errors import warn
from splinefit.inference.bands import posterior_draws
from splinefit.inference.estimates import Estimates
from splinefit.inference.intervals import row_weights
from splinefit.prediction.extrapolation import is_extrapolated, ranges_of
from splinefit.prediction.reference_grid import Axis, ReferenceGrid
from splinefit.records import record, value_record

_BATCHES, _BATCH = 10, 1000
_ZOOM = 201
_MOST_MISSED = 0.01


@value_record
class Peak:
    """On a cycle, the interval runs on past the ends of the period, so that it holds its peak."""

    estimate: float
    std_error: float
    conf_low: float
    conf_high: float
    edge: str
    """The end at which it lies, "lower" or "upper", or else empty."""
    edge_probability: float


@record
class PeakSearch:
    """For the greatest value of `sign` times the reference grid, between two `ends`."""

    reference_grid: ReferenceGrid
    axis: Axis
    sign: float
    ends: tuple[float, float]
    is_cycle: bool

    def within_data(self, group: Table) -> "PeakSearch":
        """Narrowed to the values at which this one row would not be extrapolated."""
        limits = [
            float(end[0])
            for own in ranges_of(self.reference_grid, group)
            if own.name == self.axis.name
            for end in (own.low, own.high)
        ]
        x = np.union1d(
            self.axis.search_grid(*self.ends),
            [end for end in limits if self.ends[0] < end < self.ends[1]],
        )
        rows = self.axis.through(group, x)
        is_defined = self.reference_grid.frame(rows).complete()
        inside = x[is_defined & ~is_extrapolated(self.reference_grid, rows)]
        if len(inside) < 2:
            inside = x[is_defined]
            if len(inside) < 2 or not self._has_shape(group, inside):
                return self
            warn(
                f"The whole of a curve in {self.axis.name} is extrapolated, and so is its extreme."
            )
        if (inside[0], inside[-1]) == self.ends and (len(inside) == len(x) or not self.is_cycle):
            return self
        return replace(self, ends=(inside[0], inside[-1]), is_cycle=False)

    def find(self, group: Table, level: float, rng: np.random.Generator) -> Peak:
        """Along one row of the reference grid. NaN if the curve's shape is not estimable."""
        grid = self.axis.search_grid(*self.ends)
        grid = grid[self.reference_grid.frame(self.axis.through(group, grid)).complete()]
        if len(grid) < 3 or not self._has_shape(group, grid):
            return Peak(math.nan, math.nan, math.nan, math.nan, "", math.nan)
        curve = self._along(group, grid)
        self._warn_of_resolution(group, grid, curve)
        best = int(np.argmax(curve.values))
        near = np.linspace(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)], _ZOOM)
        place = float(near[np.nanargmax(self._along(group, near).values)])
        model = self.reference_grid.model
        batches = (posterior_draws(model, curve, rng, _BATCH) for _ in range(_BATCHES))
        drawn = np.concatenate([_summits(grid, curves) for curves in batches])
        (low, high), edge, at_edge = self.ends, "", 0.0
        if self.is_cycle:
            half = (high - low) / 2
            place = low if place == high else place
            drawn = place + np.mod(drawn - place + half, 2 * half) - half
        else:
            edge = {low: "lower", high: "upper"}.get(place, "")
            at_edge = float(np.isin(drawn, self.ends).mean())
        first, last = np.quantile(drawn, [(1 - level) / 2, (1 + level) / 2])
        return Peak(place, float(drawn.std()), min(first, place), max(last, place), edge, at_edge)

    def _warn_of_resolution(self, group: Table, grid: Floats, curve: Estimates) -> None:
        """A short cycle on a long trend falls between the grid's points."""
        between = grid[:-1] + np.diff(grid) / math.e  # not halfway, which may be whole cycles on
        missed = self._along(group, between).values - np.interp(between, grid, curve.values)
        size = np.ptp(curve.values) + np.median(curve.std_errors())
        if np.nanmedian(np.abs(missed)) > _MOST_MISSED * size:
            warn(
                f"The curve in {self.axis.name} turns too often for a search of the whole range, "
                "which may miss its extreme. Search a few cycles at a time with within=."
            )

    def _has_shape(self, group: Table, grid: Floats) -> bool:
        """Whether each point's height above the first is estimable."""
        pairs = np.outer([1, 0], np.arange(len(grid)))
        weights = row_weights(pairs, np.outer([1.0, -1.0], np.ones(len(grid))), len(grid))
        return bool(self.reference_grid.is_estimable(self.axis.through(group, grid), weights).all())

    def _along(self, group: Table, x: Floats) -> Estimates:
        found = self.reference_grid.as_fitted(self.axis.through(group, x))
        return replace(found, values=self.sign * found.values, root=self.sign * found.root)


def _summits(grid: Floats, curves: Floats) -> Floats:
    """The top of the parabola through each column's three highest neighbours, or else an end."""
    best, columns = curves.argmax(axis=0), np.arange(curves.shape[1])
    middle = np.clip(best, 1, len(grid) - 2)
    left, right = grid[middle] - grid[middle - 1], grid[middle + 1] - grid[middle]
    rise = (curves[middle, columns] - curves[middle - 1, columns]) / left
    fall = (curves[middle, columns] - curves[middle + 1, columns]) / right
    share = np.divide(rise, rise + fall, out=np.full(len(best), 0.5), where=rise + fall > 0)
    return np.where(best == middle, grid[middle] + (share * (left + right) - left) / 2, grid[best])
