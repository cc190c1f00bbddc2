"""Where a curve crosses a value, against MASS, Fieller's formula and the curve's own band."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import splinefit as sf

WAGE = sf.datasets.load("wage").assign(high=lambda d: d.wage > 130)
ENDS = ["conf_low", "conf_high"]


@pytest.fixture(scope="module")
def hump():
    return sf.gam("high ~ ns(age, 3) + education + jobclass", WAGE, family="binomial")


def test_doses_are_those_of_mass_with_fiellers_interval(r_values):
    fit = sf.gam("high ~ log(age)", WAGE, family="binomial", link="probit")
    found, r = fit.crossing("age", [0.15, 0.3]), r_values("averages")["log_doses"]
    assert_allclose(np.log(found["estimate"]), r["estimate"], rtol=1e-6)
    assert_allclose(found["std_error"] / found["estimate"], r["std_error"], rtol=1e-4)
    (a, b), v = fit.params, stats.norm.ppf(0.975) ** 2 * fit.cov_params().to_numpy()
    for row, gap in enumerate(a - stats.norm.ppf([0.15, 0.3])):
        roots = np.roots([b**2 - v[1, 1], 2 * (gap * b - v[0, 1]), gap**2 - v[0, 0]])
        assert_allclose(found[ENDS].iloc[row], np.exp(np.sort(roots)), rtol=1e-8)


def test_an_interval_past_the_search_is_missing_until_that_is_widened():
    fit = sf.gam("high ~ age", WAGE, family="binomial")
    top = fit.curve("age", 79)["estimate"].item()
    near = fit.crossing("age", top).iloc[0]
    assert np.isnan(near["conf_high"])
    assert "widen within=" in near["note"]
    far = fit.crossing("age", [top, 0.7], within=(18, 200))
    assert far["conf_high"][0] > 80
    assert far["note"].tolist() == ["", "extrapolated"]
    assert far["estimate"][1] == pytest.approx(
        (np.log(7 / 3) - fit.params.iloc[0]) / fit.params.age
    )


@pytest.mark.parametrize("options", [{}, {"average": True}])
def test_each_crossing_and_its_limits_lie_on_the_curve_and_its_band(hump, options):
    value = 0.6 * hump.curve("age", 45, **options)["estimate"].item()
    found = hump.crossing("age", value, **options)
    assert found["direction"].tolist() == ["rising", "falling"]
    assert_allclose(hump.curve("age", found["estimate"], **options)["estimate"], value)
    band = hump.curve("age", found[ENDS].iloc[0], **options)
    assert_allclose([band["conf_high"][0], band["conf_low"][1]], value)


def test_a_curve_that_does_not_cross_says_on_which_side_it_stays(hump):
    top = hump.curve("age")[["estimate", "conf_high"]].max()
    found = hump.crossing("age", [0.99, top.mean()])
    assert found["estimate"].isna().all()
    assert found["note"][0] == "the curve stays below"
    assert found["note"][1].endswith("but its band does not")
    assert found["conf_low"].isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("value", "options"),
    [
        (2, {"exponentiate": True}),
        (0.02, {"scale": "response"}),
        (2, {"exponentiate": True, "scale": "response", "average": True}),
    ],
)
def test_a_contrast_crosses_too(hump, value, options):
    found = hump.crossing("age", value, ref=25, **options).iloc[0]
    there = hump.contrast("age", found[["estimate", "conf_low"]].tolist(), 25, **options)
    assert_allclose([there["estimate"][0], there["conf_high"][1]], value)


def test_groups_have_their_own_rows_and_a_plot(hump):
    found = hump.crossing("age", 0.05, by="jobclass", within=(18, 50))
    assert_allclose(hump.predict(found.assign(age=found["estimate"])), 0.05)
    assert len(found) == 2
    assert sf.plot(found).axes[0].get_ylabel() == "age"


def test_a_falling_link_keeps_the_direction_of_the_mean():
    fit = sf.gam("wage ~ age", WAGE, family="gamma", link="inverse")
    assert fit.crossing("age", [110, 1])["direction"].tolist() == ["rising", "above"]


def test_a_jump_over_the_value_has_no_standard_error():
    fit = sf.gam("wage ~ age + I(age > 30)", WAGE)
    found = fit.crossing("age", fit.curve("age", [30, 31])["estimate"].mean()).iloc[0]
    assert found["estimate"] == pytest.approx(30)
    assert np.isnan(found["std_error"])
    assert found["note"] == "at a jump"


def test_cycles_and_dates():
    rng, hours = np.random.default_rng(0), np.linspace(0, 24, 200, endpoint=False)
    d = pd.DataFrame({"h": hours, "y": np.sin(hours * np.pi / 12) + rng.normal(0, 0.3, 200)})
    cycle = sf.gam('y ~ s(h, bs="cc", k=6, period=c(0, 24))', d)
    found = cycle.crossing("h", cycle.curve("h", 0.01)["estimate"].item())
    assert len(found) == 2
    assert -1 < found["conf_low"][0] < 0 < found["estimate"][0] < found["conf_high"][0] < 1
    d["day"] = pd.date_range("2020-01-01", periods=200)
    found = sf.gam("y ~ s(day, k=6)", d[30:170]).crossing("day", 0).iloc[0]
    assert found["conf_low"] < d["day"][100] < found["conf_high"]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("age", 50), {}, "cannot reach 50"),
        (("age", "half"), {}, "value takes"),
        (("age", 2), {"exponentiate": True}, "needs ref="),
        (("age", -2), {"exponentiate": True, "ref": 30}, "cannot reach -2"),
        (("education", 0.1), {}, "is a factor"),
    ],
)
def test_bad_questions_are_refused(hump, arguments, options, message):
    with pytest.raises(sf.SplinefitError, match=message):
        hump.crossing(*arguments, **options)
