"""Scores of discrimination and calibration, and their correction for optimism."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import splinefit as sf

pytestmark = pytest.mark.filterwarnings("ignore:Beyond the training range")

LINE = ["calibration_intercept", "calibration_slope"]
LOGISTIC = "origin > 1 ~ rcs(weight, 4) + rcs(mpg, 3) + acceleration + year"


@pytest.fixture(scope="module")
def cars():
    auto = sf.datasets.load("auto")
    return auto[::3], auto.drop(auto.index[::3])


@pytest.fixture(scope="module")
def people():
    rng, n = np.random.default_rng(0), 120
    ids = np.arange(n) // 4
    data = pd.DataFrame({"x": rng.random(n), "z": rng.random(n), "id": ids, "t": np.arange(n) % 4})
    return data.assign(y=np.sin(4 * data.x) + rng.normal(size=30)[ids] + rng.normal(0, 0.3, n))


def test_held_out_scores_are_those_of_rms(cars, r_values):
    (train, test), want = cars, r_values("validation")
    found = sf.gam(LOGISTIC, train, family="binomial").score(test).iloc[0]
    assert_allclose(found[["c_index", "brier", *LINE]], [*want["held_out"].values()], rtol=1e-4)
    counts = sf.gam("cylinders ~ weight + year", train, family="poisson").score(test)
    assert_allclose(counts[LINE].iloc[0], want["poisson_line"], rtol=1e-6)
    assert "c_index" not in counts


def test_trials_are_scored_as_their_outcomes_are(cars):
    rows = cars[1].assign(yes=lambda d: d.origin > 1)
    table = rows.groupby("cylinders").yes.agg(["sum", "size"]).reset_index()
    names = ["c_index", "brier", *LINE]
    single = sf.gam("yes ~ cylinders", rows[:150], family="binomial")
    first = rows[:150].groupby("cylinders").yes.agg(["sum", "size"]).reset_index()
    grouped = sf.gam("cbind(sum, size - sum) ~ cylinders", first, family="binomial")
    assert_allclose(grouped.score(table)[names], single.score(rows)[names], rtol=1e-5)
    risk = single.predict(rows).round(9).to_numpy()
    pairs = np.sign(risk[rows.yes][:, None] - risk[~rows.yes])
    assert single.score(rows).c_index.item() == pytest.approx((1 + pairs.mean()) / 2)


def test_scores_that_the_rows_do_not_determine_are_missing(cars):
    fit = sf.gam("origin > 1 ~ weight", cars[0], family="binomial")
    one_class = fit.score({"weight": [2000, 3000, 4000], "origin": 1}).iloc[0]
    separated = fit.score({"weight": [2000, 3000, 4000], "origin": [2, 1, 1]}).iloc[0]
    assert one_class[["c_index", *LINE]].isna().all()
    assert separated.c_index == 1
    assert separated[LINE].isna().all()


def test_a_calibration_curve_finds_how_the_predictions_are_wrong():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 3000)
    fit = sf.gam("y ~ x", {"x": x, "y": rng.random(3000) < special.expit(x)}, family="binomial")
    held_out = {"x": x, "y": rng.random(3000) < special.expit(x + np.sin(2 * x))}
    table = fit.calibration(held_out, band="simultaneous")
    at = (special.logit(table.predicted) - fit.params.iloc[0]) / fit.params.iloc[1]
    assert special.expit(at + np.sin(2 * at)).between(table.conf_low, table.conf_high).all()
    assert table.predicted.between(table.conf_low, table.conf_high).mean() < 0.5
    own = fit.calibration(band="simultaneous")
    assert own.predicted.between(own.conf_low, own.conf_high).all()
    x, y = sf.plot(table).axes[0].lines[-1].get_data()
    assert_allclose([x, y], [table.predicted.iloc[[0, -1]]] * 2)


def test_few_predictions_each_have_their_observed_mean(cars):
    train, test = cars
    table = sf.gam("cylinders ~ C(origin)", train, family="poisson").calibration(test)
    means = pd.DataFrame([own.groupby("origin").cylinders.mean() for own in cars]).T.to_numpy()
    assert_allclose(table[["predicted", "estimate"]], means[means[:, 0].argsort()], rtol=1e-6)
    classes = sf.gam("origin ~ 1", train, family="multinomial").calibration(test)
    assert classes["class"].tolist() == [1, 2, 3]
    assert_allclose(classes.estimate, test.origin.value_counts(normalize=True).sort_index(), 1e-5)


def test_a_median_is_calibrated_as_a_median():
    rng = np.random.default_rng(0)
    x = rng.random(1500)
    y = np.exp(x + rng.normal(0, 0.6, 1500))  # whose mean is 20% above its median
    fit = sf.gam("y ~ x", {"x": x, "y": y}, family="box_cox_normal", link="log")
    table = fit.calibration({"x": x, "y": 2 * y})[20:80]
    assert_allclose(table.estimate, 2 * table.predicted, rtol=0.06)
    line = fit.score({"x": x, "y": 2 * y})[LINE].iloc[0]
    assert_allclose(line, [np.log(2), 1], atol=1e-4)


def test_the_band_of_new_groups_allows_for_them(people):
    fit, new = sf.gam("y ~ 1 + (1 | id)", people), people.assign(id=people.id + 99)
    want = people.groupby("id").y.mean().sem()
    assert fit.calibration(new).std_error.item() == pytest.approx(want)
    assert fit.calibration(random_effects=False).std_error.item() == pytest.approx(want)
    with pytest.warns(sf.FitWarning, match="too narrow"):
        fit.calibration(people[["y"]], random_effects=False)


def test_a_cox_model_is_calibrated_against_censored_times():
    rng = np.random.default_rng(0)

    def followed(power):
        x, site, end = rng.uniform(-1, 1, 1500), rng.integers(2, size=1500), rng.uniform(0, 3, 1500)
        time = rng.exponential(1 / (np.exp(x + site) / 2) ** power)
        return pd.DataFrame({"x": x, "site": site, "time": np.fmin(time, end), "dead": time < end})

    fit = sf.gam("Surv(time, dead) ~ x + strata(site)", followed(1))
    table = fit.calibration(followed(0.5), time=1, band="simultaneous")
    truth = 1 - np.exp(-np.sqrt(-np.log(1 - table.predicted)))
    assert_allclose(table.estimate, truth, atol=0.05)
    own = fit.calibration(time=1)
    assert_allclose(own.estimate, own.predicted, atol=0.03)
    for time, message in [(None, "time=365"), (0, "before the fit's first event")]:
        with pytest.raises(sf.SplinefitError, match=message):
            fit.calibration(time=time)


def test_matched_sets_are_drawn_whole(people):
    def refit(rows):
        return sf.gam("z > 0.5 ~ x + t + strata(id)", rows, family="binomial")

    table = refit(people).validate(resamples=1, seed=2)
    assert_allclose(table.optimism, by_hand(refit, people, people.id, seed=2), atol=1e-7)
    with pytest.raises(sf.SplinefitError, match="splits some matched sets"):
        refit(people).validate(groups=range(120))


class Replay(np.random.Generator):
    """Gives R's resamples in turn."""

    def __init__(self, rows):
        super().__init__(np.random.PCG64())
        self.rows = iter(np.array(rows) - 1)

    def integers(self, *arguments, **options):
        return next(self.rows)


