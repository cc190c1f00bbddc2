"""The mean of a function of the linear predictors over some rows, and its gradient.

A model matrix for every row at every point would be far too large. But most terms are a product of
parts that depend only on the point and parts that depend only on the row. So each linear predictor
is one small matrix product, and the gradient needs only sums of the rows' own columns.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from splinefit.arrays import Floats, Integers
from splinefit.data.chunks import chunk_rows
from splinefit.data.columns import Table
from splinefit.designs.design import Predictor
from splinefit.designs.marginals import stored
from splinefit.prediction.averages.population import weights_of_rows
from splinefit.prediction.averages.setting import Setting, crossed
from splinefit.prediction.reference_grid import filled, where_defined
from splinefit.records import record
from splinefit.terms.parts import Part, product_columns, product_local
from splinefit.terms.term import Term
from splinefit.terms.variables import Variable, columns_of, distinct

ValueAndGradient: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]
"""From linear predictors, a row each, to a value and its derivative in each of them.

The derivatives in any extra parameters follow.
"""

Matrix: TypeAlias = Floats | sparse.csr_array


class Sums(NamedTuple):
    """Over some rows, with their weights, at each point."""

    weight: float
    values: Floats
    n_undefined: Integers
    n_inestimable: Integers
    of_terms: tuple[Floats, ...]
    """The derivative in its linear predictor, times the columns that each term has in the rows."""
    of_errors: tuple[Floats, ...]
    """Likewise, times the errors of each term that has a nonparametric part."""
    of_extra: Floats
    """The derivative in each extra parameter."""


@record
class _Factored:
    """A term as the product of parts at the points, and parts in the rows."""

    term: Term
    predictor: int
    at: slice
    of_points: tuple[Part, ...]
    of_rows: tuple[Part, ...]

    @cached_property
    def _order(self) -> Integers:
        """For each column of the one and of the other, the place of their product in the term."""
        parts = self.term.parts[::-1]
        places = np.arange(np.prod([part.size for part in parts], dtype=int))
        axes = [parts.index(part) for part in (*self.of_points[::-1], *self.of_rows[::-1])]
        places = places.reshape([part.size for part in parts]).transpose(axes)
        return places.reshape(np.prod([part.size for part in self.of_points], dtype=int), -1)

    def arranged(self, coefficients: Floats) -> Floats:
        own, transform = coefficients[self.at], self.term.transform
        return (own if transform is None else transform @ own)[self._order]

    def gradient(self, at_points: Floats, sums: Floats) -> Floats:
        product = np.empty((len(sums), self._order.size))
        product[:, self._order] = at_points[:, :, None] * sums[:, None, :]
        return product if self.term.transform is None else product @ self.term.transform

    def rows(self, frame: Table) -> Matrix:
        """A row an observation."""
        if not (self.term.is_random and self.of_rows):
            return product_columns(self.of_rows, frame).T
        positions, values = product_local(self.of_rows, frame)
        starts = len(values) * np.arange(frame.n_rows + 1)
        entries = values.T.ravel(), positions.T.ravel().astype(np.intp), starts
        return sparse.csr_array(entries, (frame.n_rows, self._order.shape[1]))


@record
class Summand:
    """A `quantity` of some predictors, in any rows, at each of some `points`."""

    quantity: ValueAndGradient
    predictors: tuple[Predictor, ...]
    slices: dict[str, slice]
    coefficients: Floats
    null_space: Floats
    setting: Setting
    points: Table

    @cached_property
    def terms(self) -> list[_Factored]:
        return [
            _Factored(term, k, self.slices[term.label], *self._divided(term))
            for k, predictor in enumerate(self.predictors)
            for term in predictor.all_terms
        ]

    def _divided(self, term: Term) -> tuple[tuple[Part, ...], tuple[Part, ...]]:
        imposed = tuple(part for part in term.parts if self.setting.imposes(part.variables))
        return imposed, tuple(part for part in term.parts if part not in imposed)

    @cached_property
    def _at_points(self) -> list[Floats]:
        """With NaN at a point where the term is not defined."""
        found = []
        for own in self.terms:
            block = _Block(self.setting, self.points, self.points)
            columns = product_columns(
                own.of_points, block.frame(_variables(own.of_points), _POINTS)
            )
            found.append(np.where(block.n_undefined(), np.nan, columns).T)
        return found

    @property
    def chunk_rows(self) -> int:
        """Fewer if a part, such as a thin plate, is evaluated for every point in every row."""
        paired = [own for own in self.terms if self.setting.moves(_variables(own.of_rows))]
        width = sum(own.term.width if own.term.is_random else own.term.size for own in paired)
        n_groups = sum(own.term.size for own in self.terms if own.term.is_random)
        n_columns = sum(own.term.size for own in self.terms) - n_groups
        rows = chunk_rows(n_columns + self.points.n_rows * (4 * len(self.predictors) + width))
        return max(rows, min(n_groups // 4, 10 * rows))  # each chunk has a sum for every group

    def over(self, rows: Table) -> Sums:
        block, weights = _Block(self.setting, self.points, rows), weights_of_rows(rows)
        matrices = [block.columns(own) for own in self.terms]
        eta = self._times(block, matrices, self.coefficients)
        for k, predictor in enumerate(self.predictors):
            for offset in predictor.offsets:
                if self.setting.moves_offsets:
                    eta[k] += block.spread([offset], offset.values)
                else:
                    eta[k] += stored(offset.read(rows))
        unbased = [own for own in self.terms if not own.term.has_basis]
        for own in unbased:
            eta[own.predictor] += block.spread(own.term.variables, own.term.nonparametric_values)
        values, slopes = self.quantity(eta.reshape(len(eta), -1))
        slopes = slopes.reshape(len(slopes), *block.shape) * weights
        is_inestimable = np.zeros(block.shape, dtype=bool)
        for direction in self.null_space.T:
            is_inestimable |= (np.abs(self._times(block, matrices, direction)) > 1).any(axis=0)
        return Sums(
            float(weights.sum()),
            values.reshape(block.shape) @ weights,
            block.n_undefined() + sum(np.isnan(own[:, 0]) for own in self._at_points),
            is_inestimable.sum(axis=1),
            tuple(
                block.summed(slopes[own.predictor], *matrix)
                for own, matrix in zip(self.terms, matrices, strict=True)
            ),
            tuple(block.summed(slopes[own.predictor], *block.errors(own.term)) for own in unbased),
            slopes[len(eta) :].sum(axis=2).T,
        )

    def _times(
        self, block: "_Block", matrices: Sequence[tuple[Matrix, str]], coefficients: Floats
    ) -> Floats:
        """Each predictor's model matrix times these, at each point and in each row."""
        products = np.zeros((len(self.predictors), *block.shape))
        for k, product in enumerate(products):
            left: list[Floats] = [np.empty((block.shape[0], 0))]
            right: list[Floats] = [np.empty((block.shape[1], 0))]
            for own, at_points, (matrix, extent) in zip(
                self.terms, self._at_points, matrices, strict=True
            ):
                if own.predictor != k or not coefficients[own.at].any():
                    continue
                in_rows = matrix @ own.arranged(coefficients).T
                if extent == _PAIRS:
                    product += np.einsum("ga,gna->gn", at_points, in_rows.reshape(*block.shape, -1))
                else:
                    left.append(at_points)
                    right.append(in_rows)
            product += np.hstack(left) @ np.hstack(right).T
        return products

    def gradient(self, sums: Sums) -> Floats:
        """Of the mean in the coefficients, a row a point."""
        gradient = np.zeros((self.points.n_rows, len(self.coefficients)))
        for own, at_points, summed in zip(self.terms, self._at_points, sums.of_terms, strict=True):
            gradient[:, own.at] += own.gradient(at_points, summed)
        return gradient / sums.weight


