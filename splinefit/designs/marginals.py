"""How each predictor was spread in training: for grids and typical values without the rows."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from splinefit.arrays import Floats, Integers
from splinefit.data.checks import numbers_of
from splinefit.data.chunks import add
from splinefit.data.columns import Column, Dates, Labels, Logicals, Numbers
from splinefit.data.distribution import Distribution, distribution_of
from splinefit.data.levels import codes_in, levels_of
from splinefit.data.matrices import Matrix
from splinefit.data.source import Source
from splinefit.designs.design import Design
from splinefit.designs.training import Training
from splinefit.formula.arguments import MAX_VALUES
from splinefit.formula.categories import to_15_digits
from splinefit.records import record
from splinefit.terms.variables import Variable, columns_of

_PERCENTILES = np.linspace(0, 1, 101)


@record
class Marginal:
    """Each distinct value with its count, or the percentiles of a number that has more values."""

    values: Column
    counts: Integers
    n_distinct: int

    @property
    def is_continuous(self) -> bool:
        return isinstance(self.values, Numbers | Dates)

    def quantiles(self, probabilities: ArrayLike) -> Column:
        values = numbers_of(self.values, "A quantile's variable")
        return self.like(Distribution(values, self.counts).quantiles(probabilities))

    def grid(self, size: int, ends: tuple[float, float] | None = None) -> Column:
        """Evenly spaced values between the `ends` or over the range, or else each level."""
        if not self.is_continuous:
            return self.values
        values = numbers_of(self.values, "")
        low, high = ends or (values[0], values[-1])
        return self.like(np.linspace(low, high, size))

    def typical(self) -> Column:
        """The median, or the commonest of some levels or of two numbers."""
        if self.is_continuous and self.n_distinct > 2:
            return self.quantiles([0.5])
        return self.commonest()

    def commonest(self) -> Column:
        return self.values.take(np.argmax(self.counts, keepdims=True))

    def like(self, values: ArrayLike) -> Column:
        """Numbers as the kind of column that this is: the inverse of `stored`."""
        if isinstance(self.values, Labels):
            codes = np.nan_to_num(np.asarray(values, dtype=float), nan=-1)
            return replace(self.values, codes=codes.astype(np.intp))
        return like(self.values, values)


def is_factor(name: str, marginal: Marginal, variables: Iterable[Variable]) -> bool:
    """Whether these variables know only the values that they saw, as ``C(year)`` does.

    So does ``paste(g, year)``, unless the year is also a number in the model.
    """
    using = [variable for variable in variables if name in variable.columns]
    is_number = any(variable.role == "number" for variable in using)
    n_levels = [len(v.levels or ()) for v in using if len(v.columns) == 1 or not is_number]
    return not marginal.is_continuous or marginal.n_distinct <= max(n_levels, default=0)


def marginals_of(design: Design, training: Training) -> dict[str, Marginal]:
    """By the name of each column, and by the key of each number that is made of several."""

    if not training.marginals:
        training.marginals.update(_marginals(design, training))
    return training.marginals


def _marginals(design: Design, training: Training) -> dict[str, Marginal]:
    def of_column(name: str) -> Marginal:
        source = training.rows.map(lambda part: part.column_kept(name))
        return _marginal(source, n_levels.get(name, 0))

    def of_variable(key: str) -> Marginal:
        return _marginal(training.frames.map(lambda frame: frame[key]))

    coded = sorted(design.variables, key=lambda v: len(v.levels or ()))
    n_levels = {name: len(v.levels) for v in coded if v.levels for name in v.columns}
    combined = [v.key for v in design.variables if v.role == "number" and len(v.columns) > 1]
    names = columns_of(design.variables)
    return {
        **dict(zip(names, training.rows.ask_each(of_column, names), strict=True)),
        **{key: of_variable(key) for key in combined},
    }


def _marginal(source: Source[Column], n_levels: int = 0) -> Marginal:
    """Numbers that are levels are all kept, since a percentile of them may be no level."""
    template = source.reduce(lambda column: column.take(slice(0, 0)), lambda first, _: first)
    if isinstance(template, Labels):
        levels = levels_of(source)
        counts = source.reduce(
            lambda column: np.bincount(codes_in(column, levels, "") + 1, minlength=len(levels) + 1),
            add,
        )
        every = replace(template, codes=np.arange(len(levels)), levels=levels)
        return Marginal(every, counts[1:], len(levels))
    x = distribution_of(source.map(_pooled))
    if 0 < n_levels < x.n_distinct <= MAX_VALUES:
        x = _as_levels(x, n_levels)
    if x.n_distinct <= max(n_levels, len(_PERCENTILES)):
        return Marginal(like(template, x.values), x.counts, x.n_distinct)
    percentiles = like(template, x.quantiles(_PERCENTILES))
    return Marginal(percentiles, np.ones(len(_PERCENTILES), dtype=int), x.n_distinct)


def _pooled(column: Column) -> Floats:
    return column.entries.ravel() if isinstance(column, Matrix) else numbers_of(column, "")


def _as_levels(x: Distribution, n_levels: int) -> Distribution:
    """One value for each level, if only rounding errors make the values more than the levels."""
    _, starts = np.unique(list(map(to_15_digits, x.values.tolist())), return_index=True)
    if len(starts) > n_levels:
        return x
    return Distribution(x.values[starts], np.add.reduceat(x.counts, starts))


def stored(column: Column) -> Floats:
    """The numbers behind a column, which for labels are their codes."""
    return column.codes.astype(float) if isinstance(column, Labels) else column.values


def like(template: Column, values: ArrayLike) -> Column:
    values = np.asarray(values, dtype=float)
    if isinstance(template, Dates | Logicals):
        return replace(template, values=values)
    return Numbers(values)
