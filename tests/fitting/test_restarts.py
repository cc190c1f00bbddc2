"""The search for other minima, and many curves by level."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf
from splinefit.compiled import LOADING
from splinefit.fitting.search import restarts
from splinefit.fitting.search.one_lambda import heights_along
from splinefit.terms import parts


def faint_curves(n, n_levels, seed=0):
    rng = np.random.default_rng(seed)
    x, z = rng.random((2, n))
    codes = np.arange(n) % n_levels
    y = x + rng.normal(0, 0.7, n_levels)[codes] * np.sin(18 * x) + rng.normal(size=n)
    columns = {"x": x, "z": z, "y": y, "count": rng.poisson(np.exp(x))}
    return pd.DataFrame(columns | {"g": pd.Categorical(codes), "id": rng.permutation(n) % 110})


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ s(x) + s(z)", {}),
        ("y ~ s(x) + s(z)", {"method": "ML", "select": True}),
        ("y ~ te(x, z, k=4) + (1 + z | g)", {}),
        ("count ~ s(x) + s(z) + (1 | id)", {"family": "poisson"}),
    ],
)
def test_updating_one_lambda_gives_the_criterion_of_a_refit(formula, options, monkeypatch):
    pairs = []

    def compared(objective, here, j, log_lams):
        if updated := heights_along(objective, here, j, log_lams):
            for i, log_lam in enumerate(log_lams):
                point = np.where(np.arange(len(here.point)) == j, log_lam, here.point)
                pairs.append((updated(i), objective.at(point, here.fit.optimum).value))
        return updated

    monkeypatch.setattr(restarts, "heights_along", compared)
    sf.gam(formula, faint_curves(400, 8), **options)
    assert len(pairs) > 10
    assert_allclose(*np.transpose(pairs), rtol=0, atol=1e-6)


def test_moving_levels_together_ends_as_low_as_moving_one_at_a_time(monkeypatch):
    data, together, found = faint_curves(1500, 25, seed=3), restarts._together, []
    formula = 'y ~ g + s(x, by=g, bs="cr", k=10)'

    def recorded(*arguments):
        found.append(together(*arguments))
        return found[-1]

    monkeypatch.setattr(restarts, "_together", recorded)
    fit = sf.gam(formula, data)
    assert any(found)
    monkeypatch.setattr(restarts, "_together", lambda *arguments: None)
    assert_allclose(fit.fittedvalues, sf.gam(formula, data).fittedvalues, atol=2e-3)


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize("smooth", ['s(x, by=g, bs="cr", k=5, id=1)', "s(x, by=g, k=4, id=1)"])
def test_the_sparse_form_of_many_levels_gives_the_same_fit(smooth, is_compiled, monkeypatch):
    data, formula = faint_curves(900, 45), f"count ~ g + {smooth} + s(z, k=5)"
    dense = sf.gam(formula, data, family="poisson")
    expected = dense.predictions(data)
    monkeypatch.setattr(parts, "LARGE_CELLS", 0)
    monkeypatch.setattr(LOADING, "is_repaid", is_compiled)
    monkeypatch.setattr(LOADING, "has_fitted", False)
    sparse = sf.gam(formula, data, family="poisson")
    assert sparse.deviance == pytest.approx(dense.deviance, rel=1e-5)
    assert_allclose(sparse.predictions(data), expected, rtol=2e-3)
