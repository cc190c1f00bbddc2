"""Freezing and evaluating expressions."""

import pickle
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd
import pytest

from splinefit.data.columns import Labels, Logicals, Table
from splinefit.data.series import read_column
from splinefit.data.source import InMemory
from splinefit.errors import FitWarning, SplinefitError, collecting_notes
from splinefit.formula import evaluate, freeze, label_of, parse_expression
from splinefit.formula.syntax import Call, Constant, Name


def table_of(**columns):
    frame = pd.DataFrame(columns)
    return Table({name: read_column(frame[name], name) for name in frame}, len(frame))


ROWS = table_of(
    x=[-2.5, 0, 1, None, 3, 7.25, 12],
    z=[1, None, 2, 5, 3, 0.5, 40],
    g=pd.Categorical(["b", "a", None, "c", "a", "b", "b"], ["c", "a", "b"]),
    h=pd.Categorical(["v", "v", "w", "z", None, "w", "z"], ["z", "u", "w", "v"]),
    day=pd.Timestamp("2020-01-01") + pd.to_timedelta([0, 1, 2, 3, 4, None, 6], "D"),
)


@dataclass
class Parts:
    parts: list

    def map(self, transform):
        return Parts([transform(part) for part in self.parts])

    def reduce(self, summarise, merge):
        return reduce(merge, map(summarise, self.parts))


def frozen(text, table=ROWS, **context):
    return freeze(parse_expression(text, list(table.columns), context), InMemory(table))


def listed(column):
    if isinstance(column, Labels):
        return [str(column.levels[code]) if code >= 0 else None for code in column.codes]
    return [None if np.isnan(value) else value for value in column.values]


def values(text, table=ROWS, **context):
    return listed(evaluate(frozen(text, table, **context), table))


def test_values_and_levels_are_those_of_r(r_values):
    for case in r_values("formula")["expressions"]:
        column = evaluate(frozen(case["text"]), ROWS)
        assert listed(column) == pytest.approx(case["values"], abs=1e-9), case["text"]
        if "levels" in case:
            assert [str(level) for level in column.levels] == case["levels"], case["text"]


def test_parts_learn_the_same_state_and_each_row_then_stands_alone(r_values):
    parts = Parts([ROWS.take(rows) for rows in (slice(0, 0), slice(0, 3), slice(3, None))])
    for case in r_values("formula")["expressions"]:
        expression = freeze(parse_expression(case["text"], list(ROWS.columns)), parts)
        expression = pickle.loads(pickle.dumps(expression))
        rows = [listed(evaluate(expression, ROWS.take(slice(i, i + 1))))[0] for i in range(7)]
        assert rows == pytest.approx(case["values"], abs=1e-9), case["text"]
        assert len(evaluate(expression, ROWS.take(slice(0, 0)))) == 0


def test_constants_are_those_of_r(r_values):
    for case in r_values("formula")["constants"]:
        value = np.atleast_1d(frozen(case["text"]).value)
        np.testing.assert_allclose(value, case["values"], atol=1e-10, err_msg=case["text"])


@pytest.mark.parametrize(
    ("python", "r"),
    [
        ("-x**2 // 2 % 3", "((-x^2) %/% 2) %% 3"),
        ("not x > 1 and z < 3 or False", "!x > 1 && z < 3 || FALSE"),
        ("np.where(x > 0, numpy.log(x), np.nan)", "ifelse(x > 0, log(x), NA)"),
        ("np.clip(x, 0, None) + np.clip(x, 1, 2)", "pmax(x, 0) + pmin(pmax(x, 1), 2)"),
        ("np.power(z, np.pi)", "z^pi"),
        ("x / np.std(x)", "x / (sd(x) * sqrt(5 / 6))"),
        ("standardize(x)", "center(x) / np.std(x)"),
        ("x - np.percentile(x, 30)", "x - quantile(x, .3)"),
        ("pd.cut(x, bins=np.arange(-5, 16, 5))", "cut(x, seq(-5, 15, 5))"),
        ("qcut(z, 3)", "cut(z, quantile(z, 0:3/3), include.lowest=TRUE)"),
        ("x - np.sum(x, 0) - np.mean(x, axis=-1)", "x - sum(x) - mean(x)"),
        ("x / np.std(x, 0, ddof=1) / std(x, 0)", "x / sd(x) / sd(x, ddof=0)"),
        ("x - mean(x, TRUE) - var(x, TRUE)", "x - mean(x) - var(x)"),
        ("pd.cut(x, [0, 1, 12], False)", "cut(x, c(0, 1, 12), right=FALSE)"),
        ("pd.cut(x, 3, labels=False)", "cut(x, 3, FALSE) - 1"),
        ("pd.qcut(z, 3, False)", "qcut(z, 3, FALSE) - 1"),
        ("np.round(0 * x + 0.15, 1) + round(0.15, decimals=1)", "0 * x + 0.4"),
        ("g %in% ['a', 'c']", "g == 'a' | g == 'c'"),
    ],
)
def test_other_spellings(python, r):
    assert values(python) == pytest.approx(values(r))


