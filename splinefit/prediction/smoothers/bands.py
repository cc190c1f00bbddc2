"""Intervals for a linear smoother's values."""

from functools import cache

import numpy as np

from splinefit.arrays import Floats
from splinefit.inference.bands import Band
from splinefit.inference.estimates import Estimates
from splinefit.inference.intervals import Columns, interval
from splinefit.linalg import covariance_root, row_dots
from splinefit.prediction.smoothers.smooths import LinearSmooth


def band_columns(
    smooth: LinearSmooth, x: Floats, band: Band, also_held: Floats | None = None
) -> Columns:
    """On the link scale, for each row of `x`. All four are NaN where a predictor is missing.

    A simultaneous band holds at `x`, and at the points `also_held`.
    """
    held = x if also_held is None else np.vstack([x, also_held])
    multiplier = band.multiplier(smooth.test_df, cache(lambda: [_joint_errors(smooth, held)]))
    return interval(smooth.values(x), np.sqrt(smooth.scale * smooth.variances(x)), multiplier)


def _joint_errors(smooth: LinearSmooth, x: Floats) -> Estimates:
    at = _spread_out(x[np.isfinite(x).all(axis=1)], smooth.most_joint_points)
    if len(at):
        covariance = smooth.covariance(at)
        varies = covariance.diagonal() > 0
        if varies.any():
            root = covariance_root(covariance[np.ix_(varies, varies)])
            return Estimates(np.zeros(len(root)), root)
    return Estimates(np.zeros(0), np.zeros((0, 1)))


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
