"""Correlation in time and within groups: where it is sought, and what it is not taken for."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from diagnostic_data import autoregression, checks_fired, panel, row_of, series

import splinefit as sf

TREND = 'y ~ s(day, bs="cr", k=6)'
SERIAL = "autocorrelation"


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def test_a_time_outside_the_formula_orders_shuffled_rows(rng):
    data = series(rng, 3 * autoregression(rng, 600, 0.6))
    expected = row_of(sf.gam("y ~ x", data), SERIAL)["statistic"]
    shuffled = data.sample(frac=1, random_state=0)
    shuffled["date"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(shuffled["day"], "D")
    shuffled["month"] = pd.date_range("1970-01-01", periods=600, freq="MS")[shuffled["day"]]
    fit = sf.gam("y ~ x", shuffled)
    assert not checks_fired(fit)
    for time in ("day", "date", "month", "day / 365", data["day"], shuffled["day"].to_numpy()):
        assert row_of(fit, SERIAL, time=time)["statistic"] == pytest.approx(expected)
    assert 'sf.AR1(time="date")' in row_of(fit, SERIAL, time="date")["remedy"]


def test_the_statistic_is_the_correlation_of_rows_one_step_apart_despite_gaps(rng):
    data = series(rng, autoregression(rng, 6000, 0.6)).sample(frac=0.4, random_state=0)
    found = row_of(sf.gam(TREND, data), SERIAL)
    assert found["statistic"] == pytest.approx(0.6, abs=0.07)  # that of neighbours is 0.38


def test_a_panel_is_ordered_by_its_random_effects_groups_and_its_time(rng):
    data = panel(rng, rho=0.6)
    fit = sf.gam("y ~ x + day + (1 | id)", data)
    found = row_of(fit, SERIAL)
    assert found["fired"] and 'sf.AR1(time="day", by="id")' in found["remedy"]
    assert "(1 + day | id)" in found["remedy"] and 's(day, id, bs="fs")' in found["remedy"]
    for options in ({"time": "day"}, {"by": "id"}, {"time": "day", "by": "id"}):
        assert row_of(fit, SERIAL, **options)["statistic"] == pytest.approx(found["statistic"])


@pytest.mark.parametrize("subjects", [30, 120])
def test_a_panel_with_only_levels_of_its_own_passes_once_they_are_fitted(rng, subjects):
    data = panel(rng, subjects=subjects, visits=5)
    assert not checks_fired(sf.gam("y ~ x + day + (1 | id)", data), time="day", by="id")
    found = sf.gam("y ~ x + day", data).check(by="id").findings
    assert found["check"].tolist() == [SERIAL] and found["remedy"][0].startswith("Add (1 | id)")


def test_rows_without_a_time_or_an_id_are_left_out_of_the_series(rng):
    data = panel(rng, rho=0.7).astype({"id": float, "day": float}).reset_index(drop=True)
    data.loc[:9, "id"], data.loc[10:19, "day"], data.loc[20:29, "x"] = np.nan, np.nan, np.nan
    assert SERIAL in checks_fired(sf.gam("y ~ x", data), time="day", by="id")


def test_slight_correlation_at_many_lags_fires(rng):
    errors = rng.normal(size=4000) + 0.27 * autoregression(rng, 4000, 0.92)
    found = row_of(sf.gam(TREND, series(rng, errors)), SERIAL)
    assert found["fired"] and found["statistic"] < 0.1


def test_a_weekly_cycle_is_found_at_lag_7_and_its_term_mends_it(rng):
    data = series(rng, rng.normal(size=700) + 2 * (np.arange(700) % 7 == 0))
    found = row_of(sf.gam(TREND, data), SERIAL)
    assert "7 steps apart" in found["finding"] and "cycle" in found["remedy"]
    assert not checks_fired(sf.gam(f"{TREND} + factor(day %% 7)", data))


@pytest.mark.parametrize(("rho", "noise"), [(0.6, 0), (0.95, 0), (0.9, 1)])
def test_correlated_errors_are_not_answered_with_a_larger_basis(rng, rho, noise):
    found = []
    for _ in range(5):
        errors = autoregression(rng, 800, rho) + noise * rng.normal(size=800)
        found.append(checks_fired(sf.gam(TREND, series(rng, errors))))
    assert all(SERIAL in own for own in found)
    assert sum("basis size" in own for own in found) <= noise


@pytest.mark.parametrize("rho", [0, 0.5])
def test_a_missed_curve_in_time_is_still_found(rng, rho):
    errors = np.sin(np.arange(600) / 20) + 0.5 * autoregression(rng, 600, rho)
    found = checks_fired(sf.gam(TREND, series(rng, errors)))
    assert "basis size" in found and (SERIAL in found) == (rho > 0)


def test_clusters_allow_for_correlation_inside_them_but_not_between(rng):
    checks = sf.gam("y ~ x + day", panel(rng, rho=0.6), cluster="id").check()
    assert checks.findings.empty and "allowed for" in repr(checks) and "robust" in checks.notes[0]
    data = series(rng, autoregression(rng, 400, 0.6)).assign(site=np.arange(400) % 40)
    assert SERIAL in checks_fired(sf.gam("y ~ x + day", data, cluster="site"))


def test_a_repeated_time_asks_for_by(rng):
    with pytest.raises(sf.SplinefitError, match=r"day repeats an earlier value in 312 rows.*by="):
        sf.gam("y ~ x", panel(rng)).check(time="day")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "dya"}, "day"),
        ({"time": "name"}, "must be numbers"),
        ({"by": [1, 2]}, "one value for each of 320 rows"),
        ({"by": "1"}, "uses no column"),
    ],
)
def test_a_bad_time_or_by_is_explained(rng, options, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.gam("y ~ x", panel(rng).assign(name="a")).check(**options)


@pytest.mark.parametrize("kind", [pl.DataFrame, dict])
def test_any_table_serves_and_so_does_a_refit(rng, kind):
    data = panel(rng, rho=0.6)
    expected = sf.gam("y ~ x", data).check(time="day", by="id").table
    fit = sf.gam("y ~ x + arm", kind({name: data[name].to_numpy() for name in data}))
    pd.testing.assert_frame_equal(fit.refit(". ~ x").check(time="day", by="id").table, expected)


def test_data_that_change_after_the_fit_cannot_mislead(rng):
    data = panel(rng, rho=0.6)
    columns = {name: data[name].to_numpy(copy=True) for name in data}
    fit, of_columns = sf.gam("y ~ x", data), sf.gam("y ~ x", columns)
    before = fit.check(time="day", by="id").table
    data["day"] = rng.permutation(data["day"])
    pd.testing.assert_frame_equal(fit.check(time="day", by="id").table, before)
    columns["x"].sort()
    with pytest.raises(sf.SplinefitError, match="changed since the fit"):
        of_columns.check(time="day", by="id")


def test_other_columns_are_never_saved_so_a_loaded_fit_takes_values(rng, reloaded):
    data = panel(rng, rho=0.6).assign(secret="a name")
    fit = sf.gam("y ~ x + day", data)
    assert b"a name" not in pickle.dumps(fit)
    loaded = reloaded(fit, rows=True)
    with pytest.raises(sf.SplinefitError, match=r"by=data\['id'\]"):
        loaded.check(by="id")
    assert repr(loaded.check(time="day", by=data["id"])) == repr(fit.check(time="day", by="id"))


def test_the_plot_draws_the_series_that_was_tested(rng):
    checks = sf.gam("y ~ x + day + (1 | id)", panel(rng, rho=0.6)).check()
    figure = checks.plot()
    ax = figure.axes[2]
    heights = [segment[1, 1] for segment in ax.collections[0].get_segments()]
    assert ax.get_xlabel() == "Lag, in steps of day" and len(heights) == 7
    assert heights[0] == checks.findings.set_index("check")["statistic"][SERIAL]
    plt.close(figure)


def test_an_ar1_fit_is_checked_as_the_regression_of_its_whitened_rows(rng):
    data = series(rng, autoregression(rng, 400, 0.8)).assign(one=1.0)
    whitened = (data - 0.8 * data.shift()) / 0.6
    whitened.iloc[0] = data.iloc[0]
    shuffled = data.sample(frac=1, random_state=0)
    fit = sf.gam("y ~ x + mean", shuffled, correlation=sf.AR1(time="day", rho=0.8))
    plain = sf.gam("y ~ 0 + one + x + mean", whitened)
    assert not checks_fired(fit)
    for check in (SERIAL, "influential rows"):
        assert row_of(fit, check)["statistic"] == pytest.approx(row_of(plain, check)["statistic"])
    figure = fit.check().plot()
    assert figure.axes[2].lines[0].get_ydata()[0] == pytest.approx(0.8, abs=0.08)
    plt.close(figure)


def test_an_ar1_fit_still_shows_a_missed_curve_and_its_groups_levels(rng):
    data = series(rng, autoregression(rng, 600, 0.7))
    data["y"] += np.sin(25 * data["x"])
    fit = sf.gam(f"{TREND} + s(x, k=5)", data, correlation=sf.AR1(time="day"))
    assert fit.check().findings["term"][0] == "s(x)"
    data = panel(rng, visits=20, rho=0.2)
    fit = sf.gam("y ~ x + day", data, correlation=sf.AR1(time="day", by="id"))
    assert row_of(fit, SERIAL)["remedy"].startswith("Add (1 | id) beside")
