import copy

import numpy as np
import pandas as pd
import pytest

import splinefit as sf


def assert_same(fit, other):
    pd.testing.assert_series_equal(fit.params, other.params)
    pd.testing.assert_series_equal(fit.fittedvalues, other.fittedvalues)


@pytest.mark.parametrize(
    ("old", "change", "new"),
    [
        ("mpg ~ weight + year", ". ~ . + s(weight) - weight", "mpg ~ year + s(weight)"),
        ("mpg ~ weight + year", "log(.) ~ .", "log(mpg) ~ weight + year"),
        ("mpg + 1 ~ weight", "log(. * 2) ~ .", "log((mpg + 1) * 2) ~ weight"),
        ("mpg ~ weight + year", "~ .^2", "mpg ~ weight + year + weight:year"),
        ("mpg ~ weight * year", ". ~ . - year:weight", "mpg ~ weight + year"),
        ("mpg ~ weight + year", ". ~ year", "mpg ~ year"),
        ("mpg ~ weight", ". ~ . - 1", "mpg ~ 0 + weight"),
        ("mpg ~ 0 + weight", ". ~ . + 1", "mpg ~ weight"),
        ("mpg ~ weight", ". ~ . - weight", "mpg ~ 1"),
        ("mpg ~ weight + offset(year)", ". ~ . - offset(year)", "mpg ~ weight"),
        ("mpg ~ year + offset(weight)", "~ .:weight", "mpg ~ year:weight + offset(weight)"),
        ("mpg ~ (year > 75) + I(weight * .5)", "~ . - I(weight*.5)", "mpg ~ (year > 75)"),
    ],
)  # fmt: skip
def test_dots_stand_for_the_old_formula(auto, old, change, new):
    fit = sf.gam(old, auto).refit(change)
    assert fit.formula == new
    assert_same(fit, sf.gam(new, auto))


@pytest.mark.parametrize("name", ["a b", "a`b\\", "TRUE", "not", "2x", "a.b", "年", ".", "a:b"])
def test_any_name_survives(auto, name):
    data = auto[["mpg", "year", "weight"]].rename(columns={"weight": name})
    fit = sf.gam("mpg ~ .", data).refit(". ~ . - year")
    assert fit.params.index.tolist() == ["Intercept", name]
    assert_same(fit, sf.gam(fit.formula, data))


def test_the_context_is_remembered(auto):
    context = {"at": [2500, 3500], "half": lambda x: x / 2, "coding": "sum"}
    formula = "mpg ~ ns(weight, knots=at) + half(year) + C(origin, coding)"
    fit = sf.gam(f"{formula} + cylinders", auto, context=context).refit(". ~ . - cylinders")
    assert_same(fit, sf.gam(formula, auto, context=context))


def test_other_columns_need_the_data(auto):
    fit = sf.gam("mpg ~ weight", auto)
    for options in ({"formula": ". ~ . + year"}, {"weights": "year"}):
        with pytest.raises(sf.SplinefitError, match=r"(?s)no column 'year'.*need data="):
            fit.refit(**options)
    assert_same(fit.refit(". ~ . + year", auto), sf.gam("mpg ~ weight + year", auto))


def test_removing_a_term_that_is_not_there_is_an_error(auto):
    with pytest.raises(sf.SplinefitError, match=r"Did you mean 's\(weight, k=5\)'"):
        sf.gam("mpg ~ s(weight, k=5)", auto).refit(". ~ . - s(weight)")


def test_other_data_are_learned_afresh_with_the_same_options(auto):
    formula = "mpg ~ ns(year, 2) + s(weight)"
    options = {"family": "gamma", "link": "log", "weights": "cylinders", "method": "ML"}
    options |= {"select": True, "gamma": 1.4}
    fit = sf.gam(formula, auto, **options).refit(data=auto[::2])
    assert_same(fit, sf.gam(formula, auto[::2], **options))


def test_options_change_and_a_new_family_has_its_own_link(auto):
    fit = sf.gam("cylinders ~ s(weight)", auto, family="gamma", link="identity", weights="year")
    changed = fit.refit(family="poisson", weights=None, method="GCV")
    assert_same(changed, sf.gam(fit.formula, auto, family="poisson", method="GCV"))
    assert (fit.refit(link="log").family.name, fit.link) == ("gamma", "identity")


def test_rows_come_back_when_the_term_that_lacked_them_goes(auto):
    fit = sf.gam("mpg ~ weight + year", auto.assign(year=auto.year.where(auto.year > 70)))
    assert fit.nobs < fit.refit(". ~ . - year").nobs == len(auto)


def test_weights_given_as_values_belong_to_their_rows(auto):
    weights = auto.cylinders.to_numpy()
    fit = sf.gam("mpg ~ weight", auto).refit(weights=weights)
    assert_same(fit.refit(), sf.gam("mpg ~ weight", auto, weights=weights))
    assert_same(fit.refit("~ year", auto), sf.gam("mpg ~ year", auto, weights=weights))
    for other in (auto[:100], auto[::-1].reset_index(drop=True)):
        with pytest.raises(sf.SplinefitError, match="Refit with weights="):
            fit.refit(data=other)


def test_knots_leave_with_their_smooth(auto):
    fit = sf.gam('mpg ~ s(weight, bs="cr") + year', auto, knots={"weight": [1600, 3000, 5200]})
    assert_same(fit.refit("~ year"), sf.gam("mpg ~ year", auto))


def test_a_signal_keeps_its_run_of_columns():
    values = np.random.default_rng(0).normal(size=(60, 9))
    data = pd.DataFrame(values, columns=[*"abcdefgh", "y"])
    fit = sf.gam("y ~ I(c^2) + h + signal(a, f, df=3)", data)
    assert_same(fit.refit("~ . - h"), sf.gam("y ~ I(c^2) + signal(a, f, df=3)", data))
    with pytest.raises(sf.SplinefitError, match="Pass data="):
        fit.refit("~ signal(a, h, df=3)")


def test_a_new_context_alone_changes_the_fit(wage):
    fit = sf.gam("wage ~ ns(age, df=q)", wage, context={"q": 2})
    assert fit.refit(context={"q": 6}).edf.sum() == pytest.approx(7)


def test_weights_go_by_position_if_the_data_had_no_index(auto, reloaded):
    shuffled = auto.sample(frac=1, random_state=0)
    plain = sf.gam("mpg ~ weight", {name: shuffled[name].to_numpy() for name in auto})
    labelled, want = sf.gam("mpg ~ weight", auto), sf.gam("mpg ~ weight", auto, weights="year")
    copies = plain.refit(), plain.step(), reloaded(plain, rows=True), copy.deepcopy(plain)
    for fit in (plain, *copies, labelled, plain.refit(data=auto)):
        assert fit.refit(weights=shuffled.year).deviance == pytest.approx(want.deviance)


def test_the_method_of_bam_is_reml(auto):
    fit = sf.gam("mpg ~ s(weight)", auto, method="fREML")
    assert fit.method == "REML"
    assert_same(fit, fit.refit(method="REML"))
