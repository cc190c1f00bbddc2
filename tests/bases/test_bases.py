"""The bases by their mathematical properties, and what they say to input that they cannot use."""

from contextlib import nullcontext
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline, CubicSpline, RBFInterpolator, make_smoothing_spline
from scipy.linalg import subspace_angles

import splinefit as sf
from splinefit.bases.margins import values_parameterisation
from splinefit.bases.registry import SMOOTH_BASES
from splinefit.bases.thin_plate import MOST_POINTS
from splinefit.bases.thin_plate_surface import thin_plate_surface
from splinefit.bases.unpenalized.bspline import b_spline
from splinefit.bases.unpenalized.natural import natural_spline
from splinefit.bases.unpenalized.polynomial import polynomial
from splinefit.bases.unpenalized.truncated import piecewise_polynomial, truncated_power
from splinefit.data.distribution import Distribution
from splinefit.data.source import InMemory
from splinefit.errors import FitWarning, SplinefitError, collecting_notes

tp, cr, ps, cc, ss = (SMOOTH_BASES[name] for name in ("tp", "cr", "ps", "cc", "ss"))


def uniform(*shape, seed=0):
    return np.random.default_rng(seed).random(shape)


def of(values):
    return Distribution.of(np.asarray(values, dtype=float))


X = of(np.append(10 * uniform(60), [0, 10]))
GRID = np.linspace(-2, 12, 141)
KNOTS = (2, 5, 7.5)


def with_constant(columns):
    return np.column_stack([np.ones(len(columns)), columns])


def assert_same_span(first, second, tolerance=1e-9):
    assert first.shape == second.shape
    assert subspace_angles(first, second).max() < tolerance


def penalized_fit(basis, x, y, lam):
    rows = np.vstack([basis.evaluate(x), np.sqrt(lam) * basis.penalty_root])
    return np.linalg.lstsq(rows, np.pad(y, (0, len(basis.penalty_root))))[0]


def notes_of(build, x, **options):
    with collecting_notes() as notes:
        basis = build(x, **options)
    return basis, " ".join(notes)


@given(st.integers(0, 8), st.lists(st.integers(1, 19), max_size=6, unique=True))
def test_b_splines_are_scipys_at_any_degree(degree, twentieths):
    knots = np.sort(twentieths) / 2
    basis = b_spline(X, knots=tuple(knots), degree=degree, intercept=True)
    sequence = np.concatenate([[0] * (degree + 1), knots, [10] * (degree + 1)])
    x = np.append(GRID, [0, 10, *knots])
    expected = BSpline(sequence, np.eye(basis.size), degree)(x)
    assert_allclose(basis.evaluate(x), expected, atol=1e-9, rtol=1e-9)
    assert basis.polynomials.shape[2] == degree + 1


@pytest.mark.parametrize("degree", [0, 1, 3])
def test_truncated_powers_are_the_textbooks_and_span_bs(degree):
    columns = truncated_power(X, knots=KNOTS, degree=degree).evaluate(GRID)
    expected = [GRID**power for power in range(1, degree + 1)]
    expected += [(knot <= GRID) * (GRID - knot) ** degree for knot in KNOTS]
    assert_allclose(columns, np.transpose(expected), atol=1e-10)
    splines = b_spline(X, knots=KNOTS, degree=degree, intercept=True)
    assert_same_span(with_constant(columns), splines.evaluate(GRID))


def test_natural_truncated_powers_are_esls_and_span_ns():
    def d(knot):
        return (np.maximum(GRID - knot, 0) ** 3 - np.maximum(GRID - 9, 0) ** 3) / (9 - knot)

    columns = truncated_power(X, knots=(1, *KNOTS, 9), natural=True).evaluate(GRID)
    assert_allclose(columns.T, [GRID] + [d(knot) - d(7.5) for knot in (1, 2, 5)], atol=1e-10)
    splines = natural_spline(X, knots=KNOTS, boundary_knots=(1, 9), intercept=True)
    assert_same_span(with_constant(columns), splines.evaluate(GRID))


