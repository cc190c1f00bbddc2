"""Figures, by what their artists hold."""

import subprocess
import sys

import matplotlib
import matplotlib.dates
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.contour import ContourSet
from numpy.testing import assert_allclose

import splinefit as sf


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(3), 400
    data = pd.DataFrame(rng.uniform(size=(n, 3)), columns=["x", "z", "w"])
    data["g"] = rng.choice(["$a$", "_b", "c"], n)
    data["h"] = rng.choice(["u", "v"], n)
    data["id"] = rng.integers(0, 8, n)
    data["y"] = np.sin(5 * data.x) + data.z + 0.2 * data["id"] * data.w + rng.normal(0, 0.3, n)
    odds = np.exp(8 * (data.x - data.z))
    data["sick"] = np.where(rng.uniform(size=n) < odds / (1 + odds), "yes", "no")
    data["count"] = rng.poisson(np.exp(data.x))
    return data


def of_kind(ax, kind):
    return [artist for artist in ax.collections if isinstance(artist, kind)]


def estimates(ax):
    """The lines other than the reference."""
    return [line for line in ax.lines if line.get_transform() is ax.transData]


def band_ends(ax, x):
    vertices = of_kind(ax, PolyCollection)[0].get_paths()[0].vertices
    heights = [vertices[vertices[:, 0] == at, 1] for at in x]
    return [height.min() for height in heights], [height.max() for height in heights]


def rugs(ax):
    return [np.array(rug.get_segments()) for rug in ax.collections if rug.get_label() == "_rug"]


def words(text):
    return " ".join(text.split())


def keys(figure):
    legends = [*figure.legends, *filter(None, (ax.get_legend() for ax in figure.axes))]
    return [words(text.get_text()) for legend in legends for text in legend.get_texts()]


def titles(figure):
    return [words(ax.get_title()) for ax in figure.axes]


def test_each_term_has_a_panel_in_the_order_of_the_formula(wage):
    fit = sf.gam("wage ~ ns(age, df=4) + s(year) + C(education)", wage)
    figure = fit.plot()
    assert titles(figure) == ["ns(age, df=4), 4 df", "s(year), edf 1.09", "C(education), 4 df"]
    assert [ax.get_xlabel() for ax in figure.axes] == ["age", "year", "education"]
    age, year, education = figure.axes
    assert_allclose(np.sort(rugs(age)[0][:, 0, 0]), np.unique(wage.age))
    assert (year.get_xticks() % 1 == 0).all()
    levels = fit.partial_effect("education")
    assert [words(t.get_text()) for t in education.get_xticklabels()] == list(levels.education)
    bars = np.array(of_kind(education, LineCollection)[0].get_segments())
    assert_allclose(bars[:, :, 1], levels[["conf_low", "conf_high"]])


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ({"level": 0.8}, "80% pointwise band"),
        ({"band": "simultaneous"}, "95% simultaneous unconditional band"),
        ({"smoothing_uncertainty": True}, "95% pointwise unconditional band"),
    ],
)
def test_a_panel_is_the_table_and_names_its_band(data, options, key):
    fit = sf.gam("y ~ s(x) + z", data)
    figure, table = fit.plot("x", **options), fit.partial_effect("x", **options)
    assert_allclose(estimates(figure.axes[0])[0].get_xydata(), table[["x", "estimate"]])
    assert_allclose(band_ends(figure.axes[0], table.x), [table.conf_low, table.conf_high])
    assert keys(figure) == [key]


@pytest.mark.parametrize(
    ("formula", "options", "label"),
    [
        ("y ~ x", {}, "Effect on y"),
        ("sick ~ x", {"family": "binomial"}, "Effect on log odds of sick = yes"),
        ("I(y > 1) ~ x", {"family": "binomial"}, "Effect on log odds of y > 1"),
        ("count ~ x", {"family": "poisson"}, "Effect on log mean count"),
        ("y ~ s(x, by=z)", {}, "Effect on y per unit of z"),
    ],
)
def test_the_axis_says_what_scale_it_is(data, formula, options, label):
    assert words(sf.gam(formula, data, **options).plot("x").axes[0].get_ylabel()) == label


