"""A smooth that is summed over the columns of matrices: the sum over j of L[j] f(X[j], Z[j]).

These are the linear functional terms of Wood (2017), which include distributed lags.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Column, Numbers, Table
from splinefit.errors import SplinefitError
from splinefit.formula.syntax import Name
from splinefit.records import record
from splinefit.terms.parts import Curve, Linear, Part, product_columns
from splinefit.terms.phrases import by_clause, joined, smooth_phrase
from splinefit.terms.smooths import SmoothTerm
from splinefit.terms.term import Naming, Points, Term
from splinefit.terms.variables import Variable, distinct


@record
class Argument:
    """A matrix, as a variable for each of its columns, or else as the `row` that all rows have."""

    name: str
    entries: tuple[Variable, ...] = ()
    row: Floats | None = None
    quartiles: Floats | None = None
    """Of all its training values, with the least and the greatest."""
    is_column: bool = False
    """Whether it is a matrix of the data, just as that was given."""

    @property
    def variable(self) -> Variable:
        """What stands for any one of its entries."""
        return Variable(Name(self.name))

    @property
    def width(self) -> int:
        return len(self.entries if self.row is None else self.row)

    def values(self, frame: Table, j: int) -> Floats:
        if self.row is None:
            return self.entries[j].values(frame)
        return np.full(frame.n_rows, self.row[j])


def by_column(arguments: tuple[Argument, ...], frame: Table) -> Iterator[Table]:
    """A frame of the arguments for each column of the matrices."""
    for j in range(arguments[0].width):
        yield Table({a.variable.key: Numbers(a.values(frame, j)) for a in arguments}, frame.n_rows)


@record
class Summed(Part):
    """The product of the `summand`'s parts, summed over the columns of its `arguments`."""

    summand: tuple[Part, ...]
    arguments: tuple[Argument, ...]

    @classmethod
    def of(cls, summand: tuple[Part, ...], arguments: tuple[Argument, ...]) -> "Summed":
        return cls(distinct(v for own in arguments for v in own.entries), summand, arguments)

    @property
    def description(self) -> str:
        return "sum"

    @property
    def size(self) -> int:
        return math.prod(part.size for part in self.summand)

    @property
    def smoothed(self) -> tuple[Argument, ...]:
        """All but a multiplier."""
        names = {
            v.label for part in self.summand if isinstance(part, Curve) for v in part.variables
        }
        return tuple(own for own in self.arguments if own.name in names)

    @property
    def leaves(self) -> tuple[Part, ...]:
        """With only the variables that a basis bends."""
        return (replace(self, variables=tuple(v for own in self.smoothed for v in own.entries)),)

    def columns(self, frame: Table, *, large: bool = False) -> Floats:
        sums = np.zeros((self.size, frame.n_rows))
        for own in by_column(self.arguments, frame):
            sums += product_columns(self.summand, own, large=large)
        return sums


@record
class _Departure(Part):
    """A product of parts, less the same with some variables at their `reference` values."""

    product: tuple[Part, ...]
    reference: Mapping[str, float]

    @property
    def description(self) -> str:
        return "difference"

    @property
    def size(self) -> int:
        return math.prod(part.size for part in self.product)

    def columns(self, frame: Table, *, large: bool = False) -> Floats:
        held = {key: Numbers(np.full(frame.n_rows, at)) for key, at in self.reference.items()}
        against = frame.with_columns(held)
        return product_columns(self.product, frame) - product_columns(self.product, against)


class SummedTerm(Term):
    is_along_variables = False

    @property
    def summed(self) -> Summed:
        assert isinstance(self.parts[0], Summed)
        return self.parts[0]

    @property
    def curves(self) -> tuple[Curve, ...]:
        return tuple(part for part in self.summed.summand if isinstance(part, Curve))

    @property
    def multipliers(self) -> tuple[Variable, ...]:
        last = self.summed.summand[-1]
        return last.variables if isinstance(last, Linear) else ()

    @property
    def reference(self) -> dict[str, float]:
        """The medians against which f(x, lag) is shown.

        A function of the lag alone adds the same to every row, so the data say nothing of it.
        """
        smoothed = self.summed.smoothed
        if self.multipliers or self.zero_at or all(own.row is None for own in smoothed):
            return {}
        return {own.name: float(own.quartiles[2]) for own in smoothed if own.quartiles is not None}

    @property
    def shown(self) -> Term:
        """The function that is summed."""
        reference = {Variable(Name(name)).key: at for name, at in self.reference.items()}
        variables = tuple(own.variable for own in self.summed.smoothed)
        parts = (_Departure(variables, self.curves, reference),) if reference else self.curves
        fields = {**vars(self), "parts": parts, "by": None}
        return SmoothTerm(
            **{name: fields[name] for name in Term.__dataclass_fields__ if name in fields}
        )

    def own_points(self) -> Points:
        """Even steps over two arguments, one of which is any lag, and the quartiles of others."""
        smoothed = self.summed.smoothed
        axes = sorted(smoothed, key=lambda own: own is not smoothed[0] and own.row is None)
        size = 200 if len(axes) == 1 else 50
        grids = [_grid(own, size if j < 2 else None) for j, own in enumerate(axes)]
        crossed = (grid.ravel(order="F") for grid in np.meshgrid(*grids, indexing="ij"))
        columns: dict[str, Column] = {
            own.name: Numbers(values) for own, values in zip(axes, crossed, strict=True)
        }
        return self.points_at(Table(columns, math.prod(map(len, grids))))

    def points_at(self, table: Table) -> Points:
        frame = {own.variable.key: own.variable.read(table) for own in self.summed.smoothed}
        return Points(table, Table(frame, table.n_rows))

    def phrase(self, edf: list[float], label_of: Naming) -> str:
        kind = "smooth of" if len(self.curves) == 1 else "tensor-product smooth of"
        one = replace(self.shown, parts=self.summed.summand)
        one = replace(one, by=one.parts[-1] if self.multipliers else None)
        summand = smooth_phrase(one, kind, edf, label_of)
        return f"the sum over {self._extent} of {summand}{by_clause(self, label_of)}"

    @property
    def captions(self) -> list[str]:
        point = f", of a function that is zero at {self.zero_at}" * bool(self.zero_at)
        return [f"{self.label} is a sum over {self._extent}{point}."]

    @property
    def _extent(self) -> str:
        arguments = self.summed.arguments
        fixed = [
            f"{a.name} from {a.row[0]:g} to {a.row[-1]:g}" for a in arguments if a.row is not None
        ]
        return f"{arguments[0].width} " + (f"values of {joined(fixed)}" if fixed else "columns")


def _grid(argument: Argument, size: int | None) -> Floats:
    known = argument.row if argument.quartiles is None else argument.quartiles
    if known is None:
        raise SplinefitError(f"The range of {argument.name} is not known. Give at=.")
    if size is None:
        return np.unique(np.quantile(known, [0.25, 0.5, 0.75]))
    return np.linspace(known.min(), known.max(), size)
