"""What a basis needs to know of its variable: the distinct values and how often each occurs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.data.source import Source


@dataclass(frozen=True, eq=False)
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
            return cls(ordered, np.ones(len(ordered), dtype=np.intp))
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
    def low(self) -> float:
        return float(self.values[0])

    @property
    def high(self) -> float:
        return float(self.values[-1])

    @cached_property
    def mean(self) -> float:
        return self.low + float(self.counts @ (self.values - self.low)) / self.n_rows

    @cached_property
    def variance(self) -> float:
        """With divisor n - 1."""
        return float(self.counts @ (self.values - self.mean) ** 2) / max(self.n_rows - 1, 1)

    def quantiles(self, probabilities: ArrayLike) -> Floats:
        """Quantiles of the rows, by linear interpolation (type 7 of Hyndman and Fan 1996)."""
        position = np.asarray(probabilities, dtype=float) * (self.n_rows - 1)
        below = np.floor(position)
        ends = np.cumsum(self.counts)
        lower = self.values[np.searchsorted(ends, below, side="right")]
        upper = self.values[np.searchsorted(ends, np.ceil(position), side="right")]
        return lower + (position - below) * (upper - lower)

    def within(self, low: float, high: float) -> "Distribution":
        inside = (self.values >= low) & (self.values <= high)
        return Distribution(self.values[inside], self.counts[inside])


def distribution_of(source: Source[Floats]) -> Distribution:
    """The distribution of all the rows, in one pass."""
    return source.reduce(Distribution.of, Distribution.union)


def _run_edges(ordered: Floats) -> Booleans:
    """True where a run of equal values starts, and once more past the end."""
    edges = np.ones(len(ordered) + 1, dtype=np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=edges[1:-1])
    return edges
