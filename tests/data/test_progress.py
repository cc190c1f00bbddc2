"""Long fits: the progress bar, Ctrl-C, and the user's limits on threads."""

import _thread
import gc
import inspect
import io
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import splinefit as sf
from splinefit import progress
from splinefit.data.chunks import each
from splinefit.data.threads import one_blas_thread


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


def wait_until(condition):
    for _ in range(2000):
        if condition():
            return
        time.sleep(0.005)
    pytest.fail("It never happened.")


@pytest.fixture
def every_run_is_long(monkeypatch):
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0)
    monkeypatch.setattr(progress, "_REDRAW_SECONDS", 0.005)


@pytest.mark.parametrize("kind", [Terminal, Notebook])
def test_a_long_fit_shows_a_bar_and_clears_it(kind, every_run_is_long, monkeypatch, wage):
    class Slow(sf.NegativeBinomial):
        def unit_deviance(self, y, mu):
            wait_until(lambda: np.size(y) != len(wage) or "Fitting: " in stream.getvalue())
            return super().unit_deviance(y, mu)

    monkeypatch.setattr(sys, "stderr", stream := kind())
    sf.gam("year ~ age", wage, family=Slow(theta=1))
    assert "Fitting: " in stream.getvalue()
    assert "\n" not in stream.getvalue()
    assert stream.getvalue().endswith(" \r")


def test_a_short_fit_is_silent(monkeypatch, wage):
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 600)
    monkeypatch.setattr(sys, "stderr", stream := Terminal())
    sf.gam("wage ~ s(age)", wage)
    assert stream.getvalue() == ""


def test_a_fit_is_silent_when_no_one_watches(every_run_is_long, capsys, wage):
    sf.gam("wage ~ s(age)", wage)
    assert capsys.readouterr() == ("", "")


def test_the_bar_is_drawn_during_a_step_and_only_for_the_outer_run(every_run_is_long, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := Terminal())
    with progress.progress("Folds", "folds", total=4) as advance:
        wait_until(lambda: "0/4" in stream.getvalue())
        with progress.progress("Fitting", "passes") as inner:
            inner()
        with progress.progress("Folds", "folds") as same:
            same()
        advance()
        wait_until(lambda: "2/4" in stream.getvalue())
    assert "Fitting" not in stream.getvalue()
    assert "3/4" not in stream.getvalue()


def test_any_long_call_shows_its_time(every_run_is_long, monkeypatch, wage):
    def slow(age):
        wait_until(lambda: awaited in stream.getvalue())
        return age

    monkeypatch.setattr(sys, "stderr", stream := Terminal())
    awaited = ""
    fit = sf.gam("Surv(wage, age > 30) ~ slow(age)", wage[:99], context={"slow": slow})
    awaited = "survival: 00:00"
    fit.survival(wage[:2], [100])
    assert awaited in stream.getvalue()


def test_every_public_call_that_computes_can_show_progress():
    owners = sf.Fit, sf.SplineFit, sf.LoessFit, sf.WaveletFit, sf.Smoother, sf.Design, sf
    calls = [getattr(own, name) for own in owners for name in dir(own) if name[0] != "_"]
    bare = [own for own in filter(inspect.isfunction, calls) if not hasattr(own, "__wrapped__")]
    assert bare == [sf.WaveletFit.predictions]  # which only refuses


def blas_limits():
    return [
        library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"
    ]


@pytest.fixture
def two_threads(monkeypatch):
    for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    with threadpool_limits(2):
        yield


@pytest.mark.parametrize("interrupted", [0, 1, 30])
def test_ctrl_c_drops_the_rest_of_a_pass_and_restores_the_limits(interrupted, two_threads):
    done, before = [], blas_limits()

    def work(chunk):
        if chunk == interrupted:
            _thread.interrupt_main()
        time.sleep(0.01)
        done.append(chunk)

    # A process that was started in the background ignores Ctrl-C.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.disable()  # Python drops an interrupt that arrives inside a callback of the collector
    try:
        with pytest.raises(KeyboardInterrupt):
            list(each(work, range(300)))
    finally:
        gc.enable()
        signal.signal(signal.SIGINT, handler)
    assert len(done) < 200
    assert blas_limits() == before


def test_the_first_error_of_a_pass_is_raised_in_the_callers_thread(two_threads):
    with pytest.raises(IndexError):
        list(each([1, 2].__getitem__, [0, 1, 2, "a"]))


def threads_started_by_a_fit(monkeypatch):
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda self: (started.append(self), start(self)))
    x, noise = np.random.default_rng(0).random((2, 60_000))
    sf.gam("y ~ s(x, bs='cr')", {"x": x, "y": x + noise}).predict({"x": x})
    return len(started)


def test_a_large_fit_uses_the_threads_allowed(two_threads, monkeypatch):
    assert threads_started_by_a_fit(monkeypatch) > 0


def test_a_limit_set_with_threadpoolctl(two_threads, monkeypatch):
    with threadpool_limits(1):
        assert threads_started_by_a_fit(monkeypatch) == 0


@pytest.mark.parametrize("name", ["OMP_NUM_THREADS", "NUMBA_NUM_THREADS"])
def test_a_limit_set_in_the_environment(name, two_threads, monkeypatch):
    monkeypatch.setenv(name, "1")
    assert threads_started_by_a_fit(monkeypatch) == 0


def test_fits_that_overlap_leave_the_limit_as_it_was(two_threads):
    before, first, second = blas_limits(), one_blas_thread(), one_blas_thread()
    first.__enter__()
    second.__enter__()
    assert 1 in blas_limits()
    first.__exit__(None, None, None)
    second.__exit__(None, None, None)
    assert blas_limits() == before


@pytest.mark.parametrize("copies", [1, 30])
def test_one_short_fit_imports_nothing_for_long_ones(copies):
    code = (
        "import sys, pandas as pd, splinefit as sf;"
        f"sf.gam('wage ~ s(age)', pd.concat([sf.datasets.load('wage')] * {copies})).summary();"
        "heavy = {'dask', 'distributed', 'numba', 'tqdm', 'scipy.optimize', 'scipy.stats',"
        "'splinefit.plots.recipe', 'splinefit.prediction.predictions', 'splinefit.storage.kinds'};"
        "print(sorted(heavy & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
