"""Smoothness for a likelihood at which Laplace's approximation breaks down.

Where one of several optima is about to vanish, the observed Hessian is nearly singular, and REML
falls without bound. The expected information has no such holes. So the criterion of Fisher's
working model is minimised instead, until that model stays the same (Breslow and Clayton 1993).
"""

from dataclasses import replace

import numpy as np

from splinefit.errors import note
from splinefit.fitting.loss import Quadratic
from splinefit.fitting.search.newton import (
    IMMATERIAL,
    Objective,
    Optimum,
    has_negative_edf,
    minimise,
)
from splinefit.fitting.shapes import with_shapes

_MOST_ROUNDS = 30


def settled_by_working_models(objective: Objective, failed: Optimum) -> Optimum:
    """Any extra parameters stay where the `failed` search left them. It is kept if this fails."""
    objective, trial = failed.objective or objective, failed.trial
    loss, penalties = objective.loss, objective.penalties
    try:
        for _ in range(_MOST_ROUNDS):
            anchor = loss.expand(trial.fit.coefficients, observed=False)
            working = replace(objective, loss=Quadratic(anchor, loss.noise))
            before = working.at(trial.point, anchor)
            best = minimise(working, before, IMMATERIAL / 100)
            trial = objective.at(best.trial.point, trial.fit.last_pass)
            if before.value - best.trial.value < IMMATERIAL:
                break
        else:
            return failed
    except np.linalg.LinAlgError:
        return failed
    if not trial.fit.converged or has_negative_edf(trial.fit, penalties):
        return failed
    note(
        "The marginal likelihood has no minimum for these data, so the smoothness was chosen on "
        "the working model, with the expected information."
    )
    return replace(
        failed, trial=with_shapes(objective, trial), hessian=best.hessian, converged=True
    )
