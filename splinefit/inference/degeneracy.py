"""Fits and coefficients whose standard errors are rounding error, or have no finite value."""

import numpy as np
from scipy import linalg

from splinefit.arrays import Booleans, Floats
from splinefit.data.columns import Labels, Table
from splinefit.data.levels import level_text
from splinefit.fitting.model import FittedModel
from splinefit.linalg import row_dots
from splinefit.terms.term import Term

_UNBOUNDED = 1e6
"""A variance this many times what the design would give is held by the fitter's ridge alone."""


def is_exact(model: FittedModel) -> bool:
    """Whether no residual is left to measure uncertainty by, as also under complete separation."""
    statistics, likelihood = model.statistics, model.likelihood
    if is_completely_separated(model):
        return True
    if likelihood.known_scale is not None or likelihood.has_extra:
        return False
    is_at_floor = statistics.pearson < 0.05 * statistics.scale * model.df_resid
    return is_at_floor or statistics.deviance <= 1e-20 * statistics.null_deviance


def is_completely_separated(model: FittedModel) -> bool:
    """The rows nearest to the split are not quite certain, but they leave next to no deviance."""
    statistics = model.statistics
    has_outcomes = model.family.takes_trials or model.has_classes
    is_spent = has_outcomes and statistics.deviance < 1e-3 * statistics.null_deviance
    return statistics.n_certain > (0.5 if is_spent else 0.99) * statistics.n_rows


def separated_levels(model: FittedModel, term: Term) -> Booleans:
    """If the term is one factor, whether each of its levels has no finite effect."""
    levels = term.variables[0].levels if len(term.parts) == 1 else None
    named = {name for found in model.findings if found.term == term.label for name in found.levels}
    return np.array([level_text(level) in named for level in levels or ()] if named else [], bool)


def centre_of(model: FittedModel, term: Term) -> Floats:
    """The means of a term's columns, over the training rows in which its effect is finite.

    A mean that took in a separated level would be infinite, and so would every other level's
    distance from it.
    """
    is_infinite = separated_levels(model, term)
    if is_infinite.all() or not is_infinite.any():
        return term.means
    variable, size = term.variables[0], len(is_infinite)
    each_level = Labels(np.arange(size), variable.levels or (), declared=True)
    coding = term.columns(Table({variable.key: each_level}, size))
    shares = linalg.lstsq(np.vstack([np.ones(size), coding]), np.append(1, term.means))[0]
    shares[is_infinite] = 0
    return coding @ shares / shares.sum()


def is_separated(model: FittedModel) -> Booleans:
    """Whether each parametric coefficient has no finite estimate."""
    found, size = model.posterior, model.design.n_parametric
    is_found = any(finding.topic == "separation" for finding in model.findings)
    if not ((model.statistics.n_certain or is_found) and size):
        return np.zeros(size, dtype=bool)
    if is_completely_separated(model):
        return found.active[:size]
    root = found.inverse_root.rows(slice(size))
    _, spreads, axes = np.linalg.svd(
        found.factorization.root.rows(slice(size)), full_matrices=False
    )
    mean_weight = found.information.diagonal()[:size].max()
    unbounded = root @ axes[spreads**2 * mean_weight > _UNBOUNDED].T
    return row_dots(unbounded, unbounded) > row_dots(root, root) / 2
