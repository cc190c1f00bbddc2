"""Simultaneous bands, the uncertainty of the smoothing parameters, and posterior draws."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import splinefit as sf
from splinefit.inference import smoothing_uncertainty

NEW = {"age": [25, 35, 50, 70], "year": [2003, 2005, 2007, 2009]}


@pytest.fixture(scope="module")
def fit():
    return sf.gam("wage ~ s(age) + s(year, k=5)", sf.datasets.load("wage"))


def multiplier(table):
    return ((table["conf_high"] - table["estimate"]) / table["std_error"]).median()


def test_independent_means_have_sidaks_multiplier():
    rng = np.random.default_rng(0)
    fit = sf.gam("y ~ C(g)", {"g": np.arange(400) % 20, "y": rng.poisson(9, 400)}, family="poisson")
    table = fit.curve("g", scale="link", band="simultaneous", level=0.8)
    assert multiplier(table) == pytest.approx(stats.norm.ppf((1 + 0.8 ** (1 / 20)) / 2), abs=0.02)


def test_a_line_has_the_working_hotelling_band(wage):
    fit = sf.gam("wage ~ age", wage.head(12))
    everywhere = 40 + 10 * np.tan(np.linspace(-1.57, 1.57, 500))
    table = fit.predictions({"age": everywhere}, band="simultaneous")
    assert multiplier(table) == pytest.approx(np.sqrt(2 * stats.f.ppf(0.95, 2, 10)), rel=0.02)
    slope = fit.slopes("age", band="simultaneous")
    assert multiplier(slope) == pytest.approx(stats.t.ppf(0.975, 10))


@pytest.mark.parametrize("method", ["curve", "contrast", "slopes", "partial_effect"])
def test_a_band_is_for_the_whole_curve_whatever_points_are_shown(fit, method):
    whole, again, one = (
        getattr(fit, method)("age", at, band="simultaneous") for at in (None, None, [30])
    )
    pd.testing.assert_frame_equal(whole, again)
    assert multiplier(one) == pytest.approx(multiplier(whole), rel=0.01)
    assert 2.5 < multiplier(one) < 3.2
    assert "95% simultaneous" in str(one)


@pytest.mark.parametrize("n_groups", [10, 120])
def test_a_band_holds_its_share_of_drawn_curves(n_groups, monkeypatch):
    monkeypatch.setattr(smoothing_uncertainty, "_BIAS_MULTIPLE", 0.0)  # which draws leave out
    rng = np.random.default_rng(0)
    x, g = rng.random(600), np.arange(600) % n_groups
    y = np.sin(5 * x) + rng.normal(size=n_groups)[g] + rng.normal(size=600)
    data = pd.DataFrame({"x": x, "g": g, "y": y})
    fit = sf.gam('y ~ s(x) + s(g, bs="re")', data)
    band = fit.predictions(data, band="simultaneous", level=0.9)
    drawn = fit.draws(data, size=4000, seed=5, smoothing_uncertainty=True)
    inside = drawn.ge(band["conf_low"], axis=0) & drawn.le(band["conf_high"], axis=0)
    assert inside.all().mean() == pytest.approx(0.9, abs=0.02)
    assert_allclose(drawn.std(axis=1), band["std_error"], rtol=0.06)


def test_bands_cover_a_true_curve():
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 150)
    truth, along, whole = np.sin(2 * np.pi * x), [], []
    for _ in range(40):
        fit = sf.gam("y ~ s(x)", {"x": x, "y": truth + rng.normal(0, 0.5, len(x))})
        for band, found in (("pointwise", along), ("simultaneous", whole)):
            table = fit.predictions({"x": x}, band=band)
            found.append((table["conf_low"] < truth) & (truth < table["conf_high"]))
    assert 0.93 < np.mean(along) < 0.99
    assert np.all(whole, axis=1).mean() > 0.9


def test_a_curve_shrunk_to_a_line_has_the_error_of_all_plausible_smoothness():
    x = np.linspace(0, 1, 100)
    data = pd.DataFrame({"x": x, "y": x + np.random.default_rng(1).normal(size=100)})
    fit = sf.gam("y ~ s(x)", data)
    assert fit.edf["s(x)"] < 1.01
    X, y = np.asarray(sf.design("y ~ s(x)", data).matrix(data)), data["y"].to_numpy()
    roughness, found = fit._model.posterior.penalties.roughness[0], []
    for log_lam in np.arange(-30, 30, 0.05):
        penalty = np.exp(log_lam) * roughness
        precision = X.T @ X + np.diag(penalty)
        hat = X @ np.linalg.solve(precision, X.T)
        volume = np.log(penalty[penalty > 0]).sum() - np.linalg.slogdet(precision)[1]
        errors = fit.scale * hat.diagonal() + (hat @ y - fit.fittedvalues.to_numpy()) ** 2
        found.append((np.trace(hat), (volume - y @ (y - hat @ y) / fit.scale) / 2, errors))
    edf, reml, errors = map(np.array, zip(*found, strict=True))
    expected = np.average(errors, axis=0, weights=np.exp(reml - reml.max()) * np.gradient(edf))
    band = fit.predictions(data, band="simultaneous")
    assert_allclose(band["std_error"], np.sqrt(expected), rtol=0.005)


def test_a_simultaneous_band_allows_for_twice_the_estimated_bias(monkeypatch):
    x = np.linspace(0, 1, 100)
    y = 2 * np.exp(-50 * (x - 0.5) ** 2) + np.random.default_rng(2).normal(size=100)
    fit = sf.gam("y ~ s(x)", {"x": x, "y": y})
    curve = fit.fittedvalues.to_numpy()
    bias = np.asarray(fit.smoother().matrix()) @ curve - curve
    wide = fit.predictions({"x": x}, band="simultaneous")["std_error"]
    monkeypatch.setattr(smoothing_uncertainty, "_BIAS_MULTIPLE", 0.0)
    narrow = fit.predictions({"x": x}, band="simultaneous")["std_error"]
    assert_allclose(wide**2 - narrow**2, (2 * bias) ** 2, atol=1e-8)


def test_smoothing_uncertainty_is_near_mgcvs(fit, r_values):
    want = r_values("questions")
    usual, wide = (fit.predictions(NEW, smoothing_uncertainty=flag) for flag in (False, True))
    assert_allclose(usual["std_error"], want["conditional"], rtol=2e-3)
    assert_allclose(wide["std_error"], want["unconditional"], rtol=0.03)
    assert (wide["std_error"] > usual["std_error"]).all()
    assert_allclose(wide["estimate"], usual["estimate"])


def test_only_a_simultaneous_band_has_smoothing_uncertainty_unasked(fit, wage):
    whole = fit.curve("age", band="simultaneous")
    assert whole.columns.name == "95% simultaneous unconditional"
    assert (whole["std_error"] >= fit.curve("age", smoothing_uncertainty=True)["std_error"]).all()
    without = fit.curve("age", band="simultaneous", smoothing_uncertainty=False)
    assert_allclose(without["std_error"], fit.curve("age")["std_error"])
    by_gcv = sf.gam("wage ~ s(age)", wage, method="GCV").curve("age", band="simultaneous")
    assert by_gcv.columns.name == "95% simultaneous"


def test_smoothing_uncertainty_needs_an_estimate_with_a_likelihood(wage):
    fixed = sf.gam("wage ~ ns(age, 4)", wage)
    wide, plain = (fixed.curve("age", smoothing_uncertainty=own) for own in (True, False))
    assert_allclose(wide.astype(float), plain.astype(float))
    with pytest.raises(sf.SplinefitError, match="REML"):
        sf.gam("wage ~ s(age)", wage, method="GCV").curve("age", smoothing_uncertainty=True)


def test_a_seed_gives_the_same_curves_for_any_rows(fit, wage):
    many = pd.concat([wage] * 8, ignore_index=True).assign(
        age=lambda d: d["age"].mask(d.index == 1)
    )
    drawn = fit.draws(many, size=3, seed=7)
    assert drawn.iloc[1].isna().all()
    assert_allclose(drawn.tail(2), fit.draws(wage.tail(2), size=3, seed=7))
    assert not np.allclose(drawn.tail(2), fit.draws(wage.tail(2), size=3, seed=8))
    with pytest.raises(sf.SplinefitError, match="seed"):
        fit.draws(NEW, seed="one")


def test_a_local_term_leaves_aic_its_charge_for_choosing_smoothness(wage):
    def charge(formula):
        fit = sf.gam(formula, wage.head(800))
        return (fit.aic + 2 * fit.llf) / 2 - fit.edf.sum() - 1

    beside_a_line = charge("wage ~ year + s(age)")
    assert beside_a_line > 0.2
    assert charge("wage ~ lo(year, span=0.7) + s(age)") == pytest.approx(beside_a_line, rel=0.2)
