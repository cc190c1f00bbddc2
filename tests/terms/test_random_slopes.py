"""What is said of random slopes that may not be what was meant."""

import numpy as np
import pandas as pd
import pytest

import splinefit as sf


@pytest.fixture(scope="module")
def panel():
    """Groups differ in level, and not in slope."""
    rng = np.random.default_rng(0)
    number, time = np.divmod(np.arange(240), 8)
    data = pd.DataFrame({"number": number, "g": number.astype(str), "time": time})
    return data.assign(
        year=2010 + time,
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(time, "D"),
        side=np.resize(["left", "right"], 240),
        y=rng.normal(size=30)[number] + rng.normal(size=240),
    )


@pytest.mark.parametrize(
    "terms",
    [
        's(g, bs="re") + s(g, year, bs="re")',
        's(g, bs="re", by=year)',
        's(g, day, bs="re")',
        "(1 | g) + (0 + year | g)",
        "(1 + year || g)",
    ],
)
def test_an_independent_slope_far_from_zero_is_warned_of(panel, terms):
    with pytest.warns(sf.FitWarning, match=r"far from zero.*Centre.*\(1 \+ (year|day) \| g\)"):
        sf.gam(f"y ~ year + {terms}", panel)


@pytest.mark.parametrize(
    "terms",
    [
        "(1 + year | g)",
        "(1 + center(year) || g)",
        "(1 + center(day) || g)",
        "(1 + time || g)",
        "(1 + I(time + 1) || g)",
        's(g, bs="re") + s(g, time, bs="re")',
        "C(g) + (0 + year | g)",
    ],
)
def test_the_remedies_and_times_from_the_start_are_left_alone(panel, terms):
    assert not any("slope" in note for note in sf.gam(f"y ~ year + {terms}", panel).notes)


@pytest.mark.parametrize("columns", ["number, side", "side, number"])
def test_whole_numbers_beside_a_factor_may_be_ids(panel, columns):
    (note,) = sf.gam(f'y ~ s({columns}, bs="re")', panel).notes
    assert "a slope in number" in note and "factor(number)" in note
