"""AR(1) errors: the order and the steps of the series, the algebra, and what is refused."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import signal, stats

import splinefit as sf

WITHIN = sf.AR1(time="t", by="id")


def panel(n_series=6, length=30, rho=0.6, seed=0):
    rng, n = np.random.default_rng(seed), n_series * length
    errors = signal.lfilter([1], [1, -rho], rng.normal(size=(n_series, length + 20)))[:, 20:]
    x = rng.random(n)
    return pd.DataFrame({"id": np.arange(n) // length, "t": np.arange(n) % length, "x": x}).assign(
        y=2 * np.sin(4 * x) + errors.ravel(), w=rng.uniform(0.5, 2, n)
    )


def with_gaps(data):
    return data[np.random.default_rng(1).random(len(data)) < 0.8]


def fitted(data, formula="y ~ x", **given):
    return sf.gam(formula, data, correlation=sf.AR1(**{"time": "t", "by": "id", **given}))


def assert_same(fit, other):
    assert fit.correlation.rho == pytest.approx(other.correlation.rho, abs=2e-4)
    assert_allclose(fit.params, other.params, atol=1e-3)
    assert_allclose(fit.bse, other.bse, rtol=1e-3)


def correlations(data, rho):
    t, ids = data.t.to_numpy(), data.id.to_numpy()
    return (ids[:, None] == ids) * rho ** np.abs(t[:, None] - t)


@pytest.mark.parametrize("rho", [0.7, -0.5])
def test_it_is_generalized_least_squares_with_the_whole_matrix(rho):
    data = with_gaps(panel()).sample(frac=1, random_state=0)
    fit = sf.gam("y ~ x + t", data, weights="w", correlation=sf.AR1(time="t", by="id", rho=rho))
    X, w = np.column_stack([np.ones(len(data)), data.x, data.t]), data.w.to_numpy()
    covariance = correlations(data, rho) / np.sqrt(np.outer(w, w))
    precision = np.linalg.inv(covariance)
    V = np.linalg.inv(X.T @ precision @ X)
    hat = X @ V @ X.T @ precision
    residuals = data.y - hat @ data.y
    squares = residuals @ precision @ residuals
    assert_allclose(fit.fittedvalues, hat @ data.y)
    assert_allclose(fit.cov_params(), V * squares / (len(data) - 3))
    order = np.argsort(data.index)
    whitened = np.linalg.solve(np.linalg.cholesky(covariance[order][:, order]), X[order])
    assert_allclose(fit.leverage.sort_index(), (whitened @ V @ whitened.T).diagonal())
    assert (fit.residuals("whitened") ** 2).sum() == pytest.approx(squares)
    normal = stats.multivariate_normal(cov=covariance * squares / len(data))
    assert fit.llf == pytest.approx(normal.logpdf(residuals))
    table = fit.predictions(data[:3], interval="prediction", weights=1)
    spread = np.sqrt(fit.scale + table["std_error"] ** 2) * stats.t.ppf(0.975, fit.df_resid)
    assert_allclose(table["pred_high"] - table["estimate"], spread)
    assert_allclose(fit.drop1()["statistic"], ((fit.params / fit.bse) ** 2)[1:])


def test_shuffled_rows_give_the_same_fit_and_their_own_residuals():
    data = with_gaps(panel())
    fit, shuffled = (
        fitted(data, "y ~ s(x)"),
        fitted(data.sample(frac=1, random_state=0), "y ~ s(x)"),
    )
    assert_same(shuffled, fit)
    assert_allclose(
        shuffled.residuals("whitened")[data.index], fit.residuals("whitened"), atol=1e-3
    )


def test_a_row_that_is_dropped_or_has_no_weight_is_a_gap():
    data = panel().sort_values(["t", "id"])
    is_kept = data.index.isin(with_gaps(data).index)
    expected = fitted(data[is_kept])
    assert_same(fitted(data.assign(x=data.x.where(is_kept)), time=None), expected)
    assert_same(sf.gam("y ~ x", data, weights=is_kept * 1, correlation=sf.AR1(by="id")), expected)


@pytest.mark.parametrize(
    ("times", "step"),
    [
        (pd.date_range("2020-02-20", periods=30), "1 day"),
        (pd.date_range("2020-03-20", periods=30, tz="Europe/Paris"), "1 day"),
        (pd.date_range("2020-03-28 20:00", periods=30, freq="h", tz="Europe/Paris"), "1 hour"),
        (pd.date_range("2020-01-01", periods=30, freq="250ms"), "0.25 seconds"),
        (pd.date_range("2020-01-01", periods=30, freq="W"), "7 days"),
        (pd.date_range("2020-01-01", periods=30, freq="MS"), "1 month"),
        (pd.date_range("2020-01-01", periods=30, freq="ME"), "1 month"),
        (pd.date_range("2020-01-01", periods=30, freq="QE"), "3 months"),
        (pd.date_range("1990-01-01", periods=30, freq="YS"), "1 year"),
        (2020 + np.arange(30) / 12, "0.0833333"),
        (np.arange(30) * 0.1, "0.1"),
    ],
)
def test_a_step_is_the_commonest_gap_of_the_calendar(times, step):
    data = with_gaps(panel(rho=-0.5))
    fit = fitted(data.assign(t=times[data.t]))
    assert fit.correlation.step == step
    assert f"at a step of {step}," in str(fit.summary())
    assert_same(fit, fitted(data))


@pytest.mark.parametrize("unit", [2, 86400])
def test_a_step_of_whole_numbers_is_one(unit):
    data = with_gaps(panel())
    fit, expected = fitted(data.assign(t=data.t * unit)), fitted(data).correlation
    assert fit.correlation.rho**unit == pytest.approx(expected.rho, abs=2e-4)
    assert_allclose(np.power(fit.correlation.conf_int(), unit), expected.conf_int(), atol=2e-3)


def test_with_gaps_that_are_not_whole_steps_rho_is_not_negative():
    data = panel(rho=-0.5)
    data["t"] += 0.25 * (data.t == 7)
    fit = fitted(data)
    assert (fit.correlation.rho, fit.correlation.conf_int()[0]) == (0, 0)
    assert "look independent" in fit.notes[0]
    assert_allclose(fit.params, sf.gam("y ~ x", data).params)
    with pytest.raises(sf.SplinefitError, match="not whole steps of 1"):
        fitted(data, rho=-0.5)


@pytest.mark.parametrize("level", [0.8, 0.95, 0.99])
def test_the_interval_is_where_the_likelihood_ratio_test_rejects(level):
    fit = sf.gam("y ~ x", panel(2, 25, rho=0.8), method="ML", correlation=WITHIN)
    for end in fit.correlation.conf_int(level=level):
        test = sf.anova(fit.refit(correlation=sf.AR1(time="t", by="id", rho=end)), fit).iloc[1]
        assert test["p_value"] == pytest.approx(1 - level, rel=0.15)


def test_a_series_that_never_returns_is_warned_of():
    data = panel(1, 100).assign(y=lambda rows: rows.y.cumsum().cumsum())
    with pytest.warns(sf.FitWarning, match="rho is nearly 1"):
        fit = fitted(data)
    assert fit.converged
    assert fit.correlation.conf_int()[1] == 1


def test_an_exact_fit_has_no_correlation_to_estimate():
    fit = fitted(panel().eval("y = 2 * x"), "y ~ s(x)")
    assert fit.correlation.rho == 0
    assert "no errors to estimate rho from" in fit.notes[0]


@pytest.mark.parametrize("term", ["(1 + x | id)", "(1 | t)", "(1 | t) + (1 + x | id)"])
def test_large_random_effects_give_the_fit_of_dense_ones(term, monkeypatch, reloaded):
    data = panel(50, 110).sample(600, random_state=0)
    data["y"] += np.sin(data.t**2) + np.cos(data.id**2) + data.x * np.sin(data.id**2)
    fit = fitted(data, f"y ~ x + {term}", rho=0.5)
    assert_allclose(reloaded(fit).predictions(data), fit.predictions(data))
    monkeypatch.setattr("splinefit.designs.grouping.ELIMINATED_FROM", 10_000)
    dense = fitted(data, f"y ~ x + {term}", rho=0.5)
    assert_allclose(fit.predictions(data), dense.predictions(data), atol=2e-3)
    assert_allclose(fit.leverage, dense.leverage, atol=1e-3)


def test_chunks_lose_no_pair_of_neighbours(monkeypatch):
    data = with_gaps(panel())
    whole = fitted(data)
    leverage = whole.leverage
    monkeypatch.setattr("splinefit.designs.layout.Layout.chunk_rows", 7)
    assert_same(fitted(data), whole)
    assert_same(fitted(data, rho=whole.correlation.rho), whole)
    assert_allclose(whole.leverage, leverage)


@pytest.mark.parametrize("given", [{}, {"time": None}, {"time": None, "by": None, "rho": 0.5}])
def test_on_dask_a_series_runs_on_from_one_partition_to_the_next(given):
    data = panel(2, 50)
    data.loc[18:41, "y"] = np.nan  # a whole partition, and some rows on either side
    fit = fitted(dd.from_pandas(data, npartitions=5), **given)
    assert_same(fit, fitted(data, **given))
    with pytest.raises(sf.SplinefitError, match="in memory for whitened residuals"):
        fit.residuals("whitened")


@pytest.mark.parametrize("order", [{"by": "t"}, {"by": ["id", "t"], "ascending": False}])
def test_on_dask_series_that_are_out_of_order_are_refused(order):
    data = dd.from_pandas(panel().sort_values(**order, ignore_index=True), npartitions=4)
    with pytest.raises(sf.SplinefitError, match=r"sort_values\(\['id', 't'\]\)"):
        fitted(data)


@pytest.mark.parametrize("family", ["binomial", "negative_binomial", "gamma", "tweedie"])
def test_other_families_solve_the_estimating_equations(family):
    data, rng = with_gaps(panel(10)), np.random.default_rng(0)
    mean = np.exp(data.y / 2)
    y = {"binomial": data.y > 1, "negative_binomial": rng.poisson(3 * mean)}.get(family, mean)
    link = "logit" if family == "binomial" else "log"
    fit = sf.gam("y ~ x", data.assign(y=y), family=family, link=link, correlation=WITHIN)
    mu = fit.fittedvalues.to_numpy()
    slope = mu * (1 - mu) if family == "binomial" else mu
    X = np.array([np.ones(len(data)), data.x]) * slope / np.sqrt(fit.family.variance(mu))
    weighted = np.linalg.solve(correlations(data, fit.correlation.rho), X.T).T
    V = np.linalg.inv(weighted @ X.T)
    assert fit.converged
    assert (np.abs(V @ weighted @ fit.residuals("pearson")) < 0.01 * fit.bse).all()
    assert_allclose(fit.bse, np.sqrt(fit.scale * V.diagonal()), rtol=1e-3)
    assert np.isnan(fit.aic)
    assert "working correlation" in str(fit.summary())
    with pytest.raises(sf.SplinefitError, match="working correlation"):
        sf.anova(fit.refit("y ~ 1"), fit)


def test_refit_and_step_keep_the_correlation_and_a_report_states_it(tmp_path):
    fit = fitted(panel(), "y ~ s(x) + w")
    chosen = fit.step(criterion="BIC")
    assert_same(chosen, fitted(panel(), "y ~ s(x)"))
    assert fit.refit(correlation=None).correlation is None
    given = fit.refit(correlation=fit.correlation)
    assert_same(given, fit)
    assert given.aic == pytest.approx(fit.aic - 2, abs=1e-3)
    assert np.isnan(given.correlation.conf_int()).all()
    fit.report(tmp_path / "report.md")
    assert "within 6 series of id" in (tmp_path / "report.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x", {"correlation": sf.AR1(time="t")}, r"t is 0 in several rows.*by="),
        ("y ~ x", {"correlation": sf.AR1(time="t", by="id %% 2")}, "in several rows of one"),
        ("y ~ x", {"correlation": sf.AR1(by="x")}, "Each x has only one row"),
        ("y ~ x", {"correlation": sf.AR1(time="factor(t)", by="id")}, "must be numbers or dates"),
        ("y ~ x", {"correlation": sf.AR1(time="t", by="idd")}, "'id'"),
        ("y ~ x", {"correlation": 0.5}, "takes an AR1"),
        ("y ~ lo(x)", {}, "backfitted"),
        (["y ~ x", "~ x"], {}, "mean alone"),
        ("y ~ s(x)", {"method": "GCV"}, "GCV cannot estimate the rho"),
        ("y ~ x", {"cov_type": "HC3"}, "cov_type="),
        ("y ~ x", {"cluster": "t"}, "cluster="),
        ("y ~ x", {"survey": sf.Survey(weights="w")}, "survey="),
    ],
)
def test_what_has_no_meaning_is_refused_by_name(formula, options, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.gam(formula, panel(), **{"correlation": WITHIN, **options})


@pytest.mark.parametrize(
    ("given", "message"),
    [({"rho": 1}, "below 1"), ({"time": 0.5}, "rho="), ({"by": ["a", "b"]}, "interaction")],
)
def test_bad_options_are_refused_at_once(given, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.AR1(**given)


def test_anova_refuses_correlations_that_are_not_nested():
    fit = fitted(panel(), rho=0.5)
    with pytest.raises(sf.SplinefitError, match="different values of rho"):
        sf.anova(fit.refit("y ~ 1", correlation=None), fit)
    with pytest.raises(sf.SplinefitError, match="differ in the time or by"):
        sf.anova(fit, fit.refit(correlation=sf.AR1()))
