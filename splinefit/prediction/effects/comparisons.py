"""Which values of a number to compare, so that a table shows what its terms do.

The quartiles serve for a line or a curve. But both may lie on one side of a threshold, or on the
flat side of a hinge, and they reach only two bins.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from splinefit.arrays import Booleans, Floats, Integers
from splinefit.data.columns import Logicals, Table
from splinefit.designs.layout import stacked_columns
from splinefit.designs.marginals import stored
from splinefit.formula.arguments import flattened
from splinefit.formula.evaluation import operand_of
from splinefit.formula.syntax import Call, Constant, walk
from splinefit.prediction.curves.jumps import open_breaks
from splinefit.prediction.extrapolation import is_extrapolated
from splinefit.prediction.reference_grid import Axis, ReferenceGrid
from splinefit.records import record
from splinefit.terms.parts import Spline
from splinefit.terms.variables import Variable

Pair = tuple[float, float]
"""A value, and its reference."""

_EVEN_STEPS = 1000
_NEARBY = 1e-7
_MOST_FLAT_STRETCHES = 12
"""A number with more, such as ``round(x)``, is read as a line."""


def quartiles(axis: Axis) -> Pair:
    """The upper and the lower, or more distant percentiles if those tie."""
    for tail in (0.25, 0.1, 0.05, 0.0):
        upper, lower = stored(axis.marginal.quantiles([1 - tail, tail]))
        if upper != lower:
            break
    return upper, lower


@record
class _Piece:
    """A stretch of a number between thresholds, hinges and the ends of its data."""

    values: Floats
    weights: Floats
    """Of the data at each value."""
    step: int
    """Pieces with the same one are joined by hinges."""
    is_flat: bool
    is_baseline: bool
    has_quartiles: bool

    def quantile(self, share: float) -> float:
        shares = np.cumsum(self.weights) / self.weights.sum()
        return float(self.values[np.argmax(shares >= share)])

    def ends(self) -> Pair:
        upper, lower = self.quantile(0.75), self.quantile(0.25)
        return (upper, lower) if upper > lower else (self.values[-1], self.values[0])


@record
class Pieces:
    """Those of a number, in order, with the other columns as they are in one row."""

    axis: Axis
    pieces: tuple[_Piece, ...]

    @classmethod
    def along(cls, grid: ReferenceGrid, row: Table, axis: Axis) -> "Pieces":
        x, weights = _candidates(grid, axis)
        rows = axis.through(row, x)
        usable = grid.frame(rows).complete()
        inside = usable & ~is_extrapolated(grid, rows)
        usable = inside if inside.sum() > 1 else usable
        x, weights, rows = x[usable], weights[usable], rows.take(usable)
        steps, hinges, is_flat = _shape(grid, axis, rows)
        step_of, piece_of = _numbered(steps, len(x)), _numbered([*steps, *hinges], len(x))
        is_baseline, usual = _is_baseline(grid, axis, rows), quartiles(axis)

        def piece(own: Booleans) -> _Piece:
            seen = own & (weights > 0)
            kept = seen if seen.any() else own
            return _Piece(
                x[kept],
                weights[kept] if seen.any() else np.ones(kept.sum()),
                int(step_of[own][0]),
                bool(is_flat[own].all()),
                bool(is_baseline[own].all()),
                bool(np.isin(usual, x[own]).all()),
            )

        pieces = (piece(piece_of == number) for number in np.unique(piece_of))
        return cls(axis, tuple(sorted(pieces, key=lambda own: own.values[0])))

    @property
    def are_bins(self) -> bool:
        """Whether the terms move only in steps."""
        return len(self.pieces) > 1 and all(piece.is_flat for piece in self.pieces)

    def bins(self) -> Floats:
        """The median of each."""
        return np.array([piece.quantile(0.5) for piece in self.pieces])

    def pairs(self) -> list[Pair]:
        """Each bin against the baseline. Or else each piece's quartiles, and each jump."""
        if self.are_bins:
            baseline = next((own for own in self.pieces if own.is_baseline), self.pieces[0])
            reference = baseline.quantile(0.5)
            return [(value, reference) for value in self.bins() if value != reference]
        pairs = [
            quartiles(self.axis) if piece.has_quartiles else piece.ends()
            for piece in self.pieces
            if not piece.is_flat and (len(piece.values) > 1 or piece.has_quartiles)
        ]
        pairs += [
            (after.values[0], before.values[before.values < after.values[0]][-1])
            for before, after in itertools.pairwise(self.pieces)
            if before.step != after.step
        ]
        return sorted(pairs) or [quartiles(self.axis)]


