"""Curves, contrasts and differences between groups."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

import splinefit as sf

AGES = [25, 35, 50, 70]
RESULTS = ["estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high"]


@pytest.fixture(scope="module")
def logistic():
    formula = "I(wage > 150) ~ ns(age, 4) + year + jobclass"
    return sf.gam(formula, sf.datasets.load("wage"), family="binomial")


@pytest.fixture(scope="module")
def grouped():
    return sf.gam("wage ~ s(age, by=jobclass) + jobclass", sf.datasets.load("wage"))


def test_odds_ratios_agree_with_r(logistic, r_values):
    log_odds, error = map(np.array, r_values("questions")["odds"].values())
    table = logistic.contrast("age", AGES, 40, exponentiate=True)
    assert list(table) == ["age", "ref", *RESULTS, "extrapolated"]
    assert_allclose(table["estimate"], np.exp(log_odds), rtol=1e-5)
    assert_allclose(table["conf_low"], np.exp(log_odds - 1.959964 * error), rtol=1e-4)
    assert_allclose(table["statistic"], log_odds / error, rtol=1e-4)


def test_the_default_curve_passes_through_one_at_the_median(logistic):
    table = logistic.contrast("age", exponentiate=True).set_index("age")
    assert table.loc[42, ["conf_low", "estimate", "conf_high"]].tolist() == [1, 1, 1]
    assert table["p_value"].isna().sum() == 1
    assert table.index[[0, -1]].tolist() == [18, 80]


def test_a_factor_gives_its_coefficients_against_its_baseline(wage):
    fit = sf.gam("wage ~ age + C(year, contr.treatment(base=2005))", wage)
    table = fit.contrast("year")
    assert set(table["ref"]) == {2005}
    others = table[table["year"] != 2005]
    assert_allclose(others["estimate"], fit.params.iloc[2:])
    assert_allclose(others[["conf_low", "conf_high"]], fit.conf_int().iloc[2:])


def test_values_in_one_step_do_not_differ(wage):
    table = sf.gam("wage ~ cut(age, 4)", wage).contrast("age", [20, 60], 25)
    assert table["p_value"].isna().tolist() == [True, False]


def test_a_difference_of_groups_agrees_with_r(grouped, r_values):
    table, want = grouped.difference("age", AGES, by="jobclass"), r_values("questions")["between"]
    assert set(table["jobclass"]) == {"2. Information"}
    assert_allclose(table["estimate"], want["estimate"], rtol=2e-3)
    assert_allclose(table["std_error"], want["std_error"], rtol=2e-3)
    other_way = grouped.contrast("jobclass", "2. Information", by={"age": AGES})
    assert_allclose(other_way[RESULTS], table[RESULTS])


def test_a_curve_is_the_prediction_at_the_values_that_it_states(wage):
    fit = sf.gam("wage ~ te(age, year, k=4) + education + offset(age / 10)", wage)
    table = fit.curve("age", by="year")
    assert set(table["education"]) == {"2. HS Grad"}
    assert set(table["year"]) == set(wage["year"].quantile([0.25, 0.5, 0.75]))
    predicted = fit.predictions(table)
    assert_allclose(table[predicted.columns], predicted)


def test_a_contrast_shows_only_the_held_values_that_matter(wage):
    fit = sf.gam("wage ~ ns(age, 3) * jobclass + year", wage)
    table = fit.contrast("age", 60, 30, given={"jobclass": "2. Information"})
    assert list(table)[-3:] == ["conf_high", "jobclass", "extrapolated"]
    ends = fit.predict({"age": [30, 60], "jobclass": "2. Information", "year": 2003})
    assert_allclose(table["estimate"], np.diff(ends))


def test_a_difference_of_probabilities_has_the_spread_of_its_draws(logistic):
    row = logistic.contrast("age", 50, 35, scale="response").iloc[0]
    new = {"age": [35, 50], "year": row["year"], "jobclass": row["jobclass"]}
    assert row["estimate"] == pytest.approx(np.diff(logistic.predict(new))[0])
    drawn = logistic.draws(new, size=20_000).diff().iloc[1]
    assert row["std_error"] == pytest.approx(drawn.std(), rel=0.03)


def test_a_number_that_is_a_factor_is_held_at_one_of_its_levels():
    rng = np.random.default_rng(0)
    data = {"x": rng.random(40), "g": [1, 2, 7, 9] * 10, "y": rng.random(40)}
    assert set(sf.gam("y ~ x + factor(g)", data).curve("x")["g"]) == {1}


@pytest.mark.parametrize("n_groups", [8, 150])
def test_random_effects_are_zero_unless_their_groups_are_named(n_groups):
    rng = np.random.default_rng(0)
    x, g = rng.random(900), np.arange(900) % n_groups * 3
    y = x + rng.normal(size=3 * n_groups)[g] + rng.normal(size=900)
    fit = sf.gam('y ~ s(x, k=5) + s(g, bs="re")', {"x": x, "g": g, "y": y})
    population = fit.predictions({"x": [0.5]}, random_effects=False)
    assert_allclose(fit.curve("x", 0.5).drop(columns=["x", "extrapolated"]), population)
    groups = fit.curve("x", 0.5, by="g")
    assert_allclose(groups[population.columns], fit.predictions(groups))
    pair = fit.cov_params().iloc[-2:, -2:].to_numpy()
    between = fit.contrast("g", g.max(), g.max() - 3)
    assert_allclose(between["std_error"] ** 2, [1, -1] @ pair @ [1, -1])
    with pytest.raises(sf.SplinefitError, match="did not see"):
        fit.curve("x", given={"g": 1})


def test_a_logged_response_has_ratios(wage):
    fit = sf.gam("log(wage) ~ jobclass", wage)
    means = np.exp(np.log(wage["wage"]).groupby(wage["jobclass"]).mean())
    assert_allclose(fit.contrast("jobclass", exponentiate=True)["estimate"], means / means.iloc[0])


def test_an_aliased_column_is_warned_of(wage):
    with pytest.warns(sf.FitWarning, match="Aliased"):
        fit = sf.gam("wage ~ age + born + year", wage.assign(born=wage["year"] - wage["age"]))
    with pytest.warns(sf.FitWarning, match="Not estimable"):
        assert fit.contrast("year", 2009)["estimate"].isna().all()


def test_names_of_results_are_kept_for_the_results(wage):
    fit = sf.gam("wage ~ estimate * ref", wage.rename(columns={"age": "estimate", "year": "ref"}))
    assert list(fit.contrast("estimate")) == ["estimate_", "ref", *RESULTS, "ref_", "extrapolated"]


def test_no_answer_needs_the_rows(grouped, reloaded):
    bare = reloaded(grouped)
    for method in ("curve", "contrast", "difference", "slopes", "peak"):
        ours, theirs = (
            getattr(fit, method)("age", by="jobclass", smoothing_uncertainty=True)
            for fit in (bare, grouped)
        )
        pd.testing.assert_frame_equal(ours, theirs)


@pytest.mark.parametrize("method", ["curve", "contrast", "difference", "slopes", "peak"])
def test_each_answer_names_its_band_in_print_and_in_its_plot(grouped, method):
    table = getattr(grouped, method)("age", by="jobclass", level=0.9)
    assert "90% pointwise" in str(table)
    figure = sf.plot(table)
    assert any("90% pointwise" in text.get_text() for text in figure.findobj(pyplot.Text))
    pyplot.close(figure)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variable": "aeg"}, "Did you mean 'age'"),
        ({"exponentiate": True}, "no meaning with the identity link"),
        ({"ref": [30, 40]}, "one value"),
        ({"ref": np.nan}, "missing"),
        ({"at": {"age": [30]}}, "list of values"),
        ({"by": "age"}, "named twice"),
        ({"given": {"jobclass": "Farming"}}, "did not see"),
        ({"given": "jobclass"}, "dict"),
        ({"band": "simultanous"}, "Did you mean 'simultaneous'"),
        ({"level": 95}, "between 0 and 1"),
    ],
)
def test_bad_questions_are_refused(grouped, options, message):
    with pytest.raises(sf.SplinefitError, match=message):
        grouped.contrast(**{"variable": "age", **options})


def test_a_point_beyond_the_data_is_warned_of_and_a_missing_one_is_nan(grouped):
    with pytest.warns(sf.FitWarning, match="Beyond the training range"):
        table = grouped.contrast("age", [None, 90], band="simultaneous")
    assert table["conf_low"].isna().tolist() == [True, False]
