import numpy as np
import pytest
from scipy import integrate, special, stats

import splinefit as sf
from splinefit.likelihoods import registry, response_model


def own(variance, deviance, link="identity"):
    methods = {"variance": staticmethod(variance), "unit_deviance": staticmethod(deviance)}
    return type("Own", (sf.Family,), {"name": "own", "links": (link,), **methods})()


def poisson(y, mu):
    return 2 * (special.xlogy(y, y / mu) - (y - mu))


def gamma(y, mu):
    return 2 * ((y - mu) / mu - np.log(y / mu))


def binomial(y, mu):
    return poisson(y, mu) + poisson(1 - y, 1 - mu)


def between(low, high):
    def share(value):
        return np.clip((value - low) / (high - low), 1e-12, 1 - 1e-12)

    return own(
        lambda mu: share(mu) * (1 - share(mu)) * (high - low) ** 2,
        lambda y, mu: binomial(share(y), share(mu)),
    )


def by_trapezoids(variance):
    def deviance(y, mu):
        t = np.linspace(mu, y, 200)
        return 2 * integrate.trapezoid((y - t) / variance(t), t, axis=0)

    return own(variance, deviance)


def only_positive(mu):
    if np.any(mu <= 0):
        raise ValueError("The mean must be positive.")
    return mu


RIGHT = {
    "constant": own(lambda mu: 1.0, lambda y, mu: (y - mu) ** 2),
    "negative": own(lambda mu: -mu, lambda y, mu: poisson(-y, -mu)),
    "large": own(lambda mu: np.abs(mu - 1e6), lambda y, mu: poisson(y - 1e6, mu - 1e6)),
    "tiny": between(0, 1e-5),
    "narrow": between(1000, 1001),
    "correlation": between(-1, 1),
    "clipped": own(lambda mu: mu, lambda y, mu: poisson(*np.clip([y, mu], 0.2, 0.45))),
    "clipped mean": own(lambda mu: 1.0, lambda y, mu: (y - np.clip(mu, 36, 42)) ** 2),
    "clipped variance": own(lambda mu: np.clip(mu, 36, 42), poisson),
    "absolute": own(
        lambda mu: np.abs((mu - 36) * (37 - mu)), lambda y, mu: binomial(y - 36, mu - 36)
    ),
    "floored": own(lambda mu: np.maximum(mu, 5), poisson),
    "guarded": own(lambda mu: mu + 1e-6, poisson),
    "kinked": by_trapezoids(lambda mu: 1 + np.abs(mu - 3)),
    "stepped": by_trapezoids(lambda mu: 1 + np.floor(np.abs(mu))),
    "raising": own(only_positive, poisson),
    "whole": own(
        lambda mu: mu, lambda y, mu: 2 * (stats.poisson.logpmf(y, y) - stats.poisson.logpmf(y, mu))
    ),
    "binary": own(
        lambda mu: mu * (1 - mu), lambda y, mu: -2 * np.log(np.where(y == 1, mu, 1 - mu)), "logit"
    ),
}
WRONG = {
    "power": own(lambda mu: mu**3, lambda y, mu: (y - mu) ** 2, "log"),
    "near power": own(lambda mu: mu**1.9, gamma, "log"),
    "constant": own(lambda mu: 1.0, poisson),
    "guarded": own(lambda mu: np.maximum(mu, 1e-3), gamma),
    "half": own(lambda mu: mu, lambda y, mu: poisson(y, mu) / 2),
    "sign": own(lambda mu: mu, lambda y, mu: -poisson(y, mu)),
    "swapped": own(lambda mu: mu**2, lambda y, mu: gamma(mu, y)),
    "lost term": own(lambda mu: mu, lambda y, mu: 2 * special.xlogy(y, y / mu)),
    "right when small": own(lambda mu: mu + mu**2 / 20, poisson, "log"),
    "right when large": own(lambda mu: mu + mu**2, gamma, "log"),
    "proportion": own(lambda mu: mu * (1 - mu), poisson, "logit"),
    "events only": own(lambda mu: mu * (1 - mu), lambda y, mu: 2 * special.xlogy(y, y / mu)),
    "pearson": own(lambda mu: mu, lambda y, mu: (y - mu) ** 2 / mu, "log"),
    "raising": own(only_positive, gamma),
    "negative": own(lambda mu: -mu, lambda y, mu: gamma(-y, -mu)),
    "large": own(lambda mu: mu - 1e6, gamma),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_family_is_accepted(name):
    assert response_model(RIGHT[name], None).family is RIGHT[name]


@pytest.mark.parametrize("parent", registry.FAMILIES.values())
def test_a_subclass_of_each_family_is_accepted(parent):
    family = type("Own", (parent,), {})()
    assert all(response_model(family, link).family is family for link in family.links)


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_family_is_refused(auto, name):
    with pytest.raises(sf.SplinefitError, match=r"of the family Own disagree.*twice the integral"):
        sf.gam("mpg ~ weight", auto, family=WRONG[name])


def test_a_model_that_was_saved_with_a_wrong_family_still_opens(auto, tmp_path, monkeypatch):
    with monkeypatch.context() as unchecked:
        unchecked.setattr(registry, "require_consistent", lambda family, link: None)
        fit = sf.gam("mpg ~ weight", auto, family=WRONG["half"])
    fit.save(tmp_path / "model")
    loaded = sf.load(tmp_path / "model", context={"own": WRONG["half"]})
    np.testing.assert_allclose(loaded.predict(auto), fit.predict(auto))
