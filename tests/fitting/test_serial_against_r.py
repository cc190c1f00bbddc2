"""AR(1) errors against nlme's gls and lme, and mgcv's gamm and bam."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf

WITHIN = sf.AR1(time="t", by="id")


@pytest.fixture(scope="module")
def r(r_values):
    return r_values("serial")


@pytest.fixture(scope="module")
def data(r):
    return pd.DataFrame(r["data"])


@pytest.mark.parametrize(
    ("name", "formula", "options"),
    [
        ("gaps", "y ~ ns(x, 3) + t", {"correlation": WITHIN}),
        ("rows", "y ~ ns(x, 3) + t", {"correlation": sf.AR1(by="id")}),
        ("weights", "y ~ ns(x, 3) + t", {"correlation": WITHIN, "weights": "w"}),
        ("negative", "swing ~ x", {"correlation": WITHIN}),
    ],
)
def test_without_penalties_it_is_gls(r, data, name, formula, options):
    fit, expected = sf.gam(formula, data, **options), r["gls"][name]
    assert fit.correlation.rho == pytest.approx(expected["rho"], abs=1e-4)
    assert_allclose(fit.params, expected["params"], atol=1e-4)
    assert_allclose(fit.bse, expected["bse"], rtol=5e-4)
    assert fit.scale == pytest.approx(expected["scale"], rel=5e-4)
    assert_allclose(fit.residuals("whitened")[:30], expected["whitened"], atol=2e-3)
    # R's interval is Wald's on Fisher's z, which the profile nearly is.
    assert_allclose(fit.correlation.conf_int(), expected["interval"], atol=0.01)


def test_ml_gives_the_likelihood_and_its_tests(r, data):
    fit = sf.gam("y ~ ns(x, 3) + t", data, correlation=WITHIN, method="ML")
    assert fit.correlation.rho == pytest.approx(r["ml"]["rho"], abs=1e-4)
    assert (-fit.llf, fit.aic) == pytest.approx((r["ml"]["criterion"], r["ml"]["aic"]), abs=1e-4)
    test = sf.anova(fit.refit("y ~ x"), fit.refit("y ~ x + t")).iloc[1]
    assert (test["df"], test["statistic"]) == pytest.approx((1, r["likelihood_ratio"]), abs=1e-4)


def test_times_that_are_not_whole_give_the_continuous_process(r, data):
    fit = sf.gam("y ~ ns(x, 3) + t", data, correlation=sf.AR1(time="u", by="id"))
    at_one = fit.correlation.rho ** (1 / float(fit.correlation.step))
    assert at_one == pytest.approx(r["continuous"]["rho"], abs=1e-4)
    assert_allclose(fit.bse, r["continuous"]["bse"], rtol=5e-4)


def test_beside_a_random_effect_it_is_lme(r, data):
    fit, expected = sf.gam("y ~ ns(x, 3) + t + (1 | id)", data, correlation=WITHIN), r["mixed"]
    assert fit.correlation.rho == pytest.approx(expected["rho"], abs=2e-4)
    assert_allclose(fit.params[:5], expected["params"], atol=1e-4)
    assert_allclose(fit.bse[:5], expected["bse"], rtol=1e-3)
    assert fit.scale == pytest.approx(expected["scale"], rel=1e-3)
    sd = fit.summary().random_effects.iloc[0]
    assert_allclose(sd[["conf_low", "estimate", "conf_high"]], expected["sd"], rtol=2e-3)


def assert_same_curve(fit, r, expected):
    found = fit.predictions(pd.DataFrame(r["new"]), scale="link", random_effects=False)
    assert fit.converged
    assert fit.correlation.rho == pytest.approx(expected["rho"], abs=5e-4)
    assert_allclose(found["estimate"], expected["estimate"], atol=5e-4)
    assert_allclose(found["std_error"], expected["std_error"], rtol=0.01)


@pytest.mark.parametrize(
    ("family", "formula", "method"),
    [
        ("gaussian", "y ~ s(x, bs='cr') + t + (1 | id)", "REML"),
        ("poisson", "count ~ s(x, bs='cr')", "ML"),
        ("quasipoisson", "count ~ s(x, bs='cr')", "ML"),
    ],
)
def test_it_is_gamm(r, data, family, formula, method):
    fit = sf.gam(formula, data, family=family, method=method, correlation=WITHIN)
    assert_same_curve(fit, r, r["gamm"][family])


@pytest.mark.parametrize("method", ["REML", "GCV"])
def test_with_rho_given_it_is_bam(r, data, method):
    correlation = sf.AR1(by="id", rho=0.4)
    fit = sf.gam("y ~ s(x, bs='cr') + t", data, method=method, correlation=correlation)
    assert_same_curve(fit, r, r["bam"][method])
    assert fit.edf.sum() == pytest.approx(r["bam"][method]["edf"], abs=0.01)
