"""The distinct rows of several variables, thinned if they are many: a thin-plate spline's knots."""

from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from splinefit.arrays import Floats
from splinefit.data.source import Source
from splinefit.records import record

_NOISY_BITS = np.uint64(26)  # of 52: a change of units may alter these
_SPREADER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, as in Fibonacci hashing


@record
class Points:
    """Distinct `rows` in lexicographic order, and whether they are all that there are."""

    rows: Floats
    complete: bool


def points_of(source: Source[Floats], most: int) -> Points:
    """All the distinct rows, or a pseudo-random `most` of them, in two passes.

    The rows with the smallest hashes are kept, so neither their order nor their partitioning
    matters. What is hashed is a row's place within the variables' ranges, so neither do the units.
    """
    low, high = source.reduce(_ranges, _widest)
    choose = partial(_first_by_hash, low=low, high=high, count=most + 1)
    rows = source.reduce(choose, lambda first, second: choose(np.vstack([first, second])))
    kept = rows[:most]
    return Points(kept[np.lexsort(kept.T[::-1])], complete=len(rows) <= most)


def _ranges(rows: Floats) -> tuple[Floats, Floats]:
    return (
        np.array([x.min(initial=np.inf) for x in rows.T]),
        np.array([x.max(initial=-np.inf) for x in rows.T]),
    )


def _widest(first: tuple[Floats, Floats], second: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    return np.minimum(first[0], second[0]), np.maximum(first[1], second[1])


def _first_by_hash(rows: Floats, *, low: Floats, high: Floats, count: int) -> Floats:
    """The first `count` distinct rows, in the order of their hashes."""
    if not len(rows):
        return rows
    hashes = _hashes(rows, low, high)
    ordered = np.sort(hashes)
    steps = np.flatnonzero(ordered[1:] != ordered[:-1])
    if len(steps) >= count:
        rows = rows[hashes <= ordered[steps[count - 1]]]
    rows = pd.DataFrame(rows + 0.0).drop_duplicates().to_numpy()  # adding zero turns -0.0 to 0.0
    hashes = _hashes(rows, low, high)
    order = np.lexsort([*rows.T[::-1], hashes])
    rows, hashes = rows[order], hashes[order]
    # Rows too close to hash apart take turns with the others, so that no cluster takes every place.
    turn = np.arange(len(rows)) - np.searchsorted(hashes, hashes)
    return rows[np.argsort(turn, kind="stable")[:count]]


def _hashes(rows: Floats, low: Floats, high: Floats) -> NDArray[np.uint64]:
    hashes = np.zeros(len(rows), dtype=np.uint64)
    for x, start, end in zip(rows.T, low, high, strict=True):
        place = np.subtract(x, start, dtype=np.float64)
        place *= np.pi / (end - start or 1.0)  # pi keeps round places off the edges of the cells
        bits = np.abs(place, out=place).view(np.uint64)
        bits >>= _NOISY_BITS
        hashes += bits
        for _ in range(2):
            hashes *= _SPREADER
            hashes ^= np.right_shift(hashes, np.uint64(32), out=bits)
    return hashes
