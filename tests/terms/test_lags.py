"""Sums over the columns of matrices, and distributed lags."""

import functools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import splinefit as sf

SURFACE = "te(Temp, Lag, k=c(5, 4))"
LAGGED = "y ~ z + te(lags(x, 0:3, time=day, by=city), k=c(4, 3))"
BY_HAND = "y ~ z + te(cbind(x0, x1, x2, x3), 0:3, k=c(4, 3))"


@functools.cache
def matrices():
    hours = sf.datasets.load("bikeshare")[:600]
    temp, wind = (
        np.column_stack([hours[name].shift(lag) for lag in range(6)])
        for name in ("temp", "windspeed")
    )
    return {
        "y": np.sqrt(hours.bikers.to_numpy()),
        "hum": hours.hum.to_numpy(),
        "Temp": temp,
        "Wind": wind,
        "Lag": np.tile(np.arange(6), (600, 1)),
        "Share": (wind + 0.1) / (wind + 0.1).sum(axis=1, keepdims=True),
        "Change": wind - wind.mean(axis=1, keepdims=True),
    }


def some(rows):
    return {name: values[rows] for name, values in matrices().items()}


@functools.cache
def surface():
    return sf.gam(f"y ~ hum + {SURFACE}", matrices())


@functools.cache
def cities():
    """Two series with gaps, shuffled. x0 to x3 are the lags, found by joining on the date."""
    rng, days = np.random.default_rng(0), pd.date_range("2021-03-01", periods=120, tz="Europe/Rome")
    rows = pd.MultiIndex.from_product([["a", "b"], days], names=["city", "day"]).to_frame(False)
    rows = rows.assign(x=rng.uniform(1, 3, 240), z=rng.normal(size=240)).drop([30, 31, 170])
    for lag in range(4):
        later = rows[["city", "x"]].assign(day=rows.day + pd.DateOffset(days=lag))
        rows = rows.merge(later.rename(columns={"x": f"x{lag}"}), "left", on=["city", "day"])
    signal = (rows.x0 - 2) ** 2 + rows.x1.fillna(2) / 2 + rows.z
    return rows.assign(y=signal + rng.normal(0, 0.3, len(rows))).sample(frac=1, random_state=1)


@functools.cache
def lagged():
    return sf.gam(LAGGED, cities())


@pytest.mark.parametrize(
    "term",
    [
        SURFACE,
        "selected",
        "s(Lag, by=Temp, k=5)",
        "s(Temp, k=6)",
        "s(Temp, by=Wind, k=6)",
        "s(Temp, by=Share, k=6)",
        "s(Temp, Wind, k=12)",
        "te(Temp, Lag, by=Wind, k=3)",
        "s(log(Temp), bs='cr', k=5)",
    ],
)
def test_agrees_with_mgcv(term, r_values):
    r, select = r_values("lags")[term], term == "selected"
    fit = sf.gam(f"y ~ hum + {SURFACE if select else term}", matrices(), select=select)
    found = fit.predictions(some(slice(9, None, 59)))
    assert_allclose(found.estimate, r["estimate"], atol=2e-3)
    assert_allclose(found.std_error, r["std_error"], rtol=5e-3)
    assert fit.edf.sum() == pytest.approx(r["edf"], abs=0.02)


@pytest.mark.parametrize("name", ["Wind", "Share", "Change"])
def test_a_free_coefficient_for_each_lag_is_least_squares(name):
    """Whether the rows of the multiplier have any sums, sum to one, or sum to zero."""
    rows = some(slice(5, None))
    fit = sf.gam(f"y ~ s(Lag, by={name}, k=6, fx=True)", rows)
    X = np.column_stack([np.ones(595), rows[name]])
    coefficients, _, rank, _ = np.linalg.lstsq(X, rows["y"], rcond=1e-10)
    assert_allclose(fit.predict(rows), X @ coefficients)
    assert fit.edf.sum() == pytest.approx(rank)


def test_effects_agree_with_mgcv(r_values):
    r, fit = r_values("lags")["effects"], surface()
    by_lag, whole = fit.lag_effect("Temp", 0.4, 0.2), fit.cumulative_effect("Temp", 0.4, 0.2)
    assert by_lag.Lag.tolist() == list(range(6))
    for name in ("estimate", "std_error"):
        assert_allclose([*by_lag[name], *whole[name]], r[name], atol=2e-3)
        assert_allclose(fit.contrast("Temp", 0.4, 0.2)[name], whole[name])
        assert_allclose(fit.lag_effect(at=0.4, ref=0.2, cumulative=True)[name][5:], whole[name])


def test_the_surface_is_shown_against_the_median():
    shown = surface().partial_effect("Temp", {"Temp": 0.4, "Lag": range(6)})
    assert_allclose(shown.std_error, surface().lag_effect(at=0.4).std_error)
    assert_allclose(shown.estimate, surface().lag_effect(at=0.4).estimate)