@pytest.mark.parametrize("continuity", [-1, 0, 1, 2])
def test_piecewise_polynomials_break_only_past_their_continuity(continuity):
    columns = piecewise_polynomial(X, knots=KNOTS, continuity=continuity).evaluate(GRID)
    expected = [GRID**power for power in range(4)]
    for power in range(continuity + 1, 4):
        expected += [(knot <= GRID) * (GRID - knot) ** power for knot in KNOTS]
    assert_same_span(with_constant(columns), np.transpose(expected))


def test_piecewise_polynomials_are_splines_by_default():
    expected = b_spline(X, knots=KNOTS, degree=2).evaluate(GRID)
    assert_allclose(piecewise_polynomial(X, knots=KNOTS, degree=2).evaluate(GRID), expected)


def test_polynomials_stay_orthonormal_at_a_high_degree(wage):
    age = wage["age"].to_numpy(float)
    columns = polynomial(of(age), degree=25).evaluate(age)
    assert_allclose(columns.T @ columns, np.eye(25), atol=1e-9)


@pytest.mark.parametrize(("shift", "scale"), [(1.7e9, 1e5), (0, 1e-9)])
@pytest.mark.parametrize("build", [b_spline, natural_spline, polynomial, *SMOOTH_BASES.values()])
def test_units_do_not_change_the_functions(build, shift, scale):
    plain, moved = build(X), build(of(shift + scale * X.values))
    assert_allclose(moved.evaluate(shift + scale * GRID), plain.evaluate(GRID), atol=1e-6)


@pytest.mark.parametrize(
    ("build", "order", "n_free"),
    [(tp, 1, 1), (tp, 2, 2), (tp, 3, 3), (cr, 2, 2), (cc, 2, 1), (ss, 2, 2)],
)
def test_the_penalty_integrates_the_squared_derivative(build, order, n_free):
    basis = build(X, m=order)
    nodes, weights = np.polynomial.legendre.leggauss(4)
    expected = 0
    for start, end in pairwise(basis.knots):
        values = basis.evaluate(start + (end - start) * (nodes + 1) / 2, derivative=order)
        expected += (end - start) / 2 * (values.T * weights) @ values
    root = basis.penalty_root
    assert_allclose(root.T @ root, expected, atol=1e-10 * expected.max())
    assert np.linalg.matrix_rank(root) == len(root) == basis.size - n_free


@pytest.mark.parametrize("build", [tp, cr, ss])
def test_a_full_basis_gives_the_smoothing_spline(build):
    x, y = X.values, np.sin(X.values) + uniform(X.n_distinct, seed=1)
    basis = build(X, k=len(x))
    fitted = basis.evaluate(x) @ penalized_fit(basis, x, y, 0.3)
    assert_allclose(fitted, make_smoothing_spline(x, y, lam=0.3)(x), atol=1e-6)


@pytest.mark.parametrize(
    "x",
    [uniform(400), np.linspace(0, 1, 300), np.exp(3 * uniform(400))],
    ids=["uniform", "even", "skewed"],
)
def test_thin_plate_spans_the_leading_eigenvectors(x):
    kernel = np.abs(x[:, None] - x) ** 3
    values, vectors = np.linalg.eigh(kernel)
    leading = vectors[:, np.argsort(-np.abs(values))[:12]]
    allowed = np.linalg.svd(with_constant(x).T @ leading).Vh[2:].T
    assert_same_span(tp(of(x), k=12).evaluate(x)[:, :10], kernel @ leading @ allowed, 1e-7)


