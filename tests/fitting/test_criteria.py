"""The analytic derivatives of each smoothness criterion, against differences of its values."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf
from splinefit.fitting import loss
from splinefit.fitting.search import levelling

STEP = 1e-3
MODELS = [
    ("normal", "gaussian", "identity"),
    ("positive", "gaussian", "log"),
    ("event", "binomial", "logit"),
    ("event", "binomial", "cloglog"),
    ("count", "poisson", "sqrt"),
    ("count", "quasipoisson", "log"),
    ("positive", "gamma", "log"),
    ("count", sf.NegativeBinomial(theta=3), "log"),
]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    x, z, w = rng.uniform(size=(3, 300))
    f = np.sin(4 * x) + x * z
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "w": w,
            "g": np.arange(300) % 110,
            "normal": f + rng.normal(size=300),
            "positive": rng.gamma(8, np.exp(f) / 8),
            "event": rng.random(300) < 1 / (1 + np.exp(-f)),
            "count": rng.poisson(4 * np.exp(f)),
        }
    )


@pytest.fixture
def criterion_of(monkeypatch, data):
    """The value and derivatives of a fit's criterion, at shifts from where its search starts."""

    def capture(formula, **options):
        seen, choose = [], levelling.choose_smoothness
        monkeypatch.setattr(levelling, "choose_smoothness", lambda *a: seen.append(a) or choose(*a))
        sf.gam(formula, data, **options)
        objective, point, start = seen[0]

        def at(shift):
            trial = objective.at(point + shift, start)
            return trial.value, *objective.derivatives(trial)

        return at, len(point)

    return capture


def differences(at, size):
    pairs = [(at(STEP * unit), at(-STEP * unit)) for unit in np.eye(size)]
    return ([(up[order] - down[order]) / (2 * STEP) for up, down in pairs] for order in (0, 1))


@pytest.mark.parametrize("method", ["REML", "ML", "GCV"])
@pytest.mark.parametrize(("response", "family", "link"), MODELS)
def test_gradient_and_hessian(criterion_of, response, family, link, method):
    formula = f"{response} ~ te(x, z, k=4) + s(w, k=5)"
    at, size = criterion_of(formula, family=family, link=link, method=method, gamma=1.2)
    for analytic, numeric in zip(at(0)[1:], differences(at, size), strict=True):
        assert_allclose(analytic, numeric, atol=1e-3)


@pytest.mark.parametrize("method", ["REML", "ML", "GCV"])
def test_with_an_eliminated_random_effect(criterion_of, method):
    at, size = criterion_of('normal ~ s(x) + s(g, bs="re")', method=method, select=True)
    for analytic, numeric in zip(at(0)[1:], differences(at, size), strict=True):
        assert_allclose(analytic, numeric, atol=1e-3)


@pytest.mark.parametrize("terms", ["s(x) + s(z)", 's(x) + s(g, bs="re")'])
@pytest.mark.parametrize("method", ["REML", "GCV"])
def test_gradient_stays_exact_where_the_hessian_is_cheapened(
    criterion_of, monkeypatch, terms, method
):
    monkeypatch.setattr(loss, "_EXACT_CURVATURE_FLOPS", 0)
    at, size = criterion_of(f"event ~ {terms}", family="binomial", link="probit", method=method)
    assert_allclose(at(0)[1], next(differences(at, size)), atol=1e-3)


@pytest.mark.parametrize("method", ["REML", "ML", "GCV"])
@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("normal ~ s(x, k=5) + (1 + z + w | factor(g %% 9))", "gaussian"),
        ("normal ~ s(x, k=5) + (1 + z | g) + (1 + w | factor(g %% 9))", "gaussian"),
        ("count ~ s(x, k=5) + (1 + z | factor(g %% 9))", "poisson"),
    ],
)
def test_with_covariances(criterion_of, formula, family, method):
    at, size = criterion_of(formula, family=family, method=method)
    away = np.linspace(-1, 1, size)  # the correlations start at zero
    numeric = differences(lambda shift: at(away + shift), size)
    for analytic, expected in zip(at(away)[1:], numeric, strict=True):
        assert_allclose(analytic, expected, atol=1e-3)


@pytest.mark.parametrize("method", ["REML", "ML"])
@pytest.mark.parametrize("link", ["identity", "log"])
def test_with_two_linear_predictors(criterion_of, link, method):
    at, size = criterion_of(["positive ~ te(x, z, k=3)", "~ s(x, k=5)"], link=link, method=method)
    for analytic, numeric in zip(at(0)[1:], differences(at, size), strict=True):
        assert_allclose(analytic, numeric, atol=1e-3)


@pytest.mark.parametrize(
    "formulas", [["normal ~ (1 + z | g)", "~ s(x, k=5)"], ["normal ~ s(x, k=5)", "~ (1 | g)"]]
)
def test_gradient_with_two_linear_predictors_and_eliminated_groups(criterion_of, formulas):
    at, size = criterion_of(formulas)
    assert_allclose(at(0)[1], next(differences(at, size)), atol=1e-3)
