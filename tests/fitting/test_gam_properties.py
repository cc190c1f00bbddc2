"""What must not change a fit: units, row order, chunking, compiled code, weights for repeats."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize

import splinefit as sf
from splinefit.compiled import LOADING
from splinefit.data import chunks
from splinefit.fitting.search import smoothness
from splinefit.terms import parts

TERMS = [
    "poly(x, 3) + g",
    "ns(x, df=4) * g",
    "s(x) + s(z)",
    's(x, bs="cr") + s(z, bs="ps") + g',
    's(x, bs="cc") + s(z, df=3)',
    "s(x, by=g, k=5) + g",
    "te(x, z, k=4)",
    's(x, bs="cr", k=20) + s(id, bs="re")',
]
FAMILIES = ["gaussian", "binomial", "poisson", "gamma"]
models = st.tuples(st.sampled_from(TERMS), st.sampled_from(FAMILIES), st.integers(0, 1000))


def simulated(family, seed, n=400):
    rng = np.random.default_rng(seed)
    x, z = rng.uniform(size=(2, n))
    f = np.sin(2 * np.pi * x) / 2 + 2 * (z - 0.5) ** 2
    y = {
        "gaussian": f + rng.normal(size=n) / 2,
        "binomial": rng.random(n) < 1 / (1 + np.exp(-2 * f)),
        "poisson": rng.poisson(3 * np.exp(f)),
        "gamma": rng.gamma(5, 1 / (2 + f) / 5),
    }[family]
    return pd.DataFrame({"x": x, "z": z, "g": rng.choice(["a", "b"], n), "y": y}).assign(
        id=rng.permutation(n) % 120
    )


def assert_same_fit(first, second, rows, other_rows=None, tolerance=1e-3):
    ours = first.predictions(rows, scale="link")
    theirs = second.predictions(rows if other_rows is None else other_rows, scale="link")
    assert np.max(np.abs(ours["estimate"] - theirs["estimate"]) / ours["std_error"]) < tolerance
    assert_allclose(ours["std_error"], theirs["std_error"], rtol=tolerance)
    assert_allclose(first.edf, second.edf, atol=10 * tolerance)


@given(models)
def test_row_order(model):
    terms, family, seed = model
    data = simulated(family, seed)
    fit = sf.gam(f"y ~ {terms}", data, family=family)
    shuffled = sf.gam(f"y ~ {terms}", data.sample(frac=1, random_state=seed), family=family)
    assert_same_fit(fit, shuffled, data)
    assert_allclose(shuffled.fittedvalues[data.index], shuffled.predict(data), atol=1e-10)


@given(models, st.sampled_from([(1e-6, 0), (365.25, 2000), (3e7, 1.7e9)]))
def test_units_of_x(model, units):
    terms, family, seed = model
    data = simulated(family, seed)
    changed = data.assign(x=data["x"] * units[0] + units[1])
    fits = (sf.gam(f"y ~ {terms}", frame, family=family) for frame in (data, changed))
    assert_same_fit(*fits, data, changed)


@given(st.sampled_from(TERMS), st.sampled_from([(1e6, 0), (1e-6, 0), (1, 1e9)]))
def test_units_of_y(terms, units):
    data = simulated("gaussian", 1)
    fit = sf.gam(f"y ~ {terms}", data)
    changed = sf.gam(f"y ~ {terms}", data.assign(y=data["y"] * units[0] + units[1]))
    assert_allclose((changed.fittedvalues - units[1]) / units[0], fit.fittedvalues, atol=1e-4)
    assert_allclose(changed.edf, fit.edf, atol=1e-2)


@given(models, st.integers(30, 300))
@settings(max_examples=12)
def test_chunk_size_and_compiled_code(model, rows):
    """Searched to the end, the paths differ by rounding alone."""
    terms, family, seed = model
    data = simulated(family, seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(smoothness, "_TOLERANCE", 1e-13)
        patch.setattr(smoothness, "_TOLERANCE_ON_MANY_ROWS", 1e-13)
        plain = sf.gam(f"y ~ {terms}", data, family=family)
        patch.setattr(LOADING, "is_repaid", False)
        patch.setattr(LOADING, "has_fitted", False)
        for module, name, value in (
            (chunks, "CHUNK_CELLS", 30 * rows),
            (parts, "LARGE_CELLS", 0),
            (LOADING, "is_repaid", True),
        ):
            patch.setattr(module, name, value)
            other = sf.gam(f"y ~ {terms}", data, family=family)
            assert_same_fit(plain, other, data, tolerance=1e-10 if family == "gaussian" else 1e-6)


@given(models)
@settings(max_examples=12)
def test_the_search_on_many_rows_stops_near_the_optimum(model):
    """A gain of g in log likelihood is a step of at most sqrt(g) standard errors."""
    terms, family, seed = model
    data = simulated(family, seed)
    plain = sf.gam(f"y ~ {terms}", data, family=family)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parts, "LARGE_CELLS", 0)
        large = sf.gam(f"y ~ {terms}", data, family=family)
    assert_same_fit(plain, large, data, tolerance=np.sqrt(1e-5))


@given(
    st.sampled_from(["binomial", "poisson"]), st.sampled_from(["REML", "ML"]), st.integers(0, 99)
)
def test_weights_count_as_repeated_rows(family, method, seed):
    data = simulated(family, seed, n=200)
    repeats = np.random.default_rng(seed).integers(1, 4, len(data))
    formula, options = 'y ~ s(x, bs="cr") + s(z) + g', {"family": family, "method": method}
    weighted = sf.gam(formula, data, weights=repeats, **options)
    repeated = sf.gam(formula, data.loc[data.index.repeat(repeats)], **options)
    # ML depends on where the curves are centred, which is by rows.
    assert_same_fit(weighted, repeated, data, tolerance=1e-3 if method == "REML" else 0.1)
    assert weighted.deviance == pytest.approx(repeated.deviance, rel=1e-3)


def test_a_fit_minimises_the_penalized_sum_of_squares_of_its_design():
    data = simulated("gaussian", 2)
    fit, design = sf.gam("y ~ g + s(x, lam=0.01)", data), sf.design("y ~ g + s(x)", data)
    X, S = design.matrix(data).to_numpy(), np.pad(design.blocks["s(x)"].penalties[0], (2, 0))
    inverse = np.linalg.inv(X.T @ X + 0.01 * S)
    assert_allclose(fit.params, inverse @ X.T @ data["y"], atol=1e-9)
    assert_allclose(fit.cov_params(), fit.scale * inverse, atol=1e-9)
    assert fit.edf.sum() == pytest.approx(np.trace(inverse @ X.T @ X))


@pytest.mark.parametrize("seed", range(12))
def test_gcv_finds_the_lowest_of_its_minima_on_noise(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.uniform(size=80), "y": rng.normal(size=80)})
    design, y = sf.design("y ~ s(x)", data), data["y"].to_numpy()
    X, S = design.matrix(data).to_numpy(), np.pad(design.blocks["s(x)"].penalties[0], (1, 0))

    def score(log_lam):
        hat = X @ np.linalg.solve(X.T @ X + np.exp(log_lam[0]) * S, X.T)
        return np.sum((y - hat @ y) ** 2) / (80 - np.trace(hat)) ** 2

    fit = sf.gam("y ~ s(x)", data, method="GCV")
    least = score(optimize.brute(score, [(-16, 10)], Ns=100, finish=None).reshape(1))
    assert fit.deviance / fit.df_resid**2 <= least * (1 + 1e-4)
