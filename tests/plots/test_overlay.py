"""Several fits and tables in one panel."""

import numpy as np
import pytest
from matplotlib.collections import PathCollection
from numpy.testing import assert_allclose

import splinefit as sf


def names(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def dots(ax):
    return [len(one.get_offsets()) for one in ax.collections if isinstance(one, PathCollection)]


def test_fits_of_every_kind_are_named_in_order_over_one_copy_of_the_rows():
    t = np.arange(64.0)
    data = {"t": t, "y": np.sin(t / 9) + np.random.default_rng(0).normal(0, 0.2, 64)}
    fits = {
        "wavelet": sf.wavelet_smooth("y ~ t", data),
        "_gam": sf.gam("y ~ ns(t, 4)", data),
        "spline": sf.smooth_spline("y ~ t", data),
        3: sf.loess("y ~ t", data),
    }
    (ax,) = sf.plot(fits).axes
    assert names(ax) == ["wavelet", "_gam", "spline", "3"]
    assert dots(ax) == [64]
    for line, fit in zip(ax.lines, fits.values(), strict=True):
        assert_allclose(line.get_ydata(), fit.predict({"t": line.get_xdata()}), atol=1e-9)


def test_fits_to_different_rows_each_have_their_own(auto):
    groups = dict(list(auto.groupby("origin")))
    (ax,) = sf.plot({k: sf.gam("mpg ~ s(weight)", rows) for k, rows in groups.items()}).axes
    assert dots(ax) == [len(rows) for rows in groups.values()]


def test_tables_keep_their_own_groups(wage):
    fits = {term: sf.gam(f"wage ~ {term} + jobclass", wage) for term in ("age", "s(age)")}
    tables = {term: fit.curve("age", by="jobclass") for term, fit in fits.items()}
    (ax,) = sf.plot(tables).axes
    assert names(ax)[:2] == ["age, 1. Industrial", "age, 2. Information"]
    assert ax.get_legend().get_title().get_text() == "jobclass"
    assert len(ax.lines) == 4
    assert dots(ax) == []


def test_what_cannot_share_a_panel_is_refused(auto):
    weight, year = (sf.gam(f"mpg ~ s({x})", auto) for x in ("weight", "year"))
    for given, words in [
        ({}, "empty"),
        ({"a": weight, "b": year}, "a has mpg along weight; b has mpg along year"),
        ({"a": sf.gam("mpg ~ weight + year", auto)}, "2 predictors"),
        ({"a": sf.loess("mpg ~ weight + year", auto)}, "along one column"),
        ({"a": auto}, "as splinefit returned it"),
    ]:
        with pytest.raises(sf.SplinefitError, match=words):
            sf.plot(given)


def test_error_bars_of_two_paths_stand_side_by_side(auto):
    tables = {
        basis: sf.cross_validate([f"mpg ~ {basis}(weight, {df})" for df in range(1, 7)], auto)
        for basis in ("ns", "poly")
    }
    left, right = (line.get_xdata() for line in sf.plot(tables).axes[0].lines[:2])
    assert (left < right).all()
    assert_allclose((left + right) / 2, range(2, 8))
