"""The rows of a Cox or conditional logistic model, as counts of events with expected values."""

from functools import cached_property

import numpy as np

from splinefit.arrays import Floats, Integers
from splinefit.data.source import in_memory
from splinefit.designs.response import weights_of, y_of
from splinefit.diagnostics.influence import Influence, flag_rows
from splinefit.diagnostics.rows import FittedRows
from splinefit.fitting.coupled.fitted import FittedSets
from splinefit.fitting.model import FittedModel
from splinefit.inference.estimates import Estimates
from splinefit.linalg import sums_by
from splinefit.prediction.survival.residuals import event_residuals, expected_events, fitted_sets
from splinefit.records import record

_LEAST = 1e-100


@record
class EventRows(FittedRows):
    """The episodes. Their hat matrix leaves out the baseline, which errs towards quiet."""

    sets: FittedSets

    @classmethod
    def of(cls, model: FittedModel, sets: FittedSets) -> "EventRows":
        eta = sets.matrix.eta(model.posterior.whitened)[None]
        information = np.maximum(sets.derivatives.expected, _LEAST)
        frame, places = sets.episodes.frame, positions_of(model, sets)[sets.episodes.rows]
        return cls(model.model_based, frame, places, eta, information, model.is_robust, sets)

    @cached_property
    def mean(self) -> Floats:
        return self.information / weights_of(self.frame)

    @cached_property
    def unwhitened(self) -> Floats:
        return weights_of(self.frame) * (self.y - self.mean) / np.sqrt(self.information)

    @cached_property
    def _centred(self) -> Floats:
        """The columns times a root of their covariance, less their means in each row's sets."""
        sets = self.sets
        return (sets.along_root(sets.derivatives.times, self.count) / self.information).T

    def estimates(self, chosen: Integers) -> Estimates:
        return Estimates(self.eta[0, chosen], self._centred[chosen])


def positions_of(model: FittedModel, sets: FittedSets) -> Integers:
    """In the user's data, of the rows that have weight."""
    kept = in_memory(model.rows_for("the checks").rows, "the checks").kept
    return np.flatnonzero(kept)[sets.episodes.has_weight]


def measure_event_influence(model: FittedModel, sets: FittedSets) -> Influence:
    """Of the rows that have weight, by one step from the fit (Cain and Lange 1984, Biometrics 40).

    A row is surprising if its event came very early or very late for its hazard.
    """
    episodes, count = sets.episodes, sets.episodes.whole.n_rows

    def by_row(column: Floats) -> Floats:
        return sums_by(episodes.rows, sets.derivatives.score_shares(column), count)

    moves = sets.along_root(by_row, count)
    shifts = np.sqrt(np.einsum("ij,ij->j", moves, moves) / np.mean(weights_of(episodes.whole)))
    events, expected = y_of(episodes.whole), expected_events(sets)[episodes.has_weight]
    if sets.outcomes.stop is None:
        p_values = np.clip(np.where(events, expected, 1 - expected), 0, 1)
    else:
        later = np.exp(-expected)
        p_values = np.minimum(2 * np.minimum(later, np.where(events, -np.expm1(-expected), 1)), 1)
    return flag_rows(shifts, p_values, float(model.posterior.edf.sum()))


def event_columns(model: FittedModel) -> dict[str, Floats]:
    """What ``augment()`` adds, for each kept row."""
    sets = fitted_sets(model, "augment()")
    distances = np.zeros(len(sets.episodes.has_weight))
    distances[sets.episodes.has_weight] = measure_event_influence(model, sets).shifts ** 2
    return {
        "residual": event_residuals(sets, "martingale"),
        "leverage": sets.episodes.by_row(sets.leverage()),
        "cooks_distance": distances / (model.posterior.edf.sum() or 1),
    }
