"""What a contrast is measured against, and what it is called."""

import math

import numpy as np

from splinefit.arrays import Floats
from splinefit.data.columns import Column, Table
from splinefit.errors import SplinefitError, warn
from splinefit.fitting.model import FittedModel
from splinefit.formula.syntax import Call, Constant
from splinefit.inference.intervals import Columns, on_response_scale, transformed
from splinefit.likelihoods.links import Log
from splinefit.likelihoods.survival.coupled import CoupledLikelihood
from splinefit.prediction.reference_grid import Axis
from splinefit.records import record
from splinefit.terms.variables import make_frame


@record
class Measure:
    """How two estimates are compared: on which `scale`, and whether as a ratio."""

    model: FittedModel
    scale: str
    exponentiate: bool
    is_averaged: bool

    def __post_init__(self) -> None:
        likelihood, is_difference = self.model.likelihood, not self.exponentiate
        if isinstance(likelihood, CoupledLikelihood) and self.scale == "response" and is_difference:
            warn(
                f"This is a difference in relative {likelihood.quantity}, whose unit is arbitrary, "
                f"and not a difference in risk. {likelihood.remedy}"
            )

    @property
    def _is_ratio_of_means(self) -> bool:
        return self.exponentiate and self.is_averaged and self.scale == "response"

    @property
    def ratio(self) -> str:
        """Its name, or nothing for a difference. One that has no meaning is refused."""
        if self._is_ratio_of_means:
            return _ratio_of_means(self.model)
        name = require_ratio(self.model, self.scale) if self.exponentiate else ""
        is_marginal = self.is_averaged and name and self.model.link.name not in ("log", "identity")
        return f"marginal {name}" if is_marginal else name

    @property
    def working_scale(self) -> str:
        """That of the difference behind it, and of its test and interval."""
        return "log" if self._is_ratio_of_means else self.scale

    def to_working_scale(self, values: Floats) -> Floats:
        """From the scale on which they are `reported`."""
        if not self.exponentiate:
            return values
        return np.log(values) / (1.0 if self._is_ratio_of_means else _ratio_power(self.model))

    def reported(self, differences: Columns) -> Columns:
        if self._is_ratio_of_means:
            return on_response_scale(differences, Log())
        return as_ratios(self.model, differences) if self.exponentiate else differences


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
    link = model.link.name
    if link == "log":
        return _ratio_of_means(model)
    if link == "identity" and not model.parameter and log_of_base(model) is not None:
        return "geometric mean ratio"
    return {"logit": "odds ratio", "cloglog": "hazard ratio"}.get(link)


def _ratio_of_means(model: FittedModel) -> str:
    if model.has_classes:
        return "risk ratio"
    if model.subject != "mean" and (model.parameter or not model.family.is_discrete):
        return f"{model.subject} ratio"
    if isinstance(model.likelihood, CoupledLikelihood):
        return f"{model.likelihood.quantity} ratio"
    family = model.family
    return f"{'risk' if family.takes_trials else 'rate' if family.is_discrete else 'mean'} ratio"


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
            'response" for that ratio, or exponentiate= for a difference of means. A ratio of '
            "means, such as a risk ratio, needs average=True."
        )
    if (name := ratio_name(model)) is None:
        raise SplinefitError(
            f"exponentiate=True has no meaning with the {model.link.name} link. It "
            "needs a log, logit or cloglog link, or a response such as log(y). Leave it out for "
            "a difference."
        )
    return name
