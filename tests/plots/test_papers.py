"""The figures of a paper: ratios, forests, significant ranges, prediction bands and histograms."""

import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PathCollection
from numpy.testing import assert_allclose
from scipy import stats

import splinefit as sf


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(1), 600
    x, z, g = rng.integers(20, 40, n) * 1.0, rng.normal(size=n), rng.choice(["a", "b"], n)
    eta = 0.008 * (x - 28) ** 2 + 0.5 * z * (g == "b") - 0.5
    sick = rng.uniform(size=n) < 1 / (1 + np.exp(-eta))
    y = eta + rng.normal(0, 0.3, n)
    return pd.DataFrame({"x": x, "z": z, "g": g, "id": np.arange(n) % 20, "sick": sick, "y": y})


@pytest.fixture(scope="module")
def fit(data):
    return sf.gam("sick ~ rcs(x, 3) + z * g", data, family="binomial", labels={"g": "Arm"})


def named(ax, label):
    return [artist for artist in ax.get_children() if artist.get_label() == label]


def texts(ax):
    return [" ".join(text.get_text().split()) for text in (*ax.texts, *ax.get_yticklabels())]


def dotted(ax):
    return [line for line in ax.lines if line.get_linestyle() == ":"]


def test_a_ratio_figure_has_its_reference_its_rows_and_its_tests(fit, data, reloaded):
    tests = fit.effects().set_index("variable").loc["x"]
    for own in (fit, reloaded(fit)):
        ax = sf.plot(own.contrast("x", ref=25, exponentiate=True)).axes[0]
        assert ax.get_yscale() == "log"
        assert named(ax, "_reference")[0].get_offsets().tolist() == [[25, 1]]
        bars, edges, _ = named(ax, "_histogram")[0].get_data()
        counts = np.histogram(data.x, edges)[0]
        assert_allclose(bars / bars.max(), counts / counts.max())
        for name, p in {"Overall": tests.p_overall, "Non-linear": tests.p_nonlinear}.items():
            assert f"{name} p {'< 0.001' if p < 0.001 else f'= {p:.3f}'}" in texts(ax)[0]


def test_a_line_on_the_link_scale_is_not_tested_on_another(fit):
    assert "Non-linear" not in texts(sf.plot(fit.contrast("x", scale="response")).axes[0])[0]


def test_a_forest_has_each_estimate_and_the_test_of_its_subgroups(fit):
    table = fit.effects(by="g", per=1)
    ax = sf.plot(table).axes[0]
    assert ax.get_xscale() == "log"
    assert_allclose(ax.lines[0].get_xdata(), table.estimate)
    assert_allclose(
        np.array(ax.collections[0].get_segments())[:, :, 0], table[["conf_low", "conf_high"]]
    )
    assert {"z: per 1, by Arm", "a", "b"} <= set(texts(ax))
    assert sum(text.startswith("Interaction p") for text in texts(ax)) == 1


def test_a_forest_of_subgroups_gives_them_no_contrast_of_their_own(fit):
    ax = sf.plot(fit.subgroups("z", by="g", per=1)).axes[0]
    assert ax.get_title() == "Effect of z: per 1"
    assert {"Arm", "a", "b"} <= set(texts(ax))


def test_a_forest_of_several_models_tells_them_apart_in_grey(fit, data):
    crude = sf.gam("sick ~ x", data, family="binomial")
    ax = sf.plot({"Crude": crude.effects(), "Adjusted": fit.effects()}).axes[0]
    assert ax.lines[0].get_marker() != ax.lines[1].get_marker()
    assert_allclose(ax.lines[0].get_xdata(), crude.effects().estimate)


@pytest.mark.parametrize("ask", [lambda f: f.slopes("x"), lambda f: f.difference("z", by="g")])
def test_bars_mark_the_significant_ranges(fit, ask):
    table = ask(fit)
    bars = np.array(named(sf.plot(table).axes[0], "_ranges")[0].get_segments())[:, :, 0]
    assert_allclose(np.sort(bars, axis=0), sf.significant_ranges(table)[["start", "end"]])


def test_a_prediction_band_is_that_of_least_squares_and_lies_over_the_data(data):
    ax = sf.gam("y ~ z", data).plot(scale="response", interval="prediction", level=0.9).axes[0]
    at, n = dotted(ax)[0].get_xdata(), len(data)
    slope, intercept = np.polyfit(data.z, data.y, 1)
    variance = np.sum((data.y - intercept - slope * data.z) ** 2) / (n - 2)
    leverage = 1 / n + (at - data.z.mean()) ** 2 / (n * np.var(data.z))
    half = stats.t.ppf(0.95, n - 2) * np.sqrt(variance * (1 + leverage))
    limits = [line.get_ydata() for line in dotted(ax)]
    assert_allclose(limits, intercept + slope * at + np.outer([-1, 1], half))
    assert [len(c.get_offsets()) for c in ax.collections if isinstance(c, PathCollection)] == [n]


@pytest.mark.parametrize("formula", ["y ~ x + (1 + z | id)", ["y ~ x", "sigma ~ z"]])
@pytest.mark.filterwarnings("ignore::splinefit.FitWarning")
def test_a_prediction_band_holds_the_columns_that_only_its_spread_uses(data, formula):
    fit = sf.gam(formula, data)
    low, _ = dotted(fit.plot("x", scale="response", interval="prediction").axes[0])
    rows = pd.DataFrame({"x": low.get_xdata(), "z": data.z.median(), "id": -1})
    assert_allclose(low.get_ydata(), fit.predictions(rows, interval="prediction").pred_low, 1e-3)


def test_a_prediction_band_is_refused_where_there_is_none(fit):
    with pytest.raises(sf.SplinefitError, match='scale="response"'):
        fit.plot(interval="prediction")
    with pytest.raises(sf.SplinefitError, match="number of trials"):
        fit.plot(scale="response", interval="prediction")


def test_many_rows_have_a_histogram_in_place_of_a_rug(data):
    for rows, expected in ((data, "_rug"), (pd.concat([data] * 10), "_histogram")):
        ax = sf.gam("y ~ x", rows).plot("x").axes[0]
        assert [kind for kind in ("_rug", "_histogram") if named(ax, kind)] == [expected]


def test_long_numbers_along_a_narrow_panel_do_not_run_together():
    fit = sf.gam("lifeExp ~ gdpPercap", sf.datasets.load("gapminder"))
    figure, ax = plt.subplots(figsize=(2.8, 2.5), layout="constrained")
    sf.plot(fit.curve("gdpPercap"), ax=ax)
    figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.get_xticklabels()]
    assert len(boxes) > 2 and all(a.x1 < b.x0 for a, b in itertools.pairwise(boxes))
