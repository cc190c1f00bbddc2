"""Likelihoods against R, and distributions against SciPy and their own definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from splinefit import SplinefitError
from splinefit.likelihoods import NegativeBinomial, Tweedie, response_model
from splinefit.likelihoods.registry import FAMILIES


def test_deviance_score_and_likelihoods_agree_with_r(r_values):
    values = r_values("families")
    for fit in values["fits"]:
        label = f"{fit['family']}, {fit['link']}"
        family = fit["family"]
        if shape := fit.get("shape"):
            family = NegativeBinomial(theta=shape) if family == "nb" else Tweedie(power=shape)
        model = response_model(family, fit["link"])
        family = model.family
        y, eta, weights = (np.array(fit[key], dtype=float) for key in ("y", "eta", "weights"))

        deviance, score, _ = model.working(y, eta, weights, observed=False)
        assert deviance == pytest.approx(fit["deviance"], rel=1e-7), label
        assert abs(score @ values["x"]) < 1e-5 * (np.abs(score) @ values["x"]), label
        saturated = family.saturated_log_likelihood(y, weights, 0.7)
        assert saturated == pytest.approx(fit["saturated"], rel=1e-9), label

        scale = family._likelihood_scale(
            deviance=deviance,
            n_rows=len(y),
            total_weight=weights.sum(),
            estimate=fit.get("estimate"),
        )
        rows = family.log_likelihood(y, model.mean(eta), weights, scale)
        if fit["log_likelihood"] is None:
            assert rows is None
        else:
            assert rows.sum() == pytest.approx(fit["log_likelihood"], rel=1e-7), label


def test_tweedie_density_agrees_with_mgcv(r_values):
    table = r_values("families")["tweedie"]
    ours = [
        Tweedie(power=power).log_density(y, 2.0, 1.0, scale)
        for y, power, scale in zip(table["y"], table["power"], table["scale"], strict=True)
    ]
    assert_allclose(ours, table["log_density"], rtol=1e-9, atol=1e-9)


MU, WEIGHTS, SCALE = np.array([[0.2], [0.7]]), np.array([[3.0], [22.0]]), 0.6


@pytest.mark.parametrize(
    ("family", "law"),
    [
        ("binomial", stats.binom(WEIGHTS, MU)),
        ("poisson", stats.poisson(WEIGHTS * MU)),
        (NegativeBinomial(theta=1.7), stats.nbinom(1.7 * WEIGHTS, 1.7 / (1.7 + MU))),
    ],
)
def test_discrete_distributions(family, law):
    family = response_model(family, None).family
    counts = np.arange(-1.0, 30)
    y = counts / WEIGHTS  # 15 / 22 * 22 falls short of 15
    assert_allclose(family.cdf(y, MU, WEIGHTS, 1.0), law.cdf(counts), rtol=1e-11)
    assert_allclose(family.probability_below(y, MU, WEIGHTS, 1.0), law.cdf(counts - 1), rtol=1e-11)
    assert_allclose(family.log_density(y, MU, WEIGHTS, 1.0), law.logpmf(counts), rtol=1e-11)


@pytest.mark.parametrize(
    ("family", "law"),
    [
        ("gaussian", stats.norm(MU, np.sqrt(SCALE / WEIGHTS))),
        ("gamma", stats.gamma(WEIGHTS / SCALE, scale=MU * SCALE / WEIGHTS)),
    ],
)
def test_continuous_distributions(family, law):
    family = FAMILIES[family]()
    y = np.array([-1, 0, 0.01, 0.5, 2.0])
    assert_allclose(family.cdf(y, MU, WEIGHTS, SCALE), law.cdf(y), rtol=1e-11)
    assert_allclose(family.probability_below(y, MU, WEIGHTS, SCALE), law.cdf(y), rtol=1e-11)
    assert_allclose(family.log_density(y, MU, WEIGHTS, SCALE), law.logpdf(y), rtol=1e-11)


def test_fractional_trials_are_not_rounded():
    family, y, weights = FAMILIES["binomial"](), np.array([0.0, 1.0]), np.array([0.4, 2.5])
    assert_allclose(family.log_likelihood(y, 0.3, weights, 1.0), weights * np.log([0.7, 0.3]))
    assert family.cdf(y, 0.3, weights, 1.0)[1] == 1


@pytest.mark.parametrize("power", [1.01, 1.3, 1.7, 1.99])
@pytest.mark.parametrize("scale", [0.002, 0.05, 1.0, 30.0])
def test_tweedie_is_a_poisson_sum_of_gammas(power, scale):
    family, mu, weight = Tweedie(power=power), 2.0, 2.0
    y = mu * np.exp(np.sqrt(scale) * np.array([-1.0, 0.0, 0.4]))
    rate = weight * mu ** (2 - power) / (scale * (2 - power))
    shape = (2 - power) / (power - 1)
    j = np.arange(1, rate + 12 * np.sqrt(rate) + 60)[:, None]
    chances, sums = stats.poisson.pmf(j, rate), stats.gamma(j * shape, scale=mu / (rate * shape))
    density = np.exp(family.log_density(y, mu, weight, scale))
    assert_allclose(density, (chances * sums.pdf(y)).sum(axis=0), rtol=1e-8, atol=1e-300)
    at_most = np.exp(-rate) + (chances * sums.cdf(y)).sum(axis=0)
    assert_allclose(family.cdf(y, mu, weight, scale), at_most, rtol=1e-8)
    assert_allclose(family.cdf(np.array([-1.0, 0.0]), mu, weight, scale), [0, np.exp(-rate)])
    assert family.log_density(0.0, mu, weight, scale) == pytest.approx(-rate)
    assert family.log_density(-1.0, mu, weight, scale) == -np.inf
    assert family.probability_below(0.0, mu, weight, scale) == 0


@pytest.mark.parametrize("power", [1.01, 1.2, 1.5, 1.99])
def test_the_tweedie_table_agrees_with_the_series(power):
    family = Tweedie(power=power)
    y = np.random.default_rng(0).uniform(0.5, 6, 10_000)
    tabulated = family.log_density(y, y, 1.0, 0.8)
    summed = [family.log_density(value, value, 1.0, 0.8) for value in y[:40]]
    assert_allclose(tabulated[:40], summed, rtol=0, atol=1e-12)


@pytest.mark.parametrize("family", [FAMILIES["gamma"](), Tweedie(power=1.5)])
@pytest.mark.parametrize("scale", [1e-8, 1e-14])
def test_saturated_likelihood_tends_to_the_normal_one(family, scale):
    y = np.array([0.5, 3.0, 40.0])
    normal = stats.norm.logpdf(0, scale=np.sqrt(scale * family.variance(y))).sum()
    assert family.saturated_log_likelihood(y, np.ones(3), scale) == pytest.approx(normal, abs=1e-8)


def test_negative_binomial_tends_smoothly_to_poisson():
    y, mu, ones, theta = np.array([0.0, 3, 50]), np.array([1.0, 2, 30]), np.ones(3), 1e8
    near = NegativeBinomial(theta=theta).log_likelihood(y, mu, ones, 1.0)
    first_order = ((y - mu) ** 2 - y) / (2 * theta)
    assert_allclose(near - stats.poisson.logpmf(y, mu), first_order, rtol=1e-4)


@pytest.mark.parametrize("name", FAMILIES)
def test_the_closed_form_is_claimed_only_where_it_holds(name):
    family, y, weights = FAMILIES[name](), np.array([0.2, 0.5, 1.0]), np.array([5.0, 2.0, 1.0])
    at_1, at_4 = (family.saturated_log_likelihood(y, weights, scale) for scale in (1.0, 4.0))
    assert family._scale_has_closed_form == np.isclose(at_1 - at_4, 1.5 * np.log(4))


@pytest.mark.parametrize(
    ("name", "remedy"), [("quasipoisson", "'negative_binomial'"), ("quasibinomial", "'binomial'")]
)
@pytest.mark.parametrize("method", ["cdf", "log_density", "probability_below"])
def test_a_quasi_family_names_one_that_has_a_distribution(name, remedy, method):
    with pytest.raises(SplinefitError, match=f"The {name} family .*{remedy}"):
        getattr(FAMILIES[name](), method)(np.ones(1), np.full(1, 0.5), np.ones(1), 1.0)
