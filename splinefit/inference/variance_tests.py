"""Tests of penalized coefficients that stay valid when the penalty shrinks them to nothing.

They rest on the coefficients' `Score`, which does not depend on their own smoothing parameters.
"""

import math
from collections.abc import Sequence

import numpy as np

from splinefit.arrays import Floats
from splinefit.fitting.model import FittedModel
from splinefit.inference.chi_square_sums import chi_square_sum_tail
from splinefit.inference.large_groups import matched_null
from splinefit.inference.satterthwaite import score_df
from splinefit.inference.scores import Score, standardiser
from splinefit.inference.significance import NO_TEST, Significance, chi_square_test, reported
from splinefit.linalg import BlockDiagonal, GroupBlocks
from splinefit.terms.term import Term

_NEGLIGIBLE = 1e-9  # of the largest eigenvalue
_ALIASED = 1e-12  # of a coefficient's information, before the other terms took theirs
_BENDS = (0, 1, 2, 4, 8, 16, 32)
"""How many of the smoothest penalized departures from the null each test takes in."""


def variance_test(model: FittedModel, term: Term) -> Significance:
    """The test of Wood (2013, Biometrika 100, 1005-1010) that a wholly penalized term is zero.

    Under the null b'V^-1 b is a weighted sum of chi-squares. The weights come from the sampling
    covariance of b, in which the other random effects vary too.
    """
    n_active = int(model.posterior.active[model.design.slices[term.label]].sum())
    ref_df = _random_rank(model, term) if term.is_random else n_active
    if ref_df == 0:
        return NO_TEST
    if (matched := matched_null(model, term)) is not None:
        total, weights, dfs = matched
    else:
        total, weights = _exact_null(model, [term], _random_penalty(model))
        dfs = np.ones_like(weights)
    p_value = chi_square_sum_tail(total, weights, dfs, df_resid=model.test_df)
    return reported(total, p_value, float(ref_df), model.test_df)


def fixed_smoothness_test(model: FittedModel, terms: Sequence[Term]) -> Significance:
    """The same test for terms whose df were fixed before the response was seen.

    The test of an estimated smooth is too cautious for these, since its Bayesian covariance allows
    for a bias that a flat curve does not have. The statistic is scaled to have the df as its mean.
    """
    total, weights = _exact_null(model, terms, model.posterior.penalty)
    p_value = chi_square_sum_tail(total, weights, np.ones_like(weights), df_resid=model.test_df)
    df = sum(map(model.edf_of, terms))
    return reported(total * df / float(weights.sum()), p_value, df, model.test_df)


def _exact_null(
    model: FittedModel, terms: Sequence[Term], varying: BlockDiagonal
) -> tuple[float, Floats]:
    """b'V^-1 b, and the weights of its chi-squares if other coefficients are `varying`."""
    score = Score.of(model, terms)
    weights = np.linalg.eigvalsh(score.R @ score.covariance(model, varying) @ score.R.T)
    total = float(np.sum((score.R @ score.values) ** 2))
    return total, weights[weights > _NEGLIGIBLE * weights[-1]]


def departure_test(model: FittedModel, terms: Sequence[Term], allowed: Floats) -> Significance:
    """The test that some terms' active coefficients are a combination of the columns of `allowed`.

    A test at the estimated smoothness rejects too often, since the same noise chose it. So this
    one tests the smoothest 1, 2, 4, ... departures, as in Neyman's smooth test, and joins the
    p-values by the Cauchy rule (Liu and Xie 2020, JASA 115, 393-402), which allows for their
    dependence. Half of the weight goes to all the terms together, and half to each alone.
    """
    score = Score.of(model, terms)
    information = score.information(model)
    penalties = model.posterior.penalties
    before = model.posterior.information.diagonal()[score.at] * penalties.is_penalized[score.at]
    is_left = information.diagonal() > _ALIASED * before
    is_kept = np.outer(is_left, is_left)
    information = information * is_kept
    W = standardiser(information)
    values, columns = score.values @ W, W.T @ information
    roughness = _comparable_roughness(penalties.roughness[:, score.at], information)
    null = _span(columns @ allowed)
    robust = W.T @ score.covariance(model, model.posterior.penalty) @ W if model.is_robust else None

    def test_along(axes: Floats) -> Significance:
        if robust is None:
            total = float(np.sum((values @ axes) ** 2))
            df = score_df(model, score.adjusted, W @ axes)
            return chi_square_test(total, float(axes.shape[1]), df)
        return _hotelling_test(values @ axes, axes.T @ robust @ axes, model.test_df)

    def test_of(chosen: Sequence[Term]) -> Significance:
        own = np.isin(score.at, model.design.positions(chosen))
        nested = _smoothest_first(null, columns[:, own], roughness[own])
        return cauchy_rule([test_along(axes) for axes in nested if axes.shape[1]])

    if len(terms) == 1:
        return test_of(terms)
    return cauchy_rule([test_of(terms), cauchy_rule([test_of([term]) for term in terms])])


