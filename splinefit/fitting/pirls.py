"""Penalized iteratively reweighted least squares, at given smoothing parameters."""

from dataclasses import dataclass, replace

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.fitting.expansions import Expansion, Likelihood, moved
from splinefit.linalg import Inverse

_MOST_ITERATIONS = 200
_MOST_HALVINGS = 40
_TOLERANCE = 1e-12


@dataclass(frozen=True, eq=False)
class PenalizedFit:
    """The coefficients that minimise ``deviance + sum(penalty * coefficients**2)``."""

    optimum: Expansion
    last_pass: Expansion
    """Where the likelihood was last asked, a negligible step from the optimum."""
    penalty: Floats
    inverse: Inverse
    """Of the information plus the penalty."""
    converged: bool
    expected: Inverse | None = None
    """`inverse` with the expected information, if that differs and the criterion is made of it."""

    @property
    def coefficients(self) -> Floats:
        return self.optimum.coefficients

    @property
    def penalized_deviance(self) -> float:
        return penalized_deviance(self.optimum, self.penalty)


def penalized_deviance(expansion: Expansion, penalty: Floats) -> float:
    return expansion.deviance + float(penalty @ expansion.coefficients**2)


def fit_penalized(
    likelihood: Likelihood, penalty: Floats, active: Booleans, start: Expansion
) -> PenalizedFit:
    """Newton's method with step halving. Raises LinAlgError if the penalty is too weak to fit."""
    current = start
    for _ in range(_MOST_ITERATIONS):
        try:
            inverse = current.information.plus_diagonal(penalty).inverse(active)
        except np.linalg.LinAlgError:
            # Far from the optimum the observed information need not be positive. Fisher's is.
            current = likelihood.expand(current.coefficients, observed=False)
            inverse = current.information.plus_diagonal(penalty).inverse(active)
        gradient = current.score - penalty * current.coefficients
        step = inverse.solve(gradient)
        gain, objective = float(step @ gradient), penalized_deviance(current, penalty)
        slack = _TOLERANCE * objective + likelihood.noise
        if likelihood.is_quadratic or (gain <= slack and likelihood.is_negligible(step)):
            return PenalizedFit(moved(current, step), current, penalty, inverse, converged=True)
        better = _halve_until_better(likelihood, penalty, current, step, objective + slack)
        if better is None:
            break
        current = better
    return PenalizedFit(current, current, penalty, inverse, converged=gain <= 1e3 * slack)


def with_expected_information(
    likelihood: Likelihood, fit: PenalizedFit, active: Booleans
) -> PenalizedFit:
    if likelihood.is_canonical:
        return fit
    information = likelihood.expand(fit.coefficients, observed=False).information
    return replace(fit, expected=information.plus_diagonal(fit.penalty).inverse(active))


def _halve_until_better(
    likelihood: Likelihood, penalty: Floats, current: Expansion, step: Floats, ceiling: float
) -> Expansion | None:
    for halvings in range(_MOST_HALVINGS):
        trial = likelihood.expand(current.coefficients + step / 2**halvings)
        if penalized_deviance(trial, penalty) <= ceiling:
            return trial
    return None
