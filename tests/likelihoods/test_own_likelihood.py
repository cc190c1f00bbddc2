"""A distribution that a user declares by its log density."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import splinefit as sf


class Normal(sf.Likelihood):
    name = "normal"
    parameters: ClassVar = {"mu": "identity", "sigma": "log"}

    def log_density(self, y, mu, sigma):
        return stats.norm.logpdf(y, mu, sigma)


class Lognormal(Normal):
    name = "lognormal"

    def log_density(self, y, sigma, mu):
        return stats.lognorm.logpdf(y, sigma, scale=np.exp(mu))

    def cdf(self, y, mu, sigma):
        return stats.lognorm.cdf(y, sigma, scale=np.exp(mu))

    def mean(self, mu, sigma):
        return np.exp(mu + sigma**2 / 2)


class Counts(sf.Likelihood):
    name = "counts"
    parameters: ClassVar = {"lambda": "log"}

    def log_density(self, y, rate):
        return stats.poisson.logpmf(y, rate)

    def cdf(self, y, rate):
        return stats.poisson.cdf(y, rate)


@pytest.fixture(scope="module")
def data(r_values):
    return pd.DataFrame(r_values("distributions")["data"])


@pytest.mark.parametrize("response", ["I(1e9 + 1e3 * wave)", "I(wave / 1e6)"])
def test_a_gaussian_matches_the_built_in_one(response, data):
    formulas = [f"{response} ~ s(x, k=6)", "sigma ~ s(z, k=5)"]
    ours, theirs = sf.gam(formulas, data, family=Normal()), sf.gam(formulas, data)
    assert_allclose([ours.aic, ours.deviance], [theirs.aic, theirs.deviance], atol=0.01)
    for name in ("mu", "sigma"):
        a, b = (fit.predictions(data, parameter=name) for fit in (ours, theirs))
        assert_allclose((a.estimate - b.estimate) / b.std_error, 0, atol=2e-3)
        assert_allclose(a.std_error, b.std_error, rtol=1e-3)
    with pytest.warns(sf.FitWarning, match="no full distribution"):
        score = ours.score(data).log_score.iloc[0]
    assert score == pytest.approx(theirs.score(data).log_score.iloc[0], abs=1e-3)
    with pytest.raises(sf.SplinefitError, match="method cdf"):
        ours.quantiles(data)


def test_a_cdf_and_a_mean_are_used(data, tmp_path):
    fit, new = sf.gam(["size ~ x", "~ z"], data, family=Lognormal()), data[:5]
    logged = sf.gam(["log(size) ~ x", "~ z"], data)
    mu, sigma = logged.predict(new), logged.predict(new, parameter="sigma")
    assert_allclose(fit.predict(new), np.exp(mu + sigma**2 / 2), rtol=1e-6)
    assert_allclose(fit.quantiles(new), np.exp(logged.quantiles(new)), rtol=1e-6)
    ends = [own.predictions(new, interval="prediction").pred_high for own in (fit, logged)]
    assert_allclose(ends[0], np.exp(ends[1]), rtol=1e-3)
    fit.save(path := tmp_path / "fit.splinefit")
    loaded = sf.load(path, context={"lognormal": Lognormal()})
    assert_allclose(loaded.predictions(new), fit.predictions(new))
    for context, message in [({}, "holds no code"), ({"lognormal": Normal()}, "differs")]:
        with pytest.raises(sf.SplinefitError, match=message):
            sf.load(path, context=context)


def test_counts_are_recognised(data):
    formula = "count ~ s(x, k=5) + offset(log(t))"
    ours, theirs = (sf.gam(formula, data, family=own) for own in (Counts(), "poisson"))
    assert_allclose(ours.predictions(data), theirs.predictions(data), rtol=1e-3)
    assert_allclose(ours.quantiles(data[:9]), theirs.quantiles(data[:9]))
    assert ours.deviance == pytest.approx(theirs.deviance, rel=1e-4)
    with pytest.raises(sf.SplinefitError, match="GCV"):
        sf.gam(formula, data, family=Counts(), method="GCV")


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"parameters": {"mu": "identity", "sigma": "lg"}}, "unknown link"),
        ({"parameters": ["mu", "sigma"]}, "needs a dict"),
        ({"parameters": {"mu": "identity"}}, "must take"),
        ({"log_density": lambda self, y, mu, sigma: np.sum(y - mu)}, "Do not sum"),
        ({"log_density": lambda self, y, mu, sigma: np.log(-y)}, "No values"),
    ],
)
def test_a_faulty_declaration_is_refused(members, message, data):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.gam("size ~ x", data, family=type("Faulty", (Normal,), members)())
