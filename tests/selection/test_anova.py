"""Comparisons of nested fits."""

import numpy as np
import pandas as pd
import pytest

import splinefit as sf

AGAINST_R = {
    "lm": (["wage ~ age", "wage ~ ns(age, 3)", "wage ~ ns(age, 3) + race"], {}, 1e-7),
    "binomial": (["wage > 130 ~ age", "wage > 130 ~ poly(age, 3)"], {"family": "binomial"}, 1e-6),
    "quasi": (["bikers ~ temp", "bikers ~ poly(temp, 3)"], {"family": "quasipoisson"}, 1e-3),
    "reml": (["wage ~ age", "wage ~ s(age)", "wage ~ s(age) + race"], {}, 0.01),
    "gcv": (["wage ~ age", "wage ~ s(age)"], {"method": "GCV"}, 1e-3),
    "reml_binomial": (["wage > 130 ~ age", "wage > 130 ~ s(age)"], {"family": "binomial"}, 0.01),
    "negative_binomial": (
        ["bikers ~ temp", "bikers ~ temp + hum"], {"family": "negative_binomial"}, 1e-3
    ),
}  # fmt: skip


def compare(formulas, data, **options):
    return sf.anova(*(sf.gam(formula, data, **options) for formula in formulas))


@pytest.mark.parametrize("name", AGAINST_R)
def test_against_r(wage, bikeshare, r_values, name):
    formulas, options, tolerance = AGAINST_R[name]
    table = compare(formulas, bikeshare[::17] if "bikers" in formulas[0] else wage[:600], **options)
    expected = np.array(r_values("summary")[f"anova_{name}"], dtype=float)
    np.testing.assert_allclose(table.iloc[:, :4], expected[:, :4], rtol=tolerance)
    np.testing.assert_allclose(table["statistic"], expected[:, -2], rtol=tolerance)
    np.testing.assert_allclose(np.log(table["p_value"]), np.log(expected[:, -1]), rtol=tolerance)


def test_the_numbers_of_isl(wage):
    table = compare([f"wage ~ poly(age, {degree})" for degree in range(1, 6)], wage)
    assert table["statistic"].iloc[1:].round(2).tolist() == [143.59, 9.89, 3.81, 0.80]
    years = ["", "year + ", "s(year, 4) + "]
    table = compare([f"wage ~ {year}s(age, 5) + education" for year in years], wage)
    assert table["statistic"].iloc[1:].round(2).tolist() == [14.48, 1.10]
    assert table["df_resid"].tolist() == pytest.approx([2990, 2989, 2986])


def test_the_order_of_fits_and_of_rows_does_not_matter(wage):
    small = sf.gam("wage ~ age + race", wage)
    shuffled = wage.sample(frac=1, random_state=0).astype({"race": "category"})
    large = sf.gam("wage ~ poly(age, 2) + race", shuffled)
    up, down = sf.anova(small, large).iloc[1], sf.anova(large, small).iloc[1]
    assert down["df"] == -1
    assert down[["statistic", "p_value"]].tolist() == up[["statistic", "p_value"]].tolist()


@pytest.mark.parametrize("has_rows", [True, False])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rows": slice(0, 499)}, "different rows: 500 and 499"),
        ({"rows": slice(1, 501)}, "different rows"),
        ({"formula": "log(wage) ~ age + year"}, "different responses"),
        ({"weights": "age"}, "different weights"),
        ({"family": "gamma"}, "family or link"),
        ({"link": "log"}, "family or link"),
    ],
)
def test_fits_that_cannot_be_compared(wage, change, message, has_rows, reloaded):
    options = {"formula": "wage ~ age + year", "rows": slice(0, 500), **change}
    small = sf.gam("wage ~ age", wage[:500])
    if not has_rows:
        small = reloaded(small)
    assert sf.anova(small, sf.gam("wage ~ age + year", wage[:500]))["p_value"].iloc[1] > 0
    with pytest.raises(sf.SplinefitError, match=message):
        sf.anova(small, sf.gam(options.pop("formula"), wage[options.pop("rows")], **options))


def test_different_rows_with_the_same_outcomes():
    x, z = np.random.default_rng(0).normal(size=(2, 60))
    data = pd.DataFrame({"y": np.arange(60) % 2, "x": x, "z": z})
    halves = sf.gam("y ~ x", data[:30]), sf.gam("y ~ x + z", data[30:])
    with pytest.raises(sf.SplinefitError, match="different rows"):
        sf.anova(*halves)
    data.loc[0, "x"] = data.loc[2, "z"] = np.nan
    with pytest.raises(sf.SplinefitError, match="different rows"):
        compare(["y ~ x", "y ~ ns(z, 3)"], data)


def test_no_p_value_for_a_smooth_that_shrank_to_a_line():
    x = np.linspace(0, 1, 100)
    with pytest.warns(sf.FitWarning, match="too little for a test"):
        table = compare(["y ~ x", "y ~ s(x)"], {"x": x, "y": x + np.arange(100) % 2})
    assert table["p_value"].isna().all()


@pytest.mark.parametrize(
    ("formulas", "message"),
    [
        (["wage ~ year", "wage ~ education"], "may not be nested"),
        (["wage ~ age", "wage ~ race"], "fits worse"),
        (["wage ~ age", "wage ~ age + s(education, bs='re')"], "shrink to nothing"),
    ],
)
def test_unsound_comparisons(wage, formulas, message):
    with pytest.warns(sf.FitWarning, match=message):
        compare(formulas, wage)


def test_what_is_not_several_fits(wage):
    fit = sf.gam("wage ~ age", wage)
    with pytest.raises(sf.SplinefitError, match="two or more"):
        sf.anova(fit)
    with pytest.raises(sf.SplinefitError, match=r"anova\(\*fits\)"):
        sf.anova([fit, fit])