def test_the_optimism_is_that_of_rms_on_the_same_resamples(cars, r_values):
    """rms does not learn its knots again, so they are given."""
    train, of_rms = cars[0], r_values("validation")
    knots = {
        name: train[name].quantile([0.05, 0.35, 0.65, 0.95]) for name in ("weight", "horsepower")
    }
    context = {"a": [*knots["weight"]], "b": [*knots["horsepower"]]}
    context["c"] = [*train.mpg.quantile([0.1, 0.5, 0.9])]

    def validated(formula, family, want):
        fit = sf.gam(formula, train, family=family, context=context)
        return fit.validate(resamples=10, seed=Replay(want["rows"])), want["optimism"]

    formula = "origin > 1 ~ rcs(weight, a) + rcs(mpg, c) + acceleration + year"
    table, want = validated(formula, "binomial", of_rms["logistic"])
    assert table.apparent.c_index == pytest.approx((1 + of_rms["logistic"]["apparent"]["Dxy"]) / 2)
    assert_allclose(
        table.optimism[["c_index", "brier", *LINE]],
        [want["Dxy"] / 2, want["B"], want["Intercept"], want["Slope"]],
        atol=1e-4,
    )
    formula = "mpg ~ rcs(weight, a) + rcs(horsepower, b) + year"
    table, want = validated(formula, "gaussian", of_rms["linear"])
    assert_allclose(
        table.optimism[["mean_deviance", *LINE]], [want["MSE"], want["Intercept"], want["Slope"]]
    )


