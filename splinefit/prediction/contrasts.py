"""What a contrast is measured against, and what it is called."""

import numpy as np

from splinefit.data.columns import Column, Table
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.formula.syntax import Call
from splinefit.prediction.reference_grid import Axis
from splinefit.terms.variables import make_frame


def default_reference(model: FittedModel, axis: Axis) -> Column:
    """The median of a number. For a factor, the baseline of its coding, or else its first level."""
    if not axis.is_discrete:
        return axis.typical()
    levels = axis.marginal.values
    for term in model.predictor.terms:
        if term.is_parametric and axis.is_factor and term.data_columns == (axis.name,):
            frame = make_frame(term.variables, Table({axis.name: levels}, len(levels)))
            is_baseline = ~term.columns(frame).any(axis=0)
            return levels.take(np.argmax(is_baseline, keepdims=True))
    return levels.take(slice(0, 1))


def ratio_name(model: FittedModel) -> str | None:
    """What the exponential of a difference on the link scale is, if it is anything."""
    link, family = model.link.name, model.family
    if link == "log" and model.parameter:
        return f"{model.predictor.parameter} ratio"
    if link == "log":
        kind = "risk" if family.takes_trials else "rate" if family.is_discrete else "mean"
        return f"{kind} ratio"
    outcome = model.response.outcomes[0].expression
    is_call = isinstance(outcome, Call) and len(outcome.arguments) == 1 and not outcome.options
    if link == "identity" and is_call and getattr(outcome, "function", "") == "log":
        return "geometric mean ratio"
    return {"logit": "odds ratio", "cloglog": "hazard ratio"}.get(link)


def require_ratio(model: FittedModel, scale: str) -> str:
    if scale != "link":
        raise SplinefitError(
            'exponentiate=True makes a ratio of a difference on the link scale. Leave out scale="'
            'response" for that ratio, or exponentiate= for a difference of means.'
        )
    if (name := ratio_name(model)) is None:
        raise SplinefitError(
            f"exponentiate=True has no meaning with the {model.link.name} link. It "
            "needs a log, logit or cloglog link, or a response such as log(y). Leave it out for "
            "a difference."
        )
    return name