def test_partial_residuals_line_up_with_their_rows_and_levels(data):
    holed = data.assign(y=data.y.mask(data.w > 0.9))
    fit = sf.gam("y ~ h + s(x, by=h)", holed)
    for ax, level in zip(fit.plot("s(x)", residuals=True).axes, "uv", strict=True):
        expected = pd.concat([data.x, fit.partial_residuals(f"s(x):h[{level}]")], axis=1)
        assert_allclose(of_kind(ax, PathCollection)[0].get_offsets(), expected.dropna())


def test_levels_share_a_scale_or_a_panel_and_their_names_stay_text(data):
    fit = sf.gam("y ~ g + s(x, by=g, k=5)", data)
    assert len({ax.get_ylim() for ax in fit.plot("s(x):g").axes}) == 1
    figure = fit.plot("s(x):g", overlay=True)
    assert [key.split()[0] for key in keys(figure)[:3]] == [r"\$a\$", "_b", "c"]
    for line, label in zip(estimates(figure.axes[0]), fit.edf.index[2:], strict=True):
        assert_allclose(line.get_ydata(), fit.partial_effect(label).estimate)


def test_a_curve_may_be_split_by_its_own_variable(data):
    fit = sf.gam("y ~ cut(x, 2) + s(x, by=cut(x, 2), k=4)", data)
    assert [ax.get_xlabel() for ax in fit.plot("x", overlay=True).axes] == ["x"] * 3


def test_names_that_are_not_valid_mathematics_can_be_drawn(data):
    name = r"$\oops_$ " + "very " * 60 + "long"
    figure = sf.gam(f"y ~ s(`{name}`) + g", data.rename(columns={"x": name})).plot()
    figure.canvas.draw()
    assert figure.axes[0].get_xlabel().startswith(r"\$\oops_\$")
    assert figure.axes[0].get_xlabel().endswith("long")


def test_dates_show_as_dates_in_their_own_zone(data):
    start = pd.Timestamp("2024-03-01 09:00", tz="Asia/Tokyo")
    timed = data.assign(t=start + pd.to_timedelta(data.x * 6, "h"))
    ax = sf.gam("y ~ s(t)", timed).plot("t").axes[0]
    ax.figure.canvas.draw()
    first = matplotlib.dates.num2date(estimates(ax)[0].get_xdata()[0])
    assert abs(first - timed.t.min()) < pd.Timedelta("1s")
    assert "12:00" in [text.get_text() for text in ax.get_xticklabels()]


def test_interactions_have_a_line_for_each_level_and_a_cut_has_steps(data):
    fit = sf.gam("y ~ g * h + ns(x, 3):h + cut(z, 3)", data)
    assert [len(line.get_xdata()) for line in estimates(fit.plot("g:h").axes[0])] == [3, 3]
    assert keys(fit.plot("x"))[:2] == ["u", "v"]
    (steps,) = estimates(fit.plot("z").axes[0])
    assert steps.get_drawstyle() == "steps-mid"
    assert len(np.unique(steps.get_ydata())) == 3


def test_a_signal_shows_its_coefficient_curve():
    rng = np.random.default_rng(0)
    curves = pd.DataFrame(rng.normal(size=(100, 12))).add_prefix("f")
    truth = np.linspace(-1, 1, 12)
    fit = sf.gam("y ~ signal(f0, f11, df=4)", curves.assign(y=curves @ truth))
    assert_allclose(estimates(fit.plot().axes[0])[0].get_ydata(), truth, atol=1e-6)


def test_random_slopes_are_in_order_under_their_own_names(data):
    fit = sf.gam('y ~ s(x) + s(id, w, bs="re")', data)
    ax = fit.plot("id").axes[0]
    names = [f"s(id, w)[{text.get_text()}]" for text in ax.get_xticklabels()]
    assert_allclose(estimates(ax)[0].get_ydata(), fit.params[names])
    assert fit.params[names].is_monotonic_increasing


