"""The points on which a thin plate or the like is built, and mgcv's ``max.knots`` and ``seed``."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.knots import thinned
from splinefit.bases.options import whole_number
from splinefit.bases.thin_plate import MOST_ASKED_POINTS, MOST_POINTS, note_subset
from splinefit.data.points import points_of
from splinefit.data.source import Source
from splinefit.errors import SplinefitError

_POOL = 10
"""A seed draws its points from so many times their number."""


def points_along(values: Floats, xt: Mapping[str, Any], *, is_kernel_held: bool) -> Floats:
    """Of the distinct values of one variable. The first and the last are among them."""
    most = _most(xt)
    if is_kernel_held:
        _require_room(min(most, len(values)))
    if len(values) <= most:
        return values
    note_subset(most)
    if "seed" not in xt:
        return thinned(values, most)
    return np.concatenate([values[:1], _drawn(values[1:-1], most - 2, xt["seed"]), values[-1:]])


def points_over(rows: Source[Floats], xt: Mapping[str, Any]) -> Floats:
    """Of the distinct rows of several variables."""
    most = min(_most(xt), MOST_ASKED_POINTS + 1)
    found = points_of(rows, most * _POOL if "seed" in xt else most)
    points = _drawn(found.rows, most, xt.get("seed", 0))
    _require_room(len(points))
    if not found.complete or len(points) < len(found.rows):
        note_subset(len(points))
    return points


def among_given(knots: Floats, xt: Mapping[str, Any]) -> Floats:
    """At random, since every nth point of a sorted grid can fall on a few lines."""
    points = _drawn(np.unique(knots, axis=0), _most(xt), xt.get("seed", 0))
    _require_room(len(points))
    return points


def _most(xt: Mapping[str, Any]) -> int:
    return whole_number("max.knots", xt.get("max.knots", MOST_POINTS), 3, 10**12)


def _drawn(points: Floats, count: int, seed: object) -> Floats:
    rng = np.random.default_rng(whole_number("seed", seed, 0, 2**31))
    if len(points) <= count:
        return points
    return points[np.sort(rng.choice(len(points), count, replace=False))]


def _require_room(n_points: int) -> None:
    if n_points > MOST_ASKED_POINTS:
        raise SplinefitError(
            f"the basis would be built on more than the limit of {MOST_ASKED_POINTS:,} points. "
            "Lower max.knots."
        )
