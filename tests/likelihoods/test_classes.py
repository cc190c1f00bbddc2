"""Ordinal and multinomial responses."""

import functools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special
from sklearn import metrics

import splinefit as sf

FORMULA = "education ~ pay + decades + jobclass"
both = pytest.mark.parametrize("family", ["ordinal", "multinomial"])


@functools.cache
def data():
    rows = sf.datasets.load("wage").iloc[::6]
    number = np.arange(1, len(rows) + 1)
    education = pd.Categorical(rows.education, ordered=True)
    return rows.assign(pay=rows.wage / 100, decades=rows.age / 10, education=education).assign(
        id=number % 50, w=1 + number % 3, code=education.codes + 1
    )


def new():
    return data().iloc[[0, 49, 199]]


@functools.cache
def fitted(family):
    return sf.gam(FORMULA, data(), family=family, method="ML")


def agree(table, expected):
    assert_allclose(table["estimate"], expected["estimate"], atol=2e-5)
    assert_allclose(table["std_error"], expected["std.error"], rtol=2e-3)


def test_proportional_odds_are_those_of_polr(r_values):
    expected, fit = r_values("classes")["ordinal"], fitted("ordinal")
    covariance = np.array(expected["covariance"])
    assert_allclose(fit.params[1:], expected["params"], atol=1e-4)
    assert_allclose(fit.bse[1:], np.sqrt(np.diag(covariance))[:3], rtol=1e-3)
    assert_allclose(np.array(fit.family.cuts) - fit.params.iloc[0], expected["cuts"], atol=1e-4)
    from_first = np.eye(7)[3:] - np.eye(7)[3]
    errors = np.sqrt(np.diag(from_first @ covariance @ from_first.T))
    assert_allclose(fit.summary().cuts["std_error"], errors, rtol=1e-3)
    effects = fit.effects(per=1)
    assert effects.attrs["effect"] == "odds ratio"
    assert_allclose(effects["estimate"], np.exp(expected["params"]), rtol=1e-4)


def test_multinomial_coefficients_are_those_of_nnet(r_values):
    expected, fit = r_values("classes")["multinomial"], fitted("multinomial")
    assert_allclose(fit.params, expected["params"], atol=1e-4)
    assert_allclose(fit.bse, expected["bse"], rtol=1e-3)
    ratios = np.exp(np.reshape(expected["params"], (4, 4))[:, 1:].T.ravel())
    assert_allclose(fit.effects(per=1)["estimate"], ratios, rtol=1e-4)


@both
def test_probabilities_and_their_averages_are_those_of_marginaleffects(family, r_values):
    expected, fit = r_values("classes")[family], fitted(family)
    assert (fit.llf, fit.aic) == pytest.approx((expected["loglik"], expected["aic"]), abs=1e-4)
    long = fit.probabilities(new(), level=0.95)
    agree(long.sort_values("class", kind="stable"), expected["probabilities"])
    assert_allclose(fit.probabilities(new()).to_numpy().ravel(), long["estimate"])
    options = {"scale": "response", "average": True}
    agree(fit.contrast("jobclass", at="2. Information", **options), expected["average"])
    agree(fit.effects(**options).query("variable == 'jobclass'"), expected["average"])
    agree(fit.slopes("pay", at=1, **options), expected["slopes"])


def test_a_survey_is_that_of_svyolr(r_values):
    fit = sf.gam(
        FORMULA, data(), family="ordinal", method="ML", survey=sf.Survey(weights="w", clusters="id")
    )
    assert_allclose(fit.params[1:], r_values("classes")["survey"]["params"], atol=1e-4)
    assert_allclose(fit.bse[1:], r_values("classes")["survey"]["bse"], rtol=2e-3)


def test_smooths_and_random_effects_are_those_of_ocat(r_values):
    formula = 'code ~ s(pay, k=6) + jobclass + s(factor(id), bs="re")'
    expected, fit = r_values("classes")["ocat"], sf.gam(formula, data(), family="ocat(R=5)")
    assert_allclose(fit.probabilities(new()), expected["probabilities"], atol=1e-3)
    assert_allclose(fit.family.cuts, expected["cuts"], atol=2e-3)
    assert fit.edf.sum() == pytest.approx(expected["edf"], abs=0.05)


def test_a_formula_for_each_class_is_that_of_multinom(r_values):
    rows = data().assign(three=np.array([0, 0, 1, 2, 2])[data().code - 1])
    formulas = ["three ~ s(pay, k=6) + jobclass", "~ s(decades, k=5) + pay"]
    expected, fit = r_values("classes")["multinom"], sf.gam(formulas, rows, family="multinom(K=2)")
    assert_allclose(fit.probabilities(new()), expected["probabilities"], atol=1e-3)
    assert fit.edf.sum() == pytest.approx(expected["edf"], abs=0.05)
    assert fit.contrast("decades", at=3, parameter=2)["class"].tolist() == [2]
    assert fit.curve("decades", at=3)["estimate"].sum() == pytest.approx(1)


