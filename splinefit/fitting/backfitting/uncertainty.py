"""The joint uncertainty of the coefficients and the lo() terms, and the terms' tests.

A remainder is (I - H) S of its partial residual r. That map has few singular values of any size, so
it is nearly T Q'W, where the columns of T are curves. With c = Q'W r for all the terms, V the
inverse of X'WX plus the penalty, and b what the coefficients' error would be with c known,

    error of the coefficients = b - V X'WT c,        M c = Q'W (noise - X b),
    M = I + Q'WT (between different terms) - Q'WX V X'WT.

The right side for c is independent of b, and has covariance Q'WQ - Q'WX V X'WQ.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import linalg, sparse

from splinefit.arrays import Floats, Integers
from splinefit.errors import about, listing, note, warn
from splinefit.fitting.backfitting.cycles import LocalSmoother, trend_fitter
from splinefit.fitting.backfitting.local_scoring import Backfit
from splinefit.linalg import Factorization, Root, scale_rows, sums_by
from splinefit.records import record
from splinefit.smoothers.loess import check_interpolation
from splinefit.smoothers.loess.cells import coarsen
from splinefit.smoothers.loess.exact import explicit_rows
from splinefit.smoothers.loess.polynomials import monomials
from splinefit.terms.backfitted.local import LocalTerm
from splinefit.terms.backfitted.local_curves import NoiseBasis, NonparametricPart
from splinefit.terms.term import DevianceTest

_FEWEST_CELLS, _MOST_CELLS = 300, 1200
_CELLS_PER_DF = 25
_TOO_FEW_CELLS_PER_DF = 5
_NEGLIGIBLE = 1e-4  # the most that a direction which is left out adds to any point's variance
_UNDETERMINED = 1e-6


@record
class _Factors:
    """T and Q of one term, with a row for each cell of its points, and each row's cell."""

    noise: NoiseBasis
    T: Floats
    Q: Floats
    cells: Integers
    excess_df: float
    """The trace of (I - H) S less its sum of squares."""


def infer(fit: Backfit, factorization: Factorization) -> tuple[list[LocalTerm], Root]:
    """The terms with their nonparametric parts, and a root with columns added for their errors."""
    factors = [_factorise(local) for local in fit.curves.smoothers]
    root, extra = _joint_root(fit, factors, factorization)
    roots = np.split(root, np.cumsum([own.T.shape[1] for own in factors])[:-1])
    terms = [
        replace(local.term, fitted=_nonparametric(fit, j, factors[j], roots[j], factorization))
        for j, local in enumerate(fit.curves.smoothers)
    ]
    return terms, factorization.root.beside(extra, last=True)


