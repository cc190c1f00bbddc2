"""The deviance and its derivatives, and families by name."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats

from splinefit import SplinefitError
from splinefit.likelihoods import Family, NegativeBinomial, Tweedie, response_model
from splinefit.likelihoods.extended import ExtendedFamily
from splinefit.likelihoods.links import LINKS
from splinefit.likelihoods.registry import FAMILIES


class InverseGaussian(Family):
    name = "inverse gaussian"
    links = ("log", "inverse")

    def variance(self, mu):
        return mu**3

    def unit_deviance(self, y, mu):
        return (y - mu) ** 2 / (y * mu**2)


class ExactInverseGaussian(InverseGaussian):
    def variance_derivatives(self, mu):
        return 3 * mu**2, 6 * mu, np.full_like(mu, 6)


MODELS = [
    response_model(family, link)
    for family in [
        *(cls() for cls in FAMILIES.values() if not issubclass(cls, ExtendedFamily)),
        NegativeBinomial(theta=7.5),
        Tweedie(power=1.1),
        ExactInverseGaussian(),
    ]
    for link in family.links
    if family.name != "quasi" or link == "log"
]
every_model = pytest.mark.parametrize(
    "model", MODELS, ids=lambda model: f"{model.family.description}-{model.link.name}"
)


def difference(function, x, step=1e-4):
    near = function(x + step) - function(x - step)
    far = function(x + 2 * step) - function(x - 2 * step)
    return (8 * near - far) / (12 * step)


def rows(model, seed):
    """Responses, those on the edge of the range included, with valid predictors and weights."""
    rng = np.random.default_rng(seed)
    top = 1 if model.family.takes_trials else 6
    y = np.r_[0, top, rng.uniform(0.05, top, 10)]
    y = y[model.family.in_range(y)]
    eta = model.link.link(top * rng.uniform(0.05, 0.95, len(y)))
    return y, eta, rng.uniform(0.5, 3, len(y))


@pytest.mark.parametrize("link", LINKS.values(), ids=LINKS)
def test_links_invert_and_their_derivatives_match_differences(link):
    mu = np.array([0.05, 0.3, 0.5, 0.7, 0.95])
    eta = link.link(mu)
    assert_allclose(link.inverse(eta), mu, rtol=1e-13)
    assert_allclose(link.probabilities(eta), [mu, 1 - mu, np.log(mu), np.log(1 - mu)], rtol=1e-12)

    def mean_and_derivatives(eta):
        return np.array([link.inverse(eta), *link.derivatives(eta, 3)])

    assert_allclose(link.derivatives(eta), difference(mean_and_derivatives, eta), atol=1e-9)


@every_model
@settings(max_examples=4)
@given(seed=st.integers(0, 10**6))
def test_each_derivative_of_the_deviance_matches_a_difference_of_the_last(model, seed):
    y, eta, weights = rows(model, seed)

    def ladder(eta):
        _, score, weight = model.working(y, eta, weights, observed=True)
        half_deviance = model.deviance_rows(y, eta, weights) / 2
        return np.array([half_deviance, -score, weight, *model.weight_derivatives(y, eta, weights)])

    exact = ladder(eta)[1:]
    sizes = np.abs(exact).max(axis=0)
    assert_allclose(exact / sizes, difference(ladder, eta)[:-1] / sizes, rtol=1e-5, atol=1e-6)


@every_model
def test_working_agrees_with_the_mean_and_variance(model):
    y, eta, weights = rows(model, 0)
    mu, slope = model.mean(eta), model.link.slope(eta)
    variance = model.family.variance(mu)
    deviance, score, weight = model.working(y, eta, weights, observed=False)
    assert deviance == pytest.approx(weights @ model.family.unit_deviance(y, mu), rel=1e-12)
    assert_allclose(score, weights * (y - mu) * slope / variance, rtol=1e-11)
    assert_allclose(weight, weights * slope**2 / variance, rtol=1e-11)
    assert_allclose(model.deviance_rows(mu, eta, weights), 0, atol=1e-13)
    assert_allclose(
        model.family.variance_derivatives(mu)[0], difference(model.family.variance, mu), atol=1e-9
    )


@every_model
def test_the_start_is_valid_and_no_input_is_changed(model):
    y = np.array([-2.0, 0.0, 0.0, 0.4, 1.0, 30.0])
    for values in (y, y[1:3], y[:1]):
        values = values[model.family.in_range(values)]
        weights = np.ones_like(values)
        eta = model.starting_eta(values, weights)
        for array in (values, weights, eta):
            array.flags.writeable = False
        assert np.isfinite(eta).all()
        assert np.isfinite(model.working(values, eta, weights, observed=True)[0])


@every_model
def test_a_wild_step_gives_finite_terms_or_an_infinite_deviance(model):
    y, _, weights = rows(model, 1)
    for value in (-1e300, -800.0, -200.0, -40.0, 0.0, 40.0, 200.0, 800.0, 1e300, np.nan):
        eta = np.full_like(y, value)
        deviance, score, weight = model.working(y, eta, weights, observed=True)
        assert deviance == pytest.approx(model.deviance_rows(y, eta, weights).sum())
        assert np.isfinite([score, weight]).all(), value


@pytest.mark.parametrize(
    ("family", "link", "y", "eta"),
    [
        ("poisson", "identity", 0, -1),
        ("poisson", "sqrt", 2, -1),
        ("gamma", "inverse", 2, -1),
        ("gamma", "inverse", 2, 0),
        ("binomial", "log", 1, 0.1),
        ("nb", "identity", 0, -5),
        ("tw", "identity", 0, -1),
        ("gaussian", "inverse", 1, 0),
        (InverseGaussian(), "inverse", 1, -1),
    ],
)
def test_an_invalid_mean_has_infinite_deviance(family, link, y, eta):
    model = response_model(family, link)
    y, eta = np.array([y, 1.0]), np.array([eta, model.link.link(0.5)])
    assert list(np.isinf(model.deviance_rows(y, eta, np.ones(2)))) == [True, False]
    assert model.working(y, eta, np.ones(2), observed=False)[0] == np.inf


def test_the_logit_keeps_its_accuracy_in_the_tails():
    model = response_model("binomial", None)
    y, eta, ones = np.array([0.0, 1, 1, 0]), np.array([40.0, -40, 40, -40]), np.ones(4)
    rare = np.exp(-40)
    _, score, weight = model.working(y, eta, ones, observed=True)
    assert_allclose(model.deviance_rows(y, eta, ones), [80, 80, 2 * rare, 2 * rare], rtol=1e-14)
    assert_allclose(score, [-1, 1, rare, -rare], rtol=1e-14)
    assert_allclose(weight, rare, rtol=1e-14)
    assert np.all(model.family.variance(model.mean(20 * eta)) > 0)


@pytest.mark.parametrize(
    ("link", "law", "etas"),
    [("probit", stats.norm, [-30, 30]), ("cloglog", stats.gumbel_l, [-40, 6])],
)
def test_other_links_keep_their_accuracy_in_the_tails(link, law, etas):
    model = response_model("binomial", link)
    y, eta, ones = np.array([1.0, 0.0]), np.array(etas, dtype=float), np.ones(2)
    log_chance = np.array([law.logcdf(eta[0]), law.logsf(eta[1])])
    assert_allclose(model.deviance_rows(y, eta, ones), -2 * log_chance, rtol=1e-12)
    score = model.working(y, eta, ones, observed=True)[1]
    assert_allclose(score, [1, -1] * np.exp(law.logpdf(eta) - log_chance), rtol=1e-10)
    deviance, farther, _ = model.working(y, 10 * eta, ones, observed=True)
    assert np.isfinite(deviance)
    assert np.all(farther / score > 0.99)


def test_a_family_with_only_a_variance_and_a_deviance_is_complete():
    least, exact = (response_model(cls(), None) for cls in (InverseGaussian, ExactInverseGaussian))
    y, eta, weights = rows(least, 0)
    assert_allclose(
        least.weight_derivatives(y, eta, weights),
        exact.weight_derivatives(y, eta, weights),
        rtol=1e-6,
    )
    assert least.family.log_likelihood(y, least.mean(eta), weights, 1.0) is None
    assert least.family._scale_has_closed_form


def test_default_variance_derivatives_suit_any_units_and_boundary():
    mu = np.array([1e-6, 0.3, 1e7])
    expected = ExactInverseGaussian().variance_derivatives(mu)
    assert_allclose(InverseGaussian().variance_derivatives(mu), expected, rtol=1e-5)

    class Arcsine(InverseGaussian):
        def variance(self, mu):
            return np.sqrt(mu * (1 - mu))

    mu = np.array([1e-5, 0.3, 1 - 1e-5])
    first, second, _ = Arcsine().variance_derivatives(mu)
    assert_allclose(first, (0.5 - mu) / np.sqrt(mu * (1 - mu)), rtol=1e-6)
    assert_allclose(second, -0.25 / (mu * (1 - mu)) ** 1.5, rtol=1e-5)


@pytest.mark.parametrize(
    ("family", "accepted"),
    [
        ("gaussian", [-1, 0, 0.5, 1, 2]),
        ("binomial", [0, 0.5, 1]),
        ("poisson", [0, 0.5, 1, 2]),
        ("nb", [0, 0.5, 1, 2]),
        ("tw", [0, 0.5, 1, 2]),
        ("Gamma", [0.5, 1, 2]),
        (InverseGaussian(), [0.5, 1, 2]),
    ],
)
def test_response_ranges(family, accepted):
    y = np.array([-1, 0, 0.5, 1, 2])
    assert list(y[response_model(family, None).family.in_range(y)]) == accepted


def test_default_links_are_those_of_r():
    models = [response_model(name, None) for name in FAMILIES]
    expected = ["identity", "logit", "log", "inverse", "log", "logit", "log", "log"]
    expected += ["1/mu^2", "logit", "identity", "identity"]
    assert [model.link.name for model in models] == expected
    assert [model.family.name for model in MODELS if model.is_linear] == ["gaussian"]
    assert pickle.loads(pickle.dumps(models)) == models


def test_shapes_are_fixed_or_estimated():
    assert NegativeBinomial(theta=2).free_shape is None
    assert Tweedie(power=1.3).description == "tweedie (power = 1.3, fixed)"
    moved = NegativeBinomial().with_free_shape(np.log(3.21))
    assert moved.description == "negative binomial (theta = 3.21, estimated)"
    for family in (NegativeBinomial(), Tweedie()):
        low, high = family.shape_bounds
        for value in (low, family.free_shape, 0.8, high):
            assert family.with_free_shape(value).free_shape == pytest.approx(value)
    assert Tweedie().with_free_shape(special.logit(0.25)).power == pytest.approx(1.255)


def broken(**members):
    return type("Broken", (InverseGaussian,), members)()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: response_model("poison", None), "Did you mean 'poisson'"),
        (lambda: response_model("binomial", "logti"), "Did you mean 'logit'"),
        (lambda: response_model("poisson", "logit"), "does not take link='logit'"),
        (lambda: response_model("poisson", np.log), "link=.* is not known"),
        (lambda: response_model("ziP", None), "hurdle model.*'zero_inflated_poisson' is instead"),
        (lambda: response_model("cox.ph", None), r"Surv\(time, event\)"),
        (lambda: response_model("quasi(log, mu, 2)", None), "takes only 'link', 'variance'"),
        (lambda: response_model("quasi(variance=mu^4)", None), "variance='mu\\^4'"),
        (lambda: response_model("negbin", None), r"NegativeBinomial\(theta="),
        (lambda: response_model("Gamma(link=log)", "inverse"), "Give only one"),
        (lambda: response_model(Tweedie, None), r"Pass an instance: Tweedie\(\)"),
        (lambda: response_model(None, None), "type NoneType"),
        (lambda: response_model(broken(name=None), None), "has no name"),
        (lambda: response_model(broken(links="log"), None), "tuple of link names"),
        (lambda: response_model(broken(links=("logg",)), None), "Did you mean 'log'"),
        (lambda: NegativeBinomial(theta=0), "above zero"),
        (lambda: NegativeBinomial(theta=np.nan), "above zero"),
        (lambda: NegativeBinomial(theta="2"), "above zero"),
        (lambda: Tweedie(power=2), "from 1.01 to 1.99"),
    ],
)
def test_bad_choices_are_refused(call, message):
    with pytest.raises(SplinefitError, match=message):
        call()
