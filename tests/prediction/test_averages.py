"""Averages against the means of `predict`, and their errors against differences in beta."""

import warnings
from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import splinefit as sf

RESULTS = ["estimate", "std_error", "conf_low", "conf_high"]


def make_data(n=400, n_ids=12):
    rng = np.random.default_rng(3)
    d = pd.DataFrame(
        {
            "x": rng.uniform(1, 5, n),
            "z": rng.normal(size=n),
            "g": rng.choice(["a", "b", "c"], n),
            "h": rng.choice(["u", "v"], n),
            "id": rng.integers(n_ids, size=n),
            "t": rng.uniform(0.5, 3, n),
            "w": rng.integers(1, 5, n),
        }
    )
    eta = np.sin(d.x) + 0.8 * d.z + 0.2 * d.x * (d.g == "b") + rng.normal(0, 0.7, n_ids)[d.id]
    return d.assign(
        event=rng.binomial(1, special.expit(eta)),
        count=rng.poisson(d.t * np.exp(eta / 2)),
        y=eta + rng.normal(size=n),
    )


D = make_data()


@pytest.fixture(scope="module")
def risk():
    return sf.gam("event ~ s(x, k=5) + x:g + g + z + h", D, family="binomial")


def mean_at(fit, rows, weights=None, **values):
    return np.average(fit.predict(rows.assign(**values)), weights=weights)


def by_differences(fit, function):
    """The standard errors of a function of a fit, along each axis of the covariance."""
    model, order = fit._model, fit._model.design.column_names
    values, axes = np.linalg.eigh(fit.cov_params().loc[order, order].fillna(0))

    def at(step):
        posterior = replace(model.posterior, coefficients=model.posterior.coefficients + step)
        return np.array(function(replace(fit, _model=replace(model, posterior=posterior))))

    centre, steps = at(0), 1e-6 * (axes * np.sqrt(np.maximum(values, 0))).T
    return np.linalg.norm([(at(step) - centre) / 1e-6 for step in steps], axis=0)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("event ~ s(x, by=g, k=4) + g + z", {"family": "binomial", "cluster": "w + id"}),
        ("event ~ te(z, x, k=3) + h:x:g", {"family": "binomial", "link": "cloglog"}),
        ("count ~ s(x, z, k=8) + log(x + t) + offset(log(t))", {"family": "poisson"}),
        ("count ~ z + offset(log(t * x)) + (1 + x | id)", {"family": "poisson"}),
        ("count ~ z + s(x, h, bs='fs', k=4) + cut(x, 3)", {"family": "poisson"}),
        ("count ~ s(x, g, bs='sz', k=4) + s(x, by=z, k=4)", {"family": "poisson"}),
    ],
)
@pytest.mark.filterwarnings("ignore::splinefit.FitWarning")
def test_an_average_is_the_mean_of_the_predictions(formula, options):
    fit = sf.gam(formula, D, **options)
    table = fit.curve("x", [2, 4], average=True, smoothing_uncertainty=False)

    def means(own):
        return [mean_at(own, D, x=x) for x in (2, 4)]

    assert_allclose(table["estimate"], means(fit), rtol=1e-10)
    assert_allclose(table["std_error"], by_differences(fit, means), rtol=1e-4)
    assert list(table) == ["x", *RESULTS, "extrapolated"]


@pytest.mark.parametrize(
    "formula",
    ["y ~ x * g + (1 + x | id) + (1 | other)", "y ~ lo(x) + lo(z)", "y ~ lo(x, z) + g"],
)
def test_the_average_over_one_row_is_its_prediction(formula):
    d = make_data(600, 150).assign(other=np.arange(600) % 130)
    fit = sf.gam(formula, d)
    expected = fit.predictions(pd.concat([d[:1].assign(x=x) for x in (2, 3)]))
    assert_allclose(fit.curve("x", [2, 3], average=d[:1])[RESULTS], expected[RESULTS], rtol=1e-8)


