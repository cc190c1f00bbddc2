"""In simulations, doing what a remedy says improves the fit, and the check then passes."""

import re

import numpy as np
import pandas as pd
import pytest
from diagnostic_data import autoregression, checks_fired, claims, panel, row_of, series

import splinefit as sf

TREND = 'y ~ s(day, bs="cr", k=20)'


def samples(count):
    return (np.random.default_rng(seed) for seed in range(count))


def advice(fit, check, pattern, **options):
    """The code in the remedy that matches."""
    return re.search(pattern, row_of(fit, check, **options)["remedy"])[1]


def advised_correlation(fit, **options):
    arguments = advice(fit, "autocorrelation", r"sf\.AR1\((.*?)\)", **options)
    return sf.AR1(**dict(re.findall(r'(\w+)="(\w+)"', arguments)))


def error(fit, data):
    return np.mean((fit.fittedvalues - data["mean"]) ** 2)


def test_a_larger_basis_comes_nearer_the_truth():
    for rng in samples(3):
        data = pd.DataFrame({"x": rng.random(400)}).eval("mean = sin(30 * x)")
        data["y"] = rng.normal(data["mean"], 0.5)
        fit = sf.gam("y ~ s(x)", data)
        mended = sf.gam(f"y ~ s(x, {advice(fit, 'basis size', r'(k=[0-9]+)')})", data)
        assert error(mended, data) < error(fit, data) / 2 and not checks_fired(mended)


def test_ar1_errors_bring_a_trend_nearer_the_truth_and_improve_its_forecast():
    errors, forecasts = [], []
    for rng in samples(6):
        whole = series(rng, autoregression(rng, 440, 0.8) / 2)
        data, later = whole[:400], whole[400:]
        fit = sf.gam(TREND, data)
        fits = fit, sf.gam(TREND, data, correlation=advised_correlation(fit))
        assert "basis size" not in checks_fired(fit)
        assert not checks_fired(fits[1]) & {"autocorrelation", "basis size"}
        errors.append([error(own, data) for own in fits])
        with pytest.warns(sf.FitWarning):
            forecasts.append([np.mean((own.predict(later) - later["mean"]) ** 2) for own in fits])
    for before, after in (np.mean(errors, axis=0), np.mean(forecasts, axis=0)):
        assert after < 0.7 * before


def test_each_remedy_for_groups_gives_a_difference_of_arms_its_true_standard_error():
    truth = np.sqrt((1 + 1 / 8) * 4 / 100)  # of the difference of two means of 50 subjects' means
    for rng in samples(3):
        data = panel(rng, subjects=100)
        fit = sf.gam("y ~ x + day + arm", data)
        term = advice(fit, "autocorrelation", r"(\(1 \| \w+\))", by="id")
        cluster = advice(fit, "autocorrelation", r'cluster="(\w+)"', by="id")
        assert fit.bse["arm"] < 0.6 * truth
        for mended in (fit.refit(f". ~ . + {term}", data), fit.refit(data=data, cluster=cluster)):
            assert mended.bse["arm"] == pytest.approx(truth, rel=0.2)
            assert not checks_fired(mended, by="id")


def test_random_slopes_give_a_trend_its_true_standard_error():
    truth = np.sqrt(((4 / 8) ** 2 + 1 / 42) / 60)  # of the mean of 60 subjects' own slopes
    for rng in samples(3):
        data = panel(rng, subjects=60, slopes=4)
        fit = sf.gam("y ~ x + day + (1 | id)", data)
        term = advice(fit, "autocorrelation", r"(\(1 \+ \w+ \| \w+\))")
        mended = sf.gam(f"y ~ x + day + {term}", data)
        assert fit.bse["day"] < 0.6 * truth and "autocorrelation" not in checks_fired(mended)
        assert mended.bse["day"] == pytest.approx(truth, rel=0.25)


def test_a_formula_for_sigma_makes_prediction_intervals_cover_where_the_noise_is():
    for rng in samples(2):
        x = rng.random(3000)
        whole = pd.DataFrame({"x": x, "y": np.exp(2 * x - 2) * rng.normal(size=3000)})
        data, noisy = whole[:500], whole[500:].query("0.8 < x < 0.98")
        fit = sf.gam("y ~ x", data)
        mended = sf.gam(["y ~ x", advice(fit, "changing variance", r'"(sigma ~ .*?)"')], data)
        tables = (own.predictions(noisy, interval="prediction") for own in (fit, mended))
        before, after = (noisy["y"].between(t["pred_low"], t["pred_high"]).mean() for t in tables)
        assert before < 0.85 and after > 0.9 and not checks_fired(mended)


def test_each_remedy_for_overdispersed_claims_makes_the_intervals_cover():
    scores = []
    for rng in samples(12):
        data = claims(rng, 1500, frailty=rng.gamma(1, 1, 1500))
        fit = sf.gam("y ~ x + offset(log(years))", data, family="poisson")
        remedy = row_of(fit, "overdispersion")["remedy"]
        options = re.findall(r'(family|cov_type)="(\w+)"', remedy)
        fits = [fit, *(fit.refit(**dict([option])) for option in options)]
        scores.append([(own.params["x"] - 1) / own.bse["x"] for own in fits])
    before, *after = np.sqrt(np.mean(np.square(scores), axis=0))
    assert before > 2 and len(after) == 2 and max(after) < 1.5


def test_a_random_slope_is_not_advised_to_a_fit_that_has_it():
    fit = sf.gam("lifeExp ~ year + (1 + year | country)", sf.datasets.load("gapminder")[:360])
    remedy = row_of(fit, "autocorrelation")["remedy"]
    assert 's(year, country, bs="fs")' in remedy and "(1 + year" not in remedy
