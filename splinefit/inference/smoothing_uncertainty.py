"""What estimating the smoothing parameters adds to the df and the covariance.

After Wood, Pya and Säfken (2016, JASA 111, 1548-1563). Their second-order term differentiates a
Cholesky factor, so it depends on how the model is parameterised. Here the factor R of V is moved by
-V S_j R / 2, which does not.
"""

import math
from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.inference.bands import Band
from splinefit.inference.degeneracy import is_exact
from splinefit.inference.plausible_smoothness import shortfall_root
from splinefit.linalg import scale_rows

_WEAK_PRECISION = 0.1
"""Of a prior on each log lambda, which keeps the second-order term finite where REML is flat."""


def upper_edf(model: FittedModel) -> Floats:
    """The diagonal of 2F - FF, where F = I - VS has the edf on its own (Wood 2013)."""
    VSV = model.estimate.penalized_inverse.matrix.sandwich(model.penalty)
    return model.estimate.active - VSV.diagonal() * model.penalty + model.estimate.remainder_edf


def corrected_df(model: FittedModel) -> float:
    """The total edf, plus what the uncertainty of the smoothing parameters adds."""
    edf = float(model.estimate.edf.sum())
    if not _is_uncertain(model):
        return edf
    V, penalties = model.estimate.penalized_inverse.matrix, _penalty_slopes(model)
    pulls = penalties * model.estimate.coefficients
    moves = model.estimate.penalized_inverse.solve(pulls.T)
    # X'WX is H - S, and H @ moves is the pulls.
    spread = (pulls @ moves - moves.T @ scale_rows(model.penalty, moves)) / model.scale
    bends = V.pair_traces(V.minus(V.sandwich(model.penalty)), penalties) / 4
    first, second = _log_lam_root(model, 0.0), _log_lam_root(model, _WEAK_PRECISION)
    extra = np.trace(first.T @ spread @ first) + np.trace(second.T @ bends @ second)
    return min(edf + float(extra), max(float(upper_edf(model).sum()), edf))


def information_criterion(model: FittedModel, *, bayesian: bool = False) -> float:
    """AIC or BIC. An estimated scale and an estimated shape count one df each."""
    goodness, family = model.estimate.goodness, model.family
    df = corrected_df(model) + (family.known_scale is None) + (family.free_shape is not None)
    return -2 * goodness.log_likelihood + (math.log(goodness.n_rows) if bayesian else 2) * df


def extra_root(model: FittedModel) -> Floats:
    """Columns to put beside the root of V, so that it includes that uncertainty."""
    inverse = model.estimate.penalized_inverse
    if not _is_uncertain(model):
        return inverse.root[:, :0]
    penalties = _penalty_slopes(model)
    moves = inverse.solve((penalties * model.estimate.coefficients).T)
    first = moves @ _log_lam_root(model, 0.0) / math.sqrt(model.scale)
    second = [
        inverse.solve(scale_rows(direction @ penalties, inverse.root)) / 2
        for direction in _log_lam_root(model, _WEAK_PRECISION).T
    ]
    return np.hstack([first, *second])


def band_for(model: FittedModel, level: float, kind: str, uncertainty: bool | None) -> Band:
    """Unless told, a simultaneous band allows for it, as it otherwise misses gentle curves."""
    if uncertainty is None:
        uncertainty = Band(level, kind).kind == "simultaneous" and _is_uncertain(model)
    return Band(level, kind, uncertainty)


def widened(model: FittedModel, band: Band) -> FittedModel:
    """The model with `extra_root` in its covariance if `band` asks for it, for intervals alone.

    A simultaneous band is lost by one missed bend, so it also gets what that expansion leaves out.
    """
    found = model.estimate
    if not (band.smoothing_uncertainty and found.is_estimated.any()):
        return model
    if found.log_lam_hessian is None:
        raise SplinefitError(
            "smoothing_uncertainty=True needs a likelihood for the smoothing parameters, and "
            'this fit has none. Fit it with method="REML", or leave the option out.'
        )
    extra = extra_root(model)
    if band.kind == "simultaneous" and not is_exact(model):
        smooths = [block for block in model.design.blocks if block.kind == "smooth"]
        extra = np.hstack([extra, *(shortfall_root(model, block, extra) for block in smooths)])
    if extra.shape[1] > len(extra):
        extra = np.transpose(np.linalg.qr(extra.T, mode="r"))
    root = np.hstack([extra, found.inverse.root])
    return replace(model, estimate=replace(found, inverse=replace(found.inverse, root=root)))


def _is_uncertain(model: FittedModel) -> bool:
    return model.estimate.log_lam_hessian is not None and bool(model.estimate.is_estimated.any())


def _penalty_slopes(model: FittedModel) -> Floats:
    return scale_rows(model.estimate.lams, model.penalties.roughness)[model.estimate.is_estimated]


def _log_lam_root(model: FittedModel, prior_precision: float) -> Floats:
    """A root of the covariance of the estimated log lambdas."""
    assert model.estimate.log_lam_hessian is not None
    values, vectors = np.linalg.eigh(model.estimate.log_lam_hessian)
    precision = np.maximum(values, 0) + prior_precision
    return vectors[:, precision > 1e-10] / np.sqrt(precision[precision > 1e-10])
