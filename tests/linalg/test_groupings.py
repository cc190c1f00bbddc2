"""Models with many groups, against the same models with every matrix held whole."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf
from splinefit.designs import grouping
from splinefit.linalg import crossed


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


def assert_as_if_dense(monkeypatch, formula, data, p_within=0.03, **options):
    fit = sf.gam(formula, data, **options)
    ours = answers(fit, data)
    monkeypatch.setattr(grouping, "ELIMINATED_FROM", 10**6)
    whole = sf.gam(formula, data, **options)
    for found, expected in zip(ours, answers(whole, data), strict=True):
        assert_allclose(found, expected, rtol=5e-3, atol=5e-4)
    logs = (np.log(own.summary().terms["p_value"].sort_index() + 1e-6) for own in (fit, whole))
    assert_allclose(*logs, rtol=p_within, atol=0.01)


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


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ g + s(x, by=g, k=4) + s(t, k=4)", {}),
        ("y ~ g + s(x, k=4) + s(x, by=g, k=4)", {"method": "ML"}),
        ("count ~ g + s(x, by=g, k=4) + s(t, by=g, k=3)", {"family": "poisson", "method": "GCV"}),
        ("y ~ g + s(x, by=g, k=4)", {"correlation": sf.AR1(rho=0.3)}),
        ("y ~ g + s(x, by=g, k=4)", {"cluster": "item"}),
    ],
)
def test_eliminating_the_levels_of_by_changes_nothing(monkeypatch, tmp_path, formula, options):
    data = panel(5, each=80).astype({"g": "category"})
    whole = sf.gam(formula, data, **options)
    monkeypatch.setattr(grouping, "LEVELS_ELIMINATED_FROM", 5)
    fit = sf.gam(formula, data, **options)
    fit.save(tmp_path / "fit")
    for own in (fit, sf.load(tmp_path / "fit")):
        assert_allclose(own.aic, whole.aic, rtol=1e-7)
        for ask in (
            lambda fit: fit.predictions(data, smoothing_uncertainty="GCV" not in options.values()),
            lambda fit: fit.summary().terms.drop(columns="basis"),
        ):
            assert_allclose(ask(own), ask(whole), rtol=1e-4, atol=1e-6)


@pytest.fixture
def sparse_at_any_size(monkeypatch):
    monkeypatch.setattr(grouping, "ELIMINATED_FROM", 30)
    monkeypatch.setattr(crossed, "SPARSE_FROM", 0)
    monkeypatch.setattr(crossed, "_MOST_DENSE_CELLS", 0)


CROSSED = [
    ("y ~ s(x, k=5) + (1 + t | g) + (1 | item)", {}),
    ("y ~ s(x, k=5) + (1 | g) + (1 + t | item) + (1 | arm)", {"method": "GCV"}),
    ("count ~ s(x, k=5) + (1 + t || g) + (1 | item)", {"family": "poisson", "method": "ML"}),
    ("count ~ x + (1 | g) + (1 + t | item)", {"family": "poisson"}),
    ("y ~ lo(x) + (1 | g) + (1 | item)", {}),
    (["y ~ x + (1 | g) + (1 | item)", "~ t + (1 | g) + (1 | item)"], {}),
]


@pytest.mark.parametrize(("formula", "options"), CROSSED)
def test_keeping_crossed_factors_sparse_changes_nothing(
    monkeypatch, sparse_at_any_size, formula, options
):
    assert_as_if_dense(monkeypatch, formula, panel(50, each=10), p_within=0.15, **options)


@pytest.mark.parametrize("formula", [CROSSED[0][0], "y ~ s(x) + s(t) + (1 | g) + (1 | item)"])
def test_probing_hardly_moves_the_aic(monkeypatch, sparse_at_any_size, formula):
    data = panel(50, each=10)
    probed = sf.gam(formula, data).aic
    monkeypatch.setattr(grouping, "ELIMINATED_FROM", 10**6)
    assert probed == pytest.approx(sf.gam(formula, data).aic, abs=0.03)


def test_small_crossed_factors_have_exact_tests(monkeypatch):
    monkeypatch.setattr(grouping, "ELIMINATED_FROM", 30)
    assert_as_if_dense(monkeypatch, CROSSED[3][0], panel(70, each=10), family="poisson")


@pytest.mark.parametrize("curve", ["s(x)", "lo(x)"])
def test_crossed_factors_are_saved(sparse_at_any_size, tmp_path, curve):
    data = panel(50)
    fit = sf.gam(f"y ~ {curve} + (1 + t | g) + (1 | item)", data)
    fit.save(tmp_path / "fit")
    loaded = sf.load(tmp_path / "fit")
    assert_allclose(loaded.predictions(data), fit.predictions(data))
    assert_allclose(loaded.bse, fit.bse)


def test_bands_with_crossed_factors(monkeypatch, sparse_at_any_size):
    def band():
        return sf.gam(CROSSED[0][0], panel(50)).curve("x", band="simultaneous")

    ours = band()
    monkeypatch.setattr(grouping, "ELIMINATED_FROM", 10**6)
    whole = band()
    assert_allclose(ours["std_error"], whole["std_error"], rtol=0.01)
    assert_allclose(ours["conf_high"], whole["conf_high"], atol=0.01)


def test_crossed_factors_on_dask(sparse_at_any_size):
    dd, data = pytest.importorskip("dask.dataframe"), panel(50)
    formula, options = CROSSED[2]
    parts = sf.gam(formula, dd.from_pandas(data, npartitions=3), **options)
    assert_allclose(
        parts.predictions(data), sf.gam(formula, data, **options).predictions(data), 1e-4
    )


def test_too_many_crossed_levels_are_refused():
    data = panel(12_000, each=2).assign(item=np.arange(24_000) % 10_001)
    with pytest.raises(sf.SplinefitError, match=r"\(1 \| item\).*10,001.*limit is 10,000"):
        sf.gam("y ~ (1 | g) + (1 | item)", data)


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


def test_crossed_factors_with_serial_errors(monkeypatch, sparse_at_any_size):
    data, formula = panel(50, each=10), "y ~ x + (1 | g) + (1 | item)"
    assert_as_if_dense(monkeypatch, formula, data, p_within=0.15, correlation=sf.AR1(by="g"))


def test_bands_stay_narrow_at_a_correlation_of_one():
    fit = sf.gam("y ~ s(x, k=5) + (1 + t | g) + (1 | item)", panel(30, each=4, n_items=5, seed=1))
    assert abs(fit.summary().random_effects["estimate"]).max() > 0.999
    widened = fit.curve("x", smoothing_uncertainty=True)["std_error"]
    assert (widened < 1.5 * fit.curve("x")["std_error"]).all()
