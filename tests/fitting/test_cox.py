"""Cox models and conditional logistic regression, against R's survival package."""

import functools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf

D = sf.datasets.load("nhefs").query("age > 50").reset_index(drop=True)
D = D.assign(w=0.5 + D.education / 3, entry=np.minimum(D.cigarettes, D.months - 1))
D = D.assign(id=D.index % 40, set=D.index // 7)
WHOLE = "Surv(entry, months, death) ~ ns(age, 3) + quit + strata(sex) + offset(bmi / 50)"
PLAIN = "Surv(months, death) ~ age + quit"
TIES = ["efron", "breslow"]


@pytest.fixture(scope="module")
def r(r_values):
    return r_values("survival")


@functools.cache
def whole(ties):
    return sf.gam(WHOLE, D, family=sf.Cox(ties=ties), weights="w")


def assert_estimates(fit, expected):
    assert_allclose(fit.params, expected["params"], atol=1e-6)
    assert_allclose(fit.bse, expected["bse"], rtol=1e-5)


@pytest.mark.parametrize("ties", TIES)
def test_a_fit_with_late_entry_strata_weights_and_an_offset_is_coxphs(r, ties):
    fit, expected = whole(ties), r[ties]
    assert_estimates(fit, expected)
    assert_allclose([fit.llf, fit.bic], [expected["llf"], expected["bic"]])
    assert f"concordance {expected['concordance']:.3f}" in str(fit.summary())
    assert f"{D.death.sum()}, in a person-time of {(D.months - D.entry).sum():,}" in str(
        fit.summary()
    )
    for kind in ("martingale", "deviance"):
        assert_allclose(fit.residuals(kind)[:30], expected[kind], atol=1e-7)
    schoenfeld = fit.residuals("schoenfeld")
    assert schoenfeld.index.equals(D.index[D.death == 1])
    assert_allclose(schoenfeld.abs().sum(), expected["schoenfeld"], rtol=1e-6)
    from_zero = fit.refit(formula=WHOLE.replace("entry, ", ""))
    tests = from_zero.check().table.query("check == 'proportional hazards'")
    assert_allclose(tests["p_value"], expected["zph"], rtol=1e-5)


@pytest.mark.parametrize("ties", TIES)
def test_survival_is_survfits(r, ties):
    table = whole(ties).survival(D[:4], times=[24, 60, 120])
    assert_allclose(table["estimate"], r[ties]["survival"], rtol=1e-6)
    assert_allclose(table["std_error"], r[ties]["errors"], rtol=1e-5)
    assert_allclose(whole(ties).survival(D[:4], 120, measure="rmst")["estimate"], r[ties]["area"])


def test_clusters_and_surveys(r):
    assert_estimates(sf.gam(PLAIN, D, cluster="id"), r["clustered"])
    survey = sf.Survey(weights="w", clusters="id", strata="sex")
    assert_estimates(sf.gam(PLAIN, D, survey=survey, family=sf.Cox(ties="breslow")), r["survey"])


def test_smooths_and_frailties_are_mgcvs(r):
    formula = "Surv(months, death) ~ s(bmi) + age + (1 | age %% 6)"
    fit = sf.gam(formula, D, family=sf.Cox(ties="breslow"))
    assert fit.edf.sum() == pytest.approx(r["smooth"]["edf"], abs=0.05)
    assert fit.params["age"] == pytest.approx(r["smooth"]["age"], abs=1e-4)


def test_sets_with_several_cases_have_the_exact_conditional_likelihood(r):
    fit = sf.gam("death ~ ns(age, 2) + quit + strata(set)", D, family="binomial")
    assert_estimates(fit, r["matched"])
    assert "log odds ratios" in str(fit.summary())


def test_a_term_of_the_time_is_evaluated_at_each_event(r):
    fit = sf.gam("Surv(months, death) ~ age + bmi + bmi:log(months)", D[:150])
    assert_estimates(fit, r["varying"])
    assert "is evaluated at each event time" in str(fit.summary())
    assert fit.score(D[:150])["c_index"].item() == pytest.approx(r["varying"]["concordance"])
    assert set(fit.effects()["variable"]) == {"age", "bmi"}
    with pytest.raises(sf.SplinefitError, match="two times cannot be compared"):
        fit.contrast("months")


def test_comparing_and_scoring(r):
    small, large = (
        sf.gam(f"Surv(months, death) ~ age{more}", D) for more in ("", " + sex + ns(bmi, 2)")
    )
    assert sf.anova(small, large)["statistic"].iloc[1] == pytest.approx(r["anova"])
    assert_allclose(large.drop1()["statistic"], r["drop1"], rtol=1e-6)
    assert list(sf.gam(PLAIN + " + strata(sex)", D).step().edf.index) == ["age"]
    scores = sf.gam(PLAIN, D[::2]).score(D[1::2]).iloc[0]
    assert_allclose(scores[list(r["score"])], list(r["score"].values()), rtol=1e-6)
    table = sf.cross_validate(PLAIN, D, folds="loo", groups=D.index % 2)
    assert table["error"].item() == pytest.approx(r["folds"])
    assert 0.55 < table["c_index"].item() < 0.75
    for other in (small.refit(family=sf.Cox(ties="breslow")), whole("efron")):
        with pytest.raises(sf.SplinefitError, match=r"ties differently|different times or strata"):
            sf.anova(other, large)


def test_what_the_strata_absorb_has_no_estimate_and_changes_no_answer():
    fit = sf.gam(PLAIN + " + strata(sex)", D)
    with pytest.warns(sf.FitWarning, match=r"cannot tell 'sex\[male\]'"):
        both = sf.gam(PLAIN + " + sex + strata(sex)", D)
    assert_allclose(both.score(D), fit.score(D))
    assert_allclose(*(own.survival(D[:9], 60)["conf_low"] for own in (both, fit)), rtol=1e-6)


@pytest.mark.parametrize(
    "response",
    ["months, death + 1", "months, death == 1", 'months, status == "dead"', "lasted, event=death"],
)
def test_every_way_to_write_the_outcome(response):
    data = D.assign(
        status=np.where(D.death, "dead", "alive"), lasted=pd.to_timedelta(D.months, "D")
    )
    fit = sf.gam(f"Surv({response}) ~ age + quit", data.sample(frac=1, random_state=0))
    assert_allclose(fit.params, sf.gam(PLAIN, D).params)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("Surv(months, sex) ~ age", {}, r'Surv\(time, status == "dead"\)'),
        ("Surv(months, education) ~ age", {}, r"Surv\(months, education == 5\)"),
        ("Surv(months - 2, death) ~ age", {}, "negative in 1 row"),
        ("Surv(entry + 1, months, death) ~ age", {}, r"not after entry \+ 1 in \d+ rows"),
        ("Surv(months, age > 200) ~ age", {}, "no events"),
        ("Surv(months, death) ~ s(months)", {}, "depends on the time alone"),
        ("Surv(months, death) ~ age + strata(months > 50)", {}, "gives away the outcome"),
        ("Surv(months, death) ~ lo(age)", {}, "backfitted"),
        ('Surv(months, death) ~ s(bmi, set, bs="fs", k=30)', {}, "dense"),
        (PLAIN, {"family": "poisson"}, "selects the Cox model"),
        (PLAIN, {"correlation": sf.AR1()}, "no errors for correlation="),
        ("months ~ age", {"family": sf.Cox()}, r"Write Surv\(time, event\)"),
        ("months ~ age + strata(sex)", {}, "matched sets"),
        ("death ~ age + strata(death)", {"family": "binomial"}, "both a case and a control"),
    ],
)
@pytest.mark.filterwarnings("ignore::splinefit.FitWarning")
def test_refusals(formula, options, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.gam(formula, D, **options)


def test_a_dask_frame_is_refused():
    import dask.dataframe as dd

    with pytest.raises(sf.SplinefitError, match="whole risk set"):
        sf.gam(PLAIN, dd.from_pandas(D, npartitions=2))


def test_a_level_or_stratum_with_no_events_is_named():
    data = D.assign(g=np.where((D.death == 0) & (D.id < 4), "spared", D.sex))
    for term in ("g", "strata(g)"):
        with pytest.warns(sf.FitWarning, match="spared"):
            fit = sf.gam(f"{PLAIN} + {term}", data)
        without = sf.gam(f"{PLAIN} + {term}", data[data.g != "spared"])
        assert fit.params["age"] == pytest.approx(without.params["age"], rel=1e-5)


def test_a_column_that_puts_the_events_in_order_is_named():
    data = D.assign(t=D.months + D.index / 1000).eval("leak = -t.rank()")
    with pytest.warns(sf.FitWarning) as caught:
        sf.gam("Surv(t, death) ~ age + leak", data)
    assert any("leak puts the events" in str(own.message) for own in caught)


def test_the_remedy_for_an_effect_that_fades_mends_it(tmp_path):
    rng, n = np.random.default_rng(0), 600
    treated, first, later = rng.random(n) < 0.5, *rng.exponential(size=(2, n))
    first *= np.where(treated, 4, 1)
    time = np.where(first < 0.5, first, 0.5 + later).round(1) + 0.1
    data = {"t": time, "arm": np.where(treated, "b", "a"), "x": rng.normal(size=n)}
    (finding,) = sf.gam("Surv(t) ~ arm + x", data).check().findings.itertuples()
    assert (finding.check, finding.term) == ("proportional hazards", "arm")
    assert "strata(arm)" in finding.remedy
    assert "s(t, by=arm)" in finding.remedy
    mended = sf.gam("Surv(t) ~ arm + x + s(t, by=arm)", data)
    assert mended.check().findings.empty
    early, late = mended.difference("t", [0.2, 1.5], by="arm").itertuples()
    assert early.estimate < -0.7  # the true step from -1.4 to 0 is smoothed
    assert abs(late.estimate) < 0.4
    mended.report(tmp_path / "report.md")
    methods = " ".join((tmp_path / "report.md").read_text(encoding="utf-8").split())
    assert "by a Cox model, with Efron's method for ties" in methods
    assert "There were 600 events" in methods
