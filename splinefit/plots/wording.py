"""What a model's axes and panels are called."""

from collections.abc import Collection
from typing import Any, TypeAlias

from splinefit.data.columns import Column, Dates
from splinefit.fitting.model import FittedModel
from splinefit.likelihoods.classes import ClassFamily
from splinefit.likelihoods.survival.coupled import CoupledLikelihood
from splinefit.prediction.smoothers.model import SmoothedModel
from splinefit.terms.term import INTERCEPT, Term

AnyModel: TypeAlias = FittedModel | SmoothedModel[Any]


def outcome(model: AnyModel) -> str:
    """The response, or for a binomial fit the event: ``wage > 250``, ``health = Good``."""
    response, label_of = model.response, model.specification.label_of
    name, first = response.event_label, response.outcomes[0]
    if response.follow_up and response.follow_up.censored:
        return f"{label_of(name)} = {response.event}"
    if model.has_classes:
        return label_of(first.label)
    if first.role == "category":
        return f"{label_of(first.label)} = {response.event}"
    if name in model.specification.labels:
        return label_of(name)
    if len(response.outcomes) == 2:
        return label_of(first.label)
    return label_of(name[2:-1] if name.startswith("I(") and name.count("(") == 1 else name)


def class_names(model: AnyModel) -> tuple[str, str]:
    """Of the other outcome, and of the event."""
    variable, name = model.response.outcomes[0], outcome(model)
    if variable.levels:
        return f"{model.specification.label_of(variable.label)} = {variable.levels[0]}", name
    if len(model.response.outcomes) == 2:
        return model.specification.label_of(model.response.outcomes[1].label), name
    if model.response.event == "1":
        return f"{name} = 0", f"{name} = 1"
    return f"not ({name})" if " " in name else f"not {name}", name


def subject(model: AnyModel) -> str:
    """The `outcome`, or the parameter of its distribution that a question is about."""
    if model.has_classes:
        return "probability of the class"
    if model.subject != "mean":
        return f"{model.subject} of {outcome(model)}"
    if isinstance(likelihood := model.specification.likelihood, CoupledLikelihood):
        return f"relative {likelihood.quantity} of {outcome(model)}"
    return outcome(model)


def mean_label(model: AnyModel) -> str:
    if model.has_classes:
        return "Probability"
    return f"Probability of {outcome(model)}" if model.family.takes_trials else subject(model)


def link_scale(model: AnyModel) -> str:
    """The quantity that the terms add up to."""
    if isinstance(family := model.family, ClassFamily):
        if model.quantity:
            return "log odds of the class"
        if family.is_ordered:
            return f"log odds of higher {outcome(model)}"
        return f"log odds against {family.classes[0]}"
    if model.subject != "mean" or model.specification.likelihood.couples_rows:
        return f"{model.link.name} {subject(model)}".removeprefix("identity ")
    link, name = model.link.name, outcome(model)
    mean = f"probability of {name}" if model.family.takes_trials else f"mean {name}"
    named = {
        "identity": mean if model.family.takes_trials else name,
        "logit": f"log odds of {name}",
        "log": f"log {mean}",
        "inverse": f"1 / {mean}",
        "1/mu^2": f"1 / ({mean})²",
    }
    return named.get(link, f"{link} of {mean}")


def slope_label(quantity: str, order: int, name: str, along: Column) -> str:
    unit = "day" if isinstance(along, Dates) else f"unit of {name}"
    if order == 1:
        return f"Slope of {quantity}, per {unit}"
    return f"Second derivative of {quantity}, per {unit}²"


def effect_label(model: FittedModel, term: Term, shown: Collection[str]) -> str:
    """For a table of the term along the `shown` columns."""
    names = [model.label_of(v.label) for v in term.multipliers if not set(v.columns) <= set(shown)]
    return f"Effect on {link_scale(model)}" + "".join(f" per unit of {name}" for name in names)


def coefficient_label(model: FittedModel, term: Term, name: str) -> str:
    numbers = [variable.label for variable in term.multipliers if variable.role == "number"]
    if name in numbers or name == ":".join(numbers):
        return f"Effect on {link_scale(model)} per unit of {model.label_of(name)}"
    return f"Effect on {link_scale(model)}: {'intercept' if name == INTERCEPT else name}"


def term_title(model: FittedModel, term: Term) -> str:
    size = size_text(model.edf_of(term), not term.is_parametric)
    return f"{model.specification.term_label_of(term.label)}, {size}"


def size_text(edf: float, is_smooth: bool = True) -> str:
    """With a space that does not break."""
    return f"edf\N{NO-BREAK SPACE}{edf:,.2f}" if is_smooth else f"{edf:.0f}\N{NO-BREAK SPACE}df"
