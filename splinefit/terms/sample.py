"""What terms may learn from the training rows. Each question is one pass."""

import math
from collections.abc import Callable, Sequence
from dataclasses import field, replace

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.chunks import add, chunk_rows, each, total
from splinefit.data.columns import Numbers, Table
from splinefit.data.distribution import Distribution, distribution_of
from splinefit.data.levels import Screen, levels_of
from splinefit.data.points import points_of
from splinefit.data.source import InMemory, Source, cached_pass
from splinefit.linalg import stacked_triangle, triangle
from splinefit.records import record
from splinefit.terms.compiled.runs import Runs
from splinefit.terms.parts import Part, Spline, is_large, product_combine, product_local
from splinefit.terms.variables import Variable

_MOST_POOLED_POINTS = 250_000


@record
class Sample:
    """Frames of all the rows, and of those that have no missing value."""

    all_rows: Source[Table]
    kept: Source[Table]
    _learned: dict[str, Variable] = field(default_factory=dict)
    _sorted: dict[str, Distribution] = field(default_factory=dict)
    _ranges: dict[str, tuple[float, float]] = field(default_factory=dict)

    @cached_pass
    def n_rows(self) -> int:
        """That are kept."""
        return self.kept.reduce(lambda frame: frame.n_rows, add)

    def sort_ahead(self, variables: Sequence[Variable]) -> None:
        """Find these distributions side by side."""
        if isinstance(self.kept, InMemory) and is_large(self.n_rows, len(variables)):
            list(each(self.distribution, variables))

    def distribution(self, variable: Variable, *, before_dropping: bool = False) -> Distribution:
        """That of the kept rows is held until the `means` of a term that uses it are known."""
        if before_dropping:
            return distribution_of(self.all_rows.map(variable.values))
        found = self._sorted.get(variable.key) or distribution_of(self.kept.map(variable.values))
        return self._sorted.setdefault(variable.key, found)

    def range(self, variable: Variable) -> tuple[float, float]:
        if variable.key not in self._ranges:
            self._ranges[variable.key] = range_of(self.kept.map(variable.values))
        return self._ranges[variable.key]

    def points(self, variables: Sequence[Variable]) -> Source[Floats]:
        """The kept rows, a column a variable."""
        return self.kept.map(lambda frame: np.column_stack([v.values(frame) for v in variables]))

    def pooled(
        self, variables: Sequence[Variable], sources: Sequence[Sequence[Variable]]
    ) -> "Sample":
        """The distinct points of all the `sources` together, standing as the `variables`.

        If they are too many to gather, it is the kept rows once for each source.
        """

        def stack(frame: Table) -> Table:
            columns = {
                variable.key: Numbers(np.concatenate([own[j].values(frame) for own in sources]))
                for j, variable in enumerate(variables)
            }
            return Table(columns, frame.n_rows * len(sources))

        rows = self.kept.map(stack)
        stacked = Sample(rows, rows)
        points = points_of(stacked.points(variables), _MOST_POOLED_POINTS)
        if not points.complete:
            return stacked
        columns = {v.key: Numbers(points.rows[:, j].copy()) for j, v in enumerate(variables)}
        distinct = InMemory(Table(columns, len(points.rows)))
        return Sample(distinct, distinct)

    def with_levels(self, variable: Variable, screen: Screen | None = None) -> Variable:
        """`variable`, knowing the levels that occur in the kept rows."""
        key = variable.key
        if key not in self._learned:
            levels = levels_of(self.kept.map(lambda frame: frame[key]), screen)
            self._learned[key] = replace(variable, levels=levels)
        elif screen is not None:
            screen(self._learned[key].levels or ())
        return self._learned[key]

    def encoded(self, variables: Sequence[Variable]) -> Source[Table]:
        """The kept rows, with the categories among `variables` as positions in their levels."""
        categories = [variable for variable in variables if variable.levels is not None]

        def encode(frame: Table) -> Table:
            codes = {variable.key: variable.encode(frame[variable.key]) for variable in categories}
            return frame.with_columns(codes)

        return self.kept.map(encode) if categories else self.kept

    def means(self, parts: Sequence[Part]) -> Floats:
        """The mean of each column of the product of `parts`."""
        if not parts:
            return np.ones(1)
        variables = [variable for part in parts for variable in part.variables]
        x, *_ = [self._sorted.pop(variable.key, None) for variable in variables] or [None]
        spline = parts[0] if len(parts) == 1 and isinstance(parts[0], Spline) else None
        if spline and spline.basis.period is None and x and x.is_exact:
            sums = spline.pieces.sums(x)
        else:
            sums = _local_sums(parts, self.encoded(variables), self.n_rows)
        return product_combine(parts, sums[:, None] / self.n_rows)[:, 0]

    def triangle(
        self, columns: Callable[[Table], Floats], variables: Sequence[Variable], size: int
    ) -> Floats:
        """R such that R'R holds the mean products of `size` columns, which come a row each."""
        R = total(
            self.encoded(variables),
            lambda frame: triangle(columns(frame).T),
            rows=chunk_rows(size),
            merge=stacked_triangle,
        )
        return R / math.sqrt(self.n_rows)


def _local_sums(parts: Sequence[Part], rows: Source[Table], n_rows: int) -> Floats:
    """Of each product of the parts' local functions, over the rows."""
    n_local = math.prod(part.n_local for part in parts)
    width = math.prod(part.width for part in parts)
    large = is_large(n_rows, width)

    def sums(frame: Table) -> Floats:
        if large and len(parts) == 1 and isinstance(spline := parts[0], Spline):
            x = spline.basis.wrap(spline.variables[0].values(frame))
            return spline.pieces.sums(Distribution.of(x))
        if large and width < n_local:
            return Runs.of([parts], frame).transpose_times(np.ones(frame.n_rows))
        return product_local(parts, frame, large=large).sums(n_local)

    return total(rows, sums, rows=max(chunk_rows(width), n_local // width))


def range_of(values: Source[Floats]) -> tuple[float, float]:
    """The least and the greatest value that is not missing."""

    def ends(x: Floats) -> tuple[float, float]:
        return float(np.fmin.reduce(x, initial=np.inf)), float(np.fmax.reduce(x, initial=-np.inf))

    return values.reduce(ends, lambda a, b: (min(a[0], b[0]), max(a[1], b[1])))
