"""The beta, Student t, inverse Gaussian and quasi families."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import splinefit as sf
from splinefit.likelihoods import response_model
from splinefit.likelihoods.families.beta import Beta
from splinefit.likelihoods.families.inverse_gaussian import InverseGaussian
from splinefit.likelihoods.families.student_t import StudentT
from splinefit.likelihoods.numerics import polygamma
from splinefit.likelihoods.parameters import likelihood_of

EXTENDED = [Beta(phi=7.0), StudentT(nu=3.5, sigma=0.2)]


@pytest.mark.parametrize("case", range(8))
def test_fits_agree_with_mgcv(case, auto, r_values):
    r = r_values("more_families")[case]
    auto["w"] = np.resize([1, 2, 3], len(auto))
    fit = sf.gam(r["formula"], auto, family=r["family"], link=r["link"], weights=r["weights"])
    table = fit.predictions(auto[::49], scale="link")
    assert np.max(np.abs(table.estimate - r["estimate"]) / r["std_error"]) < 0.01
    assert_allclose(table.std_error, r["std_error"], rtol=2e-3)
    assert fit.edf.sum() == pytest.approx(r["edf"], abs=0.02)
    assert fit.deviance == pytest.approx(r["deviance"], rel=2e-3)
    assert fit.null_deviance == pytest.approx(r["null_deviance"], rel=2e-3)
    if fit.family.name != "inverse gaussian":  # mgcv takes its scaled deviance to be n
        assert_allclose(fit.llf, r["log_likelihood"] or np.nan, atol=0.02)
    if fit.family.name == "beta":
        assert_allclose([fit.family.phi], r["extra"], rtol=2e-3)
    elif fit.family.name == "student t":
        assert_allclose([fit.family.nu, np.sqrt(fit.scale)], r["extra"], rtol=3e-3)
    else:
        assert fit.scale == pytest.approx(r["scale"], rel=1e-3)


@pytest.mark.parametrize("family", ["beta", "student_t"])
def test_a_weight_repeats_its_row(family, auto):
    auto["w"], formula = np.resize([1, 2, 3], len(auto)), "I(mpg / 50) ~ weight + year"
    weighted = sf.gam(formula, auto, family=family, weights="w")
    repeated = sf.gam(formula, auto.loc[auto.index.repeat(auto.w)], family=family)
    assert weighted.llf == pytest.approx(repeated.llf, abs=1e-3)
    tables = (fit.predictions(auto[:5], interval="prediction") for fit in (weighted, repeated))
    assert_allclose(*tables, rtol=1e-3)


@pytest.mark.parametrize(
    ("family", "link"), [(family, link) for family in EXTENDED for link in family.links]
)
def test_each_derivative_matches_a_difference_of_the_last(family, link):
    likelihood, rng = likelihood_of(response_model(family, link)), np.random.default_rng(0)
    y, mu, weights = rng.uniform(0.05, 0.95, (3, 12))

    def ladder(eta):
        _, score, weight = likelihood.working(y, eta, weights, observed=True)
        higher = likelihood.weight_derivatives(y, eta, weights, observed=True)
        loss = -likelihood.log_likelihood(y, eta, weights, 1.0)
        return np.array([own.ravel() for own in (loss, -score, weight, *higher)])

    eta = likelihood.link.link(mu)[None]
    differences = (ladder(eta + 1e-6) - ladder(eta - 1e-6)) / 2e-6
    assert_allclose(ladder(eta)[1:], differences[:-1], rtol=1e-5, atol=1e-6)
    assert likelihood.deviance(y, eta, weights) == pytest.approx(2 * ladder(eta)[0].sum())


@pytest.mark.parametrize(
    ("family", "scale", "law"),
    [
        (Beta(phi=0.5), 1, stats.beta(0.15, 0.35)),
        (Beta(phi=1e4), 1, stats.beta(3e3, 7e3)),
        (StudentT(nu=2.1, sigma=3), 1, stats.t(2.1, 0.3, 3)),
        (StudentT(nu=1e8, sigma=3), 1, stats.norm(0.3, 3)),
        (InverseGaussian(), 5, stats.invgauss(1.5, scale=0.2)),
        (InverseGaussian(), 1e-4, stats.invgauss(3e-5, scale=1e4)),
    ],
)
def test_distributions_are_those_of_scipy(family, scale, law):
    p, mu, ones = np.array([0.001, 0.2, 0.5, 0.9]), np.full(4, 0.3), np.ones(4)
    y, likelihood = law.ppf(p), likelihood_of(response_model(family, None))
    assert_allclose(family.log_density(y, mu, ones, scale), law.logpdf(y), atol=1e-6)
    assert_allclose(family.cdf(y, mu, ones, scale), p, rtol=1e-5)
    assert_allclose(scale * family.variance(mu), law.var(), rtol=1e-6)
    eta = likelihood.link.link(np.full((1, 2000), 0.3))
    assert_allclose(likelihood.quantile(p, eta[:, :4], ones, scale), y, rtol=1e-5)
    drawn = likelihood.draw(np.random.default_rng(0), eta, np.ones(2000), scale)
    assert stats.kstest(drawn, law.cdf).pvalue > 0.001


@pytest.mark.parametrize("order", [1, 2, 3])
def test_polygamma_is_that_of_scipy(order):
    for x in (np.geomspace(1e-8, 1e8, 99), np.array([8.0, 50.0])):
        assert_allclose(polygamma(order, x), special.polygamma(order, x), rtol=1e-11)


@pytest.mark.parametrize(
    ("family", "y", "message"),
    [
        ("beta", [0, 1, 0.5, 0.2], r"above 0 and below 1.* 2 rows.*quasibinomial"),
        ("beta", [0.3] * 4, "constant"),
        ("student_t", [7.0] * 4, "constant"),
        ("inverse_gaussian", [0, 1, 2, 3], r"above zero.* 1 row"),
        ("quasi(log, mu^2)", [0, 1, 2, 3], r"above zero.* 1 row"),
    ],
)
def test_a_bad_response_is_refused(family, y, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.gam("y ~ x", pd.DataFrame({"y": y, "x": range(4)}), family=family)


@pytest.mark.parametrize(
    ("in_r", "family", "link"),
    [
        ("gammals", "gamma", "log"),
        ("gammals()", "gamma", "log"),
        ("gaulss", "gaussian", None),
        ("gaulss(b = 0)", "gaussian", None),
        ('mgcv::betar(link = "probit")', "beta", "probit"),
        ("scat(min.df=2)", "student_t", None),
        ("ocat(R = 5)", "ordinal", None),
        ("multinom(2)", "multinomial", None),
        ("Gamma(log)", "gamma", "log"),
        ("nb(theta=NULL)", "negative_binomial", None),
        ("negbin(2)", sf.NegativeBinomial(theta=2), None),
        ("nb(-3, sqrt)", sf.NegativeBinomial(theta=3, estimated=True), "sqrt"),
        ("Tweedie(1.25, power(0))", sf.Tweedie(power=1.25), "log"),
        ('quasi(variance = "mu(1-mu)", logit)', sf.Quasi("logit", "mu(1-mu)"), None),
    ],
)
def test_a_family_is_read_as_r_writes_it(in_r, family, link):
    assert response_model(in_r, None) == response_model(family, link)


@pytest.mark.parametrize(
    ("in_r", "message"),
    [
        ("ziP", "hurdle.*zero_inflated_poisson"),
        ("ziP(b=0)", "hurdle"),
        ("gaulss(b=0.01)", "b is always 0"),
        ("betar(theta=3)", "estimated"),
        ("betar(eps=1e-8)", "takes only"),
        ("negbin()", "NegativeBinomial"),
        ("nb(theta=k)", "number"),
        ("poisson(", "neither"),
    ],
)
def test_what_r_offers_beyond_that_is_refused(in_r, message):
    with pytest.raises(sf.SplinefitError, match=message):
        response_model(in_r, None)
