"""A formula once it is read: expression trees, and terms that are products of them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import field, replace
from typing import Any, TypeAlias

from splinefit.errors import SplinefitError
from splinefit.records import value_record

SMOOTHS = ("s", "te", "ti", "t2")
"""The functions that make a penalized smooth."""

Value: TypeAlias = "bool | int | float | str | tuple[Value, ...] | None"


@value_record
class Constant:
    """A literal, a list of literals, or a value that was frozen from the context or the data."""

    value: Value
    label: str = field(default="", compare=False)


@value_record
class Name:
    """A column of the data."""

    name: str


@value_record
class Call:
    """A function or an operator, by its one spelling: ``np.log`` is ``log``, ``**`` is ``^``."""

    function: str
    arguments: tuple["Expression", ...] = ()
    options: tuple[tuple[str, "Expression"], ...] = ()
    label: str = field(default="", compare=False)


@value_record
class ContextCall:
    """A call of the user's own function, which came through ``context=``."""

    function: Callable[..., Any]
    arguments: tuple["Expression", ...] = ()
    options: tuple[tuple[str, "Expression"], ...] = ()
    label: str = field(default="", compare=False)


Expression: TypeAlias = Constant | Name | Call | ContextCall


@value_record
class Factor:
    """One operand of the formula's operators, with its label as written, spaces normalised."""

    label: str
    expression: Expression
    is_difference: bool = False
    """Whether it is a smooth that leaves the first level of its ``by=`` without a curve."""


@value_record
class FormulaTerm:
    """A factor, or an interaction of several."""

    factors: tuple[Factor, ...]

    @property
    def label(self) -> str:
        return ":".join(factor.label for factor in self.factors)


@value_record
class Formula:
    """The terms in R's order: by the number of factors, then as written."""

    text: str
    response: Factor | None
    intercept: bool
    terms: tuple[FormulaTerm, ...]
    offsets: tuple[Factor, ...]


def response_of(formula: Formula) -> Factor:
    if formula.response is None:
        raise SplinefitError(
            f"{formula.text!r} has no response. Put one before the ~, as in y ~ x."
        )
    return formula.response


def label_of(expression: Expression) -> str:
    """The expression as it was written, spaces normalised."""
    if isinstance(expression, Name):
        return expression.name
    if isinstance(expression, Constant):
        return expression.label or repr(expression.value)
    return expression.label


def walk(expression: Expression) -> Iterator[Expression]:
    """The expression and all that are inside it, as they are written."""
    yield expression
    if isinstance(expression, Call | ContextCall):
        for inner in (*expression.arguments, *(value for _, value in expression.options)):
            yield from walk(inner)


def substituted(expression: Expression, by_label: Mapping[str, Expression]) -> Expression:
    """With these in place of the columns and calls that are written so."""
    if isinstance(expression, Constant):
        return expression
    if label_of(expression) in by_label or isinstance(expression, Name):
        return by_label.get(label_of(expression), expression)
    arguments = tuple(substituted(inner, by_label) for inner in expression.arguments)
    options = tuple((name, substituted(inner, by_label)) for name, inner in expression.options)
    return replace(expression, arguments=arguments, options=options)


def columns_used(expression: Expression) -> tuple[str, ...]:
    """The columns that the expression reads, in order of first use."""
    return tuple(dict.fromkeys(node.name for node in walk(expression) if isinstance(node, Name)))


def as_tuple(value: Any) -> tuple[Any, ...]:
    """As in R, a single value is a vector of one."""
    return value if isinstance(value, tuple) else (value,)