def test_options_of_a_term_become_constants_and_labels_survive():
    call = frozen("s(scale(x), k=2+3, knots=quantile(z, [0, 1]), bs=c('cr', 'ps'), fx=T, m=NULL)")
    settings = {name: option.value for name, option in call.options}
    assert settings == {"k": 5, "knots": (0.5, 40), "bs": ("cr", "ps"), "fx": True, "m": None}
    assert type(settings["k"]) is int
    assert label_of(call.arguments[0]) == "scale(x)"
    assert frozen("[[1, 2], (3,)]") == Constant(((1, 2), (3,)))


def test_a_name_is_not_copied_and_a_constant_fills_the_rows():
    assert evaluate(frozen("x"), ROWS) is ROWS["x"]
    assert values("I(2)") == [2] * 7
    assert isinstance(evaluate(frozen("I(x > 1)"), ROWS), Logicals)


def test_only_learned_bins_extend_past_the_data():
    new = table_of(x=[-100, 100])
    assert listed(evaluate(frozen("cut(x, 2, labels=FALSE)"), new)) == [1, 2]
    assert listed(evaluate(frozen("qcut(x, 3, labels=FALSE)"), new)) == [1, 3]
    assert listed(evaluate(frozen("cut(x, [-5, 0, 20])"), new)) == [None, None]


def test_tied_quantile_bins_merge_with_a_note():
    with collecting_notes() as notes:
        assert len(set(values("qcut(x, 4)", table_of(x=[0, 0, 0, 0, 1, 2, 3, 4, 5])))) == 3
    assert notes == ["qcut(x, 4): Tied quantiles leave 3 bins of the 4 asked for."]


def test_a_new_level_is_never_taken_for_a_known_or_missing_one():
    new = table_of(g=["d", "a"])
    assert listed(evaluate(frozen("relevel(g, 'b')"), new)) == ["d", "a"]
    for text in ("as.numeric(g)", "factor(g, labels=1:3)"):
        with pytest.raises(SplinefitError, match="'d'"):
            evaluate(frozen(text), new)


def test_a_misspelt_level_is_warned_of():
    with pytest.warns(FitWarning, match="never 'A'. Did you mean 'a'"):
        frozen("g == 'A'")


def test_text_is_compared_with_a_date_in_its_own_zone():
    times = pd.to_datetime(["2020-03-01 00:00", "2020-03-01 07:10", None])
    for table in (table_of(t=times), table_of(t=times.tz_localize("Asia/Tokyo"))):
        assert values("t > '2020-03-01'", table) == [0, 1, None]
        assert values("t == '2020-03-01 07:10'", table) == [0, 1, None]
        assert values("t > as.Date('2020-03-01')", table) == [0, 1, None]
        with pytest.raises(SplinefitError, match="1/3/2020"):
            values("t > '1/3/2020'", table)


def test_a_level_is_met_again_with_a_rounding_error():
    expression = frozen("factor(x)", table_of(x=[0.3, 1 / 3, np.inf]))
    new = table_of(x=[0.1 + 0.2, 1 - 2 / 3, np.inf])
    assert listed(evaluate(expression, new)) == ["0.3", str(1 / 3), "inf"]


