"""A few of the random models of tests/benchmarks/combinations.py, and some that once failed."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf


@pytest.mark.parametrize("seed", range(8))
def test_a_random_model_gives_consistent_answers_or_refuses(seed, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    from combinations import outcomes

    for error in outcomes(seed, share=0.6, slow_share=0).values():
        if not isinstance(error, sf.SplinefitError | None):
            raise error


def counts(seed, n, rows_a_group, zeros):
    rng, ids = np.random.default_rng(seed), np.arange(n) // rows_a_group
    x = rng.uniform(size=n)
    y = rng.poisson(np.exp(1 + x + rng.normal(0, 0.5, n)[ids])) * (rng.uniform(size=n) > zeros)
    return pd.DataFrame({"x": x, "id": ids, "y": y})


def test_groups_of_zeros_count_in_the_test_of_a_zero_inflated_random_effect():
    data = counts(0, 300, 2, zeros=0.25)
    assert (data.groupby("id").y.max() == 0).any()
    fit = sf.gam("y ~ x + (1 | id)", data, family="zero_inflated_poisson")
    assert fit.leverage.between(0, 1).all()
    terms = fit.summary().terms
    assert terms.loc["(1 | id)", "ref_df"] == 150 - 1
    assert terms.loc["(1 | id)", "p_value"] < 1e-6


def test_a_cox_model_with_one_event_time_solves_efrons_equation():
    data = counts(0, 80, 1, zeros=0.5).assign(days=3.0, dead=lambda own: own.y > 0)
    efron = sf.gam("Surv(days, dead) ~ x", data)
    risks, dead = efron.predict(data), data.dead
    shares = 1 - np.outer(np.arange(dead.sum()) / dead.sum(), dead)
    means = shares @ (risks * data.x) / (shares @ risks)
    assert_allclose(means.sum(), data.x[dead].sum(), rtol=1e-6)


def test_a_difference_of_relative_hazards_is_told_from_one_of_risks():
    fit = sf.gam("Surv(y + 1, id % 3 > 0) ~ x", counts(0, 80, 1, zeros=0))
    with pytest.warns(sf.FitWarning, match="not a difference in risk. Use survival"):
        fit.contrast("x", 0.6, 0.3, scale="response", average=True)
    with pytest.raises(sf.SplinefitError, match="gives a relative hazard"):
        fit.predictions({"x": [0.5]}, interval="prediction")


@pytest.mark.parametrize("family", ["box_cox_normal", sf.Quantile(0.7)])
def test_a_spread_needs_more_rows_than_coefficients(family):
    with pytest.raises(sf.SplinefitError, match="19 coefficients for 15 rows"):
        sf.gam("I(y + 1) ~ s(x) + s(id)", counts(0, 15, 1, zeros=0), family=family)


@pytest.mark.parametrize(
    ("family", "link", "beyond"),
    [("gamma", "inverse", 9), ("poisson", "sqrt", -9), ("poisson", "identity", -9)],
)
def test_a_mean_that_the_family_cannot_have_gets_a_warning(family, link, beyond):
    fit = sf.gam("I(y + 1) ~ x", counts(0, 200, 1, zeros=0), family=family, link=link)
    for ask in (
        lambda x: fit.predict({"x": [x]}),
        lambda x: fit.predictions({"x": [x]}),
        lambda x: fit.curve("x", [x]),
        lambda x: fit.contrast("x", x, 0.4, average=True),
        lambda x: fit.contrast("x", x, 0.4, scale="response"),
    )[: 4 if link == "identity" else 5]:  # there, a difference needs no mean
        with warnings.catch_warnings(action="error"):
            ask(0.5)
        with pytest.warns(sf.FitWarning) as caught:
            ask(beyond)
        assert sum("mean that is impossible" in str(own.message) for own in caught) == 1


@pytest.mark.parametrize(("family", "sign"), [("gamma", 1), ("gaussian", -1)])
def test_an_interval_that_reaches_the_pole_of_the_inverse_link_has_no_end(family, sign):
    data = counts(0, 200, 1, zeros=0)
    fit = sf.gam(f"I({sign} * (y + 1)) ~ x", data, family=family, link="inverse")
    near = {"x": [-0.98 * fit.params["Intercept"] / fit.params["x"]]}
    ends = ["conf_low", "conf_high"][::sign]
    linear = fit.predictions(near, scale="link").iloc[0]
    assert linear.conf_low < 0 < linear.conf_high
    for table in (fit.predictions(near), fit.curve("x", near["x"])):
        assert_allclose(table[ends].iloc[0], [1 / linear[ends[1]], sign * np.inf])


def test_an_average_of_infinite_means_is_refused():
    fit = sf.gam("I(y + 1) ~ x", counts(0, 200, 1, zeros=0), family="inverse_gaussian")
    with pytest.raises(sf.SplinefitError, match=r'impossible.*link="log"'):
        fit.curve("x", [0.5, 9], average=True)


def test_a_phi_that_excuses_a_wrong_mean_gets_a_warning():
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 200)
    data = {"x": x, "y": rng.wald(np.where(x < 0.6, 1, 0.05), 200)}
    options = {"family": "inverse_gaussian", "link": "log"}
    with pytest.warns(sf.FitWarning, match="y is only 6.% of its fitted mean"):
        sf.gam(["y ~ 1", "phi ~ I(x < 0.6)"], data, **options)
    assert not sf.gam(["y ~ I(x < 0.6)", "phi ~ I(x < 0.6)"], data, **options).notes


def test_drop1_tests_a_trait_of_the_groups_as_the_summary_does():
    data = counts(0, 200, 5, zeros=0).eval("trait = id % 7")
    fit = sf.gam("log(y + 1) ~ trait + x + (1 | id)", data)
    expected = fit.summary().coefficients.loc["trait", "p_value"]
    assert_allclose(fit.drop1().loc["trait", "p_value"], expected)


@pytest.mark.parametrize("term", ["offset(x + 2000)", "s(id, by=I(x + 2000), k=3, lam=1e12)"])
def test_relative_hazards_that_would_overflow_are_refused(term):
    with pytest.raises(sf.SplinefitError, match=r"far from zero.*center\(\)"):
        sf.gam(f"Surv(y + 1, id % 3 > 0) ~ {term}", counts(0, 80, 1, zeros=0))


@pytest.mark.parametrize(
    ("term", "options"),
    [
        ("x", {"cluster": "id"}),
        ("x", {"survey": sf.Survey(strata="id")}),
        ("x", {"correlation": sf.AR1(by="id")}),
        ("lags(x, 0:2, by=id, k=3)", {}),
    ],
)
def test_an_id_with_two_spellings_gets_a_warning(term, options):
    data = counts(0, 200, 8, zeros=0)
    data["id"] = np.where(data.index < 4, "P0 ", "p" + data.id.astype(str))
    with pytest.warns(sf.FitWarning, match="differ only by case or outer spaces: 'P0 ', 'p0'"):
        sf.gam(f"y ~ {term}", data, **options)


@pytest.mark.parametrize("point", ["[NULL]", "[[1, 2]]"])
def test_a_point_constraint_on_a_map_must_be_one_area(point):
    data, path = counts(0, 30, 10, zeros=0), {0: [1], 1: [0, 2], 2: [1]}
    with pytest.raises(sf.SplinefitError, match="pc needs one value for each of 'id'"):
        sf.gam(f'y ~ s(id, bs="mrf", xt=path, pc={point})', data, context={"path": path})


@pytest.mark.parametrize(
    ("response", "family"), [("y", "poisson"), ("pmin(y, 2)", "ordinal"), ("Surv(y + 1)", "cox")]
)
def test_a_level_without_weight_has_no_fitted_values(response, family):
    data = counts(0, 150, 50, zeros=0).eval("w = 1 * (id > 0)")
    data.loc[60, "w"] = 0
    with pytest.warns(sf.FitWarning, match="Aliased"):
        fit = sf.gam(f"{response} ~ x + factor(id)", data, family=family, weights="w")
    for values in (fit.fittedvalues, fit.augment()["estimate"]):
        assert list(values.isna()) == list(data.id == 0)
    assert fit.residuals("response")[data.id == 0].isna().all()


def test_a_negative_edf_is_explained(monkeypatch):
    formulas = ["size ~ s(x, k=5, lam=1) + g", "~ s(x, k=4) + g", "tau ~ x + g + (1 | site)"]
    fit = sf.gam(formulas, random_problem(1198, monkeypatch).data, family="box_cox_t")
    assert list(fit.edf.index[fit.edf < 0]) == ["tau: (1 | site)"]
    assert sum("negative edf" in note for note in fit.notes) == 1


def random_problem(seed, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    from random_models import problem

    return problem(seed)


def test_a_simultaneous_band_stays_narrow_where_observed_information_is_negative(monkeypatch):
    data = random_problem(3583, monkeypatch).data
    fit = sf.gam(["size ~ s(x, k=4, by=w) + g", "nu ~ te(x, w, k=3) + g"], data, family="box_cox_t")
    wide, plain = (fit.curve("x", band=band).std_error for band in ("simultaneous", "pointwise"))
    assert (wide / plain).between(1, 2).all()


def test_a_shape_that_is_held_flat_has_an_effect_of_zero(monkeypatch):
    case = random_problem(5464, monkeypatch)  # whose edf is zero to the last digit
    fit = case.fit(case.data)
    assert "the fit is flat" in fit.notes[0]
    assert_allclose(fit.effects(exponentiate=False)["estimate"].iloc[0], 0, atol=1e-9)


def test_concurvity_is_checked_where_observed_information_is_negative(monkeypatch):
    case = random_problem(7517, monkeypatch)
    assert "concurvity" in set(case.fit(case.data).check().table["check"])


def test_the_rows_of_a_fit_with_an_impossible_mean_have_no_leverage():
    data = counts(0, 80, 1, zeros=0.5).eval("yes = y > 0")
    fit = sf.gam("yes ~ x", data, family="binomial", link="log")
    model = fit._model  # only rounding takes a fit there, and that differs between machines
    moved = replace(model.posterior, coefficients=model.posterior.coefficients + 5)
    beyond = sf.Fit(replace(model, posterior=moved), fit._index)
    for ask in (lambda: beyond.leverage, beyond.check):
        with pytest.raises(sf.SplinefitError, match=r'at the edge.*"logit"'):
            ask()


def test_random_formulas_fit_or_are_refused(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    from fuzz_formulas import attempt, problem, table

    data = table()
    assert 0 < sum(attempt(*problem(seed), data) for seed in range(60)) < 60
