"""Extra parameters whose derivatives are known, such as the cuts of an ordinal response.

The criterion's gradient in them is exact (Wood, Pya and Säfken 2016, JASA 111, 1548-1563), and as
the smoothness is chosen anew at each step, it is that of the profiled criterion too. Its curvature
is nearly the information that the coefficients leave them, and the last few steps supply the rest.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from splinefit.arrays import Floats
from splinefit.fitting.passes import Batch
from splinefit.fitting.posterior import Covariance
from splinefit.fitting.search.newton import IMMATERIAL
from splinefit.likelihoods import Likelihood

if TYPE_CHECKING:
    from splinefit.fitting.solver import Solution

_MOST_STEPS = 60
_MOST_HALVINGS = 5
_LONGEST_STEP = 1.0
_REMEMBERED = 3
_TOLERANCE = 1e-7
"""In units of log likelihood."""


@dataclass(frozen=True, eq=False)
class _Profile:
    """Of the extra parameters, as the coefficients follow them."""

    gradient: Floats
    """Of the criterion."""
    root: Floats
    """Of the inverse of their information."""
    moves: Floats
    """The derivatives of the coefficients, a column a parameter."""

    @classmethod
    def at(cls, solution: Solution, gamma: float = 1.0) -> _Profile:
        fit, loss = solution.optimum.trial.fit, solution.loss
        likelihood, layout = loss.likelihood, loss.passes.layout
        local = layout.to_rows(fit.coefficients)
        form = layout.form_to_rows(solution.criterion.weighting(fit).selected())

        def summarise(batch: Batch) -> tuple[Floats, ...]:
            rows = batch.rows
            at = batch.y, rows.times(local) + batch.offset, batch.weights
            own, leverage = likelihood.extra_derivatives(*at), rows.quadratic(form)
            drift = likelihood.weight_moves(*at, observed=True).gradient(leverage)
            products = np.array([rows.transpose_times(v) for v in (drift, *own.mixed[:, None])])
            return own.scores.sum(axis=1), own.weights @ leverage[0, 0], own.information, products

        scores, traces, information, products = loss.passes.total(summarise)
        drift, *mixed = map(layout.from_rows, products)
        moves = fit.factorization.solve(np.transpose(mixed))
        gradient = (traces + drift @ moves) / 2 - scores / gamma
        return cls(gradient, _inverse_root(information, np.array(mixed) @ moves), moves)


def _inverse_root(information: Floats, taken: Floats) -> Floats:
    """Of their difference, which under separation is lost in rounding."""
    sizes = np.sqrt(np.maximum(information.diagonal(), 1e-100))
    values, vectors = np.linalg.eigh((information - taken) / np.outer(sizes, sizes))
    return vectors / np.sqrt(np.maximum(values, 1e-13)) / sizes[:, None]


def with_newton_extra(
    solve: Callable[[Likelihood, Solution], Solution], solution: Solution, gamma: float
) -> Solution:
    """`solve` fits a likelihood, starting from a solution that is near."""
    profile, secants = _Profile.at(solution, gamma), list[tuple[Floats, Floats]]()
    for _ in range(_MOST_STEPS):
        likelihood = solution.loss.likelihood
        inverse = _updated(gamma * profile.root @ profile.root.T, secants[-_REMEMBERED:])
        step = -inverse @ profile.gradient
        step /= max(1.0, np.abs(step).max() / _LONGEST_STEP)
        step = np.clip(likelihood.extra + step, *likelihood.extra_bounds.T) - likelihood.extra
        promised = -float(profile.gradient @ step)
        if promised < _TOLERANCE:
            return solution
        for halvings in range(_MOST_HALVINGS if promised > IMMATERIAL else 1):
            trial = solve(likelihood.with_extra(likelihood.extra + step / 2**halvings), solution)
            if trial.optimum.trial.value < solution.optimum.trial.value:
                break
        else:
            if promised <= IMMATERIAL or not secants:
                break
            secants.clear()
            continue
        solution, before, profile = trial, profile, _Profile.at(trial, gamma)
        secants.append((step / 2**halvings, profile.gradient - before.gradient))
    # A shape, or a df that was given, moves the criterion in ways that the gradient leaves out.
    terms = solution.penalties.design.terms
    slack = 1.0 if any(term.has_shape or term.given_df for term in terms) else 10 * IMMATERIAL
    return replace(solution, settled=solution.settled and promised < slack)


def _updated(inverse: Floats, secants: list[tuple[Floats, Floats]]) -> Floats:
    """By the rule of BFGS, for each step and the change that it made in the gradient."""
    for step, change in secants:
        if (bend := float(step @ change)) > 0:
            left = np.eye(len(step)) - np.outer(step, change) / bend
            inverse = left @ inverse @ left.T + np.outer(step, step) / bend
    return inverse


def with_extra_errors(covariance: Covariance, solution: Solution) -> Covariance:
    """The joint covariance of the coefficients and the extra parameters."""
    likelihood = solution.loss.likelihood
    if not (likelihood.has_extra and likelihood.has_extra_derivatives):
        return covariance
    profile, n_own = _Profile.at(solution), covariance.root.columns.shape[1]
    moves = solution.loss.passes.layout.whitening @ (profile.moves @ profile.root)
    root, extra_root = covariance.root.beside(moves, last=False), profile.root
    return replace(covariance, root=root, extra_root=np.pad(extra_root, [(0, 0), (0, n_own)]))