def test_many_rows_and_levels_make_a_light_figure_that_keeps_the_extremes():
    rng, n = np.random.default_rng(0), 40_000
    many = pd.DataFrame({"x": rng.uniform(size=n), "id": np.arange(n) // 4})
    many["y"] = many.x + rng.normal(size=n // 4)[many["id"]] + rng.normal(size=n)
    many.loc[0, "y"] = 30
    fit = sf.gam('y ~ x + s(id, bs="re")', many)
    heights = estimates(fit.plot("id").axes[0])[0].get_ydata()
    assert len(heights) <= 2000
    assert_allclose(heights[[0, -1]], fit.partial_effect("id").estimate.agg(["min", "max"]))
    dots = of_kind(fit.plot(scale="response").axes[0], PathCollection)[0].get_offsets()
    assert len(dots) < n / 3
    assert dots[:, 1].max() == 30


def test_a_separated_level_spoils_no_other_panel_or_level(wage):
    with pytest.warns(sf.FitWarning):
        fit = sf.gam("I(wage > 250) ~ ns(age, 3) + education", wage, family="binomial")
    assert np.ptp(fit.plot().axes[0].get_ylim()) < 30
    figure = sf.plot(fit.contrast("education", ref="2. HS Grad", exponentiate=True))
    low, high = figure.axes[0].get_ylim()
    assert 0.01 < low < high < 1000
    assert keys(figure)[0].startswith("off scale")


def test_contours_are_blank_far_from_the_rows(data):
    ax = sf.gam("y ~ te(x, z, k=4)", data[data.x + data.z < 1]).plot().axes[0]
    painted = np.concatenate([path.vertices for path in of_kind(ax, ContourSet)[0].get_paths()])
    assert 1 < painted.sum(axis=1).max() < 1.25
    assert ax.child_axes[0].get_ylabel() == "Effect on y"


def test_two_numbers_can_be_a_surface_or_slices(data):
    fit = sf.gam("y ~ te(x, z, k=4)", data)
    assert fit.plot(kind="surface").axes[0].name == "3d"
    figure = fit.plot(kind="slices")
    assert len(of_kind(figure.axes[0], PolyCollection)) == 3
    for line, z in zip(estimates(figure.axes[0]), keys(figure), strict=False):
        expected = fit.partial_effect("te(x, z)", {"x": line.get_xdata(), "z": float(z)})
        assert_allclose(line.get_ydata(), expected.estimate, atol=1e-3)


def test_a_third_number_gives_panels_on_one_colour_scale(data):
    figure = sf.gam("y ~ s(x, z, w, k=15)", data).plot()
    shown = [float(title.rpartition("= ")[2]) for title in titles(figure)]
    assert_allclose(shown, data.w.quantile([0.25, 0.5, 0.75]), atol=0.02)
    assert len({tuple(of_kind(ax, ContourSet)[0].levels) for ax in figure.axes}) == 1
    assert sum(len(of_kind(ax, PathCollection)[0].get_offsets()) for ax in figure.axes) == len(data)


def test_one_predictor_is_also_drawn_over_its_data(data):
    fit = sf.gam("count ~ s(x)", data, family="poisson")
    _, mean = fit.plot().axes
    x, y = estimates(mean)[0].get_data()
    assert_allclose(y, fit.predict({"x": x}))
    assert_allclose(of_kind(mean, PathCollection)[0].get_offsets(), data[["x", "count"]])


def test_a_binary_response_is_a_rug_at_the_top_and_one_at_the_bottom(wage):
    fit = sf.gam("I(wage > 250) ~ poly(age, 4)", wage, family="binomial")
    bottom, top = rugs(fit.plot(scale="response").axes[0])
    assert (bottom[0, 0, 1], top[0, 1, 1]) == (0, 1)
    assert set(top[:, 0, 0]) == set(wage.age[wage.wage > 250])


def test_responses_are_not_drawn_beside_a_curve_that_holds_other_columns_fixed(data):
    figure = sf.gam("y ~ s(x) + z + h", data).plot(scale="response")
    assert all(title.startswith("At ") for title in titles(figure))
    assert not any(of_kind(ax, PathCollection) for ax in figure.axes)


def test_the_decision_boundary_is_where_the_probability_is_a_half(data):
    fit = sf.gam("sick ~ ns(x, 2) + z", data, family="binomial")
    figure = fit.plot(scale="response")
    x, z = of_kind(figure.axes[0], ContourSet)[-1].get_paths()[0].vertices.T
    assert_allclose(fit.predict({"x": x, "z": z}), 0.5, atol=1e-3)
    assert keys(figure) == ["sick = no", "sick = yes", "probability 0.5"]
    events = of_kind(figure.axes[0], PathCollection)[1].get_offsets()
    assert_allclose(events, data.loc[data.sick == "yes", ["x", "z"]])


def test_without_its_rows_a_fit_draws_the_same_curves_and_says_what_is_missing(data, reloaded):
    fit = sf.gam("y ~ s(x) + te(z, w, k=3)", data)
    figure = reloaded(fit).plot()
    assert_allclose(estimates(figure.axes[0])[0].get_ydata(), fit.partial_effect("x").estimate)
    assert "rug: percentiles" in keys(figure)
    assert any("not masked" in key for key in keys(figure))
    with pytest.raises(sf.SplinefitError, match="rows are needed for partial residuals"):
        reloaded(fit).plot(residuals=True)


@pytest.mark.parametrize(
    ("terms", "jumps"),
    [
        ("I(x > 0.5) * poly(x, 2)", [0.5]),
        ("cut(x, c(-1, 0.3, 0.6, 2)) * x", [0.3, 0.6]),
        ("bs(x, knots=c(0.4, 0.4), degree=1)", [0.4]),
        ("bs(x, knots=0.4, degree=1)", []),
        ("cut(x, 4)", []),
        ("s(x)", []),
    ],
)
def test_a_curve_is_not_joined_across_a_jump_unless_it_is_all_steps(data, terms, jumps):
    fit = sf.gam(f"y ~ {terms}", data)
    for figure in (fit.plot(scale="response"), sf.plot(fit.contrast("x")), sf.plot({"a": fit})):
        x, y = estimates(figure.axes[0])[0].get_xydata().T
        assert_allclose(x[np.isnan(y)], jumps, atol=0.006)


def test_a_cycle_is_drawn_over_its_whole_period(data):
    fit = sf.gam("y ~ s(hour, bs='cc', period=24)", data.assign(hour=np.floor(24 * data.x)))
    for ax in fit.plot().axes:
        first, *_, last = estimates(ax)[0].get_xydata()
        assert_allclose(last - first, [24, 0], atol=1e-9)


def test_a_level_without_events_leaves_the_others_readable(wage):
    with pytest.warns(sf.FitWarning, match="no events"):
        fit = sf.gam("I(wage > 250) ~ education", wage, family="binomial")
    odds = (wage.wage > 250).groupby(wage.education).agg(lambda y: y.sum() / (~y).sum())[1:]
    centred = np.log(odds) - np.average(
        np.log(odds), weights=wage.education.value_counts()[odds.index]
    )
    figure = fit.plot()
    assert_allclose(estimates(figure.axes[0])[0].get_ydata()[1:], centred, atol=1e-5)
    assert np.ptp(figure.axes[0].get_ylim()) < 3 * np.ptp(centred)


def test_ratios_have_a_log_axis_and_a_line_at_one(data):
    fit = sf.gam("sick ~ x * h + z", data, family="binomial")
    table = fit.contrast("x", by="h", exponentiate=True)
    ax = sf.plot(table).axes[0]
    assert ax.get_yscale() == "log"
    assert list(ax.lines[-1].get_ydata()) == [1, 1]
    assert keys(ax.figure) == ["95% pointwise band", "h: u", "v"]
    solid = table.estimate.mask(table.extrapolated)
    assert_allclose(estimates(ax)[-1].get_ydata(), solid[table.h == "v"])


def test_a_path_has_error_bars_and_marked_rows(data):
    table = sf.cross_validate([f"y ~ poly(x, {d})" for d in range(1, 6)], data, folds=3)
    ax = sf.plot(table).axes[0]
    bars = np.array(of_kind(ax, LineCollection)[0].get_segments())
    assert_allclose(np.ptp(bars[:, :, 1], axis=1), 2 * table.std_error)
    assert_allclose(ax.lines[1].get_ydata(), table.error.min())


def test_long_formulas_are_listed_down_the_side(data):
    formulas = ["y ~ ns(x, df=4) + z + w", "y ~ x"]
    table = sf.cross_validate(formulas, data, folds=3)
    ax = sf.plot(table).axes[0]
    assert [text.get_text() for text in ax.get_yticklabels()] == formulas
    assert_allclose(ax.lines[0].get_xdata(), table.error)


def test_given_axes_are_used_and_a_second_curve_takes_a_new_colour(data):
    figure, axes = plt.subplots(2, 2)
    fit, settings = sf.gam("y ~ s(x) + z", data), dict(matplotlib.rcParams)
    assert fit.plot(["z", "x"], ax=axes) is figure
    assert sf.plot(fit.partial_effect("z"), ax=axes[0, 0]) is figure
    assert [ax.get_xlabel() for ax in axes[0]] == ["z", "x"]
    assert len({line.get_color() for line in estimates(axes[0, 0])}) == 2
    assert plt.get_fignums() == [figure.number]
    assert dict(matplotlib.rcParams) == settings


def test_a_notebook_that_shows_the_figure_will_not_show_it_again(data, monkeypatch):
    figure = sf.gam("y ~ x", data).plot()
    figure._repr_mimebundle_()
    assert plt.get_fignums()
    monkeypatch.setattr(plt, "get_backend", lambda: "inline")
    figure._repr_mimebundle_()
    assert not plt.get_fignums()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"terms": "s(xx)"}, r"Did you mean 's\(x\)'"),
        ({"terms": []}, "no term to draw"),
        ({"kind": "contours"}, "Did you mean 'contour'"),
        ({"rug": "no"}, "rug"),
        ({"ax": 3}, "must be a matplotlib Axes"),
        ({"scale": "response", "residuals": True}, "link scale"),
    ],
)
def test_bad_options_are_refused_before_a_figure_is_made(data, options, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.gam("y ~ s(x) + z", data).plot(**options)
    assert not plt.get_fignums()


def test_what_cannot_be_drawn_is_refused(data):
    fit = sf.gam("y ~ te(x, z, k=3) + w", data)
    with pytest.raises(sf.SplinefitError, match="has 2 panels, but ax= has 1"):
        fit.plot(ax=plt.gca())
    with pytest.raises(sf.SplinefitError, match='projection="3d"'):
        fit.plot("x", kind="surface", ax=plt.gca())
    with pytest.raises(sf.SplinefitError, match="needs a grid"):
        sf.plot(fit.partial_effect("x", data))
    with pytest.raises(sf.SplinefitError, match="no rows"):
        sf.plot(fit.partial_effect("w").iloc[:0])
    with pytest.raises(sf.SplinefitError, match="as splinefit returned it"):
        sf.plot(data)


def test_importing_the_package_does_not_import_matplotlib():
    code = "import sys; from splinefit import *; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_key_to_a_boundary_in_the_users_axes_hides_none_of_it(data):
    figure, ax = plt.subplots(layout="constrained")
    sf.gam("sick ~ x + z", data, family="binomial").plot(scale="response", ax=ax)
    figure.draw_without_rendering()
    key = ax.get_legend().get_window_extent()
    assert 0 <= key.y0 < key.y1 <= ax.xaxis.label.get_window_extent().y0


def test_wavelet_coefficients_are_drawn_within_the_series():
    days = pd.date_range("2020-01-01", periods=256, tz="Europe/Paris")
    series = {"day": days, "y": np.random.default_rng(0).normal(size=256)}
    (ax,) = sf.wavelet_smooth("y ~ day", series).plot_coefficients().axes
    assert 240 < np.ptp(ax.dataLim.intervalx) <= 255


def test_a_folded_title_keeps_each_held_value_beside_its_name(data):
    fit = sf.gam("y ~ s(x) + z + w + h", data)
    for inches in (2.5, 3, 3.5):
        ax = plt.subplots(figsize=(inches, 3))[1]
        sf.plot(fit.curve("x"), ax=ax)
        assert "\n" in ax.get_title() or inches > 2.5
        assert ax.get_title().count(" = ") == 3
