"""A reference grid: some columns vary, and the others are held at one value each."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.data.columns import Column, Labels, Table
from splinefit.designs.design import variables_of
from splinefit.designs.marginals import Marginal, like
from splinefit.errors import SplinefitError, warn
from splinefit.fitting.model import FittedModel
from splinefit.inference.estimates import Estimates, term_estimates
from splinefit.inference.intervals import row_weights
from splinefit.prediction.grids import period_of
from splinefit.terms.term import Term
from splinefit.terms.variables import Variable, columns_of, make_frame

_CURVE_POINTS = 200
_MOST_VALUES_AS_GROUPS = 5


@dataclass(frozen=True, eq=False)
class Axis:
    """A column of the data, as the model uses it."""

    name: str
    marginal: Marginal
    is_factor: bool
    """Whether the model knows only the values that it saw, as it does those of ``C(year)``."""
    period: tuple[float, float] | None
    """With which the model repeats along it."""

    @classmethod
    def of(cls, model: FittedModel, name: str, terms: Collection[Term] | None = None) -> "Axis":
        """As these `terms` use it. By default they are all but the random effects."""
        terms = terms_for(model, ()) if terms is None else terms
        marginal = model.marginals[name]
        n_levels = [len(v.levels or ()) for v in variables_of(terms) if v.columns == (name,)]
        is_factor = not marginal.is_continuous or marginal.n_distinct <= max(n_levels, default=0)
        period = None if name in columns_of(model.predictor.offsets) else period_of(terms, name)
        return cls(name, marginal, is_factor, period)

    @property
    def is_discrete(self) -> bool:
        return self.is_factor or self.marginal.n_distinct <= 2

    def typical(self) -> Column:
        return self.marginal.commonest() if self.is_factor else self.marginal.typical()

    def grid(self, size: int = _CURVE_POINTS) -> Column:
        return self.marginal.values if self.is_discrete else self.marginal.grid(size, self.period)

    def groups(self) -> Column:
        """Each level, each of a few numbers, or else the quartiles."""
        if self.is_factor or self.marginal.n_distinct <= _MOST_VALUES_AS_GROUPS:
            return self.marginal.values
        return self.marginal.like(np.unique(stored(self.marginal.quantiles([0.25, 0.5, 0.75]))))


def terms_for(model: FittedModel, named: Collection[str]) -> tuple[Term, ...]:
    """All but the random effects whose groups are not `named`, which are left at zero."""
    return tuple(
        term
        for term in model.predictor.all_terms
        if set(columns_of(v for v in term.variables if v.role == "group")) <= set(named)
    )


@dataclass(frozen=True, eq=False)
class ReferenceGrid:
    """The sum of some terms and offsets, as a function of the columns that are not `held`."""

    model: FittedModel
    terms: tuple[Term, ...]
    offsets: tuple[Variable, ...]
    held: Mapping[str, Column]
    as_mean: bool = False
    """Whether the sum is put through the inverse link, with errors by the delta method."""

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (*variables_of(self.terms), *self.offsets)

    def changing_with(self, name: str, scale: str = "link") -> "ReferenceGrid":
        """Just what a change in this column depends on, which on the link scale is its terms."""
        terms = tuple(term for term in self.terms if name in term.data_columns)
        _warn_of_aliasing(self.model, terms, name)
        if scale == "response" and self.model.link.name != "identity":
            return replace(self, as_mean=True)
        offsets = tuple(offset for offset in self.offsets if name in offset.columns)
        needed = columns_of([*variables_of(terms), *offsets])
        held = {other: value for other, value in self.held.items() if other in needed}
        return ReferenceGrid(self.model, terms, offsets, held)

    def frame(self, points: Table) -> Table:
        first = np.zeros(points.n_rows, dtype=np.intp)
        held = {name: value.take(first) for name, value in self.held.items()}
        frame = make_frame(self.variables, Table({**held, **points.columns}, points.n_rows))
        for group in (variable for variable in self.variables if variable.role == "group"):
            if (group.codes(frame) == len(group.levels or ())).any():
                raise SplinefitError(
                    f"{group.label} has a level that the fit did not see. Choose a known one, or "
                    "leave it out for the population value."
                )
        return frame

    def estimates(self, points: Table) -> Estimates:
        return self._of_frame(self.frame(points))

    def differences(self, points: Table, name: str, reference: Column) -> Estimates:
        """At `points`, less the same with the column `name` at its one `reference` value."""
        n_rows = points.n_rows
        rows = np.arange(2 * n_rows).reshape(2, n_rows)
        moved = joined(points[name], reference.take(np.zeros(n_rows, dtype=np.intp)))
        frame = self.frame(with_column(points.take(np.tile(rows[0], 2)), name, moved))
        signs = np.outer([1.0, -1.0], _halves_differ(frame))
        return self._of_frame(frame).combined(row_weights(rows, signs, 2 * n_rows))

    def _of_frame(self, frame: Table) -> Estimates:
        terms = term_estimates(self.model, self.terms, frame)
        eta = sum((offset.values(frame) for offset in self.offsets), terms.values)
        if not self.as_mean:
            return replace(terms, values=eta)
        link, rows = self.model.link, np.arange(frame.n_rows)
        slopes = row_weights(rows[None], link.slope(eta)[None], frame.n_rows)
        return replace(terms.combined(slopes), values=link.mean(eta))


def stored(column: Column) -> Floats:
    """The numbers behind a column, which for labels are their codes."""
    return column.codes.astype(float) if isinstance(column, Labels) else column.values


def joined(first: Column, second: Column) -> Column:
    """The rows of two columns of one kind, and of the same levels."""
    if isinstance(first, Labels):
        return replace(first, codes=np.append(stored(first), stored(second)).astype(np.intp))
    return like(first, np.append(first.values, stored(second)))


def with_column(table: Table, name: str, column: Column) -> Table:
    return Table({**table.columns, name: column}, table.n_rows)


def _halves_differ(frame: Table) -> Booleans:
    """Equal rows are found here, since rounding would leave a difference and a p-value of noise."""
    differs = np.zeros(frame.n_rows // 2, dtype=bool)
    for column in frame.columns.values():
        differs |= np.not_equal(*stored(column).reshape(2, len(differs)))
    return differs


def _warn_of_aliasing(model: FittedModel, terms: tuple[Term, ...], name: str) -> None:
    """Terms of the same columns, such as ``x + s(x)``, may overlap with no harm to their sum."""
    for term in terms:
        is_alone = sum(set(term.data_columns) <= set(b.data_columns) for b in terms) == 1
        aliased = ~model.posterior.active[model.design.slices[term.label]]
        if term.is_parametric and is_alone and aliased.any():
            warn(
                f"{term.label} has aliased coefficients, which count as zero, so the data may "
                f"not determine this effect of {name}. Remove the terms that repeat each other."
            )
