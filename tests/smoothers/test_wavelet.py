import numpy as np
import pandas as pd
import pytest
import pywt

from splinefit.errors import SplinefitError, collecting_notes
from splinefit.smoothers.spline import fit_spline
from splinefit.smoothers.wavelet import fit_wavelet, sure_threshold

N = 2048
T = np.arange(N) / N
SIGNALS = ["Blocks", "Bumps", "HeaviSine", "Doppler"]


def noise(n, seed=0):
    return np.random.default_rng(seed).standard_normal(n)


def signal(name, n=N):
    """Scaled, as by Donoho and Johnstone, to seven times the noise."""
    values = pywt.data.demo_signal(name, n)
    return 7 * values / values.std()


def risk(fitted, truth):
    return np.mean((fitted - truth) ** 2)


@pytest.mark.parametrize("wavelet", ["haar", "db3", "sym8", "coif2"])
@pytest.mark.parametrize("n", [4, 5, 31, 100, 257])
def test_no_threshold_returns_the_data_at_any_length(wavelet, n):
    y = noise(n)
    fit = fit_wavelet(np.arange(n), y, wavelet=wavelet, threshold=0)
    np.testing.assert_allclose(fit.fitted, y, atol=1e-9)


@pytest.mark.parametrize(("shrinkage", "half_step"), [("hard", 3), ("soft", 3 - 0.5**0.5)])
def test_haar_by_hand(shrinkage, half_step):
    options = {"wavelet": "haar", "threshold": 1, "levels": 1, "shrinkage": shrinkage}
    fit = fit_wavelet([10, 20, 30, 40], [1, 2, 8, 2], **options)
    np.testing.assert_allclose(fit.fitted, [1.5, 1.5, 5 + half_step, 5 - half_step])
    np.testing.assert_allclose(fit.details[0].coefficients, np.array([-1, 6]) / 2**0.5)
    np.testing.assert_allclose(fit.coarse.coefficients, np.array([3, 10]) / 2**0.5)
    np.testing.assert_allclose(fit.details[0].positions, [15, 35])
    assert (fit.details[0].kept, fit.kept) == (1, 3)


@pytest.mark.parametrize("wavelet", ["sym8", "db4"])
def test_positions_are_the_centres_of_the_wavelets(wavelet):
    t = 100 + 3.0 * np.arange(512)
    fit = fit_wavelet(t, noise(512), wavelet=wavelet, levels=4)
    for level in fit.details:
        coefficients = pywt.wavedec(np.zeros(512), wavelet, "symmetric", level=4)
        middle = len(level.positions) // 2
        coefficients[-level.level][middle] = 1
        centre = t @ pywt.waverec(coefficients, wavelet, "symmetric") ** 2
        assert level.positions[middle] == pytest.approx(centre, abs=0.15 * level.spacing)


@pytest.mark.parametrize("name", SIGNALS)
def test_the_oracle_inequality(name):
    truth = signal(name)
    exact = fit_wavelet(T, truth, threshold=0)
    ideal = len(exact.coarse.shrunk)
    ideal += sum(np.minimum(level.coefficients**2, 1).sum() for level in exact.details)
    universal, hard, sure = (
        N * risk(fit_wavelet(T, truth + noise(N), **options).fitted, truth)
        for options in ({}, {"shrinkage": "hard"}, {"threshold": "SURE"})
    )
    assert ideal < universal < (2 * np.log(N) + 1) * (1 + ideal)
    assert max(hard, sure) < min(universal, N / 2)


@pytest.mark.parametrize("name", ["Blocks", "Bumps", "Doppler"])
def test_wavelets_beat_a_spline_where_smoothness_varies(name):
    truth = signal(name)
    y = truth + noise(N)
    assert risk(fit_wavelet(T, y, threshold="SURE").fitted, truth) < risk(
        fit_spline(T, y).linear_predictor, truth
    )


