"""Smooths of a known shape."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import interpolate, optimize

import splinefit as sf

pytestmark = pytest.mark.filterwarnings("ignore:Beyond the training range")

WIDE = {"x": np.linspace(-2, 3, 401)}
SIGNS = {"increasing": (1, 1), "decreasing": (1, -1), "convex": (2, 1), "concave": (2, -1)}


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(5)
    x, g = rng.random(200), rng.choice(["a", "b"], 200)
    rise = 2 / (1 + np.exp(-25 * (x - 0.5)))
    return pd.DataFrame(
        {
            "x": x,
            "z": rng.random(200),
            "g": g,
            "id": np.arange(200) // 5,
            "t": np.arange(200),
            "y": rise + rng.normal(0, 0.4, 200),
            "wave": np.sin(7 * x) + rng.normal(0, 0.4, 200),
            "yes": rng.random(200) < 0.1 + 0.4 * rise,
            "count": rng.negative_binomial(3, 3 / (3 + np.exp(rise))),
            "size": rng.gamma(5, (1 + rise) / 5),
        }
    )


def assert_shape(values, *shape):
    for order, sign in map(SIGNS.get, shape):
        assert (sign * np.diff(values, order, axis=0)).min() > -1e-9 * (1 + np.abs(values).max())


@pytest.mark.parametrize("bs", ["ps", "cr"])
@pytest.mark.parametrize(
    "shape", [[name] for name in SIGNS] + [["increasing", "concave"], ["convex", "decreasing"]]
)
def test_the_shape_holds_beyond_the_data_and_in_every_draw(data, shape, bs):
    fit = sf.gam(f"wave ~ s(x, bs='{bs}', shape={shape})", data)
    assert fit.converged
    assert_shape(fit.predict(WIDE), *shape)
    assert_shape(fit.draws(WIDE, size=50, seed=1).to_numpy(), *shape)
    assert_shape(fit.draws(WIDE, size=50, smoothing_uncertainty=True).to_numpy(), *shape)


def test_the_fit_is_the_best_that_has_the_shape(data):
    """A quadratic spline increases just if its B-splines' coefficients do."""
    knots, x, y = np.arange(-2, 11) / 8, data["x"], data["wave"]
    term = f"s(x, shape='increasing', m=[1, 2], lam=0.25, knots={knots.tolist()})"
    X, sums = interpolate.BSpline.design_matrix(x, knots, 2).toarray(), np.tri(10)
    rows = np.vstack([X, 0.5 * np.diff(np.eye(10), 2, axis=0)]) @ sums
    bounds = [-np.inf, *np.zeros(9)], np.inf
    steps = optimize.lsq_linear(rows, np.append(y, np.zeros(8)), bounds, method="bvls").x
    assert 0 < np.count_nonzero(steps[1:]) < 9
    assert_allclose(sf.gam(f"wave ~ {term}", data).predict(data), X @ sums @ steps, atol=1e-9)


def test_the_edf_are_the_divergence_of_the_fitted_values(data):
    formula, rows = "y ~ s(x, shape='increasing', lam=0.01)", data.iloc[:25]
    fitted = sf.gam(formula, rows).predict(rows).to_numpy()
    moved = [sf.gam(formula, rows.assign(y=rows["y"] + 1e-6 * e)).predict(rows) for e in np.eye(25)]
    assert_allclose(
        np.trace(np.array(moved) - fitted) / 1e-6, 25 - sf.gam(formula, rows).df_resid, 1e-4
    )


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("yes ~ {}", {"family": "binomial"}),
        ("count ~ {}", {"family": "nb"}),
        ("count ~ {}", {"family": "poisson", "method": "GCV"}),
        ("size ~ {}", {"family": "gamma", "link": "inverse"}),
        ("y ~ {} + (1 | id)", {}),
        ("y ~ {} + (1 | t %/% 2) + (1 | t %% 100)", {}),
        ("y ~ {}", {"select": True}),
        ("y ~ {}", {"cluster": "id"}),
        ("count ~ {}", {"family": "poisson", "correlation": sf.AR1(time="t")}),
    ],
)
def test_the_mean_increases_in_every_kind_of_model(data, formula, options):
    fit = sf.gam(formula.format("s(x, shape='increasing')"), data, **options)
    mean = fit.predict(pd.DataFrame({"x": np.linspace(0, 1, 101), "id": 0, "t": 0}))
    assert fit.converged and mean[100] > 1.5 * mean[0]
    assert_shape(mean, "increasing")


def test_each_level_has_the_shape(data):
    fit = sf.gam("wave ~ g + s(x, by=g, shape='decreasing')", data)
    for level in "ab":
        assert_shape(fit.predict(pd.DataFrame(WIDE).assign(g=level)), "decreasing")


def test_a_contradicted_shape_gives_the_flat_or_the_straight_fit(data):
    flat = sf.gam("y ~ s(x, shape='decreasing')", data)
    assert_allclose(flat.predict(WIDE), data["y"].mean())
    assert_allclose(flat.scale, data["y"].var())
    assert "the fit is flat" in flat.notes[0]
    bowl = data.assign(y=data["x"] + 8 * (data["x"] - 0.5) ** 2 + 0.1 * data["wave"])
    straight = sf.gam("y ~ s(x, shape='concave')", bowl)
    assert_allclose(straight.predict(data), np.polyval(np.polyfit(bowl.x, bowl.y, 1), bowl.x), 1e-6)
    assert "a straight line" in straight.notes[0]


def test_notes_tell_of_data_and_terms_that_go_against_the_shape(data):
    assert "part of the data" in sf.gam("wave ~ s(x, shape='decreasing')", data).notes[0]
    assert not sf.gam("y ~ s(x, shape='increasing')", data).notes
    assert "term's alone" in sf.gam("y ~ s(x, shape='increasing') + ti(x, z)", data).notes[0]


def test_an_increasing_curve_peaks_at_its_end_in_every_draw(data):
    fit = sf.gam("y ~ s(x, shape='increasing')", data.assign(y=data["y"] + data["x"]))
    assert fit.peak("x")["edge_probability"].item() > 0.9


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("s(x, shape='increase')", "increasing"),
        ("s(x, shape=['convex', 'concave'])", "one of each"),
        ("s(x, z, shape='convex')", "one variable"),
        ("te(x, z, shape='convex')", "one variable"),
        ("s(x, bs='cc', shape='convex')", 'needs bs="ps"'),
        ("s(x, 4, shape='convex')", "df="),
        ("s(x, m=[0, 1], shape='convex')", "degree 2"),
        ("x + s(x, shape='increasing')", "aliased"),
    ],
)
def test_refusals(data, term, message):
    with pytest.raises(sf.SplinefitError, match=message):
        sf.gam(f"y ~ {term}", data)
