"""Untidy columns give the clean result, or a message with the cause, at every entry point.

test_smoother_inputs.py has the same for the stand-alone smoothers.
"""

import io
import re

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import splinefit as sf
from splinefit.sklearn import GAMRegressor

TERMS = "s(x, k=5) + g + flag"


def by_gam(terms, data):
    return sf.gam(f"y ~ {terms}", data).predictions(data).dropna()


def by_design(terms, data):
    return sf.design(f"y ~ {terms}", data).matrix(data.dropna())


def by_cross_validation(terms, data):
    return sf.cross_validate(f"y ~ {terms}", data, folds=3)[["edf", "error"]]


def by_dask(terms, data):
    with dask.config.set({"scheduler": "synchronous", "dataframe.convert-string": False}):
        parts = dd.from_map(lambda rows: data.iloc[rows], [slice(25), slice(25, None)])
        return sf.gam(f"y ~ {terms}", parts).params


def by_scikit_learn(terms, data):
    X, y = data.dropna().drop(columns="y"), data.dropna()["y"]
    return GAMRegressor(terms).fit(X, y).predict(X)


@pytest.fixture(params=[by_gam, by_design, by_cross_validation, by_dask, by_scikit_learn])
def result(request):
    return lambda terms, data: np.asarray(request.param(terms, data), dtype=float)


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    x = rng.permutation(np.arange(60.0)) * 2
    y = np.round(40 * np.sin(x / 25) + rng.normal(0, 5, 60))
    return pd.DataFrame({"y": y, "x": x, "g": ["a", "b", "c"] * 20, "flag": rng.random(60) < 0.5})


@pytest.mark.parametrize(
    "dtypes",
    [
        ("Float32", "Int8", "string", "boolean"),
        ("int64[pyarrow]", "double[pyarrow]", "string[pyarrow]", "bool[pyarrow]"),
        ("int8", "uint8", "category", bool),
        (object, object, object, object),
    ],
)
def test_dtypes(result, data, dtypes):
    terms = f"{TERMS} + I(x * x * x):flag"  # which would overflow a small integer
    changed = data.astype(dict(zip(data, dtypes, strict=True)))
    assert_allclose(result(terms, changed), result(terms, data), rtol=1e-9)


def test_none_among_numbers_and_any_index(result, data):
    holed = data.astype({"x": object, "flag": object})
    holed.loc[3, "x"] = holed.loc[7, "g"] = holed.loc[40, "flag"] = None
    holed.index = pd.MultiIndex.from_arrays([np.arange(60)[::-1] % 7, ["a"] * 60])
    before = holed.copy()
    assert_allclose(result(TERMS, holed), result(TERMS, data.drop([3, 7, 40])), rtol=1e-6)
    pd.testing.assert_frame_equal(holed, before)


@pytest.mark.parametrize(
    "names", [("a.b", "net income", "年齢"), ("class", "lambda", "\uff41"), ("s", "C", "log")]
)
def test_names(result, data, names):
    x, g, flag = (f"`{name}`" if " " in name else name for name in names)
    found = result(f"s({x}, k=5) + C({g}) + {flag}", data.set_axis(["y", *names], axis=1))
    assert_allclose(found, result(TERMS, data))


@pytest.mark.parametrize(("unit", "zone"), [("s", None), ("ns", "Asia/Tokyo")])
def test_dates_count_days(result, data, unit, zone):
    dates = pd.to_datetime(data["x"] + 19000, unit="D").dt.as_unit(unit)
    dates = dates.dt.tz_localize("UTC").dt.tz_convert(zone)
    expected = result(TERMS, data.assign(x=data["x"] + 19000))
    assert_allclose(result(TERMS, data.assign(x=dates)), expected, rtol=1e-7)


def test_levels_that_differ_by_case_get_one_warning(result, data):
    data.loc[::2, "g"] = data["g"].replace("a", "A ")
    with pytest.warns(sf.FitWarning, match="case or outer spaces: 'A ', 'a'") as caught:
        result(TERMS, data)
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("commas", r"commas .*,5'.*decimal=.*C\(commas\)"),
        ("s(commas)", "commas .*,5'.*decimal="),
        ("ns(stray, 3)", "stray .*'n/a'.*na_values="),
        ("s(xx)", "Did you mean 'x'"),
        ("nss(x, 3)", "Did you mean 'ns'"),
        ("s(x, knot=3)", "Did you mean 'knots'"),
        ("s(log(x))", r"log\(x\).* 1 row"),
        ("log(x - 3)", r"log\(x - 3\).* 2 rows"),
        ("endless", "endless.* 1 row|infinity"),
        ("I(1e70 * x)", r"1e70 \* x.*limits.*Rescale"),
        ("s(one)", r"s\(one\).*constant"),
        ("x + same", "same.*one level"),
        ("s(as.numeric(flag))", "2 distinct values.*linear term"),
        ("s(x):g", "by="),
        ("x + id", "id.*levels"),
    ],
)
def test_refusals_name_the_cause(result, data, terms, message):
    data = pd.concat([data] * 2, ignore_index=True) if "id" in terms else data
    data = data.assign(
        commas=[f"{value:.0f},5" for value in data["x"]],
        stray=data["x"].astype(str).replace("4.0", "n/a"),
        endless=data["x"].replace(4, np.inf),
        one=1,
        same="a",
        id=[f"p{row}" for row in data.index],
    )
    with pytest.raises(sf.SplinefitError, match=message):
        result(terms, data)


