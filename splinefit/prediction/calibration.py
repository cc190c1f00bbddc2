"""The line that would put a model's predictions right (Cox 1958, Biometrika 45, 562-565)."""

from collections.abc import Callable

import numpy as np

from splinefit.arrays import Floats
from splinefit.likelihoods import Likelihood

Derivatives = Callable[[Floats], tuple[float, Floats, Floats]]
"""Of some coefficients: the deviance, and the log likelihood's gradient and information."""

_MOST_STEPS, _MOST_HALVINGS = 100, 30
_TOLERANCE = 1e-7


def calibration_line(
    likelihood: Likelihood, y: Floats, eta: Floats, weights: Floats
) -> dict[str, float]:
    """The a and b for which a + b * eta is likeliest, with any later linear predictors held.

    They are NaN if eta is constant, or if no line is best, as when eta separates the classes.
    """
    centre, spread = eta[0].mean(), eta[0].std()
    intercept = slope = np.nan
    if spread > 1e-12 * abs(centre):
        columns = np.array([np.ones(len(y)), (eta[0] - centre) / spread])

        def derivatives(moves: Floats) -> tuple[float, Floats, Floats]:
            moved = np.vstack([eta[0] + moves @ columns, eta[1:]])
            for observed in (True, False):  # Newton's step, unless it may go uphill
                deviance, scores, bends = likelihood.working(y, moved, weights, observed=observed)
                information = (columns * bends[0, 0]) @ columns.T
                if _is_definite(information):
                    break
            return deviance, columns @ scores[0], information

        shift, tilt = likeliest(derivatives, 2, spread)
        intercept, slope = shift - tilt * centre / spread, 1 + tilt / spread
    return {"calibration_intercept": intercept, "calibration_slope": slope}


def _is_definite(information: Floats) -> bool:
    """Of a matrix of one or two rows."""
    return bool(information[0, 0] > 0 and np.linalg.det(information / information.max()) > 1e-14)


@np.errstate(all="ignore")
def likeliest(derivatives: Derivatives, size: int, unit: float) -> Floats:
    """By Newton's method from zero. `unit` is a size for the coefficients."""
    moves = np.zeros(size)
    deviance, gradient, information = derivatives(moves)
    for _ in range(_MOST_STEPS):
        if not (np.isfinite(deviance) and _is_definite(information)):
            break
        step = np.linalg.solve(information, gradient)
        if np.abs(step).max() <= _TOLERANCE * max(unit, np.abs(moves).max()):
            return moves + step
        for _ in range(_MOST_HALVINGS):
            if (trial := derivatives(moves + step))[0] <= deviance + 1e-10 * abs(deviance):
                break
            step /= 2
        moves, (deviance, gradient, information) = moves + step, trial
    return np.full(size, np.nan)
