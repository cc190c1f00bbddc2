"""A saved fit is the same fit."""

import copy
import dataclasses
import datetime as dt
import functools
import json
import os
import pickle
import sys
import uuid
from decimal import Decimal
from pathlib import Path

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal, assert_index_equal, assert_series_equal

import splinefit as sf

SAVED = Path(__file__).parents[1] / "saved"
sys.path.insert(0, str(SAVED))
from fuzz import unpack  # noqa: E402
from samples import CONTEXT, FITS, InverseGaussian, answers_of, damped, table, values_of  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::splinefit.FitWarning")
DATA = table()


@functools.cache
def fitted(name):
    return FITS[name](DATA)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.splinefit"


@pytest.fixture
def reloaded(path):
    def reload(fit, *, rows=False, context=CONTEXT):
        fit.save(path, rows=rows)
        return sf.load(path, context=context)

    return reload


def assert_same_values(fit, other, *, rows=False, new=DATA):
    np.testing.assert_equal(values_of(other, new, rows=rows), values_of(fit, new, rows=rows))


# The format's promise.


@pytest.mark.parametrize("sample", sorted(SAVED.glob("format_*/*.splinefit")), ids=lambda p: p.stem)
def test_a_file_of_every_released_format_gives_the_values_that_it_gave(sample):
    expected = json.loads((sample.parent / "values.json").read_text())[sample.stem]
    new = pd.read_csv(sample.parent / "new.csv")
    new["day"] = pd.to_datetime(new["day"], utc=True)
    fit = sf.load(sample, context=CONTEXT)
    found = answers_of(fit, new, rows="residuals" in expected)
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, rtol=1e-8, atol=1e-10, err_msg=name)
    unwrapped = " ".join(str(fit.summary()).split())
    assert all(formula in unwrapped for formula in np.ravel(fit.formula))


# The same fit.


@pytest.mark.parametrize("rows", [False, True])
@pytest.mark.parametrize("name", FITS)
def test_a_loaded_fit_is_the_same_to_the_last_bit(name, rows, reloaded, path):
    fit = fitted(name)
    loaded = reloaded(fit, rows=rows)
    assert type(loaded) is type(fit)
    assert (repr(loaded), loaded.notes) == (repr(fit), fit.notes)
    assert str(loaded.summary()) == str(fit.summary())
    assert_same_values(fit, loaded, rows=rows)
    first = path.read_bytes()
    loaded.save(path, rows=rows)
    assert path.read_bytes() == first


@pytest.mark.parametrize("name", ["by", "local", "stepwise", "own_code"])
def test_answers_need_no_rows(name, reloaded):
    fit = fitted(name)
    loaded = reloaded(fit)
    for method in ("curve", "contrast", "slopes", "peak"):
        assert_frame_equal(
            getattr(loaded, method)("x"), getattr(fit, method)("x"), check_exact=True
        )
    for method in ("effects", "glance", "tidy"):
        assert_frame_equal(getattr(loaded, method)(), getattr(fit, method)(), check_exact=True)


def test_anova_steps_and_report_need_no_rows(reloaded, tmp_path):
    fits = sf.gam("y ~ x", DATA), sf.gam("y ~ s(x, k=5)", DATA)
    assert_frame_equal(sf.anova(*map(reloaded, fits)), sf.anova(*fits))
    assert_frame_equal(reloaded(fitted("stepwise")).path(), fitted("stepwise").path())
    reloaded(fits[1]).report(tmp_path / "report.html")
    assert "s(x)" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["expressions", "smooth_spline", "loess", "wavelet"])
def test_figures_are_the_same_but_for_the_data(name, reloaded):
    def lines(fit):
        figure = fit.plot()
        plt.close(figure)
        return {line.get_xydata().tobytes() for ax in figure.axes for line in ax.lines}

    fit = fitted(name)
    assert lines(reloaded(fit, rows=True)) == lines(fit)
    assert set() < lines(reloaded(fit)) <= lines(fit)


@pytest.mark.parametrize(
    "make",
    [
        lambda d: sf.gam("y ~ 1", d),
        lambda d: sf.gam("I(2 * x) ~ s(x, k=4)", d),
        lambda d: sf.gam("I(0 * x) ~ s(x, k=4)", d),
        lambda d: sf.gam("y ~ x + I(2 * x) + s(x, k=4, lam=0) - 1", d, weights=np.arange(len(d))),
        lambda d: sf.gam("I(x > 0.5) ~ x", d, family="binomial"),
        lambda d: sf.gam("y ~ s(x, k=4) + s(t, bs='re')", d),
        lambda d: sf.gam("y ~ s(x, bs='cr', k=3)", d, knots={"x": [0, 0.4, 1]}),
        lambda d: sf.gam("y ~ C(day) + C(I(t > 50) * 1e30) + cut(z, c(-Inf, 0.5, Inf))", d),
        lambda d: sf.gam("y ~ signal(p1, p3, df=2) + s(x, k=4) + signal(p4, p6, k=3, lam=0)", d),
        lambda d: sf.gam("y ~ lo(x, z, degree=2) + lo(t)", d),
        lambda d: sf.gam("y ~ " + "abs(" * 45 + "x" + ")" * 45, d),
        lambda d: sf.smooth_spline("y ~ day", d, df=2),
    ],
)
def test_unusual_fits(make, reloaded):
    data = table(120)
    fit = make(data)
    for rows in (False, True):
        loaded = reloaded(fit, rows=rows)
        assert_same_values(fit, loaded, rows=rows, new=data)
        assert str(loaded.summary()) == str(fit.summary())


