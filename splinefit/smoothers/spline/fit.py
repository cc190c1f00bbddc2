"""Fitting a smoothing spline, and the record of the fit."""

import math

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.options import require_lam
from splinefit.errors import SplinefitError, note, require_choice
from splinefit.likelihoods import ExponentialFamily
from splinefit.records import value_record
from splinefit.smoothers.spline.curve import Curve
from splinefit.smoothers.spline.least_squares import LeastSquares
from splinefit.smoothers.spline.likelihood import Likelihood
from splinefit.smoothers.spline.posterior import Posterior
from splinefit.smoothers.spline.rows import Rows
from splinefit.smoothers.spline.search import CriterionPath

METHODS = ("GCV", "LOOCV", "REML")


@value_record
class SplineFit:
    """A fitted smoothing spline. The curve is on the link scale.

    Attributes
    ----------
    posterior
        Holds lam, which is infinite for a straight line, and the final working weights by knot.
    df, df_resid
        The smoother's trace, and `nobs` (the rows of positive weight) less that.
    scale
        Pearson's statistic over `df_resid` (NaN if that is zero), unless the family fixes it.
    linear_predictor, leverage, working_weights
        A value for every row, in the order given. Rows of zero weight have no leverage.
    method, path
        The criterion that chose lam ("UBRE" for GCV with a known scale) and its values. Both are
        None if df or lam was given, and so is the path if the data left nothing to choose.
    """

    curve: Curve
    posterior: Posterior
    df: float
    df_resid: float
    nobs: int
    deviance: float
    scale: float
    linear_predictor: Floats
    leverage: Floats
    working_weights: Floats
    converged: bool
    method: str | None
    path: CriterionPath | None

    @property
    def lam(self) -> float:
        return self.posterior.lam

    def std_errors(self, at: Floats, derivative: int = 0) -> Floats:
        """The standard error of the curve or of a derivative, as `Posterior` defines it."""
        return np.sqrt(self.scale * self.posterior.variances(at, derivative))

    def covariance(self, at: Floats) -> Floats:
        """The joint posterior covariance of the curve at up to some hundreds of points."""
        return self.scale * self.posterior.covariance(at)


def fit_spline(
    x: Floats,
    y: Floats,
    weights: Floats | None = None,
    *,
    df: float | None = None,
    lam: float | None = None,
    method: str = "GCV",
    model: ExponentialFamily | None = None,
) -> SplineFit:
    """Minimise the weighted RSS, or `model`'s deviance, plus lam times the integral of f''^2.

    lam is given, or set by `df` (the whole trace), or else chosen by `method`. LOOCV and GCV count
    rows, not distinct x. For a likelihood they score each converged fit: LOOCV by one Newton step
    away from each row, GCV as UBRE if the scale is known, and REML by Laplace's approximation with
    the expected information.
    """
    require_choice("method", method, METHODS)
    if df is not None and lam is not None:
        raise SplinefitError("df and lam each fix the smoothness. Give only one of them.")
    x, y = np.array(x, dtype=float), np.asarray(y, dtype=float)
    weights = np.ones(len(x)) if weights is None else np.asarray(weights, dtype=float)
    rows = Rows.checked(x, y, weights)
    problem = LeastSquares(rows) if model is None or model.is_linear else Likelihood(rows, model)
    known_scale = None if model is None else model.family.known_scale

    criterion, path = None, None
    if df is not None:
        lam = problem.lam_for(df)
    elif lam is None:
        criterion = "UBRE" if method == "GCV" and known_scale else method
        lam, path = problem.choose(criterion)
    require_lam(lam)
    solution = problem.solve(float(lam))

    precision, _ = solution.chain.left_out()
    variance = 1 / (solution.knots.weights + precision)
    df_resid = len(rows) - len(rows.x) + float(precision @ variance)
    used = weights > 0
    working_weights, leverage, eta = np.zeros((3, len(x)))
    working_weights[used] = solution.weights
    leverage[used] = solution.weights * variance[rows.knot]
    eta[used] = solution.curve.derivatives[0, rows.knot]
    eta[~used] = solution.curve.evaluate(x[~used])
    return SplineFit(
        curve=solution.curve,
        posterior=Posterior(solution.knots, solution.lam),
        df=float(leverage.sum()),
        df_resid=df_resid,
        nobs=len(rows),
        deviance=solution.deviance,
        scale=known_scale or _estimated_scale(solution.pearson, df_resid),
        linear_predictor=eta,
        leverage=leverage,
        working_weights=working_weights,
        converged=solution.converged,
        method=criterion,
        path=path,
    )


def _estimated_scale(pearson: float, df_resid: float) -> float:
    if df_resid > 1e-8:
        return pearson / df_resid
    note("The curve passes through every row, so the scale and the standard errors are unknown.")
    return math.nan
