"""Reading a term function's arguments."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from splinefit.data.checks import (
    conform,
    kind_of,
    numbers_of,
    refuse_numbers_as_text,
    warn_of_similar_levels,
)
from splinefit.data.columns import Dates, Labels, Level, Logicals, Table
from splinefit.errors import SplinefitError
from splinefit.formula import columns_used, evaluate, label_of
from splinefit.formula.operands import column_of
from splinefit.formula.syntax import Constant, Expression, Name
from splinefit.terms.sample import Sample
from splinefit.terms.variables import Variable, distinct


def constants(arguments: Mapping[str, Expression]) -> dict[str, Any]:
    """The values of options, which cannot differ from row to row."""
    values = {}
    for name, expression in arguments.items():
        if not isinstance(expression, Constant):
            raise SplinefitError(
                f"{name}={label_of(expression)} must be a fixed value, not a column of the data."
            )
        values[name] = expression.value
    return values


def numeric_variable(expression: Expression | None) -> Variable:
    if expression is None or not columns_used(expression):
        raise SplinefitError("this needs a column of the data as its first argument, unquoted.")
    return Variable(expression)


def numeric_variables(expressions: Sequence[Expression]) -> tuple[Variable, ...]:
    """One or more, all different."""
    variables = tuple(map(numeric_variable, expressions or [Constant(None)]))
    if len(distinct(variables)) < len(variables):
        raise SplinefitError("a variable is given twice. Give each once.")
    return variables


def along(variable: Variable, value: Any, schema: Table) -> Any:
    """An option's value, with the dates that it has as text in the days that `variable` counts."""
    if isinstance(value, tuple):
        return tuple(along(variable, item, schema) for item in value)
    if not isinstance(value, str) or not isinstance(
        x := evaluate(variable.expression, schema), Dates
    ):
        return value
    try:
        return float(numbers_of(conform(column_of(value), kind_of(x), variable.label), value)[0])
    except SplinefitError:
        zone = "" if x.time_zone else ", with no time zone"
        raise SplinefitError(
            f"{value!r} is not a date like those of {variable.label}. Write '2024-01-31'{zone}."
        ) from None


def is_category(expression: Expression, schema: Table) -> bool:
    """Whether it gives labels or truth values. `schema` is the data without their rows."""
    return isinstance(evaluate(expression, schema), Labels | Logicals)


def is_plain_text(expression: Expression, schema: Table) -> bool:
    """Whether it is a column that nothing but its type declares to be a category."""
    column = schema[expression.name] if isinstance(expression, Name) else None
    return isinstance(column, Labels) and not column.declared


def learn_levels(
    variable: Variable,
    sample: Sample,
    *,
    plain_text: bool,
    check_count: Callable[[int], None] = lambda _: None,
) -> Variable:
    """`variable` with its levels, once they have been checked."""

    def screen(found: Sequence[Level]) -> None:
        if plain_text:
            refuse_numbers_as_text(found, variable.label)
        check_count(len(found))

    variable = sample.with_levels(variable, screen)
    levels = variable.levels or ()
    if len(levels) == 1:
        raise SplinefitError(
            f"{variable.label} has only one level, {levels[0]!r}, in the rows that are used. "
            "Remove the term."
        )
    warn_of_similar_levels(levels, variable.label)
    return variable
