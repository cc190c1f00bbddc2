"""Shrinkage, adaptive and spatial bases, against mgcv and by their properties."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import splinefit as sf

pytestmark = pytest.mark.filterwarnings("ignore::splinefit.FitWarning")

R = json.loads((Path(__file__).parents[1] / "r_values" / "more_bases.json").read_text())
DATA, NEW, NB = pd.DataFrame(R["data"]), pd.DataFrame(R["new"]), R["nb"]
FIELD = 's(area, bs="mrf", xt=list(nb=nb))'


def gam(terms, data=DATA, nb=NB, **options):
    return sf.gam(f"y ~ {terms}", data, context={"nb": nb}, **options)


@pytest.mark.parametrize("terms", R["fits"])
def test_fits_are_mgcvs(terms):
    fit, expected = gam(terms), R["fits"][terms]
    found, tolerance = fit.predictions(NEW), 1e-2 if '"cs"' in terms else 1e-3
    assert_allclose(found["estimate"], expected["estimate"], atol=tolerance)
    assert_allclose(found["std_error"], expected["std_error"], rtol=tolerance)
    assert fit.edf.sum() == pytest.approx(expected["edf"], abs=0.01)


@pytest.mark.parametrize("term", ['s(x, bs="ts"', 's(x, bs="cs"', 'te(x, z, bs="cs"'])
def test_a_shrinkage_smooth_can_vanish(term):
    assert gam(f"{term}, lam=1e12)").edf.sum() == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("terms", ['te(x, z, bs="cs")', 's(x, bs="ad", k=12, m=3)'])
def test_the_design_holds_the_penalties_that_the_fit_used(terms):
    fit, design = gam(terms), sf.design(f"y ~ {terms}", DATA)
    X, block = np.asarray(design.matrix(DATA)), list(design.blocks.values())[-1]
    S = np.pad(np.tensordot(fit.lam, block.penalties, 1), (1, 0))
    assert_allclose(fit.params, np.linalg.solve(X.T @ X + S, X.T @ DATA.y), atol=1e-6)


def test_shrinkage_margins_over_lags_can_vanish():
    fit = gam('te(lags(x, 0:5), bs="cs", k=4, lam=1e12)')
    assert fit.edf.sum() == pytest.approx(1, abs=1e-3)


def test_a_cyclic_p_spline_repeats_with_its_period():
    fit = gam('s(x, bs="cp", period=12)')
    assert_allclose(fit.predict(NEW.assign(x=NEW.x - 24)), fit.predict(NEW))


def test_the_sphere_has_no_seam_and_one_value_at_a_pole():
    places = pd.DataFrame({"lat": [20, 20, 90, 90], "lon": [-180, 180, 0, 77]})
    values = gam('s(lat, lon, bs="sos", k=20)').predict(places).to_numpy()
    assert_allclose(values[::2], values[1::2])


@pytest.mark.parametrize("expected", R["without_f"])
def test_an_area_with_no_rows_is_mgcvs_at_a_reduced_rank(expected):
    fit = gam(f"{FIELD[:-1]}, k={expected['k']})", DATA[DATA.area != "F"])
    assert_allclose(fit.predict({"area": list(NB)}), expected["estimate"], atol=1e-4)


def test_an_area_with_no_rows_is_the_mean_of_its_neighbours():
    fit = gam(FIELD, DATA[DATA.area != "F"])
    assert "no rows for 1 area, such as 'F'" in " ".join(fit.notes)
    expected = fit.predict({"area": NB["F"]}).mean()
    assert_allclose(fit.predict({"area": ["F"]}), expected)
    assert_allclose(fit.curve("area", at=["F"])["estimate"], expected)
    contrast = gam(f"{FIELD} + x", DATA[DATA.area != "F"]).contrast("area", NB["F"], ref="F")
    assert contrast["estimate"].mean() == pytest.approx(0, abs=1e-8)


def test_an_island_keeps_its_own_mean():
    nb = {area: set(others) - {"F"} for area, others in NB.items()} | {"F": []}
    assert_allclose(gam(FIELD, nb=nb).predict({"area": ["F"]}), DATA.y[DATA.area == "F"].mean())


def test_areas_may_be_numbers():
    nb = {ord(area): np.array([ord(other) for other in others]) for area, others in NB.items()}
    fit = gam('s(area, bs="mrf", xt=nb)', DATA.assign(area=DATA.area.map(ord)), nb)
    assert_allclose(fit.fittedvalues, gam(FIELD).fittedvalues, atol=1e-6)


@pytest.mark.parametrize(
    ("terms", "nb", "message"),
    [
        (FIELD, NB | {"A": [*NB["A"], "L"]}, "'L' is a neighbour of 'A', but 'A' is not one of"),
        (FIELD, NB | {"A": [2, 5]}, "the neighbour 2, which is not among the areas"),
        (FIELD, {"A": ["B"], "B": ["A"]}, "10 areas with no entry"),
        (FIELD, {area: [] for area in NB}, "no area has a neighbour"),
        ('s(area, bs="mrf")', NB, "needs the neighbours"),
        ('s(area, bs="mrf", xt=list(polys=nb))', NB, "polygon of 'A' must be"),
        ('s(area, bs="mrf", xt=nb, k=13)', NB, "only 12 areas"),
        ('s(lon, lat, bs="sos")', NB, "latitude first"),
        ('s(lat, bs="sos")', NB, "latitude and longitude"),
        ('te(x, z, bs="ad")', NB, "cannot be a margin"),
        ('s(x, bs="ad", k=8, m=7)', NB, "too many for k=8"),
        ('s(x, bs="ad", df=5)', NB, "several smoothing parameters"),
        ('s(x, bs="gp", m=6)', NB, "correlation function"),
        ('s(x, bs="ds", m=c(2, 0.3))', NB, "multiple of 0.5"),
        ('s(x, bs="bs", m=c(2, 3))', NB, "from 0 to the limit of 2"),
        ('s(x, z, bs="so")', NB, "not supported"),
        ('s(x, bs="mpi")', NB, "shape='increasing'"),
    ],
)
def test_what_cannot_be_built(terms, nb, message):
    with pytest.raises(sf.SplinefitError, match=message):
        gam(terms, nb=nb)


def test_a_sphere_is_drawn_in_longitude_and_latitude_with_its_errors():
    north = DATA.assign(lat=55 + DATA.x, lon=3 * DATA.z)
    fit = gam('s(lat, lon, bs="sos", k=15)', north)
    effect, errors = fit.plot().axes
    for ax in (effect, errors):
        assert (ax.get_xlabel(), ax.get_ylabel()) == ("lon", "lat")
        assert ax.get_aspect() == pytest.approx(2, rel=0.01)  # 1 / cos(60 degrees)
    assert errors.child_axes[0].get_ylabel() == "Standard error"
    assert len(fit.plot(ax=Figure().add_subplot()).axes) == 1


@pytest.mark.parametrize(
    ("terms", "aspects"), [('s(x, z, bs="ds")', [1, 1]), ("te(x, z)", ["auto"])]
)
def test_only_surfaces_in_space_are_drawn_to_scale(terms, aspects):
    assert [ax.get_aspect() for ax in gam(terms).plot().axes] == aspects


def test_areas_are_drawn_by_name_in_order_of_effect():
    fit = gam(FIELD)
    names = [text.get_text() for text in fit.plot().axes[0].get_xticklabels()]
    assert names == list(fit.partial_effect("area").sort_values("estimate")["area"])
