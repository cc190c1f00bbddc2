"""Local regression of one response: robust iterations, the residual scale and its df.

The statistics are those of Cleveland and Grosse (1991), Computational methods for local regression.
"""

import numpy as np

from splinefit.arrays import Floats
from splinefit.errors import SplinefitError, collecting_notes, note, require_choice, warn
from splinefit.records import value_record
from splinefit.smoothers.loess.exact import exact_fits
from splinefit.smoothers.loess.neighbourhoods import collapse
from splinefit.smoothers.loess.smoother import LoessCurve, LoessSmoother
from splinefit.smoothers.loess.span import METHODS, SpanPath, search_spans

_REWEIGHTINGS = 3  # R's four iterations count the first, unweighted fit
_CHECKED_POINTS = 200
_TOLERATED_ERROR = 0.02  # of interpolation, in standard deviations of the response


@value_record
class LoessFit:
    """A fit, with a value for each training row in `fitted`, `leverage` and `robustness`.

    `df` is the trace of the smoother L, `one_delta` that of (I - L)(I - L)', and `two_delta` that
    of its square. As in R, these and `leverage` ignore the robustness weights. Unlike R's, the
    deltas leave out rows of weight zero, which would bias `residual_scale`, a standard deviation.
    `path` is there if the span was chosen, and `interpolation_error` if the fit is not exact: it is
    the largest error found, in the response's units.
    """

    curve: LoessCurve
    span: float
    degree: int
    fitted: Floats
    leverage: Floats
    robustness: Floats | None
    df: float
    one_delta: float
    two_delta: float
    residual_scale: float
    path: SpanPath | None
    interpolation_error: float | None

    @property
    def lookup_df(self) -> float:
        """The degrees of freedom of the t distribution for intervals."""
        return self.one_delta**2 / self.two_delta

    def predict(self, x: Floats) -> Floats:
        return self.curve.predict(x)

    def std_error(self, x: Floats) -> Floats:
        return self.residual_scale * np.sqrt(self.curve.variance(x))


def fit_loess(
    x: Floats,
    y: Floats,
    weights: Floats | None = None,
    *,
    span: float | str = 0.75,
    degree: int = 2,
    robust: bool = False,
    normalize: bool = True,
) -> LoessFit:
    """Fit `y` to `x`, a vector or a column a predictor. `span` is a number, "LOOCV" or "GCV"."""
    points, index = collapse(x, normalize=normalize)
    y = np.asarray(y, float)
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, float)
    if not np.isfinite(y).all():
        raise SplinefitError("Local regression needs a finite response in every row.")
    path = None
    if isinstance(span, str):
        require_choice("span", span, METHODS)
        path = search_spans(points, index, y, weights, degree=degree, method=span)
        if robust:  # outliers sway that choice, so choose again with them tamed
            with collecting_notes(warn=False):
                pilot = LoessSmoother(points, index, weights, span=path.best, degree=degree)
                tamed = _resist_outliers(pilot, y)[-1]
            path = search_spans(points, index, tamed, weights, degree=degree, method=span)
        span = path.best
        if span == path.spans[0]:
            warn(f"{path.method} chose the smallest span tried, {span:g}. Check the fit by eye.")

    plain = final = LoessSmoother(points, index, weights, span=span, degree=degree)
    if robust:
        final, robustness, fitted, tamed = _resist_outliers(plain, y)
        curve = final.curve(y, variances=weights * robustness**2)
        residuals = tamed - plain.apply(tamed)
    else:
        robustness, fitted, curve = None, plain.apply(y), plain.curve(y)
        residuals = y - fitted
    one_delta, two_delta = _deltas(plain)
    if one_delta < 1e-8:
        raise SplinefitError(
            f"With span={span:g} the fit passes through every row that has weight, and leaves "
            "nothing to estimate the noise from. Use a span above 1 or a lower degree."
        )
    return LoessFit(
        curve=curve,
        span=float(span),
        degree=degree,
        fitted=fitted,
        leverage=plain.leverage,
        robustness=robustness,
        df=plain.trace,
        one_delta=one_delta,
        two_delta=two_delta,
        residual_scale=float(np.sqrt(weights @ residuals**2 / one_delta)),
        path=path,
        interpolation_error=check_interpolation(curve, float(y[weights > 0].std())),
    )


