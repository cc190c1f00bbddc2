"""The table for a paper, and its methods paragraph."""

import numpy as np
import pandas as pd
import pytest

import splinefit as sf


@pytest.fixture
def curves():
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"x": rng.random(400), "z": rng.random(400), "id": np.arange(400) // 10})
    return data.assign(g=rng.choice(["a", "b"], 400), y=rng.normal(np.sin(6 * data["x"]), 0.4))


def by_variable(fit):
    return fit.effects().drop_duplicates("variable").set_index("variable")


def test_odds_ratios_are_between_quartiles_and_against_the_baseline(wage, r_values):
    table = sf.gam("I(wage > 150) ~ age + jobclass", wage, family="binomial").effects()
    r = r_values("diagnostics")
    (lower, upper), (_, age, jobclass) = r["age_quartiles"], np.array(r["odds_ratios"])
    assert table["contrast"].tolist() == [f"{upper} vs {lower}", "2. Information vs 1. Industrial"]
    found = table[["estimate", "conf_low", "conf_high"]]
    np.testing.assert_allclose(found, [age ** (upper - lower), jobclass], rtol=1e-5)
    assert table.attrs["effect"] == "odds ratio"


def test_variables_in_several_terms_have_the_f_tests_of_nested_models(wage, r_values):
    fit = sf.gam("wage ~ ns(age, 3) * jobclass + year + I(year^2)", wage)
    table, r = by_variable(fit), r_values("diagnostics")
    assert table["df"].tolist() == [6, 4, 2]
    expected = [r["p_age"], r["p_jobclass"], r["p_year"]]
    np.testing.assert_allclose(table["p_overall"], expected, rtol=1e-4)
    expected = [r["p_age_nonlinear"], np.nan, r["p_year_nonlinear"]]
    np.testing.assert_allclose(table["p_nonlinear"], expected, rtol=1e-4)


def test_an_interaction_has_a_row_for_each_level_unless_one_is_given(wage):
    fit = sf.gam("wage ~ ns(age, 3) * jobclass", wage)
    assert fit.effects()["given"].str[:12].tolist() == ["jobclass = 1", "jobclass = 2", "age = 42"]
    row = fit.effects({"age": 60}, {"age": 30}, given={"jobclass": "2. Information"}).iloc[0]
    means = fit.predict({"age": [60, 30], "jobclass": "2. Information"})
    assert (row["contrast"], row["estimate"]) == ("60 vs 30", pytest.approx(means[0] - means[1]))


def test_a_variable_with_one_term_has_the_summarys_tests(curves):
    fit = sf.gam('y ~ s(x) + s(id, bs="re")', curves)
    found = fit.effects()[["df", "p_overall", "p_nonlinear"]]
    np.testing.assert_allclose(found, fit.summary().terms[["edf", "p_value", "p_nonlinear"]][:1])


@pytest.mark.parametrize(
    ("terms", "idle"), [("g + s(x, by=g)", "g"), ("te(x, z)", "z"), ("0 + g + s(x)", "g")]
)
def test_a_variable_gets_no_credit_for_what_shares_its_terms(curves, terms, idle):
    table = by_variable(sf.gam(f"I(y + 5) ~ {terms}", curves))
    assert table.loc[idle, "p_overall"] > 0.05
    assert table.loc["x", ["p_overall", "p_nonlinear"]].max() < 1e-10


@pytest.mark.parametrize("terms", ["te(x, z)", "s(x) + s(z) + ti(x, z)", "s(x) + g + s(z, by=g)"])
def test_shared_terms_tell_a_slope_from_a_bend_in_any_units(curves, terms):
    def p_values(added, unit=1):
        data = curves.assign(y=unit * (curves["y"] + added), z=unit * curves["z"])
        return by_variable(sf.gam(f"y ~ {terms}", data)).loc["z", ["p_overall", "p_nonlinear"]]

    sloped = p_values(curves["z"])
    assert sloped["p_overall"] < 1e-10 and sloped["p_nonlinear"] > 0.05
    np.testing.assert_allclose(np.log([*p_values(curves["z"], 1e6)]), np.log([*sloped]), rtol=1e-3)
    assert p_values(0.2 * np.cos(2 * np.pi * curves["z"])).max() < 1e-4


def test_a_thin_plate_is_tested_whole(curves):
    table = by_variable(sf.gam("y ~ s(x, z)", curves))
    assert table["p_overall"].isna().tolist() == [True, True, False]
    assert table.index[-1] == "s(x, z)"


def test_tied_quartiles_move_outwards(curves):
    curves["z"] = np.where(np.arange(400) < 340, 0, np.arange(400) % 5 + 1)
    assert sf.gam("y ~ z", curves).effects()["contrast"].tolist() == ["2 vs 0"]


def test_a_separated_level_has_no_estimate(wage):
    formula = 'I(wage > 250) ~ C(education, contr.treatment("2. HS Grad"))'
    with pytest.warns(sf.FitWarning):
        fit = sf.gam(formula, wage, family="binomial")
    assert fit.effects()["estimate"].isna().tolist() == [True, False, False, False]


def test_bad_options_are_refused(curves):
    fit = sf.gam("y ~ s(x) + g", curves)
    for options in ({"at": {"xx": 1}}, {"at": [1]}, {"ref": {"g": "c"}}, {"exponentiate": True}):
        with pytest.raises(sf.SplinefitError):
            fit.effects(**options)


