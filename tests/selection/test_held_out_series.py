"""Cross-validation that holds out later times, and that has correlated errors."""

import numpy as np
import pandas as pd
import pytest

import splinefit as sf


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"id": np.arange(120) // 40, "t": np.arange(120) % 40})
    rows["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rows.t, "D")
    return rows.assign(x=rng.random(120), y=np.sin(rows.t / 3) + rng.normal(size=120))


@pytest.mark.parametrize("correlation", [None, sf.AR1(time="t", by="id")])
def test_each_stretch_of_time_is_predicted_from_those_before_it(data, correlation):
    squares = [
        sf.gam("y ~ x", data[data.t < start], correlation=correlation)
        .score(data[data.t.between(start, start + 9)])["rmse"]
        .item()
        ** 2
        for start in (10, 20, 30)
    ]
    shuffled = data.sample(frac=1, random_state=0)
    table = sf.cross_validate("y ~ x", shuffled, folds=3, time="day", correlation=correlation)
    assert table["error"].item() == pytest.approx(np.mean(squares), rel=1e-4)
    assert table["std_error"].item() == pytest.approx(np.std(squares, ddof=1) / 3**0.5, rel=1e-3)


def test_rows_that_are_held_out_still_count_as_steps(data):
    by_rows, by_time = (
        sf.cross_validate(
            "y ~ x", data, folds=3, groups="t", correlation=sf.AR1(time=time, by="id", rho=0.8)
        )
        for time in (None, "t")
    )
    assert by_rows["error"].item() == pytest.approx(by_time["error"].item())


def test_single_rows_of_a_series_are_warned_of(data):
    with pytest.warns(sf.FitWarning, match="Hold out later times"):
        sf.cross_validate("y ~ x", data, folds=2, correlation=sf.AR1(rho=0.5))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "t", "groups": "id"}, "Give the one"),
        ({"time": "t", "folds": "loo"}, "needs a number of folds"),
        ({"time": "id", "folds": 3}, "3 times cannot make 3 folds"),
        ({"time": [np.nan] + [1] * 119}, "time is missing in 1 row"),
        ({"time": ["a", "b"] * 60}, "must be numbers or dates"),
    ],
)
def test_times_that_make_no_folds_are_refused(data, options, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.cross_validate("y ~ x", data, **options)
