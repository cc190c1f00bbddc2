import subprocess
import sys
from decimal import Decimal, localcontext

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from splinefit.errors import FitWarning, SplinefitError, collecting_notes
from splinefit.smoothers.spline import chain, fit_spline

METHODS = ["GCV", "LOOCV", "REML"]
AT = np.array([-4, 0.05, 1.234, 3.3, 5, 7.77, 9.9, 15])


@pytest.fixture
def sample():
    """Unsorted rows with ties, and with zero weights, one of them at the largest x."""
    rng = np.random.default_rng(3)
    x = np.append(rng.integers(0, 40, 59) / 4, 11)
    weights = rng.uniform(0.5, 3, 60)
    weights[[4, 9, -1]] = 0
    return x, np.sin(x) + 0.3 * rng.standard_normal(60), weights


class Dense:
    """The textbook solution, in the basis of cardinal natural splines."""

    def __init__(self, x, weights, lam):
        self.knots = np.unique(x[weights > 0])
        self.cardinal = CubicSpline(self.knots, np.eye(len(self.knots)), bc_type="natural")
        nodes, node_weights = np.polynomial.legendre.leggauss(2)
        half = np.diff(self.knots)[:, None] / 2
        second = self.cardinal((self.knots[:-1, None] + half * (1 + nodes)).ravel(), 2)
        self.penalty = second.T * (half * node_weights).ravel() @ second
        X = self.basis(x)
        self.covariance = np.linalg.inv(X.T * weights @ X + lam * self.penalty)
        self.solver = self.covariance @ X.T * weights
        self.hat = X @ self.solver

    def basis(self, at, derivative=0):
        inside = np.clip(at, self.knots[0], self.knots[-1])
        beyond = (at - inside)[:, None] * self.cardinal(inside, 1) if derivative == 0 else 0
        return self.cardinal(inside, derivative) + beyond


@pytest.mark.parametrize("lam", [0, 1e-13, 1e-7, 1e-3, 1, 1e4])
def test_everything_equals_the_dense_solution(sample, lam):
    x, y, weights = sample
    fit, dense = fit_spline(x, y, weights, lam=lam), Dense(x, weights, lam)
    close = {"rtol": 1e-5, "atol": 1e-7}
    np.testing.assert_allclose(fit.linear_predictor, dense.hat @ y, **close)
    np.testing.assert_allclose(fit.leverage, np.diag(dense.hat), **close)
    assert fit.df_resid == pytest.approx(57 - np.trace(dense.hat))
    assert fit.scale == pytest.approx(weights @ (y - dense.hat @ y) ** 2 / fit.df_resid)
    at = np.append(AT, dense.knots[[0, 5, -1]])
    for derivative in range(3):
        expected = dense.basis(at, derivative) @ dense.solver @ y
        np.testing.assert_allclose(fit.curve.evaluate(at, derivative), expected, **close)
    for derivative in (1, 0):
        B = dense.basis(at, derivative)
        covariance = fit.scale * B @ dense.covariance @ B.T
        errors = np.sqrt(np.diag(covariance))
        np.testing.assert_allclose(fit.std_errors(at, derivative), errors, **close)
    units = np.outer(errors, errors)
    np.testing.assert_allclose(fit.covariance(at) / units, covariance / units, atol=1e-5)
    kernels = fit.posterior.kernels(at)
    np.testing.assert_allclose(kernels, B @ dense.covariance, **close)


def dense_score(method, x, y, weights, lam):
    x, y, weights = (values[weights > 0] for values in (x, y, weights))
    dense, n = Dense(x, weights, lam), len(x)
    residuals = y - dense.hat @ y
    if method == "GCV":
        return np.average(residuals**2, weights=weights) / (1 - np.trace(dense.hat) / n) ** 2
    if method == "LOOCV":
        return np.average((residuals / (1 - np.diag(dense.hat))) ** 2, weights=weights)
    determinants = -np.linalg.slogdet(dense.covariance)[1] - (len(dense.knots) - 2) * np.log(lam)
    return ((n - 2) * np.log(weights @ (y * residuals)) + determinants) / 2


