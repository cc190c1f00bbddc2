"""What a model's axes and panels are called."""

from collections.abc import Collection
from typing import Any, TypeAlias

from splinefit.data.columns import Column, Dates
from splinefit.fitting.model import FittedModel
from splinefit.prediction.smoothers.model import SmoothedModel
from splinefit.terms.parts import Linear
from splinefit.terms.term import Block
from splinefit.terms.variables import Variable

AnyModel: TypeAlias = FittedModel | SmoothedModel[Any]


def outcome(model: AnyModel) -> str:
    """The response, or for a binomial fit the event: ``wage > 250``, ``health = Good``."""
    response = model.response
    name = response.label
    if name.startswith("I(") and name.count("(") == 1:
        name = name[2:-1]
    if len(response.outcomes) == 2:
        return response.outcomes[0].label
    is_labelled = response.outcomes[0].role == "category"
    return f"{response.outcomes[0].label} = {response.event}" if is_labelled else name


def class_names(model: AnyModel) -> tuple[str, str]:
    """Of the other outcome, and of the event."""
    variable, name = model.response.outcomes[0], outcome(model)
    if variable.levels:
        return f"{variable.label} = {variable.levels[0]}", name
    if len(model.response.outcomes) == 2:
        return model.response.outcomes[1].label, name
    if model.response.event == "1":
        return f"{name} = 0", f"{name} = 1"
    return f"not ({name})" if " " in name else f"not {name}", name


def mean_label(model: AnyModel) -> str:
    return f"Probability of {outcome(model)}" if model.family.takes_trials else outcome(model)


def link_scale(model: AnyModel) -> str:
    """The quantity that the terms add up to."""
    link, name = model.specification.model.link.name, outcome(model)
    mean = f"probability of {name}" if model.family.takes_trials else f"mean {name}"
    named = {
        "identity": mean if model.family.takes_trials else name,
        "logit": f"log odds of {name}",
        "log": f"log {mean}",
        "inverse": f"1 / {mean}",
    }
    return named.get(link, f"{link} of {mean}")


def slope_label(quantity: str, order: int, name: str, along: Column) -> str:
    unit = "day" if isinstance(along, Dates) else f"unit of {name}"
    if order == 1:
        return f"Slope of {quantity}, per {unit}"
    return f"Second derivative of {quantity}, per {unit}²"


def multipliers(block: Block) -> list[Variable]:
    """The numbers per unit of which the term is shown, unless their values are given."""
    slopes = block.parts if block.kind == "random" else [block.by]
    return [v for part in slopes if isinstance(part, Linear) for v in part.variables]


def effect_label(model: FittedModel, block: Block, shown: Collection[str]) -> str:
    """For a table of the term along the `shown` columns."""
    names = [v.label for v in multipliers(block) if not set(v.columns) <= set(shown)]
    return f"Effect on {link_scale(model)}" + "".join(f" per unit of {name}" for name in names)


def term_title(model: FittedModel, block: Block) -> str:
    return f"{block.label}, {size_text(model.edf_of(block), block.kind != 'parametric')}"


def size_text(edf: float, is_smooth: bool = True) -> str:
    """With a space that does not break."""
    return f"edf\N{NO-BREAK SPACE}{edf:,.2f}" if is_smooth else f"{edf:.0f}\N{NO-BREAK SPACE}df"
