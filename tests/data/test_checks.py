"""Columns that are not what their use needs are converted, or refused with the value at fault."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from splinefit.data.checks import (
    Kind,
    conform,
    kind_of,
    numbers_of,
    refuse_numbers_as_text,
    warn_of_similar_levels,
)
from splinefit.data.frames import read_column
from splinefit.errors import FitWarning, SplinefitError

NUMBERS, LOGICALS, LABELS = Kind("numbers"), Kind("logicals"), Kind("labels")
NAIVE, PARIS = Kind("dates"), Kind("dates", "Europe/Paris")


def read(values):
    return read_column(values, "x")


@pytest.mark.parametrize(
    ("values", "shown", "remedy"),
    [
        (["1", "2.5e3"], "'1'", "pd.to_numeric"),
        (["3", "12,5", "n/a"], "'12,5'", "decimal="),
        (["900", "1,200"], "'1,200'", "thousands="),
        (["1.200.000,5"], "'1.200.000,5'", "thousands="),
        (["1\N{NO-BREAK SPACE}200"], r"'1\xa0200'", "thousands="),
        (["1", "2", "n/a"], "'n/a'", "na_values="),
        ([1.5, 2, "?"], "'?'", "na_values="),
        ([*map(str, range(2003, 2010)), "unknown"], "'unknown'", "na_values="),
        ([*map(str, range(40)), "<5"], "'<5'", "na_values="),
        ([*map(str, range(5000)), "absent"], "'absent'", "na_values="),
        (["12 %", "3 %"], "'12 %'", "Remove the unit"),
        (["-$1,200.50"], "'-$1,200.50'", "Remove the unit"),
        (["(12)", "3"], "'(12)'", "sign"),
        (["1", " 2 "], "' 2 '", ".str.strip()"),
        (["2020-01-31", ""], "'2020-01-31'", "pd.to_datetime"),
        (["31.01.2020 12:00"], "'31.01.2020 12:00'", "pd.to_datetime"),
        (["1/2/20", "3-Jan-2020", "Jan 5, 2020"], "'1/2/20'", "pd.to_datetime"),
    ],
)
def test_numbers_and_dates_read_as_text(values, shown, remedy):
    column, message = read(values), f"^x .*{re.escape(shown)}.*{re.escape(remedy)}"
    with pytest.raises(SplinefitError, match=message):
        numbers_of(column, "x")
    with pytest.raises(SplinefitError, match=message + r".*C\(x\)"):
        refuse_numbers_as_text(column.levels, "x")


@pytest.mark.parametrize(
    "levels",
    [
        ("1. < HS Grad", "2. HS Grad"),
        ("<1l", "1-1.5l", "1.5-2l", ">2l"),
        ("0-9", "10-19", "20-29"),
        ("0", "1", "2", "3", "4", "5+"),
        ("2", "4", "more"),
        ("None", "Some"),
        ("Jan", "Feb", "May"),
        ("2020Q1", "1st"),
        tuple(f"id{number}" for number in range(5000)),
    ],
)
def test_true_labels_pass_bare_but_are_not_numbers(levels):
    refuse_numbers_as_text(levels, "x")
    warn_of_similar_levels(levels, "x")
    with pytest.raises(SplinefitError, match=r"holds categories.*by=x"):
        numbers_of(read(levels), "x")


def test_a_categorical_of_numbers_is_not_numbers():
    with pytest.raises(SplinefitError, match=r"categorical, with levels 1, 2.*astype"):
        numbers_of(read(pd.Categorical([1, 2])), "x")


def test_similar_and_blank_levels_are_warned_of():
    with pytest.warns(FitWarning, match="outer spaces: 'Male', 'male '\\."):
        warn_of_similar_levels(("Female", "Male", "male "), "sex")
    with pytest.warns(FitWarning, match="missing values: ' ', 'N/A'\\."):
        warn_of_similar_levels((" ", "N/A", "yes"), "answer")


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        ([0, 1, None], LOGICALS, [0, 1, np.nan]),
        ([False, True], NUMBERS, [0, 1]),
        (pd.Categorical([5, None, 2]), NUMBERS, [5, np.nan, 2]),
        (["1970-01-03", None, "1970-01-01T12:00"], NAIVE, [2, np.nan, 0.5]),
        (["1970-01-01 13:00", None], PARIS, [0.5, np.nan]),
        (pd.to_datetime(["1970-01-01 13:00"]), PARIS, [0.5]),
        (["1970-01-01T12:00Z", "1970-01-01T15:00+03:00"], PARIS, [0.5, 0.5]),
        (pd.DatetimeIndex(["1970-01-01 21:00"], tz="Asia/Tokyo"), PARIS, [0.5]),
    ],
)
def test_new_data_take_the_training_kind(values, kind, expected):
    column = conform(read(values), kind, "x")
    assert kind_of(column) == kind
    assert_array_equal(column.values, expected)


@pytest.mark.parametrize(
    ("values", "kind", "message"),
    [
        ([0, 2], LOGICALS, "now holds 2"),
        (["yes"], LOGICALS, "text, such as 'yes'"),
        (["12,5"], NUMBERS, "'12,5'"),
        (pd.to_datetime(["2020-01-01"]), NUMBERS, "now holds dates"),
        ([2020], NAIVE, "now holds numbers"),
        (["01/02/2024"], NAIVE, "'01/02/2024'"),
        (["2024-02-30"], NAIVE, "'2024-02-30'"),
        (["2024-02-03T00:00Z"], NAIVE, "had no time zone"),
        (["2024-03-31 02:30"], PARIS, "skip or repeat"),
    ],
)
def test_new_data_of_another_kind_are_refused(values, kind, message):
    with pytest.raises(SplinefitError, match=f"^x .*{message}"):
        conform(read(values), kind, "x")


@pytest.mark.parametrize(
    "dtype", [object, float, "string", "boolean", "category", "datetime64[s, UTC]", "null[pyarrow]"]
)
@pytest.mark.parametrize("n_rows", [0, 2])
def test_missing_values_are_of_every_kind(dtype, n_rows):
    column = read(pd.Series([None] * n_rows, dtype=dtype))
    assert_array_equal(numbers_of(column, "x"), [np.nan] * n_rows)
    for kind in [NUMBERS, LOGICALS, LABELS, NAIVE, PARIS]:
        conformed = conform(column, kind, "x")
        assert (kind_of(conformed), conformed.missing().tolist()) == (kind, [True] * n_rows)
