"""A family's shape is found in the same Newton steps as the smoothing parameters."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf
from splinefit.fitting import loss
from splinefit.likelihoods import Likelihood, response_model
from splinefit.likelihoods.families.tweedie import Tweedie
from splinefit.likelihoods.parameters import likelihood_of

FIXED = {
    "negative_binomial": lambda fit, times: sf.NegativeBinomial(theta=fit.family.theta * times),
    "tweedie": lambda fit, times: sf.Tweedie(power=1 + (fit.family.power - 1) * times),
}


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(3)
    x, g = rng.random(400), rng.integers(40, size=400)
    mean = np.exp(np.sin(5 * x) + rng.normal(0, 0.5, 40)[g])
    return pd.DataFrame({"x": x, "g": g, "w": rng.uniform(0.5, 2, 400)}).assign(
        negative_binomial=rng.poisson(rng.gamma(2, mean)), tweedie=rng.gamma(rng.poisson(mean))
    )


def criterion(fit):
    return fit._model.statistics.criterion[1]


@pytest.mark.parametrize("method", ["REML", "ML"])
@pytest.mark.parametrize("family", FIXED)
def test_the_shape_minimises_the_criterion_of_fits_at_a_given_shape(data, family, method):
    formula, options = f"{family} ~ s(x) + (1 | g)", {"weights": "w", "method": method}
    fit = sf.gam(formula, data, family=family, **options)
    below, above = (
        criterion(sf.gam(formula, data, family=FIXED[family](fit, times), **options))
        for times in np.exp([-0.01, 0.01])
    )
    bend = below + above - 2 * criterion(fit)
    assert bend > 0
    assert ((above - below) / 2) ** 2 / bend < 1e-5


@pytest.mark.parametrize("family", FIXED)
def test_the_search_for_many_rows_ends_at_the_same_fit(data, family, monkeypatch):
    exact = sf.gam(f"{family} ~ s(x)", data, family=family)
    monkeypatch.setattr(loss, "_EXACT_CURVATURE_FLOPS", 0)
    quick = sf.gam(f"{family} ~ s(x)", data, family=family)
    assert criterion(quick) == pytest.approx(criterion(exact), abs=2e-5)


def test_the_power_does_not_depend_on_the_unit(data):
    fits = [sf.gam(f"I(tweedie * {unit}) ~ s(x)", data, family="tweedie") for unit in (1, 1e6)]
    assert fits[1].family.power == pytest.approx(fits[0].family.power, abs=1e-4)


@pytest.mark.parametrize("start", [1e-4, 1e8])
def test_theta_returns_from_either_limit(data, start):
    formula = "negative_binomial ~ s(x)"
    found = sf.gam(formula, data, family=sf.NegativeBinomial(theta=start, estimated=True))
    usual = sf.gam(formula, data, family="negative_binomial")
    assert found.family.theta == pytest.approx(usual.family.theta, rel=1e-3)


@pytest.mark.parametrize("power", [1.05, 1.5, 1.99])
def test_a_merged_tally_is_the_sum_of_the_series_over_the_rows(power):
    rng, family = np.random.default_rng(1), Tweedie(power=power)
    y, weights = rng.gamma(rng.poisson(2, 8000)), rng.uniform(0.5, 2, 8000)
    first, second = (family._saturated_tally(y[k::2], weights[k::2]) for k in range(2))
    for scale in (0.01, 1, 30):
        rows = [
            family.log_density(own, own, w, scale)
            for own, w in np.split(np.array([y, weights]), 80, 1)
        ]
        assert_allclose(
            (first + second).at(scale),
            np.nansum(np.where(y > 0, np.concatenate(rows), 0)),
            rtol=1e-10,
        )


@pytest.mark.parametrize("theta", [0.05, 3, 1e3])
def test_the_derivatives_in_theta_are_those_of_differences(data, theta):
    family = sf.NegativeBinomial(theta=theta, estimated=True)
    likelihood = likelihood_of(response_model(family, None))
    at = data.negative_binomial.to_numpy(float), 3 * data.x.to_numpy()[None], data.w.to_numpy()
    pairs = zip(likelihood.extra_moves(*at), Likelihood.extra_moves(likelihood, *at), strict=True)
    for quick, differenced in pairs:
        assert_allclose(quick, differenced, rtol=1e-4, atol=1e-5)
