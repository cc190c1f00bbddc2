import pickle

import numpy as np
import pandas as pd
import pytest

import splinefit as sf

WIDE = (
    "mpg ~ ns(horsepower, 3) + ns(weight, 3) + displacement + year + factor(origin) + cylinders"
    " + acceleration + year:factor(origin)"
)


@pytest.fixture
def holed(auto):
    return auto.assign(acceleration=auto.acceleration.mask(np.arange(len(auto)) % 9 == 2))


@pytest.fixture
def noisy():
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.uniform(size=(200, 3)), columns=["x", "z", "u"])
    data["g"] = rng.choice(["a", "b", "c"], 200)
    return data.assign(y=np.sin(6 * data.x) + rng.normal(0, 0.3, 200))


def term_set(labels):
    return {frozenset(label.split(":")) for label in labels if label != "Intercept"}


@pytest.mark.parametrize(
    ("family", "formula"),
    [
        ("gaussian", "mpg ~ ns(weight, 3) + acceleration + year * factor(origin)"),
        ("binomial", "mpg > 25 ~ ns(weight, 2) + acceleration + year"),
    ],
)
def test_drop1_agrees_with_r_on_the_rows_of_the_fit(holed, r_values, family, formula):
    table = sf.gam(formula, holed, family=family).drop1()
    want = pd.DataFrame(r_values("selection")["drop1"][family])
    assert list(table.columns) == list(want.columns)
    np.testing.assert_allclose(table, want, rtol=1e-5)


@pytest.mark.parametrize(
    ("family", "start"),
    [
        ("gamma", "mpg ~ ns(weight, 3)"),
        ("quasipoisson", "cylinders ~ ns(weight, 3)"),
        ("quasibinomial", "mpg > 25 ~ weight"),
    ],
)
def test_drop1_with_an_estimated_scale_has_the_f_of_r_anova(auto, r_values, family, start):
    fit = sf.gam(f"{start} + acceleration + factor(origin)", auto, family=family)
    table, want = fit.drop1(), pd.DataFrame(r_values("selection")["estimated_scale"][family])
    shared = ["deviance", "statistic", "p_value"]
    np.testing.assert_allclose(table[shared], want[shared], rtol=1e-4)
    by_mean_deviance = table["statistic"] * fit.scale / (fit.deviance / fit.df_resid)
    np.testing.assert_allclose(by_mean_deviance, want["drop1"], rtol=1e-5)


@pytest.mark.parametrize(
    ("terms", "droppable"),
    [
        ("x * g + z", ["z", "x:g"]),
        ("x + I(x^2)", ["x", "I(x^2)"]),
        ("s(x) + s(z) + s(u) + ti(x, z, k=3)", ["s(u)", "ti(x, z, k=3)"]),
        ("C(g) + s(x, by=g, k=4) + z", ["s(x, by=g, k=4)", "z"]),
        ("s(x) + te(x, z, k=3)", ["s(x)", "te(x, z, k=3)"]),
        ('s(g, bs="re") + s(g, x, bs="re")', ['s(g, x, bs="re")']),
        ("0 + x", []),
        ("1", []),
    ],
)
def test_a_term_that_another_builds_on_stays(noisy, terms, droppable):
    assert sf.gam(f"y ~ {terms}", noisy).drop1().index.tolist() == droppable


@pytest.mark.parametrize("term", ["s(x)", "s(x, 4)", "lo(x)", 's(x, bs="cr")'])
def test_drop1_of_a_penalized_fit_is_the_anova_of_two_fits(noisy, term):
    knots = {"x": [0, 0.3, 0.6, 1]} if "cr" in term else None
    fit, small = sf.gam(f"y ~ {term} + z", noisy, knots=knots), sf.gam("y ~ z", noisy)
    row, want = fit.drop1().loc[term], sf.anova(small, fit).iloc[1]
    assert [row.deviance, row.aic] == pytest.approx([small.deviance, small.aic])
    assert [row.df, row.statistic] == pytest.approx([want.df, want.statistic])


def test_drop1_tests_a_random_effect_as_the_summary_does(noisy):
    fit = sf.gam('y ~ s(x) + s(g, bs="re")', noisy.assign(y=noisy.y + 0.15 * (noisy.g == "a")))
    assert fit.drop1().p_value.iloc[1] == fit.summary().terms.p_value["s(g)"]


def test_drop1_with_an_estimated_shape_tests_the_likelihood(noisy):
    data = noisy.assign(
        y=np.random.default_rng(0).negative_binomial(3, 3 / (3 + np.exp(3 * noisy.x)))
    )
    fit, small = (sf.gam(f, data, family="negative_binomial") for f in ("y ~ x + z", "y ~ z"))
    assert fit.drop1().statistic["x"] == pytest.approx(2 * (fit.llf - small.llf))


@pytest.mark.parametrize(
    ("name", "start", "options"),
    [
        ("backward", WIDE, {}),
        ("bic", WIDE, {"criterion": "BIC"}),
        ("forward", "mpg ~ 1", {"direction": "forward", "scope": WIDE}),
        (
            "both",
            "mpg ~ cylinders + displacement",
            {"scope": {"lower": "~ cylinders", "upper": "~ (. + weight + year)^2"}},
        ),
    ],
)
def test_step_ends_where_r_does(auto, r_values, name, start, options):
    fit, want = sf.gam(start, auto).step(data=auto, **options), r_values("selection")["step"][name]
    assert term_set(fit.edf.index) == term_set(want["terms"])
    assert fit.aic == pytest.approx(want["aic"])
    pd.testing.assert_series_equal(sf.gam(fit.formula, auto).params, fit.params)
    assert (np.diff(fit.path().iloc[:, -1]) < 0).all()