_POINTS, _ROWS, _PAIRS = "points", "rows", "pairs"


class _Block:
    """Some points and some rows. A variable is evaluated for as few of them as it varies over."""

    def __init__(self, setting: Setting, points: Table, rows: Table) -> None:
        self.setting, self.points, self.rows = setting, points, rows
        self.shape = points.n_rows, rows.n_rows
        self._own: dict[str, Table] = {}
        self._moved: dict[str, Table] = {}

    def extent(self, variables: Sequence[Variable]) -> str:
        if not self.setting.moves(variables):
            return _ROWS
        return _POINTS if self.setting.imposes(variables) else _PAIRS

    def _evaluated(self, variable: Variable) -> Table:
        """With missing values where it is not defined."""
        extent = self.extent([variable])
        frames = self._own if extent == _ROWS else self._moved
        if variable.key not in frames:
            if extent == _ROWS:
                column = variable.read(self.rows)
            else:
                table = self.points if extent == _POINTS else self._paired(variable)
                column = where_defined(variable, table)
            frames[variable.key] = Table({variable.key: column}, len(column))
        return frames[variable.key]

    def _paired(self, variable: Variable) -> Table:
        factors = (name for _, table in self.setting.derived for name in table.factors)
        needed = {*columns_of([variable]), *factors, *self.setting.shifted}
        own = {name: column for name, column in self.rows.columns.items() if name in needed}
        return self.setting.applied(*crossed(self.points, Table(own, self.rows.n_rows)))

    def frame(self, variables: Sequence[Variable], extent: str) -> Table:
        n_points, n_rows = self.shape
        size = {_POINTS: n_points, _ROWS: n_rows}.get(extent, n_points * n_rows)
        columns = {v.key: v.read(Table({}, size)) for v in variables if not v.columns}
        for variable in (v for v in variables if v.columns):
            own, frame = self.extent([variable]), self._evaluated(variable)
            frame = frame if own == _ROWS else filled(frame)
            if own == _POINTS != extent:
                frame = frame.take(np.repeat(np.arange(n_points), n_rows))
            elif own == _ROWS != extent:
                frame = frame.take(np.tile(np.arange(n_rows), n_points))
            columns |= frame.columns
        return Table(columns, size)

    def columns(self, term: _Factored) -> tuple[Matrix, str]:
        variables = _variables(term.of_rows)
        extent = self.extent(variables)
        return term.rows(self.frame(variables, extent)), extent

    def errors(self, term: Term) -> tuple[Matrix, str]:
        extent = self.extent(term.variables)
        return term.nonparametric_errors(self.frame(term.variables, extent)), extent

    def spread(
        self, variables: Sequence[Variable], function: Callable[[Table], Floats | float]
    ) -> Floats:
        """A function of these variables, in a shape that broadcasts to points by rows."""
        extent = self.extent(variables)
        shape = {_POINTS: (-1, 1), _ROWS: (1, -1)}.get(extent, self.shape)
        return np.reshape(function(self.frame(variables, extent)), shape)

    def summed(self, slopes: Floats, matrix: Matrix, extent: str) -> Floats:
        """For each point, the sum over the rows of `slopes` times the matrix."""
        if extent == _POINTS:
            return slopes.sum(axis=1)[:, None] * matrix
        if extent == _ROWS:
            return slopes @ matrix
        starts = self.shape[1] * np.arange(self.shape[0] + 1)
        product = sparse.csr_array((slopes.ravel(), np.arange(slopes.size), starts)) @ matrix
        return product.toarray() if sparse.issparse(product) else product

    def n_undefined(self) -> Integers:
        """For each point, how many of the variables so far are not defined in some row."""
        counts = np.zeros(self.shape[0], dtype=np.intp)
        for frame in self._moved.values():
            counts += ~frame.complete().reshape(self.shape[0], -1).all(axis=1)
        return counts


def _variables(parts: Iterable[Part]) -> tuple[Variable, ...]:
    return distinct(variable for part in parts for variable in part.variables)
