"""Each check fires on data built to have its fault, and on no other."""

import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import splinefit as sf

SMOOTHS = "y ~ s(x) + s(z)"


def sample(n=400, seed=1):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.random(n), "z": rng.random(n), "g": rng.choice(["a", "b"], n)})
    data["eta"], data["noise"] = np.sin(2 * np.pi * data["x"]), rng.normal(0, 0.4, n)
    return data.assign(y=data["eta"] + data["noise"]), rng


def fired(formula, data, **options):
    findings = sf.gam(formula, data, **options).check().findings
    return list(zip(findings["check"], findings["term"], strict=True))


def row_of(fit, check):
    table = fit.check().table
    return table[table["check"] == check].iloc[0]


def autoregression(noise, rho):
    values = np.array(noise)
    for i in range(1, len(values)):
        values[i] += rho * values[i - 1]
    return values


DRAWS = {
    "gaussian": lambda rng, mu: rng.normal(1 / mu, 0.3),
    "binomial": lambda rng, mu: rng.random(len(mu)) < mu / (1 + mu),
    "poisson": lambda rng, mu: rng.poisson(2 * mu),
    "quasipoisson": lambda rng, mu: 3 * rng.poisson(mu),
    "gamma": lambda rng, mu: rng.gamma(3, 1 / (3 + np.log(mu))),
    "negative_binomial": lambda rng, mu: rng.poisson(rng.gamma(2, 2 * mu)),
    "tweedie": lambda rng, mu: rng.gamma(2.0 * rng.poisson(np.sqrt(mu)), np.sqrt(mu)),
}


@pytest.mark.parametrize("family", DRAWS)
def test_clean_data_of_each_family_pass(family):
    data, rng = sample()
    data["y"] = DRAWS[family](rng, np.exp(data["eta"]))
    assert fired("y ~ s(x) + z", data, family=family) == []


@pytest.mark.parametrize(
    "terms",
    [
        "x + s(x)",
        "te(x, z)",
        "s(x, z)",
        "s(x) + s(z) + ti(x, z)",
        "g + s(x, by=g)",
        "s(x) + s(z, by=x)",
        "ns(x, 6) * g",
        "0 + g + s(x, 6)",
        "lo(x, span=0.3) + z",
    ],
)
def test_clean_data_pass_with_each_kind_of_term(terms):
    assert fired(f"y ~ {terms}", sample()[0]) == []


def test_false_alarms_are_rare():
    alarms = [bool(fired(SMOOTHS, sample(150, seed)[0].sort_values("x"))) for seed in range(50)]
    assert sum(alarms) <= 3


def test_slight_departures_do_not_fire_however_many_rows_show_them():
    data, _ = sample(45_000)
    noise = autoregression(data["noise"], 0.05) * (1 + 0.15 * data["z"])
    data["y"] = data["eta"] + 0.03 * np.sin(70 * data["x"]) + noise
    table = sf.gam("y ~ s(x) + z", data).check().table
    assert (table["p_value"] < 1e-4).sum() >= 3
    assert not table["fired"].any()


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_too_small_a_basis_fires_and_the_suggested_k_mends_it(family):
    data, rng = sample(800)
    data["y"] = DRAWS[family](rng, np.exp(1.2 * np.sin(40 * data["x"])))
    finding = sf.gam(SMOOTHS, data, family=family).check().findings.iloc[0]
    assert (finding["check"], finding["term"]) == ("basis size", "s(x)")
    k = re.search(r"k=(\d+)", finding["remedy"])[1]
    assert fired(f"y ~ s(x, k={k}) + s(z)", data, family=family) == []


@pytest.mark.parametrize(
    ("term", "advice"),
    [
        ("x", r"s\(x, k=\d+\)"),
        ("ns(x, 2)", "more df"),
        ("s(x, df=2)", "Leave out df="),
        ("lo(x, span=0.9)", "span=0.45"),
        ("te(x, z, k=3)", r"k=\[\d+, \d+\]"),
    ],
)
def test_each_stiff_term_gets_a_remedy_of_its_own_kind(term, advice):
    data, _ = sample()
    data["y"] = np.sin(14 * data["x"]) + data["noise"]
    assert re.search(advice, row_of(sf.gam(f"y ~ {term}", data), "basis size")["remedy"])


