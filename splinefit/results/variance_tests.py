"""Tests of penalized coefficients that stay valid when the penalty shrinks them to nothing.

They rest on a term's score u = V^-1 b, from its coefficients b and their Bayesian covariance V.
Unlike b, the score does not depend on the term's own smoothing parameters.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from splinefit.arrays import Floats, Integers
from splinefit.designs.blocks import Block
from splinefit.linalg import scale_rows
from splinefit.results.chi_square_sums import chi_square_sum_tail
from splinefit.results.model import FittedModel
from splinefit.results.significance import NO_TEST, Significance, chi_square_test, reported

_NEGLIGIBLE = 1e-9  # of the largest eigenvalue, or of the information before others took theirs
_BENDS = (1, 2, 4, 8, 16, 32)
"""How many of a curve's smoothest departures from a line each of its tests takes in."""


@dataclass(frozen=True, eq=False)
class _Score:
    """Of a term's active coefficients, at unit scale."""

    at: Integers
    values: Floats
    R: Floats
    """R'R is the coefficients' Bayesian covariance."""
    adjusted: Floats
    """The term's columns less their fit by the other terms, as combinations of all the columns."""

    @classmethod
    def of(cls, model: FittedModel, block: Block) -> "_Score":
        found, own = model.estimate, model.design.slices[block.label]
        at, root = own.start + np.flatnonzero(found.active[own]), found.penalized_inverse.root
        axes, R = np.linalg.qr(root[at].T)
        inverse = linalg.lapack.dtrtri(R)[0]
        adjusted = root @ (axes @ inverse.T)
        adjusted[at] = np.eye(len(at))
        kept = np.flatnonzero(found.active[: len(found.whitening)])
        if len(kept):  # the information is in whitened coordinates
            whitening = found.whitening[np.ix_(kept, kept)]
            adjusted[kept] = linalg.solve_triangular(whitening, adjusted[kept], check_finite=False)
        values = inverse @ (inverse.T @ found.coefficients[at]) / math.sqrt(model.scale)
        return cls(at, values, R, adjusted)

    def covariance(self, model: FittedModel, varying: Floats) -> Floats:
        """Under the null, if other coefficients vary with the precisions in `varying`."""
        varying = varying.copy()
        varying[self.at] = 0
        return self.adjusted.T @ (model.estimate.information.plus_diagonal(varying) @ self.adjusted)


def variance_test(model: FittedModel, block: Block) -> Significance:
    """The test of Wood (2013, Biometrika 100, 1005-1010) that a wholly penalized term is zero.

    Under the null b'V^-1 b is a weighted sum of chi-squares. The weights come from the sampling
    covariance of b, in which the other random effects vary too.
    """
    n_active = int(model.estimate.active[model.design.slices[block.label]].sum())
    ref_df = _random_rank(model, block) if block.kind == "random" else n_active
    if ref_df == 0:
        return NO_TEST
    if block is model.design.eliminated:
        total, weights, dfs = _eliminated_null(model, block)
    else:
        score = _Score.of(model, block)
        total = float(np.sum((score.R @ score.values) ** 2))
        covariance = score.covariance(model, _random_penalty(model))
        weights = np.linalg.eigvalsh(score.R @ covariance @ score.R.T)
        weights = weights[weights > _NEGLIGIBLE * weights[-1]]
        dfs = np.ones_like(weights)
    p_value = chi_square_sum_tail(total, weights, dfs, df_resid=model.test_df)
    return reported(total, p_value, float(ref_df), model.test_df)


