"""A formula for sigma beside that of the mean."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import splinefit as sf

FORMULAS = ["spread ~ s(x) + arm", "sigma ~ s(x, bs='cr') + log(w)"]


@pytest.fixture(scope="module")
def data(r_values):
    return pd.DataFrame(r_values("general")["data"])


@pytest.fixture(scope="module")
def fit(data):
    return sf.gam(FORMULAS, data)


@pytest.mark.parametrize("link", ["identity", "log"])
def test_against_mgcv(r_values, data, link):
    expected, fit = r_values("general")["location_scale"][link], sf.gam(FORMULAS, data, link=link)
    new = pd.DataFrame(r_values("general")["new"])
    for k, parameter in enumerate(["mu", "sigma"]):
        found, errors = (
            fit.predictions(new, scale="link", parameter=parameter),
            expected["std_error"],
        )
        assert_allclose((found["estimate"] - expected["estimate"][k]) / errors[k], 0, atol=0.01)
        assert_allclose(found["std_error"], errors[k], rtol=0.01)
    assert fit.edf.sum() == pytest.approx(expected["edf"], abs=0.03)
    assert fit.llf == pytest.approx(expected["llf"], abs=0.03)


def test_a_constant_sigma_is_least_squares(data):
    plain = sf.gam("spread ~ ns(x, 4) + arm", data, weights="w")
    fit = plain.refit([". ~ .", "~ 1"])
    assert_allclose(fit.fittedvalues, plain.fittedvalues)
    assert fit.llf == pytest.approx(plain.llf) and fit.aic == pytest.approx(plain.aic)
    assert np.exp(2 * fit.params["sigma: Intercept"]) == pytest.approx(plain.deviance / fit.nobs)


def test_anova_is_the_likelihood_ratio_test(data):
    plain = sf.gam("spread ~ ns(x, 4)", data)
    fit = plain.refit([". ~ .", "sigma ~ log(w)"], data)
    test = sf.anova(plain, fit).iloc[1]
    assert test["df"] == pytest.approx(1)
    assert test["p_value"] == pytest.approx(stats.chi2.sf(2 * (fit.llf - plain.llf), 1))
    assert fit.drop1().loc["sigma: log(w)", "p_value"] == pytest.approx(test["p_value"])


@pytest.mark.parametrize(("unit", "origin"), [(1e6, 0), (1e-6, 0), (1, 1e9)])
def test_units_of_the_response(fit, data, unit, origin):
    other = sf.gam(FORMULAS, data.assign(spread=data["spread"] * unit + origin))
    assert other.converged
    assert_allclose(other.edf, fit.edf, atol=1e-2)
    sigmas = (own.predict(data, parameter="sigma") for own in (other, fit))
    assert_allclose(np.divide(*sigmas), unit, rtol=1e-3)


def test_prediction_intervals_hold_their_level_among_draws_of_both_parameters(fit, data):
    new, size = data[:5], 200_000
    rng, bounds = np.random.default_rng(0), fit.predictions(new, interval="prediction", level=0.9)
    mu, sigma = (fit.draws(new, size=size, parameter=name).to_numpy() for name in ("mu", "sigma"))
    y = mu + sigma * rng.standard_normal(mu.shape)
    shares = [(y < bounds[[end]].to_numpy()).mean(axis=1) for end in ("pred_low", "pred_high")]
    assert_allclose(shares, np.outer([0.05, 0.95], np.ones(5)), atol=0.003)


def test_questions_about_sigma_are_its_predictions(fit):
    curve = fit.curve("x", [0.2, 0.6], given={"w": 2}, parameter="sigma")
    assert_allclose(curve["estimate"], fit.predict(curve[["x", "w"]], parameter="sigma"))
    ratio = fit.contrast("x", 0.6, 0.2, exponentiate=True, parameter="sigma")["estimate"].item()
    assert ratio == pytest.approx(curve["estimate"][1] / curve["estimate"][0])
    assert fit.effects(parameter="sigma").attrs["effect"] == "sigma ratio"
    assert fit.partial_effect("sigma: s(x)").equals(fit.partial_effect("x", parameter="sigma"))
    assert fit.peak("x", trough=True, parameter="sigma")["estimate"].item() == pytest.approx(
        np.pi / 5, abs=0.05
    )


def test_residuals_are_standardised_by_each_rows_sigma(fit, data):
    expected = (data["spread"] - fit.predict(data)) / fit.predict(data, parameter="sigma")
    for kind in ("deviance", "pearson", "quantile"):
        assert_allclose(fit.residuals(kind), expected, atol=1e-8)
    assert "changing variance" not in set(fit.check().findings["check"])


def test_a_missing_value_in_either_formula_drops_the_row(data):
    fit = sf.gam(FORMULAS, data.assign(w=data["w"].mask(data.index < 3)))
    assert fit.nobs == len(data) - 3
    assert fit.predict({"x": [0.5], "arm": "a"}).notna().all()


def test_an_offset_and_random_effects_in_each_formula(data):
    formulas = ["y ~ ns(x, 3) + (1 + t | id)", "sigma ~ (1 | site) + offset(-log(w) / 2)"]
    fit, weighted = sf.gam(formulas, data), sf.gam([formulas[0], "~ (1 | site)"], data, weights="w")
    assert fit.converged
    assert_allclose(fit.params, weighted.params, atol=1e-3)


def test_a_response_that_is_constant_in_one_level_is_warned_of(data):
    flat = data.assign(spread=data["spread"].mask(data["arm"] == "a", 1.0))
    with pytest.warns(sf.FitWarning) as caught:
        fit = sf.gam(["spread ~ arm", "sigma ~ arm"], flat)
    assert any("sigma runs to zero" in str(warning.message) for warning in caught)
    assert np.isfinite(fit.predict(flat)).all()


@pytest.mark.parametrize(
    ("formulas", "options", "message"),
    [
        ([], {}, "no formula"),
        (["y ~ x", "y ~ t"], {}, "is for the parameter sigma"),
        (["y ~ x", "~ x", "~ x"], {}, "only the parameters 'mu', 'sigma'"),
        (["y ~ x", "sigma ~ y"], {}, "also among the predictors"),
        (["count ~ x", "~ x"], {"family": "poisson"}, "takes one formula"),
        (["y ~ s(x)", "~ x"], {"method": "GCV"}, "GCV is for a model of the mean alone"),
        (["y ~ lo(x)", "~ x"], {}, "is backfitted"),
        (["I(0 * y) ~ x", "~ x"], {}, "response is constant"),
    ],
)
def test_refusals(data, formulas, options, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.gam(formulas, data, **options)


def test_a_parameter_without_a_formula_is_refused(fit, data):
    with pytest.raises(sf.SplinefitError, match="Did you mean 'sigma'"):
        fit.predict(data, parameter="sigm")
    with pytest.raises(sf.SplinefitError, match="'sigma' has no formula"):
        sf.gam("y ~ x", data).curve("x", parameter="sigma")
