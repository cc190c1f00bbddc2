"""Levels, distributions and points, which must not depend on how the rows are parted."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from splinefit.data.distribution import distribution_of
from splinefit.data.frames import read_column
from splinefit.data.levels import codes_in, level_text, levels_of
from splinefit.data.points import points_of
from splinefit.data.source import InMemory
from splinefit.errors import SplinefitError


@dataclass
class Parts:
    parts: list

    def reduce(self, summarise, merge):
        return reduce(merge, map(summarise, self.parts))


def read(values):
    return read_column(values, "x")


def levels(*parts):
    return levels_of(Parts([read(part) for part in parts]))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([10.0, 9.5, None, -0.0, 0], ["0", "9.5", "10"]),
        ([True, False], ["False", "True"]),
        ([True, None], ["True"]),
        (["b", 10, "B", 9], ["9", "10", "B", "b"]),
        (pd.Categorical(["a", "c"], ["c", "b", "a"]), ["c", "a"]),
        (
            pd.DatetimeIndex(["2020-01-02 06:00", None, "2020-01-02"]),
            ["2020-01-02", "2020-01-02 06:00:00"],
        ),
    ],
)
def test_levels_in_any_parts(values, expected):
    for cut in range(len(values) + 1):
        assert list(map(level_text, levels(values[cut:], [], values[:cut]))) == expected


def test_parts_with_their_own_categories_are_sorted():
    assert levels(pd.Categorical(["c", "b"]), pd.Categorical(["a"])) == ("a", "b", "c")


@pytest.mark.parametrize(
    ("values", "known", "expected"),
    [
        (["lo", None, "hi"], ("lo", "mid", "hi"), [0, -1, 2]),
        (pd.Categorical(["a"], ["unused", "a"]), ("a", "b"), [0]),
        ([2004.0, np.nan], (2003, 2004), [1, -1]),
        (["2004", "2003.0", "0.1"], (0.1, 2003, 2004), [2, 1, 0]),
        ([2004], ("2003", "2004"), [1]),
        ([True], (1, 2), [0]),
        ([1, 0], (False, True), [1, 0]),
        (["TRUE"], (False, True), [1]),
        ([str(2**60 + 1)], (2**60, 2**60 + 1), [1]),
    ],
)
def test_codes(values, known, expected):
    assert codes_in(read(values), known, "x").tolist() == expected


def test_unseen_levels():
    column, known = read(["male", "Female", None]), ("Female", "Male")
    with pytest.raises(SplinefitError, match=r"level 'male'.*'Female', 'Male'.*mean 'Male'"):
        codes_in(column, known, "sex")
    assert codes_in(column, known, "sex", unseen=2).tolist() == [2, 0, -1]


@pytest.mark.parametrize(("value", "known"), [("1.10", "1.1"), ("007", 7), (2003.5, 2003)])
def test_levels_that_are_only_alike_do_not_match(value, known):
    with pytest.raises(SplinefitError, match="did not see"):
        codes_in(read([value]), (known,), "x")


@given(st.lists(st.lists(st.integers(-3, 3) | st.floats()), min_size=1, max_size=4))
def test_distribution_in_any_parts(parts):
    parts = [np.array(part, dtype=float) for part in parts]
    x = np.concatenate(parts)
    values, counts = np.unique(x[~np.isnan(x)], return_counts=True)
    found = distribution_of(Parts(parts))
    assert_array_equal(found.values, values)
    assert_array_equal(found.counts, counts)


@pytest.mark.parametrize(("most", "complete"), [(100, True), (25, True), (24, False)])
def test_points_are_all_the_distinct_rows_if_few(most, complete):
    rows = np.random.default_rng(0).integers(-2, 3, (1000, 2)) * np.tile([[1.0], [-1.0]], (500, 1))
    points = points_of(InMemory(rows), most)
    assert (points.complete, len(points.rows)) == (complete, min(most, 25))
    assert_array_equal(points.rows, np.unique(points.rows, axis=0))
    assert set(map(tuple, points.rows)) <= set(map(tuple, rows))


@pytest.mark.parametrize("decimals", [1, 12])
def test_points_ignore_order_parts_and_units(decimals):
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(5000, 2)).round(decimals)
    chosen = points_of(InMemory(rows), 200).rows
    parted = Parts(np.split(rng.permutation(rows), [0, 50, 3000]))
    assert_array_equal(points_of(parted, 200).rows, chosen)
    assert_allclose(
        points_of(InMemory(rows * [7.3, 1e-6] + [2000, 0]), 200).rows,
        chosen * [7.3, 1e-6] + [2000, 0],
    )


def test_points_cover_a_grid_evenly():
    grid = np.indices((200, 200), dtype=float).reshape(2, -1).T
    counts, *_ = np.histogram2d(*points_of(InMemory(grid), 1600).rows.T, bins=4)
    assert np.abs(counts - 100).max() < 40  # four standard deviations


def test_a_tight_cluster_does_not_take_every_place():
    rng = np.random.default_rng(2)
    spread = rng.random((80, 2))
    rows = rng.permutation(np.vstack([spread, 0.5 + 1e-13 * rng.random((500, 2))]))
    chosen = points_of(Parts(np.split(rows, 4)), 100).rows
    assert_array_equal(chosen, points_of(InMemory(rows), 100).rows)
    assert set(map(tuple, spread)) <= set(map(tuple, chosen))
