"""Whether the residuals still depend on a term's variables, so that its basis is too small.

The rows are sorted into cells by quantiles of those variables, and a score test asks whether the
cells need means of their own. Halving the cells again and again shows how fine the pattern is.

Correlated errors also make cells differ, and a larger basis would only chase them. So where the
rows are dependent, the test is of whitened residuals.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse, special

from splinefit.arrays import Floats, Integers
from splinefit.diagnostics.basis_size.cell_scores import (
    CHECK,
    fitted_covariances,
    least_material_share,
    missed_pattern,
)
from splinefit.diagnostics.basis_size.sums import check_sums
from splinefit.diagnostics.rows import FittedRows, quantile_bins
from splinefit.diagnostics.serial.series import Series
from splinefit.diagnostics.serial.spectrum import is_missed_curve
from splinefit.diagnostics.verdicts import FALSE_ALARMS, Outcome, Skipped, Verdict
from splinefit.linalg import sums_by
from splinefit.records import record
from splinefit.terms.phrases import joined
from splinefit.terms.term import Term
from splinefit.terms.variables import Variable

_MOST_CELLS = 512
_LEAST_ROWS_A_CELL = 4
_LEAST_EVENTS_A_CELL = 16
_FOR_FORECASTS = (
    " But to forecast, keep the trend stiff, since its last wiggle is carried forward: give "
    "seasons a cyclic term, and leave the rest to correlation=sf.AR1()."
)


@record
class _Cells:
    """A grid with `side` cells along each variable, over the rows in which a term acts."""

    term: Term
    variables: tuple[Variable, ...]
    members: Integers
    loadings: Floats
    """The root of each member's working weight, times any multiplier."""
    codes: Integers
    side: int

    @property
    def count(self) -> int:
        return self.side ** len(self.variables)

    def sums(self, values: Floats) -> Floats:
        return sums_by(self.codes, values, self.count)

    def indicators(self, n_rows: int) -> sparse.csc_array:
        return sparse.csc_array((self.loadings, (self.codes, self.members)), (self.count, n_rows))

    def steps(self, residuals: Floats) -> Floats:
        """What a mean for each cell would fit of the members' residuals."""
        sizes = np.maximum(self.sums(self.loadings**2), np.finfo(float).tiny)
        return (
            self.loadings * (self.sums(self.loadings * residuals[self.members]) / sizes)[self.codes]
        )

    def halved(self) -> tuple["_Cells", Floats]:
        """The next coarser grid, and the matrix that adds these cells up into it."""
        shape, count = (self.side,) * len(self.variables), self.count
        places = np.array(np.unravel_index(np.arange(count), shape)) // 2
        parents = np.ravel_multi_index(tuple(places), tuple(side // 2 for side in shape))
        coarse = replace(self, codes=parents[self.codes], side=self.side // 2)
        return coarse, (np.arange(coarse.count)[:, None] == parents).astype(float)


@record
class _Misfit:
    cells: _Cells
    share: float
    """Of the residual sum of squares of the members, beyond what chance would give the cells."""
    p_value: float


def check_basis_sizes(
    rows: FittedRows, whitened: Floats | None, clock: Series | None, is_correlated: bool
) -> tuple[list[Outcome], dict[Variable, float]]:
    """The outcomes, and the share of the residual variance that is missed in each variable.

    `whitened` are the residuals without a dependence that the fit ignores, if there is one. `clock`
    puts all the rows in the order of time, if they are one series.
    """
    outcomes: list[Outcome] = []
    grids = []
    for term, variables in _curves(rows):
        if (cells := _finest_cells(rows, term, variables)) is not None:
            grids.append(cells)
        else:
            outcomes.append(Skipped(CHECK, f"{term.label} has too few rows or too many variables"))
    fitted = fitted_covariances(rows, [cells.indicators(rows.count) for cells in grids])
    misfits = [_misfit(rows, *pair, whitened) for pair in zip(grids, fitted, strict=True)]
    faults = _own_faults(rows, misfits)
    in_time = [own for own in faults if clock and clock.time in own.cells.term.data_columns]
    if clock and in_time and is_correlated and not _is_curve(rows, clock):
        labels = joined([own.cells.term.label for own in in_time])
        reason = f"correlated errors can account for the pattern that is left in {labels}"
        outcomes.append(Skipped(CHECK, reason))
        misfits, faults = (
            [each for each in own if each not in in_time] for own in (misfits, faults)
        )
    for misfit in misfits:
        verdict = Verdict(CHECK, misfit.cells.term.label, misfit.share, misfit.p_value)
        if misfit in faults:
            finding = missed_pattern(verdict.term, misfit.share)
            term = misfit.cells.term
            remedy = term.more_flexible(_larger(rows, misfit.cells))
            if misfit in in_time:
                remedy += _FOR_FORECASTS
            verdict = replace(verdict, finding=finding, remedy=remedy)
        outcomes.append(verdict)
    left = (rows.pearson if whitened is None else whitened).copy()
    for fault in faults:  # so that a sum does not echo them
        left[fault.cells.members] -= fault.cells.steps(left)
    outcomes += check_sums(rows, left, is_whitened=whitened is not None)
    total = rows.trust @ rows.pearson**2
    shares = [float(np.sum(fault.cells.steps(rows.pearson) ** 2) / total) for fault in faults]
    return outcomes, {
        variable: share
        for fault, share in zip(faults, shares, strict=True)
        for variable in fault.cells.variables
    }


def _is_curve(rows: FittedRows, clock: Series) -> bool:
    model = rows.model
    terms = [term for term in model.predictor.terms if term.data_columns == (clock.time,)]
    residuals = (rows.unwhitened * np.sqrt(rows.trust))[clock.order]
    return is_missed_curve(residuals, 1 + round(sum(map(model.edf_of, terms))))


def _curves(rows: FittedRows) -> list[tuple[Term, tuple[Variable, ...]]]:
    """The largest term in each set of numeric variables, if it has fewer columns than values."""
    found: dict[tuple[frozenset[str], str], tuple[Term, tuple[Variable, ...]]] = {}
    for term in sorted(rows.model.predictor.terms, key=lambda term: term.size):
        variables = term.own_variables
        if not term.can_be_too_stiff:
            continue
        if len(variables) == 1 and _n_distinct(rows, variables[0]) <= term.size + 1:
            continue
        columns = frozenset(name for variable in variables for name in variable.columns)
        found[columns, term.label if term.by else ""] = term, variables
    return sorted(found.values(), key=lambda pair: rows.model.predictor.all_terms.index(pair[0]))


def _n_distinct(rows: FittedRows, variable: Variable) -> int:
    return len(np.unique(variable.values(rows.frame)))


def _finest_cells(rows: FittedRows, term: Term, variables: tuple[Variable, ...]) -> _Cells | None:
    multiplier = np.ones(rows.count) if term.by is None else term.by.columns(rows.frame)[0]
    members = np.flatnonzero(multiplier * rows.information)
    most = min(_MOST_CELLS, len(members) / _LEAST_ROWS_A_CELL, 32 * (term.size + 1))
    if rows.are_events:  # an event ends its exposure, which biases the rate in a small cell
        most = min(most, max(np.count_nonzero(rows.y[members]) / _LEAST_EVENTS_A_CELL, 4))
    side = 2 ** int(math.log2(max(most, 1)) / len(variables))
    if side ** len(variables) < 4:
        return None
    bins = [quantile_bins(variable.values(rows.frame)[members], side) for variable in variables]
    codes = np.ravel_multi_index(bins, (side,) * len(variables))
    loadings = (multiplier * np.sqrt(rows.information))[members]
    return _Cells(term, variables, members, loadings, codes, side)


def _misfit(rows: FittedRows, cells: _Cells, fitted: Floats, whitened: Floats | None) -> _Misfit:
    """At the coarsest grid that shows most of the pattern, with a p-value for all the grids."""
    tests = [_score_test(rows, cells, fitted, whitened)]
    while cells.count // 2 ** len(cells.variables) >= max(4, min(cells.term.size, 32)):
        cells, adding = cells.halved()
        fitted = adding @ fitted @ adding.T
        tests.append(_score_test(rows, cells, fitted, whitened))
    least = min(test.p_value for test in tests)
    credible = [test for test in tests if test.p_value <= max(least, FALSE_ALARMS)]
    share = max(test.share for test in credible)
    coarsest = [test for test in credible if test.share >= 0.8 * share][-1]
    return _Misfit(coarsest.cells, share, min(1.0, least * len(tests)))


def _score_test(
    rows: FittedRows, cells: _Cells, fitted: Floats, whitened: Floats | None
) -> _Misfit:
    sizes = cells.sums(cells.loadings**2)
    used = sizes > 1e-12 * sizes.max()
    lengths = np.sqrt(sizes[used])
    left = np.eye(len(lengths)) - fitted[np.ix_(used, used)] / np.outer(lengths, lengths)
    values, vectors = np.linalg.eigh(left)
    values, vectors = values[values > 1e-3], vectors[:, values > 1e-3]
    df_within = rows.slack[cells.members].sum() - values.sum()
    if len(values) == 0 or df_within < 1:
        return _Misfit(cells, 0.0, 1.0)
    trust = rows.trust[cells.members] / rows.trust[cells.members].mean()

    def test(all_residuals: Floats, values: Floats, vectors: Floats) -> _Misfit:
        """Along the `vectors`, in which the cells' scores have the variances `values`."""
        residuals, df = all_residuals[cells.members], len(values)
        scores = vectors.T @ (cells.sums(cells.loadings * residuals)[used] / lengths)
        within, total = residuals - cells.steps(all_residuals), trust @ residuals**2
        least = rows.model.likelihood.known_scale or 1e-12 * total
        scale = max(trust @ within**2 / df_within, least)
        # A cell that is noisier than the rest is judged by its own noise, so that changing
        # variance, or one event where none was expected, is not taken for a pattern in the mean.
        noise = within**2
        if rows.is_sparse:  # a row that holds most of a cell's exposure hides its noise in the mean
            noise += (cells.loadings**2 / sizes[cells.codes] * residuals) ** 2
        excess = np.maximum(cells.sums(cells.loadings**2 * noise)[used] / sizes[used] - scale, 0)
        covariance = np.diag(scale * values) + (vectors.T * excess) @ vectors
        statistic = scores @ np.linalg.solve(covariance, scores)
        share = (scores @ (scores / values) - scale * df) / max(total, scale)
        p_value = special.fdtrc(df, df_within, statistic / df) if df else 1.0
        return _Misfit(cells, float(np.clip(share, 0, 1)), float(p_value))

    if whitened is None:
        return test(rows.pearson, values, vectors)
    # The hat matrix is not that of whitened rows, so leave out what the fit has mostly taken.
    return test(whitened, np.ones(np.count_nonzero(values > 0.5)), vectors[:, values > 0.5])


def _own_faults(rows: FittedRows, misfits: Sequence[_Misfit]) -> list[_Misfit]:
    """Those that are beyond chance, large enough to matter, and no echo of another term's."""
    least = least_material_share(rows)
    faults: list[_Misfit] = []
    left = rows.pearson.copy()
    for misfit in sorted(misfits, key=lambda misfit: (len(misfit.cells.variables), -misfit.share)):
        if misfit.p_value * len(misfits) > FALSE_ALARMS or misfit.share < least:
            continue
        cells, steps = misfit.cells, misfit.cells.steps(left)
        chance = cells.count * np.average(
            left[cells.members] ** 2, weights=rows.trust[cells.members]
        )
        if not faults or steps @ steps - chance > np.sum(cells.steps(rows.pearson) ** 2) / 3:
            faults.append(misfit)
            left[cells.members] -= steps
    return faults


def _larger(rows: FittedRows, cells: _Cells) -> str:
    """At least twice the size of each basis, and a function for each cell, if the data allow."""
    if not cells.term.curves:
        return str(min(max(cells.side, 10), _n_distinct(rows, cells.variables[0])))
    sizes = []
    for curve in cells.term.curves:
        most = rows.count // 2
        if len(curve.variables) == 1:
            most = _n_distinct(rows, curve.variables[0])
        sizes.append(min(max(2 * curve.size, cells.side ** len(curve.variables)), most))
    return str(sizes[0] if len(sizes) == 1 else sizes)
