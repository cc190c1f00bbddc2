"""Random effects in lme4's notation."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import splinefit as sf
from splinefit.designs import grouping

SLOPES = "y ~ ns(x, 3) + t + (1 + t | id)"


@pytest.fixture(scope="module")
def data(r_values):
    return pd.DataFrame(r_values("general")["data"])


@pytest.mark.parametrize("case", range(8))
def test_against_lme4(r_values, data, case):
    formula, expected = list(r_values("general")["mixed"].items())[case]
    fit, bse = sf.gam(formula, data), np.atleast_1d(expected["bse"])
    assert fit.converged
    assert_allclose((fit.params[: len(bse)] - expected["params"]) / bse, 0, atol=2e-3)
    assert_allclose(fit.bse[: len(bse)], bse, rtol=2e-3)
    assert fit.scale == pytest.approx(expected["scale"], rel=1e-3)
    components = np.sort(fit.summary().random_effects["estimate"])
    assert_allclose(components, expected["components"], atol=5e-3)
    new = pd.DataFrame(r_values("general")["new"])
    assert_allclose(fit.predict(new), expected["fitted"], atol=2e-3)


def test_an_intercept_alone_is_the_smooth_of_that_name(data):
    ours, mgcvs = (sf.gam(f"y ~ s(x) + {term}", data) for term in ("(1 | id)", 's(id, bs="re")'))
    assert_allclose(ours.predictions(data), mgcvs.predictions(data))


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_eliminating_the_groups_changes_nothing(data, monkeypatch, family):
    def answers():
        fit = sf.gam("count ~ s(x, k=6) + (1 + t | id)", data, family=family)
        summary, band = fit.summary(), fit.predictions(data[:20])
        tests = summary.terms[["edf", "ref_df", "statistic"]]
        return fit.cov_params(), band, tests, summary.random_effects["estimate"], fit.leverage

    eliminated = answers()
    monkeypatch.setattr(grouping, "ELIMINATED_FROM", 10**6)
    for ours, whole in zip(eliminated, answers(), strict=True):
        assert_allclose(ours, whole, rtol=5e-3, atol=1e-4)


def test_the_origin_and_unit_of_a_slope_do_not_matter(data):
    moved = data.assign(t=1.7e9 + 86_400 * data["t"])
    fit, other = sf.gam(SLOPES, data), sf.gam(SLOPES, moved)
    assert_allclose(other.predictions(moved), fit.predictions(data), atol=1e-6)


def test_params_are_for_the_columns_of_the_design(data):
    fit, matrix = sf.gam(SLOPES, data), sf.design(SLOPES, data).matrix(data)
    assert_allclose(matrix @ fit.params, fit.fittedvalues, atol=1e-10)
    assert matrix.columns[-1] == "(1 + t | id)[60]:t"


def test_a_new_group_has_the_population_mean_and_the_spread_of_the_groups(data):
    fit, new = sf.gam(SLOPES, data), {"x": 0.5, "t": [0, 7], "id": 999}
    found = fit.predictions(new, interval="prediction")
    assert_allclose(found["estimate"], fit.predict(new, random_effects=False))
    level, slope, correlation = fit.summary().random_effects["estimate"]
    t = np.array(new["t"])
    between = level**2 + 2 * correlation * level * slope * t + slope**2 * t**2
    above = fit.quantiles(new, stats.norm.cdf(1)).iloc[:, 0] - found["estimate"]
    assert_allclose(above**2, between + fit.scale, rtol=1e-4)
    spread = np.sqrt(found["std_error"] ** 2 + between + fit.scale)
    multiplier = (found["pred_high"] - found["estimate"]) / spread
    assert (stats.t.ppf(0.975, fit.df_resid) < multiplier).all()
    assert (multiplier < (found["conf_high"] - found["estimate"]) / found["std_error"]).all()


def test_a_new_combination_of_known_levels_is_a_new_group(data):
    fit = sf.gam("y ~ x + (1 | site:arm)", data[(data.site != 1) | (data.arm != "a")])
    new = {"x": [0.5], "site": 1, "arm": "a"}
    assert len(fit.partial_effect("(1 | site:arm)")) == 35
    assert_allclose(fit.predict(new), fit.predict(new, random_effects=False))


@pytest.mark.parametrize("seed", range(6))
def test_groups_that_do_not_differ_give_a_converged_fit(data, seed):
    noise = data.assign(y=np.random.default_rng(seed).normal(size=len(data)))
    fit = sf.gam("y ~ t + (1 + t | id)", noise)
    assert fit.converged and fit.edf.iloc[-1] < 25 and np.isfinite(fit.aic)


def test_the_formula_survives_being_rewritten(data):
    fit = sf.gam("y ~ x + (1 + t || site/arm)", data).refit(". ~ . - x - (1 | site)")
    assert fit.formula == "y ~ (0 + t | site) + (1 | site:arm) + (0 + t | site:arm)"


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("(1 + t + I(2 * t) | id)", r"'I\(2 \* t\)' is constant, or repeats"),
        ("(0 + factor(site) | id)", "12 correlated effects, and the limit is 10"),
        ("(1 | x)", "do not look like groups"),
        ("x:(1 | id)", "before the bar for a random slope"),
        ("(s(x) | id)", "cannot be part of a random effect"),
        ("(1 + offset(x) | id)", "cannot be part of a random effect"),
    ],
)
def test_refusals(data, terms, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.gam(f"y ~ {terms}", data)
