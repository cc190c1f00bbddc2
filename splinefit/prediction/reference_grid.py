"""A reference grid: some columns vary, and the others follow them or are held at one value."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.data.checks import numbers_of
from splinefit.data.columns import Column, Labels, Numbers, Table
from splinefit.data.levels import codes_in
from splinefit.designs.design import variables_of
from splinefit.designs.marginals import Marginal, is_factor, like, stored
from splinefit.errors import SplinefitError, warn
from splinefit.fitting.model import FittedModel
from splinefit.formula.evaluation import operand_of
from splinefit.formula.syntax import Name
from splinefit.inference.estimates import Estimates, only_known, scaled
from splinefit.inference.intervals import row_weights
from splinefit.prediction.estimability import is_estimable
from splinefit.prediction.grids import period_of
from splinefit.prediction.held_values import followers, held_values, values_of
from splinefit.prediction.predictions import link_estimates
from splinefit.prediction.valid_means import MeanRange
from splinefit.records import record
from splinefit.terms.term import Term
from splinefit.terms.variables import Variable, columns_of, make_frame

_CURVE_POINTS = 200
_SEARCH_POINTS = 301
_MOST_VALUES_AS_GROUPS = 5


@record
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
        """As these `terms` use it. By default they are those of the population."""
        terms = terms_for(model, ()) if terms is None else terms
        marginal = _with_empty_areas(name, model.marginals[name], variables_of(terms))
        period = None if name in columns_of(model.predictor.offsets) else period_of(terms, name)
        return cls(name, marginal, is_factor(name, marginal, variables_of(terms)), period)

    @property
    def is_discrete(self) -> bool:
        return self.is_factor or self.marginal.n_distinct <= 2

    def typical(self) -> Column:
        return self.marginal.commonest() if self.is_factor else self.marginal.typical()

    def grid(self, size: int = _CURVE_POINTS) -> Column:
        return self.marginal.values if self.is_discrete else self.marginal.grid(size, self.period)

    def search_grid(self, low: float, high: float) -> Floats:
        """Even steps, and as many that follow the data, which a skewed variable needs."""
        following = stored(self.marginal.quantiles(np.linspace(0, 1, _SEARCH_POINTS)))
        even, apart = np.linspace(low, high, _SEARCH_POINTS), 1e-9 * (high - low)
        grid = np.union1d(even, following[(following > low + apart) & (following < high - apart)])
        return grid[np.diff(grid, prepend=-np.inf) > apart]

    def through(self, row: Table, x: Floats) -> Table:
        """The first row of a table, with this column at each of these values."""
        repeated = row.take(np.zeros(len(x), dtype=np.intp))
        return repeated.with_columns({self.name: self.marginal.like(x)})

    def groups(self) -> Column:
        """Each level, each of a few numbers, or else the quartiles."""
        if self.is_factor or self.marginal.n_distinct <= _MOST_VALUES_AS_GROUPS:
            return self.marginal.values
        return self.marginal.like(np.unique(stored(self.marginal.quantiles([0.25, 0.5, 0.75]))))


def _with_empty_areas(name: str, marginal: Marginal, variables: Collection[Variable]) -> Marginal:
    """A map's areas may be asked about though they had no rows."""
    seen = marginal.values
    maps = [v.levels for v in variables if v.role == "area" and v.expression == Name(name)]
    if not (maps and isinstance(seen, Labels)):
        return marginal
    levels = tuple(dict.fromkeys([*seen.levels, *(maps[0] or ())]))
    return replace(marginal, values=replace(seen, levels=levels))


def terms_for(model: FittedModel, named: Collection[str]) -> tuple[Term, ...]:
    """All but the random effects of groups that are out of the answer, which are left at zero.

    A group is in it if it is `named`, if a fixed term needs one of its levels, or if it is
    determined by one that is in, as a class's school is. Then all its terms are in. But the cells
    of fixed factors, such as ``(1 | block:treatment)``, are their error unless they are named.
    """
    terms = model.predictor.all_terms
    groups = {
        term: set(columns_of(v for v in term.variables if v.role == "group"))
        for term in terms
        if term.is_random
    }
    if not groups:
        return terms
    fixed = variables_of(term for term in terms if not term.is_random)
    factors = {
        name
        for name in columns_of(v for v in fixed if v.role != "number")
        if is_factor(name, model.marginals[name], fixed)
    }
    present = {*named, *factors}
    alone = {name for own in groups.values() if len(own) == 1 for name in own}
    subjects = alone | (set().union(*groups.values()) - factors)
    for table in model.cross_tables if subjects - present and present else ():
        own = table.factors.keys()
        if own <= present and (len(own) == 1 or own & subjects):
            present |= subjects.intersection(table.determined)

    def is_in(own: set[str]) -> bool:
        return own <= set(named) or (own <= present and bool(own & subjects))

    return tuple(term for term in terms if is_in(groups.get(term, set())))


