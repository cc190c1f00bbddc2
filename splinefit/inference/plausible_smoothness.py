"""The error of a smooth, averaged over all the smoothness that the data allow.

An expansion about the estimated lambda fails where a curve was shrunk to a line: nothing changes
with lambda there, so it adds nothing, though the data may fit a gentle bend almost as well. Here
each lambda in turn is integrated out, under REML of the working model and a flat prior on the
term's edf, which is proper and has no units.
"""

import numpy as np
from scipy import linalg

from splinefit.arrays import Floats
from splinefit.fitting.model import FittedModel
from splinefit.inference.scores import Score, standardiser
from splinefit.linalg import scale_rows
from splinefit.terms.penalties import WeightedSum
from splinefit.terms.term import Term

_FACTORS = np.exp(np.arange(-600, 301) / 10)[:, None]
"""Of the estimated lambda. They reach from its upper bound to no smoothing at all."""
_NEGLIGIBLE = 1e-4  # as a share of the variance at the estimated lambda


def shortfall_root(model: FittedModel, term: Term, counted: Floats) -> Floats:
    """A root of what that average adds to V, beyond what the columns of `counted` have added."""
    found, own = model.posterior, model.design.slices[term.label]
    if not isinstance(term.penalty, WeightedSum):
        return counted[:, :0]
    parameters, active = found.penalties.slices[term.label], found.active[own]
    is_uncertain = found.is_estimated[parameters]
    if not is_uncertain.any():
        return counted[:, :0]
    score = Score.of(model, [term])
    information = score.information(model)
    matrices = np.array(term.penalty.matrices)[:, active][:, :, active]
    penalties = found.penalty_parameters[parameters, None, None] * matrices
    spread = np.sqrt(model.statistics.design_effects.get(term.label, 1.0))
    allowed = linalg.solve_triangular(score.R, counted[score.at] / spread, trans="T")
    shortfall = -allowed @ allowed.T
    for j in np.flatnonzero(is_uncertain):
        others = np.delete(penalties, j, axis=0).sum(axis=0)
        axes, added = _added_error(score.values / spread, information, penalties[j], others)
        axes = linalg.solve_triangular(score.R, axes, trans="T")
        shortfall += axes @ added @ axes.T
    values, vectors = np.linalg.eigh(shortfall)
    kept = values > _NEGLIGIBLE
    return spread * score.moves @ (vectors[:, kept] * np.sqrt(values[kept]))


def _added_error(
    score: Floats, information: Floats, penalty: Floats, others: Floats
) -> tuple[Floats, Floats]:
    """Axes A and a matrix D, such that ADA' is the rise in the mean squared error.

    Along the axes, the precision is diagonal at every factor t of the penalty: held + t * rough.
    """
    axes, held, rough = _diagonalised(information + others, penalty, information.diagonal())
    curvatures = np.sum(axes * (information @ axes), axis=0)
    informed = np.maximum(curvatures, 0)

    variances, along = 1 / (held + _FACTORS * rough), score @ axes
    rises = (1 - _FACTORS) * rough * variances / (held + rough)
    # Where the observed information is negative, the working model has no maximum to move to.
    rises[:, curvatures < -1e-8 * informed.max(initial=0)] = 0
    log_determinants = _log_determinants(others, penalty)
    log_likelihood = (rises @ along**2 + np.log(variances).sum(axis=1) + log_determinants) / 2
    edf_slopes = (_FACTORS * rough * variances**2) @ informed
    weights = np.exp(log_likelihood - log_likelihood.max()) * edf_slopes
    weights /= max(weights.sum(), 1e-300)  # they are all zero if the data say nothing of the term
    shifts = rises * along
    return axes, np.diag(weights @ rises) + shifts.T @ scale_rows(weights, shifts)


def _diagonalised(matrix: Floats, penalty: Floats, sizes: Floats) -> tuple[Floats, Floats, Floats]:
    """Axes that span the penalty's range, and the diagonals of both matrices along them.

    The axes are the same from any lambda, but lose their digits at an extreme one. So they are
    found where the penalty is of these `sizes`.
    """
    W = standardiser(penalty)
    root, acts = W.T @ penalty, penalty.diagonal() > 0
    balance = np.median(np.abs(sizes[acts]) / penalty.diagonal()[acts]) or 1.0
    W = standardiser(matrix + balance * penalty)
    _, singular, turn = np.linalg.svd(root @ W, full_matrices=False)
    axes = W @ turn.T
    return axes, np.maximum(np.sum(axes * (matrix @ axes), axis=0), 0), singular**2


def _log_determinants(others: Floats, penalty: Floats) -> Floats:
    """Of their sum on its range, at each factor of the penalty, apart from a constant."""
    held, rough = others.diagonal(), penalty.diagonal()
    if np.count_nonzero(others + penalty) > np.count_nonzero(held + rough):
        _, held, rough = _diagonalised(others, penalty, held)
    return np.log(held[rough > 0] + _FACTORS * rough[rough > 0]).sum(axis=1)
