"""Fits to Dask DataFrames, against the fits to the same rows in memory."""

import functools
import os
import re
import threading
import traceback
import warnings

import cloudpickle
import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.callbacks import Callback
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

import splinefit as sf
from splinefit.data import distribution
from splinefit.data.chunks import each
from splinefit.data.messages import Messages
from splinefit.data.partitions import Partitioned, partitioned_tables
from splinefit.errors import about, collecting_notes, counted, note, warn

CUTS = (0, 0, 150, 150, 151, 170, 400, 600, 600)


def simulated(n=600):
    """Rows 150 to 170 lack x, and only the last rows have the level 'rare'."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame({name: rng.random(n) for name in "xzw"})
    eta = np.sin(5 * data.x) + data.z**2
    data = data.assign(
        g=np.where(np.arange(n) >= n - 30, "rare", rng.choice(["b", "a"], n)),
        id=rng.integers(0, 120, n),
        day=pd.Timestamp("2020-01-01", tz="Europe/Oslo") + pd.to_timedelta(data.z * 900, "D"),
        y=eta + rng.normal(0, 0.5, n),
        event=rng.logistic(size=n) < eta,
        count=rng.negative_binomial(3, 3 / (3 + np.exp(eta))),
        size=rng.gamma(4, np.exp(eta) / 4),
        weight=rng.integers(0, 4, n),
    )
    data.loc[150:169, "x"] = np.nan
    return data


DATA = simulated()


def parted(data, cuts=CUTS):
    parts = [data.iloc[start:end] for start, end in zip(cuts, cuts[1:], strict=False)]  # noqa: RUF007
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(lambda i: parts[i], range(len(parts)), meta=data.iloc[:0])


def assert_same_fit(found, expected):
    assert found.notes == expected.notes
    assert found.nobs == expected.nobs
    pd.testing.assert_series_equal(found.params, expected.params, rtol=1e-5, atol=1e-6)
    assert_allclose(found.bse, expected.bse, rtol=1e-5, atol=1e-8)
    assert_allclose(found.edf, expected.edf, atol=1e-5)
    assert_allclose([found.deviance, found.llf], [expected.deviance, expected.llf], rtol=1e-7)


def as_if_elsewhere(graph, keys, **options):
    """A scheduler that runs one task at a time, after pickling them as a cluster would."""
    return dask.get(cloudpickle.loads(cloudpickle.dumps(graph)), keys, **options)


@pytest.fixture(autouse=True)
def one_task_at_a_time():
    with dask.config.set(scheduler="synchronous"):
        yield


class Passes(Callback):
    count = 0

    def _start(self, graph):
        self.count += 1


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ ns(x, df=4) + poly(z, 3) + bs(w, df=5) + g", {}),
        ("y ~ s(x) + s(z, bs='cr') + s(w, bs='ps')", {"method": "GCV", "select": True}),
        ("y ~ s(x, 4) + s(z, bs='ss') + s(w, bs='cc', period=1)", {"weights": "weight"}),
        ("y ~ te(x, z, k=4) + s(id, bs='re')", {"method": "ML"}),
        ("y ~ s(x, z, k=12) + s(w, by=g, k=5) + g", {}),
        ("y ~ s(day) + cut(x, 3) + qcut(w, 3) + scale(z):I(g == 'a') + offset(w / sum(w))", {}),
        ("event ~ s(x) + relevel(factor(g), 'b')", {"family": "binomial"}),
        ("cbind(weight, 3 - weight) ~ s(x, 3)", {"family": "quasibinomial"}),
        ("count ~ s(x) + offset(z)", {"family": "poisson"}),
        ("count ~ s(x)", {"family": "quasipoisson"}),
        ("count ~ s(x, k=5)", {"family": "negative_binomial"}),
        ("size ~ s(x, k=5)", {"family": "gamma", "link": "log"}),
        ("size ~ s(x, k=5)", {"family": sf.Tweedie(power=1.5)}),
    ],
)
def test_small_data_give_the_fit_in_memory(formula, options):
    with dask.config.set(scheduler=as_if_elsewhere):
        found = sf.gam(formula, parted(DATA), **options)
        summary = str(found.summary())
    assert_same_fit(found, sf.gam(formula, DATA, **options))
    assert f"{found.nobs}" in summary


def test_a_fit_is_summarised_and_explored_without_its_rows():
    formula = "y ~ s(x) + s(day) + g"
    found, expected = sf.gam(formula, parted(DATA)), sf.gam(formula, DATA)
    assert str(found.summary()) == str(expected.summary())
    for term in ("x", "day", "g"):
        pd.testing.assert_frame_equal(found.partial_effect(term), expected.partial_effect(term))


def test_design():
    formula, new = "~ s(x) + ns(z, df=3) + g", DATA.head(5)
    found, expected = sf.design(formula, parted(DATA)), sf.design(formula, DATA)
    pd.testing.assert_frame_equal(found.matrix(new), expected.matrix(new))


def test_columns_whose_type_shows_only_in_some_partitions():
    data = DATA.astype({"g": object, "z": object})
    data.loc[:149, ["g", "z"]] = None
    formula = "y ~ s(z) + I(g == 'a')"
    assert_same_fit(sf.gam(formula, parted(data)), sf.gam(formula, data))
    data.loc[400:, "z"] = "high"
    with pytest.raises(sf.SplinefitError, match=r"z holds labels in a partition, but numbers"):
        sf.gam(formula, parted(data))


def test_categories_that_each_partition_found_for_itself():
    found = sf.gam("y ~ g", parted(DATA).astype({"g": "category"}))
    assert_same_fit(found, sf.gam("y ~ g", DATA))


def test_weights():
    frame = parted(DATA)
    found = sf.gam("y ~ s(x)", frame, weights=frame["weight"] + 1)
    assert_same_fit(found, sf.gam("y ~ s(x)", DATA, weights=DATA["weight"] + 1))
    with pytest.raises(sf.SplinefitError, match="or a Dask Series, not ndarray"):
        sf.gam("y ~ s(x)", frame, weights=np.ones(len(DATA)))


def test_only_the_columns_used_are_read():
    asked = []

    def read(part, columns=None):
        asked.append(columns)
        return DATA.iloc[part::2][columns or list(DATA)]

    frame = dd.from_map(read, range(2), meta=DATA.iloc[:0])
    fit = sf.gam("y ~ s(z)", frame)
    assert {frozenset(columns) for columns in asked} == {frozenset("yz")}
    asked.clear()
    fit.predict(frame).compute()
    assert asked == [["z"], ["z"]]


@pytest.mark.parametrize(
    ("formula", "options", "count"),
    [
        ("y ~ s(x)", {}, 2),
        ("y ~ s(x) + s(z) + g", {"weights": "weight"}, 4),
        ("y ~ s(x, bs='cr') + s(z, bs='cr') + s(w, bs='cr') + s(size, bs='cr')", {}, 2),
        ("y ~ ns(x, df=3) + z + w + log(size) + s(id, bs='re')", {}, 4),
    ],
)
def test_least_squares_takes_few_passes_however_many_terms(formula, options, count):
    with Passes() as passes:
        sf.gam(formula, parted(DATA.astype({"g": "category"})), **options)
    assert passes.count == count


@pytest.mark.parametrize("noise", [1, 1e-1, 1e-2, 1e-5, 1e-9])
def test_the_deviance_and_likelihood_of_least_squares_are_those_of_its_residuals(noise):
    data = DATA.assign(y=3 * DATA.z + noise * DATA.y, weight=DATA.weight + 1)
    fit = sf.gam("y ~ s(w) + z", parted(data), weights="weight")
    deviance = data.weight @ (data.y - fit.predict(data)) ** 2
    variances = deviance / len(data) / data.weight
    assert fit.deviance == pytest.approx(deviance, rel=1e-11 + 1e-14 / noise, abs=0)
    assert fit.llf == pytest.approx(-np.sum(np.log(2 * np.pi * variances) + 1) / 2, rel=1e-6)


def test_categories_that_only_the_partitions_know():
    grade = pd.Categorical(DATA.weight.map(dict(enumerate("dcba"))), list("edcba"), ordered=True)
    data = DATA.assign(grade=grade)
    frame = parted(data)
    frame = frame.assign(grade=frame.grade.cat.as_unknown())
    with pytest.warns(sf.FitWarning, match="grade has no rows in 'e', so"):
        found, expected = (sf.gam("grade ~ z", own, family="ordinal") for own in (frame, data))
    assert_same_fit(found, expected)


@pytest.mark.parametrize(
    ("formula", "data", "options"),
    [
        ("y ~ s(log(weight))", DATA, {}),
        ("y ~ scale(log(weight))", DATA, {}),
        ("y ~ s(x) + s(weight, k=9) + s(z, k=10**7)", DATA, {}),
        ("y ~ s(x)", DATA, {"family": "poisson"}),
        ("y ~ s(x)", DATA, {"weights": "y"}),
        ("y ~ s(x)", DATA.assign(x=np.nan), {}),
        ("y ~ s(x)", DATA.iloc[:0], {}),
        ("y ~ s(xx)", DATA, {}),
        ("y ~ s(x, kk=3)", DATA.assign(x=np.nan), {}),
        ("y ~ s(x) + z", DATA.assign(z=DATA.z.where(DATA.x.isna())), {}),
        ("y ~ s(x) + z", DATA.assign(x=DATA.x * 1e300, y=DATA.y * 1e300), {}),
        ("y ~ s(weight, k=9)", DATA, {"family": "poisson"}),
        ("y ~ s(x) + z", DATA.assign(z=2.0), {}),
    ],
)
def test_errors_are_those_of_all_the_rows(formula, data, options):
    with pytest.raises(sf.SplinefitError) as expected:
        sf.gam(formula, data, **options)
    with pytest.raises(sf.SplinefitError, match=f"^{re.escape(str(expected.value))}$"):
        sf.gam(formula, parted(data), **options)


def test_a_refusal_leaves_no_thread_waiting():
    before = set(threading.enumerate())
    with pytest.raises(sf.SplinefitError, match="k="):
        sf.gam("y ~ s(weight, k=9) + s(x) + s(z)", parted(DATA))
    for thread in set(threading.enumerate()) - before:
        thread.join(5)
        assert not thread.is_alive()


def test_a_count_that_may_be_short_says_so():
    first, second = (Messages(errors=(f"{name} is infinite in 2 rows.",)) for name in "xz")
    with pytest.raises(sf.SplinefitError, match=r"^x is infinite in at least 4 rows\.$"):
        first.merge(second).merge(first).raise_error()


def test_notes_from_partitions_are_totalled_and_given_once():
    def noting(table):
        note("Seen.")
        warn(f"Odd in {counted(table.n_rows, 'row')}.")
        return table.n_rows

    with collecting_notes(warn=False) as notes, about("s(x)"):
        sizes = partitioned_tables(parted(DATA), ["x"]).map(noting)
        assert sizes.reduce(lambda size: [size], list.__add__) == [150, 1, 19, 230, 200]
    assert notes == ["s(x): Seen.", "s(x): Odd in 600 rows."]
    assert sizes.reduce(int, max) == 230  # a second warning would be an error


class TestManyDistinctValues:
    @pytest.fixture(autouse=True)
    def low_limit(self, monkeypatch):
        monkeypatch.setattr(distribution, "MOST_EXACT_VALUES", 400)

    @pytest.fixture
    def data(self):
        rng = np.random.default_rng(1)
        x = np.where(rng.random(6000) < 0.4, 1.25, rng.lognormal(size=6000))
        return pd.DataFrame({"x": x, "y": np.sqrt(x) + rng.normal(0, 0.2, 6000)})

    def test_they_cost_a_smooth_no_pass(self, data):
        with Passes() as passes:
            sf.gam("y ~ s(x)", dd.from_pandas(data, npartitions=3))
        assert passes.count == 3

    def test_quantiles_and_moments_stay_exact(self, data):
        tables = partitioned_tables(dd.from_pandas(data, npartitions=7), ["x"])
        found, x = distribution.distribution_of(tables.map(lambda t: t["x"].values)), data.x
        shares = np.linspace(0, 1, 41)
        assert len(found.values) <= 403
        assert found.counts.sum() == found.n_rows == len(x)
        assert (found.low, found.high) == (x.min(), x.max())
        assert_allclose([found.mean, found.variance, found.total], [x.mean(), x.var(), x.sum()])
        assert_allclose(found.quantiles(shares), x.quantile(shares), rtol=1e-14)
        assert_allclose(found.within(1, 9).quantiles(0.9), x[x.between(1, 9)].quantile(0.9))
        assert found.n_distinct == pytest.approx(x.nunique(), rel=0.2)

    @pytest.mark.parametrize(
        "terms",
        [
            "s(x) + s(z)",
            "s(x, 4) + s(z, bs='ss') + s(w, bs='cc', period=1) + te(x, z, k=3)",
            "ns(x, 3) + poly(z, 2) + qcut(w, 3) + s(scale(day), by=g, k=4) + g",
        ],
    )
    def test_no_lock_is_held_while_terms_wait_for_a_pass(self, terms, monkeypatch):
        """A second term would wait for the lock of a cached_property for ever."""
        reduce, locking = Partitioned.reduce, functools.cached_property.__get__.__code__

        def checked(*arguments):
            if threading.current_thread() is not threading.main_thread():
                assert locking not in [frame.f_code for frame, _ in traceback.walk_stack(None)]
            return reduce(*arguments)

        monkeypatch.setattr(Partitioned, "reduce", checked)
        found, expected = (sf.gam(f"y ~ {terms}", data) for data in (parted(DATA), DATA))
        assert found.deviance == pytest.approx(expected.deviance, rel=0.01)
        assert len(found.curve("x")) == len(expected.curve("x"))

    def test_knots_ignore_the_partitions_and_the_order(self, data):
        frames = (dd.from_pandas(data, npartitions=1), parted(data[::-1], (0, 9, 9, 4000, 6000)))
        first, second = (sf.design("~ s(x, bs='cr')", f).blocks["s(x)"].knots for f in frames)
        assert first.tolist() == second.tolist()
        ranks = np.searchsorted(np.unique(data.x), first) / data.x.nunique()
        assert_allclose(ranks, np.linspace(0, 1, 10), atol=0.08)

    @pytest.mark.parametrize("term", ["ns(x, df=4)", "poly(x, 3)", "qcut(x, 2)", "scale(x)"])
    def test_regression_terms_give_the_same_curve(self, data, term):
        found = sf.gam(f"y ~ {term}", dd.from_pandas(data, npartitions=3))
        assert_allclose(found.predict(data), sf.gam(f"y ~ {term}", data).predict(data), rtol=1e-8)


class TestLazyResults:
    @pytest.fixture(scope="class")
    @classmethod
    def fit(cls):
        return sf.gam("count ~ s(x) + g + offset(z)", DATA, family="poisson")

    def test_predictions(self, fit):
        with Passes() as passes:
            means, table = fit.predict(parted(DATA)), fit.predictions(parted(DATA), level=0.8)
        assert passes.count == 0
        pd.testing.assert_series_equal(means.compute(), fit.predict(DATA))
        pd.testing.assert_frame_equal(table.compute(), fit.predictions(DATA, level=0.8))

    def test_prediction_intervals_with_weights(self):
        data = DATA.assign(weight=DATA.weight + 1)
        fit = sf.gam("y ~ s(x)", data, weights="weight")
        options = {"interval": "prediction", "weights": "weight"}
        found = fit.predictions(parted(data), **options).compute()
        pd.testing.assert_frame_equal(found, fit.predictions(data, **options))

    def test_values_for_the_training_rows(self, fit):
        found = sf.gam(fit.formula, parted(DATA), family="poisson")
        for ask in (
            lambda fit: fit.fittedvalues,
            lambda fit: fit.leverage,
            lambda fit: fit.residuals("pearson"),
            lambda fit: fit.partial_residuals("x"),
        ):
            pd.testing.assert_series_equal(ask(found).compute(), ask(fit))

    def test_mistakes_are_refused_before_anything_is_computed(self, fit):
        with pytest.raises(sf.SplinefitError, match="no column 'g'"):
            fit.predict(parted(DATA.drop(columns="g")))
        with pytest.raises(sf.SplinefitError, match="Did you mean 'link'"):
            fit.predict(parted(DATA), scale="lnk")

    def test_an_unseen_level(self, fit):
        with pytest.raises(sf.SplinefitError, match="level 'new'"):
            fit.predict(parted(DATA.assign(g="new"))).compute()


@pytest.mark.parametrize(
    "call",
    [
        lambda frame: sf.gam("y ~ lo(x)", frame),
        lambda frame: sf.smooth_spline("y ~ x", frame),
        lambda frame: sf.loess("y ~ x", frame),
        lambda frame: sf.wavelet_smooth("y ~ x", frame),
        lambda frame: sf.cross_validate(["y ~ x"], frame),
        lambda frame: sf.design("~ x", DATA).matrix(frame),
        lambda frame: sf.gam("y ~ x", DATA).predictions(frame, band="simultaneous"),
        lambda frame: sf.gam("y ~ x", frame).residuals("quantile"),
    ],
)
def test_work_that_needs_all_the_rows_says_so(call):
    with pytest.raises(sf.SplinefitError, match=r"must be in memory .* Use \.compute\(\)"):
        call(parted(DATA))


def test_tasks_use_one_thread_each_and_leave_the_limit_as_it_was():
    def blas_limits():
        return {lib["num_threads"] for lib in threadpool_info() if lib["user_api"] == "blas"}

    def threads_used(table):
        others = set(each(lambda _: threading.get_ident(), range(4))) - {threading.get_ident()}
        return {(len(others), *blas_limits())}

    with threadpool_limits(2), dask.config.set(scheduler="threads"):
        before = blas_limits()
        assert partitioned_tables(parted(DATA), ["x"]).reduce(threads_used, set.union) == {(0, 1)}
        assert blas_limits() == before


class TestOnACluster:
    FORMULA = "event ~ s(x, k=6) + g"

    @pytest.fixture(scope="class")
    @classmethod
    def cluster(cls):
        options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
        options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # any free port
        with (
            LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
            Client(cluster, set_as_default=False) as client,
        ):
            yield client

    @pytest.fixture
    def client(self, cluster, one_task_at_a_time):
        # By name, since a restarted worker is sent the configuration.
        with cluster.as_current(), dask.config.set(scheduler="dask.distributed"):
            yield cluster

    def test_a_fit_from_parquet(self, client, tmp_path):
        parted(DATA).to_parquet(tmp_path)
        frame = dd.read_parquet(tmp_path)
        found, expected = (sf.gam(self.FORMULA, d, family="binomial") for d in (frame, DATA))
        assert_same_fit(found, expected)
        assert_allclose(found.predict(frame).compute(), expected.predict(DATA), rtol=1e-6)
        assert_allclose(found.residuals().compute(), expected.residuals(), rtol=1e-6)

    def test_errors_and_warnings_reach_the_client(self, client):
        frame = parted(DATA).persist()
        with pytest.raises(sf.SplinefitError, match=f"in {(DATA.weight == 0).sum()} rows"):
            sf.gam("y ~ log(weight)", frame)
        fit = sf.gam("y ~ s(z)", DATA[DATA.z < 0.5])
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", sf.FitWarning)
            fit.predict(frame).compute()
            client.submit(int, pure=False).result()  # messages arrive in order
        assert any(re.search("Beyond the .* in some rows", str(w.message)) for w in caught)

    def test_a_worker_is_lost_in_mid_fit(self, client, tmp_path):
        def fragile(partition):
            """The worker that reads this partition for the tenth time dies."""
            if 200 in partition.index:
                with (tmp_path / "reads").open("a") as reads:
                    reads.write(".")
                if len((tmp_path / "reads").read_text()) == 10:
                    os._exit(1)
            return partition

        workers = set(client.run(os.getpid).values())
        frame = parted(DATA).map_partitions(fragile, meta=DATA.iloc[:0])
        found = sf.gam(self.FORMULA, frame, family="binomial")
        client.wait_for_workers(2, timeout=60)  # closing a cluster in mid-restart can hang
        assert len(workers - set(client.run(os.getpid).values())) == 1
        assert_same_fit(found, sf.gam(self.FORMULA, DATA, family="binomial"))


def test_what_is_sent_to_workers_holds_no_rows():
    sizes = []

    def measuring(graph, keys):
        sizes.append(len(cloudpickle.dumps(graph[keys[0]])))
        return dask.get(graph, keys)

    data = simulated(30_000)
    frame = dd.from_pandas(data, npartitions=2)
    with dask.config.set(scheduler=measuring):
        sf.gam("event ~ s(x, bs='cr', k=5) + g", frame, family="binomial")
    assert max(sizes) < 8 * len(data) / 2
    fit, few = sf.gam("y ~ s(x, bs='cr')", data), dd.from_pandas(data.head(9).copy(), npartitions=1)
    assert len(cloudpickle.dumps(dict(fit.predict(few).dask))) < 8 * len(data) / 2


def test_a_series_of_weights_must_have_the_partitions_of_the_data():
    halves = [half.reset_index(drop=True) for half in (DATA[:100], DATA[100:200])]
    frame = dd.from_map(lambda i: halves[i], [0, 1], meta=DATA.iloc[:0])
    weights = frame["weight"] + 1
    expected = sf.gam("y ~ x", DATA[:200], weights="weight + 1")
    assert_allclose(sf.gam("y ~ x", frame, weights=weights).params, expected.params)
    for moved in (frame.repartition(npartitions=1), frame.sort_values("x"), frame[frame.z > 0.5]):
        with pytest.raises(sf.SplinefitError, match="do not hold the same rows"):
            sf.gam("y ~ x", moved, weights=weights)
