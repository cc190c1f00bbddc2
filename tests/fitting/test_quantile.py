"""Quantile regression."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import splinefit as sf

FAMILY = sf.Quantile(0.8)


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    x = rng.random(1000)
    error = stats.gamma(3, scale=0.05 + x)
    y = np.sin(6 * x) + error.rvs(random_state=rng)
    return pd.DataFrame({"x": x, "y": y, "truth": np.sin(6 * x) + error.ppf(0.8)})


@pytest.fixture(scope="module")
def fit(data):
    return sf.gam("y ~ s(x)", data, family=FAMILY)


def test_the_band_holds_the_true_quantile_and_follows_the_spread(fit, data):
    band = fit.predictions(data, band="simultaneous")
    assert data.truth.between(band.conf_low, band.conf_high).all()
    narrow, wide = fit.predictions({"x": [0.1, 0.9]}).std_error
    assert wide > 3 * narrow
    assert fit.leverage.sum() == pytest.approx(fit.edf.sum())


def test_the_scores_are_the_pinball_loss_and_the_share_below(fit, data):
    errors = data.y - fit.fittedvalues
    score = fit.score(data).iloc[0]
    assert score.pinball_loss == pytest.approx(np.maximum(0.8 * errors, -0.2 * errors).mean())
    assert score.share_below == pytest.approx(0.8, abs=0.015)
    null = data.y - data.y.quantile(0.8)
    assert fit.null_deviance == pytest.approx(2 * np.maximum(0.8 * null, -0.2 * null).sum(), 1e-4)


def test_a_constant_has_the_asymptotic_error_of_a_sample_quantile():
    y = stats.expon.ppf((np.arange(5000) + 0.5) / 5000)
    found = sf.gam("y ~ 1", {"y": y}, family=FAMILY)
    assert found.params.iloc[0] == pytest.approx(np.log(5), abs=0.005)
    assert found.bse.iloc[0] == pytest.approx(np.sqrt(0.8 * 0.2 / 5000) / 0.2, rel=0.1)


@pytest.mark.parametrize(("times", "plus"), [(1e6, 0), (1e-6, 0), (1, 1e9)])
def test_the_unit_does_not_matter(fit, data, times, plus):
    other = sf.gam("y ~ s(x)", data.assign(y=times * data.y + plus), family=FAMILY)
    assert_allclose((other.fittedvalues - plus) / times, fit.fittedvalues, atol=2e-3)


def test_turning_the_response_over_turns_the_quantile_over(fit, data):
    other = sf.gam("I(-y) ~ s(x)", data, family=sf.Quantile(0.2))
    assert_allclose(-other.fittedvalues, fit.fittedvalues, atol=0.02)


def test_only_the_ratios_of_weights_matter(fit, data):
    other = sf.gam("y ~ s(x)", data, family=FAMILY, weights=np.full(len(data), 1e3))
    assert_allclose(other.predictions(data), fit.predictions(data), atol=1e-3)


def test_weights_move_the_quantile_as_repeats_would():
    y = np.linspace(0, 1, 2000)
    found = sf.gam("y ~ 1", {"y": y}, family=FAMILY, weights=y)
    assert found.params.iloc[0] == pytest.approx(np.sqrt(0.8), abs=0.003)


def test_a_wild_response_barely_moves_it(fit, data):
    wild = data.assign(y=data.y.mask(data.y == data.y.max(), 1e9))
    other, table = sf.gam("y ~ s(x)", wild, family=FAMILY), fit.predictions(data)
    assert (np.abs(other.fittedvalues - table.estimate) < table.std_error).all()


def test_a_level_of_one_row_has_no_false_precision(data):
    found = sf.gam("y ~ s(x) + g", data.assign(g=["b"] + ["a"] * 999), family=FAMILY)
    assert found.bse["g[b]"] > 0.5


@pytest.mark.filterwarnings("ignore::splinefit.FitWarning")
@pytest.mark.parametrize("y", ["I(0 * x + 3)", "I(2 * x)"])
def test_an_exact_line_is_fitted(data, y):
    found = sf.gam(f"{y} ~ s(x)", data, family=FAMILY)
    assert np.abs(found.residuals("response")).max() < 1e-6
    assert found.edf.sum() < 2.1


def test_a_quantile_with_few_rows_beyond_it_is_warned_of(data):
    with pytest.warns(sf.FitWarning, match="rows lie beyond"):
        sf.gam("y ~ x", data, family=sf.Quantile(0.999))


def test_anova_compares_fits_of_one_quantile(fit, data):
    assert sf.anova(sf.gam("y ~ x", data, family=FAMILY), fit).p_value.iloc[1] < 1e-6
    with pytest.raises(sf.SplinefitError, match="differ in family"):
        sf.anova(sf.gam("y ~ x", data, family=sf.Quantile(0.2)), fit)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ s(x)", {"method": "GCV"}, "GCV"),
        ("y ~ s(x)", {"correlation": sf.AR1()}, "cluster="),
        ("y ~ s(x)", {"link": "log"}, "identity"),
        ("y ~ lo(x)", {}, "backfitted"),
        (["y ~ x", "~ x"], {}, "one formula"),
    ],
)
def test_what_is_for_a_mean_is_refused(data, formula, options, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.gam(formula, data, family=FAMILY, **options)


@pytest.mark.parametrize("p", [0, 1, 90, "0.5", [0.1, 0.9], np.nan])
def test_p_is_one_probability(p):
    with pytest.raises(sf.SplinefitError, match="above 0 and below 1"):
        sf.Quantile(p)


@pytest.mark.parametrize(("start", "p"), [(0.5, 0.5), (0.8, 0.9)])
def test_a_response_that_stays_at_zero_does_not_flatten_the_rest(start, p):
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 300)
    y = np.maximum(rng.normal(4 * (x - start), 0.5), 0)
    with pytest.warns(sf.FitWarning, match="hardly varies in part of the data"):
        fit = sf.gam("y ~ s(x)", {"x": x, "y": y}, family=sf.Quantile(p))
    truth = np.maximum(stats.norm.ppf(p, 4 * (x - start), 0.5), 0)
    assert np.abs(fit.fittedvalues - truth).mean() < 0.25 * truth.mean()
    assert np.mean((y < fit.fittedvalues)[truth > 0.2]) == pytest.approx(p, abs=0.06)


def test_a_spread_that_is_only_very_uneven_keeps_its_narrow_bands():
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 300)
    fit = sf.gam("y ~ s(x)", {"x": x, "y": rng.normal(0, np.exp(6 * x))}, family=FAMILY)
    narrow, wide = fit.predictions({"x": [0.1, 0.9]}).std_error
    assert wide > 20 * narrow
