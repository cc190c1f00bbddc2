import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import splinefit as sf

PENALIZED = {
    "spline": lambda data, **options: sf.smooth_spline("y ~ x", data, df=7, **options),
    "gam": lambda data, **options: sf.gam("y ~ s(x)", data, **options),
}
LINEAR = {
    **PENALIZED,
    "loess": lambda data, **options: sf.loess("y ~ x", data, span=0.4, **options),
    "robust": lambda data, **options: sf.loess("y ~ x + z", data, robust=True, **options),
    "additive": lambda data, **options: sf.gam("y ~ s(x) + te(x, z, k=3) + g", data, **options),
}


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    x, z = rng.uniform(0, 6, (2, 60))
    columns = {"x": x, "z": z, "g": ["a", "b"] * 30, "y": np.sin(x) + rng.normal(0, 0.3, 60)}
    return pd.DataFrame(columns, index=rng.permutation(60) + 100)


def vectors_of(smoother, count, index):
    return smoother.eigenvectors(count).pivot(columns="component", values="eigenvector").loc[index]


@pytest.mark.parametrize("name", LINEAR)
def test_the_matrix_and_the_kernels_give_the_fit(data, name):
    data["x"], data["w"] = data.x.round(1), np.tile([1, 2, 0.5, 0, 1, np.nan], 10)
    fit, used = LINEAR[name](data, weights="w"), data[data.w > 0]
    smoother = fit.smoother()
    S = smoother.matrix()
    assert S.index.equals(used.index)
    np.testing.assert_allclose(S @ used.y, fit.fittedvalues[used.index], atol=1e-6)
    assert np.trace(S) == pytest.approx(smoother.df)
    new = used[:2].assign(x=[2.345, 4.567])
    kernels = smoother.kernels(new)
    found = (kernels.kernel * used.y[kernels.index]).groupby(kernels.target.to_numpy()).sum()
    np.testing.assert_allclose(found, fit.predict(new), atol=1e-6)


@pytest.mark.parametrize("name", PENALIZED)
def test_a_penalized_smoother_is_symmetric_and_keeps_two_components(data, name):
    smoother = PENALIZED[name](data).smoother()
    S, table = smoother.matrix().to_numpy(), smoother.eigenvalues()
    np.testing.assert_allclose(S, S.T, atol=1e-10)
    np.testing.assert_allclose(
        table.shrinkage, np.linalg.eigvalsh(S)[::-1][: len(table)], atol=1e-8
    )
    assert (table.shrinkage == 1).tolist() == [True] * 2 + [False] * (len(table) - 2)
    np.testing.assert_allclose(table.shrinkage, 1 / (1 + smoother.lam * table.roughness))
    U = vectors_of(smoother, 100, data.index).to_numpy()
    np.testing.assert_allclose(U * table.shrinkage.to_numpy() @ U.T, S, atol=1e-8)
    crossings = (np.diff(np.sign(U[np.argsort(data.x), :6]), axis=0) != 0).sum(axis=0)
    assert crossings.tolist() == [0, 1, 2, 3, 4, 5]


def test_eigenvectors_are_free_of_lam_and_those_of_the_matrix(data):
    data["x"], data["w"] = data.x.round(1), np.tile([1, 2, 0.5], 20)
    first, second = (
        sf.smooth_spline("y ~ x", data, df=df, weights="w").smoother() for df in (3, 20)
    )
    U = vectors_of(first, 8, data.index).to_numpy()
    for smoother in (first, second):
        shrunk = U * smoother.eigenvalues().shrinkage[:8].to_numpy()
        np.testing.assert_allclose(smoother.matrix() @ U, shrunk, atol=1e-9)
    np.testing.assert_allclose(U.T * data.w.to_numpy() @ U, np.eye(8), atol=1e-9)


