"""Where a curve is not continuous, so that its figure does not join the pieces."""

from collections.abc import Collection, Iterator

import numpy as np

from splinefit.arrays import Floats
from splinefit.bases.piecewise import PiecewiseBasis
from splinefit.data.columns import Column, Dates, Numbers, Table
from splinefit.designs.marginals import like
from splinefit.terms.parts import Spline
from splinefit.terms.term import Term
from splinefit.terms.variables import make_frame

_ROUNDING = 1e-6


def jumps_between(terms: Collection[Term], name: str, at: Column) -> list[float]:
    """A point midway between each two neighbours in `at` that lie on different pieces."""
    if not isinstance(at, Numbers | Dates):
        return []
    x = np.unique(at.values[np.isfinite(at.values)])
    changes = np.zeros(max(len(x) - 1, 0), dtype=bool)
    for pieces in _pieces(terms, Table({name: like(at, x)}, len(x))):
        changes |= np.diff(pieces) != 0
    return ((x[:-1] + x[1:]) / 2)[changes].tolist()


def _pieces(terms: Collection[Term], points: Table) -> Iterator[np.ndarray]:
    """For each bin, comparison or broken spline of the one column, the piece of each point."""
    for part in (part for term in terms if term.is_parametric for part in term.parts):
        variable = part.variables[0]
        if variable.columns != tuple(points.columns):
            continue
        if variable.levels:
            yield variable.codes(make_frame([variable], points))
        elif isinstance(part, Spline):
            values = variable.values(make_frame([variable], points))
            yield np.searchsorted(open_breaks(part.basis), values, side="right")


def open_breaks(basis: PiecewiseBasis) -> Floats:
    left, right = (basis.evaluate(x) for x in (np.nextafter(basis.breaks, -np.inf), basis.breaks))
    sizes = np.maximum(np.abs(left), np.abs(right)).max(axis=0, initial=0)
    return basis.breaks[(np.abs(left - right) > _ROUNDING * sizes.max(initial=0)).any(axis=1)]
