"""The rows of a coupled likelihood. Where terms vary with time, each is cut into episodes.

A term that uses the column of ``Surv()``'s time takes it to be the time of each risk set. A row's
own time would tell the model its outcome.
"""

from dataclasses import replace

import numpy as np

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.data.columns import Numbers, Table
from splinefit.data.source import in_memory
from splinefit.designs.design import Design
from splinefit.designs.response import Response, weights_of, with_response, y_of
from splinefit.designs.survival.follow_up import (
    PURPOSE,
    START,
    STOP,
    FollowUp,
    strata_codes,
    times_of,
)
from splinefit.designs.training import Training
from splinefit.errors import SplinefitError
from splinefit.formula.syntax import Name
from splinefit.likelihoods.survival.coupled import Outcomes
from splinefit.likelihoods.survival.risk_sets import SAME_TIME
from splinefit.linalg import sums_by
from splinefit.records import record
from splinefit.terms.variables import Variable, columns_of, make_frame

_MOST_INTERVALS, _LEAST_INTERVALS = 100, 10
_MOST_EPISODES = 1_000_000
_COLUMN = "(column) "  # no variable's key starts so


@record
class Episodes:
    """Of the rows that have weight."""

    frame: Table
    whole: Table
    """The frame of the rows, uncut."""
    rows: Integers
    """Of each episode, among the rows that have weight."""
    has_weight: Booleans

    @classmethod
    def of(cls, design: Design, response: Response, frame: Table) -> "Episodes":
        """`frame` is observed, and is `with_varying_columns`."""
        follow_up, has_weight = response.follow_up, weights_of(frame) > 0
        assert follow_up is not None
        frame = frame if has_weight.all() else frame.take(has_weight)
        if follow_up.interval_ends is None:
            return cls(frame, frame, np.arange(frame.n_rows), has_weight)
        first, end = _runs(follow_up.interval_ends, frame, _event_times(frame))
        rows = np.repeat(np.arange(frame.n_rows), end - first)
        intervals = np.arange(len(rows)) + (end - np.cumsum(end - first))[rows]
        cut = _at_intervals(design, follow_up, frame.take(rows), intervals)
        return cls(_within(cut, follow_up.interval_ends, intervals), frame, rows, has_weight)

    @classmethod
    def in_training(cls, design: Design, response: Response, training: Training) -> "Episodes":
        return cls.of(design, response, training_frame(design, response, training))

    def by_row(self, values: Floats) -> Floats:
        """Their sums over each row's episodes."""
        return sums_by(np.flatnonzero(self.has_weight)[self.rows], values, len(self.has_weight))


def outcomes_of(frame: Table) -> Outcomes:
    times = times_of(frame, START), times_of(frame, STOP)
    return Outcomes(y_of(frame), weights_of(frame), strata_codes(frame), *times)


def time_column(follow_up: FollowUp) -> str | None:
    time = follow_up.stop and follow_up.stop.expression
    return time.name if isinstance(time, Name) else None


def varying_with_time(design: Design, follow_up: FollowUp) -> list[Variable]:
    name = time_column(follow_up)
    return [variable for variable in design.predictors[0].variables if name in variable.columns]


def varying_columns(design: Design, response: Response) -> tuple[str, ...]:
    """The user's columns from which each episode makes its variables anew."""
    return columns_of(varying_with_time(design, response.follow_up) if response.follow_up else ())


def with_varying_columns(design: Design, response: Response, table: Table, frame: Table) -> Table:
    """`table` has the same rows as `frame`."""
    kept = {_COLUMN + name: table[name] for name in varying_columns(design, response)}
    return frame.with_columns(kept)


def training_frame(design: Design, response: Response, training: Training) -> Table:
    part, frame = in_memory(training.rows, PURPOSE), in_memory(training.frames, PURPOSE)
    columns = {name: part.column_kept(name) for name in varying_columns(design, response)}
    return with_varying_columns(design, response, Table(columns, frame.n_rows), frame)


def _at_intervals(design: Design, follow_up: FollowUp, frame: Table, intervals: Integers) -> Table:
    """With the variables that vary with time as they are in each row's interval."""
    assert follow_up.interval_times is not None
    variables = varying_with_time(design, follow_up)
    columns = {name: frame[_COLUMN + name] for name in columns_of(variables)}
    columns[str(time_column(follow_up))] = Numbers(follow_up.interval_times[intervals])
    moved = make_frame(variables, Table(columns, frame.n_rows))
    return frame.with_columns(moved.columns)


