"""What becomes of each row's columns when a question sets some of them."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from splinefit.data.columns import Table
from splinefit.designs.cross_tables import CrossTable
from splinefit.designs.marginals import Marginal, stored
from splinefit.prediction.held_values import followers, values_of
from splinefit.prediction.reference_grid import ReferenceGrid
from splinefit.records import record
from splinefit.terms.variables import Variable


@record
class Setting:
    """A *point* of the grid gives its values to every row of its subgroup."""

    subgroups: tuple[str, ...]
    """The columns in which a row must match a point."""
    imposed: tuple[str, ...]
    """Those that come from the point: the named ones, and any that they determine."""
    shifted: tuple[str, ...]
    """Those to which the point's value is added."""
    derived: tuple[tuple[str, CrossTable], ...]
    """Those that follow both the point and the row's own factors."""
    movable: frozenset[str]
    """The keys of the groups that are in the question. A row stays in its own of any others."""
    marginals: Mapping[str, Marginal]
    moves_offsets: bool = True
    """Whether an offset changes with a column that it uses, as it does in `predict`."""

    @classmethod
    def of(
        cls, grid: ReferenceGrid, subgroups: Collection[str] = (), shifted: Collection[str] = ()
    ) -> "Setting":
        named = [name for name in grid.axes if name in grid.named]
        imposed = [name for name in named if name not in (*subgroups, *shifted)]
        derived: dict[str, CrossTable] = {}
        for name in list(imposed):
            for other, table in followers(grid.model, name, grid.axes, grid.named):
                if table.factors.keys() <= set(imposed):
                    imposed += [other] * (other not in imposed)
                else:
                    derived.setdefault(other, table)
        return cls(
            tuple(subgroups),
            tuple(imposed),
            tuple(shifted),
            tuple((name, table) for name, table in derived.items() if name not in imposed),
            frozenset(variable.key for variable in grid.variables),
            {name: axis.marginal for name, axis in grid.axes.items()},
        )

    @property
    def of_points(self) -> tuple[str, ...]:
        """The columns that tell one point from another."""
        return (*self.subgroups, *self.imposed, *self.shifted)

    @property
    def moving(self) -> set[str]:
        return {*self.imposed, *self.shifted, *(name for name, _ in self.derived)}

    def moves(self, variables: Iterable[Variable]) -> bool:
        """Whether any of these depends on the point."""
        return any(
            self.moving.intersection(v.columns) and (v.role != "group" or v.key in self.movable)
            for v in variables
        )

    def imposes(self, variables: Iterable[Variable]) -> bool:
        """Whether all of these depend on the point alone."""
        varying = (variable for variable in variables if variable.columns)
        return all(self.moves([v]) and set(v.columns) <= set(self.imposed) for v in varying)

    def applied(self, points: Table, rows: Table) -> Table:
        """Each row at the point beside it."""
        columns = {**rows.columns, **{name: points[name] for name in self.imposed}}
        for name in self.shifted:
            columns[name] = self.marginals[name].like(stored(rows[name]) + stored(points[name]))
        moved = Table(columns, rows.n_rows)
        for name, table in self.derived:
            values = table.ranges_of(name, values_of(moved))[0]
            moved = moved.with_columns({name: self.marginals[name].like(values)})
        return moved


def crossed(points: Table, rows: Table) -> tuple[Table, Table]:
    """Every pair, with the rows varying fastest."""
    at, own = np.divmod(np.arange(points.n_rows * rows.n_rows), max(rows.n_rows, 1))
    return points.take(at), rows.take(own)
