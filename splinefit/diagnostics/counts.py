"""The counts of outcomes that a paper gives beside its number of rows."""

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.chunks import add
from splinefit.data.columns import Table
from splinefit.designs.response import weights_of, with_weight, y_of
from splinefit.fitting.model import FittedModel


def outcome_counts(model: FittedModel) -> Floats | None:
    """How often each class was seen, or failure and success. Of counts, the zeros and the total.

    A weight that repeats its row counts, but a sampling weight does not.
    """
    family, response = model.family, model.response
    if model.training is None or response.follow_up:
        return None
    if not (family.is_discrete or model.has_classes):
        return None

    def count(frame: Table) -> Floats:
        y, weights = y_of(frame), weights_of(frame)
        if model.specification.sampling.is_survey:
            weights = response.precisions(frame)
        if model.has_classes:
            n_classes = len(response.outcomes[0].levels or ())
            return np.bincount(y.astype(int), weights, n_classes).astype(float)
        return np.array([weights @ (1 - y if family.takes_trials else y == 0), weights @ y])

    return model.training.frames.map(with_weight).reduce(count, add)


def event_count(model: FittedModel) -> float | None:
    if model.statistics.events is not None:
        return model.statistics.events.n_events
    counts = outcome_counts(model) if model.family.takes_trials else None
    return None if counts is None else float(counts[1])
