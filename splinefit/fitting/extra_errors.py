"""The errors of extra parameters that stand beside the intercept, as an ordinal model's cuts do."""

from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.fitting.posterior import Covariance
from splinefit.fitting.solver import Solution


def with_extra_errors(covariance: Covariance, solution: Solution) -> Covariance:
    """The joint covariance of the coefficients and the extra parameters."""
    fit, loss = solution.fit, solution.loss
    if not (loss.likelihood.has_extra and loss.likelihood.has_extra_derivatives):
        return covariance
    _, extra = loss.expand_in_extra(fit.coefficients)
    assert extra is not None
    moves = fit.factorization.solve(extra.scores.T)
    extra_root = _inverse_root(extra.hessian / 2, extra.scores @ moves)
    root = covariance.root.beside(loss.passes.layout.whitening @ (moves @ extra_root), last=False)
    n_own = covariance.root.columns.shape[1]
    return replace(covariance, root=root, extra_root=np.pad(extra_root, [(0, 0), (0, n_own)]))


def _inverse_root(information: Floats, taken: Floats) -> Floats:
    """Of their difference, which under separation is lost in rounding."""
    sizes = np.sqrt(np.maximum(information.diagonal(), 1e-100))
    values, vectors = np.linalg.eigh((information - taken) / np.outer(sizes, sizes))
    return vectors / np.sqrt(np.maximum(values, 1e-13)) / sizes[:, None]
