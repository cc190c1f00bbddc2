"""Tests that a term's coefficients are all zero."""

import numpy as np
from scipy import linalg

from splinefit.arrays import Booleans, Floats
from splinefit.inference.chi_square_sums import chi_square_sum_tail, chi_square_tail
from splinefit.records import value_record

_ROUNDING = 1e-14  # an eigenvalue below this share of the largest is taken for zero


@value_record
class Significance:
    """A chi-square statistic if the scale is known, else an F statistic, on `ref_df` df."""

    statistic: float
    p_value: float
    ref_df: float


NO_TEST = Significance(np.nan, np.nan, 0.0)


def chi_square_test(total: float, df: float, df_resid: float | None) -> Significance:
    """Of a sum of squares over the scale. `df_resid` is None when the scale is known."""
    if not df > 1e-6:
        return NO_TEST
    return reported(total, chi_square_tail(total, df, df_resid), df, df_resid)


def wald_test(
    coefficients: Floats, root: Floats, allowed: Floats, *, df_resid: float | None
) -> Significance:
    """The Wald test that the coefficients are a combination of the columns of `allowed`.

    Their covariance is ``root @ root.T``. It is never formed, so raw powers keep their digits.
    """
    n_allowed = allowed.shape[1]
    if len(coefficients) <= n_allowed:
        return NO_TEST
    R = np.linalg.qr(root.T, mode="r")
    standard = linalg.solve_triangular(
        R, np.column_stack([allowed, coefficients]), trans="T", check_finite=False
    )
    left = linalg.lapack.dgeqrf(standard)[0][n_allowed, n_allowed]
    return chi_square_test(float(left**2), float(len(coefficients) - n_allowed), df_resid)


def smooth_test(
    coefficients: Floats, covariance: Floats, gram: Floats, *, rank: float, df_resid: float | None
) -> Significance:
    """The test of Wood (2013, Biometrika 100, 221-228) that a smooth is zero.

    It is a Wald test of the smooth's values at the data, with a pseudo-inverse of their covariance
    that leaves out the directions which the penalty has suppressed.

    Parameters
    ----------
    coefficients, covariance
        The term's coefficients, and their Bayesian covariance with the scale in it.
    gram
        X'WX for the term's columns, with the weights of the last iteration.
    rank
        The term's share of tr(2F - FF). It is raised to one, and lowered to what can be estimated.
    df_resid
        None when the scale is known.
    """
    if not np.isfinite(covariance.sum() + rank):
        return NO_TEST
    scores = smooth_axes(covariance, gram) @ coefficients
    whole, fraction = divmod(min(max(float(rank), 1.0), len(scores)), 1)
    if fraction == 0:
        return chi_square_test(float(np.sum(scores[: int(whole)] ** 2)), whole, df_resid)
    return _fractional_rank_test(scores[: int(whole) + 1], fraction, df_resid)


def smooth_axes(covariance: Floats, gram: Floats) -> Floats:
    """Rows that give a smooth's values along their principal axes, in standard errors."""
    kept, lengths, cosines = _unit_diagonal(gram)
    values, vectors = _leading_eigenpairs(cosines)
    root = np.zeros((len(values), len(gram)))
    root[:, kept] = (vectors * np.sqrt(values)).T * lengths
    values, vectors = _leading_eigenpairs(root @ covariance @ root.T)
    return (vectors / np.sqrt(values)).T @ root


def _fractional_rank_test(scores: Floats, fraction: float, df_resid: float | None) -> Significance:
    """The last two scores are weighted by [[1, rho], [rho, fraction]].

    Wood's rho gives the statistic the mean and variance of a chi-square on the fractional df. The
    sign of the cross term follows the eigenvectors' arbitrary signs, so both are averaged.
    """
    total = float(scores[:-1] @ scores[:-1] + fraction * scores[-1] ** 2)
    cross = 2 * np.sqrt(fraction * (1 - fraction) / 2) * scores[-2] * scores[-1]
    larger = (1 + fraction + np.sqrt(1 - fraction**2)) / 2
    weights, dfs = [1, larger, 1 + fraction - larger], [len(scores) - 2, 1, 1]
    tails = [
        chi_square_sum_tail(x, weights, dfs, df_resid=df_resid)
        for x in (total - cross, total + cross)
    ]
    return reported(total, sum(tails) / 2, len(scores) - 1 + fraction, df_resid)


def reported(total: float, p_value: float, ref_df: float, df_resid: float | None) -> Significance:
    return Significance(total if df_resid is None else total / ref_df, p_value, ref_df)


def _unit_diagonal(matrix: Floats) -> tuple[Booleans, Floats, Floats]:
    """Which columns are not zero, their scales, and the matrix with those scales divided out."""
    kept = np.diag(matrix) > 0
    scales = np.sqrt(np.diag(matrix)[kept])
    return kept, scales, matrix[kept][:, kept] / scales / scales[:, None]


def _leading_eigenpairs(matrix: Floats) -> tuple[Floats, Floats]:
    """Those that are not rounding error, the largest first."""
    values, vectors = np.linalg.eigh(matrix)
    leading = np.flatnonzero(values > _ROUNDING * values.max(initial=0))[::-1]
    return values[leading], vectors[:, leading]
