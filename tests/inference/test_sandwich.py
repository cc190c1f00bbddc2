"""Covariances that do not trust the likelihood's variance, or its independent rows."""

import warnings
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import splinefit as sf
from splinefit.fitting.jackknife import left_out_scores
from splinefit.linalg import Bordered, Factorization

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


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("name", ["HC0", "HC1", "HC2", "HC3", "clustered"])
def test_each_cov_type_against_r(r_values, data, family, name):
    options = {"cov_type": "HC1", "cluster": "id"} if name == "clustered" else {"cov_type": name}
    fit = sf.gam(FORMULA, data, family=family, weights="w", **options)
    assert_allclose(fit.bse, r_values("general")["robust"][family][name], rtol=1e-6)
    assert options["cov_type"] in str(fit.summary())


DESIGN = {"weights": "weight", "clusters": "psu", "strata": "stratum"}
SURVEYS = {
    "both": DESIGN,
    "clusters": {"weights": "weight", "clusters": "id"},
    "strata": {"weights": "weight", "strata": "stratum"},
    "weights": {"weights": "weight"},
    "subpopulation": DESIGN | {"weights": "weight * inside"},
    "subpopulation of rows": {"weights": "weight * inside", "strata": "stratum"},
}


@pytest.mark.parametrize("name", SURVEYS)
def test_surveys_against_r(r_values, data, name):
    expected = r_values("general")["surveys"][name]
    fit = sf.gam("y > 0.5 ~ x + arm", data, family="binomial", survey=sf.Survey(**SURVEYS[name]))
    assert_allclose(fit.params, expected["params"], rtol=1e-6)
    assert_allclose(fit.bse, expected["bse"], rtol=1e-6)
    margins = (fit.conf_int()["conf_high"] - fit.params) / fit.bse
    assert_allclose(margins, stats.t.ppf(0.975, expected["df"]))


def test_rows_dropped_from_a_survey_still_count_their_clusters(r_values, data):
    partial = data.assign(x=data["x"].where(data["inside"]))
    fit = sf.gam("y > 0.5 ~ x + arm", partial, family="binomial", survey=sf.Survey(**DESIGN))
    assert_allclose(fit.bse, r_values("general")["surveys"]["subpopulation"]["bse"], rtol=1e-6)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_only_the_ratios_of_a_surveys_weights_count(data, family):
    def answers(weights):
        survey = sf.Survey(**DESIGN | {"weights": weights})
        fit = sf.gam("count ~ s(x) + arm", data, family=family, survey=survey)
        return fit.predictions(data, interval="prediction"), fit.score(data), fit.aic

    for ours, theirs in zip(answers("weight"), answers("weight / 1000"), strict=True):
        assert_allclose(ours, theirs, rtol=1e-6)


def test_smoothness_is_near_that_of_the_cluster_means():
    """With a predictor that is constant within equal clusters, their means say all there is."""
    cluster, errors, covered = np.repeat(np.arange(80), 8), [], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = rng.random(80)
        y = np.sin(6 * x)[cluster] + rng.normal(size=80)[cluster] + rng.normal(size=640)
        rows, means = (
            {"x": x[cluster], "y": y, "g": cluster},
            {"x": x, "y": y.reshape(80, 8).mean(1)},
        )
        fits = [sf.gam("y ~ s(x, bs='cr')", rows, cluster=name) for name in ("g", None)]
        fits.append(sf.gam("y ~ s(x, bs='cr')", means))
        errors.append([np.mean((fit.predict(means) - np.sin(6 * x)) ** 2) for fit in fits])
        band = fits[0].predictions(means)
        covered.append((band["conf_low"] < np.sin(6 * x)) & (np.sin(6 * x) < band["conf_high"]))
    ours, naive, best = np.mean(errors, axis=0)
    assert ours < 1.05 * best < naive and np.mean(covered) > 0.9


