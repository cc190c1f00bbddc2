"""A check that a user's unit deviance is the one that their variance implies.

Fitting takes its steps from the variance and judges them by the deviance, so the two must meet
Wedderburn's (1974) definition: d(y, mu) is twice the integral of (y - t) / V(t) from mu to y.

A family does not state its range of means, and outside it may give anything or raise. So means of
every size are tried, no single one decides, and a family is refused only on clear evidence.
"""

import contextlib
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.legendre import leggauss

from splinefit.arrays import Booleans, Floats
from splinefit.errors import SplinefitError
from splinefit.likelihoods.family import Family
from splinefit.likelihoods.links import Link

_SIZES: Floats = 10.0 ** (np.arange(-9, 11)[:, None] + (np.arange(16) + 0.5) / 16)
_DECADES = np.vstack([-_SIZES[::-1, ::-1], _SIZES])
"""The means to try, in order, with a row for each power of ten."""
_MEANS = _DECADES.ravel()
_IS_ORDINARY = (np.abs(_MEANS) > 0.01) & (np.abs(_MEANS) < 1000)
_EXACT, _CLOSE, _UNRELATED = 1e-8, 0.05, 0.9
"""Relative errors of the deviance."""
_NEIGHBOURS = 4
_RULES = leggauss(16), leggauss(31)


class _Trials(NamedTuple):
    """What a family gives, with a row for each mean and a column for each of its `_responses`."""

    given: Floats
    moved: Floats
    """The given deviance at a slightly different mean."""
    implied: Floats
    variance: Floats


@np.errstate(all="ignore")
def require_consistent(family: Family, link: Link) -> None:
    """Refuse a family whose `unit_deviance` does not belong to its `variance`."""
    trials = _Trials(*np.hstack([_try(family, link, means) for means in _DECADES]))
    errors = np.abs(trials.given / trials.implied - 1)
    errors[_is_clipped(trials)] = np.nan
    wrong = np.flatnonzero(_is_clearly_wrong(errors))
    if not len(wrong) or _is_reflected(trials):
        return
    i = wrong[np.argmin(np.abs(_MEANS[wrong] - 2))]  # an example that is easy to check
    j = np.nanargmax(errors[i])
    raise SplinefitError(
        f"The unit_deviance and the variance of the family {type(family).__name__} disagree. At "
        f"y = {_responses(_MEANS)[i, j]:.4g} and mu = {_MEANS[i]:.4g} the deviance is "
        f"{trials.given[i, j]:.3g}, but the variance implies {trials.implied[i, j]:.3g}. Correct "
        "one of them, so that unit_deviance(y, mu) is twice the integral of (y - t) / variance(t) "
        "over t from mu to y."
    )


def _is_clearly_wrong(errors: Floats) -> Booleans:
    near, far, whole = np.fmax(errors[:, ::2], errors[:, 1::2]).T
    # It is enough to be right for whole responses, as a deviance for 0/1 outcomes may be.
    error = np.fmin(np.fmax(near, far), whole)
    least_error = np.fmin(near, error)  # a narrow range may not reach the far responses
    if _in_runs(_IS_ORDINARY & (least_error < _EXACT)).any():
        return np.zeros(len(errors), dtype=bool)
    if _in_runs(least_error < _CLOSE).any():
        # A wrong pair can agree in a limit, as mu and mu + mu^2 do, and drift apart from there. A
        # right one parts only at extreme means, by rounding, or wholly, at the end of its range.
        return _in_runs(_IS_ORDINARY & (error > _CLOSE) & (error < _UNRELATED))
    return _in_runs(error > _CLOSE)


def _is_clipped(trials: _Trials) -> Booleans:
    """Means beyond a range that the family clips to, where its deviance or variance is level."""
    rises = np.diff(trials.variance[:, 0], prepend=np.nan, append=np.nan)
    is_level = ((rises[:-1] == 0) | (rises[1:] == 0)) & (np.abs(rises) > 0).any()
    return np.asarray(is_level | (trials.given == trials.moved)[:, :2].any(axis=1))


def _is_reflected(trials: _Trials) -> bool:
    """Whether the variance is the absolute value of one whose range lies between two `_MEANS`."""
    rises = np.diff(trials.variance[:, 0])
    bounces = (rises[:-1] < 0) & (rises[1:] > 0)
    is_opposite = np.abs(trials.given / trials.implied + 1)[:, 0] < _CLOSE
    return bool(bounces.any() and _in_runs(is_opposite).any())


def _responses(mu: Floats) -> Floats:
    """Three pairs of columns: near each mean, far from it, and the whole numbers on either side."""
    return np.column_stack([np.outer(mu, [0.99, 1.01, 0.6, 1.5]), np.floor(mu), np.floor(mu) + 1])


def _try(family: Family, link: Link, mu: Floats) -> Floats:
    """The fields of `_Trials` for these means, with NaN for what is not known."""
    y = _responses(mu)
    values = np.full((len(_Trials._fields), *y.shape), np.nan)
    if len(rows := np.flatnonzero(np.isfinite(link.link(mu)))):
        for column in range(y.shape[1]):
            with contextlib.suppress(Exception):  # the user's code may refuse these numbers
                values[-1, rows, column] = family.variance(mu[rows])
                values[:-1, rows, column] = _deviances(family, y[rows, column], mu[rows])
    return np.where(np.isfinite(values), values, np.nan)


def _deviances(family: Family, y: Floats, mu: Floats) -> tuple[Floats, Floats, Floats]:
    rough, implied = (_integral(family, y, mu, rule) for rule in _RULES)
    known = np.abs(rough / implied - 1) < 1e-4  # not so across a jump or a zero of the variance
    known[known] = family.in_range(y[known])
    given, moved = np.full((2, len(y)), np.nan)
    given[known] = family.unit_deviance(y[known], mu[known])
    moved[known] = family.unit_deviance(y[known], 1.001 * mu[known])
    return given, moved, implied


def _integral(family: Family, y: Floats, mu: Floats, rule: tuple[Floats, Floats]) -> Floats:
    """The deviance by Gauss-Legendre quadrature, or NaN if it passes a mean that is not valid."""
    nodes, weights = rule
    t = mu[:, None] + np.outer(y - mu, (nodes + 1) / 2)
    variance = np.broadcast_to(family.variance(t.ravel()), t.size).reshape(t.shape)
    return (y - mu) * (np.where(variance > 0, (y[:, None] - t) / variance, np.nan) @ weights)


def _in_runs(holds: Booleans) -> Booleans:
    """Where it also holds for the next few means, and so is no accident of a kink or a crossing."""
    windows = sliding_window_view(np.pad(holds, (0, _NEIGHBOURS - 1)), _NEIGHBOURS)
    return np.asarray(windows.all(axis=1))
