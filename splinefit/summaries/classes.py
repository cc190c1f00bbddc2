"""What a summary and a paragraph of methods say of classes."""

from collections.abc import Iterator

from splinefit.fitting.model import FittedModel
from splinefit.likelihoods.classes import ClassFamily
from splinefit.summaries.facts import Fact

CUTS = (
    "The log odds of being above a cut are the linear predictor less that cut. The first is "
    "fixed, since the intercept takes its place."
)


def class_facts(model: FittedModel) -> Iterator[Fact]:
    if isinstance(family := model.family, ClassFamily):
        yield "Classes", _listed(family)


def _listed(family: ClassFamily) -> str:
    first, *others = map(str, family.classes)
    if family.is_ordered:
        return " < ".join([first, *others])
    return ", ".join([f"{first} (the reference)", *others])


def class_phrase(family: ClassFamily) -> str:
    kind = "proportional odds" if family.is_ordered else "multinomial logistic"
    return f"with a {kind} model of the classes {_listed(family)}"
