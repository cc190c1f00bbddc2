"""Tests of terms against mgcv's, and tail probabilities against exact series."""

import numpy as np
import pytest
from scipy import special, stats

from splinefit.inference.chi_square_sums import chi_square_sum_tail
from splinefit.inference.significance import smooth_test, wald_test


def close(expected, rel=1e-8):
    return pytest.approx(expected, rel=rel, abs=0)


def plain_tail(x, df, df_resid):
    if df_resid is None:
        return special.chdtrc(df, x)
    if x < 1e-6 * df_resid:  # there the fdtrc of SciPy 1.16 loses its digits
        return special.betaincc(df / 2, df_resid / 2, x / (x + df_resid))
    return special.fdtrc(df, df_resid, x / df)


def two_weight_tail(x, small, dfs, df_resid):
    """chi2(m) / small is a chi2(m + 2K), with K negative binomial."""
    k = np.arange(int((2000 + 2 * dfs[0]) / small))
    return stats.nbinom.pmf(k, dfs[0] / 2, small) @ plain_tail(
        x / small, sum(dfs) + 2 * k, df_resid
    )


@pytest.mark.parametrize("df_resid", [None, 1.5, 30, 1e6])
@pytest.mark.parametrize("dfs", [(1, 1), (0.2, 0.05), (7, 1), (1, 3000), (800.5, 2.5)])
def test_tail_of_two_weights(dfs, df_resid):
    mean, sd = dfs[0] + 0.3 * dfs[1], np.sqrt(2 * dfs[0] + 0.18 * dfs[1])
    for x in [1e-9, mean / 2, mean, mean + 3 * sd, mean + 20 * sd + 200]:
        found = chi_square_sum_tail(x, [5, 1.5], dfs, df_resid=df_resid)
        assert found == close(two_weight_tail(x / 5, 0.3, dfs, df_resid))
        found = chi_square_sum_tail(x, [1, 0.3], dfs, df_resid=df_resid)
        assert found == close(two_weight_tail(x, 0.3, dfs, df_resid))


def test_tail_of_thousands_of_weights():
    found = chi_square_sum_tail(2400, np.repeat([1, 0.5, 0, -1e-18], [1000, 2000, 5, 5]), 1)
    assert found == close(two_weight_tail(2400, 0.5, (1000, 2000), None))


@pytest.mark.parametrize("df_resid", [None, 10])
def test_tail_at_the_extremes(df_resid):
    def tail(x, weights=(1, 0.5)):
        return chi_square_sum_tail(x, weights, 1, df_resid=df_resid)

    assert [tail(x) for x in [-1, 0, 1e-320, 1e300, np.inf]] == [1, 1, 1, 0, 0]
    assert (tail(1, []), tail(1, [0])) == (0, 0)
    assert tail(50, [1, 1e-200]) == close(plain_tail(50, 1, df_resid))
    assert np.isnan(tail(np.nan))


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_against_mgcv(r_values, family):
    def arrays(term, *names):
        return [np.array(term[name]) for name in ("coefficients", "covariance", *names)]

    fit = r_values("significance")[family]
    for term in fit["smooths"]:
        found = smooth_test(*arrays(term, "gram"), rank=term["rank"], df_resid=term["df_resid"])
        assert found.p_value == pytest.approx(term["p_value"], abs=2e-5)  # mgcv's own accuracy
        assert found.ref_df == close(term["ref_df"])
        # mgcv reports the statistic for one sign of the cross term, which is at most this large.
        assert found.statistic == close(term["statistic"], 0.15)
    term = fit["factor"]
    b, V = arrays(term)
    found = wald_test(b, np.linalg.cholesky(V), V[:, :0], df_resid=term["df_resid"])
    assert vars(found) == close({name: term[name] for name in vars(found)}, 1e-6)


@pytest.fixture
def term():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 6))
    covariance = np.linalg.inv(X.T @ X + np.diag(8.0 ** np.arange(6)))
    return covariance @ X.T @ (rng.normal(size=40) + X[:, 0] / 2), covariance, X.T @ X


@pytest.mark.parametrize("rank", [0.2, 1, 1.4, 3.7, 6, 6.5])
def test_smooth_test_ignores_the_parameterisation(term, rank):
    b, V, G = term
    expected = smooth_test(b, V, G, rank=rank, df_resid=30)
    assert expected.ref_df == close(np.clip(rank, 1, 6))
    mixing = np.random.default_rng(1).normal(size=(6, 8))
    for A in [mixing[:, :6], mixing, np.eye(6, 7)]:  # the wide ones add redundant columns
        units = np.logspace(-9, 9, A.shape[1])
        A, inverse = A * units, np.linalg.pinv(A) / units[:, None]
        found = smooth_test(
            inverse @ b, inverse @ V @ inverse.T, A.T @ G @ A, rank=rank, df_resid=30
        )
        assert vars(found) == close(vars(expected), 1e-7)


def test_smooth_test_is_continuous_in_the_rank_and_ends_at_wald(term):
    b, V, _ = term
    below, at, above = (smooth_test(*term, rank=3 + d, df_resid=None) for d in (-1e-12, 0, 1e-12))
    assert [below.p_value, above.p_value] == close([at.p_value] * 2)
    assert smooth_test(*term, rank=6, df_resid=None).statistic == close(b @ np.linalg.solve(V, b))


def test_wald_test_with_bad_scales(term):
    b, V, _ = term
    units = np.logspace(-20, 20, 6)
    found = wald_test(b * units, units[:, None] * np.linalg.cholesky(V), V[:, :0], df_resid=9)
    f = b @ np.linalg.solve(V, b) / 6
    assert (found.statistic, found.p_value, found.ref_df) == close((f, stats.f.sf(f, 6, 9), 6))


def test_a_term_without_variance_has_no_p_value():
    b, V = np.zeros(2), np.zeros((2, 2))
    for found in [
        wald_test(b[:0], V[:0], V[:0, :0], df_resid=5),
        smooth_test(b, V, V, rank=0, df_resid=None),
    ]:
        assert np.isnan(found.p_value)
        assert found.ref_df == 0
