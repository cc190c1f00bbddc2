import numpy as np
import pandas as pd
import pytest

import splinefit as sf


@pytest.fixture
def series():
    t = np.arange(512.0)
    truth = 4.0 * (t > 150) - 6.0 * (t > 333)
    y = truth + 0.5 * np.random.default_rng(0).normal(size=512)
    return pd.DataFrame({"t": t, "y": y, "truth": truth})


def test_haar_coefficients_are_differences_of_neighbours(series):
    fit = sf.wavelet_smooth("y ~ t", series, wavelet="haar", threshold=1.0)
    table = fit.coefficients()
    finest = table[table.level == 1]
    np.testing.assert_allclose(finest.raw, -np.diff(series.y)[::2] / np.sqrt(2))
    np.testing.assert_allclose(finest.position, np.arange(0.5, 512, 2))
    shrunk = np.sign(table.raw) * np.maximum(table.raw.abs() - table.threshold, 0)
    np.testing.assert_allclose(table.estimate, shrunk)
    assert set(zip(table.kind, table.threshold, strict=True)) == {("detail", 1), ("scaling", 0)}
    assert (table.estimate**2).sum() == pytest.approx((fit.fittedvalues**2).sum())


def test_jumps_are_kept_better_than_by_a_spline(series):
    fit = sf.wavelet_smooth("y ~ t", series, wavelet="haar", shrinkage="hard")
    errors = [
        ((each.fittedvalues - series.truth) ** 2).mean()
        for each in (fit, sf.smooth_spline("y ~ t", series))
    ]
    assert errors[0] < errors[1] / 3
    assert fit.scale == pytest.approx(0.25, rel=0.25)
    assert "universal; hard shrinkage" in str(fit.summary())


def test_predictions_join_the_fitted_values(series):
    fit = sf.wavelet_smooth("y ~ t", series)
    with pytest.warns(sf.FitWarning, match="Beyond"):
        found = fit.predict({"t": [150.5, 600]})
    np.testing.assert_allclose(found, [fit.fittedvalues[150:152].mean(), fit.fittedvalues[511]])


def test_a_gap_is_named_with_its_dates_and_its_cause(series):
    series["day"] = pd.date_range("2020-01-01", periods=512)
    assert sf.wavelet_smooth("y ~ day", series).coefficients().position.dtype.kind == "M"
    series.loc[31, "y"] = None
    with pytest.raises(sf.SplinefitError, match=r"1 row with missing.*2020-01-31.* to 2020-02-02"):
        sf.wavelet_smooth("y ~ day", series)


def test_what_has_no_meaning_says_so(series):
    fit = sf.wavelet_smooth("y ~ t", series)
    with pytest.raises(sf.SplinefitError, match="no standard errors"):
        fit.predictions(series, level=0.9)
    with pytest.raises(sf.SplinefitError, match="no smoother matrix"):
        fit.smoother()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wavelet": "bior2.2"}, "not orthogonal"),
        ({"threshold": "sure"}, "Did you mean 'SURE'"),
        ({"levels": 40}, "out of range"),
        ({"weights": "t"}, "no option"),
    ],
)
def test_bad_options(series, options, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.wavelet_smooth("y ~ t", series, **options)
