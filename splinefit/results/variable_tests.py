"""Tests of a column of the data, across all the terms that use it.

That its terms are zero would be the wrong hypothesis: ``s(x, by=g)`` is not zero when g has no
effect. Instead the differences that the column makes are tested, whatever terms they come from.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Column, Table
from splinefit.designs.blocks import Block
from splinefit.designs.design import variables_of
from splinefit.designs.layout import stacked_columns
from splinefit.designs.local import local_trend
from splinefit.designs.parts import Linear
from splinefit.designs.variables import Variable, columns_of, make_frame
from splinefit.errors import SplinefitError
from splinefit.linalg import scale_rows
from splinefit.results.chi_square_sums import chi_square_sum_tail
from splinefit.results.degeneracy import is_exact
from splinefit.results.model import FittedModel
from splinefit.results.sections import Axis, stored
from splinefit.results.term_tests import nonlinearity_test, term_test

_ROUNDING = 1e-8
_POINTS_A_COEFFICIENT = 12


@dataclass(frozen=True)
class VariableTests:
    """NaN where there is no test."""

    df: float = np.nan
    p_overall: float = np.nan
    p_nonlinear: float = np.nan


def is_indivisible(block: Block) -> bool:
    """Whether a term cannot drop one variable and keep the rest, as a thin plate cannot."""
    return any(len(part.variables) > 1 and not isinstance(part, Linear) for part in block.parts)


def tests_of_term(model: FittedModel, block: Block) -> VariableTests:
    overall, nonlinear = term_test(model, block), nonlinearity_test(model, block)
    return VariableTests(model.edf_of(block), overall.p_value, nonlinear.p_value)


def tests_of_variable(model: FittedModel, name: str, blocks: Sequence[Block]) -> VariableTests:
    """`blocks` are the terms that use the column, without random effects."""
    # Without an intercept, a parametric term may hold the level of the response too.
    is_centred = model.design.has_intercept or blocks[0].kind == "smooth"
    if len(blocks) == 1 and blocks[0].data_columns == (name,) and is_centred:
        return tests_of_term(model, blocks[0])
    if is_exact(model) or any(local_trend(block) or is_indivisible(block) for block in blocks):
        return VariableTests()
    try:
        frames, along = _probes(model, name, blocks)
    except SplinefitError:  # an expression such as log(a - b) is not defined at every pair
        return VariableTests()
    own = np.r_[tuple(model.design.slices[block.label] for block in blocks)]
    active = model.estimate.active[own]
    first, second, third = (stacked_columns(tuple(blocks), frame)[active] for frame in frames)
    lengths = np.linalg.norm(second - first, axis=1)
    changes = _directions(second - first, lengths)
    df, p_overall = _joint_test(model, own[active], changes)
    if along is None:
        return VariableTests(df, p_overall)
    # Three points are on a line if this determinant is zero.
    rise, run = (third - first, second - first), (along[2] - along[0], along[1] - along[0])
    bends = _directions((rise[0] * run[1] - rise[1] * run[0]) / np.ptp(along), lengths)
    has_line = len(bends) < len(changes)
    p_nonlinear = _joint_test(model, own[active], bends)[1] if has_line else np.nan
    return VariableTests(df, p_overall, p_nonlinear)


def _probes(
    model: FittedModel, name: str, blocks: Sequence[Block]
) -> tuple[list[Table], Floats | None]:
    """Three frames that differ only in the column, and the number that a line would be in.

    The points only have to span the differences that the terms can make, so any seed serves.
    """
    variables, rng = variables_of(blocks), np.random.default_rng(0)
    axes = {other: Axis.of(model, other, blocks) for other in columns_of(variables)}
    count = 500 + _POINTS_A_COEFFICIENT * sum(block.size for block in blocks)
    others = {other: _drawn(axis, count, rng) for other, axis in axes.items()}
    tables = [Table({**others, name: _drawn(axes[name], count, rng)}, count) for _ in range(3)]
    frames = [make_frame(variables, table) for table in tables]
    complete = np.logical_and.reduce([frame.complete() for frame in frames])
    frames = [frame.take(complete) for frame in frames]
    if axes[name].is_discrete:
        return frames, None
    if (inner := _only_expression(name, variables)) is not None:
        return frames, np.array([inner.values(frame) for frame in frames])
    return frames, np.array([stored(table[name])[complete] for table in tables])


def _drawn(axis: Axis, count: int, rng: np.random.Generator) -> Column:
    profile = axis.profile
    if profile.n_distinct == len(profile.values):
        return profile.values.take(rng.integers(profile.n_distinct, size=count))
    return profile.quantiles(rng.random(count))


def _only_expression(name: str, variables: Sequence[Variable]) -> Variable | None:
    """Such as ``log(x)``, if the column enters in no other way."""
    using = [variable for variable in variables if name in variable.columns]
    return using[0] if len(using) == 1 and using[0].role == "number" else None


def _directions(differences: Floats, lengths: Floats) -> Floats:
    """Independent combinations of the coefficients, a row each, that give all `differences`."""
    units = np.where(lengths > 0, lengths, 1.0)
    vectors, sizes, _ = np.linalg.svd(differences / units[:, None], full_matrices=False)
    return vectors[:, sizes > _ROUNDING].T * lengths


def _joint_test(model: FittedModel, positions: np.ndarray, rows: Floats) -> tuple[float, float]:
    """The edf of ``rows @ coefficients``, and the p-value that they are zero.

    It is Wald's test if there is no penalty. Otherwise each direction's chi-square is weighted by
    its edf e, as in Wood (2013, Biometrika 100, 1005). Smoothness that is estimated follows the
    noise, which doubled the rate of false rejections, so the weight is then the upper df, 2e - e^2.
    """
    if not len(rows):
        return 0.0, np.nan
    found = model.estimate
    axes, R = np.linalg.qr((rows @ found.inverse.root[positions]).T)
    scores = np.linalg.solve(R.T, rows @ found.coefficients[positions])
    weights = np.ones(len(rows))
    if model.penalty[positions].any():
        smooths = [block for block in model.design.blocks if block.kind != "random"]
        fixed = np.r_[tuple(model.design.slices[block.label] for block in smooths)]
        held = scale_rows(np.sqrt(model.penalty[fixed]), found.inverse.root[fixed]) @ axes
        weights = np.maximum(np.linalg.eigvalsh(np.eye(len(rows)) - held.T @ held), 0)
    if weights[-1] < 1e-13:
        return 0.0, np.nan
    total = float(scores @ scores) / model.scale
    edf = float(weights.sum())
    if found.is_estimated.any():
        weights = weights * (2 - weights)
    return edf, chi_square_sum_tail(total, weights, 1.0, df_resid=model.test_df)
