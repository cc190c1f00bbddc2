import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import splinefit as sf


@pytest.fixture(scope="module")
def claims():
    """Claims a year, with a scale of 4 and a power of 1.5, seen for up to two years."""
    rng = np.random.default_rng(0)
    x, years = rng.random(400), rng.uniform(0.1, 2, 400)
    mu = np.exp(2 + np.sin(4 * x))
    total = rng.gamma(rng.poisson(years * np.sqrt(mu) / 2), 2 * np.sqrt(mu))
    return pd.DataFrame({"x": x, "years": years, "y": total / years})


def log_likelihood(claims, mu, power, scale):
    """Claims arrive in proportion to the years, with gamma sizes, and y is their sum a year."""
    y, years = claims.y.to_numpy(), claims.years.to_numpy()
    yearly = np.asarray(mu) ** (2 - power) / (scale * (2 - power))
    shape, number = (2 - power) / (power - 1), np.arange(1, 80)[:, None]
    totals = stats.gamma.pdf(y * years, number * shape, scale=np.asarray(mu) / (yearly * shape))
    density = years * (stats.poisson.pmf(number, yearly * years) * totals).sum(axis=0, where=y > 0)
    return np.log(density[y > 0]).sum() - (yearly * years)[y == 0].sum()


def test_the_fit_maximises_the_likelihood_of_a_sum_of_claims(claims):
    fit = sf.gam("y ~ x", claims, family="tweedie", weights="years", method="ML")

    def loss(values):
        intercept, slope, power, scale = values
        return -log_likelihood(claims, np.exp(intercept + slope * claims.x), power, scale)

    ours = [*fit.params, fit.family.power, fit.scale]
    best = optimize.minimize(loss, [2.5, 0, 1.4, 5], bounds=[(0, 5), (-3, 3), (1.2, 1.8), (2, 9)])
    np.testing.assert_allclose(ours, best.x, rtol=1e-3)
    assert fit.llf == pytest.approx(-loss(ours), abs=1e-6)
    assert fit.aic == pytest.approx(2 * loss(ours) + 2 * 4, abs=1e-4)


@pytest.mark.parametrize(
    ("formula", "family", "method"),
    [
        ("y ~ s(x)", sf.Tweedie(), "REML"),
        ("y ~ s(x)", sf.Tweedie(power=1.4), "ML"),
        ("y ~ s(x)", sf.Tweedie(power=1.4), "GCV"),
        ("y ~ x", sf.Tweedie(power=1.4), "REML"),
    ],
)
@pytest.mark.parametrize("unit", [12, 1e-6])
def test_the_unit_of_exposure_changes_only_the_scale(claims, formula, family, method, unit):
    one, other = (
        sf.gam(formula, claims, family=family, method=method, weights=claims.years * factor)
        for factor in (1, unit)
    )
    assert other.scale == pytest.approx(unit * one.scale, rel=1e-4)
    assert other.family.power == pytest.approx(one.family.power, abs=1e-4)
    assert (other.llf, other.aic) == pytest.approx((one.llf, one.aic), abs=0.01)
    np.testing.assert_allclose(other.fittedvalues, one.fittedvalues, rtol=1e-3)


def test_counts_over_exposure_are_found_to_be_poisson():
    """Their likelihood has a peak in the scale at 1, 1/2, 1/3 and so on."""
    rng = np.random.default_rng(0)
    years = rng.uniform(0.1, 1, 150)
    fit = sf.gam("y ~ 1", {"y": rng.poisson(3 * years) / years}, family="tweedie", weights=years)
    assert (fit.family.power, fit.scale) == pytest.approx((1.01, 1), abs=0.01)
