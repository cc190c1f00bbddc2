"""One term's contribution to the linear predictor, and the residuals around it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Column, Labels, Numbers, Table
from splinefit.fitting.model import FittedModel
from splinefit.inference.bands import Band
from splinefit.inference.estimates import Estimates, term_estimates, term_sum
from splinefit.inference.intervals import Columns, interval
from splinefit.inference.smoothing_uncertainty import widened
from splinefit.prediction.grids import Points, default_grid
from splinefit.prediction.predictions import by_chunks, complete_chunks, warn_of_extrapolation
from splinefit.prediction.residuals import residuals
from splinefit.terms.parts import Indicators, Linear, Signal
from splinefit.terms.term import Block
from splinefit.terms.variables import Variable, distinct, make_frame


@dataclass(frozen=True, eq=False)
class TermView:
    """A term at some `points`.

    It is `centred` over the training rows, unless it is shown as a coefficient function, whose
    level means something, or as one level's curve, which is centred by construction.
    """

    block: Block
    points: Points
    centred: bool

    def estimates(self, model: FittedModel, frame: Table) -> Estimates:
        """At some complete rows of the points' frame."""
        return term_estimates(model, [self.block], frame, centred=self.centred)


def effect_columns(model: FittedModel, view: TermView, band: Band, *, is_grid: bool) -> Columns:
    """A simultaneous band holds on the term's default grid as well as at the view's points."""
    wide = widened(model, band)

    def of_chunk(chunk: Table, large: bool) -> Iterable[Floats]:
        estimates = view.estimates(wide, chunk)
        return estimates.values, estimates.std_errors()

    def whole_term() -> Iterable[Estimates]:
        for each in [view] if is_grid else [view_on_grid(model, view.block), view]:
            for chunk in complete_chunks(model, each.points.frame):
                yield each.estimates(wide, chunk)

    estimate, std_error = by_chunks(model, view.points.frame, of_chunk, 2)
    return interval(estimate, std_error, band.multiplier(model.test_df, whole_term))


def own_variables(block: Block) -> tuple[Variable, ...]:
    """The variables of a term, less the one that ``by=`` gave."""
    return distinct(v for part in block.parts if part is not block.by for v in part.variables)


def view_on_grid(model: FittedModel, block: Block) -> TermView:
    if isinstance(signal := block.parts[0], Signal):
        return TermView(block, _impulses(signal), centred=False)
    return _with_by(block, default_grid(own_variables(block), model.marginals, [block]))


def view_at(model: FittedModel, block: Block, table: Table) -> TermView:
    """`table` has the columns of `own_variables`, and may have those of a multiplier."""
    warn_of_extrapolation(model.design, table)
    if isinstance(block.by, Linear) and set(block.data_columns) <= table.columns.keys():
        return TermView(block, Points(table, make_frame(block.variables, table)), centred=True)
    return _with_by(block, Points(table, make_frame(own_variables(block), table)))


def _with_by(block: Block, points: Points) -> TermView:
    """Put every row in the term's own level, or give it a multiplier of 1."""
    if block.by is None:
        return TermView(block, points, centred=True)
    variable, n_rows = block.by.variables[0], points.frame.n_rows
    shown: dict[str, Column] = dict(points.shown.columns)
    frame: dict[str, Column] = dict(points.frame.columns)
    if isinstance(block.by, Indicators):
        level = Labels(np.full(n_rows, block.by.chosen[0]), variable.levels or (), declared=True)
        frame[variable.key] = level
        shown.setdefault(
            variable.columns[0] if len(variable.columns) == 1 else variable.label, level
        )
    else:
        frame.setdefault(variable.key, Numbers(np.ones(n_rows)))
    return TermView(block, Points(Table(shown, n_rows), Table(frame, n_rows)), centred=False)


def _impulses(signal: Signal) -> Points:
    """A curve that is 1 at one position and 0 elsewhere gives the coefficient at that position."""
    size = len(signal.variables)
    names = tuple(variable.label for variable in signal.variables)
    shown: dict[str, Column] = {
        "position": Numbers(np.arange(1.0, size + 1)),
        "column": Labels(np.arange(size), names, declared=True),
    }
    frame = {v.key: Numbers(row) for v, row in zip(signal.variables, np.eye(size), strict=True)}
    return Points(Table(shown, size), Table(frame, size))


def partial_residuals(model: FittedModel, block: Block, frame: Table) -> Floats:
    """The term's partial effect plus the working residual; NaN in the rows of other levels."""
    is_level = isinstance(block.by, Indicators)
    values = term_sum(model, [block], frame, centred=not is_level) + residuals(
        model, frame, "working"
    )
    if block.by is not None and is_level:
        values[block.by.columns(frame)[0] == 0] = np.nan
    return values
