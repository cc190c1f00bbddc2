"""The tests in a summary: against R, against refitting, and under their null hypotheses."""

import numpy as np
import pytest

import splinefit as sf
from splinefit.designs import grouping

MGCV = {
    "binomial": ("wage > 130 ~ race + s(age) + s(year, k=5)", {"family": "binomial"}),
    "select": ("wage ~ education + s(age) + s(year, k=5)", {"select": True}),
    "random": ("wage ~ s(age) + s(maritl, bs='re') + s(education, bs='re')", {}),
    "random_ml": ("wage ~ age + s(education, bs='re')", {"method": "ML"}),
    "random_binomial": ("wage > 130 ~ s(age) + s(maritl, bs='re')", {"family": "binomial"}),
    "many_levels": ("wage ~ s(age) + s(education, bs='re') + s(cell, bs='re')", {}),
}


@pytest.fixture
def rows(wage):
    return wage[:600].assign(cell=np.arange(1, 601) % 120)


def test_a_linear_model_against_lm(rows, r_values):
    expected = r_values("summary")["linear"]
    summary = sf.gam("wage ~ ns(age, 4) + year + education", rows, weights="age").summary()
    found = summary.terms[["ref_df", "statistic", "p_value"]]
    np.testing.assert_allclose(found, expected["terms"], rtol=1e-7)
    np.testing.assert_allclose(summary.coefficients, expected["coefficients"], rtol=1e-7)
    assert f"adjusted R-squared {expected['r_squared']:.3f}" in str(summary)


@pytest.mark.parametrize("name", MGCV)
def test_against_mgcv(rows, r_values, name):
    (formula, options), expected = MGCV[name], r_values("summary")[name]
    summary = sf.gam(formula, rows, **options).summary()
    is_smooth = summary.terms.index.str.startswith("s(")
    smooths, theirs = summary.terms[is_smooth], np.array(expected["terms"])
    np.testing.assert_allclose(smooths["ref_df"], theirs[:, 1], atol=0.01)
    np.testing.assert_allclose(smooths["p_value"], theirs[:, 3], rtol=0.01, atol=5e-5)
    if expected["factors"]:
        found = summary.terms.loc[~is_smooth, ["ref_df", "statistic", "p_value"]]
        np.testing.assert_allclose(found, expected["factors"], rtol=0.01)
    sd = np.array(expected["sd"])[: len(smooths)][smooths["basis"].str.startswith("random")]
    is_zero = sd[:, 1] < 1e-6
    np.testing.assert_allclose(summary.random_effects[~is_zero], sd[~is_zero], rtol=1e-3)
    assert summary.random_effects["conf_low"][is_zero].isna().all()
    assert f"{expected['explained']:.1%} of the null deviance" in str(summary)


@pytest.mark.parametrize(
    ("name", "formula", "family"),
    [
        ("given_df", "wage ~ s(year, 3) + s(age, 4) + education", "gaussian"),
        ("given_df_binomial", "wage > 130 ~ s(year, 3) + s(age, 4)", "binomial"),
    ],
)
def test_nonlinearity_against_the_gam_package(rows, r_values, name, formula, family):
    found = sf.gam(formula, rows, family=family).summary().terms["p_nonlinear"].dropna()
    np.testing.assert_allclose(np.log(found), np.log(r_values("summary")[name]), rtol=0.02)


@pytest.mark.parametrize(
    ("term", "line"),
    [
        ("poly(age, 3)", "age"),
        ("poly(year, 3, raw=True)", "year"),
        ("bs(age, df=6)", "age"),
        ("ns(log(age), 4)", "log(age)"),
        ("piecewise(age, knots=[30, 50], degree=2, continuity=-1)", "age"),
        ("truncated_power(year, knots=[2006])", "year"),
        ("s(age, k=6, fx=True)", "age"),
        ("age + s(age, k=6, fx=True)", "age"),
        ("s(age, by=logwage, k=5, fx=True)", "logwage + logwage:age"),
    ],
)
def test_an_unpenalized_curve_is_tested_as_refitting_would(rows, term, line):
    small, large = (sf.gam(f"wage ~ race + {t}", rows) for t in (line, term))
    expected = sf.anova(small, large)["p_value"].iloc[1]
    assert large.summary().terms["p_nonlinear"].iloc[-1] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    "term",
    ["poly(age, 1)", "bs(age, df=3, degree=0)", "s(age, bs='cc', period=100)", "te(age, year)"],
)
def test_no_test_of_straightness_where_it_has_no_meaning(rows, term):
    assert sf.gam(f"wage ~ {term}", rows).summary().terms["p_nonlinear"].isna().all()


