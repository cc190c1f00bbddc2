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


def test_a_shape_holds_beside_a_local_regression(cars):
    """If it does not bind, it changes nothing."""
    free, shaped, wrong = (
        gam(f'lo(year) + s(w, bs="ps", sp=10{shape})', cars)
        for shape in ("", ', shape="decreasing"', ', shape="concave"')
    )
    assert shaped.converged and wrong.converged
    assert_allclose(shaped.predict(cars), free.predict(cars), atol=2e-3)
    assert_allclose(shaped.curve("year")["std_error"], free.curve("year")["std_error"], rtol=1e-3)
    # The curve is convex, so the nearest concave one is a line.
    assert_allclose(wrong.predict(cars), gam("lo(year) + w", cars).predict(cars), atol=2e-3)
    rows = {"w": np.linspace(0, 25, 30), "year": np.full(30, 75)}
    assert np.diff(wrong.draws(rows, size=20).to_numpy(), 2, axis=0).max() < 1e-8


def test_refit_keeps_the_sp_of_each_term(cars):
    fit = gam("s(w) + s(a)", cars, sp=[0.5, 2])
    expected = gam("s(a, sp=2) + s(year)", cars).predict(cars)
    assert_allclose(fit.refit(". ~ . - s(w) + s(year)", cars).predict(cars), expected, atol=1e-4)
    with pytest.raises(sf.SplinefitError, match=r"1 for s\(w\), 1 for s\(a\)"):
        fit.refit(sp=[1])


@pytest.mark.parametrize(
    "terms",
    [
        "g + s(W, by=g, k=4) + ti(W, Lag, k=3)",
        's(w, a, g, bs="fs", k=5)',
        's(w, a, k=5) + s(w, a, g, bs="sz", k=5, id=1)',
        'te(w, g, h, bs=c("cr", "re", "re"), k=3)',
        's(w, a, bs="ad", k=5, sp=1:9) + s(area, bs="mrf", xt=list(penalty=bends))',
    ],
)
def test_new_terms_are_saved_and_drawn(terms, cars, tmp_path):
    fit = gam(terms, cars)
    fit.save(tmp_path / "fit")
    assert_allclose(sf.load(tmp_path / "fit").predict(cars), fit.predict(cars))
    assert fit.plot().axes


@pytest.mark.parametrize(
    ("pasted", "plain"),
    [
        ("s(w, by=NA, k=-1, m=NA, xt=NULL) + s(W, by=NA, k=4)", "s(w) + s(W, k=4)"),
        ('s(w, bs="cr", m=1) + s(g, bs="re", m=1)', 's(w, bs="cr") + s(g, bs="re")'),
        (
            "pol(w) + pol(a, parms=3) + lsp(year, c(73, 78)) + catg(h)",
            "w + I(w^2) + a + I(a^2) + I(a^3) + year + pmax(year - 73, 0) + pmax(year - 78, 0) + h",
        ),
    ],
)
def test_spellings_of_mgcv_and_rms(pasted, plain, cars):
    assert_allclose(gam(pasted, cars).params, gam(plain, cars).params, rtol=1e-6)
