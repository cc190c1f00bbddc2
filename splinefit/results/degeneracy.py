"""Fits and coefficients whose standard errors are rounding error, or have no finite value."""

import numpy as np
from scipy import linalg

from splinefit.arrays import Booleans
from splinefit.linalg import row_dots
from splinefit.results.model import FittedModel

_UNBOUNDED = 1e6
"""A variance this many times what the design would give is held by the fitter's ridge alone."""


def is_exact(model: FittedModel) -> bool:
    """Whether no residual is left to measure uncertainty by, as also under complete separation."""
    goodness, family = model.estimate.goodness, model.family
    if is_completely_separated(model):
        return True
    if family.known_scale is not None or family.free_shape is not None:
        return False
    is_at_floor = goodness.pearson < 0.05 * goodness.scale * model.df_resid
    return is_at_floor or goodness.deviance <= 1e-20 * goodness.null_deviance


def is_completely_separated(model: FittedModel) -> bool:
    """The rows nearest to the split are not quite certain, but they leave next to no deviance."""
    goodness = model.estimate.goodness
    is_spent = model.family.takes_trials and goodness.deviance < 1e-3 * goodness.null_deviance
    return goodness.n_certain > (0.5 if is_spent else 0.99) * goodness.n_rows


def is_separated(model: FittedModel) -> Booleans:
    """Whether each parametric coefficient has no finite estimate."""
    found, size = model.estimate, model.design.n_parametric
    if not (found.goodness.n_certain and size):
        return np.zeros(size, dtype=bool)
    if is_completely_separated(model):
        return found.active[:size]
    kept, root = np.flatnonzero(found.active[:size]), found.inverse.root[:size]
    whitened = linalg.solve_triangular(found.whitening[np.ix_(kept, kept)], root[kept])
    _, spreads, axes = np.linalg.svd(whitened, full_matrices=False)
    mean_weight = found.information.corner.diagonal()[:size].max()
    unbounded = root @ axes[spreads**2 * mean_weight > _UNBOUNDED].T
    return row_dots(unbounded, unbounded) > row_dots(root, root) / 2