@pytest.mark.parametrize("options", ["", ", bs='cr'", ", bs='ss'", ", m=3", ", bs='ps', m=[2, 1]"])
def test_straightness_ignores_the_slope_and_sees_a_bend(options):
    rng = np.random.default_rng(1)
    x, noise = rng.uniform(size=150), rng.normal(size=150)

    def p_value(y):
        return sf.gam(f"y ~ s(x{options})", {"x": x, "y": y}).summary().terms["p_nonlinear"].item()

    assert p_value(noise + 30 * x) == pytest.approx(p_value(noise), abs=0.05)
    assert p_value(noise + np.sin(15 * x)) < 1e-4


def test_straightness_is_tested_against_the_roughest_bend_too():
    x = np.arange(200) % 5
    y = np.array([1, -4, 6, -4, 1])[x] / 10 + np.random.default_rng(0).normal(size=200)
    assert sf.gam("y ~ s(x, k=5)", {"x": x, "y": y}).summary().terms["p_nonlinear"].item() < 0.01


def test_a_curve_that_a_factor_repeats_has_no_test_of_straightness(rows):
    terms = sf.gam("wage ~ s(year, k=5) + C(year)", rows).summary().terms
    assert terms["p_nonlinear"].isna().all()


def test_a_local_term_is_tested_whole(rows):
    terms = sf.gam("wage ~ lo(age, span=0.5)", rows).summary().terms
    assert terms["ref_df"].item() > 3
    assert terms["p_nonlinear"].item() < 1e-5


def test_null_hypotheses_are_rejected_at_their_level():
    rng, found = np.random.default_rng(2), []
    for _ in range(600):
        x, z = rng.uniform(size=(2, 80))
        data = {"x": x, "z": z, "y": 2 * z + rng.normal(size=80)}
        terms = sf.gam("y ~ s(x, bs='cr') + s(z, bs='cr')", data).summary().terms
        found.append([terms.loc["s(x)", "p_value"], terms.loc["s(z)", "p_nonlinear"]])
    assert np.mean(np.array(found) < 0.05, axis=0) == pytest.approx([0.05, 0.05], abs=0.02)


def test_a_curve_of_given_df_has_the_exact_null_distribution():
    """The statistic is y'Ay over the scale, for the centred smoother A."""
    rng = np.random.default_rng(4)
    x, y = rng.uniform(size=60), rng.normal(size=60)
    fit = sf.gam("y ~ s(x, 4)", {"x": x, "y": y + x})
    A = np.asarray(fit.smoother().matrix()) - 1 / 60
    noise = rng.normal(size=(60, 40_000))
    residuals = noise - A @ noise - noise.mean(axis=0)
    null = np.sum(noise * (A @ noise), axis=0) * fit.df_resid / np.sum(residuals**2, axis=0)
    total, found = (y + x) @ A @ (y + x) / fit.scale, fit.summary().terms.iloc[0]
    assert [found["statistic"], found["ref_df"]] == pytest.approx([total / 4, 4])
    assert found["p_value"] == pytest.approx(np.mean(null > total), rel=0.1)


def test_an_eliminated_random_effect_is_tested_as_a_dense_one(monkeypatch):
    rng = np.random.default_rng(3)
    g, h, x = rng.integers(150, size=700), rng.integers(6, size=700), rng.uniform(size=700)
    y = np.sin(5 * x) + 0.3 * rng.normal(size=150)[g] + h % 2 + rng.normal(size=700)
    arguments = "y ~ s(x) + s(h, bs='re') + s(g, bs='re')", {"y": y, "x": x, "g": g, "h": h}
    eliminated = sf.gam(*arguments).summary().terms.drop(columns="basis")
    monkeypatch.setattr(grouping, "ELIMINATED_FROM", 1000)
    dense = sf.gam(*arguments).summary().terms.drop(columns="basis")
    np.testing.assert_allclose(eliminated, dense, rtol=0.02)