@pytest.mark.parametrize("outlier", [1e3, 1e6, -1e6])
@pytest.mark.parametrize("n", [60, 500])
def test_an_outlier_does_not_blur_the_thin_plate(n, outlier):
    x, y = np.append(uniform(n), outlier), np.append(np.sin(9 * uniform(n)), 0)
    with pytest.warns(FitWarning, match="rounding") if abs(outlier) > 1e3 else nullcontext():
        Q = np.linalg.qr(tp(of(x), k=15).evaluate(x)).Q
    assert np.std(y - Q @ (Q.T @ y)) < 0.005


@pytest.mark.parametrize("smooth", ["s(x)", "s(x, fx=True)"])
@pytest.mark.parametrize("outlier", [1e4, 1e5, 1e6, 1e7])
def test_a_thin_plate_settles_as_an_outlier_recedes_or_else_warns(smooth, outlier):
    def fitted(outlier):
        y = np.sin(9 * uniform(300)) + uniform(300, seed=1)
        data = {"x": np.append(uniform(300), outlier), "y": np.append(y, 0)}
        return sf.gam(f"y ~ {smooth}", data).fittedvalues

    if outlier == 1e4:
        assert_allclose(fitted(outlier), fitted(1e3), atol=1e-4)
    else:
        with pytest.warns(FitWarning) as found:
            fitted(outlier)
        assert "s(x): the values are so unevenly spread" in str(found[0].message)


def test_many_values_are_thinned():
    x = of(uniform(5000))
    assert len(tp(x).knots) == MOST_POINTS
    basis, notes = notes_of(ss, x)
    assert basis.size == 200
    assert "200 of the 5,000" in notes
    assert (basis.knots[0], basis.knots[-1]) == (x.low, x.high)


def test_near_ties_leave_the_smoothest_directions_accurate():
    even = np.linspace(0, 1, 40)
    near = [even[:-1] + offset for offset in (1e-13, 1.1e-6, 2.2e-6)]
    basis, notes = notes_of(ss, of(np.concatenate([even, *near])))
    assert "merged 39 knots" in notes
    # A natural spline on the even knots lies in the space, and its roughness is known.
    spline = CubicSpline(even, np.sin(3 * even), bc_type="natural")
    ends, middles = spline(even, 2) ** 2, spline((even[1:] + even[:-1]) / 2, 2) ** 2
    roughness = (ends[1:] + 4 * middles + ends[:-1]).sum() / (6 * 39)
    x = np.append(np.linspace(0, 1, 2000), basis.knots)
    coefficients = np.linalg.lstsq(basis.evaluate(x), spline(x))[0]
    _, singular, directions = np.linalg.svd(basis.penalty_root, full_matrices=False)
    assert np.sum((singular * (directions @ coefficients)) ** 2) == pytest.approx(roughness, 1e-5)


@pytest.mark.parametrize("k", [3, 4, 9])
def test_cyclic_splines_interpolate_periodically(k):
    basis = cc(X, k=k, period=(-1, 11))
    values = uniform(k - 1)
    spline = CubicSpline(np.linspace(-1, 11, k), np.append(values, values[0]), bc_type="periodic")
    assert_allclose(basis.evaluate(5 * GRID) @ values, spline(5 * GRID), atol=1e-12)


@pytest.mark.parametrize(("first", "last", "period"), [(0, 23, 24), (1, 12, 12), (0, 6, 7)])
def test_a_cycle_that_stops_one_step_short_is_warned_of(first, last, period):
    with pytest.warns(FitWarning, match=f"{last} is being joined to {first}.*period={period}"):
        cc(of(range(first, last + 1)))


def test_a_whole_cycle_gets_only_a_note():
    assert "24 is being joined to 0" in notes_of(cc, of(range(25)))[1]


def test_a_margin_that_its_values_do_not_fix_is_left_alone():
    basis = cr(of(np.append(uniform(50), 100)), k=8)
    margin, notes = notes_of(values_parameterisation, basis, low=0, high=100)
    assert margin is basis
    assert "keeps its own basis" in notes


