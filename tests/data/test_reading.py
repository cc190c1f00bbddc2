"""Frames of every library and dtype give the same typed columns."""

import datetime as dt
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from splinefit.data.columns import Dates, Labels, Logicals, Numbers
from splinefit.data.frames import column_names, read_column, read_table, row_index, to_pandas
from splinefit.data.levels import as_labels
from splinefit.errors import SplinefitError


def read(values):
    return read_column(values, "x")


@pytest.mark.parametrize(
    "values",
    [
        *(
            pd.Series([3, None, 1], dtype=dtype)
            for dtype in ["float32", "Int8", "UInt64", "Float32", "object", "Sparse[float]"]
        ),
        *(pd.Series([3, None, 1], dtype=f"{name}[pyarrow]") for name in ["int16", "double"]),
        *(pl.Series([3, None, 1]).cast(to) for to in [pl.Int8, pl.Int64, pl.Int128, pl.Float32]),
        pl.Series([Decimal(3), None, Decimal(1)]),
        pa.array([Decimal(3), None, Decimal(1)]),
        pa.chunked_array([[3], [None, 1]]),
        [Decimal(3), Decimal("NaN"), Fraction(1)],
        (np.int8(3), pd.NA, True),
        np.ma.array([3, 2, 1], mask=[0, 1, 0]),
        np.array([3, np.nan, 1], dtype=">f8"),
        pd.to_timedelta(["72h", None, "24h"]),
        [dt.timedelta(3), pd.NaT, np.timedelta64(24, "h")],
        pl.Series([dt.timedelta(3), None, dt.timedelta(1)]),
        pa.array([dt.timedelta(3), None, dt.timedelta(1)]),
    ],
)
def test_numbers(values):
    column = read(values)
    assert isinstance(column, Numbers)
    assert_array_equal(column.values, np.array([3, np.nan, 1]), strict=True)


@pytest.mark.parametrize(
    "make", [list, pl.Series, pa.array, lambda values: pd.Series(values, dtype="boolean")]
)
def test_logicals(make):
    column = read(make([True, None, False]))
    assert isinstance(column, Logicals)
    assert_array_equal(column.values, [1, np.nan, 0])
    assert to_pandas(column).tolist() == [True, pd.NA, False]
    assert to_pandas(column.take(~column.missing())).dtype == bool


TEXT = ["b", None, "é", "B", "b"]


@pytest.mark.parametrize(
    "values",
    [
        TEXT,
        *(pd.Series(TEXT, dtype=dtype) for dtype in [None, object, "string", "string[pyarrow]"]),
        *(pl.Series(TEXT, dtype=dtype) for dtype in [pl.String, pl.Categorical]),
        *(pa.array(TEXT, kind) for kind in [pa.string(), pa.large_string(), pa.string_view()]),
    ],
)
def test_text_is_sorted_by_code_point(values):
    column = read(values)
    assert (column.levels, column.declared) == (("B", "b", "é"), False)
    assert column.codes.tolist() == [1, -1, 2, 0, 1]


@pytest.mark.parametrize(
    "values",
    [
        pd.Categorical(["hi", None, "lo"], ["lo", "mid", "hi"]),
        pl.Series(["hi", None, "lo"], dtype=pl.Enum(["lo", "mid", "hi"])),
        pa.DictionaryArray.from_arrays(pa.array([2, None, 0]), ["lo", "mid", "hi"]),
    ],
)
def test_a_declared_order_is_kept(values):
    column = read(values)
    assert (column.levels, column.declared) == (("lo", "mid", "hi"), True)
    assert to_pandas(column).equals(pd.Categorical(["hi", None, "lo"], ["lo", "mid", "hi"]))


def test_levels_are_plain_data():
    assert read(pd.cut([1, 7], [0, 5, 10])).levels == ("(0, 5]", "(5, 10]")
    assert read(pd.Categorical(pd.to_datetime(["2020-03-01"]))).levels == ("2020-03-01",)
    assert repr(read(pd.Categorical([2003.0, 0.5])).levels) == "(0.5, 2003)"
    assert repr(read([np.str_("a"), np.int8(10), 9.0, None]).levels) == "(9, 10, 'a')"


DAYS = [dt.date(1970, 1, 11), None, dt.date(1969, 12, 1)]


@pytest.mark.parametrize(
    "values",
    [
        DAYS,
        *(np.array(DAYS, dtype=f"datetime64[{unit}]") for unit in ["D", "s", "ms", "us", "ns"]),
        list(np.array(DAYS, dtype="datetime64[D]")),
        pd.PeriodIndex(DAYS, freq="D"),
        [pd.Period("1970-01-11"), None, pd.Period("1969-12")],
        pl.Series(DAYS),
        pa.array(DAYS),
    ],
)
def test_dates_are_days_since_1970(values):
    column = read(values)
    assert isinstance(column, Dates)
    assert column.time_zone is None
    assert_array_equal(column.values, [10, np.nan, -31])


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "dateutil/Asia/Tokyo", "+09:00"])
@pytest.mark.parametrize("make", [pd.Series, list])
def test_dates_keep_their_zone(zone, make):
    column = read(make(pd.DatetimeIndex(["1970-01-02 21:00", None], tz=zone)))
    assert_array_equal(column.values, [1.5, np.nan])
    assert str(to_pandas(column)[0]) == "1970-01-02 21:00:00+09:00"