def test_a_missed_pattern_is_blamed_on_its_own_term():
    data, rng = sample(1000)
    data["z"] = data["x"] + rng.normal(0, 0.03, len(data))
    data["y"] = np.sin(20 * data["x"]) * (data["g"] == "b") + data["noise"]
    found = fired("y ~ g + s(x, k=4, by=g) + z", data)
    assert [term for check, term in found if check == "basis size"] == ["s(x):g[b]"]


def test_concurvity_agrees_with_mgcv_once_adjusted(auto, r_values):
    table = sf.gam("mpg ~ s(horsepower) + s(weight) + s(year)", auto).check().table
    found = table[table["check"] == "concurvity"]
    adjusted = 1 - (1 - np.array(r_values("diagnostics")["concurvity"])) * 391 / (391 - 18)
    np.testing.assert_allclose(found["statistic"], adjusted, atol=2e-3)
    assert found["fired"].tolist() == (adjusted >= 0.8).tolist()


def test_concurvity_sees_a_curved_dependence_and_names_the_partner():
    data, rng = sample()
    data["z"] = (data["x"] - 0.5) ** 2 + rng.normal(0, 0.01, len(data))
    data["y"] += 10 * data["z"]
    findings = sf.gam(f"{SMOOTHS} + g", data).check().findings.set_index("term")
    assert abs(data["x"].corr(data["z"])) < 0.2
    assert "chiefly s(x)" in findings.loc["s(z)", "finding"]


def test_overdispersion_is_pearsons_ratio(bikeshare, r_values):
    found = row_of(sf.gam("bikers ~ temp + hum", bikeshare, family="poisson"), "overdispersion")
    assert found["statistic"] == pytest.approx(r_values("diagnostics")["dispersion"], rel=1e-5)
    assert found["fired"] and "negative_binomial" in found["remedy"]


@pytest.mark.parametrize(("spread", "expected"), [(0, []), (0.6, [("overdispersion", "")])])
def test_overdispersion_of_proportions(spread, expected):
    data, rng = sample()
    data["yes"] = rng.binomial(20, 1 / (1 + np.exp(-rng.normal(data["eta"], spread))))
    assert fired("cbind(yes, 20 - yes) ~ s(x)", data, family="binomial") == expected


def test_weights_that_count_repeats_are_not_overdispersion():
    data, rng = sample()
    data["y"] = rng.poisson(np.exp(data["eta"]))
    counted = data.assign(x=data["x"].round(1)).value_counts(["x", "y"]).reset_index()
    fit = sf.gam("y ~ ns(x, 4)", counted, family="poisson", weights="count")
    assert np.abs(fit.residuals("quantile")).max() < 4


@pytest.mark.parametrize("cause", ["z", "g"])
def test_changing_variance_names_its_cause_and_weights_mend_it(cause):
    data, _ = sample()
    data["sd"] = 0.5 + 2 * data["z"] if cause == "z" else 1 + 2 * (data["g"] == "a")
    data["y"] = data["eta"] + data["sd"] * data["noise"]
    assert fired(f"{SMOOTHS} + g", data) == [("changing variance", cause)]
    assert fired(f"{SMOOTHS} + g", data, weights="1 / sd^2") == []


def test_variance_that_grows_with_the_mean_suggests_gamma():
    data, rng = sample()
    data["y"] = rng.gamma(8, np.exp(data["eta"]))
    assert 'family="gamma"' in row_of(sf.gam(SMOOTHS, data), "changing variance")["remedy"]
    assert fired(SMOOTHS, data, family="gamma", link="log") == []


