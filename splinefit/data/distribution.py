"""What a basis needs to know of its variable: the distinct values and how often each occurs."""

from collections.abc import Callable
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pandas.util import hash_array

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.data.chunks import add, chunk_rows, each
from splinefit.data.source import InMemory, Source, cached_pass
from splinefit.records import record

MOST_EXACT_VALUES = 250_000
"""Distinct values that are gathered from rows which are not in memory. More are sampled."""


@record
class Distribution:
    """The sorted distinct `values` of a variable, missing ones left out, and their `counts`."""

    values: Floats
    counts: Integers

    @classmethod
    def of(cls, x: Floats) -> "Distribution":
        ordered = np.sort(x)
        ordered = ordered[: np.searchsorted(ordered, np.nan)]  # NaN sorts last
        edges = _run_edges(ordered)
        if edges.all():
            return cls(ordered, np.broadcast_to(np.intp(1), len(ordered)))
        positions = np.flatnonzero(edges)
        return cls(ordered[positions[:-1]], np.diff(positions))

    def union(self, other: "Distribution") -> "Distribution":
        """The distribution of the rows of both."""
        values = np.concatenate([self.values, other.values])
        order = np.argsort(values, kind="stable")  # merges two sorted runs in linear time
        values, counts = values[order], np.concatenate([self.counts, other.counts])[order]
        starts = np.flatnonzero(_run_edges(values))[:-1]
        return Distribution(values[starts], np.add.reduceat(counts, starts))

    @property
    def n_distinct(self) -> int:
        return len(self.values)

    @cached_property
    def n_rows(self) -> int:
        return int(self.counts.sum())

    @property
    def is_exact(self) -> bool:
        """Whether it has every value, and not a sample of them."""
        return True

    def total_of(self, summarise: Callable[[Floats, Floats], Any]) -> Any:
        """The sum of a function of some neighbouring values and their counts, over all of them."""
        rows, values, counts = 2 * chunk_rows(1), self.values, self.counts
        chunks = [slice(start, start + rows) for start in range(0, max(len(values), 1), rows)]
        return reduce(add, each(lambda at: summarise(values[at], counts[at].astype(float)), chunks))

    @property
    def low(self) -> float:
        return float(self.values[0])

    @property
    def high(self) -> float:
        return float(self.values[-1])

    @property
    def total(self) -> float:
        return float(self.counts @ self.values)

    @cached_property
    def mean(self) -> float:
        return self.low + self._moment(self.low, 1) / self.n_rows

    @cached_property
    def variance(self) -> float:
        """With divisor n - 1."""
        return self._moment(self.mean, 2) / max(self.n_rows - 1, 1)

    def _moment(self, centre: float, power: int) -> float:
        return float(self.total_of(lambda values, counts: counts @ (values - centre) ** power))

    def quantiles(self, probabilities: ArrayLike) -> Floats:
        """Quantiles of the rows, by linear interpolation (type 7 of Hyndman and Fan 1996)."""
        position = np.asarray(probabilities, dtype=float) * (self.n_rows - 1)
        below = np.floor(position)
        lower, upper = self.at_ranks(np.array([below, np.ceil(position)]))
        return lower + (position - below) * (upper - lower)

    def at_ranks(self, ranks: Floats) -> Floats:
        """The values of the sorted rows at these positions, counted from 0."""
        return self.values[np.searchsorted(np.cumsum(self.counts), ranks, side="right")]

    def within(self, low: float, high: float) -> "Distribution":
        inside = (self.values >= low) & (self.values <= high)
        return Distribution(self.values[inside], self.counts[inside])


def distribution_of(source: Source[Floats]) -> Distribution:
    """The distribution of all the rows, in one pass. It does not depend on how they are parted."""
    if isinstance(source, InMemory):
        return Distribution.of(source.whole)
    sketch = source.reduce(partial(_Sketch.of, most=MOST_EXACT_VALUES), _Sketch.merge)
    return _Sampled(source, sketch) if sketch.kept.n_distinct > sketch.most else sketch.kept