@pytest.mark.parametrize("make", [pl.Series, pa.array])
def test_zoned_dates_of_other_libraries(make):
    times = pd.Series(pd.DatetimeIndex(["1970-01-02 21:00", None], tz="Asia/Tokyo"))
    column = read(make(times))
    assert column.time_zone == "Asia/Tokyo"
    assert_array_equal(column.values, [1.5, np.nan])


def test_dates_come_back_without_noise():
    ticks = np.random.default_rng(0).integers(-(10**15), 5 * 10**15, 2000)
    for times in [ticks.view("datetime64[us]"), (ticks // 50_000).view("datetime64[s]")]:
        assert_array_equal(to_pandas(read(times)).to_numpy(), times)


@pytest.mark.parametrize(
    "make",
    [
        list,
        pl.Series,
        pa.array,
        lambda values: pd.array(values, dtype="Int64"),
        lambda values: pd.array(values, dtype="UInt64"),
        lambda values: [value and Decimal(value) for value in values],
    ],
)
def test_large_ids_stay_apart(make):
    labels = as_labels(read(make([7, 2**60 + 1, None, 2**60])).take(slice(1, None)))
    assert [labels.levels[code] for code in labels.codes[[0, 2]]] == [2**60 + 1, 2**60]
    assert labels.missing().tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.array([1j]), "type complex"),
        ([[1, 2], [1, 2]], r"type list, such as \[1, 2\]"),
        (["a", {"b": 1}], "type dict"),
        (pl.Series([[1], [2]]), "type list"),
        (pa.array([[1], [2]]), "one value a row"),
        ([b"a"], "type bytes"),
        (np.ones((3, 2)), r"shape \(3, 2\)"),
        ({1, 2}, "not a column"),
        ([1.5, dt.date(2020, 1, 1)], "mixes values"),
        ([pd.Timestamp(0), pd.Timestamp(0, tz="UTC")], "dates without one"),
    ],
)
def test_what_is_no_column_is_refused(values, message):
    with pytest.raises(SplinefitError, match=f"^x .*{message}"):
        read(values)


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_frames(make):
    data = make({"age": [1.5, 2.5], "g": ["b", "a"], "unused": [[1], [2]]})
    table = read_table(data, ["g", "age"])
    assert column_names(data) == ["age", "g", "unused"]
    assert row_index(data).equals(pd.RangeIndex(2))
    assert (table.n_rows, table["age"].values.tolist()) == (2, [1.5, 2.5])
    assert isinstance(table["g"], Labels)
    with pytest.raises(SplinefitError, match=r"no column 'Age'\. Did you mean 'age'"):
        read_table(data, ["Age"])


@pytest.mark.parametrize(
    "data",
    [
        pd.DataFrame([[1, 2, 3]], columns=["a", "a", 0]),
        pa.table([[1], [2], [3]], names=["a", "a", "0"]),
    ],
)
def test_two_columns_of_one_name_matter_only_if_used(data):
    assert read_table(data, ["0"])["0"].values.tolist() == [3]
    with pytest.raises(SplinefitError, match="2 columns named 'a'"):
        read_table(data, ["a"])


def test_floats_are_viewed_and_cannot_be_written():
    x = np.arange(3.0)
    for data in [{"x": x}, pd.DataFrame({"x": x}, copy=False)]:
        values = read_table(data, ["x"])["x"].values
        assert np.shares_memory(values, x)
        assert x.flags.writeable
        assert not values.flags.writeable


def test_a_dict_repeats_single_values_and_keeps_a_shared_index():
    data = {"x": pd.Series([1, 2], index=["p", "q"]), "g": "abc", "z": np.array(4.0)}
    table = read_table(data, data)
    assert row_index(data).tolist() == ["p", "q"]
    assert (list(to_pandas(table["g"])), table["z"].values.tolist()) == (["abc", "abc"], [4, 4])
    assert read_table({"x": 3}, ["x"]).n_rows == 1


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"x": [1, 2], "z": [1]}, "'x' has 2 values, but 'z' has 1"),
        ({"x": pd.Series([1, 2]), "z": pd.Series([1, 2], [1, 0])}, "different indexes"),
        (np.ones((2, 2)), "DataFrame, an Arrow Table or a dict of columns, not ndarray"),
        ("wage.csv", "not str"),
        (pl.LazyFrame({"x": [1]}), "Collect its rows"),
    ],
)
def test_what_is_no_frame_is_refused(data, message):
    with pytest.raises(SplinefitError, match=message):
        read_table(data, ["x"])


def test_polars_needs_no_pyarrow():
    script = """
import sys; sys.modules["pyarrow"] = None
import datetime as dt, polars as pl
from splinefit.data.frames import read_table
data = pl.DataFrame({"n": [1, None], "g": ["a", None], "t": [dt.datetime.now(dt.UTC), None]})
data = data.with_columns(e=pl.col("g").cast(pl.Enum(["a"])), c=pl.col("g").cast(pl.Categorical))
assert read_table(data, data.columns).complete().tolist() == [True, False]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["a"]), pl.Null, pl.Date])
@pytest.mark.parametrize("n_rows", [0, 2])
def test_polars_columns_without_values(dtype, n_rows):
    assert read(pl.Series([None] * n_rows, dtype=dtype)).missing().tolist() == [True] * n_rows