def test_other_questions_keep_the_matrix_of_lags():
    row = {"hum": [0.5], "Temp": np.full((1, 6), 0.3), "Lag": np.arange(6)[None]}
    curve = surface().curve("hum", 0.5, given={"Temp": 0.3})
    assert_allclose(curve.estimate, surface().predict(row))


def test_lags_follow_time_within_groups_in_any_order():
    by_hand, rows = sf.gam(BY_HAND, cities()), cities()
    assert lagged().nobs == len(rows.dropna())
    assert_allclose(lagged().predict(rows[::-1]), by_hand.predict(rows[::-1]))
    assert_allclose(
        lagged().lag_effect(at=2.9, ref=2).estimate, by_hand.lag_effect(at=2.9, ref=2).estimate
    )


def test_without_time_lags_count_rows():
    hours = sf.datasets.load("bikeshare")[:600]
    fit = sf.gam("sqrt(bikers) ~ hum + lags(temp, 0:5, k=5)", hours)
    same = sf.gam("y ~ hum + s(Lag, by=Temp, k=5)", matrices())
    assert_allclose(fit.predict(hours), same.predict(matrices()))
    assert any("counts rows" in note for note in fit.notes)
    with pytest.raises(sf.SplinefitError, match="points of a curve"):
        fit.predict(fit.curve("temp"))


def test_new_rows_keep_the_step_of_the_training_rows():
    every_other = cities().query("city == 'a'").sort_values("day")[:20:2]
    assert lagged().predict(every_other).isna().all()


@pytest.mark.parametrize(
    "series", ["lags(log(x), 0:3, time=day, by=city)", "log(lags(x, 0:3, time=day, by=city))"]
)
def test_an_effect_is_of_the_column_whatever_its_transformation(series):
    fit = sf.gam(f"y ~ te({series}, k=3)", cities())
    logs = sf.gam("y ~ te(lags(w, 0:3, time=day, by=city), k=3)", cities().eval("w = log(x)"))
    assert_allclose(
        fit.lag_effect("x", 2.5, 2).estimate, logs.lag_effect("w", *np.log([2.5, 2])).estimate
    )


def test_a_plain_term_of_the_same_column_is_lag_zero():
    fit = sf.gam("y ~ s(x, k=5) + lags(x, 1:3, time=day, by=city)", cities())
    by_lag, own = fit.lag_effect(at=2.9, ref=2), fit.partial_effect("s(x)", [2.9, 2]).estimate
    assert by_lag.lag.tolist() == [0, 1, 2, 3]
    assert by_lag.estimate[0] == pytest.approx(own[0] - own[1])
    assert by_lag.estimate.sum() == pytest.approx(fit.contrast("x", 2.9, 2).estimate[0])


def test_folds_keep_the_past_of_their_rows():
    errors = sf.cross_validate([LAGGED, BY_HAND], cities(), folds=3).error
    assert errors.iloc[0] == pytest.approx(errors.iloc[1])


def test_a_refit_finds_longer_lags_among_the_kept_rows(reloaded):
    longer = "y ~ lags(x, 0:5, time=day, by=city)"
    assert_allclose(
        reloaded(lagged(), rows=True).refit(longer).params, sf.gam(longer, cities()).params
    )


def test_a_saved_matrix_model_answers(reloaded):
    pd.testing.assert_frame_equal(reloaded(surface()).lag_effect(), surface().lag_effect())
    assert_allclose(reloaded(surface(), rows=True).refit().params, surface().params)


def test_dask_takes_columns_and_refuses_partitions_that_overlap_in_time():
    import dask.dataframe as dd

    parts = dd.from_pandas(cities(), npartitions=3, sort=False)
    assert_allclose(sf.gam(BY_HAND, parts).predict(cities()), lagged().predict(cities()), atol=1e-5)
    for call in (lambda: sf.gam(LAGGED, parts), lambda: lagged().predict(parts)):
        with pytest.raises(sf.SplinefitError, match="must not overlap in day"):
            call()
    with pytest.raises(sf.SplinefitError, match="needs time="):
        sf.gam("y ~ lags(x, 0:3)", parts)


@pytest.mark.parametrize("order", [["day"], ["city", "day"]])
def test_lags_cross_the_partitions_of_dask(order):
    """Some partitions are shorter than the lags."""
    import dask.dataframe as dd

    rows = cities().sort_values(order).reset_index(drop=True)
    parts = dd.from_pandas(rows, npartitions=1).repartition(divisions=[0, 51, 52, 55, 150, 236])
    expected = lagged().predict(rows)
    assert_allclose(sf.gam(LAGGED, parts).predict(rows), expected, atol=1e-5)
    pd.testing.assert_series_equal(lagged().predict(parts).compute(), expected)


