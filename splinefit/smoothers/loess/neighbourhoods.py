"""The geometry of local regression: distinct points on a common scale, and the reach of a span."""

import math
from collections.abc import Iterator
from numbers import Real

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.errors import SplinefitError, counted, note
from splinefit.records import value_record

MAX_PREDICTORS = 4
_CHUNK_CELLS = 2**17  # small enough to stay in the processor's cache


@value_record
class Points:
    """The distinct rows of the predictors, sorted, as (x - centre) / scale, and their counts."""

    locations: Floats
    counts: Integers
    centre: Floats
    scale: Floats

    def placed(self, x: Floats) -> Floats:
        """New values of the predictors on the scale of `locations`."""
        return (np.asarray(x, float).reshape(len(x), len(self.scale)) - self.centre) / self.scale

    def spread_out(self, number: int) -> Floats:
        """Locations from the middles of `number` equal runs of the points."""
        return self.locations[(2 * np.arange(number) + 1) * len(self.counts) // (2 * number)]


def collapse(x: Floats, *, normalize: bool = True) -> tuple[Points, Integers]:
    """The distinct points of `x` (a vector, or a column a predictor), and each row's point.

    With `normalize`, each predictor is divided by its 10% trimmed standard deviation, as in R.
    Without it, distances keep the predictors' own proportions.
    """
    x = np.asarray(x, float)
    x = x[:, None] if x.ndim == 1 else x
    if not 1 <= x.shape[1] <= MAX_PREDICTORS:
        raise SplinefitError(
            f"Local regression takes 1 to {MAX_PREDICTORS} predictors, not {x.shape[1]}. "
            "For more, add lo() terms in a GAM."
        )
    if len(x) == 0 or not np.isfinite(x).all():
        raise SplinefitError("Local regression needs rows, and finite predictors in all of them.")
    ranges = np.ptp(x, axis=0)
    if not ranges.all():
        raise SplinefitError(f"Predictor {np.argmin(ranges) + 1} is constant. Leave it out.")
    ordered = np.sort(x, axis=0)
    centre = ordered[len(x) // 2].copy()
    unit = (ordered - centre) / ranges
    trim = math.ceil(0.1 * len(x))
    kept = unit[trim:-trim]
    spread = kept.std(axis=0, ddof=1) if len(kept) > 1 else np.zeros(x.shape[1])
    if normalize and x.shape[1] > 1 and not spread.all():
        note("A predictor is mostly one value, so its scale is its untrimmed standard deviation.")
    scale = ranges * np.where(spread > 0, spread, unit.std(axis=0, ddof=1))
    if not normalize:
        scale = np.full_like(scale, scale.max())
    locations, index = distinct((x - centre) / scale)
    return Points(locations, np.bincount(index), centre, scale), index


def distinct(x: Floats) -> tuple[Floats, Integers]:
    """Sorted distinct rows and each row's place among them; np.unique(axis=0) is far slower."""
    order = np.argsort(x[:, 0]) if x.shape[1] == 1 else np.lexsort(x.T[::-1])
    ordered = x[order]
    first = np.ones(len(x), bool)
    first[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    index = np.empty(len(x), np.intp)
    index[order] = np.cumsum(first) - 1
    return ordered[first], index


@value_record
class Neighbourhoods:
    """Points, the share of the rows that a local polynomial sees, and its degree."""

    points: Points
    span: float
    degree: int

    def __post_init__(self) -> None:
        if not isinstance(self.span, Real) or not 0 < self.span < math.inf:
            raise SplinefitError(f"span={self.span!r} must be a positive number, such as 0.75.")
        rows, needed = self.rows, fewest_neighbours(self.points, self.degree)
        if rows < needed - 1:
            raise SplinefitError(
                f"A local polynomial of degree {self.degree} needs at least {needed - 1} rows, "
                f"not {rows}. Lower the degree or give more data."
            )
        if self.span <= 1 and self.size < needed:
            enough = math.ceil(100 * needed / rows) / 100
            raise SplinefitError(
                f"span={self.span:g} puts {counted(self.size, 'row')} in a neighbourhood, and "
                f"degree {self.degree} needs {needed}. Use span={enough:g} or more."
            )

    @property
    def rows(self) -> int:
        return int(self.points.counts.sum())

    @property
    def size(self) -> int:
        """Rows in a neighbourhood, whatever their weights. The allowance for rounding is R's."""
        return math.floor(self.rows * min(self.span, 1) + 1e-5)

    def radii(self, at: Floats) -> Floats:
        """The distance from each of `at` at which the tricube weight reaches zero."""
        locations = self.points.locations
        if at.shape[1] == 1:
            return self._radii_on_a_line(at[:, 0])
        radii, columns = np.empty(len(at)), np.asfortranarray(locations)
        for part in chunks(len(at), len(locations)):
            radii[part] = self.radii_from(squared_distances(at[part], columns))
        return radii

    def radii_from(self, squared: Floats) -> Floats:
        """The radii, given a row of squared distances to every point for each."""
        counts, rows, size = self.points.counts, self.rows, self.size
        if rows > 4 * len(counts):  # heavy ties: sort the points rather than select among rows
            order = np.argsort(squared, axis=1)
            last = (np.cumsum(counts[order], axis=1) < size).sum(axis=1)
            each = np.arange(len(squared))
            farthest = squared[each, order[each, last]]
        else:
            by_row = np.repeat(squared, counts, axis=1) if rows > len(counts) else squared
            farthest = np.partition(by_row, size - 1, axis=1)[:, size - 1]
        return np.sqrt(farthest) * self._stretch

    def _radii_on_a_line(self, at: Floats) -> Floats:
        """The nearest rows are a run of the sorted rows, found among the runs' midpoints."""
        x = np.repeat(self.points.locations[:, 0], self.points.counts)
        starts, ends = x[: len(x) - self.size + 1], x[self.size - 1 :]
        after = np.searchsorted((starts + ends) / 2, at)
        runs = np.clip([after - 1, after], 0, len(starts) - 1)
        return np.maximum(at - starts[runs], ends[runs] - at).min(axis=0) * self._stretch

    @property
    def _stretch(self) -> float:
        # R's help says span^(1/predictors), but its fits use the square root in every dimension.
        return math.sqrt(max(self.span, 1))


def fewest_neighbours(points: Points, degree: int) -> int:
    """A row for each coefficient, one to smooth with, and the farthest, whose weight is zero."""
    if degree not in (0, 1, 2):
        raise SplinefitError(f"degree={degree!r} must be 0, 1 or 2.")
    return math.comb(len(points.scale) + int(degree), int(degree)) + 2


def squared_distances(at: Floats, locations: Floats) -> Floats:
    """A row for each of `at`. Quickest when `locations` is stored by column."""
    total = np.zeros((len(at), len(locations)))
    for axis in range(at.shape[1]):
        difference = locations[:, axis] - at[:, axis, None]
        difference *= difference
        total += difference
    return total


def chunks(rows: int, width: int) -> Iterator[slice]:
    """Slices of `rows` that keep an array of that `width` small."""
    step = max(1, _CHUNK_CELLS // width)
    return (slice(start, start + step) for start in range(0, rows, step))
