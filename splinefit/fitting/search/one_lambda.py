"""REML or ML of a quadratic loss as one lambda moves, with no new factorization.

That adds a diagonal D to a few rows of H, whose block of the inverse is V. The log-determinant
grows by that of I + VD, and the penalized deviance by b'D (I + VD)^-1 b.
"""

from collections.abc import Callable

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.fitting.search.criteria import MarginalLikelihood
from splinefit.fitting.search.newton import Objective, Trial
from splinefit.linalg import BlockDiagonal, Bordered, Factorization

_MOST_ROWS = 150


def heights_along(
    objective: Objective, here: Trial, j: int, log_lams: Floats
) -> Callable[[int], float] | None:
    """From a position among the `log_lams` to the criterion, if parameter j is of that kind."""
    criterion, penalties, fit = objective.criterion, objective.penalties, here.fit
    parameter = int(np.flatnonzero(penalties.is_free)[j])
    own = np.flatnonzero(penalties.roughness[parameter])
    is_small = penalties.is_diagonal(parameter) and 0 < len(own) <= _MOST_ROWS
    if not (is_small and isinstance(criterion, MarginalLikelihood)) or criterion.information:
        return None
    values, roughness = penalties.values(here.point), penalties.roughness[parameter, own]
    old, new = values[parameter] * roughness, np.exp(log_lams)[:, None] * roughness
    values[parameter] = 0
    others = BlockDiagonal(values @ penalties.roughness, fit.penalty.blocks)

    def updates(factorization: Factorization) -> Floats:
        return _updates(factorization, fit.optimum.information, others, own, new)

    whole, b = updates(fit.factorization), fit.coefficients[own]
    integrated = whole if criterion.restricted else updates(criterion.factorization(fit))
    signs, posterior = np.linalg.slogdet(integrated)
    if not (signs > 0).all():
        return None
    prior = np.log((others.diagonal[own] + new) / fit.penalty.diagonal[own]).sum(axis=1)
    moved = np.linalg.solve(whole, b[None, :, None])[:, :, 0]
    deviance = fit.penalized_deviance + (moved * (new - old)) @ b
    rest = here.value - criterion.profiled(objective.loss, fit).value + (posterior - prior) / 2
    deviance = np.maximum(deviance, fit.optimum.lowest) + objective.loss.noise
    return lambda i: float(rest[i]) + criterion.scale.at(float(deviance[i])).value


def _updates(
    H: Factorization, information: Bordered, others: BlockDiagonal, own: Integers, new: Floats
) -> Floats:
    """I + VD for each row of `new`. As a block of H^-1 H_new, it keeps its digits at any lambda."""
    columns = H.inverse_columns(own)
    unchanged = (information @ columns + others @ columns)[own].T
    return unchanged + columns[own] * new[:, None]