def test_each_term_has_its_own_design_effect(data):
    """Rows that are repeated within a cluster add nothing, whatever the terms."""
    rows = data.assign(row=data.index)
    once, thrice = (
        sf.gam("spread ~ s(x) + s(t, k=5)", d, cluster="row") for d in (rows, pd.concat([rows] * 3))
    )
    assert_allclose(thrice.edf, once.edf, atol=0.05)
    assert_allclose(thrice.predictions(data), once.predictions(data), atol=5e-3)
    assert "design effects" in str(thrice.summary())


def test_what_needs_a_likelihood_has_a_counterpart_or_is_refused(data):
    plain, fit = (sf.gam(FORMULA, data, family="poisson", cov_type=name) for name in (None, "HC0"))
    df = np.trace(np.linalg.solve(plain.cov_params(), fit.cov_params()))
    assert fit.aic == pytest.approx(-2 * plain.llf + 2 * df) and np.isnan(fit.bic)
    for call in (
        lambda: sf.anova(fit.refit(". ~ . - arm"), fit),
        lambda: fit.step(criterion="BIC"),
    ):
        with pytest.raises(sf.SplinefitError, match="cov_type= does not trust"):
            call()


def test_refit_keeps_or_changes_the_sampling(data):
    fit = sf.gam(FORMULA, data, survey=sf.Survey(**DESIGN))
    assert fit.refit().bse.equals(fit.bse)
    assert fit.refit(survey=None).bse.equals(sf.gam(FORMULA, data).bse)
    changed = fit.refit(survey=None, weights="weight", cluster="psu * 100 + stratum")
    assert_allclose(changed.bse, sf.gam(FORMULA, data, weights="weight", cluster="id").bse)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cov_type": "hc3"}, "Did you mean 'HC3'"),
        ({"cov_type": "cluster"}, 'cluster="id"'),
        ({"cov_type": "HC3", "cluster": "id"}, "for independent rows"),
        ({"survey": "weight"}, "takes a splinefit.Survey"),
        ({"survey": sf.Survey(), "cluster": "id"}, "its own covariance"),
        ({"survey": sf.Survey(), "weights": "w"}, r"go in Survey\(weights"),
        ({"survey": sf.Survey(weights="x - 0.5")}, "must be zero or more"),
        (
            {"survey": sf.Survey(clusters="id", strata="id == 7")},
            "stratum 'True' of id == 7 has only",
        ),
    ],
)
def test_options_that_are_refused(data, options, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.gam("y ~ x", data, **options)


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


def test_the_test_of_a_straight_line_holds_its_level_with_few_clusters():
    def p_nonlinear(seed):
        rng, cluster = np.random.default_rng(seed), np.repeat(np.arange(12), 10)
        x = rng.random(120)
        data = {"x": x, "y": x + rng.normal(size=12)[cluster] + rng.normal(size=120), "g": cluster}
        return sf.gam("y ~ s(x, bs='cr')", data, cluster="g").summary().terms["p_nonlinear"].item()

    with warnings.catch_warnings(action="ignore", category=sf.FitWarning):
        assert np.mean([p_nonlinear(seed) < 0.05 for seed in range(40)]) <= 0.15


def test_a_left_out_clusters_score_is_near_that_of_the_fit_without_it():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(12, 1, 3)) + rng.normal(size=(12, 5, 3)) / 2, rng.normal(size=(12, 5))
    own, sums = np.einsum("gna,gnb->gab", X, X), np.einsum("gna,gn->ga", X, y)
    b = np.linalg.solve(own.sum(axis=0), sums.sum(axis=0))
    refitted = np.linalg.solve(own.sum(axis=0) - own, (sums.sum(axis=0) - sums)[..., None])[..., 0]

    def scores(moves):
        return sums - np.einsum("gab,gb->ga", own, b - moves)

    factorization = Factorization.of(Bordered.of(own.sum(axis=0)), np.ones(3, dtype=bool))
    found, exact = left_out_scores(scores(0 * sums), scores, factorization), scores(b - refitted)
    assert np.linalg.norm(scores(0 * sums) - exact) > 0.25 * np.linalg.norm(exact)
    assert np.linalg.norm(found - exact) < 0.05 * np.linalg.norm(exact)
