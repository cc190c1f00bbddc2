"""In a balanced design, the exact analysis is that of each group's own mean or slope."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import splinefit as sf

ENDS = ["conf_low", "conf_high"]


def trial(n_groups):
    rng = np.random.default_rng(n_groups)
    ids, t = np.divmod(np.arange(6 * n_groups), 6)
    levels, slopes, dose = rng.normal(size=(3, n_groups))[:, ids]
    y = levels + slopes * (t - 2.5) / 2 + rng.normal(0, 0.5, len(t))
    arm = np.array(list("abc"))[ids % 3]
    return pd.DataFrame({"id": ids, "t": t - 2.5, "arm": arm, "dose": dose, "y": y})


def means_of(data):
    return data.groupby("id").agg({"y": "mean", "arm": "first", "dose": "first"})


@pytest.mark.parametrize("n_groups", [9, 120])
@pytest.mark.parametrize("random", ["(1 | id)", 's(id, bs="re")', "(1 + t || id)"])
def test_what_is_constant_in_groups_is_tested_as_in_the_groups_means(n_groups, random):
    data = trial(n_groups)
    mixed = sf.gam(f"y ~ arm + dose + t + {random}", data)
    exact = sf.gam("y ~ arm + dose", means_of(data))
    found, expected = mixed.summary(), exact.summary()
    assert_allclose(found.coefficients[:4], expected.coefficients, rtol=2e-3, atol=1e-4)
    assert_allclose(found.terms["p_value"][:2], expected.terms["p_value"], rtol=2e-3)
    assert_allclose(mixed.conf_int()[:4], found.coefficients[ENDS][:4])
    assert f"{n_groups - 4}.0 for dose" in " ".join(str(found).split())


@pytest.mark.parametrize(
    "ask",
    [
        lambda fit: fit.contrast("arm")[[*ENDS, "p_value"]],
        lambda fit: fit.curve("dose", [-1, 1])[ENDS],
        lambda fit: fit.curve("dose", [-1, 1], band="simultaneous", smoothing_uncertainty=False)[
            ENDS
        ],
        lambda fit: fit.slopes("dose", [0])[[*ENDS, "p_value"]],
        lambda fit: fit.partial_effect("dose", [-1, 1])[ENDS],
        lambda fit: fit.effects()[["p_overall"]],
    ],
)
def test_so_are_the_answers_to_questions(ask):
    data = trial(9)
    mixed, exact = (
        sf.gam("y ~ arm + dose + (1 | id)", data),
        sf.gam("y ~ arm + dose", means_of(data)),
    )
    assert_allclose(ask(mixed), ask(exact), rtol=0.02, atol=1e-3)


def test_a_slope_beside_random_slopes_is_tested_as_the_groups_own_slopes_are():
    data = trial(9)
    slopes = [np.polyfit(own["t"], own["y"], 1)[0] for _, own in data.groupby("id")]
    found = sf.gam("y ~ t + (1 + t | id)", data).summary().coefficients.loc["t"]
    expected = stats.ttest_1samp(slopes, 0)
    assert found["p_value"] == pytest.approx(expected.pvalue, rel=1e-3)
    assert_allclose(found[ENDS], expected.confidence_interval(), rtol=1e-3)


def test_a_smooth_of_what_is_constant_in_groups_is_tested_as_in_their_means():
    data = trial(15)
    mixed = sf.gam("y ~ s(dose, k=5, lam=6e6) + (1 | id)", data).summary().terms.iloc[0]
    exact = sf.gam("y ~ s(dose, k=5, lam=1e6)", means_of(data)).summary().terms.iloc[0]
    assert mixed["p_value"] == pytest.approx(exact["p_value"], rel=1e-3)


def test_the_order_of_levels_does_not_matter_in_an_unbalanced_design():
    data = trial(9).sample(frac=0.7, random_state=0)
    renamed = data.assign(arm=data["arm"].replace("a", "z"))
    first, second = (sf.gam("y ~ arm * t + (1 + t | id)", own).summary() for own in (data, renamed))
    assert_allclose(*(own.terms.loc[["arm", "arm:t"], "p_value"] for own in (first, second)), 1e-5)


def test_a_new_groups_prediction_interval_has_the_df_of_its_mean_squares():
    data = trial(9)
    groups = data.groupby("id")["y"]
    between, within = groups.mean().var() * (1 + 1 / 9), groups.var().mean() * (1 - 1 / 6)
    df = (between + within) ** 2 / (between**2 / 8 + within**2 / 45)
    found = sf.gam("y ~ 1 + (1 | id)", data).predictions({"id": [99]}, interval="prediction")
    expected = stats.t.ppf(0.975, df) * np.sqrt(between + within)
    assert_allclose(found["pred_high"] - found["estimate"], expected, rtol=0.01)
