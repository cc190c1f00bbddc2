"""Look for another maximum of a likelihood with heavy tails.

Where the rows are sparse, as in the corner of a surface, the fit can follow some and count the rest
as outliers, or the reverse. The smoothing parameters hardly differ, so no scan of them finds that.
"""

from typing import NamedTuple

import numpy as np

from splinefit.arrays import Floats
from splinefit.fitting.loss import ExactLoss
from splinefit.fitting.passes import Batch
from splinefit.fitting.search.newton import Objective, Trial, has_negative_edf

_LEAST_LEVERAGE = 0.1
_MOST_TRIED = 5


class _Outlier(NamedTuple):
    leverage: float
    """What it would have as an ordinary row."""
    columns: Floats
    residual: float
    """On the scale of the link."""


def through_an_outlier(objective: Objective, trial: Trial, least_gain: float) -> Trial | None:
    """The best fit at the same point that starts through an outlier, if it gains so much.

    On many rows it is not worth the passes.
    """
    loss, fit = objective.loss, trial.fit
    if not (isinstance(loss, ExactLoss) and loss.likelihood.has_several_maxima):
        return None
    if not loss.affords_curvature(1):
        return None
    best = trial
    for outlier in _within_reach(loss, trial):
        direction = fit.factorization.solve(outlier.columns)
        step = direction * outlier.residual / (outlier.columns @ direction)
        start = loss.expand(fit.coefficients + step)
        if not np.isfinite(start.deviance):
            continue
        try:
            other = objective.at(trial.point, start)
        except np.linalg.LinAlgError:
            continue
        is_sound = other.fit.converged and not has_negative_edf(other.fit, objective.penalties)
        if is_sound and other.value < best.value:
            best = other
    return best if best.value < trial.value - least_gain else None


def _within_reach(loss: ExactLoss, trial: Trial) -> list[_Outlier]:
    """Of the rows whose log likelihood is convex, those of the greatest leverage."""
    likelihood, layout = loss.likelihood, loss.passes.layout
    local = layout.to_rows(trial.fit.coefficients)
    form = layout.form_to_rows(trial.fit.factorization.inverse.selected())

    def outliers(batch: Batch) -> list[_Outlier]:
        rows, eta = batch.rows, batch.rows.times(local) + batch.offset
        observed, expected = (
            likelihood.working(batch.y, eta, batch.weights, observed=own).weights[0, 0]
            for own in (True, False)
        )
        with np.errstate(all="ignore"):
            residuals = likelihood.link.link(batch.y) - eta[0]
        is_outlier = (observed < 0) & np.isfinite(residuals)
        leverage = is_outlier * expected * rows.quadratic(form)[0, 0]
        return [
            _Outlier(
                leverage[i],
                layout.from_rows(rows.transpose_times(np.eye(1, len(leverage), i))),
                residuals[i],
            )
            for i in np.argsort(-leverage)[:_MOST_TRIED]
            if leverage[i] > _LEAST_LEVERAGE
        ]

    return sorted(loss.passes.total(outliers), key=lambda own: -own.leverage)[:_MOST_TRIED]
