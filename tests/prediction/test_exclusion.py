"""Predictions without named terms."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(0), 300
    rows = pd.DataFrame({"x": rng.random(n), "z": rng.random(n), "n": rng.integers(1, 5, n)})
    rows = rows.assign(g=rng.choice(["a", "b"], n), id=np.arange(n) % 20)
    eta = np.sin(3 * rows.x) + rows.z * (rows.g == "a") + rng.normal(0, 0.3, 20)[rows.id]
    return rows.assign(y=rng.poisson(rows.n * np.exp(eta)))


@pytest.fixture(scope="module")
def fit(data):
    formula = "y ~ s(x, k=5) + g + s(z, by=g, k=4) + (1 | id) + offset(log(n))"
    return sf.gam(formula, data, family="poisson")


def test_a_term_is_set_to_zero_and_its_column_is_not_needed(fit, data):
    want = fit.predict(data, scale="link") - fit.partial_effect("s(x)", data.x).estimate
    for name in ("s(x)", "x", ["s(x, k=5)"], ("s( x )",)):
        assert_allclose(fit.predict(data.drop(columns="x"), scale="link", exclude=name), want)


def test_offsets_intercepts_and_groups_can_be_excluded(fit, data):
    for name in ("offset(log(n))", "n"):
        assert_allclose(fit.predict(data, exclude=name), fit.predict(data) / data.n)
    unit = np.exp(fit.params["Intercept"])
    assert_allclose(fit.predict(data, exclude="(Intercept)"), fit.predict(data) / unit)
    assert_allclose(
        fit.predictions(data, exclude="id", interval="prediction"),
        fit.predictions(data, random_effects=False, interval="prediction"),
    )


def test_what_is_left_has_its_own_errors_and_draws(fit, data):
    others = ["Intercept", "g", "id", "n"]  # g stands for the curves by g too
    table = fit.predictions(data[["x"]][:5], scale="link", exclude=others)
    assert_allclose(table, fit.partial_effect("s(x)", data.x[:5]).drop(columns="x"), atol=1e-10)
    drawn = fit.draws(data[["x"]][:5], scale="link", exclude=others, size=4000)
    assert_allclose(drawn.std(axis=1), table.std_error, rtol=0.05)


def test_one_level_of_a_curve_or_all_of_them(fit, data):
    first = next(label for label in fit.edf.index if label.startswith("s(z)"))
    one, both, none = (fit.predict(data, exclude=name) for name in (first, "s(z)", []))
    assert_allclose(one, both.where(data.g == "a", none))


def test_a_later_parameter_is_named_by_its_prefix(data):
    fit = sf.gam(["y ~ s(x, k=4)", "sigma ~ s(x, k=4)"], data)
    constant = np.exp(fit.params["sigma: Intercept"])
    for name in ("s(x)", "sigma: s(x)", "x"):
        assert_allclose(fit.predict(data, parameter="sigma", exclude=name), constant)
    assert_allclose(fit.predict(data, exclude="sigma: s(x)"), fit.predict(data))


@pytest.mark.parametrize(("name", "message"), [("s(xx)", r"mean 's\(x\)'"), (3, "names of terms")])
def test_an_unknown_term_is_refused(fit, data, name, message):
    with pytest.raises(sf.SplinefitError, match=message):
        fit.predict(data, exclude=name)


def test_rows_without_their_groups_are_told_how_to_get_the_population():
    fit = sf.gam("mpg ~ weight + (1 | year)", sf.datasets.load("auto"))
    with pytest.raises(sf.SplinefitError, match=r"'year'.*random_effects=False"):
        fit.predict({"weight": [3000]})
    with pytest.raises(sf.SplinefitError, match="Did you mean 'Weight'"):
        fit.predict({"Weight": [3000]})
