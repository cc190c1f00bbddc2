"""What the data cannot determine is missing, with one warning."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf
from splinefit.sklearn import GAMRegressor

CELLS = pd.DataFrame({"g": list("aabb"), "h": list("uvuv"), "x": 0.5})


def quiet_fit(*arguments, **options):
    with warnings.catch_warnings(action="ignore"):
        return sf.gam(*arguments, **options)


def warned(call, *arguments, **options):
    with pytest.warns(sf.FitWarning, match="Not estimable") as caught:
        result = call(*arguments, **options)
    assert len(caught) == 1
    return result


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    data = CELLS.loc[np.arange(200) % 4].reset_index(drop=True).assign(x=rng.random(200))
    return data.assign(y=np.sin(3 * data["x"]) + (data["g"] == "b") + rng.normal(0, 0.3, 200))


def without(data, cell):
    return data[data.index % 4 != cell]


@pytest.mark.parametrize("cell", range(4))
@pytest.mark.parametrize("terms", ["g * h + s(x)", "C(g, contr.sum) * h * x", "g:h + x + s(x)"])
def test_an_empty_cell_has_no_prediction(data, reloaded, terms, cell):
    fit = reloaded(quiet_fit(f"y ~ {terms}", without(data, cell)))
    for method in (fit.predict, fit.predictions, fit.draws):
        missing = pd.DataFrame(warned(method, CELLS)).isna()
        assert missing.eq(np.arange(4) == cell, axis=0).all(axis=None)


def test_rows_of_no_weight_do_not_fill_a_cell(data):
    fit = quiet_fit("y ~ g * h", data, weights=1.0 * (data.index % 4 != 3))
    assert warned(fit.predict, CELLS).isna().tolist() == [False, False, False, True]


@pytest.mark.parametrize(("origin", "unit"), [(0, 1), (0, 1e-9), (1.7e9, 1e6)])
def test_a_repeated_column_must_agree_in_any_units(data, origin, unit):
    data["t"] = origin + unit * data["x"]
    fit = quiet_fit("y ~ t + u", data.assign(u=3 * data["t"]))
    t = origin + unit * np.array([0.5, 1000, 0.5])
    found = warned(fit.predict, {"t": t, "u": 3 * t + [0, 0, unit / 1000]})
    assert_allclose(found, [*sf.gam("y ~ t", data).predict({"t": t[:2]}), np.nan], rtol=1e-6)


@pytest.mark.parametrize("terms", ["x + s(x)", "g + s(x) + s(x, by=g)", "s(x) + s(near)"])
def test_overlapping_terms_predict_their_own_rows(data, terms):
    data["near"] = (2.2 * data["x"]).round(6)
    fit = quiet_fit(f"y ~ {terms}", data)
    assert_allclose(fit.predict(data), fit.fittedvalues)


def test_each_parameter_has_its_own_null_space(data):
    fit = quiet_fit(["y ~ g + h", "sigma ~ g * h"], without(data, 3))
    assert fit.predict(CELLS).notna().all()
    assert warned(fit.predict, CELLS, parameter="sigma").isna().sum() == 1


def test_an_empty_cell_has_no_partial_effect(data):
    fit = quiet_fit("y ~ g * h", without(data, 0))
    table = warned(fit.partial_effect, "g:h")
    assert table.loc[table["estimate"].isna(), ["g", "h"]].to_numpy().tolist() == [["a", "u"]]


@pytest.mark.parametrize("scale", ["link", "response"])
def test_every_question_about_an_empty_cell_is_missing(data, scale):
    fit = quiet_fit("exp(y) ~ g * h * x", without(data, 3), family="gamma", link="log")
    options = {"by": ["g", "h"], "band": "simultaneous", "scale": scale}
    for method in (fit.curve, fit.contrast, fit.difference, fit.slopes):
        table = warned(method, "x", [0.2, 0.7], **options)
        is_empty = (table["g"] == "b") & (table["h"] == "v")
        for column in ("estimate", "std_error", "conf_low"):
            assert table[column].isna().equals(is_empty)
    assert warned(fit.peak, "x", by=["g", "h"])["estimate"].isna().tolist() == [0, 0, 0, 1]


def test_a_contrast_may_be_estimable_where_its_means_are_not(data):
    fit = quiet_fit("y ~ g * h + x", without(data, 3))
    table = fit.contrast("x", 0.75, 0.25, given={"g": "b", "h": "v"})
    assert table["estimate"].item() == pytest.approx(fit.params["x"] / 2)


def test_a_property_of_sites_has_no_effect_beside_them(data):
    data = data.assign(site=data["g"] + data["h"], altitude=1e4 * (data.index % 4) ** 2)
    fit = quiet_fit("y ~ site + altitude", data)
    assert warned(fit.contrast, "altitude", 1, 0)["estimate"].isna().all()
    assert warned(fit.slopes, "altitude")["estimate"].isna().all()
    assert warned(fit.effects)["estimate"].isna().tolist() == [False, False, False, True]
    assert len(warned(fit.plot).axes) == 2


def test_scores_leave_such_rows_out(data):
    fit = quiet_fit("y ~ g * h + x", without(data, 3))
    pd.testing.assert_frame_equal(warned(fit.score, data), fit.score(without(data, 3)))


def test_cross_validation_leaves_them_out_of_every_model(data):
    data = data[(data.index % 4 != 3) | (data.index == 3)].iloc[:25]
    with pytest.warns(sf.FitWarning, match="1 row of 25"):
        table = sf.cross_validate(["y ~ g * h", "y ~ 1"], data, folds=25)
    errors = (data["y"] - data["y"].mean()) * 25 / 24
    assert table["error"].iloc[1] == pytest.approx(np.mean(errors.drop(3) ** 2))


def test_an_estimator_keeps_a_finite_value(data):
    train = without(data, 3)
    with warnings.catch_warnings(action="ignore"):
        estimator = GAMRegressor("g * h").fit(train[["g", "h"]], train["y"])
    au, av, bu, bv = warned(estimator.predict, CELLS[["g", "h"]])
    assert bv == pytest.approx(av + bu - au)
