"""Counts that are not overdispersed, and weights that are not repeats."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import splinefit as sf


def counts(seed):
    rng = np.random.default_rng(seed)
    x = rng.random(300)
    return pd.DataFrame({"x": x, "y": rng.poisson(np.exp(1 + np.sin(4 * x)))})


@pytest.mark.parametrize("seed", range(6))
def test_a_negative_binomial_converges_on_poisson_counts(seed):
    assert sf.gam("y ~ s(x, k=6)", counts(seed), family="negative_binomial").converged


def test_counts_that_vary_too_little_give_the_poisson_fit_and_say_so(reloaded):
    data = counts(0)
    data["y"] = np.random.default_rng(0).binomial(10, 0.2 + data.x**2 / 2)
    fit = sf.gam("y ~ s(x)", data, family="negative_binomial")
    assert fit.converged and "infinite in effect" in fit.notes[0]
    assert "(theta infinite in effect" in str(reloaded(fit).summary())
    assert_allclose(fit.fittedvalues, fit.refit(family="poisson").fittedvalues, rtol=1e-3)


def test_a_search_that_starts_at_infinity_finds_a_finite_theta():
    y = np.random.default_rng(0).negative_binomial(20, 0.8, 2000)
    fit = sf.gam(
        "y ~ 1", {"y": y}, family=sf.NegativeBinomial(theta=1e8, estimated=True), method="ML"
    )

    def loss(theta):
        return -stats.nbinom.logpmf(y, theta, theta / (theta + y.mean())).sum()

    best = optimize.minimize_scalar(loss, bounds=(1, 200)).x
    assert fit.family.theta == pytest.approx(best, rel=0.01) and not fit.notes


@pytest.fixture
def sample():
    rng, data = np.random.default_rng(1), counts(1)
    data = data.assign(w=rng.uniform(50, 500, 300), n=rng.integers(20, 50, 300), ill=data.y > 3)
    return data.assign(rate=rng.poisson(data.w / 20) / data.w, yes=rng.binomial(data.n, 0.3))


@pytest.mark.parametrize(
    ("response", "family"),
    [
        ("ill", "binomial"),
        ("ill", "quasibinomial"),
        ("cbind(yes, n - yes)", "binomial"),
        ("y", "poisson"),
    ],
)
def test_weights_like_those_of_a_survey_are_questioned(sample, response, family):
    with pytest.warns(sf.FitWarning, match=r"survey=sf\.Survey\(weights="):
        sf.gam(f"{response} ~ x", sample, family=family, weights="w")
    fit = sf.gam(f"{response} ~ x", sample, family=family, survey=sf.Survey(weights="w"))
    assert not any("Survey(" in note for note in fit.notes)


@pytest.mark.parametrize(
    ("response", "family", "weights"),
    [
        ("rate", "quasipoisson", "w"),
        ("I(yes / n)", "binomial", "n"),
        ("ill", "binomial", "n"),
        ("ill", "binomial", "w / 200"),
        ("y", "gaussian", "w"),
    ],
)
def test_exposures_trials_and_repeats_are_not(sample, response, family, weights):
    assert not sf.gam(f"{response} ~ x", sample, family=family, weights=weights).notes


@pytest.mark.parametrize(
    ("response", "new"),
    [
        ("cbind(yes, n - yes)", {"n": 60}),
        ("cbind(n - yes, yes)", {"n": 60, "yes": np.nan}),
        ("cbind(yes + y, I(2 * n - (y + yes)))", {"n": 30}),
        ("cbind(yes, 60 - yes)", {}),
    ],
)
def test_new_rows_need_only_their_trials(sample, response, new):
    fit, new = sf.gam(f"{response} ~ x", sample, family="binomial"), {"x": [0.2, 0.7], **new}
    assert_allclose(
        fit.predictions(new, interval="prediction"),
        fit.predictions(new, interval="prediction", weights=60),
    )
