"""sp=, id=, pc=, d=, t2 and the hierarchical models of Pedersen et al. (2019)."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf

pytestmark = pytest.mark.filterwarnings("ignore::splinefit.FitWarning")
CASES = json.loads((Path(__file__).parents[1] / "r_values/tensors.json").read_text())


@pytest.fixture
def cars(auto):
    origin = auto["origin"].astype("category")
    return auto.assign(origin=origin, a=auto["acceleration"], w=auto["weight"] / 300)


@pytest.mark.parametrize("name", CASES)
def test_fits_are_mgcvs(name, cars):
    r = CASES[name]
    fit, rows = sf.gam(r["formula"], cars, select=r["select"]), cars.iloc[r["rows"]]
    ours = fit.predictions(rows)
    assert np.max(np.abs(ours["estimate"] - r["link"]) / r["std_error"]) < r["within"]
    assert_allclose(ours["std_error"], r["std_error"], rtol=r["within"])
    assert fit.edf.sum() == pytest.approx(r["edf"], abs=3 * r["within"])
    if name in ("id_pooled", "pc", "pc_named", "t2_tp"):
        effect = fit.partial_effect(fit.edf.index[-1], at=rows)
        assert_allclose(effect["estimate"], r["last_effect"], atol=0.01)


def test_an_id_gives_one_lambda_within_each_formula(cars):
    fit = sf.gam(["mpg ~ s(w, id=1) + s(a, id=1) + s(year)", "sigma ~ s(w, id=1)"], cars)
    assert fit.lam["s(w)"] == fit.lam["s(a)"]
    assert fit.lam.nunique() == 3


def test_a_curve_is_exactly_zero_at_its_point_and_says_so():
    days = pd.date_range("2020-01-01", periods=100)
    data = pd.DataFrame({"day": days, "y": np.random.default_rng(0).normal(np.arange(100) / 9)})
    fit = sf.gam("y ~ s(day, pc='2020-02-01')", data)
    at_point = fit.partial_effect("s(day)", at=data[31:32])
    assert_allclose(at_point[["estimate", "std_error"]], 0, atol=1e-9)
    assert_allclose(fit.predict(data), sf.gam("y ~ s(day)", data).predict(data), atol=1e-4)
    assert "it is zero at day = 2020-02-01" in str(fit.summary())


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("s(w, sp=1, lam=1)", "Give one"),
        ("s(w, sp=1, fx=True)", "Give one"),
        ("s(w, sp='a')", "sp must hold numbers"),
        ("te(w, a, sp=1)", "has 2 smoothing parameters, but sp has 1"),
        ("s(origin, bs='re', sp=0)", "not random"),
        ("s(w, 4, id=1)", "cannot go with id="),
        ("s(w, id=1) + te(a, year, id=1)", "one kind of smooth"),
        ("te(w, a, pc=1)", "one value for each of"),
        ("te(w, a, pc=list(w=1, z=2))", "must name each of w, a"),
        ("te(w, a, year, d=c(2, 2))", "adds up to 4"),
        ("te(w, a, year, d=c(2, 1), k=c(5, 5, 5))", "each of 2 margins"),
        ("te(w, a, year, d=c(2, 1), bs='cc')", "margin w, a"),
        ("t2(w, a, full=1)", "full must be True or False"),
    ],
)
def test_bad_options_are_refused(terms, message, cars):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.gam(f"mpg ~ {terms}", cars)