def interval_of(ends: Floats, times: Floats) -> Integers:
    """The last one has no end."""
    return np.searchsorted(ends[:-1] * (1 + SAME_TIME), times)


def learn_intervals(design: Design, follow_up: FollowUp, frame: Table) -> FollowUp:
    """One for each event time if that costs little, and otherwise at their quantiles."""
    _check_uses_of_time(design, follow_up)
    if not varying_with_time(design, follow_up):
        return follow_up
    times, distinct = np.sort(_stops(frame)[y_of(frame) > 0]), _event_times(frame)

    def n_episodes(ends: Floats) -> int:
        first, end = _runs(ends, frame, distinct)
        return int(np.sum(end - first))

    ends, count = distinct, _MOST_INTERVALS
    is_split = n_episodes(ends) <= frame.n_rows  # as by R's survSplit
    while not is_split and count >= _LEAST_INTERVALS:
        if len(distinct) > count:
            shares = np.arange(1, count + 1) / count
            ends = np.unique(np.quantile(times, shares, method="inverted_cdf"))
        is_split, count = n_episodes(ends) <= _MOST_EPISODES, count - _LEAST_INTERVALS
    passed = np.searchsorted(times, ends * (1 + SAME_TIME))
    medians = times[(np.append(0, passed[:-1]) + passed - 1) // 2]
    return replace(
        follow_up, interval_ends=ends, interval_times=medians, n_event_times=len(distinct)
    )


def _check_uses_of_time(design: Design, follow_up: FollowUp) -> None:
    if follow_up.stop is None:
        return
    name, label = time_column(follow_up), follow_up.stop.label
    known = set(follow_up.start.columns if follow_up.start else ())
    used = set(follow_up.stop.columns) - known
    if used and used <= set(columns_of(follow_up.strata)):
        raise SplinefitError(
            f"strata() uses the time {label}, which gives away the outcome. For strata that change "
            "with time, give each period a row of its own, with Surv(start, stop, event)."
        )
    for term in design.terms:
        if term.data_columns == (name,):
            raise SplinefitError(
                f"{term.label} depends on the time alone, and the baseline hazard takes any such "
                "effect. Remove it. For an effect of x that varies with time, write "
                f"s({name}, by=x)."
            )
        if name is None and used and used <= set(term.data_columns):
            raise SplinefitError(
                f"{term.label} uses the columns of the time {label}, which gives away the outcome. "
                "For an effect that varies with time, make that time a column, and use its name in "
                "both places."
            )


def _stops(frame: Table) -> Floats:
    stops = times_of(frame, STOP)
    assert stops is not None
    return stops


def _event_times(frame: Table) -> Floats:
    """The distinct ones, of all the strata."""
    times = np.unique(_stops(frame)[y_of(frame) > 0])
    return times[np.diff(times, append=np.inf) > SAME_TIME * times]


def _runs(ends: Floats, frame: Table, event_times: Floats) -> tuple[Integers, Integers]:
    """The first interval in which each row is at risk of some event, and one past the last."""

    def passed(times: Floats) -> Integers:
        return np.searchsorted(event_times, times * (1 + SAME_TIME), side="right")

    starts, until = times_of(frame, START), passed(_stops(frame))
    since = np.zeros_like(until) if starts is None else passed(starts)
    intervals = np.append(interval_of(ends, event_times), 0)
    first = intervals[since]
    return first, np.where(until > since, intervals[until - 1] + 1, first)


def _within(frame: Table, ends: Floats, intervals: Integers) -> Table:
    """With each row's follow-up cut down to its interval."""
    edges = np.concatenate([[-1.0], ends[:-1], [np.inf]])
    starts, stops = times_of(frame, START), _stops(frame)
    columns = {
        START: Numbers(np.maximum(edges[intervals], -1.0 if starts is None else starts)),
        STOP: Numbers(np.minimum(edges[intervals + 1], stops)),
    }
    events = y_of(frame) * (interval_of(ends, stops) == intervals)
    return with_response(frame.with_columns(columns), events)