@given(
    seed=st.integers(0, 1000),
    terms=st.sets(
        st.sampled_from(["s(x, k=4)", "ns(day, df=2)", "lo(z)", "g * flag", "s(code, bs='re')"]),
        min_size=1,
    ),
    levels=st.lists(st.text(min_size=1).map("a{}".format), min_size=3, max_size=3, unique=True),
    unit=st.sampled_from([1e-9, 1.0, 1e9]),
    rows=st.booleans(),
)
def test_any_fit_survives(tmp_path_factory, seed, terms, levels, unit, rows):
    data = table(seed=seed)
    data = data.assign(g=np.resize(np.array(levels, object), len(data)), y=data.y * unit)
    data.loc[seed % len(data), "y"] = np.nan
    fit = sf.gam("y ~ " + " + ".join(sorted(terms)), data)
    fit.save(path := tmp_path_factory.getbasetemp() / "any.splinefit", rows=rows)
    assert_same_values(fit, sf.load(path), rows=rows, new=data)


def test_a_fit_from_dask(reloaded):
    dd = pytest.importorskip("dask.dataframe")
    fit = sf.gam("y ~ s(x, k=4) + g", dd.from_pandas(DATA, npartitions=2))
    for other in (reloaded(fit), pickle.loads(pickle.dumps(fit)), copy.deepcopy(fit)):
        assert_same_values(fit, other)
    residuals = pickle.loads(pickle.dumps(fit)).residuals()
    assert_series_equal(residuals.compute(), fit.residuals().compute())
    with pytest.raises(sf.SplinefitError, match=r"rows=True.*Dask"):
        reloaded(fit, rows=True)


@pytest.mark.parametrize("name", FITS)
def test_pickle_joblib_and_deepcopy(name, path):
    fit = fitted(name)
    fit.summary(), fit.predict(DATA)  # so that its caches are full
    joblib.dump(fit, path)
    assert path.stat().st_size < 100_000
    for other in (pickle.loads(pickle.dumps(fit)), joblib.load(path), copy.deepcopy(fit)):
        assert_series_equal(other.predict(DATA), fit.predict(DATA))
        assert_series_equal(other.residuals(), fit.residuals())


# The rows.


def test_the_rows_are_left_out_unless_asked_for(path):
    sizes = []
    for n in (500, 5000):
        data = table(n).set_axis([f"patient {i}" for i in range(n)])
        sf.gam("y ~ s(x) + g", data).save(path)
        document, arrays = unpack(path)
        assert "patient" not in json.dumps(document)
        assert not any(np.isin(data.y, array).any() for array in arrays)
        sizes.append(sum(array.size for array in arrays))
    assert sizes[0] == sizes[1]


@pytest.mark.parametrize("name", ["smooths", "smooth_spline", "loess"])
def test_what_needs_the_rows_says_so(name, reloaded, path):
    fit = reloaded(fitted(name))
    uses = [lambda: fit.fittedvalues, lambda: fit.leverage, fit.residuals]
    uses += [lambda: fit.save(path, rows=True)]
    uses += [fit.drop1, fit.step, fit.augment, fit.refit] if name == "smooths" else []
    for use in uses:
        with pytest.raises(sf.SplinefitError, match="saved without them"):
            use()


def test_with_its_rows_a_fit_can_be_checked_and_fitted_again(reloaded):
    fit = fitted("own_code")
    loaded = reloaded(fit, rows=True)
    assert str(loaded.check()) == str(fit.check())
    assert_frame_equal(loaded.augment(), fit.augment())
    assert_series_equal(loaded.refit(". ~ . - 1").params, fit.refit(". ~ . - 1").params)


MIXED = ["a", 1.5, (1, "b"), None, dt.date(2020, 1, 2), Decimal("1.10"), uuid.UUID(int=5), b"\xff"]


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(20, 4, -2, name=("a", 1)),
        pd.Index([3, 3, 1, 2, 9, 8, 7, 2**63], dtype="uint64"),
        pd.Index([*range(7), np.nan], dtype="float32"),
        pd.Index([*range(7), None], dtype="Int64"),
        pd.Index([*"abcdefg", None], name="id"),
        pd.Index([True, False] * 4),
        pd.Index(MIXED, dtype=object),
        pd.date_range("2021-03-25", periods=8, tz="Europe/Paris", name="day"),
        pd.DatetimeIndex(["2020-01-01T10:00+05:30"] * 7 + [None]).as_unit("s"),
        pd.timedelta_range("1s", periods=8, freq="h"),
        pd.period_range("2020Q1", periods=8, freq="Q"),
        pd.interval_range(0, 8, closed="left"),
        pd.CategoricalIndex([*"abbabba", None], categories=[*"cba"], ordered=True),
        pd.MultiIndex.from_product([["b", None], [3, 1, 2, 0]], names=["g", None]),
    ],
    ids=lambda index: str(index.dtype),
)
def test_the_index_comes_back(index, reloaded):
    fit = sf.gam("y ~ x", DATA.head(8).set_axis(index))
    assert_index_equal(reloaded(fit, rows=True).residuals().index, index, exact=True)


