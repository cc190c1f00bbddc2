"""Tests of a column of the data, across all the terms that use it.

That its terms are zero would be the wrong hypothesis: ``s(x, by=g)`` is not zero when g has no
effect. Instead the differences that the column makes are tested, whatever terms they come from.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.data.columns import Column, Table
from splinefit.data.matrices import Lagged, Matrix
from splinefit.designs.design import variables_of
from splinefit.designs.histories import entries_of
from splinefit.designs.layout import stacked_columns
from splinefit.designs.marginals import Marginal, stored
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.inference.degeneracy import is_exact
from splinefit.inference.satterthwaite import joint_df
from splinefit.inference.significance import chi_square_test
from splinefit.inference.term_tests import has_blind_spot, nonlinearity_test, term_test
from splinefit.inference.variance_tests import departure_test
from splinefit.linalg import triangle
from splinefit.prediction.reference_grid import Axis
from splinefit.records import record, value_record
from splinefit.terms.functional.sums import SummedTerm
from splinefit.terms.parts import Linear
from splinefit.terms.term import Term
from splinefit.terms.variables import Variable, columns_of, make_frame

_ROUNDING = 1e-8
_POINTS_A_COEFFICIENT = 12


@value_record
class VariableTests:
    """NaN where there is no test."""

    df: float = np.nan
    p_overall: float = np.nan
    p_nonlinear: float = np.nan


@record
class _Hypothesis:
    """That ``rows @ coefficients`` is zero: they are a combination of the columns of `allowed`."""

    rows: Floats
    allowed: Floats

    @classmethod
    def of(cls, differences: Floats, lengths: Floats) -> "_Hypothesis":
        """That the coefficients make none of the `differences`, which are a column each."""
        units = np.where(lengths > 0, lengths, 1.0)[:, None]
        vectors, sizes, _ = np.linalg.svd(differences / units, full_matrices=False)
        is_made = sizes > _ROUNDING
        return cls(vectors[:, is_made].T * lengths, vectors[:, ~is_made] / units)


def is_indivisible(term: Term) -> bool:
    """Whether a term cannot drop one variable and keep the rest, as a thin plate cannot."""
    return any(len(part.variables) > 1 and not isinstance(part, Linear) for part in term.parts)


def _has_no_probes(term: Term) -> bool:
    """A sum can drop a variable, at all its lags, if the function that is summed can."""
    one = replace(term, parts=term.summed.summand) if isinstance(term, SummedTerm) else term
    return not term.has_basis or is_indivisible(one)


def tests_of_term(model: FittedModel, term: Term) -> VariableTests:
    overall, nonlinear = term_test(model, term), nonlinearity_test(model, term)
    return VariableTests(model.edf_of(term), overall.p_value, nonlinear.p_value)


def tests_of_variable(model: FittedModel, name: str, terms: Sequence[Term]) -> VariableTests:
    """`terms` are the terms that use the column, without random effects."""
    # Without an intercept, a parametric term may hold the level of the response too.
    is_centred = model.predictor.has_intercept or terms[0].is_smooth
    if len(terms) == 1 and terms[0].data_columns == (name,) and is_centred:
        return tests_of_term(model, terms[0])
    if is_exact(model) or any(map(_has_no_probes, terms)):
        return VariableTests()
    try:
        frames, along = _probes(model, name, terms)
    except SplinefitError:  # an expression such as log(a - b) is not defined at every pair
        return VariableTests()
    own = model.design.positions(terms)
    active = model.posterior.active[own]
    first, second, third = (_columns(model, terms, frame)[active] for frame in frames)
    lengths = np.linalg.norm(second - first, axis=1)
    changes = _Hypothesis.of(second - first, lengths)
    df, p_overall = _joint_test(model, terms, own[active], changes)
    if along is None:
        return VariableTests(df, p_overall)
    along = np.tile(along, first.shape[1] // along.shape[1])
    # Three points are on a line if this determinant is zero.
    rise, run = (third - first, second - first), (along[2] - along[0], along[1] - along[0])
    bends = _Hypothesis.of((rise[0] * run[1] - rise[1] * run[0]) / np.ptp(along), lengths)
    has_line = len(bends.rows) < len(changes.rows)
    p_nonlinear = _joint_test(model, terms, own[active], bends)[1] if has_line else np.nan
    return VariableTests(df, p_overall, p_nonlinear)


def interaction_test(
    model: FittedModel, name: str, by: Sequence[str], terms: Sequence[Term]
) -> float:
    """The p-value that the differences which a column makes do not depend on the columns `by`."""
    if is_exact(model) or any(map(_has_no_probes, terms)):
        return np.nan
    variables, rng = variables_of(terms), np.random.default_rng(0)
    first, second = _random_rows(model, terms, rng), _random_rows(model, terms, rng)
    corners = [
        first.with_columns(second.only(changed).columns)
        for changed in ([], [name], by, [name, *by])
    ]
    try:
        frames = [make_frame(variables, corner) for corner in corners]
    except SplinefitError:  # as for the tests of a variable
        return np.nan
    complete = np.logical_and.reduce([frame.complete() for frame in frames])
    own = model.design.positions(terms)
    active = model.posterior.active[own]
    a, b, c, d = (_columns(model, terms, frame.take(complete))[active] for frame in frames)
    null = _Hypothesis.of((d - c) - (b - a), np.linalg.norm(b - a, axis=1))
    return _joint_test(model, terms, own[active], null)[1]


def _columns(model: FittedModel, terms: Sequence[Term], frame: Table) -> Floats:
    """The frame once for each linear predictor, so that one's effect cannot cancel another's."""
    owners = np.repeat([model.design.predictor_of(t) for t in terms], [t.size for t in terms])
    columns = stacked_columns(tuple(terms), frame)
    return np.hstack([columns * (owners == k)[:, None] for k in np.unique(owners)])


def _probes(
    model: FittedModel, name: str, terms: Sequence[Term]
) -> tuple[list[Table], Floats | None]:
    """Three frames that differ only in the column, and the number that a line would be in.

    The points only have to span the differences that the terms can make, so any seed serves.
    """
    variables, rng = variables_of(terms), np.random.default_rng(0)
    axis, rows = Axis.of(model, name, terms), _random_rows(model, terms, rng)
    tables = [rows.with_columns({name: _drawn(axis, terms, rows.n_rows, rng)}) for _ in range(3)]
    frames = [make_frame(variables, table) for table in tables]
    complete = np.logical_and.reduce([frame.complete() for frame in frames])
    frames = [frame.take(complete) for frame in frames]
    if axis.is_discrete or isinstance(tables[0][name], Lagged | Matrix):
        return frames, None
    if (inner := _only_expression(name, variables)) is not None:
        return frames, np.array([inner.values(frame) for frame in frames])
    return frames, np.array([stored(table[name])[complete] for table in tables])


def _random_rows(model: FittedModel, terms: Sequence[Term], rng: np.random.Generator) -> Table:
    """Enough to span the terms' columns, with each variable drawn on its own."""
    count = 500 + _POINTS_A_COEFFICIENT * sum(term.size for term in terms)
    axes = (Axis.of(model, name, terms) for name in columns_of(variables_of(terms)))
    return Table({axis.name: _drawn(axis, terms, count, rng) for axis in axes}, count)


