"""Local regression on arrays: against R, against its definition, and method against method."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from splinefit.errors import FitWarning, SplinefitError, collecting_notes
from splinefit.smoothers.loess import LoessSmoother, collapse, exact, fit_loess, loops, vertices
from splinefit.smoothers.loess.polynomials import recipe


def sample(rows, predictors=1, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, predictors))
    y = np.sin(2 * x[:, 0]) + np.cos(x.sum(axis=1)) + 0.5 * rng.normal(size=rows)
    return x, y, rng.uniform(0.5, 2, rows)


def local_line(x, weights, at, span):
    """The definition: the row that gives a weighted least-squares line's height at `at`."""
    distance = np.abs(x - at)
    radius = np.sort(distance)[int(span * len(x)) - 1]
    root = np.sqrt(weights * np.maximum(1 - (distance / radius) ** 3, 0) ** 3)
    return np.linalg.pinv(root[:, None] * np.vander(x - at, 2))[1] * root


@pytest.mark.parametrize("few_points", [1500, 0], ids=["rows", "moments"])
@pytest.mark.parametrize("number", range(13))
def test_agrees_with_r(number, few_points, auto, r_values, monkeypatch):
    monkeypatch.setattr(exact, "FEW_POINTS", few_points)
    values = r_values("loess")
    case, w = values["cases"][number], auto["cylinders"].to_numpy() / 4
    weights = {"w": w, "some_zero": w * (np.arange(1, len(w) + 1) % 7 != 0)}
    options = {name: case[name] for name in ("span", "degree", "robust")}
    x, new = auto[case["predictors"]].to_numpy(), np.array(case["new"])
    fit = fit_loess(x, auto["mpg"].to_numpy(), weights.get(case.get("weights")), **options)
    assert_allclose(fit.fitted[values["rows"]], case["fitted"], rtol=1e-6)
    assert_allclose(fit.df, case["df"], rtol=1e-8)
    if "estimate" in case:
        assert_allclose(fit.predict(new), case["estimate"], rtol=1e-5)
    approximate = 1e-8 if few_points else 0.01
    if "statistics" in case:
        one_delta, two_delta, scale = case["statistics"]
        assert_allclose([fit.one_delta, fit.residual_scale], [one_delta, scale], rtol=1e-6)
        assert_allclose(fit.two_delta, two_delta, rtol=approximate)
    if "std_error" in case:
        assert_allclose(fit.std_error(new), case["std_error"], rtol=1e-5)
        assert_allclose(fit.lookup_df, case["lookup_df"], rtol=approximate)


@pytest.mark.parametrize("few_points", [1500, 0], ids=["rows", "moments"])
def test_the_smoother_is_its_definition_with_ties_and_zero_weights(few_points, monkeypatch):
    monkeypatch.setattr(exact, "FEW_POINTS", few_points)
    x, y, weights = sample(80)
    x, weights[::9] = x[:, 0].round(1), 0
    L = np.array([local_line(x, weights, at, 0.5) for at in x])
    first = LoessSmoother(*collapse(x), np.ones(80), span=0.5, degree=1)
    smoother = first.reweighted(weights)
    assert_allclose(smoother.apply(np.eye(80)), L, atol=1e-10)
    assert_allclose(smoother.apply_transposed(np.eye(80)), L.T, atol=1e-10)
    assert_allclose(smoother.leverage, np.diag(L), atol=1e-10)
    assert_allclose(smoother.rows(x), smoother.by_point(L.T).T, atol=1e-10)
    assert_allclose(first.apply(y), [local_line(x, 1, at, 0.5) @ y for at in x], atol=1e-10)

    fit, used = fit_loess(x, y, weights, span=0.5, degree=1), weights > 0
    residual_maker = (np.eye(80) - L)[np.ix_(used, used)]
    square = residual_maker @ residual_maker.T
    assert_allclose(fit.one_delta, np.trace(square))
    assert_allclose(fit.two_delta, (square**2).sum(), rtol=1e-8 if few_points else 0.03)
    assert_allclose(fit.curve.variance(x), L[:, used] ** 2 @ (1 / weights[used]))


