"""Comparisons and choices, in R's three-valued logic: true, false and missing."""

import datetime
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.data.columns import Column, Dates, Labels, Logicals, Numbers
from splinefit.errors import SplinefitError
from splinefit.formula.arguments import Signature, flattened
from splinefit.formula.operands import Operand, RowFunction, column_of, level_text
from splinefit.formula.syntax import Value

_MILLISECONDS_A_DAY = 86_400_000


def _logicals(truth: Booleans, missing: Booleans) -> Logicals:
    return Logicals(np.where(missing, np.nan, truth))


def _day(text: str, time_zone: str | None) -> float:
    """ISO text as days since 1970. Text with no zone of its own is read in the column's."""
    try:
        moment = pd.Timestamp(datetime.datetime.fromisoformat(text))
    except ValueError:
        raise SplinefitError(f"{text!r} is not a date. Write it as '2020-01-31'.") from None
    if moment.tzinfo is None and time_zone is not None:
        moment = moment.tz_localize(time_zone, ambiguous=True, nonexistent="shift_forward")
    return moment.timestamp() / 86_400


def _as_dates(x: Operand, time_zone: str | None = None) -> Dates:
    if not isinstance(x.column, Labels):
        return Dates(x.numbers, time_zone)
    days = [_day(str(level), time_zone) for level in x.column.levels]
    return Dates(np.array([*days, np.nan])[x.column.codes], time_zone)


def _as_date(x: Operand) -> Column:
    if isinstance(x.column, Dates):
        raise SplinefitError(f"{x.label} is a date already. Leave out as.Date().")
    return _as_dates(x)


def _common_codes(x: Operand, y: Operand) -> tuple[Integers, Integers, tuple[str, ...]]:
    """Both operands as positions in the sorted text of all their levels."""
    both = x.labels, y.labels
    texts = sorted({level_text(level) for labels in both for level in labels.levels})
    positions = {text: position for position, text in enumerate(texts)}
    first, second = (
        np.array([*(positions[level_text(level)] for level in labels.levels), -1])[labels.codes]
        for labels in both
    )
    return first, second, tuple(texts)


def _comparable(x: Operand, y: Operand, *, ordered: bool) -> tuple[Floats, Floats]:
    for column in (x.column, y.column):
        if isinstance(column, Dates):
            # Days are not exact in binary, so one moment reached in two ways could differ.
            left, right = (_as_dates(side, column.time_zone).values for side in (x, y))
            return np.round(left * _MILLISECONDS_A_DAY), np.round(right * _MILLISECONDS_A_DAY)
    if not ordered and (isinstance(x.column, Labels) or isinstance(y.column, Labels)):
        first, second, _ = _common_codes(x, y)
        return np.where(first < 0, np.nan, first), np.where(second < 0, np.nan, second)
    if isinstance(x.column, Labels) and isinstance(y.column, Labels):
        raise SplinefitError(
            f"{x.label} and {y.label} are labels, which are only equal or not. "
            'Name the levels that you want, as in g %in% c("a", "b").'
        )
    return x.numbers, y.numbers


def _compare(test: np.ufunc, x: Operand, y: Operand) -> Column:
    left, right = _comparable(x, y, ordered=test not in (np.equal, np.not_equal))
    return _logicals(test(left, right), np.isnan(left) | np.isnan(right))


def _is_among(x: Operand, table: Value = ()) -> Column:
    if not flattened(table):
        raise SplinefitError('%in% needs values on its right, as in g %in% c("a", "b").')
    values, among = _comparable(x, Operand("the list", column_of(table)), ordered=False)
    return _logicals(np.isin(values, among), np.isnan(values))


def _connective(decisive: bool, x: Operand, y: Operand) -> Column:
    """One false operand decides `and`, and one true operand `or`, even if the other is missing."""
    left, right = _truth(x).values, _truth(y).values
    decided = (left == decisive) | (right == decisive)
    return _logicals(decided == decisive, ~decided & np.isnan(left + right))


def _truth(x: Operand) -> Logicals:
    return _logicals(x.numbers != 0, x.column.missing())


def _if_else(test: Operand, yes: Operand, no: Operand) -> Column:
    chosen, unknown = _truth(test).values == 1, test.column.missing()
    if isinstance(yes.column, Labels) or isinstance(no.column, Labels):
        first, second, texts = _common_codes(yes, no)
        return Labels(np.where(unknown, -1, np.where(chosen, first, second)), texts)
    values = np.where(unknown, np.nan, np.where(chosen, yes.numbers, no.numbers))
    if type(yes.column) is type(no.column):
        return replace(yes.column, values=values)
    return Numbers(values)


_TWO = Signature(("x", "y"))
_COMPARISONS: dict[str, np.ufunc] = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}

LOGIC = {
    **{name: RowFunction(partial(_compare, test), _TWO) for name, test in _COMPARISONS.items()},
    "%in%": RowFunction(_is_among, Signature(settings=("table",))),
    "&": RowFunction(partial(_connective, False), _TWO),
    "|": RowFunction(partial(_connective, True), _TWO),
    "!": RowFunction(lambda x: Logicals(1 - _truth(x).values)),
    "I": RowFunction(lambda x: x.column),
    "as.logical": RowFunction(_truth),
    "as.Date": RowFunction(_as_date),
    "is.na": RowFunction(lambda x: Logicals(x.column.missing().astype(float))),
    "ifelse": RowFunction(_if_else, Signature(("test", "yes", "no"))),
}
