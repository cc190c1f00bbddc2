"""Quantiles, centiles, their chart, and simulated responses."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import splinefit as sf

P = np.array([0.03, 0.5, 0.9])
P_FINE = (np.arange(2000) + 0.5) / 2000


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(0), 400
    rows = pd.DataFrame({"x": rng.random(n), "id": np.arange(n) // 8, "t": np.arange(n) % 8})
    rows = rows.assign(n=rng.integers(2, 9, n), g=rng.choice(["a", "b"], n))
    eta = rows.x + rng.normal(0, 0.6, 50)[rows.id] + rng.normal(0, 0.6, 50)[rows.id] * rows.x
    y = eta + rng.normal(0, 0.5, n)
    return rows.assign(
        y=y,
        size=np.exp(y / 3),
        count=rng.poisson(np.exp(1 + eta)),
        yes=rng.binomial(rows.n, special.expit(eta)),
        grade=pd.cut(y, [-9, 0, 1, 9], labels=["low", "mid", "high"]),
    )


def frozen(name, fit, rows):
    """The distribution by scipy, and what divides its values."""
    mu = fit.predict(rows).to_numpy()
    match name:
        case "weighted":
            return stats.norm(mu, np.sqrt(fit.scale / rows.n)), 1
        case "gamma":
            return stats.gamma(1 / fit.scale, scale=mu * fit.scale), 1
        case "counts":
            return stats.nbinom(fit.family.theta, 1 / (1 + mu / fit.family.theta)), 1
        case "trials":
            return stats.binom(rows.n, mu), rows.n.to_numpy()
    return stats.norm(mu, fit.predict(rows, parameter="sigma")), 1


@pytest.mark.parametrize(
    ("name", "formula", "options", "response"),
    [
        ("weighted", "y ~ x", {"weights": "n"}, "y"),
        ("gamma", "size ~ x", {"family": "gamma"}, "size"),
        ("counts", "count ~ x", {"family": "negative_binomial"}, "count"),
        ("trials", "cbind(yes, n - yes) ~ x", {"family": "binomial"}, "yes"),
        ("spread", ["y ~ x", "sigma ~ x + g"], {}, "y"),
    ],
)
def test_they_are_those_of_the_fitted_distribution(data, name, formula, options, response):
    fit, rows = sf.gam(formula, data, **options), data[:30]
    (want, unit), y = frozen(name, fit, rows), rows[response]
    new = rows.drop(columns=response)
    table = fit.quantiles(new, P)
    assert list(table.columns) == list(P)
    assert_allclose(table.T, want.ppf(P[:, None]) / unit, rtol=1e-7)
    middle = (want.cdf(y) + want.cdf(y - 1e-9)) / 2
    assert_allclose(fit.centiles(rows).T, [100 * middle, special.ndtri(middle)], atol=1e-6)
    standard = (fit.simulate(new, size=1000).T * unit - want.mean()) / want.std()
    assert_allclose([standard.mean(axis=None), standard.std().mean()], [0, 1], atol=0.025)


def test_a_likelihood_of_the_user_needs_only_a_cdf(data):
    class Gumbel(sf.Likelihood):
        name = "gumbel"
        parameters = {"mu": "identity", "sigma": "log"}  # noqa: RUF012

        def log_density(self, y, mu, sigma):
            return -(y - mu) / sigma - np.exp(-(y - mu) / sigma) - np.log(sigma)

        def cdf(self, y, mu, sigma):
            return np.exp(-np.exp(-(y - mu) / sigma))

    fit, rows = sf.gam(["y ~ x", "sigma ~ x"], data, family=Gumbel()), data[:10]
    want = stats.gumbel_r(fit.predict(rows), fit.predict(rows, parameter="sigma"))
    assert_allclose(fit.quantiles(rows, P).T, want.ppf(P[:, None]), atol=1e-7)
    assert_allclose(fit.centiles(rows).centile, 100 * want.cdf(rows.y))
    assert_allclose(fit.simulate(rows, size=2000).mean(axis=1), want.mean(), atol=0.12)
    with pytest.raises(sf.SplinefitError, match="a method mean"):
        fit.calibration()


def test_a_z_score_far_out_keeps_its_size(data):
    fit = sf.gam("y ~ x", data)
    y = fit.predict({"x": 0.5}).item() + np.sqrt(fit.scale) * np.array([-30, 12, np.nan])
    assert_allclose(fit.centiles({"x": 0.5, "y": y}).z_score, [-30, 12, np.nan])


def test_a_new_group_has_the_spread_of_all_groups(data):
    fit = sf.gam("count ~ x + (1 | id)", data, family="poisson")
    sd = fit.summary().random_effects.iloc[0]["estimate"]
    means = fit.predict({"x": 0.5, "id": -1}).item() * np.exp(sd * stats.norm.ppf(P_FINE))
    cdf = stats.poisson.cdf(np.arange(99)[:, None], means).mean(axis=1)
    assert_allclose(fit.quantiles({"x": 0.5, "id": -1}, P).iloc[0], np.searchsorted(cdf, P))
    assert_allclose(fit.quantiles(fit.curve("x", [0.5]), P).iloc[0], np.searchsorted(cdf, P))
    found = fit.centiles({"x": 0.5, "count": 9}, random_effects=False).centile.item()
    assert found == pytest.approx(50 * (cdf[8] + cdf[9]), abs=0.05)


def test_rows_of_a_new_group_share_its_effects(data):
    fit = sf.gam("y ~ x + (1 + x | id)", data)
    first, second, rho = fit.summary().random_effects["estimate"][:3]
    G = np.array([[first**2, rho * first * second], [rho * first * second, second**2]])
    new = pd.DataFrame({"x": [0.1, 0.9, 0.9, 0.5, 0.5], "id": [-1, -1, -2, 0, 0]})
    Z, same = np.column_stack([np.ones(5), new.x]), np.equal.outer(*[new.id.to_numpy()] * 2)
    for rows, options, shared in [
        (new, {}, same * (new.id < 0).to_numpy()),
        (new, {"random_effects": False}, same),
        (new[["x"]], {"random_effects": False}, np.eye(5)),
    ]:
        drawn = fit.simulate(rows, size=40_000, **options)
        assert_allclose(np.cov(drawn), Z @ G @ Z.T * shared + fit.scale * np.eye(5), atol=0.025)
        assert_allclose(drawn.mean(axis=1), fit.predict(rows, **options), atol=0.02)


def test_uncertain_coefficients_are_shared_by_the_rows(data):
    fit, X = sf.gam("y ~ x", data[:40]), np.array([[1, 0], [1, 3]])
    drawn = fit.simulate({"x": [0, 3]}, size=40_000, coefficient_uncertainty=True)
    want = X @ fit.cov_params().to_numpy() @ X.T * 38 / 36 + fit.scale * np.eye(2)
    assert_allclose(np.cov(drawn), want, atol=0.03 * want.max())


@pytest.mark.parametrize(
    ("formula", "family"),
    [("y ~ x", "gaussian"), ("count ~ x", "poisson"), ("y > 0 ~ x", "binomial")],
)
def test_errors_are_correlated_along_each_series(data, reloaded, formula, family):
    fit = reloaded(
        sf.gam(formula, data, family=family, correlation=sf.AR1(time="t", by="id", rho=0.6))
    )
    new = pd.DataFrame({"x": [0.5, 0.4, 0.6, 0.5], "t": [3, 0, 1, 2], "id": [7, 7, 7, 8]})
    found = np.corrcoef(fit.simulate(new, size=20_000))
    assert_allclose([found[1, 2], found[2, 0], found[0, 3]], [0.6, 0.36, 0], atol=0.025)
    with pytest.raises(sf.SplinefitError, match="t is the same as in another row"):
        fit.simulate(new.assign(id=7, t=1))


def test_a_correlation_that_cannot_be_is_told(data):
    fit = sf.gam("y > 0 ~ x", data, family="binomial", correlation=sf.AR1(rho=0.9))
    with pytest.warns(sf.FitWarning, match="1 pair of neighbouring rows"):
        fit.simulate({"x": [-1, 2]}, size=2)


def test_classes_come_by_name(data):
    fit = sf.gam("grade ~ x", data, family="ordinal")
    at_most = special.expit(
        np.array(fit.family.cuts) - fit.predict({"x": 0.5}, scale="link").item()
    )
    assert fit.quantiles({"x": 0.5}, [*at_most - 1e-6, 0.999]).iloc[0].tolist() == [
        *fit.family.classes
    ]
    middle = fit.centiles({"x": 0.5, "grade": "mid"}).centile.item()
    assert middle == pytest.approx(100 * at_most.mean())
    drawn = fit.simulate({"x": [0.5, None]}, size=5000)
    assert_allclose(drawn.iloc[0].eq("low").mean(), at_most[0], atol=0.02)
    assert drawn.iloc[1].isna().all()
    unordered = sf.gam("grade ~ 1", data, family="multinomial")
    shares = unordered.simulate({"x": [0]}, size=5000).iloc[0].value_counts(normalize=True)
    assert_allclose(
        shares[["low", "mid"]], data.grade.value_counts()[["low", "mid"]] / 400, atol=0.02
    )
    with pytest.raises(sf.SplinefitError, match="no order"):
        unordered.quantiles(data)


def test_a_seed_repeats_and_a_missing_value_stays_in_its_row(data):
    fit, new = sf.gam("y ~ x", data), pd.DataFrame({"x": [0.2, None]}, index=["a", "a"])
    first, again, other = (fit.simulate(new, size=3, seed=seed) for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)
    for table in (first, fit.quantiles(new)):
        assert table.index.equals(new.index)
        assert table.isna().all(axis=1).tolist() == [False, True]


def test_a_mean_that_cannot_be_has_no_responses(data):
    fit = sf.gam("count ~ x", data, family="poisson", link="identity")
    for method in (fit.quantiles, fit.simulate):
        with pytest.warns(sf.FitWarning, match="In 1 row the mean"):
            assert method({"x": [0.5, -50]}).isna().all(axis=1).tolist() == [False, True]


def test_dask_rows_give_the_same_answers(data):
    import dask.dataframe as dd

    fit, lazy = sf.gam("cbind(yes, n - yes) ~ x", data, family="binomial"), dd.from_pandas(data, 2)
    assert_allclose(fit.quantiles(lazy, P).compute(), fit.quantiles(data, P))
    assert_allclose(fit.centiles(lazy).compute(), fit.centiles(data))


def test_a_chart_has_the_quantiles_and_the_rows_of_each_level(data):
    fit = sf.gam(["y ~ x", "sigma ~ g"], data)
    for ax, level in zip(fit.plot_centiles("x").axes, "ab", strict=True):
        x, y = np.array(ax.lines[-1].get_data())[:, 20:-20]  # the ends may be drawn faintly
        assert_allclose(y, fit.quantiles({"x": x, "g": level}, 0.97)[0.97])
        assert_allclose(ax.collections[0].get_offsets(), data.loc[data.g == level, ["x", "y"]])
        assert [text.get_text() for text in ax.texts][::3] == ["3rd", "50th", "97th"]
    (held,) = fit.plot_centiles("x", given={"g": "b"}).axes
    assert held.get_title(loc="left") + held.get_title() == "At g = b"


def test_what_has_no_answer_is_refused(data):
    fit, quasi = sf.gam("y ~ x + g", data), sf.gam("count ~ x", data, family="quasipoisson")
    for call, message in [
        (lambda: fit.quantiles(data, [3, 97]), "between 0 and 1"),
        (lambda: fit.quantiles(data, []), "between 0 and 1"),
        (lambda: fit.plot_centiles("g"), "runs along a number"),
        (lambda: fit.centiles(data[["x", "g"]]), "no column 'y'"),
        (lambda: fit.simulate(data, size=10**7), "fewer draws"),
        (lambda: quasi.simulate(data), "quasipoisson.*negative_binomial"),
        (lambda: quasi.quantiles(data), "no distribution"),
        (lambda: sf.gam("y ~ x", data, weights="n").plot_centiles("x"), "Give weights="),
    ]:
        with pytest.raises(sf.SplinefitError, match=message):
            call()