@pytest.mark.parametrize("span", [0.02, 0.75, 3])
@pytest.mark.parametrize("shape", ["long tails", "clusters", "mostly tied"])
def test_running_sums_stay_accurate(shape, span):
    x, y, weights = sample(2000 if shape == "clusters" else 20_000)
    x = {
        "long tails": np.exp(3 * x),
        "clusters": x + 1e4 * (y[:, None] > 1),
        "mostly tied": x * (weights[:, None] > 1.8),
    }[shape]
    curve = fit_loess(x, y, weights, span=span).curve
    at = np.append(x[:20], [x.min(), x.max(), 5 * x.max()])
    rows = curve.rows(at)
    errors = np.sqrt(rows**2 @ (1 / curve.weights))
    wanted = curve.level + rows @ (curve.totals / curve.weights)
    assert np.abs((curve.predict(at) - wanted) / errors).max() < 1e-4
    assert_allclose(np.sqrt(curve.variance(at)), errors, rtol=1e-4)


def test_compiled_and_plain_loops_agree():
    x, y, _ = sample(40, 2)
    line, columns, radii = np.sort(x[:, 0]), x.T.copy(), np.full(40, 1.5)
    for kernel, arguments, shape in [
        (loops.sliding_moments, (line, y, line, radii, 3), (40, 5)),
        (loops.scattered_moments, (columns, y, x, radii, 6, recipe(2, 2)), (40, 6)),
        (loops.sliding_spread, (line, x, line, radii), 40),
        (loops.scattered_spread, (columns, x[:, [0, 1, 1]].copy(), x, radii, recipe(2, 1)), 40),
        (loops.cubed_distance_sums, (columns, y, x), 40),
    ]:
        plain, compiled = np.zeros(shape), np.zeros(shape)
        kernel.plain(*arguments, plain)
        kernel.compiled(*arguments, compiled)
        assert plain.any()
        assert_allclose(compiled, plain, atol=1e-10)


@pytest.mark.parametrize(("predictors", "max_exact"), [(1, 2000), (3, 2000), (2, 100)])
def test_the_transpose_of_a_large_smoother(predictors, max_exact, monkeypatch):
    monkeypatch.setattr(vertices, "MAX_EXACT_POINTS", max_exact)
    monkeypatch.setattr(vertices, "MAX_VERTICES", 200)
    x, _, weights = sample(1600, predictors)
    smoother = LoessSmoother(*collapse(x), weights, span=0.3, degree=2)
    a, b = np.random.default_rng(1).normal(size=(2, 1600, 3))
    assert_allclose(smoother.apply_transposed(a).T @ b, a.T @ smoother.apply(b), atol=1e-6)


@pytest.mark.parametrize("shape", ["correlated", "clusters", "two values"])
def test_vertices_follow_the_shape_of_the_data(shape, monkeypatch):
    monkeypatch.setattr(vertices, "MAX_EXACT_POINTS", 1000)
    x, y, weights = sample(4000, 2)
    x = {
        "correlated": x @ [[1, 1], [0, 0.01]],
        "clusters": x + 100 * (weights[:, None] > 1.2),
        "two values": np.column_stack([x[:, 0], x[:, 1] > 0]),
    }[shape]
    with collecting_notes(warn=False):  # one isolated point of the clusters earns a warning
        fit = fit_loess(x, y, span=0.4)
    curve = fit.curve
    wanted = curve.level + curve.rows(x[:200]) @ (curve.totals / curve.weights)
    assert_allclose(fit.fitted[:200], wanted, atol=0.02 * y.std())


