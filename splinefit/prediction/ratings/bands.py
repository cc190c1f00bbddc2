"""The bands of a variable, and the cells of variables that interact."""

from collections.abc import Iterable, Sequence

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.data.columns import Column, Numbers, Table
from splinefit.designs.design import variables_of
from splinefit.designs.marginals import stored
from splinefit.prediction.reference_grid import Axis, where_defined
from splinefit.records import record
from splinefit.terms.term import Term
from splinefit.terms.variables import Variable

USUAL_BANDS = 10
_MOST_VALUES = 12
"""A number with no more has a band for each."""


@record
class Bands:
    """Each of some values, the model's own `bins`, or else intervals that include their starts."""

    axis: Axis
    starts: Floats
    """In order. Without `bins`, a band runs from each to the next."""
    are_values: bool = False
    bins: Variable | None = None

    @classmethod
    def by_default(cls, axis: Axis, terms: Iterable[Term]) -> "Bands":
        uses = [variable for variable in variables_of(terms) if axis.name in variable.columns]
        if not axis.is_factor and len(uses) == len(uses[0].columns) == 1 and uses[0].levels:
            return cls(axis, np.arange(float(len(uses[0].levels))), bins=uses[0])
        if axis.is_factor or axis.marginal.n_distinct <= _MOST_VALUES:
            return cls(axis, stored(axis.marginal.values), are_values=True)
        return cls.of_equal_counts(axis, USUAL_BANDS)

    @classmethod
    def of_equal_counts(cls, axis: Axis, count: int) -> "Bands":
        """Nearly, since each cut is rounded to a fraction of the narrower band beside it.

        A value that would fill a band, such as the zero of most rows, has one to itself.
        """
        known = np.unique(stored(axis.marginal.values))
        quantiles = stored(axis.marginal.quantiles(np.linspace(0, 1, count + 1)))
        after = np.searchsorted(known, quantiles[1:][np.diff(quantiles) == 0], side="right")
        edges = np.union1d(quantiles, known[after[after < len(known)]])
        widths = np.diff(edges)
        digits = -np.floor(np.log10(np.minimum(widths[1:], widths[:-1]) / 2)).astype(int)
        if not (stored(axis.marginal.values) % 1).any() or not isinstance(axis.typical(), Numbers):
            digits = np.minimum(digits, 0)
        return cls.cut_at(axis, np.array(list(map(round, edges[1:-1].tolist(), digits.tolist()))))

    @classmethod
    def cut_at(cls, axis: Axis, cuts: Floats) -> "Bands":
        """The outer bands reach the ends of the data, so that no row is left out."""
        low, high = stored(axis.marginal.values)[[0, -1]]
        return cls(axis, np.union1d(cuts[(cuts > low) & (cuts < high)], [low]))

    def __len__(self) -> int:
        return len(self.starts)

    def of(self, column: Column) -> Integers:
        """The band of each value."""
        if self.bins is not None:
            column = where_defined(self.bins, Table({self.axis.name: column}, len(column)))
        return np.maximum(np.searchsorted(self.starts, stored(column), side="right") - 1, 0)


@record
class RatingFactor:
    """Some terms that share no column with any others. A *cell* has a band of each column."""

    terms: tuple[Term, ...]
    bands: tuple[Bands, ...]

    @property
    def names(self) -> list[str]:
        return [own.axis.name for own in self.bands]

    @property
    def shape(self) -> list[int]:
        return [len(own) for own in self.bands]

    def cells_of(self, rows: Table) -> Integers:
        bands = [own.of(rows[own.axis.name]) for own in self.bands]
        return np.ravel_multi_index(bands, self.shape)


def connected(terms: Sequence[Term]) -> list[tuple[Term, ...]]:
    """The terms, in sets that share no column."""
    sets: list[set[str]] = []
    for columns in (set(term.data_columns) for term in terms if term.data_columns):
        joined = columns.union(*(own for own in sets if own & columns))
        sets = [own for own in sets if not own & columns] + [joined]
    return [tuple(term for term in terms if own & set(term.data_columns)) for own in sets]
