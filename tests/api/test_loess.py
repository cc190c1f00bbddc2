import numpy as np
import pandas as pd
import pytest

import splinefit as sf

CASES = {
    "log": ("log(mpg) ~ log(horsepower)", {"span": 0.4}),
    "surface": ("mpg ~ horsepower * weight", {"span": 0.6, "degree": 1}),
    "unscaled": ("mpg ~ horsepower + weight", {"span": 0.6, "normalize": False}),
}


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_r(auto, r_values, case):
    values, (formula, options) = r_values("smoothers"), CASES[case]
    auto["horsepower"] = auto.horsepower.mask(auto.index.isin([2, 39]))
    fit = sf.loess(formula, auto, weights="cylinders / 4", **options)
    table = fit.predictions(pd.DataFrame(values["new"]), level=0.9)
    for name, expected in values["loess"][case].items():
        found = table[name] if name in table else getattr(fit, name)
        np.testing.assert_allclose(found, expected, rtol=1e-6)
    assert fit.leverage.sum() == pytest.approx(fit.df)


def test_a_robust_fit_ignores_an_outlier(auto):
    clean = sf.loess("mpg ~ weight", auto, robust=True)
    auto.loc[10, "mpg"] = 5000
    robust = sf.loess("mpg ~ weight", auto, robust=True)
    np.testing.assert_allclose(robust.fittedvalues, clean.fittedvalues, atol=0.1)
    assert "robust" in str(robust.summary())


@pytest.mark.parametrize("method", ["LOOCV", "GCV"])
def test_a_chosen_span_has_the_lowest_score(auto, method):
    fit = sf.loess("mpg ~ horsepower", auto, span=method)
    path = fit.path()
    (chosen,) = path[path.chosen].itertuples()
    room = 1 - (fit.leverage if method == "LOOCV" else fit.df / fit.nobs)
    assert chosen.score == pytest.approx(((fit.residuals() / room) ** 2).mean())
    assert (chosen.span, chosen.score, fit.method) == (fit.span, path.score.min(), method)
    assert f"chosen by {method}" in str(fit.summary())


def test_a_simultaneous_band_holds_the_whole_surface(auto):
    fit = sf.loess("mpg ~ horsepower + weight", auto, span=0.5)
    table = fit.predictions(auto, band="simultaneous")
    noise = np.random.default_rng(0).normal(0, np.sqrt(fit.scale), (4000, len(auto)))
    errors = noise @ fit.smoother().matrix().to_numpy().T
    covered = (np.abs(errors) < (table.conf_high - table.estimate).to_numpy()).all(axis=1)
    assert covered.mean() == pytest.approx(0.95, abs=0.015)


def test_the_notes_say_when_it_interpolates():
    x, z, noise = np.random.default_rng(0).random((3, 10_500))
    fit = sf.loess("y ~ x + z", {"x": x, "z": z, "y": x * z + noise}, degree=1)
    assert "interpolated" in " ".join(fit.notes)


def test_five_distinct_values_and_a_small_span(auto):
    fit = sf.loess("mpg ~ cylinders", auto, span=0.1)
    assert np.isfinite(fit.predictions({"cylinders": [3, 4.5, 8]})).all(axis=None)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("mpg ~ weight + one", {}, "one is constant"),
        ("mpg ~ weight + year + horsepower + cylinders + origin", {}, "1 to 4 predictors"),
        ("mpg ~ weight", {"span": 0.001}, r"Use span=0\.02"),
        ("mpg ~ weight", {"span": "cv"}, "'GCV'"),
        ("mpg ~ weight", {"span": True}, "one number"),
        ("mpg ~ weight", {"span": -1}, "positive"),
        ("mpg ~ weight", {"degree": 3}, "0, 1 or 2"),
        ("mpg ~ weight", {"robust": "yes"}, "True or False"),
    ],
)
def test_bad_input(auto, formula, options, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.loess(formula, auto.assign(one=1), **options)
