"""The population's curve along one number, and the curves of some groups about it."""

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.data.columns import Table
from splinefit.designs.design import variables_of
from splinefit.fitting.model import FittedModel
from splinefit.inference.bands import Band
from splinefit.inference.estimates import term_estimates, term_sum
from splinefit.inference.intervals import Columns
from splinefit.inference.smoothing_uncertainty import widened
from splinefit.prediction.grids import default_grid
from splinefit.prediction.partial_effects import with_by
from splinefit.prediction.residuals import working_residuals
from splinefit.records import record
from splinefit.terms.parts import Linear
from splinefit.terms.term import Points, Term
from splinefit.terms.variables import columns_of, make_frame


@record
class GroupCurvesView:
    """A term that has a curve for each group, with the other terms that make up those curves."""

    model: FittedModel
    term: Term
    grid: Points
    """Over its numbers, and without the groups."""
    shared: tuple[Term, ...]
    """The population's terms of those numbers. It has none unless they make one curve."""
    departures: tuple[Term, ...]
    """The term, and the other random effects of its groups that need no other variable."""

    @classmethod
    def of(cls, model: FittedModel, term: Term) -> "GroupCurvesView":
        numbers = [variable for curve in term.curves for variable in curve.variables]
        grid = with_by(term, default_grid(numbers, model.marginals, [term])).points
        swept = set(columns_of(numbers)) & grid.shown.columns.keys()
        multiplier = {v.key for v in term.by.variables} if isinstance(term.by, Linear) else set()
        groups = [variable.key for variable in term.group_variables]

        def is_on_grid(other: Term) -> bool:
            own = [v for v in other.variables if v.role != "group"]
            return multiplier <= {v.key for v in own} and all(
                v.key in grid.frame.columns or (v.role == "number" and set(v.columns) <= swept)
                for v in own
            )

        terms, columns = model.predictor.terms, set(columns_of(numbers))
        shared = tuple(t for t in terms if not t.is_random and columns & set(t.data_columns))
        shared = shared if all(map(is_on_grid, shared)) else ()
        departures = tuple(
            t for t in terms if [v.key for v in t.group_variables] == groups and is_on_grid(t)
        )
        needed = variables_of([*shared, *departures])
        absent = [v for v in needed if v.role != "group" and v.key not in grid.frame.columns]
        frame = grid.frame.with_columns(make_frame(absent, grid.shown).columns)
        return cls(model, term, Points(grid.shown, frame), shared, departures)

    def population(self, band: Band) -> Columns:
        """Centred like a partial effect. With no shared terms it is zero, and has no band."""
        if not self.shared:
            return {"estimate": np.zeros(self.grid.frame.n_rows)}
        wide = widened(self.model, band)
        found = term_estimates(wide, self.shared, self.grid.frame, centred=self._is_centred)
        return band.around(wide, found)

    def of_groups(self, chosen: Integers) -> tuple[Table, Floats]:
        """The grid for each of the `chosen` groups in turn, and the curves' values there."""
        groups, n_points = self.term.group_points(), self.grid.frame.n_rows
        points, members = np.tile(np.arange(n_points), len(chosen)), chosen.repeat(n_points)
        shown = self.grid.shown.take(points).with_columns(groups.shown.take(members).columns)
        return shown, self._sum(
            self.grid.frame.take(points).with_columns(groups.frame.take(members).columns)
        )

    def residuals(self, frame: Table) -> Floats:
        """Each training row's own curve, plus its working residual."""
        return self._sum(frame) + working_residuals(self.model, frame)

    def _sum(self, frame: Table) -> Floats:
        shared = term_sum(self.model, self.shared, frame, centred=self._is_centred)
        return shared + term_sum(self.model, self.departures, frame)

    @property
    def _is_centred(self) -> bool:
        return self.term.by is None
