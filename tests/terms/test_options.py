"""gam(sp=), xt=, np=, mc=, ord=, and the options of groups' curves and of sums."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf

pytestmark = pytest.mark.filterwarnings("ignore::splinefit.FitWarning")
CASES = json.loads((Path(__file__).parents[1] / "r_values/options.json").read_text())
AREAS = [f"y{year}" for year in range(70, 83)]
SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
BENDS = np.diff(np.eye(13), 2, axis=0)
CONTEXT = {
    "polys": {area: SQUARE + np.array([i % 4, i // 4]) for i, area in enumerate(AREAS)},
    "bends": pd.DataFrame(BENDS.T @ BENDS, AREAS, AREAS),
    "nb": {area: [j for j in (i - 1, i + 1) if 1 <= j <= 13] for i, area in enumerate(AREAS, 1)},
}


@pytest.fixture
def cars(auto):
    w, a = auto["weight"].to_numpy() / 300, auto["acceleration"].to_numpy()
    return {
        "mpg": auto["mpg"].to_numpy(),
        "year": auto["year"].to_numpy(),
        "g": pd.Categorical(auto["origin"]),
        "h": pd.Categorical(auto["year"] > 75),
        "area": [f"y{year}" for year in auto["year"]],
        "w": w,
        "a": a,
        "W": np.column_stack([np.roll(w, lag) for lag in range(6)]),
        "A": np.column_stack([np.roll(a, lag) for lag in range(6)]),
        "Lag": np.tile(np.arange(6.0), (len(w), 1)),
    }


def gam(terms, data, **options):
    return sf.gam(f"mpg ~ {terms}", data, **{"context": CONTEXT, **options})


@pytest.mark.parametrize("name", CASES)
def test_fits_are_mgcvs(name, cars):
    r = CASES[name]
    fit = sf.gam(r["formula"], cars, select=r["select"], sp=r["sp"], context=CONTEXT)
    ours = fit.predictions(cars).iloc[r["rows"]]
    assert np.max(np.abs(ours["estimate"] - r["link"]) / r["std_error"]) < r["within"]
    assert_allclose(ours["std_error"], r["std_error"], rtol=r["within"])
    assert fit.edf.sum() == pytest.approx(r["edf"], abs=3 * r["within"])


def test_a_simultaneous_band_allows_for_the_smoothness_of_dense_penalties(cars):
    """Three penalties are whole matrices. If the third is nil, two diagonal ones are the same."""
    dense, diagonal = (
        gam(terms, cars).curve("a", band="simultaneous")
        for terms in (
            's(w) + s(a, bs="bs", m=c(3, 2, 3, 1), sp=c(-1, 1e-8, 1e-8))',
            's(w) + s(a, bs="bs", m=c(3, 2, 1), sp=c(-1, 1e-8))',
        )
    )
    assert_allclose(dense["std_error"], diagonal["std_error"], rtol=2e-3)
