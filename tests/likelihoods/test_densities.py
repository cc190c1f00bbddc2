"""A formula for each parameter of a distribution."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import splinefit as sf
from splinefit.likelihoods.densities.differences import Stencil
from splinefit.sklearn import GAMRegressor

ZIP, ZINB = "zero_inflated_poisson", "zero_inflated_negative_binomial"


@pytest.fixture(scope="module")
def r(r_values):
    return r_values("distributions")


@pytest.fixture(scope="module")
def data(r):
    return pd.DataFrame(r["data"])


@pytest.fixture(scope="module")
def inflated(data):
    return sf.gam(["visits ~ x + offset(log(t))", "zero ~ x + z"], data, family=ZINB)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_differences_give_the_derivatives_in_any_unit(unit):
    rng = np.random.default_rng(0)
    eta = np.array([unit * rng.normal(1e4, 1, 50), np.log(unit) + rng.normal(0, 1, 50)])
    y = eta[0] + (sigma := np.exp(eta[1])) * rng.normal(size=50)
    z = (y - eta[0]) / sigma

    def log_density(at, rows):
        return -(((y[rows] - at[0]) * np.exp(-at[1])) ** 2) / 2 - at[1]

    stencil = Stencil(log_density, eta, [True, False])
    (first, second), (third, fourth) = stencil.first_and_second(), stencil.third_and_fourth()
    assert_allclose([first[0] * sigma, second[0, 1] * sigma], [z, -2 * z], atol=1e-6)
    assert_allclose([third[0, 1, 1] * sigma, third[1, 1, 1]], [4 * z, 4 * z**2], atol=5e-3)
    assert_allclose(fourth[0, 1, 0, 1] * sigma**2, -4, atol=5e-3)


@pytest.mark.parametrize(
    "family",
    ["box_cox_normal", "box_cox_t", "gamma", "inverse_gaussian", "negative_binomial"],
)
def test_it_reaches_the_maximum_that_gamlss_does(family, data, r):
    response, theirs = "count" if family == "negative_binomial" else "size", r["gamlss"][family]
    fit = sf.gam([f"{response} ~ x", "~ z"], data, family=family, link="log")
    assert fit.llf == pytest.approx(theirs["llf"], abs=1e-4)
    assert_allclose(fit.predict(data[:4], parameter="mu"), theirs["mu"], rtol=1e-3)
    expected = np.transpose([theirs["median"], theirs["upper"]])
    assert_allclose(fit.quantiles(data[:4], [0.5, 0.9]), expected, rtol=1e-3)
    if family.startswith("box_cox"):
        assert_allclose(fit.predict(data[:4]), theirs["median"], rtol=1e-3)


def test_beta_regression_with_a_precision(data):
    fit = sf.gam(["share ~ x", "phi ~ z"], data, family="beta")

    def loss(b):
        mu, phi = special.expit(b[0] + b[1] * data.x), np.exp(b[2] + b[3] * data.z)
        return -stats.beta.logpdf(data.share, mu * phi, (1 - mu) * phi).sum()

    assert_allclose(fit.params, optimize.minimize(loss, np.ones(4)).x, atol=1e-4)


def test_a_t_with_a_formula_for_sigma(data):
    fit, y = sf.gam(["log(size) ~ x", "~ z"], data, family="student_t", method="ML"), data["size"]

    def loss(b):
        at = b[4], b[0] + b[1] * data.x, np.exp(b[2] + b[3] * data.z)
        return -stats.t.logpdf(np.log(y), *at).sum()

    best = optimize.minimize(loss, [1, 1, -2, 0, 4]).x
    assert_allclose([*fit.params, fit.family.nu], best, atol=3e-3)


@pytest.mark.parametrize("family", [ZIP, ZINB])
def test_zero_inflation_is_that_of_pscl(family, data, r):
    fit = sf.gam(["visits ~ x + offset(log(t))", "zero ~ z"], data, family=family)
    assert fit.llf == pytest.approx(r[family]["llf"], abs=1e-6)
    assert_allclose(fit.params[:4], r[family]["params"], atol=1e-4)
    assert_allclose(fit.bse[:4], r[family]["bse"], rtol=1e-3)
    assert_allclose(fit.predict(data[:4]), r[family]["mean"], rtol=1e-4)


def test_gammals_is_that_of_mgcv(data, r):
    fit = sf.gam(["wave ~ s(x, k=6)", "~ s(z, k=6)"], data, family="gammals")
    for k, name in enumerate(["mu", "phi"]):
        ours = fit.predictions(data[:4], scale="link", parameter=name)
        assert_allclose(ours.estimate, r["gammals"]["estimate"][k], atol=2e-3)
        assert_allclose(ours.std_error, r["gammals"]["std_error"][k], rtol=5e-3)


def test_formulas_go_by_name_or_by_position(data):
    named = sf.gam(["nu ~ x", "size ~ x", "sigma ~ z"], data, family="box_cox_normal")
    placed = sf.gam(["size ~ x", "~ z", "~ x"], data, family="box_cox_normal")
    pd.testing.assert_series_equal(named.params, placed.params)
    for formulas, message in [
        (["size ~ x", "sigam ~ z"], "sigma"),
        (["size ~ x", "nu ~ z", "nu ~ x"], "two formulas"),
    ]:
        with pytest.raises(sf.SplinefitError, match=message):
            sf.gam(formulas, data, family="box_cox_normal")


def test_questions_are_about_the_whole_mean(inflated, data):
    def mean(b, rows):
        mu = rows.t * np.exp(b[0] + b[1] * rows.x)
        return (mu * special.expit(-b[2] - b[3] * rows.x - b[4] * rows.z)).to_numpy()

    def assert_by_delta_method(table, function):
        b = inflated.params.to_numpy()
        gradient = optimize.approx_fprime(b, function)
        error = np.sqrt(gradient @ inflated.cov_params().to_numpy() @ gradient)
        assert_allclose(table[["estimate", "std_error"]].iloc[0], [function(b), error], rtol=1e-4)

    row = pd.DataFrame({"x": [0.3], "z": 0.6, "t": 2})
    held = {"given": {"z": 0.6, "t": 2}, "scale": "response"}
    for table in (inflated.predictions(row), inflated.curve("x", 0.3, **held)):
        assert_by_delta_method(table, lambda b: mean(b, row)[0])
    assert_by_delta_method(
        inflated.slopes("x", 0.3, **held),
        lambda b: (mean(b, row.assign(x=0.301)) - mean(b, row.assign(x=0.299)))[0] / 0.002,
    )
    assert_by_delta_method(
        inflated.contrast("z", 0.9, 0.1, scale="response", average=True),
        lambda b: np.mean(mean(b, data.assign(z=0.9)) - mean(b, data.assign(z=0.1))),
    )
    assert_allclose(inflated.fittedvalues, mean(inflated.params.to_numpy(), data))
    assert inflated.simulate(row, size=20_000).mean(axis=None) == pytest.approx(
        inflated.predict(row)[0], rel=0.04
    )
    with pytest.raises(sf.SplinefitError, match="parameter='zero'"):
        inflated.contrast("z")


def test_the_summary_has_sections_for_each_parameter(inflated):
    text = str(inflated.summary())
    titles = ["Terms for mu", "Terms for zero", "for zero, as log odds", "Coefficients for theta"]
    assert sorted(titles, key=text.index) == titles


def test_no_zeros_leave_the_poisson_fit(data):
    rows = data[data["count"] > 0]
    fit = sf.gam("count ~ s(x, k=5)", rows, family=ZIP)
    plain = sf.gam("count ~ s(x, k=5)", rows, family="poisson")
    assert fit.converged
    assert any("zero is 0 in effect" in note for note in fit.notes)
    ours, theirs = (own.predictions(rows[:5], interval="prediction") for own in (fit, plain))
    assert_allclose(ours, theirs, rtol=2e-3)
    assert fit.draws(rows[:1]).std(axis=1).iloc[0] == pytest.approx(ours.std_error.iloc[0], 0.1)


@pytest.mark.parametrize("family", ["gamma", "box_cox_normal"])
def test_a_constant_stretch_gives_a_finite_fit_and_a_warning(family, data):
    rows = data.assign(g=data.x < 0.2, y=data["size"].where(data.x >= 0.2, 3.0))
    with pytest.warns(sf.FitWarning, match="runs to zero"):
        fit = sf.gam(["y ~ g", "~ g"], rows, family=family, link="log")
    assert np.isfinite(fit.params).all()


def test_checks_name_these_models(data):
    def remedies(formula, **options):
        return str(sf.gam(formula, data, **options).check())

    assert ZIP in remedies("visits ~ x + offset(log(t))", family="poisson")
    assert ZINB in remedies("visits ~ x + offset(log(t))", family=ZIP)
    assert "phi ~ s(z)" in remedies("wave ~ s(x) + z", family="gamma", link="log")


@pytest.mark.filterwarnings("ignore:Beyond the training range")
def test_cross_validation_compares_whole_distributions(data):
    models = ["log(wave) ~ x", ["log(wave) ~ x", "sigma ~ poly(z, 3)"]]
    table = sf.cross_validate(models, data, groups="t", folds="loo")
    for model, error in zip(models, table.error, strict=True):
        losses = []
        for t in (1, 2, 3):
            fit, held = sf.gam(model, data[data.t != t]), data[data.t == t]
            sigma = fit.scale**0.5 if model is models[0] else fit.predict(held, parameter="sigma")
            losses += list(-2 * stats.norm.logpdf(np.log(held.wave), fit.predict(held), sigma))
        assert error == pytest.approx(np.mean(losses))


def test_the_regressor_takes_several_formulas(data):
    model = GAMRegressor(["x", "zero ~ z"], family=ZIP).fit(data[["x", "z"]], data.visits)
    fit = sf.gam(["visits ~ x", "zero ~ z"], data, family=ZIP)
    assert_allclose(model.predict(data[["x", "z"]]), fit.predict(data))
