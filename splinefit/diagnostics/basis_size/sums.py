"""Whether the basis of a sum over lags or columns is too small.

A step function on a grid over its arguments is summed as the smooth is, and a score test asks
whether the residuals need it. A row then lies in several cells, one for each of its columns.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import sparse, special

from splinefit.arrays import Floats
from splinefit.diagnostics.basis_size.cell_scores import (
    CHECK,
    fitted_covariances,
    least_material_share,
    missed_pattern,
)
from splinefit.diagnostics.rows import FittedRows, quantile_bins
from splinefit.diagnostics.verdicts import FALSE_ALARMS, Outcome, Skipped, Verdict
from splinefit.inference.scores import standardiser
from splinefit.terms.functional.sums import Argument, SummedTerm

_MOST_CELLS = 256
_LEAST_ROWS_A_CELL = 10


def check_sums(rows: FittedRows, residuals: Floats, *, is_whitened: bool) -> list[Outcome]:
    """Of each sum whose basis could be larger."""
    terms = [term for term in rows.model.predictor.terms if isinstance(term, SummedTerm)]
    outcomes: list[Outcome] = []
    for term in terms:
        values = {own.name: _stacked(rows, own) for own in term.summed.smoothed}
        counts = {name: len(np.unique(own)) for name, own in values.items()}
        limits = [math.prod(counts[v.label] for v in curve.variables) for curve in term.curves]
        sizes = [min(2 * c.size, most) for c, most in zip(term.curves, limits, strict=True)]
        if sizes == [curve.size for curve in term.curves]:
            continue
        if not (grids := _grids(rows, term, values, counts)):
            outcomes.append(Skipped(CHECK, f"{term.label} has too few rows or too many variables"))
            continue
        pairs = zip(grids, fitted_covariances(rows, grids), strict=True)
        p_value, share = min(_score_test(rows, *own, residuals, is_whitened) for own in pairs)
        verdict = Verdict(CHECK, term.label, share, min(1.0, p_value * len(grids)))
        if verdict.p_value * len(terms) <= FALSE_ALARMS and share >= least_material_share(rows):
            remedy = term.shown.more_flexible(str(sizes[0] if len(sizes) == 1 else sizes))
            verdict = replace(verdict, finding=missed_pattern(term.label, share), remedy=remedy)
        outcomes.append(verdict)
    return outcomes


def _stacked(rows: FittedRows, argument: Argument) -> Floats:
    return np.concatenate([argument.values(rows.frame, j) for j in range(argument.width)])


def _grids(
    rows: FittedRows, term: SummedTerm, values: dict[str, Floats], counts: dict[str, int]
) -> list[sparse.csc_array]:
    """Each has a row a cell, and is twice as fine as the one before."""
    width, last = term.summed.arguments[0].width, term.summed.arguments[-1]
    loadings = np.sqrt(rows.information) * (term.by.columns(rows.frame)[0] if term.by else 1)
    most = min(_MOST_CELLS, np.count_nonzero(loadings) / _LEAST_ROWS_A_CELL)
    loadings = np.tile(loadings, width) * (_stacked(rows, last) if term.multipliers else 1)
    members = np.tile(np.arange(rows.count), width)
    grids: dict[tuple[int, ...], sparse.csc_array] = {}
    for side in (4, 8, 16, 32, 64, 128, 256):
        shape = tuple(min(side, count) for count in counts.values())
        if shape in grids or not min(term.size, most / 4) < math.prod(shape) <= most:
            continue
        bins = [
            quantile_bins(own, side) if side < count else np.unique(own, return_inverse=True)[1]
            for own, count in zip(values.values(), counts.values(), strict=True)
        ]
        places = np.ravel_multi_index(tuple(bins), shape), members
        Z = sparse.csc_array((loadings, places), (math.prod(shape), rows.count))
        grids[shape] = Z if rows.whitening is None else sparse.csc_array(Z @ rows.whitening.T)
    return list(grids.values())


def _score_test(
    rows: FittedRows, Z: sparse.csc_array, fitted: Floats, residuals: Floats, is_whitened: bool
) -> tuple[float, float]:
    """The p-value, and the share of the residual variance that the cells hold beyond chance."""
    W = standardiser((Z @ Z.T).toarray())
    variances, axes = np.linalg.eigh(np.eye(W.shape[1]) - W.T @ fitted @ W)
    # The hat matrix is not that of whitened rows, so leave out what the fit has mostly taken.
    kept = variances > (0.5 if is_whitened else 1e-3)
    axes, df = W @ axes[:, kept], int(kept.sum())
    variances = np.ones(df) if is_whitened else variances[kept]
    total, df_resid = float(rows.trust @ residuals**2), float(rows.trust @ rows.slack)
    if df == 0 or total == 0 or df_resid <= df:
        return 1.0, 0.0
    scale = max(total / df_resid, rows.model.likelihood.known_scale or 0)
    scores = (Z @ residuals) @ axes
    # A direction whose rows are noisier than the rest is judged by its own noise.
    noise = np.sum(axes * (((Z * residuals**2) @ Z.T) @ axes), axis=0)
    statistic = float(np.sum(scores**2 / (variances * np.maximum(noise, scale))))
    share = (scores @ (scores / variances) - scale * df) / total
    return float(special.chdtrc(df, statistic)), float(np.clip(share, 0, 1))