@pytest.fixture
def ages():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"age": rng.uniform(15, 65, 600), "g": rng.choice(["a", "b"], 600)})
    return data.assign(y=rng.normal(data["age"] / 20), v=rng.choice([1, 5, 10], 600))


@pytest.mark.parametrize(
    "term",
    [
        "I(age >= 60)",
        "I(age < 60)",
        "I(1 * (age > 60))",
        "qcut(age, 5)",
        "cut(age, c(0, 40, 40.3, 64.5, 70))",
        "I(age > 60 & g == 'b')",
    ],
)
def test_each_step_has_a_row_with_its_coefficient(ages, term):
    fit = sf.gam(f"y ~ {term}", ages)
    table = fit.effects().query("variable == 'age' and std_error > 0")
    np.testing.assert_allclose(table["estimate"], fit.params.iloc[1:])


@pytest.mark.parametrize(
    ("terms", "n_sides"),
    [
        ("pmax(age - 60, 0)", 1),
        ("age + pmax(age - 60, 0)", 2),
        ("age + I((age - 60) * (age > 60))", 2),
        ("abs(age - 60)", 2),
        ("bs(age, knots=60, degree=1)", 2),
    ],
)
def test_each_side_of_a_hinge_has_a_row(ages, terms, n_sides):
    fit = sf.gam(f"y ~ {terms}", ages)
    table = fit.effects()
    ends = table["contrast"].str.split(" vs ", expand=True).astype(float).to_numpy()
    assert (ends > 60).tolist() == [[False, False], [True, True]][-n_sides:]
    at, ref = (fit.predict({"age": own}) for own in ends.T)
    np.testing.assert_allclose(table["estimate"], at - ref, rtol=0.01)


def test_a_jump_in_a_line_has_a_row_of_its_own(ages):
    fit = sf.gam("y ~ age + I(age >= 60)", ages.round())
    table = fit.effects().set_index("contrast")
    assert table.loc["60 vs 59", "estimate"] == pytest.approx(fit.params.iloc[1:].sum())
    assert len(table) == 3


def test_a_curve_has_a_row_in_each_bin_of_its_partner(ages):
    fit = sf.gam("y ~ cut(age, 3) * x", ages.assign(x=np.sin(np.arange(600))))
    assert fit.effects()["variable"].tolist() == ["age"] * 2 + ["x"] * 3


def test_a_number_in_a_joined_factor_is_compared_by_its_levels(ages):
    table = sf.gam("y ~ paste(g, v)", ages).effects().set_index(["contrast", "given"])
    means = ages.groupby(["g", "v"])["y"].mean()
    assert len(table) == 3 + 4
    expected = means["b", 10] - means["b", 1]
    assert table.loc[("10 vs 1", "g = b"), "estimate"] == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:Aliased")
@pytest.mark.parametrize("terms", ["g * C(v)", "paste(g, v)"])
def test_only_combinations_that_exist_are_compared(ages, terms):
    table = sf.gam(f"y ~ {terms}", ages.query("g == 'a' or v > 1")).effects()
    assert table["estimate"].notna().all()
    assert table["contrast"].tolist() == ["b vs a", "b vs a", "5 vs 1", "10 vs 1", "10 vs 5"]


def test_a_level_is_compared_within_its_own_range(ages):
    table = sf.gam("y ~ g * age", ages.query("g == 'a' or age < 45")).effects()
    ends = table.set_index("given").loc["g = b", "contrast"].split(" vs ")
    assert max(map(float, ends)) < 45


def methods(fit, **options):
    return fit.effects(**options).attrs["methods"]


def test_methods_describe_a_penalized_fit(curves):
    curves.loc[:2, "z"] = np.nan
    formula = 'I(y > 0) ~ s(x, k=7, bs="cr") + ns(z, 3) + s(id, bs="re")'
    text = methods(sf.gam(formula, curves, family="binomial", method="ML", gamma=1.4), level=0.9)
    for phrase in (
        "binomial family and the logit link, using 397 rows, after dropping 3",
        "cubic regression basis of dimension 7",
        "natural spline basis of degree 3, 3 df",
        "random intercept for id (40 levels)",
        "(ML) in Laplace's approximation, with gamma = 1.4",
        "odds ratio",
        "90% pointwise intervals from the Bayesian covariance use the normal",
    ):
        assert phrase in text


def test_methods_claim_only_what_was_done(curves):
    plain, fixed = sf.gam("y ~ ns(x, 5) + z", curves), sf.gam("y ~ s(x, 4)", curves)
    assert "Wald intervals use Student's t" in methods(plain)
    assert not any(word in methods(plain) for word in ("REML", "dropping", "stepwise", "Bayesian"))
    assert "smoothness fixed at 4.0 edf" in methods(fixed) and "REML" not in methods(fixed)
    assert "stepwise AIC" in methods(plain.step())


def test_a_rate_ratio_leaves_out_an_offset_of_the_same_variable():
    rng = np.random.default_rng(1)
    exposure = rng.uniform(1, 10, 500)
    data = {"e": exposure, "count": rng.poisson(2 * exposure)}
    fit = sf.gam("count ~ e + offset(log(e))", data, family="poisson")
    lower, upper = np.quantile(exposure, [0.25, 0.75])
    expected = np.exp(fit.params["e"] * (upper - lower))
    assert fit.effects()["estimate"].item() == pytest.approx(expected)