def test_pure_noise_is_usually_removed_whole():
    fits = [fit_wavelet(T[:1000], 3 * noise(1000, seed)) for seed in range(100)]
    kept = np.array([sum(level.kept for level in fit.details) for fit in fits])
    assert np.mean(kept == 0) > 0.6
    assert kept.mean() < 1
    assert np.mean([fit.noise for fit in fits]) == pytest.approx(3, rel=0.02)


@pytest.mark.parametrize("n", [300, 1001, 1024])
def test_a_trend_does_not_wrap_round(n):
    trend = np.linspace(0, 100, n)
    fit = fit_wavelet(np.arange(n), trend + noise(n))
    assert np.abs(fit.fitted - trend).max() < 1.5
    assert fit.noise == pytest.approx(fit_wavelet(np.arange(n), noise(n)).noise)


def test_sure_minimises_steins_estimate_unless_the_level_is_sparse():
    z = noise(256) + np.repeat([0, 4], 128)
    cuts = np.append(np.linspace(0, 3.3, 500), np.abs(z)[np.abs(z) < 3.3])[:, None]
    stein = np.sum(1 - 2 * (np.abs(z) <= cuts) + np.minimum(np.abs(z), cuts) ** 2, axis=1)
    assert sure_threshold(z) == pytest.approx(cuts[np.argmin(stein), 0])
    assert sure_threshold(noise(256)) == pytest.approx(np.sqrt(2 * np.log(256)))


def test_order_and_units_do_not_matter():
    y, order = signal("Doppler") + noise(N), np.random.default_rng(1).permutation(N)
    moved = fit_wavelet(1.7e9 + 1e6 * T[order], 1e9 + 10 * y[order])
    np.testing.assert_allclose(
        (moved.fitted - 1e9) / 10, fit_wavelet(T, y).fitted[order], atol=1e-6
    )


@pytest.mark.parametrize("threshold", ["universal", "SURE"])
def test_a_constant_comes_back_with_a_note(threshold):
    with collecting_notes() as notes:
        fit = fit_wavelet(T, np.full(N, 2.0), threshold=threshold)
    np.testing.assert_allclose(fit.fitted, 2)
    assert "estimated as zero" in notes[0]


def days(frequency):
    dates = pd.date_range("1999-01-01", periods=60, freq=frequency)
    return (dates - dates[0]).days


@pytest.mark.parametrize(
    "t", [days("MS"), days("ME"), days("QS"), days("YS"), np.round(1990 + np.arange(60) / 12, 3)]
)
def test_calendars_and_rounded_times_count_as_even(t):
    expected = fit_wavelet(np.arange(60), noise(60)).fitted
    np.testing.assert_allclose(fit_wavelet(t, noise(60)).fitted, expected)


@pytest.mark.parametrize(
    ("t", "message"),
    [
        (np.delete(np.arange(50), 20), "from 19 to 21 is 2 times"),
        (np.delete(days("MS"), 5), "from 120 to 181"),
        (np.append(np.arange(50), 7), "7 is repeated"),
        (np.cumsum(np.repeat([1, 1.05], 25)), "25 is 0.58 of a step off"),
        (np.append(np.arange(50), np.nan), "missing or infinite in 1 row"),
        (np.arange(3), "at least 4 rows"),
    ],
)
def test_bad_times_are_shown(t, message):
    with pytest.raises(SplinefitError, match=message):
        fit_wavelet(t, noise(len(t)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wavelet": "bior2.2"}, "not orthogonal"),
        ({"wavelet": "symlet8"}, "Did you mean 'sym8'"),
        ({"threshold": "sure"}, "Did you mean 'SURE'"),
        ({"threshold": -1}, "0 or more"),
        ({"threshold": "SURE", "shrinkage": "hard"}, "soft shrinkage only"),
        ({"levels": 10**7}, "from 1 to 10"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(SplinefitError, match=message):
        fit_wavelet(T, noise(N), **options)


@pytest.mark.parametrize("wavelet", ["haar", "db4", "sym8"])
def test_the_last_row_of_an_awkward_length_is_smoothed(wavelet):
    fits = [fit_wavelet(T[:513], noise(513, seed), wavelet=wavelet) for seed in range(50)]
    assert np.std([fit.fitted[-1] for fit in fits]) < 0.35
