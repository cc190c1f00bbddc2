"""Data and terms that leave a fit little to go on give the right fit, or say what is wrong."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf


@pytest.fixture
def data():
    rng, rows = np.random.default_rng(0), np.arange(200)
    data = pd.DataFrame(rng.uniform(size=(200, 4)), columns=list("xzuv"))
    return data.assign(
        y=np.sin(5 * data["x"]) + rng.normal(0, 0.3, 200),
        two=rows % 2,
        g=np.where(rows % 2, "a", "b"),
        seven=rows % 7,
        hour=rows % 24,
        tied=data["x"].where(rows >= 180, 0),
        day=pd.Timestamp("2021-01-01") + pd.to_timedelta(rows % 20, "D"),
    )


def assert_same_fit(first, second):
    assert_allclose(first.fittedvalues, second.fittedvalues, atol=1e-4)
    assert first.edf.sum() == pytest.approx(second.edf.sum(), abs=1e-3)


@pytest.mark.parametrize(
    ("terms", "plain", "note"),
    [
        ("s(seven)", "s(seven, k=7)", "k was lowered from 10 to 7"),
        ("x + s(x)", "s(x)", "aliased"),
        ("s(x) + s(I(2 * x))", "s(x)", "aliased"),
        ("s(x, lam=0)", "s(x, fx=True)", ""),
        ("s(x, k=3, bs='cr', lam=0)", "ns(x, 2)", ""),
        ("s(seven, bs='re')", "s(factor(seven), bs='re')", ""),
        ("s(x, by=two)", "s(x, by=I(g == 'a') * 1)", "multiplier"),
        ("ns(day, knots='2021-01-10')", "ns(day, knots=as.Date('2021-01-10'))", ""),
        ("s(I(seven / 10 + x - x), bs='cr')", "s(seven, bs='cr')", "7 distinct"),
    ],
)
def test_terms_that_equal_plainer_ones(data, terms, plain, note):
    fit = sf.gam(f"y ~ {terms}", data)
    assert_same_fit(fit, sf.gam(f"y ~ {plain}", data))
    assert note in str(fit.summary())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ s(seven, k=20)", "Use k=7 or less"),
        ("y ~ s(two)", "linear term"),
        ("y ~ s(x, df=1)", "more than 1 and less than 199"),
        ("y ~ s(x, k=5, df=4)", "more than 1 and less than 4"),
        ("y ~ s(x, k=4) + s(x, k=5)", "same kind of term"),
        ("y ~ s(x, bs='cr', knots=[25, 40, 60])", "variable's units"),
        ("y ~ ns(day, knots='10/1/2021')", "'10/1/2021' is not a date"),
        ("y ~ bs(x, knots=[1e-300, 2e-300], Boundary.knots=[0, 1])", "only 1e-300 apart"),
        ("y ~ truncated_power(x)", "knots needs at least 1"),
    ],
)
def test_terms_that_are_refused(data, formula, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.gam(formula, data)


@pytest.mark.parametrize(
    ("terms", "message"),
    [("s(x, by=g)", "Add g to the formula"), ("s(hour, bs='cc')", "23 is being joined to 0")],
)
@pytest.mark.parametrize("use", [sf.gam, sf.design, sf.cross_validate])
def test_terms_that_are_warned_of(data, terms, message, use):
    with pytest.warns(sf.FitWarning, match=message) as caught:
        use(f"y ~ {terms}", data)
    assert len(caught) == 1


@pytest.mark.parametrize("basis", ["ns", "bs"])
def test_heavy_ties_name_a_df_that_works(data, basis):
    with pytest.raises(sf.SplinefitError, match="tied") as caught:
        sf.gam(f"y ~ {basis}(tied, 6)", data)
    df = re.search(r"Use (df=\d+)", str(caught.value))[1]
    assert np.isfinite(sf.gam(f"y ~ {basis}(tied, {df}) + s(z)", data).bse).all()


@pytest.mark.parametrize("basis", ["ns", "bs", "piecewise", "truncated_power"])
def test_a_knot_beyond_the_data_is_left_out_and_stops_no_fold(data, basis):
    with pytest.warns(sf.FitWarning, match="left out 1 knot .* such as 25"):
        fit = sf.gam(f"y ~ {basis}(x, knots=[0.5, 25])", data)
    assert_same_fit(fit, sf.gam(f"y ~ {basis}(x, knots=0.5)", data))

    data.loc[0, "x"] = 1.2  # the only row past the last knot
    formula, halves = f"y ~ {basis}(x, knots=[0.5, 1.1])", data["two"] == 0
    with pytest.warns(sf.FitWarning, match="training range"):
        first = sf.gam(f"y ~ {basis}(x, knots=0.5)", data[~halves]).predict(data[halves])
        second = sf.gam(formula, data[halves]).predict(data[~halves])
    error = sf.cross_validate(formula, data, groups="two", folds="loo")["error"].item()
    assert error == pytest.approx(np.mean((data["y"] - pd.concat([first, second])) ** 2))


def test_a_trend_and_a_random_effect_of_one_variable_are_told_apart(data):
    fit = sf.gam("y ~ s(day, k=5) + s(day, bs='re')", data)
    assert list(fit.edf.index) == ["Intercept", "s(day, k=5)", "s(day, bs='re')"]
    renamed = sf.gam("y ~ s(day, k=5) + s(id, bs='re')", data.assign(id=data["day"].dt.day))
    assert_same_fit(fit, renamed)


def test_a_column_entered_twice_has_no_estimate(data):
    with pytest.warns(sf.FitWarning, match="Aliased.*'copy'"):
        fit = sf.gam("y ~ x + copy", data.assign(copy=data["x"]))
    assert_allclose(fit.bse, [*sf.gam("y ~ x", data).bse, np.nan])
    assert fit.df_resid == 198


def test_more_coefficients_than_rows(data):
    fit = sf.gam("y ~ s(x) + s(z) + s(u) + s(v)", data[:30])
    assert fit.edf.sum() == pytest.approx(fit.leverage.sum()) == pytest.approx(30 - fit.df_resid)
    assert fit.edf.between(0.99, 9).all()
    with pytest.raises(sf.SplinefitError, match="30 unpenalized coefficients for 30 rows"):
        sf.gam("y ~ ns(x, 9) + ns(z, 9) + ns(u, 9) + ns(v, 9)", data[:30])


@pytest.mark.parametrize("method", ["REML", "ML", "GCV"])
@pytest.mark.parametrize("slope", [0, 2])
def test_a_response_without_noise_is_a_line(data, slope, method):
    data["y"] = 1 + slope * data["x"]
    fit = sf.gam("y ~ s(x)", data, method=method)
    assert fit.edf["s(x)"] == pytest.approx(1, abs=1e-3)
    assert_allclose(fit.predictions(data)[["estimate", "conf_low"]].T, [data["y"]] * 2, atol=1e-6)


def test_pure_noise_is_usually_a_line(data):
    noise = np.random.default_rng(1).normal(size=(21, 200))
    assert np.median([sf.gam("y ~ s(x)", data.assign(y=y)).edf["s(x)"] for y in noise]) < 1.1


def test_a_comparison_as_the_response_drops_a_missing_value(data):
    fit = sf.gam("I(y > 0.5) ~ 1", data.assign(y=data["y"].drop(3)), family="binomial")
    assert fit.fittedvalues[0] == pytest.approx((data["y"].drop(3) > 0.5).mean())
    assert re.search(r"(?s)I\(y > 0.5\) is True.*199 used, 1 dropped", str(fit.summary()))


def test_one_class_and_an_event_chosen_by_capitals(data):
    with pytest.raises(sf.SplinefitError, match="only one class"):
        sf.gam("y > 100 ~ s(x)", data, family="binomial")
    with pytest.warns(sf.FitWarning, match="event in g is 'no'"):
        sf.gam("g ~ x", data.replace({"g": {"a": "Yes", "b": "no"}}), family="binomial")


def test_a_split_leaves_finite_probabilities(data):
    with pytest.warns(sf.FitWarning, match="Separation: x splits"):
        fit = sf.gam("x > 0.5 ~ x + s(z)", data, family="binomial")
    assert_allclose(fit.fittedvalues, data["x"] > 0.5, atol=1e-3)


def test_zero_weights_count_as_in_lm(auto):
    """R gives these for lm(mpg ~ weight, auto, weights = (0:391) %% 3)."""
    fit = sf.gam("mpg ~ weight", auto, weights=np.arange(392) % 3)
    assert [fit.llf, fit.aic, fit.df_resid, fit.nobs] == pytest.approx(
        [-764.7306261, 1535.4612523, 259, 261]
    )


def test_weights_that_are_refused(data):
    with pytest.raises(sf.SplinefitError, match=r"weights must be zero or more.* 100 rows"):
        sf.gam("y ~ x", data, weights=data["two"] - 0.5)
    with pytest.raises(sf.SplinefitError, match="weights day are dates"):
        sf.gam("y ~ x", data, weights="day")


@pytest.mark.parametrize("spline", ["bs", "ns"])
def test_boundary_knots_that_hold_no_data_are_refused(spline, wage):
    with pytest.raises(sf.SplinefitError, match="no value lies between the boundary_knots"):
        sf.gam(f"wage ~ {spline}(age, Boundary.knots=c(1e-300, 2e-300))", wage)


@pytest.mark.parametrize("term", ["s(age)", "s(age, 4)", "lo(age)"])
def test_centred_terms_without_an_intercept_get_a_warning(term, wage):
    with pytest.warns(sf.FitWarning, match="forced to average zero"):
        sf.gam(f"wage ~ 0 + {term}", wage)