@record
class _Sketch:
    """The `most` + 1 distinct values of least hash, or all if fewer, and the rows' moments."""

    kept: Distribution
    most: int
    n_rows: int = 0
    low: float = np.inf
    high: float = -np.inf
    mean: float = 0.0
    squares: float = 0.0
    """About the mean."""

    @classmethod
    def of(cls, x: Floats, most: int) -> "_Sketch":
        whole = Distribution.of(x)
        if not whole.n_rows:
            return cls(whole, most)
        with np.errstate(over="ignore", invalid="ignore"):  # they may never be asked for
            moments = whole.mean, whole.variance * (whole.n_rows - 1)
        return cls(_least_hashed(whole, most), most, whole.n_rows, whole.low, whole.high, *moments)

    def merge(self, other: "_Sketch") -> "_Sketch":
        """The moments are pooled as in Chan, Golub and LeVeque (1979)."""
        if not (self.n_rows and other.n_rows):
            return self if self.n_rows else other
        n_rows, gap = self.n_rows + other.n_rows, other.mean - self.mean
        share = other.n_rows / n_rows
        return _Sketch(
            _least_hashed(self.kept.union(other.kept), self.most),
            self.most,
            n_rows,
            min(self.low, other.low),
            max(self.high, other.high),
            self.mean + gap * share,
            self.squares + other.squares + gap * gap * self.n_rows * share,
        )


def _least_hashed(x: Distribution, most: int) -> Distribution:
    if x.n_distinct <= most + 1:
        return x
    hashes = _hashes(x.values)
    kept = np.flatnonzero(hashes <= np.partition(hashes, most)[most])
    return Distribution(x.values[kept], x.counts[kept])


def _hashes(values: Floats) -> NDArray[np.uint64]:
    return hash_array(values + 0.0)  # adding zero turns -0.0 to 0.0


class _Sampled(Distribution):
    """Too many distinct values to gather. `values` are the two ends and a sample of the others.

    The moments and the quantiles are still those of all the rows. `n_distinct` is an estimate.
    """

    def __init__(self, source: Source[Floats], sketch: _Sketch) -> None:
        self._source, self._sketch = source, sketch
        vars(self).update(
            values=np.union1d(sketch.kept.values, [sketch.low, sketch.high]),
            n_rows=sketch.n_rows,
            mean=sketch.mean,
            variance=sketch.squares / (sketch.n_rows - 1),
        )

    @cached_pass
    def counts(self) -> Integers:
        """The rows that are nearest to each value."""
        edges = self._edges
        return self._source.reduce(lambda x: np.diff(np.searchsorted(np.sort(x), edges)), np.add)

    @property
    def n_distinct(self) -> int:
        """From the share of all hashes that the sample covers (Bar-Yossef and others, 2002)."""
        covered = float(_hashes(self._sketch.kept.values).max()) / 2**64
        return min(max(round(self._sketch.most / covered), len(self.values)), self.n_rows)

    @property
    def is_exact(self) -> bool:
        return False

    @property
    def total(self) -> float:
        return self.mean * self.n_rows

    def at_ranks(self, ranks: Floats) -> Floats:
        """The counts tell which few values can have these ranks, and a pass gathers those."""
        ends = np.cumsum(self.counts)
        cells = np.searchsorted(ends, ranks, side="right")
        wanted = np.unique(cells)
        bounds = np.column_stack([self._edges[wanted], self._edges[wanted + 1]]).ravel()
        gathered = self._source.reduce(
            lambda x: Distribution.of(x[np.searchsorted(bounds, x, side="right") % 2 == 1]),
            Distribution.union,
        )
        passed_over = ends[wanted] - np.cumsum(self.counts[wanted])
        return gathered.at_ranks(ranks - passed_over[np.searchsorted(wanted, cells)])

    def within(self, low: float, high: float) -> Distribution:
        return distribution_of(self._source.map(lambda x: x[(x >= low) & (x <= high)]))

    @property
    def _edges(self) -> Floats:
        return np.concatenate([[-np.inf], self.values[:-1] / 2 + self.values[1:] / 2, [np.inf]])


def _run_edges(ordered: Floats) -> Booleans:
    """True where a run of equal values starts, and once more past the end."""
    edges = np.ones(len(ordered) + 1, dtype=np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=edges[1:-1])
    return edges