@both
def test_two_classes_are_a_logistic_regression(family):
    fit, logistic = (
        sf.gam("jobclass ~ s(pay, k=5) + decades", rows, family=name)
        for rows in [data().astype({"jobclass": pd.CategoricalDtype(ordered=True)})]
        for name in (family, "binomial")
    )
    pd.testing.assert_frame_equal(
        fit.probabilities(new()), logistic.probabilities(new()), atol=1e-4
    )
    ours, theirs = (own.probabilities(new(), level=0.9).iloc[:, 1:] for own in (fit, logistic))
    assert_allclose(ours, theirs, atol=1e-4)
    ours, theirs = (own.score(data())["log_score"] for own in (fit, logistic))
    assert_allclose(ours, theirs, atol=1e-4)


@both
def test_weights_repeat_rows(family):
    weighted = sf.gam(FORMULA, data(), family=family, weights="w")
    repeated = sf.gam(FORMULA, data().loc[data().index.repeat(data().w)], family=family)
    ours, theirs = (fit.curve("pay", at=1, average=True) for fit in (weighted, repeated))
    pd.testing.assert_frame_equal(ours, theirs, atol=1e-5)


@both
def test_predictions_are_of_the_most_probable_class(family):
    fit, rows = fitted(family), data().assign(pay=lambda own: own.pay.mask(own.id == 2))
    probabilities, table = fit.probabilities(rows), fit.predictions(rows, interval="prediction")
    known = rows.pay.notna()
    assert fit.predict(rows)[known].tolist() == probabilities[known].idxmax(axis=1).tolist()
    assert table["class"].equals(fit.predict(rows))
    assert table[~known].isna().all(axis=None)
    assert_allclose(table["estimate"], probabilities.max(axis=1))
    assert fit.fittedvalues.equals(fit.predict(data()))
    for name in probabilities:
        assert_allclose(fit.predict(rows, parameter=name), probabilities[name])


@both
def test_a_curve_equals_the_probabilities_of_its_rows(family):
    curve = fitted(family).curve("pay", at=[0.5, 1.5], by="jobclass")
    for name, rows in curve.groupby("class", observed=True):
        expected = fitted(family).probabilities(rows, level=0.95)
        columns = ["estimate", "std_error", "conf_low", "conf_high"]
        assert_allclose(rows[columns], expected.loc[expected["class"] == name, columns])
    assert len(sf.plot(curve).axes) == 5