@pytest.mark.parametrize("build", [tp, cr, ps, cc])
def test_a_default_k_drops_to_the_distinct_values(build):
    basis, notes = notes_of(build, of([1, 2, 3, 5, 8, 13, 21]))
    assert basis.size == 7 - (build is cc)
    assert "lowered from 10 to 7" in notes


def test_p_splines_may_outnumber_the_values():
    basis, notes = notes_of(ps, of(range(7)), k=20)
    assert basis.size == 20
    assert "exceeds the 7 distinct values" in notes


@pytest.mark.parametrize("build", [b_spline, natural_spline])
@pytest.mark.parametrize("tie", [0, 4.5, 10])
@pytest.mark.parametrize("df", [4, 8, 30])
def test_heavy_ties_give_a_basis_or_a_df_that_works(build, tie, df):
    x = of(np.append(X.values, [tie] * 560))
    try:
        basis, notes = notes_of(build, x, df=df)
        assert notes or len(set(basis.knots)) == len(basis.knots)
    except SplinefitError as error:
        basis = build(x, df=int(str(error).split("Use df=")[1].split(",")[0]))
    sizes = np.abs(basis.evaluate(np.linspace(0, 10, 1001))).max(axis=0)
    assert ((sizes > 0.01) & (sizes < 2)).all()


@pytest.mark.parametrize("build", SMOOTH_BASES.values())
def test_too_few_values_for_a_smooth(build):
    with pytest.raises(SplinefitError, match="constant"):
        build(of([3, 3]))
    with pytest.raises(SplinefitError, match="linear term"):
        build(of([3, 4]))
    assert np.isfinite(build(of([3, 4, 7])).evaluate(GRID)).all()


@pytest.mark.parametrize("k", [2.5, True, "a", (5, 5), 0, 10**7, 10**400, np.nan, np.inf])
@pytest.mark.parametrize("build", SMOOTH_BASES.values())
def test_k_must_be_a_modest_whole_number(build, k):
    with pytest.raises(SplinefitError, match=r"k must be a whole number from \d to the limit"):
        build(X, k=k)


@pytest.mark.parametrize(
    ("build", "options", "message"),
    [
        (tp, {"k": 100}, "Use k=62 or less"),
        (cr, {"k": 100}, "Use k=62 or less"),
        (ss, {"k": 100}, "Use k=62 or less"),
        (cc, {"k": 100}, "Use k=62 or less"),
        (tp, {"k": 5, "knots": (1, 2, 3, 4)}, "only 4 knots"),
        (tp, {"m": (2, 1)}, "m must be"),
        (cr, {"m": 1}, "second derivative"),
        (cc, {"m": 3}, "second derivative"),
        (ss, {"m": "a"}, "second derivative"),
        (cr, {"k": 5, "knots": KNOTS}, "make k=3"),
        (cr, {"knots": (1, 2, 2, 3)}, "more than once"),
        (ps, {"m": (1, 2, 3)}, "one number or two"),
        (ps, {"knots": (2, 8)}, "Widen the knots"),
        (cc, {"period": -1}, "positive length"),
        (cc, {"period": 10, "knots": KNOTS}, "not both"),
        (cc, {"knots": (2, 8)}, "run past them"),
        (polynomial, {"degree": 10**6}, "limit of 30"),
        (polynomial, {"raw": "yes"}, "True or False"),
        (b_spline, {"df": 2}, "from 3"),
        (b_spline, {"degree": 0}, "constant"),
        (b_spline, {"knots": (5, "a")}, "finite numbers"),
        (b_spline, {"knots": (5,) * 5}, "at most 4 times"),
        (natural_spline, {"boundary_knots": 3}, "two different numbers"),
        (natural_spline, {"df": 3, "boundary_knots": (20, 30)}, "no value lies"),
        (truncated_power, {"knots": KNOTS, "degree": 2, "natural": True}, "degree=3"),
        (piecewise_polynomial, {"knots": KNOTS, "continuity": 3}, "from -1"),
    ],
)
def test_options_that_cannot_be_used(build, options, message):
    with pytest.raises(SplinefitError, match=message):
        build(X, **options)


