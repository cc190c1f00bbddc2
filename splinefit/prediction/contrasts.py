"""What a contrast is measured against, and what it is called."""

import math

import numpy as np

from splinefit.data.columns import Column, Table
from splinefit.errors import SplinefitError
from splinefit.fitting.model import FittedModel
from splinefit.formula.syntax import Call, Constant
from splinefit.inference.intervals import Columns, transformed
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
    if link == "identity" and not model.parameter and log_of_base(model) is not None:
        return "geometric mean ratio"
    return {"logit": "odds ratio", "cloglog": "hazard ratio"}.get(link)


def log_of_base(model: FittedModel) -> float | None:
    """If the response is a logarithm, the natural logarithm of its base."""
    outcome = model.response.outcomes[0].expression
    if not isinstance(outcome, Call):
        return None
    match outcome.function, [*outcome.arguments[1:], *(value for _, value in outcome.options)]:
        case "log" | "log2" | "log10", []:
            return {"log": 1.0, "log2": math.log(2), "log10": math.log(10)}[outcome.function]
        case "log" | "logb", [Constant(int(base) | float(base))]:
            return math.log(base)
    return None


def has_natural_ratios(model: FittedModel) -> bool:
    """Whether they are the exponentials of its differences. Those of ``log10(y)`` are not."""
    return ratio_name(model) is not None and _ratio_power(model) == 1


def as_ratios(model: FittedModel, columns: Columns) -> Columns:
    """From differences on the link scale."""
    power = _ratio_power(model)
    with np.errstate(over="ignore"):
        slope = power * np.exp(power * columns["estimate"])
        return transformed(columns, lambda difference: np.exp(power * difference), slope)


def _ratio_power(model: FittedModel) -> float:
    return (log_of_base(model) if model.link.name == "identity" else None) or 1.0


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
