"""Results for each row of a Dask DataFrame, which are worked out only when they are computed."""

import functools
import inspect
import operator
import sys
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from splinefit.api.inputs import weights_expression
from splinefit.arrays import Floats
from splinefit.data.columns import Table
from splinefit.data.frames import is_dask, read_table
from splinefit.data.lagging import Clock
from splinefit.data.messages import at_least, capture, uncounted
from splinefit.data.partitions import Partitioned, Partitions, only_columns
from splinefit.data.source import refuse_dask
from splinefit.data.tasks import Step, Task
from splinefit.designs.histories import entries_of
from splinefit.designs.training import Training
from splinefit.errors import FitWarning, SplinefitError
from splinefit.formula import columns_used
from splinefit.formula.entries import by_clock
from splinefit.terms.variables import columns_of

Method = TypeVar("Method", bound=Callable[..., Any])


def by_partition(method: Method) -> Method:
    """Let a fit's method take a Dask DataFrame, if its result in a row depends on no other row."""
    takes = inspect.signature(method).parameters
    is_of_responses = "weights" in takes and "interval" not in takes

    @functools.wraps(method)
    def lazy_or_not(fit: Any, data: Any, **options: Any) -> Any:
        if not is_dask(data):
            return method(fit, data, **options)
        if options.get("band") == "simultaneous":
            refuse_dask("a simultaneous band")
        weights = options.get("weights")
        if not (weights is None or np.isscalar(weights)):
            raise SplinefitError("With a Dask DataFrame, weights must be a column's name.")
        bare = replace(fit, _model=replace(fit._model, training=None), _index=None)
        of_partition = functools.partial(method, bare, **options)
        meta = of_partition(data._meta)  # so that bad options and columns are refused at once
        names = list(columns_of(fit._model.design.variables))
        if (
            is_of_responses or options.get("interval") == "prediction"
        ):  # cbind(yes, no) gives the trials
            names += columns_of(fit._model.response.variables)
        given = weights_expression(weights, data, None) if isinstance(weights, str) else None
        for expression in filter(None, (given, fit._model.specification.weights)):
            names += columns_used(expression)
        lags = by_clock(entries_of(fit._model.design.all_terms))
        frame = only_columns(data, [*names, *(name for clock in lags for name in clock.columns)])
        if len(lags) > 1:
            refuse_dask("lags() with different time= or by=")
        for clock, entries in lags.items():
            carried = _carried(frame, clock, max(entry.at for entry in entries))
            of_partition = functools.partial(_after, carried, clock, of_partition)
        return _mapped(frame, of_partition, meta)

    return cast(Method, lazy_or_not)


def _carried(frame: Any, clock: Clock, longest: int) -> pd.DataFrame:
    """The rows that are lags of another partition's. Finding them takes a pass."""
    parts = Partitioned[pd.DataFrame](Partitions(frame)).reduce(
        lambda part: [part.iloc[clock.ends(read_table(part, clock.columns), longest)]], operator.add
    )
    ends, pieces = pd.concat(parts), np.arange(len(parts)).repeat(list(map(len, parts)))
    return ends.iloc[clock.followed(read_table(ends, clock.columns), pieces)]


def _after(
    carried: pd.DataFrame, clock: Clock, work: Callable[[pd.DataFrame], Any], part: pd.DataFrame
) -> Any:
    both = pd.concat([carried, part])
    rows = clock.unrepeated(read_table(both, clock.columns), len(carried))
    return work(both.iloc[rows]).iloc[-len(part) :]


def by_training_row(training: Training, compute: Callable[[Table], Floats], name: str) -> Any:
    """A lazy series of `compute` of the kept rows, with NaN in the others."""
    rows, frames = training.rows, training.frames
    assert isinstance(rows, Partitioned) and isinstance(frames, Partitioned)
    to_rows, to_frame = rows.steps, frames.steps[len(rows.steps) :]

    def of_partition(partition: pd.DataFrame) -> "pd.Series[float]":
        evaluated, values = _through(to_rows, partition), np.full(len(partition), np.nan)
        values[evaluated.kept] = compute(_through(to_frame, evaluated))
        return pd.Series(values, index=partition.index, name=name)

    frame = rows.partitions.frame
    return _mapped(frame, of_partition, pd.Series(index=frame._meta.index, name=name, dtype=float))


def _through(steps: tuple[Step, ...], part: Any) -> Any:
    return functools.reduce(lambda value, step: step.function(value), steps, part)


def _mapped(frame: Any, work: Callable[[pd.DataFrame], Any], meta: Any) -> Any:
    task = functools.partial(_of_partition, Task(functools.partial(_captured, work)), meta)
    return frame.map_partitions(task, meta=meta, token="splinefit-rows")


def _captured(work: Callable[[pd.DataFrame], Any], partition: pd.DataFrame) -> Any:
    return capture(functools.partial(work, partition))


def _of_partition(task: Task, meta: Any, partition: pd.DataFrame) -> Any:
    if not len(partition):
        return meta
    result, messages = task(partition)
    # One partition cannot know the totals. Without counts, equal warnings are shown once.
    for text in messages.errors:
        raise SplinefitError(at_least(text))
    for text in messages.warnings:
        _emit_warning(uncounted(text))
    return result


def _emit_warning(text: str) -> None:
    """On a cluster's worker, `distributed.warn` sends the warning to the client."""
    getattr(sys.modules.get("distributed"), "warn", warnings.warn)(text, FitWarning)
