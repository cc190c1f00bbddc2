"""One term's contribution to the linear predictor, and the residuals around it."""

from collections.abc import Iterable

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Column, Labels, Numbers, Table
from splinefit.fitting.model import FittedModel
from splinefit.inference.bands import Band
from splinefit.inference.estimates import Estimates, term_estimates, term_sum
from splinefit.inference.intervals import Columns, interval
from splinefit.inference.smoothing_uncertainty import widened
from splinefit.prediction.estimability import has_partial_effect, warn_of_inestimable
from splinefit.prediction.grids import default_grid
from splinefit.prediction.predictions import by_chunks, complete_chunks, warn_of_extrapolation
from splinefit.prediction.residuals import working_residuals
from splinefit.records import record
from splinefit.terms.parts import Indicators, Linear
from splinefit.terms.term import Points, Term
from splinefit.terms.variables import make_frame


@record
class TermView:
    """A term at some `points`.

    It is `centred` over the training rows, unless it is shown as a coefficient function, whose
    level means something, or as one level's curve, which is centred by construction.
    """

    term: Term
    points: Points
    centred: bool

    def estimates(self, model: FittedModel, frame: Table) -> Estimates:
        """At some complete rows of the points' frame."""
        return term_estimates(model, [self.term], frame, centred=self.centred)


def effect_columns(model: FittedModel, view: TermView, band: Band, *, is_grid: bool) -> Columns:
    """A simultaneous band holds on the term's default grid as well as at the view's points."""
    wide = widened(model, band)

    def of_chunk(chunk: Table, large: bool) -> Iterable[Floats]:
        estimates = view.estimates(wide, chunk)
        known = np.where(has_partial_effect(model, view.term, chunk), 1.0, np.nan)
        return (
            known * estimates.values,
            known * estimates.std_errors(),
            known * multipliers(estimates),
        )

    def whole_term() -> Iterable[Estimates]:
        for each in [view] if is_grid else [view_on_grid(model, view.term), view]:
            for chunk in complete_chunks(model, each.points.frame):
                yield each.estimates(wide, chunk)

    multipliers = band.multipliers(wide, whole_term)
    estimate, std_error, multiplier = by_chunks(model, view.points.frame, of_chunk, 3)
    warn_of_inestimable(int(np.sum(np.isnan(estimate) & view.points.frame.complete())))
    return interval(estimate, std_error, multiplier)


def view_on_grid(model: FittedModel, term: Term) -> TermView:
    if (points := term.own_points()) is not None:
        return TermView(term.shown, points, centred=term.is_along_variables)
    return with_by(term, default_grid(term.own_variables, model.marginals, [term]))


def view_at(model: FittedModel, term: Term, table: Table) -> TermView:
    """`table` has the columns of the term's own variables, and may have those of a multiplier."""
    warn_of_extrapolation(model.design, table)
    if isinstance(term.by, Linear) and set(term.data_columns) <= table.columns.keys():
        return TermView(term, Points(table, make_frame(term.variables, table)), centred=True)
    return with_by(term, Points(table, make_frame(term.own_variables, table)))


def with_by(term: Term, points: Points) -> TermView:
    """Put every row in the term's own level, or give it a multiplier of 1."""
    if term.by is None:
        return TermView(term, points, centred=True)
    variable, n_rows = term.by.variables[0], points.frame.n_rows
    shown: dict[str, Column] = dict(points.shown.columns)
    frame: dict[str, Column] = dict(points.frame.columns)
    if isinstance(term.by, Indicators):
        level = Labels(np.full(n_rows, term.by.chosen[0]), variable.levels or (), declared=True)
        frame[variable.key] = level
        shown.setdefault(
            variable.columns[0] if len(variable.columns) == 1 else variable.label, level
        )
    else:
        frame.setdefault(variable.key, Numbers(np.ones(n_rows)))
    return TermView(term, Points(Table(shown, n_rows), Table(frame, n_rows)), centred=False)


def partial_residuals(model: FittedModel, term: Term, frame: Table) -> Floats:
    """The term's partial effect plus the working residual; NaN in the rows of other levels."""
    is_level = isinstance(term.by, Indicators)
    values = term_sum(model, [term], frame, centred=not is_level) + working_residuals(
        model.about_term(term), frame
    )
    if term.by is not None and is_level:
        values[term.by.columns(frame)[0] == 0] = np.nan
    return values