@pytest.mark.parametrize("use", [by_gam, by_design, by_cross_validation, by_dask])
def test_frames_that_cannot_be_used(use, data):
    for frame, message in [
        (data[:0], "no rows"),
        (data.assign(x=np.nan), "Every value of 'x' is missing"),
        (data.assign(x=data["x"][:30], y=data["y"][30:]), r"All 60 rows.*y \(30\), x \(30\)"),
        (pd.concat([data, data["x"]], axis=1), "2 columns named 'x'"),
    ]:
        with pytest.raises(sf.SplinefitError, match=message):
            use("s(x)", frame)


def test_numbers_as_text_are_levels_on_request(data):
    data["dose"] = data["g"].map({"a": "1,5", "b": "12,5", "c": "2"})
    assert_allclose(sf.gam("y ~ C(dose)", data).params, sf.gam("y ~ g", data).params)


FILE = """day,town,pay,cost
2021-01-05,North,1200.5,31.5
2021-01-19,South,950.25,17.25
2021-02-02,North,2300.75,44.5
2021-02-16,South,,25.75
2021-03-02,North,1710.5,30.25
2021-03-16,South,3050.25,52.5
2021-03-30,North,880.5,22.75
2021-04-13,South,1990.75,39.25
"""


def fit_file(text, formula="cost ~ pay + town", **options):
    return sf.gam(formula, pd.read_csv(io.StringIO(text), **options))


@pytest.mark.parametrize(
    "text",
    [
        FILE.replace("\n2021-03", "\n,,,\n\n2021-03") + ",,,\n",
        FILE.replace("\n", ",,\r\n"),
        re.sub(r",(\d+\.\d+)", r", \1 ", FILE),
        *(FILE.replace(",,", f",{missing},") for missing in ("NA", "n/a", "NULL", "#N/A")),
    ],
)
def test_files_that_give_the_clean_fit(text):
    assert_allclose(fit_file(text).params, fit_file(FILE).params)


@pytest.mark.parametrize(
    ("text", "message", "remedy"),
    [
        (FILE.replace(",", ";"), "sep=';'", {"sep": ";"}),
        (FILE.replace(",", "\t"), r"sep='\\t'", {"sep": "\t"}),
        ("Costs by town,,,\n" + FILE, "skiprows=", {"skiprows": 1}),
        (re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', FILE), "'1200,5'.*decimal=", {"decimal": ","}),
        (
            re.sub(r"(\d)(\d{3}\.\d+)", r'"\1,\2"', FILE),
            "'1,200.5'.*thousands=",
            {"thousands": ","},
        ),
        *(
            (
                FILE.replace(",,", f",{mark},"),
                f"{re.escape(mark)}'.*na_values=",
                {"na_values": mark},
            )
            for mark in ("-", ".", "?", "n.a.", "missing", "#DIV/0!")
        ),
    ],
)
def test_the_remedy_for_a_misread_file_gives_the_clean_fit(text, message, remedy):
    with pytest.raises(sf.SplinefitError, match=message):
        fit_file(text)
    assert_allclose(fit_file(text, **remedy).params, fit_file(FILE).params)


@pytest.mark.parametrize(
    ("text", "formula", "message"),
    [
        (FILE, "cost ~ day", "dates as text, such as '2021-01-05'.*to_datetime"),
        (FILE.replace("2021-03-02", "-"), "cost ~ s(day)", "dates as text.*'-' is among"),
        (FILE.replace(",pay", ", Pay "), "cost ~ pay", "Did you mean ' Pay '"),
        (FILE.replace("pay", "net-pay"), "cost ~ net-pay", "backticks, as in `net-pay`"),
        (FILE.replace("pay", "pay (kr)"), "cost ~ pay (kr)", r"backticks, as in `pay \(kr\)`"),
        (FILE.replace("880.5", "880.5-"), "cost ~ pay", "'880.5-'.*in front"),
        ("cost,w\n" + "".join(f"{i},{i} kg\n" for i in range(20)), "cost ~ w", "unit.*'0 kg'"),
    ],
)
def test_files_that_are_refused(text, formula, message):
    with pytest.raises(sf.SplinefitError, match=message):
        fit_file(text, formula)


@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        ("north", "case or outer spaces: 'North', 'north'"),
        ("North\N{NO-BREAK SPACE}", "case or outer spaces"),
        ("North\N{ZERO WIDTH SPACE}", "Unicode form"),
        ("North.", "full stop.*'North', 'North.'"),
        ("-", "missing values: '-'"),
    ],
)
def test_labels_that_are_spelt_two_ways_are_warned_of(spelling, message):
    with pytest.warns(sf.FitWarning, match=message):
        fit_file(FILE.replace("North", spelling, 2))
