"""Slopes, peaks, and the ranges where a band excludes zero."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import CubicSpline

import splinefit as sf


def noisy(function, x, sd=0.2, seed=0):
    return {"x": x, "y": function(x) + sd * np.random.default_rng(seed).normal(size=len(x))}


UNIT = np.linspace(0, 1, 300)
WAVE = noisy(lambda x: np.sin(2 * np.pi * x), UNIT)


def test_slopes_through_a_logarithm_agree_with_r(boston, r_values):
    table = sf.gam("medv ~ s(log(lstat)) + rm", boston).slopes("lstat", [3, 8, 20, 30])
    for column, want in r_values("questions")["slopes"].items():
        assert_allclose(table[column], want, rtol=2e-3)


@pytest.mark.parametrize("order", [1, 2])
def test_derivatives_of_a_natural_spline_are_exact_at_its_knots_and_ends(order):
    knots = np.array([0, 0.01, 0.3, 0.7, 1])
    fit = sf.gam("y ~ ns(x, knots=[0.01, 0.3, 0.7])", WAVE)
    spline = CubicSpline(knots, fit.predict({"x": knots}), bc_type="natural")
    at = np.union1d(knots, UNIT)
    assert_allclose(fit.slopes("x", at, order=order)["estimate"], spline(at, order), 1e-4, 1e-6)


def test_a_logarithm_is_followed_over_eight_decades():
    x = np.logspace(-4, 4, 200)
    fit = sf.gam("y ~ log(x)", noisy(np.log, x))
    first, second = fit.slopes("x", x), fit.slopes("x", x, order=2)
    assert_allclose(first["std_error"], fit.bse.iloc[1] / x, rtol=1e-6)
    assert_allclose(second["estimate"], -fit.params.iloc[1] / x**2, rtol=1e-4)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize(("factor", "shift"), [(1e-6, 0), (86_400, 1.7e9)])
def test_significance_does_not_depend_on_the_units(order, factor, shift):
    moved = {**WAVE, "x": UNIT * factor + shift}
    ours, theirs = (
        sf.gam("y ~ s(x)", data).slopes("x", order=order, band="simultaneous")
        for data in (WAVE, moved)
    )
    assert_allclose(theirs["statistic"], ours["statistic"], atol=2e-3)
    assert_allclose(theirs["conf_low"] * factor**order, ours["conf_low"], atol=0.02)


@pytest.mark.parametrize("term", ["s(x)", "ns(x, 5)", "s(log(x))"])
def test_a_smooth_curve_has_derivatives_at_every_row_of_a_skewed_variable(term):
    x = np.random.default_rng(0).lognormal(0, 3, 200)
    table = sf.gam(f"y ~ {term}", noisy(np.log, x)).slopes("x", x, order=2)
    assert np.isfinite(table["conf_low"]).all()


def test_a_line_far_from_zero_keeps_its_slope():
    fit = sf.gam("y ~ x", {**WAVE, "x": UNIT + 1e7})
    assert_allclose(fit.slopes("x")["estimate"], fit.params["x"], rtol=1e-5)


def test_a_line_has_no_curvature_to_test(wage):
    fit = sf.gam("wage ~ age * year", wage)
    table = fit.slopes("age", order=2, band="simultaneous")
    assert (table[["conf_low", "conf_high"]] == 0).all(axis=None)
    assert table["p_value"].isna().all()
    want = fit.params["age"] + 2004 * fit.params["age:year"]
    assert_allclose(fit.slopes("age", given={"year": 2004})["estimate"], want, rtol=1e-6)


def test_the_slope_of_a_probability_follows_the_chain_rule(wage):
    fit = sf.gam("I(wage > 150) ~ s(age) + year", wage, family="binomial")
    p = fit.curve("age")["estimate"]
    want = p * (1 - p) * fit.slopes("age")["estimate"]
    assert_allclose(fit.slopes("age", scale="response")["estimate"], want, atol=1e-8)


def test_dates_give_slopes_per_day_and_peaks_as_dates():
    start = pd.Timestamp("2024-01-01", tz="Europe/Paris")
    dated = sf.gam("y ~ s(x)", {**WAVE, "x": start + pd.to_timedelta(UNIT * 80, "D")})
    plain = sf.gam("y ~ s(x)", {**WAVE, "x": UNIT * 80})
    slope = dated.slopes("x", ["2024-01-11"])["estimate"]
    assert_allclose(slope, plain.slopes("x", 10)["estimate"], rtol=1e-5)
    for ask, column in [
        (lambda fit: fit.peak("x"), "conf_low"),
        (lambda fit: sf.significant_ranges(fit.slopes("x")), "end"),
    ]:
        days = (ask(dated)[column] - start) / pd.Timedelta(days=1)
        assert_allclose(days, ask(plain)[column], atol=0.2)


@pytest.mark.parametrize("term", ["cut(age, 4)", "C(age)", "I(age > 40)", "floor(age / 10)"])
@pytest.mark.parametrize("method", ["slopes", "peak"])
def test_steps_and_factors_have_no_slope(wage, term, method):
    with pytest.raises(sf.SplinefitError, match=r"(factor|step function).*contrast"):
        getattr(sf.gam(f"wage ~ {term}", wage), method)("age")


def test_a_jump_has_no_slope_but_its_sides_do():
    fit = sf.gam("y ~ x + I(x > 0.5)", WAVE)
    with pytest.warns(sf.FitWarning, match="jumps"):
        table = fit.slopes("x", [0.499, 0.5, 0.501])
    assert_allclose(table["estimate"], fit.params["x"] * np.array([1, np.nan, 1]))


def test_the_peak_of_a_parabola_has_fiellers_interval():
    fit = sf.gam("y ~ x + I(x^2)", noisy(lambda x: -3 * (x - 0.4) ** 2, UNIT))
    peak = fit.peak("x").iloc[0]
    assert peak["estimate"] == pytest.approx(-fit.params.iloc[1] / fit.params.iloc[2] / 2, abs=5e-5)
    assert peak["height"] == pytest.approx(fit.predict({"x": peak["estimate"]})[0])
    at_ends = fit.slopes("x", [peak["conf_low"], peak["conf_high"]])
    assert_allclose(at_ends["p_value"], 0.05, atol=0.008)
    assert (peak["at_edge"], peak["note"]) == (False, "")


def test_an_edge_is_stated_and_a_window_narrows_the_search():
    fit = sf.gam("y ~ s(x)", WAVE)
    assert fit.peak("x", trough=True)["estimate"][0] == pytest.approx(0.75, abs=0.02)
    peak = fit.peak("x", within=(0.6, 1)).iloc[0]
    assert (peak["estimate"], peak["at_edge"]) == (1, True)
    assert "upper edge" in peak["note"]
    assert peak["edge_probability"] > 0.99


def test_the_peak_is_of_the_mean_under_a_decreasing_link():
    data = noisy(lambda x: 3 + np.sin(2 * np.pi * x), UNIT)
    peak = sf.gam("y ~ s(x)", data, family="gamma").peak("x")
    assert peak["estimate"][0] == pytest.approx(0.25, abs=0.03)


def test_a_peak_at_midnight_wraps():
    hours = np.tile(np.arange(24.0), 10)
    data = noisy(lambda x: np.cos(2 * np.pi * x / 24), hours)
    peak = sf.gam('y ~ s(x, bs="cc", period=24)', data).peak("x").iloc[0]
    assert min(peak["estimate"], 24 - peak["estimate"]) < 0.5
    assert 0 < peak["conf_high"] - peak["conf_low"] < 2
    assert "wraps" in peak["note"]
    assert not peak["at_edge"]


def test_ranges_end_where_the_band_meets_zero():
    fit = sf.gam("y ~ s(x)", WAVE)
    ranges = sf.significant_ranges(fit.slopes("x").iloc[::-1])
    assert ranges["direction"].tolist() == ["above", "below", "above"]
    ends = ranges[["start", "end"]].to_numpy().ravel()
    assert ends[[0, -1]].tolist() == [0, 1]
    assert_allclose(fit.slopes("x", ends[1:-1])["p_value"], 0.05, atol=1e-3)


def test_ranges_of_ratios_are_against_one_and_by_group(wage):
    fit = sf.gam("wage ~ ns(age, 3) * jobclass", wage, family="gamma", link="log")
    ratios, logs = (
        sf.significant_ranges(fit.contrast("age", by="jobclass", exponentiate=exponentiate))
        for exponentiate in (True, False)
    )
    pd.testing.assert_frame_equal(ratios, logs, atol=0.01)
    assert ratios["jobclass"].nunique() == 2
    assert sf.significant_ranges(fit.slopes("age", [45])[lambda t: t["p_value"] > 1]).empty
    with pytest.raises(sf.SplinefitError, match="null="):
        sf.significant_ranges(fit.curve("age"))
    with pytest.raises(sf.SplinefitError, match="one number or date"):
        sf.significant_ranges(fit.contrast("jobclass"))


@pytest.mark.parametrize("days", [300, 730, 3650])
@pytest.mark.parametrize("cycle", ["sin(2 * pi * t)", 's(t, bs="cc", period=1)'])
def test_a_daily_cycle_is_not_lost_in_a_long_range(days, cycle):
    rng = np.random.default_rng(0)
    t = rng.uniform(0, days, 2000)
    y = np.sin(2 * np.pi * t) + t * (2 - 2 * t / days) / 30 + rng.normal(0, 0.1, len(t))
    fit = sf.gam(f"y ~ poly(t, 2) + {cycle}", {"t": t, "y": y})
    at = np.linspace(10, days - 10, 37)
    nearby = (fit.predict({"t": at + 1e-4}) - fit.predict({"t": at - 1e-4})) / 2e-4
    assert_allclose(fit.slopes("t", at)["estimate"], nearby, atol=1e-4)
    with pytest.warns(sf.FitWarning, match="turns too often.*within="):
        fit.peak("t")
    assert fit.peak("t", within=(100, 101))["estimate"].item() == pytest.approx(100.25, abs=0.02)
