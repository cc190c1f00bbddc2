"""Where a curve crosses a value.

The interval is the stretch about the crossing where the curve's pointwise band holds that value.
For a straight line it is Fieller's (1954, JRSS B 16).
"""

from collections.abc import Callable, Iterator
from math import nan

import numpy as np

from splinefit.arrays import Floats
from splinefit.inference.bands import Multipliers
from splinefit.inference.estimates import Estimates
from splinefit.records import value_record

_ZOOMS, _STEPS = 3, 24
_REACHED = 1e-6
"""Of the curve's size. One that stays further from the value has jumped over it."""


@value_record
class Crossing:
    """A limit that lies beyond the search is infinite."""

    estimate: float
    conf_low: float
    conf_high: float
    direction: str
    """"rising" or "falling". With no crossing it is "above" or "below", or empty if unknown."""
    curve_error: float = nan
    """The curve's standard error there, or NaN at a jump."""
    is_possible_elsewhere: bool = False
    """Whether the band also holds the value along a stretch that has no crossing."""


def crossings_of(
    curve: Callable[[Floats], Estimates], grid: Floats, values: Floats, multipliers: Multipliers
) -> Iterator[list[Crossing]]:
    """For each value, those between the ends of the `grid` in order, or else one that is NaN."""

    def heights(x: Floats) -> Floats:
        """The curve's values, their errors, and the half width of its band."""
        found = curve(x)
        errors = found.std_errors()
        return np.array([found.values, errors, multipliers(found) * errors])

    on_grid = heights(grid)
    for value in values:
        yield list(_of_value(heights, grid, on_grid, value))


def _of_value(
    heights: Callable[[Floats], Floats],
    grid: Floats,
    on_grid: Floats,
    value: float,
) -> Iterator[Crossing]:
    def room(found: Floats) -> Floats:
        """Not negative where the band holds the value."""
        return found[2] - np.abs(found[0] - value)

    gaps = on_grid[0] - value
    places, are_rising = _roots(lambda x: heights(x)[0] - value, grid, gaps)
    reached, errors, margins = heights(places) if len(places) else (places, places, places)
    # A narrow interval may lie wholly between two points of the grid.
    x, rooms = np.append(places, grid), np.append(margins, room(on_grid))
    x, firsts = np.unique(x, return_index=True)
    starts, ends = _stretches(lambda x: room(heights(x)), x, rooms[firsts])
    if not len(starts):
        starts = ends = np.array([nan])
    if not len(places):
        sides = {"above" if gap >= 0 else "below" for gap in gaps[~np.isnan(gaps)]}
        yield Crossing(nan, starts[0], ends[-1], sides.pop() if len(sides) == 1 else "")
    own = np.maximum(np.searchsorted(starts, places, side="right") - 1, 0)
    is_jump = np.abs(reached - value) > _REACHED * np.abs(np.nan_to_num(gaps)).max(initial=0)
    errors = np.where(is_jump, nan, errors)
    is_elsewhere = len(np.unique(own)) < len(starts)
    for place, is_rising, error, i in zip(places, are_rising, errors, own, strict=True):
        direction = "rising" if is_rising else "falling"
        yield Crossing(place, starts[i], ends[i], direction, error, is_elsewhere)


def _stretches(function: Callable[[Floats], Floats], x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The starts and ends of those where a function is not negative, or may go on unseen."""
    is_known = ~np.isnan(y)
    x, y = x[is_known], y[is_known]
    edges, are_starts = _roots(function, x, y)
    return (
        np.append([-np.inf] * int((y[:1] >= 0).sum()), edges[are_starts]),
        np.append(edges[~are_starts], [np.inf] * int((y[-1:] >= 0).sum())),
    )


def _roots(function: Callable[[Floats], Floats], x: Floats, y: Floats) -> tuple[Floats, np.ndarray]:
    """Where a function, which is `y` at `x`, changes sign, and whether it rises there.

    All are narrowed together in a few calls, since each call may be a pass over the data.
    """
    at = np.flatnonzero(((y[1:] >= 0) != (y[:-1] >= 0)) & ~np.isnan(y[1:] + y[:-1]))
    rows, are_rising = np.arange(len(at))[:, None], y[at] < 0
    ends, heights = (np.column_stack([own[at], own[at + 1]]) for own in (x, y))
    for _ in range(_ZOOMS if len(at) else 0):
        points = np.linspace(ends[:, 0], ends[:, 1], _STEPS + 1, axis=1)
        inner = function(points[:, 1:-1].ravel()).reshape(len(at), -1)
        found = np.column_stack([heights[:, 0], inner, heights[:, 1]])
        pairs = np.argmax((found >= 0) == are_rising[:, None], axis=1)[:, None] + [-1, 0]
        ends, heights = points[rows, pairs], found[rows, pairs]
    share = np.nan_to_num(heights[:, 0] / (heights[:, 0] - heights[:, 1]), nan=0.5)
    return ends[:, 0] + share * (ends[:, 1] - ends[:, 0]), are_rising