@both
def test_draws_have_the_errors_of_the_cuts_and_of_many_groups(family):
    rows = data().assign(id=np.arange(500) // 4, y=data().code.clip(2, 4))
    rows["pay"] += np.random.default_rng(0).normal(0, 0.4, 125)[rows.id]
    fit = sf.gam("y ~ pay + (1 | id)", rows, family=family)
    drawn, table = fit.draws(rows[:2], size=4000), fit.probabilities(rows[:2], level=0.95)
    assert_allclose(drawn.groupby(level=0).sum(), 1)
    assert_allclose(drawn.std(axis=1), table["std_error"], rtol=0.15)
    simulated = fit.simulate(rows[:1], size=4000, coefficient_uncertainty=True).iloc[0]
    shares = simulated.value_counts(normalize=True).sort_index()
    assert_allclose(shares, drawn.mean(axis=1).to_numpy()[:3], atol=0.025)
    averaged = fit.curve("pay", at=rows.pay.iloc[0], average=rows[:1])
    assert_allclose(averaged["std_error"], table["std_error"][:3])


@both
def test_scores_and_prediction_sets(family):
    fit, y = fitted(family), data().education
    score, probabilities = fit.score(data(), level=0.7).iloc[0], fit.probabilities(data())
    assert score["accuracy"] == pytest.approx(metrics.accuracy_score(y, fit.predict(data())))
    assert score["mean_deviance"] == pytest.approx(2 * metrics.log_loss(y, probabilities))
    drawn = fit.draws(data(), size=1000).mean(axis=1).to_numpy().reshape(-1, 5)
    assert score["log_score"] == pytest.approx(metrics.log_loss(y, drawn), abs=5e-4)
    table = fit.predictions(data(), interval="prediction", level=0.7)
    if family == "ordinal":
        is_in = (table["pred_low"] <= y) & (y <= table["pred_high"])
        eta, codes = fit.predict(data(), scale="link").to_numpy(), y.cat.codes.to_numpy()
        signs = np.sign(eta[:, None] - eta)[codes[:, None] > codes]
        assert score["c_index"] == pytest.approx((signs.mean() + 1) / 2)
    else:
        is_in = [own in allowed for own, allowed in zip(y, table["pred_set"], strict=True)]
    assert 0.7 <= np.mean(is_in) == pytest.approx(score["coverage"])


@both
def test_each_fold_has_its_own_fit(family):
    rows, losses = data().assign(fold=data().id % 2), []
    for fold, held in rows.groupby("fold"):
        fit = sf.gam(FORMULA, rows[rows.fold != fold], family=family)
        losses.append(2 * metrics.log_loss(held.education, fit.probabilities(held)))
    table = sf.cross_validate(FORMULA, rows, family=family, groups="fold", folds="loo")
    assert table["error"].item() == pytest.approx(np.mean(losses))


def test_a_term_is_tested_in_all_the_classes():
    fit = fitted("multinomial")
    own = [name for name in fit.params.index if name.endswith("decades")]
    wald = fit.params[own] @ np.linalg.solve(fit.cov_params().loc[own, own], fit.params[own])
    row = fit.effects(scale="response").query("variable == 'decades'").iloc[0]
    assert (row["df"], row["p_overall"]) == pytest.approx((4, special.chdtrc(4, wald)))
    assert fit.drop1().loc["decades", "df"] == pytest.approx(4)


@both
def test_dask_gives_the_same_classes(family):
    import dask.dataframe as dd

    lazy, fit = dd.from_pandas(data(), npartitions=2), fitted(family)
    for method, options in [
        ("predict", {}),
        ("probabilities", {}),
        ("probabilities", {"level": 0.9}),
    ]:
        ours, theirs = (getattr(fit, method)(rows, **options) for rows in (lazy, data()))
        pd.testing.assert_frame_equal(pd.DataFrame(ours.compute()), pd.DataFrame(theirs))
    values = sf.gam(FORMULA, lazy, family=family, method="ML").fittedvalues.compute()
    assert values.tolist() == fit.fittedvalues.tolist()


def test_the_check_of_proportional_odds_names_the_term_and_a_remedy():
    rng, n = np.random.default_rng(0), 1000
    x, g = rng.normal(size=n), rng.integers(2, size=n)
    cuts = np.array([-1, 0, 1]) * (1 + g[:, None])
    rows = {"x": x, "g": g, "y": ((x + rng.logistic(size=n))[:, None] > cuts).sum(axis=1)}
    fit = sf.gam("y ~ x + g", rows, family="ordinal")
    checks = fit.check()
    assert checks.table.query("check == 'proportional odds' and fired")["term"].tolist() == ["g"]
    assert 'refit(family="multinomial")' in str(checks)
    assert fit.refit(family="multinomial").aic < fit.aic - 10


def test_plain_text_gets_its_order_printed():
    rows = data().assign(y=np.array(["low", "low", "medium", "high", "high"])[data().code - 1])
    with pytest.warns(sf.FitWarning, match=r"'high' < 'low' < 'medium'.*pd.Categorical"):
        fit = sf.gam("y ~ pay", rows, family="ordinal")
    assert "high < low < medium" in str(fit.summary())


@both
def test_a_class_with_no_rows_is_left_out_and_one_class_is_refused(family):
    with pytest.warns(sf.FitWarning, match=r"no rows in '3. Some College'"):
        fit = sf.gam(FORMULA, data().query("code != 3"), family=family)
    assert fit.probabilities(new()).shape == (3, 4)
    with pytest.raises(sf.SplinefitError, match=r"3. Some College"):
        fit.score(data())
    with pytest.raises(sf.SplinefitError, match="only one class"):
        sf.gam(FORMULA, data().query("code == 3"), family=family)


@both
def test_a_level_that_separates_a_class_leaves_the_rest_right(family):
    rows = data().assign(g=np.where((data().code == 5) & (data().id < 20), "top", "rest"))
    with pytest.warns(sf.FitWarning, match="top"):
        fit = sf.gam("education ~ pay + g", rows, family=family, method="ML")
    others = rows[rows.g == "rest"]
    rest = sf.gam("education ~ pay", others, family=family, method="ML")
    assert_allclose(fit.probabilities(others), rest.probabilities(others), atol=1e-3)
    assert np.isfinite(fit.probabilities(rows, level=0.95).iloc[:, 1:]).all(axis=None)
    assert not (fit.summary().terms.filter(regex="g$", axis=0)["p_value"] < 0.01).any()


def test_refusals():
    with pytest.raises(sf.SplinefitError, match=r"no class 'PhD'.*'2. HS Grad'"):
        fitted("ordinal").curve("pay", parameter="PhD")
    with pytest.raises(sf.SplinefitError, match="has no linear predictor"):
        fitted("multinomial").contrast("pay", parameter="1. < HS Grad")
    with pytest.raises(sf.SplinefitError, match="gaussian family has no classes"):
        sf.gam("pay ~ age", data()).probabilities(new())