def test_an_index_of_other_objects_is_refused(reloaded):
    fit = sf.gam("y ~ x", DATA.head(8).set_axis([Path(name) for name in "abcdefgh"]))
    with pytest.raises(sf.SplinefitError, match="reset_index"):
        reloaded(fit, rows=True)
    assert_same_values(fit, reloaded(fit))


# The user's own code.


@pytest.mark.parametrize(
    ("context", "message"),
    [
        (None, "your own function or family 'damped', 'inverse gaussian'.*context="),
        ([damped], "must be a dict"),
        (CONTEXT | {"damped": 3}, "must be a function"),
        (CONTEXT | {"damped": lambda x, rate: np.exp(rate * x)}, "gives other values"),
        (CONTEXT | {"damped": lambda x, rate: damped(np.minimum(x, 0.9), rate)}, "other values"),
        (CONTEXT | {"damped": lambda x: x}, "failed: TypeError"),
        (CONTEXT | {"inverse gaussian": InverseGaussian}, "must be an instance"),
        (CONTEXT | {"inverse gaussian": sf.Tweedie(power=1.5)}, "differs from the family"),
    ],
)
def test_absent_or_wrong_code_is_caught(context, message, reloaded):
    with pytest.raises(sf.SplinefitError, match=message):
        reloaded(fitted("own_code"), context=context)


@pytest.mark.parametrize(
    ("formula", "weights"),
    [("f(size) ~ x", None), ("y ~ I((f(x)) + 1)", None), ("y ~ (f(x))", None), ("y ~ x", "f(w)")],
)
def test_a_function_is_tried_wherever_it_is(formula, weights, reloaded):
    fit = sf.gam(formula, DATA, weights=weights, context={"f": np.sqrt})
    assert_same_values(fit, reloaded(fit, context={"f": lambda x: x**0.5}))
    with pytest.raises(sf.SplinefitError, match="other values"):
        reloaded(fit, context={"f": np.cbrt})


def test_a_function_of_labels_and_one_that_refuses_some_rows(reloaded):
    def gap(later, earlier):
        assert (later >= earlier).all()
        return later - earlier

    context = {"gap": gap, "my.upper": lambda g: [text.upper() for text in g]}
    data = DATA.assign(end=DATA.x + DATA.z)
    fit = sf.gam("y ~ gap(end, x) + C(my.upper(g))", data, context=context)
    assert_same_values(fit, reloaded(fit, context=context), new=data)


def test_two_functions_of_one_name(reloaded):
    fit = sf.gam("y ~ x", DATA, weights="f(w)", context={"f": np.sqrt})
    fit = fit.refit(". ~ f(x)", context={"f": np.cbrt})
    assert_same_values(fit, reloaded(fit, context={"f": np.cbrt, "f (2)": np.sqrt}))


def test_a_family_of_ones_own_gets_its_estimated_shape_back(reloaded):
    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Clumped(sf.NegativeBinomial):
        name = "clumped"

    fit = sf.gam("count ~ x", DATA, family=Clumped())
    loaded = reloaded(fit, context={"clumped": Clumped()})
    assert type(loaded.family) is Clumped
    assert loaded.family.theta == pytest.approx(fit.family.theta, rel=1e-12)


# Writing.


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_save_that_fails_leaves_the_earlier_file(failure, path, monkeypatch):
    def fail(array):
        raise failure

    fitted("gamma").save(path)
    earlier = path.read_bytes()
    monkeypatch.setattr("splinefit.storage.archive._array_bytes", fail)
    with pytest.raises(failure):
        fitted("smooths").save(path)
    assert path.read_bytes() == earlier
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="permissions and links")
def test_permissions_and_links_are_those_of_an_ordinary_write(path, tmp_path):
    (ordinary := tmp_path / "ordinary").touch()
    fitted("gamma").save(str(path))
    assert path.stat().st_mode == ordinary.stat().st_mode
    path.chmod(0o600)
    (link := tmp_path / "latest").symlink_to(path)
    fitted("tweedie").save(link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600
    assert sf.load(path).family.name == "tweedie"


def test_bad_arguments(tmp_path):
    fit = fitted("gamma")
    for path, message in [(tmp_path, "not a file"), (3, "path must be")]:
        for use in (fit.save, sf.load):
            with pytest.raises(sf.SplinefitError, match=message):
                use(path)
    with pytest.raises(sf.SplinefitError, match="no folder"):
        fit.save(tmp_path / "absent" / "model")
    with pytest.raises(sf.SplinefitError, match="rows"):
        fit.save(tmp_path / "model", rows="no")
    with pytest.raises(FileNotFoundError):
        sf.load(tmp_path / "model")
