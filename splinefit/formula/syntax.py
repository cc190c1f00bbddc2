"""A formula once it is read: expression trees, and terms that are products of them."""

from dataclasses import dataclass
from typing import TypeAlias

Value: TypeAlias = "bool | int | float | str | tuple[Value, ...] | None"


@dataclass(frozen=True)
class Constant:
    """A literal, a list of literals, or a value that was frozen from the context or the data."""

    value: Value


@dataclass(frozen=True)
class Name:
    """A column of the data."""

    name: str


@dataclass(frozen=True)
class Call:
    """A function or an operator, by its one spelling: ``np.log`` is ``log``, ``**`` is ``^``."""

    function: str
    arguments: tuple["Expression", ...] = ()
    options: tuple[tuple[str, "Expression"], ...] = ()


Expression: TypeAlias = Constant | Name | Call


@dataclass(frozen=True)
class Factor:
    """One operand of the formula's operators, with its label as written, spaces normalised."""

    label: str
    expression: Expression


@dataclass(frozen=True)
class Term:
    """A factor, or an interaction of several."""

    factors: tuple[Factor, ...]

    @property
    def label(self) -> str:
        return ":".join(factor.label for factor in self.factors)


@dataclass(frozen=True)
class Formula:
    """The terms in R's order: by the number of factors, then as written."""

    text: str
    response: Factor | None
    intercept: bool
    terms: tuple[Term, ...]
    offsets: tuple[Factor, ...]