def _drawn(axis: Axis, terms: Sequence[Term], count: int, rng: np.random.Generator) -> Column:
    """With a value of its own for each lag, or each column of a matrix."""
    entries = [entry for entry in entries_of(terms) if entry.name == axis.name]
    column = _values(axis.marginal, count, rng)
    if not entries:
        return column
    drawn = {entry.suffix: stored(_values(axis.marginal, count, rng)) for entry in entries}
    if entries[0].clock is None:
        return Matrix.of(np.column_stack(list(drawn.values())))
    past = {own.suffix: drawn[own.suffix] if own.at else stored(column) for own in entries}
    return Lagged(stored(column), past=past)


def _values(marginal: Marginal, count: int, rng: np.random.Generator) -> Column:
    if marginal.n_distinct == len(marginal.values):
        return marginal.values.take(rng.integers(marginal.n_distinct, size=count))
    return marginal.quantiles(rng.random(count))


def _only_expression(name: str, variables: Sequence[Variable]) -> Variable | None:
    """Such as ``log(x)``, if the column enters in no other way."""
    using = [variable for variable in variables if name in variable.columns]
    return using[0] if len(using) == 1 and using[0].role == "number" else None


def _joint_test(
    model: FittedModel, terms: Sequence[Term], positions: Integers, null: _Hypothesis
) -> tuple[float, float]:
    """The edf of the departures from the null, and its p-value. Without a penalty it is Wald's."""
    if not len(null.rows):
        return 0.0, np.nan
    found, n_rows = model.posterior, float(len(null.rows))
    if not found.penalties.is_penalized[positions].any():
        root: Floats = null.rows @ found.covariance.rows(positions)
        model_based = null.rows @ model.model_based.covariance.rows(positions)
        if model.is_robust and has_blind_spot(root, model_based):
            return n_rows, np.nan
        scores = np.linalg.solve(triangle(root.T).T, null.rows @ found.coefficients[positions])
        return n_rows, chi_square_test(
            float(scores @ scores), n_rows, joint_df(model, root)
        ).p_value
    whole = model.model_based.covariance.root
    moves = whole.times(np.linalg.qr((null.rows @ whole.rows(positions)).T)[0])
    smoothing = found.penalty.only(~model.design.marks(model.design.random))
    edf = max(n_rows - float(np.vdot(moves, smoothing @ moves)), 0.0)
    return edf, departure_test(model, terms, null.allowed).p_value