def test_pasted_text_is_missing_where_a_part_is():
    assert values("paste(g, z)") == ["b 1", None, None, "c 5", "a 3", "b 0.5", "b 40"]


def test_trees_frozen_by_the_first_release_keep_their_values():
    table = table_of(x=[0.15, 0.3, 0.1 + 0.2])
    rounded = Call("round", (Name("x"),), (("digits", Constant(1)),))
    assert listed(evaluate(rounded, table)) == [0.2, 0.3, 0.3]
    assert len(evaluate(Call("factor", (Name("x"),)), table).levels) == 3


def test_large_ids_stay_distinct():
    table = table_of(id=[2**60, 2**60 + 1])
    assert values("id == '1152921504606846977'", table) == [0, 1]
    assert len(set(values("factor(id)", table))) == 2


def test_a_context_function_sees_copies_of_complete_rows():
    def shift(x, by):
        assert not np.isnan(x).any()
        x += by
        return x

    assert values("shift(x, by=mean(1:3))", shift=shift) == values("x + 2")
    assert listed(ROWS["x"])[0] == -2.5
    assert values("f(g)", f=lambda g: [text.upper() for text in g])[:3] == ["B", "A", None]
    assert frozen("f(3)", f=np.arange) == Constant((0, 1, 2))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x - x.mean(), "depends on the other rows"),
        (np.cumsum, "depends on the other rows"),
        (np.mean, "one value a row"),
        (np.sqrt, "undefined in 1 row"),
        (lambda x: x.nothing, "AttributeError"),
    ],
)
def test_a_context_function_must_be_row_wise(function, message):
    with pytest.raises(SplinefitError, match=message):
        values("f(x)", f=function)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("log(x)", r"log\(x\) is infinite or undefined in 2 rows"),
        ("1/x", "in 1 row"),
        ("sqrt(x) > 1", "in 1 row"),
        ("cut(sqrt(x), c(0, 1, 5))", "in 1 row"),
        ("ifelse(x < 1, sqrt(x), 0)", "in 1 row"),
        ("scale(log(x))", r"log\(x\) is infinite or undefined in 2 rows"),
        ("x + log(-1)", "undefined"),
        ("g + 1", "g must be numbers.*'a'"),
        ("g > 'a'", "%in%"),
        ("x + c(1, 2)", "list of 2 values"),
        ("x + NULL", "NULL"),
        ("c(x, z)", "varies by row"),
        ("round(x, z)", "varies by row"),
        ("c(1, 2) + 1:3", "differ in length"),
        ("scale(0 * x)", "constant"),
        ("cut(0 * x, 3)", "constant"),
        ("cut(x, 10**7)", "from 2 to 10,000"),
        ("cut(x, c(1, 1, 2))", "not distinct"),
        ("cut(x, 3, c('a', 'b'))", "2 values for 3 levels"),
        ("quantile(x, 25)", "from 0 to 1"),
        ("mean(x + NA)", "no values"),
        ("1:1e9", "limited to 10,000"),
        ("relevel(g, 'd')", "not a level"),
        ("np.sum(x, 100)", "axis=100"),
        ("var(x, z)", "varies by row"),
        ("np.clip(x, [0, 1])", "one number"),
        ("factor(g, exclude=NULL)", "level of the missing values"),
        ("paste(g, h, collapse='')", "no option 'collapse'"),
        ("as.numeric(as.character(g))", "must be numbers"),
        ("quantile(x)[0]", "count from 1"),
        ("quantile(x)[1:-1]", "count from 1"),
        ("quantile(x)[6]", "from 1 to 5"),
        ("quantile(x)[, 1]", "no columns"),
        ("np.linspace(0, 1)[1]", "is Python's"),
        ("mean(x[z > 1])", "Only lists of constants"),
        ("log(x)[1]", "varies by row"),
        ("scale(x)[, 2]", "from 1 to 1"),
    ],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(SplinefitError, match=message):
        values(text)


def test_an_infinite_column_is_refused():
    with pytest.raises(SplinefitError, match="x is infinite in 1 row"):
        values("x", table_of(x=[1, np.inf]))
