"""Intervals for a linear smoother's values."""

import numpy as np

from splinefit.arrays import Floats
from splinefit.linalg import covariance_root, row_dots
from splinefit.results.bands import Band
from splinefit.results.estimates import Estimates
from splinefit.results.intervals import Columns, interval
from splinefit.results.smoothers.smooths import LinearSmooth


def band_columns(smooth: LinearSmooth, x: Floats, band: Band) -> Columns:
    """On the link scale, for each row of `x`. All four are NaN where a predictor is missing."""
    variances = smooth.variances(x)

    def joint() -> list[Estimates]:
        at = _spread_out(x[variances > 0], smooth.most_joint_points)
        root = covariance_root(smooth.covariance(at)) if len(at) else np.empty((0, 1))
        return [Estimates(np.zeros(len(at)), root)]

    pieces = joint() if band.kind == "simultaneous" else []
    multiplier = band.multiplier(smooth.test_df, lambda: pieces)
    return interval(smooth.values(x), np.sqrt(smooth.scale * variances), multiplier)


def _spread_out(x: Floats, most: int) -> Floats:
    """The distinct points, or `most` of them, each the farthest from those before it.

    Errors at close points move together, so these have almost the same largest error as all.
    Distances are between ranks, so that there are more points where the rows are dense.
    """
    x = np.unique(x, axis=0)
    if len(x) <= most:
        return x
    ranks = np.column_stack([np.searchsorted(np.sort(column), column) for column in x.T]) / len(x)
    places = np.hstack([ranks, (x - x.min(axis=0)) / np.maximum(np.ptp(x, axis=0), 1e-300)])
    chosen, distances = [0], np.full(len(x), np.inf)
    while len(chosen) < most:
        apart = places - places[chosen[-1]]
        np.minimum(distances, row_dots(apart, apart), out=distances)
        chosen.append(int(distances.argmax()))
    return x[np.sort(chosen)]
