"""Random effects whose ids are numbers, and their standard deviations."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf


@pytest.fixture
def visits():
    rng = np.random.default_rng(0)
    person, day = np.divmod(np.arange(600), 30)
    y = np.sin(day / 5) + rng.normal(size=30)[day] / 3 + rng.normal(size=20)[person] * day / 20
    return pd.DataFrame({"id": person + 300, "day": day, "y": y + rng.normal(size=600) / 3})


def test_the_roles_of_several_numbers_are_told(visits):
    fit = sf.gam('y ~ day + s(id, bs="re") + s(id, day, bs="re")', visits)
    assert any("a slope in day for each level of id" in line for line in fit.notes)
    with pytest.warns(sf.FitWarning, match=r"a slope in id for each level of day. Put factor\("):
        sf.gam('y ~ day + s(id, bs="re") + s(day, id, bs="re")', visits)
    confirmed = sf.gam('y ~ day + s(id, bs="re") + s(day, factor(id), bs="re")', visits)
    assert all(
        "estimated at zero" in line for line in confirmed.notes
    )  # the intercepts do not vary
    assert_allclose(confirmed.fittedvalues, fit.fittedvalues, atol=1e-6)


def test_questions_along_a_trend_leave_out_its_random_departures(visits):
    fit, days = sf.gam('y ~ s(day) + s(day, bs="re")', visits), [3, 4.5, 20]
    trend = fit.predict({"day": days}, random_effects=False).to_numpy()
    assert_allclose(fit.curve("day", days)["estimate"], trend)
    assert_allclose(fit.contrast("day", 20, 3)["estimate"], trend[2] - trend[0])
    assert fit.slopes("day", 15)["estimate"].item() < 0
    assert len(fit.effects()) == 1
    assert fit.plot(scale="response") is not None


def test_standard_deviations_use_the_scale_of_the_criterion(wage):
    fit = sf.gam('wage ~ s(age) + s(education, bs="re")', wage, family="gamma", link="log")
    from_gam_vcomp = [0.2093, 0.1044, 0.4196]
    assert_allclose(fit.summary().random_effects.iloc[0], from_gam_vcomp, rtol=5e-3)


def test_k_has_no_effect(wage):
    sized, plain = (sf.gam(f"wage ~ s(year, bs='re'{k})", wage) for k in (", k=3", ""))
    assert sized.params.equals(plain.params)