@pytest.mark.parametrize(("name", "most"), [("spline", 60), ("gam", 10)])
def test_df_runs_from_the_number_of_functions_to_two(data, name, most):
    smoother = PENALIZED[name](data).smoother()
    assert [smoother.df_at(0), smoother.df_at(np.inf)] == pytest.approx([most, 2])
    assert smoother.df_at(smoother.lam) == pytest.approx(smoother.df)
    assert smoother.df_path().df.is_monotonic_decreasing
    lam = smoother.lam_at(4.5)
    again = (
        sf.smooth_spline("y ~ x", data, lam=lam).df
        if name == "spline"
        else sf.gam("y ~ s(x, lam=lam)", data, context={"lam": lam}).edf.sum()
    )
    assert again == pytest.approx(4.5)
    with pytest.raises(sf.SplinefitError, match="out of range"):
        smoother.lam_at(most + 1)


def test_several_penalties_share_one_factor(data):
    fit = sf.gam("y ~ s(x) + s(z, k=5) + g", data)
    smoother = fit.smoother()
    assert (smoother.lam, smoother.df_at(1)) == (1, pytest.approx(fit.edf.sum()))
    assert smoother.df_at(np.inf) == 4


def test_a_regression_spline_is_a_projection(data):
    smoother = sf.gam("y ~ bs(x, df=6)", data).smoother()
    H = smoother.matrix()
    np.testing.assert_allclose(H @ H, H, atol=1e-10)
    assert smoother.eigenvalues().shrinkage.tolist() == [1] * 7
    with pytest.raises(sf.SplinefitError, match="projection"):
        smoother.lam_at(4)


@pytest.mark.parametrize("name", PENALIZED)
def test_a_likelihood_smooths_its_working_response(data, name):
    data["y"] = np.random.default_rng(1).poisson(np.exp(1 + np.sin(data.x)))
    fit = PENALIZED[name](data, family="poisson")
    eta, S = fit.predict(data, scale="link"), fit.smoother().matrix()
    np.testing.assert_allclose(S @ (eta + fit.residuals("working")), eta, atol=1e-5)
    np.testing.assert_allclose(np.diag(S), fit.leverage, atol=1e-6)


def test_a_large_random_effect():
    rng = np.random.default_rng(0)
    data = {"id": np.arange(360) % 120, "y": np.tile(rng.normal(size=120), 3) + rng.random(360)}
    fit = sf.gam('y ~ s(id, bs="re")', data)
    np.testing.assert_allclose(fit.smoother().matrix() @ data["y"], fit.fittedvalues, atol=1e-6)


def test_loess_has_a_span_and_no_spectrum(data):
    smoother = sf.loess("y ~ x", data).smoother()
    span, df = smoother.df_path().iloc[9]
    assert sf.loess("y ~ x", data, span=span).df == pytest.approx(df)
    for call in (smoother.eigenvalues, smoother.eigenvectors, lambda: smoother.df_at(1)):
        with pytest.raises(sf.SplinefitError, match="Local regression has"):
            call()


def test_limits():
    x = np.linspace(0, 1, 5001)
    smoother = sf.smooth_spline("y ~ x", {"x": x, "y": np.sin(9 * x)}, df=5).smoother()
    assert smoother.kernels([0.5]).kernel.sum() == pytest.approx(1)
    for call in (smoother.matrix, smoother.eigenvalues, lambda: smoother.kernels(x)):
        with pytest.raises(sf.SplinefitError, match="limit"):
            call()


def test_the_tables_can_be_drawn(data):
    fit = sf.smooth_spline("y ~ x", data)
    smoother = fit.smoother()
    for table, column in [
        (smoother.kernels([1, 3]), "kernel"),
        (smoother.eigenvectors(3), "eigenvector"),
        (smoother.eigenvalues(), "shrinkage"),
        (smoother.df_path(), "df"),
        (fit.path(), "score"),
        (fit.slopes(), "estimate"),
    ]:
        drawn = np.concatenate([line.get_ydata() for line in sf.plot(table).axes[0].lines])
        assert np.isin(table[column], drawn).all()
        plt.close()