def test_risk_differences_risk_ratios_and_marginal_odds_ratios(risk):
    def risks(fit):
        return np.array([mean_at(fit, D, x=x) for x in (4, 2)])

    for options, scale, back in [
        ({"scale": "response"}, lambda p: p, lambda value: value),
        ({"scale": "response", "exponentiate": True}, np.log, np.exp),
        ({"exponentiate": True}, special.logit, np.exp),
    ]:
        table = risk.contrast("x", 4, 2, average=True, **options)
        change = -np.diff(scale(risks(risk)))
        error = by_differences(risk, lambda fit, scale=scale: np.diff(scale(risks(fit))))
        assert_allclose(table["estimate"], back(change))
        assert_allclose(table["conf_high"], back(change + special.ndtri(0.975) * error), atol=1e-5)
    same = risk.contrast("x", 2, 2, average=True)
    assert same["estimate"].item() == 0
    assert np.isnan(same["p_value"].item())


def test_by_gives_subgroups_but_given_and_compared_groups_are_set_in_every_row(risk):
    table = risk.curve("x", 2, by="g", given={"h": "v"}, average=True)
    assert_allclose(
        table["estimate"], [mean_at(risk, own, x=2, h="v") for _, own in D.groupby("g")]
    )
    assert list(table) == ["x", "g", *RESULTS, "h", "extrapolated"]
    gaps = risk.difference("x", 2, by=["h", "g"], scale="response", average=True)
    expected = [
        mean_at(risk, own, x=2, h="v") - mean_at(risk, own, x=2, h="u") for _, own in D.groupby("g")
    ]
    assert_allclose(gaps["estimate"], expected)
    numbers = risk.curve("x", 2, by={"z": [0, 1]}, average=True)
    assert_allclose(numbers["estimate"], [mean_at(risk, D, x=2, z=z) for z in (0, 1)])


def test_slopes_and_the_peak_are_those_of_the_average(risk):
    slopes = risk.slopes("x", [2, 4], by="h", scale="response", average=True)
    expected = [
        (mean_at(risk, own, x=x + 1e-5) - mean_at(risk, own, x=x - 1e-5)) / 2e-5
        for _, own in D.groupby("h")
        for x in (2, 4)
    ]
    assert_allclose(slopes["estimate"], expected, rtol=1e-5)
    curve, peak = risk.curve("x", average=True), risk.peak("x", average=True).iloc[0]
    assert peak["estimate"] == pytest.approx(curve["x"][curve["estimate"].idxmax()], abs=0.02)
    assert peak["height"] == pytest.approx(mean_at(risk, D, x=peak["estimate"]))


def test_a_product_counts_though_the_typical_row_has_none_of_it():
    d = D.assign(k=1.0 * (D.z > 0.8))
    fit = sf.gam("y ~ I(x * k) + z", d)
    expected = fit.params["I(x * k)"] * d.k.mean()
    assert fit.contrast("x", 3, 2, average=True)["estimate"].item() == pytest.approx(expected)
    assert fit.slopes("x", 3, average=True)["estimate"].item() == pytest.approx(expected)


def test_a_simultaneous_band_of_an_additive_mean_is_that_of_the_contrast():
    fit = sf.gam("y ~ s(x) + z + (1 | id)", D)
    plain, averaged = (fit.contrast("x", band="simultaneous", average=a) for a in (False, True))
    assert_allclose(averaged[RESULTS], plain[RESULTS], atol=1e-4)
    pd.testing.assert_frame_equal(*map(sf.significant_ranges, (plain, averaged)), atol=1e-3)


def test_survey_weights_repeats_and_trials_count_but_precisions_do_not():
    survey = sf.gam("event ~ x + z", D, family="binomial", survey=sf.Survey(weights="w"))
    repeats = sf.gam("count ~ x + z", D, family="poisson", weights=D.w.to_numpy())
    trials = sf.gam("cbind(event, w) ~ x + z", D, family="binomial")
    precise = sf.gam("y ~ x + z", D, weights="w")
    for fit, weights in [(survey, D.w), (repeats, D.w), (trials, D.w + D.event), (precise, None)]:
        for options, own in [
            ({}, weights),
            ({"weights": 1}, None),
            ({"weights": "z > 0", "average": D}, D.z > 0),
        ]:
            found = fit.curve("x", 2, **{"average": True, **options})["estimate"].item()
            assert found == pytest.approx(mean_at(fit, D, own, x=2))
    found = survey.curve("x", 2, average=D[:50])["estimate"].item()
    assert found == pytest.approx(mean_at(survey, D[:50], D.w[:50], x=2))
    with pytest.warns(sf.FitWarning, match="lack the survey's weights"):
        survey.curve("x", 2, average=D[["z"]])


