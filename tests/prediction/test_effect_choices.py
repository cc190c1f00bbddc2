"""Effects per step, by subgroup and averaged, against marginaleffects and the coefficients."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf

WAGE = sf.datasets.load("wage").assign(high=lambda d: d.wage > 130, w=lambda d: 1 + d.year % 3)
AGES = {"at": {"age": 50}, "ref": {"age": 30}}


@pytest.fixture(scope="module")
def fit():
    return sf.gam("high ~ ns(age, 3) * jobclass + education + year", WAGE, family="binomial")


def rows_of(table, name):
    return table[table["variable"] == name]


def assert_as_in_r(table, expected, *, is_ratio=False):
    estimate, error = table["estimate"], table["std_error"]
    assert_allclose(np.log(estimate) if is_ratio else estimate, expected["estimate"], rtol=1e-6)
    assert_allclose(error / estimate if is_ratio else error, expected["std_error"], rtol=1e-4)


def test_averages_are_those_of_marginaleffects(fit, r_values):
    r = r_values("averages")
    assert_as_in_r(fit.curve("age", [30, 50], average=True), r["curve"])
    for name, options in {
        "difference": {"scale": "response"},
        "weighted": {"scale": "response", "average": WAGE, "weights": "w"},
        "subgroups": {"scale": "response", "by": "jobclass"},
        "log_ratio": {"scale": "response", "exponentiate": True},
        "log_odds_ratio": {"exponentiate": True},
    }.items():
        options = {"average": True, **options}
        effects = rows_of(fit.effects(**AGES, **options), "age")
        for table in (effects, fit.contrast("age", 50, 30, **options)):
            assert_as_in_r(table, r[name], is_ratio="exponentiate" in options)


def test_a_table_says_what_it_averaged(fit):
    assert fit.effects(average=True).attrs["effect"] == "marginal odds ratio"
    ratios = fit.effects(average=True, scale="response", exponentiate=True)
    assert ratios.attrs["effect"] == "risk ratio"
    assert "averaged over the training rows" in ratios.attrs["methods"]
    assert set(ratios["given"]) == {""}


def test_an_averaged_step_starts_at_each_rows_own_value(fit, r_values):
    row = rows_of(fit.effects(per={"age": 10}, average=True, scale="response"), "age")
    assert_as_in_r(row, r_values("averages")["per_ten"])
    assert row["contrast"].item() == "per 10"


def test_subgroups_have_tests_of_the_interaction(fit, r_values):
    r = r_values("averages")
    table = fit.effects(**AGES, by="jobclass", average=True, scale="response")
    age, year = rows_of(table, "age"), rows_of(table, "year")
    assert age["jobclass"].tolist() == year["jobclass"].tolist() == sorted(set(WAGE.jobclass))
    assert_allclose(age["p_heterogeneity"], r["p_heterogeneity"], rtol=1e-3)
    assert_allclose(age["p_interaction"], r["p_curves"], rtol=1e-5)
    assert year[["p_interaction", "p_heterogeneity"]].isna().all(axis=None)
    lines = sf.gam("high ~ age + C(year) * jobclass", WAGE, family="binomial")
    for by, name in [("jobclass", "year"), ("year", "jobclass")]:
        table = lines.effects(by=by)
        tests = rows_of(table, name)[["p_interaction", "p_heterogeneity"]]
        assert_allclose(tests, r["p_levels"], rtol=1e-5)
        assert len(rows_of(table, "age")) == 1
    with pytest.warns(sf.FitWarning, match="No term lets an effect depend on year"):
        fit.effects(by="year")


def test_subgroups_take_each_column_in_turn(fit, r_values):
    r = r_values("averages")
    with pytest.warns(sf.FitWarning, match="No term lets the effect of age depend on education"):
        table = fit.subgroups("age", 50, 30, by=["jobclass", "education"], scale="response")
    assert_as_in_r(rows_of(table, "(overall)"), r["difference"])
    assert_as_in_r(rows_of(table, "jobclass"), r["subgroups"])
    assert_allclose(rows_of(table, "jobclass")["p_interaction"], r["p_curves"], rtol=1e-5)
    assert rows_of(table, "education")["given"].tolist() == sorted(set(WAGE.education))
    assert sf.plot(table).axes[0].get_title() == "Effect of age: 50 vs 30"
    with pytest.raises(sf.SplinefitError, match="other than age"):
        fit.subgroups("age", by="age")


def test_a_variable_in_two_formulas_is_tested_in_both():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=400)
    d = pd.DataFrame({"x": x, "y": rng.poisson(np.exp(1 + x)) * (rng.random(400) > 0.5 - 0.4 * x)})
    both = sf.gam(["y ~ x", "zero ~ x"], d, family="zero_inflated_poisson")
    slopes, row = both.params.filter(like="x"), both.effects(average=True).iloc[0]
    wald = slopes @ np.linalg.solve(both.cov_params().loc[slopes.index, slopes.index], slopes)
    assert row["df"] == 2
    assert np.log(row["p_overall"]) == pytest.approx(-wald / 2)
    risen = both.predict(d.assign(x=d.x.quantile(0.75))) / both.predict(
        d.assign(x=d.x.quantile(0.25))
    )
    assert row["estimate"] == pytest.approx(risen[0])


def test_curves_that_differ_only_between_the_compared_values_interact():
    rng = np.random.default_rng(0)
    d = pd.DataFrame({"x": rng.uniform(-1, 1, 300), "g": rng.choice(["a", "b"], 300)})
    d["y"] = d.x + 2 * d.x**2 * (d.g == "b") + rng.normal(size=300)
    curves = sf.gam("y ~ g + s(x, by=g, k=5)", d)
    row = rows_of(curves.effects({"x": 0.5}, {"x": -0.5}, by="g"), "x").iloc[0]
    assert row["p_interaction"] < 1e-3 < 0.05 < row["p_heterogeneity"]


def test_the_step_of_a_line_is_a_multiple_of_its_coefficient():
    lines = sf.gam("high ~ age + cut(year, 2) + education", WAGE, family="binomial")
    slope, sd = lines.params["age"], WAGE.age.std()
    for per, size, text in [
        (1, 1, "per 1"),
        ({"age": 100}, 100, "per 100"),
        ("sd", sd, "per SD of 11.54"),
    ]:
        table = lines.effects(per=per)
        assert table["estimate"][0] == pytest.approx(np.exp(size * slope))
        assert table["contrast"][0] == text
        pd.testing.assert_frame_equal(table[1:], lines.effects()[1:])


def test_the_step_of_a_curve_says_where_it_starts(fit):
    for ref, start in [(None, 42), ({"age": 30}, 30)]:
        rows = rows_of(fit.effects(ref=ref, per=10, given={"jobclass": "1. Industrial"}), "age")
        expected = fit.contrast("age", start + 10, start, given={"jobclass": "1. Industrial"})
        assert rows["contrast"].item() == f"per 10, {start + 10} vs {start}"
        assert rows["estimate"].item() == pytest.approx(np.exp(expected["estimate"].item()))
    with pytest.warns(sf.FitWarning, match="Beyond the training range"):
        fit.effects(per={"age": 100})


def test_a_standard_deviation_counts_repeats_and_needs_the_rows(tmp_path):
    d = WAGE[:200]
    repeats = sf.gam(
        "high ~ age + logwage", d.assign(logwage=np.sin(range(200))), family="binomial", weights="w"
    )
    sd = d.age.repeat(d.w).std()
    found = repeats.effects(per="sd", exponentiate=False)["estimate"][0]
    assert found == pytest.approx(sd * repeats.params["age"])
    repeats.save(tmp_path / "fit", rows=False)
    with pytest.raises(sf.SplinefitError, match=r"data\['age'\].std\(\)"):
        sf.load(tmp_path / "fit").effects(per="sd")


def test_an_averaged_rate_ratio_keeps_an_offset_that_shares_its_variable():
    rates = sf.gam("w ~ log(age) + offset(log(age))", WAGE, family="poisson")
    assert_allclose(rates.effects(average=True)["estimate"], rates.effects()["estimate"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"per": "iqr"}, "per= takes"),
        ({"per": {"age": 0}}, "per= takes"),
        ({"per": {"education": 1}}, "only levels or bins"),
        ({"per": {"age": 1}, "at": {"age": 30}}, "both at= and per="),
        ({"by": "year", "given": {"year": 2005}}, "named twice"),
        ({"scale": "response", "exponentiate": True}, "needs average=True"),
    ],
)
def test_bad_choices_are_refused(fit, options, message):
    with pytest.raises(sf.SplinefitError, match=message):
        fit.effects(**options)