def check_interpolation(curve: LoessCurve, spread: float) -> float | None:
    """Note how far an interpolated curve is from exact fits; `spread` is the sd of y."""
    if curve.vertices is None or curve.spline is None:
        return None
    at = curve.hoods.points.spread_out(_CHECKED_POINTS)
    exact = exact_fits(curve.hoods, curve.weights, at, curve.hoods.radii(at))
    errors = curve.vertices.interpolate(curve.spline, at) - exact.apply(curve.totals[:, None])
    error = float(np.abs(errors).max())
    (warn if error > _TOLERATED_ERROR * spread > 0 else note)(
        f"The surface is interpolated between exact fits at {len(curve.vertices.radii):,} of the "
        f"{len(curve.weights):,} distinct points. Its largest error at {len(at)} of them is "
        f"{error:.2g}, beside a standard deviation of {spread:.3g} in the response. "
        "Isolated points can be off by several times that. A larger span lowers the error."
    )
    return error


def _resist_outliers(
    plain: LoessSmoother, y: Floats
) -> tuple[LoessSmoother, Floats, Floats, Floats]:
    """Reweight by Tukey's biweight: the last smoother, its robustness, fit and pseudo-values.

    Pseudo-values are a response whose least-squares fit behaves as the robust fit of `y` does.
    """
    smoother, robustness, fitted = plain, np.ones(len(y)), plain.apply(y)
    rounding = 1e-12 * np.ptp(y) + 1e-15 * np.abs(y).max()
    for _ in range(_REWEIGHTINGS):
        typical = np.median(np.abs(y - fitted))
        if typical <= rounding:
            break
        robustness = np.maximum(1 - ((y - fitted) / (6 * typical)) ** 2, 0) ** 2
        smoother = plain.reweighted(plain.weights * robustness)
        fitted = smoother.apply(y)
    used = plain.weights > 0
    standardised = ((y - fitted) * np.sqrt(plain.weights))[used]
    u = standardised / (6 * np.median(np.abs(standardised)) or np.inf)
    slope = np.mean(np.sqrt(robustness[used]) * (1 - 5 * u**2))  # of the biweight's influence
    return smoother, robustness, fitted, fitted + robustness * (y - fitted) / slope


def _deltas(smoother: LoessSmoother) -> tuple[float, float]:
    """The traces of (I - L)(I - L)' and of its square, over the rows that have weight."""
    counts = smoother.by_point((smoother.weights > 0).astype(float))
    totals, squares = smoother.point_weights, smoother.by_point(smoother.weights**2)
    if smoother.stored is None:
        trace, squared = smoother.trace, float(counts @ smoother.fits.variance(squares))
        one_delta = counts.sum() - 2 * trace + squared
        # Over eigenvalues e of a symmetric L, the deltas differ by the sum of e(1 - e) times
        # (2 - e)(1 - e). The first factors sum to trace - squared, and weighted by them the
        # second average 0.8 if the e between 0 and 1 are evenly spread.
        return float(one_delta), float(one_delta - 0.8 * (trace - squared))
    # Among a point's rows, L sees only their mean and their contrast along the weights. In that
    # basis I - L is [[A, -B], [0, I]].
    used = counts > 0
    counts, totals, squares = counts[used], totals[used], squares[used]
    G = np.sqrt(counts)[:, None] * smoother.stored[np.ix_(used, used)]
    A = np.eye(len(G)) - G * (totals / np.sqrt(counts))
    B = G * np.sqrt(np.maximum(squares - totals**2 / counts, 0))
    top, within = A @ A.T + B @ B.T, counts.sum() - len(counts)
    return float(np.trace(top) + within), float((top**2).sum() + 2 * (B**2).sum() + within)
