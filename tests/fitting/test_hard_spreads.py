"""Problems of benchmarks/convergence.py on which a plain search with several formulas fails."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

import splinefit as sf


@pytest.fixture
def fitted(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    import convergence

    def fit(name, seed):
        row = convergence.FAMILIES[name]
        one = convergence.problem(seed, row)
        return sf.gam(one.formula, one.data, family=row.family, **one.options), one.data

    return fit


def test_the_working_model_serves_where_reml_has_no_minimum(fitted):
    fit, data = fitted("student_t+sigma", 12)
    assert fit.converged
    assert any("chosen on the working model" in note for note in fit.notes)
    assert (fit.edf > 0).all()
    assert (data.y - fit.predict(data)).std() < data.y.std() / 4


def test_a_random_effect_that_follows_the_noise_is_not_kept(fitted):
    """mgcv's gumbls has 10.5 df. REML has other minima, 2 or more higher, at 26 and 31."""
    fit, _ = fitted("own", 11)
    assert fit.converged
    assert fit.edf.sum() == pytest.approx(10.5, abs=1)


def test_a_location_of_ten_million_spreads_fits_as_one_near_zero(fitted):
    fit, data = fitted("own", 4)
    plain = fit.refit(data=data.assign(y=(data.y - 1) * 1e6))
    assert fit.converged
    assert_allclose(fit.edf, plain.edf, atol=1e-3)


def test_the_tweedie_power_does_not_depend_on_the_unit(fitted):
    fit, data = fitted("tweedie+phi", 0)
    plain = fit.refit(data=data.assign(y=data.y / data.y.mean()))
    assert fit.family.power == pytest.approx(plain.family.power, abs=1e-4)


@pytest.mark.filterwarnings("ignore::splinefit.FitWarning")
def test_a_box_cox_fit_says_when_its_sigma_runs_away():
    """The half normal is its limit at nu = 1, as sigma grows and mu falls."""
    z = special.ndtri((np.arange(500) + 0.5) / 500)
    for y, runs_away in ((np.abs(z), True), (10 + z, False)):
        fit = sf.gam("y ~ 1", {"y": y}, family="box_cox_normal")
        assert any("sigma is so large" in note for note in fit.notes) == runs_away


def test_a_start_with_a_row_deep_in_a_light_tail_is_drawn_back(fitted):
    fit, data = fitted("own", 150)
    assert fit.converged
    assert (data.y - fit.predict(data)).std() < data.y.std()
