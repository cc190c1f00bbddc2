"""Single precision, columns in two dimensions, weights beside the data, zones and dictionaries."""

import datetime as dt
import time
from importlib.resources import files
from pathlib import Path
from zoneinfo import TZPATH, ZoneInfo

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from dateutil import tz
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import splinefit as sf
from splinefit.data.frames import read_column

DATA = pd.DataFrame(np.random.default_rng(0).random((96, 3)), columns=list("xyw"))


def total(condition, data, **options):
    return np.asarray(sf.design(f"~ 0 + I(1 * ({condition}))", data, **options).matrix(data)).sum()


class TestSinglePrecision:
    DOSES = np.resize([0.1, 0.2, 0.3], 96)
    SINGLE = DOSES.astype(np.float32)

    def test_numbers_are_read_as_numpy_prints_them(self):
        bits = np.random.default_rng(0).integers(0, 2**32, 30_000, dtype=np.uint32)
        x = bits.view(np.float32)
        edges = [*2.0 ** np.arange(-149, 128), *10.0 ** np.arange(-44, 39), 0, -np.inf, np.nan]
        x = np.concatenate([x, np.float32(edges)])
        printed = [float(str(value)) for value in x]
        for repeats in (1, 7):  # the longer column takes the compiled loop
            assert_array_equal(read_column(np.tile(x, repeats), "x").values, printed * repeats)

    @pytest.mark.parametrize(
        "dose",
        [
            SINGLE,
            SINGLE.astype(">f4"),
            SINGLE[:, None],
            list(SINGLE),
            DOSES.astype(np.float16),
            *map(pd.Series(SINGLE).astype, ["Float32", "float[pyarrow]", "Sparse[float32]"]),
            pl.Series(SINGLE),
            pa.array(SINGLE),
        ],
    )
    def test_comparisons(self, dose):
        assert total("dose > 0.2", {"dose": dose}) == total("dose == 0.3", {"dose": dose}) == 32

    def test_a_value_from_the_context(self):
        doses = {"dose": self.SINGLE}
        assert total("dose %in% few", doses, context={"few": pd.Series(self.SINGLE[:2])}) == 64
        assert total("dose == c", {"dose": self.SINGLE}, context={"c": self.SINGLE[1]}) == 32

    @pytest.mark.parametrize(
        "trained",
        [
            SINGLE,
            SINGLE.astype(float),
            pd.Categorical(SINGLE),
            pa.array(SINGLE).dictionary_encode(),
        ],
    )
    def test_levels_match_in_either_precision(self, trained):
        fit = sf.gam("y ~ factor(dose)", {"y": DATA.y, "dose": trained})
        for dose in (0.2, self.SINGLE[1], float(self.SINGLE[1])):
            assert_allclose(fit.predict({"dose": dose}), DATA.y[1::3].mean())
        with pytest.raises(sf.SplinefitError, match="did not see"):
            fit.predict({"dose": 0.200000001})

    def test_the_ends_of_the_range_are_inside_it_in_either_precision(self):
        fit = sf.gam("y ~ ns(dose, 2)", {"y": DATA.y, "dose": self.SINGLE})
        assert_allclose(fit.predict({"dose": self.SINGLE.tolist()}), fit.fittedvalues, rtol=1e-6)

    def test_partitions(self):
        data = dd.from_pandas(DATA.assign(dose=self.SINGLE), npartitions=2)
        assert_allclose(sf.gam("y ~ I(dose > 0.2)", data).params.sum(), DATA.y[2::3].mean())


@pytest.mark.parametrize(
    "make",
    [
        pd.DataFrame,
        pd.DataFrame.to_numpy,
        lambda frame: frame.to_numpy().tolist(),
        lambda frame: frame.to_numpy().view(np.matrix),
        lambda frame: sparse.csr_matrix(frame.to_numpy()),
        pl.from_pandas,
        pa.table,
    ],
)
def test_a_table_of_one_column_is_that_column(make):
    data = {name: make(DATA[[name]]) for name in "xy"}
    found, expected = (
        sf.gam("y ~ x", data, weights=make(DATA[["w"]])),
        sf.gam("y ~ x", DATA, weights="w"),
    )
    assert_allclose(found.predict(data), expected.fittedvalues)
    assert_allclose(found.augment(data).x, DATA.x)
    assert_allclose(sf.loess("y ~ x", data).predict(data), sf.loess("y ~ x", DATA).fittedvalues)