def test_the_path_and_the_note_are_kept(noisy):
    start = sf.gam("y ~ s(x) + s(z) + g", noisy)
    fit = pickle.loads(pickle.dumps(start.step(criterion="BIC")))
    assert fit.formula == "y ~ s(x)"
    assert fit.path().action.tolist() == ["start", "drop", "drop"]
    assert fit.path().bic.iloc[[0, -1]].tolist() == pytest.approx([start.bic, fit.bic])
    assert "ignore that selection" in fit.notes[-1]
    for unsearched in (start, fit.refit(". ~ . - s(x)")):
        with pytest.raises(sf.SplinefitError, match="nothing was searched"):
            unsearched.path()
    (ax,) = sf.plot(fit.path()).axes
    assert "BIC" in (ax.get_xlabel(), ax.get_ylabel())


def test_the_rows_stay_those_that_the_whole_scope_has(noisy):
    noisy.loc[:19, "z"] = np.nan
    backward = sf.gam("y ~ s(x) + z", noisy).step(criterion="BIC")
    forward = sf.gam("y ~ 1", noisy).step(scope="~ s(x) + z", data=noisy, criterion="BIC")
    for fit in (backward, forward):
        assert (fit.formula, fit.nobs) == ("y ~ s(x)", 180)
        assert fit.notes[0] == "20 rows dropped for missing values in z (20)."
        want = sf.gam("y ~ s(x)", noisy.dropna()).fittedvalues.reindex(noisy.index)
        pd.testing.assert_series_equal(fit.fittedvalues, want)


def test_an_interaction_joins_only_after_its_main_effects(noisy):
    data = noisy.assign(y=noisy.y + 50 * (noisy.z - 0.5) * (noisy.u - 0.5))
    fit = sf.gam("y ~ 1", data).step(scope="~ s(z) + s(u) + ti(z, u)", data=data, criterion="BIC")
    terms = set(fit.edf.index)
    assert "ti(z, u)" not in terms or {"s(z)", "s(u)"} <= terms
    assert "ti(z, u)" in sf.gam("y ~ s(z) + s(u)", data).step(scope="~ . + ti(z, u)").edf


def test_weights_offsets_and_odd_names_come_through(noisy):
    data, weights = noisy.rename(columns={"x": "the x"}), np.arange(1, 201)
    start = sf.gam("y ~ (`the x` > 0.5) + offset(u)", data, weights=weights)
    fit = start.step(scope="~ . + `the x`", data=data)
    assert fit.formula == "y ~ (`the x` > 0.5) + `the x` + offset(u)"
    assert fit.aic == pytest.approx(sf.gam(fit.formula, data, weights=weights).aic)


def test_of_two_aliased_terms_the_later_goes(noisy):
    with pytest.warns(sf.FitWarning, match="Aliased"):
        start = sf.gam("y ~ x + copy", noisy.assign(copy=noisy.x))
    assert start.drop1().p_value.isna().all()
    assert start.step().formula == "y ~ x"


def test_a_term_that_cannot_be_added_is_passed_over_with_one_warning(noisy):
    with pytest.warns(sf.FitWarning, match=r"passed over 's\(z, k=500\)'") as caught:
        fit = sf.gam("y ~ 1", noisy).step(scope="~ x + s(z, k=500)", data=noisy)
    assert (fit.formula, len(caught)) == ("y ~ x", 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"direction": "forward"}, "needs terms to add"),
        ({"direction": "backwards"}, "Did you mean 'backward'"),
        ({"criterion": "aic"}, "Did you mean 'AIC'"),
        ({"scope": "~ . + u"}, "Others need data="),
        ({"scope": {"lower": "~ s(x)"}}, "which the model lacks"),
        ({"scope": {"uper": "~ ."}}, "Did you mean 'upper'"),
        ({"scope": "log(z) ~ x"}, "another response"),
        ({"scope": "~ . + offset(x)"}, "offset is not selected"),
        ({"scope": ["x"]}, "A formula is text"),
    ],
)
def test_refusals(noisy, options, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.gam("y ~ x + z", noisy).step(**options)


def test_a_quasi_family_has_tests_but_no_search(noisy):
    fit = sf.gam("exp(y) ~ x + z", noisy, family="quasipoisson")
    assert fit.drop1().p_value["x"] < 1e-6
    with pytest.raises(sf.SplinefitError, match="no likelihood"):
        fit.step()


def test_a_fit_as_the_scope_offers_its_terms(auto):
    data = auto[["mpg", "weight", "year", "acceleration"]]
    empty = sf.gam("mpg ~ 1", data)
    written = empty.step(scope="~ weight + year + acceleration", direction="forward", data=data)
    full = sf.gam("mpg ~ .", data)
    assert empty.step(scope=full, direction="forward", data=data).formula == written.formula
    curved = sf.gam("mpg ~ ns(weight, knots=at)", data, context={"at": [2500, 3500]})
    chosen = empty.step(scope={"lower": empty, "upper": curved}, data=data)
    assert chosen.deviance == pytest.approx(curved.deviance)
