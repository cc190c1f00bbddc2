"""Freezing the row-wise functions whose result depends on the levels of a factor."""

from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Column, Labels, Numbers, Table
from splinefit.data.distribution import distribution_of
from splinefit.data.source import Source
from splinefit.errors import SplinefitError
from splinefit.formula.arguments import MAX_VALUES, flattened, settings_of
from splinefit.formula.categories import to_15_digits
from splinefit.formula.syntax import Call, Constant, Value
from splinefit.formula.variable import Variable


def with_levels(call: Call, source: Source[Table]) -> Call:
    """A row-wise call with what it needs to know of its operands' levels."""
    x = Variable(call.arguments[0], source)
    if call.function == "interaction":
        factors = [as_factor(Variable(inner, source)) for inner in call.arguments]
        return replace(
            call, arguments=tuple(x.through("<in order>", levels=x.levels) for x in factors)
        )
    if call.function in ("as.numeric", "as.integer") and x.holds(Labels):
        if x.is_factor():
            return x.through("<level number>", levels=x.levels)
        if not x.columns.reduce(_is_declared, max):
            return replace(call, arguments=(x.through("<number spelt>"),))
    if call.function in ("factor", "as.factor"):
        return _factor(call, x)
    return call


def as_factor(x: Variable) -> Variable:
    """`x` as a function that needs a factor sees it."""
    near = _distinct_numbers(x)
    return Variable(x.through("factor", near=near), x.source) if near else x


def _factor(call: Call, x: Variable) -> Call:
    settings = settings_of(call)
    _refuse_missing_as_level(call, x)
    if near := _distinct_numbers(x, settings.get("levels")):
        call = replace(call, options=(*call.options, ("near", Constant(near))))
    if "labels" not in settings or "levels" in settings:
        return call
    options = tuple(option for option in call.options if option[0] != "labels")
    plain = Variable(replace(call, options=options, label=x.label), x.source)
    numbered = Variable(plain.through("<level number>", levels=plain.levels), x.source)
    numbers = tuple(range(1, len(plain.levels) + 1))
    return numbered.through("factor", levels=numbers, labels=settings["labels"])


def _refuse_missing_as_level(call: Call, x: Variable) -> None:
    options = dict(call.options)
    exclude = options.get("exclude")
    if exclude is None or _has_na(exclude):
        return
    could_be_level = "levels" not in options or _has_na(options["levels"])
    if could_be_level and x.unchecked.reduce(_has_missing, max):
        raise SplinefitError(
            "exclude= without NA makes a level of the missing values, which is not supported. "
            f'Add NA to it, or write ifelse(is.na({x.label}), "missing", {x.label}).'
        )


def _has_na(option: object) -> bool:
    items = flattened(option.value) if isinstance(option, Constant) else ()
    return any(isinstance(item, float) and np.isnan(item) for item in items)


def _distinct_numbers(x: Variable, given: Value = None) -> tuple[float, ...]:
    """One number for each level, among those that could be met again with a rounding error.

    R tells numeric levels apart by their first 15 digits, so 0.1 + 0.2 is the level 0.3.
    """
    fractions = distribution_of(x.unchecked.map(_fractions))
    found = fractions.values.tolist() if fractions.n_distinct <= MAX_VALUES else []
    chosen: dict[float, float] = {}
    for value in found:
        rounded = to_15_digits(value)
        chosen[rounded] = rounded if rounded in chosen or rounded.is_integer() else value
    named = [item for item in flattened(given) if isinstance(item, float) and np.isfinite(item)]
    chosen |= {to_15_digits(value): value for value in named}
    return tuple(chosen.values())


def _fractions(column: Column) -> Floats:
    if not isinstance(column, Numbers):
        return np.empty(0)
    return column.values[column.values != np.rint(column.values)]  # with NaN, which is left out


def _has_missing(column: Column) -> bool:
    return bool(column.missing().any())


def _is_declared(column: Column) -> bool:
    return isinstance(column, Labels) and column.declared
