"""A few of the random models of tests/benchmarks/combinations.py, and some that once failed."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf


@pytest.mark.parametrize("seed", range(8))
def test_a_random_model_gives_consistent_answers_or_refuses(seed, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    from combinations import outcomes

    for error in outcomes(seed, slow_share=0).values():
        if not isinstance(error, sf.SplinefitError | None):
            raise error


def counts(seed, n, rows_a_group, zeros):
    rng, ids = np.random.default_rng(seed), np.arange(n) // rows_a_group
    x = rng.uniform(size=n)
    y = rng.poisson(np.exp(1 + x + rng.normal(0, 0.5, n)[ids])) * (rng.uniform(size=n) > zeros)
    return pd.DataFrame({"x": x, "id": ids, "y": y})


def test_groups_of_zeros_count_in_the_test_of_a_zero_inflated_random_effect():
    data = counts(0, 300, 2, zeros=0.25)
    assert (data.groupby("id").y.max() == 0).any()
    fit = sf.gam("y ~ x + (1 | id)", data, family="zero_inflated_poisson")
    assert fit.leverage.between(0, 1).all()
    terms = fit.summary().terms
    assert terms.loc["(1 | id)", "ref_df"] == 150 - 1
    assert terms.loc["(1 | id)", "p_value"] < 1e-6


def test_a_cox_model_with_one_event_time_solves_efrons_equation():
    data = counts(0, 80, 1, zeros=0.5).assign(days=3.0, dead=lambda own: own.y > 0)
    efron = sf.gam("Surv(days, dead) ~ x", data)
    risks, dead = efron.predict(data), data.dead
    shares = 1 - np.outer(np.arange(dead.sum()) / dead.sum(), dead)
    means = shares @ (risks * data.x) / (shares @ risks)
    assert_allclose(means.sum(), data.x[dead].sum(), rtol=1e-6)


def test_a_difference_of_relative_hazards_is_told_from_one_of_risks():
    fit = sf.gam("Surv(y + 1, id % 3 > 0) ~ x", counts(0, 80, 1, zeros=0))
    with pytest.warns(sf.FitWarning, match="not a difference in risk. Use survival"):
        fit.contrast("x", 0.6, 0.3, scale="response", average=True)
    with pytest.raises(sf.SplinefitError, match="gives a relative hazard"):
        fit.predictions({"x": [0.5]}, interval="prediction")


@pytest.mark.parametrize("family", ["box_cox_normal", sf.Quantile(0.7)])
def test_a_spread_needs_more_rows_than_coefficients(family):
    with pytest.raises(sf.SplinefitError, match="19 coefficients for 15 rows"):
        sf.gam("I(y + 1) ~ s(x) + s(id)", counts(0, 15, 1, zeros=0), family=family)
