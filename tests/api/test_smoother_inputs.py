"""The stand-alone smoothers read their data as gam does."""

import copy
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import splinefit as sf

pytestmark = pytest.mark.parametrize("smooth", [sf.smooth_spline, sf.loess, sf.wavelet_smooth])


@pytest.fixture
def data():
    x = np.arange(1.0, 65)
    noise = np.random.default_rng(0).normal(0, 5, 64)
    return pd.DataFrame({"x": x, "y": np.round(40 * np.sin(x / 9) + noise)})


def assert_same(fit, other):
    np.testing.assert_allclose(fit.fittedvalues, other.fittedvalues, atol=1e-3)


@pytest.mark.parametrize("dtype", ["Int64", "int8", "float32", "double[pyarrow]", object])
def test_dtypes(smooth, data, dtype):
    assert_same(smooth("y ~ x", data.astype(dtype)), smooth("y ~ x", data))


def test_units_and_order(smooth, data):
    moved = data.assign(x=1.7e9 + 86400 * data.x, y=1e9 + 1e6 * data.y).sample(64, random_state=0)
    found = (smooth("y ~ x", moved).fittedvalues.sort_index() - 1e9) / 1e6
    np.testing.assert_allclose(found, smooth("y ~ x", data).fittedvalues, atol=1e-3)


def test_missing_rows_line_up_on_any_index(smooth, data):
    clean = smooth("y ~ x", data[1:-1])
    data.loc[0, "y"] = data.loc[63, "x"] = np.nan
    data.index = pd.MultiIndex.from_arrays([np.arange(64) % 3, ["a"] * 64])
    before, fit = data.copy(), smooth("y ~ x", data)
    pd.testing.assert_frame_equal(data, before)
    assert (fit.nobs, fit.residuals().index.equals(data.index)) == (62, True)
    np.testing.assert_allclose(fit.fittedvalues, [np.nan, *clean.fittedvalues, np.nan])
    assert "2 dropped" in str(fit.summary())
    np.testing.assert_allclose(fit.predict(data[1:]), fit.fittedvalues[1:])


def test_dates(smooth, data):
    days = pd.date_range("2021-01-01", periods=64, tz="Asia/Tokyo", unit="s")
    fit = smooth("y ~ day", data.assign(day=days))
    assert_same(fit, smooth("y ~ x", data))
    assert fit.predict({"day": ["2021-01-03"]})[0] == pytest.approx(fit.fittedvalues[2])
    assert type(fit.plot().axes[0].xaxis.get_major_formatter()).__name__ == "ConciseDateFormatter"
    plt.close()


def test_expressions_are_frozen(smooth, data):
    context = {"twice": lambda x: 2 * x, "k": 3}
    fit = smooth("I(y + k - 3) ~ scale(twice(x))", data, context=context)
    context["k"], expected = 50, fit.fittedvalues
    assert_same(fit, smooth("y ~ x", data))
    assert fit.predict(data[7:8])[7] == pytest.approx(expected[7])
    data["x"] *= 2
    pd.testing.assert_series_equal(fit.fittedvalues, expected)


def test_odd_names_stay_text(smooth, data):
    fit = smooth("`<b>$_$` ~ estimate", data.set_axis(["estimate", "<b>$_$"], axis=1))
    assert "<b>$" not in fit.summary()._repr_html_()
    fit.plot().canvas.draw()
    plt.close()


def test_one_warning_beyond_the_range(smooth, data):
    with pytest.warns(sf.FitWarning, match=r"x \(1 to 64\) in 2 rows") as caught:
        found = smooth("y ~ x", data).predict({"x": [0, 5, 70]})
    assert (len(caught), caught[0].filename, found.notna().all()) == (1, __file__, True)


def test_no_new_rows_and_only_missing_ones(smooth, data):
    fit = smooth("y ~ x", data)
    for new in (data[:0], pd.DataFrame({"x": [None, None]})):
        results = [fit.predict(new)]
        if smooth is not sf.wavelet_smooth:
            results.append(fit.predictions(new, band="simultaneous", interval="prediction"))
        for result in results:
            assert (len(result), result.isna().to_numpy().all()) == (len(new), True)


@pytest.mark.parametrize("slope", [0, 2])
def test_a_response_without_noise(smooth, data, slope):
    data["y"] = 3 + slope * data.x
    fit = smooth("y ~ x", data)
    np.testing.assert_allclose(fit.fittedvalues, data.y, atol=1e-6)
    assert "nan" not in str(fit.summary())


def test_copies_and_a_fit_without_its_rows(smooth, data, reloaded):
    fit = smooth("y ~ I(x / 2)", data)
    for other in (pickle.loads(pickle.dumps(fit)), copy.deepcopy(fit)):
        assert_same(other, fit)
    bare = reloaded(fit)
    assert bare.predict(data).equals(fit.predict(data))
    assert str(bare.summary()) == str(fit.summary())
    assert bare.plot().axes[0].lines
    plt.close()
    with pytest.raises(sf.SplinefitError, match="training rows are needed"):
        bare.residuals()
    with pytest.raises(AttributeError):
        fit.nobs = 1


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ commas", "'1,5'"),
        ("y ~ text", "categories.*numbers or dates"),
        ("text ~ x", "must be numeric"),
        ("y ~ xx", "Did you mean 'x'"),
        ("y ~ log(x - 1)", r"log\(x - 1\).*1 row"),
        ("y ~ one", "one is constant"),
        ("y ~ empty", "Every value of 'empty' is missing"),
        ("y ~ s(x)", "belong in gam"),
        ("y ~ 1", "has none"),
        ("y ~ x - 1", "intercept"),
        ("y ~ x + offset(one)", "offset"),
        ("~ x", "no response"),
    ],
)
def test_bad_formulas_and_columns(smooth, data, formula, message):
    commas = [f"{i},5" for i in range(1, 65)]
    data = data.assign(commas=commas, text=["a", "b"] * 32, one=1, empty=np.nan)
    with pytest.raises(sf.SplinefitError, match=message):
        smooth(formula, data)