def _factorise(local: LocalSmoother) -> _Factors:
    smoother, trace = local.smoother, local.smoother.trace
    wanted = _CELLS_PER_DF * trace * len(smoother.hoods.points.scale)
    hoods, cells = coarsen(smoother, int(np.clip(wanted, _FEWEST_CELLS, _MOST_CELLS)))
    at = hoods.points.locations
    if hoods is not smoother.hoods and len(at) < _TOO_FEW_CELLS_PER_DF * trace * at.shape[1]:
        warn(
            f"{local.term.label}: with {trace:.0f} df, its standard errors are rough, since they "
            f"come from {len(at):,} cells of its points. A larger span makes them accurate."
        )
    weights = sums_by(cells, smoother.point_weights, len(at))
    G = np.vstack([rows for _, rows, _, _ in explicit_rows(hoods, weights, at, hoods.radii(at))])
    root_weights, basis = np.sqrt(weights), monomials(at, hoods.degree)
    from_noise = G * root_weights
    trends = trend_fitter(basis, weights) @ from_noise
    trends[0] += np.average(from_noise - basis @ trends, axis=0, weights=hoods.points.counts)
    remainder = from_noise - basis @ trends
    # Each row counts by its own size, so that every point gets the same relative accuracy.
    relative = remainder / np.linalg.norm(from_noise, axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(relative.T @ relative)
    directions = vectors[:, values > _NEGLIGIBLE]
    noise = NoiseBasis(hoods, weights, scale_rows(root_weights, directions), trends @ directions)
    Q = directions / np.where(weights > 0, root_weights, np.inf)[:, None]
    symmetric = scale_rows(root_weights, remainder - np.average(remainder, 0, weights))
    excess_df = float(np.trace(symmetric) - (symmetric**2).sum())
    return _Factors(noise, remainder @ directions, Q, cells[local.index], excess_df)


def _joint_root(
    fit: Backfit, factors: list[_Factors], factorization: Factorization
) -> tuple[Floats, Floats]:
    """The errors of c and of the coefficients, as functions of the same standard normal noise."""
    XT = np.hstack([_with_columns(fit, own.cells, own.T) for own in factors])
    XQ = np.hstack([_with_columns(fit, own.cells, own.Q) for own in factors])
    if not XT.size:
        return np.empty((0, 0)), XT
    tables = [[_shared_weight(fit.weights, a, b) for b in factors] for a in factors]

    def crossed(rights: list[Floats]) -> Floats:
        return np.block([
            [a.Q.T @ (table @ right) for table, right in zip(row, rights, strict=True)]
            for a, row in zip(factors, tables, strict=True)
        ])  # fmt: skip

    QT, QQ = crossed([own.T for own in factors]), crossed([own.Q for own in factors])
    within = linalg.block_diag(*(own.noise.totals.T @ own.T for own in factors))
    moves = factorization.solve(XT)
    M = np.eye(len(QT)) + QT - within - XQ.T @ moves
    left, singular, right = np.linalg.svd(M)
    kept = singular > _UNDETERMINED
    solver = right[kept].T @ (left[:, kept] / singular[kept]).T
    values, vectors = np.linalg.eigh(QQ - XQ.T @ factorization.solve(XQ))
    root = solver @ (vectors * np.sqrt(np.maximum(values, 0)))

    # The trace that the remainders truly add to the influence matrix.
    penalty = fit.solution.fit.penalty
    unexplained = QT - XQ.T @ moves - factorization.solve(XQ).T @ (penalty @ moves)
    _report_overlap(fit, float(np.trace(within) - np.trace(solver @ unexplained)), bool(kept.all()))
    return root, -moves @ root


def _with_columns(fit: Backfit, cells: Integers, by_cell: Floats) -> Floats:
    """X'W times some functions of the cells."""
    products = [fit.columns.transpose_times(fit.weights * column[cells]) for column in by_cell.T]
    return np.reshape(products, (len(products), fit.columns.layout.design.size)).T


def _shared_weight(weights: Floats, a: _Factors, b: _Factors) -> sparse.csr_array:
    return sparse.csr_array((weights, (a.cells, b.cells)), shape=(len(a.Q), len(b.Q)))


def _report_overlap(fit: Backfit, overlap: float, is_determined: bool) -> None:
    labels = listing(local.term.label for local in fit.curves.smoothers)
    if not is_determined:
        warn(
            f"Aliased: another term repeats a curve that is in {labels}. Only their sum is "
            "determined, and its df are counted twice. Remove what is repeated."
        )
    elif 1 < overlap < sum(local.smoother.trace for local in fit.curves.smoothers):
        note(
            f"About {overlap:.1f} df of {labels} are shared with other terms, and are counted in "
            "both. Read those terms together."
        )


def _nonparametric(
    fit: Backfit, j: int, factors: _Factors, root: Floats, factorization: Factorization
) -> NonparametricPart:
    local, response = fit.curves.smoothers[j], fit.curves.responses[j]
    curve, leverage = local.smoother.curve(response), local.leverage()
    with about(local.term.label):
        check_interpolation(curve, math.sqrt(np.average(response**2, weights=fit.weights)))
    # The mean of the rise under the null, tr(2R - R'R). On tr(R) df, the tests reject too often.
    df = max(float(leverage @ local.smoother.point_weights), 0.0) + max(factors.excess_df, 0.0)
    at_points, trend = local.smooth(response)
    n_linear = len(curve.hoods.points.scale)
    return NonparametricPart(
        curve=curve,
        trend=trend,
        at_points=at_points,
        leverage=leverage,
        noise=factors.noise,
        root=root,
        nonlinear=_deviance_test(fit, j, factorization, df, n_kept=n_linear),
        whole=_deviance_test(fit, j, factorization, df, n_kept=0),
    )


def _deviance_test(
    fit: Backfit, j: int, factorization: Factorization, df: float, *, n_kept: int
) -> DevianceTest:
    """The rise in the working sum of squares, when a term keeps only its first `n_kept` columns.

    The coefficients are fitted again, and the weights and the other remainders are held.
    """
    values, solution = fit.curves.values[j], fit.solution
    pull = fit.columns.transpose_times(fit.weights * values)
    step = factorization.solve(pull)
    rise = float(values @ (2 * fit.scores + fit.weights * values) - pull @ step)
    own = fit.columns.layout.design.slices[fit.curves.smoothers[j].term.label]
    dropped = own.start + n_kept + np.flatnonzero(solution.penalties.active[own][n_kept:])
    lost, root = (
        (solution.fit.coefficients + step)[dropped],
        factorization.root.rows(dropped),
    )
    rise += float(lost @ np.linalg.solve(root @ root.T, lost))
    return DevianceTest(max(rise, 0.0), df + len(dropped))
