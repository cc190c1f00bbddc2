"""Models with many groups, against the same models with every matrix held whole."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf
from splinefit.designs import grouping


def panel(n_groups, each=6, n_items=30, seed=0):
    rng, n = np.random.default_rng(seed), n_groups * each
    g, item = rng.permutation(n) % n_groups, rng.integers(n_items, size=n)
    x, t = rng.random(n), rng.normal(size=n)
    eta = np.sin(4 * x) + rng.normal(0, 0.5, n_groups)[g] + rng.normal(0, 0.15, n_groups)[g] * t
    eta += rng.normal(0, 0.2, n_items)[item]
    columns = {"g": g, "item": item, "x": x, "t": t, "arm": rng.choice(["a", "b"], n)}
    noise = rng.normal(0, 0.6, n) * np.exp(rng.normal(0, 0.3, n_groups)[g])
    return pd.DataFrame({**columns, "y": eta + noise, "count": rng.poisson(np.exp(eta))})


def answers(fit, data):
    """By name, since a large random effect is listed last."""
    new = data[:20].assign(g=np.append(data["g"][:19], -1))
    tests = fit.summary().terms[["edf", "ref_df", "statistic"]].sort_index()
    covariance = fit.cov_params().sort_index().sort_index(axis=1)
    return fit.params.sort_index(), covariance, fit.predictions(new), tests, fit.leverage, fit.aic


def assert_as_if_dense(monkeypatch, formula, data, **options):
    fit = sf.gam(formula, data, **options)
    ours = answers(fit, data)
    monkeypatch.setattr(grouping, "ELIMINATED_FROM", 10**6)
    whole = sf.gam(formula, data, **options)
    for found, expected in zip(ours, answers(whole, data), strict=True):
        assert_allclose(found, expected, rtol=5e-3, atol=5e-4)
    logs = (np.log(own.summary().terms["p_value"].sort_index() + 1e-6) for own in (fit, whole))
    assert_allclose(*logs, rtol=0.03, atol=0.01)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ s(x, k=5) + (1 + t || g)", {}),
        ("y ~ s(x, k=5) + (1 + t || g)", {"method": "GCV"}),
        ('count ~ s(x, k=5) + s(g, bs="re") + s(g, t, bs="re")', {"family": "poisson"}),
        ('y ~ arm + x + s(g, bs="re", by=arm)', {"method": "ML"}),
        ("y ~ x + (0 + x | g) + (1 + t | g)", {}),
        (["y ~ x + (1 | g)", "~ (1 | g)"], {}),
    ],
)
def test_merging_the_terms_of_one_factor_changes_nothing(monkeypatch, formula, options):
    monkeypatch.setattr(grouping, "ELIMINATED_FROM", 40)
    assert_as_if_dense(monkeypatch, formula, panel(40, each=12), **options)


def test_only_the_largest_term_is_listed_out_of_order(tmp_path):
    data, formula = panel(100), 'y ~ s(g, bs="re") + s(g, t, bs="re") + s(x, k=4)'
    fit, matrix = sf.gam(formula, data), sf.design(formula, data).matrix(data)
    assert list(fit.edf.index) == ["Intercept", "s(g, t)", "s(x)", "s(g)"]
    assert list(fit.params.index) == list(fit.cov_params()) == list(matrix)
    assert_allclose(matrix @ fit.params, fit.fittedvalues)
    fit.save(tmp_path / "fit")
    assert_allclose(sf.load(tmp_path / "fit").predictions(data), fit.predictions(data))


def test_more_slopes_than_a_dense_matrix_could_hold():
    fit = sf.gam("y ~ s(x) + (1 + t || g)", panel(6_000))
    assert_allclose(sorted(fit.summary().random_effects["estimate"][:2]), [0.15, 0.5], atol=0.03)
