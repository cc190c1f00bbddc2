"""Say which term or level splits the outcomes, so that its effect has no finite estimate."""

import numpy as np

from splinefit.data.chunks import total
from splinefit.data.columns import Table
from splinefit.data.levels import level_text
from splinefit.designs.design import Design
from splinefit.designs.response import Response, y_of
from splinefit.errors import Finding, counted, listing, warn
from splinefit.fitting.solver import Solution
from splinefit.fitting.statistics import FitStatistics
from splinefit.linalg import Inverse
from splinefit.terms.term import Block

_HELD_BY_RIDGE = 1e-3
"""The weak prior's share of a direction's information. Near 1/20 if the data have none."""


def warn_of_separation(
    design: Design,
    response: Response,
    solution: Solution,
    inverse: Inverse,
    goodness: FitStatistics,
) -> bool:
    """Warn if there is separation. True if it is so complete that nothing is known."""
    likelihood = solution.likelihood
    unbounded = np.sum(likelihood.ridge * inverse.matrix.diagonal()) > _HELD_BY_RIDGE
    if not ((unbounded and goodness.n_certain) or goodness.n_certain > goodness.n_rows / 2):
        return False
    explained = 0
    for block in design.parametric:
        if block.parts and all(variable.levels for variable in block.variables):
            explained += _warn_of_levels(block, response, solution)
    if explained < 0.9 * goodness.n_certain:
        term = _steepest(design, solution)
        statement = (
            f"{term} splits the outcomes of {response.label}, with "
            f"{counted(goodness.n_certain, 'row')} fitted as certain. Its estimate is infinite or "
            "huge, and its intervals and tests mean nothing."
        )
        warn(Finding("separation", statement, term, "Simplify or remove it."))
    return goodness.n_certain > 0.99 * goodness.n_rows


def _warn_of_levels(block: Block, response: Response, solution: Solution) -> int:
    """Name the cells of a categorical term whose rows are all at one edge, and count the rows."""
    variables, family = block.variables, solution.likelihood.model.family
    shape = tuple(len(variable.levels or ()) for variable in variables)

    def sums(frame: Table) -> np.ndarray:
        cells = np.ravel_multi_index([variable.codes(frame) for variable in variables], shape)
        return np.array([np.bincount(cells, w, np.prod(shape)) for w in (None, y_of(frame))])

    counts, y_sums = total(solution.likelihood.passes.frames, sums)
    means = y_sums / np.maximum(counts, 1)
    at_edge = (counts > 0) & (family.variance(means) == 0)
    for outcome, cells in (("no events", means == 0), ("only events", means != 0)):
        names = [
            ":".join(
                level_text((v.levels or ())[code]) for v, code in zip(variables, cell, strict=True)
            )
            for cell in np.argwhere((at_edge & cells).reshape(shape))
        ]
        if names:
            statement = (
                f"{block.label} has {outcome} in {listing(names)}, so that effect has no finite "
                "estimate, and its interval and p-value mean nothing. The other terms of "
                f"{response.label} are not affected."
            )
            remedy = "Merge that level with another, or drop its rows."
            warn(Finding("separation", statement, block.label, remedy, tuple(names)))
    return int(counts[at_edge].sum())


def _steepest(design: Design, solution: Solution) -> str:
    """The term whose effect varies most over the rows."""
    likelihood = solution.likelihood
    coefficients = likelihood.passes.layout.unwhitened(solution.optimum.trial.fit.coefficients)
    blocks = [block for block in design.terms if block.kind != "random"]

    def squares(frame: Table) -> np.ndarray:
        effects = [
            coefficients[design.slices[block.label]] @ (block.columns(frame) - block.means[:, None])
            for block in blocks
        ]
        return np.array([effect @ effect for effect in effects])

    spreads = total(likelihood.passes.frames, squares, rows=likelihood.passes.layout.chunk_rows)
    return blocks[int(np.argmax(spreads))].label if blocks else "the model"
