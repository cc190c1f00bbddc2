"""Functions that make lists of constants, such as knots and breaks."""

import math
from collections.abc import Callable

import numpy as np

from splinefit.data.columns import Numbers
from splinefit.errors import SplinefitError
from splinefit.formula.arguments import (
    Signature,
    flattened,
    number_setting,
    require_short,
    whole_setting,
)
from splinefit.formula.operands import value_of
from splinefit.formula.syntax import Value


def _seq(
    start: Value = None, to: Value = None, by: Value = None, length_out: Value = None
) -> Value:
    if to is None and length_out is None and by is None:
        start, to = 1, start
    first = number_setting("from", 1 if start is None else start)
    if length_out is not None:
        n_values = whole_setting("length.out", length_out, 1)
        if to is None:
            step = number_setting("by", 1 if by is None else by)
            return _numbers(first, first + step * (n_values - 1), n_values)
        if by is None:
            return _numbers(first, number_setting("to", to), n_values)
        raise SplinefitError("With to and length.out, leave out by.")
    last = number_setting("to", to)
    step = math.copysign(1, last - first) if by is None else number_setting("by", by)
    n_steps = math.floor(_steps(first, last, step) + 1e-10)  # 0.3 / 0.1 is just under 3
    values = first + step * np.arange(n_steps + 1)
    return value_of(Numbers(np.clip(values, min(first, last), max(first, last))))


def _steps(first: float, last: float, step: float) -> float:
    if step == 0 or (last - first) / step < 0:
        raise SplinefitError(f"Steps of {step:g} do not lead from {first:g} to {last:g}.")
    require_short((last - first) / step)
    return (last - first) / step


def _numbers(first: float, last: float, n_values: int) -> Value:
    return value_of(Numbers(np.linspace(first, last, n_values)))


def _linspace(start: Value, stop: Value, num: Value = 50) -> Value:
    first, last = number_setting("start", start), number_setting("stop", stop)
    return _numbers(first, last, whole_setting("num", num, 1))


def _arange(start: Value, stop: Value = None, step: Value = 1) -> Value:
    if stop is None:
        start, stop = 0, start
    limits = [number_setting(*pair) for pair in (("start", start), ("stop", stop), ("step", step))]
    _steps(*limits)
    return value_of(Numbers(np.arange(limits[0], limits[1], limits[2])))


def _rep(x: Value, times: Value = 1, each: Value = 1) -> Value:
    items = flattened(x)
    n_times, n_each = whole_setting("times", times, 1), whole_setting("each", each, 1)
    require_short(len(items) * n_times * n_each)
    return tuple(item for item in items for _ in range(n_each)) * n_times


def _combine(*values: Value) -> Value:
    """As in R, a list of one value is that value, and an empty one is NULL."""
    items = flattened(values)
    return items if len(items) > 1 else next(iter(items), None)


_SEQ_ALIASES = {"from": "start", "length": "length.out", "len": "length.out"}

SEQUENCES: dict[str, tuple[Callable[..., Value], Signature]] = {
    "c": (_combine, Signature(None)),
    "list": (lambda *values: values, Signature(None)),
    ":": (_seq, Signature(("from", "to"))),
    "seq": (_seq, Signature((), ("start", "to", "by", "length.out"), _SEQ_ALIASES)),
    "rep": (_rep, Signature(settings=("times", "each"))),
    "linspace": (_linspace, Signature(("start", "stop"), ("num",))),
    "arange": (_arange, Signature(("start",), ("stop", "step"))),
}