def test_the_table_of_effects_has_the_cumulative_effect():
    row = lagged().effects(at={"x": 2.9}, ref={"x": 2}).set_index("variable").loc["x"]
    assert row.contrast == "2.9 vs 2, at all lags"
    assert row.estimate == pytest.approx(lagged().cumulative_effect("x", 2.9, 2).estimate[0])


def test_augment_spreads_a_matrix_over_columns():
    for table in (surface().augment(), surface().augment(matrices())):
        assert_allclose(table.filter(like="Temp"), matrices()["Temp"])


def test_an_adaptive_basis_loses_the_constant_that_its_multiplier_hides():
    fit = sf.gam("y ~ s(Temp, by=Change, bs='ad', k=12, m=3)", matrices())
    assert fit.converged
    assert len(fit.params) == 1 + 11


def test_one_entry_beyond_the_training_range_warns():
    new = some([100])
    new["Temp"][0, 3] = 0.9
    with pytest.warns(sf.FitWarning, match="Temp .* in 1 row"):
        surface().predict(new)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"Temp": np.zeros((3, 5))}, "matrix of 6 columns"),
        ({"Temp": np.zeros(3)}, "matrix of 6 columns"),
        ({"Lag": np.ones((3, 6))}, "had the same row"),
        ({"hum": np.ones((3, 6))}, "one value a row"),
    ],
)
def test_new_matrices_must_match(change, message):
    with pytest.raises(sf.SplinefitError, match=message):
        surface().predict(some([20, 21, 22]) | change)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("te(Temp, Short)", "Temp has 6, Short has 5"),
        ("Temp", "one value a row"),
        ("ns(Temp, 3)", "one value a row"),
        ("s(Lag, k=4)", "same in every row"),
        ("te(Temp, hum > 0.5)", "is a category"),
        ("s(Temp, df=4)", "takes no df="),
        ("s(Temp, bs='re')", "cannot be summed"),
        ("lags(Temp, 0:3)", "one value a row"),
    ],
)
def test_bad_matrix_terms_are_refused(term, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.gam(f"y ~ {term}", matrices() | {"Short": np.ones((600, 5))})


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("lags(x, 0:3, time=day)", "Several rows have day"),
        ("lags(x, 0:3, time=z)", "whole number of steps"),
        ("lags(x, 0:3, time='day')", "unquoted"),
        ("lags(x, -1:3)", "from 0"),
        ("lags(x, 3)", "rising order"),
        ("lags(x)", "and its lags"),
        ("lags(city, 0:3)", "must be numbers"),
        ("te(lags(x, 0:3), lags(z, 1:4))", "different lags"),
        ("te(lags(x, 0:3, k=3))", "outside lags"),
        ("lags(x, 0:3):z", "interaction"),
        ("ns(lags(x, 0:3), 3)", "one value a row"),
    ],
)
def test_bad_lags_are_refused(term, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.gam(f"y ~ {term}", cities())


def exposed(effect):
    """500 days, with an effect that is a function of the exposure and the lag."""
    rng = np.random.default_rng(3)
    x = pd.Series(rng.normal(size=500))
    y = sum(effect(x.shift(lag), lag) for lag in range(12)) + rng.normal(size=500)
    return pd.DataFrame({"x": x, "y": y, "t": np.arange(500)})


@pytest.mark.parametrize(
    ("term", "effect", "small", "large"),
    [
        ("lags(x, 0:11, time=t, k=k)", lambda x, lag: x * np.cos(lag) / 2, 4, 10),
        ("s(lags(x, 0:11, time=t), k=k)", lambda x, lag: np.sin(3 * x) / 3, 3, 12),
        ("te(lags(x, 0:11, time=t), k=k)", lambda x, lag: x * np.cos(lag) / 2, [3, 3], [3, 10]),
    ],
)
def test_check_finds_a_sum_whose_basis_is_too_small(term, effect, small, large):
    stiff, ample = (
        str(sf.gam(f"y ~ {term}", exposed(effect), context={"k": k}).check())
        for k in (small, large)
    )
    assert "misses a pattern" in stiff
    assert "k=" in stiff
    assert "misses a pattern" not in ample


def test_a_column_is_tested_across_its_own_term_and_its_lags():
    data = exposed(lambda x, lag: x / 30)
    fit = sf.gam("y ~ x + lags(x, 1:5, time=t, k=3, fx=TRUE)", data)
    without = sf.gam("y ~ 1", data[11:])
    f = (without.deviance - fit.deviance) / 4 / fit.scale
    (row,) = fit.effects().itertuples()
    assert row.p_overall == pytest.approx(special.fdtrc(4, fit.df_resid, f))
    strong = sf.gam("y ~ s(x) + lags(x, 1:5, time=t)", exposed(lambda x, lag: x * (lag == 3)))
    assert strong.effects()["p_overall"].item() < 1e-10
