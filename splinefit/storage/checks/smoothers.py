"""Smoothing splines, local regressions and wavelet smooths."""

import math

import numpy as np

from splinefit.arrays import Floats
from splinefit.prediction.smoothers.smooths import SplineSmooth
from splinefit.smoothers.loess import LoessCurve, SpanPath
from splinefit.smoothers.loess.neighbourhoods import MAX_PREDICTORS, Neighbourhoods, Points
from splinefit.smoothers.loess.vertices import MAX_VERTICES
from splinefit.smoothers.spline import CriterionPath, Curve
from splinefit.smoothers.spline.knots import Knots
from splinefit.smoothers.wavelet import WaveletFit, WaveletLevel
from splinefit.storage.checks.data import Checks
from splinefit.storage.faults import require, require_between, require_shapes, require_within
from splinefit.terms.local_curves import NonparametricPart

MOST_LOCAL_ROWS = 100_000_000
"""Behind a local regression, whose search for neighbours takes memory for each."""


def _require_knots(x: Floats) -> None:
    require(len(x) > 1 and np.isfinite(x).all() and (np.diff(x) > 0).all(), "the knots")


def _curve(curve: Curve) -> None:
    require_shapes(curve, {"3": 3}, knots="k", derivatives="3k")
    _require_knots(curve.knots)


def _knots(knots: Knots) -> None:
    require_shapes(knots, x="k", weights="k")
    _require_knots(knots.x)


def _spline(smooth: SplineSmooth) -> None:
    require(smooth.derivative in (0, 1, 2) and 0 <= smooth.df < math.inf, "a smoothing spline")


def _points(points: Points) -> None:
    require_shapes(points, locations="nd", counts="n", centre="d", scale="d")
    require(points.locations.size and len(points.scale) <= MAX_PREDICTORS, "the points of a loess")
    require(np.isfinite(points.locations).all(), "the points of a loess")
    require_between(points.counts, 1, 2**40, "the counts of a loess")
    require_within(int(points.counts.sum(dtype=float)), MOST_LOCAL_ROWS, "rows behind a loess")


def _lengths(hoods: Neighbourhoods) -> dict[str, int]:
    """Of the points, their coordinates and the local polynomial's terms."""
    n_points, dimension = hoods.points.locations.shape
    return {"n": n_points, "d": dimension, "m": math.comb(dimension + hoods.degree, dimension)}


def _loess(curve: LoessCurve) -> None:
    known = _lengths(curve.hoods)
    require_shapes(curve, known, weights="n", totals="n", variances="n")
    require((curve.vertices is None) == (curve.spline is None), "the vertices of a loess")
    if (vertices := curve.vertices) is not None:
        require_shapes(vertices, known, locations="vd", radii="v", stretch="dd")
        require(0 < len(vertices.radii) <= MAX_VERTICES, "the vertices of a loess")
        n_terms = len(vertices.radii) + vertices.trend(vertices.locations[:1]).shape[1]
        require_shapes(curve, {"t": n_terms, "1": 1}, spline="t1")


def _remainder(remainder: NonparametricPart) -> None:
    known, wobble = _lengths(remainder.curve.hoods), remainder.wobble
    require_shapes(remainder, known, trend="m", at_points="n", own="n", root="ce")
    own = _lengths(wobble.hoods) | {"c": len(remainder.root)}
    require((own["d"], own["m"]) == (known["d"], known["m"]), "a local regression")
    require_shapes(wobble, own, weights="n", totals="nc", trends="mc")


def _wavelet(fit: WaveletFit) -> None:
    require_shapes(fit, t="n", fitted="n")
    require(len(fit.t) > 1 and fit.details, "a wavelet smooth")


def _wavelet_level(level: WaveletLevel) -> None:
    require_shapes(level, positions="n", coefficients="n", shrunk="n")


def _spline_path(path: CriterionPath) -> None:
    require_shapes(path, lam="n", df="n", score="n")
    require(len(path.df), "the path of a criterion")


def _span_path(path: SpanPath) -> None:
    require_shapes(path, spans="n", df="n", criterion="n")
    require(len(path.df), "the path of a criterion")


CHECKS: Checks = {
    Curve: _curve,
    Knots: _knots,
    SplineSmooth: _spline,
    CriterionPath: _spline_path,
    Points: _points,
    LoessCurve: _loess,
    SpanPath: _span_path,
    NonparametricPart: _remainder,
    WaveletFit: _wavelet,
    WaveletLevel: _wavelet_level,
}
