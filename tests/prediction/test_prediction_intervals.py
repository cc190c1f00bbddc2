"""Intervals for new observations, and held-out scores."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import splinefit as sf

BOUNDS = ["pred_low", "pred_high"]


def tweedie(rng, mean):
    """With a power of 1.5 and a scale of 2."""
    return rng.gamma(rng.poisson(np.sqrt(mean)), np.sqrt(mean))


def test_weighted_least_squares_agrees_with_r(wage, r_values):
    fit = sf.gam("wage ~ ns(age, 4)", wage.head(40), weights="year - 2002")
    new = {"age": [25, 35, 50], "year": [2003, 2005, 2007]}
    table = fit.predictions(new, interval="prediction", level=0.9)
    assert_allclose(table[BOUNDS], pd.DataFrame(r_values("questions")["prediction"]), rtol=1e-8)
    given = fit.predictions(
        {"age": new["age"]}, interval="prediction", level=0.9, weights=[1, 3, 5]
    )
    assert_allclose(given, table)
    with pytest.raises(sf.SplinefitError, match=r"no column .year.+Give weights="):
        fit.predictions({"age": [30]}, interval="prediction")


@pytest.mark.parametrize("n_rows", [12, 2000])
@pytest.mark.parametrize(
    ("family", "make", "again"),
    [
        ("poisson", lambda rng, m: rng.poisson(m), lambda rng, m, fit: rng.poisson(m)),
        (
            sf.NegativeBinomial(theta=3),
            lambda rng, m: rng.negative_binomial(3, 3 / (3 + m)),
            lambda rng, m, fit: rng.negative_binomial(3, 3 / (3 + m)),
        ),
        (
            "gamma",
            lambda rng, m: rng.gamma(2, m / 2),
            lambda rng, m, fit: rng.gamma(1 / fit.scale, m * fit.scale),
        ),
        (
            sf.Tweedie(power=1.5),
            tweedie,
            lambda rng, m, fit: tweedie(rng, m * 4 / fit.scale**2) * fit.scale**2 / 4,
        ),
        (
            "gaussian",
            lambda rng, m: rng.normal(m, 0.3),
            lambda rng, m, fit: rng.normal(m, np.sqrt(fit.scale)),
        ),
    ],
)
def test_bounds_are_quantiles_of_simulated_observations(family, make, again, n_rows):
    rng, x = np.random.default_rng(0), np.linspace(0, 1, n_rows)
    fit = sf.gam("y ~ x", {"x": x, "y": make(rng, np.exp(4 * x))}, family=family, link="log")
    new = {"x": [0, 0.5, 1, 1.6]}
    link = fit.predictions(new, scale="link")
    simulated = again(
        rng, np.exp(rng.normal(link["estimate"], link["std_error"], (50_000, 4))), fit
    )
    table = fit.predictions(new, interval="prediction", level=0.8)
    for bound, p in zip(BOUNDS, (0.1, 0.9), strict=True):
        assert ((simulated < table[bound].to_numpy()).mean(axis=0) < p + 0.006).all()
        assert ((simulated <= table[bound].to_numpy()).mean(axis=0) > p - 0.006).all()


def test_binomial_bounds_are_proportions_of_the_trials():
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 500)
    yes = rng.binomial(1000, 0.2 + 0.3 * x)
    fit = sf.gam("cbind(yes, no) ~ x", {"x": x, "yes": yes, "no": 1000 - yes}, family="binomial")
    trials = np.array([1, 20, 50])
    table = fit.predictions({"x": [0.5] * 3}, interval="prediction", weights=trials)
    want = stats.binom.interval(0.95, trials, table["estimate"])
    assert_allclose(table[BOUNDS].T, want / trials)
    counted = fit.predictions({"x": 0.5, "yes": 0, "no": trials}, interval="prediction")
    assert_allclose(counted, table)
    # With so many trials, only the error of the mean is left.
    many = fit.predictions({"x": 0.5}, interval="prediction", weights=1e12).iloc[0]
    assert_allclose(many[BOUNDS], many[["conf_low", "conf_high"]], atol=0.02 * many["std_error"])


def test_a_new_group_adds_the_variance_between_groups():
    rng, g = np.random.default_rng(0), np.arange(1200) % 120
    y = rng.normal(0, 3, 120)[g] + rng.normal(size=1200)
    fit = sf.gam('y ~ s(g, bs="re")', {"g": g, "y": y})
    table = fit.predictions({"g": [0, -1]}, interval="prediction")
    spread = (table["pred_high"] - table["pred_low"]) / 2 / 1.96
    assert_allclose(spread, [np.sqrt(fit.scale * 1.1), y.std()], rtol=0.02)
    left_out = fit.predictions({"g": [0]}, interval="prediction", random_effects=False)
    assert_allclose(left_out, table.tail(1))


def test_a_missing_weight_loses_only_its_bounds(bikeshare):
    fit = sf.gam("bikers ~ temp", bikeshare, family="poisson")
    table = fit.predictions({"temp": [0.5, 0.5, None]}, interval="prediction", weights=[1, None, 1])
    assert table.isna().sum(axis=1).tolist() == [0, 2, 6]


def test_a_quasi_family_says_what_it_can_do(bikeshare):
    fit = sf.gam("bikers ~ temp", bikeshare, family="quasipoisson")
    with pytest.raises(sf.SplinefitError, match=r"confidence intervals.*negative_binomial"):
        fit.predictions(bikeshare, interval="prediction")
    with pytest.warns(sf.FitWarning, match="no full distribution"):
        score = fit.score(bikeshare).iloc[0]
    assert score["mean_deviance"] == pytest.approx(fit.deviance / fit.nobs)
    assert score[["log_score", "coverage", "width"]].isna().all()


def test_a_gaussian_score_follows_its_definitions(wage):
    fit, held = sf.gam("wage ~ age", wage.head(30)), wage.iloc[30:200].copy()
    held.loc[held.index[0], "wage"] = np.nan
    score, held = fit.score(held).iloc[0], held.iloc[1:]
    table = fit.predictions(held, interval="prediction")
    error, spread = held["wage"] - table["estimate"], np.sqrt(table["std_error"] ** 2 + fit.scale)
    want = {
        "nobs": 169,
        "rmse": np.sqrt(np.mean(error**2)),
        "mae": error.abs().mean(),
        "log_score": -stats.t.logpdf(error, 28, scale=spread).mean(),
        "coverage": held["wage"].between(table["pred_low"], table["pred_high"]).mean(),
    }
    assert score[list(want)].to_dict() == pytest.approx(want)


def test_a_log_score_averages_over_the_error_of_the_mean():
    fit = sf.gam("y ~ x", {"x": [0, 1, 2, 3], "y": [3, 9, 14, 40]}, family="poisson")
    eta, error = fit.predictions({"x": 4}, scale="link").iloc[0, :2]
    chance, _ = integrate.quad(
        lambda z: stats.norm.pdf(z) * stats.poisson.pmf(60, np.exp(eta + error * z)), -8, 8
    )
    assert fit.score({"x": 4, "y": 60})["log_score"].item() == pytest.approx(-np.log(chance), 1e-4)
    with pytest.raises(sf.SplinefitError, match="zero or more"):
        fit.score({"x": 4, "y": -1})


def test_labels_are_scored_by_the_event_of_the_fit(wage):
    fit = sf.gam("health ~ age", wage, family="binomial")
    good = wage[wage["health"] == wage["health"].max()]
    want = -np.log(fit.predict(good)).mean()
    assert fit.score(good)["log_score"].item() == pytest.approx(want, rel=2e-3)


def test_coverage_shows_the_overdispersion_that_rmse_hides(bikeshare):
    shuffled = bikeshare.sample(frac=1, random_state=0)
    formula = "bikers ~ ns(hr, 12) * workingday + ns(temp, 4) + ns(day, 6)"
    poisson, wider = (
        sf.gam(formula, shuffled[:4000], family=family).score(shuffled[4000:], level=0.9).iloc[0]
        for family in ("poisson", "negative_binomial")
    )
    assert poisson["rmse"] < wider["rmse"]
    assert poisson["log_score"] > wider["log_score"]
    assert poisson["coverage"] < 0.6 < 0.88 < wider["coverage"] < 0.95


def test_weights_do_not_multiply_the_trials_of_a_new_observation():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.random(300), "n": rng.integers(5, 20, 300), "w": 3})
    data["k"] = rng.binomial(data["n"], 0.2 + 0.6 * data["x"])
    fit = sf.gam("cbind(k, n - k) ~ x", data, family="binomial", weights="w")
    exact = stats.binom.logpmf(data["k"], data["n"], fit.fittedvalues)
    for weights in (None, 1, "n"):
        score = fit.score(data, weights=weights)
        assert score["log_score"].item() == pytest.approx(-exact.mean(), rel=0.01)
    counts = fit.predictions(data, interval="prediction")[BOUNDS].mul(data["n"], axis=0)
    assert_allclose(counts, counts.round(), atol=1e-9)


@pytest.mark.parametrize("family", ["poisson", "binomial"])
def test_a_table_of_frequencies_predicts_and_checks_as_its_rows_do(family):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 10, 3000)
    y = rng.poisson(np.exp(1 + x / 10))
    rows = pd.DataFrame({"x": x, "y": y if family == "poisson" else y > 4})
    tallied = sf.gam("y ~ x", rows.value_counts().reset_index(), family=family, weights="count")
    plain, new = sf.gam("y ~ x", rows, family=family), {"x": [0, 5, 9]}
    assert_allclose(*(f.predictions(new, interval="prediction") for f in (tallied, plain)), 1e-6)
    assert_allclose(tallied.score(rows, weights=1), plain.score(rows), rtol=1e-6, atol=1e-8)
    if family == "poisson":
        found, expected = (
            fit.check().table.set_index("check").loc["overdispersion"] for fit in (tallied, plain)
        )
        assert found["statistic"] == pytest.approx(expected["statistic"])
        assert found["p_value"] == pytest.approx(expected["p_value"])
