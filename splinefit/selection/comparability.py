"""Whether two fits are to the same observations, under the same distribution."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from splinefit.data.chunks import add
from splinefit.data.columns import Column, Labels, Numbers, Table
from splinefit.data.levels import level_text
from splinefit.designs.response import weights_of, y_of
from splinefit.designs.training import Evaluated, Training
from splinefit.errors import SplinefitError, listing
from splinefit.fitting.model import FittedModel

_SAME_ROWS = (
    "Fit all of them to one DataFrame, after dropping the rows with a missing value in any column "
    "that any of them uses."
)


def require_comparable(pair: str, first: FittedModel, second: FittedModel) -> None:
    """Refuse fits whose deviances cannot be subtracted. The order of the rows does not matter."""
    _require_same_family(pair, first, second)
    require_same_sets(pair, first, second)
    _require_nested_correlations(pair, first, second)
    require_same_observations(pair, first, second)


def require_same_observations(pair: str, first: FittedModel, second: FittedModel) -> None:
    counts = first.statistics.n_rows, second.statistics.n_rows
    if counts[0] != counts[1]:
        raise SplinefitError(
            f"{pair} use different rows: {counts[0]:,} and {counts[1]:,} of them. {_SAME_ROWS}"
        )
    shared = [name for name in first.design.kinds if name in second.design.kinds]
    if first.training is None or second.training is None:
        same_y = same_weights = _has_same_null(first, second)
        same_rows = _has_same_marginals(first, second)
    else:
        ours, theirs = (_fingerprints(rows, shared) for rows in (first.training, second.training))
        same_y, same_weights, same_rows = (a == b for a, b in zip(ours, theirs, strict=True))
    labels = first.response.label, second.response.label
    if not same_y and labels[0] != labels[1]:
        raise SplinefitError(
            f"{pair} have different responses, {listing(labels)}, so their deviances cannot be "
            "compared. Give them the same left-hand side."
        )
    if not same_weights and (same_y or (first.response.weights or second.response.weights)):
        raise SplinefitError(
            f"{pair} have different weights, or different rows. Fit them to one DataFrame with "
            "the same weights."
        )
    if not (same_y and same_rows):
        raise different_rows(pair)


def different_rows(pair: str) -> SplinefitError:
    return SplinefitError(
        f"{pair} use equally many rows, but different rows or different values in them. "
        f"{_SAME_ROWS}"
    )


def _require_same_family(pair: str, first: FittedModel, second: FittedModel) -> None:
    def signature(model: FittedModel) -> tuple[object, ...]:
        family = model.family
        shape = (
            None if family.free_shape is not None else float(family.variance(np.array([0.3]))[0])
        )
        return family.name, model.link.name, shape

    if signature(first) != signature(second):
        ours, theirs = (
            f"{model.family.description} with the {model.link.name} link"
            for model in (first, second)
        )
        raise SplinefitError(
            f"{pair} differ in family or link: {ours}, and {theirs}. Give them the same family, "
            "or compare them by AIC or cross_validate."
        )


def require_same_sets(pair: str, first: FittedModel, second: FittedModel) -> None:
    """Other times, strata or ties make another partial likelihood."""
    ours, theirs = first.response.follow_up, second.response.follow_up
    if ours is None and theirs is None:
        return
    labels = [own and {variable.label for variable in own.variables} for own in (ours, theirs)]
    if labels[0] != labels[1]:
        raise SplinefitError(
            f"{pair} have different times or strata(), so they compare each event with different "
            "rows, and their likelihoods cannot be compared. Give them the same."
        )
    if first.family != second.family:
        raise SplinefitError(f"{pair} treat ties differently. Give them the same family=.")


def _require_nested_correlations(pair: str, first: FittedModel, second: FittedModel) -> None:
    """Independence and a given rho are both special cases of an estimated one."""
    ours, theirs = asked = first.specification.correlation, second.specification.correlation
    if ours is None and theirs is None:
        return
    if not (first.has_likelihood and second.has_likelihood):
        raise SplinefitError(
            f"{pair} have no likelihood to compare: with the {first.family.name} family, "
            "correlation= is a working correlation. Use the Wald tests of summary() or drop1()."
        )
    if ours and theirs and (ours.time, ours.by) != (theirs.time, theirs.by):
        raise SplinefitError(
            f"{pair} differ in the time or by of correlation=, so neither is a special case of the "
            "other. Give them the same, or compare their AIC."
        )
    rhos = {own.rho if own else 0.0 for own in asked}
    if len(rhos) > 1 and None not in rhos:
        raise SplinefitError(
            f"{pair} are given different values of rho, so neither is a special case of the other. "
            "Give them the same, let the larger estimate it, or compare their AIC."
        )


def _fingerprints(training: Training, names: Sequence[str]) -> tuple[int, ...]:
    """Of the response, of it with the weights, and of the named columns together."""

    def of_outcomes(frame: Table) -> tuple[int, int]:
        y, weights = Numbers(y_of(frame)), Numbers(weights_of(frame))
        return _hash_sum([y]), _hash_sum([y, weights])

    def of_columns(part: Evaluated) -> int:
        return _hash_sum([part.column_kept(name) for name in names])

    sums = (*training.frames.reduce(of_outcomes, add), training.rows.reduce(of_columns, add))
    return tuple(total % 2**64 for total in sums)


def _hash_sum(columns: Sequence[Column]) -> int:
    """A sum over rows, so it is the same for any order and any partition of them."""
    rows = np.zeros(len(columns[0]) if columns else 0, dtype=np.uint64)
    for column in columns:
        rows = pd.util.hash_array(rows + _hashes(column))
    return int(rows.sum())


def _hashes(column: Column) -> np.ndarray:
    """A number has the same hash as a level that is that number."""
    if not isinstance(column, Labels):
        return pd.util.hash_array(column.values + 0.0)
    if any(isinstance(level, str) for level in column.levels):
        levels = np.array([*map(level_text, column.levels), ""], dtype=object)
    else:
        levels = np.array([*column.levels, np.nan], dtype=float)
    return pd.util.hash_array(levels)[column.codes]


def _has_same_null(first: FittedModel, second: FittedModel) -> bool:
    """Without the rows, the null deviance stands for the response and the weights."""
    ours, theirs = (
        (
            model.predictor.has_intercept,
            [v.label for v in model.design.offsets],
            model.likelihood.extra.tolist(),
            model.likelihood.parameters,
        )
        for model in (first, second)
    )
    if ours != theirs or not first.likelihood.is_deviance_comparable:
        return first.response.label == second.response.label
    nulls = first.statistics.null_deviance, second.statistics.null_deviance
    return math.isclose(*nulls, rel_tol=1e-9)


def _has_same_marginals(first: FittedModel, second: FittedModel) -> bool:
    pairs = [(own, second.marginals.get(name)) for name, own in first.marginals.items()]
    return all(
        _hash_sum([ours.values, Numbers(ours.counts.astype(float))])
        == _hash_sum([theirs.values, Numbers(theirs.counts.astype(float))])
        for ours, theirs in pairs
        if theirs is not None
    )
