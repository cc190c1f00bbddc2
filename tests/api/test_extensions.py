"""A new basis, kind of term or likelihood is its own code and one line in a registry."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import splinefit as sf
from splinefit.bases.cubic_regression import cubic_regression
from splinefit.bases.registry import SMOOTH_BASES
from splinefit.bases.unpenalized.natural import natural_spline
from splinefit.likelihoods import response_model
from splinefit.likelihoods.families.gamma import Gamma
from splinefit.likelihoods.generalized_linear import GeneralizedLinear
from splinefit.likelihoods.likelihood import Working
from splinefit.likelihoods.location_scale import GaussianLocationScale
from splinefit.likelihoods.parameters import SEVERAL_PREDICTORS
from splinefit.records import value_record
from splinefit.terms.parts import curve
from splinefit.terms.penalties import REACH, DiagonalPenalty, Expanded, MatrixPenalty, SearchRange
from splinefit.terms.registry import WHOLE_TERMS
from splinefit.terms.smooths import SmoothTerm
from splinefit.terms.variables import Variable


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=300)
    y = np.sin(5 * x) + (0.2 + x / 2) * rng.normal(size=300)
    return pd.DataFrame({"x": x, "y": y, "size": np.exp(y)})


def assert_usable(fit, data, reloaded):
    assert fit.converged and fit.plot().axes
    loaded = reloaded(fit)
    assert str(loaded.summary()) == str(fit.summary())
    assert_allclose(loaded.predictions(data), fit.predictions(data))


def test_a_basis(data, monkeypatch, reloaded):
    def even_knots(x, *, k=None, **options):
        return cubic_regression(x, knots=tuple(np.linspace(x.low, x.high, k or 10)))

    monkeypatch.setitem(SMOOTH_BASES, "even", even_knots)
    fit = sf.gam("y ~ s(x, bs='even', k=6)", data)
    knots = {"x": np.linspace(data.x.min(), data.x.max(), 6)}
    assert_allclose(fit.fittedvalues, sf.gam("y ~ s(x, bs='cr')", data, knots=knots).fittedvalues)
    assert_usable(fit, data, reloaded)


@dataclass(frozen=True)
class ShrunkPlan:
    """A natural spline whose coefficients have a given penalty."""

    label: str
    variables: tuple
    penalty: object
    least_size = 6

    def learn(self, sample):
        part = curve(self.variables, natural_spline(sample.distribution(self.variables[0]), df=6))
        means = sample.means([part])
        return [SmoothTerm(self.label, "shrunk", (part,), means, penalty=self.penalty)]


def add_term(monkeypatch, penalty):
    def plan(call, schema, settings):
        return ShrunkPlan(call.label, (Variable(call.arguments[0]),), penalty)

    monkeypatch.setitem(WHOLE_TERMS, "shrunk", plan)


def restricted_likelihood(data, S):
    """Of ``y ~ ns(x, 6)`` whose coefficients have the precision S, with the scale profiled out."""
    Z, y = sf.design("~ 0 + ns(x, 6)", data).matrix(data).to_numpy(), data["y"].to_numpy()
    precision = np.linalg.inv(np.eye(len(y)) + Z @ np.linalg.solve(S, Z.T))
    residuals = y - precision.sum(axis=0) @ y / precision.sum()
    squares = (len(y) - 1) * np.log(residuals @ precision @ residuals)
    return (np.linalg.slogdet(precision)[1] - np.log(precision.sum()) - squares) / 2


def test_a_kind_of_term(data, monkeypatch, reloaded):
    add_term(monkeypatch, DiagonalPenalty.estimated(np.ones((1, 6))))
    fit = sf.gam("y ~ 1", data).refit(". ~ shrunk(x)", data)
    best = optimize.minimize_scalar(lambda r: -restricted_likelihood(data, np.exp(r) * np.eye(6)))
    assert np.log(fit.lam["shrunk(x)"]) == pytest.approx(best.x, abs=1e-3)
    assert_usable(fit, data, reloaded)


class Overlapping(MatrixPenalty):
    """A sum of dense matrices that no rotation makes diagonal together."""

    repeats, given = 1, np.full(2, np.nan)
    is_precision, is_penalized = np.ones(2, dtype=bool), np.ones(6, dtype=bool)
    bends = np.diff(np.eye(6), 2, axis=0)
    matrices = np.array([np.diag(np.arange(1.0, 7)), bends.T @ bends])

    def search_ranges(self, information):
        return [SearchRange.balancing(information, S.diagonal(), REACH) for S in self.matrices]

    def matrix(self, values):
        return Expanded(
            np.tensordot(values, self.matrices, 1), self.matrices, np.zeros((2, 2, 6, 6))
        )

    def log_determinant(self, values):
        whole = self.matrix(values).value
        shares = np.linalg.solve(whole, self.matrices)
        second = -np.einsum("jab,kba->jk", shares, shares)
        return Expanded(np.linalg.slogdet(whole)[1], np.einsum("jaa->j", shares), second)


def test_dense_overlapping_penalties(data, monkeypatch):
    add_term(monkeypatch, penalty := Overlapping())
    fit = sf.gam("y ~ shrunk(x)", data)
    best = optimize.minimize(
        lambda logs: -restricted_likelihood(data, penalty.matrix(np.exp(logs)).value), [-3, -3]
    )
    found = penalty.matrix(fit._model.posterior.penalty_parameters).value
    assert restricted_likelihood(data, found) == pytest.approx(-best.fun, abs=1e-3)
    assert fit.summary().terms.loc["shrunk(x)", "p_value"] < 1e-10


class LogNormal(GaussianLocationScale):
    """In the place of the gamma: `mu` is the median, with the log link."""

    def _of_logs(self):
        return GaussianLocationScale(response_model("gaussian", None))

    def working(self, y, eta, weights, *, observed):
        return self._of_logs().working(np.log(y), eta, weights, observed=observed)

    def weight_derivatives(self, y, eta, weights, *, observed):
        return self._of_logs().weight_derivatives(np.log(y), eta, weights, observed=observed)


def test_a_likelihood(data, monkeypatch, reloaded):
    monkeypatch.setitem(SEVERAL_PREDICTORS, Gamma, LogNormal)
    fit = sf.gam(["size ~ s(x)", "sigma ~ s(x)"], data, family="gamma", link="log")
    assert_allclose(fit.params, sf.gam(["y ~ s(x)", "~ s(x)"], data).params, atol=1e-3)
    assert_usable(fit, data, reloaded)


@value_record
class StudentT(GeneralizedLinear):
    """With two extra parameters: the logs of its scale and its df."""

    logs: tuple = (0.0, 2.0)

    is_linear = is_canonical = is_deviance_comparable = False
    known_scale, lowest_deviance = 1.0, -np.inf
    extra_bounds = np.array([[-5.0, 5.0], [0.0, 5.0]])

    @property
    def extra(self):
        return np.array(self.logs)

    def with_extra(self, values):
        return replace(self, logs=tuple(values))

    def saturated_log_likelihood(self, y, weights, scale):
        return 0.0

    def deviance(self, y, eta, weights):
        scale, df = np.exp(self.logs)
        return -2 * stats.t.logpdf(y, df, eta[0], scale).sum()

    def working(self, y, eta, weights, *, observed):
        (scale, df), r = np.exp(self.logs), y - eta
        size = df * scale**2 + r**2
        bend = (size - 2 * r**2) / size**2 if observed else np.full_like(r, 1 / (df + 3) / scale**2)
        return Working(self.deviance(y, eta, weights), (df + 1) * r / size, (df + 1) * bend[None])


def test_a_vector_of_extra_parameters(data, monkeypatch):
    monkeypatch.setattr(
        "splinefit.designs.parameter_formulas.likelihood_of", lambda glm, _: StudentT(glm)
    )
    y = stats.t.rvs(4, 1, 0.5, size=300, random_state=0)
    fit = sf.gam("y ~ 1", {"y": y}, method="ML")
    df, location, scale = stats.t.fit(y)
    assert_allclose(np.exp(fit._model.likelihood.extra), [scale, df], rtol=2e-3)
    assert fit.params["Intercept"] == pytest.approx(location, abs=1e-3)
