"""Whether the slow swings of one series of residuals are a missed curve or correlated errors.

Either puts power at low frequencies. A smooth curve's falls away abruptly, while that of an AR(1),
even one that is seen through independent noise, fades as the square of the frequency. The two are
compared by the likelihood of Whittle (1953).
"""

import itertools
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from splinefit.arrays import Floats

_N_BINS = 150
_CLEARLY = 7.0
"""The fall in deviance that shows a curve, which has two more parameters."""


def is_missed_curve(residuals: Floats, n_fitted: int) -> bool:
    """`residuals` are in time order, and the fit has taken their `n_fitted` lowest frequencies."""
    from scipy import fft, optimize

    n = len(residuals)
    first = min(max(n_fitted, 1), n // 2)
    starts = np.unique(np.geomspace(first, n, _N_BINS, endpoint=False).astype(int))
    starts[0] = first
    counts = np.diff(starts, append=n)
    powers = np.add.reduceat(fft.dct(residuals, norm="ortho") ** 2, starts)
    waves = starts + (counts - 1) / 2
    cosines = np.cos(np.pi * waves / n)

    def autoregression(z: float) -> Floats:
        rho = np.tanh(np.clip(z, -7, 7))
        return 1 / (1 - 2 * rho * cosines + rho**2)

    def errors(z: float, log_size: float) -> Floats:
        return 1 + np.exp(min(log_size, 50)) * autoregression(z)

    def curve(z: float, log_size: float, log_limit: float, steepness: float) -> Floats:
        fall = np.logaddexp(0, np.clip(steepness, 4, 30) * (np.log(waves) - log_limit))
        return autoregression(z) * (1 + np.exp(np.minimum(log_size - fall, 50)))

    def least_deviance(spectrum: Callable[..., Floats], grid: Iterable[Sequence[float]]) -> float:
        def deviance(parameters: Sequence[float] | Floats) -> float:
            shape = spectrum(*parameters)
            return float(counts.sum() * np.log(np.sum(powers / shape)) + counts @ np.log(shape))

        start = np.array(min(itertools.product(*grid), key=deviance))
        options = {"xatol": 0.05, "fatol": 0.05}
        return float(optimize.minimize(deviance, start, method="Nelder-Mead", options=options).fun)

    limits = np.log(np.geomspace(first + 1, max(n / 6, first + 2), 10)).tolist()
    of_errors = least_deviance(errors, ([0.5, 1, 1.5, 2, 3], [-6, -4, -2, 0.1, 3]))
    of_curve = least_deviance(curve, ([0.05, 0.5, 1], [2, 4, 7, 12], limits, [5, 20]))
    return of_curve < of_errors - _CLEARLY
