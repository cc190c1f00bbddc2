"""Functions that make lists of constants, such as knots and breaks."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from splinefit.data.columns import Numbers
from splinefit.errors import SplinefitError
from splinefit.formula.arguments import (
    Signature,
    flattened,
    number_setting,
    numbers_setting,
    require_short,
    whole_setting,
)
from splinefit.formula.operands import value_of
from splinefit.formula.syntax import Value, as_tuple


def _seq(
    start: Value = None, to: Value = None, by: Value = None, length_out: Value = None
) -> Value:
    if length_out is not None:
        return _seq_of_length(start, to, by, math.ceil(number_setting("length.out", length_out)))
    if to is None and by is None:
        start, to = 1, start
    first = number_setting("from", 1 if start is None else start)
    last = number_setting("to", 1 if to is None else to)
    if by is None:  # as in from:to, which forgives an error of single precision
        step = math.copysign(1, last - first)
        n_steps = math.floor(_steps(first, last, step) + 2**-23)
        return value_of(Numbers(first + step * np.arange(n_steps + 1)))
    step = number_setting("by", by)
    n_steps = math.floor(_steps(first, last, step) + 1e-10)  # 0.3 / 0.1 is just under 3
    values = first + step * np.arange(n_steps + 1)
    return value_of(Numbers(np.clip(values, min(first, last), max(first, last))))


def _seq_of_length(start: Value, to: Value, by: Value, length: int) -> Value:
    n_values = whole_setting("length.out", length, 1)
    if start is not None and to is not None:
        if by is not None:
            raise SplinefitError("With from, to and length.out, leave out by.")
        return _numbers(number_setting("from", start), number_setting("to", to), n_values)
    steps = number_setting("by", 1 if by is None else by) * np.arange(n_values)
    if to is not None:
        return value_of(Numbers(number_setting("to", to) - steps[::-1]))
    return value_of(Numbers(number_setting("from", 1 if start is None else start) + steps))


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


def _rep(x: Value, times: Value = 1, length_out: Value = None, each: Value = 1) -> Value:
    n_each = whole_setting("each", each, 1)
    require_short(len(flattened(x)) * n_each)
    items = tuple(item for item in flattened(x) for _ in range(n_each))
    if length_out is not None:
        n_values = whole_setting("length.out", length_out, 1)
        return tuple(itertools.islice(itertools.cycle(items), n_values))
    if len(flattened(times)) == 1:
        n_times = whole_setting("times", flattened(times)[0], 1)
        require_short(len(items) * n_times)
        return items * n_times
    counts = [whole_setting("times", count, 0) for count in flattened(times)]
    if len(counts) != len(items):
        raise SplinefitError(f"times must be one number, or one for each of {len(items):,} values.")
    require_short(sum(counts))
    return tuple(item for item, count in zip(items, counts, strict=True) for _ in range(count))


def _subscript(x: Value, index: Value) -> Value:
    """As in R: positions from 1, negative positions to leave out, or TRUE for each to keep."""
    items, chosen = as_tuple(x), flattened(index)
    if chosen and len(chosen) <= len(items) and all(isinstance(i, bool) for i in chosen):
        kept = tuple(itertools.compress(items, itertools.cycle(chosen)))
    else:
        positions = np.trunc(numbers_setting("A subscript", index))
        has_one_sign = positions.min() > 0 or positions.max() < 0
        if not has_one_sign or np.abs(positions).max() > len(items):
            raise SplinefitError(
                f"Subscripts count from 1, as in R. Give positions from 1 to {len(items):,} to "
                f"keep, or their negatives to leave out, not {index!r}."
            )
        indices = np.abs(positions).astype(int) - 1
        if positions[0] < 0:
            indices = np.delete(np.arange(len(items)), indices)
        kept = tuple(items[i] for i in indices)
    return kept[0] if len(kept) == 1 else kept


def _combine(*values: Value) -> Value:
    """As in R, a list of one value is that value, and an empty one is NULL."""
    items = flattened(values)
    return items if len(items) > 1 else next(iter(items), None)


_LENGTH = {"length": "length.out", "len": "length.out"}
_SEQ_ALIASES = {"from": "start", **_LENGTH}

SEQUENCES: dict[str, tuple[Callable[..., Value], Signature]] = {
    "c": (_combine, Signature(None)),
    "list": (lambda *values: values, Signature(None)),
    ":": (_seq, Signature(("from", "to"))),
    "seq": (_seq, Signature((), ("start", "to", "by", "length.out"), _SEQ_ALIASES)),
    "rep": (_rep, Signature(settings=("times", "length.out", "each"), aliases=_LENGTH)),
    "[": (_subscript, Signature(("x", "i"))),
    "linspace": (_linspace, Signature(("start", "stop"), ("num",))),
    "arange": (_arange, Signature(("start",), ("stop", "step"))),
}
