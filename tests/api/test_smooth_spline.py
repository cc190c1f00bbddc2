import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline

import splinefit as sf


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    x = np.round(rng.uniform(1, 10, 80), 1)
    y = np.sin(x) + 0.3 * rng.normal(size=80)
    return pd.DataFrame({"x": x, "y": y, "w": rng.uniform(0.5, 2, 80)})


def dense(data, lam, at, order):
    """The map from the responses to a derivative, and its posterior covariance over the scale."""
    knots = np.unique(data.x)
    cardinal = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
    a, b, h = cardinal(knots[:-1], 2), cardinal(knots[1:], 2), np.diff(knots)[:, None]
    K = (a.T @ (h * a) + b.T @ (h * b)) / 3 + (a.T @ (h * b) + b.T @ (h * a)) / 6
    X, B, w = cardinal(data.x), cardinal(at, order), data.w.to_numpy()
    V = np.linalg.inv(X.T @ (w[:, None] * X) + lam * K)
    return B @ V @ X.T * w, B @ V @ B.T


def test_the_books_fits_to_wage(wage):
    fit = sf.smooth_spline("wage ~ age", wage, method="LOOCV")
    assert (round(fit.df, 1), fit.method, fit.nobs) == (6.8, "LOOCV", 3000)
    assert fit.leverage.sum() == pytest.approx(fit.df)
    assert (fit.residuals() ** 2).sum() == pytest.approx(fit.scale * fit.df_resid)
    assert repr(fit) == "<SplineFit 'wage ~ age': 3,000 rows, df 6.82>"
    assert "chosen by LOOCV" in str(fit.summary())
    given = sf.smooth_spline("wage ~ age", wage, df=16)
    assert sf.smooth_spline("wage ~ age", wage, lam=given.lam).df == pytest.approx(16)


def test_the_curve_and_its_derivatives_are_rs(wage, r_values):
    values = r_values("smoothers")
    fit, at = sf.smooth_spline("wage ~ age", wage, df=values["spline"]["df"]), values["ages"]
    found = [fit.predict({"age": at}), *(fit.slopes(at=at, order=k).estimate for k in (1, 2))]
    np.testing.assert_allclose(found, values["spline"]["derivatives"], rtol=5e-3, atol=2e-4)


def test_a_logistic_spline_is_mgcvs(wage, r_values):
    values = r_values("smoothers")
    expected = values["logistic"]
    fit = sf.smooth_spline("I(wage > 150) ~ age", wage, family="binomial")
    assert (fit.method, fit.link, fit.scale, fit.converged) == ("REML", "logit", 1, True)
    assert fit.df == pytest.approx(expected["df"], abs=0.01)
    table = fit.predictions({"age": values["ages"]})
    for column in ("estimate", "std_error"):
        np.testing.assert_allclose(table[column], expected[column], rtol=5e-3)
    np.testing.assert_allclose(fit.residuals("pearson")[:5], expected["pearson"], rtol=5e-3)
    assert (table.conf_low > 0).all()
    assert "I(wage > 150) is True" in str(fit.summary())


def test_every_form_of_a_binomial_response_gives_one_curve(wage):
    wage["high"] = wage.wage > 150
    wage["label"] = np.where(wage.high, "yes", "no")
    counts = wage.groupby("age").high.agg(yes="sum", n="size", share="mean").reset_index()
    options = {"family": "binomial", "df": 5}
    first, *others = (
        sf.smooth_spline("high ~ age", wage, **options),
        sf.smooth_spline("label ~ age", wage, **options),
        sf.smooth_spline("cbind(yes, n - yes) ~ age", counts, **options),
        sf.smooth_spline("share ~ age", counts, weights="n", **options),
    )
    assert first.df == pytest.approx(5)
    for other in others:
        np.testing.assert_allclose(other.predictions(counts), first.predictions(counts), rtol=1e-5)


@pytest.mark.parametrize("lam", [1e-4, 0.5, 300])
@pytest.mark.parametrize("order", [1, 2])
def test_slopes_and_their_errors_by_dense_algebra(data, lam, order):
    fit, at = sf.smooth_spline("y ~ x", data, lam=lam, weights="w"), np.linspace(1.5, 9.5, 7)
    kernels, posterior = dense(data, lam, at, order)
    variances = np.diag(posterior) if order == 1 else kernels**2 @ (1 / data.w)
    table = fit.slopes("x", at, order=order)
    np.testing.assert_allclose(table.estimate, kernels @ data.y, rtol=1e-5)
    np.testing.assert_allclose(table.std_error, np.sqrt(fit.scale * variances), rtol=1e-5)