def test_small_fits_do_not_import_numba():
    script = (
        "import sys, splinefit.datasets as d, splinefit.smoothers.loess as lo; w = d.load('wage');"
        "x = w[['age', 'year']].values; lo.fit_loess(x, w.wage.values, robust=True).std_error(x);"
        "sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(("predictors", "allowed"), [(2, 0.005), (3, 0.02)])
def test_interpolation_is_close_and_says_so(predictors, allowed, monkeypatch):
    x, y, weights = sample(4000, predictors)
    wanted = fit_loess(x, y, weights)
    monkeypatch.setattr(vertices, "MAX_EXACT_POINTS", 1000)
    with collecting_notes() as notes:
        fit = pickle.loads(pickle.dumps(fit_loess(x, y, weights)))
    errors = np.abs(fit.fitted - wanted.fitted)
    assert "interpolated" in notes[0]
    assert errors.max() < allowed * y.std()
    assert np.quantile(errors, 0.95) < fit.interpolation_error <= errors.max() + 1e-9
    assert_allclose([fit.df, fit.residual_scale], [wanted.df, wanted.residual_scale], rtol=2e-3)
    assert_allclose(fit.std_error(x[:50]), wanted.std_error(x[:50]), rtol=0.02)
    assert_allclose(fit.predict(x[:1]), fit.fitted[:1])
    assert_allclose(fit.predict(x[:3] + 9), wanted.predict(x[:3] + 9))


def test_coarse_interpolation_is_warned_of_but_keeps_quadratics(monkeypatch):
    monkeypatch.setattr(vertices, "MAX_EXACT_POINTS", 100)
    monkeypatch.setattr(vertices, "MAX_VERTICES", 20)
    x, y, _ = sample(600, 2)
    with pytest.warns(FitWarning, match="interpolated"):
        fit_loess(x, y, span=0.2)
    quadratic = x[:, 0] * x[:, 1] + x[:, 0]
    assert_allclose(fit_loess(x, quadratic).fitted, quadratic, atol=1e-8)


@pytest.mark.parametrize("predictors", [1, 2])
def test_units_and_order_do_not_matter(predictors):
    x, y, weights = sample(300, predictors)
    x = (10 * x).round()
    fit = fit_loess(x, y, weights, span=0.2, robust=True)
    moved = x * [86400, 1e-7][:predictors] + [1.7e9, 0][:predictors]
    other = fit_loess(moved[::-1], 1e6 * y[::-1] + 1e9, 1e-6 * weights[::-1], span=0.2, robust=True)
    assert_allclose((other.fitted[::-1] - 1e9) / 1e6, fit.fitted, atol=1e-8)
    assert_allclose(other.std_error(moved) / 1e6, fit.std_error(x), rtol=1e-7)


@pytest.mark.parametrize("span", [0.1, 0.3, 0.5])
def test_five_distinct_values_give_their_means_and_a_note(span):
    x, y = np.repeat(np.arange(5.0), 20), sample(100)[1]
    with collecting_notes() as notes:
        fit = fit_loess(x, y, span=span)
    means, between = y.reshape(5, 20).mean(axis=1), np.linspace(0, 4, 17)
    assert "too few distinct points" in notes[0]
    assert_allclose(fit.fitted, np.repeat(means, 20))
    assert_allclose([fit.df, fit.lookup_df], [5, 95])
    assert np.abs(fit.predict(between)).max() <= np.abs(means).max() + 1e-12
    assert (fit.std_error(between) > 0).all()


@pytest.mark.parametrize("slope", [0, 2])
def test_a_response_without_noise(slope):
    x = sample(60)[0][:, 0]
    fit = fit_loess(x, 3 + slope * x, span="GCV", robust=True)
    assert fit.span == fit.path.spans[-1]
    assert_allclose(fit.predict([50.0]), 3 + 50 * slope)
    assert fit.residual_scale < 1e-12


def test_missing_and_no_new_values():
    fit = fit_loess(*sample(50))
    assert_allclose(fit.predict([np.nan, 0.5]), [np.nan, *fit.predict([0.5])])
    assert np.isnan(fit.curve.rows([np.nan])).all()
    assert fit.std_error(np.empty(0)).shape == (0,)


def test_criteria_are_their_definitions():
    x, y, weights = sample(60)
    x = x[:, 0]
    loo, gcv = (fit_loess(x, y, weights, span=method, degree=1) for method in ("LOOCV", "GCV"))
    left_out = [local_line(x, weights * (x != at), at, loo.span) @ y for at in x]
    assert_allclose(loo.path.criterion.min(), np.average((y - left_out) ** 2, weights=weights))
    error = np.average((y - gcv.fitted) ** 2, weights=weights)
    assert_allclose(gcv.path.criterion.min(), error / (1 - gcv.df / 60) ** 2)


def test_outliers_do_not_sway_a_robust_choice_of_span():
    x, y, _ = sample(300)
    spoilt = y + 100 * (np.arange(300) % 30 == 0)
    fit = fit_loess(x, spoilt, span="GCV", robust=True)
    assert not fit.robustness[::30].any()
    assert np.std(fit.fitted - fit_loess(x, y, span="GCV").fitted) < 0.15


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"span": 0.1}, "Use span=0.25 or more"),
        ({"span": np.nan}, "positive number"),
        ({"span": "gvc"}, "GCV"),
        ({"degree": 3}, "0, 1 or 2"),
        ({"x": np.ones(20)}, "constant"),
        ({"x": np.eye(20)[:, :5]}, "1 to 4 predictors"),
        ({"y": np.full(20, np.inf)}, "finite response"),
        ({"weights": np.zeros(20)}, "not all zero"),
        ({"weights": np.arange(20.0) - 1}, "not negative"),
        ({"weights": np.eye(20)[3]}, "passes through every row"),
        ({"x": np.arange(3.0), "y": np.arange(3.0)}, "at least 4 rows"),
    ],
)
def test_refusals(change, message):
    x, y, _ = sample(20)
    with pytest.raises(SplinefitError, match=message):
        fit_loess(**{"x": x, "y": y, **change})