def by_hand(refit, data, units, seed):
    """One resample, in which each copy of a unit is a new id."""
    drawn = np.random.default_rng(seed).integers(units.nunique(), size=units.nunique())
    rows = pd.concat([data[units == unit].assign(id=copy) for copy, unit in enumerate(drawn)])
    trial = refit(rows)
    return (trial.score(rows) - trial.score(data.assign(id=-1 - data.id))).iloc[0, 1:]


@pytest.mark.parametrize(
    ("formula", "options", "what"),
    [
        ("y ~ s(x, k=5) + ns(z, 3)", {}, "120 rows"),
        ("y ~ s(x, k=5) + (1 | id)", {}, "30 groups of id"),
        ('y ~ x + s(factor(id), bs="re") + (1 | t)', {}, "30 groups of factor(id)"),
        ("y ~ s(x, k=5)", {"cluster": "id"}, "30 groups of id"),
        ("y ~ x", {"correlation": sf.AR1(time="t", by="id")}, "30 groups of id"),
        ("y ~ x", {"correlation": sf.AR1(by="id"), "weights": "1 + z"}, "30 groups of id"),
    ],
)
def test_a_resample_repeats_the_whole_fit(people, formula, options, what):
    fit = sf.gam(formula, people, **options)
    units = people.index.to_series() if "rows" in what else people.id
    want = by_hand(lambda rows: sf.gam(formula, rows, **options), people, units, seed=3)
    table = fit.validate(resamples=1, seed=3)
    assert table.columns.name == f"1 resample of {what}"
    assert_allclose(table.apparent, fit.score(people).iloc[0, 1:], atol=1e-9)
    assert_allclose(table.optimism, want, atol=1e-5)
    assert_allclose(table.corrected, table.apparent - table.optimism)


def test_a_resample_repeats_a_stepwise_search(people, reloaded):
    def search(rows):
        return sf.gam("y ~ x", rows).step(scope="~ . + z + t + I(x^2) + I(z^2)", data=rows)

    fit = search(people)
    want = by_hand(search, people, people.id, seed=1)
    assert_allclose(fit.validate(resamples=1, groups="id", seed=1).optimism, want, atol=1e-8)
    with pytest.warns(sf.FitWarning, match="does not hold its stepwise search"):
        reloaded(fit, rows=True).validate(resamples=1)


def test_a_table_of_frequencies_has_the_optimism_of_its_rows(cars):
    rows = cars[1][["year"]].assign(yes=cars[1].origin > 1)
    tallied = rows.value_counts().reset_index()
    fit = sf.gam("yes ~ poly(year, 3)", tallied, family="binomial", weights="count")
    table = fit.validate(resamples=25)
    assert table.columns.name == "25 resamples of 261 observations"
    # That of a least-squares fit is twice its parameters, times the variance, over the rows.
    assert table.optimism.brier == pytest.approx(-2 * 4 * table.apparent.brier / 261, abs=0.005)


def test_a_survey_gives_one_of_each_two_clusters_twice_its_weight(people):
    data = people.assign(stratum=people.id // 2, psu=people.id % 2, w=1000 * (1 + people.z))
    fit = sf.gam("y ~ x", data, survey=sf.Survey(weights="w", clusters="psu", strata="stratum"))
    half = data[data.psu == np.random.default_rng(0).integers(np.full(15, 2))[data.stratum]]
    trial = sf.gam("y ~ x", half, weights="w")
    want = trial.score(half).rmse.item() - trial.score(data).rmse.item()
    assert fit.validate(resamples=1).optimism.rmse == pytest.approx(want)


def test_rows_that_a_resample_cannot_predict_are_counted(people):
    fit = sf.gam("y ~ x + g", people.assign(g=["rare"] + ["a", "b"] * 59 + ["a"]))
    with pytest.warns(sf.FitWarning, match=r"of the 8 resamples lack 'g\[rare\]'.*up to 1 row"):
        assert fit.validate(resamples=8).notna().all(axis=None)


def test_what_cannot_be_resampled_is_refused(people, reloaded):
    series = sf.gam("y ~ x", people, correlation=sf.AR1())
    for call, message in [
        (series.validate, "one series.*groups="),
        (lambda: series.validate(groups=np.zeros(120)), "one group"),
        (lambda: series.validate(groups=people.id.where(people.t > 0)), "missing in 30 rows"),
        (lambda: series.validate(resamples=0), "resamples"),
        (reloaded(series).validate, "saved without"),
        (sf.gam("y ~ poly(x, 9)", people[:12]).validate, "not most resamples"),
    ]:
        with pytest.raises(sf.SplinefitError, match=message):
            call()
    assert series.validate(resamples=2, groups=people.id // 2).notna().all(axis=None)
