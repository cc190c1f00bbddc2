"""Checks of the variance where Pearson's residuals mislead, or the fit already allows for it."""

import numpy as np
import pandas as pd
import pytest
from diagnostic_data import checks_fired, claims, person_time, row_of

import splinefit as sf

RATE = 'y ~ s(x, bs="cr") + offset(log(years))'


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def in_cells(data):
    return data.assign(x=(500 * data["x"]).round()).groupby("x").sum().reset_index()


@pytest.mark.parametrize("arrange", [pd.DataFrame, lambda d: d.sort_values("years"), in_cells])
def test_true_person_time_models_pass(rng, arrange):
    fits = (sf.gam(RATE, arrange(person_time(rng, 3000)), family="poisson") for _ in range(3))
    assert not any(checks_fired(fit) for fit in fits)


def test_a_missed_curve_is_found_in_person_time(rng):
    data = person_time(rng, 2000, lambda x: np.sin(40 * x) / 2)
    assert checks_fired(sf.gam(RATE, data, family="poisson")) == {"basis size"}


@pytest.mark.parametrize("size", [1, 2])
def test_the_variance_ratio_of_sparse_claims_is_the_true_one(rng, size):
    """Claims that come `size` at a time have that many times the Poisson variance."""
    for _ in range(4):
        data = claims(rng, 3000)
        data.loc[0, ["years", "y"]] = 1e-5, 1  # this row alone would add 100 to Pearson's ratio
        fit = sf.gam(RATE, data.assign(y=size * data["y"]), family="poisson")
        found = row_of(fit, "overdispersion")
        assert found["statistic"] == pytest.approx(size, rel=0.2) and found["fired"] == (size > 1)


def test_overdispersion_of_the_largest_exposures_is_not_taken_for_a_curve(rng):
    data = claims(rng, 3000, frailty=rng.gamma(2, 0.5, 3000))
    found = checks_fired(sf.gam(RATE, data, family="poisson"))
    assert "overdispersion" in found and "basis size" not in found
    assert not checks_fired(sf.gam(RATE, data, family="negative_binomial"))


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_robust_covariance_allows_for_a_wrong_variance(rng, family):
    x = rng.random(600)
    data = {"x": x, "y": rng.poisson(rng.gamma(4, 2 + 10 * x))}
    assert checks_fired(sf.gam("y ~ s(x)", data, family=family))
    checks = sf.gam("y ~ s(x)", data, family=family, cov_type="HC3").check()
    assert checks.findings.empty and "but prediction intervals do not" in checks.notes[0]


def test_a_formula_for_sigma_is_checked_as_the_weights_that_it_implies(rng):
    x, z = rng.random((2, 300))
    data = {"x": x, "z": z, "y": np.sin(9 * x) + np.exp(4 * x - 4) * rng.normal(size=300)}
    fit = sf.gam(["y ~ ns(x, 12)", "sigma ~ x"], data)
    weighted = sf.gam("y ~ ns(x, 12)", data, weights=fit.predict(data, parameter="sigma") ** -2)
    for check in ("basis size", "autocorrelation", "influential rows"):
        found, expected = (row_of(own, check)["statistic"] for own in (fit, weighted))
        assert found == pytest.approx(expected, rel=0.1, abs=0.02)
    data["y"] = np.exp(2 * x + 2 * z) * rng.normal(size=300)
    remedy = row_of(sf.gam(["y ~ x + z", "sigma ~ x"], data), "changing variance")["remedy"]
    assert remedy == "Add s(z) to the formula for sigma."