def test_counts_whose_variance_changes_are_not_told_to_take_weights():
    data, rng = sample(1500)
    shape = np.where(data["g"] == "a", 1, 50)
    data["y"] = rng.poisson(rng.gamma(shape, 20 * np.exp(data["eta"]) / shape))
    row = row_of(sf.gam("y ~ s(x) + g", data, family="negative_binomial"), "changing variance")
    assert row["fired"] and '"theta ~ g"' in row["remedy"] and "weights" not in row["remedy"]


@pytest.mark.parametrize("rho", [0.6, -0.4])
def test_autocorrelation_is_measured(rho):
    data, _ = sample(1000)
    data["y"] = data["eta"] + autoregression(data["noise"], rho)
    found = row_of(sf.gam(SMOOTHS, data), "autocorrelation")
    assert found["fired"] and found["statistic"] == pytest.approx(rho, abs=0.08)


def test_autocorrelation_around_a_smooth_of_time():
    data, _ = sample(600)
    data = data.sort_values("x")
    data["y"] = data["eta"] + autoregression(data["noise"], 0.7)
    assert ("autocorrelation", "") in fired("y ~ s(x)", data)


def test_sorted_rows_are_not_taken_for_autocorrelation():
    data, _ = sample()
    assert fired(SMOOTHS, data.sort_values("x")) == []
    assert "sorted by the response" in sf.gam(SMOOTHS, data.sort_values("y")).check().notes[0]
    data["y"] = np.sin(40 * data["x"]) + data["noise"]
    assert fired("y ~ s(x, k=5)", data.sort_values("x")) == [("basis size", "s(x)")]


@pytest.mark.parametrize("size", [2, 10])
def test_neighbours_in_groups_fire_until_they_have_a_random_effect(size):
    data, rng = sample(600)
    data["id"] = np.arange(600) // size
    data["y"] += rng.normal(0, 0.8, 600)[data["id"]]
    assert ("autocorrelation", "") in fired("y ~ s(x)", data)
    assert fired('y ~ s(x) + s(id, bs="re")', data) == []


def test_influential_rows_are_named_by_the_index_past_dropped_rows():
    data, _ = sample(150)
    data.index = [f"case {i}" for i in range(150)]
    data["w"] = 1.0
    data.loc["case 2", "x"], data.loc["case 3", "w"] = np.nan, 0
    data.loc["case 70", "y"] += 5
    checks = sf.gam(SMOOTHS, data, weights="w").check()
    assert checks.influential_rows.tolist() == ["case 70"]
    assert "'case 70'" in repr(checks)
    assert fired(SMOOTHS, data.drop(index=checks.influential_rows), weights="w") == []


def test_a_far_predictor_is_influential_only_if_it_disagrees():
    data, _ = sample(100)
    data.loc[7, "z"] = 30
    data["y"] = data["z"] + data["noise"]
    assert fired("y ~ z", data) == []
    data.loc[7, "y"] = 0
    assert sf.gam("y ~ z", data).check().influential_rows.tolist() == [7]


def test_the_shift_of_a_linear_model_is_dffits(auto, r_values):
    found = row_of(sf.gam("mpg ~ ns(horsepower, 3) + weight", auto), "influential rows")
    assert found["statistic"] == pytest.approx(r_values("diagnostics")["largest_dffits"])


def test_separation_names_the_level(wage):
    with pytest.warns(sf.FitWarning):
        fit = sf.gam("I(wage > 250) ~ s(age) + education", wage, family="binomial")
    (finding,) = fit.check().findings.itertuples()
    assert (finding.check, finding.term) == ("separation", "education")
    assert "HS Grad" in finding.finding and finding.remedy.startswith("Merge")


def test_a_fit_that_was_cut_short_fires(monkeypatch):
    monkeypatch.setattr("splinefit.fitting.search.newton._MOST_ITERATIONS", 1)
    with pytest.warns(sf.FitWarning, match="converge"):
        assert ("convergence", "") in fired(SMOOTHS, sample()[0])


def test_an_exact_fit_has_no_residuals_to_check():
    checks = sf.gam("I(2 * x) ~ s(x)", sample()[0]).check()
    assert checks.findings.empty and "exactly" in checks.notes[0]


