"""Comparisons and choices, in R's three-valued logic: true, false and missing."""

import datetime
from functools import partial

import numpy as np
import pandas as pd

from splinefit.arrays import Booleans, Floats
from splinefit.data.columns import Column, Dates, Labels, Logicals, Numbers
from splinefit.data.dates import dates_from, dates_from_objects, datetimes_of
from splinefit.data.levels import codes_in, labels_from
from splinefit.errors import SplinefitError
from splinefit.formula.arguments import Signature, flattened
from splinefit.formula.operands import Operand, RowFunction, column_of
from splinefit.formula.syntax import Value

_MILLISECONDS_A_DAY = 86_400_000


def _logicals(truth: Booleans, missing: Booleans) -> Logicals:
    return Logicals(np.where(missing, np.nan, truth))


def _moment(text: str) -> datetime.datetime:
    try:
        return datetime.datetime.fromisoformat(text)
    except ValueError:
        raise SplinefitError(f"{text!r} is not a date. Write it as '2020-01-31'.") from None


def _as_dates(x: Operand) -> Dates:
    if not isinstance(x.column, Labels):
        return x.column if isinstance(x.column, Dates) else Dates(x.numbers)
    moments = np.array([*(_moment(str(level)) for level in x.column.levels), None], dtype=object)
    return dates_from_objects(moments, x.label).take(x.column.codes)


def _clock(dates: Dates) -> pd.DatetimeIndex:
    return datetimes_of(dates).tz_localize(None)


def _as_date(x: Operand) -> Column:
    if not isinstance(x.column, Dates | Labels):
        raise SplinefitError(f"{x.label} must be dates, or text such as '2020-01-31'.")
    return dates_from(_clock(_as_dates(x)).normalize())


def _milliseconds(x: Operand, y: Operand) -> tuple[Floats, Floats]:
    """A date with no time zone is compared with the clock of one that has a zone."""
    left, right = _as_dates(x), _as_dates(y)
    are_dates = all(isinstance(side.column, Dates | Labels) for side in (x, y))
    if are_dates and (left.time_zone is None) != (right.time_zone is None):
        left, right = dates_from(_clock(left)), dates_from(_clock(right))
    # Days are not exact in binary, so one moment reached in two ways could differ.
    return np.rint(left.values * _MILLISECONDS_A_DAY), np.rint(right.values * _MILLISECONDS_A_DAY)


def _comparable(x: Operand, y: Operand, *, ordered: bool) -> tuple[Floats, Floats]:
    if isinstance(x.column, Dates) or isinstance(y.column, Dates):
        return _milliseconds(x, y)
    if not ordered and (isinstance(x.column, Labels) or isinstance(y.column, Labels)):
        labels = x.labels
        first = labels.codes
        second = codes_in(y.column, labels.levels, y.label, unseen=len(labels.levels))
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
        first, second = yes.labels, no.labels
        shifted = np.where(second.missing(), -1, second.codes + len(first.levels))
        codes = np.where(unknown, -1, np.where(chosen, first.codes, shifted))
        return labels_from(codes, first.levels + second.levels)
    values = np.where(unknown, np.nan, np.where(chosen, yes.numbers, no.numbers))
    if isinstance(yes.column, Dates):
        return Dates(values, yes.column.time_zone)
    is_logical = isinstance(yes.column, Logicals) and isinstance(no.column, Logicals)
    return Logicals(values) if is_logical else Numbers(values)


_TWO = Signature(("x", "y"))
COMPARISONS: dict[str, np.ufunc] = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}

LOGIC = {
    **{name: RowFunction(partial(_compare, test), _TWO) for name, test in COMPARISONS.items()},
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
