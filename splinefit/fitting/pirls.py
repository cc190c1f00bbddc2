"""Penalized iteratively reweighted least squares, at given smoothing parameters."""

from dataclasses import replace

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.fitting.loss import Expansion, Loss, moved
from splinefit.linalg import BlockDiagonal, Cone, Factorization
from splinefit.records import record

_MOST_ITERATIONS = 200
_MOST_HALVINGS = 40
_TOLERANCE = 1e-12


@record
class PenalizedFit:
    """The coefficients that minimise ``deviance + coefficients @ penalty @ coefficients``."""

    optimum: Expansion
    last_pass: Expansion
    """Where the likelihood was last asked, a negligible step from the optimum."""
    penalty: BlockDiagonal
    factorization: Factorization
    """Of the information plus the penalty."""
    converged: bool
    expected: Factorization | None = None
    """With the expected information, if that differs and the criterion is made of it."""

    @property
    def coefficients(self) -> Floats:
        return self.optimum.coefficients

    @property
    def penalized_deviance(self) -> float:
        return penalized_deviance(self.optimum, self.penalty)


def penalized_deviance(expansion: Expansion, penalty: BlockDiagonal) -> float:
    return expansion.deviance + float(expansion.coefficients @ (penalty @ expansion.coefficients))


def fit_penalized(
    loss: Loss,
    penalty: BlockDiagonal,
    active: Booleans,
    start: Expansion,
    cone: Cone | None = None,
    most_indefinite: int = _MOST_ITERATIONS,
) -> PenalizedFit:
    """Newton's method with step halving. Raises LinAlgError if the penalty is too weak to fit.

    It stays within any `cone`, in which it must start. It gives up once more than `most_indefinite`
    steps have met a Hessian that is not positive definite.
    """
    current, n_indefinite = start, 0
    for _ in range(_MOST_ITERATIONS):
        try:
            factorization = Factorization.of(current.information.plus(penalty), active)
        except np.linalg.LinAlgError:
            # Far from the optimum the observed information need not be positive. Fisher's is.
            n_indefinite += 1
            current = loss.expand(current.coefficients, observed=False)
            factorization = Factorization.of(current.information.plus(penalty), active)
        gradient, last = current.score - penalty @ current.coefficients, current
        step = _step(current, gradient, factorization, cone)
        gain, objective = float(step @ gradient), penalized_deviance(current, penalty)
        slack = _TOLERANCE * abs(objective) + loss.noise
        if loss.is_quadratic or (gain <= slack and loss.is_negligible(step)):
            return PenalizedFit(
                moved(current, step), current, penalty, factorization, converged=True
            )
        if n_indefinite > most_indefinite:
            break
        better = _halve_until_better(loss, penalty, current, step, slack)
        if better is None and not loss.is_canonical and gain > 1e3 * slack:
            better = _fisher_step(loss, penalty, active, current, cone)
        if better is None:
            break
        current = better
    return PenalizedFit(last, last, penalty, factorization, converged=gain <= 1e3 * slack)


def _step(current: Expansion, gradient: Floats, H: Factorization, cone: Cone | None) -> Floats:
    """To the least value of the quadratic."""
    step = H.solve(gradient)
    return step if cone is None else step + cone.move_into(current.coefficients + step, H.root)


def with_expected_information(loss: Loss, fit: PenalizedFit, active: Booleans) -> PenalizedFit:
    if loss.is_canonical:
        return fit
    information = loss.expand(fit.coefficients, observed=False).information
    return replace(fit, expected=Factorization.of(information.plus(fit.penalty), active))


def _fisher_step(
    loss: Loss, penalty: BlockDiagonal, active: Booleans, current: Expansion, cone: Cone | None
) -> Expansion | None:
    """For when the observed information is so nearly singular that Newton's step is useless."""
    expected = loss.expand(current.coefficients, observed=False)
    factorization = Factorization.of(expected.information.plus(penalty), active)
    step = _step(current, current.score - penalty @ current.coefficients, factorization, cone)
    return _halve_until_better(loss, penalty, current, step, 0.0)


def _halve_until_better(
    loss: Loss, penalty: BlockDiagonal, current: Expansion, step: Floats, slack: float
) -> Expansion | None:
    """Only the whole step may lose the `slack`. One halved to nothing would always pass."""
    before = penalized_deviance(current, penalty)
    for halvings in range(_MOST_HALVINGS):
        trial = loss.expand(current.coefficients + step / 2**halvings)
        if penalized_deviance(trial, penalty) < before + (0.0 if halvings else slack):
            break
    else:
        return None
    # A step that was much too long may gain a little, and yet end far away on some ridge.
    while 1 < halvings < _MOST_HALVINGS and not loss.is_canonical:
        shorter = loss.expand(current.coefficients + step / 2 ** (halvings := halvings + 1))
        if not penalized_deviance(shorter, penalty) < penalized_deviance(trial, penalty) - 1:
            break
        trial = shorter
    return trial
