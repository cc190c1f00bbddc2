"""What a change in an exposure does, at some of its lags or at all of them.

The effects are those of Gasparrini, Armstrong and Kenward (2010): differences from a history that
is at a reference value throughout.
"""

from collections.abc import Mapping

import numpy as np

from splinefit.arrays import Booleans, Floats
from splinefit.data.columns import Column, Numbers, Table
from splinefit.data.matrices import Lagged, Matrix
from splinefit.designs.design import variables_of
from splinefit.designs.histories import entries_of
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.formula.entries import Entry, entries_in
from splinefit.formula.syntax import Name
from splinefit.inference.estimates import Estimates, term_estimates
from splinefit.inference.intervals import row_weights
from splinefit.records import record
from splinefit.terms.functional.sums import SummedTerm
from splinefit.terms.term import Term
from splinefit.terms.variables import columns_of, make_frame


@record
class Exposure:
    """A series with lags, a matrix, or the plain `columns` of a ``cbind``."""

    name: str
    columns: tuple[str, ...]
    lag_name: str
    lags: Floats
    entries: tuple[Entry, ...] = ()

    def history(self, values: Floats) -> dict[str, Column]:
        """Its columns of the data, from values that have a column a lag."""
        if not self.entries:
            return {name: Numbers(own) for name, own in zip(self.columns, values.T, strict=True)}
        if self.entries[0].clock is None:
            return {self.name: Matrix.of(values)}
        by_lag = dict(zip(self.lags.tolist(), values.T, strict=True))
        past = {entry.suffix: by_lag[entry.at] for entry in self.entries}
        return {self.name: Lagged(values[:, 0], past=past)}


def exposures_of(model: FittedModel) -> dict[str, Exposure]:
    sums = [term for term in model.predictor.terms if isinstance(term, SummedTerm)]
    found = {}
    for term in sums:
        for own in term.summed.arguments:
            names = columns_of(own.entries)
            are_plain = all(isinstance(entry.expression, Name) for entry in own.entries)
            if are_plain and len(names) == own.width:
                found[own.name] = Exposure(own.name, names, *_positions([term]))
    entries = entries_of(sums)
    for name in dict.fromkeys(entry.name for entry in entries):
        of_name = tuple(entry for entry in entries if entry.name == name)
        if of_name[0].clock is None:
            terms = [term for term in sums if name in term.data_columns]
            found[name] = Exposure(name, (name,), *_positions(terms), of_name)
        else:
            lags = {entry.at for entry in of_name} | ({0} if _acts_at_once(model, name) else set())
            found[name] = Exposure(name, (name,), "lag", np.array(sorted(lags), float), of_name)
    return found


def _positions(terms: list[SummedTerm]) -> tuple[str, Floats]:
    """The row that these terms share, such as the lags, or else the columns' numbers."""
    fixed = [own for term in terms for own in term.summed.arguments if own.row is not None]
    rows = np.array([own.row for own in fixed])
    if fixed and (rows == rows[0]).all():
        return fixed[0].name, rows[0]
    return "position", np.arange(1.0, terms[0].summed.arguments[0].width + 1)


def _acts_at_once(model: FittedModel, name: str) -> bool:
    """Whether the model also uses the row's own value, as in s(x) + lags(x, 1:7)."""
    return any(
        name in variable.columns and not entries_in([variable.expression])
        for variable in variables_of(model.predictor.terms)
    )


def terms_of(model: FittedModel, exposure: Exposure) -> tuple[Term, ...]:
    """Those that it moves, with any random effects at zero."""
    terms = (term for term in model.predictor.terms if not term.is_random)
    return tuple(term for term in terms if set(exposure.columns) & set(term.data_columns))


@record
class LagContrast:
    """Against an exposure that is at its `reference` at every lag."""

    model: FittedModel
    exposure: Exposure
    reference: float
    held: Mapping[str, Column]

    def __post_init__(self) -> None:
        if len({entry.clock for entry in self.exposure.entries}) > 1:
            raise SplinefitError(
                f"{self.exposure.name} is lagged with different time= or by=, so it has no one "
                "set of lags. Copy the column for each, or see each term with partial_effect."
            )

    def estimates(self, at: Floats, is_moved: Booleans) -> Estimates:
        """Of each value in `at`, at the lags that its row of `is_moved` marks."""
        n_rows, terms = len(at), terms_of(self.model, self.exposure)
        moved = np.where(is_moved, at[:, None], self.reference)
        values = np.vstack([moved, np.full(moved.shape[1], self.reference)])
        first = np.zeros(n_rows + 1, dtype=np.intp)
        held = {name: value.take(first) for name, value in self.held.items()}
        table = Table({**held, **self.exposure.history(values)}, n_rows + 1)
        both = term_estimates(self.model, terms, make_frame(variables_of(terms), table))
        rows = np.array([np.arange(n_rows), np.full(n_rows, n_rows)])
        signs = np.outer([1.0, -1.0], at != self.reference)
        return both.combined(row_weights(rows, signs, n_rows + 1))
