"""Each group's own effects, with their posterior uncertainty."""

import numpy as np

from splinefit.fitting.model import FittedModel
from splinefit.inference.intervals import Columns, critical_value, interval
from splinefit.terms.term import Term


def group_effects(model: FittedModel, term: Term, level: float) -> dict[str, Columns]:
    """For each of the term's named effects, a row a group."""
    if not term.named_effects:
        return {}
    own, multiplier = model.design.slices[term.label], critical_value(level, model.test_df)
    estimates = model.coefficients_of(term).reshape(term.width, -1)
    errors = np.sqrt(model.covariance.variances()[own]).reshape(term.width, -1)
    return {
        name: interval(unit * estimates[j], unit * errors[j], multiplier)
        for name, (j, unit) in term.named_effects.items()
    }
