"""Optima of a log density of which nothing else is known: for all rows, and for each alone."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.likelihoods.densities.differences import Function, Stencil
from splinefit.likelihoods.links import Link

_MOST_GUESSES = 5_000
_MOST_STEPS = 60
_SHARES = 2.0 ** -np.arange(12)
"""Of a Newton step, all of which are tried."""
_CLOSE_ENOUGH = 0.1
"""In log likelihood. To go on might leave the start on a plateau, such as that of a t's df."""


@np.errstate(all="ignore")
def best_constants(
    log_density: Callable[[Floats, Floats], Floats], y: Floats, links: Sequence[Link]
) -> Floats | None:
    """Linear predictors that suit a sample, or None if no guess makes it possible."""
    guesses = _guesses(y, links)
    heights = log_density(y, guesses[:, :, None]).sum(axis=1)
    if not np.isfinite(heights).any():
        return None
    eta = guesses[:, np.argmax(np.where(np.isfinite(heights), heights, -np.inf))]

    def of_rows(points: Floats, rows: Integers | slice) -> Floats:
        return log_density(y[rows], points)

    has_units = [not link.is_unitless for link in links]
    for _ in range(_MOST_STEPS):
        stencil = Stencil(of_rows, np.outer(eta, np.ones(len(y))), has_units)
        first, second = stencil.first_and_second()
        step = _uphill(first, second.sum(axis=2))
        trials = eta[:, None] + step[:, None] * _SHARES
        gains = log_density(y, trials[:, :, None]).sum(axis=1) - stencil.values.sum()
        best = np.argmax(gains := np.where(np.isfinite(gains), gains, -np.inf))
        if not gains[best] > _CLOSE_ENOUGH:
            break
        eta = trials[:, best]
    return eta


def _guesses(y: Floats, links: Sequence[Link]) -> Floats:
    """What a location, scale, rate, shape or probability might be: a column a combination."""
    mean, sd, logs = y.mean(), y.std(), np.log(y[y > 0]) if (y > 0).any() else np.zeros(1)
    values = [mean, np.median(y), sd, sd**2, 1 / sd, 1 / sd**2, 1 / mean, mean**2 / sd**2]
    values += [mean / sd**2, sd**2 / mean, logs.mean(), logs.std(), y.min() - sd, y.max() + sd]
    values += [0.0, 0.1, 0.5, 1.0, 8.0]
    each = [np.unique(own[np.isfinite(own)]) for own in (k.link(np.array(values)) for k in links)]
    if np.prod([len(own) for own in each]) <= _MOST_GUESSES:
        return np.array(list(itertools.product(*each))).T
    rng = np.random.default_rng(0)
    return np.array([rng.choice(own, _MOST_GUESSES) for own in each])


def _uphill(scores: Floats, hessian: Floats) -> Floats:
    """Newton's step, with the curvature's eigenvalues made positive in units that suit each."""
    size = np.sqrt(np.maximum(np.abs(hessian.diagonal()), np.sum(scores**2, axis=1) / 100))
    size = np.where(size > 0, size, 1.0)
    values, vectors = np.linalg.eigh(np.nan_to_num(hessian / np.outer(size, size)))
    along = vectors.T @ (scores.sum(axis=1) / size)
    return vectors @ (along / np.maximum(np.abs(values), 1e-4)) / size


@np.errstate(all="ignore")
def rise_to_best_first(function: Function, eta: Floats, has_units: Sequence[bool]) -> Floats:
    """How much each row's log density gains if its first predictor is the best for it alone."""
    eta, gains, rows = eta.copy(), np.zeros(eta.shape[1]), np.arange(eta.shape[1])
    for _ in range(_MOST_STEPS):
        if not len(rows):
            break
        own = Stencil(lambda at, some: function(at, rows[some]), eta[:, rows], has_units)  # noqa: B023
        first, second = own.own(0)
        steps = first / np.maximum(np.abs(second), first**2 / (20 + 2 * np.abs(own.values)))
        trials = np.repeat(eta[:, None, rows], 4, axis=1)
        trials[0] += np.outer([4, 1, 1 / 4, 1 / 32], np.nan_to_num(steps))
        rises = function(trials, rows) - own.values
        rises = np.where(np.isfinite(rises), rises, -np.inf)
        best, each = rises.argmax(axis=0), np.arange(len(rows))
        eta[0, rows] = trials[0, best, each]
        gains[rows] += np.maximum(rises[best, each], 0)
        rows = rows[rises[best, each] > 1e-9]
    return gains