@pytest.mark.parametrize("order", [0, 1, 2])
def test_a_simultaneous_band_holds_the_whole_curve(data, order):
    fit, at = (
        sf.smooth_spline("y ~ x", data, lam=0.5, weights="w"),
        np.linspace(*data.x.agg(["min", "max"]), 302)[1:-1],
    )
    options = {"level": 0.9, "band": "simultaneous"}
    table = (
        fit.slopes(at=at, order=order, **options)
        if order
        else fit.predictions({"x": at}, **options)
    )
    kernels, posterior = dense(data, 0.5, at, order)
    covariance = kernels / data.w.to_numpy() @ kernels.T if order == 2 else posterior
    rng = np.random.default_rng(1)
    errors = rng.multivariate_normal(np.zeros(300), fit.scale * covariance, 4000, method="eigh")
    errors /= np.sqrt(rng.chisquare(fit.df_resid, (4000, 1)) / fit.df_resid)
    covered = (np.abs(errors) < (table.conf_high - table.estimate).to_numpy()).all(axis=1)
    assert covered.mean() == pytest.approx(0.9, abs=0.02)


def test_a_slope_is_for_a_unit_of_the_column(data):
    fit, at = sf.smooth_spline("y ~ log(x)", data, df=6), np.array([data.x.min(), 3, 7, np.nan])
    plain = sf.smooth_spline("y ~ u", data.assign(u=np.log(data.x)), df=6).slopes(at=np.log(at))
    for column in ("estimate", "std_error", "conf_low"):
        np.testing.assert_allclose(fit.slopes("x", at)[column], plain[column] / at, rtol=1e-5)
    with pytest.raises(sf.SplinefitError, match="Make it a column"):
        fit.slopes(order=2)


def test_the_curve_is_straight_beyond_the_data(data):
    fit = sf.smooth_spline("y ~ x", data, df=6)
    with pytest.warns(sf.FitWarning, match="Beyond the training range"):
        table = fit.slopes(at=[-3, 14], order=2, band="simultaneous")
    np.testing.assert_allclose(table[["estimate", "std_error"]], 0, atol=1e-12)


def test_two_df_is_least_squares(data):
    fit, line = sf.smooth_spline("y ~ x", data, df=2), sf.gam("y ~ x", data)
    assert fit.lam == np.inf
    assert "infinite" in str(fit.summary())
    tables = (each.predictions(data, interval="prediction", weights="w") for each in (fit, line))
    pd.testing.assert_frame_equal(*tables, rtol=1e-6)
    assert not fit.slopes(order=2, band="simultaneous").conf_high.any()


@pytest.mark.parametrize("band", ["pointwise", "simultaneous"])
def test_interpolation_has_no_band(data, band):
    fit = sf.smooth_spline("y ~ x", data.drop_duplicates("x"), lam=0)
    table = fit.predictions(data.drop_duplicates("x"), band=band, interval="prediction")
    np.testing.assert_allclose(table.estimate, data.drop_duplicates("x").y)
    assert table.conf_low.isna().all()
    assert "unknown" in str(fit.summary())


def test_prediction_intervals_hold_new_counts():
    rng = np.random.default_rng(0)
    x = np.tile(np.linspace(0, 6, 50), 20)
    old, new = rng.poisson(np.exp(5 + np.sin(x)), (2, 1000))
    fit = sf.smooth_spline("y ~ x", {"x": x, "y": old}, family="poisson")
    table = fit.predictions({"x": [*x, np.nan]}, interval="prediction", level=0.8)
    assert table.iloc[-1].isna().all()
    covered = (table.pred_low[:-1] <= new) & (new <= table.pred_high[:-1])
    assert covered.mean() == pytest.approx(0.81, abs=0.035)


def test_the_path_marks_its_minimum(data):
    fit = sf.smooth_spline("y ~ x", data)
    path = fit.path()
    (chosen,) = path[path.chosen].itertuples()
    assert (chosen.lam, chosen.score) == (fit.lam, path.score.min())
    assert chosen.score == pytest.approx(fit.deviance / 80 / (1 - fit.df / 80) ** 2)
    assert path.df.is_monotonic_increasing
    with pytest.raises(sf.SplinefitError, match="nothing was searched"):
        sf.smooth_spline("y ~ x", data, df=4).path()


def test_zero_weights_are_left_out(data):
    data.loc[:9, "w"] = 0
    fit, fewer = (sf.smooth_spline("y ~ x", rows, weights="w") for rows in (data, data[10:]))
    assert (fit.nobs, fit.df_resid) == (70, pytest.approx(fewer.df_resid))
    assert fit.fittedvalues.notna().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"df": 1}, "from 2"),
        ({"df": "4"}, "df must be one number"),
        ({"df": True}, "df must be one number"),
        ({"lam": [1, 2]}, "lam must be one number"),
        ({"lam": np.nan}, "lam must be one number"),
        ({"lam": -1}, "out of range"),
        ({"df": 4, "method": "GCV"}, "only one"),
        ({"method": "loocv"}, "Did you mean 'LOOCV'"),
        ({"spar": 1}, "no option 'spar'"),
        ({"family": "binomial"}, "y must be"),
        ({"family": "negative_binomial"}, "cannot estimate the shape"),
    ],
)
def test_bad_options(data, options, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.smooth_spline("y ~ x", data, **options)