def test_a_model_without_rows_says_what_it_cannot_check(reloaded):
    fit = sf.gam(SMOOTHS, sample()[0])
    checks = reloaded(fit).check()
    assert set(checks.table["check"]) == {"convergence", "concurvity"}
    assert "without its rows: basis size" in repr(checks)
    with pytest.raises(sf.SplinefitError, match="rows=True"):
        checks.plot()


def test_checks_do_not_depend_on_units_or_on_the_call():
    data, _ = sample()
    first = sf.gam(SMOOTHS, data).check().table
    pd.testing.assert_frame_equal(first, sf.gam(SMOOTHS, data).check().table)
    scaled = sf.gam(SMOOTHS, data.assign(x=1e9 + 1e6 * data["x"], y=1e-6 * data["y"])).check()
    np.testing.assert_allclose(scaled.table["statistic"], first["statistic"], atol=1e-3)


@pytest.mark.parametrize("family", [name for name in DRAWS if name != "quasipoisson"])
def test_quantile_residuals_of_a_true_model_are_standard_normal(family):
    data, rng = sample(1000, seed=0)
    data["y"] = DRAWS[family](rng, np.exp(data["eta"]))
    residuals = sf.gam("y ~ ns(x, 7)", data, family=family).residuals("quantile")
    assert stats.kstest(residuals, "norm").pvalue > 0.01
    assert abs(residuals.corr(data["x"])) < 0.1


def test_quantile_residuals_lie_in_their_step_and_follow_the_seed():
    data, rng = sample()
    data["y"] = rng.poisson(np.exp(data["eta"]))
    fit = sf.gam("y ~ s(x)", data, family="poisson")
    drawn, counts = stats.norm.cdf(fit.residuals("quantile")), stats.poisson(fit.fittedvalues)
    assert ((counts.cdf(data["y"] - 1) <= drawn) & (drawn <= counts.cdf(data["y"]))).all()
    assert fit.residuals("quantile").equals(fit.residuals("quantile", seed=0))
    assert not fit.residuals("quantile").equals(fit.residuals("quantile", seed=1))
    with pytest.raises(sf.SplinefitError, match="negative_binomial"):
        sf.gam("y ~ s(x)", data, family="quasipoisson").residuals("quantile")


def test_a_gaussian_quantile_residual_is_exact_in_the_far_tail():
    data, _ = sample()
    data.loc[0, "y"] = 100
    fit = sf.gam("y ~ x", data)
    np.testing.assert_allclose(fit.residuals("quantile"), fit.residuals() / np.sqrt(fit.scale))


def test_a_binomial_plot_has_normal_residuals_and_calibration():
    data, rng = sample()
    data["y"] = DRAWS["binomial"](rng, np.exp(data["eta"]))
    fit = sf.gam("y ~ s(x)", data, family="binomial")
    figure = fit.check().plot()
    assert figure.axes[0].get_ylabel().split() == ["Randomised", "quantile", "residual"]
    predicted, observed = figure.axes[4].lines[0].get_data()
    tenths = pd.qcut(fit.fittedvalues, 10)
    np.testing.assert_allclose(observed, data["y"].groupby(tenths, observed=True).mean())
    np.testing.assert_allclose(predicted, fit.fittedvalues.groupby(tenths, observed=True).mean())
    plt.close(figure)


def test_names_stay_text_in_a_notebook():
    data = sample()[0].rename(columns={"x": "<script>"})
    page = sf.gam("y ~ `<script>`", data).check()._repr_html_()
    assert "&lt;script&gt;" in page and "<script>" not in page


def test_an_influential_label_that_other_rows_share_gets_a_warning():
    auto = sf.datasets.load("auto")[["mpg", "weight"]].set_axis(np.arange(392) % 196)
    auto.iloc[20, 0] = 250
    found = sf.gam("mpg ~ s(weight)", auto).check()
    with pytest.warns(sf.FitWarning, match="Other rows share these labels"):
        assert found.influential_rows[0] == 20
