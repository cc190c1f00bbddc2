"""Where knots go."""

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.options import interval, require_variation, sorted_numbers, whole_number
from splinefit.data.distribution import Distribution
from splinefit.errors import SplinefitError, counted, note, warn


def spread_through(values: Floats, count: int) -> Floats:
    """Evenly spaced quantiles of sorted distinct values, from the first to the last."""
    below, remainder = np.divmod(np.arange(count) * (len(values) - 1), count - 1)
    above = np.minimum(below + 1, len(values) - 1)
    return values[below] + remainder / (count - 1) * (values[above] - values[below])


def thinned(values: Floats, most: int) -> Floats:
    """At most `most` of the sorted values, evenly spaced in rank, with the first and the last."""
    if len(values) <= most:
        return values
    return values[np.rint(np.linspace(0, len(values) - 1, most)).astype(np.intp)]


def knots_inside(knots: Floats, low: float, high: float, *, strictly: bool) -> Floats:
    """Without those that no data lie beyond, which could add nothing to the fit.

    They are not refused, since any subset of the rows, such as a fold, may fall short of a knot.
    """
    outside = (knots <= low) | (knots >= high) if strictly else (knots < low) | (knots > high)
    if outside.any():
        warn(
            f"left out {counted(int(outside.sum()), 'knot')} not inside the range {low:.10g} to "
            f"{high:.10g}, such as {knots[outside][0]:.10g}. Give interior knots only, in the "
            "variable's units."
        )
    return knots[~outside]


def regression_knots(
    x: Distribution,
    *,
    df: object,
    knots: object,
    boundary_knots: object,
    degree: int,
    df_without_knots: int,
    strictly: bool = False,
) -> tuple[Floats, float, float]:
    """The interior and boundary knots of ``bs`` and ``ns``, which `strictly` keeps apart."""
    require_variation(x)
    low, high, inside = x.low, x.high, x
    if boundary_knots is not None:
        low, high = interval("boundary_knots", boundary_knots)
        inside = x.within(low, high)
        if not inside.n_distinct:
            raise SplinefitError("no value lies between the boundary_knots. Widen them.")
    if df is not None:
        df = whole_number("df", df, max(df_without_knots, 1))
    if knots is None:
        count = 0 if df is None else df - df_without_knots
        interior = _knots_by_count(inside, count, low, high, degree, df_without_knots)
        return interior, low, high

    interior = knots_inside(sorted_numbers("knots", knots), low, high, strictly=strictly)
    if _most_repeats(interior) > degree + 1:
        raise SplinefitError(f"knots may hold the same value at most {degree + 1} times.")
    if df is not None and df != len(interior) + df_without_knots:
        note(f"df={df} is not used, as the knots make df={len(interior) + df_without_knots}.")
    return interior, low, high


def _knots_by_count(
    x: Distribution, count: int, low: float, high: float, degree: int, df_without_knots: int
) -> Floats:
    if count == 0:
        return np.empty(0)

    def quantiles(count: int) -> Floats:
        return x.quantiles(np.arange(1, count + 1) / (count + 1))

    def usable(knots: Floats) -> bool:
        on_one_end = knots[-1] == low or knots[0] == high
        return not on_one_end and _most_repeats(knots) <= degree + 1

    knots = quantiles(count)
    if not usable(knots):
        fewer = count - 1
        while fewer and not usable(quantiles(fewer)):
            fewer = fewer * 9 // 10
        works = fewer + df_without_knots
        raise SplinefitError(
            f"so many values are tied that the quantile knots for df={count + df_without_knots} "
            f"coincide. {f'Use df={works}, or give' if works else 'Give'} knots=."
        )
    knots = _moved_off_boundary(knots, low, high)
    if _most_repeats(knots) > 1:
        note("tied values make some quantile knots coincide, so the curve is less smooth there.")
    return knots


def _moved_off_boundary(knots: Floats, low: float, high: float) -> Floats:
    """Move knots that tie with the boundary an eighth of the way to the next knot, as R does."""
    for end in (low, high):
        tied = knots == end
        if tied.any():
            others = knots[~tied]
            moved = end + (others[np.argmin(np.abs(others - end))] - end) / 8
            knots = np.where(tied, moved, knots)
            note(f"a quantile knot tied with the boundary {end:.10g} and moved to {moved:.10g}.")
    return knots


def _most_repeats(knots: Floats) -> int:
    return int((np.searchsorted(knots, knots, side="right") - np.arange(len(knots))).max(initial=0))
