"""Which linear functions of the coefficients the data determine.

One is estimable if it is orthogonal to the null space of the penalized information (Searle 1971,
*Linear Models*, 5.4). Any other has a value that depends on which aliased coefficient was set to
zero, and so on the order of the terms and the names of the levels.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from splinefit.arrays import Booleans, Floats
from splinefit.data.chunks import chunk_rows, split
from splinefit.data.columns import Numbers, Table
from splinefit.designs.design import Predictor
from splinefit.designs.response import weights_of
from splinefit.errors import counted, warn
from splinefit.fitting.model import FittedModel
from splinefit.terms.term import Term

_ESTIMABLE = "estimable"  # no variable's key can be this
CAUSE = "a combination of levels has no rows, or some terms repeat each other"


def is_estimable(
    model: FittedModel,
    terms: Iterable[Term],
    frame: Table,
    weights: sparse.csr_array | None = None,
) -> Booleans:
    """Of the sum of `terms` in each complete row, or of ``weights @`` those sums."""
    null_space = model.posterior.null_space
    if null_space is None or not null_space.size:
        return np.ones(frame.n_rows if weights is None else weights.shape[0], dtype=bool)
    along = _times(model, terms, frame, null_space)
    if weights is None:
        return _is_rounding(along)
    return _is_rounding(weights @ along, abs(weights).sum(axis=1)[:, None])


def estimable_rows(model: FittedModel, predictors: Sequence[Predictor], frame: Table) -> Booleans:
    """False in each complete row for which the data do not determine some linear predictor."""
    estimable = np.ones(frame.n_rows, dtype=bool)
    if _has_null_space(model):
        terms = [term for predictor in predictors for term in predictor.all_terms]
        complete = frame.complete()
        chunks = split(frame.take(complete), chunk_rows(model.design.n_corner))
        estimable[complete] = np.concatenate([is_estimable(model, terms, own) for own in chunks])
    return estimable


def only_estimable(model: FittedModel, predictors: Sequence[Predictor], frame: Table) -> Table:
    """With a missing value in each row that the data do not determine, and a warning of them."""
    if not _has_null_space(model) or (estimable := estimable_rows(model, predictors, frame)).all():
        return frame
    warn_of_inestimable(int(np.sum(~estimable)))
    mark = Numbers(np.where(estimable, 0.0, np.nan))
    return frame.with_columns({_ESTIMABLE: mark})


def undetermined_rows(model: FittedModel, frame: Table) -> Booleans:
    """Those training rows, all of weight zero, whose fitted value the others do not determine."""
    found = weights_of(frame) == 0
    if found.any():
        predictors = model.design.predictors
        found[found] = ~estimable_rows(within_sets(model), predictors, frame.take(found))
    return found


def within_sets(model: FittedModel) -> FittedModel:
    """For comparing rows within their sets, where what the baseline or matching absorbs cancels."""
    events, null_space = model.statistics.events, model.posterior.null_space
    if events is None or null_space is None or not events.absorbed:
        return model
    left = np.delete(null_space, events.absorbed, axis=1)
    return replace(model, posterior=replace(model.posterior, null_space=left))


def has_partial_effect(model: FittedModel, term: Term, frame: Table) -> Booleans:
    """False in the rows where a parametric term's effect rests on a coefficient that it lacks.

    Terms of the same variables, as in ``x + poly(x, 3)``, may overlap with no harm to their sum.
    """
    null_space = model.posterior.null_space
    if null_space is None or not term.is_parametric:
        return np.ones(frame.n_rows, dtype=bool)
    aliased = model.design.marks([term]) & ~model.posterior.active
    directions = null_space[:, null_space[aliased].any(axis=0)]
    within = [
        other
        for other in model.about_term(term).predictor.all_terms
        if all(variable.key in frame.columns for variable in other.variables)
    ]
    centre = sum(other.means @ directions[model.design.slices[other.label]] for other in within)
    return _is_rounding(_times(model, within, frame, directions) - centre)


def warn_of_inestimable(n_rows: int) -> None:
    if n_rows:
        warn(
            f"Not estimable: the data cannot determine the answer in {counted(n_rows, 'row')}, "
            f"so it is missing there. Either {CAUSE}. Merge levels, or remove the aliased terms."
        )


def _has_null_space(model: FittedModel) -> bool:
    return model.posterior.null_space is not None and model.posterior.null_space.size > 0


def _times(model: FittedModel, terms: Iterable[Term], frame: Table, directions: Floats) -> Floats:
    product = np.zeros((frame.n_rows, directions.shape[1]))
    for term in terms:
        if (own := directions[model.design.slices[term.label]]).any():
            product += term.times(frame, own)
    return product


def _is_rounding(along: Floats, n_rows: Floats | float = 1.0) -> Booleans:
    """The null space is in such units that one row's rounding error is below 1."""
    return np.count_nonzero(np.abs(along) > n_rows, axis=1) == 0
