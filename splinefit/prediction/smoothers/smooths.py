"""What each stand-alone smoother learns: all that prediction and a summary need."""

from typing import Protocol

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Column
from splinefit.data.frames import to_pandas
from splinefit.data.source import in_memory
from splinefit.designs.marginals import like
from splinefit.errors import about, counted
from splinefit.formula import evaluate
from splinefit.likelihoods import ExponentialFamily
from splinefit.prediction.smoothers.model import Observations, RowResults
from splinefit.records import record
from splinefit.smoothers.loess import LoessCurve, SpanPath, fit_loess
from splinefit.smoothers.spline import CriterionPath, Curve, Posterior, fit_spline
from splinefit.smoothers.wavelet import WaveletFit, fit_wavelet

_KERNEL_CELLS = 20_000_000


class Smooth(Protocol):
    def values(self, x: Floats) -> Floats:
        """On the link scale, for each row of `x`. NaN where a predictor is missing."""


class LinearSmooth(Smooth, Protocol):
    @property
    def df(self) -> float: ...

    @property
    def df_resid(self) -> float: ...

    @property
    def scale(self) -> float: ...

    @property
    def test_df(self) -> float | None:
        """Of Student's t for intervals, or None if the scale is known."""

    @property
    def most_joint_points(self) -> int:
        """How many points `covariance` can take."""

    def variances(self, x: Floats) -> Floats:
        """Of `values`, per unit of scale."""

    def covariance(self, x: Floats) -> Floats:
        """Of `values` at points with no missing predictor, per unit of scale."""


@record
class SplineSmooth:
    """A smoothing spline, or its first or second `derivative`."""

    curve: Curve
    posterior: Posterior
    df: float
    df_resid: float
    test_df: float | None
    scale: float
    deviance: float
    converged: bool
    method: str | None
    path: CriterionPath | None
    derivative: int = 0

    @property
    def most_joint_points(self) -> int:
        return int(np.clip(10 * self.df, 200, 1000))

    def values(self, x: Floats) -> Floats:
        return self.curve.evaluate(x[:, 0], self.derivative)

    def variances(self, x: Floats) -> Floats:
        at, position = np.unique(x[:, 0], return_inverse=True)
        return np.maximum(self.posterior.variances(at, self.derivative), 0)[position]

    def covariance(self, x: Floats) -> Floats:
        return self.posterior.covariance(x[:, 0], self.derivative)


def spline_smooth(
    observed: Observations,
    model: ExponentialFamily,
    *,
    df: float | None,
    lam: float | None,
    method: str,
) -> tuple[SplineSmooth, RowResults]:
    with about(_label(observed)):
        x, y, weights = observed.x[:, 0], observed.y, observed.weights
        fit = fit_spline(x, y, weights, df=df, lam=lam, method=method, model=model)
    scale_df = np.nan if np.isnan(fit.scale) else fit.df_resid
    smooth = SplineSmooth(
        curve=fit.curve,
        posterior=fit.posterior,
        df=fit.df,
        df_resid=fit.df_resid,
        test_df=None if model.family.known_scale else scale_df,
        scale=fit.scale,
        deviance=fit.deviance,
        converged=fit.converged,
        method=fit.method,
        path=fit.path,
    )
    return smooth, RowResults(fit.linear_predictor, fit.working_weights, fit.leverage)


@record
class LoessSmooth:
    """`df_resid` is the trace of (I - L)(I - L)', which the squared residuals are divided by."""

    curve: LoessCurve
    robust: bool
    df: float
    df_resid: float
    test_df: float
    scale: float
    path: SpanPath | None

    @property
    def most_joint_points(self) -> int:
        wanted = 200 * len(self.curve.hoods.points.scale) + 5 * self.df
        return int(max(min(wanted, 1000, _KERNEL_CELLS / len(self.curve.weights)), 5))

    def values(self, x: Floats) -> Floats:
        return self.curve.predict(x)

    def variances(self, x: Floats) -> Floats:
        return self.curve.variance(x)

    def covariance(self, x: Floats) -> Floats:
        root = loess_kernels(self.curve, x)
        root *= np.sqrt(self.curve.variances)
        return root @ root.T


def loess_kernels(curve: LoessCurve, x: Floats) -> Floats:
    """The fit at each row of `x` as multipliers of the distinct points' weighted totals."""
    kernels = curve.rows(x)
    kernels /= np.where(curve.weights > 0, curve.weights, 1)
    return kernels


def loess_smooth(
    observed: Observations, *, span: float | str, degree: int, robust: bool, normalize: bool
) -> tuple[LoessSmooth, RowResults]:
    with about(_label(observed)):
        x, y, weights = observed.x, observed.y, observed.weights
        fit = fit_loess(x, y, weights, span=span, degree=degree, robust=robust, normalize=normalize)
    smooth = LoessSmooth(
        curve=fit.curve,
        robust=robust,
        df=fit.df,
        df_resid=fit.one_delta,
        test_df=fit.lookup_df,
        scale=fit.residual_scale**2,
        path=fit.path,
    )
    final_weights = weights if fit.robustness is None else weights * fit.robustness
    return smooth, RowResults(fit.fitted, final_weights, fit.leverage)


@record
class WaveletSmooth:
    fit: WaveletFit
    times: Column
    """The predictor without its rows, which says whether it holds dates."""

    def values(self, x: Floats) -> Floats:
        """Straight between the times of the series, and level beyond them."""
        order = np.argsort(self.fit.t)
        return np.interp(x[:, 0], self.fit.t[order], self.fit.fitted[order])


def wavelet_smooth(
    observed: Observations,
    *,
    wavelet: str,
    shrinkage: str,
    threshold: str | float,
    levels: int | None,
) -> tuple[WaveletSmooth, RowResults]:
    table = in_memory(observed.training.rows, "a smoother").table
    times = evaluate(observed.design.variables[0].expression, table.take(slice(0, 0)))

    def show(time: float) -> str:
        value = to_pandas(like(times, [time]))[0]
        return f"{value:.12g}" if isinstance(value, float) else str(value)

    subject, n_dropped = _label(observed), observed.training.n_dropped
    if n_dropped:  # which is the usual cause of a gap in the series
        subject += f" (less {counted(n_dropped, 'row')} with missing values)"
    with about(subject):
        fit = fit_wavelet(
            observed.x[:, 0],
            observed.y,
            wavelet=wavelet,
            shrinkage=shrinkage,
            threshold=threshold,
            levels=levels,
            show=show,
        )
    return WaveletSmooth(fit, times), RowResults(fit.fitted, observed.weights, None)


def _label(observed: Observations) -> str:
    return observed.design.all_terms[0].label
