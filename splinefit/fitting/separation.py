"""Say which term or level splits the outcomes, so that its effect has no finite estimate."""

import math
from collections.abc import Iterable

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.data.chunks import total
from splinefit.data.columns import Table
from splinefit.data.levels import level_text
from splinefit.designs.design import Design
from splinefit.designs.response import Response, y_of
from splinefit.errors import Finding, counted, listing, warn
from splinefit.fitting.posterior import Posterior
from splinefit.fitting.solver import Solution
from splinefit.fitting.statistics import FitStatistics
from splinefit.terms.term import Term

HELD_BY_RIDGE = 1e-3
"""The weak prior's share of a direction's information. Near 1/20 if the data have none."""


def warn_of_separation(
    response: Response, solution: Solution, posterior: Posterior, statistics: FitStatistics
) -> bool:
    """Warn if there is separation. True if it is so complete that nothing is known."""
    design, unbounded = posterior.penalties.design, is_unbounded(solution, posterior)
    if not ((unbounded and statistics.n_certain) or statistics.is_mostly_certain):
        return False
    explained = 0
    for term in design.parametric:
        if not term.is_intercept and all(variable.levels for variable in term.variables):
            explained += warn_of_levels(term, response, solution)
    if explained < 0.9 * statistics.n_certain:
        certain = f"{counted(statistics.n_certain, 'row')} fitted as certain"
        warn_of_steepest(design, solution, f"the outcomes of {response.label}, with {certain}")
    return statistics.is_all_certain


def is_unbounded(solution: Solution, posterior: Posterior) -> bool:
    variances = posterior.factorization.inverse.diagonal()
    return bool(np.sum(solution.loss.ridge * variances) > HELD_BY_RIDGE)


class LevelCells:
    """The combinations of the levels of a categorical term."""

    def __init__(self, term: Term) -> None:
        self._term = term
        self._shape = tuple(len(variable.levels or ()) for variable in term.variables)

    def sums(self, frame: Table, values: Iterable[np.ndarray]) -> Floats:
        """Of each of the `values`, in each cell."""
        cells = np.ravel_multi_index([v.codes(frame) for v in self._term.variables], self._shape)
        return np.array([np.bincount(cells, own, math.prod(self._shape)) for own in values], float)

    def warn_of(self, cells: Booleans, fault: str, unaffected: str) -> None:
        """If there are any. The `fault` starts the sentence that names them."""
        levels = [variable.levels or () for variable in self._term.variables]
        names = [
            ":".join(level_text(own[code]) for own, code in zip(levels, cell, strict=True))
            for cell in np.argwhere(cells.reshape(self._shape))
        ]
        if names:
            statement = (
                f"{fault} in {listing(names)}, so that effect has no finite estimate, and its "
                f"interval and p-value mean nothing. {unaffected} are not affected."
            )
            remedy = "Merge that level with another, or drop its rows."
            warn(Finding("separation", statement, self._term.label, remedy, tuple(names)))


def warn_of_levels(term: Term, response: Response, solution: Solution) -> int:
    """Name the cells of a categorical term whose rows are all at one edge, and count the rows."""
    cells, family = LevelCells(term), solution.loss.likelihood.family
    counts, y_sums = total(
        solution.loss.passes.frames,
        lambda frame: cells.sums(frame, [np.ones(frame.n_rows), y_of(frame)]),
    )
    means = y_sums / np.maximum(counts, 1)
    at_edge = (counts > 0) & (family.variance(means) == 0)
    others = f"The other terms of {response.label}"
    for outcome, has_it in (("no events", means == 0), ("only events", means != 0)):
        cells.warn_of(at_edge & has_it, f"{term.label} has {outcome}", others)
    return int(counts[at_edge].sum())


def warn_of_steepest(design: Design, solution: Solution, what: str) -> None:
    """That it splits `what`."""
    label = steepest(design, solution)
    statement = (
        f"{label} splits {what}. Its estimate is infinite or huge, and its intervals and tests "
        "mean nothing."
    )
    warn(Finding("separation", statement, label, "Simplify or remove it."))


def steepest(design: Design, solution: Solution) -> str:
    """The term whose effect varies most over the rows."""
    loss = solution.loss
    coefficients = loss.passes.layout.whitening @ solution.fit.coefficients
    terms = [term for term in design.terms if not term.is_random]

    def squares(frame: Table) -> np.ndarray:
        effects = [
            coefficients[design.slices[term.label]] @ (term.columns(frame) - term.means[:, None])
            for term in terms
        ]
        return np.array([effect @ effect for effect in effects])

    spreads = total(loss.passes.frames, squares, rows=loss.passes.layout.chunk_rows)
    return terms[int(np.argmax(spreads))].label if terms else "the model"
