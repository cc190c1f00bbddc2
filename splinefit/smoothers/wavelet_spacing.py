"""The check that a series is evenly spaced, which a wavelet transform takes for granted."""

from collections.abc import Callable

import numpy as np

from splinefit.arrays import Floats
from splinefit.errors import SplinefitError, counted

# As a share of a step. It admits rounded times, and days across a change of the clocks.
TOLERANCE = 0.05
# The least and most days in a month, two months, a quarter, four months, half a year and a year.
CALENDAR_STEPS = ((28, 31), (59, 62), (89, 92), (120, 123), (181, 184), (365, 366))


def require_even_spacing(t: Floats, show: Callable[[float], str]) -> None:
    """Refuse sorted times with ties, gaps or drift. `show` writes a time for the message."""
    steps = np.diff(t)
    if ties := np.count_nonzero(steps == 0):
        raise SplinefitError(
            f"a wavelet smooth needs one row at each time, but {show(t[np.argmin(steps)])} is "
            f"repeated ({counted(int(ties), 'repeat')} in all). Average the rows that share a "
            "time, or use smooth_spline."
        )
    usual = np.sort(steps)[(len(steps) - 1) // 2]
    drift = np.abs(t - np.linspace(t[0], t[-1], len(t))) / usual
    if drift.max() <= TOLERANCE or _is_calendar(steps):
        return
    odd = np.flatnonzero(np.abs(steps / usual - 1) > 2 * TOLERANCE)
    if len(odd):
        first = odd[0]
        fault = (
            f"the step from {show(t[first])} to {show(t[first + 1])} is "
            f"{steps[first] / usual:.3g} times the usual one "
            f"({counted(len(odd), 'uneven step')} in all)"
        )
    else:
        fault = f"{show(t[np.argmax(drift)])} is {drift.max():.2g} of a step off the even grid"
    raise SplinefitError(
        f"a wavelet smooth needs evenly spaced times, but {fault}. Fill the gaps or resample to an "
        "even grid, or use smooth_spline, which takes any spacing."
    )


def _is_calendar(steps: Floats) -> bool:
    days = np.round(steps)
    return bool(np.abs(steps - days).max() <= TOLERANCE) and any(
        least <= days.min() and days.max() <= most for least, most in CALENDAR_STEPS
    )
