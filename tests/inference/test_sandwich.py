"""Covariances that do not trust the likelihood's variance, or its independent rows."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import splinefit as sf

FORMULA = "count ~ ns(x, 3) + arm"


@pytest.fixture(scope="module")
def data(r_values):
    return pd.DataFrame(r_values("general")["data"])


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_clusters_against_r(r_values, data, family):
    fit = sf.gam(FORMULA, data, family=family, weights="w", cluster="id")
    assert_allclose(
        fit.cov_params(), r_values("general")["clusters"][family], rtol=1e-6, atol=1e-10
    )


def test_a_penalized_term_keeps_the_bias_of_smoothing(data):
    fit, design = sf.gam("y ~ s(x, lam=0.1)", data, cluster="id"), sf.design("y ~ s(x)", data)
    X, S = design.matrix(data), 0.1 * np.pad(design.blocks["s(x)"].penalties[0], (1, 0))
    scores = X.mul(fit.residuals(), axis=0).groupby(data["id"]).sum().to_numpy()
    bread = np.linalg.inv(X.T @ X + S)
    expected = bread @ (60 / 59 * scores.T @ scores + fit.scale * S) @ bread
    assert_allclose(fit.cov_params(), expected, atol=1e-10)


def test_tests_are_walds_on_the_clusters_df(data):
    fit = sf.gam(FORMULA, data, family="poisson", cluster="id")
    b, V = fit.params[-2:], fit.cov_params().iloc[-2:, -2:]
    expected = stats.f.sf(b @ np.linalg.solve(V, b) / 2, 2, 59)
    assert fit.summary().terms.loc["arm", "p_value"] == pytest.approx(expected)
    assert fit.drop1().loc["arm", "p_value"] == pytest.approx(expected)
    assert_allclose(fit.conf_int()["conf_high"], fit.params + stats.t.ppf(0.975, 59) * fit.bse)
    assert (
        "cluster-robust" in str(fit.summary()) and "60 clusters" in fit.effects().attrs["methods"]
    )


def test_the_estimates_and_the_hat_matrix_stay_as_they_are(data):
    plain, fit = sf.gam(FORMULA, data), sf.gam(FORMULA, data, cluster="id")
    assert fit.params.equals(plain.params)
    columns = ["leverage", "cooks_distance"]
    assert_allclose(fit.augment()[columns], plain.augment()[columns])


def test_repeating_each_row_within_its_cluster_adds_no_precision(data):
    once, twice = (sf.gam(FORMULA, d, cluster="id") for d in (data, pd.concat([data, data])))
    assert_allclose(twice.bse, once.bse)


def test_a_row_without_a_cluster_is_dropped_and_counted(data):
    fit = sf.gam(FORMULA, data.assign(id=data["id"].mask(data.index < 2)), cluster="id")
    assert fit.nobs == len(data) - 2 and "id (2)" in fit.notes[0]


def test_few_clusters_are_warned_of_and_cannot_test_a_larger_term(data):
    with pytest.warns(sf.FitWarning, match="only 3 clusters"):
        fit = sf.gam("y ~ ns(x, 4) + t", data, cluster="arm")
    assert fit.summary().terms["p_value"].isna().tolist() == [True, False]


def test_a_file_without_rows_does_not_hold_the_clusters(data, tmp_path):
    fit = sf.gam(FORMULA, data.assign(id="patient" + data["id"].astype(str)), cluster="id")
    fit.save(tmp_path / "fit")
    with zipfile.ZipFile(tmp_path / "fit") as archive:
        assert b"patient" not in archive.read("model.json")


@pytest.mark.parametrize(
    ("formula", "cluster", "message"),
    [
        ("y ~ x", "idd", "Did you mean 'id'"),
        ("y ~ x", [1, 2], "takes a column's name"),
        ("y ~ x", "x > 2", "needs several clusters"),
        ("y ~ lo(x)", "id", "is backfitted"),
        ("y ~ x + (1 | id)", "id", "two ways"),
    ],
)
def test_refusals(data, formula, cluster, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.gam(formula, data, cluster=cluster)
