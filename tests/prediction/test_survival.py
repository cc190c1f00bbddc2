"""Survival curves, against a direct sum over the risk sets and its numerical derivatives."""

import functools
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf

D = sf.datasets.load("nhefs").query("age > 60").reset_index(drop=True)
D = D.assign(t=np.ceil(D.months / 12), q=(D.quit == "yes") * 1.0, id=D.index % 30, w=D.education)
FORMULA = "Surv(t, death) ~ age + q + q:t + age:q + strata(sex)"
YEARS = np.arange(1.0, 11)


@functools.cache
def fitted(**options):
    return sf.gam(FORMULA, D, family=sf.Cox(ties="breslow"), **options)


def risks(rows, beta):
    """A row a row, and a column a year."""
    age, q = rows.age.to_numpy()[:, None] - 65, rows.q.to_numpy()[:, None]
    return np.exp(beta[0] * age + beta[1] * q + beta[2] * q * YEARS + beta[3] * (age + 65) * q)


def at_risk_and_events(beta, weights=1.0):
    """By stratum and year."""
    strata, t = pd.get_dummies(D.sex).to_numpy().T * weights, D.t.to_numpy()[:, None]
    return strata @ (risks(D, beta) * (t >= YEARS)), strata @ (
        D.death.to_numpy()[:, None] * (t == YEARS)
    )


def curve(rows, beta, events=None, weights=1.0):
    sums, observed = at_risk_and_events(beta, weights)
    hazards = (observed if events is None else events.reshape(2, -1)) / sums
    return np.exp(-np.cumsum(risks(rows, beta) * hazards[(rows.sex == "male") * 1], axis=1)).mean(
        axis=0
    )


def gradient(function, at):
    return (
        np.array([function(at + 1e-6 * own) - function(at - 1e-6 * own) for own in np.eye(len(at))])
        / 2e-6
    )


def area(survival):
    return 1 + survival[:6].sum() + survival[6] / 2


@pytest.mark.parametrize(
    ("options", "answer"),
    [
        ({"data": D[:1], "times": 7.5}, lambda S: S(D[:1])[6]),
        ({"data": D[:9], "times": 3, "average": True}, lambda S: S(D[:9])[2]),
        (
            {
                "times": 5,
                "given": {"q": 1, "age": 70, "sex": "male"},
                "measure": "cumulative_hazard",
            },
            lambda S: -np.log(S(D[:1].assign(q=1, age=70, sex="male"))[4]),
        ),
        (
            {"times": 7.5, "by": "q", "ref": 0, "average": True, "measure": "rmst"},
            lambda S: area(S(D.assign(q=1))) - area(S(D.assign(q=0))),
        ),
        (
            {"times": 5, "by": "sex", "ref": "male", "average": D[:50], "measure": "risk"},
            lambda S: (S(D[:50].assign(sex="male")) - S(D[:50].assign(sex="female")))[4],
        ),
        (
            {
                "times": 5,
                "along": "age",
                "at": 70,
                "ref": 62,
                "average": True,
                "exponentiate": True,
            },
            lambda S: (S(D.assign(age=70)) / S(D.assign(age=62)))[4],
        ),
    ],
)
def test_an_answer_and_its_error_from_the_coefficients_and_the_events(options, answer):
    fit, beta = fitted(), fitted().params.to_numpy()
    events = at_risk_and_events(beta)[1].ravel()
    of_beta = gradient(lambda own: answer(lambda rows: curve(rows, own)), beta)
    of_events = gradient(lambda own: answer(lambda rows: curve(rows, beta, own)), events)
    error = np.sqrt(of_beta @ fit.cov_params() @ of_beta + of_events**2 @ events)
    (row,) = fit.survival(**options).itertuples()
    assert row.estimate == pytest.approx(answer(lambda rows: curve(rows, beta)))
    assert row.std_error == pytest.approx(error, rel=1e-5)
    assert row.conf_low < row.estimate < row.conf_high


def test_a_robust_error_is_that_of_the_clusters_influences(reloaded):
    formula, data = "Surv(t, death) ~ age + strata(sex)", D.assign(id=D.index % 8)

    def answer(weights):
        return sf.gam(formula, data, weights=weights[data.id]).survival(D[:1], 6)["estimate"].item()

    steps = 1 + 1e-4 * np.eye(8)
    influences = (np.array(list(map(answer, steps))) - answer(np.ones(8))) / 1e-4
    with pytest.warns(sf.FitWarning, match="only 8 clusters"):
        fit = reloaded(sf.gam(formula, data, cluster="id"))
    assert fit.survival(D[:1], 6)["std_error"].item() == pytest.approx(
        np.linalg.norm(influences), rel=1e-3
    )


def test_very_many_event_times_are_gathered_with_little_loss():
    rng, n = np.random.default_rng(0), 3000
    data = {
        "x": (x := rng.normal(size=n)),
        "t": rng.exponential(np.exp(-x)),
        "e": rng.random(n) < 0.8,
    }
    exact = sf.gam("Surv(t, e) ~ x", data).survival(
        {"x": [1]}, times := np.append(0, np.sort(data["t"])[:1800])
    )
    with patch("splinefit.fitting.coupled.baseline._MOST_MEANS", 600):
        fit = sf.gam("Surv(t, e) ~ x", data)
        assert_allclose(fit.survival({"x": [1]}, times)["std_error"], exact["std_error"], rtol=1e-3)
    found = fit.survival({"x": [1]}, times[-1], measure="rmst")["estimate"].item()
    assert found == pytest.approx(np.diff(times) @ exact["estimate"][:-1], rel=1e-5)


def test_the_table_and_its_plot():
    rows = D[:3].assign(age=[62, np.nan, 70]).set_axis(list("abc"))
    with pytest.warns(sf.FitWarning, match="past the end of follow-up, which is at 10"):
        table = fitted().survival(rows, times=[11, 0, 4])
    assert list(table.index) == list("aaabbbccc")
    assert list(table["time"]) == [11, 0, 4] * 3
    assert list(table["estimate"].notna()) == [0, 1, 1, 0, 0, 0, 0, 1, 1]
    assert list(table.iloc[1][["estimate", "std_error", "conf_low", "conf_high"]]) == [1, 0, 1, 1]
    pointwise, whole = (
        fitted().survival(by="q", band=own) for own in ("pointwise", "simultaneous")
    )
    assert (whole["conf_low"] < pointwise["conf_low"])[whole["time"] > 0].all()
    line = sf.plot(pointwise).axes[0].lines[0]
    assert line.get_drawstyle() == "steps-post"
    assert_allclose(line.get_ydata(), pointwise["estimate"][:11])
    assert len(fitted().check().plot().axes) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"times": -1}, "numbers from 0"),
        ({"along": "age"}, "by what time"),
        ({"by": "agee"}, "no predictor 'agee'"),
        ({"data": D, "by": "q"}, "Leave out data"),
        ({"ref": 0}, "by='arm', ref='placebo'"),
        ({"data": D.assign(sex="other")}, "other"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(sf.SplinefitError, match=message):
        fitted().survival(**options)
