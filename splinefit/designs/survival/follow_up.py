"""When each row was at risk, and in which stratum."""

from dataclasses import replace

import numpy as np

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.data.columns import Dates, Labels, Numbers, Table
from splinefit.data.levels import as_labels, codes_in, combined_codes, level_text, occurring
from splinefit.errors import SplinefitError, about, counted, listing
from splinefit.formula import bind, columns_used, evaluate, label_of
from splinefit.formula.survival import has_times, strata_of
from splinefit.formula.syntax import Call, Constant, Expression, Formula, response_of
from splinefit.likelihoods.survival.risk_sets import SAME_TIME
from splinefit.records import record
from splinefit.terms.variables import Variable, distinct

PURPOSE = "a Cox or conditional logistic model, which compares each event with its whole risk set"

# No variable's key can be one of these.
START, STOP, STRATUM = "(start)", "(stop)", "(stratum)"


@record
class FollowUp:
    """Matched sets have `strata` alone."""

    strata: tuple[Variable, ...]
    """Their levels are not learned here, since those of matched sets are ids."""
    stop: Variable | None = None
    start: Variable | None = None
    censored: float = 0.0
    """The status of a row without an event: 0, or 1 if that of an event is 2."""
    interval_ends: Floats | None = None
    """If some terms vary with time: the last event time of each interval on which they do not."""
    interval_times: Floats | None = None
    """The time at which those terms are evaluated in each interval."""
    n_event_times: int = 0
    """The distinct ones, which the intervals hold."""

    @property
    def is_at_each_event(self) -> bool:
        """Whether each interval has one event time, so that nothing is approximated."""
        return self.interval_ends is not None and len(self.interval_ends) == self.n_event_times

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (*filter(None, (self.start, self.stop)), *self.strata)

    @property
    def strata_label(self) -> str:
        return ", ".join(variable.label for variable in self.strata)

    def observe(self, frame: Table) -> dict[str, Floats]:
        """The strata are numbered among those that occur in the frame."""
        times = {START: self.start, STOP: self.stop}
        columns = {name: own.values(frame) for name, own in times.items() if own}
        if self.strata:
            codes = combined_codes([variable.codes(frame) for variable in self.strata])
            columns[STRATUM] = np.where(codes < 0, np.nan, codes)
        return columns

    def stratum_names(self, frame: Table) -> list[str]:
        """Of each row."""
        columns = (as_labels(frame[variable.key]) for variable in self.strata)
        levels = ([level_text(own.levels[code]) for code in own.codes] for own in columns)
        return [", ".join(own) for own in zip(*levels, strict=True)]


def level_codes(strata: tuple[Variable, ...], frame: Table) -> Integers:
    """A column for each of these, whose levels are learned. -1 is for a missing value."""
    codes = [codes_in(frame[own.key], own.levels or (), own.label) for own in strata]
    return np.array(codes, np.intp).reshape(len(strata), frame.n_rows).T


def times_of(frame: Table, name: str) -> Floats | None:
    column = frame.columns.get(name)
    return column.values if isinstance(column, Numbers) else None


def strata_codes(frame: Table) -> Integers:
    codes = times_of(frame, STRATUM)
    return np.zeros(frame.n_rows, np.intp) if codes is None else codes.astype(np.intp)


def plan_follow_up(formula: Formula, schema: Table) -> tuple[FollowUp, Expression | None]:
    """Of a frozen formula. With the status, if the response is ``Surv()``."""
    strata = distinct(own for factor in strata_of(formula) for own in _strata(factor.expression))
    if not has_times(formula):
        return FollowUp(strata), None
    call = response_of(formula).expression
    assert isinstance(call, Call)
    with about(call.label):
        *times, status = _times_and_status(call)
        for time in times:
            _require_durations(time, schema)
    start = Variable(times[0]) if len(times) == 2 else None
    return FollowUp(strata, Variable(times[-1]), start), status


def _strata(call: Expression) -> list[Variable]:
    assert isinstance(call, Call)
    if call.options or not (call.arguments and all(map(columns_used, call.arguments))):
        raise SplinefitError(
            f"{call.label}: give one or more columns and no options, as in strata(site, sex)."
        )
    return [Variable(argument, "cluster") for argument in call.arguments]


def _times_and_status(call: Call) -> list[Expression]:
    given = bind(call, ("time", "time2", "event"), ("type",))
    kind, status = given.pop("type", None), given.pop("event", None)
    times = [given[name] for name in ("time", "time2") if name in given]
    if "time" not in given or not all(map(columns_used, times)):
        raise SplinefitError("give columns, as in Surv(time, event) or Surv(start, stop, event).")
    if status is None:  # as in R, a time alone is that of an event
        status = times.pop() if len(times) == 2 else Constant(True, "every time")
    if kind not in (None, Constant("counting" if len(times) == 2 else "right")):
        raise SplinefitError(
            "a Cox model takes right-censored times, or (start, stop]. Leave out type=."
        )
    return [*times, status]


def _require_durations(time: Expression, schema: Table) -> None:
    if isinstance(evaluate(time, schema), Dates):
        raise SplinefitError(
            f"{label_of(time)} holds dates, and a time since some origin is needed. Subtract the "
            "date of entry, which gives days."
        )


def learn_status(follow_up: FollowUp, status: Variable, frame: Table) -> FollowUp:
    """As in R, the larger of 0 and 1, or of 1 and 2, is the event."""
    column = frame[status.key]
    if isinstance(column, Labels):
        values: list[object] = list(occurring(column))
    else:
        low, high = column.values.min(), column.values.max()
        if low >= high - 1 and np.isin(column.values, (1, 2) if high == 2 else (0, 1)).all():
            return replace(follow_up, censored=float(high == 2))
        values = list(as_labels(column).levels)
    assert follow_up.stop is not None
    times = ", ".join(own.label for own in (follow_up.start, follow_up.stop) if own)
    event = f'"{values[-1]}"' if isinstance(values[-1], str) else values[-1]
    raise SplinefitError(
        f"The status {status.label} holds {listing(values)}, and must be 0 and 1, 1 and 2, or true "
        f"and false. Say which value is the event, as in Surv({times}, {status.label} == {event}) "
        'or Surv(time, status == "dead").'
    )


def check_times(follow_up: FollowUp, frame: Table) -> None:
    for time in filter(None, (follow_up.start, follow_up.stop)):
        values = time.values(frame)
        _refuse_rows(values < 0, f"The time {time.label} is negative", values)
    if follow_up.start and follow_up.stop:
        start, stop = follow_up.start.values(frame), follow_up.stop.values(frame)
        fault = f"The time {follow_up.stop.label} is not after {follow_up.start.label}"
        _refuse_rows(stop - start <= SAME_TIME * stop, fault, start, stop)


def _refuse_rows(is_bad: Booleans, fault: str, *times: Floats) -> None:
    if is_bad.any():
        example = " to ".join(f"{own[is_bad][0]:.6g}" for own in times)
        raise SplinefitError(
            f"{fault} in {counted(int(is_bad.sum()), 'row')} (such as {example}). Correct or drop "
            "those rows."
        )
