"""Choose the smoothness when rows are sampled in clusters, or with unequal weights.

A term's design effect d is the variance of its scores over what the likelihood expects (Kish 1965;
Rao and Scott 1984, Ann. Statist. 12, 46-60). The rows are then worth n / d independent ones to it,
and a criterion with ``gamma = d`` counts them so. Each term has its own: in the same clusters, d is
large for a variable that is constant within them, and may be under 1 for one that varies.
"""

from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.designs.sampling_units import Units
from splinefit.designs.specification import Selection
from splinefit.fitting.loss import Quadratic
from splinefit.fitting.score_variance import Scores
from splinefit.fitting.search.newton import Objective
from splinefit.fitting.search.smoothness import choose_on_working_model
from splinefit.fitting.shapes import with_shapes
from splinefit.fitting.solver import Solution, criterion_for
from splinefit.linalg import Factorization

_MOST_ROUNDS = 8
_SETTLED = 0.02
"""A change in a log design effect that is small beside its own sampling error."""


def with_design_effects(solution: Solution, units: Units, selection: Selection) -> Solution:
    """The effects depend on the residuals, and they on the smoothness, so the two alternate."""
    penalties = solution.penalties
    labels = [label for label, own in penalties.slices.items() if penalties.is_free[own].any()]
    used: Floats = np.ones(len(labels))
    for number in range(_MOST_ROUNDS * bool(labels)):
        found = _design_effects(solution, units, labels)
        if number and np.abs(np.log(found / used)).max() < _SETTLED:
            break
        used = np.sqrt(found * used) if number > 2 else found  # in case they swing
        solution = _chosen_anew(solution, dict(zip(labels, used, strict=True)), selection)
    return solution


def _design_effects(solution: Solution, units: Units, labels: list[str]) -> Floats:
    """Each direction of a term counts by its edf, after the other terms have taken their share."""
    loss, fit, penalties = solution.loss, solution.fit, solution.penalties
    design, information = penalties.design, loss.expected(fit.optimum).information
    factorization = Factorization.of(information.plus(fit.penalty), penalties.active)
    whitening, n_rows = loss.passes.layout.whitening, solution.totals.n_rows
    scores = Scores(design, loss.likelihood, whitening, fit.coefficients, factorization, n_rows)
    J, V = scores.variance(units, "", is_jackknifed=True), factorization.inverse.dense()
    effects = []
    for label in labels:
        own = penalties.slices[label]
        at = design.positions([t for t in design.all_terms if penalties.slices.get(t.label) == own])
        at = at[penalties.active[at]]
        moves = np.linalg.solve(V[np.ix_(at, at)], V[at])
        effects.append(np.vdot(moves, V[at] @ J) / np.vdot(moves, (information @ V[:, at]).T))
    n_free = penalties.n_unpenalized
    scale = loss.likelihood.known_scale or (fit.penalized_deviance + loss.noise) / (n_rows - n_free)
    return np.clip(np.array(effects) / scale, 1e-3, n_rows / (2 * n_free + 1))


def _chosen_anew(solution: Solution, effects: dict[str, float], selection: Selection) -> Solution:
    """Each term in turn on the working model, with the others held, and then the coefficients."""
    loss, penalties, trial = solution.loss, solution.penalties, solution.optimum.trial
    anchor, point = trial.fit.optimum, trial.point.copy()
    ranges, hessian = solution.ranges, np.zeros((len(point), len(point)))
    for label, effect in effects.items():
        given, own = penalties.values(point), penalties.slices[label]
        given[own] = penalties.given[own]
        alone, at = replace(penalties, given=given), np.isnan(given)[penalties.is_free]
        costlier = replace(selection, gamma=selection.gamma * effect)
        criterion = criterion_for(loss, alone, costlier, solution.totals.n_rows)
        own_ranges = [ranges[j] for j in np.flatnonzero(at)]
        objective = Objective(Quadratic(anchor, loss.noise), criterion, alone, own_ranges)
        optimum = choose_on_working_model(objective, anchor)
        point[at], hessian[np.ix_(at, at)] = optimum.trial.point, optimum.hessian
    exact = Quadratic(anchor, loss.noise) if loss.likelihood.is_linear else loss
    objective = Objective(exact, solution.criterion, penalties, ranges)
    trial = with_shapes(objective, objective.at(point, trial.fit.last_pass))
    optimum = replace(solution.optimum, trial=trial, hessian=hessian)
    return replace(solution, optimum=optimum, design_effects=effects)
