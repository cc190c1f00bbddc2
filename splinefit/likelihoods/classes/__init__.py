"""Responses that are classes: in order, or not."""

from splinefit.likelihoods.classes.base import ClassFamily, ClassLikelihood
from splinefit.likelihoods.classes.multinomial import Multinomial
from splinefit.likelihoods.classes.ordinal import Ordinal

CLASS_FAMILIES: dict[str, type[ClassFamily]] = {"ordinal": Ordinal, "multinomial": Multinomial}

__all__ = ["CLASS_FAMILIES", "ClassFamily", "ClassLikelihood", "Multinomial", "Ordinal"]
