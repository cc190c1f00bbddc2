"""Smoothness beside a parameter whose likelihood levels off, as a t's does in its df.

As its estimate runs to the limit, its information vanishes. The log determinant in REML then falls
without bound, although the integral that it approximates does not, and the search is drawn into
that hole. So the parameter's unpenalized coefficients are first maximised over, as in ML. They are
integrated out like the others only if the data turn out to determine them.
"""

from dataclasses import replace

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.fitting.loss import ExactLoss, Expansion
from splinefit.fitting.passes import Batch
from splinefit.fitting.search.criteria import MarginalLikelihood
from splinefit.fitting.search.newton import IMMATERIAL, Objective, Optimum
from splinefit.fitting.search.smoothness import choose_smoothness
from splinefit.linalg import Bordered

_FLAT = 0.05
_GREATEST_ERROR = 0.75
"""Of a log or a logit. At 1, the estimate is one standard error from its limit."""


def choose_beside_levelling(objective: Objective, point: Floats, start: Expansion) -> Optimum:
    """`choose_smoothness`, for any likelihood."""
    loss, criterion = objective.loss, objective.criterion
    if not (isinstance(loss, ExactLoss) and isinstance(criterion, MarginalLikelihood)):
        return choose_smoothness(objective, point, start)
    held = loss.levelling & objective.penalties.active & ~objective.penalties.is_penalized
    if not (held.any() and criterion.restricted and point.size):
        return choose_smoothness(objective, point, start)
    first = choose_smoothness(
        replace(objective, criterion=replace(criterion, maximised=held)), point, start
    )
    squares = _mean_squares(loss)
    if _is_determined(first, held, squares):
        # From the plateau of a huge lambda, no slope would lead to this criterion's own minimum.
        near = np.where(first.hessian.diagonal() < _FLAT, point, first.trial.point)
        try:
            whole = choose_smoothness(objective, near, last := first.trial.fit.last_pass)
            if objective.at(first.trial.point, last).value < whole.trial.value - IMMATERIAL:
                whole = choose_smoothness(objective, first.trial.point, last)
        except np.linalg.LinAlgError:
            return first
        if whole.converged and _is_determined(whole, held, squares):
            return whole
    return first


def _is_determined(optimum: Optimum, held: Booleans, mean_squares: Floats) -> bool:
    """The columns have their own scales, so each error is judged by its effect on a typical row."""
    variances = optimum.trial.fit.factorization.inverse.diagonal()
    return bool((mean_squares * variances)[held].max() < _GREATEST_ERROR**2)


def _mean_squares(loss: ExactLoss) -> Floats:
    """Of each column."""
    passes, size = loss.passes, len(loss.likelihood.parameters)

    def squares(batch: Batch) -> Bordered:
        return batch.rows.cross(np.eye(size)[:, :, None] * np.ones(len(batch.y)))

    return passes.layout.cross_from_rows(passes.total(squares)).diagonal() / passes.n_rows
