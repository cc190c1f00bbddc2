"""What estimating the smoothing parameters adds to the df and the covariance.

After Wood, Pya and Säfken (2016, JASA 111, 1548-1563). Their second-order term differentiates a
Cholesky factor, so it depends on how the model is parameterised. Here the factor R of V is moved by
-V S_j R / 2, which does not.
"""

import math

import numpy as np

from splinefit.arrays import Floats
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.inference.bands import Band
from splinefit.inference.degeneracy import is_exact
from splinefit.inference.large_groups import is_probed, probed_traces
from splinefit.inference.plausible_smoothness import shortfall_root
from splinefit.linalg import BlockDiagonal
from splinefit.terms.term import Term

_WEAK_PRECISION = 0.1
"""Of a prior on each log lambda, which keeps the second-order term finite where REML is flat."""
_BIAS_MULTIPLE = 2.0
"""The bias is estimated from the flattened curve, which understates it. Chosen by simulation."""


def upper_edf(model: FittedModel) -> Floats:
    """The diagonal of 2F - FF, where F = I - VS has the columns' edf on its own (Wood 2013)."""
    found = model.posterior
    VSV = found.factorization.inverse.sandwich(found.penalty)
    return found.active - VSV.diagonal_of_product(found.penalty)


def corrected_df(model: FittedModel) -> float:
    """The total edf, plus what the uncertainty of its smoothing adds, up to tr(2F - FF)."""
    edf = float(model.posterior.edf.sum())
    if not _is_uncertain(model):
        return edf
    found = model.posterior
    S, penalties = found.penalty, _penalty_slopes(model)
    pulls = penalties @ found.whitened
    moves = found.factorization.solve(pulls.T)
    # X'WX is H - S, and H @ moves is the pulls.
    spread = (pulls @ moves - moves.T @ (S @ moves)) / model.scale
    first = _parameter_root(model, 0.0)
    bends, spare = _second_order_traces(model, penalties)
    extra = float(np.trace(first.T @ spread @ first)) + bends / 4
    most = float(found.active.sum() - found.factorization.inverse.traces(S)) + spare
    return min(edf + extra, max(most + sum(t.nonparametric_df for t in model.design.terms), edf))


def _second_order_traces(model: FittedModel, penalties: BlockDiagonal) -> tuple[float, float]:
    """The mean of tr(V D (V - VSV) D) for errors D in S, and tr(F - FF)."""
    root = _root_of_precisions(model)
    if is_probed(model):
        return probed_traces(model, [penalties.weighted(direction) for direction in root.T])
    V, S = model.posterior.factorization.inverse, model.posterior.penalty
    G = V.minus(V.sandwich(S))
    return float(np.trace(root.T @ V.pair_traces(G, penalties) @ root)), float(G.traces(S))


def information_criterion(model: FittedModel, *, bayesian: bool = False) -> float:
    """AIC or BIC. An estimated scale or rho, and each extra parameter, count one df.

    With a robust covariance the df are Takeuchi's, as in Pan (2001, Biometrics 57, 120-125) and
    Lumley and Scott (2015, J. Surv. Stat. Methodol. 3, 1-18), and there is no BIC.
    """
    statistics, likelihood, found = model.statistics, model.likelihood, model.posterior
    df = corrected_df(model) + (likelihood.known_scale is None) + len(likelihood.extra)
    df += model.estimates_rho
    if model.is_robust and bayesian:
        return math.nan
    if model.is_robust:
        df += float(
            np.trace(found.score_variance(found.factorization.root.shared)) - found.edf.sum()
        )
    events = statistics.events  # which count as the sample (Volinsky and Raftery 2000), as in R
    size = events.n_events if events else statistics.n_rows
    return -2 * statistics.log_likelihood + (math.log(size) if bayesian else 2) * df