def test_given_rows_may_lack_the_variable_and_the_groups():
    fit = sf.gam("count ~ x + z + (1 | id)", D, family="poisson")
    rows = pd.DataFrame({"z": [0, 1, np.nan]})
    with pytest.warns(sf.FitWarning, match="leaves out 1 row"):
        found = fit.curve("x", 2, average=rows, weights=[1, 3, 1])["estimate"].item()
    population = fit.predict(rows[:2].assign(x=2), random_effects=False)
    assert found == pytest.approx(np.average(population, weights=[1, 3]))
    new = rows[:2].assign(id=[3, 99])
    assert fit.curve("x", 2, average=new)["estimate"].item() == pytest.approx(
        mean_at(fit, new, x=2)
    )


def test_a_joined_factor_follows_the_set_one_in_each_row():
    d = D.assign(gh=D.g + D.h)
    fit = sf.gam("count ~ g + h + x:gh", d, family="poisson")
    expected = [mean_at(fit, d, g=g, gh=g + d.h) for g in "abc"]
    assert_allclose(fit.curve("g", average=True)["estimate"], expected)


def test_lags_are_set_together_or_keep_their_own_past():
    d = D.assign(day=np.arange(len(D)))
    fit = sf.gam("count ~ lags(z, 0:3, time=day, k=3) + x", d, family="poisson")
    for name in ("x", "z"):
        expected = fit.predict(d.assign(**{name: 1.5})).mean()
        for rows in (True, d[3:] if name == "z" else d):
            with warnings.catch_warnings(action="ignore", category=sf.FitWarning):
                found = fit.curve(name, 1.5, average=rows)["estimate"].item()
            assert found == pytest.approx(expected)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_an_average_that_reaches_an_empty_cell_is_missing(family):
    d = D[(D.g != "c") | (D.h != "v")]
    with pytest.warns(sf.FitWarning, match="Aliased"):
        fit = sf.gam("count ~ g * h + x", d, family=family)
    with pytest.warns(sf.FitWarning, match="Not estimable.* 1 row"):
        table = fit.curve("g", average=True)
    assert_allclose(table["estimate"], [mean_at(fit, d, g="a"), mean_at(fit, d, g="b"), np.nan])
    assert table["extrapolated"].tolist() == [False, False, True]
    assert fit.curve("x", average=True)["estimate"].notna().all()


def test_an_average_is_marked_where_a_level_with_its_own_curve_has_no_data():
    d = D[(D.h == "u") | (D.x < 3)]
    fit = sf.gam("y ~ x * h", d)
    with pytest.warns(sf.FitWarning, match="Beyond the data of a level: x in 1 row, such as h = v"):
        assert fit.curve("x", [2, 4], average=True)["extrapolated"].tolist() == [False, True]
    assert not fit.curve("x", [2, 4], average=d[d.h == "u"])["extrapolated"].any()


def test_dask_and_saved_fits_give_the_same_averages(risk, tmp_path):
    def ask(fit, rows):
        return fit.slopes("x", [2, 4], by="h", scale="response", average=rows)[RESULTS]

    expected = ask(risk, True)
    parts = dd.from_pandas(D.sort_values("g", ignore_index=True), npartitions=3)
    assert_allclose(ask(risk, parts), expected, rtol=1e-6)
    assert_allclose(ask(sf.gam(risk.formula, parts, family="binomial"), True), expected, rtol=1e-4)
    risk.save(tmp_path / "with", rows=True)
    risk.save(tmp_path / "without", rows=False)
    assert_allclose(ask(sf.load(tmp_path / "with"), True), expected, rtol=1e-6)
    assert_allclose(ask(sf.load(tmp_path / "without"), D), expected, rtol=1e-6)
    with pytest.raises(sf.SplinefitError, match="average=data"):
        ask(sf.load(tmp_path / "without"), True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"average": "yes"}, "True for the training rows"),
        ({"weights": "w"}, "Add average=True"),
        ({"average": True, "weights": "w"}, "give the rows too"),
        ({"average": D, "weights": "z"}, "negative"),
        ({"average": D[:0]}, "No row of average="),
        ({"average": D[["z", "g"]]}, "no column 'h'"),
        ({"average": D.assign(g="new")}, "new"),
    ],
)
def test_bad_rows_and_weights_are_refused(risk, options, message):
    with pytest.raises(sf.SplinefitError, match=message):
        risk.curve("x", **options)