@record
class ReferenceGrid:
    """The sum of some terms and offsets, in rows of which the user names only a few columns."""

    model: FittedModel
    terms: tuple[Term, ...]
    offsets: tuple[Variable, ...]
    axes: Mapping[str, Axis]
    """The columns of a row, whether or not these terms use them."""
    named: frozenset[str]
    as_mean: bool = False
    """Whether the sum is put through the inverse link, with errors by the delta method."""

    @classmethod
    def of(
        cls, model: FittedModel, terms: tuple[Term, ...], named: Collection[str], *, offsets: bool
    ) -> "ReferenceGrid":
        """Without `offsets`, they stay fixed even if they share a column with a term."""
        own = model.predictor.offsets if offsets else ()
        names = columns_of([*variables_of(terms), *own])
        axes = {name: Axis.of(model, name, terms) for name in names}
        return cls(model, terms, own, axes, frozenset(named))

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (*variables_of(self.terms), *self.offsets)

    @property
    def columns(self) -> tuple[str, ...]:
        """Those on which the sum depends."""
        used = columns_of(self.variables)
        return tuple(name for name in self.axes if name in used)

    @property
    def shown(self) -> tuple[str, ...]:
        """Those that have one value in each row of an answer."""
        return self.columns

    @property
    def averaged_over(self) -> str:
        """The rows of which each estimate is a mean, if it is one."""
        return ""

    @property
    def trial(self) -> "ReferenceGrid":
        """One that is as smooth as this, and quick enough to try many steps along."""
        return self

    def followers(self, name: str) -> list[str]:
        return [other for other, _ in followers(self.model, name, self.axes, self.named)]

    def changing_with(self, name: str, scale: str = "link") -> "ReferenceGrid":
        """Just what a change in this column depends on, which on the link scale is its terms."""
        moving = {name, *self.followers(name)}
        terms = tuple(term for term in self.terms if moving.intersection(term.data_columns))
        if self.model.posterior.null_space is None:
            _warn_of_aliasing(self.model, terms, name)
        if scale == "response" and self.model.link.name != "identity":
            return replace(self, as_mean=True)
        if self.model.quantity is not None:
            return self
        offsets = tuple(offset for offset in self.offsets if moving.intersection(offset.columns))
        return replace(self, terms=terms, offsets=offsets)

    # Its rows.

    def rows(self, points: Table, along: str = "") -> Table:
        """`points` with the other columns. These do not change `along` a continuous one."""
        named = values_of(points)
        if along and not self.axes[along].is_discrete:
            named.pop(along, None)
        others = {n: axis.is_factor for n, axis in self.axes.items() if n not in points.columns}
        values = held_values(self.model, named, points.n_rows, others)
        held = {name: self.axes[name].marginal.like(own) for name, own in values.items()}
        return points.with_columns(held)

    def moved(self, rows: Table, name: str, to: Column) -> Table:
        """With a column at one value, or at one for each row, and with those that follow it."""
        rows = rows.with_columns({name: to.take(np.arange(rows.n_rows) % len(to))})
        for other, table in followers(self.model, name, self.axes, self.named):
            values = table.ranges_of(other, values_of(rows))[0]
            rows = rows.with_columns({other: self.axes[other].marginal.like(values)})
        return rows

    def members(self, rows: Table) -> Iterator["Members"]:
        """The rows of data for which these stand. Unless they are averages, each is its own."""
        yield Members(self, rows, np.arange(rows.n_rows), np.ones(rows.n_rows))

    def frame(self, rows: Table) -> Table:
        """With a missing value where an expression is undefined, or gives an unknown level."""
        return Table({v.key: where_defined(v, rows) for v in self.variables}, rows.n_rows)

    def inputs(self, rows: Table) -> Table:
        """Rows that agree in these have the same estimate."""
        return self.frame(rows)

    def is_defined(self, rows: Table) -> Booleans:
        """Whether each row is in the domain of every numeric expression."""
        numbers = {v.key: where_defined(v, rows) for v in self.variables if v.role == "number"}
        return Table(numbers, rows.n_rows).complete() | ~rows.complete()

    def require_defined(self, rows: Table) -> None:
        """Refuse a value that the formula cannot take. Known levels may make an empty cell."""
        checked = [v for v in self.variables if v.role == "number" or len(v.columns) == 1]
        frame = make_frame(checked, rows)
        for group in (variable for variable in checked if variable.role == "group"):
            if (group.codes(frame) == len(group.levels or ())).any():
                raise SplinefitError(
                    f"{group.label} has a level that the fit did not see. Choose a known one, or "
                    "leave it out for the population value."
                )

    # Its estimates.

    def estimates(self, rows: Table, weights: sparse.csr_array | None = None) -> Estimates:
        """In each row, or of ``weights @`` the rows. NaN if the data do not determine it."""
        found = self.as_fitted(rows)
        found = found if weights is None else found.combined(weights)
        return only_known(found, self.is_estimable(rows, weights))

    def as_fitted(self, rows: Table) -> Estimates:
        """With zero for any aliased coefficient, whether or not the row is estimable."""
        frame = self.frame(rows)
        complete, frame = frame.complete(), filled(frame)
        predictor = replace(self.model.predictor, all_terms=self.terms, offsets=self.offsets)
        found = link_estimates(self.model, predictor, frame)
        if not self.as_mean:
            return only_known(found, complete)
        eta = np.where(complete, found.values, np.nan)
        means, slopes = MeanRange.of(self.model).means_and_slopes(eta)
        return only_known(replace(scaled(found, slopes), values=means), complete)

    def is_estimable(self, rows: Table, weights: sparse.csr_array | None = None) -> Booleans:
        frame = filled(self.frame(rows))
        if weights is not None and (self.as_mean or self.model.quantity):  # it is not linear
            return abs(weights) @ ~is_estimable(self.model, self.terms, frame) == 0
        return is_estimable(self.model, self.terms, frame, weights)

    def differences(self, rows: Table, name: str, reference: Column) -> Estimates:
        """In `rows`, less the same with the column `name` moved to `reference`."""
        moved, n_rows = self.moved(rows, name, reference), rows.n_rows
        both = Table({n: joined(own, moved[n]) for n, own in rows.columns.items()}, 2 * n_rows)
        signs = np.outer([1.0, -1.0], _halves_differ(self.inputs(both)))
        pairs = np.arange(2 * n_rows).reshape(2, n_rows)
        return self.estimates(both, row_weights(pairs, signs, 2 * n_rows))


