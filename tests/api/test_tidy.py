import numpy as np
import pandas as pd
import polars as pl
import pytest

import splinefit as sf

LINEAR = "mpg ~ ns(horsepower, 3) + weight"


def test_tidy_coefficients_agree_with_glm(wage, r_values):
    fit, r = (
        sf.gam("I(wage > 150) ~ age + jobclass", wage, family="binomial"),
        r_values("diagnostics"),
    )
    table, ratios = fit.tidy(), fit.tidy(exponentiate=True)
    assert table["term"].tolist() == fit.params.index.tolist()
    tests = table[["estimate", "std_error", "statistic", "p_value"]]
    np.testing.assert_allclose(tests, r["coefficients"], rtol=1e-4)
    np.testing.assert_allclose(
        ratios[["estimate", "conf_low", "conf_high"]], r["odds_ratios"], 1e-5
    )


def test_tidy_gives_the_terms_of_a_smooth_model(auto):
    fit = sf.gam("mpg ~ s(weight) + year", auto)
    pd.testing.assert_frame_equal(fit.tidy().set_index("term"), fit.summary().terms)
    assert fit.tidy("coefficients")["term"].tolist() == ["Intercept", "year"]
    with pytest.raises(sf.SplinefitError, match="identity link"):
        fit.tidy(exponentiate=True)
    with pytest.raises(sf.SplinefitError, match="Did you mean 'terms'"):
        fit.tidy("term")


def test_glance_agrees_with_lm_and_stacks(auto, r_values):
    row, r = sf.gam(LINEAR, auto).glance(), r_values("diagnostics")["glance"]
    found = row.loc[0, ["aic", "bic", "deviance_explained"]].tolist()
    assert found == pytest.approx([r["aic"], r["bic"], r["r_squared"]])
    other = sf.gam("cylinders ~ s(weight)", auto, family="quasipoisson").glance()
    assert other.dtypes.equals(row.dtypes)


def test_augment_has_the_leverage_and_cooks_distance_of_r(auto, bikeshare, r_values):
    r, some = r_values("diagnostics"), slice(0, 392, 20)
    rows = sf.gam(LINEAR, auto).augment()[some]
    np.testing.assert_allclose(rows["leverage"], r["leverage"])
    np.testing.assert_allclose(rows["cooks_distance"], r["cooks_distance"], rtol=1e-6)
    counts = sf.gam("bikers ~ temp + hum", bikeshare, family="poisson").augment()[some]
    np.testing.assert_allclose(counts["cooks_distance"], r["glm_cooks_distance"], rtol=1e-3)


def test_augment_lines_up_with_a_repeated_index_and_dropped_rows(auto):
    data = auto.set_index("origin").astype({"weight": float})
    data.iloc[4, data.columns.get_loc("weight")] = np.nan
    fit = sf.gam("mpg ~ s(weight)", data)
    rows, given = fit.augment(), fit.augment(data)
    assert rows.index.equals(data.index) and rows["mpg"].tolist() == data["mpg"].tolist()
    np.testing.assert_allclose(rows["residual"], fit.residuals("response"))
    shared = ["estimate", "std_error", "conf_low", "conf_high", "residual"]
    pd.testing.assert_frame_equal(rows[shared], given[shared])


def test_augment_overwrites_no_column_and_changes_no_data(auto):
    data = auto.assign(estimate="mine", estimate_="also mine", residual=auto["mpg"])
    before, fit = data.copy(), sf.gam("residual ~ weight", data)
    rows = fit.augment(data)
    pd.testing.assert_frame_equal(data, before)
    pd.testing.assert_frame_equal(rows[before.columns], before)
    np.testing.assert_allclose(rows["estimate__"] + rows["residual_"], auto["mpg"])
    assert fit.augment()["residual"].tolist() == auto["mpg"].tolist()


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame])
def test_augment_takes_new_rows_without_the_response(auto, kind):
    fit, new = sf.gam("mpg ~ s(weight)", auto), kind({"weight": [2000, 3000], "tag": ["a", "b"]})
    rows = fit.augment(new)
    assert list(rows) == ["weight", "tag", "estimate", "std_error", "conf_low", "conf_high"]
    np.testing.assert_allclose(rows["estimate"], fit.predict(new))
