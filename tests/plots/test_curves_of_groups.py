"""The curves of groups about the population's."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf


@pytest.fixture(scope="module")
def data(r_values):
    return pd.DataFrame(r_values("groups")["data"])


def curves_in(figure):
    return [line.get_xydata().T for line in figure.axes[0].lines if len(line.get_xdata()) > 2]


@pytest.mark.parametrize("scale", ["link", "response"])
def test_each_subject_is_drawn_about_the_population_over_its_own_rows(data, scale):
    fit = sf.gam('count ~ s(x, k=5) + s(x, id, bs="fs", k=4)', data, family="poisson")
    (x, y), *subjects = curves_in(fit.plot("s(x, id)" if scale == "link" else None, scale=scale))
    shift = fit.params["Intercept"] if scale == "link" else 0
    assert_allclose(y + shift, fit.predict({"x": x}, scale=scale, random_effects=False))
    for (subject, rows), (x, y) in zip(data.groupby("id"), subjects, strict=True):
        assert_allclose(y + shift, fit.predict({"x": x, "id": subject}, scale=scale))
        assert_allclose(x[[0, -1]], [rows.x.min(), rows.x.max()], atol=0.003)


def test_without_one_population_curve_the_departures_lie_about_zero(data, reloaded):
    fit = reloaded(sf.gam('z ~ sex + s(x, by=sex, k=5) + s(x, arm, bs="sz", k=5)', data))
    population, *levels = curves_in(fit.plot("s(x, arm)"))
    assert len(levels) == 3 and not population[1].any()
    assert_allclose(np.sum(levels, axis=0)[1], 0, atol=1e-12)