class Members(NamedTuple):
    """Some `rows` of a `grid`, each with its `share` of the row of an answer that it is `of`."""

    grid: ReferenceGrid
    rows: Table
    of: Integers
    shares: Floats


def where_defined(variable: Variable, rows: Table) -> Column:
    if not variable.columns:
        return variable.read(rows)
    column = operand_of(variable.expression, rows).column
    if variable.levels is not None:
        return Labels(codes_in(column, variable.levels, variable.label, unseen=-1), variable.levels)
    values = numbers_of(column, variable.label)
    return Numbers(np.where(np.isfinite(values), values, np.nan))


def filled(frame: Table) -> Table:
    """With any value in place of a missing one, for rows whose results are then dropped."""
    columns = {
        key: replace(own, codes=np.maximum(own.codes, 0))
        if isinstance(own, Labels)
        else Numbers(np.nan_to_num(own.values))
        for key, own in frame.columns.items()
    }
    return Table(columns, frame.n_rows)


def joined(first: Column, second: Column) -> Column:
    """The rows of two columns of one kind, and of the same levels."""
    if isinstance(first, Labels):
        return replace(first, codes=np.append(stored(first), stored(second)).astype(np.intp))
    return like(first, np.append(first.values, stored(second)))


def _halves_differ(frame: Table) -> Booleans:
    """Equal rows are found here, since rounding would leave a difference and a p-value of noise."""
    differs = np.zeros(frame.n_rows // 2, dtype=bool)
    for column in frame.columns.values():
        differs |= np.not_equal(*stored(column).reshape(2, len(differs)))
    return differs


def _warn_of_aliasing(model: FittedModel, terms: tuple[Term, ...], name: str) -> None:
    """For a file of format 1, which has no null space. ``x + s(x)`` overlap with no harm."""
    for term in terms:
        is_alone = sum(set(term.data_columns) <= set(b.data_columns) for b in terms) == 1
        aliased = ~model.posterior.active[model.design.slices[term.label]]
        if term.is_parametric and is_alone and aliased.any():
            warn(
                f"{term.label} has aliased coefficients, which count as zero, so the data may "
                f"not determine this effect of {name}. Remove the terms that repeat each other."
            )
