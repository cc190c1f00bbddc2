"""Say which term or level rules a class out, so that its effect has no finite estimate."""

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.designs.response import Response, y_of
from splinefit.errors import counted
from splinefit.fitting.passes import Predicted
from splinefit.fitting.posterior import Posterior
from splinefit.fitting.separation import LevelCells, is_unbounded, warn_of_steepest
from splinefit.fitting.solver import Solution
from splinefit.fitting.statistics import FitStatistics
from splinefit.likelihoods.classes.base import NEGLIGIBLE, ClassLikelihood
from splinefit.terms.term import Term


def warn_of_split_classes(
    response: Response, solution: Solution, posterior: Posterior, statistics: FitStatistics
) -> bool:
    """Warn if there is separation. True if it is so complete that nothing is known."""
    likelihood, design = solution.loss.likelihood, posterior.penalties.design
    assert isinstance(likelihood, ClassLikelihood)
    if not (is_unbounded(solution, posterior) or statistics.is_mostly_certain):
        return False
    rows, explained = solution.predicted(), {}
    for k, predictor in enumerate(design.predictors):
        for term in predictor.terms:
            if term.is_parametric and all(variable.levels for variable in term.variables):
                explained[term.source] = _warn_of_levels(term, k, response, likelihood, rows)
    count = statistics.n_certain
    if not likelihood.family.is_ordered:
        count = rows.total(lambda _, eta: int(_ruled_out(likelihood, eta).any(axis=0).sum()))
    if sum(explained.values()) < 0.9 * count:
        ruled_out = f"some class ruled out in {counted(count, 'row')}"
        warn_of_steepest(design, solution, f"the classes of {response.label}, with {ruled_out}")
    return statistics.is_all_certain


def has_unbounded_cuts(solution: Solution, statistics: FitStatistics) -> bool:
    """Between separated classes the cuts run apart with the slope, and their search has no end."""
    likelihood = solution.loss.likelihood
    has_cuts = isinstance(likelihood, ClassLikelihood) and likelihood.has_extra
    return has_cuts and statistics.is_mostly_certain


def _ruled_out(likelihood: ClassLikelihood, eta: Floats) -> np.ndarray:
    return likelihood.probabilities(eta) < NEGLIGIBLE


def _warn_of_levels(
    term: Term, predictor: int, response: Response, likelihood: ClassLikelihood, rows: Predicted
) -> int:
    """Name the cells of a categorical term that lack a class, and count their rows."""
    cells, classes = LevelCells(term), likelihood.family.classes

    def sums(frame: Table, eta: Floats) -> Floats:
        is_own = y_of(frame) == np.arange(len(classes))[:, None]
        return cells.sums(frame, [np.ones(frame.n_rows), *(is_own | ~_ruled_out(likelihood, eta))])

    counts, *possible = rows.total(sums)
    lacks = (np.array(possible) == 0) & (counts > 0)
    if likelihood.family.is_ordered:
        faults = {f"only {classes[k]!r}": np.delete(lacks, k, axis=0).all(axis=0) for k in (0, -1)}
    else:
        faults = {f"no {classes[k]!r}": lacks[k] for k in (0, predictor + 1)}
    label = term.bare_label
    for fault, has_it in faults.items():
        cells.warn_of(has_it, f"{label} has {fault} of {response.label}", "The other terms")
    concerned = list(faults.values()) if likelihood.family.is_ordered else lacks
    return int(counts[np.any(concerned, axis=0)].sum())
