"""Matching the arguments of a call to a function's parameters, and checking settings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from types import MappingProxyType

import numpy as np

from splinefit.arrays import Floats
from splinefit.errors import SplinefitError, counted, listing, suggestion
from splinefit.formula.syntax import Call, Constant, Expression, Value, label_of
from splinefit.records import value_record

MAX_VALUES = 10_000


def bind(
    call: Call,
    positional: Sequence[str],
    keyword_only: Sequence[str] = (),
    *,
    aliases: Mapping[str, str] = MappingProxyType({}),
) -> dict[str, Expression]:
    """The arguments by parameter name, matched as in R: named ones first, then the rest in order.

    `aliases` maps other spellings to parameter names. What was not given is left out.
    """
    known = [*positional, *keyword_only]
    bound: dict[str, Expression] = {}
    for written, value in call.options:
        name = aliases.get(written, written)
        if name not in known:
            raise SplinefitError(
                f"{call.function}() has no option {written!r}. "
                + suggestion(written, [*known, *aliases])
            )
        if name in bound:
            raise SplinefitError(f"{call.function}() is given {name!r} twice. Keep one.")
        bound[name] = value
    free = [name for name in positional if name not in bound]
    if len(call.arguments) > len(free):
        advice = f" Give {listing(keyword_only)} by name." if keyword_only else ""
        raise SplinefitError(
            f"{call.function}() takes at most {counted(len(positional), 'argument')} by position, "
            f"so {label_of(call.arguments[len(free)])} is one too many.{advice}"
        )
    bound.update(zip(free, call.arguments, strict=False))
    return {name: bound[name] for name in known if name in bound}


@value_record
class Signature:
    """A function's parameters.

    `operands` are required and may vary by row; None stands for one or more. `settings` are
    optional, and are the same for all rows. Those `by_name` cannot be given by position.
    """

    operands: tuple[str, ...] | None = ("x",)
    settings: tuple[str, ...] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)
    by_name: tuple[str, ...] = ()

    def normalised(self, call: Call) -> Call:
        """The call with its operands in order and its settings by name."""
        if self.operands is None:
            if (first := dict(call.options).get("x")) is not None:
                others = tuple(option for option in call.options if option[0] != "x")
                call = replace(call, arguments=(first, *call.arguments), options=others)
            if not call.arguments:
                raise SplinefitError(f"{call.function}() needs at least one argument.")
            named = bind(replace(call, arguments=()), (), self.settings, aliases=self.aliases)
            return replace(call, options=tuple(named.items()))
        bound = bind(call, self.operands + self.settings, self.by_name, aliases=self.aliases)
        if absent := [name for name in self.operands if name not in bound]:
            raise SplinefitError(f"{call.function}() needs {listing(absent)}.")
        operands = tuple(bound.pop(name) for name in self.operands)
        return replace(call, arguments=operands, options=tuple(bound.items()))


def settings_of(call: Call) -> dict[str, Value]:
    """The values of a frozen call's options, as Python keywords. NULL asks for the default."""
    settings: dict[str, Value] = {}
    for name, option in call.options:
        if not isinstance(option, Constant):
            raise SplinefitError(
                f"{name}={label_of(option)} varies by row, but it must be one setting for all."
            )
        if option.value is not None:
            settings[name.replace(".", "_")] = option.value
    return settings


def flattened(value: Value) -> tuple[Value, ...]:
    if isinstance(value, tuple):
        return tuple(item for part in value for item in flattened(part))
    return () if value is None else (value,)


def side_by_side(expression: Expression) -> tuple[Expression, ...]:
    """The columns that a frozen expression makes: those that it binds, or else itself."""
    if isinstance(expression, Call) and expression.function == "cbind" and expression.arguments:
        bind(replace(expression, arguments=()), ())
        return tuple(column for inner in expression.arguments for column in side_by_side(inner))
    return (expression,)


def require_short(n_values: float) -> None:
    if not n_values <= MAX_VALUES:
        raise SplinefitError(
            f"A list in a formula is limited to {MAX_VALUES:,} values. Values that vary by row "
            "belong in a column of the data."
        )


def numbers_setting(name: str, value: Value) -> Floats:
    items = flattened(value)
    if not items or not all(isinstance(x, int | float) and not math.isnan(x) for x in items):
        raise SplinefitError(f"{name} must be one or more numbers, not {value!r}.")
    return np.array(items, dtype=float)


def number_setting(name: str, value: Value) -> float:
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise SplinefitError(f"{name} must be one finite number, not {value!r}.")
    return float(value)


def whole_setting(name: str, value: Value, low: int, high: int = MAX_VALUES) -> int:
    if not isinstance(value, int | float) or not low <= value <= high or value != int(value):
        raise SplinefitError(
            f"{name} must be a whole number from {low} to {high:,}, not {value!r}."
        )
    return int(value)


def flag_setting(name: str, value: Value) -> bool:
    if value not in (True, False):
        raise SplinefitError(f"{name} must be TRUE or FALSE, not {value!r}.")
    return bool(value)