@pytest.mark.parametrize("method", METHODS)
def test_the_path_is_the_criterion_and_the_fit_its_minimum(sample, method):
    fit = fit_spline(*sample, method=method)
    expected = np.array([dense_score(method, *sample, lam) for lam in fit.path.lam])
    constant = fit.path.score[-1] - expected[-1] if method == "REML" else 0
    np.testing.assert_allclose(fit.path.score - constant, expected, rtol=1e-5)
    nearby = [dense_score(method, *sample, fit.lam * factor) for factor in (0.999, 1, 1.001)]
    assert np.argmin(nearby) == 1
    assert nearby[1] <= expected.min() + 1e-9


def test_the_books_loocv_on_wage(wage):
    assert fit_spline(wage["age"], wage["wage"], method="LOOCV").df == pytest.approx(6.8, abs=0.05)


def test_the_lower_of_two_dips_wins():
    x = np.linspace(0, 1, 400)
    y = np.sin(6 * x) + 0.3 * np.sin(250 * x) + 0.2 * np.random.default_rng(0).normal(size=400)
    fit = fit_spline(x, y)
    score = fit.path.score
    assert np.sum((score[1:-1] < score[:-2]) & (score[1:-1] < score[2:])) == 2
    assert fit.df > 60


def test_df_to_lam_and_back(sample):
    most = len(fit_spline(*sample, lam=1).curve.knots)
    for df in (2, 2.00001, 7.5, most - 1e-5, most):
        assert fit_spline(*sample, lam=fit_spline(*sample, df=df).lam).df == pytest.approx(
            df, abs=1e-8
        )
    x, y, weights = sample
    line = np.polyval(np.polyfit(x, y, 1, w=np.sqrt(weights)), AT)
    np.testing.assert_allclose(fit_spline(*sample, df=2).curve.evaluate(AT), line)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("x_unit", "y_unit", "shift"), [(1e-9, 1e-6, 0), (1e15, 1, 1e9)])
def test_units_do_not_matter(sample, method, x_unit, y_unit, shift):
    x, y, weights = sample
    fit = fit_spline(x, y, weights, method=method)
    moved = fit_spline((x + 2000) * x_unit, y * y_unit + shift, weights, method=method)
    assert moved.df == pytest.approx(fit.df, abs=1e-3)
    assert moved.lam == pytest.approx(fit.lam * x_unit**3, rel=1e-3)
    fitted = (moved.linear_predictor - shift) / y_unit
    np.testing.assert_allclose(fitted, fit.linear_predictor, atol=1e-4)
    errors = moved.std_errors((AT + 2000) * x_unit) / y_unit
    np.testing.assert_allclose(errors, fit.std_errors(AT), rtol=1e-3)


def reinsch_in_decimals(x, y, lam):
    """Values and second derivatives from (R + lam Q'Q) gamma = Q'y, with 120 digits."""
    with localcontext(prec=120):
        x, y = (np.array([Decimal(value) for value in values]) for values in (x, y))
        lam, h, m = Decimal(lam), np.diff(x), len(x) - 2
        low, high = 1 / h[:-1], 1 / h[1:]
        mid = -low - high
        band0 = (h[:-1] + h[1:]) / 3 + lam * (low**2 + mid**2 + high**2)
        band1 = [*(h[1:-1] / 6 + lam * (mid[:-1] * low[1:] + high[:-1] * mid[1:])), 0, 0]
        band2 = [*(lam * high[:-2] * low[2:]), 0, 0]
        band0, right = [*band0, 0, 0], [*np.diff(np.diff(y) / h), 0, 0]
        for i in range(m):
            one, two = band1[i] / band0[i], band2[i] / band0[i]
            band0[i + 1] -= one * band1[i]
            band1[i + 1] -= one * band2[i]
            band0[i + 2] -= two * band2[i]
            right[i + 1] -= one * right[i]
            right[i + 2] -= two * right[i]
        gamma = [0] * (m + 3)
        for i in reversed(range(m)):
            gamma[i + 1] = (right[i] - band1[i] * gamma[i + 2] - band2[i] * gamma[i + 3]) / band0[i]
        gamma = np.array(gamma[:-1])
        values = y - lam * np.diff(np.diff(gamma) / h, prepend=0, append=0)
        return values.astype(float), gamma.astype(float)


