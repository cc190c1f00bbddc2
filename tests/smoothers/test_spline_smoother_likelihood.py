import numpy as np
import pytest
from scipy.special import expit

from splinefit.errors import FitWarning, collecting_notes
from splinefit.likelihoods import response_model
from splinefit.smoothers.spline import fit_spline

BINOMIAL = response_model("binomial", None)


@pytest.fixture
def events():
    rng = np.random.default_rng(2)
    x = rng.integers(0, 60, 150) / 10
    return x, (rng.random(150) < expit(2 * np.sin(x))).astype(float)


@pytest.mark.parametrize(
    ("family", "link", "method"),
    [
        ("gaussian", None, "REML"),
        ("binomial", None, "REML"),
        ("binomial", None, "GCV"),
        ("gamma", "log", "GCV"),
    ],
)
def test_agrees_with_mgcv(wage, r_values, family, link, method):
    values = r_values("spline_smoother")
    at, expected = np.array(values["at"]), values[family][method]
    y = wage["wage"] > 150 if family == "binomial" else wage["wage"]
    fit = fit_spline(wage["age"], y, method=method, model=response_model(family, link))
    assert fit.converged
    assert fit.df == pytest.approx(expected["df"], abs=0.01)
    assert fit.deviance == pytest.approx(expected["deviance"], rel=1e-5)
    assert np.abs((fit.curve.evaluate(at) - expected["link"]) / expected["std_error"]).max() < 0.01
    np.testing.assert_allclose(fit.std_errors(at), expected["std_error"], rtol=0.003)


@pytest.mark.parametrize("df", [2, 4, 12])
def test_the_fit_is_the_smooth_of_its_own_working_response(events, df):
    x, y = events
    fit = fit_spline(x, y, df=df, model=BINOMIAL)
    eta, p = fit.linear_predictor, expit(fit.linear_predictor)
    again = fit_spline(x, eta + (y - p) / (p * (1 - p)), p * (1 - p), lam=fit.lam)
    np.testing.assert_allclose(again.linear_predictor, eta, atol=1e-7)
    assert again.df == pytest.approx(df, abs=1e-5)
    assert (fit.scale, fit.converged) == (1, True)


def test_proportions_with_weights_equal_their_rows(events):
    x, y = events
    distinct, group, trials = np.unique(x, return_inverse=True, return_counts=True)
    shares = np.bincount(group, y) / trials
    grouped = fit_spline(distinct, shares, trials, method="REML", model=BINOMIAL)
    rows = fit_spline(x, y, method="REML", model=BINOMIAL)
    np.testing.assert_allclose(grouped.linear_predictor[group], rows.linear_predictor, atol=1e-4)


def test_the_loocv_shortcut_is_near_real_refits(events):
    x, y = events
    fit = fit_spline(x, y, method="LOOCV", model=BINOMIAL)
    eta = np.array(
        [
            fit_spline(x, y, others, lam=fit.lam, model=BINOMIAL).linear_predictor[row]
            for row, others in enumerate(1 - np.eye(len(x)))
        ]
    )
    deviance = 2 * np.mean(np.logaddexp(0, eta) - y * eta)
    assert fit.path.score.min() == pytest.approx(deviance, rel=0.003)
    assert fit.deviance / len(x) < 0.96 * deviance


@pytest.mark.parametrize("options", [{}, {"method": "REML"}, {"df": 4}, {"lam": 1}])
@pytest.mark.parametrize("tied", [False, True])
def test_separation_is_warned_of(options, tied):
    x, y = np.arange(40.0), np.repeat([0, 1], 20)
    x[20] -= tied
    with pytest.warns(FitWarning, match="separates"):
        fit = fit_spline(x, y, model=BINOMIAL, **options)
    assert not fit.converged
    assert np.isfinite(fit.linear_predictor).all()
    assert np.isfinite(fit.std_errors(x)).all()


@pytest.mark.parametrize("method", ["GCV", "LOOCV", "REML"])
def test_separation_by_a_curve_is_warned_of(method):
    x = np.arange(60.0)
    with pytest.warns(FitWarning, match="separates|still falling"):
        fit_spline(x, np.abs(x - 30) < 10, method=method, model=BINOMIAL)


def test_halving_keeps_the_means_valid():
    x = np.arange(1.0, 41)
    y = np.exp(x / 5) * np.random.default_rng(0).gamma(2, 0.5, 40)
    with collecting_notes():
        fit = fit_spline(x, y, df=2, model=response_model("gamma", "inverse"))
    assert fit.converged
    # The score equations of a canonical link.
    np.testing.assert_allclose(np.vander(x, 2).T @ (y - 1 / fit.linear_predictor), 0, atol=1e-3)


def test_ubre_is_not_drawn_to_a_curve_that_separates_untied_rows():
    rng = np.random.default_rng(0)
    x = rng.random(200)
    fit = fit_spline(x, rng.random(200) < expit(2 * np.sin(8 * x)), model=BINOMIAL)
    assert fit.method == "UBRE"
    assert 4 < fit.df < 12