def _smoothest_first(null: Floats, columns: Floats, roughness: Floats) -> list[Floats]:
    """Orthonormal bases for more and more of what `columns` add to `null`.

    The columns that no penalty touches are in every one, and the first has only those.
    """
    is_free = roughness == 0
    free = _span(np.hstack([null, columns[:, is_free]]))
    added = np.linalg.svd(free - null @ (null.T @ free), full_matrices=False)[0]
    added = added[:, : free.shape[1] - null.shape[1]]
    rough = columns[:, ~is_free] / np.sqrt(roughness[~is_free])
    bends, sizes, _ = np.linalg.svd(rough - free @ (free.T @ rough), full_matrices=False)
    bends = bends[:, sizes**2 > _NEGLIGIBLE]
    counts = np.unique(np.minimum(_BENDS, bends.shape[1]))
    return [np.hstack([added, bends[:, :count]]) for count in counts]


def _hotelling_test(values: Floats, covariance: Floats, df: float | None) -> Significance:
    """That `values` have mean zero, where their covariance is estimated on `df`.

    This is the adjusted Wald test of Korn and Graubard (1990, Am. Stat. 44, 270-276).
    """
    standard = values @ standardiser(covariance)
    total, rank = float(standard @ standard), len(standard)
    if df is None:
        return chi_square_test(total, float(rank), None)
    if rank < len(values) or rank > df:
        return NO_TEST
    return chi_square_test(total * (df - rank + 1) / df, float(rank), df - rank + 1)


def _comparable_roughness(penalties: Floats, information: Floats) -> Floats:
    """Their sum, with each as strong as the data on its best determined coefficient."""
    ratios = information.diagonal() / np.where(penalties > 0, penalties, np.inf)
    return np.maximum(ratios.max(axis=1), 0) @ penalties


def _span(columns: Floats) -> Floats:
    """An orthonormal basis."""
    lengths = np.linalg.norm(columns, axis=0)
    units = columns[:, lengths > 0] / lengths[lengths > 0]
    vectors, sizes, _ = np.linalg.svd(units, full_matrices=False)
    return vectors[:, sizes > 1e-7]


def cauchy_rule(tests: Sequence[Significance]) -> Significance:
    """The strongest of some dependent tests, with the p-value of the Cauchy rule for them all."""
    tests = [test for test in tests if test is not NO_TEST]
    if not tests:
        return NO_TEST
    p_values = np.clip([test.p_value for test in tests], 1e-300, 0.99)
    combined = math.atan2(1, np.mean(1 / np.tan(np.pi * p_values))) / math.pi
    strongest = tests[int(np.argmin(p_values))]
    return Significance(strongest.statistic, combined, strongest.ref_df)


def _random_penalty(model: FittedModel) -> BlockDiagonal:
    return model.posterior.penalty.only(model.design.marks(model.design.random))


def _random_rank(model: FittedModel, term: Term) -> int:
    """The coefficients that have rows, less the unpenalized columns that they span.

    A group's observed information may be negative, as when its counts may all be structural zeros.
    """
    found, own = model.posterior, model.design.slices[term.label]
    free = np.flatnonzero(found.active & ~found.penalties.is_penalized)
    values, vectors = np.linalg.eigh(found.information.blocks_at(own, term.width).values.T)
    sizes = np.abs(values)
    has_rows = sizes > 1e-11 * sizes.sum(axis=1, keepdims=True)
    axes = GroupBlocks((vectors / np.sqrt(np.where(has_rows, sizes, np.inf))[:, None]).T)
    lengths = np.sqrt(np.abs(found.information.diagonal()[free]))
    spanned = axes.times(found.information.entries(own, free)) / lengths
    taken = (spanned.T * np.sign(values).T.ravel()) @ spanned
    left = found.information.entries(free) / np.outer(lengths, lengths) - taken
    return int(has_rows.sum() - np.sum(np.abs(np.linalg.eigvalsh(left)) < 1e-8))
