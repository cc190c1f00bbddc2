"""Smoothing splines, local regressions and wavelet smooths."""

import math

import numpy as np

from splinefit.arrays import Floats
from splinefit.prediction.smoothers.smooths import LoessSmooth, SplineSmooth, WaveletSmooth
from splinefit.smoothers.loess import LoessCurve, SpanPath
from splinefit.smoothers.loess.neighbourhoods import MAX_PREDICTORS, Neighbourhoods, Points
from splinefit.smoothers.loess.vertices import MAX_VERTICES, Vertices
from splinefit.smoothers.spline import CriterionPath, Curve, Posterior
from splinefit.smoothers.spline.knots import Knots
from splinefit.smoothers.wavelet import WaveletFit, WaveletLevel
from splinefit.storage import entries as e
from splinefit.storage.faults import require, require_between, require_shapes, require_within
from splinefit.storage.kinds.data import COLUMN
from splinefit.storage.schema import declare

MOST_LOCAL_ROWS = 100_000_000
"""Behind a local regression, whose search for neighbours takes memory for each."""

_SERIES = e.floats("n")


def _check_knots(x: Floats) -> None:
    require(len(x) > 1 and np.isfinite(x).all() and (np.diff(x) > 0).all(), "the knots")


def _check_spline(smooth: SplineSmooth) -> None:
    require(smooth.derivative in (0, 1, 2) and 0 <= smooth.df < math.inf, "a smoothing spline")


def _check_path(path: CriterionPath | SpanPath) -> None:
    require(len(path.df), "the path of a criterion")


declare(
    "spline smooth",
    SplineSmooth,
    curve=e.one("spline curve"),
    posterior=e.one("spline posterior"),
    df=e.NUMBER,
    df_resid=e.NUMBER,
    test_df=e.optional(e.NUMBER),
    scale=e.NUMBER,
    deviance=e.NUMBER,
    converged=e.FLAG,
    method=e.optional(e.TEXT),
    path=e.optional(e.one("spline path")),
    derivative=e.WHOLE,
    check=_check_spline,
)
declare(
    "spline curve",
    Curve,
    knots=_SERIES,
    derivatives=e.floats("3n"),
    check=lambda curve: _check_knots(curve.knots),
)
declare("spline posterior", Posterior, knots=e.one("spline knots"), lam=e.NUMBER)
declare("spline knots", Knots, x=_SERIES, weights=_SERIES, check=lambda own: _check_knots(own.x))
declare("spline path", CriterionPath, lam=_SERIES, df=_SERIES, score=_SERIES, check=_check_path)


def _check_points(points: Points) -> None:
    require(points.locations.size and len(points.scale) <= MAX_PREDICTORS, "the points of a loess")
    require_between(points.counts, 1, 2**40, "the counts of a loess")
    require_within(int(points.counts.sum(dtype=float)), MOST_LOCAL_ROWS, "rows behind a loess")


def loess_lengths(hoods: Neighbourhoods) -> dict[str, int]:
    """Of the points, their coordinates and the local polynomial's terms."""
    n_points, dimension = hoods.points.locations.shape
    return {"n": n_points, "d": dimension, "m": math.comb(dimension + hoods.degree, dimension)}


def _check_loess(curve: LoessCurve) -> None:
    known = loess_lengths(curve.hoods)
    require_shapes(curve, known, weights="n")
    require((curve.vertices is None) == (curve.spline is None), "the vertices of a loess")
    if (vertices := curve.vertices) is not None:
        require_shapes(vertices, known, locations="vd")
        require(0 < len(vertices.radii) <= MAX_VERTICES, "the vertices of a loess")
        n_terms = len(vertices.radii) + vertices.trend(vertices.locations[:1]).shape[1]
        require_shapes(curve, {"t": n_terms}, spline="t1")


declare(
    "loess smooth",
    LoessSmooth,
    curve=e.one("loess curve"),
    robust=e.FLAG,
    df=e.NUMBER,
    df_resid=e.NUMBER,
    test_df=e.NUMBER,
    scale=e.NUMBER,
    path=e.optional(e.one("loess path")),
)
declare(
    "loess curve",
    LoessCurve,
    neighbourhoods=e.one("loess neighbourhoods").held_as("hoods"),
    weights=_SERIES,
    level=e.NUMBER,
    totals=_SERIES,
    variances=_SERIES,
    vertices=e.optional(e.one("loess vertices")),
    spline=e.optional(e.floats("t1")),
    check=_check_loess,
)
declare(
    "loess neighbourhoods",
    Neighbourhoods,
    points=e.one("loess points"),
    span=e.NUMBER,
    degree=e.WHOLE,
)
declare(
    "loess points",
    Points,
    locations=e.finite("nd"),
    counts=e.integers("n"),
    centre=e.floats("d"),
    scale=e.floats("d"),
    check=_check_points,
)
declare(
    "loess vertices",
    Vertices,
    locations=e.finite("vd"),
    radii=e.floats("v"),
    reach=e.NUMBER,
    stretch=e.finite("dd"),
)
declare(
    "loess path",
    SpanPath,
    method=e.TEXT,
    spans=_SERIES,
    df=_SERIES,
    criterion=_SERIES,
    check=_check_path,
)

declare("wavelet smooth", WaveletSmooth, fit=e.one("wavelet fit"), times=COLUMN)
declare(
    "wavelet fit",
    WaveletFit,
    t=_SERIES,
    fitted=_SERIES,
    wavelet=e.TEXT,
    shrinkage=e.TEXT,
    threshold=e.either(e.TEXT, e.NUMBER),
    noise=e.NUMBER,
    details=e.many(e.one("wavelet level")),
    coarse=e.one("wavelet level"),
    check=lambda fit: require(len(fit.t) > 1 and fit.details, "a wavelet smooth"),
)
declare(
    "wavelet level",
    WaveletLevel,
    level=e.WHOLE,
    spacing=e.NUMBER,
    positions=_SERIES,
    coefficients=_SERIES,
    shrunk=_SERIES,
    threshold=e.NUMBER,
)