def _candidates(grid: ReferenceGrid, axis: Axis) -> tuple[Floats, Floats]:
    """Values in order, with their counts. Those without one reach bins that have few rows."""
    marginal, others = axis.marginal, np.array(quartiles(axis))
    known = stored(marginal.values)
    if marginal.n_distinct > len(known):
        edges = np.unique([*_constants(grid, axis), known[0], known[-1]])
        edges = edges[(edges >= known[0]) & (edges <= known[-1])]
        even = stored(marginal.grid(_EVEN_STEPS))
        others = np.concatenate([others, edges, (edges[1:] + edges[:-1]) / 2, even])
    x, positions = np.unique(np.append(known, others), return_inverse=True)
    return x, np.bincount(positions[: len(known)], marginal.counts, len(x)).astype(float)


def _constants(grid: ReferenceGrid, axis: Axis) -> Iterator[float]:
    for node in (node for v in _using(grid, axis) for node in walk(v.expression)):
        if isinstance(node, Constant):
            yield from (own for own in flattened(node.value) if isinstance(own, int | float))


def _using(grid: ReferenceGrid, axis: Axis) -> list[Variable]:
    return [variable for variable in grid.variables if axis.name in variable.columns]


def _shape(
    grid: ReferenceGrid, axis: Axis, rows: Table
) -> tuple[list[Floats], list[Floats], Booleans]:
    """What changes in the rows at each jump, what changes at each hinge, and where all is flat."""
    x, frame = stored(rows[axis.name]), grid.frame(rows)
    nudge = _NEARBY * np.ptp(stored(axis.marginal.values))
    beside = [grid.frame(axis.through(rows, x + shift)) for shift in (-nudge, nudge)]
    steps, hinges, all_flat = [], [], np.ones(len(x), dtype=bool)
    splines, moving = list(_broken_splines(grid, axis)), _moving(grid, axis)
    for variable in _using(grid, axis):
        values = stored(frame[variable.key])
        is_flat = np.any([stored(near[variable.key]) == values for near in beside], axis=0)

        is_few = len(np.unique(values[is_flat])) <= _MOST_FLAT_STRETCHES
        if variable.role != "number" or (is_few and is_flat.all()):
            steps.append(values)
        elif variable in moving:
            hinges += [np.where(is_flat & is_few, values, np.inf), *_branches(variable, rows)]
            all_flat &= is_flat & is_few
    for spline in splines:
        values = spline.variables[0].values(frame)
        steps.append(np.searchsorted(open_breaks(spline.basis), values, side="right") + 0.0)
        if _degree(spline) == 1:
            inner = spline.basis.breaks[1:-1]
            hinges.append(np.searchsorted(inner, values, side="right") + 0.0)
    return steps, hinges, all_flat


def _degree(spline: Spline) -> int:
    return int(spline.basis.polynomials.shape[1]) - 1


def _moving(grid: ReferenceGrid, axis: Axis) -> list[Variable]:
    """Those that some part uses as more than steps."""
    parts = (part for term in grid.terms for part in term.parts)
    keys = {
        variable.key
        for part in parts
        if not (isinstance(part, Spline) and _degree(part) == 0)
        for variable in part.variables
    }
    return [variable for variable in _using(grid, axis) if variable.key in keys]


def _broken_splines(grid: ReferenceGrid, axis: Axis) -> Iterator[Spline]:
    for part in (part for term in grid.terms if term.is_parametric for part in term.parts):
        if isinstance(part, Spline) and axis.name in part.variables[0].columns:
            yield part


def _branches(variable: Variable, rows: Table) -> Iterator[Floats]:
    """For each comparison, ``abs``, ``pmax`` or ``pmin`` in an expression, each row's side."""
    for node in (node for node in walk(variable.expression) if isinstance(node, Call)):
        if not Variable(node).columns:
            continue
        own = operand_of(node, rows).column
        if isinstance(own, Logicals):
            yield own.values
        elif node.function in ("abs", "pmax", "pmin"):
            yield 1.0 * (stored(own) == stored(operand_of(node.arguments[0], rows).column))


def _numbered(signs: list[Floats], n_rows: int) -> Integers:
    """The same number for rows that agree in all these."""
    table = np.nan_to_num(np.array([np.zeros(n_rows), *signs]))
    return np.unique(table, axis=1, return_inverse=True)[1].ravel()


def _is_baseline(grid: ReferenceGrid, axis: Axis, rows: Table) -> Booleans:
    """Whether the number's parametric terms are zero, as they are in a factor's first level."""
    terms = tuple(t for t in grid.terms if t.is_parametric and axis.name in t.data_columns)
    return np.count_nonzero(stacked_columns(terms, grid.frame(rows)), axis=0) == 0
