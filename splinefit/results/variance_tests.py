"""Tests of penalized coefficients that stay valid when the penalty shrinks them to nothing.

After Wood (2013, Biometrika 100, 1005-1010). The statistic is b' V^-1 b for the term's coefficients
b and their Bayesian covariance V. Under the null it is a weighted sum of chi-squares. The weights
come from the sampling covariance of b, in which the other random effects vary too.
"""

import numpy as np
from scipy import linalg

from splinefit.arrays import Floats
from splinefit.designs.blocks import Block
from splinefit.linalg import scale_rows
from splinefit.results.chi_square_sums import chi_square_sum_tail
from splinefit.results.model import FittedModel
from splinefit.results.significance import NO_TEST, Significance, reported

_ROUNDING = 1e-13  # a weight is one less a share, so a smaller one has no digits left
_NEGLIGIBLE = 1e-8  # of the largest weight


def coefficient_test(model: FittedModel, block: Block, allowed: Floats) -> Significance:
    """The test that a term's active coefficients are a combination of the columns of `allowed`.

    In a term with no penalty it is Wald's test, done with a root of the covariance so that raw
    powers keep their digits.
    """
    found, own = model.estimate, model.design.slices[block.label]
    active = own.start + np.flatnonzero(found.active[own])
    n_tested = len(active) - allowed.shape[1]
    if n_tested <= 0:
        return NO_TEST
    axes, R = np.linalg.qr(found.inverse.root[active].T)
    standard = linalg.solve_triangular(
        R, np.column_stack([found.coefficients[active], allowed]), trans="T", check_finite=False
    )
    scores, free = standard[:, 0] / np.sqrt(model.scale), standard[:, 1:]
    # Under the null the scores' mean lies along `pulled`, which is `free` after shrinkage.
    pulled = free - R @ scale_rows(model.penalty[active], R.T @ free)
    rest = np.eye(len(active)) - pulled @ np.linalg.pinv(free.T @ pulled) @ free.T
    total = float(np.sum((rest @ scores) ** 2))
    if not model.penalty[active].any():
        p_value = chi_square_sum_tail(total, 1.0, n_tested, df_resid=model.test_df)
        return reported(total, p_value, float(n_tested), model.test_df)
    held = _held_root(model, block) @ axes
    weights = np.linalg.eigvalsh(rest @ (np.eye(len(active)) - held.T @ held) @ rest.T)
    if weights[-1] < _ROUNDING:
        return NO_TEST
    weights = weights[weights > _NEGLIGIBLE * weights[-1]]
    p_value = chi_square_sum_tail(total, weights, 1.0, df_resid=model.test_df)
    return reported(total, p_value, float(n_tested), model.test_df)


def eliminated_test(model: FittedModel, block: Block) -> Significance:
    """`coefficient_test` that a large random effect is zero, in time linear in its levels.

    The weights are the eigenvalues of ``diag(w) - Y U'``. Their first three power sums are enough
    to match the null distribution with a shifted chi-square (Pearson 1959).
    """
    found, own = model.estimate, model.design.slices[block.label]
    spread = np.sqrt(found.inverse.tail)
    U, b = found.inverse.root[own] / spread[:, None], found.coefficients[own] / spread
    inner, along = np.eye(U.shape[1]) + U.T @ U, U.T @ b
    total = float(b @ b - along @ np.linalg.solve(inner, along)) / model.scale
    w, held = found.information.tail * found.inverse.tail, _held_root(model, None)
    Y = scale_rows(1 - w, U) + U @ np.linalg.solve(inner, held.T @ held)
    A, B = U.T @ Y, U.T @ scale_rows(w, Y)
    first = w.sum() - np.trace(A)
    second = w @ w - 2 * np.trace(B) + np.sum(A * A.T)
    third = np.sum(w**3) - 3 * np.einsum("i,ij,ij->", w**2, U, Y) + np.sum((3 * B - A @ A) * A.T)
    if not (first > 1e-6 * w.sum() and min(second, third) > 0):  # other terms span its columns
        return NO_TEST
    weight, df = third / second, second**3 / third**2
    shift = first - weight * df
    # The shift is the limit of a small weight on many df, which an estimated scale can divide.
    small = 1e-3 * weight
    p_value = chi_square_sum_tail(
        total, [weight, small], [df, shift / small], df_resid=model.test_df
    )
    return reported(total, p_value, float(block.size), model.test_df)


def _held_root(model: FittedModel, tested: Block | None) -> Floats:
    """The root of V times that of the penalty on the smooths and the `tested` term."""
    penalty = model.penalty.copy()
    for block in model.design.blocks:
        if block.kind == "random" and block is not tested:
            penalty[model.design.slices[block.label]] = 0
    rows = np.flatnonzero(penalty)
    return scale_rows(np.sqrt(penalty[rows]), model.estimate.inverse.root[rows])
