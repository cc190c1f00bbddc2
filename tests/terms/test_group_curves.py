"""A curve for each group: bs="fs", bs="sz", and a random margin of a tensor product."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import splinefit as sf
from splinefit.terms.grouped.sum_to_zero import LevelsPenalty

FS = 'y ~ s(x, k=6) + s(x, id, bs="fs", k=5)'
SZ = 'z ~ s(x) + s(arm, x, bs="sz", k=7)'


@pytest.fixture(scope="module")
def data(r_values):
    return pd.DataFrame(r_values("groups")["data"]).astype({"id": "category"})


@pytest.mark.parametrize("case", range(9))
def test_against_mgcv(r_values, data, case):
    formula, expected = list(r_values("groups")["curves"].items())[case]
    fit = sf.gam(formula, data)
    found = fit.predictions(data.iloc[r_values("groups")["new"]])
    assert fit.converged
    assert_allclose((found["estimate"] - expected["estimate"]) / found["std_error"], 0, atol=0.01)
    assert_allclose(found["std_error"], expected["std_error"], rtol=0.005)
    assert fit.edf.sum() == pytest.approx(expected["edf"], abs=0.05)


def test_curves_with_no_shape_are_independent_intercepts_and_centred_slopes(data):
    lines = sf.gam("y ~ s(x, k=6) + (1 + center(x) || id)", data)
    curves = sf.gam('y ~ s(x, k=6) + s(x, id, bs="fs", k=5, lam=[1e9, None, None])', data)
    assert_allclose(curves.predictions(data), lines.predictions(data), atol=1e-4)
    spreads = curves.summary().random_effects
    assert list(spreads.index) == ["s(x, id) level", "s(x, id) slope", "s(x, id) shape"]
    assert_allclose(spreads[:2], lines.summary().random_effects, rtol=1e-3)
    numbers = ["estimate", "std_error"]
    assert_allclose(curves.group_effects()[numbers], lines.group_effects()[numbers], atol=1e-4)


@pytest.mark.parametrize("formula", [FS, SZ])
def test_units_and_the_order_of_levels_do_not_matter(data, formula):
    moved = data.assign(
        x=1.7e9 - 86_400 * data.x, id=-data.id.astype(int), arm=data.arm.replace("a", "z")
    )
    fit, other = sf.gam(formula, data), sf.gam(formula, moved)
    assert_allclose(other.predictions(moved), fit.predictions(data), atol=2e-4)


def test_whole_numbers_are_groups_with_a_note(data):
    fit = sf.gam(FS, data.astype({"id": int}))
    assert any("id, holds the groups" in note for note in fit.notes)
    assert_allclose(fit.fittedvalues, sf.gam(FS, data).fittedvalues)


def test_ids_that_seem_to_stand_first_get_a_warning(data):
    numbers = data.assign(id=data.id.astype(int), t=np.arange(len(data)) % 15)
    with pytest.warns(sf.FitWarning, match="t, holds the groups"):
        sf.gam('y ~ s(t, k=4) + s(id, t, bs="fs", k=4)', numbers)


@pytest.mark.parametrize(("formula", "group", "known"), [(FS, "id", 3), (SZ, "arm", "b")])
def test_a_curve_is_the_populations_unless_a_group_is_named(data, formula, group, known):
    fit, x = sf.gam(formula, data), [0.2, 0.7]
    assert_allclose(fit.curve("x", x)["estimate"], fit.predict({"x": x}, random_effects=False))
    own = fit.curve("x", x, by={group: [known]})
    assert_allclose(own["estimate"], fit.predict({"x": x, group: known}))


def between_groups(fit, new):
    median, above = fit.quantiles(new, stats.norm.cdf([0, 1])).to_numpy().T
    assert_allclose(median, fit.predict(new, random_effects=False), atol=1e-8)
    return (above - median) ** 2 - fit.scale


@pytest.mark.parametrize("formula", [FS, 'y ~ s(x, k=6) + te(x, id, bs=c("cr", "re"))'])
def test_a_new_subject_varies_as_much_as_the_summary_says(data, formula):
    fit = sf.gam(formula, data)
    variances = fit.summary().random_effects["estimate"] ** 2
    slope = variances.index.str.endswith("slope")
    expected = variances[~slope].sum() + variances[slope].sum() * data.x.var(ddof=0)
    assert between_groups(fit, data.assign(id=99)).mean() == pytest.approx(expected, rel=1e-4)


def test_departures_sum_to_zero_and_give_a_new_level_its_spread(data):
    fit, x = sf.gam(SZ, data), np.linspace(0.1, 0.9, 5)
    curves = np.array([fit.predict({"x": x, "arm": arm}) for arm in "abc"])
    assert_allclose(curves.mean(axis=0), fit.predict({"x": x}, random_effects=False))
    spread = between_groups(fit, {"x": x, "arm": "new"})
    assert_allclose(spread, curves.var(axis=0, ddof=1), rtol=1e-4)


@pytest.mark.parametrize("select", [False, True])
def test_the_penalties_of_the_design_give_the_fit(data, select):
    formula = 'z ~ s(arm, x, bs="sz", k=5)'
    fit, design = sf.gam(formula, data, select=select), sf.design(formula, data, select=select)
    X = design.matrix(data).to_numpy()
    S = np.pad(np.tensordot(fit.lam, design.blocks["s(arm, x)"].penalties, 1), (1, 0))
    assert len(fit.lam) == 3 + select
    assert_allclose(np.linalg.solve(X.T @ X + S, X.T @ data.z), fit.params, atol=1e-6)


def test_a_robust_covariance_counts_each_levels_penalty(data):
    formula = 'z ~ s(arm, x, bs="sz", k=5, lam=c(0.1, 0.2, 0.3))'
    fit, design = sf.gam(formula, data, cov_type="HC0"), sf.design(formula, data)
    X = design.matrix(data).to_numpy()
    S = np.pad(np.tensordot(fit.lam, design.blocks["s(arm, x)"].penalties, 1), (1, 0))
    V, scores = np.linalg.inv(X.T @ X + S), X.T * fit.residuals().to_numpy()
    assert_allclose(fit.cov_params(), V @ (scores @ scores.T + fit.scale * S) @ V, atol=1e-8)


def test_the_determinant_is_exact_for_very_unequal_lambdas():
    lams = np.array([1e-9, 1.0, 1e12])
    penalty = LevelsPenalty(np.array([[1.0, 0], [0, 1], [-1, -1]]), 1, 0, lams)
    exact = np.log(lams).sum() + np.log(np.sum(1 / lams))
    assert penalty.log_determinant(lams).value == pytest.approx(exact, abs=1e-10)


def test_a_main_effect_takes_the_levels_of_the_departures(data):
    fit = sf.gam(f"{SZ} + arm", data)
    assert any("2 of its unpenalized columns" in note for note in fit.notes)
    assert_allclose(fit.predictions(data), sf.gam(SZ, data).predictions(data), atol=1e-4)


def test_memory_does_not_grow_as_the_square_of_the_subjects():
    rng, n = np.random.default_rng(0), 12_000
    many = pd.DataFrame({"x": rng.uniform(size=n), "id": np.arange(n) // 8})
    many["y"] = rng.normal(size=n) + rng.normal(size=1500)[many.id] * np.sin(6 * many.x)
    tracemalloc.start()
    sf.gam('y ~ s(x, k=5) + s(x, id, bs="fs", k=6, m=1)', many).summary()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 9000**2 / 8  # an eighth of one matrix over all the coefficients


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ('s(x, bs="fs")', "needs a number and a factor"),
        ('s(z, x, bs="fs")', "do not look like groups"),
        ('s(x, id, bs="fs", xt="cx")', "xt='cx' is not known"),
        ('s(x, id, bs="fs", xt=list(k=3))', "has no item 'k'"),
        ('s(x, id, bs="fs", fx=TRUE)', "not random"),
        ('s(x, id, bs="fs", lam=c(1, 2))', "each of 3 penalties"),
        ('te(x, id, bs=c("cr", "re"), lam=c(1, 0))', "not random"),
        ('te(x, z, bs="fs")', "is a whole term"),
        ('s(x, xt="cr")', "is for the bases fs, sz"),
        ('s(x, id, arm, sex, bs="sz", k=3)', "Add id=1"),
    ],
)
def test_refusals(data, terms, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.gam(f"y ~ {terms}", data)
