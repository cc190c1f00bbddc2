"""Quantiles and random draws, both by each family's own formula and by inverting its cdf."""

import numpy as np
import pytest
from scipy import stats

from splinefit.likelihoods import ExponentialFamily, Likelihood, NegativeBinomial, Tweedie
from splinefit.likelihoods.families.binomial import Binomial
from splinefit.likelihoods.families.gamma import Gamma
from splinefit.likelihoods.families.gaussian import Gaussian
from splinefit.likelihoods.families.poisson import Poisson
from splinefit.likelihoods.generalized_linear import GeneralizedLinear
from splinefit.likelihoods.links import LINKS

MEAN, WEIGHT, SCALE = 0.7, 5.0, 2.0
# The distribution of the weight times the response.
TOTALS = {
    Gaussian(): stats.norm(3.5, 10**0.5),
    Gamma(): stats.gamma(2.5, scale=1.4),
    Poisson(): stats.poisson(3.5),
    Binomial(): stats.binom(5, 0.7),
    NegativeBinomial(theta=0.4): stats.nbinom(2, 2 / 5.5),
}


def rows_of(family, count):
    likelihood = GeneralizedLinear(ExponentialFamily(family, LINKS["log"]))
    return likelihood, (np.full((1, count), np.log(MEAN)), np.full(count, WEIGHT), SCALE)


@pytest.mark.parametrize("family", TOTALS, ids=lambda family: family.name)
def test_quantiles_are_scipys(family):
    p = np.array([1e-30, 1e-6, 0.03, 0.5, 0.97, 1 - 1e-6])
    likelihood, rows = rows_of(family, len(p))
    expected = TOTALS[family].ppf(p) / WEIGHT
    np.testing.assert_allclose(likelihood.quantile(p, *rows), expected, rtol=1e-8)
    np.testing.assert_allclose(Likelihood.quantile(likelihood, p, *rows), expected, rtol=1e-8)


@pytest.mark.parametrize("family", [*TOTALS, Tweedie(power=1.4)], ids=lambda family: family.name)
@pytest.mark.parametrize("draw", [GeneralizedLinear.draw, Likelihood.draw])
def test_draws_follow_the_cdf(family, draw):
    rng, (likelihood, rows) = np.random.default_rng(0), rows_of(family, 3000)
    y = draw(likelihood, rng, *rows)
    uniform = rng.uniform(likelihood.probability_below(y, *rows), likelihood.cdf(y, *rows))
    assert stats.kstest(uniform, "uniform").pvalue > 0.001
