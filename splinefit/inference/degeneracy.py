"""Fits and coefficients whose standard errors are rounding error, or have no finite value."""

import numpy as np
from scipy import linalg

from splinefit.arrays import Booleans, Floats
from splinefit.data.columns import Labels, Table
from splinefit.data.levels import level_text
from splinefit.fitting.model import FittedModel
from splinefit.linalg import row_dots
from splinefit.terms.term import Block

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


def separated_levels(model: FittedModel, block: Block) -> Booleans:
    """If the term is one factor, whether each of its levels has no finite effect."""
    levels = block.variables[0].levels if len(block.parts) == 1 else None
    named = {name for found in model.findings if found.term == block.label for name in found.levels}
    return np.array([level_text(level) in named for level in levels or ()] if named else [], bool)


def centre_of(model: FittedModel, block: Block) -> Floats:
    """The means of a term's columns, over the training rows in which its effect is finite.

    A mean that took in a separated level would be infinite, and so would every other level's
    distance from it.
    """
    is_infinite = separated_levels(model, block)
    if is_infinite.all() or not is_infinite.any():
        return block.means
    variable, size = block.variables[0], len(is_infinite)
    each_level = Labels(np.arange(size), variable.levels or (), declared=True)
    coding = block.columns(Table({variable.key: each_level}, size))
    shares = linalg.lstsq(np.vstack([np.ones(size), coding]), np.append(1, block.means))[0]
    shares[is_infinite] = 0
    return coding @ shares / shares.sum()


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