class TestValuesBesideTheData:
    SHUFFLED = DATA.sample(frac=1, random_state=0)

    @pytest.mark.parametrize("make", [dict, pl.DataFrame, pa.table])
    def test_without_an_index_they_go_by_position(self, make):
        data, w = make({name: self.SHUFFLED[name].to_numpy() for name in "xy"}), self.SHUFFLED.w
        for ask in (
            lambda w: sf.gam("y ~ x", data, weights=w).params,
            lambda w: sf.smooth_spline("y ~ x", data, df=4, weights=w).fittedvalues,
            lambda w: sf.gam("y ~ x", data).predictions(data, interval="prediction", weights=w),
            lambda w: sf.cross_validate("y ~ x", data, folds="loo", groups=w // 0.2).iloc[:, 1:3],
        ):
            assert ask(w).equals(ask(w.to_numpy()))
        with pytest.raises(sf.SplinefitError, match="one value for each of 96 rows"):
            sf.gam("y ~ x", data, weights=pd.Series(np.ones(100)))

    @pytest.mark.parametrize("make", [dict, pd.DataFrame])
    def test_with_an_index_they_go_by_label(self, make):
        expected = sf.gam("y ~ x", DATA, weights="w").params
        for weights in (self.SHUFFLED.w, self.SHUFFLED[["w"]]):
            assert_allclose(sf.gam("y ~ x", make(DATA), weights=weights).params, expected)


class TestZonesWithoutAName:
    @pytest.fixture
    def new_york(self):
        """The system's file comes first, since dateutil 2 misreads the slim ones of tzdata."""
        folders = [*map(Path, TZPATH), files("tzdata") / "zoneinfo"]
        return next(file for own in folders if (file := own / "America/New_York").is_file())

    @pytest.fixture
    def in_new_york(self, monkeypatch):
        monkeypatch.setenv("TZ", "America/New_York")
        time.tzset()
        yield
        monkeypatch.undo()
        time.tzset()

    def hours(self, zone):
        return [dt.datetime(2020, 6, 1 + i // 24, i % 24, tzinfo=zone) for i in range(96)]

    def check(self, times, tmp_path):
        data = {"t": times, "y": DATA.y}
        assert total('t >= "2020-06-02"', data) == 72
        sf.gam("y ~ ns(t, 2)", data).save(tmp_path / "fit")
        start = sf.load(tmp_path / "fit").curve("t").t.iloc[0]
        assert str(start) == "2020-06-01 00:00:00-04:00"
        return str(start.tz)

    @pytest.mark.parametrize("make", [list, pd.Series])
    def test_the_local_zone(self, make, in_new_york, tmp_path):
        assert self.check(make(self.hours(tz.tzlocal())), tmp_path) == "America/New_York"

    def test_a_file_such_as_etc_localtime(self, new_york, tmp_path):
        (path := tmp_path / "localtime").write_bytes(new_york.read_bytes())
        assert self.check(pd.Series(self.hours(tz.gettz(str(path)))), tmp_path).endswith("New_York")
        with path.open("rb") as file:
            self.check(self.hours(ZoneInfo.from_file(file)), tmp_path)

    def test_rules(self, tmp_path):
        self.check(self.hours(tz.tzstr("EST5EDT,M3.2.0,M11.1.0")), tmp_path)
        with pytest.warns(sf.FitWarning, match="not in the IANA database"):
            column = read_column(self.hours(tz.tzstr("EST5EDT,M5.2.0,M7.1.0")), "t")
        assert (column.time_zone, round(column.values[0] % 1 * 24)) == ("UTC", 4)


@pytest.mark.parametrize(
    "column",
    [
        pa.array(["b", None, "a", "b"]).dictionary_encode(null_encoding="encode"),
        pa.DictionaryArray.from_arrays([0, None, 1, 2], ["b", "a", "b"]),
        pa.chunked_array(
            pa.array(part).dictionary_encode(null_encoding="encode")
            for part in (["b", None], ["a", "b"])
        ),
    ],
)
@pytest.mark.parametrize("make", [lambda column: column, pd.arrays.ArrowExtensionArray])
def test_arrow_dictionaries_with_missing_or_repeated_entries(column, make):
    labels = read_column(make(column), "g")
    assert (labels.levels, labels.codes.tolist()) == (("b", "a"), [0, -1, 1, 0])