@pytest.mark.parametrize(
    ("build", "values", "options", "message"),
    [
        (polynomial, range(4), {"degree": 4}, "Use degree 3 or less"),
        (polynomial, [0, 1e12], {"degree": 30, "raw": True}, "too large"),
        (tp, [*uniform(500), 1e12], {}, "Check for outliers"),
        (ss, [*uniform(50), 1e12], {}, "Check for outliers"),
        (cc, [0, 24, 48], {"period": 24}, "same point"),
    ],
)
def test_values_that_cannot_be_used(build, values, options, message):
    with pytest.raises(SplinefitError, match=message):
        build(of(values), **options)


def surface(points, **options):
    return thin_plate_surface(points, InMemory(points), **options)


def square_grid(side):
    return np.indices((side, side), dtype=float).reshape(2, -1).T


def test_a_full_surface_is_the_exact_thin_plate_spline():
    points, y, new = uniform(40, 2), uniform(40, seed=1), uniform(4000, 2, seed=2)
    basis = surface(points, k=40)
    exact = RBFInterpolator(points, y, kernel="thin_plate_spline", smoothing=8 * np.pi * 0.01)
    assert_allclose(basis.evaluate(new) @ penalized_fit(basis, points, y, 0.01), exact(new))


def test_a_surface_on_a_grid_finds_repeated_eigenvalues():
    points = square_grid(20)
    squared = np.square(points[:, None] - points).sum(axis=2)
    values, vectors = np.linalg.eigh(squared * np.log(np.maximum(squared, 1)))
    order = np.argsort(-np.abs(values))
    k = next(k for k in range(20, 30) if values[order[k - 1]] > 1.01 * values[order[k]])
    radial = surface(points, k=k).evaluate(points)[:, : k - 3]
    assert subspace_angles(radial, vectors[:, order[:k]]).max() < 1e-7


@pytest.mark.parametrize(("dimension", "size"), [(2, 30), (3, 110), (4, 115)])
def test_a_surface_has_mgcvs_default_size(dimension, size):
    assert surface(uniform(130, dimension)).size == size


def test_a_surface_samples_many_points_and_merges_near_ties():
    block = sf.design("s(x, z, k=6)", dict(zip("xz", square_grid(50).T, strict=True))).blocks[
        "s(x, z)"
    ]
    assert len(block.knots) == MOST_POINTS
    points = np.vstack([uniform(12, 2), uniform(1, 2) + 1e-12])
    basis, notes = notes_of(surface, points, k=13)
    assert basis.size == 12
    assert "nearly coincide" in notes


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        (uniform(50, 1) * [1, 2] + 5, {}, "collinear"),
        (uniform(50, 2) * [1, 0], {}, "constant"),
        (square_grid(20)[:40], {"m": 3}, "polynomial of degree 2"),
        (uniform(20, 2), {"k": 25}, "Use k=20 or less"),
        (uniform(3, 2), {}, "only 3 distinct points"),
        (uniform(50, 2), {"m": 1}, "from 2"),
        (uniform(50, 9), {}, "limit of 8"),
    ],
)
def test_surfaces_that_cannot_be_built(points, options, message):
    with pytest.raises(SplinefitError, match=message):
        surface(points, **options)


@pytest.mark.parametrize("term", ["s(x)", "s(x, z, k=10)"])
def test_a_thin_plate_on_a_subset_of_the_points_says_so(term):
    data = dict(zip("xyz", np.random.default_rng(0).random((3, 2001)), strict=True))
    (note,) = sf.gam(f"y ~ {term}", data).notes
    assert "built on 2,000 of the distinct points" in note
    assert not sf.gam(f"y ~ {term}", {name: own[:2000] for name, own in data.items()}).notes
