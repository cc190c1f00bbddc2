"""New rows of every awkward kind, for every kind of term, from a fit and from its saved file."""

import functools
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf

CONTEXT = {"side": lambda x: np.where(x > 5, "right", "left"), "is_far": lambda x: x > 7}
TERMS = [
    "scale(x) + I((x - mean(x))^2) + g + factor(year)",
    "poly(x, 3) * g + cut(z, 3)",
    "ns(x, 3) + bs(z, df=4) + qcut(x, 2)",
    "piecewise(x, 5, degree=1) + truncated_power(z, 0.5)",
    "s(x, k=5, by=g) + g + s(z, bs='cc', period=1)",
    "s(x, bs='ps') + s(z, 3) + s(year, bs='re')",
    "te(x, z, k=3) + s(g, x, bs='re')",
    "s(x, z, k=10) + offset(z)",
    "lo(x) + s(day, k=4)",
    "side(x) + is_far(x) + signal(x, z, df=2)",
]


def simulated(n=120):
    rng = np.random.default_rng(0)
    x, z = rng.uniform(0, 10, n), rng.uniform(size=n)
    return pd.DataFrame(
        {
            "y": np.sin(x) + z + rng.normal(0, 0.3, n),
            "x": x,
            "w": rng.uniform(size=n),
            "z": z,
            "g": pd.Categorical(rng.choice(["a", "b"], n), ["b", "a", "unused"]),
            "year": rng.integers(2003, 2007, n),
            "day": pd.date_range("2021-01-01", periods=n),
        }
    )


DATA = simulated()


@pytest.fixture(scope="module", params=["fitted", "loaded"])
def model(request, tmp_path_factory):
    @functools.cache
    def make(terms):
        fit = sf.gam(f"y ~ {terms}", DATA, context=CONTEXT)
        if request.param == "fitted":
            return fit
        fit.save(path := tmp_path_factory.mktemp("fit") / "fit.splinefit")
        return sf.load(path, context=CONTEXT)

    return make


@pytest.mark.parametrize("terms", TERMS)
def test_a_row_has_its_fitted_value_in_any_company_and_spelling(model, terms):
    fit, fitted = model(terms), sf.gam(f"y ~ {terms}", DATA, context=CONTEXT).fittedvalues
    respelt = DATA.drop(columns="y").astype({"g": str, "year": float, "day": str}).assign(extra="?")
    for new in (DATA, DATA[7:8], DATA[::-3], respelt.iloc[:, ::-1]):
        pd.testing.assert_series_equal(fit.predict(new), fitted[new.index], check_names=False)


@pytest.mark.parametrize("terms", TERMS)
def test_a_missing_value_spoils_only_its_row(model, terms):
    fit, rows = model(terms), DATA[:4]
    for name in ("x", "z", "g", "year", "day"):
        expected = fit.predictions(rows)
        if re.search(rf"\b{name}\b", terms):
            expected.loc[1] = np.nan
        assert_allclose(fit.predictions(rows.assign(**{name: rows[name].drop(1)})), expected)


@pytest.mark.parametrize("terms", TERMS)
def test_rows_beyond_the_range_get_one_warning(model, terms):
    with pytest.warns(sf.FitWarning, match=r"training range: x \(.*\) in 2 rows") as caught:
        found = model(terms).predict(DATA[:3].assign(x=[-1, 5, 12]))
    assert (len(caught), np.isfinite(found).all()) == (1, True)


@pytest.mark.parametrize(
    ("term", "degree"),
    [("ns(x, 4)", 1), ("s(x)", 1), ("s(x, bs='cr')", 1), ("s(x, bs='ps')", 1), ("bs(x, 5)", 3)],
)
def test_the_extension_is_the_documented_polynomial(model, term, degree):
    with pytest.warns(sf.FitWarning):
        found = model(term).predict({"x": np.arange(11, 17)}).to_numpy()
    assert_allclose(np.diff(found, degree + 1), 0, atol=1e-9)
    assert np.abs(np.diff(found, degree)).min() > 1e-3


def test_an_unseen_level(model):
    with pytest.raises(sf.SplinefitError, match=r"g .*'unused'.*'b', 'a'"):
        model("x + g").predict({"x": 1, "g": ["unused"]})
    with pytest.raises(sf.SplinefitError, match=r"2010.*2003, 2004"):
        model("factor(year)").predict({"year": [2010]})
    fit = model("x + s(year, bs='re')")
    assert fit.predict({"x": 2, "year": [2010]})[0] == pytest.approx(fit.params[:2] @ [1, 2])


def test_an_offset_is_applied(model):
    found = model("s(x) + offset(2 * z)").predict({"x": 3, "z": [0, 50]})
    assert found[1] - found[0] == pytest.approx(100)


def test_new_columns_that_were_misread_are_refused(model):
    for new, message in [
        ({"x": ["1,5"]}, "'1,5'"),
        ({"X": [1]}, "'X'"),
        ({"x": [np.inf]}, "1 row"),
    ]:
        with pytest.raises(sf.SplinefitError, match=message):
            model("s(x)").predict(new)


def test_a_function_that_gives_text_is_a_factor(model):
    means = DATA["y"].groupby(DATA["x"] > 5).mean()
    assert_allclose(model("side(x)").predict({"x": [1, 9]}), means)
