"""The bases against R's columns and mgcv's penalties, inside and beyond the data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import splinefit as sf
from splinefit.bases.margins import tensor_margin
from splinefit.bases.registry import SMOOTH_BASES
from splinefit.bases.thin_plate_surface import thin_plate_surface
from splinefit.bases.unpenalized.bspline import b_spline
from splinefit.bases.unpenalized.natural import natural_spline
from splinefit.bases.unpenalized.polynomial import polynomial
from splinefit.data.distribution import Distribution
from splinefit.data.source import InMemory

BOSTON = sf.datasets.load("boston")

UNPENALIZED = {
    "poly": (polynomial, {"degree": 6}),
    "poly_raw": (polynomial, {"degree": 3, "raw": True}),
    "bs": (b_spline, {"df": 6}),
    "bs_linear": (b_spline, {"knots": (20, 10), "degree": 1, "intercept": True}),
    "bs_quintic": (b_spline, {"df": 7.0, "degree": 5, "boundary_knots": (4, 30)}),
    "bs_tied": (b_spline, {"df": 6}),
    "ns_line": (natural_spline, {}),
    "ns_two": (natural_spline, {"df": 2}),
    "ns": (natural_spline, {"df": 6}),
    "ns_intercept": (natural_spline, {"df": 5, "intercept": True}),
    "ns_boundary": (natural_spline, {"df": 3, "boundary_knots": (4, 30)}),
    "ns_tied": (natural_spline, {"df": 5}),
}
SAME_COLUMNS = {
    "cr": {"k": 6},
    "cr_knots": {"knots": (5, 10, 20, 30)},
    "ps": {},
    "ps_orders": {"k": 6, "m": (1, 3)},
    "ps_ends": {"k": 6, "m": 1, "knots": (0, 40)},
    "ps_knots": {"knots": tuple(range(-60, 101, 20))},
    "cc": {"k": 6},
    "cc_ends": {"k": 5, "knots": (0, 40)},
    "cc_period": {"k": 5, "period": 40},
}
THIN_PLATES = {
    "tp": {},
    "tp_first": {"m": 1, "k": 6},
    "tp_third": {"m": 3, "k": 7},
    "tp_knots": {"k": 5, "knots": (3, 6, 10, 15, 21, 28, 35)},
}


@pytest.fixture(scope="module")
def r(r_values):
    return r_values("bases")


def distribution(name):
    return Distribution.of(BOSTON[name].to_numpy(float))


def new_points(r, *names):
    return np.squeeze([[row[name] for name in names] for row in r["new"]])


def penalty(basis):
    return basis.penalty_root.T @ basis.penalty_root


def assert_same_thin_plate(basis, points, expected):
    """The free columns are mgcv's. The radial ones span mgcv's, with the same penalty."""
    rank = len(basis.penalty_root)
    ours, theirs, S = basis.evaluate(points), np.array(expected["X"]), np.array(expected["S"])
    assert ours.shape == theirs.shape
    for column in theirs.T[rank:]:
        assert np.abs(ours.T[rank:] - column).max(axis=1).min() < 1e-8
    change = np.linalg.lstsq(ours[:, :rank], theirs[:, :rank])[0]
    assert_allclose(ours[:, :rank] @ change, theirs[:, :rank], atol=1e-7)
    root = basis.penalty_root[:, :rank] @ change
    assert_allclose(root.T @ root, S[:rank, :rank], atol=1e-6 * S.max())


@pytest.mark.parametrize("case", UNPENALIZED)
def test_unpenalized_columns(r, case):
    build, options = UNPENALIZED[case]
    expected = r["unpenalized"][case]
    basis = build(distribution(expected["variable"]), **options)
    assert_allclose(
        basis.evaluate(np.array(expected["at"], float)), expected["X"], atol=1e-10, rtol=1e-10
    )
    assert basis.penalty_root.shape == (0, basis.size)


@pytest.mark.parametrize("case", SAME_COLUMNS)
def test_penalized_columns_and_penalty(r, case):
    basis = SMOOTH_BASES[case[:2]](distribution("lstat"), **SAME_COLUMNS[case])
    assert_allclose(basis.evaluate(new_points(r, "lstat")), r["penalized"][case]["X"], atol=1e-9)
    assert_allclose(penalty(basis), r["penalized"][case]["S"], atol=1e-10)


@pytest.mark.parametrize("case", THIN_PLATES)
def test_thin_plate(r, case):
    basis = SMOOTH_BASES["tp"](distribution("lstat"), **THIN_PLATES[case])
    assert_same_thin_plate(basis, new_points(r, "lstat"), r["penalized"][case])


@pytest.mark.parametrize("name", ["tp", "cr", "ps", "cc"])
def test_tensor_margins(r, name):
    x = distribution("lstat")
    first = tensor_margin(name, SMOOTH_BASES[name](x, default_k=5), x)
    second = SMOOTH_BASES["cr"](distribution("rm"), k=3)
    points = new_points(r, "lstat", "rm")[[0, 5, 11]]
    rows = map(np.kron, first.evaluate(points[:, 0]), second.evaluate(points[:, 1]))
    assert_allclose(list(rows), r["tensors"][name]["X"], atol=1e-7)
    ours, theirs = np.kron(penalty(first), np.eye(3)), np.array(r["tensors"][name]["S"])
    assert_allclose(ours / ours.max(), theirs / theirs.max(), atol=1e-7)


@pytest.mark.parametrize(
    ("case", "names", "options"),
    [
        ("two", ["lstat", "rm"], {"k": 10}),
        ("two_third", ["lstat", "rm"], {"k": 10, "m": 3}),
        ("three", ["lstat", "rm", "dis"], {"k": 14}),
    ],
)
def test_thin_plate_surface(r, case, names, options):
    rows = BOSTON[names].to_numpy()
    points = np.unique(rows, axis=0)
    basis = thin_plate_surface(points, InMemory(rows), **options)
    assert_same_thin_plate(basis, new_points(r, *names), r["surfaces"][case])