@pytest.mark.parametrize("lam", [1e-40, 1e-25, 1e-16, 1e-9, 1e-3, 1e6])
def test_nearly_tied_x_lose_no_accuracy(lam):
    rng = np.random.default_rng(5)
    x = np.cumsum(10 ** rng.uniform(-14, -1, 300))
    y = np.sin(4 * x) + rng.standard_normal(300)
    values, second = reinsch_in_decimals(x, y, lam)
    curve = fit_spline(x, y, lam=lam).curve
    np.testing.assert_allclose(curve.evaluate(x), values, atol=1e-10)
    np.testing.assert_allclose(curve.evaluate(x, 2), second, atol=1e-9 * np.abs(second).max())


@pytest.mark.parametrize("method", METHODS)
def test_the_compiled_and_plain_paths_agree(sample, method, monkeypatch):
    def results():
        fit = fit_spline(*sample, method=method)
        given = fit_spline(*sample, lam=0.5)
        parts = given.leverage, given.curve.derivatives, given.covariance(AT)
        return fit.df, np.concatenate([part.ravel() for part in parts])

    plain_df, plain = results()
    monkeypatch.setattr(chain, "MOST_PLAIN_POINTS", 0)
    compiled_df, compiled = results()
    assert compiled_df == pytest.approx(plain_df, abs=1e-3)
    np.testing.assert_allclose(compiled, plain, atol=1e-10)


def test_a_small_fit_does_not_import_numba():
    code = (
        "import sys, numpy as np; from splinefit.smoothers.spline import fit_spline;"
        "x = np.arange(500.0); fit_spline(x, np.sin(x / 50) + np.sin(x**2)).std_errors(x);"
        "sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("method", METHODS)
def test_the_ends_of_the_search_are_reported(method):
    x = np.arange(30.0)
    for y in (np.full(30, 0.1), 1e9 + 0.1 * x, x + (-1) ** x):
        with collecting_notes() as notes:
            assert fit_spline(x, y, method=method).df == pytest.approx(2)
        assert "straight line" in notes[0]
    with pytest.warns(FitWarning, match="still falling"):
        assert fit_spline(x, np.sin(x / 3), method=method).df > 29.9


def test_interpolation_leaves_the_scale_unknown():
    with collecting_notes() as notes:
        fit = fit_spline([1, 2, 4], [3, 1, 2], lam=0)
    np.testing.assert_allclose(fit.linear_predictor, [3, 1, 2])
    assert np.isnan(fit.scale)
    assert "unknown" in notes[0]


def test_a_missing_point_gives_nan(sample):
    fit, at = fit_spline(*sample, df=5), np.array([np.nan, 2])
    for values in (fit.curve.evaluate(at), fit.curve.evaluate(at, 2), fit.std_errors(at, 1)):
        assert np.isnan(values).tolist() == [True, False]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"df": 1.5}, "from 2 .* to 4"),
        ({"df": 4.5}, "from 2 .* to 4"),
        ({"lam": -1}, "out of range"),
        ({"lam": 1, "df": 3}, "only one"),
        ({"method": "reml"}, "Did you mean 'REML'"),
        ({"weights": [1, 1, -1, 1]}, "negative in 1 row"),
        ({"weights": [1, 0, 0, 1]}, "linear term"),
        ({"y": [1, np.inf, 2, 3]}, "finite"),
        ({"x": [0, 1, 2, 1e200]}, "Rescale"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(SplinefitError, match=message):
        fit_spline(**{"x": [1, 2, 3, 4], "y": [1, 3, 2, 5], **changes})


def test_a_choice_close_to_interpolation_is_warned_of():
    """GCV does this now and then on small samples, however smooth the truth."""
    rough = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        x = rng.random(20)
        with collecting_notes(warn=False) as notes:
            fit = fit_spline(x, np.sin(6 * x) + 0.3 * rng.normal(size=20))
        assert any("give df" in line for line in notes) == (fit.df > 16.4)
        rough += 16.4 < fit.df < 19.9
    assert rough > 0