def extra_root(model: FittedModel) -> Floats:
    """Columns to put beside the root of V, so that it includes that uncertainty."""
    found = model.posterior
    factorization, root = found.factorization, found.factorization.root.main_columns()
    if not _is_uncertain(model):
        return root[:, :0]
    penalties = _penalty_slopes(model)
    moves = factorization.solve((penalties @ found.whitened).T)
    first = moves @ _parameter_root(model, 0.0) / math.sqrt(model.scale)
    second = [
        factorization.solve(penalties.weighted(direction) @ root) / 2
        for direction in _root_of_precisions(model).T
    ]
    return found.whitening @ np.hstack([first, *second])


def band_for(model: FittedModel, level: float, kind: str, uncertainty: bool | None) -> Band:
    """Unless told, a band allows for it where it would otherwise miss gentle curves."""
    if uncertainty is None:
        uncertainty = _needs_all_smoothness(model, Band(level, kind)) and _is_uncertain(model)
    return Band(level, kind, uncertainty)


def _needs_all_smoothness(model: FittedModel, band: Band) -> bool:
    """A simultaneous band is lost by one missed bend. Clusters are often too few to show one."""
    return band.kind == "simultaneous" or bool(model.statistics.design_effects)


def widened(model: FittedModel, band: Band) -> FittedModel:
    """The model with `extra_root` in its covariance if `band` asks for it, for intervals alone.

    Where a missed bend matters, it also gets what that expansion leaves out, and for a simultaneous
    band each smooth's bias.
    """
    found = model.posterior
    if not (band.smoothing_uncertainty and found.is_estimated.any()):
        return model
    if found.parameter_hessian is None:
        raise SplinefitError(
            "smoothing_uncertainty=True needs a likelihood for the smoothing parameters, and "
            'this fit has none. Fit it with method="REML", or leave the option out.'
        )
    extra = extra_root(model)
    if _needs_all_smoothness(model, band) and not is_exact(model):
        smooths = [term for term in model.design.all_terms if term.is_smooth]
        extra = np.hstack([extra, *(shortfall_root(model, term, extra) for term in smooths)])
        if band.kind == "simultaneous":
            extra = np.hstack([extra, *(_bias_root(model, term) for term in smooths)])
    return model.with_covariance(found.covariance.plus(extra), found.score_root)


def _bias_root(model: FittedModel, term: Term) -> Floats:
    """A column for the bias V S b that the term's penalty causes, if its smoothness is estimated.

    V allows for the bias on average along a curve (Nychka 1988, JASA 83, 1134-1143). A whole curve
    is lost where its bias is largest, as at the top of a bump.
    """
    found = model.posterior
    if not found.is_estimated[found.penalties.slices.get(term.label, slice(0))].any():
        return np.empty((model.design.size, 0))
    pull = found.penalty.only(model.design.marks([term])) @ found.whitened
    bias = found.whitening @ found.factorization.solve(pull[:, None])
    return _BIAS_MULTIPLE * bias / math.sqrt(model.scale)


def _is_uncertain(model: FittedModel) -> bool:
    return model.posterior.parameter_hessian is not None and bool(
        model.posterior.is_estimated.any()
    )


def _penalty_slopes(model: FittedModel) -> BlockDiagonal:
    return model.posterior.penalties.derivatives(model.posterior.penalty_parameters).first


def _root_of_precisions(model: FittedModel) -> Floats:
    """For the second-order term. In a correlation, that grows without bound towards -1 and 1."""
    penalties = model.posterior.penalties
    return penalties.is_precision[penalties.is_free, None] * _parameter_root(model, _WEAK_PRECISION)


def _parameter_root(model: FittedModel, prior_precision: float) -> Floats:
    """A root of the covariance of the estimated parameters of the penalty."""
    assert model.posterior.parameter_hessian is not None
    values, vectors = np.linalg.eigh(model.posterior.parameter_hessian)
    precision = np.maximum(values, 0) + prior_precision
    return vectors[:, precision > 1e-10] / np.sqrt(precision[precision > 1e-10])
