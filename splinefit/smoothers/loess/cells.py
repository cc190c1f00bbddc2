"""A coarse copy of a smoother, small enough to hold as a matrix and to factorise."""

import heapq

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.smoothers.loess.neighbourhoods import Neighbourhoods, Points, distinct
from splinefit.smoothers.loess.smoother import LoessSmoother


def coarsen(smoother: LoessSmoother, most: int) -> tuple[Neighbourhoods, Integers]:
    """Merge the points into at most `most` cells, and give each point's cell.

    A cell stands at its weighted mean, so a straight line is kept. Cells have about equal leverage,
    which makes them small where the fit can bend fast, and leaves an isolated point by itself.
    """
    hoods, points = smoother.hoods, smoother.hoods.points
    if len(points.counts) <= most:
        return hoods, np.arange(len(points.counts))
    weights = smoother.point_weights
    cells = _split(points.locations, _positive(smoother.fits.own * weights), most)
    mass = _positive(weights)
    sums = np.column_stack([np.bincount(cells, mass * x) for x in points.locations.T])
    locations, order = distinct(sums / np.bincount(cells, mass)[:, None])
    cells = order[cells]
    counts = np.bincount(cells, points.counts).astype(np.intp)
    coarse = Points(locations, counts, points.centre, points.scale)
    return Neighbourhoods(coarse, hoods.span, hoods.degree), cells


def _positive(values: Floats) -> Floats:
    """So that points of no weight still have a mean."""
    return values + 1e-9 * float(values.mean())


def _split(locations: Floats, mass: Floats, most: int) -> Integers:
    """Cut the heaviest cell at its mean, along its widest axis, until there are `most`."""
    cells = np.zeros(len(mass), np.intp)
    heaviest = [(0.0, 0, np.arange(len(mass)))]
    for new in range(1, most):
        _, old, members = heapq.heappop(heaviest)
        x = locations[members, np.argmax(np.ptp(locations[members], axis=0))]
        cut = np.clip(np.average(x, weights=mass[members]), x.min(), np.nextafter(x.max(), -np.inf))
        for cell, half in ((old, members[x <= cut]), (new, members[x > cut])):
            cells[half] = cell
            if len(half) > 1:
                heapq.heappush(heaviest, (-float(mass[half].sum()), cell, half))
    return cells
