"""Mixed models of other families, at the edges of their range, and their groups' effects."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf

RESPONSES = {"poisson": "count", "binomial": "cbind(won, 10 - won)", "gamma": "size"}


@pytest.fixture(scope="module")
def data(r_values):
    return pd.DataFrame(r_values("groups")["data"])


def has_note(fit, text):
    return any(text in note for note in fit.notes)


@pytest.mark.parametrize("family", ["poisson", "binomial"])
def test_against_glmer(r_values, data, family):
    """Its fixed effects maximise the Laplace approximation, and ours are at the joint mode."""
    expected = r_values("groups")["glmer"][family]
    fit = sf.gam(f"{RESPONSES[family]} ~ x + (1 + x | id)", data, family=family, method="ML")
    assert_allclose((fit.params[:2] - expected["params"]) / fit.bse[:2], 0, atol=0.15)
    assert_allclose(fit.bse[:2], expected["bse"], rtol=0.02)
    assert_allclose(fit.summary().random_effects["estimate"], expected["components"], atol=0.01)


@pytest.mark.parametrize(
    "family", ["poisson", "quasipoisson", "binomial", "negative_binomial", "gamma", "tweedie"]
)
def test_every_family_against_mgcv(r_values, data, family):
    expected, response = r_values("groups")["families"][family], RESPONSES.get(family, "spread")
    link = {"link": "log"} if family == "gamma" else {}
    fit = sf.gam(f"{response} ~ x + (1 + x || id)", data, family=family, **link)
    found = fit.predictions(data.iloc[r_values("groups")["new"]], scale="link")
    assert_allclose((found["estimate"] - expected["estimate"]) / found["std_error"], 0, atol=0.01)
    assert_allclose(found["std_error"], expected["std_error"], rtol=0.005)
    correlated = fit.refit(". ~ x + (1 + x | id)")
    assert correlated.converged and correlated.summary().random_effects.notna().all(axis=None)


def test_group_effects_are_lme4s(r_values, data):
    table = sf.gam("y ~ x + (1 + x | id)", data).group_effects("id", level=0.9)
    assert_allclose(table["estimate"], r_values("groups")["effects"], atol=1e-3)
    assert table.iloc[21, :4].tolist() == ["(1 + x | id)", "id", 2, "x"]
    assert_allclose((table.conf_high - table.estimate) / table.std_error, 1.65, atol=0.005)


def test_a_term_without_such_effects_is_refused(data):
    fit = sf.gam('y ~ x + ti(x, id, bs=c("cr", "re"))', data)
    assert fit.group_effects().empty
    for term in ("id", "x"):
        with pytest.raises(sf.SplinefitError, match="partial_effect"):
            fit.group_effects(term)


def test_nested_ids_may_be_unique_or_repeated(data):
    data = data.assign(site=(data.id - 1) // 4, ward=(data.id - 1) % 4)
    repeated, unique = (sf.gam(f"y ~ x + (1 | site/{inner})", data) for inner in ("ward", "id"))
    assert_allclose(repeated.predictions(data), unique.predictions(data), atol=1e-8)
    assert repeated.group_effects("ward")["level"].tolist()[3:5] == ["0:3", "1:0"]


def test_a_variance_at_zero_gets_a_note(data):
    level = data.assign(y=data.y - data.groupby("id").y.transform("mean"))
    fit = sf.gam("y ~ 1 + (1 | id)", level)
    assert fit.converged and has_note(fit, "(1 | id) is estimated at zero")
    assert not sf.gam("y ~ x + (1 + x | id)", data).notes


def test_a_correlation_of_one_gets_a_note():
    t, u = np.tile([0, 1, 2, 3], 12), np.random.default_rng(0).normal(size=12).repeat(4)
    y = u * (4 - t) + np.tile([0.3, -0.3, -0.3, 0.3], 12)  # noise that no line can follow
    fit = sf.gam("y ~ t + (1 + t | id)", {"y": y, "t": t, "id": np.arange(48) // 4})
    assert fit.converged and has_note(fit, "correlation is estimated at -1")


@pytest.mark.parametrize(
    ("repeating", "plain"),
    [("(1 | id) + (1 + x | id)", "(1 + x | id)"), ("(1 + sex || id)", "(0 + sex | id)")],
)
def test_terms_that_repeat_each_other_give_the_plain_fit_and_a_note(data, repeating, plain):
    fit, other = (sf.gam(f"y ~ s(x, k=6) + {terms}", data) for terms in (repeating, plain))
    assert fit.converged and has_note(fit, "repeats")
    assert_allclose(fit.predictions(data), other.predictions(data), atol=2e-3)


def test_groups_of_one_row(data):
    rows = data.assign(row=np.arange(len(data)))
    fit = sf.gam("y ~ x + (1 | row)", rows)
    assert fit.converged and has_note(fit, "do not determine the spread")
    assert_allclose(fit.bse[:2], sf.gam("y ~ x", rows).bse, rtol=1e-4)
    counts = sf.gam("spread ~ x + (1 | row)", rows, family="poisson")
    assert counts.converged and not counts.notes


def restricted_deviance(y, X, Z, same_group, covariance, scale):
    """Of the marginal normal model, apart from a constant."""
    V = scale * np.eye(len(y)) + Z @ covariance @ Z.T * same_group
    information = X.T @ np.linalg.solve(V, X)
    residuals = y - X @ np.linalg.solve(information, X.T @ np.linalg.solve(V, y))
    determinants = np.linalg.slogdet(V)[1] + np.linalg.slogdet(information)[1]
    return determinants + residuals @ np.linalg.solve(V, residuals)


@pytest.mark.parametrize("seed", range(8))
def test_no_added_variance_improves_a_singular_fit(seed):
    rng, ids = np.random.default_rng(seed), np.arange(60) // 6
    X = np.column_stack([np.ones(60), rng.normal(size=(60, 2))])
    y = rng.normal(size=60) + np.sum(X * (rng.normal(size=(10, 3)) * [2, 0.2, 0.6])[ids], axis=1)
    fit = sf.gam("y ~ a + b + (a + b | id)", {"y": y, "a": X[:, 1], "b": X[:, 2], "id": ids})
    sd, correlations = np.split(fit.summary().random_effects["estimate"].to_numpy(), 2)
    upper = np.zeros((3, 3))
    upper[np.triu_indices(3, 1)] = correlations
    covariance = np.outer(sd, sd) * (np.eye(3) + upper + upper.T)
    here, *moved = (
        restricted_deviance(y, X, X, ids[:, None] == ids, covariance + np.outer(v, v), fit.scale)
        for v in [np.zeros(3), *rng.normal(0, 0.05, (100, 3))]
    )
    assert min(moved) > here - 1e-3