def bend_test(model: FittedModel, block: Block, lines: Floats) -> Significance:
    """The test that a penalized curve's coefficients are a combination of the columns of `lines`.

    A test at the estimated smoothness rejects too often, since the same noise chose it. So this
    one tests the smoothest 1, 2, 4, ... bends, as in Neyman's smooth test, and joins the p-values
    by the Cauchy rule (Liu and Xie 2020, JASA 115, 393-402), which allows for their dependence.
    """
    score = _Score.of(model, block)
    values, covariance = score.values, score.covariance(model, model.penalty)
    roughness = block.penalties[0].roughness[score.at - model.design.slices[block.label].start]
    # What the penalty leaves free, such as a quadratic, is smoothest of all.
    units = np.sqrt(np.maximum(roughness, 1e-2 * roughness[roughness > 0].min()))
    before = (model.estimate.information.diagonal()[score.at] / units**2).max()
    along = covariance @ lines
    slopes = along @ np.linalg.pinv(lines.T @ along)
    values, covariance = values - slopes @ (lines.T @ values), covariance - slopes @ along.T
    variances, bends = np.linalg.eigh(covariance / np.outer(units, units))
    least = max(_NEGLIGIBLE * variances[-1], 1e-12 * before)
    order = np.flatnonzero(variances > least)[::-1][: len(values) - lines.shape[1]]
    totals = np.cumsum(((values / units) @ bends[:, order]) ** 2 / variances[order])
    tests = [
        chi_square_test(float(totals[count - 1]), count, model.test_df)
        for count in _BENDS
        if count <= len(totals)
    ]
    if not tests:
        return NO_TEST
    p_values = np.clip([test.p_value for test in tests], 1e-300, 0.99)
    combined = math.atan2(1, np.mean(1 / np.tan(np.pi * p_values))) / math.pi
    strongest = tests[int(np.argmin(p_values))]
    return Significance(strongest.statistic, combined, strongest.ref_df)


def _random_penalty(model: FittedModel) -> Floats:
    blocks = model.design.blocks
    return model.penalty * np.repeat([b.kind == "random" for b in blocks], [b.size for b in blocks])


def _random_rank(model: FittedModel, block: Block) -> int:
    """The levels that have rows, less the unpenalized columns that they span."""
    found, own = model.estimate, model.design.slices[block.label]
    information, counts = found.information, found.information.diagonal()[own]
    free = np.flatnonzero(found.active & (model.penalty == 0))
    mixed = information.border if block is model.design.eliminated else information.corner[own]
    lengths = np.sqrt(information.corner.diagonal()[free])
    mixed = mixed[np.ix_(counts > 0, free)] / lengths
    cosines = information.corner[np.ix_(free, free)] / np.outer(lengths, lengths)
    left = cosines - mixed.T @ scale_rows(1 / counts[counts > 0], mixed)
    return len(mixed) - int(np.sum(np.linalg.eigvalsh(left) < 1e-8))


def _eliminated_null(model: FittedModel, block: Block) -> tuple[float, Floats, Floats]:
    """A large random effect's statistic, weights and their df, in time linear in its levels.

    The weights are the eigenvalues of ``diag(w) - Y U'``. Their first three power sums are enough
    to match the null distribution with a shifted chi-square (Pearson 1959).
    """
    found, own = model.estimate, model.design.slices[block.label]
    root, spread = found.penalized_inverse.root, np.sqrt(found.inverse.tail)
    U, b = root[own] / spread[:, None], found.coefficients[own] / spread
    inner, along = np.eye(U.shape[1]) + U.T @ U, U.T @ b
    total = float(b @ b - along @ np.linalg.solve(inner, along)) / model.scale
    smoothing = model.penalty - _random_penalty(model)
    held = scale_rows(np.sqrt(smoothing[: own.start]), root[: own.start])
    w = found.information.tail * found.inverse.tail
    Y = scale_rows(1 - w, U) + U @ np.linalg.solve(inner, held.T @ held)
    A, B = U.T @ Y, U.T @ scale_rows(w, Y)
    first = w.sum() - np.trace(A)
    second = w @ w - 2 * np.trace(B) + np.sum(A * A.T)
    third = np.sum(w**3) - 3 * np.einsum("i,ij,ij->", w**2, U, Y) + np.sum((3 * B - A @ A) * A.T)
    weight, df = third / second, second**3 / third**2
    shift = first - weight * df
    # The shift is the limit of a small weight on many df, which an estimated scale can divide.
    small = 1e-3 * weight
    return total, np.array([weight, small]), np.array([df, shift / small])
